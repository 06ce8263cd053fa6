"""The addresses of the console's pages."""

import os
from urllib.parse import quote

from spanpulse.settings.site import Site
from spanpulse_provisioning.addresses import CONSOLE_PATH, CONSOLE_PORT


def console_url(site: Site) -> str:
    """As the site file says, or ``provision``; or else where ``spanpulse console`` listens by itself."""
    stated = site.notifications.console_url or os.environ.get("SPANPULSE_CONSOLE_URL")
    origin = (stated or f"http://localhost:{CONSOLE_PORT}").rstrip("/").removesuffix(CONSOLE_PATH)
    return origin + CONSOLE_PATH


def page_path(site: Site, *parts: str) -> str:
    """A structure's page, or one under it, from the console's root."""
    return "/".join(["/structures", site.id, *(quote(part, safe="") for part in parts)])


def link(site: Site, *parts: str) -> str:
    return console_url(site) + page_path(site, *parts)

"""Keeping a new agent's results from an old server, which refuses a history with a newer schema in it."""

import ssl
import tomllib
from http import HTTPStatus
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from spanpulse_provisioning.addresses import CONSOLE_PATH
from spanpulse_provisioning.upgrade.installation import SystemdUnit
from spanpulse_provisioning.upgrade.programs import UpgradeError, say


def require_upgraded_server(agent: SystemdUnit) -> None:
    """The front of version 0.1.0 is known by forbidding the console's address."""
    site_file = Path(agent.command[-1])
    server = tomllib.loads(site_file.read_text(encoding="utf-8-sig"))["server"]
    try:
        trust = ssl.create_default_context(cafile=site_file.parent / server["ca_file"])
        urlopen(f"{server['url']}{CONSOLE_PATH}/login", timeout=30, context=trust).close()
    except HTTPError as error:
        if error.code == HTTPStatus.FORBIDDEN:
            raise UpgradeError(
                f"Upgrade the server {server['url']} first, or it cannot read this gateway."
            ) from None
    except OSError as error:
        say(f"The server cannot be asked ({error}). It must be upgraded before this gateway reaches it.")

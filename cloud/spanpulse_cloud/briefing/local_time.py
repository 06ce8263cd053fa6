"""Times as the people at a structure read them."""

import re
from datetime import datetime

from spanpulse.errors import InputError
from spanpulse.settings.site import Site
from spanpulse.times import parse_time, zone

_IN_UTC = re.compile(r"\b([12]\d{3}-\d\d-\d\d \d\d:\d\d) UTC\b")


def local(time_s: float, site: Site) -> str:
    """Such as ``2024-03-01 13:00 CET``."""
    return datetime.fromtimestamp(time_s, zone(site.structure.timezone)).strftime("%Y-%m-%d %H:%M %Z")


def localised(text: str, site: Site) -> str:
    """A sentence of the gateway's or the service's, which write UTC, with its times made local."""

    def convert(match: re.Match[str]) -> str:
        try:
            return local(parse_time(match[1]), site)
        except InputError:
            return match[0]

    return _IN_UTC.sub(convert, text)

"""The raw records that a gateway has kept: on one box in its data folder, and on a server as uploaded."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from spanpulse.incidents import Incident
from spanpulse.settings.site import Site

_NAME = re.compile(r"(structure|instrument|event)-(\d{8}T\d{6}Z)[\w.-]*")


def raw_files(site: Site, server: Path | None) -> dict[str, Path]:
    """By name. Only these can be fetched, so no address leads to another file."""
    folders = [site.data_folder / "raw" / "kept", site.data_folder / "raw" / "uploaded"]
    folders += [server / "raw" / site.id] if server else []
    return {path.name: path for folder in folders for path in folder.glob("*") if _NAME.fullmatch(path.name)}


def files_around(incident: Incident, site: Site, server: Path | None) -> list[tuple[float, str]]:
    """The times and names of the windows that were kept around its onset and its raising, in order."""
    reach_s = (site.storage.windows_around_incident + 1) * site.analysis.interval_s
    found = []
    for name in raw_files(site, server):
        reason, stamp = _NAME.findall(name)[0]
        with suppress(ValueError):
            time_s = datetime.strptime(stamp, "%Y%m%dT%H%M%S%z").timestamp()
            near = min(abs(time_s - incident.onset_s), abs(time_s - incident.raised_s)) <= reach_s
            if near and reason != "event":
                found.append((time_s, name))
    return sorted(found)

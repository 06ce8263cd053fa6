"""``spanpulse acknowledge``"""

from typing import Annotated

from typer import Argument, Option

from spanpulse.errors import InputError
from spanpulse_cloud.options.common import SiteFile
from spanpulse_cloud.options.people import By, Note, person


def acknowledge(
    site: SiteFile,
    incident: Annotated[
        str | None, Argument(metavar="[INCIDENT]", help="As `status` lists it. Default: the only open one.")
    ] = None,
    note: Note = "",
    close: Annotated[bool, Option("--close", help="Also close it; the model stays as it is.")] = False,
    cause: Annotated[
        str | None, Option(metavar="WORD", help="With --close: damage, works, sensor, weather or unknown.")
    ] = None,
    by: By = None,
) -> None:
    """Record that you have seen an incident, and close it if you wish."""
    from spanpulse.exchange.logbook import Cause
    from spanpulse.settings.site import load_site
    from spanpulse_cloud.service import decisions

    if cause and not close:
        raise InputError("--cause goes with --close.")
    if cause and cause not in tuple(Cause):
        raise InputError(f"--cause is one of {', '.join(Cause)}.")
    if close:
        found = Cause(cause) if cause else None
        entry = decisions.close(load_site(site), incident, by=person(by), note=note, cause=found)
    else:
        entry = decisions.acknowledge(load_site(site), incident, by=person(by), note=note)
    closing = " If it is open, it closes when the gateway next looks for updates." if close else ""
    print(f"Incident {entry.incident} is acknowledged.{closing}")

"""``spanpulse rebaseline``"""

from typing import Annotated

from typer import Option

from spanpulse_cloud.options.common import SiteFile, names
from spanpulse_cloud.options.people import By, Note, person


def rebaseline(
    site: SiteFile,
    since: Annotated[
        str | None, Option("--from", metavar="TIME", help="When the works ended. Default: from now on.")
    ] = None,
    channels: Annotated[
        str | None, Option(metavar="A,B", help="Only these have a new level. Default: learn all afresh.")
    ] = None,
    note: Note = "",
    by: By = None,
) -> None:
    """Accept a repair, a new surface or a replaced sensor as the new healthy state."""
    from spanpulse.settings.site import load_site
    from spanpulse.times import DAY_S, parse_time, readable
    from spanpulse_cloud.service import decisions

    loaded = load_site(site)
    since_s = parse_time(since, loaded.structure.timezone) if since else None
    entry = decisions.rebaseline(
        loaded, by=person(by), note=note, since_s=since_s, channels=names(channels) or ()
    )
    which, days = ", ".join(entry.channels) or "all channels", loaded.training.first_after / DAY_S
    print(f"The new baseline of {which} starts at {readable(entry.happened_s)}.")
    print(f"Until {days:g} days of it have been learnt, only fixed limits can raise an alarm there.")
    for incident in decisions.left_open(loaded):
        others = [name for name in incident.channels if name not in entry.channels] or incident.channels
        print(
            f"Incident {incident.id} stays open, and the model is not retrained until it closes. "
            f"If the same works caused it, rebaseline {', '.join(others)} too."
        )

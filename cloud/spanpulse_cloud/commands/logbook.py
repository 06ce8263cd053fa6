"""``spanpulse logbook``"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Option

from spanpulse.errors import InputError
from spanpulse.terminal import print_json, print_table
from spanpulse_cloud.options.common import AsJson, SiteFile, names
from spanpulse_cloud.options.people import By, Note, person

if TYPE_CHECKING:
    from spanpulse.settings.site import Site


def logbook(
    site: SiteFile,
    added: Annotated[str | None, Option(metavar="A,B", help="These channels or sensors are new.")] = None,
    replaced: Annotated[
        str | None, Option(metavar="A,B", help="New sensors that measure the same as the old ones.")
    ] = None,
    moved: Annotated[
        str | None, Option(metavar="A,B", help="They measure somewhere else, and are learnt afresh.")
    ] = None,
    renamed: Annotated[
        str | None, Option(metavar="OLD=NEW", help="The same channel goes on under a new name.")
    ] = None,
    retired: Annotated[str | None, Option(metavar="A,B", help="They are out of use for good.")] = None,
    works: Annotated[
        str | None, Option(metavar="START..END", help="Raise nothing and learn nothing in this period.")
    ] = None,
    works_ended: Annotated[bool, Option("--works-ended", help="The works are over early.")] = False,
    at: Annotated[
        str | None, Option("--at", "--from", metavar="TIME", help="When it happened. Default: now.")
    ] = None,
    note: Note = "",
    by: By = None,
    as_json: AsJson = False,
) -> None:
    """Record what was done to a structure or its sensors. With no option, list what has been recorded."""
    from spanpulse.exchange.logbook import SENSOR_KINDS, EntryKind
    from spanpulse.settings.site import load_site
    from spanpulse.times import Period, parse_time
    from spanpulse_cloud.service import decisions

    loaded = load_site(site)
    since_s = parse_time(at, loaded.structure.timezone) if at else None
    options = zip(SENSOR_KINDS, (added, replaced, moved, renamed, retired), strict=True)
    sensors = [(kind, listed) for kind, listed in options if listed is not None]
    if len(sensors) + (works is not None) + works_ended > 1:
        raise InputError("Record one thing at a time.")
    if at and (works is not None or not (sensors or works_ended or note)):
        raise InputError("--at dates a note, a change of a sensor, or the end of works.")
    if sensors:
        ((kind, listed),) = sensors
        listed, _, new_name = listed.partition("=") if kind == EntryKind.RENAMED else (listed, "", "")
        entry = decisions.record_sensor(
            loaded,
            kind,
            names(listed) or (),
            by=person(by),
            note=note,
            since_s=since_s,
            new_name=new_name.strip(),
        )
    elif works is not None:
        period = Period.parse(works, loaded.structure.timezone)
        entry = decisions.mark_works(loaded, period, by=person(by), note=note)
    elif works_ended:
        entry = decisions.end_works(loaded, by=person(by), note=note, since_s=since_s)
    elif note:
        entry = decisions.add_note(loaded, by=person(by), note=note, since_s=since_s)
    else:
        _list(loaded, as_json)
        return
    if as_json:
        print_json(entry.document())
    else:
        print(f"Recorded: {entry.action}.")


def _list(site: Site, as_json: bool) -> None:
    from spanpulse.times import readable
    from spanpulse_cloud.publishing import read_ledger

    entries = read_ledger(site).logbook
    if as_json:
        print_json({"entries": [entry.document() for entry in entries]})
    elif entries:
        rows = ([readable(entry.happened_s), entry.by, entry.action, entry.note] for entry in entries)
        print_table(["When", "Who", "What", "Note"], rows)
    else:
        print("The logbook is empty.")

"""The options of every command that reads files."""

from typing import Annotated, Any

from typer import Option

from spanpulse.errors import InputError
from spanpulse.reading_options import ReadingOptions
from spanpulse.times import parse_duration
from spanpulse_cloud.options.common import names
from spanpulse_cloud.options.groups import option_group

GUESSED = ReadingOptions()

_FORMATS = (
    "A pattern such as '%d.%m.%Y %H:%M'; unix, excel, matlab, julian, mjd or labview; "
    "or the unit of elapsed time: ns, us, ms, s, min, h or d."
)


def _text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


def _reading_options(
    *,
    time_column: Annotated[str | None, _text("A,B", "The column or columns of the time, or 'none'.")] = None,
    time_format: Annotated[str | None, _text("FORMAT", _FORMATS)] = None,
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read dates such as 03/04/2024.")
    ] = None,
    year_first: Annotated[bool, Option("--year-first", help="Read 24/07/11 as 11 July 2024.")] = False,
    timezone: Annotated[str | None, _text("ZONE", "The zone of times that have none. Default: UTC.")] = None,
    separator: Annotated[str | None, _text("MARK", "What lies between cells, or 'tab' or 'space'.")] = None,
    header_row: Annotated[int | None, _text("N", "The line that names the columns; 0 if none does.")] = None,
    decimal: Annotated[str | None, _text("MARK", "The decimal mark, where 1,234 could be either.")] = None,
    encoding: Annotated[str | None, _text("NAME", "The text's encoding, such as cp1250 or gbk.")] = None,
    missing: Annotated[str | None, _text("A,B", "The marks for no value, such as -9999, or 'none'.")] = None,
    key_column: Annotated[
        str | None, _text("A,B", "The columns that name each row's sensor, or 'none'.")
    ] = None,
    same_row: Annotated[
        str | None, _text("DURATION", "Readings this close in time share a row; 0 keeps them apart.")
    ] = None,
    side_by_side: Annotated[
        bool, Option("--side-by-side", help="Records with no dates were taken at the same time.")
    ] = False,
    quantity: Annotated[
        list[str] | None, _text("NAME=QUANTITY", "What a channel measures, such as T1=tilt.")
    ] = None,
    unit: Annotated[list[str] | None, _text("NAME=UNIT", "The unit of a channel in the file.")] = None,
    role: Annotated[
        list[str] | None, _text("NAME=ROLE", "target (judged), driver (explains the targets) or ignored.")
    ] = None,
) -> ReadingOptions:
    return ReadingOptions(
        time_column=names_or_none(time_column),
        time_format=time_format,
        day_first=day_first,
        year_first=year_first,
        timezone=timezone,
        separator=separator,
        header_row=header_row,
        decimal=decimal,
        encoding=encoding,
        missing=names_or_none(missing),
        key_column=names_or_none(key_column),
        same_row_s=None if same_row is None else 0.0 if same_row == "0" else parse_duration(same_row),
        side_by_side=side_by_side,
        quantities=_by_channel("--quantity", quantity),
        units=_by_channel("--unit", unit),
        roles=_by_channel("--role", role),
    )


reads_files = option_group("reading", _reading_options)
"""Gives a command the reading options, which it receives together as its parameter ``reading``."""


def names_or_none(listed: str | None) -> list[str] | None:
    return [] if listed and listed.strip().lower() == "none" else names(listed)


def _by_channel(option: str, given: list[str] | None) -> dict[str, str]:
    """The pairs in ``A=x,B=y``. In ``A,B=x``, the comma belongs to the channel's name."""
    stated = {}
    for text in given or ():
        rest = text
        while rest:
            name, equals, rest = rest.partition("=")
            if not (equals and name.strip()):
                raise InputError(f"{option} {text}: write the channel, '=', and what you state of it.")
            value, _, rest = rest.partition(",")
            stated[name.strip()] = value.strip()
    return stated

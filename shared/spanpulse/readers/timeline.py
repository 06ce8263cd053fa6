"""Finding the time of each row of a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.errors import InputError
from spanpulse.guessing.headers import (
    SECONDS_IN,
    names_time,
    seconds_in,
    words,
)
from spanpulse.readers.marks import without_guessed_marks, without_marks
from spanpulse.readers.messages import guessed, listed, note
from spanpulse.readers.numeric_times import (
    DAY_COUNTS,
    LABVIEW_1970_S,
    calendar_seconds,
    clock_numbers,
    date_numbers,
    from_days,
    is_calendar_field,
    rises,
    unix_seconds,
    unwrapped,
)
from spanpulse.readers.options import ReadingOptions
from spanpulse.readers.parts import Column, Sheet
from spanpulse.readers.stamps import Stamps, kind_of_column, parse_clocks, parse_pattern, parse_stamps
from spanpulse.readers.time_columns import keeps_count, time_candidates
from spanpulse.readers.zones import to_utc, zone_in_cell, zone_of
from spanpulse.times import DAY_S, HOUR_S, parse_time

_MOST_ROWS_LOST = 0.1
LAST_TIME_S = 3.2e10
_ZONE_NAME = re.compile(r"(?i)time[ _]?zone|tz|zeitzone|(utc|tz)[ _]?offset")


@dataclass(frozen=True)
class Timeline:
    """The time of each row, NaN where it has none, and the columns that gave it.

    It is Unix time if ``dated``, else seconds from some start, or a bare number if the unit is unknown.
    """

    time_s: Floats
    columns: Sequence[Column]
    dated: bool = True
    unit_known: bool = True
    form: str = ""


def split_time(
    sheet: Sheet, options: ReadingOptions, longest_step_s: float = np.inf
) -> tuple[Timeline | None, Sheet]:
    """The rows that have a time, and their columns other than times and counters.

    Bare numbers are not taken for dates if they would then be more than ``longest_step_s`` apart.
    """
    sheet = without_guessed_marks(sheet, options.missing)
    timeline = _find_time(sheet, options, longest_step_s)
    used = timeline.columns if timeline else ()
    rest = [column for column in sheet.columns if column not in used]
    counters = [c for c in rest if keeps_count(c, sheet) or (timeline and is_calendar_field(c))]
    if counters:
        guessed("Counters, which are no channels", listed(map(_title, counters)), "")
    rest = [c for c in rest if c not in counters]
    rest = [c if c.is_text else replace(c, values=without_marks(c.values, options.missing)) for c in rest]
    if not timeline:
        return None, replace(sheet, columns=rest)
    timed = np.abs(timeline.time_s) < (LAST_TIME_S if timeline.unit_known else np.inf)
    sheet = replace(sheet, columns=rest)
    if timed.all():
        return timeline, sheet
    _account_for(np.flatnonzero(~timed), sheet, timeline)
    return replace(timeline, time_s=timeline.time_s[timed]), sheet.rows(np.flatnonzero(timed))


def _find_time(sheet: Sheet, options: ReadingOptions, longest_step_s: float) -> Timeline | None:
    if options.time_column is None:
        candidates = time_candidates(sheet, longest_step_s)
    else:
        sheet = replace(sheet, columns=[sheet.column(name) for name in options.time_column])
        candidates = [column for column in sheet.columns if not column.is_text]
    if options.time_format and sheet.columns:
        timeline: Timeline | None = _in_format(sheet, candidates, options, options.time_format)
    else:
        stamped = _from_text(sheet, _calendar_dates(sheet, candidates, longest_step_s), options)
        counts = (_counted(c, longest_step_s) for c in candidates if not stamped or c not in stamped.columns)
        counted = max(counts, key=lambda timeline: (timeline.dated, timeline.unit_known), default=None)
        timeline = _finer(stamped, counted) if stamped and counted else stamped or counted
    used = timeline.columns if timeline else ()
    if options.time_column is None:
        guessed("Time column", listed(map(_title, used)) or "none", "--time-column")
    elif unread := [column for column in sheet.columns if column not in used]:
        raise unreadable_time(unread[0])
    if timeline and timeline.form and not options.time_format:
        guessed("Time format", timeline.form, "--time-format")
    return timeline


def unreadable_time(column: Column) -> InputError:
    return InputError(
        f"Column {_title(column)!r} holds {listed(map(str, column.values[:2]))}, which cannot be read "
        "as times. Give their pattern with --time-format, or write AM and PM in place of local words."
    )


def _title(column: Column) -> str:
    return column.name or str(column.number)


def _in_format(sheet: Sheet, candidates: Sequence[Column], options: ReadingOptions, form: str) -> Timeline:
    """The time as the user describes it. A pattern may span a column of dates and one of times."""
    if "%" in form:
        texts = [c for c in sheet.columns if c.is_text and (names_time(c.name) or kind_of_column(c))]
        likely = [*texts, *candidates] or list(sheet.columns)
        choices = [list(sheet.columns)] if options.time_column else [likely[:1], likely[1:2], likely[:2]]
        readings = [(parse_pattern(chosen, form), chosen) for chosen in choices if chosen]
        stamps, columns = min(readings, key=lambda reading: np.isnan(reading[0].shown_s).sum())
        if not stamps.dated:
            return Timeline(_past_midnight(stamps.shown_s), columns, dated=False)
    else:
        if form not in (*DAY_COUNTS, *SECONDS_IN, "unix", "labview"):
            raise InputError(
                f"--time-format takes a pattern such as '%d.%m.%Y %H:%M', a unit such as ms, or one of "
                f"unix, labview, {', '.join(DAY_COUNTS)}; not {form!r}."
            )
        columns = list(candidates[:1] or sheet.columns[:1])
        if columns[0].is_text:
            raise InputError(f"--time-format {form} is for numbers, and {_title(columns[0])!r} holds text.")
        values = columns[0].values
        if form in ("unix", "labview"):
            time_s = unix_seconds(values, None) if form == "unix" else values - LABVIEW_1970_S
            return Timeline(values if time_s is None else time_s, columns)
        if form in SECONDS_IN:
            return replace(_counted(replace(columns[0], unit=form), np.inf), columns=columns)
        stamps = from_days(values, form)
    clocks = [
        column for column in sheet.columns if column not in columns and kind_of_column(column) == "clock"
    ]
    return _with_time_of_day(stamps, columns, clocks, sheet, options)


def _account_for(untimed: np.ndarray, sheet: Sheet, timeline: Timeline) -> None:
    """Rows with no time go quietly if they have no values, and with a note if few. Many are refused."""
    filled = [np.isfinite(column.values[untimed]) for column in sheet.columns if not column.is_text]
    lost = untimed[np.any(filled, axis=0)] if filled else untimed[:0]
    if len(untimed) == len(timeline.time_s):
        lost = untimed
    if len(lost):
        cells = listed(str(column.values[int(lost[0])]) for column in timeline.columns)
        message = f"{len(lost)} of {len(timeline.time_s)} rows have no readable time, the first being {cells}"
        if len(lost) > max(1, _MOST_ROWS_LOST * len(timeline.time_s)) or len(lost) == len(timeline.time_s):
            raise InputError(f"{message}; give --time-format or --time-column.")
        note(f"{message}. They are left out.")


def _finer(stamped: Timeline, counted: Timeline) -> Timeline:
    """Stamps, unless they repeat beside a count of time that does not; then that count, dated by them."""
    stamps, counts = (len(np.unique(timeline.time_s)) for timeline in (stamped, counted))
    if counted.dated and (not stamped.dated or counts >= stamps):
        return replace(counted, columns=[*counted.columns, *stamped.columns])
    if counted.unit_known and counts > stamps and rises(counted.time_s):
        start_s = np.nanmax(stamped.time_s - counted.time_s) if np.isfinite(stamped.time_s).any() else np.nan
        if abs(start_s - np.nanmin(stamped.time_s - counted.time_s)) < 100:
            return Timeline(
                counted.time_s + start_s,
                [*counted.columns, *stamped.columns],
                stamped.dated,
                form=counted.form,
            )
    return stamped


def _from_text(
    sheet: Sheet, calendar: tuple[Stamps, list[Column]] | None, options: ReadingOptions
) -> Timeline | None:
    """Dates in text, or else the ``calendar``'s, with their times of day; or those times alone."""
    kinds = {column: kind_of_column(column) for column in sheet.columns}
    ranked = sorted(filter(kinds.get, kinds), key=_rank)
    dates, clocks = ([column for column in ranked if kinds[column] == kind] for kind in ("date", "clock"))
    if len(dates) > 1 and not clocks and (dotted := next(filter(_is_dotted_clock, dates), None)):
        dates, clocks = [column for column in dates if column is not dotted], [dotted]
    if dates:
        clock_s = parse_clocks(clocks[0].values).shown_s if clocks else None
        return _with_time_of_day(
            parse_stamps(dates[0].values, options, clock_s), dates[:1], clocks, sheet, options
        )
    if calendar:
        return _with_time_of_day(*calendar, clocks, sheet, options)
    if clocks:
        time_s = _past_midnight(parse_clocks(clocks[0].values).shown_s)
        return Timeline(time_s, clocks[:1], dated=False, form="time of day")
    return None


def _is_dotted_clock(column: Column) -> bool:
    """Beside a date, 12.30.00 in a column named as time is a time of day."""
    cells = column.values[:20].to_pylist()
    named = names_time(column.name) and not re.search("(?i)dat|fecha", column.name)
    return named and all(re.fullmatch(r"(\d\d?\.\d\d\.\d\d)?", cell) for cell in cells)


def _rank(column: Column) -> tuple[bool, ...]:
    """Of several columns of dates, first those named as time, that change, with a time of day, in UTC."""
    ends = [*column.values[:50].to_pylist(), *column.values[-50:].to_pylist()]
    named = names_time(column.name) or not column.name
    return not named, len(set(ends)) == 1, ":" not in "".join(ends), "utc" not in words(column.name)


def _calendar_dates(
    sheet: Sheet, candidates: Sequence[Column], longest_step_s: float
) -> tuple[Stamps, list[Column]] | None:
    """Dates written as numbers: 20240301, a spreadsheet's 45352, or columns of year, month and day."""
    in_fields = calendar_seconds(sheet.columns)
    for column in () if in_fields and len(in_fields[1]) > 1 else candidates:
        if stamps := date_numbers(column, longest_step_s):
            return stamps, [column]
    return in_fields and (Stamps.local(in_fields[0], "fields of a date"), in_fields[1])


def _with_time_of_day(
    stamps: Stamps, columns: list[Column], clocks: list[Column], sheet: Sheet, options: ReadingOptions
) -> Timeline:
    shown_s, offset_s = stamps.shown_s, stamps.offset_s
    dates_only = not np.nanmax(shown_s % DAY_S, initial=0)
    if dates_only and clocks:
        clock = parse_clocks(clocks[0].values)
        shown_s = _filled_down(shown_s, columns[0])
        shown_s, offset_s, columns = shown_s + clock.shown_s, clock.offset_s, [*columns, clocks[0]]
    elif dates_only:
        for column, seconds in clock_numbers([other for other in sheet.columns if other not in columns]):
            shown_s, columns = shown_s + seconds, [*columns, column]
        unread = list(filter(_holds_clocks, sheet.columns))
        if unread and len(np.unique(shown_s)) < len(shown_s):
            raise unreadable_time(unread[0])
    time_s, bare = shown_s - offset_s, np.isnan(offset_s) & ~np.isnan(shown_s)
    header = " ".join(f"{column.name} {column.unit}" for column in columns)
    zones = [column for column in sheet.columns if _ZONE_NAME.fullmatch(column.name)][:1]
    for label, rows in _by_label(zones, bare):
        time_s[rows] = to_utc(
            shown_s[rows],
            zone_in_cell(label) or zone_of(f"{header} {label}", sheet.preamble, options.timezone),
        )
    return Timeline(time_s, [*columns, *zones], form=stamps.form)


def _holds_clocks(column: Column) -> bool:
    """Whether each cell has a time of day in a form that is not known."""
    cells = column.values[:20].to_pylist() if column.is_text and not kind_of_column(column) else [""]
    return all(re.search(r"\d[:时時시]\s?\d\d", cell) for cell in cells)


def _by_label(zones: list[Column], rows: Mask) -> list[tuple[str, Mask]]:
    """The rows that share each value of a column of zones, where a number is an offset in hours."""
    if not zones:
        return [("", rows)] if rows.any() else []
    cells = zones[0].values
    labels = np.array(cells.to_pylist() if zones[0].is_text else [f"{hours:+g}" for hours in cells])
    return [(str(label), rows & (labels == label)) for label in np.unique(labels[rows])]


def _filled_down(shown_s: Floats, dates: Column) -> Floats:
    """People write the date once for the day, above its times."""
    if not dates.is_text or not np.isnan(shown_s).any():
        return shown_s
    written = np.array(dates.values.to_pylist()) != ""
    return shown_s[np.maximum.accumulate(np.arange(len(written)) * written)]


def _counted(column: Column, longest_step_s: float) -> Timeline:
    scale = seconds_in(column.name, column.unit)
    if scale and (origin := re.search(r"since (\d{4}-\d\d-\d\d.*?)(?: UTC)?$", column.unit)):
        return Timeline(parse_time(origin[1]) + column.values * scale, [column], form=column.unit)
    values = unwrapped(column.values)
    if (time_s := unix_seconds(values, scale, longest_step_s)) is not None:
        return Timeline(time_s, [column], form="unix")
    form = f"elapsed time in steps of {scale:g} s" if scale else ""
    return Timeline(values * (scale or 1), [column], dated=False, unit_known=bool(scale), form=form)


def _past_midnight(clock_s: Floats) -> Floats:
    """Times of day that go on counting when the clock, or a spreadsheet's minutes, start again."""
    known = np.isfinite(clock_s)
    period_s = HOUR_S if 0.99 * HOUR_S < np.nanmax(clock_s, initial=0) < HOUR_S else DAY_S
    time_s = clock_s.copy()
    if np.nanmax(clock_s, initial=0) <= period_s:
        time_s[known] = np.unwrap(clock_s[known], period=period_s)
    return time_s

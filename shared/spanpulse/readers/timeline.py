"""Finding the time of each row of a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.columns import is_frequency
from spanpulse.errors import InputError
from spanpulse.readers.messages import listed, note
from spanpulse.readers.numbers import cleaned
from spanpulse.readers.numeric_times import (
    calendar_seconds,
    clock_numbers,
    counts_rows,
    date_numbers,
    from_digits,
    is_calendar_field,
    rises,
    unix_seconds,
)
from spanpulse.readers.options import ReadingOptions
from spanpulse.readers.parts import Column, Sheet
from spanpulse.readers.stamps import Stamps, parse_clocks, parse_stamps, stamp_kind
from spanpulse.readers.vocabulary import (
    is_unit,
    may_name_counter,
    may_name_time,
    names_time,
    seconds_in,
    words,
)
from spanpulse.readers.zones import to_utc, zone_in_cell, zone_of
from spanpulse.times import DAY_S, HOUR_S, parse_time

_MOST_ROWS_LOST = 0.1
LAST_TIME_S = 3.2e10
_ZONE_NAME = re.compile(r"(?i)time[ _]?zone|tz|zeitzone|(utc|tz)[ _]?offset")
_PLAINLY_TIME = re.compile(
    r"(?i)(unix|epoch|date)?[ _]?(time(stamp)?|date(num)?|epoch|zeit|datum)(_[mun]?s)?|yyyymmdd\w*"
)


@dataclass(frozen=True)
class Timeline:
    """The time of each row, NaN where it has none, and the columns that gave it.

    It is Unix time if ``dated``, else seconds from some start, or a bare number if the unit is unknown.
    """

    time_s: Floats
    columns: Sequence[Column]
    dated: bool = True
    unit_known: bool = True


def split_time(
    sheet: Sheet, options: ReadingOptions, longest_step_s: float = np.inf
) -> tuple[Timeline | None, Sheet]:
    """The rows that have a time, and their columns other than times and counters.

    Bare numbers are not taken for dates if they would then be more than ``longest_step_s`` apart.
    """
    sheet = replace(sheet, columns=list(map(cleaned, sheet.columns)))
    candidates = _time_candidates(sheet)
    if not candidates and longest_step_s == np.inf and not any(map(_kind_of, sheet.columns)):
        candidates = list(filter(_holds_dates, sheet.columns))[:1]
    calendar = _calendar_dates(sheet, candidates, longest_step_s)
    stamped = _from_text(sheet, calendar, options)
    counts = (
        _counted(column, longest_step_s)
        for column in candidates
        if not stamped or column not in stamped.columns
    )
    counted = max(counts, key=lambda timeline: (timeline.dated, timeline.unit_known), default=None)
    timeline = _finer(stamped, counted) if stamped and counted else stamped or counted
    used = timeline.columns if timeline else ()
    rest = [column for column in sheet.columns if column not in used and not _keeps_count(column, sheet)]
    if not timeline:
        return None, replace(sheet, columns=rest)
    rest = [column for column in rest if not is_calendar_field(column)]
    timed = np.abs(timeline.time_s) < (LAST_TIME_S if timeline.unit_known else np.inf)
    sheet = replace(sheet, columns=rest)
    if timed.all():
        return timeline, sheet
    _account_for(np.flatnonzero(~timed), sheet, timeline)
    return replace(timeline, time_s=timeline.time_s[timed]), sheet.rows(np.flatnonzero(timed))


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
            raise InputError(f"{message}; write times such as 2024-03-01T12:00:00Z.")
        note(f"{message}. They are left out.")


def _finer(stamped: Timeline, counted: Timeline) -> Timeline:
    """Stamps, unless they repeat beside a count of time that does not; then that count, dated by them."""
    stamps, counts = (len(np.unique(timeline.time_s)) for timeline in (stamped, counted))
    if counted.dated and (not stamped.dated or counts >= stamps):
        return replace(counted, columns=[*counted.columns, *stamped.columns])
    if counted.unit_known and counts > stamps and rises(counted.time_s):
        start_s = np.nanmax(stamped.time_s - counted.time_s) if np.isfinite(stamped.time_s).any() else np.nan
        if abs(start_s - np.nanmin(stamped.time_s - counted.time_s)) < 100:
            return Timeline(counted.time_s + start_s, [*counted.columns, *stamped.columns], stamped.dated)
    return stamped


def _from_text(
    sheet: Sheet, calendar: tuple[Floats, list[Column]] | None, options: ReadingOptions
) -> Timeline | None:
    """Dates in text, or else the ``calendar``'s, with their times of day; or those times alone."""
    kinds = {column: _kind_of(column) for column in sheet.columns}
    ranked = sorted(filter(kinds.get, kinds), key=_rank)
    dates, clocks = ([column for column in ranked if kinds[column] == kind] for kind in ("date", "clock"))
    if len(dates) > 1 and not clocks and (dotted := next(filter(_is_dotted_clock, dates), None)):
        dates, clocks = [column for column in dates if column is not dotted], [dotted]
    if dates:
        return _with_time_of_day(
            parse_stamps(dates[0].values, options.day_first), dates[:1], clocks, sheet, options
        )
    if calendar:
        shown_s, columns = calendar
        return _with_time_of_day(
            Stamps(shown_s, shown_s * np.nan, dated=True), columns, clocks, sheet, options
        )
    if clocks:
        return Timeline(_past_midnight(parse_clocks(clocks[0].values).shown_s), clocks[:1], dated=False)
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
) -> tuple[Floats, list[Column]] | None:
    """Dates written as numbers: 20240301, a spreadsheet's 45352, or columns of year, month and day."""
    in_fields = calendar_seconds(sheet.columns)
    if in_fields and len(in_fields[1]) > 1:
        return in_fields
    for column in candidates:
        if (shown_s := date_numbers(column, longest_step_s)) is not None:
            return shown_s, [column]
    return in_fields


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
    time_s, bare = shown_s - offset_s, np.isnan(offset_s) & ~np.isnan(shown_s)
    header = " ".join(f"{column.name} {column.unit}" for column in columns)
    zones = [column for column in sheet.columns if _ZONE_NAME.fullmatch(column.name)][:1]
    for label, rows in _by_label(zones, bare):
        time_s[rows] = to_utc(
            shown_s[rows],
            zone_in_cell(label) or zone_of(f"{header} {label}", sheet.preamble, options.timezone),
        )
    return Timeline(time_s, [*columns, *zones])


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
        return Timeline(parse_time(origin[1]) + column.values * scale, [column])
    if (time_s := unix_seconds(column.values, scale, longest_step_s)) is not None:
        return Timeline(time_s, [column])
    return Timeline(column.values * (scale or 1), [column], dated=False, unit_known=scale is not None)


def _time_candidates(sheet: Sheet) -> list[Column]:
    """Numbers named as time; or a first column, whatever its name, that steps as evenly as only time does."""
    numbers = [column for column in sheet.columns if not column.is_text and np.isfinite(column.values).any()]
    named = [column for column in numbers if _is_time(column)]
    if named or len(numbers) < 2:
        return named
    unnamed = [
        c
        for c in numbers[:2]
        if not _has_other_unit(c) and not is_frequency(c.name) and _steps_evenly(c.values)
    ]
    return [column for column in unnamed if not counts_rows(column.values) or _is_date(column)][:1]


def _is_time(column: Column) -> bool:
    name, values, scale = column.name, column.values, seconds_in(column.name, column.unit)
    if _PLAINLY_TIME.fullmatch(name):
        return True
    if not may_name_time(name) or _has_other_unit(column):
        return False
    if names_time(name):
        return _runs_as_time(values) or _holds_dates(column)
    if re.search(r"\d", name) and not name.islower():
        return False  # T1 and S2 are sensors.
    if words(name)[0] != "t":
        return _runs_as_time(values) or _holds_dates(column)
    return bool(scale) or _is_even_in_any_order(values) or (name == "t" and rises(values))


def _runs_as_time(values: Floats) -> bool:
    return rises(values) or rises(-values) or _is_even_in_any_order(values)


def _is_even_in_any_order(values: Floats) -> bool:
    different = np.unique(values)
    return len(different) > 0.8 * len(values) and _steps_evenly(different)


def _holds_dates(column: Column) -> bool:
    """Whether numbers are Unix times or digits such as 20240301, of more than a day, whatever their name."""
    if column.is_text or _has_other_unit(column) or may_name_counter(column.name or "unnamed column"):
        return False
    time_s = from_digits(column.values)
    time_s = unix_seconds(column.values, None) if time_s is None else time_s
    return time_s is not None and bool(np.nanmax(time_s) - np.nanmin(time_s) >= DAY_S)


def _has_other_unit(column: Column) -> bool:
    return (
        is_unit(column.unit) and not seconds_in("", column.unit) and column.unit.lower() not in ("utc", "gmt")
    )


def _is_date(column: Column) -> bool:
    return date_numbers(column) is not None and not may_name_counter(column.name or "unnamed column")


def _steps_evenly(values: Floats) -> bool:
    values = values[:20_000]
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < 4:
        return False
    usual = np.median(steps)
    if unix_seconds(values, None) is not None and rises(values):
        return True
    return bool(usual > 0 and (steps > 0).mean() > 0.99 and (np.abs(steps / usual - 1) < 0.55).mean() > 0.9)


def _keeps_count(column: Column, sheet: Sheet) -> bool:
    """Whether a column is a row number or a second clock, and so no measurement."""
    if column.is_text:
        return False
    if may_name_counter(column.name) and counts_rows(column.values):
        return bool(column.name) or (column is sheet.columns[0] and len(sheet.columns) > 1)
    return names_time(column.name) and not _has_other_unit(column) and rises(column.values)


def _kind_of(column: Column) -> str:
    if not column.is_text:
        return ""
    cells = column.values
    sample = [*cells[:30].to_pylist(), *cells[len(cells) // 2 :][:30].to_pylist(), *cells[-30:].to_pylist()]
    kinds = [stamp_kind(cell) for cell in sample if cell]
    return next((kind for kind in ("date", "clock") if kinds.count(kind) > len(kinds) / 2), "")


def _past_midnight(clock_s: Floats) -> Floats:
    """Times of day that go on counting when the clock, or a spreadsheet's minutes, start again."""
    known = np.isfinite(clock_s)
    period_s = HOUR_S if 0.99 * HOUR_S < np.nanmax(clock_s, initial=0) < HOUR_S else DAY_S
    unwrapped = clock_s.copy()
    if np.nanmax(clock_s, initial=0) <= period_s:
        unwrapped[known] = np.unwrap(clock_s[known], period=period_s)
    return unwrapped

"""Finding the time of each row of a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.guessing.headers import SECONDS_IN, names_arrival, names_time, seconds_in, words
from spanpulse.notes import guessed, listed, note
from spanpulse.readers.missing_values import without_guessed_marks, without_marks
from spanpulse.readers.parts import Column, Sheet
from spanpulse.readers.timing import numeric_times as numeric
from spanpulse.readers.timing.numeric_times import LABVIEW_1970_S
from spanpulse.readers.timing.stamps import Stamps, kind_of_column, parse_pattern
from spanpulse.readers.timing.zones import to_utc, zone_of
from spanpulse.reading_options import ReadingOptions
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
    rest = sheet.without(timeline.columns if timeline else ()).columns
    counters = [
        c for c in rest if numeric.keeps_count(c, sheet) or (timeline and numeric.is_calendar_field(c))
    ]
    if counters:
        guessed("Counters, which are no channels", listed(map(_title, counters)), "")
    sheet = replace(sheet, columns=[without_marks(c, options.missing) for c in rest if c not in counters])
    if not timeline:
        return None, sheet
    timed = np.abs(timeline.time_s) < (LAST_TIME_S if timeline.unit_known else np.inf)
    if timed.all():
        return timeline, sheet
    _report_untimed(np.flatnonzero(~timed), sheet, timeline)
    return replace(timeline, time_s=timeline.time_s[timed]), sheet.rows(np.flatnonzero(timed))


def _find_time(sheet: Sheet, options: ReadingOptions, longest_step_s: float) -> Timeline | None:
    if options.time_column is None:
        candidates = numeric.time_candidates(sheet, longest_step_s)
    else:
        sheet = replace(sheet, columns=[sheet.column(name) for name in options.time_column])
        candidates = sheet.numbers
    if options.time_format and sheet.columns:
        timeline: Timeline | None = _in_format(sheet, candidates, options, options.time_format)
    else:
        stamps = _stamps(sheet, candidates, options, longest_step_s)
        stamped = _in_utc(stamps, sheet, options) if stamps else None
        counts = (_counted(c, longest_step_s) for c in candidates if not stamped or c not in stamped.columns)
        counted = max(counts, key=lambda timeline: (timeline.dated, timeline.unit_known), default=None)
        timeline = _finer(stamped, counted) if stamped and counted else stamped or counted
    used = timeline.columns if timeline else ()
    if options.time_column is None:
        guessed("Time column", listed(map(_title, used)) or "none", "--time-column")
    elif unread := sheet.without(used).columns:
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
    column = (candidates or sheet.columns)[0]
    if "%" in form:
        texts = [c for c in sheet.columns if c.is_text and (names_time(c.name) or kind_of_column(c))]
        likely = [*texts, *candidates] or sheet.columns
        choices = [sheet.columns] if options.time_column else [likely[:1], likely[1:2], likely[:2]]
        readings = [parse_pattern(chosen, form) for chosen in choices if chosen]
        return _in_utc(min(readings, key=lambda stamps: np.isnan(stamps.shown_s).sum()), sheet, options)
    if form not in (*numeric.DAY_COUNTS, *SECONDS_IN, "unix", "labview"):
        raise InputError(
            f"--time-format takes a pattern such as '%d.%m.%Y %H:%M', a unit such as ms, or one of "
            f"unix, labview, {', '.join(numeric.DAY_COUNTS)}; not {form!r}."
        )
    if column.is_text:
        raise InputError(f"--time-format {form} is for numbers, and {_title(column)!r} holds text.")
    if form in numeric.DAY_COUNTS:
        return _in_utc(numeric.from_days(column, form), sheet, options)
    if form in SECONDS_IN:
        return replace(_counted(replace(column, unit=form), np.inf), columns=[column])
    time_s = numeric.unix_seconds(column.values, None) if form == "unix" else column.values - LABVIEW_1970_S
    return Timeline(column.values if time_s is None else time_s, [column])


def _report_untimed(untimed: np.ndarray, sheet: Sheet, timeline: Timeline) -> None:
    """Rows with no time go quietly if they have no values, and with a note if few. Many are refused."""
    filled = [np.isfinite(column.values[untimed]) for column in sheet.numbers]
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
    both = replace(counted, columns=[*counted.columns, *stamped.columns])
    if counted.dated and (not stamped.dated or counts >= stamps):
        return both
    if counted.unit_known and counts > stamps and numeric.rises(counted.time_s):
        starts_s = stamped.time_s - counted.time_s
        if np.fmax.reduce(starts_s) - np.fmin.reduce(starts_s) < 100:
            return replace(both, time_s=counted.time_s + np.nanmax(starts_s), dated=stamped.dated)
    return stamped


def _stamps(sheet: Sheet, numbers: Sequence[Column], options: ReadingOptions, step_s: float) -> Stamps | None:
    """Dates in text; else in ``numbers`` at most ``step_s`` apart, or in fields; else times of day alone."""
    dates, clocks = _dates_and_clocks(sheet)
    if dates:
        from spanpulse.readers.timing.text_times import parse_stamps

        return parse_stamps(dates[0], options, _clocks(clocks[0]).shown_s if clocks else None)
    in_fields = numeric.calendar_dates(sheet.columns)
    for column in () if in_fields and len(in_fields.columns) > 1 else numbers:
        if stamps := numeric.date_numbers(column, step_s):
            return stamps
    return in_fields or (_clocks(clocks[0]) if clocks else None)


def _clocks(column: Column) -> Stamps:
    from spanpulse.readers.timing.text_times import parse_clocks

    return parse_clocks(column)


def _dates_and_clocks(sheet: Sheet) -> tuple[list[Column], list[Column]]:
    """The columns of text of each kind, the likeliest first."""
    kinds = {column: kind_of_column(column) for column in sheet.columns}
    ranked = sorted(filter(kinds.get, kinds), key=_rank)
    dates, clocks = ([column for column in ranked if kinds[column] == kind] for kind in ("date", "clock"))
    if len(dates) > 1 and not clocks and (dotted := next(filter(_is_dotted_clock, dates), None)):
        return [column for column in dates if column is not dotted], [dotted]
    return dates, clocks


def _is_dotted_clock(column: Column) -> bool:
    """Beside a date, 12.30.00 in a column named as time is a time of day."""
    cells = column.values[:20].to_pylist()
    named = names_time(column.name) and not re.search("(?i)dat|fecha", column.name)
    return named and all(re.fullmatch(r"(\d\d?\.\d\d\.\d\d)?", cell) for cell in cells)


def _rank(column: Column) -> tuple[bool, ...]:
    """Of several columns of dates, first those that change, of the reading, named as time, finer, in UTC."""
    ends = [*column.values[:50].to_pylist(), *column.values[-50:].to_pylist()]
    named, is_late = names_time(column.name) or not column.name, names_arrival(column.name)
    is_fixed, is_coarse = len(set(ends)) == 1, ":" not in "".join(ends)
    return is_fixed, is_late, not named, is_coarse, "utc" not in words(column.name)


def _in_utc(stamps: Stamps, sheet: Sheet, options: ReadingOptions) -> Timeline:
    if not stamps.dated:
        return Timeline(_past_midnight(stamps.shown_s), stamps.columns, dated=False, form=stamps.form)
    if not np.nanmax(stamps.shown_s % DAY_S, initial=0):
        stamps = _with_time_of_day(stamps, sheet)
    time_s = stamps.shown_s - stamps.offset_s
    zones = [
        c for c in sheet.columns if _ZONE_NAME.fullmatch(c.name) and len(set(c.values[:99].tolist())) < 4
    ]
    if (bare := np.isnan(time_s) & ~np.isnan(stamps.shown_s)).any():
        header = " ".join(f"{column.name} {column.unit}" for column in stamps.columns)
        zone = zone_of(header, sheet.preamble, options.timezone, zones)
        time_s[bare] = to_utc(stamps.shown_s[bare], zone)
    return Timeline(time_s, [*stamps.columns, *zones], form=stamps.form)


def _with_time_of_day(dates: Stamps, sheet: Sheet) -> Stamps:
    others = sheet.without(dates.columns).columns
    if clocks := [c for c in _dates_and_clocks(sheet)[1] if c in others]:
        clock = _clocks(clocks[0])
        shown_s = _filled_down(dates.shown_s, dates.columns[0]) + clock.shown_s
        return Stamps(shown_s, [*dates.columns, clocks[0]], dates.form, clock.offset_s)
    for column, seconds in numeric.clock_numbers(others):
        dates = replace(dates, shown_s=dates.shown_s + seconds, columns=[*dates.columns, column])
    unread = list(filter(_holds_clocks, others))
    if unread and len(np.unique(dates.shown_s)) < len(dates.shown_s):
        raise unreadable_time(unread[0])
    return dates


def _holds_clocks(column: Column) -> bool:
    """Whether each cell has a time of day in a form that is not known."""
    cells = column.values[:20].to_pylist() if column.is_text and not kind_of_column(column) else [""]
    return all(re.search(r"\d[:时時시]\s?\d\d", cell) for cell in cells)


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
    values = numeric.unwrapped(column.values)
    if (time_s := numeric.unix_seconds(values, scale, longest_step_s)) is not None:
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

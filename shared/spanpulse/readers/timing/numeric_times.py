"""Times written as numbers: which columns hold them, by their names and how they run, and what they mean."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.guessing import guess_channel
from spanpulse.guessing.headers import (
    SECONDS_IN,
    is_unit,
    may_name_counter,
    may_name_key,
    may_name_time,
    names_time,
    seconds_in,
    words,
)
from spanpulse.readers.parts import Column, Sheet
from spanpulse.readers.timing.stamps import Stamps, civil_seconds, kind_of_column
from spanpulse.times import DAY_S, HOUR_S, YEAR_S

_UNIX_RANGE_S = (6e8, 4.2e9)
# For each count of days: the numbers that are taken as such unasked, and the day on which 1970 began.
DAY_COUNTS = {
    "excel": ((20_000, 73_050), 25_569),
    "matlab": ((700_000, 770_000), 719_529),
    "julian": ((2.41e6, 2.49e6), 2_440_587.5),
    "mjd": ((15_020, 100_000), 40_587),
}
_LABVIEW_RANGE_S, LABVIEW_1970_S = (3.15e9, 4.2e9), 2_082_844_800
_YEARS = (1700, 2400)
_HOUR_NAME = "(hh|hours?|hrs?|uur|stunde|heure|hora|ora)( of( the)? day| utc| gmt| local| ending)?"
_CLOCK_NAME = f"time( of day| utc| gmt)?|hhmm(ss)?|hour minute|(uhr)?zeit|{_HOUR_NAME}"
_CLOCK_FIELDS = (
    (_HOUR_NAME, 24, HOUR_S),
    ("mm|mn|mins?|minutes?", 59, 60.0),
    ("ss|secs?|seconds?", 60, 1.0),
    ("ms|msecs?|milliseconds?", 999, 1e-3),
)
_YEAR_NAME = "year|years|yyyy|yr|jahr|jaar|année|annee|año|anno"
_DAY_OF_YEAR = "doy|day|day of year|jday|julian day"
_TIME_NAME = r"(unix|epoch|date)?[ _]?(time(stamp)?|date(num)?|epoch|zeit|datum)(_[mun]?s)?|yyyymmdd\w*"


def time_candidates(sheet: Sheet, longest_step_s: float) -> list[Column]:
    """Numbers named as time; else a first column that steps as evenly as only time does; else dates."""
    numbers = [column for column in sheet.columns if not column.is_text and np.isfinite(column.values).any()]
    if named := [column for column in numbers if _is_time(column)]:
        return named
    firsts = [c for c in numbers[:2] if not _has_other_unit(c) and not guess_channel(c.name).is_frequency]
    even = [c for c in firsts if _steps_evenly(c.values) and (not counts_rows(c.values) or _is_date(c))]
    if len(numbers) > 1 and even:
        return even[:1]
    is_table = longest_step_s == np.inf and not any(map(kind_of_column, sheet.columns))
    return list(filter(_holds_dates, numbers))[:1] if is_table else []


def _is_time(column: Column) -> bool:
    name, values = column.name, column.values
    if re.fullmatch(_TIME_NAME, name, re.I):
        return True
    is_sensor = re.search(r"\d", name) and not name.islower() and not names_time(name)  # as T1 and S2 are
    if not may_name_time(name) or _has_other_unit(column) or is_sensor:
        return False
    different = np.unique(values)
    is_even = len(different) > 0.8 * len(values) and _steps_evenly(different)
    if words(name)[0] == "t" and not names_time(name):  # It may be a temperature.
        return is_even or bool(seconds_in(name, column.unit)) or (name == "t" and rises(values))
    return is_even or rises(values) or rises(-values) or _holds_dates(column)


def _holds_dates(column: Column) -> bool:
    """Whether numbers span over a day as Unix times, digits such as 20240301, or MATLAB's rising days."""
    if _has_other_unit(column) or may_name_counter(column.name or "unnamed column"):
        return False
    stamps, time_s = date_numbers(column), unix_seconds(column.values, None)
    if stamps and (stamps.form.startswith("digits") or (stamps.form == "matlab" and rises(column.values))):
        time_s = stamps.shown_s
    return time_s is not None and bool(np.nanmax(time_s) - np.nanmin(time_s) >= DAY_S)


def _has_other_unit(column: Column) -> bool:
    return is_unit(column.unit) and not (seconds_in("", column.unit) or column.unit.lower() in ("utc", "gmt"))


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


def keeps_count(column: Column, sheet: Sheet) -> bool:
    """Whether a column is a row number or a second clock, and so no measurement."""
    if column.is_text:
        return False
    if may_name_counter(column.name) and counts_rows(column.values) and not _may_number_sensors(column):
        return bool(column.name) or (column is sheet.columns[0] and len(sheet.columns) > 1)
    if len(column.name) > 3 and column.name.lower() in SECONDS_IN:  # such as Days
        return _is_time(column)
    return names_time(column.name) and not _has_other_unit(column) and rises(column.values)


def _may_number_sensors(column: Column) -> bool:
    """A counter that starts again, unlike the numbers of sensors, runs from 0 to at least 15."""
    numbers = np.unique(column.values)
    recur = may_name_key(column.name) and len(numbers) <= len(column.values) / 5
    return recur and not (numbers[0] == 0 and len(numbers) > 15)


def rises(values: Floats) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return bool(len(steps) > 0 and (steps > 0).sum() > 50 * (steps < 0).sum())


def counts_rows(values: Floats) -> bool:
    """Whether whole numbers go up one at a time, but for gaps and restarts, or would if they were sorted."""
    if (values[:100] % 1 > 0).any():
        return False
    known = values[np.isfinite(values)]
    if len(known) < 3 or (known % 1).any():
        return False
    if (np.abs(np.diff(known)) == 1).mean() > 0.9:
        return True
    different = np.unique(known)
    return len(different) > max(0.9 * len(known), 5) and bool(np.median(np.diff(different)) == 1)


def unix_seconds(values: Floats, scale: float | None, longest_step_s: float = np.inf) -> Floats | None:
    """Unix time, if most numbers fall between 1989 and 2103 in their scale, or in s, ms, µs or ns.

    A logger may change its scale part of the way, and writes 0 or its uptime until its clock is set.
    """
    scales = [round(1 / scale)] if scale else [1, 1e3, 1e6, 1e9]
    typical = _typical(values)
    if not (usual := next((per_second for per_second in scales if _is_unix(typical, per_second)), None)):
        return None
    if usual == 1 and _within(values, _LABVIEW_RANGE_S):  # as Unix time, that would be after 2069
        return _unless_slow(values - LABVIEW_1970_S, np.inf if scale else longest_step_s)
    time_s = values / usual
    for per_second in scales:
        np.divide(values, per_second, out=time_s, where=_is_unix(values, per_second))
    unset = np.abs(time_s) < YEAR_S
    if not (time_s[~unset] < _UNIX_RANGE_S[0]).any():
        time_s[unset] = np.nan
    return _unless_slow(time_s, np.inf if scale else longest_step_s)


def _is_unix(values: Floats | float, per_second: float) -> Any:
    return (values > _UNIX_RANGE_S[0] * per_second) & (values < _UNIX_RANGE_S[1] * per_second)


def date_numbers(column: Column, longest_step_s: float = np.inf) -> Stamps | None:
    """What the clock showed, if the numbers are digits of a date, years, or a count of days."""
    values = column.values
    if seconds_in(column.name, column.unit) not in (None, DAY_S) or "since" in column.unit:
        return None
    for read_digits in (_from_digits, _from_short_digits):
        if (shown_s := read_digits(values)) is not None:
            return Stamps(shown_s, [column], "digits of a date")
    is_modified = re.search("(?i)mjd|modified.?julian", f"{column.name} {column.unit}")
    forms = ["mjd"] if is_modified else DAY_COUNTS.keys() - {"mjd"}
    if form := next((form for form in forms if _within(values, DAY_COUNTS[form][0])), None):
        stamps = from_days(column, form)
    elif _within(values, _YEARS):
        stamps = Stamps(_from_years(values), [column], "years")
    else:
        return None
    return None if _unless_slow(stamps.shown_s, longest_step_s) is None else stamps


def from_days(column: Column, form: str) -> Stamps:
    shown_s = (column.values - DAY_COUNTS[form][1]) * DAY_S
    whole = not (np.abs(shown_s - np.round(shown_s)) >= 0.05).any()
    return Stamps(np.round(shown_s) if whole else shown_s, [column], form)


def unwrapped(ticks: Floats) -> Floats:
    """A clock of 16 bits or more that goes on counting where it passed zero."""
    period = 2.0 ** np.ceil(np.log2(np.fmax.reduce(ticks, initial=1) + 1))
    wraps = np.diff(ticks, prepend=ticks[:1]) < -0.97 * period
    return ticks + period * np.cumsum(wraps) if period >= 2**16 and wraps.any() and rises(ticks) else ticks


def calendar_dates(columns: Sequence[Column]) -> Stamps | None:
    """Dates from a column of years and, where there are such, of months and days or of days of the year."""
    if not (year := _find(columns, _YEAR_NAME + "|yy", _YEARS)):
        return None
    if month := _find(columns, "month|mon|mo|mm|monat|maand|mois|mes|mese", (1, 12)):
        day = _find(columns, "day|dd|dy|tag|dag|jour|dia|día|giorno", (1, 31))
        shown_s = civil_seconds(year.values, month.values, day.values if day else np.ones(len(year.values)))
        return Stamps(shown_s, [year, month, *([day] if day else [])], "fields of a date")
    if day := _find(columns, _DAY_OF_YEAR, (1, 367)):
        return Stamps(_from_years(year.values) + (day.values - 1) * DAY_S, [year, day], "fields of a date")
    return Stamps(_from_years(year.values), [year], "years")


def clock_numbers(columns: Sequence[Column]) -> list[tuple[Column, Floats]]:
    """The columns that give the time of day as numbers, each with the seconds that it adds."""
    whole = [column for column in columns if not column.is_text and _within(column.values % 1, (0, 0))]
    found: list[tuple[Column, Floats]] = []
    for pattern, highest, seconds in _CLOCK_FIELDS:
        if not (column := _find(columns if found else whole, pattern, (0, highest))):
            break
        found.append((column, column.values * seconds))
    if found or not (column := _find(columns, _CLOCK_NAME, (0, 240_000))):
        return found
    return [] if (clock_s := _time_of_day(column.values)) is None else [(column, clock_s)]


def is_calendar_field(column: Column) -> bool:
    """Whether this is a year, month, day or hour, as people add them beside the time to sort by."""
    named = f"month|week|weekday|{_DAY_OF_YEAR}|{_HOUR_NAME}|minute"
    fields = ((_YEAR_NAME, _YEARS), (named, (0, 366)))
    is_field = any(_find([column], *field) for field in fields)
    is_fraction = column.name in ("ms", "ns") and not column.is_text
    return (is_field or is_fraction) and _within(column.values % 1, (0, 0))


def _find(columns: Sequence[Column], pattern: str, bounds: tuple[float, float]) -> Column | None:
    named = (column for column in columns if re.fullmatch(pattern, " ".join(words(column.name))))
    return next((c for c in named if not c.is_text and _within(c.values, bounds)), None)


def _time_of_day(values: Floats) -> Floats | None:
    """From a spreadsheet's fraction of a day, from hours, or from the digits HH.MM, HHMM or HHMMSS."""
    if _within(values, (0, 1)):
        return np.round(values * DAY_S, 3)
    if _within(values, (0, 24)):
        minutes = np.round(values % 1 * 100, 6)
        if not (_within(minutes, (0, 59)) and _within(minutes % 1, (0, 0))) or _within(minutes % 25, (0, 0)):
            return values * HOUR_S
        values = np.round(values * 100)
    is_short = _within(values, (0, 2400)) and _within(values % 1, (0, 0))
    clock_s = _from_clock_digits(values * 100 if is_short else values)
    return clock_s if (np.isnan(clock_s) == np.isnan(values)).all() else None


def _from_clock_digits(digits: Floats) -> Floats:
    hour, minute, second = digits // 10_000, digits // 100 % 100, digits % 100
    return np.where(
        (hour <= 24) & (minute < 60) & (second < 61), hour * HOUR_S + minute * 60 + second, np.nan
    )


def _unless_slow(time_s: Floats, longest_step_s: float) -> Floats | None:
    """A logger's uptime passes through the ranges of dates, but then steps too slowly for samples."""
    is_slow = longest_step_s < np.inf and _typical(np.diff(np.sort(time_s))) > longest_step_s
    return None if is_slow else time_s


def _from_digits(values: Floats) -> Floats | None:
    """20240301, with up to three more pairs of digits for the hour, the minute and the second."""
    typical = _typical(values)
    pairs = next((count for count in range(4) if 19e6 < typical / 100**count < 22e6), None)
    if pairs is None or (pairs < 3 and np.nanmax(values % 1)):
        return None
    date, clock = np.divmod(values * 100 ** (3 - pairs), 1e6)
    shown_s = civil_seconds(date // 10_000, date // 100 % 100, date % 100) + _from_clock_digits(clock)
    return shown_s if np.isfinite(shown_s).sum() >= 0.99 * np.isfinite(values).sum() else None


def _from_short_digits(values: Floats) -> Floats | None:
    """YYMMDDHHMM, which over many rows and days no Unix time resembles."""
    if not _within(values, (1e8, 1e10)):
        return None
    known = np.unique(values[np.isfinite(values)])
    if len(known) < 12 or np.ptp(known) < 10_000:
        return None
    return _from_digits(values + 20e10)


def _from_years(years: Floats) -> Floats:
    one = np.ones(len(years))
    start_s, end_s = (civil_seconds(np.floor(years) + later, one, one) for later in (0, 1))
    return start_s + years % 1 * (end_s - start_s)


def _typical(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known, overwrite_input=True)) if len(known) else np.nan


def _within(values: Floats, bounds: tuple[float, float]) -> bool:
    known = values[np.isfinite(values)]
    return bool(len(known) and bounds[0] <= known.min() and known.max() <= bounds[1])

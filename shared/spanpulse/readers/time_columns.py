"""Which columns of numbers are times or counters, by their names and by how their values run."""

import re

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.guessing import guess_channel
from spanpulse.guessing.headers import (
    is_unit,
    may_name_counter,
    may_name_time,
    names_time,
    seconds_in,
    words,
)
from spanpulse.readers.numeric_times import (
    counts_rows,
    date_numbers,
    rises,
    unix_seconds,
)
from spanpulse.readers.parts import Column, Sheet
from spanpulse.readers.stamps import kind_of_column
from spanpulse.times import DAY_S

_PLAINLY_TIME = re.compile(
    r"(?i)(unix|epoch|date)?[ _]?(time(stamp)?|date(num)?|epoch|zeit|datum)(_[mun]?s)?|yyyymmdd\w*"
)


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
    """Whether numbers span over a day as Unix times, digits such as 20240301, or MATLAB's rising days."""
    if _has_other_unit(column) or may_name_counter(column.name or "unnamed column"):
        return False
    stamps, time_s = date_numbers(column), unix_seconds(column.values, None)
    if stamps and (stamps.form.startswith("digits") or (stamps.form == "matlab" and rises(column.values))):
        time_s = stamps.shown_s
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


def keeps_count(column: Column, sheet: Sheet) -> bool:
    """Whether a column is a row number or a second clock, and so no measurement."""
    if column.is_text:
        return False
    if may_name_counter(column.name) and counts_rows(column.values):
        return bool(column.name) or (column is sheet.columns[0] and len(sheet.columns) > 1)
    return names_time(column.name) and not _has_other_unit(column) and rises(column.values)

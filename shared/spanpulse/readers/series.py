"""From a sheet to evenly sampled series."""

from dataclasses import replace

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.guessing.headers import may_name_counter, may_name_time
from spanpulse.notes import guessed, listed, note
from spanpulse.readers.parts import Column, Series, Sheet, distinct
from spanpulse.readers.preamble import possible_rates, stated_rate, states_count
from spanpulse.readers.sheets.keys import Key
from spanpulse.readers.sheets.stacked import by_sensor, keys_of, side_by_side
from spanpulse.readers.timing.numeric_times import unix_seconds
from spanpulse.readers.timing.spacing import CoarseError, UnevenError, make_even
from spanpulse.readers.timing.timeline import Timeline, split_time
from spanpulse.readers.timing.zones import start_of
from spanpulse.reading_options import ReadingOptions
from spanpulse.times import DAY_S

_LONGEST_GUESSED_STEP_S = 1.01
_MOST_LIKELY_CHANNELS = 200
# With longer steps, milliseconds would give a rate that loggers have too: under 35 kHz.
_LONGEST_CERTAIN_STEP_S = 0.03
_TIME_UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)


def series_of(sheet: Sheet, options: ReadingOptions) -> list[Series]:
    """The options' rate serves where neither the rows' times nor the lines above them give one."""
    series = [found for block in side_by_side(sheet, options) for found in _block_series(block, options)]
    names = distinct([found.name for found in series])
    return [replace(found, name=name, source=sheet.source) for found, name in zip(series, names, strict=True)]


def _block_series(sheet: Sheet, options: ReadingOptions) -> list[Series]:
    numbers = _sample_numbers(sheet)
    timeline, sheet = split_time(sheet, options, _LONGEST_GUESSED_STEP_S)
    if not sheet.numbers:
        raise InputError("It has no column of numbers besides the time.")
    stated_hz, given_hz = stated_rate(sheet.preamble, sheet.decimal), options.rate_hz
    rate_hz = stated_hz or given_hz
    if timeline and not timeline.unit_known:
        timeline = _in_seconds(timeline, rate_hz)
    if not timeline and given_hz and stated_hz and abs(given_hz / stated_hz - 1) > 1e-3:
        note(f"The file states {stated_hz:g} Hz, and --rate's {given_hz:g} Hz is used.")
        rate_hz = given_hz
    elif stated_hz:
        guessed("Sample rate", f"{stated_hz:g} Hz, as the file states", "--rate")
    keys = keys_of(timeline.time_s, sheet, options, any_numbers=False) if timeline else []
    if numbers is not None and len(numbers) == len(sheet) and not keys:
        timeline = _by_number(numbers, timeline, rate_hz)
    series = _by_timeline(timeline, sheet, keys, rate_hz) if timeline else _untimed(sheet, rate_hz)
    start_s = None if timeline and timeline.dated else start_of(sheet.preamble, options)
    return series if start_s is None else dated_from(series, start_s)


def _sample_numbers(sheet: Sheet) -> Floats | None:
    """A counter that shows lost rows, going on where it starts again."""
    for column in sheet.numbers:
        if column.name and may_name_counter(column.name) and not (column.values % 1 != 0).any():
            period = np.ptp(column.values) + 1
            steps = np.diff(column.values)
            steps[steps < -period / 2] += period
            if (steps > 1).any() and (steps == 1).mean() > 0.6 and (steps > 0).all():
                return np.r_[0, np.cumsum(steps)]
    return None


def _by_number(numbers: Floats, timeline: Timeline | None, rate_hz: float | None) -> Timeline | None:
    """Times from the rows' numbers, where they have no times or share coarse ones."""
    if not timeline:
        return Timeline(numbers / rate_hz, [], dated=False) if rate_hz else None
    steps = np.diff(timeline.time_s)
    firsts = np.flatnonzero((steps > 0) & (np.diff(numbers) == 1)) + 1
    if not 3 <= len(firsts) < len(steps) / 2:
        return timeline
    fitted_s = np.polynomial.Polynomial.fit(numbers[firsts], timeline.time_s[firsts] - timeline.time_s[0], 1)
    time_s = timeline.time_s[0] + fitted_s(numbers)
    agree = np.abs(time_s - timeline.time_s).max() < 1.5 * np.median(steps[firsts - 1])
    return replace(timeline, time_s=time_s) if agree else timeline


def _by_timeline(timeline: Timeline, sheet: Sheet, keys: list[Key], rate_hz: float | None) -> list[Series]:
    groups = by_sensor(timeline.time_s, sheet, keys) if keys else [(timeline.time_s, sheet)]
    try:
        return [one for time_s, group in groups for one in _timed(time_s, group, timeline.dated, rate_hz)]
    except CoarseError:
        if not rate_hz:
            raise
    starts = [(one, float(time_s[0])) for time_s, group in groups for one in _untimed(group, rate_hz)]
    return [replace(one, start_s=start_s, dated=timeline.dated) for one, start_s in starts]


def dated_from(series: list[Series], start_s: float, *, keep_offset: bool = False) -> list[Series]:
    """Series that begin at ``start_s`` or, with ``keep_offset``, count their times from it."""
    first_s = min(found.start_s for found in series)
    first_s = 0 if keep_offset and 0 <= first_s < DAY_S else first_s
    return [replace(found, start_s=start_s + found.start_s - first_s, dated=True) for found in series]


def _in_seconds(timeline: Timeline, rate_hz: float | None) -> Timeline | None:
    """Times with no unit are seconds if they step by fractions. Otherwise the rate gives their scale."""
    times = timeline.time_s if (np.diff(timeline.time_s) > 0).all() else np.unique(timeline.time_s)
    steps = np.diff(times)
    if not len(steps):
        return None
    step = steps[steps < 2.5 * np.median(steps)].mean()
    rows_a_step = len(timeline.time_s) / len(times)
    if not rate_hz:
        name = timeline.columns[0].name or "1"
        # Steps of over a million are a phone's uptime: in any other unit the rows would be seconds apart.
        is_uptime = step > _LONGEST_GUESSED_STEP_S * 1e6 and unix_seconds(times, None) is None
        if step >= 0.999 and not is_uptime:
            raise InputError(
                f"The sample rate is missing: column {name!r} steps by {step:.4g} and has no unit. "
                "Give --rate, or the unit, as in --time-format ms."
            )
        unit, unit_s = ("nanoseconds", 1e-9) if is_uptime else ("seconds", 1.0)
        guessed("Time format", f"elapsed {unit}", "--time-format")
        if step > _LONGEST_CERTAIN_STEP_S or not may_name_time(name):
            note(
                f"Column {name!r} has no unit, and is taken as the time in {unit}: "
                f"{rows_a_step / (step * unit_s):.4g} Hz. Otherwise give one, as in --time-format ms."
            )
        return replace(timeline, time_s=timeline.time_s * unit_s)
    for unit_s in _TIME_UNITS_S:
        if abs(step / rows_a_step * unit_s * rate_hz - 1) < 0.1 or abs(step * unit_s * rate_hz - 1) < 0.1:
            return replace(timeline, time_s=timeline.time_s * unit_s)
    if step < 0.999:
        return timeline
    return replace(timeline, time_s=timeline.time_s / (step * rate_hz)) if rows_a_step < 1.01 else None


def _timed(time_s: Floats, sheet: Sheet, dated: bool, rate_hz: float | None) -> list[Series]:
    """A column filled only in every second row or fewer is a slower channel, with times of its own."""
    columns = sheet.numbers
    groups: dict[bytes, list[Column]] = {}
    for column in columns:
        known = np.isfinite(column.values)
        is_slower = 2 < np.count_nonzero(known) < len(known) and np.median(np.diff(np.flatnonzero(known))) > 1
        groups.setdefault(known.tobytes() if is_slower else b"", []).append(column)
    series: dict[Column, Series] = {}
    for key, group in groups.items():
        rows = np.frombuffer(key, bool) if key else slice(None)
        try:
            samples, hz, start_s = make_even(time_s[rows], [c.values[rows] for c in group], rate_hz)
        except UnevenError:
            if not key or len(groups) == 1:
                raise
            note(f"Left out {listed(column.name for column in group)}, which came at no steady rate.")
            continue
        for column, values in zip(group, samples, strict=True):
            series[column] = Series(column.name, values, hz, column.unit, start_s, dated)
    return [series[column] for column in columns if column in series]


def _states_size(sheet: Sheet) -> bool:
    counts = (np.count_nonzero(np.isfinite(column.values)) for column in sheet.numbers)
    return bool(sheet.preamble) and states_count(sheet.preamble, int(sum(counts)))


def _untimed(sheet: Sheet, rate_hz: float | None) -> list[Series]:
    if not rate_hz:
        hint = f" It may be among {listed(lines)}." if (lines := possible_rates(sheet.preamble)) else ""
        raise InputError(f"The sample rate is missing: it has no times, nor a rate. Give --rate.{hint}")
    columns = sheet.numbers
    samples = [column.values for column in columns]
    if len(columns) > max(len(sheet), _MOST_LIKELY_CHANNELS) and not any(column.name for column in columns):
        note(f"Its {len(sheet)} rows are taken as channels, with time running along each.")
        return [Series("", values, rate_hz) for values in np.column_stack(samples)]
    if len(columns) > 1 and not columns[0].name and _states_size(sheet):
        note(f"Its rows are one channel, written {len(columns)} samples to a line.")
        values = np.column_stack(samples).ravel()
        return [Series("", values[: np.flatnonzero(np.isfinite(values))[-1] + 1], rate_hz)]
    return [Series(column.name, column.values, rate_hz, column.unit) for column in columns]

"""How each sensor behaves when it works. The baseline may itself hold faults, so all of this is robust."""

import math
from collections.abc import Sequence

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.bundle.limits import ChannelLimits
from spanpulse.channels import Channel
from spanpulse.features import InputChannel
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S
from spanpulse.verdict.detection import ANY_TEMPERATURE, WINDOW

_NEVER = 1e-7
# A logger may hold a value for the first, and weather or a reservoir for the second.
_FROZEN_S, _RESTING_S = 6 * HOUR_S, 90 * DAY_S
_BY_HAND_S = 60 * DAY_S  # readings days apart are often taken by hand, and irregularly
_NOISY_AT = 3.0
_WEATHER_DEGREES, _WEATHER_SHARE = 3.0, 0.02  # what weather can do in an hour, to air and to a frequency
_ABSURD_RANGES = 1e4


def without_faults(table: Table, targets: Sequence[str], drivers: Sequence[str]) -> Table:
    """The table without its impossible values and its frozen stretches, of which the first value stays."""
    numbers = {}
    for name in (*targets, *drivers):
        values = table.column(name)
        if np.isfinite(values).sum() > 2:
            low, high = _possible(values[np.isfinite(values)], table.channels[name], name in targets)
            numbers[name] = values = np.where((values < low) | (values > high), np.nan, values)
        rows = np.flatnonzero(np.isfinite(values))
        if len(rows) > 2:
            limits = channel_limits(table.only({name: values}), name, name in targets)
            lengths, firsts = _runs(values[rows])
            frozen = np.repeat((lengths > limits.frozen_repeats + 1) & (firsts != limits.rests), lengths)
            values[rows[1:][frozen[1:] & (np.diff(values[rows]) == 0)]] = np.nan
    return table.with_numbers(numbers)


def channel_limits(
    table: Table, name: str, is_target: bool, reading: InputChannel | None = None
) -> ChannelLimits:
    """Rain and wind come in bursts and rest at their bounds, so of the drivers only a thermometer is checked
    closely. Rows days apart cannot tell noise from movement."""
    column, channel = table.column(name), table.channels[name]
    values, gaps_s = column[np.isfinite(column)], np.diff(table.time_s[np.isfinite(column)])
    step_s = max(float(np.median(gaps_s)), 1.0)
    low, high = _possible(values, channel, is_target, reading)
    lengths, firsts = _runs(values)
    is_steady = is_target or channel.is_temperature
    rests = None if is_steady else _resting_value(lengths, firsts)
    usual, frozen = _repeats(lengths[firsts != rests], values)
    is_thermometer = bool(reading and reading.freezing is not None and not is_target)
    level = float(np.median(values))
    weather = _WEATHER_DEGREES * is_thermometer or _WEATHER_SHARE * channel.is_frequency * level
    harmless = max(weather * max(1, step_s / HOUR_S), (channel.default_least_change(level) or 0) / 2)
    is_fine = is_steady and np.mean(lengths) < 1.01 and len(np.unique(values)) > len(values) / 2
    may_be_noisy = (is_target or is_thermometer) and step_s < DAY_S
    return ChannelLimits(
        name=name,
        low=low,
        high=high,
        longest_gap_s=_longest_gap_s(gaps_s, 7 * DAY_S if channel.is_frequency else 6 * HOUR_S),
        usual_repeats=usual,
        frozen_repeats=max(frozen, round((_FROZEN_S if is_steady else _RESTING_S) / step_s) - 1),
        clipped_repeats=5 if is_fine else WINDOW,
        roughness=max(_roughness(values), harmless) if may_be_noisy else high - low,
        rests=rests,
        jump=max(_WEATHER_DEGREES, 1.5 * np.quantile(np.abs(np.diff(values)), 0.995))
        if is_thermometer
        else None,
    )


def _roughness(values: Floats) -> float:
    """A median second difference well beyond that of the baseline's rougher stretches."""
    steps = np.abs(np.diff(values))
    windows = np.lib.stride_tricks.sliding_window_view(values, min(WINDOW, len(values)))
    bends = np.median(np.abs(np.diff(windows[:: 1 + len(values) // 2000], 2)), axis=1)
    resolution = steps[steps > 0].min(initial=np.ptp(values))
    return _NOISY_AT * float(max(np.quantile(bends, 0.9), 2 * np.quantile(steps, 0.75), resolution))


def _possible(
    values: Floats, channel: Channel, is_target: bool, reading: InputChannel | None = None
) -> tuple[float, float]:
    low, middle, high = np.quantile(values, (0.05, 0.5, 0.95))
    if reading and reading.freezing is not None:
        return reading.low, max(80.0, high + 30)
    if not (is_target or reading) and channel.in_degrees:
        return ANY_TEMPERATURE
    if channel.is_frequency and (values > 0).any() and low >= 0:
        middle = np.median(values[values > 0])
        return middle / 10, middle * 10
    reach = _ABSURD_RANGES * ((high - low) or np.ptp(values) or 1.0)
    return middle - reach, middle + reach


def _runs(values: Floats) -> tuple[Integers, Floats]:
    """The length and the value of each stretch of equal values."""
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    return np.diff(starts, append=len(values)), values[starts]


def _repeats(lengths: Integers, values: Floats) -> tuple[int, int]:
    """How many repeats are usual, and how many a sensor as coarse as this one would next to never give.

    The longest few stretches may be faults, and are left out.
    """
    ordinary = (
        np.sort(lengths)[: max(1, len(lengths) - max(1, len(lengths) // 500))]
        if len(lengths)
        else np.ones(1, int)
    )
    resolution = np.diff(np.unique(values)).min(initial=np.ptp(values) or 1)
    by_resolution = resolution / (2 * np.median(np.abs(np.diff(values))) + 2 * resolution)
    chance = max(1 - len(ordinary) / ordinary.sum(), min(by_resolution, 1 / len(values)), _NEVER)
    calm = (
        2 if len(ordinary) < ordinary.sum() else 1
    )  # one that ever repeats does so far more in calm weather
    frozen = max(math.ceil(calm * math.log(_NEVER) / math.log(chance)) - 1, 3 * int(ordinary[-1]) - 2)
    return max(int(np.quantile(ordinary, 0.98, method="higher")) - 1, 1), frozen


def _resting_value(lengths: Integers, firsts: Floats) -> float | None:
    """An extreme at which the channel has stayed again and again: no rain, or a full reservoir."""
    for extreme in (firsts.min(), firsts.max()):
        if ((firsts == extreme) & (lengths > 1)).sum() >= 2:
            return float(extreme)
    return None


def _longest_gap_s(gaps_s: Floats, least_s: float) -> float:
    """The longest gaps may have been faults or the whole logger's, so they count only up to a point."""
    usual_s = float(np.median(gaps_s))
    longest_s = 4 * float(np.sort(gaps_s)[-2:][0])
    if usual_s >= DAY_S:
        return max(longest_s, _BY_HAND_S)
    return max(min(longest_s, max(2 * DAY_S, 12 * usual_s)), least_s)

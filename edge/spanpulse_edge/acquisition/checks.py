"""Which channels of a window cannot be believed.

Each rule looks for something that no structure does, since strong or faint vibration is no fault.
"""

import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from statistics import median

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.observation import Fault
from spanpulse.units import GRAVITY
from spanpulse_edge.acquisition.timebase import Rate
from spanpulse_edge.sensors.channel import ACCELERATION, SensorChannel

_MOST_CLIPPED = 0.001
_MOST_RATE_ERROR, _MOST_RATE_UNCERTAINTY = 0.08, 3e-4
_NOISE_FACTOR = 10.0
_MOST_WHITE_CORRELATION = 0.1
_MOST_STEADY_ACCELERATION = 3 * GRAVITY
_FEWEST_LEVELS = 16
_REMEMBERED_WINDOWS = 144


class VibrationChecks:
    """Remembers each channel's usual level, for the channels whose sensor has no rated noise."""

    def __init__(self) -> None:
        self._levels: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_REMEMBERED_WINDOWS))

    def faults(self, channels: Sequence[SensorChannel], raw: Floats, rate_hz: float) -> dict[str, Fault]:
        """``raw`` is time × channel, before any filter has rounded off the signs of clipping."""
        found = (
            self._fault(channel, np.array(raw[:, column]), rate_hz) for column, channel in enumerate(channels)
        )
        return {channel.name: fault for channel, fault in zip(channels, found, strict=True) if fault}

    def _fault(self, channel: SensorChannel, values: Floats, rate_hz: float) -> Fault | None:
        if not math.isfinite(values.sum()):
            values = values[np.isfinite(values)]
        if len(values) < 2:
            return Fault.DEAD
        low, high, mean = values.min(), values.max(), values.mean()
        if _is_clipped(channel, values, low, high):
            return Fault.CLIPPED
        if low == high or _freezes(values):
            return Fault.FROZEN
        if channel.noise_density and channel.unit == ACCELERATION and abs(mean) > _MOST_STEADY_ACCELERATION:
            return Fault.IMPOSSIBLE
        values -= mean
        level, levels = math.sqrt(values @ values / len(values)), self._levels[channel.name]
        rated = channel.noise_density and channel.noise_density * math.sqrt(rate_hz / 2)
        if level > _NOISE_FACTOR * (rated or median(levels or [math.inf])) and _is_white(values):
            return Fault.NOISY
        levels.append(level)
        return None


def rate_is_sound(rate: Rate, nominal_hz: float) -> bool:
    """Whether a sensor's rate is one that it can have, and known well enough for frequencies."""
    return rate.error < _MOST_RATE_UNCERTAINTY and abs(rate.hz / nominal_hz - 1) < _MOST_RATE_ERROR


def average(
    channels: Sequence[SensorChannel], readings: Mapping[str, Floats]
) -> tuple[dict[str, float], dict[str, Fault]]:
    """The means of slow channels, and the faults of those that have none.

    A value that repeats is left to the verdict, which sees days: a coarse sensor may repeat for hours.
    """
    means, faults = {}, {}
    for channel in channels:
        values = readings.get(channel.name, np.empty(0))
        values = values[np.isfinite(values)]
        possible = values[(values >= channel.low) & (values <= channel.high)]
        if 2 * len(possible) > len(values):
            means[channel.name] = _mean_without_glitches(possible)
        else:
            faults[channel.name] = Fault.IMPOSSIBLE if len(values) else Fault.DEAD
    return means, faults


def _mean_without_glitches(values: Floats) -> float:
    """Leaves out what lies far beyond the bulk. A median would lose the resolution that averaging gains."""
    if len(values) < 10:
        return float(values.mean())
    low, high = np.quantile(values, [0.05, 0.95], method="nearest")
    reach = 3 * (high - low)
    return float(values[(values >= low - reach) & (values <= high + reach)].mean())


def _is_clipped(channel: SensorChannel, values: Floats, low: float, high: float) -> bool:
    most = max(_MOST_CLIPPED * len(values), 3)
    if math.isfinite(channel.high):
        reached = low <= channel.low or high >= channel.high
        return reached and int(np.sum((values <= channel.low) | (values >= channel.high))) > most
    at_ends = np.count_nonzero(values == low), np.count_nonzero(values == high)
    if max(at_ends) <= most:
        return False
    # The range is not known. Clipping piles samples up at an end, where a coarse sensor has its fewest.
    counts = np.unique(values, return_counts=True)[1]
    piled = (counts[end] > max(most, 3 * counts[inner].max()) for end, inner in ((0, [1, 2]), (-1, [-2, -3])))
    return len(counts) >= _FEWEST_LEVELS and any(piled)


def _freezes(values: Floats) -> bool:
    """Whether a channel that resolves its signal well holds one value through an eighth of the window."""
    parts = np.array_split(values, min(8, len(values)))
    still = any(len(part) > _FEWEST_LEVELS and part[0] == part[-1] and not np.ptp(part) for part in parts)
    return still and median([len(np.unique(part)) for part in parts if np.ptp(part)] or [0]) > _FEWEST_LEVELS


def _is_white(deviations: Floats) -> bool:
    """Motion, seen through a sensor's filter, links each sample to its neighbours. Interference does not."""
    most = _MOST_WHITE_CORRELATION * (deviations @ deviations)
    return all(abs(deviations[lag:] @ deviations[:-lag]) < most for lag in range(1, 9))

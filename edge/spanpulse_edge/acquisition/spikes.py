"""Samples that were spoilt on the cable: accelerometers send their data with no checksum."""

import math
from collections.abc import Sequence

import numpy as np

from spanpulse.arrays import Floats
from spanpulse_edge.sensors.channel import SensorChannel

_NOISE_FACTOR = 8.0
"""A jump of fewer times the rated noise is left alone: it is far below any trigger."""
_ANY_SIZE_FACTOR = 20.0
"""A jump of so many times the steps around it is no motion. The sharpest knock through a filter gives 13."""
_ONE_BIT_FACTOR = 3.0
"""So many are enough if the jump is that of one bit, to within the signal's own steps."""
_FARTHER_STEPS, _NEXT_STEPS = np.array([-5, -4, -3, 2, 3, 4]), np.array([-2, 1])
_EARLIER_STEPS = np.arange(-60, -5)
"""Broadband shaking has a few small steps in a row by chance, but not so many."""


def blank_spikes(
    channels: Sequence[SensorChannel], counts: Sequence[float], raw: Floats, rate_hz: float
) -> None:
    """Make a gap of each lone sample that jumps out and back while its neighbours go on as before.

    A structure that is struck rings on, and a flipped bit changes one sample by a power of two of ``counts``.
    """
    for channel, count, values in zip(channels, counts, raw.T, strict=True):
        steps = np.abs(np.diff(values))
        jumps = np.minimum(steps[:-1], steps[1:])
        noise = (channel.noise_density or math.inf) * math.sqrt(rate_hz / 2)
        rows = 1 + np.flatnonzero(jumps > _NOISE_FACTOR * noise)
        rows = rows[(rows + _FARTHER_STEPS[0] >= 0) & (rows + _FARTHER_STEPS[-1] < len(steps))]
        rows = rows[jumps[rows - 1] > _ONE_BIT_FACTOR * steps[rows[:, None] + _NEXT_STEPS].max(axis=1)]
        if not len(rows):
            continue
        before, after = values[rows - 1], values[rows + 1]
        farther = steps[rows[:, None] + _FARTHER_STEPS].max(axis=1)
        around = np.c_[farther, steps[rows[:, None] + _NEXT_STEPS], np.abs(after - before)].max(axis=1)
        size = np.maximum(np.abs(values[rows] - (before + after) / 2), count)
        is_one_bit = np.abs(size - count * 2 ** np.round(np.log2(size / count))) <= farther + 4 * noise
        # The third largest, since an earlier flipped bit made two steps.
        usual = np.sort(steps[np.abs(rows[:, None] + _EARLIER_STEPS) % len(steps)], axis=1)[:, -3]
        least = np.where(is_one_bit, _ONE_BIT_FACTOR * np.maximum(around, usual), np.inf)
        values[rows[jumps[rows - 1] > np.minimum(least, _ANY_SIZE_FACTOR * around)]] = np.nan

"""When each sample was taken, from how many there were at each poll.

A poll places the newest sample only to within one period, but thousands of polls place it to a fraction of a
millisecond. The fit bends, because a chip's clock follows its temperature.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats

_KNOT_SPACING_S = 15.0
# How far the rate may be expected to stray from its mean, and to change from one knot to the next.
_RATE_DEVIATION = 3e-3
_RATE_CHANGE = 3e-5


@dataclass(frozen=True)
class UnbrokenSamples:
    """Samples with none lost between them. There were ``counts`` at ``times_s`` ± ``uncertainties_s``."""

    samples: Floats
    counts: Floats
    times_s: Floats
    uncertainties_s: Floats


@dataclass(frozen=True)
class Rate:
    """A mean rate, and its standard error as a fraction."""

    hz: float
    error: float


def measure_rate(runs: Sequence[UnbrokenSamples], nominal_hz: float) -> Rate:
    """One slope through all the runs, each with its own start."""
    spread = together = 0.0
    for run in runs:
        weights = _weights(run, nominal_hz)
        counts = run.counts - np.average(run.counts, weights=weights)
        spread += float(weights @ counts**2)
        together += float(weights @ (counts * (run.times_s - run.times_s[0])))
    if together <= 0:
        return Rate(nominal_hz, math.inf)
    return Rate(spread / together, math.sqrt(spread) / together)


def fit_times(run: UnbrokenSamples, rate_hz: float) -> tuple[Floats, Floats]:
    """Sample numbers and their times, to be joined by straight lines. They span the run."""
    last = max(len(run.samples), 1)
    knots = np.linspace(0, last, 1 + math.ceil(last / rate_hz / _KNOT_SPACING_S))
    size, spacing = len(knots), knots[1]
    # With n samples taken, the time lies between those of samples n − 1 and n.
    numbers = run.counts - 0.5
    lateness_s = run.times_s - run.times_s[0] - numbers / rate_hz
    left = np.clip(numbers // spacing, 0, size - 2).astype(int)
    share = numbers / spacing - left
    weights, normal, target = _weights(run, rate_hz), np.zeros((size, size)), np.zeros(size)
    ends = (left, 1 - share), (left + 1, share)
    for row, row_share in ends:
        np.add.at(target, row, weights * row_share * lateness_s)
        for column, column_share in ends:
            np.add.at(normal, (row, column), weights * row_share * column_share)
    for order, tolerance in ((1, _RATE_DEVIATION), (2, _RATE_CHANGE)):
        change = np.diff(np.eye(size), order, axis=0) / (tolerance * spacing / rate_hz)
        normal += change.T @ change
    return knots, run.times_s[0] + knots / rate_hz + np.linalg.solve(normal, target)


def _weights(run: UnbrokenSamples, rate_hz: float) -> Floats:
    """A poll that was interrupted says little."""
    return 12 / (rate_hz**-2 + (4 * run.uncertainties_s) ** 2)

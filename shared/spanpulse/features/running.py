"""Causal running means of unevenly sampled readings, in time linear in their number whatever the span."""

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.features.definitions import InputChannel

_LEAST_COVERAGE = 0.001


class RunningMeans:
    """Means over time, not over readings, so that they do not depend on how often the logger writes.

    Each reading closes a segment: the line from the previous reading or, after a gap, one usual step at
    its own value. The sums are kept in extended precision, so that a mean does not depend on how many
    years precede its span.
    """

    def __init__(self, time_s: Floats, values: Floats, channel: InputChannel) -> None:
        gap_s = time_s - _previous(time_s)
        joined = gap_s <= channel.bridge_s
        length_s = np.where(joined, gap_s, channel.step_s)
        level = np.where(joined, (values + _previous(values)) / 2, values)
        self._origin_s = time_s[-1] if len(time_s) else 0.0
        self._middle_s = time_s - self._origin_s - length_s / 2
        self._sums = terms = np.zeros((len(values) + 1, 4), np.longdouble)
        terms[1:, 0], terms[1:, 1] = length_s, length_s * level
        for column in range(2):
            np.multiply(terms[1:, column], self._middle_s, out=terms[1:, column + 2])
        terms.cumsum(axis=0, out=terms)

    def at(self, time_s: Floats, readings: Integers, span_s: float) -> tuple[Floats, Floats]:
        """The mean at each time over the first ``readings``, and the share of the span that they cover."""
        start_s = time_s - self._origin_s - span_s
        first = np.minimum(np.searchsorted(self._middle_s, start_s), readings)
        sums = self._sums.take(readings, axis=0)
        sums -= self._sums.take(first, axis=0)
        weight, total = (
            (sums[:, column + 2] - start_s * sums[:, column]).astype(float) for column in range(2)
        )
        coverage = np.minimum(2 * weight / span_s**2, 1.0)
        return total / np.where(coverage > _LEAST_COVERAGE, weight, np.nan), coverage


def running_medians(time_s: Floats, values: Floats, within_s: float) -> Floats:
    """The median of each reading and the four before it, where those are recent enough."""
    medians = values.copy()
    if len(values) >= 5:
        windows = np.sort(np.column_stack([values[start : len(values) - 4 + start] for start in range(5)]))
        medians[4:] = np.where(time_s[4:] - time_s[:-4] <= within_s, windows[:, 2], values[4:])
    return medians


def _previous(values: Floats) -> Floats:
    return np.concatenate([[np.nan], values])[:-1]

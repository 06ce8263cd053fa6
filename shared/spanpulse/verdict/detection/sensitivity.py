"""The smallest step that would raise an incident, from each row's own variances.

In a local level model whose innovations have the variance F, of which R is the row's noise, the filter
leaves ρ = R / F of a step in the next innovation. After n rows, the step's estimate so has the variance
F (1 - ρ²) / (1 - ρ²ⁿ). Taking wander that returns for a level errs on the safe side.
"""

from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import COHERENCE
from spanpulse.bundle.limits import Limits
from spanpulse.running import held, last_values, median, missing
from spanpulse.times import DAY_S
from spanpulse.verdict import tuning
from spanpulse.verdict.detection.hypotheses import HypothesisBank
from spanpulse.verdict.stored import Array

_SMOOTHED_ROWS = 5
_SPARE_ROWS = 2


@dataclass(frozen=True)
class SensitivityState:
    """For the quick and then the slow step of each target: the latest sizes, the time of the latest value,
    and the size and the time at the end of the latest gap."""

    recent: Array
    read_s: Array
    gap_sizes: Array
    gap_s: Array


class Sensitivity:
    """``within_s`` is 2 × targets: a day and a month, or as long as it takes to collect enough rows."""

    def __init__(self, limits: Limits, bank: HypothesisBank) -> None:
        steps_s = limits.by_target("step_s")
        enough_s = (limits.by_target("run") + _SPARE_ROWS) * steps_s
        self.within_s = np.maximum([[DAY_S], [tuning.LONGEST_STEP_S]], enough_s)
        self._rows = (
            np.minimum(self.within_s, np.maximum(tuning.STEP_PATIENCE * tuning.FEW_DAYS_S, enough_s))
            / steps_s
        )
        self._z = bank.threshold(self.within_s / 4) + tuning.POWER_Z
        self._downweighted = limits.by_target("run") / self._rows
        self._end_s = limits.end_s
        self._views, self._frequencies = limits.views, np.nan_to_num(limits.by_target("frequency"))

    def start(self) -> SensitivityState:
        count = self.within_s.size
        read_s = np.full(count, self._end_s)
        return SensitivityState(missing(count, _SMOOTHED_ROWS), read_s, missing(count), missing(count))

    def steps(self, variances: Floats, noise: Floats, least: Floats) -> Floats:
        """Rows × 2 × targets, from streams × rows that are NaN where there is no value."""
        variances, noise = (
            array.T.reshape(-1, len(self._views), 1, len(least)) for array in (variances, noise)
        )
        left = np.minimum(noise / variances, 1 - 1e-9) ** 2
        std = np.sqrt(variances * (1 - left) / (1 - left**self._rows))
        floors = np.tile(least, (len(self._views), 2, 1))
        if COHERENCE in self._views:
            waits = self.within_s <= tuning.RAIN_S
            floors[self._views.index(COHERENCE)] = np.maximum(least, waits * tuning.RAIN * self._frequencies)
        margin = tuning.POWER_MARGIN + self._downweighted * (1 - noise / variances)
        # The quick step must seem a least change at first sight; the slow one can be measured at leisure.
        large_enough = floors + np.array([[2], [1]]) * tuning.POWER_Z * std
        return np.maximum(margin * self._z * std, large_enough).min(axis=1)

    def stated(
        self, state: SensitivityState, time_s: Floats, steps: Floats
    ) -> tuple[Floats, SensitivityState]:
        """The median of the latest steps. What may have come in a gap is only as clear as its end showed it,
        so that size stands for a while."""
        sizes, now_s = steps.reshape(len(steps), -1), time_s[:, None]
        present, quick_s = np.isfinite(sizes), np.tile(self.within_s[0], 2)
        recent = last_values(state.recent, sizes)
        read_s = held(state.read_s, np.where(present, now_s, np.nan))
        ends_gap = present & ~(now_s - np.vstack([state.read_s, read_s[:-1]]) <= quick_s)
        gap_sizes = held(state.gap_sizes, np.where(ends_gap, sizes, np.nan))
        gap_s = held(state.gap_s, np.where(ends_gap, now_s, np.nan))
        stated = np.fmax(median(recent), np.where(now_s - gap_s < quick_s, gap_sizes, np.nan))
        return stated.reshape(steps.shape), SensitivityState(recent[-1], read_s[-1], gap_sizes[-1], gap_s[-1])

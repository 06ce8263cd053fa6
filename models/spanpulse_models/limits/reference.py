"""The level from which each target's drift is counted."""

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import priors
from spanpulse.bundle.limits import LEVEL, QUICK_ERROR, SENSITIVITIES, SLOPE, Limits, gather
from spanpulse.errors import InputError
from spanpulse.times import YEAR_S, Period
from spanpulse.verdict.detection import Rows
from spanpulse_models.limits.noise import winsorised


class ReferenceLevels:
    """Each target's mean residual in an approved period, less the weather that the filter has learnt.

    The weather's part is linear in the regressors, so only their sums are kept until the filter has ended.
    """

    def __init__(self, limits: Limits, period: Period) -> None:
        self._period, self._main = period, slice(len(limits.targets))
        self._white = gather(limits.streams[self._main], "white")[:, None]
        self._regressor_sums = np.zeros_like(gather(limits.streams[self._main], "prior"))
        self._residuals: list[Floats] = []
        self._weights: list[Floats] = []
        self._ends_s: list[float] = []

    def add(self, rows: Rows) -> None:
        inside = self._period.contains(rows.time_s)
        if inside.any():
            residuals, design = rows.residuals[self._main], rows.design[self._main]
            weights = (inside & np.isfinite(residuals)) / (self._white**2 + design[..., QUICK_ERROR] ** 2)
            self._regressor_sums += (weights[:, None] @ design)[:, 0]
            self._residuals.append(residuals.copy())
            self._weights.append(weights)
            self._ends_s += rows.time_s[inside][[0, -1]].tolist()

    def placed_in(self, limits: Limits) -> Limits:
        """The limits with these references, by the sensitivities that their estimate holds."""
        if not self._ends_s:
            raise InputError(f"The reference period {self._period} has no rows.")
        first_s, last_s = self._ends_s[0], self._ends_s[-1]
        targets = dict(limits.targets)
        for index, stream in enumerate(limits.streams[self._main]):
            std = priors.mean_error(stream, np.array(limits.memories_s), last_s - first_s)
            level = self._level(index, np.array(stream.mean or np.zeros(len(stream.prior))))
            targets[stream.target] = targets[stream.target].model_copy(
                update={"reference": level, "reference_std": std}
            )
        return limits.model_copy(
            update={
                "targets": targets,
                "reference_s": (first_s + last_s) / 2,
                "approved_s": (first_s, last_s),
            }
        )

    def _level(self, target: int, states: Floats) -> float:
        residuals = np.concatenate([part[target] for part in self._residuals])
        weights = np.concatenate([part[target] for part in self._weights])
        known = weights > 0
        if known.sum() <= 2:
            return 0.0
        weather = self._regressor_sums[target, SENSITIVITIES] @ states[SENSITIVITIES]
        return float((winsorised(residuals[known]) @ weights[known] - weather) / weights.sum())


def after_steps(limits: Limits) -> Limits:
    """A step within the baseline is healthy by definition, so drift counts from the level after it."""
    targets, years = dict(limits.targets), (limits.end_s - limits.reference_s) / YEAR_S
    for (name, target), mean in zip(limits.targets.items(), gather(limits.streams, "mean"), strict=False):
        if abs(mean[LEVEL] - target.reference) > target.least_change + abs(mean[SLOPE]) * years:
            targets[name] = target.model_copy(update={"reference": float(mean[LEVEL])})
    return limits.model_copy(update={"targets": targets, "approved_s": (limits.end_s, limits.end_s)})

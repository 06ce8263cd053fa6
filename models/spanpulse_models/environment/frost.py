"""Frost stiffens asphalt and ground. It follows their own temperature, which lags behind the air's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.features import Kind
from spanpulse.times import HOUR_S
from spanpulse_models.environment.terms import Terms
from spanpulse_models.fitting.problem import Array, Problem, ones
from spanpulse_models.fitting.robust import thinned

_LAGS_S = (1.0, *(HOUR_S * 2.0 ** np.arange(0, 7.5, 0.5)))
_KNOTS_C = np.array([0.0, 1.0, 2.5, 5.0, 8.0])
_ONSET_KNOTS_C = np.array([-3.0, -1.0])
_FULLY_FROZEN_C = np.array([2.0, 5.0])
_HINGE_C = 5.0
_MOSTLY = 0.7
_FEWEST_FROSTY_ROWS = 3


@dataclass(frozen=True)
class DegreesOfFrost:
    """°C below freezing of a body that lags behind a thermometer, as a blend of its running means."""

    columns: Sequence[int]
    weights: Floats
    freezing: float

    def __call__(self, x: Array) -> Array:
        return self.freezing - x[:, self.columns] @ self.weights


def frost(problem: Problem) -> list[Terms]:
    """How cold the body is, how frost sets in and, while it lasts, for how long it has."""
    groups: list[Terms] = []
    for thermometer in (name for name in problem.leading if name in problem.thermometers):
        durations = problem.columns(Kind.FROZEN_SHARE, channels=[thermometer])
        if cold := _best_lag(problem, thermometer):
            groups += [_hinges(cold, _KNOTS_C), _hinges(cold, _ONSET_KNOTS_C)]
            groups += [_duration_terms(cold, durations)] if durations else []
    return groups


def frost_is_untestable(problem: Problem) -> bool:
    """Whether the baseline's frost lies mostly in one fold, so that no held-out fit has seen the like."""
    if problem.thermometer is None:
        return False
    (air,) = problem.columns(Kind.VALUE, channels=[problem.thermometer])
    below = np.maximum(problem.thermometers[problem.thermometer].freezing - problem.x[:, air], 0)
    return bool(np.bincount(problem.folds.fold, below).max() > _MOSTLY * below.sum())


def _hinges(cold: DegreesOfFrost, knots_c: Floats) -> Terms:
    return lambda x: np.maximum(cold(x) - knots_c, 0.0) / _HINGE_C


def _duration_terms(cold: DegreesOfFrost, durations: Sequence[int]) -> Terms:
    def terms(x: Array) -> Array:
        frozen = np.clip(cold(x) / _FULLY_FROZEN_C, 0.0, 1.0)
        return np.hstack([frozen * x[:, [duration]] for duration in durations])

    return terms


def _best_lag(problem: Problem, thermometer: str) -> DegreesOfFrost | None:
    """The lag at which frost best explains the cold rows of all targets. None if there was no frost."""
    columns = problem.columns(Kind.VALUE, Kind.MEAN, channels=[thermometer])
    longest_s = max(problem.features[column].span_s for column in columns)
    lagged = [
        _lagged(problem, thermometer, columns, lag_s) for lag_s in _LAGS_S if lag_s <= longest_s / 4 + 1
    ]
    air = lagged[0](problem.x)[:, 0]
    if (air > 0).sum() < _FEWEST_FROSTY_ROWS:
        return None
    rows = np.union1d(thinned(np.flatnonzero(air > 0), 600), thinned(np.flatnonzero(air > -8), 600))
    x, y = problem.x[rows], problem.y[rows]
    designs = (np.hstack([ones(x), x[:, columns], _hinges(cold, _KNOTS_C)(x)]) for cold in lagged)
    return lagged[int(np.argmin([_negative_log_likelihood(design, y) for design in designs]))]


def _lagged(problem: Problem, thermometer: str, columns: Sequence[int], lag_s: float) -> DegreesOfFrost:
    """The blend whose response to a step is nearest to that of a first-order lag."""
    spans_s = np.array([problem.features[column].span_s for column in columns])
    age_s = lag_s * np.linspace(0.01, 8, 200)[:, None]
    responses = 1 - np.maximum(1 - age_s / np.maximum(spans_s, 1e-9), 0) ** 2
    weights = np.linalg.lstsq(responses, 1 - np.exp(-age_s / lag_s), rcond=1e-3)[0]
    weights = weights / weights.sum() if lag_s > _LAGS_S[0] else (spans_s == 0)[:, None] * 1.0
    scale = problem.thermometers[thermometer]
    return DegreesOfFrost(columns, weights / scale.degree, scale.freezing / scale.degree)


def _negative_log_likelihood(design: Floats, y: Floats) -> float:
    total = 0.0
    for target in y.T:
        x, target = design[~np.isnan(target)], target[~np.isnan(target)]
        residuals = target - x @ np.linalg.solve(x.T @ x + 1e-3 * np.eye(x.shape[1]), x.T @ target)
        total += len(target) * np.log(np.abs(residuals).sum() + 1e-12)
    return total

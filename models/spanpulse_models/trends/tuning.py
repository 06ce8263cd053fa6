"""Tuning one formula's constants for rank correlation, which has no gradient."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from spanpulse.arrays import Floats, Mask
from spanpulse_models.trends.screening import bend

_LARGEST_RATE = 8.0


@dataclass(frozen=True, eq=False)
class FormulaCandidate:
    """Σ weight·bend(sensor, rate) on standardised readings, and its rank correlation with time."""

    sensors: tuple[int, ...]
    rates: Floats
    weights: Floats
    score: float


class Tuner:
    """The rows on which some sensors all have values, shuffled so that a tie cannot pass for order."""

    def __init__(self, values: Floats, sensors: tuple[int, ...]) -> None:
        columns = values[:, list(sensors)]
        columns = columns[np.isfinite(columns).all(axis=1)]
        shuffle = np.random.default_rng(0).permutation(len(columns))
        ranks = np.arange(len(columns)) - (len(columns) - 1) / 2
        self.sensors = sensors
        self.columns = np.ascontiguousarray(columns[shuffle].T)
        self.ranks = ranks / (np.linalg.norm(ranks) or 1)
        self.time = self.ranks[shuffle]

    def score(self, rates: Floats, weights: Floats) -> float:
        return float(self.time[np.argsort(weights @ bend(self.columns, rates[:, None]))] @ self.ranks)

    def fitted(self, rates: Floats) -> FormulaCandidate:
        """The candidate whose weights least squares gives."""
        terms = bend(np.clip(self.columns, -3, 3), rates[:, None])
        terms -= terms.mean(axis=1, keepdims=True)
        weights = np.linalg.lstsq(terms @ terms.T, terms @ self.time, rcond=1e-12)[0].astype(float)
        return FormulaCandidate(self.sensors, rates, weights, self.score(rates, weights))

    def tuned(
        self, start: FormulaCandidate, step: float, effort: int, *, keep_linear: bool = False
    ) -> FormulaCandidate:
        """Nelder–Mead, with ``effort`` evaluations for each constant."""
        size = len(start.sensors)
        free = np.r_[np.ones(size, bool), (start.rates != 0) | (not keep_linear)]
        free[np.argmax(np.abs(start.weights))] = False
        axes = step * self._axes(start, free)

        def moved(along: Floats) -> tuple[Floats, Floats]:
            change = axes @ along
            rates = np.minimum(np.maximum(start.rates + change[size:], -_LARGEST_RATE), _LARGEST_RATE)
            return rates, start.weights + change[:size]

        origin = np.zeros(axes.shape[1])
        simplex = np.vstack([origin, np.eye(len(origin))])
        options = {"initial_simplex": simplex, "maxfev": effort * len(origin), "xatol": 0.02, "fatol": 1e-5}
        best = minimize(lambda at: -self.score(*moved(at)), origin, method="Nelder-Mead", options=options)
        return FormulaCandidate(self.sensors, *moved(best.x), -best.fun)

    def _axes(self, start: FormulaCandidate, free: Mask) -> Floats:
        """Directions that each change the formula's values about equally.

        Where the weather cancels, the best constants lie in a narrow valley that plain steps would leave.
        """
        columns, rates = np.clip(self.columns[:, :500], -2.5, 2.5), start.rates[:, None]
        terms = bend(columns, rates)
        by_rate = start.weights[:, None] * (bend(columns, rates + 1e-4) - terms) / 1e-4
        slopes = np.vstack([terms, by_rate])[free] / (np.std(start.weights @ terms) + 1e-100)
        weights = np.abs(start.weights)
        reach = 4 * np.r_[weights + 0.1 * weights.max(), np.ones(len(terms))][free, None]
        sizes, directions = np.linalg.eigh(np.atleast_2d(np.cov(slopes * reach)))
        axes = np.zeros((len(free), free.sum()))
        axes[free] = reach * directions / np.sqrt(np.abs(sizes) + 1)
        return axes

"""``cointegration`` (Chillon): Johansen's stationary combinations, of the targets or of the GP's residuals.

A target's expected value is the one that brings all the combinations, together, closest to equilibrium.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from statsmodels.tsa.stattools import adfuller
from statsmodels.tsa.vector_ar.vecm import coint_johansen

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.features import Feature
from spanpulse_models.coherence.peers import PeerRegression, at_lag, current, leverage
from spanpulse_models.environment.gp import fit_gp
from spanpulse_models.fitting.problem import (
    Array,
    Fit,
    Model,
    ModelCandidate,
    Problem,
    StatisticalTest,
    TooLittleBaseline,
)
from spanpulse_models.fitting.selection import evaluate

SERIES = ("targets", "residuals")

_ROWS_PER_TARGET = 6
_MOST_LAGS = 8
_MOST_LAGGED_TERMS = 100


@dataclass(frozen=True)
class Equilibrium:
    """``vectors`` is targets × rank. With a ``weather`` model they apply to its residuals."""

    vectors: Floats
    regression: PeerRegression
    weather: Model | None

    def __call__(self, x: Array) -> tuple[Array, Array]:
        expected, variance = self.regression(x)
        if self.weather:
            expected = expected + self.weather(x)[0] @ (
                np.eye(len(self.vectors)) - self.regression.coefficients
            )
        return expected, variance


def inputs(problem: Problem) -> list[list[Feature]]:
    return [at_lag(problem.targets)]


def candidates(problem: Problem) -> list[ModelCandidate]:
    if problem.options.cointegrate not in SERIES:
        raise InputError(f"Cannot cointegrate {problem.options.cointegrate!r}; choose {' or '.join(SERIES)}.")
    if len(problem.x) < (needed := _ROWS_PER_TARGET * len(problem.targets)):
        raise TooLittleBaseline(f"Too little baseline: cointegration of these targets needs {needed} rows.")
    return [ModelCandidate("cointegration", fit_cointegration)]


def fit_cointegration(problem: Problem) -> Fit:
    columns, training = current(problem)[: len(problem.targets)], problem.folds.training
    on_residuals = problem.options.cointegrate == "residuals"
    weathers: Sequence[Model | None] = fit_gp(problem).models if on_residuals else [None] * len(training)
    jitter = problem.rng().normal(0, 1e-5, problem.y.shape)  # a channel may be another's exact copy
    models = []
    for rows, weather in zip(training, weathers, strict=True):
        series = (problem.x[:, columns] - (evaluate(weather, problem.x)[0] if weather else 0) + jitter)[rows]
        vectors, findings = johansen(series)
        coefficients = _towards_equilibrium(series, vectors)
        intercept = series.mean(axis=0) - series.mean(axis=0) @ coefficients
        regression = PeerRegression(columns, coefficients, intercept, leverage(problem))
        models.append(Equilibrium(vectors, regression, weather))
    names = [f"{target}'s residual" if on_residuals else target for target in problem.targets]
    names += [f"vector {number + 1}" for number in range(vectors.shape[1])]
    roots = [_unit_root(*pair) for pair in zip(names, np.hstack([series, series @ vectors]).T, strict=True)]
    return Fit(models, [*roots[: len(columns)], *findings, *roots[len(columns) :]])


def johansen(series: Floats) -> tuple[Floats, list[StatisticalTest]]:
    """As many vectors as the trace test finds at 95 %, and at least one; and the test's steps."""
    rows, size = series.shape
    lags = max(1, min(_MOST_LAGS, _MOST_LAGGED_TERMS // size, rows // (20 * size)))  # noise needs several
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of its critical values, which are not used
        result = coint_johansen(series, det_order=0, k_ar_diff=lags)
    findings = []
    for rank, statistic in enumerate(np.real(result.trace_stat)):
        critical = _critical_trace(size - rank) * rows / (rows - size * (lags + 1))
        conclusion = "rejected" if statistic > critical else "accepted"
        findings.append(
            StatisticalTest("Johansen trace", f"rank ≤ {rank}", float(statistic), critical, conclusion)
        )
        if statistic <= critical:
            return np.real(result.evec[:, : max(rank, 1)]), findings
    return np.real(result.evec), findings


def _critical_trace(walks: int) -> float:
    """The 95 % point for driftless random walks: a parabola through simulations.

    The tables in statsmodels assume drift, which a healthy structure lacks, and end at twelve walks.
    """
    return 2 * walks**2 + 5 * walks + 1


def _towards_equilibrium(series: Floats, vectors: Floats) -> Floats:
    """Each target's regression on the others that minimises the combinations' Mahalanobis distance."""
    precision = vectors @ np.linalg.solve(np.atleast_2d(np.cov(series @ vectors, rowvar=False)), vectors.T)
    diagonal = np.diag(precision)
    # A target that takes no part in any combination is left at its mean.
    return (np.diag(diagonal) - precision) / np.maximum(diagonal, 1 / series.var(axis=0))


def _unit_root(subject: str, series: Floats) -> StatisticalTest:
    lags = min(int(12 * (len(series) / 100) ** 0.25), len(series) // 4)  # Schwert's rule
    statistic, _, _, _, critical = adfuller(series, maxlag=lags, autolag=None, result_object=False)
    conclusion = "stationary" if statistic < critical["5%"] else "unit root"
    return StatisticalTest(
        "Augmented Dickey–Fuller", subject, float(statistic), float(critical["5%"]), conclusion
    )

"""Linear regression of each target on the others: ``auto``'s coherence view, and the networks' start."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.features import Feature, Kind
from spanpulse_models.environment.terms import Terms, hinges_in
from spanpulse_models.fitting.linear_model import LeverageVariance
from spanpulse_models.fitting.problem import Array, Fit, ModelCandidate, Problem
from spanpulse_models.fitting.regression import FREE, ROWS_PER_TERM, regress

_SMOOTHING_STEPS = 24


@dataclass(frozen=True)
class PeerRegression:
    """``coefficients`` is columns × targets, and zero wherever a column comes from that target."""

    columns: Sequence[int]
    coefficients: Floats
    intercept: Floats
    leverage: LeverageVariance

    def __call__(self, x: Array) -> tuple[Array, Array]:
        return x[:, self.columns] @ self.coefficients + self.intercept, self.leverage(x)


@dataclass(frozen=True)
class CurvedRegression:
    """Adds to each target its own terms, with their coefficients."""

    straight: PeerRegression
    terms: Sequence[Terms]
    coefficients: Sequence[Floats]

    def __call__(self, x: Array) -> tuple[Array, Array]:
        expected, variance = self.straight(x)
        pairs = zip(self.terms, self.coefficients, strict=True)
        return expected + np.hstack([terms(x) @ weights[:, None] for terms, weights in pairs]), variance


def at_lag(channels: Sequence[str], span_s: float = 0.0) -> list[Feature]:
    return [Feature(kind=Kind.PEER, channel=channel, span_s=span_s) for channel in channels]


def inputs(problem: Problem) -> list[list[Feature]]:
    """The targets and their running means. Regression on noisy values alone would flatten the slopes."""
    span_s = _SMOOTHING_STEPS * problem.step_s
    means = [Feature(kind=Kind.LEVEL, channel=target, span_s=span_s) for target in problem.targets]
    supported = len(problem.x) >= max(10 * _SMOOTHING_STEPS, 4 * ROWS_PER_TERM * len(means))
    return [at_lag(problem.targets), means] if supported else [at_lag(problem.targets)]


def candidates(problem: Problem) -> list[ModelCandidate]:
    now, means = current(problem), problem.columns(Kind.LEVEL, channels=problem.targets)
    found = [ModelCandidate("peers", partial(_fit, columns=now))]
    if means:
        found.append(ModelCandidate("smoothed-peers", partial(_fit, columns=now + means)))
        found.append(ModelCandidate("curved-peers", partial(_fit_curved, columns=now + means)))
    return found


def current(problem: Problem) -> list[int]:
    """The columns of this row's peers: the targets in their order, and then any drivers."""
    return [column for column in problem.columns(Kind.PEER) if not problem.features[column].span_s]


def allowed(problem: Problem, columns: Sequence[int]) -> Mask:
    """Targets × columns: whether the column comes from another channel."""
    return np.array([[problem.features[one].channel != name for one in columns] for name in problem.targets])


def regress_on_peers(problem: Problem, columns: Sequence[int]) -> list[PeerRegression]:
    coefficients, _ = _regress(problem, columns, [np.empty((len(problem.x), 0))] * len(problem.targets))
    return _models(problem, columns, coefficients)


def leverage(problem: Problem) -> LeverageVariance:
    now = current(problem)
    return LeverageVariance.of(problem, now, own=now[: len(problem.targets)])


def _fit(problem: Problem, columns: Sequence[int]) -> Fit:
    return Fit(regress_on_peers(problem, columns))


def _fit_curved(problem: Problem, columns: Sequence[int]) -> Fit:
    """With bends in what the others do together, as when frost stiffens each mode in its own way."""
    now = current(problem)[: len(problem.targets)]
    common = np.linalg.eigh(np.cov(problem.x[:, now].T))[1][:, -1]
    weights = common[:, None] * (1 - np.eye(len(now)))
    weights /= np.maximum((problem.x[:, now] @ weights).std(axis=0), 1e-9)
    hinges = [hinges_in(problem, partial(_blend, columns=now, weights=one[:, None])) for one in weights.T]
    coefficients, of_hinges = _regress(problem, columns, [hinge(problem.x) for hinge in hinges])
    straight = _models(problem, columns, coefficients)
    return Fit(
        [CurvedRegression(one, hinges, [of[fit] for of in of_hinges]) for fit, one in enumerate(straight)]
    )


def _blend(x: Array, columns: Sequence[int], weights: Floats) -> Array:
    return x[:, columns] @ weights


def _regress(
    problem: Problem, columns: Sequence[int], extras: Iterable[Floats]
) -> tuple[Floats, list[Floats]]:
    """Fits × (intercept, columns) × targets, and for each target fits × its own extra terms."""
    x = np.column_stack([np.ones(len(problem.x)), problem.x[:, columns]])
    spans = np.unique([problem.features[column].span_s for column in columns], return_inverse=True)[1]
    groups = np.append(FREE, spans)
    coefficients, of_extras = np.zeros((problem.folds.count + 1, len(groups), len(problem.targets))), []
    for target, (others, extra) in enumerate(zip(allowed(problem, columns), extras, strict=True)):
        used = np.append(True, others)
        terms = np.hstack([x[:, used], extra])
        priors = np.append(groups[used], np.full(extra.shape[1], groups.max() + 1))
        fitted = regress(terms, problem.y[:, target], priors, problem.time_s, problem.folds).coefficients
        coefficients[:, used, target] = fitted[:, : used.sum()]
        of_extras.append(fitted[:, used.sum() :])
    return coefficients, of_extras


def _models(problem: Problem, columns: Sequence[int], coefficients: Floats) -> list[PeerRegression]:
    variance = leverage(problem)
    return [PeerRegression(columns, fitted[1:], fitted[0], variance) for fitted in coefficients]

"""``linear`` (Exedra), and the nested regressions from which ``auto`` chooses."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from spanpulse_models.environment import terms
from spanpulse_models.environment.frost import frost, frost_is_untestable
from spanpulse_models.environment.terms import Terms
from spanpulse_models.fitting.linear_model import LinearModel
from spanpulse_models.fitting.problem import Array, Fit, ModelCandidate, Problem, ones
from spanpulse_models.fitting.regression import FREE, ROWS_PER_TERM, WANDER_S, regress

_ROWS_PER_DRIVER = 50  # with these, even a weak slope serves other seasons better than a constant
_ADDED_TERMS: dict[str, Sequence[Callable[[Problem], list[Terms]]]] = {
    "daily": (terms.drivers, terms.day),
    "thermal": (terms.lags, frost),
    "curved": (terms.curves, terms.day_and_night),
    "seasonal": (terms.season,),
}


def fit_linear(problem: Problem) -> Fit:
    """Regression on the drivers' current values, robust to outliers. With no driver it is a constant."""
    return _fit(problem, free=terms.drivers(problem))


def linear_candidates(problem: Problem) -> list[ModelCandidate]:
    return [ModelCandidate("linear", fit_linear)]


def candidates(problem: Problem) -> list[ModelCandidate]:
    """From the simplest up, each with the terms of the one before, for as far as the rows support."""
    rows, drivers = np.median((~np.isnan(problem.y)).sum(axis=0)), len(terms.drivers(problem))
    nested = [] if 0 < drivers * _ROWS_PER_DRIVER <= rows else [ModelCandidate("constant", _fit)]
    nested += linear_candidates(problem) if drivers else []
    groups: list[Terms] = []
    for name, makers in _ADDED_TERMS.items():
        added = [group for make in makers for group in make(problem) if _width(problem, [group])]
        if added and _width(problem, groups + added) * ROWS_PER_TERM <= rows:
            groups = groups + added
            if frost in makers and frost_is_untestable(problem):  # ignoring it would cost nothing held out
                nested = [replace(simpler, eligible=False) for simpler in nested]
            # Without lags, discounting the slow swings would take the day's flat slope for the year's.
            wander_s = () if name == "daily" else WANDER_S
            nested.append(ModelCandidate(name, partial(_fit, shrunk=groups, wander_s=wander_s)))
    return nested


def _width(problem: Problem, groups: Sequence[Terms]) -> int:
    return sum(group(problem.x[:0]).shape[1] for group in groups)


def _fit(
    problem: Problem, free: Sequence[Terms] = (), shrunk: Sequence[Terms] = (), wander_s: Sequence[float] = ()
) -> Fit:
    def basis(x: Array) -> Array:
        return np.hstack([group(x) for group in (ones, *free, *shrunk)])

    sizes = [1 + _width(problem, free), *(_width(problem, [group]) for group in shrunk)]
    groups = np.repeat([FREE, *range(len(shrunk))], sizes)
    design = np.ascontiguousarray(basis(problem.x))
    posteriors = [regress(design, y, groups, problem.time_s, problem.folds, wander_s) for y in problem.y.T]
    coefficients = np.stack([posterior.coefficients for posterior in posteriors], axis=2)
    roots = np.stack([posterior.roots for posterior in posteriors], axis=1)
    return Fit([LinearModel(basis, *fitted) for fitted in zip(coefficients, roots, strict=True)])

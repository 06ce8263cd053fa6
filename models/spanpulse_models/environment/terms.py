"""Groups of terms for the regressions. Beyond the data none grows faster than a line."""

from collections.abc import Callable, Sequence

import numpy as np

from spanpulse.features import Kind
from spanpulse.times import DAY_S, YEAR_S
from spanpulse_models.fitting.problem import Array, Problem

Terms = Callable[[Array], Array]
"""From rows × inputs to rows × some terms, which share a prior."""

_KNOT_QUANTILES = (0.15, 0.32, 0.5, 0.68, 0.85)
_SLOW_S = 3 * DAY_S


def drivers(problem: Problem) -> list[Terms]:
    return [_columns([column]) for column in problem.columns(Kind.VALUE)]


def day(problem: Problem) -> list[Terms]:
    return [_columns(problem.cycle(0, DAY_S))]


def lags(problem: Problem) -> list[Terms]:
    """Running means: for each driver the quick ones as one group, and the slow ones as another."""
    groups = []
    for driver in problem.leading:
        means = problem.columns(Kind.MEAN, channels=[driver])
        quick = [column for column in means if problem.features[column].span_s < _SLOW_S]
        groups += [_columns(quick), _columns([column for column in means if column not in quick])]
    return groups


def curves(problem: Problem) -> list[Terms]:
    """Hinges in the response to each leading driver, now and over the last day."""
    columns = [column for driver in problem.leading for column in _value_and_means(problem, driver)]
    return [hinges_in(problem, _columns([column])) for column in columns]


def day_and_night(problem: Problem) -> list[Terms]:
    """A sensitivity to temperature that depends on the hour."""
    temperatures = (
        _value_and_means(problem, problem.thermometer, (DAY_S / 4, DAY_S)) if problem.thermometer else []
    )
    return [_products(temperatures, problem.cycle(0, DAY_S))]


def season(problem: Problem) -> list[Terms]:
    """A yearly cycle that the drivers miss, and a daily one that changes with it, as sunshine does."""
    yearly, half_yearly = problem.cycle(YEAR_S, YEAR_S), problem.cycle(YEAR_S / 2, YEAR_S / 2)
    return [_columns(yearly), _columns(half_yearly), _products(yearly, problem.cycle(DAY_S / 2, DAY_S))]


def hinges_in(problem: Problem, index: Terms) -> Terms:
    """Hinges in one term. Each opens outwards, so the middle of the range keeps the plain slope."""
    knots = np.unique(np.quantile(index(problem.x), _KNOT_QUANTILES))
    return lambda x: np.maximum((index(x) - knots) * np.where(knots < 0, -1.0, 1.0), 0.0)


def _value_and_means(problem: Problem, driver: str, spans_s: Sequence[float] = (DAY_S,)) -> list[int]:
    means = problem.columns(Kind.MEAN, channels=[driver])
    wanted = [column for column in means if problem.features[column].span_s in spans_s]
    return problem.columns(Kind.VALUE, channels=[driver]) + wanted


def _columns(columns: Sequence[int]) -> Terms:
    return lambda x: x[:, columns]


def _products(left: Sequence[int], right: Sequence[int]) -> Terms:
    return lambda x: x[:, np.repeat(left, len(right)).astype(int)] * x[:, list(right) * len(left)]

"""``lagged-mlp`` (Mattiacci and others): each channel from the others, now and a few rows ago."""

from functools import partial

import numpy as np

from spanpulse.features import Feature, Kind
from spanpulse_models.coherence.networks import fit_networks
from spanpulse_models.coherence.peers import at_lag
from spanpulse_models.fitting.problem import ModelCandidate, Problem

_LAGS = (1, 3, 6)
_UNITS = (8, 24)
_MOST_INPUTS = 240


def inputs(problem: Problem) -> list[list[Feature]]:
    return [at_lag(problem.targets, lag * problem.step_s) for lag in range(_lags(problem)[-1] + 1)]


def candidates(problem: Problem) -> list[ModelCandidate]:
    """A grid of window lengths and layer widths, for the held-out blocks to choose from."""
    grid = []
    for lags in _lags(problem):
        peers = problem.columns(Kind.PEER, channels=problem.targets)
        columns = [column for column in peers if problem.features[column].span_s <= lags * problem.step_s]
        for units in _UNITS:
            fit = partial(fit_networks, columns=columns, hidden=(units,))
            grid.append(ModelCandidate(f"lagged-mlp lags={lags} units={units}", fit))
    return grid


def _lags(problem: Problem) -> list[int]:
    """The windows that most rows can fill, and that leave several rows for each input."""
    steps = np.round((problem.time_s - problem.time_s[0]) / problem.step_s)
    most_inputs = min(len(steps) / 4, _MOST_INPUTS)
    fitting = (lags for lags in _LAGS if (lags + 1) * len(problem.targets) <= most_inputs)
    return [lags for lags in fitting if np.isin(steps - lags, steps).mean() > 0.5] or [0]

"""``ann`` (Exedra): a network with five tanh units, fitted by least squares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.features import Kind
from spanpulse_models.fitting.layers import Layer, forward
from spanpulse_models.fitting.linear_model import LeverageVariance
from spanpulse_models.fitting.problem import Array, Fit, ModelCandidate, Problem
from spanpulse_models.fitting.robust import thinned

_UNITS = 5
_MOST_POINTS = 2000
_BINS_PER_STD = 40
_WEIGHT_DECAY = 0.1


@dataclass(frozen=True)
class Networks:
    """One network for each target."""

    columns: Sequence[int]
    layers: Sequence[Layer]
    leverage: LeverageVariance

    def __call__(self, x: Array) -> tuple[Array, Array]:
        return forward(self.layers, x[:, self.columns], np.tanh).sum(axis=2).T, self.leverage(x)


def candidates(problem: Problem) -> list[ModelCandidate]:
    if not problem.leading:
        raise InputError("The ann model needs a driver; name one with --drivers.")
    return [ModelCandidate("ann", fit_ann)]


def fit_ann(problem: Problem) -> Fit:
    """With one driver this is the paper's 1–5–1. More drivers are more inputs."""
    columns = problem.columns(Kind.VALUE, channels=problem.leading)
    x, leverage = problem.x[:, columns], LeverageVariance.of(problem, columns)
    models = []
    for rows in problem.folds.training:
        networks = [_fit(x[rows], y[rows], problem.rng()) for y in problem.y.T]
        layers = [Layer(*map(np.array, zip(*depth, strict=True))) for depth in zip(*networks, strict=True)]
        models.append(Networks(columns, layers, leverage))
    return Fit(models)


def _fit(x: Floats, y: Floats, rng: np.random.Generator) -> list[Layer]:
    x, y, weights = _pooled(x, y)
    inputs = np.column_stack([x, np.ones(len(x))])
    cut = inputs.shape[1] * _UNITS
    start = np.concatenate(
        [rng.normal(0, 0.5, x.shape[1] * _UNITS), np.linspace(-1, 1, _UNITS), np.zeros(_UNITS + 1)]
    )

    def layers(parameters: Floats) -> list[Layer]:
        first, second = parameters[:cut].reshape(-1, _UNITS), parameters[cut:, None]
        return [Layer(first[:-1], first[-1:]), Layer(second[:-1], second[-1:])]

    def residuals(parameters: Floats) -> Floats:
        return np.append(
            weights * (forward(layers(parameters), x, np.tanh)[:, 0] - y), _WEIGHT_DECAY * parameters
        )

    def jacobian(parameters: Floats) -> Floats:
        hidden = np.tanh(inputs @ parameters[:cut].reshape(-1, _UNITS))
        through = inputs[:, :, None] * ((1 - hidden**2) * parameters[cut:-1])[:, None, :]
        of_fit = np.column_stack([through.reshape(len(x), cut), hidden, inputs[:, -1]])
        return np.vstack([weights[:, None] * of_fit, _WEIGHT_DECAY * np.eye(len(parameters))])

    return layers(least_squares(residuals, start, jacobian, ftol=1e-5, max_nfev=60).x)


def _pooled(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Rows with nearly equal inputs as one weighted point, which leaves the least squares as they were."""
    x, y = x[~np.isnan(y)], y[~np.isnan(y)]
    cells = np.round(x * _BINS_PER_STD / x.shape[1] ** 2) @ 4096.0 ** np.arange(x.shape[1])
    _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(cell, column) / counts for column in (*x.T, y)])
    some = thinned(np.arange(len(counts)), _MOST_POINTS)
    return means[some, :-1], means[some, -1], np.sqrt(counts[some])

"""``pinn`` (Exedra): a branch for temperature and one for the rest, held to a known slope."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.features import Kind
from spanpulse.times import DAY_S, YEAR_S
from spanpulse_models.environment.regressions import fit_linear
from spanpulse_models.fitting.descent import (
    descend,
    huber_loss,
    new_layers,
    of_each_fit,
    tensor,
    training_mask,
)
from spanpulse_models.fitting.layers import Layer, forward
from spanpulse_models.fitting.linear_model import LeverageVariance
from spanpulse_models.fitting.problem import Array, Fit, ModelCandidate, Problem

_PENALTIES = ((0.5, 0.5), (0.5, 0.05), (0.05, 0.05))  # λ for monotonicity and μ for the slope
_RESIDUAL_DECAY = 1e-4
_GRID_POINTS = 48
_STEPS = 500


@dataclass(frozen=True)
class PhysicsInformed:
    """The slope, plus what the two branches add to it.

    The branches see their inputs clipped to the trained range, so beyond it only the slope goes on.
    ``mixing`` makes their inputs from the features: first the temperature, then the auxiliaries.
    """

    slopes: Floats
    mixing: Floats
    bounds: Floats
    main: Sequence[Layer]
    residual: Sequence[Layer]
    leverage: LeverageVariance

    def __call__(self, x: Array) -> tuple[Array, Array]:
        mixed = x @ self.mixing
        inputs = np.clip(mixed, *self.bounds)
        main = forward(self.main, inputs[:, [0]], np.tanh)
        residual = forward(self.residual, inputs[:, np.arange(1, self.mixing.shape[1])], np.tanh)
        return mixed[:, [0]] * self.slopes + (main + residual).sum(axis=2).T, self.leverage(x)


def candidates(problem: Problem) -> list[ModelCandidate]:
    if not problem.leading:
        raise InputError("The pinn model needs a temperature; name one with --drivers.")
    for name, slope in problem.options.slopes.items():
        if name not in problem.targets or not np.isfinite(slope):
            raise InputError(
                f"A slope is a number for one of {', '.join(problem.targets)}, not {name}={slope}."
            )
    return [
        ModelCandidate(
            f"pinn λ={monotonicity} μ={anchoring}", partial(fit_pinn, penalties=(monotonicity, anchoring))
        )
        for monotonicity, anchoring in _PENALTIES
    ]


def fit_pinn(problem: Problem, penalties: tuple[float, float]) -> Fit:
    mixing, slopes = _mixing(problem), _slopes(problem)
    inputs, rng = problem.x @ mixing, problem.rng()
    main = new_layers(slopes.size, (1, 32, 16, 1), rng, zero_output=True)
    residual = new_layers(slopes.size, (inputs.shape[1] - 1, 8, 1), rng, zero_output=True)
    loss = _Loss(problem, inputs, slopes.reshape(-1, 1), (main, residual), penalties)
    descend([*main, *residual], loss, problem, steps=_STEPS, batch=256)
    bounds = np.array([inputs.min(axis=0), inputs.max(axis=0)])
    leverage = LeverageVariance.of(problem, problem.columns(Kind.VALUE))
    branches = zip(slopes, of_each_fit(main, len(slopes)), of_each_fit(residual, len(slopes)), strict=True)
    return Fit(
        [PhysicsInformed(slope, mixing, bounds, one, other, leverage) for slope, one, other in branches]
    )


def _main_driver(problem: Problem) -> tuple[int, Floats]:
    """Its column, and what 1 °C adds to a row. With no temperature: the leading driver, and its unit."""
    (main,) = problem.columns(Kind.VALUE, channels=[problem.thermometer or problem.leading[0]])
    one_unit = np.eye(len(problem.features))[main] / problem.x_scaling.scale[main]
    return main, problem.warming() if problem.thermometer else one_unit


def _mixing(problem: Problem) -> Floats:
    """The temperature, then what a lasting warming leaves alone: cycles, rate, and the other drivers."""
    identity, (main, warming) = np.eye(len(problem.features)), _main_driver(problem)
    others = [column for column in problem.columns(Kind.VALUE) if column != main]
    return np.transpose(
        [
            identity[main],
            0 * identity[main],  # the residual branch always has an input
            *identity[problem.cycle(DAY_S / 2, DAY_S) + problem.cycle(YEAR_S, YEAR_S)],
            *(identity[rate] / (problem.x[:, rate].std() or 1.0) for rate in problem.columns(Kind.RATE)),
            *(identity[other] - warming[other] / warming[main] * identity[main] for other in others),
        ]
    )


def _slopes(problem: Problem) -> Floats:
    """Fits × targets, standardised: the user's, or else a robust regression's."""
    main, warming = _main_driver(problem)
    warmer = np.outer([0, 1], warming)
    per_degree = np.array([np.diff(model(warmer)[0], axis=0)[0] for model in fit_linear(problem).models])
    for name, slope in problem.options.slopes.items():
        target = problem.targets.index(name)
        per_degree[:, target] = slope / problem.y_scaling.scale[target]
    return per_degree / warming[main]


class _Loss:
    """The paper's three terms. The main branch has one input, so it is run on a grid and interpolated."""

    def __init__(
        self,
        problem: Problem,
        inputs: Floats,
        slopes: Floats,
        branches: tuple[Sequence[Layer], Sequence[Layer]],
        penalties: tuple[float, float],
    ) -> None:
        temperature = inputs[:, 0]
        grid, self._spacing = np.linspace(temperature.min(), temperature.max(), _GRID_POINTS, retstep=True)
        shares = np.maximum(1 - np.abs(temperature[:, None] - grid) / self._spacing, 0)
        self._grid, self._shares, self._auxiliaries = (
            tensor(grid[:, None]),
            tensor(shares),
            tensor(inputs[:, 1:]),
        )
        self._to_slope = tensor(
            (temperature - temperature.mean()) @ shares / (len(shares) * temperature.var())
        )
        self._wanted = tensor(np.tile(problem.y.T, (problem.folds.count + 1, 1)) - slopes * temperature)
        self._counted, self._slopes = training_mask(problem), tensor(slopes)
        self._branches, self._penalties = branches, penalties

    def __call__(self, rows: Tensor) -> Tensor:
        (main, residual), (monotonicity, anchoring) = self._branches, self._penalties
        curve = forward(main, self._grid, torch.tanh)[..., 0]
        found = curve @ self._shares[rows].T + forward(residual, self._auxiliaries[rows], torch.tanh)[..., 0]
        against = torch.relu(-self._slopes.sign() * (self._slopes + curve.diff() / self._spacing))
        return (
            huber_loss(found, self._wanted[:, rows], self._counted[:, rows])
            + monotonicity * against.square().mean(dim=1).sum()
            + anchoring * (curve @ self._to_slope).square().sum()
            + _RESIDUAL_DECAY * sum(layer.weights.square().sum() for layer in residual)
        )

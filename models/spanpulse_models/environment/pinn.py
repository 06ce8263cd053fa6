"""``pinn`` (Exedra): a network whose response to temperature is held to what mechanics expects.

The loss is the paper's equation 1, L = L_data + λ L_monotonic + μ L_slope. The expected slope is the user's,
or for a frequency that of concrete. Of other targets it is only expected that they respond in one direction.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spanpulse.arrays import Floats, Mask
from spanpulse.errors import InputError
from spanpulse.features import Kind
from spanpulse.times import DAY_S, YEAR_S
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


class Penalties(NamedTuple):
    """The paper's λ and μ."""

    monotonicity: float
    slope: float


PENALTIES = (Penalties(0.5, 0.5), Penalties(0.5, 0), Penalties(0, 0.05), Penalties(0, 0))
"""The last two are the paper's choices. The first wins a tie, so physics holds until the data refute it."""

CONCRETE_PER_C = -0.0015
"""A frequency's relative change: f ∝ √E, and E(T) = E₂₀ (1.06 − 0.003 T) in the fib Model Code."""

_TOLERANCE = 0.005  # a penalty costs a few tenths of a percent of held-out error even where it is right
_THAWED_C = 3.0  # below this, ice may stiffen the structure, and the law of the modulus does not hold
_RESIDUAL_DECAY = 1e-4  # the paper's
_GRID_POINTS = 48
_STEPS = 400
_BATCH = 256


@dataclass(frozen=True)
class PhysicsInformedNetworks:
    """For each target, the ``expected`` slope plus a main branch on the temperature and one on the rest.

    The branches see their inputs clipped to ``bounds``, the trained range. Beyond it the response goes on
    along ``slopes``. ``mixing`` makes the inputs from the features: first the temperature, then the rest.
    """

    slopes: Floats
    main: Sequence[Layer]
    residual: Sequence[Layer]
    expected: Floats
    mixing: Floats
    bounds: Floats
    leverage: LeverageVariance

    def __call__(self, x: Array) -> tuple[Array, Array]:
        mixed = x @ self.mixing
        inputs = np.clip(mixed, *self.bounds)
        main = forward(self.main, inputs[:, [0]], np.tanh)
        residual = forward(self.residual, inputs[:, np.arange(1, self.mixing.shape[1])], np.tanh)
        lines = inputs[:, [0]] * self.expected + (mixed - inputs)[:, [0]] * self.slopes
        return (main + residual).sum(axis=2).T + lines, self.leverage(x)


def candidates(problem: Problem) -> list[ModelCandidate]:
    if not problem.leading:
        raise InputError("The pinn model needs a temperature; name one with --drivers.")
    for name, slope in problem.options.slopes.items():
        if name not in problem.targets or not np.isfinite(slope):
            raise InputError(
                f"A slope is a number for one of {', '.join(problem.targets)}, not {name}={slope}."
            )
    has_slopes = np.isfinite(_expected_slopes(problem)).any()
    return [
        ModelCandidate(
            f"pinn λ={one.monotonicity} μ={one.slope}", partial(fit_pinn, penalties=one), tolerance=_TOLERANCE
        )
        for one in PENALTIES
        if has_slopes or not one.slope
    ]


def fit_pinn(problem: Problem, penalties: Penalties) -> Fit:
    """A slope that the user stated always sets the sign, and goes on beyond the trained range.

    Concrete's slope is only a presumption, since modes of one bridge can differ in sign. It has no part in
    a fit with μ = 0, and beyond the range the fitted response's own slope goes on.
    """
    stated = np.array([name in problem.options.slopes for name in problem.targets])
    expected = np.where(stated | (penalties.slope > 0), _expected_slopes(problem), np.nan)
    mixing, fits = _mixing(problem), problem.folds.count + 1
    inputs = problem.x @ mixing
    branches = _Branches(problem, inputs, np.tile(expected, fits))
    loss = partial(branches.loss, penalties=penalties)
    descend([*branches.main, *branches.residual], loss, problem, steps=_STEPS, batch=_BATCH)
    slopes = np.where(stated, expected, branches.slopes().reshape(fits, -1))
    bounds = np.array([inputs.min(axis=0), inputs.max(axis=0)])
    leverage = LeverageVariance.of(problem, problem.columns(Kind.VALUE))
    fitted = zip(slopes, of_each_fit(branches.main, fits), of_each_fit(branches.residual, fits), strict=True)
    lines = np.nan_to_num(expected)
    return Fit([PhysicsInformedNetworks(*one, lines, mixing, bounds, leverage) for one in fitted])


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


def _expected_slopes(problem: Problem) -> Floats:
    """Each target's slope by mechanics, standardised, or NaN if none is known. None is fitted to the rows."""
    levels = dict(zip(problem.targets, problem.y_scaling.centre, strict=True))
    of_concrete = {name: CONCRETE_PER_C * levels[name] for name in problem.frequencies if problem.thermometer}
    known = {**of_concrete, **problem.options.slopes}
    main, warming = _main_driver(problem)
    per_degree = np.array([known.get(name, np.nan) for name in problem.targets])
    return per_degree / problem.y_scaling.scale / warming[main]


def _thawed(problem: Problem, temperature: Floats) -> Mask:
    """The rows over which a slope is measured: those without frost, or all if these span too little."""
    if problem.thermometer:
        scale = problem.thermometers[problem.thermometer]
        thawed = temperature > scale.freezing + _THAWED_C * scale.degree
        if thawed.any() and np.ptp(temperature[thawed]) > np.ptp(temperature) / 4:
            return thawed
    return np.ones(len(temperature), bool)


class _Branches:
    """Every fit's and target's two branches in training. ``expected`` has each one's slope, or NaN.

    The main branch has one input, so it is run on a grid of temperatures and interpolated to the rows.
    """

    def __init__(self, problem: Problem, inputs: Floats, expected: Floats) -> None:
        rng, temperature = problem.rng(), inputs[:, 0]
        self.main = new_layers(len(expected), (1, 32, 16, 1), rng, zero_output=True)
        self.residual = new_layers(len(expected), (inputs.shape[1] - 1, 8, 1), rng, zero_output=True)
        grid, self._spacing = np.linspace(temperature.min(), temperature.max(), _GRID_POINTS, retstep=True)
        interpolation = np.maximum(1 - np.abs(temperature[:, None] - grid) / self._spacing, 0)
        thawed = _thawed(problem, temperature)
        centred = temperature[thawed] - temperature[thawed].mean()
        self._to_slope = tensor(centred @ interpolation[thawed] / (centred @ centred))  # cov(T, f) / var(T)
        self._grid, self._interpolation = tensor(grid[:, None]), tensor(interpolation)
        self._auxiliaries, self._mask = tensor(inputs[:, 1:]), training_mask(problem)
        self._measured = tensor(np.tile(problem.y.T, (problem.folds.count + 1, 1)))
        self._expected, self._known = tensor(expected), tensor(np.isfinite(expected))

    def slopes(self) -> Floats:
        """The least-squares slope of each response to temperature."""
        return (self._curves() @ self._to_slope).detach().double().numpy()

    def loss(self, rows: Tensor, penalties: Penalties) -> Tensor:
        curves = self._curves()
        residual = forward(self.residual, self._auxiliaries[rows], torch.tanh)[..., 0]
        predicted = curves @ self._interpolation[rows].T + residual
        return (
            huber_loss(predicted, self._measured[:, rows], self._mask[:, rows])
            + penalties.monotonicity * self._against_the_sign(curves).sum()
            + penalties.slope * (self._known * (curves @ self._to_slope - self._expected)).square().sum()
            + _RESIDUAL_DECAY * sum(layer.weights.square().sum() for layer in self.residual)
        )

    def _curves(self) -> Tensor:
        """Networks × grid: the response to temperature, which starts as the expected line."""
        return self._expected[:, None] * self._grid.T + forward(self.main, self._grid, torch.tanh)[..., 0]

    def _against_the_sign(self, curves: Tensor) -> Tensor:
        """Equation 2: the mean square of slopes with the wrong sign; if none is expected, the lesser one."""
        local = curves.diff() / self._spacing
        rising, falling = (torch.relu(sign * local).square().mean(dim=1) for sign in (1, -1))
        either = torch.minimum(rising, falling)
        return torch.where(self._expected < 0, rising, torch.where(self._expected > 0, falling, either))

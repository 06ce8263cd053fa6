"""What a model is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.errors import InputError
from spanpulse.features import Feature, Kind
from spanpulse_models.fitting.folds import Folds
from spanpulse_models.options import ModelOptions

Array = Any
"""A numpy array, or the symbol that stands for one during export."""

Model = Callable[[Array], tuple[Array, Array]]
"""From rows × inputs to rows × targets of expected values, and of variances in units of the noise's."""


class TooLittleBaseline(InputError):
    """There is not enough to learn from yet."""


@dataclass(frozen=True)
class Scaling:
    centre: Floats
    scale: Floats

    def apply(self, values: Array) -> Array:
        return (values - self.centre) / self.scale

    def undo(self, values: Array) -> Array:
        return values * self.scale + self.centre


@dataclass(frozen=True)
class Thermometer:
    """The freezing point and the size of 1 °C, both standardised."""

    freezing: float
    degree: float


@dataclass(frozen=True)
class Problem:
    """A baseline, standardised. The inputs ``x`` are complete; ``y`` is NaN where missing or an outlier.

    ``leading`` names the drivers that explain most, the best first. ``thermometers`` holds those that are
    temperatures, and ``frequencies`` the targets that are natural frequencies.
    """

    time_s: Floats
    step_s: float
    features: tuple[Feature, ...]
    x: Floats
    x_scaling: Scaling
    targets: tuple[str, ...]
    y: Floats
    y_scaling: Scaling
    folds: Folds
    leading: tuple[str, ...]
    thermometers: Mapping[str, Thermometer]
    frequencies: tuple[str, ...]
    options: ModelOptions

    @property
    def thermometer(self) -> str | None:
        """The temperature that explains most."""
        return next((name for name in (*self.leading, *self.thermometers) if name in self.thermometers), None)

    def columns(self, *kinds: Kind, channels: Sequence[str] | None = None) -> list[int]:
        """Where in ``x`` the features of these kinds are, optionally of these channels only."""
        return [
            index
            for index, feature in enumerate(self.features)
            if feature.kind in kinds and (channels is None or feature.channel in channels)
        ]

    def cycle(self, shortest_s: float, longest_s: float) -> list[int]:
        """The sines and cosines with periods in a range."""
        waves = self.columns(Kind.SINE, Kind.COSINE)
        return [index for index in waves if shortest_s <= self.features[index].span_s <= longest_s]

    def warming(self) -> Floats:
        """What a lasting 1 °C adds to a row of ``x``."""
        change = np.zeros(len(self.features))
        for name, thermometer in self.thermometers.items():
            change[self.columns(Kind.VALUE, Kind.MEAN, channels=[name])] = thermometer.degree
        return change

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.options.seed)


@dataclass(frozen=True)
class StatisticalTest:
    """A statistical test, made while fitting."""

    test: str
    subject: str
    statistic: float
    critical_value: float
    conclusion: str


@dataclass(frozen=True)
class Fit:
    """A model for each row of ``Folds.training``: the last one has seen the whole baseline."""

    models: Sequence[Model]
    findings: Sequence[StatisticalTest] = field(default_factory=tuple)


@dataclass(frozen=True)
class ModelCandidate:
    """One that is not ``eligible`` is shown for comparison, but never chosen.

    ``tolerance`` is the share by which its held-out error may exceed the best, and still tie with it.
    """

    name: str
    fit: Callable[[Problem], Fit]
    eligible: bool = True
    tolerance: float = 0.0


@dataclass(frozen=True)
class Mixture:
    """Each target from one of several models. ``parts`` pairs a model with the targets that it gives."""

    parts: Sequence[tuple[Model, Integers]]

    def __call__(self, x: Array) -> tuple[Array, Array]:
        expected, variances = zip(*(model(x) for model, _ in self.parts), strict=True)
        order = np.argsort(np.concatenate([targets for _, targets in self.parts]))
        return np.hstack(expected)[:, order], np.hstack(variances)[:, order]

    def without_variance(self) -> Mixture:
        return Mixture([(without_variance(model), targets) for model, targets in self.parts])


def narrowed(model: Model, targets: Integers) -> Model:
    """A model of some of the targets only. One that knows how sheds the other targets' parameters."""
    if hasattr(model, "narrowed"):
        return model.narrowed(targets)

    def some_targets(x: Array) -> tuple[Array, Array]:
        expected, variance = model(x)
        return expected[:, targets], variance[:, targets]

    return some_targets


def without_variance(model: Model) -> Model:
    """A model whose variances are not to be used. One that knows how saves the time that they take."""
    return model.without_variance() if hasattr(model, "without_variance") else model


def ones(x: Array) -> Array:
    """A column of ones, as long as ``x``."""
    return x[:, [0]] * 0.0 + 1.0

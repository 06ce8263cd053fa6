"""A bundle's manifest: everything about it but the graphs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from spanpulse.bundle.completion import Gaussian, GroupArrays
from spanpulse.bundle.limits import Limits
from spanpulse.channels import Channel
from spanpulse.features import Feature, InputChannel, Stored
from spanpulse.times import Period

FORMAT_VERSION = 2

Matrix = list[list[float]]


class Distribution(Stored):
    """The stored form of a ``Gaussian``."""

    columns: tuple[NonNegativeInt, ...]
    centre: tuple[float, ...]
    precision: Matrix
    own: tuple[NonNegativeInt, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.gaussian().own >= len(self.columns)).any():
            raise ValueError("a target lies outside its distribution")
        return self

    def gaussian(self) -> Gaussian:
        size = len(self.columns)
        return Gaussian(
            np.array(self.columns, int),
            np.reshape(self.centre, size),
            np.reshape(self.precision, (size, size)),
            np.array(self.own, int),
        )


class TargetGroup(Stored):
    """Some ``targets``, and the ``columns`` of a view's inputs from which they are predicted, by position.

    ``slopes`` (columns × targets) and ``distributions`` serve to fill in missing inputs. Their positions
    count within the group.
    """

    targets: tuple[NonNegativeInt, ...] = Field(min_length=1)
    columns: tuple[NonNegativeInt, ...]
    slopes: Matrix
    distributions: tuple[Distribution, ...]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        reach = max((column for part in self.distributions for column in part.columns), default=0)
        if np.shape(self.slopes) != (len(self.columns), len(self.targets)) or reach >= len(self.columns):
            raise ValueError("a group's slopes or distributions do not match its columns and targets")
        return self

    def arrays(self) -> GroupArrays:
        gaussians = [part.gaussian() for part in self.distributions]
        return GroupArrays(np.array(self.targets), np.array(self.columns), gaussians, np.array(self.slopes))


class View(Stored):
    """How to feed one view's graph. Its inputs are the manifest's features, and then its ``peers``.

    ``models`` and ``scatter`` give each target's model and its held-out standard deviation. Each target is
    in one of the ``groups``.
    """

    models: tuple[str, ...]
    scatter: tuple[PositiveFloat, ...]
    peers: tuple[Feature, ...] = ()
    groups: tuple[TargetGroup, ...] = Field(min_length=1)


class Check(Stored):
    """Inputs of a graph, and the outputs that it must give for them within ``tolerance``, by column."""

    inputs: Matrix
    outputs: list[Matrix]
    tolerance: list[float]


class Manifest(Stored):
    """``ranges`` holds each channel's extremes in the baseline, and ``proxies`` each proxy's channels."""

    format_version: Literal[2] = 2
    structure: str
    version: PositiveInt
    model: str
    targets: tuple[str, ...] = Field(min_length=1)
    drivers: tuple[str, ...]
    descriptions: dict[str, Channel]
    baseline: Period
    rows: PositiveInt
    step_s: PositiveFloat
    ranges: dict[str, tuple[float, float]]
    channels: dict[str, InputChannel]
    features: tuple[Feature, ...]
    views: dict[str, View] = Field(min_length=1)
    proxies: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    checks: dict[str, Check] = Field(default_factory=dict)
    limits: Limits | None = None

    @property
    def units(self) -> dict[str, str]:
        return {name: channel.unit for name, channel in self.descriptions.items() if channel.unit}

    @property
    def inputs(self) -> tuple[Feature, ...]:
        """The inputs of the widest view. The other's are the first of these."""
        return self.features + max((view.peers for view in self.views.values()), key=len)

    def described_as(self, channels: Mapping[str, Channel]) -> Self:
        """With the labels and least changes of a table that was conformed to the bundle."""
        descriptions = {name: channels.get(name, own) for name, own in self.descriptions.items()}
        return self.model_copy(update={"descriptions": descriptions})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if {*self.targets, *self.drivers} - set(self.descriptions):
            raise ValueError("a channel has no description")
        if {feature.channel for feature in self.inputs} - {"", *self.channels}:
            raise ValueError("a feature names an unknown channel")
        for name, view in self.views.items():
            width = len(self.features) + len(view.peers)
            reach = max(column for group in view.groups for column in group.columns)
            grouped = sorted(target for group in view.groups for target in group.targets)
            if grouped != list(range(len(self.targets))) or reach >= width:
                raise ValueError(f"the {name} view does not match the features and targets")
        return self

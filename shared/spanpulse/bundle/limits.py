"""What the verdict knows from a baseline. A bundle's manifest stores it; ``spanpulse_models.limits`` fits it.

A *stream* is one view's residual of one target. Each has a state-space model, whose states are in the order
of the indices below: that order is part of the bundle's format. Rates are per year.
"""

from collections.abc import Iterable
from typing import Final, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, PositiveFloat, model_validator

from spanpulse.arrays import Floats
from spanpulse.features import Feature, Stored

LEVEL: Final = 0
SLOPE: Final = 1
ANCHOR: Final = 2  # the level before a change, which no row observes
WANDERS: Final = slice(3, 6)
QUICK_ERROR: Final = 6  # of the model, in units of its size in the row
SLOW_ERROR: Final = 7
FADING: Final = slice(3, 8)
GAIN: Final = 8  # the sensitivity to the model's own expected value
ICE: Final = 9  # the sensitivity to the stiffening that the modes share in frost
TERMS: Final = slice(10, None)
SENSITIVITIES: Final = slice(8, None)


class ChannelLimits(Stored):
    """How a working sensor behaves.

    Repeats of a value stop counting as evidence after ``usual_repeats``, and mean a frozen sensor after
    ``frozen_repeats``, unless the value is the one at which it ``rests``, as a rain gauge does at zero.
    A thermometer has a ``jump``: more than its weather does from one row to the next.
    """

    name: str
    low: float
    high: float
    longest_gap_s: float
    usual_repeats: int
    frozen_repeats: int
    clipped_repeats: int
    roughness: float
    rests: float | None = None
    jump: float | None = None


class TargetLimits(Stored):
    """What holds for a target in every view, in its own unit.

    ``least_change`` is the default, which a site can overrule. ``step_s`` is the mean time between values,
    and ``run`` how many outliers in a row count as a change. Drift is counted from the residual
    ``reference``.
    ``passed`` is the largest change that the filter found in the baseline, which was healthy.
    What frost may stiffen has a ``ceiling``: its highest expected value without frost. A mode that is
    nearly always found has vanished once it is missing from ``vanished_rows`` rows that have other modes.
    """

    median: float
    frequency: PositiveFloat | None
    least_change: PositiveFloat
    step_s: PositiveFloat
    run: int
    reference: float = 0.0
    reference_std: float = 0.0
    passed: float = 0.0
    ceiling: float | None = None
    vanished_rows: int | None = None


class RegressorTerm(Stored):
    """A regressor: ``(feature - centre) / scale``, or only its part above (``side`` 1) or below zero (-1)."""

    feature: Feature
    centre: float = 0.0
    scale: PositiveFloat = 1.0
    side: Literal[-1, 0, 1] = 0


class StreamLimits(Stored):
    """One stream's model. All spreads are standard deviations.

    By state, ``prior`` is the spread before any row, which a fading state keeps, and ``walk`` is how far a
    lasting one moves in a year. ``seasons`` is the slow error that every row has. ``mean`` and
    ``covariance`` are the filter's estimate at the end of the baseline, if it has been run there.
    """

    view: str
    target: str
    white: PositiveFloat
    seasons: float
    expected_centre: float
    expected_scale: PositiveFloat
    prior: tuple[float, ...]
    walk: tuple[float, ...]
    mean: tuple[float, ...] | None = None
    covariance: tuple[tuple[float, ...], ...] | None = None
    noise_scales: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (1.0, 1.0, 1.0)


class ShapeLimits(Stored):
    """A mode's shape in the baseline, by channel, and how much a day's mean of it scatters."""

    mode: str
    channels: tuple[str, ...]
    amplitudes: tuple[float, ...]
    stds: tuple[PositiveFloat, ...]


class UsualDetectable(Stored):
    """The steps that raise an incident 19 times in 20 in ordinary conditions, in the target's unit."""

    day: float
    month: float


class Limits(Stored):
    """``start_s`` to ``end_s`` is the baseline, and ``reference_s`` the middle of the approved reference.

    The references are mean levels between the two times of ``approved_s``.
    ``streams`` holds each view's targets in turn, the main view first. ``memories_s`` are the time constants
    of the fading states.
    """

    start_s: float
    end_s: float
    reference_s: float
    approved_s: tuple[float, float]
    step_s: PositiveFloat
    memories_s: tuple[PositiveFloat, PositiveFloat, PositiveFloat, PositiveFloat, PositiveFloat]
    channels: tuple[ChannelLimits, ...]
    targets: dict[str, TargetLimits]
    terms: tuple[RegressorTerm, ...]
    streams: tuple[StreamLimits, ...]
    shapes: tuple[ShapeLimits, ...] = ()
    detectable: dict[str, UsualDetectable] = Field(default_factory=dict)

    @property
    def views(self) -> list[str]:
        return [stream.view for stream in self.streams[:: len(self.targets)]]

    def by_target(self, field: str) -> Floats:
        return gather(self.targets.values(), field)

    def by_stream(self, field: str) -> Floats:
        """A field of the targets, repeated for each view."""
        return np.tile(self.by_target(field), len(self.views))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if [stream.target for stream in self.streams] != list(self.targets) * len(self.views):
            raise ValueError("the streams do not match the targets")
        states = TERMS.start + len(self.terms)
        if any({len(stream.prior), len(stream.walk)} != {states} for stream in self.streams):
            raise ValueError("a stream's states do not match the terms")
        return self


def gather(limits: Iterable[BaseModel], field: str) -> Floats:
    """One field of several limits, which run along the first axis. None becomes NaN."""
    return np.array([getattr(each, field) for each in limits], dtype=float)

"""What the tracker remembers of one mode."""

from __future__ import annotations

import cmath
import math
from dataclasses import asdict, dataclass, field, replace
from statistics import median
from typing import Any

import numpy as np

from spanpulse.arrays import Complexes
from spanpulse.modal import normalised

FIRST_SCATTER = 0.008
_RECENT = 5
_LEARNING_SIGHTINGS = 40
_HOME_SIGHTINGS = 300
_PRESENCE_WINDOWS = 30

Shape = dict[str, complex]


@dataclass(frozen=True)
class Sighting:
    """A mode in one window. A pitch is the logarithm of a frequency, so that differences are fractions.

    ``level`` is how far all modes together had moved by then, as they do in frost.
    """

    window: int
    pitch: float
    level: float
    shape: Shape
    mismatch: float = 0.0


@dataclass
class Reference:
    """A mode's recent pitches, its long-term ``home``, its shape, and how much these usually vary.

    One without a name is a candidate. ``mismatch`` is its usual 1 − MAC, and ``presence`` the share of
    windows that showed it, up to its last sighting.
    """

    name: str | None
    pitches: list[float]
    levels: list[float]
    home: float
    shape: Shape = field(default_factory=dict)
    scatter: float = FIRST_SCATTER
    mismatch: float = 0.08
    presence: float = 0.3
    sightings: int = 0
    first_window: int = 0
    last_window: int = 0

    @classmethod
    def first_seen(cls, sighting: Sighting) -> Reference:
        pitch, level, window = sighting.pitch, sighting.level, sighting.window
        return cls(
            None,
            [pitch],
            [level],
            pitch - level,
            sighting.shape,
            sightings=1,
            first_window=window,
            last_window=window,
        )

    @property
    def pitch(self) -> float:
        return median(self.pitches)

    def pitch_at(self, level: float) -> float:
        """Where it would be now, had it moved with all the others."""
        return level + median(pitch - then for pitch, then in zip(self.pitches, self.levels, strict=True))

    def shape_on(self, channels: list[str]) -> Complexes:
        return np.array([self.shape.get(channel, math.nan) for channel in channels], complex)

    def aligned(self, shape: Shape) -> Shape:
        """A shape with the phase of this one, and with the same norm on the channels that both have."""
        values, own = np.array(list(shape.values())), self.shape_on(list(shape))
        both = np.isfinite(own)
        product = np.vdot(values[both], own[both])
        if not product:
            return shape
        values *= product / abs(product) * np.linalg.norm(own[both]) / np.linalg.norm(values[both])
        return dict(zip(shape, values.tolist(), strict=True))

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"shape": {name: [x.real, x.imag] for name, x in self.shape.items()}}

    @classmethod
    def from_json(cls, fields: dict[str, Any], version: int) -> Reference:
        """Version 1 kept only a shape's real part."""
        shape = {name: complex(x) if version == 1 else complex(*x) for name, x in fields["shape"].items()}
        return replace(cls(**fields), shape=shape)

    def learn(self, sighting: Sighting) -> None:
        if self.sightings:
            self._learn_variation(sighting)
        else:
            self.pitches, self.levels, self.scatter = [], [], FIRST_SCATTER
        self.sightings += 1
        self.pitches = [*self.pitches, sighting.pitch][-_RECENT:]
        self.levels = [*self.levels, sighting.level][-_RECENT:]
        self.home += (sighting.pitch - sighting.level - self.home) / min(self.sightings, _HOME_SIGHTINGS)
        self._learn_shape(sighting.shape)
        fading = (1 - 1 / _PRESENCE_WINDOWS) ** (sighting.window - self.last_window)
        self.presence = min(self.presence * fading + 1 / _PRESENCE_WINDOWS, 1.0)
        self.last_window = sighting.window

    def move_to(self, other: Reference) -> None:
        """Carry on from where another reference is, because it turned out to be this mode."""
        self.pitches, self.levels, self.last_window = other.pitches, other.levels, other.last_window
        self.shape = _unit(self.aligned(other.shape))

    def _learn_variation(self, sighting: Sighting) -> None:
        weight = 1 / min(self.sightings + 3, _LEARNING_SIGHTINGS)
        step = min(abs(sighting.pitch - self.pitch), 3 * self.scatter)
        self.scatter = min(max(math.sqrt((1 - weight) * self.scatter**2 + weight * step**2), 0.001), 0.03)
        self.mismatch = max(self.mismatch + weight * (sighting.mismatch - self.mismatch), 0.02)

    def _learn_shape(self, shape: Shape) -> None:
        weight = 1 / min(self.sightings, _LEARNING_SIGHTINGS)
        for channel, value in self.aligned(shape).items():
            old = self.shape.get(channel, value)
            self.shape = self.shape | {channel: old + weight * (value - old)}
        self.shape = _unit(self.shape)


def unit_shape(channels: list[str], shape: Complexes) -> Shape:
    """A shape of norm 1 by channel, as near to real as it turns, without the channels that were unusable."""
    entries = zip(channels, normalised(shape).tolist(), strict=True)
    return _unit({name: value for name, value in entries if cmath.isfinite(value)})


def _unit(shape: Shape) -> Shape:
    norm = math.hypot(*map(abs, shape.values())) or 1.0
    return {channel: value / norm for channel, value in shape.items()}

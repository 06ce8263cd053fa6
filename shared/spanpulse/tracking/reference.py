"""What the tracker remembers of one mode.

Frequencies are held as their natural logarithms, so that a difference is a relative change.
"""

from __future__ import annotations

import cmath
import math
from dataclasses import asdict, dataclass, field, replace
from statistics import median
from typing import Any

import numpy as np

from spanpulse.arrays import Complexes
from spanpulse.modal import normalised

OUTLIER_SCATTERS = 3
"""A frequency that is further than this many scatters from a reference has moved."""

# Single estimates on real structures scatter by 0.3 to 1 % of the frequency.
_FIRST_SCATTER, _LEAST_SCATTER, _MOST_SCATTER = 0.008, 0.001, 0.03
_FIRST_MISMATCH, _LEAST_MISMATCH = 0.08, 0.02  # 1 − MAC
_FIRST_VALUES_WEIGHT = 3  # detections: what the first scatter and mismatch count for
_RECENT_DETECTIONS = 5  # their median withstands two outliers

# The lengths of the running means, each of which is a plain mean until it has so many values.
_VARIATION_DETECTIONS = 40
_LONG_TERM_DETECTIONS = 300
_DETECTION_RATE_WINDOWS = 30

_STORED_KEYS = {
    "log_frequencies": "pitches",
    "common_shifts": "levels",
    "long_term_mean": "home",
    "detection_rate": "presence",
    "detections": "sightings",
}

Shape = dict[str, complex]


@dataclass(frozen=True)
class ModeDetection:
    """A mode in one window. ``mismatch`` is its 1 − MAC with the reference that it was matched to.

    ``common_shift`` is how far all modes together had moved by then, as they do in frost.
    """

    window: int
    log_frequency: float
    common_shift: float
    shape: Shape
    mismatch: float = 0.0


@dataclass
class Reference:
    """A mode's recent frequencies, its shape, and how much each usually varies.

    One without a name is a candidate. ``long_term_mean`` is that of its log-frequency less the common shift.
    ``mismatch`` is its usual 1 − MAC, and ``detection_rate`` the share of windows that showed it, up to its
    last detection.
    """

    name: str | None
    log_frequencies: list[float]
    common_shifts: list[float]
    long_term_mean: float
    shape: Shape = field(default_factory=dict)
    scatter: float = _FIRST_SCATTER
    mismatch: float = _FIRST_MISMATCH
    detection_rate: float = 0.3
    detections: int = 0
    first_window: int = 0
    last_window: int = 0

    @classmethod
    def candidate(cls, first: ModeDetection) -> Reference:
        return cls(
            name=None,
            log_frequencies=[first.log_frequency],
            common_shifts=[first.common_shift],
            long_term_mean=first.log_frequency - first.common_shift,
            shape=first.shape,
            detections=1,
            first_window=first.window,
            last_window=first.window,
        )

    @property
    def log_frequency(self) -> float:
        return median(self.log_frequencies)

    def expected_at(self, common_shift: float) -> float:
        """Its log-frequency now, had it moved with all the others."""
        recent = zip(self.log_frequencies, self.common_shifts, strict=True)
        return common_shift + median(log_frequency - then for log_frequency, then in recent)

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
        stored = {_STORED_KEYS.get(name, name): value for name, value in asdict(self).items()}
        return stored | {"shape": {name: [x.real, x.imag] for name, x in self.shape.items()}}

    @classmethod
    def from_json(cls, stored: dict[str, Any], version: int) -> Reference:
        """Version 1 kept only a shape's real part."""
        names = {key: name for name, key in _STORED_KEYS.items()}
        shape = {name: complex(x) if version == 1 else complex(*x) for name, x in stored["shape"].items()}
        return replace(cls(**{names.get(key, key): value for key, value in stored.items()}), shape=shape)

    def update(self, detection: ModeDetection) -> None:
        if self.detections:
            self._update_variation(detection)
        else:  # The site file's frequency was only a guess
            self.log_frequencies, self.common_shifts, self.scatter = [], [], _FIRST_SCATTER
        self.detections += 1
        self.log_frequencies = [*self.log_frequencies, detection.log_frequency][-_RECENT_DETECTIONS:]
        self.common_shifts = [*self.common_shifts, detection.common_shift][-_RECENT_DETECTIONS:]
        deviation = detection.log_frequency - detection.common_shift - self.long_term_mean
        self.long_term_mean += deviation / min(self.detections, _LONG_TERM_DETECTIONS)
        self._update_shape(detection.shape)
        decay = (1 - 1 / _DETECTION_RATE_WINDOWS) ** (detection.window - self.last_window)
        self.detection_rate = min(self.detection_rate * decay + 1 / _DETECTION_RATE_WINDOWS, 1.0)
        self.last_window = detection.window

    def move_to(self, other: Reference) -> None:
        """Carry on from where another reference is, because it turned out to be this mode."""
        self.log_frequencies, self.common_shifts = other.log_frequencies, other.common_shifts
        self.last_window = other.last_window
        self.shape = _unit(self.aligned(other.shape))

    def _update_variation(self, detection: ModeDetection) -> None:
        weight = 1 / min(self.detections + _FIRST_VALUES_WEIGHT, _VARIATION_DETECTIONS)
        step = min(abs(detection.log_frequency - self.log_frequency), OUTLIER_SCATTERS * self.scatter)
        scatter = math.sqrt((1 - weight) * self.scatter**2 + weight * step**2)
        self.scatter = min(max(scatter, _LEAST_SCATTER), _MOST_SCATTER)
        self.mismatch = max(self.mismatch + weight * (detection.mismatch - self.mismatch), _LEAST_MISMATCH)

    def _update_shape(self, shape: Shape) -> None:
        weight = 1 / min(self.detections, _VARIATION_DETECTIONS)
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

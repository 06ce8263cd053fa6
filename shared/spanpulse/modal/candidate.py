"""Something in the spectrum that may be a mode or a tone, and the reasons for which it may be neither."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from spanpulse.arrays import Complexes, Floats, Mask

SAME_SHAPE = 0.9  # MAC
SAME_SHAPE_ON_TWO_CHANNELS = 0.97  # there, one pair of shapes in five passes 0.9 by chance
LIKE_WIDTHS = 5
MOST_DAMPING = 0.2


class RejectionReason(StrEnum):
    NOISE = "no more than noise or its neighbours explain"
    NO_PEAK = "a slope or shoulder of the spectrum, not a peak"
    BURIED = "buried under other shapes"
    DAMPING = "damping above 20 %"
    REPEAT = "part of a stronger peak"
    TONE = "a tone: steadier or narrower than a mode can be"
    HARMONIC = "a harmonic of a tone"
    SIDEBAND = "part of a tone"


@dataclass(frozen=True, eq=False)
class Candidate:
    """Frequency and half-power half-width are in lines; the shape is in the spectrum's units.

    ``levels`` are the channels' usual sizes near this frequency, which put mixed units on one footing.
    ``unsteadiness`` is that of the load in its band; see ``Band.unsteadiness``.
    """

    frequency: float
    half_width: float
    shape: Complexes
    levels: Floats
    stability: float
    unsteadiness: float = 1.0

    @property
    def damping_ratio(self) -> float:
        return self.half_width / self.frequency

    def distance(self, other: Candidate) -> float:
        """How far apart two peaks are. At 1 their half-power points touch."""
        return abs(self.frequency - other.frequency) / (self.half_width + other.half_width + 1)

    def width_ratio(self, other: Candidate) -> float:
        ratio = (self.half_width + 1) / (other.half_width + 1)
        return max(ratio, 1 / ratio)

    def mac(self, other: Candidate) -> float:
        """The MAC of the two shapes, whatever the channels' units."""
        own, theirs = self.shape / self.levels, other.shape / self.levels
        return float(abs(np.vdot(own, theirs)) ** 2 / (np.vdot(own, own) * np.vdot(theirs, theirs)).real)


class PairwiseComparison:
    """How each of the candidates (row) stands to each other one (column).

    Two are ``inseparable`` if neither the spectrum nor their shapes can tell them apart, and
    ``close_modes`` if they overlap and only their shapes can.
    """

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.frequencies = np.array([candidate.frequency for candidate in candidates])
        self.half_widths = np.array([candidate.half_width for candidate in candidates])
        size = len(candidates), len(candidates[0].shape) if candidates else 0
        self.shapes = np.reshape([candidate.shape for candidate in candidates], size)
        weights = np.reshape([candidate.levels for candidate in candidates], size).astype(float) ** -2

        widths = self.half_widths + 1
        self.distance = np.abs(self.frequencies - self.frequencies[:, None]) / (widths + widths[:, None] - 1)
        self._like_widths = np.maximum(widths / widths[:, None], widths[:, None] / widths) < LIKE_WIDTHS
        norms = weights @ np.abs(self.shapes.T) ** 2
        products = (self.shapes.conj() * weights) @ self.shapes.T
        self.mac = np.abs(products) ** 2 / (norms * norms.diagonal()[:, None])

        alike = self.mac > (SAME_SHAPE_ON_TWO_CHANNELS if size[1] == 2 else SAME_SHAPE)
        self.inseparable = self.overlapping(within=0.8) & alike
        self.close_modes = self.overlapping(within=1.5) & ~alike

    def overlapping(self, within: float) -> Mask:
        return (self.distance < within) & self._like_widths

    def distinct(self) -> list[int]:
        """The rows that are not inseparable from an earlier one of them."""
        kept = np.zeros(len(self.frequencies), bool)
        for row, inseparable in enumerate(self.inseparable):
            kept[row] = not (inseparable & kept).any()
        return np.flatnonzero(kept).tolist()

"""Many channels as a few combinations of them, since the analysis costs the cube of their number.

The combinations span the leading principal components of the spectrum, in which every line counts alike,
so that a weak mode is kept beside a strong one. A mode's shape is then taken back to all channels.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft

from spanpulse.arrays import Complexes
from spanpulse.modal.spectra.lines import Lines, Singles, pieces, power_of

COMBINATIONS = 48  # more modes than this are still found, as they are with so many sensors
_ITERATIONS = 3
_LINES_FOR_LEVEL = 1000


@dataclass(frozen=True, eq=False)
class ChannelProjection:
    """``basis`` (channel × combination) is orthonormal, with each channel in units of its usual level."""

    lines: Lines
    levels: Singles
    basis: Singles

    @classmethod
    def of(cls, lines: Lines) -> ChannelProjection:
        """By subspace iteration, whose work is proportional to channels × lines."""
        sample = lines[:, :: 1 + lines.shape[1] // _LINES_FOR_LEVEL]
        levels = np.maximum(np.median(np.abs(sample), axis=1), 1e-12)
        power = sum(levels[rows] ** -2 @ power_of(lines[rows]) for rows in pieces(*lines.shape))
        parts, weights = lines.view(np.float32), np.repeat(1 / (power + np.float32(1e-20)), 2)
        basis = np.random.default_rng(0).standard_normal((len(lines), COMBINATIONS), np.float32)
        for _ in range(_ITERATIONS):
            weighted = (basis.T / levels) @ parts * weights
            basis = np.linalg.qr(parts @ weighted.T / levels[:, None])[0]
        # Mixed again, each combination holds some of every mode, as a sensor does.
        return cls(lines, levels, fft.dct(basis, norm="ortho"))

    def combined(self) -> Lines:
        return ((self.basis.T / self.levels) @ self.lines.view(np.float32)).view(np.complex64)

    def on_channels(self, shape: Complexes, signal: Lines, first: int) -> Complexes:
        """What the combinations do not span comes from the channels' regression on the mode's ``signal``."""
        regressed = self.lines[:, first : first + len(signal)] @ signal.conj() / self.levels
        regressed /= np.vdot(signal, signal).real + 1e-30
        return (self.basis @ (shape - self.basis.T @ regressed) + regressed) * self.levels

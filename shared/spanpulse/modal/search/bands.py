"""Octave bands of a spectrum. Cutting out a band's lines is an FIR band-pass and a decimation in one step."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import fft

from spanpulse.arrays import Complexes, Floats
from spanpulse.modal.candidate import Candidate
from spanpulse.modal.spectra.spectrum import Lines

MOST_DIRECTIONS = 12
FEWEST_LINES = 96
NARROWEST_TO_DIVIDE = 1.15  # a band's top over its bottom
OVERLAP = 0.15  # of a band's width, on each side
CORRELATION_BINS = 256  # at most

_ENOUGH_VALUES = 4096
_WHITENING_LINES = 16


@dataclass(frozen=True, eq=False)
class Band:
    """The lines from ``first`` on, in at most ``MOST_DIRECTIONS`` combinations of the channels.

    The band answers for the frequencies from ``low`` to ``high``, in lines; the rest overlaps its neighbours.
    ``basis`` (channel × direction) leads back to the channels, each in units of its entry in ``levels``.
    """

    low: float
    high: float
    first: int
    bin_size: int
    lines: Lines
    basis: Floats
    levels: Floats

    @property
    def width(self) -> int:
        return self.lines.shape[1]

    @cached_property
    def unsteadiness(self) -> float:
        """The mean square of the load's power over its squared mean: 1 for a steady load, and 10 for one
        that acts a tenth of the time. The band holds that many times less evidence than its width suggests.
        """
        count = (
            fft.prev_fast_len(min(self.width, _ENOUGH_VALUES // len(self.lines)) // _WHITENING_LINES)
            * _WHITENING_LINES
        )
        start = (self.width - count) // 2
        blocks = self.lines[:, start : start + count].reshape(-1, count // _WHITENING_LINES, _WHITENING_LINES)
        sizes = np.sqrt(np.mean(blocks.real**2 + blocks.imag**2, axis=2, keepdims=True))
        load = fft.ifft((blocks * (1 / (sizes + 1e-20))).reshape(-1, count))
        power = load.real**2 + load.imag**2
        # Neighbouring samples of a white signal are independent, so their product is free of its own scatter.
        return max(float(np.mean(power[:, 1:] * power[:, :-1]) / (power.mean() ** 2 + 1e-30)), 1.0)

    def candidate(self, frequency: float, half_width: float, shape: Complexes, stability: float) -> Candidate:
        """A candidate from a shape in this band's directions."""
        reach = self.bin_size
        if half_width < reach:  # sharper than the correlations can place it
            start = max(round(frequency) - self.first - reach, 0)
            power = np.abs(shape.conj() @ self.lines[:, start : start + 2 * reach + 1])
            frequency = self.first + start + int(np.argmax(power))
        in_channels = self.basis @ shape * self.levels / np.linalg.norm(shape)
        return Candidate(
            float(frequency), float(half_width), in_channels, self.levels, stability, self.unsteadiness
        )

    def correlations(self, lags: int) -> Complexes:
        """The correlation matrices of the band's complex, decimated signal: lag × direction × direction."""
        size = self.bin_size
        bins = self.lines.reshape(len(self.lines), -1, size).transpose(1, 0, 2)
        cross_spectra = bins @ bins.conj().transpose(0, 2, 1)
        delays = np.exp(1j * np.pi * (size - 1) / self.width * np.arange(lags), dtype=np.complex64)
        return fft.ifft(cross_spectra, axis=0)[:lags] * (delays[:, None, None] / size)


def octave_bands(
    lines: Lines, low: float, high: float, focus: tuple[float, float] = (0, math.inf)
) -> Iterator[Band]:
    """Bands that cover the lines from ``low`` to ``high``: octaves, but wider where lines are few.

    Those outside the ``focus`` are left out.
    """
    edges = [high]
    while edges[-1] / 2 > max(low * 1.2, FEWEST_LINES / 2):
        edges.append(edges[-1] / 2)
    octaves = pairwise([low, *reversed(edges)])
    return (_band(lines, bottom, top) for bottom, top in octaves if top > focus[0] and bottom < focus[1])


def halves(band: Band, lines: Lines) -> list[Band]:
    """Two bands in place of one, or none if it is too narrow to divide."""
    middle = math.sqrt(band.low * band.high)
    lines_needed = 4 * FEWEST_LINES * band.unsteadiness**2
    if band.high < NARROWEST_TO_DIVIDE * band.low or band.width < lines_needed:
        return []
    return [_band(lines, band.low, middle), _band(lines, middle, band.high)]


def _band(lines: Lines, low: float, high: float) -> Band:
    margin = max(OVERLAP * (high - low), (FEWEST_LINES - (high - low)) / 2)
    first, last = max(3, int(low - margin)), min(lines.shape[1], int(high + margin))
    size = math.ceil((last - first) / CORRELATION_BINS)
    last -= (last - first) % size
    sample = lines[:, first : last : max(1, (last - first) // 400)]
    levels = np.maximum(np.sort(np.abs(sample))[:, sample.shape[1] // 2], 1e-12)
    scaled = lines[:, first:last] * (1 / levels[:, None])
    if len(lines) <= MOST_DIRECTIONS:
        return Band(low, high, first, size, scaled, np.eye(len(lines)), levels)
    basis = _main_directions(scaled)
    return Band(low, high, first, size, basis.T.astype(np.float32) @ scaled, basis, levels)


def _main_directions(lines: Lines) -> Floats:
    """The principal components, with loud lines turned down so that weak modes count too."""
    parts = (lines / np.maximum(np.linalg.norm(lines, axis=0), 1e-12) ** 0.75).view(np.float32)
    return np.linalg.eigh((parts @ parts.T).astype(float))[1][:, -MOST_DIRECTIONS:]

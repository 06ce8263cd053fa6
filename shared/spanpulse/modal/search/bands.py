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
from spanpulse.modal.spectra.lines import Lines, Singles, pieces, power_of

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
    The lines are not copied, so it takes their ``gains`` to bring them to a usual size of 1.
    ``basis`` (channel × direction) leads back to the channels, each in units of its entry in ``levels``.
    """

    low: float
    high: float
    first: int
    bin_size: int
    lines: Lines
    gains: Singles
    basis: Floats
    levels: Floats

    @property
    def width(self) -> int:
        return self.lines.shape[1]

    def scaled(self, start: int, stop: int) -> Lines:
        return self.lines[:, start:stop] * self.gains[:, None]

    def power(self) -> Singles:
        """Of each line, in all directions together."""
        parts = pieces(self.width, len(self.lines))
        return np.concatenate([power_of(self.scaled(part.start, part.stop)).sum(axis=0) for part in parts])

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
        blocks = self.scaled(start, start + count).reshape(-1, count // _WHITENING_LINES, _WHITENING_LINES)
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
            power = np.abs(shape.conj() @ self.scaled(start, start + 2 * reach + 1))
            frequency = self.first + start + int(np.argmax(power))
        in_channels = self.basis @ shape * self.levels / np.linalg.norm(shape)
        return Candidate(
            float(frequency), float(half_width), in_channels, self.levels, stability, self.unsteadiness
        )

    def correlations(self, lags: int) -> Complexes:
        """The correlation matrices of the band's complex, decimated signal: lag × direction × direction."""
        size = self.bin_size
        parts = pieces(self.width // size, len(self.lines) * size)
        cross_spectra = np.concatenate([self._cross_spectra(bins) for bins in parts])
        delays = np.exp(1j * np.pi * (size - 1) / self.width * np.arange(lags), dtype=np.complex64)
        return fft.ifft(cross_spectra, axis=0)[:lags] * (delays[:, None, None] / size)

    def _cross_spectra(self, bins: slice) -> Lines:
        lines = self.scaled(bins.start * self.bin_size, bins.stop * self.bin_size)
        by_bin = lines.reshape(len(lines), -1, self.bin_size).transpose(1, 0, 2)
        return by_bin @ by_bin.conj().transpose(0, 2, 1)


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
    own = lines[:, first:last]
    if len(lines) <= MOST_DIRECTIONS:
        return Band(low, high, first, size, own, 1 / levels, np.eye(len(lines)), levels)
    basis = _main_directions(own, levels)
    combined = (basis.T / levels).astype(np.float32) @ own
    return Band(low, high, first, size, combined, np.ones(MOST_DIRECTIONS, np.float32), basis, levels)


def _main_directions(lines: Lines, levels: Singles) -> Floats:
    """The principal components, with loud lines turned down so that weak modes count too."""
    covariance = np.zeros((len(lines), len(lines)))
    for piece in pieces(*lines.shape[::-1]):
        scaled = lines[:, piece] * (1 / levels[:, None])
        parts = (scaled / np.maximum(np.linalg.norm(scaled, axis=0), 1e-12) ** 0.75).view(np.float32)
        covariance += parts @ parts.T
    return np.linalg.eigh(covariance)[1][:, -MOST_DIRECTIONS:]

"""A modal filter: the channels combined so that one candidate passes, and noise and other modes do not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import fft

from spanpulse.arrays import Complexes, Floats, Integers
from spanpulse.modal.candidate import Candidate
from spanpulse.modal.spectra.lines import Lines

BINS = 56
WIDE, NARROW = 24, 6  # half-widths to each side
SPAN_LINES = 48
FIRST_LINE = 3


@dataclass(frozen=True, eq=False)
class ModalResponse:
    """The signal ``weights @ lines`` around a candidate, and its mean power in bins that widen outwards."""

    candidate: Candidate
    weights: Complexes
    lines: Lines
    edges: Integers
    power: Floats
    close_modes: tuple[Candidate, ...]

    @cached_property
    def counts(self) -> Integers:
        return self.edges[1:] - self.edges[:-1]

    @cached_property
    def middles(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1] - 1) / 2

    @cached_property
    def own_contrasts(self) -> list[float]:
        return self.contrasts(self.candidate)

    @cached_property
    def signal(self) -> Lines:
        return self.signal_in(self.edges[0], self.edges[-1])

    def signal_in(self, start: int, stop: int) -> Lines:
        """A part of the signal that is not kept, since most candidates are soon rejected."""
        return self.weights.astype(np.complex64) @ self.lines[:, start:stop]

    def by_line(self, by_bin: Floats) -> Floats:
        """A model's power in each line, from that in each bin."""
        return np.exp(
            np.interp(np.arange(self.edges[0], self.edges[-1]), self.middles, np.log(by_bin + 1e-100))
        )

    def power_near(self, frequency: float) -> float:
        at = int(self.edges.searchsorted(frequency))
        near = self.power[max(min(at, len(self.power)) - 2, 0) : at + 1].tolist()
        return sum(near) / len(near)

    def contrasts(self, candidate: Candidate, shares: Floats | float = 1.0, reach: float = 12) -> list[float]:
        """By how many standard deviations the candidate's top stands above its left side, and its right."""
        counts = self.counts
        offsets = (self.middles - candidate.frequency) / max(candidate.half_width, 1)
        zones = offsets.searchsorted([-reach, -2, -1, 1, 2, reach]).tolist()
        power, lines = (self.power * shares * counts).tolist(), counts.tolist()
        left, _, top, _, right = ((sum(power[a:b]), sum(lines[a:b])) for a, b in pairwise(zones))
        return [_contrast(*top, *left), _contrast(*top, *right)]


def _contrast(first_sum: float, first_count: int, second_sum: float, second_count: int) -> float:
    """The signed root of the likelihood ratio for two sets of lines having different mean powers."""
    if min(first_sum, second_sum) <= 0:
        return 0.0
    first, second = first_sum / first_count, second_sum / second_count
    pooled = (first_sum + second_sum) / (first_count + second_count)
    deviance = 2 * (first_count * math.log(pooled / first) + second_count * math.log(pooled / second))
    return math.copysign(math.sqrt(abs(deviance)), first - second)


def modal_response(
    candidate: Candidate, close_modes: Sequence[Candidate], lines: Lines, reach: int
) -> ModalResponse:
    edges = _spread(candidate, BINS + 1, lines.shape[1], reach)
    end = edges[0] + fft.prev_fast_len(edges[-1] - edges[0])  # the signal will be transformed
    edges = np.append(edges[edges < end], end)
    weights = _weights(candidate, close_modes, lines)
    signal = weights.astype(np.complex64) @ lines[:, edges[0] : edges[-1]]
    sums = np.add.reduceat((signal.real**2 + signal.imag**2).astype(float), edges[:-1] - edges[0])
    power = sums / (edges[1:] - edges[:-1])
    return ModalResponse(
        candidate, weights, lines, edges, np.maximum(power, 1e-12 * power.max() + 1e-60), tuple(close_modes)
    )


def shape_in(response: ModalResponse, candidate: Candidate) -> Complexes:
    """The shape at the top of the candidate's peak: the channels' regression on its response."""
    reach, first = 1.5 * candidate.half_width + 1, response.edges[0]
    start, stop = (
        max(round(candidate.frequency - reach), first),
        min(round(candidate.frequency + reach) + 1, response.edges[-1]),
    )
    top = response.signal_in(start, stop)
    return (response.lines[:, start:stop] @ top.conj()).astype(complex) / (np.vdot(top, top).real + 1e-30)


def _spread(candidate: Candidate, count: int, end: int, reach: int = WIDE) -> Integers:
    """At most ``count`` different lines around the candidate, closest together at its peak."""
    frequency, width = candidate.frequency, max(candidate.half_width, 2.0)
    damping = candidate.damping_ratio
    span = min(max(reach * damping, SPAN_LINES / frequency), max(0.4, 4 * damping))
    low, high = max(frequency * math.exp(-span), FIRST_LINE), min(frequency * math.exp(span), end - 1)
    start, stop = math.asinh((low - frequency) / width), math.asinh((high - frequency) / width)
    spread = np.rint(frequency + width * np.sinh(start + (stop - start) / (count - 1) * np.arange(count)))
    return spread[np.concatenate([[True], spread[1:] > spread[:-1]])].astype(np.intp)


def _weights(candidate: Candidate, close_modes: Sequence[Candidate], lines: Lines) -> Complexes:
    """The minimum-variance filter that passes the candidate's shape and blocks those of close modes.

    Every line counts alike, however loud, or the filter would learn to cancel the peak itself.
    """
    channels, levels = len(lines), candidate.levels
    sample = lines.take(_spread(candidate, max(240, 6 * channels), lines.shape[1]), axis=1) * (
        1 / levels[:, None]
    )
    sample *= 1 / (np.sqrt((sample.real**2 + sample.imag**2).sum(axis=0) / channels) + 1e-30)
    count = sample.shape[1]
    covariance = sample @ sample.conj().T / count + (0.01 + 2 * channels / count) * np.eye(channels)
    for close_mode in close_modes:
        blocked = close_mode.shape / levels
        covariance += np.outer(blocked, blocked.conj()) * (1e4 / np.vdot(blocked, blocked))
    weights = np.linalg.solve(covariance, candidate.shape / levels).conj() / levels
    return weights / (weights @ candidate.shape)

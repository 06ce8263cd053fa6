"""A candidate as measured on its own signal: frequency, damping, their errors, and the evidence for it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import fft

from spanpulse.arrays import Complexes, Floats
from spanpulse.modal.candidate import SAME_SHAPE, Candidate
from spanpulse.modal.peaks.modal_filter import ModalResponse
from spanpulse.modal.spectra import bursts
from spanpulse.modal.spectra.lines import Lines

LEAST_SIGNIFICANCE, HIGH_SIGNIFICANCE = 5.2, 15  # standard deviations
NOTABLE_MISFIT, POOR_FIT = 1.5, 3
BURSTY = 1.5
FEW_LOADS = 3.5  # a lone knock counts as about 2
SLOPE_BY_CHANCE = 4  # times its variance
TILT_PRIOR = 1.5, 2.0  # mean and deviation: 2 is acceleration under a flat load, and −2 displacement


@dataclass(frozen=True, eq=False)
class Peak:
    """The ``candidate`` that a fit from ``start`` ended on, and the ``neighbours`` that it allowed for.

    ``own``, ``others`` and ``total`` are the model's power in the response's bins; ``own_centre`` is the
    frequency before any correction. An unsteady load and a poor fit multiply variances by ``burstiness``
    and ``misfit``; all but the deviance allow for that.
    """

    start: Candidate
    neighbours: tuple[Candidate, ...]
    candidate: Candidate
    response: ModalResponse
    own_centre: float
    own: Floats
    others: Floats
    total: Floats
    frequency_std: float
    log_damping_std: float
    tilt: float
    tilt_variance: float
    shift_per_tilt: float
    deviance: float
    significance: float
    burstiness: float
    misfit: float

    @property
    def bursty(self) -> bool:
        return self.burstiness > BURSTY and self.candidate.half_width > 1

    @property
    def loads(self) -> float:
        """How many separate loads, each with its decay, make the peak."""
        return 2 * math.pi * self.candidate.half_width / self.burstiness

    @property
    def fits_well(self) -> bool:
        return self.misfit < POOR_FIT

    @property
    def strayed(self) -> bool:
        return self.start.distance(self.candidate) > 0.5 or self.start.width_ratio(self.candidate) > 2.5

    @property
    def signal_to_noise(self) -> float:
        top = np.argmax(self.own)
        return float(self.own[top] / max(self.total[top] - self.own[top], 1e-9 * self.own[top], 1e-300))

    @property
    def energy(self) -> float:
        """The peak's part in all channels, each in units of its usual level."""
        shape = self.candidate.shape / self.candidate.levels
        return float(self.own @ self.response.counts * np.vdot(shape, shape).real)

    def share_by_line(self, part: Floats) -> Floats:
        """The share of each line's power that a part of the model has: its Wiener filter."""
        return np.repeat(part / self.total, self.response.counts)

    @cached_property
    def height(self) -> float:
        """The peak's power over the low ground on its higher side, or over the fitted background if less."""
        power, top = self.response.power * (1 - self.others / self.total), int(np.argmax(self.own))
        ground = max(np.sort(side)[len(side) // 4] for side in (power[: top + 1], power[top:]))
        return min(self.signal_to_noise, self.own[top] / (ground + 1e-300))

    def rings_down(self) -> bool:
        """Whether the peak is a free decay: its lines have the very phases that one knock would give them."""
        if self.loads > FEW_LOADS or self.strayed or self.height < 5:
            return False
        offsets = (
            np.arange(*self.response.edges[[0, -1]]) - self.candidate.frequency
        ) / self.candidate.half_width
        weights = 1 / (1 + (offsets / 8) ** 4)  # far into the flanks: any hump passes near its top
        load = self.response.signal * (1 + 1j * offsets)
        knock = np.abs(fft.fft(load * weights, 4 * len(load))).max()
        return bool(knock**2 > 0.8 * weights.sum() * (weights @ np.abs(load) ** 2))

    @cached_property
    def prominence(self) -> float:
        """How surely the power falls on both sides, in standard deviations. It needs no background model.

        The nearest half-widths count too, at half their value, since other peaks may lie beyond them.
        """
        shares = 1 - self.others / self.total
        near = min(self.response.contrasts(self.candidate, shares, reach=4))
        return max(min(self.response.contrasts(self.candidate, shares)), near / 2)


def shape_of(peak: Peak) -> Complexes:
    """The channels' regression on the peak's response, over the lines that the peak dominates.

    Modes that overlap may share their load, which would mix their shapes here; they keep those of the SSI.
    So does a weak mode that is swamped by a loud one in step with it.
    """
    response, candidate = peak.response, peak.candidate
    if response.close_modes:
        return candidate.shape
    reach, first = 3 * candidate.half_width + 2, int(response.edges[0])
    stop = min(math.ceil(candidate.frequency + reach), int(response.edges[-1]))
    at = np.arange(max(math.ceil(candidate.frequency - reach), first), stop)
    signal, channels, shape = (
        response.signal[at - first],
        response.lines[:, at] / candidate.levels[:, None],
        candidate.shape,
    )
    if len(at) < 3:
        return shape
    shares = peak.share_by_line(peak.own)[at - first] ** 2
    leftovers = channels - np.outer((shape / candidate.levels).astype(np.complex64), signal)
    disturbance = np.sum(leftovers.real**2 + leftovers.imag**2, axis=0)
    weights = (shares + 1e-12) / (disturbance + disturbance.min() + np.median(disturbance) + 1e-30)
    offsets = (at - candidate.frequency) / candidate.half_width
    regressed = _at_pole(channels, signal, offsets, weights) * candidate.levels
    swamped = candidate.mac(replace(candidate, shape=regressed)) < SAME_SHAPE
    return shape if swamped and candidate.stability == 1 and not peak.bursty else regressed


def _at_pole(channels: Lines, signal: Lines, offsets: Floats, weights: Floats) -> Complexes:
    """The channels' ratio to the signal where the mode alone answers: at its pole, an offset of i.

    Other modes that share its load make the ratio change across the peak. That slope is followed as far
    as it stands clear of chance.
    """
    power = weights * np.abs(signal) ** 2
    middle = power @ offsets / power.sum()
    terms = np.array([signal, signal * (offsets - middle)])
    filters = terms.conj() * weights / (np.abs(terms) ** 2 @ weights)[:, None]
    level, slope = filters @ channels.T
    leftovers = np.sum(np.abs(channels - np.column_stack([level, slope]) @ terms) ** 2, axis=0)
    by_chance = np.abs(filters[1]) ** 2 @ leftovers * len(signal) / (len(signal) - 2)
    share = max(1 - SLOPE_BY_CHANCE * by_chance / (np.vdot(slope, slope).real + 1e-300), 0)
    return level + share * slope * (1j - middle)


def reweighted(peak: Peak) -> Peak:
    """The peak's frequency and damping when loud moments count no more than they should."""
    if not peak.bursty:
        return peak
    if peak.loads < FEW_LOADS:  # nothing to weigh; and for a lone decay, the SSI's damping is exact
        best = peak.start if peak.start.half_width > 1 and peak.rings_down() else peak.candidate
        return replace(peak, candidate=replace(peak.candidate, half_width=best.half_width))
    response, candidate, first = peak.response, peak.candidate, int(peak.response.edges[0])
    own, rest = response.by_line(peak.own), response.by_line(peak.total - peak.own)
    (centre, log_width), stds = bursts.weighted_pole(
        response.signal, own, rest, peak.own_centre - first, candidate.half_width
    )
    # A few loud events leave the sandwich estimate too small by about the error under a steady load.
    steady = np.array([peak.frequency_std, peak.log_damping_std]) / math.sqrt(peak.burstiness)
    frequency_std, log_damping_std = np.hypot(stds * math.sqrt(peak.misfit), steady)
    candidate = replace(candidate, frequency=float(first + centre), half_width=math.exp(log_width))
    return replace(peak, candidate=candidate, frequency_std=frequency_std, log_damping_std=log_damping_std)

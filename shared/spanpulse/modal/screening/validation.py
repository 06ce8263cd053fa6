"""The tests that a fitted peak must pass. Evidence is counted in standard deviations."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft

from spanpulse.arrays import Floats, Mask
from spanpulse.modal.candidate import MOST_DAMPING, SAME_SHAPE, PairwiseComparison, RejectionReason
from spanpulse.modal.peaks.peak import LEAST_SIGNIFICANCE, Peak
from spanpulse.modal.shapes import mac

LEAST_PROMINENCE = 2.5
TALL = 20  # times the ground on both sides: a peak, even if its top has too few lines to prove it
SIGNIFICANCE_FOR_CHANNELS = 1.3  # per root of their number
USUAL_DAMPING = 0.02
HUMP = 0.05  # a damping ratio above which a peak must have a mode's very form
SIGNIFICANCE_FOR_DAMPING = (
    80  # per unit of damping above the usual: a broad hump may be the load's own colour
)
LINES_TO_SHOW_HEIGHT = 30
LEAKAGE_ENERGY = 0.02
LEAKAGE_COHERENCE = 0.6
MOST_SHIFT = 0.03  # of a mode's frequency, within a record
SEGMENTS = 8


def fault(peak: Peak, channels: int) -> RejectionReason | None:
    if peak.significance < significance_needed(peak, channels):
        return RejectionReason.NOISE
    if peak.candidate.damping_ratio > MOST_DAMPING:
        return RejectionReason.DAMPING
    suspect = peak.strayed or peak.candidate.damping_ratio > HUMP
    if suspect and not peak.fits_well and peak.height < TALL:
        return RejectionReason.NO_PEAK
    dispersion = peak.misfit * (1 if peak.fits_well else peak.burstiness)
    falls_both_ways = peak.prominence > LEAST_PROMINENCE * math.sqrt(dispersion)
    return None if falls_both_ways or (peak.fits_well and peak.height > TALL) else RejectionReason.NO_PEAK


def repeats(number: int, sound: Mask, peaks: Sequence[Peak], pairs: PairwiseComparison) -> bool:
    """Whether one of the peaks is a ``sound`` one seen again."""
    peak = peaks[number]
    if (pairs.inseparable[number] & sound).any():
        return True
    near = np.abs(pairs.frequencies / peak.candidate.frequency - 1) < MOST_SHIFT
    alike = np.flatnonzero(sound & near & (pairs.mac[number] >= SAME_SHAPE)).tolist()
    on_top = np.flatnonzero(sound & pairs.overlapping(1 if peak.strayed else 0.4)[number]).tolist()
    return any(_alternate(peak, peaks[n]) for n in alike) or any(_leaks(peak, peaks[n]) for n in on_top)


def _leaks(peak: Peak, original: Peak) -> bool:
    """Whether a peak is only another's leak through a filter that should have blocked it."""
    faint = peak.energy < LEAKAGE_ENERGY * original.energy
    return peak.strayed or faint or _coherence(peak, original) > LEAKAGE_COHERENCE


def _alternate(one: Peak, other: Peak) -> bool:
    """Whether two peaks of one shape are one mode whose frequency moved: they are never there at once."""
    if min(one.candidate.half_width, other.candidate.half_width) < SEGMENTS / 4:
        return False  # a narrower peak decays too seldom for its segments to mean anything
    return mac(_power_by_segment(one), _power_by_segment(other)) < 0.25


def _power_by_segment(peak: Peak) -> Floats:
    power = np.abs(fft.ifft(peak.response.signal * peak.share_by_line(peak.own))) ** 2
    return np.array([segment.sum() for segment in np.array_split(power, SEGMENTS)])


def significance_needed(peak: Peak, channels: int) -> float:
    """More than the search over frequencies, widths and shapes would find in noise.

    In its best direction, noise shows the largest eigenvalue of a random matrix, which grows as √channels.
    A peak too high for that to explain needs only the evidence that a single channel would.
    """
    lines = max(math.pi * peak.candidate.half_width / peak.burstiness, 1)
    highest_in_noise = (1 + (math.sqrt(channels) + 2) / math.sqrt(lines)) ** 2
    ground_is_known = len(peak.response.signal) >= min(4 * channels, LINES_TO_SHOW_HEIGHT)
    is_high = ground_is_known and peak.height > 2 * highest_in_noise
    for_channels = 0 if is_high else SIGNIFICANCE_FOR_CHANNELS * (math.sqrt(channels) - 1)
    for_breadth = SIGNIFICANCE_FOR_DAMPING * max(peak.candidate.damping_ratio - USUAL_DAMPING, 0)
    return LEAST_SIGNIFICANCE + for_channels + for_breadth


def _coherence(one: Peak, other: Peak) -> float:
    first, last = (
        max(one.response.edges[0], other.response.edges[0]),
        min(one.response.edges[-1], other.response.edges[-1]),
    )
    mine, theirs = (
        slice(first - response.edges[0], last - response.edges[0])
        for response in (one.response, other.response)
    )
    gain = one.share_by_line(one.own)[mine]
    return mac(gain * one.response.signal[mine], gain * other.response.signal[theirs])

"""The tests that a fitted peak must pass. Evidence is counted in standard deviations."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft

from spanpulse.arrays import Floats, Mask
from spanpulse.modal.candidate import MOST_DAMPING, SAME_SHAPE, RejectionReason, Relations
from spanpulse.modal.peaks.peak import LEAST_SIGNIFICANCE, Peak
from spanpulse.modal.shapes import mac

LEAST_PROMINENCE = 2.5
TALL = 20  # times the ground on both sides: a peak, even if its top has too few lines to prove it
DOUBT_OF_CHANNELS = 1.3  # per root of their number
USUAL_DAMPING = 0.02
HUMP = 0.05  # a damping ratio above which a peak must have a mode's very form
DOUBT_OF_BREADTH = 80  # per unit of damping above the usual: a broad hump may be the load's own colour
LINES_TO_SHOW_HEIGHT = 30
ECHO_ENERGY = 0.02
ECHO_COHERENCE = 0.6
MOST_SHIFT = 0.03  # of a mode's frequency, within a record
SPELLS = 8


def fault(peak: Peak, channels: int) -> RejectionReason | None:
    if peak.significance < significance_needed(peak, channels):
        return RejectionReason.NOISE
    if peak.candidate.damping_ratio > MOST_DAMPING:
        return RejectionReason.DAMPING
    suspect = peak.strayed or peak.candidate.damping_ratio > HUMP
    if suspect and not peak.fits_well and peak.height() < TALL:
        return RejectionReason.NO_PEAK
    doubt = peak.misfit * (1 if peak.fits_well else peak.burstiness)
    falls_both_ways = peak.prominence() > LEAST_PROMINENCE * math.sqrt(doubt)
    return None if falls_both_ways or (peak.fits_well and peak.height() > TALL) else RejectionReason.NO_PEAK


def repeats(number: int, sound: Mask, peaks: Sequence[Peak], relations: Relations) -> bool:
    """Whether one of the peaks is a ``sound`` one seen again."""
    peak = peaks[number]
    if (relations.inseparable[number] & sound).any():
        return True
    near = np.abs(relations.frequencies / peak.candidate.frequency - 1) < MOST_SHIFT
    alike = np.flatnonzero(sound & near & (relations.likeness[number] >= SAME_SHAPE)).tolist()
    on_top = np.flatnonzero(sound & relations.overlapping(1 if peak.strayed else 0.4)[number]).tolist()
    return any(_take_turns(peak, peaks[n]) for n in alike) or any(_leaks(peak, peaks[n]) for n in on_top)


def _leaks(peak: Peak, original: Peak) -> bool:
    """Whether a peak is only another's leak into a beam that should have blocked it."""
    faint = peak.energy < ECHO_ENERGY * original.energy
    return peak.strayed or faint or _coherence(peak, original) > ECHO_COHERENCE


def _take_turns(one: Peak, other: Peak) -> bool:
    """Whether two peaks of one shape are one mode whose frequency moved: they are never there at once."""
    if min(one.candidate.half_width, other.candidate.half_width) < SPELLS / 4:
        return False  # a narrower peak decays too seldom for its spells to mean anything
    return mac(_power_by_spell(one), _power_by_spell(other)) < 0.25


def _power_by_spell(peak: Peak) -> Floats:
    power = np.abs(fft.ifft(peak.beam.signal * peak.share_by_line(peak.own))) ** 2
    return np.array([spell.sum() for spell in np.array_split(power, SPELLS)])


def significance_needed(peak: Peak, channels: int) -> float:
    """More than the search over frequencies, widths and shapes would find in noise.

    In its best direction, noise shows the largest eigenvalue of a random matrix, which grows as √channels.
    A peak too high for that to explain needs only the evidence that a single channel would.
    """
    lines = max(math.pi * peak.candidate.half_width / peak.burstiness, 1)
    highest_in_noise = (1 + (math.sqrt(channels) + 2) / math.sqrt(lines)) ** 2
    ground_is_known = len(peak.beam.signal) >= min(4 * channels, LINES_TO_SHOW_HEIGHT)
    towers = ground_is_known and peak.height() > 2 * highest_in_noise
    for_channels = 0 if towers else DOUBT_OF_CHANNELS * (math.sqrt(channels) - 1)
    for_breadth = DOUBT_OF_BREADTH * max(peak.candidate.damping_ratio - USUAL_DAMPING, 0)
    return LEAST_SIGNIFICANCE + for_channels + for_breadth


def _coherence(one: Peak, other: Peak) -> float:
    first, last = max(one.beam.edges[0], other.beam.edges[0]), min(one.beam.edges[-1], other.beam.edges[-1])
    mine, theirs = (slice(first - beam.edges[0], last - beam.edges[0]) for beam in (one.beam, other.beam))
    gain = one.share_by_line(one.own)[mine]
    return mac(gain * one.beam.signal[mine], gain * other.beam.signal[theirs])

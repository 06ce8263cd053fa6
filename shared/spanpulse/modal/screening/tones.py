"""Telling machinery and hum from modes.

A lightly damped mode and a tone whose phase wanders can have the same spectrum. They differ in time: random
load moves a mode's amplitude as much as its phase, while a tone keeps its amplitude.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft

from spanpulse.arrays import Floats
from spanpulse.modal.candidate import SAME_SHAPE, RejectionReason
from spanpulse.modal.peaks.peak import Peak
from spanpulse.modal.spectra.spectrum import TAPERED_SHARE, Spectrum

LEAST_DAMPING = 0.0002  # of any structure
LIGHT_DAMPING = 0.0005  # of any but cables
STEADY = 0.5  # halfway from a tone's unsteadiness, 0, to a mode's, 1
CONSTANT = 0.025  # an unsteadiness that a mode seldom has even for one decay time
UNRESOLVED = 0.1  # lines: a record cannot tell a narrower half-width from this
MOST_DRIFT = 0.01  # of a machine's speed, within a record
BY_CHANCE = 0.05


def tones_among(peaks: Sequence[Peak], spectrum: Spectrum) -> dict[Peak, RejectionReason]:
    """The peaks that are no modes, because they are tones or belong to one."""
    tones = sorted((peak for peak in peaks if is_tone(peak, spectrum)), key=lambda peak: -peak.energy)
    found = {
        tone: RejectionReason.SIDEBAND
        if any(_sideband(tone, louder) for louder in tones[:rank])
        else RejectionReason.TONE
        for rank, tone in enumerate(tones)
    }
    for peak in peaks:
        in_series = peak not in found and any(_whole_ratio(peak, tone) for tone in tones)
        if in_series and _may_be_tone(peak, spectrum):
            found[peak] = RejectionReason.HARMONIC
    return found


def is_tone(peak: Peak, spectrum: Spectrum) -> bool:
    candidate, counts = peak.candidate, peak.response.counts
    damping = max(candidate.half_width, UNRESOLVED) / candidate.frequency
    if damping < LEAST_DAMPING:
        return True
    if peak.fits_well and _is_leakage(peak):
        return False
    # A mode that decays only a few times within the record may look steady by chance.
    decays = 2 * np.pi * max(candidate.half_width, 2 * LIGHT_DAMPING * candidate.frequency)
    steady = min(max(np.exp(-3.5 * np.sqrt(2 / decays) - 1 / decays), CONSTANT), STEADY)
    amplitude_variance, amplitude_rate = _unsteadiness(peak, peak.own, spectrum)
    keeps_amplitude = amplitude_variance < (STEADY if damping < LIGHT_DAMPING else steady)
    if keeps_amplitude or (amplitude_rate < steady and amplitude_variance < (1 + STEADY) / 2):
        return True
    if candidate.damping_ratio > MOST_DRIFT / 2 or peak.others @ counts < 0.2 * peak.own @ counts:
        return False
    # A tone whose speed drifts leaves several peaks. Together they are steadier than without any one.
    together, _ = _unsteadiness(peak, peak.own + peak.others, spectrum)
    return together < min(0.6 * STEADY, steady) and together < _unsteadiness(peak, peak.others, spectrum)[0]


def _is_leakage(peak: Peak) -> bool:
    """Whether the peak's signal is mostly a neighbour's, which would lend it its steadiness."""
    response, candidate = peak.response, peak.candidate
    power = response.power * response.counts * (peak.own / peak.total) ** 2
    centre = power @ (response.edges[1:] + response.edges[:-1] - 1) / (2 * power.sum() + 1e-300)
    return abs(centre - candidate.frequency) > 3 * candidate.half_width + 3


def _unsteadiness(peak: Peak, part: Floats, spectrum: Spectrum) -> tuple[float, float]:
    """Of a part of the peak's signal: the relative variance of its power, and how fast its amplitude changes
    compared with its phase. Both are 1 for a mode under steady random load."""
    lines = peak.response.signal * peak.share_by_line(part)
    power, offsets = np.abs(lines) ** 2, np.arange(len(lines))
    signal, speed = fft.ifft([lines, lines * (offsets - power @ offsets / (power.sum() + 1e-300))])
    if (whole := spectrum.whole_at(len(lines))).mean() > 0.25:
        signal, speed = signal[whole], speed[whole]
    power = np.abs(signal) ** 2 + 1e-150
    change = speed * signal.conj()
    return power.var() / power.mean() ** 2, np.sum(change.imag**2 / power) / (
        np.sum(change.real**2 / power) + 1e-300
    )


def _whole_ratio(peak: Peak, tone: Peak) -> bool:
    """Whether one lies at a whole multiple of the other, more exactly than chance would put it there."""
    lower, higher = sorted([peak.candidate.frequency, tone.candidate.frequency])
    order = round(higher / lower)
    spread = math.hypot(*(each.frequency_std / each.candidate.frequency for each in (peak, tone)))
    return order >= 2 and abs(higher / lower - order) < min(
        order * (3 * spread + LIGHT_DAMPING), BY_CHANCE / 2
    )


def _may_be_tone(peak: Peak, spectrum: Spectrum) -> bool:
    """A mode may lie on a multiple by chance, so a harmonic must also be sharp, and steady or very sharp."""
    damping = peak.candidate.damping_ratio
    if damping * math.exp(-2 * peak.log_damping_std) > 2 * LIGHT_DAMPING:
        return False
    return damping < 2 * LIGHT_DAMPING or _unsteadiness(peak, peak.own, spectrum)[0] < STEADY


def _sideband(peak: Peak, louder: Peak) -> bool:
    apart = abs(peak.candidate.frequency / louder.candidate.frequency - 1)
    alike = peak.candidate.mac(louder.candidate) > SAME_SHAPE
    if peak.energy < 0.01 * louder.energy:
        leaks = alike and apart * louder.candidate.frequency < 1 / TAPERED_SHARE
        return leaks or apart < 2 * MOST_DRIFT
    return alike and (apart < MOST_DRIFT or peak.candidate.distance(louder.candidate) < 2)

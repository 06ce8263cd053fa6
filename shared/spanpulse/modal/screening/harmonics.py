"""Harmonics whose frequency wanders, as a rotor's do, or as a rattle's follow the mode that drives it.

Such a peak is as broad as a mode, and its amplitude may swell and fade like one. But its phase stays n times
that of its fundamental, while the phases of a cable's modes drift apart, however whole their ratios are.
"""

from collections.abc import Container, Sequence

import numpy as np
from scipy import fft

from spanpulse.arrays import Complexes
from spanpulse.modal.peaks.peak import Peak

HIGHEST_ORDER = 8
REACH = 6  # half-widths to each side
FEWEST_LINES = 6  # over which unrelated phases would spread: narrower peaks keep step by chance
LOCKED = 12  # times the mean of those lines and their mirrors, which chance gives once in 4,000 times
LEAST_SHARE = 0.4  # of a perfect lock's spike: a true mode may carry a little of another's harmonic


def locked_harmonics(peaks: Sequence[Peak], tones: Container[Peak]) -> list[Peak]:
    """The peaks that are no ``tones`` themselves, and keep step with a lower one."""
    return [peak for peak in peaks if peak not in tones and any(_follows(peak, other) for other in peaks)]


def _follows(peak: Peak, fundamental: Peak) -> bool:
    """With phases φ and φ₁, the spectrum of exp(i(φ − nφ₁)) has a spike at 0 if they are locked."""
    high, low = peak.candidate, fundamental.candidate
    order = round(high.frequency / low.frequency)
    spread = int(high.half_width + order * low.half_width)
    covers_multiple = abs(high.frequency - order * low.frequency) < high.half_width
    is_broader = high.half_width > low.half_width  # a harmonic wanders n times as far
    if not (2 <= order <= HIGHEST_ORDER and covers_multiple and is_broader and spread >= FEWEST_LINES):
        return False
    (first, own_lines), (lower_first, lower_lines) = _own_lines(peak), _own_lines(fundamental)
    size = fft.next_fast_len(max(len(own_lines), len(lower_lines), 4 * spread))
    own, lower = fft.ifft(own_lines, size), fft.ifft(lower_lines, size)
    sizes = np.abs(lower) + 1e-30
    difference = own * sizes * (lower.conj() / sizes) ** order  # loud moments count most
    power, zero = np.abs(fft.fft(difference)) ** 2, order * lower_first - first
    near = power.take(zero + np.arange(-spread, spread + 1), mode="wrap")
    spike, others = near[spread], np.delete(near, spread)
    return bool(spike > LOCKED * others.mean() and spike > LEAST_SHARE * np.abs(difference).sum() ** 2)


def _own_lines(peak: Peak) -> tuple[int, Complexes]:
    """The number of the first line near a peak, and the peak's part in the lines from there on."""
    start, reach = int(peak.response.edges[0]), REACH * (peak.candidate.half_width + 1)
    low, high = (max(round(peak.candidate.frequency + side * reach) - start, 0) for side in (-1, 1))
    lines = peak.response.signal * peak.share_by_line(peak.own)
    return start + low, lines[low : high + 1].astype(complex)

"""Harmonics whose frequency wanders, as a rotor's do, or as a rattle's follow the mode that drives it.

Such a peak is as broad as a mode, and its amplitude may swell and fade like one. But its phase stays n times
that of its fundamental, while the phases of a cable's modes drift apart, however whole their ratios are.
"""

from collections.abc import Container, Sequence

import numpy as np
from scipy import fft

from spanpulse.modal.peak import Peak

HIGHEST_ORDER = 8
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
    is_multiple = 2 <= order <= HIGHEST_ORDER and abs(high.frequency - order * low.frequency) < spread
    if not is_multiple or spread < FEWEST_LINES:
        return False
    size = fft.next_fast_len(2 * max(len(peak.beam.signal), len(fundamental.beam.signal)))
    own, lower = (fft.ifft(p.beam.signal * p.share_by_line(p.own), size) for p in (peak, fundamental))
    difference = own * np.abs(lower) * np.exp(-1j * order * np.angle(lower))  # loud moments count most
    power = np.abs(fft.fft(difference)) ** 2
    zero = order * fundamental.beam.edges[0] - peak.beam.edges[0]
    near = power.take(zero + np.arange(-spread, spread + 1), mode="wrap")
    spike, others = near[spread], np.delete(near, spread)
    return bool(spike > LOCKED * others.mean() and spike > LEAST_SHARE * np.abs(difference).sum() ** 2)

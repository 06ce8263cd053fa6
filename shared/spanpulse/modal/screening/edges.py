"""What a shaker's band or a filter does to a spectrum, and no structure can."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spanpulse.modal.candidate import Candidate
from spanpulse.modal.spectra.lines import Lines, band_powers, power_of
from spanpulse.modal.spectra.spectrum import Spectrum

STEP = 0.01  # of the frequency
FEWEST_LINES = 10  # in a step
LEVEL, FALL, FOOT = 16, 2, 8  # steps
CLIFF = 6  # times the power
MANY_CHANNELS = 6
MOST_BEYOND = 0.1  # of the record's power

BROAD = 0.025  # a damping ratio: no usual filter has a sharper corner
TAIL = 1.4, 1.8  # times the frequency, or that much below it


def upper_edge(spectrum: Spectrum) -> float:
    """The line at which a shaker's band or a steep filter ends, or infinity.

    There the channels' geometric mean falls from a long level and stays down, and little power lies beyond.
    The flank of a resonance is as steep, but has no level before it. An antiresonance is one channel's own,
    so with few channels the fall must be a filter's: far deeper, and for good.
    """
    lines = spectrum.lines
    edges = np.exp(np.arange(math.log(FEWEST_LINES / STEP), math.log(lines.shape[1]), STEP)).astype(int)
    if len(edges) <= LEVEL + FALL + FOOT + 1:
        return math.inf
    sums = band_powers(lines, np.r_[0, edges])
    mean = np.log(sums[:, 1:-1] / np.diff(edges) + 1e-30).mean(axis=0)
    levels = sliding_window_view(mean[: -FALL - FOOT], LEVEL).min(axis=1)
    feet = sliding_window_view(mean[LEVEL + FALL :], FOOT).max(axis=1)
    scales = np.ones(len(lines)) if spectrum.projection else spectrum.scales
    power = (scales / scales.max()) ** 2 @ sums
    plateaus = sliding_window_view(mean[LEVEL - FOOT : -FALL - FOOT], FOOT)
    sheer = (plateaus.min(axis=1) - feet > math.log(CLIFF)) & (np.ptp(plateaus, axis=1) < math.log(CLIFF))
    for at in np.flatnonzero(sheer & (levels - feet > math.log(CLIFF / 2))) + LEVEL:
        for_good = mean[at + FALL + FOOT - 1 :].max() < levels[at - LEVEL] - 3 * math.log(CLIFF)
        little_beyond = power[at + FALL + 1 :].sum() < MOST_BEYOND * power.sum()
        if (for_good or len(lines) >= MANY_CHANNELS) and little_beyond:
            return float(edges[at])
    return math.inf


def is_corner(peak: Candidate, lines: Lines) -> bool:
    """Whether a broad peak is the corner of a filter: on one side, it falls further than a resonance can.

    Over ``TAIL``, a resonance keeps between 1.5 ζ² and 10 ζ² of its top, as it is seen in displacement or in
    acceleration. A corner keeps far less on one side, and more on the other.
    """
    if peak.damping_ratio < BROAD or TAIL[0] * peak.frequency > lines.shape[1] - FEWEST_LINES:
        return False

    def power(low: float, high: float) -> float:
        return float(np.mean(power_of(lines[:, int(low) : int(high) + 1]).mean(axis=1) / peak.levels**2))

    top = power(peak.frequency - peak.half_width, peak.frequency + peak.half_width) * peak.damping_ratio**2
    below = power(peak.frequency / TAIL[1], peak.frequency / TAIL[0])
    above = power(peak.frequency * TAIL[0], peak.frequency * TAIL[1])
    return min(below, above) < 0.5 * top and max(below, above) > 20 * top

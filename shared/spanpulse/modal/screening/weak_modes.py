"""Which peaks an engineer can rely on. The others are weak modes, each with its ``WeakReason``.

Under a steady load, and where the fitted model holds, the likelihood's evidence is enough. Under traffic or
gusts it is not: a few loads leave dozens of sharp peaks that the next few will not. A peak must then stand
clear of the other shapes at its frequency, and so must its neighbours.
"""

from collections.abc import Mapping
from enum import StrEnum
from statistics import median

from spanpulse.modal.candidate import Candidate
from spanpulse.modal.mode import Mode
from spanpulse.modal.peaks.peak import HIGH_SIGNIFICANCE, NOTABLE_MISFIT, Peak
from spanpulse.modal.screening.dominance import Dominance
from spanpulse.modal.screening.edges import is_corner
from spanpulse.modal.screening.modal_density import in_dense_regions
from spanpulse.modal.screening.validation import HUMP, significance_needed
from spanpulse.modal.spectra.lines import Lines

STEADY_LOAD = 1.25  # an unsteadiness that a steady load does not reach by chance
MOST_SHAPE_ERROR = 0.05  # two windows then differ by 1 − MAC = 0.1: half of what still counts as one shape
SMALL_SHAPE_ERROR = 0.01  # too small to make a real shape look complex
DOMINANT = 10  # times the power of the second shape, or 10 dB
FAR_DOMINANT = 100  # or 20 dB, which counts however dense the neighbours are
LEAST_COLLINEARITY = 0.7  # a usual limit for the MPC
MOST_FREQUENCY_ERROR = 0.01  # two windows then agree within 2 % five times in six


class WeakReason(StrEnum):
    UNCERTAIN_SHAPE = "its shape is too uncertain to be recognised again"
    CROWDED = "the spectrum is too crowded here for so unsteady a load"
    BEYOND_EDGE = "it lies at or beyond the frequency where the load or a filter ends"
    CORNER = "it has the form of a filter's corner"
    HUMP = "it is broad and ill defined, as a peak of the load itself may be"
    POOR_FIT = "it does not have the form of a resonance, and other shapes move at its frequency"
    CLIPPING = "it comes from an impact that was clipped, and does not ring on"
    HARMONIC = "it is a harmonic of a lower peak, and no resonance of its own"
    ONLY_IN_DECAY = "it shows in the decay after the load stopped, but not under the load"
    COMPLEX = "its shape is far from real, as a mixture of modes is"
    UNCERTAIN_FREQUENCY = "its frequency is uncertain by more than 1 %"


def weak_before_fitting(
    dominances: Mapping[Candidate, Dominance], edge: float
) -> dict[Candidate, WeakReason]:
    """``edge`` is the line at which the load or a filter ends."""
    reasons, dense = {}, in_dense_regions(dominances)
    for candidate, own in dominances.items():
        if candidate.frequency + candidate.half_width > edge:
            reasons[candidate] = WeakReason.BEYOND_EDGE
        elif candidate in dense and candidate.unsteadiness > STEADY_LOAD and own.over_second < FAR_DOMINANT:
            reasons[candidate] = WeakReason.CROWDED
        elif own.shape_error > MOST_SHAPE_ERROR:
            reasons[candidate] = WeakReason.UNCERTAIN_SHAPE
    return reasons


def weak_after_fitting(
    modes: Mapping[Peak, Mode], dominances: Mapping[Candidate, Dominance], lines: Lines
) -> dict[Peak, WeakReason]:
    # Sensors whose clocks differ make even the clearest shapes complex, so those set the standard.
    clearest = [
        mode.collinearity for peak, mode in modes.items() if dominances[peak.start].over_second > DOMINANT
    ]
    least_collinearity = LEAST_COLLINEARITY * (median(clearest) if clearest else 1)
    reasons = {}
    for peak, mode in modes.items():
        if is_corner(peak.candidate, lines):
            reasons[peak] = WeakReason.CORNER
        elif _is_hump(peak, len(lines)):
            reasons[peak] = WeakReason.HUMP
        elif reason := _reason_of_mixing(
            peak, dominances[peak.start], mode.collinearity < least_collinearity
        ):
            reasons[peak] = reason
    return reasons


def _is_hump(peak: Peak, channels: int) -> bool:
    """Weighting the loads may have made a peak far broader than it was when it was tested."""
    adrift = peak.strayed and peak.frequency_std > MOST_FREQUENCY_ERROR * peak.candidate.frequency
    faint = peak.significance < significance_needed(peak, channels)
    return peak.candidate.damping_ratio > HUMP and (faint or adrift)


def _reason_of_mixing(peak: Peak, dominance: Dominance, is_complex: bool) -> WeakReason | None:
    """A peak that is alone at its frequency, or one of a lone pair, has nothing else mixed into it."""
    if dominance.over_second > DOMINANT or dominance.over_third > FAR_DOMINANT:
        return None
    if peak.frequency_std > MOST_FREQUENCY_ERROR * peak.candidate.frequency:
        return WeakReason.UNCERTAIN_FREQUENCY
    fits = peak.misfit < NOTABLE_MISFIT
    if not fits and peak.significance < HIGH_SIGNIFICANCE and dominance.over_third < 3 * DOMINANT:
        return WeakReason.POOR_FIT
    well_known = fits and peak.start.unsteadiness <= STEADY_LOAD and dominance.shape_error < SMALL_SHAPE_ERROR
    return WeakReason.COMPLEX if is_complex and not well_known else None

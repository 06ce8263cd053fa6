"""Which candidates are real, at the cost of few fits.

Those without a peak, and repeats, go first. Those that would only be weak modes are not fitted, though they
are allowed for in their neighbours' fits. A marginal one is then tested beside those that rank above it, so
that it cannot spoil a true one's fit. The rest are fitted beside one another, and any that add nothing are
dropped.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanpulse.modal.candidate import Candidate, PairwiseComparison, RejectionReason
from spanpulse.modal.peaks.fitting import PeakFitter
from spanpulse.modal.peaks.modal_filter import ModalResponse, shape_in
from spanpulse.modal.peaks.peak import LEAST_SIGNIFICANCE, Peak
from spanpulse.modal.screening import validation
from spanpulse.modal.screening.tones import MOST_DRIFT, is_tone
from spanpulse.modal.spectra.spectrum import Spectrum

LEAST_CONTRAST = 4.0  # standard deviations
PLAIN = 10  # standard deviations
SHARP = 0.002  # a damping ratio that the SSI's short lags cannot measure
FEW_LINES = 2.5
STABLE = 0.8  # of the orders
MOST_ROUNDS = 4  # of fitting and dropping; later ones change little
NEAR = 3  # times the distance at which two peaks' half-power points touch

Rejections = list[tuple[Candidate, RejectionReason]]


@dataclass(frozen=True)
class Selection:
    """The fitted ``peaks``; the ``unfitted`` ones with their responses; and the rest with their reasons."""

    peaks: list[Peak]
    unfitted: dict[Candidate, ModalResponse]
    rejections: Rejections


def select(
    candidates: Sequence[Candidate], weak: Mapping[Candidate, object], spectrum: Spectrum
) -> Selection:
    fitter = PeakFitter(spectrum.lines)
    screened, rejections = _screen(candidates, weak, fitter)
    ranked = [candidate for candidate in screened if candidate not in weak]
    unfitted = {candidate: fitter.response(candidate) for candidate in screened if candidate in weak}
    fitter.admit(ranked, background=list(unfitted))

    marginal = {
        c: ranked[:n] for n, c in enumerate(ranked) if _is_marginal(c, ranked[:n], fitter.response(c))
    }
    trials = fitter.deviances(marginal)
    faults = {c: RejectionReason.NOISE for c, deviance in trials.items() if deviance < LEAST_SIGNIFICANCE**2}
    for number in itertools.count(1):
        rejections += faults.items()
        ranked = [candidate for candidate in ranked if candidate not in faults]
        peaks = fitter.best_fit({c: ranked[:n] + ranked[n + 1 :] for n, c in enumerate(ranked)})
        faults = _faults(peaks, spectrum)
        spared = _masked(faults, peaks)
        if not faults or number == MOST_ROUNDS or (number > 1 and not spared and not _disturb(faults, peaks)):
            break
        faults = {candidate: reason for candidate, reason in faults.items() if candidate not in spared}
    kept = [peak for candidate, peak in peaks.items() if candidate not in faults]
    return Selection(kept, unfitted, [*rejections, *faults.items()])


def _screen(
    candidates: Sequence[Candidate], weak: Mapping[Candidate, object], fitter: PeakFitter
) -> tuple[list[Candidate], Rejections]:
    """The candidates that have a peak, best first. Overlapping bands and split poles give one peak twice."""
    scores = {candidate: _score(candidate, fitter.response(candidate)) for candidate in candidates}
    rejections: Rejections = [
        (candidate, RejectionReason.NOISE) for candidate, score in scores.items() if not score
    ]
    ranked = sorted((c for c in candidates if scores[c]), key=lambda c: (c in weak, -scores[c]))
    kept = [ranked[n] for n in PairwiseComparison(ranked).distinct()]
    return kept, rejections + [
        (candidate, RejectionReason.REPEAT) for candidate in ranked if candidate not in kept
    ]


def _score(candidate: Candidate, response: ModalResponse) -> float:
    """High for a clear, stable peak that has the candidate's own shape; 0 for none, or an unstable shoulder.

    Breadth counts against it, since a broad candidate borrows the contrast of any narrow peak inside it.
    """
    contrasts = response.own_contrasts
    wider = max(SHARP * candidate.frequency, FEW_LINES)
    if max(contrasts) < LEAST_CONTRAST and candidate.half_width < wider:
        contrasts = response.contrasts(replace(candidate, half_width=wider))
    shoulder = min(contrasts) < validation.LEAST_PROMINENCE
    if max(contrasts) < LEAST_CONTRAST or (shoulder and 0 < candidate.stability < STABLE):
        return 0.0
    purity = candidate.mac(replace(candidate, shape=shape_in(response, candidate)))
    contrast = max(sum(contrasts), 1) / (candidate.half_width + 1) ** 0.3
    return contrast * (0.5 + candidate.stability) * purity**2


def _is_marginal(candidate: Candidate, higher_ranked: Sequence[Candidate], response: ModalResponse) -> bool:
    overlaps = any(candidate.distance(other) < 2 for other in higher_ranked)
    return overlaps or min(response.own_contrasts) < LEAST_CONTRAST


def _faults(peaks: Mapping[Candidate, Peak], spectrum: Spectrum) -> dict[Candidate, RejectionReason]:
    """The candidates that fail, with the best first."""
    faults: dict[Candidate, RejectionReason] = {}
    ordered = sorted(peaks.values(), key=lambda peak: peak.strayed)
    pairs, sound = PairwiseComparison([peak.candidate for peak in ordered]), np.zeros(len(ordered), bool)
    for n, peak in enumerate(ordered):
        reason = validation.fault(peak, len(spectrum.lines))
        if reason and not _plain_tone(peak, spectrum):
            faults[peak.start] = reason
        elif validation.repeats(n, sound, ordered, pairs):
            faults[peak.start] = RejectionReason.REPEAT
        else:
            sound[n] = True
    return faults


def _plain_tone(peak: Peak, spectrum: Spectrum) -> bool:
    """A tone whose speed drifts fits badly, but must stay, to be reported and to be fitted beside."""
    sharp = peak.candidate.damping_ratio < MOST_DRIFT / 2 and peak.start.distance(peak.candidate) < 1
    return sharp and peak.deviance > PLAIN**2 and is_tone(peak, spectrum)


def _disturb(faults: Mapping[Candidate, RejectionReason], peaks: Mapping[Candidate, Peak]) -> bool:
    """Whether a sound peak was fitted close beside one that has now failed."""
    sound = (peak for candidate, peak in peaks.items() if candidate not in faults)
    return any(
        other in faults and peak.start.distance(other) < NEAR for peak in sound for other in peak.neighbours
    )


def _masked(faults: Mapping[Candidate, RejectionReason], peaks: Mapping[Candidate, Peak]) -> set[Candidate]:
    """Candidates for one mode each make the others look needless, so the best get another fit:
    two of them, in case there is a close pair."""
    order = list(faults)
    spared: set[Candidate] = set()
    for n, candidate in enumerate(order):
        rivals = {other for other in peaks[candidate].neighbours if candidate.distance(other) < NEAR}
        better = sum(candidate.distance(other) < 1 for other in spared)
        if rivals.intersection(order[n + 1 :]) and better < 2:
            spared.add(candidate)
    return spared

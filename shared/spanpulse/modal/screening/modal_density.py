"""Where a spectrum holds more modes than its loads and channels can tell apart.

One peak's own figures scatter so much that it would be listed in one window and not in the next. So a
stretch of the spectrum is judged as a whole.
"""

import math
from collections.abc import Mapping

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.modal.candidate import Candidate
from spanpulse.modal.screening.dominance import Dominance

NEIGHBOURHOOD = math.log(2) / 3  # a third of an octave to each side
CLEAR = 5  # times the power of the third shape, or 7 dB
LARGE_SHAPE_ERROR = 0.025  # half of what one peak may have, since a few loads give it only roughly
PEAKS_TO_CHANGE = 2  # one peak alone neither starts a dense region nor ends it


def in_dense_regions(dominances: Mapping[Candidate, Dominance]) -> set[Candidate]:
    """Those where three shapes are about equally strong, and those in a stretch of uncertain shapes.

    The mean is geometric, and strong peaks count most, so that noise beside a mode does not condemn it.
    """
    candidates = sorted(dominances, key=lambda candidate: candidate.frequency)
    if not candidates:
        return set()
    figures = [
        (c.power, c.over_second, c.over_third, c.shape_error + 1e-9)
        for c in map(dominances.__getitem__, candidates)
    ]
    power, over_second, over_third, shape_errors = np.array(figures).T
    places = np.log([candidate.frequency for candidate in candidates])
    weights = (np.abs(places - places[:, None]) < NEIGHBOURHOOD) * np.sqrt(power)
    weights /= weights.sum(axis=1, keepdims=True)

    overlapping = np.exp(weights @ np.log(over_third)) < CLEAR
    overlapping |= over_third < CLEAR / 2  # a loud tone nearby flatters the mean
    votes = np.clip(np.log(shape_errors / LARGE_SHAPE_ERROR), -1, 1) * np.minimum(over_second, 1)
    return {candidates[n] for n in np.flatnonzero(overlapping | _stretches(votes))}


def _stretches(votes: Floats) -> Mask:
    """The marks with the greatest sum of votes, less a penalty for each change, by Viterbi's method."""
    unmarked, marked, leads = 0.0, -float(PEAKS_TO_CHANGE), []
    for vote in votes.tolist():
        unmarked, marked = (
            max(unmarked, marked - PEAKS_TO_CHANGE),
            max(marked, unmarked - PEAKS_TO_CHANGE) + vote,
        )
        leads.append(marked - unmarked)
    marks = [leads[-1] > 0]
    for lead in reversed(leads[:-1]):
        marks.append(lead > (-PEAKS_TO_CHANGE if marks[-1] else PEAKS_TO_CHANGE))
    return np.array(marks[::-1])

"""Letting a record's modes tell one another how the spectrum is tilted.

A tilt under a peak looks much like a shift of it, so not knowing the tilt costs precision. Where the load has
one colour throughout, the modes agree on it; where it has not, they disagree, and pooling changes little.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spanpulse.modal.peaks.peak import TILT_PRIOR, Peak

LEAST_SPREAD = 0.3


def pooled(peaks: Sequence[Peak]) -> list[Peak]:
    """The peaks as if each had been fitted with a prior tilt from the others, by a random-effects model."""
    if len(peaks) < 3:
        return list(peaks)
    prior_mean, prior_precision = TILT_PRIOR[0], TILT_PRIOR[1] ** -2
    fitted, variances = np.array([(peak.tilt, peak.tilt_variance) for peak in peaks]).T
    evidence = np.maximum(1 / variances - prior_precision, 1e-6)
    tilts = prior_mean + (fitted - prior_mean) / variances / evidence
    precisions = evidence / [peak.burstiness * peak.misfit for peak in peaks]

    scatter = precisions @ (tilts - np.average(tilts, weights=precisions)) ** 2 - (len(peaks) - 1)
    spread = LEAST_SPREAD**2 + max(scatter, 0) / (
        precisions.sum() - precisions @ precisions / precisions.sum()
    )
    weights = 1 / (1 / precisions + spread)  # DerSimonian and Laird's
    others = weights.sum() - weights + prior_precision
    means = (weights @ tilts - weights * tilts + prior_mean * prior_precision) / others
    strengths = np.maximum(1 / (1 / others + spread), prior_precision)

    news = (evidence * tilts + strengths * means) / (evidence + strengths)
    gains = variances - 1 / (evidence + strengths)
    return [_moved(*change) for change in zip(peaks, (news - fitted).tolist(), gains.tolist(), strict=True)]


def _moved(peak: Peak, tilt_change: float, variance_gained: float) -> Peak:
    frequency = peak.candidate.frequency + peak.shift_per_tilt * tilt_change
    variance = peak.frequency_std**2 - peak.shift_per_tilt**2 * variance_gained
    return replace(peak, candidate=replace(peak.candidate, frequency=frequency), frequency_std=variance**0.5)

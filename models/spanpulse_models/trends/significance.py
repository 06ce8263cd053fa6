"""Whether any sensor drifts by more than slow noise could, allowing for having looked at them all.

A sensor's evidence is a Bayes factor for a drift, in which its noise is expected to be like that of the other
sensors, though it may be the one that wanders. A formula can only drift if one of its sensors does, so an
allowance for the number of sensors covers any search among formulas.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logsumexp, softmax

from spanpulse.arrays import Floats
from spanpulse.times import DAY_S, YEAR_S
from spanpulse_models.trends.neighbours import own_parts, without_temperature
from spanpulse_models.trends.noise import NOISE_PRIOR, log_likelihoods
from spanpulse_models.trends.sensors import StandardisedReadings, block_means

LEVEL = 0.05
SHORTEST_RECORD_S = 1.25 * YEAR_S
"""Until the same season has been seen twice, a trend and a yearly cycle are the same thing."""
_FEWEST_MEANS = 24
_MOST_MEANS = 400
_PRIOR_SENSORS = 1.5
"""What is assumed of noise beforehand counts as much as this many sensors."""
_DRIFTING_SENSORS = 0.5
"""How many are expected to drift, while their noise is being learnt."""
_SHARED_DRIFTS = 0.2
"""The share of drifts that are taken to move the neighbours as well."""


class DriftTest:
    """``too_short`` if the record cannot tell ageing from season; every p-value is then 1."""

    def __init__(self, readings: StandardisedReadings) -> None:
        block_s = DAY_S * max(1, math.ceil(np.ptp(readings.time_s) / DAY_S / _MOST_MEANS))
        time_s, means = block_means(readings.time_s, readings.values, block_s)
        seen = np.isfinite(means).any(axis=1)
        self._time_s, self._means = time_s[seen], means[seen]
        self._thermometers = readings.thermometers
        self._evidence = self._weigh(range(len(readings.names)))
        self.too_short = not np.isfinite(self._evidence).any()
        self.strongest = int(self._evidence.argmax())

    def p_values(self, among: Sequence[int] | None = None) -> Floats:
        """For each sensor, with only those ``among`` as neighbours, so that no other can lend it a drift."""
        evidence = self._evidence
        if among is not None and len(among) < len(evidence) and not self.too_short:
            evidence = np.minimum(self._weigh(among), evidence.max())
        return expit(math.log(_critical_factor(len(evidence)) * LEVEL / (1 - LEVEL)) - evidence)

    def _weigh(self, among: Sequence[int]) -> Floats:
        """Log Bayes factors, of a drift against the neighbours or else against the temperature alone."""
        if not _long_enough(self._time_s):
            return np.full(self._means.shape[1], -np.inf)
        thermometers = [sensor for sensor in among if sensor in self._thermometers]
        others = [sensor for sensor in among if sensor not in self._thermometers]
        own = own_parts(self._time_s, self._means[:, list(among)])
        shared = without_temperature(self._means[:, others], self._means[:, thermometers])
        return np.logaddexp(
            self._evidence_in(own, among) + math.log(1 - _SHARED_DRIFTS),
            self._evidence_in(shared, others) + math.log(_SHARED_DRIFTS),
        )

    def _evidence_in(self, parts: Floats, sensors: Sequence[int]) -> Floats:
        evidence, fits = np.full(self._means.shape[1], -np.inf), {}
        for sensor, series in zip(sensors, parts.T, strict=True):
            present = np.isfinite(series)
            if _long_enough(self._time_s[present]) and np.ptp(series[present]) > 0:
                fits[sensor] = log_likelihoods(self._time_s[present], series[present])
        if fits:
            evidence[list(fits)] = _log_bayes_factors(*np.stack(list(fits.values()), axis=1))
        return evidence


def _log_bayes_factors(steady: Floats, drifting: Floats) -> Floats:
    """From log likelihoods, sensors × noise models. Each sensor's prior is learnt from the others."""
    either = np.logaddexp(steady, drifting + math.log(_DRIFTING_SENSORS / len(steady)))
    prior = NOISE_PRIOR
    for _ in range(2):
        plausible = softmax(either + np.log(prior), axis=1)
        prior = _PRIOR_SENSORS * NOISE_PRIOR + (plausible.sum(axis=0) - plausible)
    return logsumexp(drifting, axis=1, b=prior) - logsumexp(steady, axis=1, b=prior)


def _critical_factor(sensors: int) -> float:
    """Reached by chance in ``LEVEL`` of the hardest driftless sets: one random walk among quiet sensors.

    ``benchmarks/trends.py`` measures this. With many sensors it grows in proportion, as Bonferroni's does.
    """
    return 3.5 * (sensors + 25)


def _long_enough(time_s: Floats) -> bool:
    return len(time_s) >= _FEWEST_MEANS and float(np.ptp(time_s)) >= SHORTEST_RECORD_S

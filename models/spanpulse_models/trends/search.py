"""Latent monotonic feature discovery: a beam search for the formula that follows time most closely.

Every extension of the beam is screened in closed form, the best are tuned on a sample of rows, and the best
of those on all rows.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse_models.trends.formula import Formula, FormulaTerm
from spanpulse_models.trends.monotonicity import rank_correlation
from spanpulse_models.trends.screening import Screen
from spanpulse_models.trends.sensors import StandardisedReadings
from spanpulse_models.trends.tuning import FormulaCandidate, Tuner

WORTHWHILE_GAIN = 1e-4
"""In monotonicity. A term or an exponential that gains less is left out."""
_SAMPLE_ROWS = 2000
_SHORTLIST = 300
_STEMS = 100
_score = attrgetter("score")


class _Stem(NamedTuple):
    """A formula without its weights."""

    sensors: tuple[int, ...]
    rates: Floats


_Form = TypeVar("_Form", _Stem, FormulaCandidate)


class Search:
    """Searches one set of readings, again and again among fewer sensors, screening the pairs just once."""

    def __init__(self, readings: StandardisedReadings, terms: int = 2) -> None:
        self.readings, self.terms = readings, terms
        self.sample = readings.values[_spread_sample(readings.values)]
        sensors = len(readings.names)
        bends = [0.4, 1.2] if sensors > 60 else [0.25, 0.5, 1.0, 2.0, 4.0]
        self.rates = np.array([0.0, *bends, *np.negative(bends)])
        self.beam_width, self.finalists = (12, 2) if len(readings.values) > _SAMPLE_ROWS else (32, 4)
        self.screen = Screen(self.sample, self.rates, readings.least_coverage())
        self.singles = [
            FormulaCandidate((sensor,), np.zeros(1), np.array([math.copysign(1, rho)]), abs(rho))
            for sensor, rho in enumerate(map(rank_correlation, readings.values.T))
        ]
        self.stems = [_Stem((sensor,), np.array([rate])) for sensor in range(sensors) for rate in self.rates]
        self.pairs = self._screened(self.stems)

    def best(self, among: Collection[int], including: int | None = None) -> Formula:
        """The most monotonic formula of the sensors ``among``, signed so that it rises."""
        first = among if including is None else [including]
        best = max((self.singles[sensor] for sensor in first), key=_score)
        chosen = [index for index, stem in enumerate(self.stems) if stem.sensors[0] in first]
        stems, fits = [self.stems[index] for index in chosen], self.pairs[chosen]
        for size in range(2, self.terms + 1):
            shortlist = self._shortlist(stems, fits, among, kinds=math.comb(len(among) + size - 1, size))
            if not shortlist:
                break
            beam = self._beam(shortlist)
            winner = self._simplified(max(map(self._polished, beam[: self.finalists]), key=_score))
            best = winner if winner.score > best.score + WORTHWHILE_GAIN else best
            if size < self.terms:
                parents = [winner, *beam, *islice(_varied(shortlist, 1), _STEMS)]
                stems = [_Stem(parent.sensors, parent.rates) for parent in parents]
                fits = self._screened(stems)
        return self._in_units(best)

    def _screened(self, stems: Sequence[_Stem]) -> Floats:
        sensors, rates = np.array([stem.sensors for stem in stems]), np.array([stem.rates for stem in stems])
        return self.screen.extend(sensors, rates)

    def _shortlist(
        self, stems: Sequence[_Stem], fits: Floats, among: Collection[int], kinds: int
    ) -> list[FormulaCandidate]:
        """The extensions that screened best, by their true rank correlation on the sample."""
        fits = np.where(np.isin(range(fits.shape[1]), list(among))[:, None], fits, -1)
        order = np.argsort(-fits, axis=None)[: min(np.count_nonzero(fits >= 0), 100 * _SHORTLIST)]
        extended = (
            _Stem((*stems[stem].sensors, int(sensor)), np.append(stems[stem].rates, self.rates[rate]))
            for stem, sensor, rate in zip(*np.unravel_index(order, fits.shape), strict=True)
        )
        chosen = islice(_varied(extended, max(2, 2 * _SHORTLIST // kinds)), _SHORTLIST)
        return _ranked(Tuner(self.sample, stem.sensors).fitted(stem.rates) for stem in chosen)

    def _beam(self, shortlist: Sequence[FormulaCandidate]) -> list[FormulaCandidate]:
        kinds = len({frozenset(candidate.sensors) for candidate in shortlist})
        starts = islice(_varied(shortlist, max(2, 2 * self.beam_width // kinds)), self.beam_width)
        return _ranked(Tuner(self.sample, start.sensors).tuned(start, 0.3, 25) for start in starts)

    def _polished(self, candidate: FormulaCandidate) -> FormulaCandidate:
        tuner = Tuner(self.readings.values, candidate.sensors)
        if len(tuner.time) <= _SAMPLE_ROWS:
            candidate = tuner.tuned(tuner.tuned(candidate, 0.5, 60), 0.2, 60)
        return tuner.tuned(candidate, 0.05, 20)

    def _simplified(self, candidate: FormulaCandidate) -> FormulaCandidate:
        """With each exponential made linear that earns nothing."""
        tuner, enough = Tuner(self.readings.values, candidate.sensors), candidate.score - WORTHWHILE_GAIN
        terms = np.arange(len(candidate.sensors))
        for straightened in (terms >= 0, *(terms == term for term in terms)):
            if candidate.rates[straightened].any():
                start = replace(candidate, rates=np.where(straightened, 0.0, candidate.rates))
                simpler = tuner.tuned(start, 0.1, 25, keep_linear=True)
                candidate = simpler if simpler.score >= enough else candidate
        return candidate

    def _in_units(self, candidate: FormulaCandidate) -> Formula:
        readings, terms = self.readings, []
        for sensor, rate, weight in zip(candidate.sensors, candidate.rates, candidate.weights, strict=True):
            name, scale = readings.names[sensor], float(readings.scales[sensor])
            if abs(rate) < 1e-3:
                terms.append(FormulaTerm(name, float(weight / scale)))
            else:
                terms.append(
                    FormulaTerm(
                        name, float(weight / rate), float(rate / scale), float(readings.centres[sensor])
                    )
                )
        terms.sort(key=lambda term: (term.rate != 0, term.weight < 0))
        return Formula(tuple(replace(term, weight=term.weight / abs(terms[0].weight)) for term in terms))


def _spread_sample(values: Floats) -> Integers:
    """A row at random from each stretch of the record, and enough rows of each sensor that is seldom read."""
    random = np.random.default_rng(0)

    def spread(rows: Integers, count: int) -> Integers:
        return (
            rows
            if len(rows) <= count
            else rows[((np.arange(count) + random.random(count)) * len(rows) / count).astype(int)]
        )

    present = np.isfinite(values)
    sample = spread(np.flatnonzero(present.any(axis=1)), _SAMPLE_ROWS)
    for column in present.T:
        if column[sample].sum() < _SAMPLE_ROWS / 10:
            sample = np.r_[sample, spread(np.flatnonzero(column), _SAMPLE_ROWS // 5)]
    return np.unique(sample)


def _varied(forms: Iterable[_Form], most: int) -> Iterator[_Form]:
    """At most ``most`` different formulas of any one set of sensors."""
    taken: Counter[frozenset[int]] = Counter()
    seen = set()
    for form in forms:
        if taken[kind := frozenset(form.sensors)] < most:
            terms = frozenset(zip(form.sensors, form.rates, strict=True))
            if terms not in seen and len(terms) == len(form.sensors):
                seen.add(terms)
                taken[kind] += 1
                yield form


def _ranked(candidates: Iterable[FormulaCandidate]) -> list[FormulaCandidate]:
    return sorted(candidates, key=_score, reverse=True)

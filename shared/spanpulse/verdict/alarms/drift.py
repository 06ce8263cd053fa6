"""The slow movement of each target, from the level and the slope of its main view."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle.limits import LEVEL, SLOPE
from spanpulse.incidents import Incident, IncidentKind, Trend
from spanpulse.times import DAY_S, YEAR_S
from spanpulse.verdict import tuning
from spanpulse.verdict.alarms.changes import Changes
from spanpulse.verdict.alarms.episodes import incident_id
from spanpulse.verdict.alarms.open_changes import ChangeState
from spanpulse.verdict.alarms.wording import Wording
from spanpulse.verdict.detection.detector import Detector
from spanpulse.verdict.detection.importance import Importance
from spanpulse.verdict.stored import Array

_RESTATED_S = 14 * DAY_S
"""A trend's notice is brought up to date at least this often."""
_MARK_S = YEAR_S / 4
_MARKS = 5
"""Slopes are kept every quarter for a year, to say whether a trend is speeding up."""
_MOSTLY_PRIOR = 0.5
"""A slope that has kept this share of its prior variance owes more to the prior than to the readings."""


@dataclass(frozen=True)
class Slopes:
    """Each target's slope at a time, and its spread."""

    time_s: float
    per_year: Array
    stds: Array


class Drifts:
    def __init__(
        self, state: ChangeState, detector: Detector, importance: Importance, wording: Wording
    ) -> None:
        self._state, self._detector, self._importance, self._wording = state, detector, importance, wording
        self._limits, self._names = detector.limits, list(detector.limits.targets)
        self._references = self._limits.by_target("reference")
        self._reference_stds = self._limits.by_target("reference_std")
        self._prior_stds = [stream.prior[SLOPE] for stream in self._limits.streams[: len(self._names)]]
        self._certain = float(detector.bank.threshold(tuning.LONGEST_RAMP_S))

    def references(self) -> Floats:
        """The level that counts as no change: the approved reference, and what people have accepted since."""
        references, (start_s, end_s) = self._references.copy(), self._limits.approved_s
        for one in self._state.accepted:
            if one.target in self._names:
                # A reference that reaches past the onset holds that share of the change already.
                share = np.clip(((one.began_s or np.inf) - start_s) / max(end_s - start_s, 1), 0, 1)
                references[self._names.index(one.target)] += share * one.size
        return references

    def slopes(self) -> Slopes:
        return Slopes(self._detector.state.time_s, *self._estimate(SLOPE))

    def marked(self, marks: list[Slopes]) -> list[Slopes]:
        """The baseline's own slope is no mark: the weather model may have taken part of it."""
        due = self._detector.state.time_s - (marks[-1].time_s if marks else self._limits.end_s) >= _MARK_S
        return [*marks, self.slopes()][-_MARKS:] if due else marks

    def trends(self, marks: list[Slopes]) -> list[Trend]:
        now, totals = self.slopes(), self._totals()[0]
        limits = np.copysign(self._importance.drift_limits, now.per_year)
        years = (now.time_s - marks[0].time_s) / YEAR_S if marks else 0.0
        is_first_year = now.time_s - self._limits.start_s < YEAR_S
        trends = []
        for index, name in enumerate(self._names):
            rate, std, total, limit = (float(one[index]) for one in (now.per_year, now.stds, totals, limits))
            is_clear = abs(rate) >= tuning.TREND_Z * std
            is_assumed = std**2 > _MOSTLY_PRIOR * self._prior_stds[index] ** 2
            too_early = bool(is_first_year and is_assumed and not is_clear)
            trend = Trend(name, rate, std, total, limit=limit, too_early=too_early)
            if is_clear and (limit - total) / rate > 0:
                trend = replace(trend, limit_s=now.time_s + (limit - total) / rate * YEAR_S)
            if years * YEAR_S >= _MARK_S:
                gained, spread = rate - marks[0].per_year[index], np.hypot(std, marks[0].stds[index])
                trend = replace(
                    trend, acceleration=float(gained / years), acceleration_std=float(spread / years)
                )
            trends.append(trend)
        return trends

    def review(self, changes: Changes, marks: list[Slopes], left_out: Collection[str]) -> Iterator[Incident]:
        """A drift that has added up, or a frequency's that is faster than ageing, is an incident.

        Any other clear trend is a notice, and so is a total of certainly more than a least change.
        """
        (totals, stds), slopes, importance = self._totals(), self.slopes(), self._importance
        sizes, rates = np.abs(totals), np.abs(slopes.per_year)
        is_frequency = np.isfinite(importance.frequencies)
        has_added_up = sizes - 2 * stds * ~is_frequency >= importance.drift_limits
        outruns_ageing = rates - importance.ageing_per_year >= self._certain * slopes.stds
        pages = (has_added_up | outruns_ageing) & (sizes >= self._certain * stds)
        clear = (rates >= tuning.TREND_Z * slopes.stds) | (sizes - tuning.TREND_Z * stds >= importance.least)
        faded = (rates < (tuning.TREND_Z - 1) * slopes.stds) & (sizes < importance.least)
        for name in [name for name in self._state.drift_notices if name not in self._names]:
            yield replace(self._state.drift_notices.pop(name), closed_s=slopes.time_s)
        noticed = [name in self._state.drift_notices for name in self._names]
        for index in np.flatnonzero(pages | clear | noticed):
            name, change = self._names[index], self._state.changes.get(self._names[index])
            if name in left_out or self._state.is_paged(name):
                continue
            # A frequency's sudden change waits to be told from rain or ice, and so must its total.
            waiting = (
                change is not None and is_frequency[index] and abs(change.size) >= importance.least[index]
            )
            if pages[index] and not waiting:
                yield from changes.raise_drift(
                    name, self._since_s(), float(totals[index]), float(stds[index])
                )
            elif faded[index] and noticed[index]:
                yield replace(self._state.drift_notices.pop(name), closed_s=slopes.time_s)
            elif clear[index] and (noticed[index] or change is None):
                yield from self._notice(name, float(totals[index]), float(stds[index]), marks)

    def _notice(self, name: str, total: float, std: float, marks: list[Slopes]) -> Iterator[Incident]:
        reported, now_s, kind = (
            self._state.drift_notices.get(name),
            self._detector.state.time_s,
            IncidentKind.NOTICE,
        )
        least = self._importance.least[self._names.index(name)]
        is_old = now_s - self._state.drift_reported_s.get(name, now_s) >= _RESTATED_S
        if reported is None or is_old or abs(total - (reported.size or 0)) > max(2 * std, least / 4):
            self._state.drift_reported_s[name] = now_s
            trend = self.trends(marks)[self._names.index(name)]
            evidence = self._wording.trend(trend, self._limits.targets[name].frequency, now_s)
            reported = reported or Incident(
                incident_id(kind, now_s, f"{name} drift"), kind, now_s, self._since_s(), (name,), ""
            )
            self._state.drift_notices[name] = replace(reported, evidence=evidence, size=total, size_std=std)
            yield self._state.drift_notices[name]

    def _since_s(self) -> float:
        return min(self._limits.reference_s, self._detector.state.time_s)

    def _totals(self) -> tuple[Floats, Floats]:
        levels, stds = self._estimate(LEVEL)
        return levels - self.references(), np.hypot(stds, self._reference_stds)

    def _estimate(self, state: int) -> tuple[Floats, Floats]:
        estimate, main = self._detector.state.estimate, slice(len(self._names))
        return estimate.mean[main, state].copy(), np.sqrt(estimate.covariance[main, state, state])

"""What an assessment comes to, in words, tables and JSON: the same for the console and the page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spanpulse.bundle import Manifest
from spanpulse.columns import SCORE, STATE
from spanpulse.errors import InputError
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.times import DAY_S, iso, readable
from spanpulse.verdict.assessment import Assessment
from spanpulse.verdict.drift import Drift, drifts
from spanpulse.verdict.limits import Limits
from spanpulse.verdict.types import Incident, IncidentKind, State
from spanpulse_cloud.pages.listing import Listing
from spanpulse_models.detectors import Detection, detect

_ADVICE = {
    State.ALARM: "Have the structure inspected, unless works or a known event explain the change.",
    State.INSTRUMENT: "Have the instruments checked. The channels that work raise no alarm.",
    State.LEARNING: "The table ends within the baseline. Judge later rows, or end the baseline sooner.",
    State.UNVERIFIED: "The latest rows lack values, fall in works, or lie too far from the baseline.",
    State.NORMAL: "No action is needed.",
}


@dataclass(frozen=True)
class Summary:
    assessment: Assessment
    manifest: Manifest
    limits: Limits
    alarms: AlarmSettings
    detections: Sequence[Detection] = ()

    @classmethod
    def of(
        cls, assessment: Assessment, manifest: Manifest, alarms: AlarmSettings, detectors: Sequence[str] = ()
    ) -> Summary:
        if manifest.limits is None or not len(assessment.table):
            raise InputError("There is nothing to judge: the table has no rows, or the bundle no limits.")
        return cls(
            assessment, manifest, manifest.limits, alarms, detect(detectors, assessment.table, manifest)
        )

    @cached_property
    def state(self) -> State:
        """The last row's. One row without a value does not undo a verdict that is less than a day old."""
        table = self.assessment.table
        states = table.text(STATE)[table.time_s >= table.time_s[-1] - DAY_S]
        scores = table.column_or_nan(SCORE)[-len(states) :]
        telling = states[(states != State.UNVERIFIED) | np.isfinite(scores)]
        return State(telling[-1] if len(telling) else states[-1])

    @cached_property
    def drifts(self) -> list[Drift]:
        return drifts(self.assessment.table, self.limits)

    def incidents(self, kind: IncidentKind, *, still_open: bool) -> list[Incident]:
        every = self.assessment.incidents
        return [one for one in every if one.kind == kind and (one.closed_s is None) == still_open]

    @property
    def headline(self) -> str:
        if self.state == State.ALARM:
            latest = self.incidents(IncidentKind.STRUCTURE, still_open=True)[-1]
            onset, channel = readable(latest.onset_s), latest.channels[0]
            return f"Alarm: the structure has changed since about {onset}, most in {channel}."
        return {
            State.INSTRUMENT: "Instrument: a sensor cannot be believed.",
            State.LEARNING: "Learning: there is nothing to judge yet.",
            State.UNVERIFIED: "Unverified: the structure cannot be judged now.",
            State.NORMAL: "Normal: the structure behaves as it did in the baseline.",
        }[self.state]

    @property
    def advice(self) -> str:
        past = len(self.incidents(IncidentKind.STRUCTURE, still_open=False))
        gone = (
            f" {past} earlier {'change has' if past == 1 else 'changes have'} come and gone." if past else ""
        )
        return f"As of {readable(self.assessment.table.time_s[-1])}. {_ADVICE[self.state]}{gone}"

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(self.assessment.table.text(STATE))
        return {str(state): counts[state] for state in State}

    def tables(self) -> Iterator[Listing]:
        if self.assessment.incidents:
            yield self.incident_table()
        yield Listing("Rows by state", list(self.counts), [list(self.counts.values())])
        yield self.sensitivity_table()
        if self.detections:
            yield self.detector_table(self.detections)

    def incident_table(self) -> Listing:
        rows = [
            (
                one.kind,
                *map(readable, (one.raised_s, one.onset_s)),
                _or(one.closed_s, "open"),
                ", ".join(one.channels),
                one.evidence,
            )
            for one in self.assessment.incidents
        ]
        return Listing("Incidents", ("Kind", "Raised", "Onset", "Closed", "Channels", "Evidence"), rows)

    def sensitivity_table(self) -> Listing:
        trend = {
            one.target: (
                f"{self.amount(one.target, one.per_year, '+')} ± {self.amount(one.target, one.per_year_std)}",
                self.amount(one.target, one.total, "+"),
            )
            for one in self.drifts
        }
        rows = [
            (name, self.amount(name, least.day), self.amount(name, least.month), *trend.get(name, ("–", "–")))
            for name, least in self.limits.detectable.items()
        ]
        headers = ("Target", "Detectable in a day", "In a month", "Trend per year", "Change so far")
        return Listing("Sensitivity in ordinary conditions, and trend", headers, rows)

    def detector_table(self, detections: Sequence[Detection]) -> Listing:
        raised_s = [one.raised_s for one in self.assessment.incidents if one.kind == IncidentKind.STRUCTURE]
        counts = self.counts
        alarmed = counts[State.ALARM] / max(len(self.assessment.table) - counts[State.LEARNING], 1)
        rules = [
            ("Spanpulse", alarmed, raised_s),
            *((one.name, one.share, list(one.alarms_s)) for one in detections),
        ]
        rows = [
            (name, f"{100 * share:.1f} %", len(at_s), _or(min(at_s, default=None), "–"))
            for name, share, at_s in rules
        ]
        return Listing(
            "The papers' rules, on the same residuals", ("Rule", "Rows flagged", "Alarms", "First"), rows
        )

    def frequency(self, target: str) -> float | None:
        return next((stream.frequency for stream in self.limits.streams if stream.target == target), None)

    def amount(self, target: str, value: float, sign: str = "") -> str:
        if frequency := self.frequency(target):
            return f"{100 * value / frequency:{sign}.2f} %"
        return f"{value:{sign}.3g} {self.manifest.units.get(target, '')}".strip()

    def document(self) -> dict[str, Any]:
        """Sizes are in the unit of the channel."""
        return {
            "state": self.state,
            "incidents": [_incident(one) for one in self.assessment.incidents],
            "states": self.counts,
            "baseline": {"start": iso(self.limits.start_s), "end": iso(self.limits.end_s)},
            **self.manifest.model_dump(include={"targets", "drivers", "units"}),
            **self.limits.model_dump(include={"detectable"}),
            "trends": [asdict(drift) for drift in self.drifts],
            "detectors": [
                {"name": one.name, "flagged_share": one.share, "alarms": [iso(at_s) for at_s in one.alarms_s]}
                for one in self.detections
            ],
        }


def _incident(incident: Incident) -> dict[str, Any]:
    """Times become ISO 8601, and their names lose the unit."""
    return {
        name.removesuffix("_s"): iso(value) if name.endswith("_s") and value is not None else value
        for name, value in asdict(incident).items()
    }


def _or(time_s: float | None, otherwise: str) -> str:
    return otherwise if time_s is None else readable(time_s)

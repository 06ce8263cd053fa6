"""What an assessment comes to, in words, tables and JSON: the same for the console and the page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spanpulse.bundle import Manifest
from spanpulse.bundle.limits import Limits
from spanpulse.columns import SCORE, STATE
from spanpulse.errors import InputError
from spanpulse.incidents import Incident, IncidentKind, State
from spanpulse.phrases import not_judged_sentence
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.times import DAY_S, iso, readable
from spanpulse.verdict import Assessment
from spanpulse_cloud.pages import rates
from spanpulse_cloud.pages.findings import NOTICES_TITLE
from spanpulse_cloud.pages.listing import Listing
from spanpulse_models.classic_detectors import Detection, detect

_ADVICE = {
    State.ALARM: "Have the structure inspected, unless works or a known event explain the change.",
    State.INSTRUMENT: "Have the instruments checked. The channels that work raise no alarm.",
    State.LEARNING: "The table ends within the baseline. Judge later rows, or end the baseline sooner.",
    State.UNVERIFIED: "The latest rows are empty, fall in works, or have weather unlike the baseline's.",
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

    @property
    def now_s(self) -> float:
        return float(self.assessment.table.time_s[-1])

    def open_incidents(self, kind: IncidentKind) -> list[Incident]:
        """Each channel's latest, from its earliest onset. The largest in least changes is first."""
        still_open = [one for one in self.assessment.incidents if one.kind == kind and one.closed_s is None]
        latest = {one.channels[0]: one for one in still_open}
        whole = [
            replace(incident, onset_s=min(one.onset_s for one in still_open if channel in one.channels))
            for channel, incident in latest.items()
        ]
        return sorted(whole, key=self._mildness)

    def _mildness(self, incident: Incident) -> float:
        """An incident with no size, such as a mode that has vanished, may be the gravest of all."""
        least = rates.least_change_of(self.manifest, incident.channels[0])
        return -abs(incident.size) / least if incident.size is not None and least else -np.inf

    @property
    def headline(self) -> str:
        if self.state == State.ALARM:
            gravest = self.open_incidents(IncidentKind.STRUCTURE)[0]
            channel, size, onset = gravest.channels[0], gravest.size, readable(gravest.onset_s)
            by = "" if size is None else f", by {rates.scale_of(self.manifest, channel).amount(size, '+')}"
            where = rates.title_of(self.manifest, channel)
            return f"Alarm: the structure has changed since about {onset}, most in {where}{by}."
        if self.state == State.NORMAL and self._open_notices:
            return "Normal: no change is large enough for an incident."
        return {
            State.INSTRUMENT: "Instrument: a sensor is giving faulty readings.",
            State.LEARNING: "Learning: there is nothing to judge yet.",
            State.UNVERIFIED: "Unverified: the structure cannot be judged now.",
            State.NORMAL: "Normal: the structure behaves as it did in the baseline.",
        }[self.state]

    @property
    def advice(self) -> str:
        assessment, noticed = self.assessment, self._open_notices
        past = sum(
            one.kind == IncidentKind.STRUCTURE and one.closed_s is not None for one in assessment.incidents
        )
        sentences = [f"As of {readable(self.now_s)}."]
        if self.state != State.NORMAL or not (noticed or assessment.not_judged):
            sentences.append(_ADVICE[self.state])
        if noticed:
            channels = ", ".join(dict.fromkeys(one.channels[0] for one in noticed))
            sentences.append(f"A notice is open for {channels}.")
        if past:
            sentences.append(f"{past} earlier {'change has' if past == 1 else 'changes have'} come and gone.")
        return " ".join([*sentences, not_judged_sentence(assessment.not_judged)]).strip()

    @property
    def trend_summary(self) -> str:
        return rates.trend_summary(
            self.assessment.trends, self.manifest, np.ptp(self.assessment.table.time_s)
        )

    @property
    def _open_notices(self) -> list[Incident]:
        return [one for one in self.assessment.notices if one.closed_s is None]

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(self.assessment.table.text(STATE))
        return {str(state): counts[state] for state in State}

    def tables(self) -> Iterator[Listing]:
        yield from self._findings()
        yield Listing("Number of rows in each state", list(self.counts), [list(self.counts.values())])
        yield from (listing for listing in (self.trend_table(), self.sensitivity_table()) if listing.rows)
        if self.detections:
            yield self.detector_table()

    def _findings(self) -> Iterator[Listing]:
        """The incidents and the notices, where there are any."""

        def cells(one: Incident) -> tuple[str, ...]:
            times = readable(one.raised_s), readable(one.onset_s), _or(one.closed_s, "open")
            return *times, ", ".join(one.channels), one.evidence

        headers = ("Raised", "Onset", "Closed", "Channels", "Evidence (latest estimate)")
        if incidents := self.assessment.incidents:
            yield Listing("Incidents", ("Kind", *headers), [(one.kind, *cells(one)) for one in incidents])
        if notices := self.assessment.notices:
            yield Listing(NOTICES_TITLE, headers, list(map(cells, notices)))

    def trend_table(self) -> Listing:
        return rates.trend_listing(self.assessment.trends, self.manifest, self.now_s)

    def sensitivity_table(self) -> Listing:
        return rates.sensitivity_listing(self.assessment.detectable, self.manifest)

    def detector_table(self) -> Listing:
        raised_s = [one.raised_s for one in self.assessment.incidents if one.kind == IncidentKind.STRUCTURE]
        counts = self.counts
        alarmed = counts[State.ALARM] / max(len(self.assessment.table) - counts[State.LEARNING], 1)
        rules = [
            ("Spanpulse", alarmed, raised_s),
            *((one.name, one.share, list(one.alarms_s)) for one in self.detections),
        ]
        rows = [
            (name, f"{100 * share:.1f} %", len(at_s), _or(min(at_s, default=None), "–"))
            for name, share, at_s in rules
        ]
        return Listing("Classic detectors, for comparison", ("Rule", "Rows flagged", "Alarms", "First"), rows)

    def document(self) -> dict[str, Any]:
        """Sizes are in the unit of the channel."""
        return {
            "state": self.state,
            "incidents": [_incident(one) for one in self.assessment.incidents],
            "notices": [_incident(one) for one in self.assessment.notices],
            "not_judged": [asdict(one) for one in self.assessment.not_judged],
            "states": self.counts,
            "baseline": {"start": iso(self.limits.start_s), "end": iso(self.limits.end_s)},
            **self.manifest.model_dump(include={"targets", "drivers"}),
            "units": self.manifest.units,
            "detectable": {name: asdict(one) for name, one in self.assessment.detectable.items()},
            "trends": [rates.trend_document(trend) for trend in self.assessment.trends],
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

"""The fleet's worklist: who needs someone today, the most urgent first."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from spanpulse.errors import SpanpulseError
from spanpulse.exchange.logbook import Entry
from spanpulse.exchange.orders import may_have
from spanpulse.incidents import Incident
from spanpulse.influx.schema import LEVELS
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, iso, readable
from spanpulse_cloud.fleet.agreement import differences
from spanpulse_cloud.fleet.sent_messages import SentMessages
from spanpulse_cloud.fleet.status import StructureStatus, read_status
from spanpulse_cloud.publishing import ROOT_RENEWAL_S, Ledger, Repository, read_ledger

READERS = 8
_RECENT_EVENT_S = 7 * DAY_S


@dataclass(frozen=True)
class Task:
    """A structure's line. ``acknowledgements`` is by incident, for those that are open or lately closed."""

    status: StructureStatus
    acknowledgements: Mapping[str, Sequence[Entry]] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    training: str = ""

    @property
    def unacknowledged(self) -> list[str]:
        return [
            incident.id
            for incident in self.status.open_incidents
            if not self.acknowledgements.get(incident.id)
        ]

    @property
    def reason(self) -> str:
        return " ".join(filter(None, [self.status.reason, *self.remarks]))


def worklist(sites: Iterable[Site]) -> list[Task]:
    with ThreadPoolExecutor(READERS) as readers:
        return ranked(readers.map(lambda site: task_of(read_status(site)), sites))


def ranked(tasks: Iterable[Task]) -> list[Task]:
    def urgency(task: Task) -> tuple[int, bool, bool, str]:
        return (
            -LEVELS[task.status.state],
            not task.unacknowledged,
            not task.remarks,
            task.status.site.structure.name,
        )

    return sorted(tasks, key=urgency)


def task_of(status: StructureStatus) -> Task:
    beat = status.heartbeat
    remarks = list(filter(None, (*beat.problems, beat.update_problem)) if beat else ())
    if beat and not beat.running and not status.silence:
        remarks.append(f"Monitoring was stopped on the gateway at {readable(beat.time_s)}.")
    open_ids = [incident.id for incident in status.open_incidents]
    closed_ids = [incident.id for incident in status.lately_closed]
    try:
        ledger = read_ledger(status.site)
        remarks += _service_remarks(status)
    except (SpanpulseError, OSError) as error:
        return Task(status, {}, (*remarks, f"The service's files cannot be read: {error}"))
    seen = {name: ledger.acknowledgements(name) for name in (*open_ids, *closed_ids)}
    remarks += _works(status, ledger)
    remarks += differences(status.site, ledger, beat, status.latest)
    if ledger.attempt and ledger.attempt.failed:
        remarks.append(ledger.attempt.outcome)
    return Task(status, seen, tuple(remarks), ledger.attempt.outcome if ledger.attempt else "")


def _works(status: StructureStatus, ledger: Ledger) -> list[str]:
    """Nothing is watched during works, so they must not be forgotten."""
    now_s = status.now_s + 1  # in a simulation, they begin a second after the latest observation
    periods = ledger.orders.amend(status.site.alarms).excluded
    ends_s = [period.end_s for period in periods if period.start_s <= now_s < period.end_s]
    if not ends_s:
        return []
    until = f"until {readable(max(ends_s))}" if math.isfinite(max(ends_s)) else "with no end"
    return [f"Works are under way {until}, and no change is reported during them."]


def _service_remarks(status: StructureStatus) -> list[str]:
    remarks = []
    for name in (limit.channel for limit in status.site.alarms.limits):
        if status.site.sensors and not may_have(status.site, name):
            remarks.append(f"[[alarms.limits]] names {name!r}, but no sensor has a channel of that name.")
    sent, repository = SentMessages.read(status.site), Repository(status.site)
    if status.latest and sent.latest_event_s > status.latest.time_s - _RECENT_EVENT_S:
        remarks.append(f"An impact or earthquake was recorded at {readable(sent.latest_event_s)}.")
    remarks += filter(None, [sent.problem, sent.report_problem])
    if repository.first_root.exists():
        expires = repository.root().expires
        if (expires - datetime.now(UTC)).total_seconds() < ROOT_RENEWAL_S:
            remarks.append(
                f"The gateway will refuse updates after {expires:%Y-%m-%d}. Before then, renew the signing "
                "root with `spanpulse keys --root-key`."
            )
    return remarks


def incident_document(incident: Incident, acknowledgements: Sequence[Entry]) -> dict[str, Any]:
    return {
        "id": incident.id,
        "kind": incident.kind,
        "raised": iso(incident.raised_s),
        "onset": iso(incident.onset_s),
        "closed": None if incident.closed_s is None else iso(incident.closed_s),
        "channels": incident.channels,
        "evidence": incident.evidence,
        "acknowledgements": [entry.document() for entry in acknowledgements],
    }

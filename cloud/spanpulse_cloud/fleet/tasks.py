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
from spanpulse_cloud.fleet.notified import read_notified
from spanpulse_cloud.fleet.standing import Standing, read_standing
from spanpulse_cloud.publishing import ROOT_RENEWAL_S, Ledger, Repository, read_ledger

READERS = 8
_RECENT_EVENT_S = 7 * DAY_S


@dataclass(frozen=True)
class Task:
    """A structure's line. ``seen`` has the acknowledgements of each open or lately closed incident."""

    standing: Standing
    seen: Mapping[str, Sequence[Entry]] = field(default_factory=dict)
    chores: tuple[str, ...] = ()
    training: str = ""

    @property
    def unseen(self) -> list[str]:
        return [incident.id for incident in self.standing.open_incidents if not self.seen.get(incident.id)]

    @property
    def reason(self) -> str:
        return " ".join(filter(None, [self.standing.reason, *self.chores]))


def worklist(sites: Iterable[Site]) -> list[Task]:
    with ThreadPoolExecutor(READERS) as readers:
        return ranked(readers.map(lambda site: task_of(read_standing(site)), sites))


def ranked(tasks: Iterable[Task]) -> list[Task]:
    def urgency(task: Task) -> tuple[int, bool, bool, str]:
        return (
            -LEVELS[task.standing.state],
            not task.unseen,
            not task.chores,
            task.standing.site.structure.name,
        )

    return sorted(tasks, key=urgency)


def task_of(standing: Standing) -> Task:
    beat = standing.heartbeat
    chores = list(filter(None, (*beat.problems, beat.update_problem)) if beat else ())
    if beat and not beat.running and not standing.silence:
        chores.append(f"The agent was stopped at {readable(beat.time_s)}.")
    open_ids = [incident.id for incident in standing.open_incidents]
    closed_ids = [incident.id for incident in standing.lately_closed]
    try:
        ledger = read_ledger(standing.site)
        chores += _service_chores(standing)
    except (SpanpulseError, OSError) as error:
        return Task(standing, {}, (*chores, f"The service's files cannot be read: {error}"))
    seen = {name: ledger.acknowledgements(name) for name in (*open_ids, *closed_ids)}
    chores += _works(standing, ledger)
    chores += differences(standing.site, ledger, beat, standing.latest)
    if ledger.attempt and ledger.attempt.failed:
        chores.append(ledger.attempt.outcome)
    return Task(standing, seen, tuple(chores), ledger.attempt.outcome if ledger.attempt else "")


def _works(standing: Standing, ledger: Ledger) -> list[str]:
    """Nothing is watched during works, so they must not be forgotten."""
    now_s = standing.now_s + 1  # in a simulation, they begin a second after the latest observation
    periods = ledger.orders.amend(standing.site.alarms).excluded
    ends_s = [period.end_s for period in periods if period.start_s <= now_s < period.end_s]
    if not ends_s:
        return []
    until = f"until {readable(max(ends_s))}" if math.isfinite(max(ends_s)) else "with no end"
    return [f"Works are under way {until}, and no change is reported during them."]


def _service_chores(standing: Standing) -> list[str]:
    chores = []
    for name in (limit.channel for limit in standing.site.alarms.limits):
        if standing.site.sensors and not may_have(standing.site, name):
            chores.append(f"[[alarms.limits]] names {name!r}, which no sensor gives.")
    notified, repository = read_notified(standing.site), Repository(standing.site)
    if standing.latest and notified.latest_event_s > standing.latest.time_s - _RECENT_EVENT_S:
        chores.append(f"It was shaken at {readable(notified.latest_event_s)}.")
    chores += filter(None, [notified.problem, notified.report_problem])
    if repository.first_root.exists():
        expires = repository.root().expires
        if (expires - datetime.now(UTC)).total_seconds() < ROOT_RENEWAL_S:
            chores.append(f"Renew the root with `spanpulse keys --root-key` by {expires:%Y-%m-%d}.")
    return chores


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

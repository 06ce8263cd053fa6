"""What the service writes to InfluxDB for Grafana: the worklist, and what people have decided."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Sequence

from spanpulse.errors import SpanpulseError
from spanpulse.exchange.logbook import Entry
from spanpulse.influx import Connection
from spanpulse.influx.client import shared_client
from spanpulse.influx.points import to_lines
from spanpulse.influx.schema import DECISION, DecisionSummary, StructureSummary
from spanpulse.influx.text import identifier
from spanpulse.settings.site import FLEET_DATABASE, Site
from spanpulse_cloud.fleet.tasks import Task
from spanpulse_cloud.publishing import read_ledger

log = logging.getLogger(__name__)


def write_decisions(site: Site) -> None:
    """Whenever the database holds fewer than the logbook, so that a restored one is refilled too."""
    connection, entries = Connection.of_reader(site), read_ledger(site).orders.logbook
    if connection is None or not entries:
        return
    client = shared_client(connection)
    counted = client.rows(site.database, f'SELECT count("action") FROM {identifier(DECISION)}')
    if not counted or counted[0]["count"] != len(entries):
        client.write(site.database, [line for entry in entries for line in to_lines(_decision(entry))])


def _decision(entry: Entry) -> DecisionSummary:
    return DecisionSummary(
        entry.dated_s, entry.id, entry.kind, entry.by, entry.action, entry.note, entry.incident, entry.cause
    )


def write_fleet_summary(tasks: Sequence[Task]) -> None:
    """Write a ranked worklist to the ``fleet`` database of each server. Grafana's fleet page reads it."""
    lines: dict[Connection, list[str]] = defaultdict(list)
    now_s = time.time()
    for rank, task in enumerate(tasks, 1):
        try:
            if connection := Connection.of_reader(task.standing.site):
                lines[connection] += to_lines(_summary(task, rank, now_s))
        except SpanpulseError:
            continue  # its credential cannot be read, which its standing says already
    for connection, batch in lines.items():
        try:
            shared_client(connection).write(FLEET_DATABASE, batch)
        except SpanpulseError as error:
            log.warning("The fleet summary was not written: %s", error)


def _summary(task: Task, rank: int, now_s: float) -> StructureSummary:
    standing = task.standing
    return StructureSummary(
        time_s=now_s,
        id=standing.site.id,
        name=standing.site.structure.name,
        state=str(standing.state),
        rank=rank,
        reason=task.reason,
        open_incidents=len(standing.open_incidents),
        unacknowledged=len(task.unseen),
        last_seen_s=standing.last_seen_s,
        bundle_version=standing.latest.bundle_version if standing.latest else None,
        backlog=standing.heartbeat.backlog if standing.heartbeat else None,
    )

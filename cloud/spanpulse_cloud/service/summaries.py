"""What the service writes to InfluxDB for Grafana: the worklist, people's decisions, and models' scores."""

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
from spanpulse.influx.schema import DECISION, DecisionSummary, ModelSummary, StructureSummary
from spanpulse.influx.text import identifier
from spanpulse.settings.site import FLEET_DATABASE, Site
from spanpulse_cloud.fleet import Task
from spanpulse_cloud.publishing import read_ledger
from spanpulse_cloud.retraining import JobResult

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
            if connection := Connection.of_reader(task.status.site):
                lines[connection] += to_lines(_summary(task, rank, now_s))
        except SpanpulseError:
            continue  # its credential cannot be read, which its status says already
    for connection, batch in lines.items():
        try:
            shared_client(connection).write(FLEET_DATABASE, batch)
        except SpanpulseError as error:
            log.warning("The fleet summary was not written: %s", error)


def _summary(task: Task, rank: int, now_s: float) -> StructureSummary:
    status = task.status
    return StructureSummary(
        time_s=now_s,
        id=status.site.id,
        name=status.site.structure.name,
        state=str(status.state),
        rank=rank,
        reason=task.reason,
        open_incidents=len(status.open_incidents),
        unacknowledged=len(task.unacknowledged),
        last_seen_s=status.last_seen_s,
        bundle_version=status.latest.bundle_version if status.latest else None,
        backlog=status.heartbeat.backlog if status.heartbeat else None,
    )


def write_model_summary(site: Site, result: JobResult, version: int, time_s: float) -> None:
    connection = Connection.of_reader(site)
    limits = result.bundle.manifest.limits if result.bundle else None
    if not (connection and limits and result.scores):
        return
    summaries = (
        ModelSummary(
            time_s,
            score.target,
            score.view,
            version,
            score.model,
            score.held_out_error,
            score.variance_removed,
            limits.detectable[score.target].day,
            limits.detectable[score.target].month,
        )
        for score in result.scores
    )
    try:
        shared_client(connection).write(site.database, [line for one in summaries for line in to_lines(one)])
    except SpanpulseError as error:
        log.warning("%s: the summary of bundle %d was not written: %s", site.id, version, error)

"""How a gateway is, as its journal tells it, whether or not the agent runs."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from spanpulse.channels import Channel
from spanpulse.documents import to_json
from spanpulse.exchange.messages import EventReport, Heartbeat, VerdictReport
from spanpulse.history import LatestState, journal_history
from spanpulse.incidents import Incident, State
from spanpulse.influx.schema import SILENT
from spanpulse.journal import is_running
from spanpulse.phrases import Scale, detectable_phrases, is_clear, trend_sentence
from spanpulse.settings.site import Site
from spanpulse.times import readable


@dataclass(frozen=True)
class GatewayStatus:
    """``state`` is the latest observation's, or ``silent`` if that is overdue or the agent is not running."""

    structure: str
    running: bool
    state: str
    latest: LatestState | None
    open_incidents: list[Incident]
    open_notices: list[Incident]
    report: VerdictReport | None
    last_event: EventReport | None
    server: str | None
    backlog: int
    refused: int
    heartbeat: Heartbeat | None

    def document(self) -> dict[str, Any]:
        return dict(json.loads(to_json(self)))

    def lines(self) -> Iterator[tuple[str, str]]:
        yield "Agent", "running" if self.running else "not running"
        yield "State", self.state
        if latest := self.latest:
            yield "Last window", f"{readable(latest.time_s)}, {latest.state}"
        for incident in self.open_incidents:
            yield "Open incident", f"{incident.id}, since {readable(incident.raised_s)}. {incident.evidence}"
        for notice in self.open_notices:
            yield "Notice", f"{notice.id}, since {readable(notice.raised_s)}. {notice.evidence}"
        if self.report:
            yield from _report_lines(self.report, self.heartbeat.channels if self.heartbeat else {})
        if event := self.last_event:
            yield "Last event", f"{readable(event.time_s)}, {event.peak:.2g} m/s² at {event.channel}"
        waiting = f"{self.server}: {self.backlog} messages wait, {self.refused} were refused"
        yield "Server", waiting if self.server else "none; the journal is the history"
        if self.heartbeat:
            yield from _health_lines(self.heartbeat)


def gateway_status(site: Site) -> GatewayStatus:
    history, running = journal_history(site), is_running(site.data_folder)
    latest = history.latest_state()
    backlog, refused = history.backlog() if site.server else (0, 0)
    current = running and latest and time.time() - latest.time_s < site.silent_after_s
    return GatewayStatus(
        structure=site.structure.name,
        running=running,
        state=latest.state if latest and (current or latest.state == State.ALARM) else SILENT,
        latest=latest,
        open_incidents=[incident for incident in history.incidents() if incident.closed_s is None],
        open_notices=[notice for notice in history.notices() if notice.closed_s is None],
        report=history.latest_report(),
        last_event=next(reversed(history.events()), None),
        server=site.server.url if site.server else None,
        backlog=backlog,
        refused=refused,
        heartbeat=history.latest_heartbeat(),
    )


def _report_lines(report: VerdictReport, channels: Mapping[str, Channel]) -> Iterator[tuple[str, str]]:
    scales = defaultdict(Scale, {name: Scale(channel.unit) for name, channel in channels.items()})
    for one in report.not_judged:
        yield "Not judged", f"{one.channel}: {one.reason}"
    for trend in filter(is_clear, report.trends):
        yield f"Trend of {trend.channel}", trend_sentence(trend, scales[trend.channel], report.time_s)
    for name, detectable in report.detectable.items():
        yield f"Detectable in {name}", ", ".join(detectable_phrases(detectable, scales[name]))


def _health_lines(beat: Heartbeat) -> Iterator[tuple[str, str]]:
    yield "Heartbeat", readable(beat.time_s)
    yield "Software", beat.software
    yield "Bundle", "none yet" if beat.bundle_version is None else f"version {beat.bundle_version}"
    for name, sensor in beat.sensors.items():
        rate = f", {sensor.rate_hz:.6g} Hz" if sensor.rate_hz else ""
        yield f"Sensor {name}", sensor.problem or f"working{rate}"
    steps = f", stepped {_times(beat.clock_steps)}" if beat.clock_steps else ""
    yield "Clock", ("synchronised" if beat.clock_trusted else "not synchronised") + steps
    yield "Disk", f"{beat.disk_free_mb:,.0f} MB free"
    of_sensors = "".join(f", {one.dropped} from {name}" for name, one in beat.sensors.items() if one.dropped)
    yield "Dropped", f"{beat.dropped_raw} raw files, {beat.dropped_messages} messages{of_sensors}"
    if beat.missed_windows:
        yield "Missed windows", f"{beat.missed_windows}, because the analysis fell behind"
    if beat.journal_rescues:
        yield "Journal", f"rescued {_times(beat.journal_rescues)}; consider replacing the disk"
    for problem in filter(None, (*beat.problems, beat.update_problem, beat.settings_problem)):
        yield "Problem", problem
    for difference in beat.settings_differences:
        yield "Setting", difference


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"

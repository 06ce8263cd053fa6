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
from spanpulse.history import LatestState, is_overdue, journal_history
from spanpulse.incidents import Incident, State
from spanpulse.influx.schema import SILENT
from spanpulse.journal import is_running
from spanpulse.phrases import Scale, detectable_phrases, is_clear, trend_sentence
from spanpulse.settings.site import Site
from spanpulse.times import readable

_MEANINGS = {
    State.ALARM: "an incident on the structure is open",
    State.INSTRUMENT: "a sensor has a fault",
    State.LEARNING: "the structure is still being learnt, so only fixed limits can raise an alarm",
    State.UNVERIFIED: "the last window could not be judged",
    State.NORMAL: "no change has been found",
    SILENT: "the agent is not running, or its next window is overdue",
}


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
        yield "State", f"{self.state}: {_MEANINGS[self.state]}"
        if latest := self.latest:
            yield "Last window", f"{readable(latest.time_s)}, {latest.state}"
        for incident in self.open_incidents:
            yield "Open incident", f"{incident.id}, since {readable(incident.raised_s)}. {incident.evidence}"
        for notice in self.open_notices:
            yield "Notice", f"{notice.id}, since {readable(notice.raised_s)}. {notice.evidence}"
        if self.report:
            yield from _report_lines(self.report, self.heartbeat.channels if self.heartbeat else {})
        if event := self.last_event:
            yield (
                "Last event",
                f"{readable(event.time_s)}, shaking of {event.peak:.2g} m/s² at {event.channel}",
            )
        waiting = (
            f"{self.server}: {self.backlog} messages are waiting to be sent, and it refused {self.refused}"
        )
        yield "Server", waiting if self.server else "none is set, so results are kept on this gateway only"
        if self.heartbeat:
            yield from _health_lines(self.heartbeat)


def gateway_status(site: Site) -> GatewayStatus:
    history, running = journal_history(site), is_running(site.data_folder)
    latest = history.latest_state()
    backlog, refused = history.backlog() if site.server else (0, 0)
    current = running and latest and not is_overdue(site, history, latest.time_s, time.time())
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
    for reason in dict.fromkeys(one.reason for one in report.not_judged):
        names = [one.channel for one in report.not_judged if one.reason == reason]
        yield "Not judged", f"{', '.join(names)}: {reason}"
    for trend in filter(is_clear, report.trends):
        yield f"Trend of {trend.channel}", trend_sentence(trend, scales[trend.channel], report.time_s)
    for name, detectable in report.detectable.items():
        yield f"Detectable in {name}", ", ".join(detectable_phrases(detectable, scales[name]))


def _health_lines(beat: Heartbeat) -> Iterator[tuple[str, str]]:
    yield "Heartbeat", f"{readable(beat.time_s)}; the lines below are as of then"
    yield "Software", beat.software
    yield (
        "Bundle",
        "none yet; it comes with the first training"
        if beat.bundle_version is None
        else f"version {beat.bundle_version}",
    )
    for name, sensor in beat.sensors.items():
        rate = f", sampling at {sensor.rate_hz:.6g} Hz" if sensor.rate_hz else ""
        yield f"Sensor {name}", sensor.problem or f"working{rate}"
    steps = f"; the date has jumped {_times(beat.clock_steps)}" if beat.clock_steps else ""
    yield "Clock", ("synchronised" if beat.clock_trusted else "not synchronised") + steps
    yield "Disk", f"{beat.disk_free_mb:,.0f} MB free"
    dropped = {
        "raw files that the disk could not take": beat.dropped_raw,
        "messages that the disk could not take": beat.dropped_messages,
        **{f"files or readings from {name}": one.dropped for name, one in beat.sensors.items()},
    }
    yield "Dropped", "; ".join(f"{count} {what}" for what, count in dropped.items() if count) or "nothing"
    if beat.missed_windows:
        yield "Missed windows", f"{beat.missed_windows}, because the analysis fell behind"
    if beat.journal_rescues:
        yield (
            "Journal",
            f"found damaged and rebuilt {_times(beat.journal_rescues)}; consider replacing the disk",
        )
    for problem in filter(None, (*beat.problems, beat.update_problem, beat.settings_problem)):
        yield "Problem", problem
    for difference in beat.settings_differences:
        yield "Setting differs", difference


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"

"""The present status of one structure. Whatever cannot be read counts as silence, never as normal."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from spanpulse.columns import BUNDLE_VERSION, STATE
from spanpulse.exchange.messages import Heartbeat, VerdictReport
from spanpulse.history import History, LatestState, is_overdue, open_history
from spanpulse.incidents import Incident, IncidentKind, NotJudged, State
from spanpulse.influx.client import ServerError
from spanpulse.influx.schema import SILENT
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, Period, readable

_LATELY_S = 3 * DAY_S  # so that Monday hears of the weekend
_MEANINGS = {
    State.ALARM: "The latest observation is outside its limits.",
    State.INSTRUMENT: "A sensor is faulty.",
    State.LEARNING: "Its healthy behaviour is still being learnt. Only fixed limits can raise an alarm.",
    State.UNVERIFIED: "The latest observation could not be judged, so a change may go unnoticed.",
    State.NORMAL: "",
}


@dataclass(frozen=True)
class StructureStatus:
    """``silence`` says why nothing is known of the present, and is empty while the gateway reports.

    It is ``readable`` if every part of the history could be read. If not, it has the parts that could.
    """

    site: Site
    latest: LatestState | None = None
    heartbeat: Heartbeat | None = None
    incidents: tuple[Incident, ...] = ()
    silence: str = ""
    readable: bool = True
    notices: tuple[Incident, ...] = ()
    report: VerdictReport | None = None

    @property
    def now_s(self) -> float:
        """The present in the structure's own time."""
        return self.latest.time_s if self.latest and self.site.is_simulated else time.time()

    @property
    def open_notices(self) -> list[Incident]:
        return [notice for notice in reversed(self.notices) if notice.closed_s is None]

    @property
    def lately_closed(self) -> list[Incident]:
        since_s = self.now_s - _LATELY_S
        return [one for one in self.incidents if one.closed_s is not None and one.closed_s >= since_s]

    @property
    def not_judged(self) -> tuple[NotJudged, ...]:
        return self.report.not_judged if self.report else ()

    @property
    def open_incidents(self) -> list[Incident]:
        """Those of the structure first, and the newest first."""
        still_open = (incident for incident in self.incidents if incident.closed_s is None)
        return sorted(still_open, key=lambda one: (one.kind != IncidentKind.STRUCTURE, -one.raised_s))

    @property
    def last_seen_s(self) -> float | None:
        """When the gateway last gave a sign of life, by the wall clock."""
        times = [self.heartbeat.time_s] if self.heartbeat else []
        if self.latest and self.latest.time_s <= time.time():
            times.append(self.latest.time_s)
        return max(times, default=None)

    @property
    def is_in_contact(self) -> bool:
        """Whether the gateway itself is heard from, with or without observations."""
        return self.last_seen_s is not None and self.last_seen_s >= time.time() - self.site.silent_after_s

    @property
    def state(self) -> str:
        """Incidents are uploaded before the backlog, so they may be newer than the latest observation."""
        kinds = {incident.kind for incident in self.open_incidents}
        if IncidentKind.STRUCTURE in kinds or (self.latest and self.latest.state == State.ALARM):
            return State.ALARM
        if self.silence:
            return SILENT
        return State.INSTRUMENT if kinds else self.latest.state if self.latest else State.LEARNING

    @property
    def reason(self) -> str:
        if self.open_incidents:
            return f"{self.open_incidents[0].evidence} {self.silence}".strip()
        return self.silence or _MEANINGS[State(self.state)]

    def unreadable(self, cause: object) -> StructureStatus:
        return replace(self, silence=f"Its history cannot be read: {cause}", readable=False)


def read_status(site: Site) -> StructureStatus:
    """Each part is read by itself, so that one query which is refused hides no incident."""
    questions: dict[str, Callable[[History], Any]] = {
        "incidents": lambda history: tuple(history.incidents()),
        "latest": lambda history: latest_state(site, history),
        "heartbeat": lambda history: history.latest_heartbeat(),
        "notices": lambda history: tuple(history.notices()),
        "report": lambda history: history.latest_report(),
    }
    answers, errors = {}, []
    for part, question in questions.items():
        try:
            answers[part] = question(open_history(site))
        except Exception as error:  # whatever one gateway has written, the others must still be watched
            errors.append(error)
            if isinstance(error, ServerError) and error.status is None:
                break  # no answer came, and each further query would wait as long
    status = StructureStatus(site, **answers)
    try:
        return status.unreadable(errors[0]) if errors else replace(status, silence=_silence(status))
    except Exception as error:  # it reads the history again, if the latest observation is old
        return status.unreadable(error)


def _silence(status: StructureStatus) -> str:
    site, latest, seen_s = status.site, status.latest, status.last_seen_s
    if seen_s is None:
        return "No data from the gateway are stored."
    unheard = f"Nothing has come from the gateway since {readable(seen_s)}."
    if seen_s < time.time() - site.unheard_after_s:
        return unheard
    if latest and not site.is_simulated and is_overdue(site, open_history(site), latest.time_s, time.time()):
        idle = f"The gateway answers, but has sent no observation since {readable(latest.time_s)}."
        return idle if status.is_in_contact else unheard
    if not latest and status.heartbeat and status.heartbeat.uptime_s > site.silent_after_s:
        return "The gateway answers, but has sent no observation."
    return ""


def latest_state(site: Site, history: History) -> LatestState | None:
    """The latest observation, passing over those that a wrong clock has dated in the future."""
    latest, tomorrow_s = history.latest_state(), time.time() + DAY_S
    if latest is None or latest.time_s < tomorrow_s or site.is_simulated:
        return latest
    for span_s in (2 * DAY_S, math.inf):
        if table := history.table(Period(tomorrow_s - span_s, tomorrow_s), [BUNDLE_VERSION]):
            version = table.column_or_nan(BUNDLE_VERSION)[-1]
            state = State(table.text(STATE)[-1])
            return LatestState(float(table.time_s[-1]), state, int(version) if version > 0 else None)
    return None

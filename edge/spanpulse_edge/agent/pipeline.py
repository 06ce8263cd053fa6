"""What becomes of each window and event: observation, verdict, raw samples, journal."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.exchange.messages import Checkpoint, EventReport, JudgedObservation, Message, VerdictReport
from spanpulse.exchange.receipts import pack_checkpoint
from spanpulse.incidents import Incident, State, Verdict
from spanpulse.journal import Journal, JournalUnavailableError
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, Period, readable
from spanpulse_edge.acquisition import Event, Window
from spanpulse_edge.agent.descriptions import Descriptions
from spanpulse_edge.agent.judging import Judging
from spanpulse_edge.agent.observer import Observer
from spanpulse_edge.agent.reporting import next_report
from spanpulse_edge.agent.site_checks import LimitChannelCheck
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import EvidenceWindows, JournalStore, KeepReason, LifetimeCount, RawStore
from spanpulse_edge.updates import Updates

log = logging.getLogger(__name__)


class Pipeline:
    """A window's results and what is remembered of it are one commit, so a kill changes nothing."""

    def __init__(
        self, site: Site, store: JournalStore, raw: RawStore, updates: Updates, problems: Problems
    ) -> None:
        self._store, self._raw = store, raw
        self._observer = Observer(site, store, updates, problems)
        self._judging = Judging(site, store, updates, problems)
        self.descriptions = Descriptions(site, store.recall("channels", {}))
        self._updates, self._limits = updates, LimitChannelCheck(site, problems)
        self._evidence = EvidenceWindows(site, raw, store.recall("evidence", {}))
        last = store.use(lambda journal: journal.last(JudgedObservation))
        self.last_time_s = last[0].time_s if last else None
        self._report = next(iter(store.use(lambda journal: journal.last(VerdictReport))), None)
        self._has_server, self._checkpoint_s = site.server is not None, -math.inf
        self.on_commit: Callable[[Sequence[Message]], None] = lambda messages: None
        self.on_described: Callable[[], None] = lambda: None

    def process(self, window: Window) -> JudgedObservation:
        observation = self._observer.observe(window, self._free_time(window.start_s))
        changed = self.descriptions.learn(window.channels)
        observation = self.descriptions.in_stored_units(observation)
        release = self._updates.active()
        observation = release.without_retired_faults(observation)
        observation = self._limits.mark(
            observation, window.channels, self.descriptions.ever_measured, release.alarms.limits
        )
        verdict = self._judging.judge(observation, self.descriptions.channels)
        judged = JudgedObservation.of(observation, verdict, _dating(window))
        self._evidence.save(window.vibration, judged.time_s, verdict.incidents)
        report = next_report(verdict, self._report)
        self._report = report or self._report
        memory = {"tracker": self._observer.memory(), "verdict": self._judging.memory()}
        checkpoint = self._checkpoint(verdict, memory)
        self.commit(
            [judged, *verdict.incidents, *verdict.notices, *filter(None, [report, checkpoint])],
            **memory,
            evidence=self._evidence.windows_due,
            **({"channels": self.descriptions.memory()} if changed else {}),
        )
        _log_incidents(verdict.incidents, judged.time_s)
        self.last_time_s = judged.time_s
        if changed:
            self.on_described()
        return judged

    def report(self, event: Event) -> None:
        """Any thread may call this. Reports of shaking that goes on are replaced by the last one."""
        file = "" if event.ongoing else self._raw.keep(event.record, event.time_s, KeepReason.EVENT)
        peaks = {name: float(peak) for name, peak in event.peaks.items() if math.isfinite(peak)}
        report = EventReport(
            round(event.time_s, 3), peaks, event.record.duration_s, file, event.date_trusted, event.ongoing
        )
        self.commit([report])
        log.warning("%s: shaking of %.2g m/s² at %s.", readable(report.time_s), report.peak, report.channel)

    def commit(self, messages: Sequence[Message], **memory: Any) -> None:
        self._store.count(LifetimeCount.RAW_FILES, self._raw.take_dropped())
        self._store.commit(messages, **memory)
        self.on_commit(messages)

    def judged_times(self, period: Period) -> Floats:
        with suppress(JournalUnavailableError):
            return np.array(self._store.use(lambda journal: journal.observation_times(period)))
        return np.empty(0)

    def _checkpoint(self, verdict: Verdict, memory: dict[str, Any]) -> Checkpoint | None:
        """Daily, and with each incident: so a new SD card neither raises it again nor lacks its closure."""
        is_due = verdict.incidents or verdict.notices or abs(verdict.time_s - self._checkpoint_s) >= DAY_S
        if not (is_due and self._has_server):
            return None
        self._checkpoint_s = verdict.time_s
        return pack_checkpoint(verdict.time_s, memory | {"channels": self.descriptions.memory()})

    def _free_time(self, start_s: float) -> float:
        """To the millisecond. After the date has gone back, a window must not replace an earlier one."""
        time_s = round(start_s, 3)
        with suppress(JournalUnavailableError):
            while self._store.use(partial(Journal.holds, message=JudgedObservation(time_s, State.LEARNING))):
                time_s = round(time_s + 0.001, 3)
        return time_s


def _dating(window: Window) -> str:
    if window.clock_step_s:
        return f"stepped {window.clock_step_s:+.0f} s"
    return "" if window.date_trusted else "unsynchronised"


def _log_incidents(incidents: Sequence[Incident], time_s: float) -> None:
    for incident in incidents:
        if incident.closed_s is not None:
            log.info("%s: incident %s is closed.", readable(time_s), incident.id)
        elif incident.raised_s == time_s:
            log.warning("%s: incident %s is raised. %s", readable(time_s), incident.id, incident.evidence)

"""Monitoring under one set of settings: the start, the loop over windows, the work beside it, the stop."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from spanpulse.errors import SpanpulseError
from spanpulse.exchange.messages import JudgedObservation
from spanpulse.influx import Connection
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.settings.site import Site
from spanpulse.times import HOUR_S
from spanpulse_edge.acquisition import Acquisition, Window
from spanpulse_edge.agent.heartbeat import HealthReporter, with_sync_state
from spanpulse_edge.agent.housekeeping import Housekeeping
from spanpulse_edge.agent.pipeline import Pipeline
from spanpulse_edge.agent.settings_trial import CHECK_EVERY_S, SettingsTrial, failures
from spanpulse_edge.agent.site_checks import check_channel_names, claim_journal
from spanpulse_edge.footprint import return_free_memory
from spanpulse_edge.problems import Problems
from spanpulse_edge.sensors.hardware import Hardware
from spanpulse_edge.storage import JournalStore, RawStore
from spanpulse_edge.updates import RemoteSettings, Updates
from spanpulse_edge.upload import Continuity, Link

log = logging.getLogger(__name__)

_LONGEST_ANALYSIS_S = HOUR_S / 2
_RAW_UPLOAD_EVERY_S = 60.0
_SENSORS_START_S = 15.0
_FAILING = "failing"
"""The memory of what failed under the settings that were last accepted."""
_HANDOVER_WAIT_S = 10.0
"""A new or old journal waits so long for the server before it starts without it."""


@dataclass(frozen=True)
class RunOptions:
    windows: int | None
    resend: bool
    on_window: Callable[[JudgedObservation], object]
    hardware: Hardware | None


class Monitoring:
    """It runs once. ``failed_trial`` then says why the settings that were on trial will not do, if so."""

    def __init__(self, updates: Updates, settings: RemoteSettings, options: RunOptions) -> None:
        self._updates, self._settings, self._options = updates, settings, options
        self._site = settings.in_force()
        self._connection = Connection.of_gateway(self._site)
        self._problems, self._housekeeping = Problems(), Housekeeping(self._is_alive)
        self._acquisition: Acquisition | None = None
        self._send_heartbeat: Callable[[], None] = lambda: None
        self._busy_since_s: float | None = None
        self._stopped = self.wants_restart = False
        self.windows_done, self.failed_trial = 0, ""

    def run(self) -> None:
        with ExitStack() as running:
            running.enter_context(self._housekeeping)
            raw = RawStore(self._site.data_folder / "raw", self._site.storage, self._problems)
            store = JournalStore(self._site.data_folder, self._problems, raw.make_room)
            running.enter_context(closing(store))
            claim_journal(self._site, store)
            continuity = Continuity(store, has_server=self._connection is not None)
            first_poll_s = self._synchronise(continuity)
            if self.wants_restart:
                return
            pipeline = Pipeline(self._site, store, raw, self._updates, self._problems)
            acquisition = self._prepare_acquisition(pipeline)
            trial = (
                SettingsTrial(acquisition, self._problems, store.recall(_FAILING, ()))
                if self._settings.on_trial
                else None
            )
            running.enter_context(self._uploading(pipeline, store, raw, continuity))
            health = HealthReporter(self._site, acquisition, store, self._updates, self._problems)
            running.enter_context(self._heartbeats(pipeline, health, continuity))
            every_s = self._site.updates.every
            self._housekeeping.every(every_s, lambda: self._poll(continuity), first_after_s=first_poll_s)
            if trial:
                self._housekeeping.every(CHECK_EVERY_S, lambda: self._fail_trial(trial.lasting_fault()))
            running.enter_context(acquisition)
            self._process_windows(pipeline, acquisition, trial)
            if not self._settings.on_trial:
                store.commit([], **{_FAILING: sorted(failures(acquisition, self._problems))})
        if lost := store.in_memory_only:
            raise SpanpulseError(
                f"The last results ({lost}) are lost: they could be neither written to the disk nor uploaded."
            )

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._stopped = True
        if self._acquisition:
            self._acquisition.stop()

    def _restart(self) -> None:
        self.wants_restart = True
        self.stop()

    def _synchronise(self, continuity: Continuity) -> float:
        """Take in what has been ordered before anything is judged. Returns how soon to poll again."""
        updates, polled = self._updates, self._options.windows is not None or self._connection is None
        if polled or continuity.may_be_behind:
            self._poll_first(continuity, no_timeout=polled)
        if updates.receipt and not continuity.awaits_handover:
            continuity.start_anew_if_behind(updates.receipt)
            if continuity.awaits_handover:
                self._poll_first(continuity, no_timeout=polled)
        if continuity.can_take_over(updates.receipt) and updates.receipt and updates.handover:
            continuity.take_over(updates.handover, updates.receipt)
        updates.wants_handover = continuity.awaits_handover
        if updates.receipt:
            continuity.follow(updates.receipt)
        self._settings.put_on_trial(updates.installed.orders)
        if self._settings.in_force() == self._site:
            self._settings.note_start()
        self.wants_restart |= self._settings.in_force() != self._site
        return self._site.updates.every if polled else 0

    def _poll_first(self, continuity: Continuity, *, no_timeout: bool) -> None:
        self._updates.wants_handover = continuity.awaits_handover
        poll = threading.Thread(target=self._updates.poll, daemon=True)
        poll.start()
        poll.join(None if no_timeout else _HANDOVER_WAIT_S)

    def _poll(self, continuity: Continuity) -> None:
        """A heartbeat answers each change at once, so that the server need not wait for the next."""
        updates, before = self._updates, continuity.origin
        changed = updates.poll()
        if updates.receipt:
            continuity.follow(updates.receipt)
        updates.wants_handover = continuity.awaits_handover
        if continuity.can_take_over(updates.receipt) or self._settings.has_new_sections(
            updates.installed.orders
        ):
            self._restart()
        elif (changed or continuity.origin != before) and not self._stopped:
            self._send_heartbeat()

    def _prepare_acquisition(self, pipeline: Pipeline) -> Acquisition:
        site, wait_for_clock = self._site, self._options.windows is None
        self._acquisition = Acquisition(
            site,
            resume_after_s=pipeline.last_time_s,
            wait_for_clock=wait_for_clock,
            on_event=pipeline.report,
            on_peaks=pipeline.report,
            judged_times=pipeline.judged_times,
            hardware=self._options.hardware,
        )
        check_channel_names(self._as_checked(site), self._acquisition.sensors)
        if wait_for_clock:
            log.info("Monitoring %s: a window every %g s.", site.structure.name, site.analysis.interval_s)
        if self._stopped:
            self.stop()
        return self._acquisition

    def _as_checked(self, site: Site) -> Site:
        """Where orders have replaced the file's limits or sensors, the limits are no reason not to start."""
        is_own = site.sensors == self._settings.own_site.sensors
        if is_own and self._updates.active().alarms.limits == site.alarms.limits:
            return site
        return site.model_copy(update={"alarms": AlarmSettings()})

    def _process_windows(
        self, pipeline: Pipeline, acquisition: Acquisition, trial: SettingsTrial | None
    ) -> None:
        for window in islice(self._windows(acquisition), self._options.windows):
            self._busy_since_s = time.monotonic()
            self._options.on_window(pipeline.process(window))
            self._busy_since_s, self.windows_done = None, self.windows_done + 1
            if trial and self._settings.on_trial:
                self._fail_trial(trial.fault())
                if not self.failed_trial:
                    self._settings.accept()
            del window  # Before the next is assembled
            return_free_memory()

    def _windows(self, acquisition: Acquisition) -> Iterator[Window]:
        yield from acquisition.windows()
        if not self._stopped:
            log.info("The recorded data have ended.")

    def _fail_trial(self, fault: str) -> None:
        if fault and self._settings.on_trial:
            self.failed_trial = fault
            self._restart()

    @contextmanager
    def _uploading(
        self, pipeline: Pipeline, store: JournalStore, raw: RawStore, continuity: Continuity
    ) -> Iterator[None]:
        if self._connection is None:
            yield
            return
        link = Link(
            self._site, self._connection, store, raw, self._problems, continuity, lambda: self._stopped
        )
        pipeline.on_commit = link.on_commit
        self._housekeeping.every(_RAW_UPLOAD_EVERY_S, link.send_files)
        link.start(resend=self._options.resend)
        with closing(link):
            yield

    @contextmanager
    def _heartbeats(
        self, pipeline: Pipeline, health: HealthReporter, continuity: Continuity
    ) -> Iterator[None]:
        def beat(**changes: Any) -> None:
            heartbeat = health.heartbeat(pipeline.last_time_s, pipeline.descriptions.channels)
            heartbeat = with_sync_state(heartbeat, self._updates, self._settings, continuity)
            pipeline.commit([replace(heartbeat, **changes)])

        self._send_heartbeat = pipeline.on_described = beat
        beat(sensors={})  # They have not started yet, and must not pass for broken
        self._housekeeping.every(health.interval_s, beat, first_after_s=_SENSORS_START_S)
        self._housekeeping.every(HOUR_S, health.forget_old)
        yield
        self._housekeeping.end_jobs()
        beat(running=self.wants_restart)

    def _is_alive(self) -> bool:
        busy_since_s = self._busy_since_s
        stuck = busy_since_s is not None and time.monotonic() > busy_since_s + _LONGEST_ANALYSIS_S
        return not stuck and (self._acquisition is None or self._acquisition.health().sampling)

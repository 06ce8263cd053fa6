"""The agent's life: start, the loop over windows, the work beside it, and a clean stop."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from spanpulse.errors import SpanpulseError
from spanpulse.influx.connection import Connection
from spanpulse.messages import JudgedObservation
from spanpulse.settings.site import Site
from spanpulse.times import HOUR_S
from spanpulse_edge.acquisition import Acquisition, Window
from spanpulse_edge.agent.footprint import return_free_memory
from spanpulse_edge.agent.health import Pulse
from spanpulse_edge.agent.housekeeping import Housekeeping
from spanpulse_edge.agent.lock import sole_agent
from spanpulse_edge.agent.pipeline import Pipeline
from spanpulse_edge.agent.refusals import check_channel_names, claim_journal
from spanpulse_edge.problems import Problems
from spanpulse_edge.sensors.hardware import Hardware
from spanpulse_edge.storage.journal import JournalStore
from spanpulse_edge.storage.raw import RawStore
from spanpulse_edge.updates import Updates
from spanpulse_edge.upload.link import Link

log = logging.getLogger(__name__)

_LONGEST_ANALYSIS_S = HOUR_S / 2
_RAW_UPLOAD_EVERY_S = 60.0
_SETTLED_AFTER_S = 15.0


class Agent:
    """It refuses bad settings at its start. After that, no fault of disk, link or bundle ends it."""

    def __init__(self, site: Site, *, hardware: Hardware | None = None) -> None:
        self._site, self._hardware = site, hardware
        self._connection = Connection.of_gateway(site)
        self._problems, self._updates = Problems(), Updates(site)
        self._housekeeping = Housekeeping(self._is_alive)
        self._acquisition: Acquisition | None = None
        self._stopped = False
        self._busy_since_s: float | None = None

    def run(
        self,
        windows: int | None = None,
        *,
        resend: bool = False,
        on_window: Callable[[JudgedObservation], object] = lambda judged: None,
    ) -> None:
        """Monitor until ``stop``, or for so many ``windows``: then recorded sensors do not wait."""
        site, problems = self._site, self._problems
        with ExitStack() as running:
            running.enter_context(sole_agent(site))
            running.enter_context(self._housekeeping)
            raw = RawStore(site.data_folder / "raw", site.storage, problems)
            store = running.enter_context(closing(JournalStore(site.data_folder, problems, raw.make_room)))
            claim_journal(site, store)
            pipeline = Pipeline(site, store, raw, self._updates, problems)
            acquisition = self._prepare_acquisition(pipeline, wait_for_clock=windows is None)
            self._follow_updates(wait_for_server=windows is not None)
            running.enter_context(self._uploading(pipeline, store, raw, resend))
            running.enter_context(
                self._beating(pipeline, Pulse(site, acquisition, store, self._updates, problems))
            )
            running.enter_context(acquisition)
            for window in islice(self._windows(acquisition), windows):
                self._busy_since_s = time.monotonic()
                on_window(pipeline.process(window))
                self._busy_since_s = None
                del window  # Before the next is assembled
                return_free_memory()
        if lost := store.in_memory_only:
            raise SpanpulseError(f"Neither the journal nor a server took the last results; lost: {lost}.")

    def stop(self) -> None:
        """Finish the window in hand, and end. A signal handler may call this."""
        self._stopped = True
        if self._acquisition:
            self._acquisition.stop()

    def _prepare_acquisition(self, pipeline: Pipeline, *, wait_for_clock: bool) -> Acquisition:
        site = self._site
        self._acquisition = Acquisition(
            site,
            resume_after_s=pipeline.last_time_s,
            wait_for_clock=wait_for_clock,
            on_event=pipeline.report,
            on_peaks=pipeline.report,
            judged_times=pipeline.judged_times,
            hardware=self._hardware,
        )
        check_channel_names(site, self._acquisition.sensors)
        if wait_for_clock:
            log.info("Monitoring %s: a window every %g s.", site.structure.name, site.analysis.interval_s)
        if self._stopped:
            self.stop()
        return self._acquisition

    def _windows(self, acquisition: Acquisition) -> Iterator[Window]:
        yield from acquisition.windows()
        if not self._stopped:
            log.info("The recorded data have ended.")

    def _follow_updates(self, *, wait_for_server: bool) -> None:
        poll, every_s = self._updates.poll, self._site.updates.every
        if polled := wait_for_server or self._connection is None:
            poll()
        self._housekeeping.every(every_s, poll, first_after_s=every_s if polled else 0)

    @contextmanager
    def _uploading(
        self, pipeline: Pipeline, store: JournalStore, raw: RawStore, resend: bool
    ) -> Iterator[None]:
        if self._connection is None:
            yield
            return
        link = Link(self._site, self._connection, store, raw, self._problems, lambda: self._stopped)
        pipeline.on_commit = link.notice
        self._housekeeping.every(_RAW_UPLOAD_EVERY_S, link.send_files)
        link.start(resend=resend)
        with closing(link):
            yield

    @contextmanager
    def _beating(self, pipeline: Pipeline, pulse: Pulse) -> Iterator[None]:
        def beat(**changes: Any) -> None:
            pipeline.commit(
                [replace(pulse.take(pipeline.last_time_s, pipeline.descriptions.channels), **changes)]
            )

        pipeline.on_described = beat
        beat(sensors={})  # They have not started yet, and must not pass for broken
        self._housekeeping.every(pulse.interval_s, beat, first_after_s=_SETTLED_AFTER_S)
        self._housekeeping.every(HOUR_S, pulse.forget_old)
        yield
        self._housekeeping.end_jobs()
        beat(running=False)

    def _is_alive(self) -> bool:
        busy_since_s = self._busy_since_s
        stuck = busy_since_s is not None and time.monotonic() > busy_since_s + _LONGEST_ANALYSIS_S
        return not stuck and (self._acquisition is None or self._acquisition.health().sampling)

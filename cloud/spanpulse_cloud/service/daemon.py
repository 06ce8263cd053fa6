"""The running service. Its passes have threads of their own, so that training never delays a notification."""

from __future__ import annotations

import logging
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from apscheduler.schedulers.background import BackgroundScheduler

from spanpulse import systemd
from spanpulse.errors import SpanpulseError
from spanpulse.settings.site import Site
from spanpulse_cloud.fleet import load_sites
from spanpulse_cloud.notifications import has_addresses
from spanpulse_cloud.service import passes

log = logging.getLogger(__name__)


class Service:
    def __init__(self, paths: Sequence[Path], scheduler: str | None = None) -> None:
        self.stopping = threading.Event()
        self._paths, self._cluster = paths, scheduler
        self._sites: dict[Path, Site] = {}
        self._said: dict[tuple[str, object], str] = {}

    def run(self, interval_s: float) -> None:
        """Work until ``stopping`` is set, and then finish the trainings that have begun."""
        self._reload()
        scheduler = BackgroundScheduler(
            timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None}
        )
        for job in (self._watch, self._train, self._report):
            scheduler.add_job(job, "interval", seconds=interval_s, next_run_time=datetime.now(UTC))
        scheduler.start()
        systemd.notify("READY=1")
        try:
            self.stopping.wait()
        finally:
            self.stopping.set()
            scheduler.shutdown()

    def _reload(self) -> None:
        """A site file that has been spoilt leaves its last good settings in force."""
        sites, problems = load_sites(self._paths)
        self._sites = self._sites | sites
        for path in self._paths:
            self._say_once("file", path, problems.get(path, ""), logging.ERROR)
        for site in self._sites.values():
            unheard = "" if has_addresses(site) else "[notifications] has no address, so nobody will be told."
            self._say_once("addresses", site.id, unheard, logging.WARNING)

    def _watch(self) -> None:
        self._reload()
        for structure, problem in passes.watch(list(self._sites.values())).items():
            self._say_once("watch", structure, problem, logging.ERROR)

    def _report(self) -> None:
        for structure, problem in passes.report(list(self._sites.values())).items():
            self._say_once("report", structure, problem, logging.ERROR)

    def _train(self) -> None:
        try:
            for site, outcome in passes.train(
                list(self._sites.values()), scheduler=self._cluster, apart=True
            ):
                news = outcome.reason if outcome.trained or outcome.failed else ""
                self._say_once("train", site.id, news, logging.ERROR if outcome.failed else logging.INFO)
                if self.stopping.is_set():
                    return
        except SpanpulseError as error:
            self._say_once("train", "Training", str(error), logging.ERROR)

    def _say_once(self, topic: str, subject: object, message: str, level: int) -> None:
        if message and message != self._said.get((topic, subject)):
            log.log(level, "%s: %s", subject, message)
        self._said[topic, subject] = message

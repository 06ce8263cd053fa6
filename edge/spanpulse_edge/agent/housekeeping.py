"""Work at intervals, beside the windows. It goes by the steady clock, so a jump of the date is harmless."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable

from spanpulse import systemd

log = logging.getLogger(__name__)


class Housekeeping:
    """It also feeds systemd's watchdog, for as long as ``is_alive`` says so.

    Each job has a thread that Python does not wait for, so a stalled download holds up nothing else.
    """

    def __init__(self, is_alive: Callable[[], bool]) -> None:
        self._is_alive = is_alive
        self._jobs_ended, self._closed = threading.Event(), threading.Event()

    def __enter__(self) -> Housekeeping:
        interval_s = systemd.watchdog_interval_s()
        _repeat(self._feed_watchdog, interval_s, interval_s, until=self._closed)
        systemd.notify("READY=1")
        return self

    def __exit__(self, *_: object) -> None:
        self._jobs_ended.set()
        self._closed.set()

    def every(self, interval_s: float, job: Callable[[], object], *, first_after_s: float = math.inf) -> None:
        _repeat(job, min(first_after_s, interval_s), interval_s, until=self._jobs_ended)

    def end_jobs(self) -> None:
        self._jobs_ended.set()

    def _feed_watchdog(self) -> None:
        if self._is_alive():
            systemd.notify("WATCHDOG=1")


def _repeat(job: Callable[[], object], first_s: float, interval_s: float, *, until: threading.Event) -> None:
    def loop() -> None:
        wait_s = first_s
        while not until.wait(wait_s):
            wait_s = interval_s
            try:
                job()
            except Exception:
                log.exception("A job of the agent failed, and will be run again.")

    threading.Thread(target=loop, daemon=True).start()

"""The fleet as it was last read. Hundreds of histories cannot all be read while someone waits for a page."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from spanpulse.errors import SpanpulseError
from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient
from spanpulse.settings.site import Site
from spanpulse_cloud.fleet import StructureStatus, Task, load_sites, ranked, read_status, task_of

log = logging.getLogger(__name__)

_REFRESH_S = 30.0
_BELIEVED_S = 180.0  # after that, a reading no longer says how a structure stands
_PAGE_READING_S = 0.25  # what the fleet's page spends on reading afresh
_PING_S = 2.0


class FleetCache:
    """Safe to share between threads. ``problems`` says what is wrong with site files, by path."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._by_path: dict[Path, Site] = {}
        self._read: dict[str, tuple[float, Task]] = {}
        self.sites: dict[str, Site] = {}
        self.problems: dict[Path, str] = {}
        self._load_sites()

    def task(self, site: Site) -> Task:
        """As it stands at this moment."""
        fault = _server_fault(site)
        return self._unknown(StructureStatus(site).unreadable(fault)) if fault else self._read_afresh(site)

    def tasks(self, sites: Sequence[Site]) -> list[Task]:
        """The most urgent first. Each server is pinged, and the oldest readings are renewed."""
        faults: dict[object, str] = {}
        found, reading_s = [], 0.0
        for site in sorted(sites, key=self._read_s):
            server = site.server and site.server.url
            if server not in faults:
                faults[server] = _server_fault(site)
            if faults[server]:
                found.append(self._unknown(StructureStatus(site).unreadable(faults[server])))
            elif reading_s < _PAGE_READING_S:
                started_s = time.monotonic()
                found.append(self._read_afresh(site))
                reading_s += time.monotonic() - started_s
            elif self._read_s(site) > time.monotonic() - _BELIEVED_S:
                found.append(self._read[site.id][1])
            else:
                found.append(
                    self._unknown(StructureStatus(site).unreadable("the console has not come to it lately."))
                )
        return ranked(found)

    def refresh(self) -> None:
        self._load_sites()
        for site in list(self.sites.values()):
            self._read_afresh(site)

    def keep_fresh(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                self.refresh()
            except Exception:  # the pages say that their readings are old, and the next round may work
                log.exception("The fleet could not be read.")
            stopping.wait(_REFRESH_S)

    def _load_sites(self) -> None:
        """A site file that has been spoilt leaves its last good settings in force."""
        sites, self.problems = load_sites(self._paths)
        self._by_path |= sites
        self.sites = {site.id: site for site in self._by_path.values()}

    def _read_s(self, site: Site) -> float:
        return self._read[site.id][0] if site.id in self._read else float("-inf")

    def _read_afresh(self, site: Site) -> Task:
        started_s, status = time.monotonic(), read_status(site)
        task = task_of(status) if status.readable else self._unknown(status)
        if started_s > self._read_s(site):
            self._read[site.id] = started_s, task
        return task

    def _unknown(self, status: StructureStatus) -> Task:
        """An incident that was open stays in sight while nothing can be read."""
        if status.incidents:
            return task_of(status)
        _, last = self._read.get(status.site.id, (0.0, Task(status)))
        return Task(replace(status, incidents=last.status.incidents), last.acknowledgements)


def _server_fault(site: Site) -> str:
    """A server that hangs must not hang the page."""
    try:
        if connection := Connection.of_reader(site):
            _impatient_client(connection).ping()
    except SpanpulseError as error:
        return str(error)
    return ""


@lru_cache(maxsize=16)
def _impatient_client(connection: Connection) -> InfluxClient:
    return InfluxClient(connection, _PING_S)

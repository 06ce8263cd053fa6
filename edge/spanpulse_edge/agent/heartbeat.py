"""The heartbeat: how the gateway itself is."""

import json
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from spanpulse.channels import Channel
from spanpulse.exchange.messages import Heartbeat
from spanpulse.exchange.orders import ORDERS_FORMAT, Decisions
from spanpulse.journal import Journal, JournalUnavailableError
from spanpulse.settings.site import Site
from spanpulse_edge.acquisition import Acquisition
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import MB, JournalStore, LifetimeCount
from spanpulse_edge.updates import RemoteSettings, Updates
from spanpulse_edge.upload import Continuity

USUAL_INTERVAL_S = 300.0
_HEARTBEATS_KEPT = 10_000
_FORGOTTEN_BYTES = 20_000
_WAITING = (
    "This gateway's journal is new. Results with earlier dates are not uploaded until `spanpulse serve` has "
    "said which ones the server already has."
)


class HealthReporter:
    def __init__(
        self, site: Site, acquisition: Acquisition, store: JournalStore, updates: Updates, problems: Problems
    ) -> None:
        self._acquisition, self._store, self._updates, self._problems = acquisition, store, updates, problems
        self._folder, self._uploads = site.data_folder, site.server is not None
        self.interval_s = site.server.heartbeat_every if site.server else USUAL_INTERVAL_S
        self._software = version("spanpulse")
        self._started_s, self._started_cpu_s = time.monotonic(), time.process_time()

    def heartbeat(self, last_window_s: float | None, channels: Mapping[str, Channel]) -> Heartbeat:
        health, release, counts = self._acquisition.health(), self._updates.active(), self._store.counts
        uptime_s, (backlog, refused) = time.monotonic() - self._started_s, self._backlog()
        sensors = {
            name: replace(one, problem=_printable(one.problem)) for name, one in health.sensors.items()
        }
        return Heartbeat(
            time_s=round(time.time(), 3),
            interval_s=self.interval_s,
            software=self._software,
            uptime_s=round(uptime_s),
            last_window_s=last_window_s,
            bundle_version=release.bundle.manifest.version if release.bundle else None,
            orders_serial=release.orders.serial,
            update_problem=_printable(self._updates.problem),
            clock_trusted=health.clock_synchronised,
            clock_steps=health.clock_steps,
            missed_windows=health.missed_windows,
            sensors=sensors,
            channels=channels,
            backlog=backlog,
            refused=refused,
            dropped_raw=counts[LifetimeCount.RAW_FILES],
            dropped_messages=counts[LifetimeCount.MESSAGES],
            journal_rescues=counts[LifetimeCount.RESCUES],
            disk_free_mb=self._disk_free_mb(),
            memory_mb=round(_peak_memory_bytes() / MB),
            cpu_percent=round(100 * (time.process_time() - self._started_cpu_s) / max(uptime_s, 60), 2),
            problems=tuple(map(_printable, (*self._problems.current(), *health.warnings))),
        )

    def forget_old(self) -> None:
        with suppress(JournalUnavailableError):
            self._store.use(lambda journal: journal.forget_heartbeats(keep=_HEARTBEATS_KEPT))

    def _backlog(self) -> tuple[int, int]:
        with suppress(JournalUnavailableError):
            if self._uploads:
                return self._store.use(Journal.backlog)
        return 0, 0

    def _disk_free_mb(self) -> float:
        with suppress(OSError):
            return round(shutil.disk_usage(self._folder).free / MB)
        return 0.0


def with_sync_state(
    heartbeat: Heartbeat, updates: Updates, settings: RemoteSettings, continuity: Continuity
) -> Heartbeat:
    """The heartbeat, with what the server needs to see whether both sides agree."""
    installed = updates.installed
    waiting = (_WAITING,) if continuity.origin.withheld_until_s is not None else ()
    return replace(
        heartbeat,
        orders_format=ORDERS_FORMAT,
        settings_problem=_printable(settings.problem),
        settings_differences=tuple(map(_printable, settings.differences(installed.orders))),
        journal=continuity.report(),
        root=updates.root,
        highest_bundle=installed.highest_version,
        bundle_hash=installed.bundles[0] if installed.bundles else "",
        forgotten_orders=_first_of(installed.forgotten),
        told=continuity.notification_keys,
        problems=(*heartbeat.problems, *waiting),
    )


def _first_of(decisions: Decisions) -> dict[str, Any]:
    """As many as a heartbeat has room for. The rest follow once the server has these."""
    taken, room = defaultdict(list), _FORGOTTEN_BYTES
    for name, orders in decisions.model_dump(mode="json", exclude_defaults=True).items():
        for order in orders:
            if room > 0:
                taken[name].append(order)
                room -= len(json.dumps(order))
    return dict(taken)


def _printable(sentence: str) -> str:
    """It may name a file whose name is no valid text, which JSON could not carry."""
    return sentence.encode(errors="replace").decode()


def _peak_memory_bytes() -> int:
    try:
        import resource
    except ImportError:  # Windows, where only the demo runs an agent
        return 0
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

"""Channels that have appeared since the current bundle, and the ones whose place they have taken."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import Bundle
from spanpulse.channels import Role
from spanpulse.errors import InputError
from spanpulse.exchange.logbook import EntryKind
from spanpulse.history import History
from spanpulse.settings.site import Site
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse_cloud.publishing import SERVICE, Ledger, bundle_path
from spanpulse_cloud.service.decisions import record_sensor

_LATEST_WINDOWS = 12
_SAME_VISIT_S = 2 * DAY_S
"""A channel that stops within this of another's start was changed with it, and has not just failed."""


def new_channels(site: Site, ledger: Ledger, history: History, latest_s: float) -> list[str]:
    """Those that the bundle lacks and should have, once they have been there for ``first_after``."""
    if ledger.current is None:
        return []
    settings, path = site.training, bundle_path(site, ledger.current.version)
    latest = history.table(Period(latest_s - _LATEST_WINDOWS * site.analysis.interval_s, latest_s))
    names = [
        *(latest.named(Role.TARGET) if settings.targets is None else ()),
        *(latest.named(Role.DRIVER) if settings.drivers is None else ()),
    ]
    known = {*_modelled(path, path.stat().st_mtime_ns), *ledger.retired_channels}
    if not (unknown := [name for name in names if name not in known]):
        return []
    start_s = latest_s + site.analysis.interval_s - settings.first_after
    earlier = history.table(Period(start_s - settings.first_after, start_s), unknown)
    return [name for name in unknown if name in earlier.numbers]


def record_successions(site: Site, ledger: Ledger, history: History, new: Sequence[str]) -> None:
    """Write to the logbook what became of the channels that stopped when new ones began.

    A target is retired, since only a person can know that the new name is the same sensor. No model works
    without its drivers, so a driver is taken to go on as the nearest new one of its kind, with a new offset.
    """
    if ledger.current is None:
        return
    manifest = Bundle.load(bundle_path(site, ledger.current.version)).manifest
    old = [name for name in (*manifest.targets, *manifest.drivers) if name not in ledger.retired_channels]
    table = history.table(Period(ledger.current.baseline.start_s), [*old, *new])
    free = [name for name in new if name in table.numbers]
    for name in (name for name in old if name in table.numbers and not table.channels[name].is_frequency):
        last_s = float(_times_s(table, name)[-1])
        successors = [one for one in free if 0 < _times_s(table, one)[0] - last_s < _SAME_VISIT_S]
        if name in manifest.drivers:
            if successor := _nearest_of_its_kind(table, name, successors):
                _record_new_driver(site, name, successor, last_s + 1)
                free.remove(successor)
        elif targets := [one for one in successors if table.channels[one].role is Role.TARGET]:
            note = f"It stopped when {', '.join(targets)} began. If it was renamed, record that."
            record_sensor(site, EntryKind.RETIRED, [name], by=SERVICE, note=note, since_s=last_s + 1)


def _nearest_of_its_kind(table: Table, name: str, successors: Sequence[str]) -> str | None:
    def jump(successor: str) -> float:
        before, after = (table.column(one)[np.isfinite(table.column(one))] for one in (name, successor))
        return abs(float(after[0] - before[-1]))

    alike = [one for one in successors if table.channels[one].measures == table.channels[name].measures]
    return min(alike, key=jump, default=None)


def _record_new_driver(site: Site, old: str, new: str, since_s: float) -> None:
    note = "One stopped when the other began."
    record_sensor(site, EntryKind.RENAMED, [old], by=SERVICE, note=note, since_s=since_s, new_name=new)
    with suppress(InputError):  # A later baseline has taken in its offset already
        record_sensor(site, EntryKind.REPLACED, [new], by=SERVICE, note=note, since_s=since_s)


def _times_s(table: Table, name: str) -> Floats:
    return table.time_s[np.isfinite(table.column(name))]


@lru_cache(maxsize=1024)
def _modelled(path: Path, written_ns: int) -> tuple[str, ...]:
    """Every pass asks this of every structure."""
    manifest = Bundle.load(path).manifest
    return *manifest.targets, *manifest.drivers

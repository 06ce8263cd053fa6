"""Gathering what a training job needs. Its channels come from the history, so the gateway has them all."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import Bundle
from spanpulse.channels import Role
from spanpulse.columns import FAULT, SHAPE
from spanpulse.history import History
from spanpulse.orders import Rebaseline, may_have
from spanpulse.settings.site import Site
from spanpulse.table import Table
from spanpulse.times import YEAR_S, Period
from spanpulse.verdict.types import Incident, IncidentKind
from spanpulse_cloud.publishing.ledger import Ledger, bundle_path
from spanpulse_cloud.retraining.healthy import unaccepted
from spanpulse_cloud.retraining.job import Job

_RECENT_WINDOWS = 900


def recent_channels(site: Site, history: History, latest_s: float) -> list[str]:
    return _recent(site, history, latest_s).measured()


def gather_job(site: Site, ledger: Ledger, history: History, latest_s: float) -> Job:
    """After a rebaseline of all channels, the structure is learned afresh from then on."""
    published = ledger.current if all(order.channels for order in ledger.unlearned) else None
    current = Bundle.load(bundle_path(site, published.version)) if published else None
    since_s = max((order.time_s for order in ledger.unlearned), default=-math.inf)
    start_s = published.reference.start_s if published else since_s
    accepted = tuple(name for order in ledger.unlearned for name in order.channels)
    recent = _recent(site, history, latest_s, since_s)
    targets, drivers = _channels(site, recent, current, accepted)
    columns = [*targets, *drivers, *(name + FAULT for name in (*targets, *drivers))]
    table = history.table(Period(start_s, latest_s), columns)
    incidents = unaccepted(history.incidents(), ledger.orders.rebaselines)
    job = Job(
        table.with_numbers(_shapes(history, table, recent, published.reference if published else None)),
        targets,
        drivers,
        site.training,
        ledger.orders.amend(site.alarms),
        tuple(one for one in incidents if one.closed_s is None or one.closed_s >= start_s),
    )
    if published is None:
        return job
    return replace(
        job,
        current=current,
        reference=published.reference,
        splices=_splices(site, ledger, start_s),
        accepted=accepted,
        doubts_s=_doubts_s(job.incidents, ledger),
        asked=published.settings_hash != ledger.settings_hash(site, published.baseline.end_s),
    )


def _recent(site: Site, history: History, latest_s: float, since_s: float = -math.inf) -> Table:
    return history.table(
        Period(max(latest_s - _RECENT_WINDOWS * site.analysis.interval_s, since_s), latest_s)
    )


def _channels(
    site: Site, recent: Table, current: Bundle | None, accepted: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A channel that has gone quiet stays until its sensor leaves the site file, or it is rebaselined."""

    def kept(names: Sequence[str]) -> list[str]:
        return [name for name in names if name not in accepted and (not site.sensors or may_have(site, name))]

    old_targets, old_drivers = (current.manifest.targets, current.manifest.drivers) if current else ((), ())
    targets, drivers = site.training.targets, site.training.drivers
    if drivers is None:
        drivers = (*recent.named(Role.DRIVER), *kept(old_drivers))
    if targets is None:
        targets = tuple(
            name for name in (*recent.named(Role.TARGET), *kept(old_targets)) if name not in drivers
        )
    drivers = tuple(name for name in drivers if name not in targets)
    return tuple(dict.fromkeys(targets)), tuple(dict.fromkeys(drivers))


def _shapes(history: History, table: Table, recent: Table, reference: Period | None) -> dict[str, Floats]:
    """The mode shapes of the approved reference, which say where to look after a change."""
    names = [name for name in recent.numbers if SHAPE in name]
    if not names or not len(table):
        return {}
    period = reference or Period(table.time_s[0], min(table.time_s[0] + YEAR_S, table.time_s[-1]))
    shapes = history.table(period, names)
    _, rows, found = np.intersect1d(table.time_s, shapes.time_s, return_indices=True)
    matrix = np.full((len(names), len(table)), np.nan)
    matrix[:, rows] = shapes.matrix(names)[found].T
    return dict(zip(names, matrix, strict=True))


def _splices(site: Site, ledger: Ledger, start_s: float) -> tuple[tuple[Rebaseline, Bundle], ...]:
    splices = []
    for order in sorted(ledger.orders.rebaselines, key=lambda order: order.time_s):
        before = [bundle for bundle in ledger.bundles if order.id not in bundle.rebaselines]
        if order.channels and order.time_s > start_s and before:
            splices.append((order, Bundle.load(bundle_path(site, before[-1].version))))
    return tuple(splices)


def _doubts_s(incidents: Sequence[Incident], ledger: Ledger) -> tuple[float, ...]:
    closed = {closure.incident for closure in ledger.orders.closures}
    return tuple(one.onset_s for one in incidents if one.kind == IncidentKind.STRUCTURE and one.id in closed)

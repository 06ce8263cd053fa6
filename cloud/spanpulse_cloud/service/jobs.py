"""Gathering what a training job needs. Its channels come from the history, so the gateway has them all."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import Bundle
from spanpulse.channels import Role
from spanpulse.columns import FAULT, SHAPE
from spanpulse.exchange.logbook import Entry, EntryKind, present_name, retired
from spanpulse.exchange.orders import Rebaseline, may_have
from spanpulse.history import History
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.settings.site import Site
from spanpulse.settings.training import TrainingSettings
from spanpulse.table import Table
from spanpulse.times import YEAR_S, Period
from spanpulse_cloud.publishing import Ledger, bundle_path
from spanpulse_cloud.retraining import Renamings, TrainingJob, unaccepted

_RECENT_WINDOWS = 900


def recent_channels(site: Site, history: History, latest_s: float) -> list[str]:
    return _recent(site, history, latest_s).measured()


def gather_job(
    site: Site, ledger: Ledger, history: History, latest_s: float, new: Sequence[str] = ()
) -> TrainingJob:
    """After a rebaseline of all channels, the structure is learned afresh from then on.

    ``new`` are the channels that the current bundle lacks, and that have been there long enough to learn.
    """
    renamings = Renamings(ledger.orders.logbook)
    published = ledger.current if all(order.channels for order in ledger.unlearned) else None
    current = renamings.bundle(Bundle.load(bundle_path(site, published.version))) if published else None
    since_s = max((order.time_s for order in ledger.unlearned), default=-math.inf)
    start_s = published.reference.start_s if published else since_s
    rebaselined = [name for one in ledger.unlearned for name in renamings.names(one.channels, one.time_s)]
    recent = _recent(site, history, latest_s, since_s)
    targets, drivers = _channels(site, ledger, recent, current, rebaselined, new)
    names = [*targets, *drivers, *renamings.old_names]
    table = history.table(Period(start_s, latest_s), [*names, *(name + FAULT for name in names)])
    moves = _moves(ledger, renamings, targets)
    table = _since_moves(renamings.table(table), moves)
    incidents = [
        replace(one, channels=renamings.names(one.channels, one.onset_s))
        for one in unaccepted(history.incidents(), ledger.orders.rebaselines)
        if one.closed_s is None or one.closed_s >= start_s
    ]
    shapes = _shapes(history, table, recent, published.reference if published else None)
    alarms = ledger.orders.amend(site.alarms)
    job = TrainingJob(
        table.with_numbers(shapes), targets, drivers, _training(site, ledger), alarms, tuple(incidents)
    )
    if published is None or current is None:
        return job
    moved = {name for name, entry in moves.items() if entry.id not in published.rebaselines}
    return replace(
        job,
        current=current,
        reference=published.reference,
        recalibrations=_recalibrations(site, ledger, renamings, start_s, moves),
        rebaselined=tuple(rebaselined),
        new_targets=tuple(name for name in targets if name in moved or name not in current.manifest.targets),
        closed_onsets_s=_closed_onsets_s(job.incidents, ledger),
        settings_changed=published.settings_hash != ledger.settings_hash(site, published.baseline.end_s),
        version_lost=ledger.is_behind,
    )


def _recent(site: Site, history: History, latest_s: float, since_s: float = -math.inf) -> Table:
    return history.table(
        Period(max(latest_s - _RECENT_WINDOWS * site.analysis.interval_s, since_s), latest_s)
    )


def _training(site: Site, ledger: Ledger) -> TrainingSettings:
    """The site's settings, with the channels that they name as the logbook has left them."""
    named = {"targets": site.training.targets, "drivers": site.training.drivers}
    changes = {}
    for key, names in named.items():
        if names is not None:
            present = (present_name(ledger.orders.logbook, name) for name in names)
            changes[key] = tuple(name for name in present if name not in ledger.retired_channels)
    return site.training.model_copy(update=changes)


def _channels(
    site: Site,
    ledger: Ledger,
    recent: Table,
    current: Bundle | None,
    rebaselined: Sequence[str],
    new: Sequence[str],
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A channel that has gone quiet stays until it is retired or rebaselined, or leaves the site file."""
    out_of_use, settings = retired(ledger.orders.logbook).difference(new), _training(site, ledger)

    def chosen(role: Role, modelled: Sequence[str]) -> list[str]:
        """A channel that the bundle has in neither role joins only when it has been there long enough."""
        reported = [name for name in recent.named(role) if not current or name in (*known, *new)]
        quiet = [name for name in modelled if name not in recent.numbers and name not in rebaselined]
        kept = [name for name in quiet if not site.sensors or may_have(site, name)]
        return [name for name in (*reported, *kept) if name not in out_of_use]

    old_targets, old_drivers = (current.manifest.targets, current.manifest.drivers) if current else ((), ())
    known = (*old_targets, *old_drivers)
    drivers = chosen(Role.DRIVER, old_drivers) if settings.drivers is None else settings.drivers
    targets = settings.targets or [name for name in chosen(Role.TARGET, old_targets) if name not in drivers]
    return tuple(targets), tuple(name for name in drivers if name not in targets)


def _moves(ledger: Ledger, renamings: Renamings, targets: Sequence[str]) -> dict[str, Entry]:
    """The last move of each target. A driver that is moved only gets a new offset."""
    entries = (entry for entry in ledger.logbook if entry.kind == EntryKind.MOVED)
    moves = {name: entry for entry in entries for name in renamings.names(entry.channels, entry.happened_s)}
    return {name: entry for name, entry in moves.items() if name in targets}


def _since_moves(table: Table, moves: Mapping[str, Entry]) -> Table:
    """What a sensor measured elsewhere says nothing of its new place."""
    return table.with_numbers(
        {
            name: np.where(table.time_s < entry.happened_s, np.nan, table.column_or_nan(name))
            for name, entry in moves.items()
        }
    )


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


def _recalibrations(
    site: Site, ledger: Ledger, renamings: Renamings, start_s: float, moves: Mapping[str, Entry]
) -> tuple[tuple[Rebaseline, Bundle], ...]:
    recalibrations = []
    for order in sorted(ledger.orders.rebaselines, key=lambda order: order.time_s):
        before = [bundle for bundle in ledger.bundles if order.id not in bundle.rebaselines]
        if order.channels and order.time_s > start_s and before:
            names = renamings.names(order.channels, order.time_s)
            kept = [name for name in names if name not in moves or moves[name].happened_s < order.time_s]
            bundle = renamings.bundle(Bundle.load(bundle_path(site, before[-1].version)))
            recalibrations.append((order.model_copy(update={"channels": tuple(kept)}), bundle))
    return tuple(recalibrations)


def _closed_onsets_s(incidents: Sequence[Incident], ledger: Ledger) -> tuple[float, ...]:
    closed = {closure.incident for closure in ledger.orders.closures}
    return tuple(one.onset_s for one in incidents if one.kind == IncidentKind.STRUCTURE and one.id in closed)

"""What each new baseline accepted. Later bundles take the step for healthy, so only this still shows it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spanpulse.bundle import Bundle
from spanpulse.columns import FAULT
from spanpulse.exchange.logbook import Entry, EntryKind
from spanpulse.features import trusted
from spanpulse.history import History
from spanpulse.phrases import Scale
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, Period
from spanpulse_cloud.publishing import Ledger, bundle_path
from spanpulse_cloud.retraining import Renamings

_KINDS = (EntryKind.REBASELINE, EntryKind.REPLACED, EntryKind.MOVED)
_MEASURED_S = 7 * DAY_S


@dataclass(frozen=True)
class AcceptedStep:
    """A target's median departure from the earlier bundle in the week after a new baseline, in its unit."""

    channel: str
    size: float
    scale: Scale

    def __str__(self) -> str:
        return f"{self.channel} {self.scale.amount(self.size, '+')}"


@dataclass(frozen=True)
class NewBaseline:
    """``steps`` has the largest first, by the channels' own scatter. A driver has none."""

    entry: Entry
    steps: tuple[AcceptedStep, ...]


def new_baselines(site: Site, history: History, ledger: Ledger, until_s: float) -> tuple[NewBaseline, ...]:
    """All that began up to this time, as far as the rows up to then show them."""
    entries = (one for one in ledger.logbook if one.kind in _KINDS and one.happened_s <= until_s)
    return tuple(NewBaseline(entry, _steps(site, history, ledger, entry, until_s)) for entry in entries)


def _steps(
    site: Site, history: History, ledger: Ledger, entry: Entry, until_s: float
) -> tuple[AcceptedStep, ...]:
    earlier = [one for one in ledger.bundles if one.baseline.end_s <= entry.happened_s] or ledger.bundles[:1]
    if not earlier:
        return ()
    renamings = Renamings(ledger.orders.logbook)
    bundle = renamings.bundle(Bundle.load(bundle_path(site, earlier[-1].version)))
    manifest, week = bundle.manifest, Period(entry.happened_s, min(entry.happened_s + _MEASURED_S, until_s))
    names = [*manifest.targets, *manifest.drivers, *renamings.old_names]
    columns = [*names, *(name + FAULT for name in names)]
    table = renamings.table(history.table(Period(week.start_s - bundle.lookback_s, week.end_s), columns))
    if not (rows := table.during(week)):
        return ()
    view, named = bundle.predict(rows, table).main, renamings.names(entry.channels, entry.happened_s)
    found = []
    for name, expected, spread in zip(manifest.targets, view.expected.T, view.spread.T, strict=True):
        residuals, channel = trusted(rows, name) - expected, manifest.descriptions[name]
        if (name in named or not named) and np.isfinite(residuals).any():
            size = float(np.nanmedian(residuals))
            scale = Scale(channel.unit, float(np.median(expected)) if channel.is_frequency else None)
            found.append((abs(size) / np.median(spread), AcceptedStep(name, size, scale)))
    return tuple(step for _, step in sorted(found, key=lambda pair: -pair[0]))

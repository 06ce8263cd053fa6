"""A rebaseline of some channels: their past is moved to their new level, so that the seasons are kept."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import Bundle
from spanpulse.orders import Rebaseline
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse.verdict.running import median

Splice = tuple[Rebaseline, Bundle]
"""An order, and the bundle from before it."""

_MEASURED_S = 30 * DAY_S
_NEWTON_STEPS = 3


def spliced(
    table: Table, splices: Sequence[Splice], healthy: Callable[[Table], Table], changes_s: Sequence[float]
) -> Table:
    """A new level is measured on ``healthy`` rows, for a month or until the next order or change.

    Drivers come first, since the targets' levels depend on them.
    """
    for name, order, before in (one for one in _drivers_first(splices) if one[0] in table.numbers):
        again_s = [other.time_s for other, _ in splices if name in other.channels]
        later_s = [time_s - 1 for time_s in (*again_s, *changes_s) if time_s > order.time_s]
        rows = healthy(table)
        resumed_s = rows.time_s[np.isfinite(rows.column_or_nan(name)) & (rows.time_s >= order.time_s)]
        rows = rows.during(Period(end_s=min([*(resumed_s[:1] + _MEASURED_S), *later_s, np.inf])))
        if name in before.manifest.drivers:
            near = (other for other, _ in splices if abs(other.time_s - order.time_s) < 2 * _MEASURED_S)
            step = _driver_step(rows, name, order.time_s, before, {c for one in near for c in one.channels})
        else:
            step = _target_step(rows, name, order.time_s, before)
        table = table.with_numbers({name: table.column_or_nan(name) + step * (table.time_s < order.time_s)})
    return table


def _drivers_first(splices: Sequence[Splice]) -> list[tuple[str, Rebaseline, Bundle]]:
    named = [(name, order, before) for order, before in splices for name in order.channels]
    drivers = [(name, order, before) for name, order, before in named if name in before.manifest.drivers]
    return drivers + [
        (name, order, before) for name, order, before in named if name in before.manifest.targets
    ]


def _target_step(table: Table, name: str, time_s: float, bundle: Bundle) -> float:
    """From the level in the bundle's baseline, which an earlier order may have moved already."""
    after, index = table.time_s >= time_s, bundle.manifest.targets.index(name)
    learned = _levels(table, bundle.manifest.baseline.contains(table.time_s) & ~after, bundle)[index]
    return float(np.nan_to_num(_levels(table, after, bundle)[index] - np.nan_to_num(learned)))


def _driver_step(table: Table, name: str, time_s: float, bundle: Bundle, moved: set[str]) -> float:
    """A new thermometer's offset leaves the targets where they were in the old one's last month.

    So what they had lost by then is not put down to it. Nor is a change in a few of them: each target that
    has not ``moved`` gives its own offset, and the median counts.
    """
    after, values, manifest = table.time_s >= time_s, table.column_or_nan(name), bundle.manifest
    known = np.isfinite(values) & np.isfinite(table.matrix(manifest.targets)).any(axis=1)
    last_s = table.time_s[known & ~after].max(initial=-np.inf)
    old = _levels(table, known & ~after & (table.time_s >= last_s - _MEASURED_S), bundle)
    scatter = np.array(next(iter(manifest.views.values())).scatter)
    scatter[[target in moved for target in manifest.targets]] = np.nan

    def misfit(offset: float) -> Floats:
        new = _levels(table.with_numbers({name: values - offset * after}), known & after, bundle)
        return np.nan_to_num((new - old) / scatter)

    step = 0.0
    for _ in range(_NEWTON_STEPS):
        here = misfit(step)
        slopes = misfit(step + 1) - here
        if not (telling := slopes != 0).any():
            break
        offsets, weights = here[telling] / slopes[telling], np.abs(slopes[telling])
        step -= np.quantile(offsets, 0.5, weights=weights, method="inverted_cdf")
    return float(step)


def _levels(table: Table, rows: Mask, bundle: Bundle) -> Floats:
    """Each target's median residual in these rows; NaN if it has none."""
    targets = bundle.manifest.targets
    if not rows.any():
        return np.full(len(targets), np.nan)
    residuals = table.matrix(targets) - bundle.predict(table).main.expected
    return median(residuals[rows].T)

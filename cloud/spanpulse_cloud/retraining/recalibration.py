"""A rebaseline of some channels: their past is recalibrated, so that the seasons are kept."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import Bundle
from spanpulse.exchange.orders import Rebaseline
from spanpulse.running import median
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period

Recalibration = tuple[Rebaseline, Bundle]
"""An order, and the bundle from before it."""

_MEASURED_S = 30 * DAY_S
_NEWTON_STEPS = 3
_FEWEST_ROWS = 20
_MOST_CORRELATION = 0.99
_GAIN_STDS = 2.0
"""A gain is believed only beyond so many standard errors, since it scales all the past seasons."""


def recalibrated(
    table: Table,
    recalibrations: Sequence[Recalibration],
    healthy: Callable[[Table], Table],
    changes_s: Sequence[float],
) -> Table:
    """A new level is measured on ``healthy`` rows, for a month or until the next order or change.

    Drivers come first, since the targets' levels depend on them.
    """
    for name, order, before in (one for one in _drivers_first(recalibrations) if one[0] in table.numbers):
        again_s = [other.time_s for other, _ in recalibrations if name in other.channels]
        later_s = [time_s - 1 for time_s in (*again_s, *changes_s) if time_s > order.time_s]
        rows = healthy(table)
        resumed_s = rows.time_s[np.isfinite(rows.column_or_nan(name)) & (rows.time_s >= order.time_s)]
        rows = rows.during(Period(end_s=min([*(resumed_s[:1] + _MEASURED_S), *later_s, np.inf])))
        near = (other for other, _ in recalibrations if abs(other.time_s - order.time_s) < 2 * _MEASURED_S)
        changed = {channel for other in near for channel in other.channels}
        if name in before.manifest.drivers:
            gain, offset = 1.0, _driver_step(rows, name, order.time_s, before, changed)
        else:
            gain, offset = _calibration(rows, name, order.time_s, before, changed)
        values = table.column(name)
        table = table.with_numbers(
            {name: np.where(table.time_s < order.time_s, gain * values + offset, values)}
        )
    return table


def _drivers_first(recalibrations: Sequence[Recalibration]) -> list[tuple[str, Rebaseline, Bundle]]:
    named = [(name, order, before) for order, before in recalibrations for name in order.channels]
    drivers = [(name, order, before) for name, order, before in named if name in before.manifest.drivers]
    return drivers + [
        (name, order, before) for name, order, before in named if name in before.manifest.targets
    ]


def _calibration(
    table: Table, name: str, time_s: float, bundle: Bundle, changed: set[str]
) -> tuple[float, float]:
    """The gain and offset that turn a target's past into what its new sensor would have read.

    Both sensors are compared with the view that predicts the target best. What it shares with its neighbours
    then cancels, and is not left as a step between them. The old level is that of the bundle's baseline.
    """
    after, values = table.time_s >= time_s, table.column(name)
    expected = _best_expected(table, name, bundle, changed, after)
    known = np.isfinite(values - expected)
    new, old = known & after, known & ~after & bundle.manifest.baseline.contains(table.time_s)
    if not new.any():
        return 1.0, 0.0
    lately = known & ~after & (table.time_s >= time_s - _MEASURED_S)
    gain = _gain(_slope(expected[lately], values[lately]), _slope(expected[new], values[new]))
    old_level = np.median((values - expected)[old]) if old.any() else 0.0
    return gain, float(np.median(values[new] - gain * (expected[new] + old_level)))


def _best_expected(table: Table, name: str, bundle: Bundle, changed: set[str], after: Mask) -> Floats:
    """Targets that were changed at about the same time are no measure of one another."""
    targets = bundle.manifest.targets
    others = [one for one in targets if one in changed and one != name and one in table.numbers]
    table = table.with_numbers({one: np.full(len(table), np.nan) for one in others})
    index, views = targets.index(name), bundle.predict(table).views.values()
    best = min(views, key=lambda view: np.median(view.spread[after, index]) if after.any() else 0)
    return best.expected[:, index]


def _slope(x: Floats, y: Floats) -> tuple[float, float]:
    """The least-squares slope and its variance, which grows by (1 + r) / (1 - r) for AR(1) residuals."""
    if len(x) < _FEWEST_ROWS or not np.ptp(x):
        return 1.0, np.inf
    x, y = x - x.mean(), y - y.mean()
    slope = x @ y / (x @ x)
    residuals = y - slope * x
    r = np.clip(residuals[1:] @ residuals[:-1] / (residuals @ residuals or 1), 0, _MOST_CORRELATION)
    return float(slope), float(residuals.var() / (x @ x) * (1 + r) / (1 - r))


def _gain(old: tuple[float, float], new: tuple[float, float]) -> float:
    """The ratio of two slopes, shrunk to 1 as far as chance could explain it (the non-negative garrote)."""
    difference, variance = new[0] - old[0], old[1] + new[1]
    chance = _GAIN_STDS**2 * variance
    if difference**2 <= chance or old[0] ** 2 <= chance:
        return 1.0
    return 1 + difference / old[0] * (1 - chance / difference**2)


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

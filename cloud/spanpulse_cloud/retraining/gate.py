"""What a candidate must show before it replaces the current bundle. Each test gives its objection, if any."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import Bundle
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.table import Table
from spanpulse.times import Period
from spanpulse_models.limits import anchored, detectable_steps, drift_limits, limits_of

# Limits are estimates, and scatter by this much between two baselines of the same healthy structure.
_MOST_LOSS_OVERALL = 1.15
_MOST_LOSS_ON_ONE = 1.4
_TAILS = 4


def moved_level(candidate: Bundle, targets: Sequence[str], alarms: AlarmSettings) -> str:
    """A model that has learned a decline finds the approved reference too high."""
    limits = limits_of(candidate)
    for (name, target), allowed in zip(limits.targets.items(), drift_limits(candidate, alarms), strict=True):
        if name in targets and abs(target.reference) > max(target.reference_std, allowed / 2):
            return f"it would mistake a lasting change in {name} for normal behaviour"
    return ""


def has_moved(current: Bundle, table: Table, period: Period, alarms: AlarmSettings) -> bool:
    """Whether these rows are too far from the current bundle's level to stand in for its reference."""
    watched = [name for name in current.manifest.targets if name in table.numbers]
    return bool(moved_level(anchored(current, table, period), watched, alarms))


def less_sensitive(
    candidate: Bundle, current: Bundle, targets: Sequence[str], table: Table, period: Period
) -> str:
    """Compare the least changes that would raise an alarm, in the same rows and so in the same weather."""
    if lost := [name for name in targets if name not in candidate.manifest.targets]:
        return f"it no longer watches {', '.join(lost)}"
    new, old = (_least_changes(bundle, targets, table, period) for bundle in (candidate, current))
    ratios = np.nan_to_num(new / old, nan=1.0)
    if ratios.size and (
        ratios.max() > _MOST_LOSS_ON_ONE or np.log(ratios).mean() > np.log(_MOST_LOSS_OVERALL)
    ):
        worst = targets[int(ratios.max(axis=0).argmax())]
        return f"a change in {worst} would have to be {ratios.max():.1f} times as large to raise an alarm"
    return ""


def no_better(candidate: Bundle, current: Bundle, table: Table, held_out: Period) -> str:
    """Compare how probable each finds rows that neither has learned, so that an honest spread counts."""
    rows = table.during(held_out)
    targets = [name for name in current.manifest.targets if name in candidate.manifest.targets]
    gain = _log_loss(current, rows, table, targets) - _log_loss(candidate, rows, table, targets)
    return "" if np.nansum(gain) > 0 else "it predicts the latest data no better"


def _log_loss(bundle: Bundle, rows: Table, past: Table, targets: Sequence[str]) -> Floats:
    """Minus the log density of Student's t, in which an outlier counts for little; the mean of the views."""
    which = [bundle.manifest.targets.index(name) for name in targets]
    losses = []
    for view in bundle.predict(rows, past).views.values():
        z = (rows.matrix(targets) - view.expected[:, which]) / view.spread[:, which]
        losses.append(np.log(view.spread[:, which]) + (_TAILS + 1) / 2 * np.log1p(z**2 / _TAILS))
    return np.mean(losses, axis=0)


def _least_changes(bundle: Bundle, targets: Sequence[str], table: Table, period: Period) -> Floats:
    """By target: the steps that would raise an incident in a day and in a month."""
    steps = detectable_steps(bundle, table, period)
    return steps[:, [bundle.manifest.targets.index(name) for name in targets]]

"""A new bundle takes over. What the old one knew of changes is kept, so that each pages exactly once.

The filter starts from the end of the new baseline and replays the recent rows. Each known change is
injected at its onset, and measured anew from there.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from spanpulse.arrays import Mask
from spanpulse.table import Table
from spanpulse.verdict import tuning
from spanpulse.verdict.alarms.open_changes import Change, ChangeState
from spanpulse.verdict.monitor import Monitor


@dataclass(frozen=True)
class _KnownChange:
    """A change that came after the baseline. ``measured`` if it is open, and not if it was accepted."""

    time_s: float
    target: int
    size: float
    measured: bool


def take_over(
    monitor: Monitor, state: ChangeState, past: Table, works: Mask, left_out: Collection[str]
) -> None:
    limits, chart = monitor.limits, monitor.chart
    names = list(limits.targets)
    state.accepted = [one for one in state.accepted if (one.began_s or np.inf) > limits.approved_s[0]]
    changes = {names.index(name): change for name, change in state.changes.items() if name in names}
    known = [
        _KnownChange(one.began_s, target, one.size, True)
        for target, one in changes.items()
        if one.began_s > limits.end_s
    ]
    known += [
        _KnownChange(one.began_s or limits.end_s, names.index(one.target), one.size, False)
        for one in state.accepted
        if one.target in names and (one.began_s or np.inf) > limits.end_s
    ]
    for change in changes.values():
        change.view, change.stage.z = 0, (*change.stage.z, 0.0)[: len(limits.views)]
    # What is found in the last days is left for the first new row, as the old bundle may not have raised it.
    is_new = [target not in {*changes, *(one.target for one in known)} for target in range(len(names))]
    last_days_s = past.time_s[-1] - tuning.FEW_DAYS_S if len(past) else np.inf
    marks_s = sorted({-np.inf, last_days_s, np.inf, *(one.time_s for one in known)})
    chart.replaying = True
    for start_s, end_s in pairwise(marks_s):
        for one in (one for one in known if one.time_s == start_s):
            _inject(monitor, one)
        chart.deferred = np.tile(is_new, len(limits.views)) & (start_s >= last_days_s)
        rows = (past.time_s >= start_s) & (past.time_s < end_s)
        if rows.any():
            monitor.process_period(past.rows(rows), works[rows], past.time_s[rows] <= limits.end_s, left_out)
    chart.replaying, chart.deferred = False, np.zeros(len(limits.streams), bool)
    for target, change in changes.items():
        if change.began_s <= limits.end_s:
            _anchor_in_baseline(monitor, target, change)


def _inject(monitor: Monitor, known: _KnownChange) -> None:
    detector = monitor.chart.detector
    if known.measured:
        detector.anchor(known.target)
    detector.shift(known.target, known.size, abs(known.size) or monitor.chart.importance.least[known.target])
    changes = known.size * (np.arange(len(monitor.limits.targets)) == known.target)
    detector.allow_for_crosstalk(monitor.chart.crosstalk @ changes)


def _anchor_in_baseline(monitor: Monitor, target: int, change: Change) -> None:
    """The new baseline holds the onset, so the new level holds the change. It stays what it was."""
    monitor.chart.detector.anchor_behind(target, change.size, change.std)

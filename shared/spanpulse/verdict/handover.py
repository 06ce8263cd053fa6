"""A new bundle takes over. What the old one knew of changes is kept, so that each pages exactly once.

The filter starts from the end of the new baseline and rehearses the recent rows. It is told of each known
change at its onset, and measures it anew from there.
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
class _Known:
    """A change that came after the baseline. ``measured`` if it is open, and not if it was accepted."""

    time_s: float
    target: int
    size: float
    measured: bool


def take_over(
    monitor: Monitor, state: ChangeState, past: Table, works: Mask, left_out: Collection[str]
) -> None:
    limits, follower = monitor.limits, monitor.follower
    names = list(limits.targets)
    state.accepted = [one for one in state.accepted if (one.began_s or np.inf) > limits.approved_s[0]]
    changes = {names.index(name): change for name, change in state.changes.items() if name in names}
    known = [
        _Known(one.began_s, target, one.size, True)
        for target, one in changes.items()
        if one.began_s > limits.end_s
    ]
    known += [
        _Known(one.began_s or limits.end_s, names.index(one.target), one.size, False)
        for one in state.accepted
        if one.target in names and (one.began_s or np.inf) > limits.end_s
    ]
    for change in changes.values():
        change.view, change.stage.z = 0, (*change.stage.z, 0.0)[: len(limits.views)]
    # What is found in the last days is left for the first new row, as the old bundle may not have told it.
    is_new = [target not in {*changes, *(one.target for one in known)} for target in range(len(names))]
    last_days_s = past.time_s[-1] - tuning.FEW_DAYS_S if len(past) else np.inf
    marks_s = sorted({-np.inf, last_days_s, np.inf, *(one.time_s for one in known)})
    follower.rehearsing = True
    for start_s, end_s in pairwise(marks_s):
        for one in (one for one in known if one.time_s == start_s):
            _tell(monitor, one)
        follower.held_back = np.tile(is_new, len(limits.views)) & (start_s >= last_days_s)
        rows = (past.time_s >= start_s) & (past.time_s < end_s)
        if rows.any():
            monitor.follow(past.rows(rows), works[rows], past.time_s[rows] <= limits.end_s, left_out)
    follower.rehearsing, follower.held_back = False, np.zeros(len(limits.streams), bool)
    for target, change in changes.items():
        if change.began_s <= limits.end_s:
            _anchor_learnt(monitor, target, change)


def _tell(monitor: Monitor, known: _Known) -> None:
    detector = monitor.follower.detector
    if known.measured:
        detector.anchor(known.target)
    detector.shift(
        known.target, known.size, abs(known.size) or monitor.follower.importance.least[known.target]
    )
    detector.spill(known.size * monitor.follower.spills[:, known.target])


def _anchor_learnt(monitor: Monitor, target: int, change: Change) -> None:
    """The new baseline holds the onset, so the new level holds the change. It stays what it was."""
    monitor.follower.detector.anchor_behind(target, change.size, change.std)

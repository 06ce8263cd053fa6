"""Whether a thermometer that jumped has gained an offset, which the structure does not feel.

After a jump, what an offset would add to the residuals is one more hypothesis, shared by all streams.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import ENVIRONMENT, Bundle
from spanpulse.table import Table
from spanpulse.verdict import tuning
from spanpulse.verdict.detection.detector import Detector, Scan
from spanpulse.verdict.detection.regressors import Rows
from spanpulse.verdict.stored import stored_as

_UNEXPLAINED_SHARE = 0.5
"""Of a stream's z², for the model's own error in the effect of an offset."""


@dataclass(frozen=True)
class Jump:
    thermometer: str
    time_s: float
    size: float

    def undoes(self, earlier: Jump) -> bool:
        """Whether this takes the thermometer back to about where it was before a jump that is under test."""
        least, most = tuning.JUMP_MATCH
        is_recent = self.time_s - earlier.time_s <= tuning.JUMP_TEST_S[1]
        is_opposite = least < -self.size / earlier.size < most
        return self.thermometer == earlier.thermometer and is_recent and is_opposite


@dataclass
class ThermometerState:
    """``suspect`` is the jump under test. By thermometer, ``blamed`` has the jump that proved an offset, and
    ``weather`` the size up to which its jumps have proved to be weather."""

    suspect: Annotated[Jump | None, stored_as("trial")] = None
    blamed: dict[str, Jump] = field(default_factory=dict)
    weather: dict[str, float] = field(default_factory=dict)

    def next_jump(self, jumps: Mapping[str, Floats], start: int, stop: int) -> int:
        """The first row from ``start`` with a jump that matters, or ``stop``."""
        for name, sizes in jumps.items():
            rows = np.flatnonzero(np.abs(sizes[start:stop]) > self.weather.get(name, 0))
            stop = start + int(rows[0]) if len(rows) else stop
        return stop

    def note(self, jump: Jump, *, absurd: bool) -> bool:
        """Returns whether the jump is to be tested. A blamed thermometer is used again once it jumps back."""
        name, suspect = jump.thermometer, self.suspect
        if abs(jump.size) <= self.weather.get(name, 0):
            return False
        if name in self.blamed:
            if -jump.size / self.blamed[name].size > tuning.JUMP_MATCH[0]:
                del self.blamed[name]
            return False
        if absurd and suspect and jump.undoes(suspect):
            self.suspect = None
            return False
        if absurd:
            self.blamed[name] = jump
            return False
        if suspect:
            self.weather[suspect.thermometer] = tuning.JUMP_MATCH[0] * abs(suspect.size)
        self.suspect = jump
        return True

    def under_test(self, time_s: Floats) -> Mask:
        if self.suspect is None:
            return np.zeros(len(time_s), bool)
        return np.abs(time_s - self.suspect.time_s) <= tuning.JUMP_TEST_S[1]


def offset_effects(bundle: Bundle, jump: Jump, table: Table, past: Table, rows: Rows) -> Floats:
    """Streams × the table's rows, which are the first of ``rows``."""
    table, past = (
        one.with_numbers(
            {jump.thermometer: one.column_or_nan(jump.thermometer) - jump.size * (one.time_s >= jump.time_s)}
        )
        for one in (table, past)
    )
    views = bundle.predict(table, past).views
    mended = np.hstack([views[name].expected for name in sorted(views, key=lambda name: name != ENVIRONMENT)])
    return mended.T - rows.expected[:, : len(table)]


def offset_explains(detector: Detector, scan: Scan, jump: Jump) -> tuple[Mask, Mask]:
    """By row: whether an offset about as large as the jump explains all streams, and whether surely."""
    offset, main = detector.bank.offset, slice(detector.shape[1])
    sums, informations = scan.sums[..., offset], scan.informations[..., offset]
    information = informations[main].sum(axis=0) + 1e-300
    share = sums[main].sum(axis=0) / information
    gains = 2 * share * sums - share**2 * informations
    rivals = np.where(scan.squared_scores > 0, scan.squared_z, 0).max(axis=2)
    unexplained = (rivals >= detector.bank.new_step_threshold**2 / 2) & (
        (1 - _UNEXPLAINED_SHARE) * rivals - gains > tuning.SUPPORT_Z**2
    )
    age_s = scan.time_s - jump.time_s
    explains = (share > tuning.JUMP_MATCH[0]) & (share < tuning.JUMP_MATCH[1]) & ~unexplained.any(axis=0)
    explains &= age_s <= tuning.JUMP_TEST_S[1]
    certain = share * np.sqrt(information) >= detector.bank.threshold(tuning.LONGEST_STEP_S)
    return explains, explains & certain & (age_s >= tuning.JUMP_TEST_S[0])

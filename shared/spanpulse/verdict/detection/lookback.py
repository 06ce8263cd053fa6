"""The screened rows within a bundle's lookback, which its running means need."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.table import Table
from spanpulse.verdict.stored import Array


@dataclass(frozen=True)
class ValidMask:
    """Which values of the ``rows`` up to ``last_s`` passed the screening, as packed bits.

    A fault that began before those rows could not be found in them again.
    """

    last_s: float
    rows: int
    bits: Array


class Lookback:
    def __init__(self, channels: Sequence[str], lookback_s: float) -> None:
        self._channels, self._lookback_s = channels, lookback_s
        self.table = Table(np.empty(0), {})

    def add(self, table: Table) -> None:
        """Add rows, and drop those that are too old, or too new after a clock that stepped back."""
        earlier = slice(np.searchsorted(self.table.time_s, table.time_s[0], "right"))
        time_s = np.concatenate([self.table.time_s[earlier], table.time_s])
        kept = slice(np.searchsorted(time_s, time_s[-1] - self._lookback_s), None)
        numbers = {
            name: np.concatenate([self.table.column_or_nan(name)[earlier], table.column_or_nan(name)])[kept]
            for name in self._channels
        }
        self.table = Table(time_s[kept], numbers, channels=table.channels)

    def blank(self, names: Collection[str], since_s: float = -np.inf) -> None:
        table = self.table
        blanked = {
            name: np.where(table.time_s >= since_s, np.nan, table.column_or_nan(name)) for name in names
        }
        self.table = table.with_numbers(blanked)

    def used(self) -> ValidMask | None:
        if not len(self.table):
            return None
        bits = np.packbits(np.isfinite(self.table.matrix(self._channels)), axis=0)
        return ValidMask(float(self.table.time_s[-1]), len(self.table), bits)

    def restore(self, rows: Table, used: ValidMask | None) -> bool:
        """Take measured rows for the past. Returns False, and does nothing, if ``used`` is of other rows."""
        if used is None or rows.time_s[-1] != used.last_s:
            return False
        rows = rows.rows(rows.time_s >= used.last_s - self._lookback_s)
        if len(rows) > used.rows:
            return False
        valid = np.unpackbits(used.bits, axis=0, count=used.rows)[-len(rows) :]
        values = np.where(valid, rows.matrix(self._channels), np.nan)
        self.add(rows.only(dict(zip(self._channels, values.T, strict=True))))
        return True

"""The sensors of a table as the analysis needs them: cleaned, on one scale, and the dead ones set aside."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.table import Table
from spanpulse.times import YEAR_S
from spanpulse_models.trends.monotonicity import coverage, monotonicity

FEWEST_VALUES = 20
LEAST_COVERAGE = 2 / 3
"""Of the usual sensor's. Over part of a record, one season looks like a trend."""
_ENOUGH_S = 2 * YEAR_S
_SLIVER = 0.15
_WILD_RANGES = 4
_STUCK_RUNS = 50


@dataclass(frozen=True)
class TrendSensor:
    """``set_aside`` says why a sensor takes no part in the search; it is empty if it does."""

    name: str
    monotonicity: float
    share_present: float
    set_aside: str


@dataclass(frozen=True, eq=False)
class StandardisedReadings:
    """Rows × sensors, each with mean 0 and spread 1; ``centres`` and ``scales`` lead back to their units."""

    time_s: Floats
    names: tuple[str, ...]
    values: Floats
    centres: Floats
    scales: Floats
    thermometers: tuple[int, ...]

    def in_units(self) -> Table:
        return Table(
            self.time_s, dict(zip(self.names, (self.values * self.scales + self.centres).T, strict=True))
        )

    def least_coverage(self) -> float:
        return _least_coverage(coverage(np.isfinite(self.values).astype(float)), self.time_s)

    def well_covered(self) -> set[int]:
        """The sensors that cover about as much of the record as the usual one."""
        reach = coverage(np.isfinite(self.values).astype(float))
        return set(np.flatnonzero(reach >= LEAST_COVERAGE * np.median(reach)).tolist())


def prepare(
    table: Table, names: Sequence[str], max_monotonicity: float | None
) -> tuple[list[TrendSensor], StandardisedReadings]:
    """Every sensor's own figures, most monotonic first, and the readings of those fit for a search."""
    values = np.array([cleaned(table.numbers[name]) for name in names]).T
    reach = coverage(np.isfinite(values).astype(float))
    least = _least_coverage(reach, table.time_s)
    sensors = []
    for name, column, covered in zip(names, values.T, reach, strict=True):
        own = monotonicity(column)
        reason = _defect(column, table.time_s) or (
            "covers too little of the record" if covered < least else ""
        )
        if not reason and max_monotonicity is not None and own >= max_monotonicity:
            reason = "monotonic already"
        sensors.append(TrendSensor(name, own, float(np.isfinite(column).mean()), reason))
    kept = values[:, [not sensor.set_aside for sensor in sensors]]
    centres, scales = np.nanmean(kept, axis=0), np.nanstd(kept, axis=0)
    usable = tuple(sensor.name for sensor in sensors if not sensor.set_aside)
    thermometers = tuple(i for i, name in enumerate(usable) if table.channels[name].is_temperature)
    readings = StandardisedReadings(
        table.time_s, usable, (kept - centres) / scales, centres, scales, thermometers
    )
    return sorted(sensors, key=lambda sensor: -sensor.monotonicity), readings


def cleaned(column: Floats) -> Floats:
    """A column without the stretches where a logger repeated one value, and without wild values."""
    column = np.where(np.isfinite(column), column, np.nan)
    rows = np.flatnonzero(np.isfinite(column))
    if len(rows) < FEWEST_VALUES:
        return column
    runs = np.diff(np.flatnonzero(np.r_[True, np.diff(column[rows]) != 0, True]))
    stuck = np.repeat(runs > max(_STUCK_RUNS * np.median(runs), 0.005 * len(rows)), runs)
    low, high = np.quantile(column[rows[~stuck]], [0.05, 0.95])
    wild = np.abs(column[rows] - (low + high) / 2) > (_WILD_RANGES + 0.5) * (high - low)
    column[rows[stuck | wild]] = np.nan
    return column


def block_means(time_s: Floats, values: Floats, block_s: float) -> tuple[Floats, Floats]:
    """The middle of each block of time that has rows, and the mean of each column there."""
    blocks, starts = np.unique(time_s // block_s, return_index=True)
    present = np.isfinite(values)
    counts = np.add.reduceat(present, starts, dtype=float)
    sums = np.add.reduceat(np.where(present, values, 0), starts)
    return (blocks + 0.5) * block_s, sums / np.where(counts, counts, np.nan)


def _least_coverage(reach: Floats, time_s: Floats) -> float:
    """A few whole years will do in any case, as where the weather's record is longer than the sensors'."""
    usual = float(np.median(reach[reach > 0])) if reach.any() else 0.0
    return min(LEAST_COVERAGE * usual, max(_ENOUGH_S / (float(np.ptp(time_s)) or 1), _SLIVER))


def _defect(column: Floats, time_s: Floats) -> str:
    rows = np.flatnonzero(np.isfinite(column))
    if len(rows) < FEWEST_VALUES:
        return "too few values"
    if np.ptp(column[rows]) == 0:
        return "never changes"
    if any(abs(np.corrcoef(column[rows], clock)[0, 1]) > 1 - 1e-9 for clock in (rows, time_s[rows])):
        return "a counter or clock"
    return ""

"""From a table of identified frequencies to a few means with honest errors, overall and by temperature."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from spanpulse.arrays import Floats
from spanpulse.columns import STD
from spanpulse.features import trusted
from spanpulse.table import Table

_BLOCKS = 10
_MOST_BANDS = 6
_FEWEST_IN_BAND = 3
_NARROWEST_RANGE_C = 3.0
_USUAL_SCATTER = 0.005


@dataclass(frozen=True, eq=False)
class MeasuredModes:
    """Each mode's mean log frequency at ``temperature_c``, and its standard error; NaN if it was not seen."""

    temperature_c: float
    rows: int
    logs: Floats
    errors: Floats


def measure(table: Table, columns: Sequence[str], temperature_c: Floats) -> MeasuredModes:
    centre = float(np.nanmean(temperature_c))
    warmth = np.nan_to_num(temperature_c - centre)
    means = [_mean(trusted(table, name), table.column_or_nan(name + STD), warmth) for name in columns]
    return MeasuredModes(centre, len(table), *np.transpose(means))


def measure_by_temperature(
    table: Table, columns: Sequence[str], temperature_c: Floats
) -> list[MeasuredModes]:
    """In bands of equal width; none if the temperature hardly varies."""
    known = np.isfinite(temperature_c) & (table.matrix(columns) > 0).any(axis=1)
    count = min(_MOST_BANDS, int(known.sum()) // _FEWEST_IN_BAND)
    if count < 2:
        return []
    low, high = np.quantile(temperature_c[known], [0.01, 0.99])
    band = np.digitize(temperature_c, np.linspace(low, high, count + 1)[1:-1])
    chosen = [rows for index in range(count) if (rows := known & (band == index)).sum() >= _FEWEST_IN_BAND]
    if high - low < _NARROWEST_RANGE_C or len(chosen) < 2:
        return []
    return [measure(table.rows(rows), columns, temperature_c[rows]) for rows in chosen]


def _mean(frequency_hz: Floats, std_hz: Floats, warmth: Floats) -> tuple[float, float]:
    """Without outliers, and brought to the mean temperature, as a mode may be missed in some weather.

    Errors last for days, so the standard error is taken from long blocks of rows.
    """
    seen = np.isfinite(frequency_hz) & (frequency_hz > 0)
    logs, warmth, stated = np.log(frequency_hz[seen]), warmth[seen], std_hz[seen] / frequency_hz[seen]
    if len(logs) == 0:
        return np.nan, np.nan
    if len(logs) < _BLOCKS:
        single = np.mean(stated) if np.isfinite(stated).all() else _USUAL_SCATTER
        return float(np.median(logs)), float(max(single, np.std(logs)) * 1.25 / np.sqrt(len(logs)))
    levelled = logs
    for _ in range(3):
        distance = np.abs(levelled - np.median(levelled))
        kept = distance <= 6 * np.median(distance)
        slope = np.linalg.lstsq(np.vander(warmth[kept] - warmth[kept].mean(), 2), logs[kept])[0][0]
        levelled = logs - slope * warmth
    levelled = levelled[kept]
    blocks = [block.mean() for block in np.array_split(levelled, min(_BLOCKS, len(levelled)))]
    by_blocks = np.std(blocks, ddof=1) / np.sqrt(len(blocks)) * stdtrit(len(blocks) - 1, 0.975) / 1.96
    return float(levelled.mean()), float(max(by_blocks, levelled.std() / np.sqrt(len(levelled)), 1e-6))

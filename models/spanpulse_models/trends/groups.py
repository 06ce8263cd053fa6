"""Groups of sensors, described by where and what they are, that are more monotonic than the rest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Texts
from spanpulse.errors import InputError
from spanpulse_models.trends.monotonicity import rank_correlation
from spanpulse_models.trends.sensors import StandardisedReadings
from spanpulse_models.trends.subgroups import discover

_SHUFFLES = 199


@dataclass(frozen=True)
class SensorGroup:
    """``p_value`` is the chance of so monotonic a group if the descriptions were dealt at random."""

    description: str
    sensors: tuple[str, ...]
    mean_monotonicity: float
    z_score: float
    p_value: float


def find_groups(readings: StandardisedReadings, metadata: Mapping[str, Floats | Texts]) -> list[SensorGroup]:
    """``metadata`` has a row for each sensor, with its name in one of the columns."""
    key, rows = _match(readings.names, metadata)
    names = np.array(list(rows), object)
    target = np.abs([rank_correlation(readings.values[:, readings.names.index(name)]) for name in names])
    attributes = {
        name: _one_spelling(column[list(rows.values())]) for name, column in metadata.items() if name != key
    }
    random = np.random.default_rng(0)
    shuffled = (random.permutation(target) for _ in range(_SHUFFLES))
    subgroups = discover(attributes, target, shuffled, smallest=int(np.clip(len(names) // 5, 2, 8)), depth=3)
    return [
        SensorGroup(
            s.description, tuple(names[s.members]), float(target[s.members].mean()), s.z_score, s.p_value
        )
        for s in subgroups
    ]


def median_of(readings: StandardisedReadings, sensors: Sequence[str]) -> Floats:
    """The median of standardised sensors, each signed so that it rises; missing unless half have a value."""
    values = readings.values[:, [readings.names.index(name) for name in sensors]]
    values = values * [np.copysign(1, rank_correlation(column)) for column in values.T]
    enough = np.isfinite(values).mean(axis=1) >= 0.5
    median = np.full(len(values), np.nan)
    median[enough] = np.nanmedian(values[enough], axis=1)
    return median


def _match(names: Sequence[str], metadata: Mapping[str, Floats | Texts]) -> tuple[str, dict[str, int]]:
    """The column that names the sensors, and the row of each sensor that it names."""
    matches = {}
    for key, column in metadata.items():
        rows = {_spelling(value): row for row, value in enumerate(column)}
        matches[key] = {name: rows[_spelling(name)] for name in names if _spelling(name) in rows}
    if max(map(len, matches.values()), default=0) < 2:
        raise InputError(
            f"No column of the sensor descriptions names the table's sensors, such as {names[0]!r}; "
            "give one row for each sensor, with its name and its properties."
        )
    return max(matches.items(), key=lambda match: len(match[1]))


def _spelling(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value).strip().casefold()


def _one_spelling(column: Floats | Texts) -> Floats | Texts:
    if column.dtype != object:
        return column
    first: dict[str, str] = {}
    return np.array([first.setdefault(_spelling(value), str(value).strip()) for value in column], object)

"""The whole analysis of trends in a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from spanpulse.arrays import Floats, Texts
from spanpulse.display import Tabular
from spanpulse.errors import InputError
from spanpulse.inputs import as_options
from spanpulse.table import Table
from spanpulse.terminal import OnProgress
from spanpulse.times import DAY_S, YEAR_S
from spanpulse_models.trends.conditions import WeatherCondition, find_conditions
from spanpulse_models.trends.formula import Formula, quoted
from spanpulse_models.trends.groups import SensorGroup, find_groups, median_of
from spanpulse_models.trends.monotonicity import monotonicity
from spanpulse_models.trends.search import Search
from spanpulse_models.trends.sensors import FEWEST_VALUES, StandardisedReadings, TrendSensor, prepare
from spanpulse_models.trends.significance import LEVEL, SHORTEST_RECORD_S, DriftTest

if TYPE_CHECKING:
    import pandas as pd

    from spanpulse.incidents import Trend
    from spanpulse_models.trends.rates import Rates

MOST_SENSORS = 1000
MOST_TERMS = 5


class TooLittleToSearch(InputError):
    """There are too few sensors or rows to combine into a proxy."""


@dataclass(frozen=True, eq=False)
class Proxy:
    """A series that rises with time. ``expression`` is None for a group's median."""

    formula: str
    sensors: tuple[str, ...]
    monotonicity: float
    p_value: float
    values: Floats = field(repr=False)
    expression: Formula | None = None

    @property
    def significant(self) -> bool:
        return self.p_value <= LEVEL


@dataclass(frozen=True, eq=False, repr=False)
class Trends(Tabular):
    """``proxies`` and ``sensors`` are most monotonic first; ``conditions`` are those of ``leading``.

    ``rates`` has each channel's own trend where that was asked for, unless ``without_rates`` says why not.
    """

    time_s: Floats = field(repr=False)
    sensors: Sequence[TrendSensor]
    proxies: Sequence[Proxy]
    groups: Sequence[SensorGroup]
    conditions: Sequence[WeatherCondition]
    too_short: bool
    rates: Rates | None = None
    without_rates: str = ""

    @property
    def trends(self) -> Sequence[Trend]:
        return self.rates.assessment.trends if self.rates else ()

    def to_pandas(self) -> pd.DataFrame:
        """A row for each proxy."""
        import pandas as pd

        names = ["formula", "sensors", "monotonicity", "p_value", "significant"]
        return pd.DataFrame(
            [[getattr(proxy, name) for name in names] for proxy in self.proxies], columns=names
        )

    def in_brief(self) -> str:
        return self.conclusion

    @property
    def leading(self) -> Proxy:
        return _leading(self.proxies)

    @property
    def conclusion(self) -> str:
        if not self.proxies:
            return "No combination of sensors was sought: that needs two, with 20 readings each."
        if self.too_short:
            return (
                f"The record is too short to tell ageing from season in a proxy: "
                f"it covers {np.ptp(self.time_s) / DAY_S:.0f} "
                f"days, and a test needs {SHORTEST_RECORD_S / YEAR_S * 12:.0f} months, "
                "with readings on 24 days or more. No proxy can be called significant."
            )
        significant = [proxy for proxy in self.proxies if proxy.significant]
        if not significant:
            return (
                "No proxy stands out from the sensors' own slow noise, however monotonic it looks. "
                "Where that noise has months of memory, a small drift can stay hidden for years."
            )
        if len(significant) == 1 and significant[0].expression:
            return (
                f"One proxy has a significant drift, and none without {', '.join(significant[0].sensors)} "
                "does. A drifting sensor looks the same as ageing: check these sensors first."
            )
        return "A drift is significant in several sensors, so no single one explains it. It may be ageing."


@dataclass(frozen=True, kw_only=True)
class TrendOptions:
    """Seek ``proxies`` formulas of up to ``terms`` terms among the ``channels``, or among all.

    ``metadata`` describes the sensors, one a row, and adds the median of the most monotonic group.
    ``max_monotonicity`` sets aside the sensors that reach it on their own.
    """

    channels: Sequence[str] | None = None
    metadata: Mapping[str, Floats | Texts] | None = None
    weather: Table | None = None
    terms: int = 2
    proxies: int = 3
    max_monotonicity: float | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.terms <= MOST_TERMS or self.proxies < 1:
            raise InputError(f"Ask for 1 to {MOST_TERMS} terms, and for at least one proxy.")


def find_trends(
    table: Table,
    options: TrendOptions | None = None,
    *,
    on_progress: OnProgress = lambda done, total: None,
    **keywords: Any,
) -> Trends:
    """Find proxies, no two of which share a sensor. Any field of the ``options`` may be a keyword."""
    options = as_options(TrendOptions, options, keywords)
    metadata, weather = options.metadata, options.weather
    sensors, readings = prepare(table, _channels(table, options.channels), options.max_monotonicity)
    if len(readings.names) < 2:
        reasons = "".join(f" {s.name}: {s.set_aside}." for s in sensors[:10] if s.set_aside)
        raise TooLittleToSearch(
            f"Trends need at least two usable sensors, and the table has {len(readings.names)}.{reasons}"
        )
    groups = find_groups(readings, metadata) if metadata is not None else []
    test = DriftTest(readings)
    found = _formulas(readings, test, Search(readings, options.terms), options.proxies, on_progress)
    found += [_median(readings, test, group) for group in groups[:1]]
    found.sort(key=lambda proxy: -proxy.monotonicity)
    conditions = find_conditions(table.time_s, _leading(found).values, weather) if weather is not None else []
    return Trends(table.time_s, sensors, found, groups, conditions, test.too_short)


def _channels(table: Table, asked: Sequence[str] | None) -> list[str]:
    names = list(dict.fromkeys(asked)) if asked is not None else table.measured()
    if unknown := [name for name in names if name not in table.numbers]:
        raise InputError(f"The table has no column of numbers named {unknown[0]!r}.")
    if len(names) < 2:
        raise TooLittleToSearch(f"Trends need at least two sensors, and there are {len(names)}.")
    if len(names) > MOST_SENSORS:
        raise InputError(
            f"There are {len(names):,} channels, and the limit is {MOST_SENSORS:,}; choose with --channels."
        )
    if len(table) < FEWEST_VALUES:
        raise TooLittleToSearch(f"Trends need at least {FEWEST_VALUES} rows, and the table has {len(table)}.")
    return names


def _formulas(
    readings: StandardisedReadings, test: DriftTest, search: Search, count: int, on_progress: OnProgress
) -> list[Proxy]:
    """Each winner's sensors leave the search. A drifting sensor is not left out for being less monotonic.

    Monotonicity over part of the record is no match for that over all of it, so such sensors come last.
    """
    table, among = readings.in_units(), list(range(len(readings.names)))
    well_covered = readings.well_covered()
    found: list[Proxy] = []
    while among and len(found) < 2 * count:
        on_progress(min(len(found) + 1, count), count + 1)
        p_values = test.p_values(among)
        if len(found) < count:
            formula = search.best(well_covered.intersection(among) or among)
        elif p_values.min() <= LEVEL and sum(proxy.significant for proxy in found) < 2:
            formula = search.best(among, including=int(p_values.argmin()))
        else:
            break
        used, values = [readings.names.index(name) for name in formula.sensors], formula.evaluate(table)
        p_value = float(p_values[used].min())
        found.append(Proxy(str(formula), formula.sensors, monotonicity(values), p_value, values, formula))
        among = [sensor for sensor in among if sensor not in used]
    return found


def _median(readings: StandardisedReadings, test: DriftTest, group: SensorGroup) -> Proxy:
    """A median drifts if most of its members do, unaided by a thermometer or the most drifting sensor."""
    values = median_of(readings, group.sensors)
    members = [readings.names.index(name) for name in group.sensors]
    suspects = {test.strongest, *set(readings.thermometers).difference(members)}
    others = [sensor for sensor in range(len(readings.names)) if sensor not in suspects]
    p_values = np.sort(test.p_values(others)[[member for member in members if member in others]])
    formula = f"median({', '.join(map(quoted, group.sensors))})"
    return Proxy(
        formula, group.sensors, monotonicity(values), float(p_values[(len(p_values) - 1) // 2]), values
    )


def _leading(proxies: Sequence[Proxy]) -> Proxy:
    return next((proxy for proxy in proxies if proxy.significant), proxies[0])

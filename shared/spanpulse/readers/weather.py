"""Reading the files that weather services hand out, and joining them to a table by time."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.guessing import in_celsius
from spanpulse.guessing.headers import find_name
from spanpulse.guessing.weather import is_any_temperature, of_the_air, plain_name, unit_in_name
from spanpulse.readers.messages import listed, naming, note
from spanpulse.readers.options import ReadingOptions
from spanpulse.readers.parts import Column, Sheet
from spanpulse.readers.source import read_parts
from spanpulse.readers.tables import blocks_of, table_of, values_at
from spanpulse.table import Table
from spanpulse.times import readable

AIR_TEMPERATURE = "air_temperature"

_UNITS = {
    AIR_TEMPERATURE: "°C",
    "humidity": "%",
    "wind_speed": "m/s",
    "precipitation": "mm",
    "radiation": "W/m²",
}
_PLAUSIBLE_C = (-90, 60)


@dataclass(frozen=True)
class _Service:
    """A service is known by a column that only it has. Each quantity has a name's pattern and a factor."""

    mark: str
    quantities: dict[str, tuple[str, float]]


# All of these give their times in UTC without saying so.
_SERVICES = (
    _Service(  # KNMI
        "YYYYMMDD",
        {
            AIR_TEMPERATURE: ("T|TG", 0.1),
            "humidity": ("U|UG", 1),
            "wind_speed": ("FH|FG", 0.1),
            "precipitation": ("RH", 0.1),
        },
    ),
    _Service(  # MeteoSwiss
        r"tre200[shd]0",
        {
            AIR_TEMPERATURE: ("tre200[shd]0", 1),
            "humidity": ("ure200[shd]0", 1),
            "wind_speed": ("fkl010[zhd]0", 1),
            "precipitation": ("rre150[zhd]0", 1),
            "radiation": ("gre000[zhd]0", 1),
        },
    ),
    _Service(  # DWD
        "MESS_DATUM",
        {AIR_TEMPERATURE: ("TT_TU|TT_10|TMK", 1), "humidity": ("RF_TU|RF_10|UPM", 1)},
    ),
)


def read_weather(path: str | PathLike[str], options: ReadingOptions | None = None, **changes: Any) -> Table:
    """The file's columns, and ``air_temperature`` in °C. Humidity, wind, rain and sun get plain names too.

    ``timezone`` is for a file that neither states its zone nor comes from a service whose zone is known.
    """
    options = ReadingOptions.of(options, changes)
    with naming(path):
        parts = read_parts(Path(path), options)
        columns = [column for part in parts if isinstance(part, Sheet) for column in part.columns]
        service = next((service for service in _SERVICES if _is_from(service, columns)), None)
        options = replace(options, timezone="UTC") if service else options
        table = table_of(blocks_of(parts, options), options)
        known = _from_service(table, service) if service else _from_names(table)
        if AIR_TEMPERATURE not in known.numbers:
            raise InputError(
                f"It has no air temperature among {listed(table.numbers)}; name that column "
                "'temperature'. For several stations, keep one."
            )
        known = known.with_numbers({AIR_TEMPERATURE: _plausible(known.numbers[AIR_TEMPERATURE])})
    return Table(
        table.time_s, {**known.numbers, **table.numbers, **known.numbers}, {}, {**table.units, **known.units}
    )


def join_weather(table: Table, weather: Table, names: Iterable[str] = ()) -> Table:
    """The table with the air temperature at its times, and those of ``names`` that only the weather has."""
    sources = {AIR_TEMPERATURE: AIR_TEMPERATURE}
    for name in names:
        if not find_name(name, table.numbers) and (source := find_name(name, weather.numbers)):
            sources[name] = source
    joined = {
        name: values_at(table.time_s, weather.time_s, weather.column(source))
        for name, source in sources.items()
    }
    covered = np.isfinite(joined[AIR_TEMPERATURE])
    if len(table) and not covered.any():
        raise InputError(
            f"The weather covers {_period(weather)}, and the table {_period(table)}; they share no time."
        )
    if (~covered).sum() > 0.05 * len(table):
        note(f"The weather has no temperature for {(~covered).sum()} of the table's {len(table)} rows.")
    if AIR_TEMPERATURE in table.numbers:
        note(f"The table has its own {AIR_TEMPERATURE}; the weather only fills its gaps.")
        own = table.numbers[AIR_TEMPERATURE]
        joined[AIR_TEMPERATURE] = np.where(np.isnan(own), joined[AIR_TEMPERATURE], own)
    units = {name: weather.units[source] for name, source in sources.items() if source in weather.units}
    return replace(table.with_numbers(joined), units={**table.units, **units})


def _is_from(service: _Service, columns: list[Column]) -> bool:
    """Tenths of a degree are whole numbers, so a file that only borrows the names is not scaled."""
    pattern, factor = service.quantities[AIR_TEMPERATURE]
    named = [c.values for c in columns if not c.is_text and re.fullmatch(pattern, c.name, re.I)]
    marked = any(re.fullmatch(service.mark, column.name, re.I) for column in columns)
    return marked and any(factor == 1 or not np.nan_to_num(values % 1).any() for values in named)


def _from_service(table: Table, service: _Service) -> Table:
    numbers = {
        quantity: np.round(table.source_column(name) * factor, 10)
        for quantity, (pattern, factor) in service.quantities.items()
        for name in table.numbers
        if re.fullmatch(pattern, name, re.I)
    }
    if "precipitation" in numbers:  # KNMI writes -1 for a trace of rain.
        numbers["precipitation"] = numbers["precipitation"].clip(0)
    return Table(table.time_s, numbers, units={name: _UNITS[name] for name in numbers})


def _from_names(table: Table) -> Table:
    sources = {plain: name for name in reversed(list(table.numbers)) if (plain := plain_name(name))}
    numbers = {plain: table.numbers[name] for plain, name in sources.items()}
    units = {plain: table.units.get(name, "") for plain, name in sources.items()}
    if (found := _air_temperature(table)) is not None:
        numbers[AIR_TEMPERATURE], units[AIR_TEMPERATURE] = found, "°C"
    return Table(table.time_s, numbers, units=units)


def _air_temperature(table: Table) -> Floats | None:
    """The column most plainly the air's, or else the middle of the day's lowest and highest."""
    filled = [name for name, values in table.numbers.items() if np.isfinite(values).any()]
    names = [name for name in filled if is_any_temperature(name, table.units.get(name, ""))]
    if air := of_the_air(names):
        if len(air) > 1:
            note(f"Of {listed(air)}, the first is taken as the air's; to use another, keep only it.")
        return _in_celsius(table, air[0])
    ends = [next((name for name in names if end in name.lower()), None) for end in ("min", "max")]
    return np.mean([_in_celsius(table, name) for name in ends if name], axis=0) if all(ends) else None


def _in_celsius(table: Table, name: str) -> Floats:
    channel = table.channels[name].at_source()
    stated = "" if "unit" in channel.guessed else channel.unit
    return in_celsius(table.source_column(name), stated or unit_in_name(name))


def _plausible(celsius: Floats) -> Floats:
    impossible = (celsius < _PLAUSIBLE_C[0]) | (celsius > _PLAUSIBLE_C[1])
    if impossible.sum() > 0.02 * np.isfinite(celsius).sum():
        raise InputError(
            f"Its air temperature reaches {celsius[impossible][0]:g}, which cannot be °C; "
            "name the unit in the header, as in 'temperature (°F)', or convert tenths of a degree."
        )
    return np.where(impossible, np.nan, celsius)


def _period(table: Table) -> str:
    return f"{readable(table.time_s[0])} to {readable(table.time_s[-1])}"

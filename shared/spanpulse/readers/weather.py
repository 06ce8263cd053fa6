"""Reading the files that weather services hand out, and joining them to a table by time."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.guessing import in_celsius
from spanpulse.guessing.headers import find_name
from spanpulse.guessing.weather import is_any_temperature, of_the_air, plain_name, unit_in_name
from spanpulse.notes import listed, naming, note
from spanpulse.readers.parts import Column, Sheet
from spanpulse.readers.source import read_parts
from spanpulse.readers.tables import blocks_of, table_of, values_at
from spanpulse.reading_options import ReadingOptions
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
# A column that only the service has, and its names for the quantities above. All give UTC without saying so.
_SERVICES = {
    "YYYYMMDD": ("T|TG", "U|UG", "FH|FG", "RH"),  # KNMI
    "tre200[shd]0": ("tre200[shd]0", "ure200[shd]0", "fkl010[zhd]0", "rre150[zhd]0", "gre000[zhd]0"),  # Swiss
    "MESS_DATUM": ("TT_TU|TT_10|TMK", "RF_TU|RF_10|UPM"),  # DWD
}
_IN_TENTHS = {"T|TG", "FH|FG", "RH"}


def read_weather(path: str | PathLike[str], options: ReadingOptions | None = None, **changes: Any) -> Table:
    """The file's columns, and ``air_temperature`` in °C. Humidity, wind, rain and sun get plain names too.

    ``timezone`` is for a file that neither states its zone nor comes from a service whose zone is known.
    """
    options = ReadingOptions.of(options, changes)
    with naming(path):
        parts = read_parts(Path(path), options)
        columns = [column for part in parts if isinstance(part, Sheet) for column in part.columns]
        service = next((names for mark, names in _SERVICES.items() if _is_from(mark, columns)), None)
        options = replace(options, timezone="UTC") if service else options
        table = table_of(blocks_of(parts, options), options)
        known, units = _from_service(table, service) if service else _from_names(table)
        if AIR_TEMPERATURE not in known:
            raise InputError("It has no air temperature of one station; if it has several, keep one.")
        known[AIR_TEMPERATURE] = _plausible(known[AIR_TEMPERATURE])
    return Table(table.time_s, {**known, **table.numbers, **known}, units={**table.units, **units})


def join_weather(table: Table, weather: Table, names: Iterable[str] = ()) -> Table:
    """The table with the air temperature at its times, and those of ``names`` that only the weather has."""
    sources = {AIR_TEMPERATURE: AIR_TEMPERATURE}
    for name in names:
        if not find_name(name, table.numbers) and (source := find_name(name, weather.numbers)):
            sources[name] = source
    joined = {
        name: values_at(table.time_s, weather.time_s, weather.column(own)) for name, own in sources.items()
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


def _is_from(mark: str, columns: list[Column]) -> bool:
    """Tenths of a degree are whole numbers, so a file that only borrows the names is not scaled."""
    air = _SERVICES[mark][0]
    named = [c.values for c in columns if not c.is_text and re.fullmatch(air, c.name, re.I)]
    marked = any(re.fullmatch(mark, column.name, re.I) for column in columns)
    return marked and any(air not in _IN_TENTHS or not np.nan_to_num(values % 1).any() for values in named)


def _from_service(table: Table, patterns: Sequence[str]) -> tuple[dict[str, Floats], dict[str, str]]:
    numbers = {
        plain: table.source_column(name) / (10 if pattern in _IN_TENTHS else 1)
        for plain, pattern in zip(_UNITS, patterns, strict=False)
        for name in table.numbers
        if re.fullmatch(pattern, name, re.I)
    }
    if "precipitation" in numbers:  # KNMI writes -1 for a trace of rain.
        numbers["precipitation"] = numbers["precipitation"].clip(0)
    return numbers, {plain: _UNITS[plain] for plain in numbers}


def _from_names(table: Table) -> tuple[dict[str, Floats], dict[str, str]]:
    sources = {plain: name for name in reversed(list(table.numbers)) if (plain := plain_name(name))}
    numbers = {plain: table.numbers[name] for plain, name in sources.items()}
    units = {plain: table.units.get(name, "") for plain, name in sources.items()}
    return numbers | {AIR_TEMPERATURE: _air_temperature(table)}, units | {AIR_TEMPERATURE: "°C"}


def _air_temperature(table: Table) -> Floats:
    """The column most plainly the air's, or else the middle of the day's lowest and highest."""
    filled = [name for name, values in table.numbers.items() if np.isfinite(values).any()]
    names = [name for name in filled if is_any_temperature(name, table.units.get(name, ""))]
    if len(air := of_the_air(names)) > 1:
        note(f"Of {listed(air)}, the first is taken as the air's; to use another, keep only it.")
    chosen = air[:1] or [next((name for name in names if end in name.lower()), "") for end in ("min", "max")]
    if not all(chosen):
        raise InputError(f"It has no air temperature among {listed(table.numbers)}; name one 'temperature'.")
    return np.mean([_in_celsius(table, name) for name in chosen], axis=0)


def _in_celsius(table: Table, name: str) -> Floats:
    channel = table.channels[name].at_source()
    return in_celsius(table.source_column(name), channel.unit if channel.states_unit else unit_in_name(name))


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

"""What the names in climate files mean: of variables, dimensions, columns and the files themselves."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.guessing import guess_channel, in_celsius
from spanpulse.notes import listed
from spanpulse_models.climate import HISTORICAL, Statistic

_ROLES = {
    "scenario": r"scen(ario)?s?|experiment(_id)?|ssp|rcp|pathway",
    "model": r"models?|(driving_)?model_id|source(_id)?|gcm|rcm|chain|simulation",
    "member": r"runs?|members?(_id)?|reali[sz]ation|ensemble(_member)?|variant(_label)?|number",
    "place": r"(station|location|site|region|city)s?(_?(name|id))?|stn",
}
_SCENARIO = re.compile(r"(?i)(?<![a-z])(rcp|ssp|gwl)[-_ ]?(\d(?:[-_.]?\d){1,2})(?!\d)")
_TEMPERATURE = re.compile(
    r"(?i)(tas|t2m|2t|tg|tx|tn|t_?(mean|avg|max|min)|tabsd|tas_?(max|min))(adjust|_.*)?"
)
_CH2018 = re.compile(r"(?i)CH2018_([a-z]+)_(.+?)_(?:RCP\d+|historical)_")
_STATION = re.compile(r"(?i)CH2018_.*_\d{4}-\d{4}_([^_.]+)")
_CMIP = re.compile(r"(?i)tas\w*?_[a-z0-9]+_([^_]+)_(?:rcp\d+|ssp\d+|historical)_(r\d+i\d+p\d+(?:f\d+)?)")
_PLAUSIBLE_C = (-90, 65)


def role(name: str) -> str | None:
    """Whether a dimension or column tells apart scenarios, models, members of one model, or places."""
    key = name.strip().lower().replace(" ", "_")
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, key)), None)


def scenario_in(*texts: str) -> str | None:
    """The first scenario named, in one spelling: ``RCP 8.5`` and ``rcp85`` are both ``rcp85``."""
    for text in texts:
        if match := _SCENARIO.search(text):
            return match[1].lower() + re.sub(r"\D", "", match[2])
        if re.search(r"(?i)(?<![a-z])hist(orical)?(?![a-z])", text):
            return HISTORICAL
    return None


def in_file_name(path: Path) -> dict[str, str]:
    """The variable, model and member that a file's name gives by CH2018's or CMIP's convention."""
    if match := _CH2018.match(path.name):
        return {"variable": match[1], "model": match[2]}
    if match := _CMIP.match(path.name):
        return {"model": match[1], "member": match[2]}
    return {}


def wanted_files(paths: Iterable[Path], location: str | None) -> list[Path]:
    """Of CH2018's files, which come for many stations and variables, one station's temperatures."""
    stations = {path: match[1] if (match := _STATION.match(path.name)) else None for path in paths}
    variables = {path: in_file_name(path).get("variable") for path in stations}
    station = place_named(location, filter(None, stations.values())) if any(stations.values()) else None
    here = [path for path in stations if stations[path] in (None, station)]
    variable = temperature_among(filter(None, map(variables.get, here)))
    return [path for path in here if not variable or variables[path] in (None, variable)]


def temperature_among(names: Iterable[str]) -> str | None:
    """The one that is most plainly the air's mean temperature."""
    found = [name for name in names if _TEMPERATURE.fullmatch(name) or guess_channel(name).is_temperature]
    return min(
        found, key=lambda name: (statistic(name) != "mean", not _TEMPERATURE.fullmatch(name)), default=None
    )


def no_temperature(names: Iterable[str]) -> InputError:
    return InputError(
        f"It has no temperature, only {listed(names) or 'times'}; give a scenario's tas, tasmax or tasmin."
    )


def statistic(name: str) -> Statistic:
    return "max" if re.search(r"(?i)max|^tx", name) else "min" if re.search(r"(?i)min|^tn", name) else "mean"


def air_temperatures(values: Floats, unit: str) -> Floats:
    """In °C, without impossible values."""
    if not np.isfinite(values).any():
        raise InputError("It has no temperatures at this place: all its values are missing.")
    values = in_celsius(values, unit)
    possible = (values > _PLAUSIBLE_C[0]) & (values < _PLAUSIBLE_C[1])
    if possible.sum() < 0.9 * np.isfinite(values).sum():
        raise InputError(
            f"Its values, around {np.nanmedian(values):.4g}, are no air temperatures in °C, °F or K."
        )
    return np.where(possible, values, np.nan)


def place_named(wanted: str | None, places: Iterable[str]) -> str:
    places = list(dict.fromkeys(places))
    found = [place for place in places if wanted and place.strip().casefold() == wanted.strip().casefold()]
    if len(places) > 1 and not found:
        raise InputError(f"There are several places, {listed(places)}; choose one with --location.")
    return (found or places)[0]

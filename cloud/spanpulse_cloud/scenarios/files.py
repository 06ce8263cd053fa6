"""Scenario files of any kind, and the local observations that correct them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from spanpulse.errors import InputError
from spanpulse.notes import naming
from spanpulse.readers import read_table, read_weather, respell
from spanpulse.reading_options import ReadingOptions
from spanpulse.table import Table
from spanpulse.times import DAY_S
from spanpulse_cloud.scenarios.naming import wanted_files
from spanpulse_cloud.scenarios.netcdf import is_netcdf, read_netcdf
from spanpulse_cloud.scenarios.tables import read_tabled
from spanpulse_models.climate import AIR, USUAL_DAILY_RANGE_C, ClimateRun, to_mean, years_of


def scenario_files(paths: Iterable[Path], location: str | None = None) -> list[Path]:
    """The files to read, with each folder standing for the CSV and NetCDF files in it."""
    files = []
    for path in paths:
        found = sorted(filter(_is_data, path.rglob("*"))) if path.is_dir() else [path]
        if not found:
            raise InputError(f"The folder {path} holds no .csv or .nc files.")
        files += found
    return wanted_files(files, location)


def read_scenarios(
    path: str | PathLike[str], options: ReadingOptions | None = None, *, location: str | None = None
) -> list[ClimateRun]:
    """The runs in one file, in °C. Where it holds several places, ``location`` is a name or ``LAT,LON``."""
    path = Path(path)
    with naming(path):
        if path.is_file() and is_netcdf(path):
            return read_netcdf(path, location)
        return read_tabled(path, location, options or ReadingOptions())


def read_observed(
    path: str | PathLike[str],
    thermometers: Sequence[str],
    options: ReadingOptions | None = None,
    *,
    location: str | None = None,
    daily_range_c: float = USUAL_DAILY_RANGE_C,
) -> Table:
    """The structure's own table if it has the ``thermometers``; else a weather service's file, or NetCDF."""
    path = Path(path)
    if path.is_file() and is_netcdf(path):
        with naming(path):
            return _as_table(read_netcdf(path, location), daily_range_c)
    try:
        weather = read_weather(path, options)
    except InputError:
        table = respell(read_table(path, options), thermometers)
        if not set(thermometers) <= set(table.numbers):
            raise
        return table
    return respell(weather, [AIR, *thermometers])


def _is_data(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".nc") and not path.name.startswith(".")


def _as_table(runs: Sequence[ClimateRun], daily_range_c: float) -> Table:
    if len(runs) != 1 or runs[0].per_year <= 12:
        raise InputError("Observations must be one series of daily or hourly temperatures.")
    (run,) = runs
    days = np.arange(f"{int(run.years[0])}", f"{int(run.years[-1]) + 1}", dtype="datetime64[D]")
    time_s = (np.interp(run.years, years_of(days), days.astype(float)) + 0.5) * DAY_S
    return Table(time_s, {AIR: run.temperature_c + to_mean(run.statistic, daily_range_c)}, units={AIR: "°C"})

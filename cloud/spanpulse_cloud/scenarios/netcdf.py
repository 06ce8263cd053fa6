"""Runs from a CF NetCDF file, on any calendar."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.size_limits import MAX_VALUES, check_limit
from spanpulse_cloud.scenarios import naming
from spanpulse_models.climate import MOST_RUNS, ClimateRun, decimal_years

_FARTHEST_DEGREES = 3.0
_ATTRIBUTES = {
    "scenario": (
        "experiment_id",
        "driving_experiment_name",
        "driving_experiment_id",
        "scenario",
        "experiment",
    ),
    "model": ("driving_model_id", "driving_source_id", "source_id", "model_id"),
    "member": ("variant_label", "driving_model_ensemble_member", "realization"),
}


def is_netcdf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")


def read_netcdf(path: Path, location: str | None) -> list[ClimateRun]:
    try:
        with xr.open_dataset(
            path,
            engine="netcdf4",
            decode_timedelta=False,
            decode_times=xr.coders.CFDatetimeCoder(use_cftime=True),
        ) as dataset:
            return list(_runs(dataset, path, location))
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, OverflowError) as error:
        raise InputError(f"It cannot be read as CF NetCDF: {str(error).splitlines()[0]}") from error


def _runs(dataset: xr.Dataset, path: Path, location: str | None) -> Iterator[ClimateRun]:
    data = _temperature(dataset)
    time, years = _years(data)
    data = _at_place(data, location).transpose(..., time)
    check_limit(data.size, MAX_VALUES, "values at one place")
    check_limit(data.size // max(len(years), 1), 20 * MOST_RUNS, "series")
    values = naming.air_temperatures(data.to_numpy().astype(float), str(data.attrs.get("units", "")))
    stated = {
        role: [str(dataset.attrs[key]) for key in keys if key in dataset.attrs]
        for role, keys in _ATTRIBUTES.items()
    }
    named, roles = naming.in_file_name(path), _roles([str(dimension) for dimension in data.dims[:-1]])
    labels = [(roles[str(dimension)], _texts(data[dimension])) for dimension in data.dims[:-1]]
    for index in np.ndindex(values.shape[:-1]):
        if np.isfinite(values[index]).any():
            own = {
                role: " ".join(
                    texts[at] for (kind, texts), at in zip(labels, index, strict=True) if kind == role
                )
                for role in _ATTRIBUTES
            }
            scenario = (
                naming.scenario_in(own["scenario"])
                or own["scenario"]
                or naming.scenario_in(own["model"], *stated["scenario"], path.stem)
            )
            model = own["model"] or " ".join(stated["model"]) or named.get("model", path.stem)
            member = own["member"] or named.get("member") or " ".join(stated["member"])
            yield ClimateRun.of(
                scenario or "scenario", model, years, values[index], member, naming.statistic(str(data.name))
            )


def _temperature(dataset: xr.Dataset) -> xr.DataArray:
    names = [str(name) for name, data in dataset.data_vars.items() if data.ndim]
    standard = (name for name in names if dataset[name].attrs.get("standard_name") == "air_temperature")
    if not (name := naming.temperature_among(names) or next(standard, None)):
        raise naming.no_temperature(names)
    return dataset[name]


def _years(data: xr.DataArray) -> tuple[str, Floats]:
    """The dimension of time, and its decimal years; all times of one day are the same."""
    for name, coordinate in data.coords.items():
        if coordinate.ndim == 1 and coordinate.size:
            times, dimension = coordinate.to_numpy(), str(coordinate.dims[0])
            if hasattr(times[0], "daysinmonth"):
                dates = np.array([(time.year, time.month, time.day) for time in times], float)
                lengths = 30 if times[0].calendar == "360_day" else _month_lengths(dates)
                return dimension, decimal_years(dates[:, 0], dates[:, 1], dates[:, 2], lengths)
            if (
                str(name).lower() in ("year", "time")
                and times.dtype.kind in "iuf"
                and (np.abs(times - 2000) < 400).all()
            ):
                return dimension, times + 0.5 * (times % 1 == 0).all()
    raise InputError("Its temperature has no time coordinate with units such as 'days since 1950-01-01'.")


def _month_lengths(dates: Floats) -> Floats:
    months = ((dates[:, 0] - 1970) * 12 + dates[:, 1] - 1).astype("datetime64[M]")
    return np.maximum(((months + 1).astype("datetime64[D]") - months).astype(float), dates[:, 2])


def _at_place(data: xr.DataArray, location: str | None) -> xr.DataArray:
    """The place that is named, or the nearest to ``LAT,LON``."""
    latitude, longitude = (_axis(data, axis) for axis in ("latitude", "longitude"))
    spatial = {
        *(latitude.dims if latitude is not None else ()),
        *(longitude.dims if longitude is not None else ()),
    }
    spatial |= {dimension for dimension in data.dims if naming.role(str(dimension)) == "place"}
    spatial |= {"x", "y", "rlat", "rlon"} & set(data.dims)
    point = re.fullmatch(r"\s*(-?\d+\.?\d*)\s*,\s*(-?\d+\.?\d*)\s*", location or "")
    if all(data.sizes[dimension] == 1 for dimension in spatial):
        return data.isel(dict.fromkeys(spatial, 0))
    if point and latitude is not None and longitude is not None:
        east = ((longitude - float(point[2]) + 180) % 360 - 180) * np.cos(np.radians(float(point[1])))
        distance = ((latitude - float(point[1])) ** 2 + east**2) ** 0.5
        if distance.min() > _FARTHEST_DEGREES:
            raise InputError(
                f"Its nearest place is {float(distance.min()):.0f}° from {location}; give latitude first."
            )
        return data.isel(distance.argmin(...))
    for name, coordinate in data.coords.items():
        if (
            set(coordinate.dims) == spatial
            and coordinate.ndim == 1
            and (coordinate.dtype.kind in "OSU" or naming.role(str(name)))
        ):
            places = _texts(coordinate)
            return data.isel({coordinate.dims[0]: places.index(naming.place_named(location, places))})
    raise InputError("It holds many places; choose one with --location LAT,LON, such as 46.32,6.97.")


def _axis(data: xr.DataArray, axis: str) -> xr.DataArray | None:
    found = (
        c
        for name, c in data.coords.items()
        if str(name).lower() in (axis, axis[:3]) or c.attrs.get("standard_name") == axis
    )
    return next(found, None)


def _roles(dimensions: list[str]) -> dict[str, str]:
    """A dimension of unknown meaning holds models, and so do members if nothing else does."""
    roles = {dimension: naming.role(dimension) or "model" for dimension in dimensions}
    if "model" in roles.values():
        return roles
    return {dimension: "model" if role == "member" else role for dimension, role in roles.items()}


def _texts(coordinate: xr.DataArray) -> list[str]:
    return [
        (label.decode(errors="replace") if isinstance(label, bytes) else str(label)).strip()
        for label in coordinate.to_numpy()
    ]

"""Runs from a table: a CH2018 file, a row for each time and run, or a column for each run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np

from spanpulse.errors import InputError
from spanpulse.readers import Column, Sheet, read_parts, split_time
from spanpulse.reading_options import ReadingOptions
from spanpulse_cloud.scenarios import naming
from spanpulse_models.climate import ClimateRun, Statistic, days_at, years_of


def read_tabled(path: Path, location: str | None, options: ReadingOptions) -> list[ClimateRun]:
    sheets = [part for part in read_parts(path, options) if isinstance(part, Sheet)]
    if not sheets:
        raise InputError("It is neither a table nor a NetCDF file.")
    sources = [Path(sheet.source or path.name) for sheet in sheets]
    wanted = set(naming.wanted_files(sources, location))
    return [
        run
        for sheet, source in zip(sheets, sources, strict=True)
        if source in wanted
        for run in _runs(sheet, source, path, location, options)
    ]


def _runs(
    sheet: Sheet, source: Path, path: Path, location: str | None, options: ReadingOptions
) -> Iterator[ClimateRun]:
    named = naming.in_file_name(source) or naming.in_file_name(path)
    preamble = " ".join(cell for row in sheet.preamble for cell in row)
    timeline, sheet = split_time(sheet, options)
    if not (timeline and timeline.dated):
        raise InputError("It has no column of dates or years.")
    years = years_of(days_at(timeline.time_s))
    for column, statistic, own_model in _temperatures(sheet, named.get("variable")):
        values = naming.air_temperatures(np.asarray(column.values, float), column.unit)
        for (stated, model, member), rows in _groups(sheet, location).items():
            scenario = (
                naming.scenario_in(stated)
                or stated
                or naming.scenario_in(own_model, model, source.stem, path.stem, preamble)
            )
            model = " ".join(filter(None, [model, own_model])) or named.get("model", source.stem)
            run = ClimateRun.of(scenario or "scenario", model, years[rows], values[rows], member, statistic)
            if len(rows) > 1.1 * len(np.unique(timeline.time_s[rows])) and len(np.unique(values[rows])) > len(
                run.years
            ):
                raise InputError(
                    "Its times repeat; tell its runs apart with columns named scenario, model and member."
                )
            yield run


def _temperatures(sheet: Sheet, variable: str | None) -> list[tuple[Column, Statistic, str]]:
    """Each column of temperatures, what it gives of a day, and the run that its name stands for, if any."""
    numbers = {
        column.name: column for column in sheet.columns if not column.is_text and not naming.role(column.name)
    }
    if variable and not naming.temperature_among([variable]):
        raise naming.no_temperature([variable])
    if runs := [name for name in numbers if naming.scenario_in(name)]:
        return [(numbers[name], naming.statistic(variable or ""), name) for name in runs]
    if name := naming.temperature_among(numbers):
        return [(numbers[name], naming.statistic(name), "")]
    stated = [
        row[1]
        for row in sheet.preamble
        if len(row) > 1 and row[0].strip().lower() in ("variable", "parameter")
    ]
    if len(numbers) == 1 and (name := variable or naming.temperature_among(stated)):
        return [(*numbers.values(), naming.statistic(name), "")]  # type: ignore[list-item]
    if in_degrees := [name for name, column in numbers.items() if column.unit in ("°C", "K", "°F")]:
        return [(numbers[name], "mean", name) for name in in_degrees]
    raise naming.no_temperature(stated or numbers)


def _groups(sheet: Sheet, location: str | None) -> dict[tuple[str, ...], list[int]]:
    """The rows of each scenario, model and member, at the chosen place."""
    scenarios, models, members, places = (
        _labels([column for column in sheet.columns if naming.role(column.name) == role], len(sheet))
        for role in ("scenario", "model", "member", "place")
    )
    chosen = naming.place_named(location, places)
    groups = defaultdict(list)
    for row, (place, *key) in enumerate(zip(places, scenarios, models, members, strict=True)):
        if place == chosen:
            groups[tuple(key)].append(row)
    return groups


def _labels(columns: Sequence[Column], rows: int) -> list[str]:
    """One text for each row, with one spelling for those that differ only in case."""
    texts = [
        column.values.to_pylist() if column.is_text else [f"{value:g}" for value in column.values]
        for column in columns
    ]
    labels = [" ".join(parts) for parts in zip(*texts, strict=True)] if texts else [""] * rows
    first: dict[str, str] = {}
    spelt = {
        label: first.setdefault(normalize("NFKC", label).strip(" .").casefold(), label.strip())
        for label in dict.fromkeys(labels)
    }
    return [spelt[label] for label in labels]

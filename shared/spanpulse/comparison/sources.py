"""Comparing any two sources of modes: files, records, or what was identified in them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spanpulse.campaign import Campaign
from spanpulse.comparison.result import Comparison
from spanpulse.errors import InputError
from spanpulse.inputs import as_records, is_paths
from spanpulse.modal import Identification
from spanpulse.modesets import ModeSet
from spanpulse.visits import Visit, VisitOptions, chosen_run, read_visits, visits_of


def files_of(path: Path) -> list[Path]:
    """A folder stands for the files of one record."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.is_file() and not file.name.startswith("."))
    if not files:
        raise InputError(f"There are no files in {path}.")
    return files


def as_visits(source: Any, name: str, options: VisitOptions) -> list[Visit]:
    """``name`` is for a source that has none of its own."""
    if isinstance(source, Campaign | ModeSet):
        return [Visit(source.modeset if isinstance(source, Campaign) else source)]
    if isinstance(source, Identification):
        runs = [ModeSet.of(f"{name}, {run.name}", run.record, run.found) for run in source.runs]
        return [Visit(modeset) for modeset in runs or [_without_record(name, source)]]
    if is_paths(source):
        paths = [Path(path) for path in (source if isinstance(source, list | tuple) else [source])]
        visits = read_visits([file for path in paths for file in files_of(path)], options)
        return _named(visits, str(paths[0])) if len(paths) == 1 else visits
    return visits_of(name, as_records(source, options.reading.rate_hz), options)


def compare_visits(
    before: Sequence[Visit],
    after: Sequence[Visit] | None,
    runs: tuple[int, int] | None = None,
    temperatures_c: tuple[float, float] | None = None,
) -> Comparison:
    """With no ``after``, two runs of the one source are compared: by default its only two."""
    if after is None and len(before) == 1:
        raise InputError(
            f"{before[0].modeset.name} holds one run only; name a second visit to compare it with."
        )
    if temperatures_c is not None and not (
        len(temperatures_c) == 2 and all(map(math.isfinite, temperatures_c))
    ):
        raise InputError(f"Give two temperatures in °C, before and after, not {temperatures_c}.")
    first, second = runs or ((1, 2) if after is None and len(before) == 2 else (None, None))
    old, new = chosen_run(before, first, "--runs A B"), chosen_run(after or before, second, "--runs A B")
    return Comparison.of(old.modeset, new.modeset, temperatures_c)


def _named(visits: Sequence[Visit], path: str) -> list[Visit]:
    """By the path as it was given, since two visits' files often differ only in their folders."""
    names = [path] if len(visits) == 1 else [f"{path}, Run {n + 1}" for n in range(len(visits))]
    return [
        replace(visit, modeset=replace(visit.modeset, name=name))
        for visit, name in zip(visits, names, strict=True)
    ]


def _without_record(name: str, found: Identification) -> ModeSet:
    """An identification does not know its channels' names, so they are numbered as an array's are."""
    count = max((len(mode.shape) for mode in (*found.modes, *found.weak_modes)), default=0)
    channels = tuple(f"ch{number}" for number in range(1, count + 1))
    return ModeSet(name, found.modes, channels, weak_modes=found.weak_modes, band_hz=found.band_hz)

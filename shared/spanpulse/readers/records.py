"""Reading a record: raw samples from one file or several."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from spanpulse.arrays import is_frame
from spanpulse.channels import Role
from spanpulse.errors import InputError
from spanpulse.guessing import in_celsius
from spanpulse.guessing.vibration import measures_temperature
from spanpulse.notes import first_and_more, guessed, listed, naming, note
from spanpulse.readers.alignment import align, between_gaps, clashing_names, named_apart
from spanpulse.readers.channels import SLOWEST_SHARE, main_rate, named_channels, vibration_channels
from spanpulse.readers.file_names import time_in_name
from spanpulse.readers.missing_values import without_marks
from spanpulse.readers.parts import Part, Series, Sheet, as_floats
from spanpulse.readers.series import dated_from, series_of
from spanpulse.readers.source import SIDE_FILE_SHARE, Paths, as_files, read_parts
from spanpulse.reading_options import ReadingOptions
from spanpulse.record import Record
from spanpulse.size_limits import MAX_VALUES, check_limit
from spanpulse.times import readable
from spanpulse.units import CELSIUS

_RATE_TOLERANCE = 0.05
_FEWEST_SAMPLES = 20

Names = Sequence[str] | None


def read_record(
    paths: Paths,
    options: ReadingOptions | None = None,
    *,
    channels: Names = None,
    every_channel: bool = False,
    **changes: Any,
) -> Record:
    """Read one record from a file, or from several that follow one another or lie side by side in time.

    It has the named ``channels``, or ``every_channel``, or by default those that look like vibration.
    Any field of ``ReadingOptions``, such as ``rate_hz`` or ``timezone``, may be given as a keyword.
    """
    options = ReadingOptions.of(options, changes)
    name, series = _read_together(paths, options)
    with naming(name):
        series = series if every_channel and not channels else _chosen(series, channels)
        return _aligned(series, options)[0]


def read_runs(
    paths: Paths, options: ReadingOptions | None = None, *, channels: Names = None, **changes: Any
) -> list[Record]:
    """Like ``read_record``, but each set-up, and each stretch between long gaps, is a record of its own."""
    options = ReadingOptions.of(options, changes)
    name, files = _read_files(paths, options)
    with naming(name):
        if _are_setups(files, options):
            note("The files have no dates and the same channels, so each is a run; or give --side-by-side.")
            runs = [_chosen(named_apart(series), channels) for series in files]
        else:
            runs = between_gaps(_chosen(_joined(files), channels))
        del files  # so that aligning frees the samples
        return [_aligned(run, options)[0] for run in runs]


def read_with_temperatures(
    paths: Paths, options: ReadingOptions | None = None, channels: Names = None
) -> tuple[Record, list[Record]]:
    """The record, and each stretch of a temperature at its own rate, timed from the record's start."""
    options = options or ReadingOptions()
    name, series = _read_together(paths, options)
    with naming(name):
        chosen = _chosen(series, channels)
        names = {one.name for one in chosen}
        series = [one for one in series if one.name not in names and measures_temperature(one.name, one.unit)]
        record, start_s = _aligned(chosen, options)
    return record, [
        Record(in_celsius(as_floats(t.values), t.unit), t.rate_hz, [t.name], [CELSIUS], t.start_s - start_s)
        for t in series
    ]


def _read_together(paths: Paths, options: ReadingOptions) -> tuple[str, list[Series]]:
    name, files = _read_files(paths, options)
    with naming(name):
        if _are_setups(files, options):
            raise InputError(
                "The files have no dates and the same channels, so they may be separate runs. Read each by "
                "itself, or give --side-by-side if they were recorded at the same time."
            )
        return name, _joined(files)


def _read_files(paths: Paths, options: ReadingOptions) -> tuple[str, list[list[Series]]]:
    """What to call the files in a message, and what each holds."""
    if is_frame(paths):
        from spanpulse.readers.sheets.frames import sheet_of_frame

        frame = series_of(sheet_of_frame(paths, options), replace(options, missing=options.missing or ()))
        return "", _as_stated([frame], options)
    files = as_files(paths)
    held: list[list[Series]] = []
    size = 0
    for file in files:
        with naming(file):
            held.append(_read_series(file, options, several=len(files) > 1))
            size += sum(found.size for found in held[-1])
            check_limit(size, MAX_VALUES, "values, with the files before it")
    return first_and_more(files), _as_stated(held, options)


def _as_stated(files: list[list[Series]], options: ReadingOptions) -> list[list[Series]]:
    """With the user's units. A stated target is always analysed, and a channel of another role never."""
    names = [found.name for found in chain(*files)]
    settings = options.channel_settings(names)
    units = {one.name: one.unit for one in settings if one.unit is not None}
    is_target = {one.name: one.role is Role.TARGET for one in settings if one.role}
    if not any(is_target.get(name, True) for name in names):
        raise InputError("--role leaves no channel to analyse.")
    return [
        [
            replace(one, unit=units.get(one.name, one.unit), chosen=is_target.get(one.name, one.chosen))
            for one in series
            if is_target.get(one.name, True)
        ]
        for series in files
    ]


def _are_setups(files: list[list[Series]], options: ReadingOptions) -> bool:
    """Whether undated files of several channels each give the same channels for the same time."""
    series = list(chain(*files))
    if options.side_by_side or len(files) < 2 or any(found.dated for found in series):
        return False
    return all(len(held) > 1 for held in files) and bool(clashing_names(series))


def _joined(files: list[list[Series]]) -> list[Series]:
    return named_apart(_on_one_clock(list(chain(*files))))


def _read_series(file: Path, options: ReadingOptions, several: bool) -> list[Series]:
    parts = read_parts(file, options)
    series = [found for part in parts for found in _series_in(part, parts, options)]
    if not series:
        raise InputError("It holds no samples.")
    named = None if any(found.dated for found in series) else time_in_name(file, options.year_first)
    if named and not named.is_numbered:
        start_s = named.in_utc(options.timezone)
        series = dated_from(series, start_s, keep_offset=not named.has_clock)
        guessed("Start", f"{readable(start_s)}, from the file's name", "--timezone")
        if named.ambiguity:
            note(named.ambiguity)
    owner = file.with_suffix("").as_posix() if several else ""
    return [replace(found, source=f"{owner} {found.source}".strip()) for found in series]


def _series_in(part: Part, parts: list[Part], options: ReadingOptions) -> list[Series]:
    """A short sheet beside a long one, such as a phone's barometer, does not stop the record."""
    if isinstance(part, Series):
        return [without_marks(part, options.missing)]
    longest = max(len(other) if isinstance(other, Sheet) else other.size for other in parts)
    if len(part) < min(_FEWEST_SAMPLES, SIDE_FILE_SHARE * longest):
        return []
    is_short = len(part) < SLOWEST_SHARE * longest
    try:
        with naming(part.source):
            return series_of(part, replace(options, rate_hz=None) if is_short else options)
    except InputError as error:
        if not is_short:
            raise
        note(f"Left out {error}")
        return []


def _on_one_clock(series: list[Series]) -> list[Series]:
    """Channels with no date start with the dated ones of their file. Between files that cannot be known."""
    starts: dict[str, float] = {}
    for found in series:
        if found.dated:
            starts[found.source] = min(found.start_s, starts.get(found.source, math.inf))
    if starts and (undated := [found.source for found in series if found.source not in starts]):
        raise InputError(f"Some of it has dates and {listed(undated)} has none, so it cannot be aligned.")
    late = {one: starts[one.source] + one.start_s for one in series if starts and not one.dated}
    return [replace(one, start_s=late[one], dated=True) if one in late else one for one in series]


def _chosen(series: list[Series], channels: Names) -> list[Series]:
    channels = [channels] if isinstance(channels, str) else channels
    return named_channels(series, channels) if channels else vibration_channels(series)


def _aligned(series: list[Series], options: ReadingOptions) -> tuple[Record, float]:
    rate_hz = options.rate_hz
    if not any(np.isfinite(found.values).any() for found in series):
        raise InputError("It has no values: every sample is NaN or marked as missing.")
    if rate_hz and abs(main_rate(series) / rate_hz - 1) > _RATE_TOLERANCE:
        raise InputError(
            f"It was sampled at {main_rate(series):.6g} Hz by its own account, and --rate says {rate_hz:g}; "
            "leave --rate out."
        )
    return align(series)

"""What a worker does with recordings: cut each into windows, and identify each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from spanpulse.errors import InputError
from spanpulse.modal import Mode
from spanpulse.notes import ReadingLog, accounted
from spanpulse.readers import read_with_temperatures
from spanpulse.reading_options import ReadingOptions
from spanpulse.record import Record
from spanpulse.shaking import level_columns, vibration_levels
from spanpulse.tracking import WarmStart

IN_A_ROW = 24  # windows or recordings that one worker analyses in turn, each with the last one's help

_LEAST_SHARE_OF_WINDOW = 0.5


@dataclass(frozen=True)
class ArchiveOptions:
    window_s: float = 600.0
    band_hz: tuple[float, float] | None = None
    channels: tuple[str, ...] | None = None
    reading: ReadingOptions = field(default_factory=ReadingOptions)


@dataclass(frozen=True)
class WindowBatch:
    """Every ``parts``-th stretch of a recording's windows, so that a few long ones keep all cores busy.

    A recording shorter than a window is only measured if it ``may_join`` its neighbours later.
    """

    files: tuple[Path, ...]
    options: ArchiveOptions
    part: int = 0
    parts: int = 1
    may_join: bool = True
    expected_hz: tuple[float, ...] = ()


@dataclass(frozen=True)
class WindowModes:
    offset_s: float
    channels: tuple[str, ...]
    modes: tuple[Mode, ...]
    temperatures: dict[str, float] = field(default_factory=dict)
    weak_modes: tuple[Mode, ...] = ()
    levels: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class BatchResult:
    start_s: float | None = None
    duration_s: float = 0.0
    is_short: bool = False
    windows: tuple[WindowModes, ...] = ()
    problem: str = ""


def analyse_in_turn(jobs: Sequence[WindowBatch]) -> list[BatchResult]:
    search = WarmStart(jobs[0].options.band_hz)
    return [_analyse(job, search) for job in jobs]


def _analyse(job: WindowBatch, search: WarmStart) -> BatchResult:
    options = job.options
    try:
        with accounted(ReadingLog()):  # or each of thousands of files would print its notes
            record, temperatures = read_with_temperatures(job.files, options.reading, options.channels)
    except (InputError, OSError) as error:
        return BatchResult(problem=str(error))
    count = int(record.duration_s / options.window_s + 1 - _LEAST_SHARE_OF_WINDOW)
    if job.may_join and record.start_s is not None and record.duration_s <= 0.501 * options.window_s:
        return BatchResult(record.start_s, record.duration_s, is_short=True)
    numbers = [number for number in range(max(count, 1)) if number // IN_A_ROW % job.parts == job.part]
    windows, problem = _identify_windows(record, temperatures, numbers, job, search)
    return BatchResult(record.start_s, record.duration_s, windows=windows, problem=problem)


def _identify_windows(
    record: Record, temperatures: list[Record], numbers: list[int], job: WindowBatch, search: WarmStart
) -> tuple[tuple[WindowModes, ...], str]:
    windows, failures = [], []
    for number in numbers:
        if number and number % IN_A_ROW == 0:  # so that the results do not depend on the number of workers
            search = WarmStart(job.options.band_hz)
        offset_s = number * job.options.window_s
        window = record.part(offset_s, job.options.window_s)
        try:
            found = search.identify(window, job.expected_hz)
        except InputError as error:
            failures.append((offset_s, error))
        else:
            in_window = _temperatures(temperatures, offset_s, job.options.window_s)
            levels = level_columns(vibration_levels(window))
            windows.append(
                WindowModes(offset_s, record.channels, found.modes, in_window, found.weak_modes, levels)
            )
    if not failures:
        return tuple(windows), ""
    offset_s, cause = failures[0]
    some = f"Some of its windows, the first at {offset_s:g} s: " if windows else ""
    return tuple(windows), f"{job.files[0]}: {some}{cause}"


def _temperatures(stretches: list[Record], offset_s: float, duration_s: float) -> dict[str, float]:
    """Each channel's median in a window, so that one wild reading does not count."""
    values: dict[str, list[float]] = {}
    for stretch in stretches:
        first, last = (
            max(round((at_s - (stretch.start_s or 0)) * stretch.rate_hz), 0)
            for at_s in (offset_s, offset_s + duration_s)
        )
        inside = stretch.samples[first:last, 0]
        values.setdefault(stretch.channels[0], []).extend(inside[np.isfinite(inside)].tolist())
    return {name: float(np.median(inside)) for name, inside in values.items() if inside}

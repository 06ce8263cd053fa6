"""Tracking the modes of a whole archive."""

from __future__ import annotations

import itertools
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from spanpulse import columns
from spanpulse.display import Tabular, counted, some_of
from spanpulse.errors import InputError
from spanpulse.files import check_outputs
from spanpulse.observation import Observation
from spanpulse.readers import find_recordings
from spanpulse.readers.file_names import natural_order
from spanpulse.settings.analysis import ModeSettings
from spanpulse.table import Table
from spanpulse.terminal import OnProgress
from spanpulse.tracking import Tracker
from spanpulse.writers import table_writer
from spanpulse_cloud.archive.analysis import (
    IN_A_ROW,
    ArchiveOptions,
    BatchResult,
    WindowBatch,
    WindowModes,
    analyse_in_turn,
)
from spanpulse_cloud.archive.checkpoint import ResumeFile
from spanpulse_cloud.archive.timeline import StartTimes, start_times
from spanpulse_cloud.workers import WorkerLost, in_parallel, worker_count

if TYPE_CHECKING:
    import pandas as pd


_WINDOWS_TO_LEARN_FROM = 50
_ROWS_AT_ONCE = 1000
_MOST_ALIKE = 8
_WORTH_SHARING_BYTES = 50e6
_BATCH_BYTES = 100e6
_GROWTH = 5  # from a file's size to the memory that reading it takes, at most: miniSEED is compressed


@dataclass(frozen=True, repr=False)
class TrackedArchive(Tabular):
    """``table`` has each mode's frequency and damping. If not ``dated``, it starts on 1 January 1970."""

    table: Table
    modes: list[str]
    problems: list[str]
    dated: bool
    guessed: int
    resumed: int

    def to_pandas(self) -> pd.DataFrame:
        return self.table.to_pandas()

    def in_brief(self) -> str:
        problems = f"; {counted(len(self.problems), 'problem')}" if self.problems else ""
        return f"{counted(len(self.table), 'window')}; modes {some_of(self.modes) or 'none'}{problems}"


def track_archive(
    paths: Sequence[Path],
    output: Path,
    options: ArchiveOptions | None = None,
    *,
    known: Sequence[ModeSettings] = (),
    scheduler: str | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> TrackedArchive:
    """Write a row for each window of the records under ``paths`` to ``output``. Bad files are only listed."""
    options = options or ArchiveOptions()
    expected_hz = tuple(mode.frequency_hz for mode in known)
    jobs = [replace(job, expected_hz=expected_hz) for job in _jobs(paths, output, options)]
    progress_file = output.with_name(f".{output.name}.progress")
    with closing(ResumeFile(progress_file)) as checkpoint:
        resumed = sum(checkpoint.summary(job) is not None for job in jobs)
        results = _analyse_all(jobs, checkpoint, scheduler, on_progress)
        results |= _analyse_all(_joined(results), checkpoint, scheduler, on_progress)
        usable = {job: found for job, found in results.items() if found.duration_s and not found.is_short}
        timeline = start_times({job.files: found for job, found in usable.items()}, options)
        checkpoint.place(
            {job: timeline.starts_s[job.files] for job in usable if job.files in timeline.starts_s}
        )
        problems = _problems(results, timeline, checkpoint.repeats())
        table, modes = _write(_tracked(checkpoint.windows(), known), output)
    progress_file.unlink()
    if not len(table):
        raise InputError("\n".join(["No window could be analysed.", *problems[:10]]))
    return TrackedArchive(table, modes, problems, timeline.dated, timeline.guessed, resumed)


def _jobs(paths: Sequence[Path], output: Path, options: ArchiveOptions) -> list[WindowBatch]:
    check_outputs([output], paths)
    recordings = [
        tuple(file.resolve() for file in files)
        for files in find_recordings(paths, options.reading.year_first)
    ]
    if any(output.resolve() in files for files in recordings):
        _check_is_our_table(output)
        recordings = [files for files in recordings if output.resolve() not in files]
    if not recordings:
        raise InputError(f"There are no records in {', '.join(map(str, paths))}.")
    size = _largest(recordings)
    parts = max(worker_count(_GROWTH * size) // len(recordings), 1) if size > _WORTH_SHARING_BYTES else 1
    return [WindowBatch(files, options, part, parts) for files in recordings for part in range(parts)]


def _largest(recordings: Iterable[Sequence[Path]]) -> int:
    sizes = (sum(file.stat().st_size for file in files if file.exists()) for files in recordings)
    return max(sizes, default=0)


def _check_is_our_table(output: Path) -> None:
    """An earlier run's table may lie among the records, but a record must not be overwritten."""
    with output.open("rb") as file:
        header = file.readline(100_000)
    if not (header.startswith(b"time,") and columns.DAMPING_STD.encode() in header):
        raise InputError(f"{output} is an input of this command; write to another file.")


def _analyse_all(
    jobs: list[WindowBatch], checkpoint: ResumeFile, scheduler: str | None, on_progress: OnProgress
) -> dict[WindowBatch, BatchResult]:
    waiting = [batch for batch in _batches(jobs) if any(checkpoint.summary(job) is None for job in batch)]
    done = sum(checkpoint.summary(job) is not None for job in jobs)
    for job, found in _results(waiting, scheduler):
        if checkpoint.summary(job) is None:
            checkpoint.add(job, found)
            done += 1
            on_progress(done, len(jobs))
    return {job: checkpoint.summary(job) or BatchResult() for job in jobs}


def _batches(jobs: list[WindowBatch]) -> list[tuple[WindowBatch, ...]]:
    """Small recordings share a worker, so that each can start from the modes of the one before."""
    size = _largest(job.files for job in jobs)
    count = 1 if size > _WORTH_SHARING_BYTES else min(int(_BATCH_BYTES // max(size, 1)), IN_A_ROW)
    return [tuple(jobs[start : start + count]) for start in range(0, len(jobs), count)]


def _results(
    batches: list[tuple[WindowBatch, ...]], scheduler: str | None
) -> Iterator[tuple[WindowBatch, BatchResult]]:
    """A batch that ends its worker is tried again one job at a time, to find the one at fault."""
    bytes_each = _GROWTH * _largest(job.files for batch in batches for job in batch)
    for batch, outcome in in_parallel(analyse_in_turn, batches, scheduler, bytes_each=bytes_each):
        if not isinstance(outcome, WorkerLost):
            yield from zip(batch, outcome, strict=True)
        elif len(batch) > 1:
            yield from _results([(job,) for job in batch], scheduler)
        else:
            yield batch[0], BatchResult(problem=f"{batch[0].files[0]}: {outcome.reason}.")


def _joined(results: dict[WindowBatch, BatchResult]) -> list[WindowBatch]:
    """Short recordings that follow one another make a window together. One that stands alone is its own."""
    short = [
        (found.start_s or 0, found.duration_s, job)
        for job, found in results.items()
        if found.is_short and not job.part
    ]
    groups: list[tuple[float, list[WindowBatch]]] = []
    end_s = -float("inf")
    for start_s, duration_s, job in sorted(short, key=lambda entry: entry[0]):
        follows = abs(start_s - end_s) < duration_s / 2
        if not (follows and start_s + duration_s / 2 - groups[-1][0] < job.options.window_s):
            groups.append((start_s, []))
        groups[-1][1].append(job)
        end_s = start_s + duration_s
    return [
        replace(group[0], files=sum((job.files for job in group), ()), parts=1, may_join=False)
        for _, group in groups
    ]


def _problems(
    results: dict[WindowBatch, BatchResult], timeline: StartTimes, repeats: dict[WindowBatch, WindowBatch]
) -> list[str]:
    """Files that fail alike, as all do for want of a rate, share a line."""
    problems = {
        job.files: f"{job.files[0]}: It has the same times as {first.files[0]}, which is used."
        for job, first in repeats.items()
    }
    problems |= timeline.problems
    problems |= {job.files: found.problem for job, found in reversed(results.items()) if found.problem}
    alike: dict[str, list[str]] = {}
    for files, problem in sorted(problems.items()):
        alike.setdefault(problem.removeprefix(str(files[0])), []).append(problem)
    return [
        line
        for lines in alike.values()
        for line in (lines if len(lines) <= _MOST_ALIKE else [f"{len(lines)} recordings like {lines[0]}"])
    ]


def _tracked(
    windows: Iterator[tuple[float, WindowModes]], known: Sequence[ModeSettings]
) -> Iterator[Observation]:
    first = list(itertools.islice(windows, _WINDOWS_TO_LEARN_FROM))
    tracker = Tracker(known) if known else Tracker.learnt_from([(w.modes, w.channels) for _, w in first])
    for time_s, window in itertools.chain(first, windows):
        values = tracker.track(window.modes, window.channels, window.weak_modes)
        yield Observation(time_s, values | window.temperatures | window.levels)


def _write(observations: Iterable[Observation], output: Path) -> tuple[Table, list[str]]:
    """The columns are known only at the end, so the rows wait in a temporary file."""
    names: dict[str, None] = {}
    with tempfile.TemporaryFile("w+", dir=output.parent) as waiting:
        for observation in observations:
            names |= dict.fromkeys(observation.values)
            print(json.dumps([observation.time_s, observation.values]), file=waiting)
        if not waiting.tell():
            return Table.of([]), []
        waiting.seek(0)
        modes = [name for name in names if name + columns.DAMPING in names]
        modes.sort(key=lambda name: natural_order(Path(name)))
        others = [name for name in names if name not in modes and not columns.is_derived(name)]
        levels = [name for name in names if name.endswith(columns.VIBRATION_LEVELS)]
        brief = [*modes, *others, *(mode + columns.DAMPING for mode in modes), *levels]
        parts = []
        with table_writer(output, list(dict.fromkeys([*brief, *names]))) as write:
            while rows := [
                Observation(*json.loads(line)) for line in itertools.islice(waiting, _ROWS_AT_ONCE)
            ]:
                write(part := Table.of(rows))
                parts.append(Table(part.time_s, {name: part.column_or_nan(name) for name in brief}))
    return Table.concatenate(parts), modes

"""A folder into which an existing logger writes. Its files are read, and never moved or changed."""

import logging
import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import Field

from spanpulse.settings.section import Duration
from spanpulse.times import DAY_S, Period, readable
from spanpulse_edge.drivers.file_dates import Arrival, Present, count_passed_over, until, window_starts
from spanpulse_edge.drivers.files import FileSensor, FileSettings, LoggerFile
from spanpulse_edge.sensors.clock import CLOCKS_AGREE_S
from spanpulse_edge.sensors.sensor import JudgedTimes

log = logging.getLogger(__name__)

_SCAN_EVERY_S = 5.0
_READ_FOR_S = 5.0
_UNFINISHED = (".part", ".tmp", ".partial", ".filepart")


class FolderSettings(FileSettings):
    """A file is read once it has not changed for ``settle``. A late one is awaited for ``patience``."""

    folder: Path
    pattern: str = Field(default="*", pattern=r"^[^/]")
    settle: Duration = 30.0
    patience: Duration = 7200.0


class _Version(NamedTuple):
    path: Path
    size: int
    written_s: float


@dataclass
class _File:
    """What one version of a file holds. ``loss`` says why some of it is not judged."""

    version: _Version
    stretches: list[Period]
    step_s: float = 0.0
    arrival: Arrival | None = None
    loss: str = ""

    def believed(self, until_s: float) -> list[Period]:
        return until(self.stretches, until_s + CLOCKS_AGREE_S + self.step_s)


class Folder(FileSensor):
    """``dropped`` is in windows, and one for each file that cannot be read."""

    Settings = FolderSettings
    settings: FolderSettings

    def prepare(self) -> None:
        self.patience_s = self.settings.patience
        self._folder, self._clock = self.site.resolve(self.settings.folder), self.hardware.clock
        self._present = Present(self._clock)
        self._judged_times: JudgedTimes = lambda period: np.empty(0)
        self._first_seen_s: dict[_Version, float] = {}
        self._index: dict[Path, _File] = {}
        self._unchecked: list[_File] = []
        self._arrivals: list[Arrival] = []
        self._dropped: dict[Path, int] = {}
        self._in_memory: dict[_Version, LoggerFile] = {}
        self._next_scan_s, self._fresh_s = -math.inf, self._clock.steady_s()
        self._after_s, self._began_s = -math.inf, self._clock.date_s()
        self._refusal = ""
        self._offer()

    def start(self, judged_times: JudgedTimes, stop: threading.Event) -> None:
        self._judged_times = judged_times

    def stretches(self, after_s: float) -> Iterator[Period]:
        if after_s < self._after_s - self.site.analysis.interval_s:  # The date has gone back
            self._index, self._first_seen_s, self._next_scan_s = {}, {}, -math.inf
        self._after_s = after_s
        return self._known_after(after_s)

    def reaches(self, time_s: float) -> bool:
        return any(self._known_after(time_s))

    def _known_after(self, time_s: float) -> Iterator[Period]:
        if self._clock.steady_s() >= self._next_scan_s:
            self._scan(time_s)
        return super().stretches(time_s)

    def contents_during(self, period: Period) -> Iterable[LoggerFile]:
        overlapping = (self._spans_s[:, 0] < period.end_s) & (self._spans_s[:, 1] > period.start_s)
        versions = [self._readable[number] for number in np.flatnonzero(overlapping)]
        self._in_memory = {version: file for version, file in self._in_memory.items() if version in versions}
        files = {version: file for version in versions if (file := self._read(version))}
        next_s = period.start_s + self.site.analysis.interval_s
        self._in_memory = {version: file for version, file in files.items() if _lasts_past(file, next_s)}
        return files.values()

    def _scan(self, after_s: float) -> None:
        """Nothing is offered until every waiting file is read, since any of them may be the earliest."""
        began_s = self._clock.steady_s()
        versions = self._listing(min(after_s, self._clock.date_s()) - DAY_S)
        self._next_scan_s = began_s + max(_SCAN_EVERY_S, 200 * (self._clock.steady_s() - began_s))
        self._first_seen_s = {version: self._first_seen_s.get(version, began_s) for version in versions}
        self._index = {each.path: self._index[each.path] for each in versions if each.path in self._index}
        for version in filter(self._is_due, versions):
            if self._clock.steady_s() > began_s + _READ_FOR_S:
                self.known, self._next_scan_s = [], -math.inf
                return
            self._add(version)
            self._fresh_s = began_s
        self._count_late(after_s)
        self._leave_out_misdated()
        self._offer()
        self._report()

    def _add(self, version: _Version) -> None:
        # Of the files that wait for their window, only the earliest and the latest stay in memory.
        self._in_memory = dict(islice(self._in_memory.items(), 1))
        contents, before = self._read(version), self._index.get(version.path)
        self._dropped.pop(version.path, None)
        file = self._index[version.path] = _File(version, contents.stretches if contents else [])
        if contents is None:
            self._drop(file, 1, f"a file was left out: {self._refusal.rstrip('.')}")
        elif file.stretches:
            file.step_s = contents.step_s
            file.arrival = Arrival(self._written_s(version), file.stretches[-1].end_s - file.step_s)
            self._unchecked.append(file)
            # A growing table keeps a misdated row as its last, which is no news of the logger's clock.
            if not (before and before.arrival and before.arrival.last_s == file.arrival.last_s):
                self._arrivals.append(file.arrival)

    def _written_s(self, version: _Version) -> float:
        """A copy may carry the logger's own idea of when it was written, so that is only an upper bound."""
        with suppress(OSError):
            return min(version.written_s, version.path.stat().st_ctime, self._clock.date_s())
        return version.written_s

    def _count_late(self, after_s: float) -> None:
        files, self._unchecked = self._unchecked, []
        interval_s = self.site.analysis.interval_s
        if late := [file for file in files if file.stretches[0].start_s < after_s - interval_s]:
            judged_s = self._judged_times(Period(end_s=min(after_s, self._present.date_s())))
            for file in late:
                starts_s = window_starts(file.stretches, interval_s)
                # What lay there at the start may be from before this journal, and judged by an earlier card
                is_new = file.version.written_s > self._began_s
                if is_new and len(judged_s) and file.stretches[-1].end_s <= judged_s[0]:
                    dated = f"is dated back, to {readable(starts_s[0])}, and was left out"
                    self._drop(file, len(starts_s), f"{file.version.path} {dated}")
                elif count := count_passed_over(starts_s, judged_s, interval_s):
                    self._drop(file, count, f"{file.version.path} came after later data had been judged")

    def _leave_out_misdated(self) -> None:
        arrivals = [file.arrival for file in self._index.values() if file.arrival]
        interval_s = self.site.analysis.interval_s
        for file in self._index.values():
            if file.arrival and file.arrival.is_misdated(arrivals, self.patience_s):
                believed = file.believed(file.arrival.written_s)
                before, after = (len(window_starts(each, interval_s)) for each in (file.stretches, believed))
                self._drop(file, max(before - after, 1), f"{_ahead(file)}, and was left out")
                file.stretches, file.arrival = believed, None

    def _drop(self, file: _File, count: int, loss: str) -> None:
        file.loss, self._dropped[file.version.path] = loss, count

    def _offer(self) -> None:
        self._present.note(self._arrivals)
        self._arrivals.clear()
        now_s = self._present.date_s()
        files = {file.version: due for file in self._index.values() if (due := file.believed(now_s))}
        self._readable = list(files)
        self._spans_s = np.reshape([(each[0].start_s, each[-1].end_s) for each in files.values()], (-1, 2))
        self.known = self.joined(each for stretches in files.values() for each in stretches)

    def _report(self) -> None:
        files, soon_s = self._index.values(), self._present.date_s() + CLOCKS_AGREE_S
        waiting = [_ahead(file) for file in files if file.arrival and file.arrival.last_s > soon_s]
        early = f"{waiting[0]}, and waits until then; set the logger's clock or 'timezone'" if waiting else ""
        losses = [file.loss for file in files if file.loss]
        more = f", and {len(losses) - 1} more files were not judged in full" if losses[1:] else ""
        self.warning = early or (losses[-1] + more if losses else "")
        self.problem = self._refusal or early or self._trouble()
        self.dropped, self.confirms_date = sum(self._dropped.values()), self._present.clocks_agree

    def _listing(self, since_s: float) -> list[_Version]:
        """A file that was last written before ``since_s`` can hold nothing new."""
        versions = []
        with suppress(OSError):
            for path in self._folder.glob(self.settings.pattern):
                with suppress(OSError):
                    status, hidden = path.stat(), path.name.startswith(".") or path.suffix in _UNFINISHED
                    if status.st_mtime >= since_s and not hidden and path.is_file():
                        versions.append(_Version(path, status.st_size, status.st_mtime))
        return sorted(versions)

    def _is_due(self, version: _Version) -> bool:
        if version.path in self._index and self._index[version.path].version == version:
            return False
        # A copy may be given its old date early, so it must also be seen twice at the same size.
        watched_s = self._clock.steady_s() - self._first_seen_s[version]
        age_s = max(watched_s, self._clock.date_s() - version.written_s)
        return watched_s >= _SCAN_EVERY_S / 2 and age_s >= self.settings.settle

    def _read(self, version: _Version) -> LoggerFile | None:
        try:
            if version not in self._in_memory:
                self._in_memory[version] = self.load(version.path)
        except Exception as error:  # One file, however strange, must not stop the monitoring.
            log.warning("Sensor %r left out a file: %s", self.name, error)
            self._refusal = str(error)
            return None
        self._refusal = ""
        return self._in_memory[version]

    def _trouble(self) -> str:
        if not self._folder.is_dir():
            return f"there is no folder {self._folder}"
        if self._clock.steady_s() - self._fresh_s > self.patience_s:
            return f"no new file has come to {self._folder} for {self.patience_s / 60:.0f} min"
        if self.known[1:] and not any(map(self.fills_a_window, self.known)):
            return "its files are shorter than a window; shorten 'window' in [analysis]"
        return ""


def _lasts_past(file: LoggerFile, time_s: float) -> bool:
    return any(stretch.end_s > time_s for stretch in file.stretches[-1:])


def _ahead(file: _File) -> str:
    return f"{file.version.path} is dated ahead, to {readable(file.stretches[-1].end_s)}"

"""Raw samples: the latest windows in a ring, and those that an engineer will ask for, for good."""

from __future__ import annotations

import re
import shutil
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum
from errno import ENOSPC
from pathlib import Path

from spanpulse.incidents import Incident
from spanpulse.record import Record
from spanpulse.settings.site import Site
from spanpulse.settings.storage import StorageSettings
from spanpulse.writers import write_record
from spanpulse_edge.problems import Problems

MB = 1_000_000
_RING_NAME = re.compile(r"(\d{9})-(\d{8}T\d{6}Z)\.npz")
_STAMP = "%Y%m%dT%H%M%SZ"


class KeepReason(StrEnum):
    """Why a file is kept, from the least valuable to the most."""

    INSTRUMENT = "instrument"
    EVENT = "event"
    STRUCTURE = "structure"


class RawStore:
    """Files are in ``ring``, or in ``kept`` until they move to ``uploaded``. Safe to share between threads.

    Short of space, the ring goes first, then what the server has, then the least valuable. No method raises.
    The ring goes by serial numbers and not by dates, so a wrong clock deletes nothing.
    """

    def __init__(self, folder: Path, settings: StorageSettings, problems: Problems) -> None:
        self._folder, self._settings, self._problems = folder, settings, problems
        self._lock = threading.RLock()
        self._dropped = 0
        for leftover in folder.glob("*/.*.part"):
            with suppress(OSError):
                leftover.unlink()
        found = sorted(path for path in folder.glob("ring/*") if _RING_NAME.fullmatch(path.name))
        self._ring = {path: path.stat().st_size for path in found}
        self._serial = int(found[-1].name[:9]) if found else 0

    def add_window(self, record: Record, time_s: float) -> None:
        with self._lock:
            if not self._settings.raw_ring_mb and not self._ring:
                return
            self._serial += 1
            path = self._folder / "ring" / f"{self._serial:09d}-{_stamp(time_s)}.npz"
            if self._settings.raw_ring_mb and self._write(record, path, lambda: list(self._ring)):
                with suppress(OSError):
                    self._ring[path] = path.stat().st_size
            excess = sum(self._ring.values()) - self._settings.raw_ring_mb * MB
            while self._ring and excess > 0:
                oldest = next(iter(self._ring))
                excess -= self._ring[oldest]
                self._delete(oldest)

    def keep(self, record: Record, time_s: float, reason: KeepReason) -> str:
        """The name of the file; empty if it could not be written."""
        with self._lock:
            name = f"{reason}-{_stamp(time_s)}.npz"
            written = self._has(name) or self._write(
                record, self._folder / "kept" / name, lambda: self._expendable(reason)
            )
            return name if written else ""

    def keep_from_ring(self, start_s: float, end_s: float, reason: KeepReason) -> None:
        with self._lock:
            for path in list(self._ring):
                stamp = path.stem[10:]
                if _stamp(start_s) <= stamp <= _stamp(end_s) and not self._has(f"{reason}-{stamp}.npz"):
                    with suppress(OSError):
                        _move(path, self._folder / "kept" / f"{reason}-{stamp}.npz")
                        del self._ring[path]

    def waiting(self) -> list[Path]:
        """The kept files that are not uploaded yet: the most valuable first, and of those the newest."""
        return self._files("kept", KeepReason)[::-1]

    def mark_uploaded(self, path: Path) -> None:
        with self._lock, suppress(OSError):
            _move(path, self._folder / "uploaded" / path.name)

    def make_room(self) -> int:
        """Give up one file for the journal's sake. Returns how many were deleted."""
        with self._lock:
            return int(any(self._delete(path) for path in self._expendable(KeepReason.STRUCTURE)))

    def take_dropped(self) -> int:
        """How many files were deleted early or never written, since the last call."""
        with self._lock:
            dropped, self._dropped = self._dropped, 0
            return dropped

    def _write(self, record: Record, path: Path, expendable: Callable[[], list[Path]]) -> bool:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not self._find_space(record.samples.nbytes // 2, expendable):
                raise OSError(ENOSPC, f"less than {self._settings.reserve_mb:g} MB of the disk would be left")
            write_record(record, path)
        except OSError as error:
            self._dropped += 1
            self._problems.report(
                "saving of raw samples", f"Raw samples are not being saved: {error.strerror}."
            )
            return False
        self._problems.clear("saving of raw samples")
        return True

    def _find_space(self, size: int, expendable: Callable[[], list[Path]]) -> bool:
        def fits() -> bool:
            return shutil.disk_usage(self._folder).free >= self._settings.reserve_mb * MB + size

        for path in () if fits() else expendable():
            self._dropped += self._delete(path)
            if fits():
                break
        return fits()

    def _expendable(self, for_reason: KeepReason) -> list[Path]:
        """What may be deleted to make room for a file, in that order."""
        no_better = list(KeepReason)[: list(KeepReason).index(for_reason) + 1]
        return [*self._ring, *self._files("uploaded", KeepReason), *self._files("kept", no_better)]

    def _files(self, place: str, reasons: Iterable[KeepReason]) -> list[Path]:
        return [path for reason in reasons for path in sorted(self._folder.glob(f"{place}/{reason}-*.npz"))]

    def _has(self, name: str) -> bool:
        return any((self._folder / place / name).exists() for place in ("kept", "uploaded"))

    def _delete(self, path: Path) -> bool:
        self._ring.pop(path, None)
        try:
            path.unlink()
        except OSError:
            return False
        return True


class EvidenceWindows:
    """Keeps the windows around an incident's onset and around its raising for good.

    ``windows_due`` says how many more are to be kept for each reason; it must outlast a restart.
    """

    def __init__(self, site: Site, raw: RawStore, windows_due: dict[str, int]) -> None:
        self._raw, self.windows_due = raw, windows_due
        self._each_side = site.storage.windows_around_incident
        self._reach_s = (self._each_side + 0.5) * site.analysis.interval_s

    def save(self, record: Record | None, time_s: float, incidents: Iterable[Incident]) -> None:
        due = dict(self.windows_due)
        for incident in (each for each in incidents if each.raised_s == time_s):
            reason = KeepReason(incident.kind.value)
            due[reason.value] = self._each_side + 1
            for moment_s in (incident.onset_s, time_s):
                self._raw.keep_from_ring(moment_s - self._reach_s, moment_s + self._reach_s, reason)
        if record and due:
            self._raw.keep(record, time_s, next(reason for reason in reversed(KeepReason) if reason in due))
        elif record:
            self._raw.add_window(record, time_s)
        self.windows_due = {reason: count - 1 for reason, count in due.items() if count > 1}


def _stamp(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).strftime(_STAMP)


def _move(path: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    path.replace(target)

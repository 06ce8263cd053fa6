"""The results so far, on disk: an interrupted run resumes from them, and memory stays flat."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from spanpulse.errors import InputError
from spanpulse.modal import Mode, WeakMode
from spanpulse_cloud.archive.analysis import BatchResult, WindowBatch, WindowModes

_FORMAT_VERSION = 2
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS findings (job TEXT PRIMARY KEY, summary TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS windows (job TEXT NOT NULL, offset_s REAL NOT NULL, content TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS windows_by_job ON windows (job);
DELETE FROM findings WHERE json_extract(summary, '$.duration_s') = 0;
CREATE TEMP TABLE starts (job TEXT PRIMARY KEY, start_s REAL NOT NULL);
"""


class ResumeFile:
    """Results count only for the same files, unchanged, with the same options and the same Spanpulse.

    A file that could not be read is tried again: its disk may be back, or there may be more memory.
    """

    def __init__(self, path: Path) -> None:
        self._keys: dict[WindowBatch, str] = {}
        self._software = version("spanpulse")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._database = sqlite3.connect(path)
            self._database.executescript(_SCHEMA)
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot keep progress in {path}: {error}. Delete it, or write elsewhere."
            ) from error

    def close(self) -> None:
        self._database.close()

    def summary(self, job: WindowBatch) -> BatchResult | None:
        """A finished job's results, without its windows."""
        row = self._database.execute(
            "SELECT summary FROM findings WHERE job = ?", [self._key(job)]
        ).fetchone()
        return row and BatchResult(**json.loads(row[0]) | {"windows": ()})

    def add(self, job: WindowBatch, results: BatchResult) -> None:
        key, summary = self._key(job), json.dumps(asdict(replace(results, windows=())))
        windows = [
            (key, window.offset_s, json.dumps(asdict(window), default=_pairs)) for window in results.windows
        ]
        with self._database:
            self._database.execute("INSERT INTO findings VALUES (?, ?)", [key, summary])
            self._database.executemany("INSERT INTO windows VALUES (?, ?, ?)", windows)

    def place(self, starts_s: Mapping[WindowBatch, float]) -> None:
        """Say which jobs count, and when each began."""
        with self._database:
            starts = ((self._key(job), start_s) for job, start_s in starts_s.items())
            self._database.executemany("INSERT OR REPLACE INTO starts VALUES (?, ?)", starts)

    def repeats(self) -> dict[WindowBatch, WindowBatch]:
        """The jobs that lose a window to an earlier job, which has one at the same time."""
        jobs = {key: job for job, key in self._keys.items()}
        losers = """SELECT job, first FROM (
                        SELECT job, first_value(job) OVER alike AS first FROM starts JOIN windows USING (job)
                        WINDOW alike AS (PARTITION BY start_s + offset_s ORDER BY starts.rowid)
                    ) WHERE job != first"""
        return {jobs[job]: jobs[first] for job, first in self._database.execute(losers)}

    def windows(self) -> Iterator[tuple[float, WindowModes]]:
        """In order of time, one for each time."""
        order = """SELECT start_s + offset_s AS time_s, min(starts.rowid), windows.rowid
                   FROM starts JOIN windows USING (job) GROUP BY time_s ORDER BY time_s"""
        for time_s, _, row in self._database.execute(order):
            [content] = self._database.execute(
                "SELECT content FROM windows WHERE rowid = ?", [row]
            ).fetchone()
            yield time_s, _window(json.loads(content))

    def _key(self, job: WindowBatch) -> str:
        if job not in self._keys:
            states = [(file.stat().st_size, file.stat().st_mtime_ns) for file in job.files if file.exists()]
            self._keys[job] = hashlib.sha256(
                repr((_FORMAT_VERSION, self._software, job, states)).encode()
            ).hexdigest()[:32]
        return self._keys[job]


def _pairs(shape: Any) -> Any:
    return np.ascontiguousarray(shape, complex).view(float).tolist()


def _window(fields: dict[str, Any]) -> WindowModes:
    modes = tuple(Mode(**_with_shape(mode)) for mode in fields["modes"])
    weak_modes = tuple(WeakMode(**_with_shape(mode)) for mode in fields["weak_modes"])
    return WindowModes(
        fields["offset_s"],
        tuple(fields["channels"]),
        modes,
        fields["temperatures"],
        weak_modes,
        fields["levels"],
    )


def _with_shape(mode: dict[str, Any]) -> dict[str, Any]:
    return mode | {"shape": np.array(mode["shape"], float).view(complex)}

"""The inbox: readings that have been acknowledged to a broker, safe on disk until their window is judged."""

import math
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.errors import InputError, SpanpulseError
from spanpulse.times import DAY_S, readable

FORMAT_VERSION = 1
_REPEATS_WITHIN_S = 7 * DAY_S
"""Judged readings are kept this long, so that a repeat of one is known as such."""
_READING = "(time_s REAL, channel TEXT, value REAL, PRIMARY KEY (time_s, channel, value)) WITHOUT ROWID"
_TABLES = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS readings {_READING};
CREATE TABLE IF NOT EXISTS late {_READING};
CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
PRAGMA user_version = {FORMAT_VERSION};
"""


class InboxError(SpanpulseError):
    """The inbox cannot be used just now."""


class Losses(NamedTuple):
    """How many messages and readings were not judged, over the inbox's life; and the last cause."""

    number: int = 0
    cause: str = ""
    time_s: float = -math.inf


class Inbox:
    """Safe to share between threads. Each method is one transaction, and may raise ``InboxError``.

    A reading whose window has been taken goes to the table ``late``, and stays there.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._sql: sqlite3.Connection | None = None
        self._damage = ""
        self.losses = Losses()

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def expect(self, channels: Iterable[str], now_s: float) -> None:
        """Note from when each channel has been listened for, and whether an earlier inbox was lost."""
        with self._transaction() as sql:
            rows = ((f"since {name}", now_s) for name in channels)
            sql.executemany("INSERT OR IGNORE INTO state VALUES (?, ?)", rows)
            self._lose(sql, bool(self._damage), self._damage, now_s)
        self._damage = ""

    def add(
        self, readings: Iterable[tuple[float, str, float]], refusals: Sequence[str], now_s: float
    ) -> None:
        """Once this returns, they outlast a power cut. A repeated reading changes nothing."""
        with self._transaction() as sql:
            taken_s = _state(sql, "taken_s", -math.inf)
            for reading in readings:
                is_new = sql.execute("INSERT OR IGNORE INTO readings VALUES (?, ?, ?)", reading).rowcount
                if is_new and reading[0] < taken_s:
                    self._set_aside(sql, [reading], now_s)
            self._lose(sql, len(refusals), "".join(refusals[-1:]), now_s)

    def take(self, start_s: float, end_s: float, now_s: float) -> dict[str, Floats]:
        """The readings of one window. They stay, since a killed agent asks for its last window again."""
        between = "SELECT * FROM readings WHERE time_s >= ? AND time_s < ?"
        values = defaultdict(list)
        with self._transaction() as sql:
            for _, channel, value in sql.execute(between, (start_s, end_s)):
                values[channel].append(value)
            # In the same transaction, but a full disk must not keep these readings from being judged.
            with suppress(sqlite3.OperationalError), sql:
                passed_over = sql.execute(between, (_state(sql, "taken_s", -math.inf), start_s)).fetchall()
                self._set_aside(sql, passed_over, now_s)
                sql.execute("REPLACE INTO state VALUES ('taken_s', ?)", (end_s,))
                sql.execute("DELETE FROM readings WHERE time_s < ?", (start_s - _REPEATS_WITHIN_S,))
        return {channel: np.array(each) for channel, each in values.items()}

    def first_time_s(self, from_s: float) -> float | None:
        return self._one("SELECT min(time_s) FROM readings WHERE time_s >= ?", from_s)

    def last_time_s(self, until_s: float) -> float | None:
        return self._one("SELECT max(time_s) FROM readings WHERE time_s <= ?", until_s)

    def silent_since_s(self, channel: str, time_s: float) -> float | None:
        last = "SELECT max(time_s) FROM readings WHERE time_s < ? AND channel = ?"
        since = "SELECT value FROM state WHERE name = ?"
        return self._one(f"SELECT coalesce(({last}), ({since}))", time_s, channel, f"since {channel}")

    def _set_aside(self, sql: sqlite3.Connection, readings: Sequence[Any], now_s: float) -> None:
        if readings:
            time_s, channel, _ = readings[-1]
            count = sql.executemany("INSERT OR IGNORE INTO late VALUES (?, ?, ?)", readings).rowcount
            self._lose(sql, count, f"the reading of {channel} at {readable(time_s)} missed its window", now_s)

    def _lose(self, sql: sqlite3.Connection, count: int, cause: str, now_s: float) -> None:
        if count:
            losses = Losses(_losses(sql).number + count, cause, now_s)
            sql.executemany("REPLACE INTO state VALUES (?, ?)", losses._asdict().items())

    def _one(self, select: str, *parameters: Any) -> Any:
        with self._transaction() as sql:
            return sql.execute(select, parameters).fetchone()[0]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                with self._sql or self._connect() as sql:
                    yield sql
                self.losses = _losses(sql)
            except (sqlite3.Error, OSError) as error:
                self._disconnect()
                if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                    self._start_afresh()
                raise InboxError(f"{self._path} cannot be used: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._sql = sqlite3.connect(self._path, check_same_thread=False)
        if self._sql.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            self._disconnect()
            raise InputError(f"{self._path} was written by a newer Spanpulse; upgrade this one.")
        self._sql.executescript(_TABLES)
        return self._sql

    def _disconnect(self) -> None:
        if self._sql:
            self._sql.close()
        self._sql = None

    def _start_afresh(self) -> None:
        self._damage = f"the inbox was damaged, and its waiting readings are in {self._path}.damaged"
        for ending in ("-wal", "-shm", ""):
            with suppress(OSError):
                Path(f"{self._path}{ending}").replace(f"{self._path}.damaged{ending}")


def _state(sql: sqlite3.Connection, name: str, default: Any) -> Any:
    row = sql.execute("SELECT value FROM state WHERE name = ?", (name,)).fetchone()
    return row[0] if row else default


def _losses(sql: sqlite3.Connection) -> Losses:
    return Losses(*(_state(sql, name, default) for name, default in Losses._field_defaults.items()))

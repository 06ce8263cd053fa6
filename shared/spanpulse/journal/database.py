"""The journal's tables: what was committed, what still waits for upload, and the agent's memory."""

from __future__ import annotations

import json
import math
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, TypeVar

from spanpulse.errors import InputError, SpanpulseError
from spanpulse.exchange.messages import (
    Checkpoint,
    EventReport,
    Heartbeat,
    JudgedObservation,
    Message,
    RowCount,
)
from spanpulse.files import replacing
from spanpulse.incidents import Incident, IncidentKind, State
from spanpulse.journal.entries import KINDS, JournalDamagedError, Memory, decode, encode, verify
from spanpulse.times import Period

FILE_NAME = "journal.sqlite"
FORMAT_VERSION = 2
"""Version 2 has the tables of version 1, and more kinds of entry."""
PAGE_BYTES = 4096
Kind = TypeVar("Kind", bound=Message)

_SAME = "kind = ? AND time_s = ? AND id = ?"

# ``body`` comes last in its tables: the rescue takes whatever follows the entry's mark.
_TABLES = f"""
PRAGMA page_size = {PAGE_BYTES};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE memory (name TEXT NOT NULL UNIQUE, body BLOB NOT NULL);
CREATE TABLE entries (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL, time_s REAL NOT NULL, id TEXT NOT NULL, urgency INTEGER NOT NULL, body BLOB NOT NULL,
    UNIQUE (kind, time_s, id)
);
CREATE TABLE outbox (urgency INTEGER, serial INTEGER, PRIMARY KEY (urgency, serial)) WITHOUT ROWID;
CREATE TRIGGER queue AFTER INSERT ON entries BEGIN INSERT INTO outbox VALUES (new.urgency, new.serial); END;
CREATE TRIGGER unqueue AFTER DELETE ON entries BEGIN
    DELETE FROM outbox WHERE urgency IN (old.urgency, 9) AND serial = old.serial;
END;
PRAGMA journal_mode = WAL;
"""


class Urgency(IntEnum):
    """The order of upload. What the server refused stays in the outbox, out of the others' way."""

    AT_ONCE = 0
    SOON = 1
    BACKLOG = 2
    REFUSED = 9


class JournalUnavailableError(SpanpulseError):
    """The journal cannot be used just now: the disk is full, read-only or failing."""

    def __init__(self, message: str, *, disk_full: bool) -> None:
        super().__init__(message)
        self.disk_full = disk_full


def urgency(message: Message) -> Urgency:
    match message:
        case Incident(kind=IncidentKind.NOTICE):
            return Urgency.SOON
        case Incident() | EventReport():
            return Urgency.AT_ONCE
        case JudgedObservation(state=state) if state != State.ALARM:
            return Urgency.BACKLOG
    return Urgency.SOON


def _for_reading(path: Path) -> str:
    """SQLite makes a log even to read, and another user's would lock the agent out.

    Where there is no log, no agent is writing, and the file can be read as it lies.
    """
    may_write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    return "mode=ro" if may_write or log_of(path).exists() else "immutable=1"


def log_of(path: Path) -> Path:
    """The write-ahead log, which holds the latest commits while an agent runs, and after a kill."""
    return Path(f"{path}-wal")


def is_withheld(message: Message, withheld_until_s: float) -> bool:
    """See ``Journal.unsent``."""
    return not isinstance(message, Heartbeat) and identity(message)[1] <= withheld_until_s


def identity(message: Message) -> tuple[str, float, str]:
    """A message takes the place of one with the same identity. So only the latest checkpoint is kept."""
    if isinstance(message, Checkpoint):
        return KINDS[Checkpoint], 0, ""
    if isinstance(message, Incident):
        return KINDS[Incident], message.raised_s, message.id
    return KINDS[type(message)], message.time_s, ""


class Journal:
    """One connection, for one thread at a time. Readers in other processes never block the writer.

    An ``exclusive`` one shuts readers out, and opens even on a disk without one free block.
    Methods raise ``JournalDamagedError`` or ``JournalUnavailableError``.
    """

    def __init__(self, path: Path, *, writable: bool = False, exclusive: bool = False) -> None:
        self.path = path
        if writable and not path.exists():
            with self._errors(), replacing(path) as new, closing(sqlite3.connect(new)) as empty:
                empty.executescript(_TABLES)
        if path.stat().st_size < PAGE_BYTES:  # SQLite would start afresh, and delete the write-ahead log
            raise JournalDamagedError(f"{path} is damaged: it is cut off.")
        with self._errors():
            address = f"{path.resolve().as_uri()}?{'mode=rw' if writable else _for_reading(path)}"
            self._sql = sqlite3.connect(address, uri=True, timeout=10, check_same_thread=False)
        try:
            self._prepare(exclusive)
        except SpanpulseError:
            self.close()
            raise

    def close(self) -> None:
        self._sql.close()

    def check(self) -> None:
        """Read the whole file, to find damage before it is written to. SQLite checks only its own part."""
        (finding,) = self._all("PRAGMA quick_check(1)")[0]
        if finding != "ok":
            raise JournalDamagedError(f"{self.path} is damaged: {finding.splitlines()[-1]}.")
        for body in self._bodies("SELECT body FROM entries"):
            verify(body)

    def flush_log(self) -> None:
        """Move everything from the write-ahead log into the main file."""
        self._all("PRAGMA wal_checkpoint(TRUNCATE)")

    def commit(self, items: Iterable[Message | Memory]) -> None:
        """Store all of these or none, safe from a power cut. An incident's revision takes its place."""
        with self._errors(), self._sql:
            for item in items:
                self._put(None, item)
            if self._version < FORMAT_VERSION:
                self._sql.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        self._version: int = FORMAT_VERSION

    def restore(self, found: Iterable[tuple[int, Message | Memory]]) -> None:
        """Store rescued items, which come in any order, under their old serial numbers. The latest wins."""
        with self._errors(), self._sql:
            for serial, item in found:
                if isinstance(item, Memory):
                    known = self._all("SELECT rowid FROM memory WHERE name = ?", item.name)
                else:
                    known = self._all(f"SELECT serial FROM entries WHERE {_SAME}", *identity(item))
                if not known or known[0][0] < serial:
                    self._put(serial, item)

    def holds(self, message: Message) -> bool:
        """Whether committing this would replace an earlier message."""
        return bool(self._all(f"SELECT 1 FROM entries WHERE {_SAME}", *identity(message)))

    def memory(self) -> dict[str, Any]:
        return {name: decode(body).content for name, body in self._all("SELECT name, body FROM memory")}

    def bodies(self, kind: type[Kind], period: Period) -> Iterator[bytes]:
        """Encoded messages in order of time."""
        select = "SELECT body FROM entries WHERE kind = ? AND time_s BETWEEN ? AND ? ORDER BY time_s"
        return self._bodies(select, KINDS[kind], period.start_s, period.end_s)

    def first_bodies(self, starts_s: Sequence[float], end_s: float) -> Iterator[bytes]:
        """The first observation from each of these times on, each once, up to ``end_s``."""
        first = "SELECT serial FROM entries WHERE kind = ? AND time_s BETWEEN value AND ? ORDER BY time_s"
        select = f"""SELECT body FROM entries
            WHERE serial IN (SELECT ({first} LIMIT 1) FROM json_each(?)) ORDER BY time_s"""
        return self._bodies(select, KINDS[JudgedObservation], end_s, json.dumps(starts_s))

    def messages(self, kind: type[Kind], period: Period) -> list[Kind]:
        return [decode(body) for body in self.bodies(kind, period)]

    def last_bodies(self, kind: type[Kind], count: int) -> Iterator[bytes]:
        """The messages committed last, newest first, whatever dates a wrong clock gave to earlier ones."""
        select = "SELECT body FROM entries NOT INDEXED WHERE kind = ? ORDER BY serial DESC LIMIT ?"
        return self._bodies(select, KINDS[kind], count)

    def last(self, kind: type[Kind], count: int = 1) -> list[Kind]:
        return [decode(body) for body in self.last_bodies(kind, count)]

    def times(self) -> Period | None:
        """From the first observation to the last."""
        end = "(SELECT {}(time_s) FROM entries WHERE kind = ?1)"
        first_s, last_s = self._all(
            f"SELECT {end.format('min')}, {end.format('max')}", KINDS[JudgedObservation]
        )[0]
        return None if first_s is None else Period(first_s, last_s)

    def observation_times(self, period: Period) -> list[float]:
        select = "SELECT time_s FROM entries WHERE kind = ? AND time_s BETWEEN ? AND ? ORDER BY time_s"
        return [
            time_s for (time_s,) in self._all(select, KINDS[JudgedObservation], period.start_s, period.end_s)
        ]

    def unsent(
        self, limit: int, besides: Sequence[int] = (), withheld_until_s: float = -math.inf
    ) -> dict[int, Message]:
        """The next messages to upload, by serial number, the most urgent first.

        Those that are dated up to ``withheld_until_s`` stay in the outbox, but for heartbeats.
        """
        select = """SELECT serial, body FROM outbox JOIN entries USING (serial)
            WHERE outbox.urgency < ? AND serial NOT IN (SELECT value FROM json_each(?))
            AND (kind = ? OR time_s > ?) ORDER BY outbox.urgency, outbox.serial LIMIT ?"""
        rows = self._all(
            select, Urgency.REFUSED, json.dumps(besides), KINDS[Heartbeat], withheld_until_s, limit
        )
        return {serial: decode(body) for serial, body in rows}

    def mark_sent(self, sent: Sequence[int], refused: Sequence[int] = ()) -> None:
        """Note what the server stored, and what it refused."""
        waiting = "urgency IN (0, 1, 2) AND serial = ?"
        with self._errors(), self._sql:
            self._sql.executemany(f"DELETE FROM outbox WHERE {waiting}", zip(sent))
            self._sql.executemany(
                f"UPDATE outbox SET urgency = {Urgency.REFUSED} WHERE {waiting}", zip(refused)
            )

    def requeue(self, *, everything: bool) -> None:
        """Upload again what the server refused, or all that there is."""
        refused = f"outbox WHERE urgency = {Urgency.REFUSED}"
        which = "" if everything else f"WHERE serial IN (SELECT serial FROM {refused})"
        with self._errors(), self._sql:
            self._sql.execute(f"INSERT OR IGNORE INTO outbox SELECT urgency, serial FROM entries {which}")
            self._sql.execute(f"DELETE FROM {refused}")

    def requeue_after(self, time_s: float) -> None:
        """Upload again all from the first observation after this time on, and every incident.

        An incident that is older may have been revised since.
        """
        first = "SELECT min(serial) FROM entries WHERE kind = ?1 AND time_s >= ?2"
        which = f"serial >= ({first}) OR kind IN (?3, ?4)"
        with self._errors(), self._sql:
            self._sql.execute(
                f"INSERT OR IGNORE INTO outbox SELECT urgency, serial FROM entries WHERE {which}",
                (KINDS[JudgedObservation], time_s, KINDS[Incident], KINDS[Checkpoint]),
            )

    def inherit(self, messages: Iterable[Message], until_s: float) -> None:
        """Store what the server has already, in place of this journal's own incidents up to that time."""
        with self._errors(), self._sql:
            self._sql.execute(
                "DELETE FROM entries WHERE kind = ? AND time_s <= ?", (KINDS[Incident], until_s)
            )
            for message in messages:
                self._put(None, message)
                if isinstance(message, Incident):
                    self._sql.execute("DELETE FROM outbox WHERE serial = last_insert_rowid()")

    def delivered(self, after_s: float) -> RowCount:
        """The observations after this time that the server has acknowledged."""
        select = """SELECT count(*), min(time_s), max(time_s) FROM entries
            WHERE kind = ? AND time_s > ? AND serial NOT IN (SELECT serial FROM outbox)"""
        return RowCount(*self._all(select, KINDS[JudgedObservation], after_s)[0])

    def backlog(self) -> tuple[int, int]:
        """How many messages wait for upload, and how many the server refused."""
        count = "(SELECT count(*) FROM outbox WHERE urgency {} ?1)"
        waiting, refused = self._all(f"SELECT {count.format('<')}, {count.format('=')}", Urgency.REFUSED)[0]
        return waiting, refused

    def forget_heartbeats(self, keep: int) -> None:
        """By count and not by age, so that a wrong clock deletes nothing."""
        older = "SELECT serial FROM entries WHERE kind = ? ORDER BY serial DESC LIMIT -1 OFFSET ?"
        with self._errors(), self._sql:
            self._sql.execute(f"DELETE FROM entries WHERE serial IN ({older})", (KINDS[Heartbeat], keep))

    def _put(self, serial: int | None, item: Message | Memory) -> None:
        if isinstance(item, Memory):
            row = serial, item.name, encode(item)
            self._sql.execute("REPLACE INTO memory (rowid, name, body) VALUES (?, ?, ?)", row)
        else:
            entry = serial, *identity(item), urgency(item), encode(item)
            self._sql.execute("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)", entry)

    def _prepare(self, exclusive: bool) -> None:
        if exclusive:
            self._all("PRAGMA locking_mode = EXCLUSIVE")
        (version,) = self._all("PRAGMA user_version")[0]
        tables = {name for (name,) in self._all("SELECT name FROM sqlite_master")}
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format {version}, and this Spanpulse reads {FORMAT_VERSION}; upgrade it."
            )
        self._version = version
        if version < 1 or not tables >= {"memory", "entries", "outbox"}:
            raise JournalDamagedError(f"{self.path} is damaged: its tables are missing.")
        for setting in (
            "synchronous = FULL",
            "recursive_triggers = ON",
            "wal_autocheckpoint = 250",
            "temp_store = MEMORY",
        ):
            self._all(f"PRAGMA {setting}")

    def _bodies(self, select: str, *parameters: Any) -> Iterator[bytes]:
        with self._errors():
            for (body,) in self._sql.execute(select, parameters):
                yield body

    def _all(self, statement: str, *parameters: Any) -> list[Any]:
        with self._errors():
            return self._sql.execute(statement, parameters).fetchall()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:
            raise JournalDamagedError(f"{self.path} is damaged: its text is garbled.") from error
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")):
                raise JournalDamagedError(f"{self.path} is damaged: {error}.") from error
            full = name in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
            raise JournalUnavailableError(f"{self.path}: {error}.", disk_full=full) from error

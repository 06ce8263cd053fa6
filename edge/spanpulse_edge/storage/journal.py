"""The agent's access to its journal, which goes on through corruption and a full disk."""

from __future__ import annotations

import itertools
import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from enum import StrEnum
from errno import ENOSPC
from pathlib import Path
from typing import Any, TypeVar

from spanpulse.exchange.messages import Checkpoint, Heartbeat, Message, VerdictReport
from spanpulse.journal import (
    FILE_NAME,
    Journal,
    JournalDamagedError,
    JournalUnavailableError,
    Memory,
    identity,
    is_withheld,
    needs_rescue,
    rescue,
    urgency,
)
from spanpulse.times import HOUR_S
from spanpulse_edge.problems import Problems

log = logging.getLogger(__name__)
Result = TypeVar("Result")

MOST_HELD = 1000
_COUNTS = "counts"


class LifetimeCount(StrEnum):
    """What is counted over the journal's whole life, for the heartbeat."""

    RAW_FILES = "dropped_raw"
    MESSAGES = "dropped_messages"
    RESCUES = "journal_rescues"


class JournalStore:
    """Safe to share between threads.

    What the journal cannot take is held in memory, uploaded from there, and committed when there is room.
    ``make_room`` deletes some raw data, and returns how many files that was.
    """

    def __init__(self, folder: Path, problems: Problems, make_room: Callable[[], int] = int) -> None:
        self._path, self._problems, self._make_room = folder / FILE_NAME, problems, make_room
        self._lock = threading.RLock()
        self._journal: Journal | None = None
        self._exclusive = self._closed = False
        self._rescued_at_s = -math.inf
        self._held: dict[int, Message] = {}
        self._held_unsent: set[int] = set()
        self._held_serials = itertools.count(-1, -1)
        self._sent: list[int] = []
        self._refused: list[int] = []
        self._memory: dict[str, Any] = {}
        self._unsaved: set[str] = set()
        self.counts: Counter[str] = Counter()
        self.use(Journal.check)
        self._memory = self.use(Journal.memory)
        self.counts.update(self._memory.get(_COUNTS, {}))

    def close(self) -> None:
        with self._lock:
            self.commit([])
            if self._held:
                log.error("The last %d messages could not be written to the journal.", len(self._held))
            self._close_journal()
            self._closed = True

    @property
    def in_memory_only(self) -> int:
        """How many results neither the journal nor the server has."""
        with self._lock:
            return sum(
                not isinstance(self._held[serial], Heartbeat | VerdictReport | Checkpoint)
                for serial in self._held_unsent
            )

    def recall(self, name: str, default: Any = None) -> Any:
        return self._memory.get(name, default)

    def count(self, name: LifetimeCount, number: int) -> None:
        with self._lock:
            self.counts[name] += number

    def commit(self, messages: Iterable[Message], **memory: Any) -> None:
        """Store messages and what is to be remembered with them, all or none. This never raises."""
        with self._lock:
            for message in messages:
                self._hold(message)
            try:
                self.use(lambda journal: journal.commit(self._unwritten(memory)))
            except JournalUnavailableError as error:
                self._unwritten(memory)
                self._problems.report(
                    "journal", f"Results cannot be written to the disk, and are held in memory only. {error}"
                )
                self._drop_excess()
                return
            for written in (self._held, self._held_unsent, self._unsaved):
                written.clear()
            self._problems.clear("journal")
            if self._exclusive:
                self._close_journal()

    def unsent(self, limit: int, withheld_until_s: float = -math.inf) -> dict[int, Message]:
        """As ``Journal.unsent``. Messages that are only in memory are in danger, and go first.

        One of them may revise a message in the journal. It then goes in that one's place as well, or the
        server would end up with the older version.
        """
        with self._lock:
            free = [
                serial
                for serial in self._held_unsent
                if not is_withheld(self._held[serial], withheld_until_s)
            ]
            free.sort(key=lambda serial: (urgency(self._held[serial]), -serial))
            if free:
                return {serial: self._held[serial] for serial in free[:limit]}
            stored = self.use(
                lambda journal: journal.unsent(limit, [*self._sent, *self._refused], withheld_until_s)
            )
            revised = {identity(message): message for message in self._held.values()}
            return {serial: revised.get(identity(message), message) for serial, message in stored.items()}

    def mark_sent(self, sent: Sequence[int], refused: Sequence[int] = ()) -> None:
        """If the journal cannot note this now, it is noted with the next batch, and the upload goes on."""
        with self._lock, suppress(JournalUnavailableError):
            self._held_unsent.difference_update(sent, refused)
            self._sent += [serial for serial in sent if serial > 0]
            self._refused += [serial for serial in refused if serial > 0]
            self.use(lambda journal: journal.mark_sent(self._sent, self._refused))
            self._sent, self._refused = [], []

    def use(self, action: Callable[[Journal], Result]) -> Result:
        """Do something with the journal, after a rescue or after making room if need be.

        Raises ``JournalUnavailableError`` if neither helps.
        """
        with self._lock:
            if self._closed:
                raise JournalUnavailableError("The agent has stopped.", disk_full=False)
            damage = None
            while True:
                try:
                    if damage or (self._journal is None and needs_rescue(self._path)):
                        self._rescue(damage)
                        damage = None
                    return action(self._journal or self._open())
                except JournalDamagedError as error:
                    if damage or time.monotonic() < self._rescued_at_s + HOUR_S:
                        raise JournalUnavailableError(
                            f"{error} Replace the disk.", disk_full=False
                        ) from error
                    damage = error
                except (JournalUnavailableError, OSError) as error:
                    self._recover_from(error)

    def _open(self) -> Journal:
        try:
            self._journal, self._exclusive = Journal(self._path, writable=True), False
        except JournalUnavailableError as error:
            if not error.disk_full:
                raise
            if self._free_some_space():
                return self._open()
            self._journal, self._exclusive = Journal(self._path, writable=True, exclusive=True), True
        return self._journal

    def _recover_from(self, error: JournalUnavailableError | OSError) -> None:
        if isinstance(error, OSError):
            error = JournalUnavailableError(
                f"{self._path}: {error.strerror}.", disk_full=error.errno == ENOSPC
            )
        if not (error.disk_full and self._free_some_space()):
            raise error

    def _free_some_space(self) -> bool:
        dropped = self._make_room()
        self.counts[LifetimeCount.RAW_FILES] += dropped
        return dropped > 0

    def _rescue(self, damage: JournalDamagedError | None) -> None:
        self._close_journal()
        folder = rescue(self._path)
        self._rescued_at_s, self._sent, self._refused = time.monotonic(), [], []
        self.counts[LifetimeCount.RESCUES] += 1
        self._unsaved.update(self._memory)
        cause = damage or "The journal was damaged."
        log.error("%s It has been rebuilt from what could be read. The old files are in %s.", cause, folder)

    def _close_journal(self) -> None:
        if self._journal:
            self._journal.close()
        self._journal = None

    def _unwritten(self, memory: dict[str, Any]) -> list[Message | Memory]:
        for name, content in {**memory, _COUNTS: dict(+self.counts)}.items():
            if content != self._memory.get(name):
                self._memory[name] = content
                self._unsaved.add(name)
        return [*self._held.values(), *(Memory(name, self._memory[name]) for name in sorted(self._unsaved))]

    def _hold(self, message: Message) -> None:
        if isinstance(message, Heartbeat | Checkpoint):
            for serial in [serial for serial, held in self._held.items() if type(held) is type(message)]:
                self._release(serial)
        serial = next(self._held_serials)
        self._held[serial] = message
        self._held_unsent.add(serial)

    def _drop_excess(self) -> None:
        """What the server already has goes first, then the least urgent, the oldest first."""

        def priority(serial: int) -> tuple[bool, int, int]:
            return serial in self._held_unsent, -urgency(self._held[serial]), -serial

        while len(self._held) > MOST_HELD:
            self._release(min(self._held, key=priority))
            self.counts[LifetimeCount.MESSAGES] += 1

    def _release(self, serial: int) -> None:
        del self._held[serial]
        self._held_unsent.discard(serial)

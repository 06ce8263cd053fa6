"""Keeping the journal and the server's history one history, when either has been lost.

An empty journal may be a gateway's first, or be on a new card. Until the server has said which, results that
are dated before the journal was made are held back, since they might overwrite stored verdicts. Meanwhile the
agent goes on from the server's handover, and results dated later are uploaded as always.
"""

from __future__ import annotations

import logging
import math
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from spanpulse.exchange.logbook import new_id
from spanpulse.exchange.messages import (
    EventReport,
    JournalReport,
    JudgedObservation,
    Message,
    RowCount,
    VerdictReport,
)
from spanpulse.exchange.receipts import MOST_NOTIFICATION_KEYS, Handover, Receipt, unpack_checkpoint
from spanpulse.journal import Journal, JournalUnavailableError
from spanpulse.settings.section import Section
from spanpulse.times import DAY_S, readable
from spanpulse_edge.sensors.clock import CLOCKS_AGREE_S
from spanpulse_edge.storage import JournalStore

log = logging.getLogger(__name__)

CHECKPOINTED = ("verdict", "tracker", "channels")
"""The memories that pass from one card to the next."""
_SAME_TIME_S = 0.01
"""InfluxDB keeps milliseconds."""


class JournalOrigin(Section):
    """``withheld_until_s`` is when the journal was made, until the server has counted the ``inherited`` rows.

    ``refilled`` is the serial of the last refill that was begun. ``told`` has the keys of the server's latest
    notifications, so that a restored server does not send them again.
    """

    id: str
    withheld_until_s: float | None = None
    taken_over: bool = False
    inherited: RowCount = RowCount()
    refilled: int = 0
    told: tuple[str, ...] = ()


class Continuity:
    def __init__(self, store: JournalStore, *, has_server: bool) -> None:
        self._store, self._booted_s = store, _booted_s()
        times = store.use(Journal.times)
        self._last_s = times.end_s if times else math.inf
        if remembered := store.recall("lineage"):
            self.origin = JournalOrigin.model_validate(remembered)
        else:
            is_empty = times is None
            self.origin = JournalOrigin(
                id=new_id(), withheld_until_s=time.time() if is_empty and has_server else None
            )
            self._change()

    @property
    def withheld_until_s(self) -> float:
        """No result that is dated up to this may be uploaded yet.

        A new card may wake in the past. When its clock is set, the date of the journal's making moves too.
        """
        step_s, made_s = _booted_s() - self._booted_s, self.origin.withheld_until_s
        return -math.inf if made_s is None else made_s + (step_s if step_s > CLOCKS_AGREE_S else 0)

    @property
    def awaits_handover(self) -> bool:
        return self.origin.withheld_until_s is not None and not self.origin.taken_over

    @property
    def may_be_behind(self) -> bool:
        """Whether the server may have rows that this journal lacks. Its receipt is up to a day old."""
        return self.awaits_handover or self._last_s < time.time() - DAY_S

    def start_anew_if_behind(self, receipt: Receipt) -> None:
        """A card that was written from an old image, or a journal from a backup, counts as a new one."""
        known_s = max(self._last_s, self._inherited_until_s) + _SAME_TIME_S
        if self.origin.withheld_until_s is None and (receipt.stored.last_s or 0) > known_s:
            self.origin = JournalOrigin(id=new_id(), withheld_until_s=time.time(), told=self.origin.told)
            self._change()

    def is_inherited(self, message: Message) -> bool:
        """Whether the server has this from an earlier card. A wrong clock's rows repeat nothing."""
        match message:
            case JudgedObservation(dating="") | VerdictReport() | EventReport(date_trusted=True):
                return message.time_s <= self._inherited_until_s
        return False

    def can_take_over(self, receipt: Receipt | None) -> bool:
        """Whether this journal is new, and the server has rows from an earlier one."""
        return receipt is not None and self.awaits_handover and self._earlier(receipt).rows > 0

    def take_over(self, handover: Handover, receipt: Receipt) -> None:
        """Fill the journal as if the old card had stopped at its checkpoint. The pipeline must not run."""
        # The journal was made after the earlier cards' rows, whatever this card's clock said
        made_s = max(self.withheld_until_s, self._earlier(receipt).last_s or 0)
        until_s = min(receipt.stored.last_s or 0, made_s)
        rows = [row for row in handover.rows if row.time_s <= until_s]
        # The agent resumes after the row that was committed last, which may be one of this card's own
        own = self._store.use(lambda journal: journal.last(JudgedObservation))
        later = [row for row in own if not rows or row.time_s > rows[-1].time_s]
        self._store.use(lambda journal: journal.inherit([*rows, *handover.open_incidents], until_s))
        self._change(
            later, _memory(handover), taken_over=True, inherited=receipt.stored, withheld_until_s=made_s
        )
        log.info(
            "This journal is new. It continues the server's history, which ends at %s.", readable(until_s)
        )

    def follow(self, receipt: Receipt) -> None:
        """Act on the server's latest receipt. An empty receipt means that it has no history."""
        origin, is_mine = self.origin, receipt.journal == self.origin.id
        if origin.withheld_until_s is not None:
            if self.awaits_handover and not self.can_take_over(receipt):
                self._change(withheld_until_s=None)
            elif is_mine and origin.taken_over:
                self._change(withheld_until_s=None, inherited=receipt.earlier)
        self._change(told=tuple(dict.fromkeys([*origin.told, *receipt.told]))[-2 * MOST_NOTIFICATION_KEYS :])
        if is_mine and (refill := receipt.refill) and not refill.done and refill.serial > origin.refilled:
            since_s = -math.inf if refill.since_s is None else refill.since_s
            with suppress(JournalUnavailableError):
                self._store.use(lambda journal: journal.requeue_after(since_s))
                self._change(refilled=refill.serial)
                log.warning("The server lacks %d observations, which are uploaded again.", refill.missing)

    @property
    def notification_keys(self) -> list[str]:
        return list(self.origin.told[-MOST_NOTIFICATION_KEYS:])

    def report(self) -> JournalReport:
        origin, delivered = self.origin, RowCount()
        if origin.withheld_until_s is None:
            with suppress(JournalUnavailableError):
                delivered = self._store.use(lambda journal: journal.delivered(self._inherited_until_s))
        return JournalReport(origin.id, delivered, origin.inherited, self._made_s, origin.refilled)

    def _earlier(self, receipt: Receipt) -> RowCount:
        return receipt.earlier if receipt.journal == self.origin.id else receipt.stored

    @property
    def _made_s(self) -> float | None:
        return None if self.origin.withheld_until_s is None else self.withheld_until_s

    @property
    def _inherited_until_s(self) -> float:
        last_s = self.origin.inherited.last_s
        return -math.inf if last_s is None else last_s

    def _change(
        self, messages: Sequence[Message] = (), memory: dict[str, Any] | None = None, **changes: Any
    ) -> None:
        self.origin = self.origin.model_copy(update={"withheld_until_s": self._made_s} | changes)
        self._booted_s = _booted_s()
        self._store.commit(messages, lineage=self.origin.model_dump(mode="json"), **memory or {})


def _booted_s() -> float:
    """It changes by as much as the clock is stepped."""
    return time.time() - time.monotonic()


def _memory(handover: Handover) -> dict[str, Any]:
    try:
        memory = unpack_checkpoint(handover.checkpoint) if handover.checkpoint else {}
    except (ValueError, TypeError, zlib.error) as error:
        log.error("The state that the previous SD card left is damaged, so alarms start afresh: %s", error)
        return {}
    return {name: memory[name] for name in CHECKPOINTED if name in memory}

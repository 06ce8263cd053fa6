"""Bringing server and gateway to agree again, from the heartbeats alone.

So it does not matter how the server came to lose something: by a restore, by hand, or only in part.
"""

from __future__ import annotations

import hashlib
import logging
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from pydantic import ValidationError

from spanpulse.errors import InputError
from spanpulse.exchange.messages import Heartbeat, JournalReport, RowCount
from spanpulse.exchange.orders import Decisions
from spanpulse.exchange.receipts import MOST_NOTIFICATION_KEYS, Receipt, Refill
from spanpulse.history import History, open_history
from spanpulse.history.influx import InfluxHistory
from spanpulse.influx.client import InfluxClient
from spanpulse.settings.site import Site
from spanpulse.times import Period
from spanpulse_cloud.fleet import StructureStatus
from spanpulse_cloud.publishing import SERVICE, Ledger, bundle_path, editing, prepare_repository
from spanpulse_cloud.service.handover import ever_stored, renew_handover

log = logging.getLogger(__name__)


def reconcile(status: StructureStatus, delivered: Sequence[str]) -> None:
    """Take back lost orders, ask for lost rows, and keep ready what a new card needs.

    ``delivered`` has the keys of the notifications that were sent, the oldest first.
    """
    site, beat = status.site, status.heartbeat
    if beat is None or not status.readable:
        return
    history = open_history(site)
    with editing(site) as ledger:
        _pass_lost_root(site, ledger, beat)
        _recover_orders(site, ledger, beat)
        _note_lost_bundles(site, ledger, beat)
        if isinstance(history, InfluxHistory):
            ledger.receipt = (ledger.receipt or Receipt()).model_copy(
                update={"told": tuple(delivered[-MOST_NOTIFICATION_KEYS:])}
            )
            if beat.journal:
                _RowCheck(site, ledger, history, beat, beat.journal).run()
            renew_handover(status, ledger, history)


def recovery_obstacle(site: Site, ledger: Ledger, history: History, latest_s: float) -> str:
    """Why the history may lack rows, incidents or orders just now; empty if it is whole."""
    beat, refill = history.latest_heartbeat(), ledger.receipt and ledger.receipt.refill
    if beat is None or beat.journal is None:
        return ""
    if refill and not refill.done:
        return "Training waits until the gateway has sent the missing observations again."
    if (
        not ledger.awaited_serial <= beat.orders_serial <= ledger.orders.serial
        or _forgotten(ledger, beat).count
    ):
        return "Training waits until the gateway has sent back the decisions that this server has lost."
    # A gap that is newer than the latest heartbeat may be a restore's, which only the next one will show
    times_s = history.table(Period(beat.last_window_s or latest_s, latest_s), ()).time_s
    if (np.diff(times_s) > site.silent_after_s).any() or _has_unchecked_shortage(history, ledger, beat):
        return "Training waits until the gateway has confirmed that no observations are missing."
    return ""


def _has_unchecked_shortage(history: History, ledger: Ledger, beat: Heartbeat) -> bool:
    """Training runs beside the pass that orders a refill, and may come first."""
    if not isinstance(history, InfluxHistory) or beat.journal is None:
        return False
    return _missing(history, beat, beat.journal.delivered) > _written_off(ledger)


def _pass_lost_root(site: Site, ledger: Ledger, beat: Heartbeat) -> None:
    """The online key that came back may be one that was given up, so the next root names a new one."""
    repository = prepare_repository(site)
    ledger.lost_root = lost = beat.root if beat.root and repository.has_lost(beat.root) else None
    if lost and (key := repository.root_key()) and key.public_key.keyid == lost.root_key:
        repository.renew_root(new_online_key=True, lost=lost)
        ledger.lost_root = None
        _record(site, ledger, "New online key, as the gateway trusts a root that this server has lost")


def _recover_orders(site: Site, ledger: Ledger, beat: Heartbeat) -> None:
    if beat.orders_serial > ledger.orders.serial:
        ledger.orders = ledger.orders.model_copy(update={"serial": beat.orders_serial})
        _await_answer(ledger)
    if (forgotten := _forgotten(ledger, beat)).count:
        ledger.orders = ledger.orders.including(forgotten)
        ledger.order()
        entries = "; ".join(f"{entry.action} ({entry.by})" for entry in forgotten.logbook)
        _record(site, ledger, "Lost decisions were taken back from the gateway", entries)


def _forgotten(ledger: Ledger, beat: Heartbeat) -> Decisions:
    try:
        return Decisions.model_validate(beat.forgotten_orders).without(ledger.orders)
    except ValidationError as error:
        raise InputError("The gateway's heartbeat holds orders that cannot be read.") from error


def _note_lost_bundles(site: Site, ledger: Ledger, beat: Heartbeat) -> None:
    """The gateway takes no number twice, so the next bundle must pass the highest that it has had."""
    highest, current = max(beat.highest_bundle, beat.bundle_version or 0), ledger.current
    if highest <= ledger.lost_version or (current and highest < current.version):
        return
    if current and highest == current.version:
        own_hash = hashlib.sha256(bundle_path(site, highest).read_bytes()).hexdigest()
        if beat.bundle_version != highest or beat.bundle_hash in ("", own_hash):
            return
    ledger.lost_version = highest
    _await_answer(ledger)
    _record(site, ledger, f"The gateway has had a bundle {highest} that this server has lost")


def _await_answer(ledger: Ledger) -> None:
    """New orders are signed anew, so the gateway accepts them, and it answers with those that they lack."""
    ledger.order()
    ledger.awaited_serial = ledger.orders.serial


class _RowCheck:
    """Compares what the journal has delivered with what the database holds."""

    def __init__(
        self, site: Site, ledger: Ledger, history: InfluxHistory, beat: Heartbeat, report: JournalReport
    ) -> None:
        self._site, self._ledger, self._history = site, ledger, history
        self._beat, self._report = beat, report

    def run(self) -> None:
        if self._receipt.journal != self._report.id:
            self._note_new_journal()
        refill = self._receipt.refill
        if refill and not refill.done:
            has_sent_all = self._report.refilled >= refill.serial and not self._beat.backlog
            if self._lacks(refill.expected) and not has_sent_all:
                return
            self._finish(refill)
        missing = _missing(self._history, self._beat, self._report.delivered)
        if missing > _written_off(self._ledger):
            self._order_refill(missing)

    @property
    def _receipt(self) -> Receipt:
        return self._ledger.receipt or Receipt()

    def _note_new_journal(self) -> None:
        """A journal that has just been made is told what came before it."""
        report, receipt = self._report, self._receipt
        if receipt.refill and not receipt.refill.done:
            self._note_loss(self._lacks(receipt.refill.expected) + self._ledger.lost_rows)
        self._note_loss(self._lacks(report.inherited))
        earlier = report.inherited
        if report.withheld_until_s is not None:
            earlier = ever_stored(self._ledger, self._history, report.withheld_until_s)
        if receipt.journal:
            _record(self._site, self._ledger, "The gateway has a new memory card")
        self._change(journal=report.id, earlier=earlier, refill=None)

    def _order_refill(self, missing: int) -> None:
        """From the gap that is long enough. If that was tried and has not helped, everything."""
        delivered, last = self._report.delivered, self._receipt.refill
        since_s = None if last and last.remaining == missing else self._gap_start_s(delivered, missing)
        self._note_loss(self._lacks(self._report.inherited))
        _await_answer(self._ledger)
        serial = self._ledger.orders.serial
        self._change(refill=Refill(serial=serial, since_s=since_s, expected=delivered, missing=missing))
        _record(self._site, self._ledger, f"The gateway was asked for {missing:,} missing observations again")

    def _finish(self, refill: Refill) -> None:
        remaining = self._lacks(refill.expected)
        self._change(refill=refill.model_copy(update={"done": True, "remaining": remaining}))
        if not remaining:
            _record(self._site, self._ledger, f"The gateway has sent {refill.missing:,} observations again")
        elif refill.since_s is None:
            self._note_loss(self._lacks(self._report.inherited) + remaining)

    def _gap_start_s(self, delivered: RowCount, missing: int) -> float | None:
        """The start of the latest gap that could hold the missing rows."""
        period = delivered.period
        times_s = np.r_[-math.inf, self._history.table(period, ()).time_s, period.end_s]
        wide = np.flatnonzero(np.diff(times_s) >= (missing - 0.5) * self._site.analysis.interval_s)
        return float(times_s[wide[-1]]) if wide[-1] else None

    def _note_loss(self, in_all: int) -> None:
        if (more := in_all - self._ledger.lost_rows) > 0:
            self._ledger.lost_rows = in_all
            _record(
                self._site, self._ledger, f"{more:,} observations are lost: the gateway does not have them"
            )

    def _lacks(self, expected: RowCount) -> int:
        return max(expected.rows - self._history.count(expected.period), 0) if expected.rows else 0

    def _change(self, **changes: object) -> None:
        self._ledger.receipt = self._receipt.model_copy(update=changes)


def _written_off(ledger: Ledger) -> int:
    """The rows that even an upload of everything has not brought back."""
    refill = ledger.receipt and ledger.receipt.refill
    return refill.remaining if refill and refill.since_s is None else 0


def _missing(history: InfluxHistory, beat: Heartbeat, delivered: RowCount) -> int:
    if not delivered.rows or _was_whole(history.client, history.database, beat.time_s, delivered):
        return 0
    return max(delivered.rows - history.count(delivered.period), 0)


@lru_cache(maxsize=1024)
def _was_whole(client: InfluxClient, database: str, heartbeat_s: float, delivered: RowCount) -> bool:
    """Years of rows are counted once for each heartbeat, and not on every pass."""
    return InfluxHistory(client, database).count(delivered.period) >= delivered.rows


def _record(site: Site, ledger: Ledger, action: str, note: str = "") -> None:
    log.warning("%s: %s.", site.id, action)
    ledger.record(site, SERVICE, action, note, ledger.attempt.data_s if ledger.attempt else None)

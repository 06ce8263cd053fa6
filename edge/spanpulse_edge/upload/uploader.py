"""Sending the journal to InfluxDB, at least once, on a thread of its own."""

from __future__ import annotations

import math
import random
import re
import threading
from collections.abc import Mapping
from http import HTTPStatus

from spanpulse.errors import SpanpulseError
from spanpulse.exchange.messages import Message
from spanpulse.influx.client import InfluxClient, ServerError
from spanpulse.influx.points import to_lines
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import JournalStore
from spanpulse_edge.upload.continuity import Continuity

LARGEST_BATCH = 128
GATHER_S = 1.0
LONGEST_WAIT_S = 300.0


class Uploader:
    """A message leaves the outbox only when the server has said that it stored it.

    Any failure of the link or the server is waited out. A message that the server itself rejects is set
    aside, so that it holds up no other.
    """

    def __init__(
        self,
        store: JournalStore,
        client: InfluxClient,
        database: str,
        problems: Problems,
        continuity: Continuity | None = None,
    ) -> None:
        self._store, self._client, self._database, self._problems = store, client, database, problems
        self._continuity, self._batch = continuity, LARGEST_BATCH
        self._waiting, self._urgent = threading.Event(), threading.Event()
        self.succeeded = self._finishing = self._abandoned = False
        self._thread = threading.Thread(target=self._run, name="upload", daemon=True)

    def start(self) -> None:
        self.wake()
        self._thread.start()

    def wake(self, *, urgent: bool = False) -> None:
        """Something new is in the outbox. What is urgent cuts the back-off short."""
        if urgent:
            self._urgent.set()
        self._waiting.set()

    def finish(self, timeout_s: float) -> bool:
        """Try once more to send everything, and then end. False if that is still going on."""
        self._finishing = True
        self.wake(urgent=True)
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def abandon(self) -> None:
        self._abandoned = True

    def drain(self) -> bool:
        """Send until the outbox is empty. False if something failed first."""
        try:
            while not self._abandoned and (batch := self._next_batch()):
                lines = {
                    serial: to_lines(one) for serial, one in batch.items() if not self._is_inherited(one)
                }
                refused = self._send(lines) if lines else []
                self._store.mark_sent([serial for serial in batch if serial not in refused], refused)
                self._batch = min(self._batch + 1 + self._batch // 4, LARGEST_BATCH)
        except Exception as error:
            if isinstance(error, ServerError) and error.status in (None, 408, 504):
                self._batch = max(self._batch // 2, 1)  # A slow link may carry a smaller one in time
            unexpected = None if isinstance(error, SpanpulseError) else error
            self._problems.report(
                "upload", f"Results cannot be uploaded, and are kept until they can. {error}", unexpected
            )
            return False
        self._problems.clear("upload")
        return True

    def _next_batch(self) -> dict[int, Message]:
        withheld_until_s = self._continuity.withheld_until_s if self._continuity else -math.inf
        return self._store.unsent(self._batch, withheld_until_s)

    def _is_inherited(self, message: Message) -> bool:
        return self._continuity is not None and self._continuity.is_inherited(message)

    def _run(self) -> None:
        wait_s, last_try = GATHER_S, False
        while not last_try:
            self._waiting.wait()
            self._waiting.clear()
            self._urgent.clear()
            last_try = self._finishing
            self.succeeded = self.drain()
            if self.succeeded:
                wait_s = GATHER_S
            else:
                wait_s = min(2 * wait_s, LONGEST_WAIT_S)
                self._waiting.set()
            if not self._finishing:
                self._urgent.wait(wait_s * random.uniform(0.5, 1))

    def _send(self, batch: Mapping[int, list[str]]) -> list[int]:
        """The serial numbers of the messages that the server rejects, found by halving the batch."""
        lines = [line for each in batch.values() for line in each]
        try:
            self._client.write(self._database, lines)
        except ServerError as error:
            too_large = error.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            if not (too_large or _is_rejection(error)):
                raise
            if len(batch) == 1 or re.search(rf"\bdropped={len(lines)}$", error.detail):
                self._problems.report(
                    "database", f"The server refused some results, which are kept in the journal. {error}"
                )
                return list(batch)
            if too_large:
                self._batch = min(self._batch, len(batch) // 2)
            items, middle = list(batch.items()), len(batch) // 2
            return self._send(dict(items[:middle])) + self._send(dict(items[middle:]))
        return []


def _is_rejection(error: ServerError) -> bool:
    """InfluxDB says why it rejects points. A proxy's bare 400 is about the link, and says nothing of them."""
    return error.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY) and bool(error.detail)

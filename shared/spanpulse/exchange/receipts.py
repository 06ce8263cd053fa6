"""What the server tells a gateway about its history, among the signed updates.

A gateway can only write to the database. These documents are how it learns that the server has lost rows,
and how a gateway with a new card learns what came before it.
"""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

from spanpulse.exchange.messages import Checkpoint, JudgedObservation, RowCount
from spanpulse.exchange.orders import Document
from spanpulse.incidents import Incident
from spanpulse.settings.section import Section

RECEIPT_TARGET = "receipt.json"
HANDOVER_TARGET = "handover.json.gz"
MOST_NOTIFICATION_KEYS = 20
"""How many notifications are remembered through a restore. Each adds to every heartbeat."""


class Refill(Section):
    """A request to upload again all that came after ``since_s``, or everything if that is None.

    The server lacked ``missing`` of the ``expected`` rows. When no more are to come, it sets ``done``,
    and counts those that are ``remaining``.
    """

    serial: int
    since_s: float | None
    expected: RowCount
    missing: int
    done: bool = False
    remaining: int = 0


class Receipt(Document):
    """``journal`` is the id of the journal that the server heard last.

    ``earlier`` counts the rows from before that journal, and ``stored`` all rows when the handover was made.
    Both include rows that have been lost.
    ``told`` has the keys of the latest notifications, which the gateway repeats in its heartbeats.
    """

    journal: str = ""
    earlier: RowCount = RowCount()
    stored: RowCount = RowCount()
    refill: Refill | None = None
    told: tuple[str, ...] = ()


class Handover(Document):
    """What a new card needs to go on where the old one stopped.

    ``rows`` are the measured values that lead up to the ``checkpoint``. A gateway of format 1 leaves none.
    """

    checkpoint: Checkpoint | None = None
    rows: tuple[JudgedObservation, ...] = ()
    open_incidents: tuple[Incident, ...] = ()


def pack_checkpoint(time_s: float, memory: Mapping[str, Any]) -> Checkpoint:
    return Checkpoint(time_s, base64.b64encode(zlib.compress(json.dumps(memory).encode())).decode())


def unpack_checkpoint(checkpoint: Checkpoint) -> dict[str, Any]:
    return dict(json.loads(zlib.decompress(base64.b64decode(checkpoint.memory))))

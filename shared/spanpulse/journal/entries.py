"""The journal's entries as bytes. Each stands alone and has a checksum, so each can be rescued alone."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.documents import from_json, to_json
from spanpulse.errors import SpanpulseError
from spanpulse.exchange.messages import (
    Checkpoint,
    EventReport,
    Heartbeat,
    JudgedObservation,
    Message,
    VerdictReport,
)
from spanpulse.incidents import Incident

MARK = b"\xffSPJ1"
MEMORY = "memory"
KINDS: dict[type, str] = {
    JudgedObservation: "observation",
    VerdictReport: "verdict",
    Incident: "incident",
    EventReport: "event",
    Heartbeat: "heartbeat",
    Checkpoint: "checkpoint",
}
_TYPES = {name: kind for kind, name in KINDS.items()}


class JournalDamagedError(SpanpulseError):
    """The journal's file is corrupt."""


@dataclass(frozen=True)
class Memory:
    """What a part of the agent must know after a restart."""

    name: str
    content: Any


def encode(item: Message | Memory) -> bytes:
    """The kind, a JSON document and, for an observation, its columns' names and then their binary values."""
    if isinstance(item, Memory):
        parts = [MEMORY.encode(), json.dumps([item.name, item.content]).encode()]
    elif isinstance(item, JudgedObservation):
        names, numbers = json.dumps(list(item.values)), np.fromiter(item.values.values(), "<f8")
        parts = [b"observation", to_json(replace(item, values={})), names.encode(), numbers.tobytes()]
    else:
        parts = [KINDS[type(item)].encode(), to_json(item)]
    return MARK + zlib.compress(b"\n".join(parts), 1)


def decode(body: bytes) -> Any:
    kind, document, *rest = _parts(body)
    if kind.decode() == MEMORY:
        return Memory(*json.loads(document))
    try:
        message: Any = from_json(_TYPES[kind.decode()], document)
    except ValueError as error:
        raise JournalDamagedError(f"An entry of the journal is no valid {kind.decode()}.") from error
    if rest:
        values = dict(zip(_names(rest[0]), np.frombuffer(rest[1], "<f8").tolist(), strict=True))
        return replace(message, values=values)
    return message


def decode_row(body: bytes) -> tuple[JudgedObservation, tuple[str, ...], Floats]:
    """An observation with its values apart, as names and an array: the quick way into a table."""
    _, document, names, numbers = _parts(body)
    return from_json(JudgedObservation, document), _names(names), np.frombuffer(numbers, "<f8")


def verify(body: bytes) -> None:
    _parts(body)


def _parts(body: bytes) -> list[bytes]:
    try:
        return zlib.decompress(body[len(MARK) :]).split(b"\n", 3)
    except (zlib.error, TypeError) as error:
        raise JournalDamagedError("An entry of the journal fails its checksum.") from error


@lru_cache(maxsize=64)
def _names(listed: bytes) -> tuple[str, ...]:
    return tuple(json.loads(listed))

"""A structure's logbook: what people did and decided, and what follows from it for channels and works.

Entries are only ever added, so two copies of a logbook are reconciled by taking the entries of both.
"""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from pydantic import Field

from spanpulse.settings.section import Section
from spanpulse.times import Period, iso

if TYPE_CHECKING:
    from spanpulse.exchange.messages import Heartbeat


class EntryKind(StrEnum):
    """``SERVICE`` is for bundles, keys and settings. Those entries alone stay on the server."""

    ADDED = "added"
    REPLACED = "replaced"
    MOVED = "moved"
    RENAMED = "renamed"
    RETIRED = "retired"
    WORKS = "works"
    WORKS_ENDED = "works_ended"
    REBASELINE = "rebaseline"
    NOTE = "note"
    ACKNOWLEDGED = "acknowledged"
    CLOSED = "closed"
    SERVICE = "service"


SENSOR_KINDS = (EntryKind.ADDED, EntryKind.REPLACED, EntryKind.MOVED, EntryKind.RENAMED, EntryKind.RETIRED)


class Cause(StrEnum):
    """What the person who closed an incident found."""

    DAMAGE = "damage"
    WORKS = "works"
    SENSOR = "sensor"
    WEATHER = "weather"
    UNKNOWN = "unknown"


def new_id() -> str:
    return secrets.token_hex(8)


class Entry(Section):
    """``time_s`` is when it was written, by the wall clock, and ``data_s`` the simulated time then, if any.

    ``action`` says in a sentence what happened, from ``since_s`` and, for works, up to ``until_s``. An entry
    that closes an open incident has its ``since_s`` too. ``seen_s`` is the latest observation's time then.
    ``serial`` is that of the first orders that held it.
    """

    id: str = Field(default_factory=new_id)
    kind: EntryKind = EntryKind.SERVICE
    time_s: float
    data_s: float | None = None
    by: str
    action: str
    note: str = ""
    incident: str | None = None
    cause: Cause | None = None
    channels: tuple[str, ...] = ()
    new_name: str = ""
    since_s: float | None = None
    until_s: float | None = None
    seen_s: float | None = None
    serial: int = 0

    @property
    def dated_s(self) -> float:
        """When it was written, in the structure's own time."""
        return self.time_s if self.data_s is None else self.data_s

    @property
    def happened_s(self) -> float:
        """Its place on a plot."""
        return self.dated_s if self.since_s is None else self.since_s

    def has_reached(self, heartbeat: Heartbeat | None) -> bool:
        """Whether the gateway that sent this heartbeat has the entry, and the orders that came with it."""
        return heartbeat is not None and heartbeat.orders_serial >= self.serial

    def document(self) -> dict[str, Any]:
        times = {"time": self.time_s, "since": self.since_s, "until": self.until_s}
        rest = self.model_dump(
            mode="json", exclude={"id", "time_s", "data_s", "since_s", "until_s", "seen_s", "serial"}
        )
        return {name: None if time_s is None else iso(time_s) for name, time_s in times.items()} | rest


def works(logbook: Iterable[Entry]) -> list[Period]:
    """The periods of works, each cut short if someone ended it early."""
    periods: list[Period] = []
    for entry in logbook:
        at_s = entry.happened_s
        if entry.kind == EntryKind.WORKS and entry.until_s is not None:
            periods.append(Period(at_s, entry.until_s))
        elif entry.kind == EntryKind.WORKS_ENDED:
            periods = [
                Period(one.start_s, at_s) if one.start_s <= at_s < one.end_s else one for one in periods
            ]
    return periods


def retired(logbook: Iterable[Entry]) -> set[str]:
    """The names that are out of use: retired or renamed, and not taken into use again."""
    names: set[str] = set()
    for entry in logbook:
        if entry.kind in (EntryKind.RETIRED, EntryKind.RENAMED):
            names = names.union(entry.channels) - {entry.new_name}
        elif entry.kind == EntryKind.ADDED:
            names -= set(entry.channels)
    return names


def present_name(logbook: Iterable[Entry], channel: str) -> str:
    """What a channel is called after all renamings."""
    for entry in logbook:
        if entry.kind == EntryKind.RENAMED and channel in entry.channels:
            channel = entry.new_name
    return channel


def with_name_replaced(document: Any, old: str, new: str) -> Any:
    """Nested lists and tables with each key or text that is just the old name replaced by the new."""
    if isinstance(document, dict):
        return dict(with_name_replaced(item, old, new) for item in document.items())
    if isinstance(document, list | tuple):
        return type(document)(with_name_replaced(part, old, new) for part in document)
    return new if isinstance(document, str) and document == old else document

"""What the agent works to: a bundle, and the orders that came with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from spanpulse.exchange.logbook import Entry, EntryKind, retired, with_name_replaced
from spanpulse.exchange.orders import Closure, Orders, Rebaseline
from spanpulse.observation import Observation
from spanpulse.settings.alarms import AlarmSettings

if TYPE_CHECKING:
    from spanpulse.bundle import Bundle
    from spanpulse.verdict import Judge


@dataclass(frozen=True, eq=False)
class Release:
    bundle: Bundle | None
    orders: Orders
    alarms: AlarmSettings

    def without_retired_faults(self, observation: Observation) -> Observation:
        """A channel that the logbook has retired or renamed cannot be faulty."""
        names = retired(self.orders.logbook)
        faults = {name: fault for name, fault in observation.faults.items() if name not in names}
        return replace(observation, faults=faults)

    def under_new_names(self, memory: dict[str, Any], done: Sequence[str]) -> dict[str, Any]:
        """The judge's memory after the renamings that are not ``done``, so that known changes stay known."""
        for entry in self._renamings(done):
            memory = with_name_replaced(memory, entry.channels[0], entry.new_name)
        return memory

    def apply_orders(self, judge: Judge, done: Sequence[str]) -> list[str]:
        """Carry out the orders whose ids are not in ``done``, and return the ids of all that now are."""
        closures = [order for order in self.orders.closures if order.id not in done]
        rebaselines = [order for order in self.orders.rebaselines if order.id not in done]
        for closure in closures:
            judge.close(closure.incident, closure.time_s)
        for rebaseline in rebaselines:
            judge.rebaseline(rebaseline.time_s, rebaseline.channels)
        orders: list[Closure | Rebaseline | Entry] = [*closures, *rebaselines, *self._renamings(done)]
        return [*done, *(order.id for order in orders)]

    def _renamings(self, done: Sequence[str]) -> list[Entry]:
        return [one for one in self.orders.logbook if one.kind == EntryKind.RENAMED and one.id not in done]

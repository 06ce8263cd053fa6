"""Open incidents that only the journal knows: after a rescue, or if a replaced gateway left no checkpoint."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from spanpulse.exchange.orders import Orders
from spanpulse.incidents import Incident
from spanpulse.verdict import Judge


class JournalOnlyIncidents:
    """People can close them, and a change that the judge finds again goes on under its old id."""

    def __init__(self, recorded: Sequence[Incident] = (), known: Sequence[Incident] = ()) -> None:
        ids = {incident.id for incident in known}
        self._recorded = {incident.id for incident in recorded}
        self._open = [one for one in recorded if one.closed_s is None and one.id not in ids]

    def closed_by(self, orders: Orders) -> list[Incident]:
        closed = []
        for earlier in list(self._open):
            times_s = [order.time_s for order in orders.closures if order.incident == earlier.id]
            times_s += [
                order.time_s
                for order in orders.rebaselines
                if earlier.raised_s <= order.seen_s
                and set(order.channels or earlier.channels) >= set(earlier.channels)
            ]
            if times_s:
                self._open.remove(earlier)
                closed.append(replace(earlier, closed_s=max(min(times_s), earlier.raised_s)))
        return closed

    def continued(self, judge: Judge, incidents: Sequence[Incident]) -> tuple[Incident, ...]:
        """The judge's incidents, each new one in the place of any earlier one that it repeats."""
        found = []
        for incident in incidents:
            is_new = incident.closed_s is None and incident.id not in self._recorded
            self._recorded.add(incident.id)
            if is_new and (earlier := self._repeated_by(incident)):
                self._open.remove(earlier)
                found.append(judge.continue_as(incident, earlier))
            else:
                found.append(incident)
        return tuple(found)

    def _repeated_by(self, incident: Incident) -> Incident | None:
        alike = (
            one for one in self._open if one.kind == incident.kind and incident.channels[0] in one.channels
        )
        return next(alike, None)

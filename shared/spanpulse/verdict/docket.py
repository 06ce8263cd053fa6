"""What outlasts a bundle: the open incidents, and what people have decided."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spanpulse.table import Table
from spanpulse.verdict.spells import Spells
from spanpulse.verdict.types import Incident
from spanpulse.verdict.watches import Watches

EVERY_CHANNEL = ""

Levels = dict[str, dict[str, tuple[float, float]]]
"""By target and view: a change from the approved reference, and its standard deviation."""


@dataclass(frozen=True)
class Accepted:
    """The changes of incidents that people closed, last at ``time_s``, and the channels that those named."""

    time_s: float = 0.0
    channels: list[str] = field(default_factory=list)
    levels: Levels = field(default_factory=dict)

    def without(self, channels: Sequence[str]) -> Accepted:
        """With the last changed channel goes what it had spilt into the others. No channel means all."""
        left = [name for name in self.channels if channels and name not in channels]
        levels = {name: level for name, level in self.levels.items() if left and name not in channels}
        return Accepted(self.time_s, left, levels)


@dataclass
class Docket:
    """``unreported`` were closed by people since the last row, which came at ``latest_s``."""

    watches: Watches = field(default_factory=Watches)
    faults: Spells = field(default_factory=Spells)
    breaches: Spells = field(default_factory=Spells)
    unreported: list[Incident] = field(default_factory=list)
    rebaselined_s: dict[str, float] = field(default_factory=dict)
    accepted: Accepted = field(default_factory=Accepted)
    latest_s: float | None = None

    @property
    def incidents(self) -> list[Incident]:
        changes = [watch.incident for watch in self.watches.open]
        return [*changes, *self.breaches.incidents.values(), *self.faults.incidents.values()]

    def close(self, incident_id: str, time_s: float) -> list[Incident]:
        """Never before it was raised, whatever the clock of the person who closed it says."""
        time_s = max([time_s, *(one.raised_s for one in self.incidents if one.id == incident_id)])
        closed = self.faults.close(incident_id, time_s) + self.breaches.close(incident_id, time_s)
        for watch in [watch for watch in self.watches.open if watch.incident.id == incident_id]:
            self.watches.open.remove(watch)
            closed.append(replace(watch.incident, closed_s=time_s))
        self.unreported += closed
        return closed

    def since_rebaselines(self, past: Table) -> Table:
        """Without the values that a channel gave before it was given up."""
        past = past.rows(past.time_s >= self.rebaselined_s.get(EVERY_CHANNEL, -np.inf))
        named = [(name, at_s) for name, at_s in self.rebaselined_s.items() if name in past.numbers]
        return past.with_numbers(
            {name: np.where(past.time_s < at_s, np.nan, past.column_or_nan(name)) for name, at_s in named}
        )

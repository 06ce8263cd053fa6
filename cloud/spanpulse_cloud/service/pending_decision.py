"""A person's decision while it is checked against the history and written to the ledger."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from spanpulse.bundle import Bundle
from spanpulse.errors import InputError
from spanpulse.exchange.logbook import Cause, Entry, EntryKind, retired
from spanpulse.exchange.orders import Closure, Rebaseline
from spanpulse.history import open_history
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, Period, readable
from spanpulse_cloud.fleet import latest_state
from spanpulse_cloud.publishing import SERVICE, Ledger, NewBundle, bundle_path, editing
from spanpulse_cloud.retraining import Renamings, accepted_s, concerns, follows
from spanpulse_cloud.service.jobs import recent_channels

LONGEST_TEXT = 2000
"""Characters in a name or note. The gateway fetches the whole logbook with each order."""

_LONGEST_LAG_S = 8 * DAY_S
"""Some loggers send their rows weekly. An agent that is further behind is working through old records."""
_BUNDLES_RECALLED = 3
"""A renaming may be recorded late, when the newest bundles have dropped the old name."""


@contextmanager
def deciding(site: Site, by: str, note: str) -> Iterator[PendingDecision]:
    """All that is written to the decision is saved and signed, or nothing if an error is raised."""
    if not by.strip():
        raise InputError("A decision needs the name of the person who takes it.")
    if max(len(by), len(note)) > LONGEST_TEXT:
        raise InputError(f"A name or note may have {LONGEST_TEXT} characters at most.")
    with editing(site) as ledger:
        yield PendingDecision(site, ledger, by, note)


class PendingDecision:
    def __init__(self, site: Site, ledger: Ledger, by: str, note: str) -> None:
        self.ledger, self._site, self._by, self._note = ledger, site, by, note
        self._history = open_history(site)
        self._latest, self._incidents = latest_state(site, self._history), self._history.incidents()
        # Incidents are uploaded before the backlog, so they may be newer than the latest observation
        times_s = [incident.raised_s for incident in self._incidents if incident.closed_s is None]
        self._data_s = max([self._latest.time_s, *times_s] if self._latest else times_s, default=None)

    @property
    def now_s(self) -> float:
        """The present in the structure's own time."""
        return self._data_s + 1 if self._data_s and self._site.is_simulated else time.time()

    def write(self, kind: EntryKind, action: str, **details: Any) -> Entry:
        details |= {"kind": kind, "seen_s": self._data_s}
        return self.ledger.record(self._site, self._by, action, self._note, self._data_s, **details)

    def incident(self, incident_id: str | None) -> Incident:
        """The one with this id, or else the only open one."""
        still_open = self._open_incidents()
        named = [incident for incident in self._incidents if incident.id == incident_id]
        if named or (incident_id is None and len(still_open) == 1):
            return (named or still_open)[0]
        listed = (
            f"These are open: {', '.join(one.id for one in still_open)}." if still_open else "None is open."
        )
        problem = f"There is no incident {incident_id!r}" if incident_id else "Say which incident you mean"
        raise InputError(f"{problem}. {listed}")

    def close(self, incident: Incident, action: str, cause: Cause | None = None) -> Entry:
        since_s = self._data_s if incident.closed_s is None else None
        entry = self.write(EntryKind.CLOSED, action, incident=incident.id, cause=cause, since_s=since_s)
        if since_s is not None:
            closure = Closure(id=entry.id, incident=incident.id, time_s=since_s)
            self.ledger.order(closures=(*self.ledger.orders.closures, closure))
        return entry

    def close_faults_of_retired_channels(self) -> None:
        """A change of the structure stays open, whatever becomes of the sensor that saw it."""
        names = retired(self.ledger.orders.logbook)
        for incident in self._open_incidents():
            if incident.kind == IncidentKind.INSTRUMENT and names.issuperset(incident.channels):
                self.close(incident, "Closed, as its channels are out of use", Cause.SENSOR)

    def publish_under_new_names(self) -> None:
        """A renaming needs no training, so the channel is watched again at once."""
        if (current := self.ledger.current) is None:
            return
        bundle = Bundle.load(bundle_path(self._site, current.version))
        renamed = Renamings(self.ledger.orders.logbook).bundle(bundle)
        if renamed is not bundle:
            reason = f"It is bundle {current.version} under the new names."
            published = self.ledger.add(
                self._site, NewBundle(renamed, current.reference, reason, current), self._latest
            )
            action = f"Bundle {published.version} was published. {reason}"
            self.ledger.record(self._site, SERVICE, action, "", self._data_s)

    def order_baseline(self, entry: Entry) -> None:
        """Order a new baseline for the entry's channels, which closes the incidents that name no others."""
        order = Rebaseline(
            id=entry.id, time_s=entry.happened_s, seen_s=self._latest_s, channels=entry.channels
        )
        self._check_no_change_follows(order)
        orders = (*self.ledger.orders.rebaselines, order)
        for incident in self._open_incidents():
            if concerns(order, incident) and accepted_s(incident, orders) is not None:
                action = "Closed with a new baseline"
                self.write(EntryKind.CLOSED, action, incident=incident.id, since_s=self._data_s)
        self.ledger.order(rebaselines=orders)

    def past_time(self, since_s: float | None) -> float:
        """``since_s``, if that is not in the future. By default it is now, as rows may be on their way."""
        is_live = self._latest_s < self.now_s < self._latest_s + _LONGEST_LAG_S
        present_s = self.now_s if is_live and not self._site.is_simulated else self._latest_s + 1
        if since_s is not None and since_s > present_s + DAY_S:
            raise InputError(
                f"{readable(since_s)} is after the latest observation, of {readable(self._latest_s)}. "
                "Record this once it has happened; until then, mark the time as works."
            )
        return present_s if since_s is None else since_s

    def renaming_time(self, names: Sequence[str], new_name: str, since_s: float | None) -> float:
        """By default, just after the last value under the old name."""
        if len(names) != 1 or names[0] == new_name:
            raise InputError("Rename one channel at a time, to a name that differs from its own.")
        check_channels([new_name], self._channels)
        table = self._history.table(Period(end_s=self._latest_s), [names[0], new_name])
        old_s, new_s = (table.time_s[np.isfinite(table.column(name))] for name in (names[0], new_name))
        last_s = float(old_s.max(initial=0))
        if since_s is None and last_s > new_s.min(initial=np.inf):
            raise InputError(f"{names[0]} still had values after {new_name} began; say when it was renamed.")
        return self.past_time(last_s + 1 if since_s is None else since_s)

    def of_sensors(self, names: Sequence[str]) -> tuple[str, ...]:
        """These names, with each sensor of the site file replaced by its channels."""
        sensors, found = {sensor.name for sensor in self._site.sensors}, []
        for name in names:
            is_sensor = self._latest and name in sensors and name not in self._channels
            own = [one for one in self._channels if one.startswith(f"{name}_")] if is_sensor else []
            found += own or [name]
        return tuple(dict.fromkeys(found))

    def known_channels(self, names: Sequence[str]) -> tuple[str, ...]:
        channels = self.of_sensors(names)
        if channels:
            check_channels(channels, self._channels)
        return channels

    @property
    def _latest_s(self) -> float:
        if self._latest is None:
            raise InputError(f"{self._site.structure.name} has no observations yet.")
        return self._latest.time_s

    @cached_property
    def _channels(self) -> list[str]:
        """Those that were reported lately, and those that a bundle has modelled."""
        names = recent_channels(self._site, self._history, self._latest_s)
        for published in self.ledger.bundles[-_BUNDLES_RECALLED:]:
            manifest = Bundle.load(bundle_path(self._site, published.version)).manifest
            names += [*manifest.targets, *manifest.drivers]
        return list(dict.fromkeys(names))

    def _open_incidents(self) -> list[Incident]:
        return [incident for incident in self._incidents if incident.closed_s is None]

    def _check_no_change_follows(self, order: Rebaseline) -> None:
        """A baseline with a lasting change in it would take both levels for healthy."""
        for other in self.ledger.orders.rebaselines:
            if other.time_s > order.time_s and not (other.channels and order.channels):
                began = f"A new baseline began at {readable(other.time_s)}"
                raise InputError(f"{began}; start no earlier than that.")
        closed = {closure.incident for closure in self.ledger.orders.closures}
        for one in self._incidents:
            lasting = one.kind == IncidentKind.STRUCTURE and (one.closed_s is None or one.id in closed)
            if lasting and concerns(order, one) and follows(order, one):
                raise InputError(
                    f"Incident {one.id} began about {readable(one.onset_s)}, after {readable(order.time_s)}, "
                    "so it would be learnt as healthy. If that change is to be accepted too, start after it."
                )


def check_channels(channels: Sequence[str], known: Collection[str]) -> None:
    for channel in channels:
        if channel not in known:
            raise InputError(f"There is no channel {channel!r}; there are {', '.join(dict.fromkeys(known))}.")

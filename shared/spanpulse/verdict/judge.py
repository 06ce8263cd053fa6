"""The judge: rows in, states and incidents out. One row at a time, with restarts, equals all rows at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import Bundle
from spanpulse.columns import FAULT, STATE
from spanpulse.errors import InputError
from spanpulse.features import trusted
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.settings.sensors import SensorSettings
from spanpulse.table import Table
from spanpulse.verdict.assessment import Assessment
from spanpulse.verdict.docket import EVERY_CHANNEL, Accepted, Docket
from spanpulse.verdict.faults import faults
from spanpulse.verdict.fixed_limits import breach
from spanpulse.verdict.memory import Carry, pack, unpack
from spanpulse.verdict.monitor import Monitor, Monitored, Roles
from spanpulse.verdict.screening import Screened, without_absurd_temperatures
from spanpulse.verdict.spells import Event
from spanpulse.verdict.streams import Carries
from spanpulse.verdict.types import Incident, IncidentKind, State
from spanpulse.verdict.wording import Wording

MEMORY_VERSION = 1
_STATES = np.array([str(state) for state in State], dtype=object)


_DOCKET = TypeAdapter(Docket)


class Judge:
    """``memory`` is what an earlier judge's ``memory()`` gave, with this bundle or another.

    ``past`` holds the rows within the bundle's lookback that were judged before.
    """

    def __init__(
        self,
        bundle: Bundle | None,
        alarms: AlarmSettings,
        *,
        sensors: Sequence[SensorSettings] = (),
        memory: Mapping[str, Any] | None = None,
        past: Table | None = None,
    ) -> None:
        if memory and memory.get("format_version") != MEMORY_VERSION:
            raise InputError("The verdict's memory was written by a newer Spanpulse; install that version.")
        self._bundle, self._alarms, self._works = bundle, alarms, alarms.excluded
        self._channels = dict(bundle.manifest.descriptions) if bundle else {}
        self._wording = Wording(sensors, self._channels)
        self._docket = _DOCKET.validate_python(memory["docket"]) if memory else Docket()
        self._rates: Carry = unpack(memory["rates"]) if memory else {}
        self._monitor = bundle and Monitor(bundle, alarms, self._wording, self._docket.watches)
        if self._monitor:
            self._resume(self._monitor, memory, past and self._docket.since_rebaselines(past))

    @property
    def open_incidents(self) -> list[Incident]:
        return self._docket.incidents

    def judge(self, table: Table) -> Assessment:
        """The verdicts on the next rows, however many."""
        version = self._bundle.manifest.version if self._bundle else None
        if not len(table):
            return Assessment(Table(table.time_s, {}), (), version)
        docket, changes = self._docket, [watch.incident for watch in self._docket.watches.open]
        self._channels |= {
            name: one
            for name, one in table.channels.items()
            if name not in self._channels or one.title != name
        }
        was_open = self.open_incidents
        excluded = self._excluded(table.time_s)
        table = without_absurd_temperatures(table, self._bundle.manifest.ranges if self._bundle else ())
        screened = self._monitor.screen(table) if self._monitor else Screened(table)
        monitored = self._monitored(screened, excluded)
        conditions = faults(screened, list(docket.faults.running), ~excluded, self._wording)
        lasting, fault_events = docket.faults.follow(table.time_s, conditions)
        faulty = np.any([lasting & ~excluded, *(condition.bad for condition in conditions)], axis=0)
        events = [(0, incident) for incident in docket.unreported] + monitored.events + fault_events
        events = sorted(events + self._breaches(screened.table, excluded), key=lambda event: event[0])
        docket.unreported = []
        alarm = _while_open(IncidentKind.STRUCTURE, was_open, events, len(table))
        faulty |= _while_open(IncidentKind.INSTRUMENT, changes, monitored.events, len(table))
        states = np.argmax(
            [alarm, faulty, monitored.learning, ~monitored.judged, np.ones_like(alarm)], axis=0
        )
        marks = {name: text for name, text in screened.table.texts.items() if name.endswith(FAULT)}
        judged = Table(table.time_s, monitored.columns, {STATE: _STATES[states], **marks})
        return Assessment(judged, events, version)

    def close(self, incident_id: str, time_s: float) -> list[Incident]:
        """Close an incident at a person's word. The same change raises no other, but a further one does.

        Returns what was closed, which the next verdict reports too.
        """
        docket = self._docket
        for watch in docket.watches.open:
            if watch.incident.id == incident_id and self._monitor and docket.latest_s is not None:
                levels = self._monitor.accept(docket.latest_s - watch.incident.onset_s)
                docket.accepted = Accepted(
                    docket.latest_s, [*docket.accepted.channels, *watch.incident.channels], levels
                )
        return docket.close(incident_id, time_s)

    def rebaseline(self, time_s: float, channels: Sequence[str] = ()) -> list[Incident]:
        """Give up what is known of these channels, or of all, until a bundle has learnt from later rows."""
        docket = self._docket
        docket.rebaselined_s |= dict.fromkeys(channels or [EVERY_CHANNEL], time_s)
        docket.accepted = docket.accepted.without(channels)
        if self._monitor:
            self._monitor.drop_past(self._ignored())
            self._monitor.restart(docket.accepted.levels)
        concerned = [one for one in docket.incidents if not channels or set(channels) & set(one.channels)]
        return [closed for incident in concerned for closed in docket.close(incident.id, time_s)]

    def memory(self) -> dict[str, Any]:
        """All that the next judge needs besides the past rows. Its size does not grow with time."""
        carries = self._monitor.carries if self._monitor else {}
        return {
            "format_version": MEMORY_VERSION,
            "bundle": self._monitor.fingerprint if self._monitor else None,
            "docket": _DOCKET.dump_python(self._docket, mode="json"),
            "rates": pack(self._rates),
            "carries": {name: pack(carry) for name, carry in carries.items()},
        }

    def _resume(self, monitor: Monitor, memory: Mapping[str, Any] | None, past: Table | None) -> None:
        works = self._excluded(past.time_s if past else np.empty(0))
        if memory and memory["bundle"] == monitor.fingerprint:
            carries = Carries(dict, {name: unpack(carry) for name, carry in memory["carries"].items()})
            monitor.recall(carries, past, works, self._ignored())
            return
        self._take_over(monitor)
        if past:
            monitor.rehearse(past, works, self._ignored())
            self._docket.latest_s = max(self._docket.latest_s or -np.inf, float(past.time_s[-1]))

    def _take_over(self, monitor: Monitor) -> None:
        """A new bundle has other residuals: open changes count from its expected values from now on."""
        docket = self._docket
        docket.watches.rehearsed = None
        for watch in docket.watches.open:
            watch.before = []
        if monitor.limits.reference_s > docket.accepted.time_s:
            docket.accepted = Accepted()
        monitor.restart(docket.accepted.levels)

    def _monitored(self, screened: Screened, excluded: Mask) -> Monitored:
        """A clock that steps back into the baseline does not make its rows part of it."""
        docket, time_s = self._docket, screened.table.time_s
        clock_s = np.maximum.accumulate(
            np.r_[-np.inf if docket.latest_s is None else docket.latest_s, time_s]
        )
        docket.latest_s = float(clock_s[-1])
        if not (self._monitor and self._bundle):
            return Monitored(~excluded, np.zeros(len(time_s), bool))
        limits, ignored = self._monitor.limits, self._ignored()
        inside = (clock_s >= limits.start_s) & (clock_s <= limits.end_s)
        monitored = self._monitor.follow(
            screened, Roles(excluded, inside[1:], inside[1:] & ~inside[:-1]), ignored
        )
        monitored.learning = ~excluded & (inside[1:] | set(self._bundle.manifest.targets).issubset(ignored))
        return monitored

    def _breaches(self, table: Table, excluded: Mask) -> list[Event]:
        spells, conditions = self._docket.breaches, []
        for limit in dict.fromkeys(self._alarms.limits):
            values = np.where(excluded, np.nan, trusted(table, limit.channel))
            conditions.append(breach(self._rates, limit, table.time_s, values, self._wording))
        lifted = [spells.running.pop(key) for key in set(spells.running) - {one.key for one in conditions}]
        closed = [one for spell in lifted for one in spells.close(spell.incident_id, float(table.time_s[0]))]
        return [(0, incident) for incident in closed] + spells.follow(table.time_s, conditions)[1]

    def _excluded(self, time_s: Floats) -> Mask:
        return np.any(
            [np.zeros(len(time_s), bool), *(works.contains(time_s) for works in self._works)], axis=0
        )

    def _ignored(self) -> set[str]:
        """The channels given up since the bundle's baseline."""
        if not self._monitor:
            return set()
        limits = self._monitor.limits
        names = {name for name, at_s in self._docket.rebaselined_s.items() if at_s >= limits.end_s}
        return {stream.target for stream in limits.streams} if EVERY_CHANNEL in names else names


def assess(
    table: Table,
    bundle: Bundle,
    alarms: AlarmSettings | None = None,
    sensors: Sequence[SensorSettings] = (),
) -> Assessment:
    """Judge a history as a gateway with this bundle would have."""
    alarms = alarms or AlarmSettings()
    bundle.check_channels(table.numbers)
    table = bundle.conformed(table)
    for limit in alarms.limits:
        if limit.channel not in table.numbers:
            raise InputError(f"A fixed limit is set on {limit.channel!r}, and the table has no such column.")
    return Judge(bundle, alarms, sensors=sensors).judge(table)


def _while_open(kind: IncidentKind, before: Sequence[Incident], events: Sequence[Event], rows: int) -> Mask:
    """The rows at which an incident of this kind was open."""
    is_open, ids = np.empty(rows, bool), {incident.id for incident in before if incident.kind == kind}
    is_open[:] = bool(ids)
    for row, incident in events:
        if incident.kind == kind and (incident.id in ids) == (incident.closed_s is not None):
            ids ^= {incident.id}
            is_open[row:] = bool(ids)
    return is_open

"""The judge: rows in, states and incidents out. One row at a time, with restarts, equals all rows at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spanpulse.arrays import Floats, Mask, Texts
from spanpulse.bundle import Bundle
from spanpulse.columns import FAULT, STATE
from spanpulse.errors import InputError
from spanpulse.features import trusted
from spanpulse.incidents import Event, Incident, IncidentKind, State
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.settings.sensors import SensorSettings
from spanpulse.table import Table
from spanpulse.verdict.alarms.conditions import breach, faults
from spanpulse.verdict.alarms.wording import Wording
from spanpulse.verdict.assessment import Assessment
from spanpulse.verdict.detection.screening import Screened, without_absurd_temperatures
from spanpulse.verdict.handover import take_over
from spanpulse.verdict.memory import EVERY_CHANNEL, JudgeMemory
from spanpulse.verdict.monitor import Monitor, MonitorOutput
from spanpulse.verdict.not_judged import not_judged

_STATES = np.array([str(state) for state in State], dtype=object)
_VALUES_AT_ONCE = 200_000
_FEWEST_ROWS_AT_ONCE = 720
"""However many channels there are: each costs a fixed time in each part."""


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
        self._bundle, self._alarms, self._works = bundle, alarms, alarms.excluded
        self._memory = JudgeMemory.load(memory)
        self._channels = dict(bundle.manifest.descriptions) if bundle else {}
        self._wording = Wording(sensors, self._channels)
        self._monitor = (
            Monitor(bundle, alarms, self._wording, self._memory.changes, self._memory.thermometers)
            if bundle
            else None
        )
        if self._monitor:
            self._resume(self._monitor, self._conformed(past)[0] if past else Table(np.empty(0), {}))

    @property
    def open_incidents(self) -> list[Incident]:
        return [one for one in self._memory.open if one.kind != IncidentKind.NOTICE]

    @property
    def open_notices(self) -> list[Incident]:
        return [one for one in self._memory.open if one.kind == IncidentKind.NOTICE]

    def judge(self, table: Table) -> Assessment:
        """The verdicts on the next rows, however many."""
        version = self._bundle.manifest.version if self._bundle else None
        if not len(table):
            return Assessment(Table(table.time_s, {}), (), version)
        conformed, other_units = self._conformed(table)
        judged, events = self._judge_in_parts(table, conformed)
        monitor, left_out = self._monitor, self._left_out()
        unjudged = not_judged(replace(conformed, texts=judged.texts), monitor, left_out, other_units)
        if not monitor:
            return Assessment(judged, events, version, unjudged)
        detectable = {name: one for name, one in monitor.detectable().items() if name not in left_out}
        trends = [one for one in monitor.trends() if one.channel not in left_out]
        return Assessment(judged, events, version, unjudged, detectable, trends)

    def close(self, incident_id: str, time_s: float) -> list[Incident]:
        """Close an incident at a person's word. The same change raises no other, but a further one does.

        Returns what was closed, which the next verdict reports too.
        """
        return self._memory.close(incident_id, time_s)

    def continue_as(self, incident: Incident, earlier: Incident) -> Incident:
        """Take an incident that was just raised for an earlier one, of which this judge has no memory."""
        return self._memory.continue_as(incident, earlier)

    def rebaseline(self, time_s: float, channels: Sequence[str] = ()) -> list[Incident]:
        """Give up what is known of these channels, or of all, until a bundle has learnt from later rows."""
        memory = self._memory
        memory.rebaselined_s |= dict.fromkeys(channels or [EVERY_CHANNEL], time_s)
        names = channels or [*self._channels, *(name for one in memory.open for name in one.channels)]
        closed = memory.changes.forget(names, time_s)
        memory.unreported += closed
        for name in names:
            memory.thermometers.blamed.pop(name, None)
        if self._monitor:
            self._monitor.lookback.blank(self._left_out())
        lasting = [one for episodes in memory.episodes for one in episodes.incidents.values()]
        concerned = [one for one in lasting if set(names) & set(one.channels)]
        closed += [one for incident in concerned for one in memory.close(incident.id, time_s)]
        return [one for one in closed if one.kind != IncidentKind.NOTICE]

    def memory(self) -> dict[str, Any]:
        """All that the next judge needs besides the past rows. Its size does not grow with time."""
        return replace(self._memory, monitor=self._monitor.snapshot() if self._monitor else None).dump()

    def _judge_in_parts(self, table: Table, conformed: Table) -> tuple[Table, list[Event]]:
        """Only the result takes memory for every row."""
        size = max(_VALUES_AT_ONCE // (1 + len(table.numbers)), _FEWEST_ROWS_AT_ONCE)
        numbers: dict[str, Floats] = defaultdict(lambda: np.empty(len(table)))
        texts: dict[str, Texts] = defaultdict(lambda: np.full(len(table), "", object))
        events: list[Event] = []
        for start in range(0, len(table), size):
            rows = slice(start, start + size)
            own_numbers, own_texts, own_events = self._judge_part(table.rows(rows), conformed.rows(rows))
            for name, values in own_numbers.items():
                numbers[name][rows] = values
            for name, words in own_texts.items():
                texts[name][rows] = words
            events += [(start + row, incident) for row, incident in own_events]
        return Table(table.time_s, numbers, dict(texts)), events

    def _judge_part(
        self, table: Table, conformed: Table
    ) -> tuple[dict[str, Floats], dict[str, Texts], list[Event]]:
        """The derived columns, those of the state and the faults, and the events."""
        memory, was_open, works = self._memory, self.open_incidents, self._in_works(table.time_s)
        events, memory.unreported = [(0, incident) for incident in memory.unreported], []
        monitored, learning = self._monitored(without_absurd_temperatures(conformed, self._known()), works)
        screened = monitored.screened
        conditions = faults(screened, list(memory.faults.running), ~works, self._wording)
        lasting, fault_events = memory.faults.update(table.time_s, conditions)
        events += monitored.events + fault_events + self._breaches(table, screened.table, works)
        events = sorted(events + self._vanished(conformed, ~works & ~learning), key=lambda event: event[0])
        faulty = np.any([lasting & ~works, *(condition.bad for condition in conditions)], axis=0)
        alarm, unverified = _in_alarm(was_open, events, len(table)), ~monitored.judged.any(axis=1)
        states = np.argmax([alarm, faulty, learning & ~works, unverified, np.ones_like(alarm)], axis=0)
        marks = {name: text for name, text in screened.table.texts.items() if name.endswith(FAULT)}
        return monitored.columns, {STATE: _STATES[states], **marks}, events

    def _resume(self, monitor: Monitor, past: Table) -> None:
        memory, limits = self._memory, monitor.limits
        past = _since_rebaselines(past, memory.rebaselined_s)
        if memory.monitor and memory.monitor.fingerprint == monitor.state.fingerprint:
            monitor.restore(memory.monitor, past, self._in_works(past.time_s))
            return
        blamed = memory.thermometers.blamed
        for name, jump in list(blamed.items()):
            if jump.time_s < limits.start_s or name not in monitor.thermometers:
                del blamed[name]
        memory.thermometers.suspect = None
        take_over(monitor, memory.changes, past, self._in_works(past.time_s), self._left_out())
        if len(past):
            memory.latest_s = max(memory.latest_s or -np.inf, float(past.time_s[-1]))

    def _conformed(self, table: Table) -> tuple[Table, list[str]]:
        """The table in the bundle's units, and the channels that had to be left out for theirs."""
        other_units = self._bundle.inconvertible(table) if self._bundle else []
        if self._bundle:
            kept = {name: column for name, column in table.numbers.items() if name not in other_units}
            table = self._bundle.conformed(replace(table, numbers=kept) if other_units else table)
        self._channels |= {name: table.channels[name] for name in table.numbers}
        if self._monitor:
            self._monitor.chart.importance.update_least_changes(self._channels)
        return table, other_units

    def _monitored(self, table: Table, works: Mask) -> tuple[MonitorOutput, Mask]:
        """Also gives the rows that are learnt from. A clock that steps back makes no row one of them."""
        memory, monitor = self._memory, self._monitor
        clock_s = np.maximum.accumulate(np.append(memory.latest_s or -np.inf, table.time_s))
        memory.latest_s = float(clock_s[-1])
        if not monitor:
            return MonitorOutput(Screened(table), np.zeros((len(table), 1), bool), {}, []), np.ones(
                len(table), bool
            )
        limits, left_out = monitor.limits, self._left_out()
        monitored = monitor.process(table, works, clock_s, left_out)
        inside = (clock_s[1:] >= limits.start_s) & (clock_s[1:] <= limits.end_s)
        return monitored, inside | set(limits.targets).issubset(left_out)

    def _vanished(self, table: Table, counted: Mask) -> list[Event]:
        if not self._monitor:
            return []
        lost_modes, episodes, left_out = self._monitor.lost_modes, self._memory.vanished, self._left_out()
        wanted = np.array([name not in left_out for name in lost_modes.modes], bool)
        conditions = lost_modes.conditions(self._monitor.state.lost_modes, table, counted[:, None] & wanted)
        return episodes.update(table.time_s, conditions)[1]

    def _breaches(self, given: Table, screened: Table, works: Mask) -> list[Event]:
        """A fixed limit is in the unit that its channel comes in."""
        episodes, conditions = self._memory.breaches, []
        for limit in dict.fromkeys(self._alarms.limits):
            name = limit.channel
            values = given.source_column(name) if name in given.numbers else np.full(len(given), np.nan)
            values = np.where(works | np.isnan(trusted(screened, name)), np.nan, values)
            wording = replace(
                self._wording,
                channels={name: given.channels[name].at_source()} if name in given.numbers else {},
            )
            conditions.append(breach(self._memory.last_day, limit, given.time_s, values, wording))
        lifted = [
            episodes.running.pop(key) for key in set(episodes.running) - {one.key for one in conditions}
        ]
        closed = [
            one for episode in lifted for one in episodes.close(episode.incident_id, float(given.time_s[0]))
        ]
        return [(0, incident) for incident in closed] + episodes.update(given.time_s, conditions)[1]

    def _in_works(self, time_s: Floats) -> Mask:
        return np.any(
            [np.zeros(len(time_s), bool), *(works.contains(time_s) for works in self._works)], axis=0
        )

    def _known(self) -> Collection[str]:
        return self._bundle.manifest.ranges if self._bundle else ()

    def _left_out(self) -> list[str]:
        """The channels given up since the bundle's baseline."""
        if not self._monitor:
            return []
        limits = self._monitor.limits
        names = [name for name, at_s in self._memory.rebaselined_s.items() if at_s >= limits.end_s]
        return list(limits.targets) if EVERY_CHANNEL in names else names


def assess(
    table: Table,
    bundle: Bundle,
    alarms: AlarmSettings | None = None,
    sensors: Sequence[SensorSettings] = (),
) -> Assessment:
    """Judge a history as a gateway with this bundle would have."""
    alarms = alarms or AlarmSettings()
    bundle.check_channels(table.numbers)
    bundle.conformed(table.rows(slice(0)))  # raises if a unit cannot be converted
    for limit in alarms.limits:
        if limit.channel not in table.numbers:
            raise InputError(f"A fixed limit is set on {limit.channel!r}, and the table has no such column.")
    return Judge(bundle, alarms, sensors=sensors).judge(table)


def _since_rebaselines(past: Table, rebaselined_s: Mapping[str, float]) -> Table:
    """Without the values that a channel gave before it was given up."""
    past = past.rows(past.time_s >= rebaselined_s.get(EVERY_CHANNEL, -np.inf))
    named = [(name, at_s) for name, at_s in rebaselined_s.items() if name in past.numbers]
    return past.with_numbers(
        {name: np.where(past.time_s < at_s, np.nan, past.column(name)) for name, at_s in named}
    )


def _in_alarm(before: Sequence[Incident], events: Sequence[Event], rows: int) -> Mask:
    """The rows at which an incident of the structure was open."""
    kind = IncidentKind.STRUCTURE
    is_open, ids = np.empty(rows, bool), {incident.id for incident in before if incident.kind == kind}
    is_open[:] = bool(ids)
    for row, incident in events:
        if incident.kind == kind and (incident.id in ids) == (incident.closed_s is not None):
            ids ^= {incident.id}
            is_open[row:] = bool(ids)
    return is_open

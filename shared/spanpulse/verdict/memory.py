"""All that a judge carries from one row to the next, and its stored form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import TypeAdapter

from spanpulse.errors import InputError
from spanpulse.incidents import Incident
from spanpulse.verdict.alarms.episodes import Episodes
from spanpulse.verdict.alarms.open_changes import ChangeState
from spanpulse.verdict.detection.thermometers import ThermometerState
from spanpulse.verdict.migration import from_format_1
from spanpulse.verdict.monitor import MonitorState
from spanpulse.verdict.stored import Array

FORMAT_VERSION = 2
EVERY_CHANNEL = ""


@dataclass
class JudgeMemory:
    """Only ``monitor`` belongs to one bundle. The latest row came at ``latest_s``.

    ``unreported`` were closed by people since then. ``last_day`` holds, by fixed limit, the times and the
    values that its daily change needs.
    """

    changes: ChangeState = field(default_factory=ChangeState)
    thermometers: ThermometerState = field(default_factory=ThermometerState)
    faults: Episodes = field(default_factory=Episodes)
    breaches: Episodes = field(default_factory=Episodes)
    vanished: Episodes = field(default_factory=Episodes)
    unreported: list[Incident] = field(default_factory=list)
    rebaselined_s: dict[str, float] = field(default_factory=dict)
    last_day: dict[str, Array] = field(default_factory=dict)
    latest_s: float | None = None
    monitor: MonitorState | None = None

    @classmethod
    def load(cls, stored: Mapping[str, Any] | None) -> JudgeMemory:
        if not stored:
            return cls()
        version = stored.get("format_version")
        if version not in (1, FORMAT_VERSION):
            raise InputError("The verdict's memory was written by a newer Spanpulse; install that version.")
        return _MEMORY.validate_python(from_format_1(stored) if version == 1 else stored)

    def dump(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **_MEMORY.dump_python(self, mode="json", by_alias=True)}

    @property
    def episodes(self) -> tuple[Episodes, ...]:
        return self.vanished, self.breaches, self.faults

    @property
    def open(self) -> list[Incident]:
        """Incidents and notices alike."""
        lasting = [incident for episodes in self.episodes for incident in episodes.incidents.values()]
        return [*self.changes.incidents, *lasting, *self.changes.notices]

    def close(self, incident_id: str, time_s: float) -> list[Incident]:
        """Never before it was raised, whatever the clock of the person who closed it says."""
        time_s = max([time_s, *(one.raised_s for one in self.open if one.id == incident_id)])
        closed = [one for episodes in self.episodes for one in episodes.close(incident_id, time_s)]
        closed += self.changes.close(incident_id, time_s)
        self.unreported += closed
        return closed

    def continue_as(self, incident: Incident, earlier: Incident) -> Incident:
        """Give an open incident the identity and the beginning of an earlier one."""
        merged = replace(incident, id=earlier.id, raised_s=earlier.raised_s, onset_s=earlier.onset_s)
        self.changes.incidents = [merged if one.id == incident.id else one for one in self.changes.incidents]
        for episodes in self.episodes:
            if episodes.incidents.pop(incident.id, None):
                episodes.incidents[merged.id] = merged
            for episode in episodes.running.values():
                if episode.incident_id == incident.id:
                    episode.incident_id = merged.id
        return merged


_MEMORY = TypeAdapter(JudgeMemory)

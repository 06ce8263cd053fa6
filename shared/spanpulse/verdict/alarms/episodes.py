"""Incidents that last as long as a plain condition does: a fault, a missing mode, a fixed limit crossed."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.incidents import Event, Incident, IncidentKind
from spanpulse.verdict.tuning import CLEAR_S, ROWS_TO_RAISE, TOGETHER_S


def incident_id(kind: IncidentKind, raised_s: float, cause: str = "") -> str:
    stamp = datetime.fromtimestamp(raised_s, UTC).strftime("%Y%m%d-%H%M%S")
    return f"{kind}-{stamp}" + (f"-{zlib.crc32(cause.encode()) % 0x10000:04x}" if cause else "")


@dataclass(frozen=True)
class FaultCondition:
    """What is wrong with a channel, by row. A row with no value is neither ``bad`` nor ``good``.

    ``describe`` takes the row that raises the incident and the time of the first bad one. It gives the
    incident, and its cause: conditions that begin together with one cause share an incident. A row that is
    ``too_soon`` raises none.
    """

    key: str
    bad: Mask
    good: Mask
    describe: Callable[[int, float], tuple[Incident, str]]
    too_soon: Mask | None = None


@dataclass
class Episode:
    """A stretch of bad rows. It ends after a clear day, so a fault that flickers is one incident."""

    first_s: float
    last_s: float
    in_a_row: int = 0
    raised: bool = False
    incident_id: str = ""
    cause: str = ""


@dataclass
class Episodes:
    """The episodes under way, by their condition's key, and their open incidents, by id."""

    running: dict[str, Episode] = field(default_factory=dict)
    incidents: dict[str, Incident] = field(default_factory=dict)

    def update(self, time_s: Floats, conditions: Iterable[FaultCondition]) -> tuple[Mask, list[Event]]:
        """The rows at which a raised episode had not yet had a good row, and the incidents' events."""
        lasting, transitions = np.zeros(len(time_s), bool), []
        members = [episode for episode in self.running.values() if episode.raised]
        for condition in conditions:
            if condition.key in self.running or condition.bad.any():
                transitions += [(*turn, condition) for turn in self._transitions(time_s, condition, lasting)]
        events = []
        for row, begins, episode, condition in sorted(transitions, key=lambda turn: (*turn[:2], turn[3].key)):
            if begins:
                events.append((row, self._begin(episode, *condition.describe(row, episode.first_s), members)))
                members.append(episode)
            else:
                members = [other for other in members if other is not episode]
                if all(other.incident_id != episode.incident_id for other in members):
                    events += [
                        (row, closed) for closed in self.close(episode.incident_id, float(time_s[row]))
                    ]
        return lasting, events

    def close(self, incident_id: str, time_s: float) -> list[Incident]:
        """Its episodes run on, and raise nothing more until they have ended."""
        incident = self.incidents.pop(incident_id, None)
        return [replace(incident, closed_s=time_s)] if incident else []

    def _transitions(
        self, time_s: Floats, condition: FaultCondition, lasting: Mask
    ) -> list[tuple[int, bool, Episode]]:
        episode, transitions = self.running.pop(condition.key, None), []
        too_soon = np.zeros(len(time_s), bool) if condition.too_soon is None else condition.too_soon
        for row, (now_s, bad, good) in enumerate(
            zip(time_s.tolist(), condition.bad, condition.good, strict=True)
        ):
            if bad:
                episode = episode or Episode(now_s, now_s)
                episode.last_s, episode.in_a_row = now_s, episode.in_a_row + 1
                if episode.in_a_row >= ROWS_TO_RAISE and not (episode.raised or too_soon[row]):
                    episode.raised = True
                    transitions.append((row, True, episode))
            elif good and episode:
                episode.in_a_row = 0
                if not episode.raised or abs(now_s - episode.last_s) >= CLEAR_S:
                    transitions += [(row, False, episode)] * episode.raised
                    episode = None
            if episode and episode.raised and episode.in_a_row:
                lasting[row] = True
        if episode:
            self.running[condition.key] = episode
        return transitions

    def _begin(self, episode: Episode, incident: Incident, cause: str, members: list[Episode]) -> Incident:
        for other in members:
            shared = self.incidents.get(other.incident_id)
            if shared and other.cause == cause and abs(shared.onset_s - incident.onset_s) <= TOGETHER_S:
                more = [name for name in incident.channels if name not in shared.channels]
                incident = replace(shared, channels=(*shared.channels, *more))
                break
        episode.incident_id, episode.cause = incident.id, cause
        self.incidents[incident.id] = incident
        return incident

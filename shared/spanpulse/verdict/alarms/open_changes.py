"""The changes that are known, with their incidents and notices. This part of the memory outlasts a bundle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

from spanpulse.incidents import Incident
from spanpulse.verdict.detection.importance import Stage
from spanpulse.verdict.stored import stored_as


@dataclass(frozen=True)
class Movement:
    """Findings in one direction without a pause. A quiet gauge shows a steady ramp as many small ones.

    ``slopes`` are the views' from before it, and it is ``lasting`` once it has gone into them.
    """

    since_s: float
    direction: float
    slopes: tuple[float, ...]
    lasting: bool = False


@dataclass
class Change:
    """A target's certain change since ``began_s``, as the filter's level less its anchor.

    ``drift`` marks one that counts from the approved reference. ``peak`` is its largest sure size, and
    ``gone_s`` is since when it has been gone.
    One that is in no incident has a ``notice``, whose size also holds the ``earlier`` stages.
    """

    began_s: float
    stage: Stage
    size: float = 0.0
    std: float = 0.0
    peak: float = 0.0
    peak_std: float = 0.0
    view: int = 0
    drift: bool = False
    gone_s: float | None = None
    earlier: float = 0.0
    notice: Incident | None = None
    movement: Movement | None = None


@dataclass(frozen=True)
class Accepted:
    """A change that a person has accepted as the new healthy level. Format 1 did not keep its onset."""

    target: str
    began_s: float | None
    size: float


@dataclass
class ChangeState:
    """``changes`` is by target, and ``incidents`` holds the open ones.

    ``passed`` has each target's largest change that soon went by itself. ``moving`` is whether, at the latest
    review, a change had moved within a day or was waiting for the weather to pass.
    """

    changes: dict[str, Change] = field(default_factory=dict)
    incidents: list[Incident] = field(default_factory=list)
    accepted: list[Accepted] = field(default_factory=list)
    drift_notices: dict[str, Incident] = field(default_factory=dict)
    drift_reported_s: Annotated[dict[str, float], stored_as("drift_told_s")] = field(default_factory=dict)
    passed: dict[str, float] = field(default_factory=dict)
    reviewed_s: float = 0.0
    moving: bool = False

    @property
    def notices(self) -> list[Incident]:
        return [*(one.notice for one in self.changes.values() if one.notice), *self.drift_notices.values()]

    def is_paged(self, target: str) -> bool:
        return any(target in incident.channels for incident in self.incidents)

    def close(self, wanted_id: str, time_s: float) -> list[Incident]:
        """At a person's word. What no other incident covers is accepted."""
        closed = [replace(one, closed_s=time_s) for one in self.incidents if one.id == wanted_id]
        self.incidents = [one for one in self.incidents if one.id != wanted_id]
        for name in (name for incident in closed for name in incident.channels):
            if not self.is_paged(name) and (change := self.changes.pop(name, None)):
                began_s = change.stage.seen_s if change.drift else change.began_s
                self.accepted.append(Accepted(name, began_s, change.size))
        return closed

    def forget(self, targets: Sequence[str], time_s: float) -> list[Incident]:
        """Drop all that is known of these targets. An incident stays open for its other channels."""
        closed = [one for one in self.notices if one.channels[0] in targets]
        closed += [one for one in self.incidents if set(one.channels) <= set(targets)]
        self.incidents = [
            replace(one, channels=tuple(name for name in one.channels if name not in targets))
            for one in self.incidents
            if one not in closed
        ]
        self.accepted = [one for one in self.accepted if one.target not in targets]
        for name in targets:
            self.changes.pop(name, None)
            self.drift_notices.pop(name, None)
        return [replace(one, closed_s=max(time_s, one.raised_s)) for one in closed]

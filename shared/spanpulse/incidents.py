"""What a verdict says."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum

from spanpulse.observation import Fault
from spanpulse.times import DAY_S, readable


class State(StrEnum):
    """An observation's state is the first of these that applies."""

    ALARM = "alarm"
    INSTRUMENT = "instrument"
    LEARNING = "learning"
    UNVERIFIED = "unverified"
    NORMAL = "normal"


class IncidentKind(StrEnum):
    """A notice is a change that is certain but too small to page anyone. It has no effect on the state."""

    STRUCTURE = "structure"
    INSTRUMENT = "instrument"
    NOTICE = "notice"


@dataclass(frozen=True)
class Incident:
    """One change. ``channels`` has the most affected first, and ``size`` is that one's, in its own unit.

    ``places`` are the channels at which mode shapes have changed, the clearest first.
    """

    id: str
    kind: IncidentKind
    raised_s: float
    onset_s: float
    channels: tuple[str, ...]
    evidence: str
    size: float | None = None
    size_std: float | None = None
    closed_s: float | None = None
    places: tuple[str, ...] = ()

    @property
    def raised(self) -> datetime:
        return datetime.fromtimestamp(self.raised_s, UTC)

    @property
    def onset(self) -> datetime:
        return datetime.fromtimestamp(self.onset_s, UTC)

    @property
    def closed(self) -> datetime | None:
        return None if self.closed_s is None else datetime.fromtimestamp(self.closed_s, UTC)

    def __repr__(self) -> str:
        return f"<Incident: {self.kind}, raised {readable(self.raised_s)}. {self.evidence}>"


Event = tuple[int, Incident]
"""A row, and an incident or a notice that it raised, revised or closed."""


@dataclass(frozen=True)
class NotJudged:
    """A measured channel that the verdict says nothing about. ``reason`` is a clause, as "it is frozen"."""

    channel: str
    reason: str


@dataclass(frozen=True)
class Detectable:
    """The smallest steps that would raise an incident 19 times in 20, in the channel's unit.

    ``day`` is caught within ``day_s`` and ``month`` within ``month_s``. Those are a day and 30 days, unless
    the rows are too far apart for that.
    """

    day: float
    month: float
    day_s: float = DAY_S
    month_s: float = 30 * DAY_S


@dataclass(frozen=True)
class Trend:
    """A channel's slow movement, without the weather, in its own unit.

    ``per_year`` leaves steps out. ``total`` is the whole change from the approved reference, with them.
    ``acceleration`` is the change of ``per_year`` in a year. At the present rate the channel reaches
    ``limit``, a total that raises an incident, at the time ``limit_s``. That time is None
    unless the rate is clear. While it is ``too_early``, the rate and its spread are mostly the prior's.
    """

    channel: str
    per_year: float
    per_year_std: float
    total: float
    acceleration: float | None = None
    acceleration_std: float | None = None
    limit: float | None = None
    limit_s: float | None = None
    too_early: bool = False

    @property
    def speeding_up(self) -> bool:
        if self.acceleration is None or self.acceleration_std is None:
            return False
        return self.acceleration * self.per_year > 0 and abs(self.acceleration) > 2 * self.acceleration_std


@dataclass(frozen=True)
class Verdict:
    """The judgement of one observation.

    ``values`` holds the derived columns (expected values, residuals, spreads, score, proxies), and
    ``incidents`` and ``notices`` those that this observation raised, revised or closed.
    """

    time_s: float
    state: State
    bundle_version: int | None = None
    values: Mapping[str, float] = field(default_factory=dict)
    faults: Mapping[str, Fault] = field(default_factory=dict)
    incidents: tuple[Incident, ...] = ()
    notices: tuple[Incident, ...] = ()
    not_judged: tuple[NotJudged, ...] = ()
    trends: tuple[Trend, ...] = ()
    detectable: Mapping[str, Detectable] = field(default_factory=dict)

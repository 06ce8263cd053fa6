"""What a gateway has to tell: each message is committed to its journal, and goes from there to InfluxDB."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from spanpulse.channels import Channel
from spanpulse.incidents import Detectable, Incident, NotJudged, State, Trend, Verdict
from spanpulse.observation import Fault, Observation
from spanpulse.times import Period

DATING = "dating"


@dataclass(frozen=True)
class JudgedObservation:
    """An observation with its verdict. ``values`` holds the measured columns and the derived ones.

    ``dating`` is empty unless the gateway's clock was unsynchronised, or had just stepped.
    """

    time_s: float
    state: State
    values: Mapping[str, float] = field(default_factory=dict)
    faults: Mapping[str, Fault] = field(default_factory=dict)
    bundle_version: int | None = None
    dating: str = ""

    @classmethod
    def of(cls, observation: Observation, verdict: Verdict, dating: str = "") -> JudgedObservation:
        values = {**observation.values, **verdict.values}
        return cls(
            observation.time_s,
            verdict.state,
            {name: float(value) for name, value in values.items() if math.isfinite(value)},
            {**observation.faults, **verdict.faults},
            verdict.bundle_version,
            dating,
        )


@dataclass(frozen=True)
class VerdictReport:
    """What stands beside the state of the observation at ``time_s``. It holds until the next report."""

    time_s: float
    bundle_version: int | None = None
    not_judged: tuple[NotJudged, ...] = ()
    detectable: Mapping[str, Detectable] = field(default_factory=dict)
    trends: tuple[Trend, ...] = ()


@dataclass(frozen=True)
class EventReport:
    """An impact or earthquake. ``peaks`` is by channel, in m/s², and ``file`` names its raw samples."""

    time_s: float
    peaks: Mapping[str, float]
    duration_s: float = 0.0
    file: str = ""
    date_trusted: bool = True
    ongoing: bool = False

    @property
    def channel(self) -> str:
        """The channel that was shaken most."""
        return max(self.peaks, key=self.peaks.__getitem__, default="")

    @property
    def peak(self) -> float:
        return self.peaks.get(self.channel, 0.0)


@dataclass(frozen=True)
class SensorReport:
    """No ``problem`` means working. ``rate_hz`` is as measured; the counts run from the agent's start.

    ``dropped`` counts its data that came too late, misdated or unreadable, and were not judged.
    """

    problem: str = ""
    rate_hz: float | None = None
    gaps: int = 0
    restarts: int = 0
    dropped: int = 0


@dataclass(frozen=True)
class Checkpoint:
    """The agent's ``memory`` after the observation at ``time_s``, packed, for a new card."""

    time_s: float
    memory: str


@dataclass(frozen=True)
class RowCount:
    """How many observations there are from ``first_s`` to ``last_s``."""

    rows: int = 0
    first_s: float | None = None
    last_s: float | None = None

    @property
    def period(self) -> Period:
        return Period(self.first_s or 0, self.last_s or 0)


@dataclass(frozen=True)
class JournalReport:
    """What the server should hold: the rows ``delivered``, and those ``inherited`` from earlier cards.

    A new journal has ``withheld_until_s`` set while it waits to be told of the latter. ``refilled`` is the
    serial of the last refill that it began.
    """

    id: str
    delivered: RowCount = RowCount()
    inherited: RowCount = RowCount()
    withheld_until_s: float | None = None
    refilled: int = 0


@dataclass(frozen=True)
class TrustedRoot:
    """The newest signing root that a gateway has accepted, with the ids of the keys that it names."""

    version: int
    root_key: str
    online_key: str


@dataclass(frozen=True)
class Heartbeat:
    """The gateway's own health, dated by its clock even where the sensors are simulated.

    ``backlog`` counts the messages that wait for upload, and ``refused`` those that the server rejected.
    The counts of what was dropped cover the journal's whole life. ``problems`` are sentences for people.
    ``channels`` describes the columns as they are stored; a heartbeat of format 1 has only their ``units``.

    The rest lets a restored server find what it has lost. ``highest_bundle`` is the highest version that was
    ever installed, ``forgotten_orders`` are those that the server's latest release lacked, and ``told`` has
    the keys of its latest notifications.
    """

    time_s: float
    interval_s: float = 300.0
    running: bool = True
    software: str = ""
    uptime_s: float = 0.0
    last_window_s: float | None = None
    bundle_version: int | None = None
    orders_serial: int = 0
    update_problem: str = ""
    clock_trusted: bool = True
    clock_steps: int = 0
    missed_windows: int = 0
    sensors: Mapping[str, SensorReport] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    channels: Mapping[str, Channel] = field(default_factory=dict)
    backlog: int = 0
    refused: int = 0
    dropped_raw: int = 0
    dropped_messages: int = 0
    journal_rescues: int = 0
    disk_free_mb: float = 0.0
    memory_mb: float = 0.0
    cpu_percent: float = 0.0
    problems: tuple[str, ...] = ()
    orders_format: int = 1
    settings_problem: str = ""
    settings_differences: tuple[str, ...] = ()
    journal: JournalReport | None = None
    root: TrustedRoot | None = None
    highest_bundle: int = 0
    bundle_hash: str = ""
    forgotten_orders: Mapping[str, Any] = field(default_factory=dict)
    told: list[str] = field(default_factory=list)


Message = JudgedObservation | VerdictReport | Incident | EventReport | Heartbeat | Checkpoint

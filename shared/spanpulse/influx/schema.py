"""The names in InfluxDB, defined once. ``docs/reference/influxdb.md`` describes them for Grafana users.

An observation's fields are the columns of ``spanpulse.columns``. The other measurements' fields are the
attributes of their message or summary, and the few named here.
"""

from dataclasses import dataclass

from spanpulse.incidents import State

VERSION = 2
"""Version 2 only adds measurements and fields, so points of version 1 are read as they are."""

# Measurements in a structure's own database
OBSERVATION = "observation"
VERDICT = "verdict"
TREND = "trend"
INCIDENT = "incident"
NOTICE = "notice"
EVENT = "event"
HEARTBEAT = "heartbeat"
CHECKPOINT = "checkpoint"
SENSOR = "sensor"
MODEL = "model"
DECISION = "decision"
DESCRIPTION = "channel"

# The measurement of the fleet's database, which ``spanpulse serve`` fills
STRUCTURE = "structure"

# Tags
ID = "id"
SENSOR_NAME = "sensor"
CHANNEL_NAME = "name"
QUANTITY = "quantity"
TARGET = "target"
VIEW = "view"

# Fields
SCHEMA_VERSION = "schema_version"
LEVEL = "level"
DOCUMENT = "json"
OPEN = "open"
NOT_JUDGED = "not_judged"
SPEEDING_UP = "speeding_up"
PEAK = "peak"
CHANNEL = "channel"
WORKING = "working"
TAKEN = "taken_s"
PARTS = "parts"
PART = "part_{}"

SILENT = "silent"
LEVELS: dict[str, int] = {
    State.NORMAL: 0,
    State.LEARNING: 1,
    State.UNVERIFIED: 2,
    State.INSTRUMENT: 3,
    SILENT: 4,
    State.ALARM: 5,
}
"""States as numbers that rise with urgency, so that ``max(level)`` over any interval hides no alarm."""


@dataclass(frozen=True)
class StructureSummary:
    """A structure's line in the fleet's worklist. ``state`` is a ``State`` or ``SILENT``; rank 1 is first."""

    time_s: float
    id: str
    name: str
    state: str
    rank: int = 0
    reason: str = ""
    open_incidents: int = 0
    unacknowledged: int = 0
    last_seen_s: float | None = None
    bundle_version: int | None = None
    backlog: int | None = None


@dataclass(frozen=True)
class DecisionSummary:
    """An entry of the logbook, such as the acknowledgement of an ``incident``."""

    time_s: float
    id: str
    kind: str
    by: str
    action: str
    note: str = ""
    incident: str | None = None
    cause: str | None = None


@dataclass(frozen=True)
class ModelSummary:
    """How well a published bundle predicts one target in one view. Sizes are in the target's unit."""

    time_s: float
    target: str
    view: str
    bundle_version: int
    model: str
    held_out_error: float | None = None
    variance_removed: float | None = None
    detectable_in_day: float | None = None
    detectable_in_month: float | None = None

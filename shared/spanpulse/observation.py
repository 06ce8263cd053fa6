"""An observation: what one window says of the structure."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Fault(StrEnum):
    """Why a channel cannot be believed."""

    DEAD = "dead"
    FROZEN = "frozen"
    CLIPPED = "clipped"
    NOISY = "noisy"
    IMPOSSIBLE = "impossible"
    GAPS = "gaps"
    CLOCK = "clock"
    JUMPED = "jumped"
    UNMEASURED = "unmeasured"  # a fixed limit names it, and no sensor has ever given it


@dataclass(frozen=True)
class Observation:
    """Finite values by column name (see ``spanpulse.columns``), dated by the window's start.

    What was not measured is absent. ``faults`` holds what the gateway found in the raw samples: by sensor
    channel, and by mode too where a fault spoils the frequencies themselves, as a wrong clock does.
    """

    time_s: float
    values: Mapping[str, float]
    faults: Mapping[str, Fault] = field(default_factory=dict)

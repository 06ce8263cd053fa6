"""What the acquisition hands to the agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from spanpulse.channels import Channel
from spanpulse.exchange.messages import SensorReport
from spanpulse.observation import Fault
from spanpulse.record import Record


@dataclass(frozen=True)
class Window:
    """All channels over one stretch of time. ``missing`` has the share of each fast channel lost in gaps.

    ``clock_step_s`` is how far the dating jumped since the window before. ``channels`` describes the means.
    """

    start_s: float
    duration_s: float
    vibration: Record | None = None
    means: dict[str, float] = field(default_factory=dict)
    faults: dict[str, Fault] = field(default_factory=dict)
    missing: dict[str, float] = field(default_factory=dict)
    date_trusted: bool = True
    clock_step_s: float = 0.0
    channels: tuple[Channel, ...] = ()

    @cached_property
    def usable(self) -> Record | None:
        """The vibration with its faulty channels blanked; None if no channel is sound."""
        record = self.vibration
        faulty = [name in self.faults for name in record.channels] if record else []
        if record is None or all(faulty):
            return None
        if not any(faulty):
            return record
        samples = np.where(faulty, np.nan, record.samples)
        return Record(samples, record.rate_hz, record.channels, record.units, record.start_s)


@dataclass(frozen=True)
class Event:
    """An impact or earthquake. ``peaks`` are in m/s², from each channel's level before it.

    One that is ``ongoing`` has the peaks and samples so far, and comes again with the same time.
    """

    time_s: float
    peaks: Mapping[str, float]
    record: Record
    date_trusted: bool = True
    ongoing: bool = False

    @property
    def peak(self) -> float:
        return max(self.peaks.values(), default=0.0)


@dataclass(frozen=True)
class Health:
    """``sampling`` is False only when every sensor's thread hangs, which a restart may cure."""

    sampling: bool
    clock_synchronised: bool
    clock_steps: int
    missed_windows: int
    sensors: Mapping[str, SensorReport]
    warnings: tuple[str, ...] = ()

"""The interface between drivers and the acquisition.

A driver knows its device and nothing else. Scheduling, retries, timing and checks are the acquisition's.
"""

from __future__ import annotations

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from spanpulse.arrays import Floats
from spanpulse.errors import SpanpulseError
from spanpulse.record import Record
from spanpulse.settings.section import Section
from spanpulse.settings.site import Site
from spanpulse.times import Period
from spanpulse_edge.sensors.channel import SensorChannel
from spanpulse_edge.sensors.hardware import Hardware

MOST_MISSING = 0.2
"""The share of a window that may be lost in gaps."""

JudgedTimes = Callable[[Period], Floats]
"""The times of the journal's observations in a period, in order."""


class SensorError(SpanpulseError):
    """A sensor that is absent or answers wrongly. It will be closed and opened again."""


class Glitch(SensorError):
    """One bad answer, after which the device can be asked again. It is reopened only if they go on."""


@dataclass(frozen=True)
class Burst:
    """Samples from a sensor's own clock, as time × channel, which follow those of the last burst.

    They are all that the sensor had taken at some moment between ``asked_s`` and ``answered_s``.
    """

    samples: Floats
    asked_s: float
    answered_s: float


@dataclass(frozen=True)
class Reading:
    """What one poll gave. ``values`` are by channel name; ``lost`` says that samples before it are gone."""

    values: Mapping[str, float] = field(default_factory=dict)
    burst: Burst | None = None
    lost: bool = False


@dataclass(frozen=True)
class Recording:
    """What a sensor has for a stretch of time: its vibration, and each slow channel's readings.

    The channels that are ``not_due`` report less often than this, and are sound though they have no reading.
    """

    vibration: Record | None = None
    readings: Mapping[str, Floats] = field(default_factory=dict)
    not_due: Collection[str] = ()


class Sensor(ABC):
    """``fast`` channels are analysed for modes, and ``slow`` ones are averaged over each window.

    Without ``declares_channels`` they are known only from its data.
    """

    Settings: ClassVar[type[Section]]
    fast: tuple[SensorChannel, ...] = ()
    slow: tuple[SensorChannel, ...] = ()
    declares_channels: bool = True

    def __init__(self, name: str, settings: Any, site: Site, hardware: Hardware) -> None:
        """Touch no device here: it may be unplugged."""
        self.name, self.settings, self.site, self.hardware = name, settings, site, hardware
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """Work out the channels from the settings."""

    def channel_name(self, axis: str) -> str:
        return f"{self.name}_{axis}"


class LiveSensor(Sensor):
    """A device that is read every ``poll_s``. Its methods raise SensorError or OSError when it fails.

    One with fast channels samples at about ``nominal_rate_hz``, ``delay_s`` behind the motion, and wants
    records at ``rate_hz``. After ``silence_s`` or five polls with nothing, it is reopened.
    Where its samples travel with no checksum, ``counts`` has what one count is worth on each fast channel,
    and flipped bits are taken out.
    ``advice`` tells an installer what to look at when it does not answer.
    """

    poll_s: float = 2.0
    silence_s: float = 3.0
    nominal_rate_hz: float = math.nan
    rate_hz: float = math.nan
    delay_s: float = 0.0
    advice: str = "Check its power and wiring."
    wants_own_bus: bool = False
    counts: tuple[float, ...] = ()

    @abstractmethod
    def open(self) -> None:
        """Make sure that it is the right device, and set it up from whatever state it is in."""

    @abstractmethod
    def read(self) -> Reading: ...

    @abstractmethod
    def close(self) -> None:
        """Release the device, even if ``open`` failed or was never called."""

    def self_test(self) -> None:
        """Raise SensorError if the open device fails its own test. It is opened again afterwards."""
        return

    def gravity(self) -> Floats | None:
        """The open device's steady x, y and z in m/s², which show how it is mounted."""
        return None


class RecordedSensor(Sensor):
    """Data that can be asked for by date. Where more may come, it is awaited for ``patience_s``.

    After a start, it may need ``warm_up_s`` to fetch what it has missed. A ``problem`` means that it is not
    working. ``dropped`` counts the data that will never be judged, and ``warning`` says why.
    ``confirms_date`` says that its latest data are of today by the gateway's clock.
    """

    patience_s: float = 0.0
    warm_up_s: float = 0.0
    follows_clock: bool = False
    confirms_date: bool = False
    problem: str = ""
    warning: str = ""
    dropped: int = 0

    def start(self, judged_times: JudgedTimes, stop: threading.Event) -> None:
        """Monitoring begins. Work of its own goes to the clock's ``repeat``, until ``stop``."""
        return

    def reaches(self, time_s: float) -> bool:
        """Whether the data up to this time are in."""
        return any(self.stretches(time_s))

    @abstractmethod
    def stretches(self, after_s: float) -> Iterator[Period]:
        """The unbroken stretches of data that reach past ``after_s``, in order."""

    @abstractmethod
    def recording(self, start_s: float, duration_s: float) -> Recording: ...

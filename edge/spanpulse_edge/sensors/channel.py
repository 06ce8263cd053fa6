"""A sensor's channel: what it measures, and what is known of its readings beforehand."""

import math
from dataclasses import dataclass, replace

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.channels import Channel, Quantity
from spanpulse.guessing import guess_channel, says_temperature
from spanpulse.settings.section import Name, Section
from spanpulse.units import CELSIUS, GRAVITY, convert

ACCELERATION = "m/s²"
ANGLE = "rad"
PER_CENT = "%"

_POSSIBLE_C = (-70.0, 110.0)


@dataclass(frozen=True)
class SensorChannel:
    """A slow channel is impossible beyond ``low`` and ``high``, and a fast one is clipped there.

    ``noise_density`` is the sensor's rated noise, in its unit per √Hz. Without a ``description``, the
    quantity is guessed from the name and the unit.
    """

    name: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    noise_density: float | None = None
    description: Channel | None = None

    @classmethod
    def of(cls, description: Channel) -> "SensorChannel":
        low, high = -math.inf, math.inf
        if description.in_degrees:
            low, high = (convert(celsius, CELSIUS, description.unit) for celsius in _POSSIBLE_C)
        return cls(description.name, description.unit, low, high, description=description)

    def describe(self) -> Channel:
        return self.description or guess_channel(self.name, self.unit)


class ValueSettings(Section):
    """A channel that the site file describes: its source's number × ``scale`` + ``offset``.

    The number ``no_value`` is missing, and a result beyond ``low`` or ``high`` is impossible.
    """

    name: Name
    scale: float = 1.0
    offset: float = 0.0
    unit: str = ""
    no_value: float | None = None
    low: float | None = None
    high: float | None = None

    def scaled(self, raw: Floats | float) -> Floats:
        return np.where(raw == self.no_value, np.nan, raw * self.scale + self.offset)

    def channel(self, full_name: str) -> SensorChannel:
        name = column_name(full_name, self.unit)
        description = guess_channel(self.name, self.unit)
        if description.quantity is Quantity.UNKNOWN:
            description = guess_channel(name, self.unit)
        usual = SensorChannel.of(replace(description, name=name))
        low = usual.low if self.low is None else self.low
        high = usual.high if self.high is None else self.high
        return replace(usual, low=low, high=high)


def column_name(name: str, unit: str) -> str:
    """The column of a temperature says so in its name."""
    in_degrees = guess_channel("", unit).in_degrees
    return f"{name}_temperature" if in_degrees and not says_temperature(name) else name


def temperature(name: str) -> SensorChannel:
    return SensorChannel.of(Channel(name, Quantity.TEMPERATURE, CELSIUS))


def humidity(name: str) -> SensorChannel:
    return SensorChannel(name, PER_CENT, 0.0, 100.0, description=Channel(name, Quantity.HUMIDITY, PER_CENT))


def tilt(name: str) -> SensorChannel:
    return SensorChannel.of(Channel(name, Quantity.TILT, ANGLE))


def acceleration(name: str, range_g: float, noise_g: float) -> SensorChannel:
    """``noise_g`` is per √Hz. Parts saturate a little short of their range."""
    limit = 0.99 * range_g * GRAVITY
    return SensorChannel(name, ACCELERATION, -limit, limit, noise_g * GRAVITY)

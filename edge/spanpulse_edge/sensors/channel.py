"""A sensor's channel: what it measures, and what is known of its readings beforehand."""

import math
from dataclasses import dataclass

from spanpulse.channels import Channel, Quantity
from spanpulse.guessing import guess_channel, says_temperature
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

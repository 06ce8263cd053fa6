"""The description of a channel. It is made once, where data comes in, and travels with the values."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from spanpulse.units import CELSIUS, Dimension, parse_unit, same_unit

CREDIBLE_C = (-70.0, 120.0)  # what the air, or a structure in the sun, can reach


class Role(StrEnum):
    TARGET = "target"  # describes the structure, and is judged
    DRIVER = "driver"  # acts on the structure, and explains the targets
    IGNORED = "ignored"


class Quantity(StrEnum):
    FREQUENCY = "frequency"
    TILT = "tilt"
    STRAIN = "strain"
    DISPLACEMENT = "displacement"
    CRACK = "crack"
    ACCELERATION = "acceleration"
    VELOCITY = "velocity"
    FORCE = "force"
    PORE_PRESSURE = "pore_pressure"  # or the head in a piezometer or well
    TEMPERATURE = "temperature"
    HUMIDITY = "humidity"
    WIND = "wind"
    RAIN = "rain"
    RADIATION = "radiation"
    WATER_LEVEL = "water_level"
    PRESSURE = "pressure"  # of the air
    LOAD = "load"
    HOUSEKEEPING = "housekeeping"  # a logger's battery, signal strength and the like
    DERIVED = "derived"  # computed from other columns, as a residual or a standard error is
    UNKNOWN = "unknown"

    @property
    def role(self) -> Role:
        """The role that such a channel has unless it is given another."""
        if self in (Quantity.HOUSEKEEPING, Quantity.DERIVED):
            return Role.IGNORED
        return Role.DRIVER if self in _ACTIONS else Role.TARGET

    @property
    def words(self) -> str:
        return "unknown quantity" if self is Quantity.UNKNOWN else self.replace("_", " ")


_ACTIONS = {
    Quantity.TEMPERATURE,
    Quantity.HUMIDITY,
    Quantity.WIND,
    Quantity.RAIN,
    Quantity.RADIATION,
    Quantity.WATER_LEVEL,
    Quantity.PRESSURE,
    Quantity.LOAD,
}

LEAST_FREQUENCY_CHANGE = 0.005
"""As a share of the frequency."""

# In SI: about the least that an engineer would go out to look at. Loggers give a tilt in mm/m too.
_LEAST_CHANGES = {
    (Quantity.TILT, Dimension.ANGLE): math.radians(0.02),
    (Quantity.TILT, Dimension.STRAIN): math.radians(0.02),
    (Quantity.STRAIN, Dimension.STRAIN): 20e-6,
    (Quantity.DISPLACEMENT, Dimension.LENGTH): 1e-3,
    (Quantity.CRACK, Dimension.LENGTH): 1e-4,
}


@dataclass(frozen=True)
class Channel:
    """What a column measures, and what is done with it. ``role`` follows from the quantity if left out.

    ``least_change`` is the smallest change worth an incident, in ``unit``, where the user has stated one.
    ``guessed`` names the fields that nobody stated. ``source_unit`` is set where the values were converted,
    as temperatures are to °C.
    """

    name: str
    quantity: Quantity = Quantity.UNKNOWN
    unit: str = ""
    role: Role = None  # type: ignore[assignment]
    label: str = ""
    place: str = ""
    least_change: float | None = None
    guessed: tuple[str, ...] = ()
    source_unit: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "quantity", Quantity(self.quantity))
        object.__setattr__(self, "role", Role(self.role or self.quantity.role))

    @property
    def is_frequency(self) -> bool:
        return self.quantity is Quantity.FREQUENCY

    @property
    def is_temperature(self) -> bool:
        return self.quantity is Quantity.TEMPERATURE

    @property
    def in_degrees(self) -> bool:
        """Whether this is a temperature on a known scale, and not, say, a thermistor's resistance."""
        unit = parse_unit(self.unit) if self.is_temperature else None
        return unit is not None and unit.dimension is Dimension.TEMPERATURE

    @property
    def may_be_frequency(self) -> bool:
        """Caution: what nothing describes may be a frequency, which frost raises with no damage."""
        return self.is_frequency or (self.quantity is Quantity.UNKNOWN and not self.unit)

    @property
    def states_unit(self) -> bool:
        return bool(self.unit) and "unit" not in self.guessed

    @property
    def title(self) -> str:
        """For people: the name, with the label and place where there are any."""
        details = ", ".join(filter(None, [self.label, self.place]))
        return f"{self.name} ({details})" if details else self.name

    @property
    def measures(self) -> str:
        """Such as "tilt in mrad", or "unknown quantity"."""
        if self.unit:
            return f"{self.quantity.words} in {self.unit}"
        return self.quantity.words + ("" if self.quantity is Quantity.UNKNOWN else ", unit unknown")

    def default_least_change(self, level: float) -> float | None:
        """In the channel's unit, for values near ``level``. None if the quantity or the unit is unknown."""
        if self.is_frequency:
            return LEAST_FREQUENCY_CHANGE * abs(level)
        unit = parse_unit(self.unit)
        least = _LEAST_CHANGES.get((self.quantity, unit.dimension)) if unit else None
        return least / unit.scale if least and unit else None

    def in_celsius(self) -> Channel:
        """The description of this temperature's values once they are converted."""
        return replace(self, unit=CELSIUS, source_unit="" if same_unit(self.unit, CELSIUS) else self.unit)

    def at_source(self) -> Channel:
        """The description of the values as they came, before any conversion."""
        return replace(self, unit=self.source_unit, source_unit="") if self.source_unit else self


def by_quantity(channels: Iterable[Channel]) -> str:
    """Such as "f1, f2 (frequency in Hz); pier_x (tilt in mrad)"."""
    groups: dict[str, list[str]] = {}
    for channel in channels:
        groups.setdefault(channel.measures, []).append(channel.name)
    return "; ".join(f"{', '.join(names)} ({measures})" for measures, names in groups.items())

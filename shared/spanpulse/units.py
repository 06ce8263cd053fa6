"""Units as loggers spell them, and conversion between those of one kind."""

from __future__ import annotations

import math
import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import TypeVar

from spanpulse.arrays import Floats

CELSIUS = "°C"
HERTZ = "Hz"
GRAVITY = 9.80665

Values = TypeVar("Values", float, Floats)


class Dimension(StrEnum):
    FREQUENCY = "frequency"
    ANGLE = "angle"
    STRAIN = "strain"
    LENGTH = "length"
    VELOCITY = "velocity"
    ACCELERATION = "acceleration"
    TEMPERATURE = "temperature"
    PRESSURE = "pressure"
    FORCE = "force"


@dataclass(frozen=True)
class Unit:
    """A value in this unit is ``value * scale + offset`` in SI, with temperatures in °C."""

    dimension: Dimension
    scale: float
    offset: float = 0.0


_DEGREE = math.pi / 180
_SCALES = {
    Dimension.FREQUENCY: {"hz 1/s cps": 1, "mhz": 1e-3, "khz": 1e3, "rad/s": 1 / math.tau},
    Dimension.ANGLE: {
        "rad radian radians": 1,
        "mrad": 1e-3,
        "urad microrad microradians": 1e-6,
        "°": _DEGREE,
        "m°": _DEGREE / 1e3,
        "arcmin": _DEGREE / 60,
        "arcsec arcseconds": _DEGREE / 3600,
        "gon": math.pi / 200,
        "mgon": math.pi / 2e5,
    },
    Dimension.STRAIN: {
        "m/m ε strain": 1,
        "mm/m mε ‰": 1e-3,
        "um/m uε ue us ustrain ustr microstrain microstrains ueps uin/in ppm": 1e-6,
    },
    Dimension.LENGTH: {
        "m masl ma.s.l.": 1,
        "cm": 1e-2,
        "mm": 1e-3,
        "um micron microns": 1e-6,
        "in inch inches": 0.0254,
        "ft feet": 0.3048,
    },
    Dimension.VELOCITY: {
        "m/s": 1,
        "cm/s": 1e-2,
        "mm/s": 1e-3,
        "um/s": 1e-6,
        "nm/s": 1e-9,
        "in/s": 0.0254,
        "km/h": 1 / 3.6,
    },
    Dimension.ACCELERATION: {
        "m/s2 m/s/s": 1,
        "cm/s2 cm/s/s gal": 1e-2,
        "mm/s2": 1e-3,
        "mgal": 1e-5,
        "um/s2": 1e-6,
        "nm/s2": 1e-9,
        "g": GRAVITY,
        "mg": GRAVITY / 1e3,
        "ug": GRAVITY / 1e6,
    },
    Dimension.PRESSURE: {"pa": 1, "hpa mbar": 1e2, "kpa": 1e3, "bar": 1e5, "mpa": 1e6, "psi": 6894.757},
    Dimension.FORCE: {"n": 1, "kn": 1e3, "mn": 1e6},
}
_TEMPERATURES = {
    "°c c oc celsius °celsius": Unit(Dimension.TEMPERATURE, 1.0),
    "°f f of fahrenheit °fahrenheit": Unit(Dimension.TEMPERATURE, 1 / 1.8, -32 / 1.8),
    "k °k kelvin": Unit(Dimension.TEMPERATURE, 1.0, -273.15),
}
_UNITS = {
    spelling: Unit(dimension, scale)
    for dimension, scales in _SCALES.items()
    for spellings, scale in scales.items()
    for spelling in spellings.split()
} | {spelling: unit for spellings, unit in _TEMPERATURES.items() for spelling in spellings.split()}


@lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit | None:
    """None for a unit that is not known, such as a vibrating wire's digits."""
    return _UNITS.get(_plain(text))


def same_unit(one: str, other: str) -> bool:
    """True for °C and degC, or for µrad and urad."""
    return (parse_unit(one) or _plain(one)) == (parse_unit(other) or _plain(other))


def convert(values: Values, unit: str, wanted: str) -> Values:
    """Raises ``ValueError`` unless the units are the same, or known and of one dimension."""
    if same_unit(unit, wanted):
        return values
    source, target = parse_unit(unit), parse_unit(wanted)
    if not (source and target and source.dimension == target.dimension):
        raise ValueError(f"{unit!r} cannot be converted to {wanted!r}")
    return (values * source.scale + source.offset - target.offset) / target.scale


def scale(unit: str, wanted: str) -> float:
    """The factor that converts a difference, such as a least change."""
    return convert(1.0, unit, wanted) - convert(0.0, unit, wanted)


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).casefold()
    text = re.sub("deg(rees?)?", "°", text).replace("μ", "u").replace("/sec", "/s")
    return re.sub(r"[\s^*_]", "", text)

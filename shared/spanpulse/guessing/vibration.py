"""Which of a record's channels cannot vibrate, by their names and units."""

import re

from spanpulse.channels import Quantity
from spanpulse.guessing.headers import names_time, words
from spanpulse.guessing.quantities import guess_channel
from spanpulse.units import Dimension, parse_unit

_MOTION_WORD = re.compile(r"acc|accel\w*|beschleunigung|vib\w*|geophone|strain|tilt|displacement|disp")
_HOUSEKEEPING_WORD = re.compile(
    r"batt?(ery)?|vbatt?|supply|rssi|status|flags?|crc|checksum|accuracy|quality|seq|dt"
)
_OTHER_WORD = re.compile(
    r"humidity|rh|gps|latitude|longitude|altitude|satellites|trigger|marker|wind|rain|barometer|mag(net\w*)?"
    r"|compass|lux|counter|gravity|orientation|location|quat\w*|comments?|remarks?"
)
_OTHER_UNIT = re.compile(r"(?i)%(rh)?|hpa|mbar|dbm|[µμu]t|lu?x|km/h")


_CALENDAR_FIELD = re.compile(r"(utc )?(year|month|day|hour|minute|second|nano|valid)")


def is_motion_unit(unit: str) -> bool:
    """Of an accelerometer or a geophone. Wind, too, comes in m/s."""
    known = parse_unit(unit)
    if known and known.dimension is Dimension.VELOCITY:
        return known.scale <= 1e-3
    return bool(known and known.dimension is Dimension.ACCELERATION)


def measures_temperature(name: str, unit: str) -> bool:
    """Stricter than for a table's column, since a record's ``T`` may be the transverse direction."""
    named = any(re.fullmatch(r"temp(erat\w*)?|tmp|tair", word) for word in words(name))
    return guess_channel("", unit).quantity is Quantity.TEMPERATURE or (named and not is_motion_unit(unit))


def cannot_vibrate(name: str, unit: str, file: str = "") -> bool:
    """The ``file``'s name counts only if it is that of a phone's sensor, such as ``Gravity``."""
    parts = words(name)
    if is_motion_unit(unit):
        return False
    if (
        measures_temperature(name, unit)
        or _OTHER_UNIT.fullmatch(unit)
        or any(map(_HOUSEKEEPING_WORD.fullmatch, parts))
    ):
        return True
    if parts in (["location"], ["marker"]) and re.search(r"\d", name):
        return False  # Location 1 is where a sensor stands.
    sensor = file.lower().removesuffix("uncalibrated")
    is_other = any(map(_OTHER_WORD.fullmatch, [*parts, sensor])) or names_time(name)
    is_other = is_other or bool(_CALENDAR_FIELD.fullmatch(" ".join(parts)))
    return is_other and not any(map(_MOTION_WORD.fullmatch, parts))

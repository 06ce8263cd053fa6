"""How hard a structure shook: peaks, RMS values and response spectra."""

from spanpulse.shaking.event import EVENT_HEADERS, Shaking, is_event
from spanpulse.shaking.levels import ACCELERATION_UNIT, LEVEL_HEADERS, Level, level_columns, vibration_levels
from spanpulse.shaking.motion import corner_hz, motion_of, to_acceleration

__all__ = [
    "ACCELERATION_UNIT",
    "EVENT_HEADERS",
    "LEVEL_HEADERS",
    "Level",
    "Shaking",
    "corner_hz",
    "is_event",
    "level_columns",
    "motion_of",
    "to_acceleration",
    "vibration_levels",
]

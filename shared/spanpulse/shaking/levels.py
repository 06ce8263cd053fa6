"""Peak and RMS acceleration and peak velocity, for each channel of a record."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.columns import VIBRATION_PEAK, VIBRATION_PPV, VIBRATION_RMS
from spanpulse.record import Record
from spanpulse.shaking.motion import motion_of

ACCELERATION_UNIT = "m/s²"
LEVEL_HEADERS = ("Channel", "Peak", "RMS", "Unit", "Peak velocity (mm/s)")


@dataclass(frozen=True)
class Level:
    """``peak`` and ``rms`` are of acceleration, or in the channel's own unit if that is not one of motion.

    What cannot be known is None.
    """

    channel: str
    peak: float | None
    rms: float | None
    unit: str
    peak_velocity_m_s: float | None = None

    def cells(self) -> tuple[str, ...]:
        velocity = self.peak_velocity_m_s and 1000 * self.peak_velocity_m_s
        peak, rms, speed = (
            "–" if value is None else f"{value:.3g}" for value in (self.peak, self.rms, velocity)
        )
        return self.channel, peak, rms, self.unit or "not stated", speed


def vibration_levels(record: Record) -> tuple[Level, ...]:
    columns = zip(record.channels, record.units, record.samples.T, strict=True)
    return tuple(_level(name, unit, samples, record.rate_hz) for name, unit, samples in columns)


def _level(name: str, unit: str, samples: Floats, rate_hz: float) -> Level:
    motion = motion_of(np.ascontiguousarray(samples), rate_hz, unit)
    peak, rms = _peak_and_rms(motion.acceleration)
    if motion.velocity is None:
        return Level(name, peak, rms, unit)
    return Level(name, peak, rms, ACCELERATION_UNIT, _peak_and_rms(motion.velocity)[0])


def level_columns(levels: Iterable[Level]) -> dict[str, float]:
    """The levels as the values of an observation."""
    return {
        level.channel + ending: value
        for level in levels
        for ending, value in (
            (VIBRATION_RMS, level.rms),
            (VIBRATION_PEAK, level.peak),
            (VIBRATION_PPV, level.peak_velocity_m_s),
        )
        if value is not None
    }


def _peak_and_rms(values: Floats) -> tuple[float | None, float | None]:
    """To six digits, which is more than a sensor knows, and keeps stored rows short."""
    if not np.isfinite(values.sum()):
        values = values[np.isfinite(values)]
    if not len(values):
        return None, None
    return float(f"{max(values.max(), -values.min()):.6g}"), float(
        f"{np.sqrt(values @ values / len(values)):.6g}"
    )

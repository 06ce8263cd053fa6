"""What emulated chips feel, as functions of steady time, and the imperfect clocks that they sample it by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.record import Record
from spanpulse.simulator import START_S, Bridge
from spanpulse.units import GRAVITY
from spanpulse_edge.sensors.resampling import interpolate

Motion = Callable[[Floats], Floats]
"""Time × (x, y, z) in m/s², gravity included."""

Level = Callable[[float], float]
"""A slow quantity, such as a temperature."""

UPRIGHT = (0.0, 0.0, GRAVITY)


def at_rest(gravity: Sequence[float] = UPRIGHT) -> Motion:
    return lambda time_s: np.tile(np.array(gravity, float), (len(time_s), 1))


def shaken(record: Record, gravity: Sequence[float] = UPRIGHT) -> Motion:
    """Three channels of a record, from steady time zero, and round again at its end."""
    margin = 64
    looped = np.asfortranarray(np.pad(record.samples, ((margin, margin), (0, 0)), mode="wrap"))
    return lambda time_s: (
        gravity + interpolate(looped, margin + time_s % record.duration_s * record.rate_hz, 1)
    )


def tilted(bridge: Bridge, x: int, y: int, start_s: float = START_S) -> Motion:
    """An upright sensor, whose x and y axes rise as two of a bridge's tiltmeters do."""

    def motion(time_s: Floats) -> Floats:
        level = np.sin(bridge.tilts(start_s + time_s)[:, [x, y]])
        return GRAVITY * np.column_stack([level, np.sqrt(1 - np.sum(level**2, axis=1))])

    return motion


def air(bridge: Bridge, start_s: float = START_S) -> Level:
    return lambda time_s: float(bridge.temperature(np.array([start_s + time_s]))[0])


def steady(value: float) -> Level:
    return lambda time_s: value


@dataclass(frozen=True)
class Oscillator:
    """A clock that is fast by the fraction ``error``, and swings by ``drift`` as sun and shade pass."""

    error: float = 0.0
    drift: float = 0.0
    period_s: float = 1800.0

    def ticks(self, after_s: float, count: int, nominal_hz: float) -> Floats:
        roughly_s = after_s + np.arange(count) / (nominal_hz * (1 + self.error))
        speed = 1 + self.error + self.drift * np.sin(2 * np.pi * roughly_s / self.period_s)
        return after_s + np.cumsum(1 / (nominal_hz * speed))

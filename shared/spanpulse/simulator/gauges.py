"""Tiltmeters, strain gauges, bearings and crackmeters as real ones behave on a healthy structure."""

from dataclasses import dataclass

from spanpulse.arrays import Floats
from spanpulse.channels import Channel
from spanpulse.simulator.weather import Climate, daylight, summer, walk, wander
from spanpulse.times import DAY_S, HOUR_S, YEAR_S

_CLOUDS, _OWN_WANDER, _OWN_WALK = 2000, 2001, 2002
_STREAMS = 2  # for each gauge


@dataclass(frozen=True)
class Gauge:
    """A static channel. Sizes are in its own unit.

    It follows the air by ``per_degree`` with the lag ``lag_s``; a negative lag leads the thermometer. That
    sensitivity swings over the year by the share ``seasonal``. ``sun`` is what a clear noon adds. ``wander``
    returns within a day. ``walk`` is the standard deviation that a day adds to a wander which never returns.
    """

    channel: Channel
    level: float = 0.0
    per_degree: float = 0.0
    lag_s: float = 6 * HOUR_S
    seasonal: float = 0.0
    sun: float = 0.0
    wander: float = 0.0
    walk: float = 0.0
    creep_per_year: float = 0.0
    scatter: float = 0.0

    def truth(self, climate: Climate, seed: int, number: int, time_s: Floats, since_s: float) -> Floats:
        """Without the scatter. The walk and the creep count from ``since_s``."""
        air = climate.temperature(seed, time_s - min(self.lag_s, 0), max(self.lag_s, 0))
        thermal = self.per_degree * (1 + self.seasonal * summer(time_s)) * (air - climate.mean)
        clear = (0.6 + 0.4 * wander(seed, _CLOUDS, 2 * DAY_S, time_s)).clip(0, 1)
        returning = self.wander * wander(seed, _OWN_WANDER + _STREAMS * number, DAY_S, time_s)
        lasting = self.walk * walk(seed, _OWN_WALK + _STREAMS * number, time_s, since_s)
        creep = self.creep_per_year * (time_s - since_s) / YEAR_S
        return self.level + thermal + self.sun * clear * daylight(time_s) + returning + lasting + creep

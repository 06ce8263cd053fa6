"""Structures drawn at random, so that nothing is tuned to one bridge."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spanpulse.channels import Channel, Quantity
from spanpulse.simulator.bridge import Bridge, TrueMode
from spanpulse.simulator.gauges import Gauge
from spanpulse.simulator.weather import Climate
from spanpulse.times import DAY_S, HOUR_S


@dataclass(frozen=True)
class _Typical:
    """A kind of gauge, with typical values of the sizes that ``Gauge`` names."""

    unit: str
    per_degree: float
    sun: float
    wander: float
    walk: float
    creep_per_year: float
    scatter: float


# From five road bridges and two rock faces, hourly for ten weeks, after a regression on temperature.
# Ten weeks cannot tell creep from the walk, so the creep is a choice: up to one least change a year.
_TYPICAL = {
    Quantity.TILT: _Typical("°", 0.0009, 0.002, 0.0005, 0.00045, 0.005, 0.0005),
    Quantity.STRAIN: _Typical("µm/m", 1.9, 6.0, 1.4, 1.0, 15.0, 0.65),
    Quantity.DISPLACEMENT: _Typical("mm", 0.1, 0.13, 0.045, 0.024, 0.1, 0.095),
    Quantity.CRACK: _Typical("mm", 0.006, 0.02, 0.004, 0.004, 0.02, 0.002),
}
_SPREAD_OF_GAUGES = 0.5  # the standard deviation of a size's logarithm, from gauge to gauge


def field_bridge(seed: int, gauges_of_each_kind: int = 2, **changes: Any) -> Bridge:
    """A random bridge with what real records show besides: gauges that drift, cold fronts, and rain."""
    bridge, rng = random_bridge(seed), np.random.default_rng([seed, 1])
    climate = replace(bridge.climate, fronts_per_year=6, downpours_per_year=4)
    modes = tuple(replace(mode, when_wet=rng.uniform(-0.015, 0.015)) for mode in bridge.modes)
    gauges = tuple(
        _random_gauge(rng, Channel(f"{quantity}_{number + 1}", quantity, typical.unit), typical)
        for quantity, typical in _TYPICAL.items()
        for number in range(gauges_of_each_kind)
    )
    return replace(replace(bridge, climate=climate, modes=modes, gauges=gauges), **changes)


def random_bridge(seed: int, **changes: Any) -> Bridge:
    """Concrete or steel, with or without asphalt that freezes. ``changes`` set any field of ``Bridge``."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(3, 9))
    frequencies_hz = rng.uniform(0.5, 3) * np.cumprod(np.r_[1, rng.uniform(1.1, 1.6, count - 1)])
    frequencies_hz *= min(1, 22 / frequencies_hz[-1])
    steel, freezes = rng.random() < 0.2, rng.random() < 0.7
    bridge = Bridge(
        seed=seed,
        modes=tuple(_random_mode(rng, float(frequency), steel, freezes) for frequency in frequencies_hz),
        climate=Climate(rng.uniform(8, 15), rng.uniform(7, 12), rng.uniform(2, 6), rng.uniform(2.5, 4)),
        wander=rng.uniform(0.0003, 0.001),
        wander_memory_s=rng.uniform(1, 5) * DAY_S,
        channels=int(rng.integers(4, 13)),
        hum_hz=rng.uniform(10, 45),
        scatter=rng.uniform(0.003, 0.01),
        outliers=rng.uniform(0.002, 0.02),
        missing=rng.uniform(0.05, 0.4),
    )
    return replace(bridge, **changes)


def _random_gauge(rng: np.random.Generator, channel: Channel, typical: _Typical) -> Gauge:
    def size(median: float) -> float:
        return median * rng.lognormal(0, _SPREAD_OF_GAUGES)

    def signed(median: float) -> float:
        return size(median) * float(rng.choice([-1, 1]))

    return Gauge(
        channel,
        level=signed(100 * typical.per_degree),
        per_degree=signed(typical.per_degree),
        lag_s=HOUR_S * float(rng.choice([-2, 1, 4, 12, 36])),
        seasonal=rng.uniform(-0.3, 0.3),
        sun=signed(typical.sun),
        wander=size(typical.wander),
        walk=size(typical.walk),
        creep_per_year=signed(typical.creep_per_year),
        scatter=size(typical.scatter),
    )


def _random_mode(rng: np.random.Generator, frequency_hz: float, steel: bool, freezes: bool) -> TrueMode:
    slope = rng.uniform(0.0004, 0.0015)
    return TrueMode(
        frequency_hz,
        damping_ratio=rng.uniform(0.005, 0.025),
        strength=rng.uniform(0.4, 1),
        per_degree=-0.2 * slope if steel else slope * rng.choice([-1, 1], p=[0.85, 0.15]),
        lag_s=HOUR_S * np.exp(rng.uniform(0, np.log(4 if steel else 72))),
        frost_gain=rng.uniform(0.09, 0.13) if freezes and not steel else 0.0,
        per_degree_by_day=slope if steel else None,
    )

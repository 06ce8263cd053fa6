"""A second, independent family of sensor sets: thermal lags, unequal gains and noises, and sunshine."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import lfilter

from spanpulse.columns import is_mode_name
from spanpulse.simulator import random_bridge
from spanpulse.table import Table
from spanpulse.times import DAY_S, YEAR_S

_STEP_DAYS = 0.25
_ROWS = 2922
_RUN_IN = 1500


def lagged_set(
    seed: int,
    sensors: int = 12,
    *,
    memories_days: Sequence[float] = (2,),
    noise: float = 0.1,
    wander: float = 0.0,
    drift: float = 0.0,
    shape=lambda elapsed: elapsed,
) -> Table:
    """Two years of s0, s1…, which take the memories in turn. Sizes are shares of each sensor's spread."""
    random = np.random.default_rng(seed)
    days = random.uniform(19_000, 19_365) + _STEP_DAYS * np.arange(_ROWS)
    sun = (1 + 0.5 * np.sin(2 * np.pi * days / 365.25)) * np.sin(2 * np.pi * days) + 0.5 * _noise(random, 1)
    air = 8 * np.sin(2 * np.pi * days / 365.25) + 3 * _noise(random, 3) + _noise(random, 40) + 2 * sun
    columns = {}
    for sensor in range(sensors):
        keep = np.exp(-_STEP_DAYS / random.uniform(0.05, 0.5))
        values = air[0] + lfilter([1 - keep], [1, -keep], air - air[0]) + random.normal(0, 0.5) * sun
        values *= random.choice([-1, 1]) / values.std()
        values += (
            noise * random.uniform(0.7, 1.3) * _noise(random, memories_days[sensor % len(memories_days)])
        )
        values += wander * _noise(random, np.inf) + 0.02 * random.standard_normal(_ROWS)
        values += drift * (sensor == 0) * values.std() * shape(np.linspace(0, 1, _ROWS))
        columns[f"s{sensor}"] = random.lognormal(1, 1) * values + random.normal(0, 50)
    return Table(days * DAY_S, columns)


def ageing_bridge(seed: int, loss_per_year: float, thermometer_drift_c: float = 0.0) -> Table:
    """Two years of a simulated bridge's frequencies, which all fall alike, and its thermometer."""
    history = random_bridge(seed).history(days=730, step_s=_STEP_DAYS * DAY_S)
    years = (history.time_s - history.time_s[0]) / YEAR_S
    numbers = {
        name: hz * (1 - loss_per_year * years) for name, hz in history.numbers.items() if is_mode_name(name)
    }
    numbers["temperature"] = history.numbers["temperature"] + thermometer_drift_c * years / 2
    return Table(history.time_s, numbers)


def creep(elapsed):
    return 1 - np.exp(-3 * elapsed)


def _noise(random, memory_days: float) -> np.ndarray:
    """Of spread 1 on average, so a random walk is free to go far or to stay near."""
    if np.isinf(memory_days):
        return np.cumsum(random.standard_normal(_ROWS)) * np.sqrt(6 / _ROWS)
    keep = np.exp(-_STEP_DAYS / memory_days)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], random.standard_normal(_RUN_IN + _ROWS))[_RUN_IN:]

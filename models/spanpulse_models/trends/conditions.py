"""The weather in which a proxy advances fastest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.table import Table
from spanpulse.times import DAY_S
from spanpulse_models.trends.sensors import block_means
from spanpulse_models.trends.subgroups import discover

_FEWEST_STEPS = 40
_SHIFTS = 99


@dataclass(frozen=True)
class WeatherCondition:
    """Rates are in the proxy's unit per day, in this weather and in all other."""

    description: str
    share_of_time: float
    rate_per_day: float
    rate_otherwise_per_day: float
    z_score: float
    p_value: float


def find_conditions(time_s: Floats, proxy: Floats, weather: Table) -> list[WeatherCondition]:
    """Compare a rising proxy's change from day to day with the weather of those two days.

    What merely follows the weather up and down is taken out first, for that is no ageing. Chance is measured
    by sliding the changes along the weather, which keeps the memory of both.
    """
    block_s = DAY_S * max(1, round(float(np.median(np.diff(time_s[np.isfinite(proxy)]))) / DAY_S))
    own_s, own = block_means(time_s, proxy[:, None], block_s)
    weather_s, means = block_means(weather.time_s, weather.matrix(list(weather.numbers)), block_s)
    shared_s, own_rows, weather_rows = np.intersect1d(own_s, weather_s, return_indices=True)
    rates, means = np.diff(own[own_rows, 0]) * DAY_S / block_s, means[weather_rows]
    steps = (np.diff(shared_s) == block_s) & np.isfinite(rates)
    if steps.sum() < _FEWEST_STEPS:
        raise InputError(
            f"The weather and the table share {steps.sum()} days, and at least {_FEWEST_STEPS} are needed; "
            "give weather for the years of the table."
        )
    rates = _lasting(rates[steps], np.diff(means, axis=0)[steps])
    levels = dict(zip(weather.numbers, ((means[1:] + means[:-1]) / 2)[steps].T, strict=True))
    shifts = np.linspace(0.05 * len(rates), 0.95 * len(rates), _SHIFTS).astype(int)
    slid = (np.roll(rates, shift) for shift in shifts)
    return [
        WeatherCondition(
            found.description,
            float(found.members.mean()),
            float(rates[found.members].mean()),
            float(rates[~found.members].mean()),
            found.z_score,
            found.p_value,
        )
        for found in discover(levels, rates, slid, smallest=max(10, len(rates) // 30), depth=2)
    ]


def _lasting(rates: Floats, weather_changes: Floats) -> Floats:
    changes = np.nan_to_num(weather_changes)
    changes -= changes.mean(axis=0)
    return rates - changes @ np.linalg.lstsq(changes, rates)[0]

"""Running a bundle's environment view on future weather."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import ENVIRONMENT, Bundle
from spanpulse.errors import InputError
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S
from spanpulse_models.climate.local import HOURS, LocalClimate
from spanpulse_models.climate.runs import Days

_FAR_AHEAD_S = 400 * 365.25 * DAY_S
"""A model may remember its baseline's weeks. So far ahead, with the same seasons, only weather counts."""


def thermometers(bundle: Bundle) -> list[str]:
    """The drivers that are temperatures."""
    manifest = bundle.manifest
    names = [name for name in manifest.drivers if manifest.channels[name].freezing is not None]
    if not names or ENVIRONMENT not in manifest.views:
        raise InputError(
            "The bundle does not predict its targets from a temperature, so a climate cannot drive it; "
            "train one with a temperature among its drivers."
        )
    return names


class Driver:
    """``climates`` has an entry for each of the bundle's thermometers, and ``held`` for each other driver."""

    def __init__(
        self, bundle: Bundle, climates: Mapping[str, LocalClimate], held: Mapping[str, float]
    ) -> None:
        manifest = bundle.manifest
        boundless = {
            name: channel.model_copy(update={"low": -1e30, "high": 1e30})
            for name, channel in manifest.channels.items()
        }
        self._bundle = bundle.revised(
            views={ENVIRONMENT: manifest.views[ENVIRONMENT]}, proxies={}, channels=boundless
        )
        self._by_hour = min(manifest.channels[name].step_s for name in climates) < 12 * HOUR_S
        self.climates, self._held = climates, held
        self.warm_up_days = math.ceil(self._bundle.lookback_s / DAY_S)

    def expected(self, days: Days, daily_c: Mapping[str, Floats]) -> Floats:
        """Days × targets: daily means."""
        hours = HOURS if self._by_hour else np.array([12.0])
        time_s = (days.astype(float)[:, None] * DAY_S + hours * HOUR_S).ravel() + _FAR_AHEAD_S
        numbers = {name: self._readings(name, days, values).ravel() for name, values in daily_c.items()}
        numbers |= {name: np.full(len(time_s), value) for name, value in self._held.items()}
        table = Table(time_s, numbers, channels=self._bundle.manifest.descriptions)
        expected = self._bundle.predict(table).views[ENVIRONMENT].expected
        return expected.reshape(len(days), len(hours), -1).mean(axis=1)

    def outside(self, days: Days, daily_c: Mapping[str, Floats]) -> Floats:
        """The share of each day for which some thermometer is beyond the range of the baseline."""
        beyond: list[Mask] = []
        for name, values in daily_c.items():
            readings, (low, high) = self._readings(name, days, values), self._bundle.manifest.ranges[name]
            beyond.append((readings < low) | (readings > high))
        return np.any(beyond, axis=0).mean(axis=1)

    def _readings(self, name: str, days: Days, daily_c: Floats) -> Floats:
        return self.climates[name].through_the_day(days, daily_c) if self._by_hour else daily_c[:, None]

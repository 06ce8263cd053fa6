"""Series of temperature from climate models, on any calendar and at any step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from spanpulse.arrays import Floats, Integers
from spanpulse.times import DAY_S

HISTORICAL = "historical"
Statistic = Literal["mean", "max", "min"]
Days = NDArray[np.datetime64]


def decimal_years(
    year: Floats | float, month: Floats, day: Floats, days_in_month: Floats | float = 31
) -> Floats:
    """A date as a year in which each month is a twelfth, which is the same for every calendar."""
    return year + (month - 1 + (day - 0.5) / days_in_month) / 12


def years_of(days: Days) -> Floats:
    months = days.astype("datetime64[M]")
    first, following = months.astype("datetime64[D]"), (months + 1).astype("datetime64[D]")
    return decimal_years(
        1970.0, months.astype(float) + 1, (days - first).astype(float) + 1, (following - first).astype(float)
    )


def days_at(time_s: Floats) -> Days:
    return (time_s // DAY_S).astype("datetime64[D]")


def month_of(years: Floats) -> Integers:
    """0 for January."""
    return (years % 1 * 12).astype(int)


def means_by(keys: np.ndarray, values: Floats) -> tuple[np.ndarray, Floats, Integers]:
    """The distinct keys, and the mean and number of the values of each."""
    distinct, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return distinct, np.bincount(which, values) / counts, counts


@dataclass(frozen=True, eq=False)
class ClimateRun:
    """One run of one model. ``years`` are decimal and rising; ``statistic`` says what of a day it gives."""

    scenario: str
    model: str
    years: Floats
    temperature_c: Floats
    member: str = ""
    statistic: Statistic = "mean"

    @classmethod
    def of(
        cls,
        scenario: str,
        model: str,
        years: Floats,
        temperature_c: Floats,
        member: str = "",
        statistic: Statistic = "mean",
    ) -> ClimateRun:
        """From values in any order, with gaps, and with several in a day."""
        known = np.isfinite(years) & np.isfinite(temperature_c)
        years, means, _ = means_by(years[known], temperature_c[known])
        return cls(scenario, model, years, means, member, statistic)

    @cached_property
    def per_year(self) -> int:
        """365 for daily values, 12 for monthly ones and 1 for yearly ones."""
        step = np.median(np.diff(self.years)) if len(self.years) > 1 else 1
        return 365 if step < 0.02 else 12 if step < 0.5 else 1

    @cached_property
    def yearly(self) -> tuple[Integers, Floats]:
        """The years that are nearly whole, and their means."""
        years, means, counts = means_by(self.years.astype(int), self.temperature_c)
        whole = counts >= (12 if self.per_year == 12 else 0.9 * self.per_year)
        return years[whole], means[whole]

    def mean_c(self, first: int, last: int) -> float | None:
        """The mean of these years, if the run has most of them."""
        years, means = self.yearly
        inside = (years >= first) & (years <= last)
        return float(means[inside].mean()) if inside.sum() >= 0.8 * (last - first + 1) else None

    def on_real_days(self) -> tuple[Days, Floats]:
        """A daily run on our calendar. A day that it lacks takes the nearest, which keeps the variance."""
        years = self.yearly[0]
        days = np.arange(f"{years[0]}", f"{years[-1] + 1}", dtype="datetime64[D]")
        nearest = np.searchsorted((self.years[1:] + self.years[:-1]) / 2, years_of(days))
        return days, self.temperature_c[nearest]


def joined(pieces: Iterable[ClimateRun]) -> list[ClimateRun]:
    """Whole runs from files that each hold some years, with each model's history put before its scenarios."""
    groups: dict[tuple, list[ClimateRun]] = defaultdict(list)
    for piece in pieces:
        if len(piece.years):
            groups[piece.scenario, piece.model, piece.member, piece.statistic, piece.per_year].append(piece)
    return [
        _in_sequence([*groups.get((HISTORICAL, *key), []), *group], scenario)
        for (scenario, *key), group in groups.items()
        if scenario != HISTORICAL
    ]


def _in_sequence(pieces: Sequence[ClimateRun], scenario: str) -> ClimateRun:
    """Where pieces overlap, the later one counts."""
    years, first = np.unique(np.concatenate([piece.years for piece in pieces[::-1]]), return_index=True)
    values = np.concatenate([piece.temperature_c for piece in pieces[::-1]])[first]
    return replace(pieces[0], scenario=scenario, years=years, temperature_c=values)

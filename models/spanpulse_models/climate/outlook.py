"""From each run's yearly means to a scenario's outlook, with one vote for each model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.polynomial import Polynomial

from spanpulse.arrays import Floats, Integers
from spanpulse_models.climate.responses import YearlyResponse

PAST, FUTURE = (1981, 2010), (2070, 2099)
_EDGE_YEARS = 20


@dataclass(frozen=True)
class Spread:
    """Between models. ``std`` is None for a single one."""

    mean: float
    std: float | None
    low: float
    high: float

    @classmethod
    def of(cls, values: Floats) -> Spread:
        std = float(values.std(ddof=1)) if len(values) > 1 else None
        return cls(float(values.mean()), std, float(values.min()), float(values.max()))


@dataclass(frozen=True)
class Crossing:
    """When a change reaches ``limit``: ``year`` in half of the models, ``earliest`` in any. None is never."""

    limit: float
    year: int | None
    earliest: int | None
    share_of_models: float


@dataclass(frozen=True)
class Target:
    """``detectable`` is the smallest change that the verdict catches within a month."""

    name: str
    unit: str
    is_frequency: bool
    detectable: float | None


@dataclass(frozen=True)
class TargetOutlook:
    """Changes are in the target's unit, from its ``present`` yearly mean. Percentages are for frequencies."""

    target: str
    unit: str
    present: float
    change_per_decade: Spread
    percent_per_decade: Spread | None
    change_by_end: Spread
    reaches_detectable: Crossing | None
    reaches_ageing_limit: Crossing | None
    fatigue_days_per_decade_of_warming: float | None
    fatigue_days_to_detectable: float | None
    yearly: Floats = field(repr=False, compare=False)


@dataclass(frozen=True)
class ScenarioOutlook:
    """``raw_…`` are the files' own means, before correction. Yearly arrays are models × ``years``."""

    scenario: str
    models: tuple[str, ...]
    runs: int
    first_year: int
    last_year: int
    raw_1981_2010_c: float | None
    raw_2070_2099_c: float | None
    warming_c_per_decade: Spread
    outside_range_at_start: float
    outside_range_at_end: float
    targets: tuple[TargetOutlook, ...]
    years: Integers = field(repr=False, compare=False)
    yearly_temperature_c: Floats = field(repr=False, compare=False)
    yearly_outside: Floats = field(repr=False, compare=False)


def outlook(
    responses: Sequence[YearlyResponse],
    targets: Sequence[Target],
    fatigue_percent_per_year: float,
    ageing_percent: float,
) -> ScenarioOutlook:
    """The outlook of one scenario from the responses to all its runs."""
    by_model: dict[str, list[YearlyResponse]] = defaultdict(list)
    for response in responses:
        by_model[response.run.model].append(response)
    years = np.unique(np.concatenate([response.years for response in responses]))
    votes = np.array([_vote(members, years) for members in by_model.values()])
    temperature_c, outside, *yearly = np.moveaxis(votes, 2, 0)
    past, future = (_raw_mean(list(by_model.values()), period) for period in (PAST, FUTURE))
    return ScenarioOutlook(
        responses[0].run.scenario,
        tuple(by_model),
        len(responses),
        int(years[0]),
        int(years[-1]),
        past,
        future,
        Spread.of(_per_decade(years, temperature_c)),
        float(np.nanmean(outside[:, :_EDGE_YEARS])),
        float(np.nanmean(outside[:, -_EDGE_YEARS:])),
        tuple(
            _target_outlook(target, years, values, fatigue_percent_per_year, ageing_percent)
            for target, values in zip(targets, yearly, strict=True)
        ),
        years,
        temperature_c,
        outside,
    )


def _vote(members: Sequence[YearlyResponse], years: Integers) -> Floats:
    """Years × (temperature, share outside, targets…), averaged over a model's runs."""
    sums, counts = np.zeros((len(years), 2 + members[0].targets.shape[1])), np.zeros((len(years), 1))
    for member in members:
        rows = np.searchsorted(years, member.years)
        sums[rows] += np.column_stack([member.temperature_c, member.outside, member.targets])
        counts[rows] += 1
    return sums / np.where(counts, counts, np.nan)


def _raw_mean(models: Sequence[Sequence[YearlyResponse]], period: tuple[int, int]) -> float | None:
    means = [[mean for one in members if (mean := one.run.mean_c(*period)) is not None] for members in models]
    votes = [np.mean(of_model) for of_model in means if of_model]
    return float(np.mean(votes)) if votes else None


def _target_outlook(
    target: Target, years: Integers, yearly: Floats, fatigue: float, ageing: float
) -> TargetOutlook:
    smooth = np.array([_smooth(years, values) for values in yearly])
    present, change, per_decade = (
        float(smooth[:, 0].mean()),
        smooth - smooth[:, :1],
        _per_decade(years, yearly),
    )
    percent = abs(present) / 100 if target.is_frequency else None
    per_day = fatigue * percent / 365.25 if percent else None
    return TargetOutlook(
        target.name,
        target.unit,
        present,
        Spread.of(per_decade),
        Spread.of(per_decade / percent) if percent else None,
        Spread.of(change[:, -1]),
        _crossing(years, change, target.detectable) if target.detectable else None,
        _crossing(years, change, ageing * percent) if percent else None,
        float(abs(per_decade.mean()) / per_day) if per_day else None,
        target.detectable / per_day if per_day and target.detectable else None,
        yearly,
    )


def _per_decade(years: Integers, yearly: Floats) -> Floats:
    return np.array([10 * np.polyfit(years[np.isfinite(row)], row[np.isfinite(row)], 1)[0] for row in yearly])


def _smooth(years: Integers, values: Floats) -> Floats:
    """The climate without each year's weather: a parabola, which is held level beyond a model's own years."""
    known = years[np.isfinite(values)]
    return Polynomial.fit(known, values[np.isfinite(values)], 2)(np.clip(years, known[0], known[-1]))


def _crossing(years: Integers, change: Floats, limit: float) -> Crossing:
    beyond = np.abs(change) >= limit
    crossed = sorted(years[beyond.argmax(axis=1)][beyond.any(axis=1)].tolist())
    half = (len(change) - 1) // 2
    return Crossing(
        limit,
        crossed[half] if len(crossed) > half else None,
        min(crossed, default=None),
        len(crossed) / len(change),
    )

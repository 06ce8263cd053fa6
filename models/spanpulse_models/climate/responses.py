"""A structure's yearly means under each run: by day where the run has days, and else from typical weather."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_interp_spline

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse_models.climate.correction import corrected_days, corrected_means
from spanpulse_models.climate.driving import Driver
from spanpulse_models.climate.runs import ClimateRun, Days, means_by, month_of, years_of

MOST_DRIVEN_YEARS = 400
_LEVEL_STEP_C = {1: 0.5, 12: 2.0}


@dataclass(frozen=True, eq=False)
class YearlyResponse:
    """By year: the corrected temperature, the share of time beyond the trained range, and the targets."""

    run: ClimateRun
    years: Integers
    temperature_c: Floats
    outside: Floats
    targets: Floats


def respond(
    driver: Driver,
    runs: Sequence[ClimateRun],
    period: tuple[int, int],
    daily_range_c: float,
    on_run: Callable[[], None],
) -> Iterator[YearlyResponse]:
    """The response to each run, in the years of ``period``."""
    if daily := [run for run in runs if run.per_year > 12]:
        yield from _to_days(driver, daily, period, daily_range_c, on_run)
    for per_year in (12, 1):
        if coarse := [run for run in runs if run.per_year == per_year]:
            yield from _to_means(driver, coarse, period, daily_range_c)


def _to_days(
    driver: Driver,
    runs: Sequence[ClimateRun],
    period: tuple[int, int],
    daily_range_c: float,
    on_run: Callable[[], None],
) -> Iterator[YearlyResponse]:
    """A large ensemble drives the bundle in every few years; a regression on their weather gives the rest."""
    stride = math.ceil(sum(len(_years(run, period)) for run in runs) / MOST_DRIVEN_YEARS)
    responses, summaries = [], []
    for index, run in enumerate(runs):
        corrected = {
            name: corrected_days(run, local, daily_range_c) for name, local in driver.climates.items()
        }
        days, lead_c = next(iter(corrected.values()))
        daily_c = {name: values for name, (_, values) in corrected.items()}
        year, years = years_of(days).astype(int), _years(run, period)
        summary = _means(year, _summary(days, daily_c), years)
        outside = _means(year, driver.outside(days, daily_c)[:, None], years)[:, 0]
        chosen = np.isin(year, years[index % min(stride, len(years)) :: stride])
        targets = _means(year[chosen], _driven(driver, days, daily_c, chosen), years)
        responses.append(
            YearlyResponse(run, years, _means(year, lead_c[:, None], years)[:, 0], outside, targets)
        )
        summaries.append(summary)
        on_run()
    weather, targets = np.vstack(summaries), np.vstack([response.targets for response in responses])
    driven = np.isfinite(targets[:, 0])
    weights = np.linalg.lstsq(weather[driven], targets[driven], rcond=1e-9)[0]
    for response, summary in zip(responses, summaries, strict=True):
        np.copyto(response.targets, summary @ weights, where=np.isnan(response.targets))
        yield response


def _driven(driver: Driver, days: Days, daily_c: Mapping[str, Floats], chosen: Mask) -> Floats:
    """The ``chosen`` days' targets, with the days before them driven too, for the model's memory."""
    needed = np.convolve(chosen, np.ones(driver.warm_up_days + 1))[driver.warm_up_days :] > 0
    return driver.expected(days[needed], {name: values[needed] for name, values in daily_c.items()})[
        chosen[needed]
    ]


def _summary(days: Days, daily_c: Mapping[str, Floats]) -> Floats:
    """What a year's mean response can depend on: warmth in each season, and degrees of frost and heat."""
    lead, angle = next(iter(daily_c.values())), 2 * np.pi * years_of(days)
    kinks = np.arange(-10, 31, 2.5)
    month_before = np.convolve(lead, np.ones(30) / 30)[: len(lead)]
    return np.column_stack(
        [
            np.ones(len(lead)),
            *daily_c.values(),
            lead * np.cos(angle),
            lead * np.sin(angle),
            month_before,
            month_before**2,
            np.maximum(month_before, 0),
            np.maximum(lead[:, None], kinks),
        ]
    )


def _to_means(
    driver: Driver, runs: Sequence[ClimateRun], period: tuple[int, int], daily_range_c: float
) -> Iterator[YearlyResponse]:
    """Typical weather is driven once at each level of warmth, and each month or year looks up its own."""
    lead, per_year = next(iter(driver.climates.values())), runs[0].per_year
    means = [corrected_means(run, lead, daily_range_c) for run in runs]
    step = _LEVEL_STEP_C[per_year]
    levels = np.arange(min(map(min, means)) - step, max(map(max, means)) + step, step)
    tables = _at_levels(driver, levels, per_year)
    for run, mean_c in zip(runs, means, strict=True):
        slot = month_of(run.years) % per_year
        values = np.empty((len(mean_c), tables.shape[-1]))
        for index in range(per_year):
            values[slot == index] = make_interp_spline(levels, tables[:, index], k=1)(mean_c[slot == index])
        years = _years(run, period)
        yearly = _means(run.years.astype(int), np.column_stack([mean_c, values]), years)
        yield YearlyResponse(run, years, yearly[:, 0], yearly[:, 1], yearly[:, 2:])


def _at_levels(driver: Driver, levels: Floats, per_year: int) -> Floats:
    """Levels × months (or one year) × (share outside, targets…), with the first thermometer at each level."""
    lead = next(iter(driver.climates.values()))
    days, lead_c = lead.typical()
    month = month_of(years_of(days))
    if per_year == 12:
        _, own_means, counts = means_by(days.astype("datetime64[M]"), lead_c)
        swings = lead_c - np.repeat(own_means, counts)
    else:
        swings = lead_c - means_by(month, lead_c)[1].mean()
    before = np.arange(-driver.warm_up_days, len(days))
    tables = []
    for level in levels:
        daily_c = {
            name: level + swings + (local.monthly_c - lead.monthly_c)[month]
            for name, local in driver.climates.items()
        }
        looped = {
            name: values[np.where(before < 0, before % 365, before)] for name, values in daily_c.items()
        }
        expected = driver.expected(days[0] + before, looped)[before >= 0]
        by_month = _means(month, np.column_stack([driver.outside(days, daily_c), expected]), np.arange(12))
        tables.append(by_month if per_year == 12 else by_month.mean(axis=0, keepdims=True))
    return np.array(tables)


def _years(run: ClimateRun, period: tuple[int, int]) -> Integers:
    years = run.yearly[0]
    return years[(years >= period[0]) & (years <= period[1])]


def _means(keys: Integers, values: Floats, wanted: Integers) -> Floats:
    """The mean row for each wanted key; NaN if it has none."""
    counts = np.bincount(keys, minlength=wanted.max() + 1)[wanted]
    sums = np.column_stack([np.bincount(keys, column, wanted.max() + 1)[wanted] for column in values.T])
    return sums / np.where(counts, counts, np.nan)[:, None]

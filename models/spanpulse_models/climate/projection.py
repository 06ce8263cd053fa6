"""The whole projection of a bundle under climate scenarios."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import Bundle
from spanpulse.errors import InputError
from spanpulse.features import trusted
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.table import Table
from spanpulse.terminal import OnProgress
from spanpulse.times import YEAR_S
from spanpulse_models.climate.correction import method
from spanpulse_models.climate.driving import Driver, thermometers
from spanpulse_models.climate.local import USUAL_DAILY_RANGE_C, LocalClimate
from spanpulse_models.climate.outlook import ScenarioOutlook, Target, outlook
from spanpulse_models.climate.responses import respond
from spanpulse_models.climate.runs import ClimateRun, joined

LAST_YEAR = 2100
FATIGUE_PERCENT_PER_YEAR = 2.5
MOST_RUNS = 5000
AIR = "air_temperature"
_FEWEST_YEARS = 20
_FIRST_YEAR = 2000


@dataclass(frozen=True)
class Projection:
    fatigue_percent_per_year: float
    bias_correction: tuple[str, ...]
    scenarios: tuple[ScenarioOutlook, ...]
    notes: tuple[str, ...]


def project_climate(
    bundle: Bundle,
    runs: Sequence[ClimateRun],
    observed: Table | None = None,
    *,
    first_year: int | None = None,
    daily_range_c: float = USUAL_DAILY_RANGE_C,
    fatigue_percent_per_year: float = FATIGUE_PERCENT_PER_YEAR,
    alarms: AlarmSettings | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> Projection:
    """Drive the bundle from ``first_year``, by default the end of its baseline, to 2100.

    ``observed`` has the bundle's own thermometers, or else ``air_temperature`` in °C, which stands for them.
    ``daily_range_c`` counts only where observations do not give the daily cycle.
    """
    if not (0 < fatigue_percent_per_year <= 100 and 0 <= daily_range_c <= 50):
        raise InputError("Give fatigue as above 0 and up to 100 % a year, and the daily range as 0 to 50 °C.")
    manifest = bundle.manifest
    period = first_year or max(_FIRST_YEAR, 1970 + int(manifest.baseline.end_s // YEAR_S)), LAST_YEAR
    climates = {name: _climate(bundle, name, observed, daily_range_c) for name in thermometers(bundle)}
    held = {name: _usual(bundle, name, observed) for name in manifest.drivers if name not in climates}
    whole = joined(runs)
    usable = _usable(whole, period)
    done = count(1)
    driver = Driver(bundle, climates, held)
    responses = list(
        respond(driver, usable, period, daily_range_c, lambda: on_progress(next(done), len(usable)))
    )
    targets, ageing_percent = _targets(bundle), (alarms or AlarmSettings()).ageing_percent
    scenarios = tuple(
        outlook(
            [one for one in responses if one.run.scenario == name],
            targets,
            fatigue_percent_per_year,
            ageing_percent,
        )
        for name in sorted({run.scenario for run in usable})
    )
    lead = next(iter(climates.values()))
    notes = [*_weather_notes(lead, usable, daily_range_c), *_bundle_notes(bundle, held, scenarios)]
    if len(usable) < len(whole):
        notes.append(
            f"{len(whole) - len(usable)} of {len(whole)} runs have under {_FEWEST_YEARS} years "
            f"from {period[0]}, and are left out."
        )
    return Projection(
        fatigue_percent_per_year,
        tuple(sorted({method(run, lead) for run in usable})),
        scenarios,
        tuple(notes),
    )


def _usable(runs: Sequence[ClimateRun], period: tuple[int, int]) -> list[ClimateRun]:
    usable = [
        run for run in runs if np.isin(run.yearly[0], range(period[0], period[1] + 1)).sum() >= _FEWEST_YEARS
    ]
    if not usable:
        raise InputError(
            f"No scenario has {_FEWEST_YEARS} whole years between {period[0]} and {period[1]}; "
            "give projections of the future, not only historical runs or observations."
        )
    if len(usable) > MOST_RUNS:
        raise InputError(f"There are {len(usable)} runs, and the limit is {MOST_RUNS}.")
    return usable


def _climate(bundle: Bundle, name: str, observed: Table | None, daily_range_c: float) -> LocalClimate:
    if observed is None:
        return LocalClimate.assumed(daily_range_c)
    if name not in observed.numbers and AIR not in observed.numbers:
        raise InputError(f"The observations have neither the bundle's {name!r} nor an air temperature.")
    celsius = trusted(observed, name if name in observed.numbers else AIR)
    return LocalClimate.of(
        observed.time_s, np.where(np.abs(celsius - 25) < 95, celsius, np.nan), daily_range_c
    )


def _usual(bundle: Bundle, name: str, observed: Table | None) -> float:
    values = _credible(bundle, name, observed) if observed is not None else np.empty(0)
    return float(np.nanmean(values) if np.isfinite(values).any() else np.mean(bundle.manifest.ranges[name]))


def _credible(bundle: Bundle, name: str, table: Table) -> Floats:
    values, channel = trusted(table, name), bundle.manifest.channels[name]
    return np.where((values >= channel.low) & (values <= channel.high), values, np.nan)


def _targets(bundle: Bundle) -> list[Target]:
    manifest = bundle.manifest
    detectable = (
        {name: change.month for name, change in manifest.limits.detectable.items()} if manifest.limits else {}
    )
    channels = (manifest.descriptions[name] for name in manifest.targets)
    return [Target(one.name, one.unit, one.is_frequency, detectable.get(one.name)) for one in channels]


def _weather_notes(local: LocalClimate, runs: Sequence[ClimateRun], daily_range_c: float) -> Iterator[str]:
    if not local.observed:
        yield "The scenarios are used without correcting their bias; give local temperatures with --observed."
        if any(run.per_year <= 12 for run in runs):
            yield "Yearly or monthly values are filled in with the weather of a usual mid-latitude site."
        if any(run.statistic != "mean" for run in runs):
            yield "Daily maxima or minima are taken to lie half the daily range from the mean."
    if not local.cycle_observed:
        yield f"The daily cycle is assumed to span {daily_range_c:g} °C (--daily-range)."


def _bundle_notes(
    bundle: Bundle, held: dict[str, float], scenarios: Sequence[ScenarioOutlook]
) -> Iterator[str]:
    if held:
        yield f"Held constant: {', '.join(f'{name} at {value:.4g}' for name, value in held.items())}."
    if bundle.manifest.baseline.end_s - bundle.manifest.baseline.start_s < 0.9 * YEAR_S:
        yield "The bundle has learnt less than a year, so the other seasons rest on extrapolation."
    if (share := max(scenario.outside_range_at_end for scenario in scenarios)) > 0.05:
        yield f"By the end, up to {share:.0%} of the time is outside the trained range, and extrapolated."

from dataclasses import replace

import numpy as np
import pytest

from spanpulse.errors import InputError
from spanpulse.table import Table
from spanpulse.times import DAY_S
from spanpulse_models.climate import ClimateRun, project_climate, responses
from spanpulse_models.climate.correction import corrected_days
from spanpulse_models.climate.local import HOURS, LocalClimate
from spanpulse_models.climate.runs import joined
from support.warming import HZ_AT_10_C, HZ_PER_C, bundle_of, history, warming_run, weather


@pytest.fixture(scope="module")
def bundle():
    return bundle_of(history())


@pytest.mark.parametrize("per_year", [365, 12, 1])
def test_a_known_sensitivity_gives_the_exact_change(bundle, per_year):
    (scenario,) = project_climate(bundle, [warming_run(0.5, per_year)], first_year=2025).scenarios
    assert scenario.warming_c_per_decade.mean == pytest.approx(0.5, rel=1e-3)
    for target in scenario.targets:
        assert target.change_per_decade.mean == pytest.approx(0.5 * HZ_PER_C[target.target], rel=0.01)
        assert target.present == pytest.approx(HZ_AT_10_C[target.target], abs=2e-4)


def test_limits_and_fatigue_follow_by_arithmetic(bundle):
    projection = project_climate(bundle, [warming_run(2, 1)], first_year=2025, fatigue_percent_per_year=2)
    f1, f2 = projection.scenarios[0].targets
    assert f1.reaches_ageing_limit.year == pytest.approx(2025 + 0.02 / 0.0004, abs=1.5)
    assert f2.reaches_ageing_limit.year is None
    assert f1.reaches_detectable.year == pytest.approx(2025 + f1.reaches_detectable.limit / 0.0004, abs=1.5)
    assert f1.fatigue_days_per_decade_of_warming == pytest.approx(36.5, rel=0.02)


def test_each_model_has_one_vote(bundle):
    runs = [warming_run(0.2, 1, model="a", member=str(member)) for member in range(5)]
    runs += [warming_run(0.6, 1, model="b"), warming_run(0.1, 1, scenario="rcp26")]
    low, high = project_climate(bundle, runs).scenarios
    assert low.warming_c_per_decade.std is None
    spread = high.warming_c_per_decade
    assert (spread.mean, spread.low, spread.high, spread.std) == pytest.approx((0.4, 0.2, 0.6, 0.2 * 2**0.5))


@pytest.mark.parametrize("per_year", [365, 12, 1])
def test_observations_remove_a_bias_and_keep_the_warming(bundle, per_year):
    runs = [warming_run(0.5, per_year, bias=-6)]
    (scenario,) = project_climate(bundle, runs, history(), first_year=2025).scenarios
    assert scenario.yearly_temperature_c[0, 0] == pytest.approx(
        history().numbers["temperature"].mean(), abs=0.1
    )
    assert scenario.warming_c_per_decade.mean == pytest.approx(0.5, rel=1e-3)


def test_quantile_mapping_restores_the_swings_of_a_sluggish_model():
    time_s = np.arange(4018, 4018 + 30 * 365) * DAY_S + DAY_S / 3
    local = LocalClimate.of(time_s, weather(time_s), 8)
    lively, calm = warming_run(0.4, seed=1), warming_run(0.4)
    run = replace(calm, temperature_c=(lively.temperature_c + calm.temperature_c) / 2 + 4)
    daily_c = corrected_days(run, local, 8)[1]
    then, shares = slice(len(time_s)), [0.02, 0.5, 0.98]
    assert np.quantile(daily_c[then], shares) == pytest.approx(np.quantile(local.daily_c, shares), abs=0.3)
    assert daily_c[-len(time_s) :].mean() - daily_c[then].mean() == pytest.approx(0.04 * 89, abs=0.15)


def test_the_daily_cycle_is_learnt():
    local = LocalClimate.of(history().time_s, history().numbers["temperature"], 20)
    assert local.cycle_c.mean(axis=0) == pytest.approx(3 * np.cos(2 * np.pi * (HOURS - 14) / 24), abs=0.1)


def test_the_share_outside_the_trained_range_counts_the_daily_cycle(bundle):
    hottest = bundle.manifest.ranges["temperature"][1]
    run = warming_run(0)
    run = replace(run, temperature_c=np.where(run.years < 2080, 10, hottest))
    (scenario,) = project_climate(bundle, [run], first_year=2060).scenarios
    assert (scenario.outside_range_at_start, scenario.outside_range_at_end) == pytest.approx((0, 0.5))


def test_a_large_ensemble_gives_what_driving_every_year_gives(monkeypatch):
    frosty = bundle_of(history(frost=0.02), "auto")
    runs = [warming_run(0.3 + 0.1 * seed, seed=seed, model=str(seed)) for seed in range(2)]
    whole = project_climate(frosty, runs).scenarios[0].targets[0].change_per_decade
    monkeypatch.setattr(responses, "MOST_DRIVEN_YEARS", 80)
    sampled = project_climate(frosty, runs).scenarios[0].targets[0].change_per_decade
    assert whole.mean < 1.3 * 0.35 * HZ_PER_C["f1"]
    assert (sampled.low, sampled.high) == pytest.approx((whole.low, whole.high), rel=0.02)


def test_a_bundle_in_fahrenheit_gives_the_same():
    table = history()
    numbers = {**table.numbers, "temperature": table.numbers["temperature"] * 1.8 + 32}
    table = Table(table.time_s, numbers, units={"temperature": "°F"})
    (scenario,) = project_climate(bundle_of(table), [warming_run(0.5, 1)], table).scenarios
    assert scenario.targets[0].change_per_decade.mean == pytest.approx(0.5 * HZ_PER_C["f1"], rel=0.01)


def test_files_of_a_few_years_join_their_history():
    pieces = [
        ClimateRun(name, "m", np.arange(*years) + 0.5, np.zeros(10))
        for name, years in [("ssp245", (2025, 2035)), ("historical", (2005, 2015)), ("ssp245", (2015, 2025))]
    ]
    (run,) = joined(pieces)
    assert (run.scenario, run.yearly[0].tolist()) == ("ssp245", list(range(2005, 2035)))


def test_what_cannot_be_projected_is_refused(bundle):
    with pytest.raises(InputError, match="not only historical"):
        project_climate(bundle, [warming_run(0.5, 1, scenario="historical")])
    with pytest.raises(InputError, match="every month"):
        project_climate(bundle, [warming_run(0.5, 1)], history().rows(slice(3000)))
    without = history().rows(slice(2000))
    without = replace(without, numbers={name: without.numbers[name] for name in HZ_PER_C})
    with pytest.raises(InputError, match="temperature"):
        project_climate(bundle_of(without), [warming_run(0.5, 1)])

import numpy as np
import pytest

from spanpulse.bundle.priors import MEMORIES_S
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.simulator import CHILLON_MODES, Bridge, Climate, mishaps
from spanpulse.simulator.weather import wander
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, Period
from spanpulse.verdict import Judge, assess
from spanpulse_models.limits import noise, without_faults
from spanpulse_models.training import train
from support.verdicts import changes, day, dropped


def test_white_noise_and_wander_are_told_apart_despite_gaps():
    rng = np.random.default_rng(0)
    time_s = day(0) + HOUR_S * np.flatnonzero(rng.random(20_000) < 0.7)
    residuals = rng.normal(0, 1, len(time_s)) + 0.5 * wander(0, 1, 2 * DAY_S, time_s)
    white, *wanders, _ = noise.variances(time_s, residuals, np.array(MEMORIES_S[:3]))
    assert white == pytest.approx(1, rel=0.05)
    assert sum(wanders) == pytest.approx(0.25, rel=0.25)
    assert wanders[1] > 0.6 * sum(wanders)


def test_outliers_that_come_in_bursts_must_last_longer_to_be_believed():
    clean = np.random.default_rng(0).normal(size=8000)
    single, bursts = (clean + 10 * (np.arange(8000) % every < rows) for every, rows in ((100, 1), (300, 3)))
    runs = [noise.outlier_run(noise.burst_lengths(values, 0), 100, 4) for values in (clean, single, bursts)]
    assert runs[0] <= runs[1] < runs[2]


def test_faults_are_blanked_in_a_baseline_and_dry_weeks_are_not():
    table = Bridge(modes=CHILLON_MODES[:1], missing=0).history(day(0), 200)
    rng = np.random.default_rng(0)
    rain = np.where(np.arange(len(table)) % 400 < 30, rng.exponential(size=len(table)), 0)
    spoilt = mishaps.stuck(table.with_numbers({"rain": rain}), "f1", Period(day(50), day(110) - 1))
    spoilt = mishaps.stuck(spoilt, "temperature", Period(day(10), day(11) - 1), -258)
    cleaned = without_faults(spoilt, ["f1"], ["temperature", "rain"])
    assert [np.isnan(cleaned.column(name)).sum() for name in ("f1", "temperature", "rain")] == [
        60 * 24,
        24,
        0,
    ]


def test_a_tiltmeter_called_t1_may_read_any_value():
    table = Table(day(0) + HOUR_S * np.arange(100), {"T1": np.random.default_rng(0).normal(-100, 200, 100)})
    assert np.isfinite(without_faults(table, ["T1"], []).column("T1")).all()


@pytest.mark.parametrize(("within", "days"), [("day", 1), ("month", 30)])
def test_the_stated_sensitivity_holds_when_injected_and_is_not_slack(within, days):
    table = Bridge(5, CHILLON_MODES[:3], Climate(mean=20)).history(day(0), 760)
    bundle = train(table, Period(end_s=day(365))).bundle
    judge, caught, done = Judge(bundle, AlarmSettings()), {1: [], 1 / 3: []}, 0
    for number, first in enumerate(range(370, 730, 18)):
        row, target = first * 24, bundle.manifest.targets[number % 3]
        judge.judge(table.rows(slice(done, row)))
        share = getattr(bundle.manifest.limits.detectable[target], within) / np.nanmedian(
            table.column(target)
        )
        for part, found in caught.items():
            fork = Judge(
                bundle, AlarmSettings(), memory=judge.memory(), past=table.rows(slice(row - 900, row))
            )
            damaged = dropped(table.rows(slice(row, row + 24 * days)), [target], part * share, day(first))
            found.append(bool(changes(fork.judge(damaged))))
        done = row
    assert np.mean(caught[1]) >= 0.9
    assert np.mean(caught[1 / 3]) <= 0.2


def test_a_short_baseline_claims_no_more_than_a_long_one():
    table = Bridge(5, CHILLON_MODES[:3]).history(day(150), 365)
    short, long = (train(table, Period(end_s=day(150 + days))).bundle.manifest.limits for days in (8, 365))
    assert short.detectable["f1"].month > long.detectable["f1"].month


@pytest.mark.parametrize(
    ("rows", "step_s"), [(100, 600), (30, HOUR_S), (30, DAY_S), (100, DAY_S), (30, 7 * DAY_S)]
)
def test_the_least_baseline_gives_limits_that_catch_a_large_change(rows, step_s):
    bridge = Bridge(1, CHILLON_MODES[:3], Climate(mean=20), missing=0.1)
    table = bridge.history(day(100), (rows + 40) * step_s / DAY_S, step_s)
    bundle = train(table, Period(end_s=table.time_s[rows + 1])).bundle
    (incident,) = assess(dropped(table, ["f2"], 0.1, table.time_s[rows + 20]), bundle).incidents
    assert table.time_s[rows + 20] < incident.raised_s <= table.time_s[rows + 32]
    assert incident.channels[0] == "f2"


def test_errors_in_frost_are_no_bursts_of_outliers():
    """Clean estimates twice a day: a frosty spell is a few rows, and no model follows it exactly."""
    bridge = Bridge(0, CHILLON_MODES[:3], scatter=0.0015, outliers=0, missing=0)
    table = bridge.history(day(0), 200, 12 * HOUR_S)
    bundle = train(table, Period(end_s=day(150))).bundle
    (incident,) = assess(dropped(table, ["f2"], 0.03, day(180)), bundle).incidents
    assert day(180) < incident.raised_s <= day(182)


def with_second_mode_lower(first_day, last_day):
    """By 1.5 %, around a baseline that ends on day 60."""
    history = Bridge(seed=4).history(day(150), days=100)
    days = (history.time_s - history.time_s[0]) / DAY_S
    lower = (days >= first_day) & (days < last_day)
    history = history.with_numbers({"f2": history.column("f2") * (1 - 0.015 * lower)})
    return assess(history, train(history, Period(end_s=history.time_s[0] + 60 * DAY_S)).bundle)


@pytest.mark.parametrize("wet_days", [(58.5, 61), (55, 57.5)])
def test_rain_at_the_end_of_the_baseline_makes_no_incident_of_the_drying(wet_days):
    assert not with_second_mode_lower(*wet_days).incidents


def test_a_fall_that_began_in_the_baselines_last_days_is_reported_if_it_stays():
    assessment = with_second_mode_lower(58.5, 100)
    reported = [*assessment.incidents, *assessment.notices]
    assert {(one.channels[0], one.size < 0) for one in reported} == {("f2", True)}

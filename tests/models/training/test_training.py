import subprocess
import sys

import numpy as np
import pytest

from spanpulse.errors import InputError
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.simulator import START_S, Bridge, TrueMode
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse_models.fitting.problem import TooLittleBaseline
from spanpulse_models.training import TrainingOptions, train
from support import histories
from support.training import SUMMER_S, first_days, rms, scaled_residuals, small_bridge, with_gaps

TABLE = small_bridge().history(SUMMER_S, 30)


def later_error(table, baseline, **options):
    bundle = train(table, baseline, **options).bundle
    residuals = table.matrix(bundle.manifest.targets) - bundle.predict(table).main.expected
    return rms(residuals[table.time_s > baseline.end_s])


def test_auto_is_near_the_noise_floor_through_frost_and_lag():
    bridge = Bridge(seed=5, outliers=0)
    table = bridge.history(days=730)
    floor = bridge.scatter * np.array([mode.frequency_hz for mode in bridge.modes])
    assert (later_error(table, first_days(table, 365)) < 1.15 * floor).all()


def test_auto_finds_the_lasting_sensitivity_behind_the_lag():
    bridge = small_bridge(seed=6)
    table = bridge.history(days=365)
    found = [one.sensitivity for one in train(table, Period()).comparison if one.chosen][:4]
    assert found == pytest.approx([mode.per_degree * mode.frequency_hz for mode in bridge.modes], rel=0.15)


@pytest.mark.parametrize("start_s", [START_S, START_S + 165 * DAY_S], ids=["winter", "summer"])
def test_ten_weeks_extrapolate_tamely_to_the_rest_of_the_year(start_s):
    bridge = small_bridge(seed=7)
    table = bridge.history(start_s, 365)
    expected = train(table, first_days(table, 70)).bundle.predict(table).main.expected
    errors = (expected / bridge.frequencies(table.time_s) - 1)[bridge.climate.frost(7, table.time_s) == 0]
    assert (rms(errors) < 0.005).all()


def test_a_single_cold_spell_is_learnt_although_no_held_out_block_can_confirm_it():
    rng, time_s = np.random.default_rng(0), START_S + 3600.0 * np.arange(2 * 1800)
    day = (time_s - START_S) / DAY_S
    air = 9 + 3 * np.sin(2 * np.pi * day) + 3 * np.sin(day) - 16 * np.exp(-(((day % 75 - 12.5) / 1.2) ** 4))
    f1 = 4 - 0.003 * air + 0.04 * np.maximum(-air, 0) + rng.normal(0, 0.01, len(air))
    table = Table(time_s, {"f1": f1, "temperature": air})
    assert later_error(table, first_days(table, 75)) < 0.011


def test_auto_learns_a_slope_that_turns_at_night():
    confined = TrueMode(4.0, per_degree=-0.0005, per_degree_by_day=0.003, lag_s=3600, frost_gain=0)
    table = Bridge(seed=8, modes=(confined,), outliers=0).history(days=500)
    assert later_error(table, first_days(table, 365)) < 1.15 * 0.004 * 4.0


def test_auto_is_no_worse_than_the_simple_models_on_real_histories(data):
    rod = histories.tie_rod(data).rows(slice(8002))
    dam = {"targets": histories.DAM_TARGETS[:2], "drivers": histories.DAM_DRIVERS}
    for table, baseline, channels in [
        (rod, Period(end_s=rod.time_s[4999]), {}),
        (histories.dam(data), Period.parse("..2007-12-31"), dam),
    ]:
        best = np.min(
            [later_error(table, baseline, model=m, **channels) for m in ("linear", "gp", "ann")], axis=0
        )
        assert (later_error(table, baseline, **channels) < 1.05 * best).all()


@pytest.mark.parametrize("model", ["auto", "linear"])
def test_outliers_in_targets_and_thermometer_do_not_move_the_fit(model):
    rng = np.random.default_rng(0)
    f1, air = TABLE.column("f1").copy(), TABLE.column("temperature").copy()
    f1[rng.random(len(f1)) < 0.05] *= 1.3
    f1[300:320], f1[5], air[::50], air[7::90] = 1.54, 1e9, -258, 85
    spoilt = train(TABLE.with_numbers({"f1": f1, "temperature": air}), Period(), model=model).bundle
    clean = train(TABLE, Period(), model=model).bundle
    assert rms(spoilt.predict(TABLE).main.expected / clean.predict(TABLE).main.expected - 1)[0] < 0.001


def test_excluded_works_are_not_learnt():
    works = Period.parse("2024-06-05..2024-06-14")
    table = TABLE.with_numbers({"f1": TABLE.column("f1") * np.where(works.contains(TABLE.time_s), 0.99, 1)})
    training = train(table, Period(), alarms=AlarmSettings(exclude=("2024-06-05..2024-06-14",)))
    assert not works.contains(training.baseline.time_s).any()
    assert (
        abs(np.nanmean(TABLE.column("f1") / training.bundle.predict(TABLE).main.expected[:, 0]) - 1) < 0.001
    )


def test_a_single_excluded_period_need_not_be_in_a_list():
    text = "2024-06-05..2024-06-14"
    for exclude in (text, Period.parse(text), [text]):
        assert TrainingOptions(exclude=exclude).excluded == [Period.parse(text)]
    assert TrainingOptions(exclude=None).excluded == []


@pytest.mark.parametrize(("unit", "slope", "zero"), [("°F", 1.8, 32.0), ("", 1.0, 273.15)])
def test_frost_is_found_on_any_temperature_scale(unit, slope, zero):
    table = small_bridge().history(days=50)
    numbers = {**table.numbers, "temperature": table.column("temperature") * slope + zero}
    other = Table(table.time_s, numbers, units={"temperature": unit})
    found, wanted = (train(one, Period()).bundle.predict(one).main.expected for one in (other, table))
    np.testing.assert_allclose(found, wanted, rtol=1e-3)


def test_any_driver_or_none():
    level = np.sin(TABLE.time_s / (2 * DAY_S))
    table = TABLE.with_numbers({"f1": TABLE.column("f1") + 0.1 * level**2, "level": level})
    assert later_error(table, first_days(table, 22), drivers=["level", "temperature"])[0] < 0.01
    bundle = train(table, Period(), targets=["f2"], drivers=[]).bundle
    assert (bundle.manifest.drivers, list(bundle.manifest.views)) == ((), ["environment"])


@pytest.mark.parametrize(("step_s", "late_s"), [(DAY_S, 0), (6 * 3600, 0), (600, 5)])
def test_a_driver_may_be_read_at_its_own_times(step_s, late_s):
    rng, read_s = np.random.default_rng(0), np.arange(TABLE.time_s[0], TABLE.time_s[-1], step_s) + late_s
    time_s = np.union1d(TABLE.time_s, read_s)
    air = 15 + 5 * np.sin(time_s / (3 * DAY_S))
    f1 = np.where(np.isin(time_s, TABLE.time_s), 3 - 0.002 * air + rng.normal(0, 0.002, len(air)), np.nan)
    table = Table(time_s, {"f1": f1, "temperature": np.where(np.isin(time_s, read_s), air, np.nan)})
    (chosen,) = (score for score in train(table, Period()).comparison if score.chosen)
    assert chosen.sensitivity == pytest.approx(-0.002, rel=0.15)


def test_a_sensor_that_came_in_the_baselines_last_days_gets_its_true_spread():
    table = small_bridge().history(SUMMER_S, 70)
    table = table.with_numbers({"f1": np.where(np.arange(len(table)) < 58 * 24, np.nan, table.column("f1"))})
    bundle = train(table, first_days(table, 60)).bundle
    for view in bundle.manifest.views:
        typical = np.nanmedian(np.abs(scaled_residuals(bundle, table, view)[-240:, 0])) / 0.6745
        assert typical == pytest.approx(1, abs=0.35)


def test_fifty_thermometers_with_gaps_are_no_worse_than_one():
    table, rng = small_bridge().history(days=90), np.random.default_rng(0)
    more = {f"temp{n}": table.column("temperature") + rng.normal(0, 0.5, len(table)) for n in range(50)}
    many = with_gaps(table.with_numbers(more), more, 0.1)
    assert (later_error(many, first_days(table, 60)) < 1.15 * later_error(table, first_days(table, 60))).all()


@pytest.mark.parametrize("model", ["auto", "gp", "cointegration"])
def test_copied_coarse_and_noiseless_channels_train(model):
    f1, air = TABLE.column("f1"), TABLE.column("temperature")
    table = TABLE.with_numbers({"copy": f1, "coarse": np.round(f1, 2), "exact": 1e6 + 2 * air, "temp2": air})
    for view in train(table, Period(), model=model).bundle.predict(table).views.values():
        assert np.isfinite(view.expected).all()
        assert (view.spread > 0).all()


def test_useless_columns_are_left_out_and_named():
    stray = np.where(np.arange(len(TABLE)) < 3, 9.0 + np.arange(len(TABLE)), np.nan)
    added = {"f9": stray, "crack": np.ones(len(TABLE)), "f1_std": stray, "mast_battery": TABLE.column("f1")}
    training = train(TABLE.with_numbers(added), Period(), model="linear")
    assert training.bundle.manifest.targets == ("f1", "f2", "f3", "f4")
    assert all(name in " ".join(training.notes) for name in ("f9", "crack", "mast_battery"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": ["f11"]}, "no column 'f11'; did you mean 'f1'"),
        ({"targets": ["f1", "flat"]}, "'flat' is constant"),
        ({"drivers": ["flat"]}, "'flat' is constant"),
        ({"targets": ["f1"], "drivers": ["f1"]}, "both a target and a driver"),
        ({"targets": []}, "no column to model"),
        ({"model": "forest"}, "Unknown model 'forest'"),
        ({"model": "ann", "drivers": []}, "needs a driver"),
        ({"model": "cointegration", "targets": ["f1"]}, "from one another"),
    ],
)
def test_bad_requests_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        train(TABLE.with_numbers({"flat": np.ones(len(TABLE))}), Period(), **options)


@pytest.mark.parametrize("baseline", [first_days(TABLE, 0.5), Period.parse("1999-01-01..1999-12-31")])
def test_too_little_baseline_says_what_the_table_covers(baseline):
    with pytest.raises(TooLittleBaseline, match="runs from 2024-05-30"):
        train(TABLE, baseline)


def test_auto_imports_no_slow_library():
    script = (
        "import sys, spanpulse, spanpulse.simulator as s, spanpulse_models.training as t\n"
        "t.train(s.Bridge().history(days=10), spanpulse.Period())\n"
        "print({'torch', 'statsmodels'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"

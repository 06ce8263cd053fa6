from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, signal

from spanpulse.channels import Channel
from spanpulse.simulator import (
    START_S,
    Bridge,
    Climate,
    Damage,
    Gauge,
    TrueMode,
    field_bridge,
    mishaps,
    random_bridge,
)
from spanpulse.simulator.weather import walk, wander
from spanpulse.times import DAY_S, HOUR_S, Period

YEAR = START_S + np.arange(8760) * HOUR_S


def test_the_truth_at_a_time_does_not_depend_on_what_else_is_asked():
    bridge = Bridge(seed=3)
    assert np.array_equal(bridge.frequencies(YEAR)[5000], bridge.frequencies(YEAR[5000:5001])[0])
    assert np.array_equal(bridge.record(duration_s=10).samples, bridge.record(duration_s=10).samples)
    assert not np.allclose(bridge.temperature(YEAR), Bridge(seed=4).temperature(YEAR), atol=1)


def test_wander_has_its_variance_and_memory_across_blocks():
    drift = wander(0, 9, 2 * DAY_S, START_S + np.arange(20 * 8760) * HOUR_S)
    assert drift.std() == pytest.approx(1, rel=0.05)
    assert np.corrcoef(drift[:-48], drift[48:])[0, 1] == pytest.approx(np.exp(-1), abs=0.05)
    assert np.abs(np.diff(drift)).max() < 6 * np.diff(drift).std()


def test_samples_hold_the_true_frequency_and_damping():
    bridge = Bridge(modes=(TrueMode(4.0, 0.02),), channels=1, noise=0, hum_hz=None, rate_hz=25)
    frequency, power = signal.welch(bridge.record(duration_s=20_000).samples[:, 0], 25, nperseg=4096)
    near = (frequency > 3) & (frequency < 6)

    def log_spectrum(f, natural, damping, level):
        ratio = f / natural
        return level + np.log(ratio**4 / ((1 - ratio**2) ** 2 + (2 * damping * ratio) ** 2))

    (natural, damping, _), _ = optimize.curve_fit(
        log_spectrum, frequency[near], np.log(power[near]), [4, 0.03, -15]
    )
    assert natural == pytest.approx(bridge.frequencies(YEAR[:1])[0, 0], rel=1e-3)
    assert damping == pytest.approx(0.02, rel=0.06)


def test_frost_stiffens_and_warmth_softens():
    bridge = Bridge()
    years = START_S + np.arange(5 * 8760) * HOUR_S
    second, air = bridge.frequencies(years)[:, 1], bridge.temperature(years)
    assert 1.09 < second.max() / np.median(second[(air > 2) & (air < 6)]) < 1.16
    assert np.polyfit(air[air > 8], second[air > 8] / 1.54, 1)[0] == pytest.approx(-0.001, rel=0.25)
    assert air.max() > 32 and air.min() < -8


def test_damage_starts_when_told_and_only_where_told():
    damage = Damage(YEAR[4000], {1: 0.03}, ramp_s=4 * HOUR_S)
    ratio = Bridge(damage=(damage,)).frequencies(YEAR) / Bridge().frequencies(YEAR)
    assert ratio[[4000, 4002, 4004, -1], 1] == pytest.approx([1, 0.985, 0.97, 0.97])
    assert np.all(np.delete(ratio, 1, axis=1) == 1)


@pytest.mark.parametrize("bridge", [Bridge(), random_bridge(1), random_bridge(2, tiltmeters=3)])
def test_history_scatters_and_lacks_modes_as_stated(bridge):
    estimates = bridge.history().matrix(bridge.mode_names)
    error = estimates / bridge.frequencies(YEAR) - 1
    assert 1.483 * np.nanmedian(np.abs(error)) == pytest.approx(bridge.scatter, rel=0.05)
    assert np.nanmax(np.abs(error)) > 10 * bridge.scatter
    assert np.isnan(estimates).any(axis=1).mean() == pytest.approx(bridge.missing, abs=0.04)


def test_a_walk_spreads_with_the_root_of_time_and_is_the_same_however_it_is_asked():
    times_s = START_S + DAY_S * np.array([-400, 0, 4, 400])
    paths = np.array([walk(seed, 0, times_s, START_S) for seed in range(200)])
    assert paths.std(axis=0) == pytest.approx([20, 0, 2, 20], rel=0.15)
    assert walk(7, 0, times_s[-1:], START_S) == pytest.approx(paths[7, -1])


def test_a_gauge_creeps_follows_the_seasons_air_and_takes_its_damage():
    strain = Channel("deck", "strain", "µm/m")
    gauge = Gauge(strain, per_degree=2, lag_s=0, seasonal=0.25, creep_per_year=-28)
    bridge = Bridge(modes=(), gauges=(gauge,), damage=(Damage(YEAR[6000], shifts={"deck": 40}),))
    table = bridge.history()
    thermal = table.column("deck") + 28 * np.arange(8760) / 8766 - 40 * (np.arange(8760) >= 6000)
    per_degree = thermal / (bridge.temperature(YEAR) - bridge.climate.mean)
    assert per_degree[[15 * 24, 197 * 24]] == pytest.approx([1.5, 2.5], rel=0.01)
    assert table.channels["deck"] == strain


def test_fronts_cool_the_air_in_two_days_and_rain_moves_modes_for_three():
    wet = Bridge(modes=(TrueMode(2.0, frost_gain=0, when_wet=0.012),), climate=Climate(downpours_per_year=4))
    excursion = wet.frequencies(YEAR)[:, 0] / Bridge(modes=wet.modes).frequencies(YEAR)[:, 0] - 1
    assert excursion.max() == pytest.approx(0.012, rel=0.03)
    assert 0 < np.mean(excursion > 0.001) < 0.1
    cooling = Bridge().temperature(YEAR) - Bridge(climate=Climate(fronts_per_year=6)).temperature(YEAR)
    coldest = np.argmax(cooling > 9.999)
    assert (cooling[coldest], cooling[coldest - 48]) == pytest.approx((10, 0), abs=0.01)


def test_field_bridges_tilt_in_ten_weeks_as_healthy_piers_do():
    """Real piers' tiltmeters drift by up to 0.05° in that time, and most by less than 0.01°."""
    weeks_s = START_S + np.array([0, 70 * DAY_S])
    drifts = [
        np.ptp(replace(gauge, per_degree=0, sun=0).truth(Climate(), seed, 0, weeks_s, START_S))
        for seed in range(30)
        for gauge in field_bridge(seed).gauges[:1]
    ]
    assert 0.002 < np.median(drifts) < 0.01 < max(drifts) < 0.05


def test_mishaps():
    table, later = Bridge().history(days=10), Period(YEAR[100])
    assert set(mishaps.stuck(table, "temperature", later).column("temperature")[99:]) == {
        table.column("temperature")[99]
    }
    assert mishaps.stuck(table, "temperature", later, -258).column("temperature")[100] == -258
    assert mishaps.with_wrong_clock(Bridge().record(duration_s=1), 0.04).rate_hz == pytest.approx(100 / 1.04)
    order = mishaps.disorder(500)
    assert set(order) == set(range(500)) and len(order) > 500 and (np.diff(order) < 0).any()

import numpy as np
import pytest

from spanpulse.simulator import START_S, Bridge
from spanpulse.times import DAY_S, HOUR_S
from spanpulse_edge.emulators.bench import VirtualClock
from support.sensors import bench_with, sensor_on, site_with, windows_of

SIMULATOR = {"driver": "simulator", "seed": 3, "accelerometers": 2}


def test_windows_are_the_bridges_and_go_on_after_a_restart():
    site = site_with(SIMULATOR, every="6h")
    _, second = windows_of(site, count=2)
    (resumed,) = windows_of(site, count=1, resume_after_s=START_S)
    assert second.start_s == resumed.start_s == START_S + 6 * HOUR_S
    assert second.means == resumed.means
    assert np.array_equal(
        resumed.usable.samples, Bridge(seed=3, channels=2).record(second.start_s, 30).samples
    )


def test_waiting_for_the_clock_it_starts_with_the_window_just_past():
    bench = bench_with(clock=VirtualClock(START_S + 900 * DAY_S))
    windows = windows_of(site_with(SIMULATOR, every="1h"), bench, 3, wait_for_clock=True)
    assert windows[0].start_s == START_S + 900 * DAY_S - 30
    assert bench.clock.date_s() == pytest.approx(windows[-1].start_s + 30)


def test_damage_starts_on_its_day_and_modes_count_from_one():
    damage = [{"day": 10, "mode": 2, "drop": 0.03}]
    healthy, damaged = (
        sensor_on(bench_with(), **SIMULATOR, start="2025-06-01", damage=each) for each in ([], damage)
    )
    time_s = next(damaged.stretches(0)).start_s + DAY_S * np.array([9.9, 10.1])
    ratios = damaged.bridge.frequencies(time_s) / healthy.bridge.frequencies(time_s)
    assert ratios[:, :3] == pytest.approx(np.array([[1, 1, 1], [1, 0.97, 1]]))


def test_it_can_have_tiltmeters_only():
    (window,) = windows_of(site_with(SIMULATOR | {"accelerometers": 0, "tiltmeters": 2}), count=1)
    assert (window.vibration, list(window.means)) == (None, ["s_temperature", "s_tilt1", "s_tilt2"])


def test_sources_of_different_rates_share_the_lowest():
    (window,) = windows_of(site_with(SIMULATOR, SIMULATOR | {"name": "t", "rate_hz": 50}), count=1)
    assert (window.vibration.rate_hz, window.vibration.samples.shape, window.faults) == (50, (1500, 4), {})

import numpy as np
import pytest

from spanpulse.observation import Fault
from spanpulse.record import Record
from spanpulse.simulator import START_S
from spanpulse_edge.acquisition.dating import Dating
from spanpulse_edge.emulators.accelerometers import EmulatedAdxl345, EmulatedAdxl355
from spanpulse_edge.emulators.bench import VirtualClock
from spanpulse_edge.emulators.physics import Oscillator
from spanpulse_edge.sensors.resampling import on_grid
from support.sensors import I2C, SPI, bench_with, site_with, tones, windows_of

ADXL355 = {"driver": "adxl355", "bus": SPI}


def timing_error_s(window):
    """The rms error of the fastest tone, as the error in time that would cause it."""
    record = window.vibration
    truth = tones(window.start_s - START_S + np.arange(len(record.samples)) / record.rate_hz)
    return np.sqrt(np.nanmean((record.samples - truth)[:, 2] ** 2)) / (0.2 / np.sqrt(2) * 2 * np.pi * 13.81)


@pytest.mark.parametrize("error", [-0.04, -0.0001, 0.0, 0.04])
def test_samples_land_on_true_time_whatever_the_chips_clock(error):
    chip = EmulatedAdxl355(tones, Oscillator(error, drift=0.002 * bool(error)), noise=0)
    for window in windows_of(site_with(ADXL355, window="100s"), bench_with((SPI, chip)), 2):
        assert (window.vibration.rate_hz, len(window.vibration.samples)) == (100, 10_000)
        assert (window.faults, window.missing) == ({}, {})
        assert timing_error_s(window) < 0.0004


def test_an_adxl345_on_i2c_lands_there_too():
    bench = bench_with(
        (I2C, EmulatedAdxl345(lambda t: 10 * tones(t) - 9 * tones(0 * t), Oscillator(0.04)), 0x53)
    )
    (window,) = windows_of(site_with({"driver": "adxl345", "bus": I2C}), bench, 1)
    truth = 10 * tones(window.start_s - START_S + np.arange(3000) / 100) - 9 * tones([0])
    assert np.std(window.vibration.samples - truth, axis=0).max() < 0.06


def test_a_stall_is_a_gap_and_the_samples_after_it_keep_their_times():
    bench = bench_with((SPI, EmulatedAdxl355(tones, Oscillator(0.03), noise=0)))
    bench.clock.at(30, lambda: bench.clock.sleep(2.0))
    (window,) = windows_of(site_with(ADXL355, window="60s"), bench, 1)
    assert window.faults == {}
    assert window.missing["s_z"] * 60 == pytest.approx(2.3, abs=0.25)
    assert timing_error_s(window) < 0.0005


def test_an_absurd_rate_is_a_clock_fault():
    bench = bench_with((SPI, EmulatedAdxl355(tones, Oscillator(0.3))))
    (window,) = windows_of(site_with(ADXL355), bench, 1)
    assert set(window.faults.values()) == {Fault.CLOCK}
    assert window.usable is None


@pytest.mark.parametrize("step_s", [-86_400, 3600])
def test_a_step_of_the_date_is_reported_and_spoils_no_sample(step_s):
    bench = bench_with((SPI, EmulatedAdxl355(tones)))
    bench.clock.at(45, lambda: setattr(bench.clock, "offset_s", START_S + step_s))
    windows = windows_of(site_with(ADXL355), bench, 3)
    assert [window.clock_step_s for window in windows] == [0, step_s, 0]
    assert np.diff([window.start_s for window in windows]).tolist() == [30 + step_s, 30]
    assert all(window.date_trusted and not window.missing and not window.faults for window in windows)


def test_a_boot_in_the_past_overwrites_nothing_and_can_be_put_right():
    clock = VirtualClock(0.0, synchronised=False)
    clock.at(75, lambda: vars(clock).update(offset_s=START_S, is_synchronised=True))
    last_s = START_S - 5000
    bench = bench_with((SPI, EmulatedAdxl355(tones)), clock=clock)
    first, second, third = windows_of(site_with(ADXL355), bench, 3, resume_after_s=last_s)
    assert [window.date_trusted for window in (first, second, third)] == [False, False, True]
    assert last_s + 30 <= first.start_s == second.start_s - 30
    assert first.start_s + third.clock_step_s == third.start_s - 60 == pytest.approx(START_S + 2, abs=1)


def test_resampling_keeps_the_band_and_stops_what_would_alias():
    time_s = np.arange(20_000) / 200
    record = Record(np.sin(2 * np.pi * np.outer(time_s, [0.1, 33, 55, 98])), 200, start_s=0.0)
    samples = on_grid(record, 10.003, 5000, 100)
    assert (
        np.abs(samples[:, :2] - np.sin(2 * np.pi * np.outer(10.003 + time_s[:10_000:2], [0.1, 33]))).max()
        < 1e-3
    )
    assert np.abs(samples[:, 2:]).max() < 10 ** (-65 / 20)


@pytest.mark.parametrize("seed", range(6))
def test_under_random_stalls_and_pulled_plugs_every_sample_is_true_or_missing(seed):
    rng = np.random.default_rng(seed)
    chip = EmulatedAdxl355(tones, Oscillator(rng.uniform(-0.04, 0.04), 0.002), noise=0)
    bench, events = bench_with((SPI, chip)), []
    mishaps = [
        lambda: bench.clock.sleep(rng.exponential(0.3)),
        lambda: setattr(chip, "plugged", rng.random() < 0.8),
        chip.power_on,
    ]
    for at_s in rng.uniform(0, 120, 10 * (1 + seed) ** 2):
        bench.clock.at(at_s, mishaps[rng.choice(3, p=[0.7, 0.28, 0.02])])
    windows = windows_of(site_with(ADXL355), bench, 4, on_event=events.append)
    assert events == []
    assert sum(window.missing.get("s_z", 0) for window in windows) > 0
    for window in windows:
        assert set(window.faults.values()) <= {Fault.GAPS, Fault.DEAD}
        assert window.missing.get("s_z") == 1 or timing_error_s(window) < (0.003 if window.faults else 0.001)


def test_a_crystals_drift_between_rare_windows_is_no_step():
    clock = VirtualClock()
    dating = Dating(clock, None)
    dating.date_window(0)
    clock.offset_s += 50e-6 * 86_400
    assert dating.date_window(86_400)[2] == dating.steps == 0

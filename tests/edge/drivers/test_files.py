import os
from itertools import islice

import numpy as np
import pytest

from spanpulse.errors import InputError
from spanpulse.observation import Fault
from spanpulse.record import Record
from spanpulse.simulator import START_S
from spanpulse.times import iso
from spanpulse.units import GRAVITY
from spanpulse.writers import write_record
from spanpulse_edge.acquisition import Acquisition
from spanpulse_edge.emulators.bench import VirtualClock
from spanpulse_edge.emulators.thermometers import EmulatedTmp117
from support.sensors import I2C, bench_with, site_with, windows_of

SAMPLES = np.random.default_rng(0).normal(0, 0.01, (3000, 2)).astype(np.float32).astype(float)
RATE_HZ = 20


def write_part(path, first_s, end_s, channels=("a", "b")):
    samples = SAMPLES[first_s * RATE_HZ : end_s * RATE_HZ, : len(channels)]
    write_record(Record(samples, RATE_HZ, channels, start_s=START_S + first_s), path)
    os.utime(path, (START_S + end_s,) * 2)


def replay(path, **settings):
    return {"driver": "replay", "file": str(path)} | settings


def folder(path, **settings):
    return {"driver": "folder", "folder": str(path)} | settings


def offsets(windows):
    return [window.start_s - START_S for window in windows]


def test_a_replay_gives_the_files_own_samples_and_then_ends(tmp_path):
    np.save(tmp_path / "a.npy", SAMPLES[:2000])
    site = site_with(replay(tmp_path / "a.npy", rate_hz=RATE_HZ, unit="g", start="2024-01-01"))
    windows = windows_of(site)
    assert offsets(windows) == [0, 30, 60]
    assert np.array_equal(windows[1].vibration.samples, SAMPLES[600:1200] * GRAVITY)
    assert (windows[1].vibration.channels, windows[1].vibration.units) == (("s_ch1", "s_ch2"), ("m/s²",) * 2)
    assert offsets(windows_of(site, resume_after_s=START_S + 30)) == [60]


def test_a_loggers_temperature_is_averaged_and_not_analysed(tmp_path):
    rows = [f"{iso(START_S + n / RATE_HZ)},{a},{10 + n // 600}" for n, a in enumerate(SAMPLES[:1200, 0])]
    (tmp_path / "a.csv").write_text("\n".join(["time,acc [mg],deck [°C]", *rows]))
    windows = windows_of(site_with(replay(tmp_path / "a.csv")))
    assert [window.means for window in windows] == [{"s_deck_temperature": 10}, {"s_deck_temperature": 11}]
    assert windows[0].vibration.channels == ("s_acc",)
    assert windows[0].vibration.samples[:, 0] == pytest.approx(SAMPLES[:600, 0] * GRAVITY / 1000)


@pytest.mark.parametrize("step_s", [600, 3600])
def test_a_table_gives_a_window_for_each_row_despite_jitter(tmp_path, step_s):
    rows = [f"{iso(START_S + step_s * n + (0, -1, 1)[n % 3])},{n},{-258 if n == 2 else 5}" for n in range(6)]
    (tmp_path / "t.csv").write_text("\n".join(["time,tilt,temperature", *rows]))
    windows = windows_of(site_with(replay(tmp_path / "t.csv", contents="table"), window="10min"))
    assert [window.means["s_tilt"] for window in windows] == list(range(6))
    assert [window.faults for window in windows if window.faults] == [{"s_temperature": Fault.IMPOSSIBLE}]


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [("a.npy", {}, "rate_hz"), ("a.npy", {"rate_hz": 1000}, "too short"), ("b.npy", {}, "b.npy")],
)
def test_a_replay_that_cannot_run_says_why(tmp_path, name, settings, message):
    np.save(tmp_path / "a.npy", SAMPLES)
    with pytest.raises(InputError, match=message):
        Acquisition(site_with(replay(tmp_path / name, **settings)))


def test_a_folders_files_are_joined_by_their_dates_and_left_alone(tmp_path):
    for name, first_s, end_s in (
        ("9.npz", 0, 20),
        ("10.npz", 20, 45),
        ("11.npz", 45, 60),
        ("1.npz", 100, 130),
    ):
        write_part(tmp_path / name, first_s, end_s)
    (tmp_path / "notes.npz").write_text("not a record")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    site, bench = site_with(folder(tmp_path)), bench_with(clock=VirtualClock(START_S + 1000))
    windows = windows_of(site, bench, 3)
    assert offsets(windows) == [0, 30, 100]
    assert np.array_equal(np.vstack([window.vibration.samples for window in windows[:2]]), SAMPLES[:1200])
    assert offsets(windows_of(site, bench, 1, resume_after_s=START_S + 30)) == [100]
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_file_is_not_read_while_it_grows_and_a_lost_channel_is_dead(tmp_path):
    bench = bench_with()
    bench.clock.at(26, lambda: write_part(tmp_path / "1.npz", 0, 26))
    bench.clock.at(40, lambda: write_part(tmp_path / "1.npz", 0, 30))
    bench.clock.at(300, lambda: write_part(tmp_path / "2.npz", 30, 60, channels=("a",)))
    first, second = windows_of(site_with(folder(tmp_path)), bench, 2)
    assert (first.missing, first.faults, second.faults) == ({}, {}, {"s_b": Fault.DEAD})


def test_a_silent_misdated_or_missing_logger_shows_in_the_health(tmp_path):
    bench, problems = bench_with(), []
    site = site_with(folder(tmp_path / "in", patience="5min"))
    with Acquisition(site, hardware=bench) as acquisition:
        for at_s in (50, 500, 700):
            bench.clock.at(at_s, lambda: problems.append(acquisition.health().sensors["s"].problem))
        bench.clock.at(60, (tmp_path / "in").mkdir)
        bench.clock.at(510, lambda: write_record(Record(SAMPLES, 20, start_s=4e9), tmp_path / "in" / "1.npz"))
        bench.clock.at(710, acquisition.stop)
        assert list(acquisition.windows()) == []
    for problem, cause in zip(problems, ["no folder", "no new file", "logger's clock"], strict=True):
        assert cause in problem


def test_late_files_meet_a_live_thermometers_readings_of_the_same_time(tmp_path):
    bench = bench_with((I2C, EmulatedTmp117(lambda time_s: time_s / 10), 0x48))
    bench.clock.at(200, lambda: write_part(tmp_path / "1.npz", 0, 90))
    site = site_with(folder(tmp_path, patience="5min"), {"name": "air", "driver": "tmp117", "bus": I2C})
    with Acquisition(site, hardware=bench) as acquisition:
        windows = list(islice(acquisition.windows(), 4))
    assert np.array_equal(windows[0].vibration.samples, SAMPLES[40:640])
    assert [window.means["air_temperature"] for window in windows] == pytest.approx(
        [1.7, 4.7, 7.7, 10.7], abs=0.15
    )
    assert windows[3].faults == {"s_a": Fault.DEAD, "s_b": Fault.DEAD}


def test_the_reading_options_are_keys_and_messages_name_them(tmp_path):
    rows = [
        f"24/01/01 00:{minute:02}~{name}~{minute + n}" for minute in range(3) for n, name in enumerate("AB")
    ]
    (tmp_path / "a.csv").write_text("\n".join(["on~which~value", *rows, ""]))
    keys = {"contents": "table", "separator": "~", "key_column": "which", "missing": [3], "time_column": 1}
    with pytest.raises(InputError, match="year_first = true"):
        windows_of(site_with(replay(tmp_path / "a.csv", **keys)))
    windows = windows_of(site_with(replay(tmp_path / "a.csv", year_first=True, **keys)))
    assert [window.means for window in windows if window.means][:3] == [
        {"s_A": 0, "s_B": 1},
        {"s_A": 1, "s_B": 2},
        {"s_A": 2},
    ]

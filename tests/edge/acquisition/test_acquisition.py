import subprocess
import sys
import threading
import tracemalloc
from itertools import islice

import numpy as np
import pytest

from spanpulse.observation import Fault
from spanpulse.simulator import Bridge
from spanpulse_edge.acquisition import Acquisition
from spanpulse_edge.emulators.accelerometers import EmulatedAdxl355
from spanpulse_edge.emulators.bench import VirtualClock
from spanpulse_edge.emulators.physics import air, tilted
from spanpulse_edge.emulators.scl3300 import EmulatedScl3300
from spanpulse_edge.emulators.thermometers import EmulatedSht4x, EmulatedTmp117
from spanpulse_edge.sensors.clock import Clock
from support.sensors import I2C, OTHER_SPI, SPI, bench_with, site_with, tones, windows_of

A = {"name": "a", "driver": "adxl355", "bus": SPI, "axes": "z"}
B = {"name": "b", "driver": "adxl355", "bus": OTHER_SPI, "axes": "z"}
AIR = {"name": "air", "driver": "tmp117", "bus": I2C}


def two_chips(clock=None):
    chip = EmulatedAdxl355(tones)
    others = (OTHER_SPI, EmulatedAdxl355(tones)), (I2C, EmulatedTmp117(), 0x48)
    return chip, bench_with((SPI, chip), *others, clock=clock)


def test_an_unplugged_sensor_is_retried_while_the_others_go_on():
    chip, bench = two_chips()
    bench.clock.at(45, lambda: setattr(chip, "plugged", False))
    bench.clock.at(95, lambda: (chip.power_on(), setattr(chip, "plugged", True)))
    with Acquisition(site_with(A, B, AIR), hardware=bench) as acquisition:
        seen = [(window, acquisition.health().sensors["a"]) for window in islice(acquisition.windows(), 5)]
    windows, health = zip(*seen, strict=True)
    assert [window.faults.get("a_z") for window in windows] == [
        None,
        Fault.GAPS,
        Fault.DEAD,
        Fault.GAPS,
        None,
    ]
    assert [each.problem for each in health] == ["", "nothing answers", "nothing answers", "", ""]
    assert all(
        set(window.faults) <= {"a_z"} and window.means == {"air_temperature": 20} for window in windows
    )
    assert np.isnan(windows[1].usable.samples).all(axis=0).tolist() == [True, False]
    assert np.isfinite(windows[1].vibration.samples[:1000]).all()


def test_a_chip_that_silently_resets_is_set_up_again():
    chip, bench = two_chips()
    bench.clock.at(10, chip.power_on)
    first, second = windows_of(site_with(A), bench, 2)
    assert 3 < 30 * first.missing["a_z"] < 5
    assert (first.faults, second.faults, second.missing) == ({}, {}, {})


def test_a_frozen_chip_is_reported_and_restarted():
    chip = EmulatedAdxl355(noise=0)
    with Acquisition(site_with(A), hardware=bench_with((SPI, chip))) as acquisition:
        assert [window.faults for window in islice(acquisition.windows(), 2)] == [{"a_z": Fault.FROZEN}] * 2
        assert acquisition.health().sensors["a"].restarts == 1


def test_windows_come_even_when_no_bus_exists():
    (window,) = windows_of(site_with(A, AIR), bench_with(), 1)
    assert window.faults == {"a_z": Fault.DEAD, "air_temperature": Fault.DEAD}
    assert (window.usable, window.means) == (None, {})


def test_a_site_may_have_tiltmeters_only():
    bridge = Bridge(tiltmeters=2)
    bench = bench_with((SPI, EmulatedScl3300(tilted(bridge, 0, 1))), (I2C, EmulatedSht4x(air(bridge)), 0x44))
    site = site_with({"driver": "scl3300", "bus": SPI}, AIR | {"driver": "sht4x"}, window="60s", every="90s")
    first, second = windows_of(site, bench, 2)
    middle = np.array([first.start_s + 30])
    assert (first.vibration, first.faults, second.start_s - first.start_s) == (None, {}, 90)
    assert [first.means["s_tilt_x"], first.means["s_tilt_y"]] == pytest.approx(
        bridge.tilts(middle)[0], abs=25e-6
    )
    assert first.means["air_temperature"] == pytest.approx(bridge.temperature(middle)[0], abs=0.01)


def test_sampling_goes_on_during_a_long_analysis_and_missed_windows_are_counted():
    bench = bench_with((SPI, EmulatedAdxl355(tones)))
    with Acquisition(site_with(A | {"rate_hz": 30}, window="100s"), hardware=bench) as acquisition:
        windows = acquisition.windows()
        first = next(windows)
        bench.clock.wait(850)
        later = next(windows)
        assert (later.start_s - first.start_s, later.missing, later.faults) == (300, {}, {})
        assert acquisition.health().missed_windows == 2


def test_memory_is_flat():
    bench = bench_with((SPI, EmulatedAdxl355(tones)), (I2C, EmulatedTmp117(), 0x48))
    with Acquisition(site_with(A | {"rate_hz": 30}, AIR, window="100s"), hardware=bench) as acquisition:
        tracemalloc.start()
        sizes = [tracemalloc.get_traced_memory()[0] for _ in islice(acquisition.windows(), 22)]
        tracemalloc.stop()
    assert max(sizes[16:]) - max(sizes[10:16]) < 30_000


def test_on_real_threads_a_hung_sensor_holds_up_nothing():
    chip, bench = two_chips(Clock())
    released = threading.Event()
    chip.spi = lambda data, now_s: released.wait() and bytes(len(data))
    with Acquisition(site_with(A, B | {"rate_hz": 30}, window="1s"), hardware=bench) as acquisition:
        for window in acquisition.windows():
            acquisition.stop()
            assert window.faults["a_z"] == Fault.DEAD
            assert np.nanmean(window.vibration.samples[:, 1]) == pytest.approx(9.8, abs=0.1)
        released.set()


def test_health_tells_when_every_thread_hangs():
    _, bench = two_chips(VirtualClock())
    with Acquisition(site_with(A), hardware=bench) as acquisition:
        bench.clock.wait(1)
        assert acquisition.health().sampling
        bench.clock.sleep(60)
        assert not acquisition.health().sampling
        assert acquisition.health().sensors["a"].problem.startswith("reading it has hung")


def test_drivers_import_nothing_heavy():
    code = (
        "import sys, spanpulse_edge.acquisition; from spanpulse_edge.sensors.registry import *;"
        "[find_driver(name) for name in BUILT_IN];"
        "assert not {'pandas', 'scipy.signal', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

"""From emulated chips to windows: true time, cost and memory. Takes about five minutes.

Name parts to run only those: python benchmarks/acquisition.py time cost memory simulator
"""

import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from spanpulse import Record, identify
from spanpulse.simulator import START_S, Bridge
from spanpulse_edge.acquisition import Acquisition
from spanpulse_edge.emulators.accelerometers import EmulatedAdxl355
from spanpulse_edge.emulators.physics import Oscillator
from spanpulse_edge.sensors.clock import Clock
from support.sensors import SPI, bench_with, instrumented, site_with, tones, windows_of

BAND_HZ = (0.5, 24)
ERRORS = [-0.04, -0.013, 0.017, 0.04]
CHIP_NOISE = 25e-6 * 9.80665 * np.sqrt(125 / 4) * np.sqrt(100 / 125)


def frequencies(record):
    return np.array([mode.frequency_hz for mode in identify(record, BAND_HZ).modes])


def differences(record, reference_hz):
    found_hz = frequencies(record)
    return [np.abs(found_hz / each - 1).min() for each in reference_hz]


def true_time():
    print("A 13.81 Hz tone over 10 min; the chip's clock also swings by 0.2 %")
    for error in (-0.04, 0.0, 0.04):
        bench = bench_with((SPI, EmulatedAdxl355(tones, Oscillator(error, 0.002))))
        (window,) = windows_of(site_with({"driver": "adxl355", "bus": SPI}, window="10min"), bench, 1)
        time_s = window.start_s - START_S + np.arange(60_000) / 100
        turned = (window.vibration.samples[:, 2] - 9.80665) * 1j * np.exp(-2j * np.pi * 13.81 * time_s)
        late_s = np.angle(turned.reshape(120, -1).mean(axis=1)) / (2 * np.pi * 13.81)
        ppm = 1e6 * np.polyfit(time_s[250::500], late_s, 1)[0]
        print(
            f"  clock {error:+.0%}: {1e3 * np.sqrt(np.mean(late_s**2)):.2f} ms rms, frequency {ppm:+.2f} ppm"
        )
    print("Modes against perfectly timed samples; four ADXL355 at −4 % to +4 %, eight bridges")
    rows = {"the same samples": [], "chips add noise": [], "control: that noise, perfect timing": []}
    for seed in range(8):
        record = Bridge(seed=seed, channels=12, rms=0.02).record(duration_s=620, steady=True)
        for name, noise in (("the same samples", 0), ("chips add noise", 1)):
            bench, sensors = instrumented(record, ["adxl355"] * 4, np.roll(ERRORS, seed), noise=noise)
            (window,) = windows_of(site_with(*sensors, window="10min"), bench, 1)
            perfect = record.part(window.start_s - START_S, 600)
            rows[name] += differences(window.usable, reference_hz := frequencies(perfect))
        noisier = perfect.samples + np.random.default_rng(seed).normal(0, CHIP_NOISE, perfect.samples.shape)
        rows["control: that noise, perfect timing"] += differences(Record(noisier, 100), reference_hz)
    for name, found in rows.items():
        print(f"  {name}: median {np.median(found):.4%}, worst {max(found):.4%} of {len(found)} modes")


def cost():
    """In real time, on threads. The emulators' work is counted too, in place of the kernel's."""
    record = Bridge(channels=12).record()
    for driver in ("adxl355", "adxl345"):
        bench, sensors = instrumented(record, [driver] * 4, ERRORS, noise=1, clock=Clock())
        with Acquisition(site_with(*sensors, window="20s"), hardware=bench) as acquisition:
            windows = acquisition.windows()
            next(windows)
            began_s, used_s = time.monotonic(), time.process_time()
            list(islice(windows, 2))
            share = (time.process_time() - used_s) / (time.monotonic() - began_s)
            gaps = lost(acquisition)
            until_s = time.monotonic() + 10
            while time.monotonic() < until_s:
                identify(record, BAND_HZ)
            print(f"4 × {driver}, 12 channels at 100 Hz: {share:.1%} of a core, {gaps} gaps; ", end="")
            print(f"{lost(acquisition) - gaps} gaps in 10 s of ceaseless analysis")


def lost(acquisition):
    return sum(each.gaps for each in acquisition.health().sensors.values())


def memory():
    """This process also holds the emulators, the simulator and the modal analysis."""
    bench, sensors = instrumented(Bridge(channels=12).record(duration_s=60), ["adxl355"] * 4, ERRORS, noise=1)
    with Acquisition(site_with(*sensors, window="10s"), hardware=bench) as acquisition:
        sizes = [psutil.Process().memory_info().rss / 1e6 for _ in islice(acquisition.windows(), 1000)]
    print(
        "Resident MB after 100, 500 and 1,000 windows of 10 s:", *(f"{sizes[n]:.1f}" for n in (99, 499, 999))
    )
    bench, sensors = instrumented(Bridge(channels=12).record(duration_s=60), ["adxl355"] * 4, ERRORS, noise=1)
    with Acquisition(site_with(*sensors, window="10min"), hardware=bench) as acquisition:
        sizes = [psutil.Process().memory_info().rss / 1e6 for _ in islice(acquisition.windows(), 20)]
    print("Most in each five of twenty windows of 10 min:", *np.reshape(sizes, (4, 5)).max(axis=1).round())


def simulator():
    with Acquisition(
        site_with({"driver": "simulator"}, window="10min", every="6h"), wait_for_clock=False
    ) as each:
        began_s = time.process_time()
        starts_s = [window.usable.start_s for window in islice(each.windows(), 200)]
        whole_s = time.process_time() - began_s
        for start_s in starts_s:
            each.sensors[0].bridge.record(start_s)
        samples_s = time.process_time() - began_s - whole_s
    print(f"A simulated window: {whole_s / 0.2:.1f} ms, {whole_s / samples_s:.2f} times its samples alone")


if __name__ == "__main__":
    parts = {"memory": memory, "time": true_time, "cost": cost, "simulator": simulator}
    for name in sys.argv[1:] or parts:
        parts[name]()

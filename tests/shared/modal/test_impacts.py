"""Knocks and free decays, whose frequency and damping are known exactly."""

import numpy as np
import pytest
from scipy import signal

from spanpulse import Record, identify, read_record
from spanpulse.modal import mac
from spanpulse.modal.spectra.spectrum import spectrum_of
from support.chains import Chain

TWO, SIX = (4.4, 17.9), (3, 3.3, 7, 11, 12.5, 19)


def knocks(duration_s, times_s, frequencies_hz=TWO, damping=0.02, channels=2, noise=1e-3, seed=0):
    rng, time_s = np.random.default_rng(seed), np.arange(round(duration_s * 100)) / 100
    size = len(frequencies_hz), channels
    shapes = rng.choice([-1, 1], size) * rng.uniform(0.5, 1.5, size)
    poles = 2 * np.pi * np.array(frequencies_hz) * (1j * np.sqrt(1 - damping**2) - damping)
    samples = sum(np.exp(np.outer(np.maximum(time_s - at_s, 0), poles)).imag @ shapes for at_s in times_s)
    return Record(samples + noise * rng.normal(size=samples.shape), 100), shapes


@pytest.mark.parametrize(
    "case",
    [
        {"duration_s": 600, "times_s": [20], "channels": 6, "noise": 0.01},
        {"duration_s": 10, "times_s": [0], "channels": 1},
        {"duration_s": 20, "times_s": [2], "damping": 0.002},
        {"duration_s": 60, "times_s": [5], "damping": 0.08},
        {"duration_s": 120, "times_s": [10, 40, 75], "channels": 1},
        {"duration_s": 60, "times_s": [5], "frequencies_hz": SIX, "channels": 4},
        {"duration_s": 10, "times_s": [0], "frequencies_hz": (1.0,), "channels": 1},
        {"duration_s": 12, "times_s": [2], "frequencies_hz": (0.8,), "damping": 0.03},
        {"duration_s": 200, "times_s": [5], "frequencies_hz": (20.0,), "damping": 0.0001},
    ],
    ids=[
        *(
            "in a long silence",
            "cut at the blow",
            "cut short",
            "heavily damped",
            "three blows",
            "close modes",
        ),
        *("ten cycles", "eight cycles", "as light as a tuning fork"),
    ],
)
def test_frequency_damping_and_shape_are_right(case):
    record, shapes = knocks(**case)
    modes = identify(record).modes
    assert [mode.frequency_hz for mode in modes] == pytest.approx(case.get("frequencies_hz", TWO), rel=0.002)
    for mode, shape in zip(modes, shapes, strict=True):
        assert mode.damping_ratio == pytest.approx(case.get("damping", 0.02), rel=0.05)
        assert mac(mode.shape, shape) > 0.995


def test_a_faint_mode_shows_under_the_flank_of_a_loud_one():
    loud, faint = (knocks(40, [3], (frequency_hz,), 0.01, seed=n)[0] for n, frequency_hz in enumerate((3, 9)))
    modes = identify(Record(loud.samples + 0.03 * faint.samples, 100)).modes
    assert [mode.frequency_hz for mode in modes] == pytest.approx([3, 9], rel=0.001)
    assert [mode.damping_ratio for mode in modes] == pytest.approx([0.01, 0.01], rel=0.1)


@pytest.mark.parametrize("load", ["shaker", "jumping", "uneven jumping"])
def test_a_bridge_that_is_driven_into_resonance_and_let_go(load):
    rng, time_s = np.random.default_rng(0), np.arange(3000) / 50
    wander = np.cumsum(rng.normal(size=3000)) * 0.02 * (load == "uneven jumping")
    beat = np.sin(2 * np.pi * 2.05 * time_s + wander) * (time_s > 5) * (time_s < 20)
    force = (beat if load == "shaker" else np.maximum(beat, 0) ** 2) + 0.01 * rng.normal(size=3000)
    pole = np.exp(2 * np.pi * 2.05 * (1j - 0.008) / 50)
    motion = signal.lfilter([1, -2, 1], np.poly([pole, pole.conj()]).real, force)
    [mode] = identify(Record(np.outer(motion, [1, -0.6]) + 0.01 * rng.normal(size=(3000, 2)), 50)).modes
    assert mode.frequency_hz == pytest.approx(2.05, rel=0.001)
    assert mode.damping_ratio == pytest.approx(0.008, rel=0.05)


def test_error_bars_fall_with_the_noise_and_still_hold():
    found = [identify(knocks(30, [5], noise=0.01, seed=seed)[0]).modes for seed in range(10)]
    errors = np.array([[mode.frequency_hz for mode in modes] for modes in found]) - TWO
    stds = np.array([[mode.frequency_std_hz for mode in modes] for modes in found])
    assert stds.max() < 0.02
    assert 0.4 < np.sqrt(np.mean((errors / stds) ** 2)) < 1.3


def test_motion_that_builds_up_and_ends_in_exact_silence_can_be_analysed():
    samples = knocks(7, [2], (9.0,), noise=0)[0].samples[::-1]
    assert all(
        mode.frequency_hz == pytest.approx(9, rel=0.03) for mode in identify(Record(samples, 100)).modes
    )
    assert spectrum_of(Record(samples, 100)).decays == ()


def test_a_clipped_blow_adds_no_mode():
    record = Record(np.clip(knocks(60, [5])[0].samples, -0.6, 0.6), 100)
    assert [mode.frequency_hz for mode in identify(record).modes] == pytest.approx(TWO, rel=0.002)


def test_vehicles_are_no_impacts():
    for seed in range(3):
        assert spectrum_of(Chain(load="traffic").simulate(seed)[0]).decays == ()


def test_one_knock_in_five_minutes(data):
    modes = identify(read_record(data.parent / "cases" / "one_knock.wav")).modes
    assert [mode.frequency_hz for mode in modes] == pytest.approx(TWO, rel=0.001)
    assert [mode.damping_ratio for mode in modes] == pytest.approx([0.02, 0.02], rel=0.02)

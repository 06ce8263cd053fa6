"""Knocks and free decays, whose frequency and damping are known exactly."""

import numpy as np
import pytest

from spanpulse import Record, identify, read_record
from spanpulse.modal.shapes import mac
from spanpulse.modal.spectrum import spectra_of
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
    ],
    ids=["in a long silence", "cut at the blow", "cut short", "heavily damped", "three blows", "close modes"],
)
def test_frequency_damping_and_shape_are_right(case):
    record, shapes = knocks(**case)
    modes = identify(record).modes
    assert [mode.frequency_hz for mode in modes] == pytest.approx(case.get("frequencies_hz", TWO), rel=0.002)
    for mode, shape in zip(modes, shapes, strict=True):
        assert mode.damping_ratio == pytest.approx(case.get("damping", 0.02), rel=0.05)
        assert mac(mode.shape, shape) > 0.995


def test_error_bars_fall_with_the_noise_and_still_hold():
    found = [identify(knocks(30, [5], noise=0.01, seed=seed)[0]).modes for seed in range(10)]
    errors = np.array([[mode.frequency_hz for mode in modes] for modes in found]) - TWO
    stds = np.array([[mode.frequency_std_hz for mode in modes] for modes in found])
    assert stds.max() < 0.02
    assert 0.4 < np.sqrt(np.mean((errors / stds) ** 2)) < 1.3


def test_a_clipped_blow_adds_no_mode():
    record = Record(np.clip(knocks(60, [5])[0].samples, -0.6, 0.6), 100)
    assert [mode.frequency_hz for mode in identify(record).modes] == pytest.approx(TWO, rel=0.002)


def test_vehicles_are_no_impacts():
    for seed in range(3):
        assert spectra_of(Chain(load="traffic").simulate(seed)[0])[0].decays == ()


def test_one_knock_in_five_minutes(data):
    modes = identify(read_record(data.parent / "cases" / "one_knock.wav")).modes
    assert [mode.frequency_hz for mode in modes] == pytest.approx(TWO, rel=0.001)
    assert [mode.damping_ratio for mode in modes] == pytest.approx([0.02, 0.02], rel=0.02)

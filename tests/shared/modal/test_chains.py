"""Structures stepped through time, whose modes share their loads as real ones do."""

import numpy as np
import pytest
from scipy import signal

from spanpulse import Record, identify
from spanpulse.modal import mac
from support.chains import Chain
from support.vibration import match

CHAINS = {
    "complex modes": Chain(dashpot=1, channels=5),
    "velocity on one channel": Chain(derivative=1, channels=1, noise=0.02),
    "displacement in wind": Chain(load="wind", derivative=0, noise=1e-4),
    "a slow tower": Chain(first_hz=0.05, rate_hz=2, duration_s=1800, load="wind", noise=0.02),
    "heavy damping": Chain(masses=4, channels=4, damping=0.08),
    "two hours": Chain(duration_s=7200),
    "more modes in an octave than directions": Chain(masses=30, channels=30, first_hz=0.48, damping=0.005),
}


@pytest.mark.parametrize("name", CHAINS)
def test_every_mode_lies_within_its_error_bars(name):
    record, frequencies_hz, damping_ratios, shapes = CHAINS[name].simulate(seed=1)
    matched, false = match(identify(record).modes, frequencies_hz, shapes)
    assert None not in matched
    assert [mode for mode in false if mode.frequency_hz < 0.42 * record.rate_hz] == []
    for mode, frequency_hz, damping_ratio in zip(matched, frequencies_hz, damping_ratios, strict=True):
        assert mode.frequency_hz == pytest.approx(frequency_hz, abs=4 * mode.frequency_std_hz)
        assert mode.damping_ratio == pytest.approx(damping_ratio, abs=4 * mode.damping_ratio_std)


def test_one_load_for_all_modes_does_not_mix_their_shapes():
    record, frequencies_hz, _, shapes = Chain(load="ground", noise=0.02).simulate(seed=0)
    matched, _ = match(identify(record).modes, frequencies_hz[:3], shapes[:3])
    assert min(mac(mode.shape, shape) for mode, shape in zip(matched, shapes, strict=False)) > 0.99


def test_traffic_costs_the_damping_little_precision():
    errors = []
    for seed in range(4):
        record, frequencies_hz, ratios, shapes = Chain(load="traffic", held_at_both_ends=True).simulate(seed)
        matched, false = match(identify(record).modes, frequencies_hz, shapes)
        assert false == []
        errors += [mode.damping_ratio / ratio - 1 for mode, ratio in zip(matched, ratios, strict=True)]
    assert np.sqrt(np.mean(np.square(errors))) < 0.15


def test_a_mode_whose_frequency_moves_is_found_once():
    record, frequencies_hz, *_ = Chain(damping=0.002).simulate(seed=0)
    fine, progress = signal.resample_poly(record.samples, 8, 1), np.linspace(0, 1, len(record.samples))
    warped = fine[np.rint((progress + 0.01 * progress * (progress - 1)) * (len(fine) - 1)).astype(int)]
    found = identify(Record(warped, record.rate_hz))
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx(frequencies_hz, rel=0.01)


def test_a_long_cable_on_one_channel_gives_all_its_modes():
    rng, frequencies_hz = np.random.default_rng(0), 0.33 * np.arange(1, 61) * (1 + 2e-4 * np.arange(60))
    poles = np.exp(2 * np.pi * frequencies_hz * (1j - 0.0015) / 50)
    parts = [signal.lfilter([1], [1, -pole], rng.normal(size=90_000)).real[30_000:] for pole in poles]
    found = identify(Record(sum(part / part.std() for part in parts) + rng.normal(size=60_000), 50))
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx(frequencies_hz, rel=0.003)


def test_a_heel_drop_gives_frequency_and_damping():
    time_s = np.maximum(np.arange(2000) / 100 - 4, 0)
    decay = np.exp(-0.05 * 2 * np.pi * 7.1 * time_s) * np.sin(2 * np.pi * 7.1 * time_s)
    (mode,) = identify(Record(decay + 0.003 * np.random.default_rng(0).normal(size=2000), 100)).modes
    assert mode.frequency_hz == pytest.approx(7.1, rel=0.005)
    assert mode.damping_ratio == pytest.approx(0.05, rel=0.05)


@pytest.mark.parametrize("seed", range(8))
def test_a_burst_of_noise_is_no_free_decay(seed):
    samples = np.random.default_rng(seed).normal(size=(2000, 3))
    samples[600:900] *= 100
    assert identify(Record(samples, 100)).modes == ()


def test_a_weak_mode_in_step_with_a_loud_one_keeps_its_shape():
    record, frequencies_hz, _, shapes = Chain(load="ground", noise=0.02).simulate(seed=1)
    matched, false = match(identify(record).modes, frequencies_hz, shapes)
    assert false == []
    assert mac(matched[-1].shape, shapes[-1]) > 0.95

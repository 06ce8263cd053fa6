"""Faulty channels must not change the modes."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanpulse import InputError, Record, identify, read_record
from spanpulse.modal import mac, summary
from spanpulse.modal.spectra.channels import usable_channels
from support.vibration import Structure

STRUCTURE = Structure()


@pytest.fixture
def samples():
    return STRUCTURE.record().samples


def check(samples, left_out, scales=1.0):
    found = identify(Record(samples, STRUCTURE.rate_hz))
    assert found.left_out == left_out
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx(STRUCTURE.frequencies_hz, rel=0.005)
    for mode, shape in zip(found.modes, STRUCTURE.shapes(0), strict=True):
        assert mac(mode.shape / scales, shape) > 0.99
        assert [f"ch{n + 1}" for n in np.flatnonzero(np.isnan(mode.shape))] == list(left_out)


def test_units_offsets_and_drift_change_nothing(samples):
    scales = 10.0 ** np.array([-9, -3, 0, 2, 5, 9])
    check((samples + 1e4 + np.linspace(0, 300, len(samples))[:, None]) * scales, {}, scales)


def test_dead_channels_are_left_out(samples):
    samples[:, 0], samples[:, 2], samples[:, 5] = 9.81, np.nan, np.arange(len(samples)) / 50
    check(samples, {"ch1": "constant", "ch3": "empty or stuck", "ch6": "a straight line, like a clock"})


def test_a_clipped_channel_is_left_out(samples):
    samples[:, 1] = np.clip(samples[:, 1], -0.3, 0.3)
    check(samples, {"ch2": "clipped"})


def test_clipped_channels_serve_when_there_are_no_others(samples):
    check(np.clip(samples, -2.5 * samples.std(axis=0), 2.5 * samples.std(axis=0)), {})


def test_gaps_and_dropped_samples_are_bridged(samples):
    samples[5000:9000, 1] = samples[20_000:20_500] = samples[:700] = np.nan
    samples[np.random.default_rng(0).random(samples.shape) < 0.01] = np.nan
    check(samples + 1000, {})


def test_a_channel_that_sticks_halfway_is_left_out(samples):
    samples[15_000:, 3] = samples[15_000, 3]
    check(samples, {"ch4": "missing for too long"})


@pytest.mark.parametrize(("gain", "start"), [(10, 15_000), (0.1, 26_000)])
def test_a_channel_whose_gain_jumps_is_left_out(samples, gain, start):
    samples[start:, 1] *= gain
    check(samples, {"ch2": "changing its gain"})


@pytest.mark.parametrize("name", ["measurement_1.npy", "acc_data_hardanger.txt"])
def test_a_late_fall_of_any_channels_gain_is_found_in_a_real_record(data, name):
    record = read_record(data / "vibration" / name, rate_hz=256 if name.endswith("npy") else None)
    for column, channel in enumerate(record.channels):
        samples = record.samples - record.samples.mean(axis=0)
        samples[round(0.85 * len(samples)) :, column] /= 10
        faults = usable_channels(Record(samples, record.rate_hz, record.channels)).left_out
        assert faults == {channel: "changing its gain"}


def test_a_load_that_grows_everywhere_is_no_jump_of_the_gain(samples):
    samples[15_000:] *= 10
    check(samples, {})


def test_a_load_that_only_one_channel_shows_is_no_jump_of_its_gain(samples):
    quiet = 0.01 * np.random.default_rng(0).normal(size=(len(samples), 3))
    quiet[15_000:, 2] += Structure(channels=1, noise=0).record().samples[15_000:, 0]
    found = identify(Record(quiet, 50))
    assert (found.left_out, len(found.modes)) == ({}, 4)


def test_a_channel_with_a_failing_bit_is_left_out(samples):
    samples[:, 4] += 30 * (np.random.default_rng(0).random(len(samples)) < 0.15)
    check(samples, {"ch5": "jumping between two levels"})


def test_lone_spikes_are_removed(samples):
    samples[[0, 4000, 17_000, -1], [0, 1, 1, 4]] = -9999
    check(samples, {})


def test_runs_of_spikes_and_jumps_of_the_offset_are_removed(samples):
    samples[4000:4003, 0] = samples[9000:9002, 1] = 32767
    samples[12_000:, 2] += 500
    check(samples, {})


def test_lost_packets_filled_with_zeros_are_bridged(samples):
    samples += 981
    samples[3000:3100] = samples[21_000:21_040] = 0
    check(samples, {})


def test_a_knock_on_the_sensors_is_removed(samples):
    samples[7000:7020] += 300 * np.random.default_rng(0).normal(size=(20, 6))
    check(samples, {})


def test_handling_at_both_ends_is_set_aside(samples):
    rough = 300 * np.random.default_rng(0).normal(size=(400, 6))
    samples[:400], samples[-400:] = rough, rough[::-1]
    check(samples, {})
    found = identify(Record(samples, 50))
    assert found.set_aside_s == pytest.approx(19, abs=3)
    assert "set aside" in summary.remarks(found)[0]


def test_a_heavy_load_is_not_set_aside():
    assert identify(Structure(traffic=True).record()).set_aside_s == 0


def test_readings_logged_several_times_give_no_mirrored_modes(samples):
    found = identify(Record(np.repeat(samples, 4, axis=0), 200))
    assert found.band_hz[1] == pytest.approx(24, rel=0.01)
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx(STRUCTURE.frequencies_hz, rel=0.005)


def test_coarse_counts_are_not_taken_for_repeated_readings(samples):
    assert identify(Record(np.round(0.6 * samples), 50)).band_hz[1] == 24


def test_a_tone_stays_a_tone_through_a_gap():
    samples = Structure(tones={14: 0.5}).record().samples
    samples[10_000:14_000] = np.nan
    found = identify(Record(samples, 50))
    assert found.tones_hz == pytest.approx([14], abs=0.01)
    assert len(found.modes) == 4


@pytest.mark.filterwarnings("error")
@given(
    count=st.integers(256, 3000),
    channels=st.sampled_from([1, 2, 7, 20]),
    power_of_ten=st.integers(-200, 200),
    missing=st.sampled_from([0, 0.01, 0.6]),
    spoil=st.sampled_from([np.asarray, np.round, np.sign, np.abs, lambda x: np.cumsum(x, axis=0)]),
    noise=st.sampled_from([0, 1]),
)
def test_any_record_gives_finite_results_or_a_refusal(count, channels, power_of_ten, missing, spoil, noise):
    samples = spoil(Structure(channels=channels, duration_s=count / 50, noise=noise).record(count).samples)
    samples[np.random.default_rng(count).random(samples.shape) < missing] = np.nan
    record = Record(samples * 10.0**power_of_ten, 50)
    try:
        found = identify(record)
    except InputError:
        return
    assert json.dumps(summary.as_json(record, found), allow_nan=False)
    assert all(mode.frequency_std_hz > 0 and mode.damping_ratio > 0 for mode in found.modes)

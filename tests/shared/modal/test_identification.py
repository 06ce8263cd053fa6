import subprocess
import sys

import numpy as np
import pytest

from spanpulse import InputError, Record, identify
from spanpulse.modal import mac
from spanpulse.modal.candidate import RejectionReason
from spanpulse.modal.search.bands import octave_bands
from spanpulse.modal.spectra.spectrum import spectrum_of
from spanpulse.simulator import START_S, Bridge
from support.vibration import Structure, match, noise_record

STRUCTURES = {
    "usual": Structure(),
    "one channel": Structure(channels=1),
    "a hundred channels": Structure(channels=100, noise=2, duration_s=300),
    "displacement": Structure(slope=0),
    "no noise": Structure(noise=0),
    "light damping": Structure(damping=0.0015),
    "heavy damping": Structure(damping=0.06),
    "one minute": Structure(duration_s=60),
    "slow": Structure((0.05, 0.14, 0.28), rate_hz=2, duration_s=3600),
    "fast": Structure((120, 310, 780), rate_hz=2560, duration_s=20),
    "thirty modes": Structure(tuple(np.geomspace(1, 20, 30)), channels=12, damping=0.008),
    "close pairs": Structure((2.1, 2.14, 5.9, 5.97), damping=0.015),
    "close pairs in one channel": Structure((2.1, 2.2, 5.9, 6.15), damping=0.01, channels=1),
    "one load for all modes": Structure(shared_load=1),
    "traffic": Structure(traffic=True),
    "tones beside and on modes": Structure(tones={3.45: 1, 5.9: 0.5, 7: 0.3, 14: 0.2, 21: 0.1}),
    "tones in one channel": Structure(channels=1, tones={3.47: 1, 6: 0.5, 14: 0.2}),
    "light damping beside tones": Structure(damping=0.0015, tones={3.43: 1, 9.35: 2}),
    "a deafening tone": Structure(tones={4: 100}),
}


@pytest.mark.parametrize("seed", [100, 101])
@pytest.mark.parametrize("name", STRUCTURES)
def test_every_mode_and_tone_is_found_and_nothing_else(name, seed):
    structure = STRUCTURES[name]
    found = identify(structure.record(seed))
    matched, false = match(found.modes, structure.frequencies_hz, structure.shapes(seed))
    assert None not in matched
    assert false == []
    assert found.tones_hz == pytest.approx(sorted(structure.tones), abs=0.01)
    for mode, frequency_hz in zip(matched, structure.frequencies_hz, strict=True):
        assert abs(mode.frequency_hz - frequency_hz) < 4 * mode.frequency_std_hz
        assert (
            abs(np.log(mode.damping_ratio / structure.damping))
            < 4 * mode.damping_ratio_std / mode.damping_ratio
        )


@pytest.mark.parametrize(("noise", "most_error"), [(0.3, 1.3), (3, 2.0)])
def test_errors_are_near_the_limit_and_inside_their_bars(noise, most_error):
    errors, scores = [], []
    for seed in range(25):
        bridge = Bridge(seed=seed, noise=noise)
        found, truths = (
            identify(bridge.record(steady=True), (0.5, 24)),
            bridge.frequencies(np.array([START_S]))[0],
        )
        assert found.tones_hz == pytest.approx([16.7], abs=0.01)
        for mode, truth, true_mode, shape in zip(
            found.modes, truths, bridge.modes, bridge.shapes().T, strict=True
        ):
            limit = truth * np.sqrt(true_mode.damping_ratio / (2 * np.pi * truth * 600))
            errors.append((mode.frequency_hz - truth) / limit)
            scores.append((mode.frequency_hz - truth) / mode.frequency_std_hz)
            assert mac(mode.shape, shape) > 0.9
    assert np.sqrt(np.mean(np.square(errors))) < most_error
    assert 0.9 <= np.mean(np.abs(scores) < 1.96) <= 0.99


def test_traffic_costs_little_precision():
    structure = Structure(traffic=True)
    truths = np.array(structure.frequencies_hz)
    limits = truths * np.sqrt(structure.damping / (2 * np.pi * truths * structure.duration_s))
    errors = []
    for seed in range(100, 108):
        matched, _ = match(identify(structure.record(seed)).modes, truths, structure.shapes(seed))
        errors.append(([mode.frequency_hz for mode in matched] - truths) / limits)
    assert np.sqrt(np.mean(np.square(errors))) < 3  # about 6 when all moments count alike


@pytest.mark.parametrize("channels", [1, 3, 11])
@pytest.mark.parametrize("kind", ["white", "drifting", "low-passed", "common", "bursts"])
def test_noise_has_no_modes(kind, channels):
    for seed in range(100, 103):
        found = identify(noise_record(kind, channels, seed))
        assert (found.modes, found.tones_hz) == ((), ())


def test_a_tone_whose_speed_drifts_is_no_mode():
    structure = Structure()
    time_s = np.arange(30_000) / 50
    phase = 2 * np.pi * np.cumsum(7.3 * (1 + 0.004 * np.sin(time_s / 70))) / 50
    found = identify(Record(structure.record().samples + np.outer(np.sin(phase), np.linspace(-1, 2, 6)), 50))
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx(structure.frequencies_hz, rel=0.01)
    assert found.tones_hz
    assert found.tones_hz == pytest.approx([7.3] * len(found.tones_hz), rel=0.006)


def test_a_cables_modes_are_no_harmonics():
    cable = Structure(tuple(1.7 * np.arange(1, 9)), damping=0.001, channels=1)
    found = identify(cable.record())
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx(cable.frequencies_hz, rel=0.002)
    assert found.tones_hz == ()


def test_a_mode_on_the_edge_between_two_bands_is_found_once():
    spectrum = spectrum_of(Structure().record())
    edges = [band.high * spectrum.spacing_hz for band in octave_bands(spectrum.lines, 15, 0.48 * 30_000)]
    structure = Structure(tuple(edges[-5:-1]))
    for seed in range(5):
        found = [mode.frequency_hz for mode in identify(structure.record(seed)).modes]
        assert found == pytest.approx(structure.frequencies_hz, rel=0.01)


def test_one_knock_gives_its_modes():
    time_s = np.arange(6000)[:, None] / 50 - 4
    decays = [np.exp(-0.01 * 2 * np.pi * f * abs(time_s)) * np.sin(2 * np.pi * f * time_s) for f in (3, 5)]
    samples = (time_s > 0) * (decays[0] * [1, 0.5, 0.2] + decays[1] * [0.3, -1, 0.6])
    found = identify(Record(samples + np.random.default_rng(0).normal(0, 1e-3, samples.shape), 50))
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx([3, 5], rel=0.002)


def test_a_band_keeps_only_its_own_modes():
    found = identify(Structure(tones={14: 1}).record(), band_hz=(3.3, 6))
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx([3.4, 5.9], rel=0.01)
    assert found.tones_hz == ()
    assert found.band_hz == (3.3, 6)


def test_every_rejected_candidate_has_its_reason():
    reasons = {
        round(r.frequency_hz, 1): r.reason for r in identify(Structure(tones={14: 1}).record()).rejected
    }
    assert RejectionReason.NOISE in reasons.values()
    assert reasons[14] in (RejectionReason.TONE, RejectionReason.REPEAT)


def test_the_record_is_left_as_it_was():
    record = Structure(duration_s=60).record()
    record.samples[100:200, 0] = np.inf
    before = record.samples.copy()
    identify(record)
    assert np.array_equal(record.samples, before)


@pytest.mark.parametrize(
    ("samples", "band_hz", "cause"),
    [
        (np.ones((100, 2)), None, "too short"),
        (np.full((1000, 2), np.nan), None, "empty"),
        (np.ones((1000, 2)), None, "constant"),
        (np.arange(1000.0), None, "straight line"),
        (np.zeros((300, 2000)), None, "time × channel"),
        (None, (5, 2), "from 5 to 2 Hz"),
        (None, (np.nan, 2), "from nan to 2 Hz"),
        (None, (30, 40), "rate is too low"),
        (None, (0.01, 0.1), "too short for modes below 0.1 Hz"),
    ],
)
def test_what_cannot_be_analysed_is_refused_with_the_cause(samples, band_hz, cause):
    record = Structure(duration_s=60).record() if samples is None else Record(samples, 50)
    with pytest.raises(InputError, match=cause):
        identify(record, band_hz)


def test_it_imports_nothing_heavy():
    heavy = "{'pandas', 'scipy.signal', 'scipy.stats', 'sklearn'}"
    script = f"import sys, spanpulse; spanpulse.identify; assert not {heavy} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

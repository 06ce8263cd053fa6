"""Many channels, and many samples."""

import tracemalloc

import numpy as np
import pytest

from spanpulse import Record, identify
from spanpulse.modal import mac
from spanpulse.modal.spectra import lines, projection
from support.vibration import Structure, match, noise_record


def check(found, structure, least_mac, scales=1.0):
    matched, false = match(found.modes, structure.frequencies_hz, structure.shapes(0) * scales)
    assert (false, matched.count(None)) == ([], 0)
    for mode, frequency_hz, shape in zip(matched, structure.frequencies_hz, structure.shapes(0), strict=True):
        assert abs(mode.frequency_hz - frequency_hz) < 4 * mode.frequency_std_hz
        assert mac(mode.shape / scales, shape) > least_mac


def test_900_channels_give_the_true_modes_with_shapes_on_all_of_them():
    structure, scales = Structure(channels=900, duration_s=150, noise=1), np.geomspace(1, 1000, 900)
    samples = structure.record().samples * scales
    samples[:, 7] = 0
    samples[4000:, 400] *= 10
    found = identify(Record(samples, structure.rate_hz))
    check(found, structure, 0.97, scales)
    assert found.left_out == {"ch8": "constant", "ch401": "changing its gain"}
    assert np.flatnonzero(np.isnan(found.modes[0].shape)).tolist() == [7, 400]


def test_more_modes_than_combinations_keep_their_whole_shapes(monkeypatch):
    monkeypatch.setattr(projection, "COMBINATIONS", 6)
    structure = Structure(tuple(np.geomspace(1.5, 20, 10)), channels=60, duration_s=300)
    check(identify(structure.record()), structure, 0.98)


@pytest.mark.parametrize("kind", ["white", "drifting", "common"])
@pytest.mark.parametrize(("channels", "count"), [(100, 8000), (500, 600)])
def test_combining_many_channels_of_noise_makes_no_mode(kind, channels, count):
    found = identify(noise_record(kind, channels, 0, count))
    assert (found.modes, found.tones_hz) == ((), ())


def test_a_long_record_in_single_precision_takes_one_more_copy_and_loses_nothing(monkeypatch):
    monkeypatch.setattr("spanpulse.record._LONG", 1000)
    structure = Structure(channels=11, duration_s=4000)
    samples = (structure.record().samples + 1e4).astype(np.float32)
    samples[100_000, 3] = 0
    exact = identify(Record(samples.astype(float), structure.rate_hz))
    monkeypatch.setattr(lines, "_VALUES_AT_ONCE", 20_000)
    tracemalloc.start()
    try:
        found = identify(Record(samples, structure.rate_hz))
        assert tracemalloc.get_traced_memory()[1] < 2 * samples.nbytes
    finally:
        tracemalloc.stop()
    check(found, structure, 0.999)
    for mode, other in zip(found.modes, exact.modes, strict=True):
        assert mode.frequency_hz == pytest.approx(other.frequency_hz, abs=0.1 * other.frequency_std_hz)

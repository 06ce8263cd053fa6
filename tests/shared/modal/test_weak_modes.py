"""Which peaks are listed as modes, and which as weak ones."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import signal

from spanpulse import Record, identify, read_record
from spanpulse.modal import summary
from spanpulse.modal.screening.weak_modes import WeakReason
from support.references import partners
from support.vibration import Structure, match


def recurring(windows):
    pairs = [pair for now, then in pairwise(windows) for pair in partners(now, then)]
    return np.mean([later is not None for _, later in pairs])


def test_a_bridge_under_traffic_lists_its_clear_modes_and_sets_the_crowd_apart(data):
    records = [read_record(path) for path in sorted((data / "vibration/telegraph-road").iterdir())]
    found = [identify(record) for record in records]
    for reference_hz in (2.46, 2.88, 4.87):
        assert sum(any(abs(m.frequency_hz / reference_hz - 1) < 0.02 for m in f.modes) for f in found) >= 10
    assert max(len(each.modes) for each in found) <= 20
    assert recurring([each.modes for each in found]) > 0.75  # the aim is 0.8
    assert WeakReason.CROWDED in {
        mode["reason"] for mode in summary.as_json(records[5], found[5])["weak_modes"]
    }


def test_a_buildings_listed_modes_recur(data):
    record = read_record(data / "vibration/Palisaden_dataset.npy", rate_hz=100)
    assert recurring([identify(record.part(600 * n, 600)).modes for n in range(9)]) > 0.8


@pytest.mark.parametrize("channels", [1, 2, 4])
@pytest.mark.parametrize("kind", ["high-pass on drift", "low-pass on rising noise"])
def test_a_filters_corner_is_no_mode(kind, channels):
    noise = np.random.default_rng(0).normal(size=(30_000, channels))
    if kind == "high-pass on drift":
        samples = signal.sosfilt(signal.cheby1(6, 1, 0.1, "high", output="sos"), noise.cumsum(axis=0), axis=0)
    else:
        samples = signal.sosfilt(signal.cheby1(8, 1, 0.5, output="sos"), np.diff(noise, axis=0), axis=0)
    assert identify(Record(samples + 1e-3 * noise[::-1][: len(samples)], 50)).modes == ()


@pytest.mark.parametrize(
    "structure",
    [Structure(traffic=True, noise=2), Structure((2.1, 2.14, 5.9, 5.97), traffic=True)],
    ids=["in noise", "in close pairs"],
)
def test_true_modes_under_traffic_stay_listed(structure):
    found = [
        match(identify(structure.record(n)).modes, structure.frequencies_hz, structure.shapes(n))
        for n in range(4)
    ]
    assert sum(mode is not None for matched, _ in found for mode in matched) >= 15


def test_sensors_whose_clocks_differ_cost_no_mode():
    structure = Structure(traffic=True, noise=1)
    samples = np.column_stack(
        [np.roll(column, 3 * n) for n, column in enumerate(structure.record().samples.T)]
    )
    modes = identify(Record(samples, 50)).modes
    assert [mode.frequency_hz for mode in modes] == pytest.approx(structure.frequencies_hz, rel=0.01)
    assert min(mode.collinearity for mode in modes) < 0.5


def test_a_rattle_that_follows_a_mode_is_no_mode():
    [motion] = Structure((3.0,), channels=1, noise=0).record().samples.T
    rattle = (signal.hilbert(motion) ** 3).real
    noise = 0.01 * np.random.default_rng(0).normal(size=(len(motion), 2))
    found = identify(
        Record(np.column_stack([motion / motion.std(), 0.1 * rattle / rattle.std()]) + noise, 50)
    )
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx([3], rel=0.01)
    assert [round(m.frequency_hz) for m in found.weak_modes if m.reason == WeakReason.HARMONIC] == [9]


def test_modes_at_whole_multiples_of_the_first_stay_listed():
    modes = identify(Structure((2.0, 4.0, 6.0, 8.0)).record()).modes
    assert [mode.frequency_hz for mode in modes] == pytest.approx([2, 4, 6, 8], rel=0.01)


def test_the_first_mode_stays_listed_in_short_parts_of_real_records(data):
    bridge = read_record(data / "vibration/acc_data_hardanger.txt")
    for start_s in range(0, 1100, 200):
        assert identify(bridge.part(start_s, 600)).modes[0].frequency_hz == pytest.approx(0.051, rel=0.06)
    for path in sorted((data / "vibration/telegraph-road").iterdir()):
        part = read_record(path).part(15, 30)
        assert not any(tone_hz < 5 for tone_hz in identify(Record(part.samples[:, 4:8], 200)).tones_hz)

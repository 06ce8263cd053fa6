import numpy as np
import pytest

from spanpulse import InputError, Record, identify
from spanpulse.modal import summary
from spanpulse.readers import read_runs
from support.vibration import Structure

BEFORE, AFTER = Structure((2.1, 5.9), duration_s=200), Structure((1.8, 5.9), duration_s=200)


def joined(gap_s):
    gap = np.full((round(gap_s * 50), 6), np.nan)
    return Record(np.vstack([BEFORE.record().samples, gap, AFTER.record().samples]), 50, start_s=1000)


def test_runs_that_a_long_gap_divides_are_analysed_alone():
    record = joined(gap_s=900)
    found = identify(record)
    for run, structure in zip(found.runs, (BEFORE, AFTER), strict=True):
        assert [m.frequency_hz for m in run.found.modes] == pytest.approx(structure.frequencies_hz, rel=0.01)
    assert found.modes == found.runs[0].found.modes
    assert [run["start_s"] for run in summary.as_json(record, found)["runs"]] == [1000, 2100]


def test_a_short_gap_divides_nothing():
    assert identify(joined(gap_s=60)).runs == ()


def test_a_run_that_cannot_be_analysed_is_named():
    with pytest.raises(InputError, match=r"Run 2: .*constant"):
        identify([BEFORE.record(), Record(np.ones((1000, 6)), 50)])


def test_the_shake_tables_runs_are_found(data):
    found = identify(read_runs(sorted((data / "vibration/shake-table").iterdir())))
    assert [run.found.modes[0].frequency_hz for run in found.runs] == pytest.approx([2.52, 2.13], rel=0.005)
    assert max(mode.frequency_hz for mode in found.modes) < 19  # the shaking ends at 20 Hz
    assert found.left_out == {}


def test_set_ups_given_together_each_have_their_eleven_modes(data):
    found = identify(read_runs(sorted((data / "vibration").glob("**/measurement_*.npy")), rate_hz=256))
    assert [len(run.found.modes) for run in found.runs] == [11] * 4

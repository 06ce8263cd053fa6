import json
from itertools import combinations

import numpy as np
import pytest

import spanpulse
from spanpulse import InputError, Mode
from spanpulse.comparison import Comparison, as_visits, between_runs
from spanpulse.modesets import ModeSet, write_modes
from spanpulse.shaking import Level
from spanpulse.visits import VisitOptions
from support.campaigns import FREQUENCIES_HZ, visit


def exact(frequencies_hz, rms=0.001, channels=3):
    modes = [
        Mode(hz, 0.001 * hz, 0.01, 0.001, np.eye(3, dtype=complex)[n, :channels])
        for n, hz in enumerate(frequencies_hz)
    ]
    names = tuple("abc"[:channels])
    return ModeSet(
        "visit", tuple(modes), names, levels=tuple(Level(n, 4 * rms, rms, "m/s²", 0.01) for n in names)
    )


@pytest.fixture(scope="module")
def before():
    return visit(0)


def test_an_unchanged_structure_shows_no_change(before):
    comparison = spanpulse.compare(before, visit(1))
    assert comparison.headline.startswith("No change was found")
    assert (comparison.has_changed, comparison.lost, comparison.new) == (False, (), ())


def test_changes_are_measured_within_their_uncertainty_even_where_modes_cross(before):
    changes = np.array([-0.2, 0, 0.02, -0.06, 0, -0.01])
    table = spanpulse.compare(before, visit(2, changes)).to_pandas()
    assert table.before_hz.tolist() == pytest.approx(FREQUENCIES_HZ, rel=0.01)
    assert (abs(table.change - changes) < 3 * table.change_std).all()
    assert table.changed.tolist() == [True, False, True, True, False, True]


def test_lost_and_new_modes_are_listed(before):
    after = visit(3, sizes=[1, 1, 1, 1, 0, 1])
    assert [mode.frequency_hz for mode in spanpulse.compare(before, after).lost] == pytest.approx(
        [9.4], rel=0.01
    )
    assert [mode.frequency_hz for mode in spanpulse.compare(after, before).new] == pytest.approx(
        [9.4], rel=0.01
    )


def test_a_change_of_shape_is_placed(before):
    comparison = spanpulse.compare(before, visit(4, gains=np.array([1, 1, 1.2, 1, 1, 1, 1])))
    assert comparison.places == ["L5"]
    assert (comparison.has_changed, comparison.is_conclusive) == (False, False)
    assert comparison.pairs[0].shape_changes()[2] == pytest.approx(0.2, abs=0.02)


def test_a_reversed_or_reordered_sensor_is_no_change(before):
    after = visit(5, gains=np.array([1, -1, 1, 1, 1, 1, 1]))
    comparison = spanpulse.compare(before, after.select(after.channels[::-1]))
    assert (comparison.reversed_channel, comparison.has_changed, len(comparison.pairs)) == ("L3", False, 6)


def test_arrays_frames_and_identifications_are_compared_alike(before):
    after = visit(6, -0.03)
    expected = spanpulse.compare(before, after).to_pandas().change.tolist()
    for comparison in (
        spanpulse.compare(before.samples, after.samples, rate_hz=before.rate_hz),
        spanpulse.compare(spanpulse.identify(before), after.to_pandas()),
        spanpulse.compare([before, after]),
    ):
        assert comparison.to_pandas().change.tolist() == pytest.approx(expected, abs=1e-4)
    with pytest.raises(InputError, match="one run only"):
        spanpulse.compare(before)


def test_one_channel_pairs_by_a_shift_common_to_the_modes():
    comparison = Comparison.of(exact([2, 2.3, 7], channels=1), exact([1.74, 2.0, 6.1], channels=1))
    assert [pair.change for pair in comparison.pairs] == pytest.approx([-0.13] * 3, abs=0.002)


def test_frequencies_that_nearly_halve_are_still_paired():
    comparison = Comparison.of(exact([2, 3.5, 7], channels=1), exact([1.1, 1.925, 3.85], channels=1))
    assert [pair.change for pair in comparison.changed_pairs] == pytest.approx([-0.45] * 3)


def test_one_peak_at_each_visit_with_no_shape_shows_no_change():
    assert not Comparison.of(exact([2], channels=1), exact([2.5], channels=1)).has_changed


@pytest.mark.parametrize(
    ("change", "finding", "headline", "is_conclusive"),
    [
        (-0.004, "no change", "No change was found", True),
        (-0.008, "perhaps lower", "No change is certain, but some frequencies may differ: -0.8 %", False),
        (-0.011, "lower", "Temperature and amplitude might explain that", True),
        (0.07, "higher", "Temperature and amplitude are unlikely to explain that", True),
    ],
)
def test_a_change_must_certainly_exceed_what_a_sound_structure_shows(
    change, finding, headline, is_conclusive
):
    hz = np.array([2.0, 5.0, 9.0])
    comparison = Comparison.of(exact(hz), exact(hz * (1 + change)))
    assert headline in comparison.headline and finding in comparison.rows()[0]
    assert json.loads(json.dumps(comparison.document()))["conclusive"] == is_conclusive


def test_the_runs_of_one_source_are_compared_as_visits_are():
    runs = [exact([2, 5]), exact([2, 5]), exact([1.7, 5])]
    assert between_runs(runs)[1:] == ["Run 3 differs from the first: -15.0 % (2 to 1.7 Hz)."]
    assert between_runs(runs[:1]) == []


def test_visits_are_named_with_their_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("may", "june"):
        (tmp_path / folder).mkdir()
        write_modes(exact([2, 5]), f"{folder}/modes.json")
    document = spanpulse.compare("may/modes.json", "june").document()
    assert (document["before"], document["after"]) == ("may/modes.json", "june")


def test_unrelated_modes_do_not_earn_no_change():
    comparison = Comparison.of(exact([2, 5]), exact([20, 50]))
    assert not comparison.is_conclusive and "Too few modes" in comparison.headline


@pytest.mark.parametrize(
    ("change", "rms", "temperatures_c", "said"),
    [
        (-0.02, 0.001, None, "Temperature alone might explain"),
        (-0.02, 0.001, (12, 13), "points to a change of stiffness"),
        (0.1, 0.001, (12, -6), "Temperature alone might explain"),
        (-0.1, 0.001, (12, -6), "points to a change of stiffness"),
        (-0.02, 0.02, (12, 12), "Amplitude alone might explain"),
        (0.02, 0.02, (12, 12), "Amplitude alone is unlikely"),
        (-0.12, 0.5, (12, 12), "Amplitude alone might explain"),
    ],
)
def test_it_says_what_temperature_or_amplitude_might_explain(change, rms, temperatures_c, said):
    hz = np.array([2.0, 5.0, 9.0])
    assert said in " ".join(
        Comparison.of(exact(hz), exact(hz * (1 + change), rms), temperatures_c).explanations()
    )


def test_the_shake_tables_runs_pair_the_first_mode(data):
    first = spanpulse.compare(data / "vibration" / "shake-table").pairs[0]
    assert (first.before.frequency_hz, first.after.frequency_hz) == pytest.approx((2.52, 2.13), abs=0.01)
    assert first.has_changed


def test_minutes_of_traffic_on_a_sound_bridge_are_seldom_called_changed(data):
    files = sorted((data / "vibration" / "telegraph-road").iterdir())
    minutes = [as_visits(file, "", VisitOptions())[0].modeset for file in files]
    comparisons = [Comparison.of(*two) for two in combinations(minutes, 2)]
    assert np.mean([comparison.has_changed for comparison in comparisons]) < 0.2
    assert not any(comparison.is_beyond_conditions for comparison in comparisons)


def test_the_halves_of_the_palisaden_record_show_no_change(data):
    comparison = spanpulse.compare(
        *np.split(np.load(data / "vibration" / "Palisaden_dataset.npy"), 2), rate_hz=100
    )
    assert comparison.headline.startswith("No change was found")
    assert [pair.before.frequency_hz for pair in comparison.pairs[:3]] == pytest.approx(
        [1.882, 2.422, 2.687], rel=0.005
    )

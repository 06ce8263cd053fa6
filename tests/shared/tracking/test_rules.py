"""Each rule of the tracker on a few windows, just inside its limit and just outside."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from spanpulse.modal import Mode
from spanpulse.settings.analysis import ModeSettings
from spanpulse.tracking import Tracker, WarmStart, warm_start
from spanpulse.tracking.matching import (
    _frequency_odds,
    _most_have_moved,
    _shape_odds,
    compare_shapes,
    mac_p_value,
    match,
)
from spanpulse.tracking.reference import ModeDetection, Reference

NOW = 1000
ONE = [1.0]
EVEN, ODD = np.ones(6), np.array([1.0, -1] * 3)


def mode(frequency_hz, shape=ONE):
    return Mode(float(frequency_hz), 0.001, 0.01, 0.002, np.asarray(shape, dtype=complex))


def channels(shape):
    return [f"a{number + 1}" for number in range(len(shape))]


def with_mac(mac):
    """A shape that has this MAC with ``EVEN``."""
    return math.sqrt(mac) * EVEN + math.sqrt(1 - mac) * ODD


def reference(name, frequency_hz, shape=ONE, **changes):
    """A mode that has shown in every window so far."""
    place, unit = math.log(frequency_hz), np.asarray(shape, complex) / np.linalg.norm(shape)
    usual = {"scatter": 0.004, "mismatch": 0.02, "detection_rate": 1.0, "detections": NOW, "last_window": NOW}
    fields = {"log_frequencies": [place] * 5, "common_shifts": [0.0] * 5, "long_term_mean": place} | usual
    return Reference(name, shape=dict(zip(channels(shape), unit.tolist(), strict=True)), **fields | changes)


def tracker_of(*references, shift=0.0, known=()):
    memory = {"version": 2, "window": NOW, "level": shift, "references": [r.as_json() for r in references]}
    return Tracker(known, memory | {"names_given": [r.name for r in references if r.name]})


def named(tracker, *modes, weak=()):
    values = tracker.track(modes, channels((*modes, *weak)[0].shape), weak)
    return {name: value for name, value in values.items() if "_" not in name}


def first_named(tracker, *modes, windows=14):
    """The name that the first of these modes gets, and in which of the windows."""
    for window in range(1, windows + 1):
        for name, frequency_hz in named(tracker, *modes).items():
            if frequency_hz == modes[0].frequency_hz:
                return name, window
    return None


def test_the_odds_are_those_of_their_distributions():
    centres, seen = np.array([[0.0, 0.01, 0.05]]), np.array([0.002, 0.04, -0.1, 0.26, 0.28])
    near = stats.t.pdf(seen, 3, centres.T, 0.004).mean(axis=0)
    jump = 0.02 * stats.norm.pdf([0.002, 0.01, 0.1, 0.21, 0.23], 0, 0.08)
    expected = [*np.log((near + jump) / 0.05)[:4], -np.inf]
    assert _frequency_odds(centres, np.array([0.004]), seen)[0] == pytest.approx(expected)

    odds = _shape_odds([reference("f1", 2, mismatch=0.05)], np.array([[0.99, 0.3, 0.29, np.nan]]))
    assert odds[0] == pytest.approx([*stats.lomax.logpdf([0.01, 0.7], 2, scale=0.05), -np.inf, 0])
    assert mac_p_value(0.9, 3) == pytest.approx(0.1) and mac_p_value(0.9, 7) == pytest.approx(0.001)


def test_small_channels_are_raised_and_one_shared_channel_gives_no_mac():
    known = np.array([[10, 0.01, 0, np.nan], [np.nan, np.nan, np.nan, 1]], complex)
    mac = compare_shapes(known, np.array([[10, -0.01, 0, 5]], complex))
    assert mac[0, 0] == pytest.approx((91 / 109) ** 2) and np.isnan(mac[1, 0])
    assert compare_shapes(np.array([[0.5, 0.2]]), np.array([[0.5, -0.2]]))[0, 0] == pytest.approx(
        0.5244, 1e-3
    )


def test_a_mode_goes_to_the_reference_that_shows_more_often_and_not_to_a_candidate():
    often = reference("f2", 2.02, detection_rate=0.9)
    for rival in (reference("f1", 1.98, detection_rate=0.3), reference(None, 1.99)):
        assert named(tracker_of(rival, often), mode(2)) == {"f2": 2}


@pytest.mark.parametrize("shift", [-0.14, 0.1])
def test_modes_that_all_moved_onto_their_neighbours_keep_their_names(shift):
    before = 2 * np.exp(abs(shift) * np.array([0, 1, 3.5, 6]))
    tracker = tracker_of(*(reference(f"f{n}", hz) for n, hz in enumerate(before)))
    after = before * np.exp(shift)
    assert named(tracker, *map(mode, after)) == {f"f{n}": hz for n, hz in enumerate(after)}
    assert tracker.memory()["level"] == pytest.approx(shift)


def test_a_common_shift_must_explain_two_modes_more_and_is_tried_only_if_half_have_moved():
    references = [reference("f", math.exp(place)) for place in (0, 0.1, 0.2, 0.3)]

    def pairs(count, after):
        return match(references[:count], np.array(after), np.ones((len(after), 1)), ["a1"], 0).pairs

    assert (pairs(1, [0.3]), pairs(2, [0.1, 0.2])) == ([], [(1, 0)])
    unsure = [reference("f", math.exp(place), scatter=0.001) for place in (0, 0.2)]
    assert match(unsure, np.array([0.12, 0.32]), np.ones((2, 1)), ["a1"], 0).pairs == [(0, 0), (1, 1)]
    for third, have_moved in ((0.211, False), (0.213, True)):
        assert _most_have_moved(references, [(0, 0), (1, 1), (2, 2)], [0, 0.1, third, 1, 2]) == have_moved


def test_the_common_shift_is_the_median_of_two_modes_or_more():
    tracker = tracker_of(*(reference(f"f{hz}", hz) for hz in (2, 5, 9)), shift=0.001)
    named(tracker, mode(2.01))
    assert tracker.memory()["level"] == 0.001
    named(tracker, mode(5 * math.exp(0.002)), mode(9 * math.exp(0.006)))
    assert tracker.memory()["level"] == pytest.approx(0.004)


def test_a_reference_keeps_running_means():
    shape = {"a1": 1 + 0j, "a2": 0j}
    one = Reference.candidate(ModeDetection(7, 1.0, 0.2, shape))
    assert one == Reference(None, [1.0], [0.2], 0.8, shape, 0.008, 0.08, 0.3, 1, 7, 7)
    one.update(ModeDetection(9, 1.004, 0.1, {"a1": -0.6j, "a2": -0.8j}, mismatch=0.4))
    assert (one.detections, one.last_window, one.common_shifts) == (2, 9, [0.2, 0.1])
    assert (one.log_frequency, one.long_term_mean, one.expected_at(0.5)) == pytest.approx(
        (1.002, 0.852, 1.352)
    )
    assert (one.scatter**2, one.mismatch) == pytest.approx((0.75 * 0.008**2 + 0.25 * 0.004**2, 0.16))
    assert one.detection_rate == pytest.approx(0.3 * (29 / 30) ** 2 + 1 / 30)
    assert one.shape_on(["a1", "a2"]) == pytest.approx(np.array([2, 1]) / math.sqrt(5))


def test_an_old_reference_learns_slowly_and_within_bounds():
    def updated(step, **before):
        one = reference("f1", 1, **before)
        one.update(ModeDetection(NOW + 1, step, 0.0, one.shape))
        return one

    outlier = updated(0.3)
    assert (outlier.scatter, outlier.long_term_mean) == pytest.approx((0.004 * math.sqrt(48 / 40), 0.001))
    assert (outlier.log_frequencies, outlier.mismatch) == ([0, 0, 0, 0, 0.3], 0.02)
    assert (updated(0, scatter=0.001).scatter, updated(0.3, scatter=0.03).scatter) == (0.001, 0.03)
    assert updated(0, detection_rate=1.2).detection_rate == 1


def test_the_columns_of_a_mode():
    tracker, unsure = Tracker(), Mode(2.0, 0.001, 0.01, math.nan, np.array([3, 4], complex))
    assert tracker.track([], ["a1"]) == {} and tracker.memory()["window"] == 0
    values = tracker.track([mode(5, [1, 1j]), unsure], ["x", "y"])
    shape = {"f1_shape_x": 0.6, "f1_shape_y": 0.8, "f1_imag_shape_x": 0, "f1_imag_shape_y": 0}
    first = {name: value for name, value in values.items() if name.startswith("f1")}
    assert first == pytest.approx({"f1": 2, "f1_std": 0.001, "f1_damping": 0.01} | shape)
    assert values["f2_damping_std"] == 0.002 and tracker.frequencies_hz == pytest.approx([2, 5])
    assert len(Tracker().track([mode(2)], ["x"])) == 4


def test_the_memory_keeps_its_keys_and_all_that_was_learnt():
    tracker = tracker_of(reference("f7", 2, [1, 1j]), reference("f2", 5, [1, -1]))
    named(tracker, mode(2.01, [1, 0.2 + 1j]), mode(5.01, [1, -1]), mode(9, [1, 1]))
    memory = json.loads(json.dumps(tracker.memory()))
    assert Tracker(memory=memory).memory() == memory and memory["window"] == NOW + 1
    keys = "name pitches levels home shape scatter mismatch presence sightings first_window last_window"
    assert list(memory["references"][0]) == keys.split()
    assert memory["references"][0]["mismatch"] == pytest.approx(0.02)
    assert Tracker().memory() == {"version": 2, "window": 0, "level": 0, "names_given": [], "references": []}


@pytest.mark.parametrize(
    ("ratio", "mac", "before", "expected"),
    [
        (0.46, 0.99, {}, ("f1", 1)),
        (0.44, 0.99, {}, ("f2", 12)),
        (1.30, 0.99, {}, ("f2", 12)),
        (0.60, 0.96, {}, ("f1", 3)),
        (0.60, 0.82, {}, ("f1", 3)),
        (0.60, 0.78, {}, ("f1", 8)),
        (0.44, 0.78, {}, ("f2", 12)),
        (0.60, 0.48, {}, ("f2", 12)),
        (0.82, 0.10, {}, ("f1", 8)),
        (0.79, 0.10, {}, ("f2", 12)),
        (1.01, 0.10, {}, ("f1", 8)),
        (1.014, 0.10, {}, ("f2", 12)),
        (1.20, 0.55, {}, ("f1", 3)),
        (1.20, 0.45, {}, ("f2", 12)),
        (1.26, 0.55, {}, ("f2", 12)),
        (0.60, 0.99, {"last_window": NOW - 3}, ("f1", 1)),
        (0.60, 0.99, {"last_window": NOW - 4}, ("f2", 12)),
        (0.60, 0.99, {"detection_rate": 0.26}, ("f1", 1)),
        (0.60, 0.99, {"detection_rate": 0.25}, ("f2", 12)),
        (0.82, 0.10, {"detection_rate": 0.5}, ("f2", 12)),
        (1.20, 0.55, {"detection_rate": 0.5}, ("f2", 12)),
        (1.20, 0.55, {"last_window": NOW - 39}, ("f1", 3)),
        (1.20, 0.55, {"last_window": NOW - 40}, ("f2", 12)),
        (1.20, 0.55, {"last_window": 0, "detections": 0, "detection_rate": 0.3}, ("f1", 3)),
    ],
)
def test_when_a_candidate_inherits_the_name_of_a_mode_that_has_gone(ratio, mac, before, expected):
    known = [ModeSettings(name="x", frequency_hz=99)] * ("detections" in before)
    tracker = tracker_of(reference("f1", 4, EVEN, **before), known=known)
    assert first_named(tracker, new := mode(4 * ratio, with_mac(mac))) == expected
    assert named(tracker, new) == {expected[0]: new.frequency_hz}
    assert all(stored["name"] for stored in tracker.memory()["references"])


@pytest.mark.parametrize("ratio", [0.6, 0.85, 1.2])
def test_a_mode_that_still_shows_keeps_its_name(ratio):
    tracker = tracker_of(reference("f1", 4, EVEN))
    assert first_named(tracker, mode(4 * ratio, EVEN), mode(4, EVEN)) == ("f2", 12)


def test_a_mode_that_showed_beside_a_candidate_is_another():
    tracker = tracker_of(reference("f1", 4, EVEN))
    named(tracker, mode(4, EVEN), new := mode(4.8, with_mac(0.55)))
    assert first_named(tracker, new) == ("f2", 11)


def test_of_two_modes_that_have_gone_the_nearer_gives_its_name():
    tracker = tracker_of(reference("f1", 8, EVEN), reference("f2", 6, EVEN), reference("f3", 7, EVEN))
    assert first_named(tracker, mode(4, EVEN)) == ("f2", 1)


def test_a_drop_is_measured_from_where_frost_has_moved_the_mode():
    assert first_named(tracker_of(reference("f1", 4, EVEN), shift=0.1), mode(1.9, EVEN)) == ("f2", 12)
    assert first_named(tracker_of(reference("f1", 4, EVEN), shift=-0.1), mode(1.7, EVEN)) == ("f1", 1)


def test_a_candidate_that_shows_in_every_third_window_replaces_no_mode():
    tracker, other = tracker_of(reference("f1", 4, EVEN), reference("f2", 20, EVEN)), mode(20, EVEN)
    for window in range(34):
        found = named(tracker, other, *[mode(3.6, ODD)] * (window % 3 == 0))
    assert found == {"f2": 20, "f3": 3.6}


@pytest.mark.parametrize(
    ("moved", "off", "name"), [(0.1, 0.02, "f1"), (0.1, 0.03, "f2"), (0.035, 0, "f1"), (0.025, 0, "f2")]
)
def test_a_name_returns_to_a_mode_at_its_long_term_place(moved, off, name):
    usual = math.log(4) - moved - 0.05
    tracker = tracker_of(reference("f1", 4, long_term_mean=usual, common_shifts=[0.05] * 5), shift=0.05)
    tracker._update_common_shift = lambda pairs: None
    assert first_named(tracker, mode(4 * math.exp(-moved - off)), mode(4))[0] == name


@pytest.mark.parametrize(("ratio", "mac", "window"), [(1.006, 0.65, 12), (1.006, 0.55, 1), (1.016, 0.65, 1)])
def test_the_other_half_of_a_split_mode_is_named_only_once_it_is_regular(ratio, mac, window):
    half = reference(None, 4 * ratio, with_mac(mac), detection_rate=0.26, first_window=NOW - 50)
    tracker = tracker_of(reference("f1", 4, EVEN), half)
    assert first_named(tracker, mode(4 * ratio, with_mac(mac)), mode(4, EVEN)) == ("f2", window)


@pytest.mark.parametrize(("earlier_windows", "needed"), [(1, 3), (2, 4), (8, 6)])
def test_a_later_mode_needs_more_detections_for_a_name(earlier_windows, needed):
    tracker = Tracker()
    for _ in range(earlier_windows):
        named(tracker, mode(2))
    assert first_named(tracker, mode(9), mode(2)) == ("f2", needed)


@pytest.mark.parametrize(("age", "names"), [(399, ["f1"]), (400, [])])
def test_a_candidate_must_show_in_a_twentieth_of_the_windows(age, names):
    tracker = tracker_of(reference(None, 2, detections=19, first_window=NOW + 1 - age))
    assert list(named(tracker, mode(2))) == names


@pytest.mark.parametrize(
    ("name", "detections", "since", "is_kept"),
    [
        (None, 1, 40, True),
        (None, 1, 41, False),
        (None, 6, 200, True),
        (None, 5, 200, False),
        ("f2", 2, 400, True),
        ("f2", 2, 401, False),
        ("f2", 3, 900, True),
    ],
)
def test_what_is_forgotten(name, detections, since, is_kept):
    then = NOW + 1 - since
    old = reference(name, 9, detections=detections, first_window=then, last_window=then)
    named(tracker := tracker_of(reference("f1", 2), old), mode(2))
    assert len(tracker.memory()["references"]) == 1 + is_kept


def test_a_forgotten_name_is_not_given_again_and_a_known_mode_is_never_forgotten():
    rare = reference("f2", 9, detections=1, last_window=0)
    tracker = tracker_of(reference("f1", 2), rare)
    named(tracker, mode(2))
    assert first_named(Tracker(memory=tracker.memory()), mode(9), mode(2)) == ("f3", 12)
    named(tracker := tracker_of(rare, known=[ModeSettings(name="f2", frequency_hz=9)]), mode(2))
    assert tracker.names == ["f2"]


def test_a_known_mode_starts_from_the_site_file_and_then_from_what_is_measured():
    known = [ModeSettings(name="sway", frequency_hz=2, shape={"a1": 3, "a2": 4})]
    tracker = tracker_of(shift=0.1, known=known)
    stated = [math.log(2)], [0.1], math.log(2) - 0.1, {"a1": 0.6, "a2": 0.8}
    assert tracker._references == [Reference("sway", *stated, 0.025, 0.08, 0.3, 0, NOW, NOW)]
    assert named(tracker, mode(2.1, [3, 4])) == {"sway": 2.1}
    assert tracker.frequencies_hz == pytest.approx([2.1]) and tracker._references[0].scatter == 0.008


def test_a_known_mode_can_be_corrected_until_it_has_been_found():
    def restarted(tracker, frequency_hz):
        return Tracker([ModeSettings(name="sway", frequency_hz=frequency_hz)], tracker.memory())

    tracker = restarted(Tracker(), 21)
    assert named(tracker, mode(2.1)) == {}
    assert restarted(tracker, 21).memory() == tracker.memory()
    assert first_named(tracker := restarted(tracker, 2.1), mode(2.1)) == ("sway", 1)
    assert restarted(tracker, 5).memory() == tracker.memory()
    assert tracker.memory()["names_given"] == ["sway"]


@pytest.mark.parametrize(
    ("listed", "weak", "expected"),
    [
        ([], [(4.04, 0.85)], {"f1": 4.04}),
        ([], [(4.06, 1)], {}),
        ([], [(4, 0.75)], {}),
        ([], [(4.03, 1), (3.99, 1)], {"f1": 3.99}),
        ([(4.04, 1)], [(4, 1)], {"f1": 4.04}),
    ],
)
def test_which_weak_mode_counts(listed, weak, expected):
    listed, weak = ([mode(hz, with_mac(mac)) for hz, mac in modes] for modes in (listed, weak))
    tracker = tracker_of(reference("f1", 4, EVEN))
    assert named(tracker, *listed, weak=weak) == expected
    assert len(tracker.memory()["references"]) == 1


@pytest.mark.parametrize(("windows", "needed"), [(1, 1), (3, 2), (8, 3), (20, 5)])
def test_learning_ahead_numbers_the_regular_modes_by_frequency(windows, needed):
    def modes(window):
        shown = [hz for hz, count in ((2, needed), (5, needed - 1)) if window >= windows - count]
        return [mode(hz * (1 + window / 1000)) for hz in (9, *shown)], ["a1"]

    tracker = Tracker.learnt_from([modes(window) for window in range(windows)])
    assert tracker.names == ["f1", "f2"] and tracker.frequencies_hz == pytest.approx([2, 9], rel=0.02)
    assert named(tracker, mode(2), mode(5), mode(9)) == {"f1": 2, "f2": 9}
    assert tracker.memory()["window"] == windows + 1
    assert all(stored["name"] or stored["sightings"] <= 2 for stored in tracker.memory()["references"])


def test_which_band_a_warm_start_searches(monkeypatch):
    found, searches = iter([[4], [2, 4], [4], [], *[[4]] * 24]), []

    def identify_run(window, band_hz, focus_hz):
        assert (window, band_hz) == ("window", (1, 30))
        searches.append(focus_hz)
        return SimpleNamespace(modes=[mode(hz) for hz in next(found)])

    monkeypatch.setattr(warm_start, "identify_run", identify_run)
    search = WarmStart((1, 30))
    for window in range(28):
        search.identify("window", [8] * (window == 3))
    assert [window for window, focus in enumerate(searches) if focus is None] == [0, 1, 4, 12, 24]
    assert [searches[window] for window in (2, 3, 25, 26)] == [(0.9, 5), (0.9, 10), (0.9, 5), (1.8, 5)]

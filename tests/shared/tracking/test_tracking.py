import json

import numpy as np
import pytest
import xarray

from spanpulse import identify
from spanpulse.modal import Mode, mac
from spanpulse.settings.analysis import ModeSettings
from spanpulse.simulator import START_S, Bridge, Damage, random_bridge
from spanpulse.times import DAY_S, HOUR_S
from spanpulse.tracking import Tracker, WarmStart
from support.vibration import Structure


def mode(frequency_hz, shape):
    return Mode(float(frequency_hz), 0.001, 0.01, 0.002, np.asarray(shape, dtype=complex))


def names(count):
    return [f"a{number + 1}" for number in range(count)]


def frequencies(values):
    return {name: value for name, value in values.items() if "_" not in name}


def follow(truth, shapes, *, absent=0.1, strays=0.1, scatter=0.003, seed=0):
    """Track noisy sightings of time × mode frequencies; the shares named rightly and wrongly."""
    rng, tracker = np.random.default_rng(seed), Tracker()
    right = wrong = total = 0
    for row, true in enumerate(truth):
        seen = {
            f"f{number + 1}": mode(
                frequency * (1 + scatter * rng.normal()),
                rng.choice([-1, 1]) * shapes[:, number] * (1 + 0.1 * rng.normal(size=len(shapes))),
            )
            for number, frequency in enumerate(true)
            if row == 0 or (np.isfinite(frequency) and rng.random() > absent)
        }
        extra = [mode(rng.uniform(1, 20), rng.normal(size=len(shapes)))] * (row > 0 and rng.random() < strays)
        tracked = frequencies(tracker.track([*seen.values(), *extra], names(len(shapes))))
        hits = sum(name in seen and seen[name].frequency_hz == value for name, value in tracked.items())
        right, wrong, total = right + hits, wrong + len(tracked) - hits, total + len(seen)
    return right / total, wrong / total


@pytest.mark.parametrize("channels", [1, 2, 4, 11])
def test_names_hold_through_frost_gaps_and_damage(channels):
    damage = Damage(START_S + 70 * DAY_S, {1: 0.03}), Damage(START_S + 80 * DAY_S, {1: 0.09})
    bridge = Bridge(seed=1, channels=channels, damage=damage)
    time_s = START_S + np.arange(0, 100 * 24, 3) * HOUR_S
    time_s = time_s[(time_s - START_S) // (7 * DAY_S) % 3 != 1]
    truth = bridge.frequencies(time_s)
    assert np.ptp(truth[:, 0]) > 0.07 * 1.17
    right, wrong = follow(truth, bridge.shapes())
    assert right > 0.99
    assert wrong < 0.003


@pytest.mark.parametrize("seed", range(4))
def test_random_structures(seed):
    bridge = random_bridge(seed)
    truth = bridge.frequencies(START_S + np.arange(400) * 4 * HOUR_S)
    right, wrong = follow(truth, bridge.shapes(), absent=0.3, scatter=bridge.scatter, seed=seed)
    assert right > 0.995
    assert wrong < 0.003


@pytest.mark.parametrize("gains", [[1, 1, 1, 1], [1e4, 1, 1, 1]])
def test_crossing_modes_keep_their_names_whatever_the_units(gains):
    truth = np.column_stack([np.linspace(2, 2.2, 300), np.linspace(2.2, 2, 300)])
    shapes = np.array([[1, 1], [1, -1], [0.5, 1], [1, -0.7]]) * np.array(gains)[:, None]
    assert follow(truth, shapes, absent=0.3, strays=0) == (1, 0)


@pytest.mark.parametrize("channels", [1, 5])
def test_a_mode_absent_while_frost_comes_is_known_again(channels):
    truth = np.outer(np.linspace(1, 1.13, 300), [2, 3, 6.7, 7.6])
    truth[20:280, 2] = np.nan
    assert follow(truth, Bridge(channels=channels).shapes()[:, :4], strays=0) == (1, 0)


def test_a_new_mode_gets_a_new_name_and_a_lost_one_is_not_filled_in():
    tracker, channels = Tracker(), names(3)
    for _ in range(60):
        tracker.track([mode(2, [1, 1, 1]), mode(5, [1, 0, -1])], channels)
    for _ in range(60):
        values = tracker.track([mode(1, [1, -2, 1]), mode(5, [-1, 0, 1])], channels)
    assert frequencies(values) == {"f2": 5, "f3": 1}
    assert [values[f"f2_shape_{name}"] for name in channels] == pytest.approx([0.707, 0, -0.707], abs=1e-3)


def test_a_name_that_went_to_a_stranger_returns_to_its_mode():
    tracker = Tracker()
    for seen in [[2, 5, 9]] * 200 + [[2, 5.5, 9]] * 10 + [[2, 5, 5.5, 9]] * 30:
        values = tracker.track([mode(frequency, [1]) for frequency in seen], ["a1"])
    assert frequencies(values) == {"f1": 2, "f2": 5, "f3": 9, "f4": 5.5}


def test_known_modes_are_the_only_ones_named():
    known = [
        ModeSettings(name="sway", frequency_hz=2.05),
        ModeSettings(name="twist", frequency_hz=5, shape={"a1": 1, "a2": -1}),
    ]
    tracker = Tracker(known)
    for _ in range(30):
        values = tracker.track([mode(2, [1, 1]), mode(4.95, [1, 1]), mode(5.2, [-1, 1])], names(2))
        assert frequencies(values) == {"sway": 2, "twist": 5.2}


def test_a_dead_channel_changes_neither_the_name_nor_the_other_amplitudes():
    tracker = Tracker()
    before = tracker.track([mode(2, [1, 2, 2])], names(3))
    after = tracker.track([mode(2, [1, np.nan, 2])], names(3))
    assert after == pytest.approx({name: value for name, value in before.items() if not name.endswith("a2")})


def test_shapes_stay_complex_and_part_modes_that_differ_only_in_phase():
    tracker, forward, backward = Tracker(), np.array([1, 1j, -1]), np.array([1, -1j, -1])
    tracker.track([mode(2, forward), mode(2.01, backward)], names(3))
    values = tracker.track([mode(2.01, 1j * forward), mode(2, -backward)], names(3))
    assert frequencies(values) == {"f1": 2.01, "f2": 2}
    shape = [complex(values[f"f1_shape_{c}"], values[f"f1_imag_shape_{c}"]) for c in names(3)]
    assert mac(shape, forward) == pytest.approx(1)


def test_the_released_memory_carries_on():
    reference = {"name": "f3", "pitches": [0.693], "levels": [0.0], "home": 0.693, "scatter": 0.004}
    reference |= {"shape": {"a1": -0.6, "a2": 0.8}, "mismatch": 0.02, "presence": 0.9, "sightings": 80}
    reference |= {"first_window": 1, "last_window": 90}
    memory = {"window": 90, "level": 0.0, "names_given": ["f1", "f2", "f3"], "references": [reference]}
    tracker = Tracker(memory=memory)
    values = tracker.track([mode(2, [3j, -4j])], names(2))
    assert (values["f3"], values["f3_shape_a1"], values["f3_shape_a2"]) == pytest.approx((2, -0.6, 0.8))
    assert json.loads(json.dumps(tracker.memory()))["version"] == 2


@pytest.mark.parametrize("drop", [0.15, 0.2, 0.25, 0.35, 0.47, 0.5])
@pytest.mark.parametrize(("channels", "most_missed"), [(11, 0), (4, 2), (1, 7)])
def test_a_mode_that_drops_far_keeps_its_name(drop, channels, most_missed):
    bridge, tracker, rng = Bridge(channels=channels), Tracker(), np.random.default_rng(0)
    truth, shapes, rows = np.array([each.frequency_hz for each in bridge.modes]), bridge.shapes().T, []
    for window in range(60):
        truth[3] *= 1 - drop * (window == 40)
        seen = zip(truth, shapes * (1 + 0.05 * rng.normal(size=shapes.shape)), strict=True)
        rows.append(tracker.track([mode(*each) for each in seen], names(channels)))
    assert tracker.names == [f"f{number}" for number in range(1, 9)]
    if channels > 1 or drop < 0.4:  # else it lands on another mode, and no shape tells which is which
        assert [row.get("f4") for row in rows[40 + most_missed :]] == [truth[3]] * (20 - most_missed)


def test_a_peak_that_seldom_shows_gets_no_name():
    tracker = Tracker()
    for window in range(600):
        tracker.track([mode(2, [1, 1]), *[mode(7, [1, -1])] * (window % 30 == 5)], names(2))
    assert tracker.names == ["f1"]


def test_a_weak_mode_counts_only_as_a_named_one():
    tracker, weak = Tracker(), [mode(5.01, [1, -1]), mode(2.01, [1, 1]), mode(7, [1, 0])]
    tracker.track([mode(2, [1, 1]), mode(5, [1, -1])], names(2))
    for _ in range(20):
        assert frequencies(tracker.track([mode(2, [1, 1])], names(2), weak)) == {"f1": 2, "f2": 5.01}
    assert "f2" not in tracker.track([mode(2, [1, 1])], names(2), [mode(5, [1, 1]), mode(4.5, [1, -1])])


def test_a_warm_start_follows_a_drop_at_once_and_finds_a_higher_mode_in_time():
    search, before, after = WarmStart(), (2.1, 3.4), (1.05, 3.4, 15)
    records = [Structure(before if n < 5 else after, duration_s=200).record(n) for n in range(14)]
    found = [search.identify(record) for record in records]
    assert [len(each.modes) for each in found] == [2] * 12 + [3] * 2
    assert found[5].band_hz[1] < 5
    for warm, cold in zip(found[5].modes, identify(records[5]).modes, strict=False):
        assert warm.frequency_hz == pytest.approx(cold.frequency_hz, abs=cold.frequency_std_hz / 2)


@pytest.fixture(scope="module")
def mast(data):
    with xarray.open_dataset(data / "history/mast/modal_accel.nc", decode_times=False) as file:
        shapes = file.modeshapes.values["r"] + 1j * file.modeshapes.values["i"]
        return [
            (
                [mode(f, shape) for f, shape in zip(found, window, strict=True) if f > 0],
                list(file.channels.values),
            )
            for found, window in zip(file.frequencies.values, shapes, strict=True)
        ]


def test_a_restart_changes_nothing(mast):
    steady, memory = Tracker(), None
    for window in mast[:150]:
        restarted = Tracker(memory=memory)
        assert restarted.track(*window) == steady.track(*window)
        memory = json.loads(json.dumps(restarted.memory()))


@pytest.mark.parametrize("primed", [False, True])
@pytest.mark.parametrize("near_hz", [0.35, 0.62, 1.31, 2.05, 3.32])
def test_the_close_pairs_of_a_real_mast_keep_their_identities(mast, near_hz, primed):
    tracker = Tracker.learnt_from(mast[:50]) if primed else Tracker()
    rows = [tracker.track(*window) for window in mast]
    tracks = {name: np.array([row.get(name, np.nan) for row in rows]) for name in tracker.names}
    pair = [name for name, track in tracks.items() if abs(np.nanmedian(track) / near_hz - 1) < 0.03]
    assert len(pair) == 2
    found = sum(min(2, sum(abs(m.frequency_hz / near_hz - 1) < 0.03 for m in modes)) for modes, _ in mast)
    assert sum(np.isfinite(tracks[name]).sum() for name in pair) > 0.85 * found
    shapes = [
        np.array([[row[f"{name}_shape_{c}"] for c in mast[0][1]] for row in rows if name in row])
        for name in pair
    ]
    early, late = (
        [np.median(np.array_split(shape, 3)[third], axis=0) for shape in shapes] for third in (0, 2)
    )
    # The shapes turn with the wind, so each is asked only to stay nearer to itself than to its partner.
    assert mac(early[0], late[0]) > mac(early[0], late[1])
    assert mac(early[1], late[1]) > mac(early[1], late[0])
    if near_hz in (0.35, 0.62, 3.32):  # the pairs that lie further apart than their estimates scatter
        gaps = tracks[pair[0]] - tracks[pair[1]]
        assert abs(np.sign(gaps[np.isfinite(gaps)]).mean()) > 0.8


@pytest.mark.parametrize(
    ("after", "names_after"),
    [
        ([mode(2, [1, -1]), mode(5, [1, 1])], {"f1": 2, "f2": 5}),
        ([mode(2, [1, 1]), mode(4.55, [1, 0.6])], {"f1": 2, "f2": 4.55}),
        ([mode(2, [1, 1]), mode(5.5, [1, 0.6])], {"f1": 2, "f3": 5.5}),
    ],
    ids=["a sensor turned round", "damage that changes the shape", "a higher mode is another"],
)
def test_a_name_outlives_its_shape(after, names_after):
    tracker = Tracker()
    for seen in [[mode(2, [1, 1]), mode(5, [1, -1])]] * 60 + [after] * 12:
        values = tracker.track(seen, names(2))
    assert frequencies(values) == names_after

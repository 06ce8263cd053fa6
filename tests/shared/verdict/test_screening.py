"""The checks of a sensor's values, and of a thermometer's jumps, at the row where each begins to hold."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S
from spanpulse.verdict.detection import Detector, Regressors
from spanpulse.verdict.detection.lookback import Lookback
from spanpulse.verdict.detection.screening import Screening, without_absurd_temperatures
from spanpulse.verdict.detection.thermometers import Jump, ThermometerState, offset_effects, offset_explains
from support.exact import BOTH_VIEWS, at, described, exact_bundle, exact_limits, exact_table

NAN = np.nan


def table_of(hours=None, texts=None, **columns):
    numbers = {name: np.array(values, float) for name, values in columns.items()}
    hours = 1 + np.arange(len(next(iter(columns.values())))) if hours is None else np.array(hours)
    return Table(
        at(0) + HOUR_S * hours, numbers, texts or {}, channels={name: described(name) for name in numbers}
    )


def screened(table, excused=None, step_s=HOUR_S, **sensor):
    """The same whether it comes at once, or in parts."""
    names = " ".join(name for name in table.numbers if name != "t") or "g"
    screening, excused = Screening(exact_limits(names, sensor=sensor, step_s=step_s)), excused or {}
    whole, state = screening.screen(screening.start(), table, excused), screening.start()
    for rows in (slice(-2), slice(-2, -1), slice(-1, None)):
        part = screening.screen(state, table.rows(rows), {name: one[rows] for name, one in excused.items()})
        for name in table.numbers:
            np.testing.assert_array_equal(part.table.column(name), whole.table.column(name)[rows])
            np.testing.assert_array_equal(part.lead_s[name], whole.lead_s[name][rows])
            np.testing.assert_array_equal(part.absurd[name], whole.absurd[name][rows])
    return whole


def drawn(result, name="g"):
    """A row is its fault's initial, a dot if its value is used, and a dash otherwise."""
    rows = zip(result.table.text(f"{name}_fault"), result.table.column(name), strict=True)
    return "".join("." if np.isfinite(value) else fault[:1] or "-" for fault, value in rows)


@pytest.mark.parametrize(
    ("values", "sensor", "found", "lead_hours"),
    [
        ([0, -0.1, 5, 5.1], {"low": 0, "high": 5}, ".i.i", 0),
        ([1, NAN, NAN, 2, NAN, NAN, NAN, NAN], {"longest_gap_s": 2 * HOUR_S}, ".--.--dd", 3),
        ([1, 2, 2, 2, NAN, 2, 2], {"usual_repeats": 1, "frozen_repeats": 3}, "...---f", 3),
        ([2, 2, 2, 3, 3, 3], {"usual_repeats": 1, "frozen_repeats": 1}, "..f..f", 1),
        ([0, 0, 0, 1, 0, 0], {"frozen_repeats": 1, "clipped_repeats": 2, "rests": 0}, "......", 0),
        ([5, 1, 5, 5, 2, 5], {"clipped_repeats": 2}, "...c.c", 0),
        ([0, 1, 0, 0], {"clipped_repeats": 2}, "...c", 0),
        ([3, 2.5, 3, 3.5, 3, 3], {"clipped_repeats": 2}, "......", 0),
        ([1, 5, 5, 5, 5], {"clipped_repeats": 2}, ".....", 0),
    ],
)
def test_each_fault_begins_at_its_limit(values, sensor, found, lead_hours):
    result = screened(table_of(g=values), **sensor)
    assert (drawn(result), result.lead_s["g"][-1] / HOUR_S) == (found, lead_hours)


@pytest.mark.parametrize(
    ("hours", "excused", "found"),
    [([1, 90, 91, 92], None, "---d"), ([-2, -1, 0, 1, 2, 3], None, "-----d"), (range(1, 8), 2, "-----dd")],
)
def test_a_gap_counts_neither_outages_nor_the_baseline_nor_rows_that_may_lack_it(hours, excused, found):
    table = table_of(list(hours), g=[NAN] * len(hours))
    assert drawn(screened(table, {"g": np.arange(len(hours)) == excused}, longest_gap_s=2 * HOUR_S)) == found


def test_a_fault_that_the_gateway_reported_is_kept_and_its_value_is_left_out():
    marks = np.array(["", "clock", "", "gaps"], object)
    assert drawn(screened(table_of(texts={"g_fault": marks}, g=[1, 2, 1e9, 1e9]))) == ".cig"


def zigzag(*stretches):
    """Stretches of a number of rows whose second differences are about so large."""
    sizes = np.concatenate([np.full(rows, bend / 4) for rows, bend in stretches])
    return sizes * np.resize([1, -1], len(sizes)) + 1e-6 * np.arange(len(sizes))


def test_noise_begins_when_most_of_a_day_is_jagged_and_ends_when_it_is_well_below_that():
    result = screened(table_of(g=zigzag((25, 1.9), (30, 2.1), (30, 0.85), (15, 0.75))), roughness=2)
    assert drawn(result) == "." * 37 + "n" * 60 + "..."
    assert result.lead_s["g"][37] == 12 * HOUR_S


@pytest.mark.parametrize(
    ("others", "restless", "noisy"), [(1, 1, True), (2, 2, False), (4, 2, False), (5, 2, True)]
)
def test_unrest_that_half_of_the_other_channels_share_is_weather(others, restless, noisy):
    columns = {f"g{one}": zigzag((20, 0.9 * (one < restless))) for one in range(others)}
    assert ("n" in drawn(screened(table_of(g=zigzag((20, 3)), **columns), roughness=2))) is noisy


@pytest.mark.parametrize(
    ("hours", "values", "noisy"),
    [(3, zigzag((20, 3)), True), (4, zigzag((20, 3)), False), (1, 1.5 * np.arange(20) ** 2, False)],
)
def test_sparse_rows_and_smooth_movements_are_no_noise(hours, values, noisy):
    assert ("n" in drawn(screened(table_of(hours * np.arange(20), g=values), roughness=2))) is noisy


@pytest.mark.parametrize(
    ("step_hours", "hours", "jump", "usual", "absurd"),
    [
        (1, 1, 3, 3, 12),
        (1, 1, 7, 7, 14),
        (1, 4, 3, 12, 48),
        (1, 25, 3, 18, 72),
        (1, 64, 3, 24, 96),
        (0.1, 1, 3, 3, 12),
        (24, 24, 3, 3, 12),
    ],
)
def test_a_thermometers_jump_is_measured_against_what_weather_does_in_that_time(
    step_hours, hours, jump, usual, absurd
):
    sizes = [usual, -usual - 0.5, absurd, -absurd - 0.5]
    table = table_of(hours * np.arange(5), t=np.cumsum([0, *sizes]))
    result = screened(table, step_s=step_hours * HOUR_S, jump=jump)
    assert (result.jumps["t"].tolist(), result.absurd["t"].tolist()) == (
        [0, 0, *sizes[1:]],
        [False] * 4 + [True],
    )


def test_a_missing_or_impossible_temperature_is_no_jump():
    result = screened(table_of(t=[0, 4, NAN, 1e6, 5]))
    assert (result.jumps["t"].tolist(), result.absurd["t"].any()) == ([0, 4, 0, 0, 0], False)


def test_what_no_thermometer_can_read_is_marked_without_a_bundle():
    values, marks = [-96, -95, 400, 401], np.array(["", "noisy", "", ""], object)
    table = without_absurd_temperatures(
        table_of(None, {"t1_fault": marks}, t1=values, t2=values, g=values), ["t2"]
    )
    assert {name: list(text) for name, text in table.texts.items()} == {
        "t1_fault": ["impossible", "noisy", "", "impossible"]
    }


def test_a_jump_that_was_weather_raises_the_size_that_is_tested_next():
    state, first, second = ThermometerState(), Jump("t", at(1), -8), Jump("u", at(2), 0.5)
    assert [state.note(jump, absurd=False) for jump in (first, second, Jump("t", at(3), 4))] == [
        True,
        True,
        False,
    ]
    assert state == ThermometerState(suspect=second, weather={"t": 4})
    assert state.under_test(at(np.array([-2.1, 2, 6, 6.1]))).tolist() == [False, True, True, False]
    jumps = {"t": np.array([9, 0, -4, 0, -5, 0]), "u": np.array([0, 0, 0, 0, 0, 0.5])}
    assert [state.next_jump(jumps, *rows) for rows in ((1, 6), (5, 6), (1, 3))] == [4, 5, 3]


@pytest.mark.parametrize(("size", "still_blamed"), [(-10, True), (-10.1, False), (30, True)])
def test_a_blamed_thermometer_is_used_again_once_it_has_jumped_most_of_the_way_back(size, still_blamed):
    state = ThermometerState()
    assert not state.note(Jump("t", at(1), 20), absurd=True)
    assert not state.note(Jump("t", at(2), size), absurd=False)
    assert ("t" in state.blamed, state.suspect) == (still_blamed, None)


@pytest.mark.parametrize(
    ("name", "day", "size", "blamed"),
    [
        ("t", 4, 14.9, False),
        ("t", 1, 5.1, False),
        ("t", 1, 15, True),
        ("t", 1, 5, True),
        ("t", 4.1, 13, True),
        ("u", 1, 13, True),
    ],
)
def test_a_jump_that_undoes_a_recent_one_is_not_blamed(name, day, size, blamed):
    state = ThermometerState(suspect=Jump("t", at(0), -10))
    assert not state.note(Jump(name, at(day), size), absurd=True)
    assert (name in state.blamed, state.suspect is not None) == (blamed, blamed)


@pytest.mark.parametrize(
    ("changed", "explains", "blamed"),
    [
        ({}, True, True),
        ({"share": 0.5}, False, False),
        ({"share": 0.55}, True, True),
        ({"share": 1.45}, True, True),
        ({"share": 1.5}, False, False),
        ({"age": 0.49}, True, False),
        ({"age": 4}, True, True),
        ({"age": 4.1}, False, False),
        ({"information": 8}, True, False),
        ({"information": 8, "share": 1.1}, True, True),
        ({"information": 4, "rival": 27}, False, False),
        ({"rival": 417}, True, True),
        ({"rival": 419}, False, False),
        ({"share": 1.2, "rival": 593}, True, True),
        ({"share": 1.2, "rival": 595}, False, False),
    ],
)
def test_an_offset_is_blamed_if_it_matches_the_jump_and_explains_every_stream(changed, explains, blamed):
    """A month-old step is certain at z = 4.16, and the offset explains a z² of share² × information."""
    case = SimpleNamespace(**{"share": 1, "age": 0.5, "information": 200, "rival": 0} | changed)
    detector = Detector(exact_limits("g1 g2", BOTH_VIEWS), 1.0)
    informations, squared_z = np.zeros((2, 4, 1, detector.bank.offset + 1))
    informations[..., -1], squared_z[3, 0, 0], squared_z[:, 0, -1] = case.information, case.rival, 1e4
    scores = np.append(squared_z[..., :-1] / 1e3, np.zeros((4, 1, 1)), axis=2)
    scan = SimpleNamespace(
        time_s=at(np.array([case.age])),
        sums=case.share * informations,
        informations=informations,
        squared_z=squared_z,
        squared_scores=scores,
    )
    assert np.ravel(offset_explains(detector, scan, Jump("t", at(0), 5))).tolist() == [explains, blamed]


def test_the_lookback_keeps_its_span_and_drops_the_future_when_the_clock_steps_back():
    lookback = Lookback(["g", "t"], 3 * HOUR_S)
    lookback.add(table_of([1, 2, 3, 4], g=[1, 2, 3, 4]))
    lookback.add(table_of([4, 5], g=[4.5, 5]))
    assert lookback.table.column("g").tolist() == [2, 3, 4, 4.5, 5]
    lookback.add(table_of([3.5], g=[9]))
    lookback.blank(["g"], since_s=at(0) + 3.5 * HOUR_S)
    np.testing.assert_array_equal(lookback.table.column("g"), [2, 3, NAN])


def test_after_a_restart_the_lookback_leaves_out_the_same_values_or_refuses_other_rows():
    before, measured = Lookback(["g", "t"], 3 * HOUR_S), table_of(g=[1, 2, 3, 4, 5], t=[6, 7, 8, 9, 10])
    before.add(measured.with_numbers({"g": np.array([1, 2, NAN, 4, 5])}))
    for rows, kept in ((measured, [2, NAN, 4, 5]), (measured.rows(slice(2, None)), [NAN, 4, 5])):
        after = Lookback(["g", "t"], 3 * HOUR_S)
        assert after.restore(rows, before.used())
        np.testing.assert_array_equal(after.table.column("g"), kept)
    others = [replace(measured, time_s=measured.time_s + DAY_S), measured.rows(np.array([1, 2, 3, 3, 4]))]
    assert not any(after.restore(rows, before.used()) for rows in others)
    assert not after.restore(measured, None)


def test_a_table_that_is_screened_in_parts_has_each_fault_in_its_row():
    values = np.arange(4100) / 1e3
    values[[5, 2000, 4099]] = 1e6
    assert np.flatnonzero(screened(table_of(g=values)).table.text("g_fault")).tolist() == [5, 2000, 4099]


def test_each_channel_is_clipped_or_not_by_its_own_values():
    table = table_of(g1=[5, 1, 5, 5], g2=[0, 1, 0, 0], g3=[1, 5, 5, 5], g4=[5, 1, 2, 3])
    result = screened(table, clipped_repeats=2)
    assert [drawn(result, name)[-1] for name in table.numbers] == list("cc..")


def test_an_offsets_effect_is_the_change_of_each_views_expected_value_without_it():
    bundle, table = (
        exact_bundle("g1 g2", BOTH_VIEWS),
        exact_table("g1 g2", 3 / 24, heat=3, g1=1, t={2 / 24: 4}),
    )
    regressors = Regressors(bundle.manifest, bundle.manifest.limits)
    rows, _ = regressors.rows(regressors.start(), table, None, bundle.predict(table))
    effects = offset_effects(bundle, Jump("t", table.time_s[1], 4), table, table.rows(slice(0)), rows)
    assert effects == pytest.approx(np.outer([-0.4, -0.4, -0.2, -0.2], [0, 1, 1]))


def test_a_clock_that_steps_back_does_not_put_off_a_dead_sensor():
    screening = Screening(exact_limits("g", sensor={"longest_gap_s": 2 * HOUR_S}))
    state = screening.start()
    screening.screen(state, table_of([1000], g=[1]), {})
    assert drawn(screening.screen(state, table_of(g=[NAN] * 4), {})) == "---d"


def test_a_frozen_thermometer_makes_no_jump_however_small_its_jumps_are():
    result = screened(table_of(t=[1] * 5), frozen_repeats=1, jump=0.5)
    assert (drawn(result, "t"), result.jumps) == ("..fff", {})


def test_a_jump_in_the_first_row_of_a_table_is_measured_from_the_last_row_of_the_one_before():
    screening, table = Screening(exact_limits("g")), table_of(t=[0] * 6 + [4])
    state = screening.start()
    screening.screen(state, table.rows(slice(6)), {})
    assert screening.screen(state, table.rows(slice(6, None)), {}).jumps["t"].tolist() == [4]


def test_each_row_is_explained_or_not_by_its_own_rivals_once_they_are_half_certain():
    detector = Detector(exact_limits("g"), 1.0)
    informations, squared_z = np.zeros((2, 1, 2, detector.bank.offset + 1))
    informations[..., -1] = 0.01
    squared_z[0, :, 0] = np.array([0.49, 0.51]) * 8**2
    detector.bank.new_step_threshold = 8
    evidence = {"sums": informations, "informations": informations, "squared_z": squared_z}
    scan = SimpleNamespace(time_s=at(np.array([1, 2])), squared_scores=squared_z / 8**2, **evidence)
    assert offset_explains(detector, scan, Jump("t", at(0), 5))[0].tolist() == [True, False]

"""What the filter is given: the regressors, the model's error and the allowance for ice; and mode shapes."""

from dataclasses import replace

import numpy as np
import pytest

from spanpulse.bundle import COHERENCE
from spanpulse.bundle.limits import GAIN, ICE, QUICK_ERROR, SLOW_ERROR, TERMS, RegressorTerm, ShapeLimits
from spanpulse.features import Feature, Kind, compute_features
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S
from spanpulse.verdict.detection import Regressors, ShapeState, after_cold, aligned, ewma_amplitudes
from spanpulse.verdict.detection.shapes import changed_places, shape_means
from support.exact import BOTH_VIEWS, at, exact_bundle, exact_table

NAN = np.nan


def last_rows(bundle, table):
    """The rows of the table's last two hours, which go on from the state after the others."""
    regressors, past, last = (
        Regressors(bundle.manifest, bundle.manifest.limits),
        *map(table.rows, (slice(-2), slice(-2, None))),
    )
    _, state = regressors.rows(regressors.start(), past, None, bundle.predict(past))
    return regressors.rows(state, last, past, bundle.predict(last, past))[0]


def with_terms(**stream):
    temperature = Feature(kind=Kind.VALUE, channel="t")
    terms = [RegressorTerm(feature=temperature, centre=16, scale=2, side=side) for side in (0, 1, -1)]
    prior = (0,) * 10 + (0.3, 7, 7)
    return exact_bundle("g", terms=terms, stream={"prior": prior, "seasons": 12} | stream)


def test_the_regressors_are_scaled_and_a_hinge_has_only_its_own_side():
    rows = last_rows(with_terms(expected_centre=0.1, expected_scale=0.8), exact_table("g", 1, heat=5, g=0.25))
    assert rows.residuals[0, -1] == pytest.approx(0.25)
    assert rows.design[0, -1] == pytest.approx([1, 0, 0, 1, 1, 1, 0, 12, 0.5, 0, 2, 2, 0])
    assert not rows.noise.any()


@pytest.mark.parametrize(
    ("learnt", "sensitivity"),
    [({}, 0.3), ({"mean": (0,) * 10 + (3, 0, 0), "covariance": 16 * np.eye(13)}, 5)],
)
def test_a_missing_driver_is_held_and_widens_the_models_error(learnt, sensitivity):
    rows = last_rows(with_terms(**learnt), exact_table("g", 1, heat=-3, t={0.5: NAN}))
    variance = 5**2 - 0.05**2 + sensitivity**2
    assert rows.design[0, -1, TERMS] == pytest.approx([-2, 0, -2])
    assert rows.design[0, -1, [QUICK_ERROR, SLOW_ERROR]] ** 2 == pytest.approx([variance, variance + 144])
    assert rows.noise[0, -1] == pytest.approx(0.3**2 * variance)


def test_a_peer_that_had_moved_and_is_now_missing_widens_the_others_coherence():
    table = exact_table("g1 g2 g3", 1, heat=4, g1={0: 8, 0.5: NAN}, g2=1)
    rows = last_rows(exact_bundle("g1 g2 g3", BOTH_VIEWS), table)
    assert rows.noise[:, -1] == pytest.approx([0, 0, 0, 0, 4, 4])
    assert rows.design[0, -1, GAIN] == pytest.approx(0.4)


def test_there_may_be_ice_for_three_days_after_any_thermometer_read_under_three_degrees():
    time_s, readings = at(np.array([0, 1, 4, 4.1])), np.array([[3, 9], [9, 2.9], [9, 9], [NAN, 9]])
    icy, cold_s = after_cold(np.array([NAN]), time_s, readings)
    assert (icy.tolist(), cold_s.tolist()) == ([False, True, True, False], [at(1)])


FROST = {"heat": {1: -15}}


@pytest.mark.parametrize(
    ("changes", "icy", "own", "shared"),
    [
        ({"f1": {1: 0.5}}, False, 0, 0),
        ({"f1": {1: 0.5}, "f2": {1: 0.3}} | FROST, True, 0.495, 0.4),
        ({"f1": {0: -1, 1: -0.5}, "f2": {0: 1, 1: 1.3}} | FROST, True, 0.495, 0.4),
        ({"f1": {0: 1, 1: 1.5}, "f2": {0: 1, 1: 1.3}} | FROST, True, 0.495, 0.4),
        ({"f1": {1: -0.5}, "f2": {1: -0.3}} | FROST, True, 0, 0),
        ({"f1": {1: 5}, "f2": {1: 5}} | FROST, True, 2, 2),
        ({"f1": {2 - 1 / 24: 0.5}} | FROST, True, 0.495, 0.25),
        ({"f1": {2: 0.5}} | FROST, True, 0, 0.25),
        ({"f1": {1: 0.5, 2 - 4 / 24: 0}} | FROST, True, 0.495, 0),
        ({"heat": {0.5: -15, 1: 60}}, True, 0.4 * 0.5, 0.5),  # the model itself expects 0.5 over the ceiling
        ({"f1": {1: 0.049}, "f2": {1: 0.049}, "t": NAN}, False, 0, 0),
        ({"f1": {1: 0.051}, "f2": {1: 0.051}, "t": NAN}, True, 0.046, 0.051),
    ],
)
def test_ice_is_allowed_for_as_far_as_the_modes_have_risen_above_their_unfrozen_level(
    changes, icy, own, shared
):
    bundle, table = exact_bundle("g f1 f2", BOTH_VIEWS), exact_table("g f1 f2", 2, **changes)
    rows, usual = (
        last_rows(bundle, table),
        last_rows(exact_bundle("g f1 f2", BOTH_VIEWS, ceiling=None), table),
    )
    errors = np.sqrt(np.abs(rows.design[:, -1, QUICK_ERROR] ** 2 - usual.design[:, -1, QUICK_ERROR] ** 2))
    assert (rows.icy[-1], usual.icy.any()) == (icy, False)
    assert errors[[0, 1, 3, 4]] == pytest.approx([0, own, 0, 0.1 * shared], abs=1e-6)
    assert rows.design[:, -1, ICE] == pytest.approx([0, 0, 0, 0, shared, shared], abs=1e-6)
    assert rows.noise[:, -1] - usual.noise[:, -1] == pytest.approx((0.3 * errors) ** 2, abs=1e-9)


def test_without_an_environment_view_ice_is_the_rise_above_the_median():
    table = exact_table("f1 f2", 2, t={1: -15}, f1={1: 0.4}, f2={1: 0.2})
    assert last_rows(exact_bundle("f1 f2", (COHERENCE,)), table).design[:, -1, ICE] == pytest.approx(
        [0.3, 0.3]
    )


def test_shapes_are_turned_and_scaled_at_the_channels_that_they_have():
    shapes = aligned(np.array([[-6, -8, -24], [NAN, 0.4, 1.2]]), np.array([3, 4, 12]))
    np.testing.assert_allclose(shapes, [[3, 4, 12], [NAN, 4, 12]])


@pytest.mark.parametrize(("step_s", "memory_rows"), [(600, 72), (HOUR_S, 12), (DAY_S, 12)])
def test_a_shapes_mean_forgets_in_twelve_hours_or_twelve_rows(step_s, memory_rows):
    state, time_s = ShapeState(np.zeros((2, 2))), at(0) + step_s * np.arange(3)
    ewma_amplitudes(state, time_s[:1], np.array([[1, NAN]]))
    means = ewma_amplitudes(state, time_s[1:], np.array([[NAN, NAN], [0, NAN]]))
    np.testing.assert_allclose(means, [[1, NAN], [1 / (1 + np.exp(2 / memory_rows)), NAN]])


def shape_limits(mode):
    return ShapeLimits(
        mode=mode, channels=tuple("abcdefghi"), amplitudes=(1,) * 5 + (0.2,) * 4, stds=(0.01,) * 9
    )


@pytest.mark.parametrize(
    ("first", "second", "places"),
    [
        ({"a": 4.9}, {"a": 4.9}, ""),
        ({"a": -5.1}, {}, "a"),
        ({"f": 6, "g": 9, "h": 8, "i": 7, "a": 5.5}, {}, "ghi"),
        ({"a": 6, "b": 8}, {"a": 6}, "ab"),
        ({"a": 12, "c": NAN, "h": 6.1}, {"f": 5.9}, "ah"),
        (dict.fromkeys("abcde", NAN), {"i": 9}, "i"),
    ],
)
def test_the_places_are_the_three_where_shapes_differ_most_clearly(first, second, places):
    shapes = [shape_limits("f1"), shape_limits("f2")]
    means = [
        1.5 * amplitude + 0.01 * moved.get(name, 0)
        for moved in (first, second)
        for name, amplitude in zip("abcdefghi", shapes[0].amplitudes, strict=True)
    ]
    assert changed_places(shapes, np.array(means)) == list(places)


def test_the_shapes_of_a_table_are_read_by_mode_and_channel():
    shapes = [ShapeLimits(mode="f1", channels=("a", "b"), amplitudes=(3, 4), stds=(1, 1))]
    table = Table(np.array([at(1)]), {"f1_shape_b": np.array([-6.0]), "f1_shape_a": np.array([-8.0])})
    assert shape_means(ShapeState.start(shapes), shapes, table).tolist() == [[4, 3]]


def test_only_the_rows_and_views_that_lack_an_input_get_more_noise():
    bundle, table = exact_bundle("g1 g2 g3", BOTH_VIEWS), exact_table("g1 g2 g3", 1, g1={0: 12, 1: NAN})
    bundle.scatter = bundle.scatter * np.sqrt(1 + 400)  # the model's error is then 1
    assert pytest.approx(np.array([[0] * 6, [0, 0, 0, 0.09, 9.09, 9.09]])) == last_rows(bundle, table).noise.T
    assert last_rows(bundle, exact_table("g1 g2 g3", 1, t={1: NAN})).noise[0, 0] == 0


def test_without_a_thermometer_the_models_own_stiffening_is_ice_and_may_all_be_wrong():
    bundle = exact_bundle("f1 f2", BOTH_VIEWS)
    bundle.medians = bundle.medians + 0.4
    rows = last_rows(bundle, exact_table("f1 f2", 1, t=NAN, f1=0.4, f2=0.4))
    assert rows.icy.all()
    assert rows.design[0, -1, QUICK_ERROR] ** 2 == pytest.approx(0.3**2 + 0.5**2 - 0.005**2)


def test_a_shape_is_scaled_by_its_large_amplitudes_whatever_their_unit():
    amplitudes = np.array([0.02, 0.03, 0.04, 0.001, 0.001, 0.001, 0.001])
    shape = ShapeLimits(mode="f", channels=tuple("abcdefg"), amplitudes=amplitudes, stds=(0.001,) * 7)
    assert changed_places([shape], 2 * amplitudes + [0, 0.01, 0, 0.002, 0.002, 0.002, 0.002]) == ["b"]
    np.testing.assert_allclose(aligned(amplitudes[None] / 2, amplitudes), [amplitudes])


def test_a_running_mean_that_lacks_its_past_widens_the_models_error_but_is_no_missing_driver():
    feature = Feature(kind=Kind.MEAN, channel="t", span_s=DAY_S, swing=4)
    bundle = exact_bundle("g", terms=[RegressorTerm(feature=feature)], stream={"prior": (0,) * 10 + (0.5,)})
    table, regressors = exact_table("g", 0.25), Regressors(bundle.manifest, bundle.manifest.limits)
    prediction = replace(bundle.predict(table), features=np.tile([0, NAN], (6, 1)))
    rows, _ = regressors.rows(regressors.start(), table, None, prediction)
    errors = compute_features([feature], bundle.manifest.channels, table).uncertainties[:, 0]
    assert errors.min() > 1.5
    assert rows.design[0, :, QUICK_ERROR] == pytest.approx(0.5 * errors)
    assert not rows.noise.any()


def test_a_clock_that_steps_back_does_not_make_old_shapes_outweigh_new_ones():
    state = ShapeState(np.zeros((2, 1)))
    ewma_amplitudes(state, np.array([at(100)]), np.array([[1.0]]))
    assert ewma_amplitudes(state, np.array([at(0)]), np.array([[0.0]])).tolist() == [[0.5]]

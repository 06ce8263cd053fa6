"""The hypotheses and their likelihood ratios, on white noise, where each has a closed form."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from spanpulse.bundle.limits import ANCHOR, LEVEL, QUICK_ERROR, SLOPE, SLOW_ERROR, WANDERS
from spanpulse.times import DAY_S, HOUR_S, YEAR_S
from spanpulse.verdict.detection import Detector, Rows, Sensitivity
from spanpulse.verdict.detection.hypotheses import HypothesisBank
from support.exact import BOTH_VIEWS, at, days, exact_limits

SIGMA = 0.05


def close_to(value):
    return pytest.approx(value, rel=2e-3, abs=1e-7)


def detector_of(names="g", *views, **fields):
    return Detector(exact_limits(names, *views, **fields), 1.0)


def next_rows(detector, residuals):
    residuals = np.atleast_2d(np.array(residuals, float))
    time_s = detector.state.time_s + detector.limits.step_s * np.arange(1, residuals.shape[1] + 1)
    design, zeros = np.zeros((*residuals.shape, 10)), np.zeros(residuals.shape)
    design[..., LEVEL] = design[..., WANDERS] = 1
    return Rows(time_s, np.zeros(len(time_s), bool), zeros, residuals, design, zeros.copy(), zeros.copy())


def feed(detector, residuals):
    """Returns the last scan."""
    residuals = np.atleast_2d(residuals)
    while residuals.size:
        block, residuals = np.hsplit(residuals, [detector.rows_left_in_cycle()])
        scan = detector.scan(next_rows(detector, block))
        detector.advance(scan, block.shape[1])
        if not detector.rows_left_in_cycle():
            detector.end_cycle()
    return scan


@pytest.mark.parametrize(("age_days", "interval_days"), [(0, 0.25), (10, 10), (200, 60)])
def test_the_threshold_spends_the_budget_of_false_alarms(age_days, interval_days):
    bank = HypothesisBank(exact_limits("g1 g2 g3", BOTH_VIEWS), 2.0)
    tests_a_decade = 6 * 3652.5 / interval_days
    assert 2 * norm.sf(bank.threshold(age_days * DAY_S) / 1.35) * tests_a_decade == close_to(2.0)


def test_sparse_rows_are_tested_once_each_and_no_test_is_looser_than_one_in_a_hundred():
    weekly = exact_limits("g", step_s=7 * DAY_S)
    assert 2 * norm.sf(HypothesisBank(weekly, 1.0).new_step_threshold / 1.35) == close_to(7 / 3652.5)
    assert 2 * norm.sf(HypothesisBank(weekly, 1000.0).new_step_threshold / 1.35) == close_to(0.01)


@pytest.mark.parametrize(("step_s", "rows"), [(60, 24), (3 * HOUR_S, 8), (DAY_S, 4)])
def test_a_cycle_is_about_a_day(step_s, rows):
    assert HypothesisBank(exact_limits("g", step_s=step_s), 1.0).cycle_rows == rows


def test_a_step_has_its_onset_its_mean_and_the_error_of_that_mean():
    detector = detector_of("g1 g2")
    feed(detector, [[0] * 3, [0] * 3])
    scan = feed(detector, [[0] * 11, [0] * 2 + [-SIGMA] * 9])
    glr = detector.state.glr
    assert (np.abs(glr.z[1]).argmax(), glr.z[1, 5], glr.rows[1, 5]) == (5, close_to(-3), 9)
    assert days(detector.bank.onset_s(glr.ages[1, 5], detector.state.time_s)) == close_to(6 / 24)
    assert np.ravel(detector.sizes(5)) == close_to([0, -SIGMA, SIGMA / 3, SIGMA / 3])
    assert scan.squared_scores[1, -1, 5] == close_to(9 / detector.bank.new_step_threshold**2)


def test_a_ramp_has_the_size_that_it_has_reached():
    detector, rises = detector_of(), np.arange(1, 11)
    feed(detector, [0] * 8 + list(0.01 * rises))
    best = int(detector.state.glr.z.argmax())
    assert [detector.bank.is_ramp(one) for one in (best, 8, detector.bank.offset)] == [True, False, False]
    assert np.ravel(detector.sizes(best)) == close_to([0.1, 10 * SIGMA / np.linalg.norm(rises)])


@pytest.mark.parametrize("size", [1, 1e6])
@pytest.mark.parametrize("run", [4, 7])
def test_it_takes_a_whole_run_of_outliers_to_signal_however_large_they_are(run, size):
    detector = detector_of(run=run)
    scan = detector.scan(next_rows(detector, [0, np.nan] + [size] * run))
    assert scan.squared_scores.max(axis=2)[0, 2:] == close_to(np.arange(1, run + 1) / (run - 0.5))
    assert detector.outlier_runs(scan)[0].tolist() == [0, 0, *range(1, run + 1)]


def test_the_likeliest_step_is_kept_for_weeks_with_a_threshold_that_falls():
    detector = detector_of("g1 g2", BOTH_VIEWS, step_s=6 * HOUR_S)
    step = 0.1 * SIGMA * (np.arange(4 * 26) >= 6)
    feed(detector, [0 * step, step, 0 * step, step])
    glr = detector.state.glr
    best = glr.z[1].argmax()
    assert (glr.rows[1, best], glr.z[[1, 3], best]) == (98, close_to([0.1 * np.sqrt(98)] * 2))
    assert days(detector.bank.onset_s(glr.ages[1, best], detector.state.time_s)) == close_to(7 / 4)
    assert glr.thresholds[1, best] == close_to(detector.bank.threshold(98 / 4 * DAY_S))
    assert not glr.sums[:, detector.bank.fresh_steps].any()


def test_the_likeliest_step_holds_each_kept_place_for_that_places_lifetime():
    detector = detector_of(step_s=6 * HOUR_S)
    feed(detector, [0.1 * SIGMA] * 12)
    assert detector.state.glr.rows[0, 4:8].tolist() == [4, 12, 12, 0]


def test_ramps_of_every_age_up_to_eight_months_are_always_under_test_and_no_step_is_kept_for_ever():
    bank = HypothesisBank(exact_limits("g", step_s=6 * HOUR_S), 1.0)
    glr = bank.start()
    for cycle in range(420):
        glr.ages = bank.ages(glr, np.full(4, 6 * HOUR_S / YEAR_S))[:, -1]
        ages = glr.ages[0] * 365.25
        glr.sums, glr.informations = np.maximum(glr.ages, 0), np.ones((1, len(ages)))
        ramps = np.sort(ages[bank.ramps])
        if cycle > 256:
            assert 128 < ramps[-1] < 256.01
            assert ramps[0] < 0.6
            assert (ramps[1:] / ramps[:-1]).max() < 2.7
            assert ages[: bank.ramps.start].max() < 32.01
        bank.renew(glr, np.zeros((1, 10, len(ages))))


def test_a_return_needs_less_evidence_but_only_backwards_and_after_a_day():
    detector = detector_of(stream={"white": 50})
    feed(detector, [5] * 12)
    young = [detector.scan(next_rows(detector, [0]), way).squared_scores for way in (None, np.ones(1))]
    assert (young[0] == young[1]).all()
    feed(detector, [5] * 36)
    rows = next_rows(detector, [5])
    usual, back, away = (
        detector.scan(rows, way).squared_scores.max() for way in (None, np.ones(1), -np.ones(1))
    )
    assert (back, away) == (close_to(0.49 / 4**2), usual)
    assert usual < 0.8 * back


@pytest.mark.parametrize(
    ("step_s", "sigmas", "factor"),
    [(HOUR_S, 2, 1.75), (HOUR_S, 0.5, 1), (HOUR_S / 2, 2, 1.375), (DAY_S, 2, 1.75)],
)
def test_the_noise_widens_towards_what_the_innovations_show_and_never_narrows(step_s, sigmas, factor):
    detector = detector_of(step_s=step_s)
    feed(detector, np.resize([sigmas * SIGMA, -sigmas * SIGMA], detector.bank.cycle_rows))
    assert detector.state.scales[:, 0] == close_to([factor, 1, 1])
    assert detector.scan(next_rows(detector, [0])).filtered.variances[0, 0] == close_to(factor * SIGMA**2)
    feed(detector, [np.nan] * detector.bank.cycle_rows)
    assert detector.state.scales[0, 0] == close_to(factor)


@pytest.mark.parametrize(
    ("z", "wander", "slow"),
    [(3, 1 + 8 / 20, 1 + 17 / 90), (-3, 1 + 8 / 20, 1), (50, 1 + 15 / 20, 1 + 31 / 90)],
)
def test_wander_is_learnt_from_ramps_but_a_modes_slow_fall_does_not_widen_its_own_test(z, wander, slow):
    detector = detector_of("g f1 f2", BOTH_VIEWS)
    glr, ramps = detector.state.glr, detector.bank.ramps
    glr.sums[:3, ramps], glr.informations[:, ramps], glr.ages[:, ramps.stop - 2 : ramps.stop] = z, 1, 0.1
    glr.sums[:, ramps.stop - 3] = 9  # too young to count as slow
    detector.end_cycle()
    assert detector.state.scales[1:].ravel() == close_to([wander] * 3 + [1] * 4 + [slow] * 2 + [1] * 3)


def test_the_learnt_factors_widen_the_states_that_they_belong_to():
    prior, walk = (0, 0, 0, 1, 2, 3, 4, 5, 0, 0), (6,) + (0,) * 9
    detector = detector_of(step_s=4 * YEAR_S, stream={"prior": prior, "walk": walk})
    detector.state.scales[:, 0] = 7, 2, 3
    feed(detector, [np.nan])
    variances = np.diag(detector.state.estimate.covariance[0])
    assert variances[:8] == close_to([36 * 4 * 2, 0, 0, 7, 4 * 2, 9 * 2, 16, 25 * 3])


def test_the_spread_holds_the_noise_the_wanders_and_the_models_error():
    detector = detector_of(stream={"white": 2, "prior": (9, 9, 0, 1, 2, 3, 1, 1, 9, 9)})
    rows = next_rows(detector, [0])
    rows.noise[:], rows.design[..., QUICK_ERROR], rows.design[..., SLOW_ERROR] = 6, 3, 4
    assert detector.spreads(rows)[0, 0] == close_to(7)


def test_the_filter_starts_from_the_baselines_estimate():
    stream = {"mean": range(10), "covariance": 2 * np.eye(10), "noise_scales": (1, 2, 3)}
    state = detector_of("g1 g2", stream=stream).state
    assert (state.time_s, state.scales[:, 1].tolist()) == (at(0), [1, 2, 3])
    assert (state.estimate.mean[1, 4], state.estimate.covariance[1, 4, 4]) == (4, 2)


def test_an_absorbed_step_is_the_mean_since_its_onset_although_the_level_had_followed_it():
    detector = detector_of("g1 g2", BOTH_VIEWS, stream={"prior": (1,) + (0,) * 9})
    step = np.repeat([0, 0.1], 8)
    feed(detector, [0 * step, step, 0 * step, step])
    before = detector.state.estimate.mean[:, LEVEL].copy()
    detector.absorb_target(1, 8, 100.0)
    estimate = detector.state.estimate
    assert (before[1], estimate.mean[:, LEVEL]) == (close_to(0.05), close_to([0, 0.1, 0, 0.1]))
    assert estimate.covariance[[1, 3], LEVEL, LEVEL] == close_to([SIGMA**2 / 8] * 2)
    feed(detector, [[0], [0.1], [0], [0.1]])
    glr = detector.state.glr
    assert np.abs(glr.z).max() < 0.01
    assert glr.active.all()
    assert (glr.rows.max(axis=1).tolist(), glr.ages[1].max() * YEAR_S) == ([17, 1], close_to(HOUR_S))


def test_a_view_that_saw_nothing_takes_the_size_from_the_other_as_a_vague_guess():
    detector = detector_of("g", BOTH_VIEWS)
    feed(detector, [[0.1] * 4, [np.nan] * 4])
    detector.absorb_target(0, 0, 0.1)
    assert np.ravel(detector.changes()) == close_to([0.1, 0.1, 1 / np.sqrt(1700), 0.1])


@pytest.mark.parametrize(("age", "lasting", "slope"), [(0.05, False, 0), (0.05, True, 40), (0.1, False, 20)])
def test_a_ramp_goes_into_the_slope_only_once_it_has_lasted(age, lasting, slope):
    detector = detector_of()
    ramp, glr = detector.bank.ramps.start, detector.state.glr
    glr.ages[0, ramp], glr.informations[0, ramp], glr.sums[0, ramp] = age, 1e6, 2e6 / age
    detector.absorb_target(0, ramp, 2.0, **({"lasting": True} if lasting else {}))
    estimate = detector.state.estimate
    assert estimate.mean[0, [LEVEL, SLOPE]] == close_to([2, slope])
    assert estimate.covariance[0, SLOPE, SLOPE] == close_to((slope / 2) ** 2)


def test_crosstalk_moves_one_streams_level_and_is_no_change_of_its_target():
    detector = detector_of("g1 g2", BOTH_VIEWS)
    scan = feed(detector, [[0] * 12] * 3 + [[0] * 2 + [-0.12] * 10])
    detector.absorb_crosstalk(3, scan.squared_scores[3, -1] >= 1)
    assert detector.state.estimate.mean[:, LEVEL] == close_to([0, 0, 0, -0.12])
    assert np.abs(detector.changes()[0]).max() < 1e-5
    assert not feed(detector, [[0]] * 3 + [[-0.12]]).squared_scores[3].any()


def test_a_change_is_measured_from_its_anchor():
    detector = detector_of("g1 g2", BOTH_VIEWS)
    detector.shift(1, 5.0, 2.0)
    detector.anchor_behind(1, 1.0, 0.3)
    detector.shift(1, 2.0, 0.4)
    detector.allow_for_crosstalk(np.array([3.0, 0.0]))
    sizes, stds = detector.changes()
    assert (sizes.ravel(), stds[:, 1], stds[1, 0] < 1e-3) == (
        close_to([0, 3, 0, 3]),
        close_to([0.5, 0.5]),
        True,
    )
    estimate = detector.state.estimate
    assert (estimate.mean[:, LEVEL], estimate.covariance[2, LEVEL, LEVEL]) == (
        close_to([0, 7, -3, 7]),
        close_to(9),
    )


def test_a_change_that_has_gone_returns_to_its_anchor_in_the_views_that_allow_it():
    detector = detector_of("g1 g2", BOTH_VIEWS)
    detector.shift(1, 0.0, 0.1)
    estimate = detector.state.estimate
    estimate.mean[[1, 3], LEVEL], estimate.mean[[1, 3], ANCHOR], detector.state.glr.sums[:] = (
        (1.31, 1.29),
        1,
        7,
    )
    detector.return_to_anchor(1)
    assert estimate.mean[[1, 3], LEVEL] == close_to([1.31, 1])
    assert estimate.covariance[[1, 3], LEVEL, LEVEL] == close_to([0.01, 0])
    assert detector.state.glr.sums[:, 0].tolist() == [7, 0, 7, 0]


def test_a_thermometers_offset_raises_no_signal_and_can_be_taken_out_again():
    detector = detector_of("g1 g2", stream={"prior": (1,) + (0,) * 9})
    offset, rows = detector.bank.offset, next_rows(detector, [[0] * 4 + [0.1] * 4] * 2)
    rows.offset_effects[:] = rows.residuals
    scan = detector.scan(rows)
    detector.advance(scan, 8)
    assert np.ravel(detector.sizes(offset)[0]) == close_to([1, 1])
    assert not scan.squared_scores[..., offset].any()
    detector.remove_offset()
    assert detector.state.estimate.mean[:, LEVEL] == close_to([0, 0])
    assert not detector.state.glr.sums[:, :offset].any()
    detector.restart_offset()
    feed(detector, [[0], [0]])
    assert not detector.state.glr.informations[:, offset].any()
    assert not detector.state.glr.z[:, offset].any()


def sensitivity_of(names="g", *views, **fields):
    detector = detector_of(names, *views, **fields)
    return Sensitivity(detector.limits, detector.bank), detector.bank


@pytest.mark.parametrize("rho", [1, 0.5])
def test_the_detectable_step_follows_the_manuals_formula(rho):
    sensitivity, bank = sensitivity_of()
    steps = sensitivity.steps(np.array([[4.0]]), np.array([[4.0 * rho]]), np.array([0.01]))
    for step, rows, within_days in zip(steps[0, :, 0], (24, 144), (1, 30), strict=True):
        std = 2 / np.linalg.norm(rho ** np.arange(rows))
        z = bank.threshold(within_days * DAY_S / 4) + 1.645
        assert step == close_to((1.1 + 4 / rows * (1 - rho)) * z * std)


def test_no_stated_step_is_too_small_to_page_and_the_coherence_view_waits_for_rain():
    sensitivity, _ = sensitivity_of("g f1 f2", BOTH_VIEWS)
    variances = np.array([[1, 1e-12, 9, 0.24, 9, 1e-12]]).T * [[1, np.nan]]
    steps = sensitivity.steps(variances, variances, np.array([5, 0.05, 0.05]))
    assert steps[0, 0] == pytest.approx([5 + 2 * 1.645 * 0.1, 0.05, 0.2], rel=1e-4)
    assert steps[0, 1] == pytest.approx([5 + 1.645 * np.sqrt(0.24 / 144), 0.05, 0.05], rel=1e-4)
    assert np.isnan(steps[1]).all()


def test_sparse_rows_state_the_time_that_six_of_them_take():
    assert (sensitivity_of(step_s=7 * DAY_S)[0].within_s / DAY_S).tolist() == [[42], [42]]


def test_one_poor_row_does_not_change_the_stated_step_but_what_a_gap_hid_stands_for_a_day():
    sensitivity, _ = sensitivity_of()
    hours = np.array([1, 2, 3, 4, 28, 60, 61, 62, 83, 84])
    sizes = np.array([1, 1, 9, 1, 8, 7, 1, 1, 1, 1], float)
    state, stated = sensitivity.start(), []
    for rows in np.split(np.arange(10), [3, 5, 7]):
        steps = np.tile(sizes[rows, None, None], (1, 2, 1))
        part, state = sensitivity.stated(state, at(hours[rows] / 24), steps)
        stated += part[:, 1, 0].tolist()
    assert stated == [1, 1, 1, 1, 1, 7, 7, 7, 7, 1]


def test_a_few_outliers_do_not_pass_the_lower_threshold_of_an_old_hypothesis():
    detector = detector_of()
    detector.state.glr.thresholds[:] = 3
    scan = detector.scan(next_rows(detector, [1, 1, 1]))
    assert scan.squared_scores.max(axis=2)[0] == close_to(np.arange(1, 4) / 3.5)


def test_a_step_has_no_effect_before_its_row_however_close_the_rows_are():
    detector = detector_of()
    rows = next_rows(detector, [0, 0, 0])
    rows.time_s[:] = rows.time_s[0] + np.array([0, 1, 2])
    assert (detector.scan(rows).informations[0, :, 2] > 0).tolist() == [False, False, True]


def test_each_streams_noise_is_learnt_from_all_the_blocks_of_a_cycle():
    detector = detector_of("g1 g2", stream={"white": 5})
    for _ in range(4):
        feed(detector, [[10, -10] * 3, [5, -5] * 3])
    assert detector.state.scales[0] == close_to([1.75, 1])


def test_the_quickest_wander_is_widened_by_the_larger_of_the_two_factors():
    detector = detector_of(step_s=YEAR_S, stream={"prior": (0, 0, 0, 1) + (0,) * 6})
    detector.state.scales[:, 0] = 1, 2, 1
    feed(detector, [np.nan])
    assert detector.state.estimate.covariance[0, WANDERS.start, WANDERS.start] == close_to(2)


def test_before_any_row_the_states_have_their_prior_spreads():
    covariance = detector_of(stream={"prior": range(10)}).prior_state(at(0)).estimate.covariance
    assert (covariance[0] == np.diag(np.arange(10) ** 2)).all()


def test_a_return_to_an_uncertain_anchor_meets_it_halfway():
    detector = detector_of()
    estimate = detector.state.estimate
    estimate.covariance[0][np.ix_([LEVEL, ANCHOR], [LEVEL, ANCHOR])] = [[3, 1], [1, 3]]
    estimate.mean[0, LEVEL] = 2
    detector.return_to_anchor(0)
    assert estimate.mean[0, [LEVEL, ANCHOR]] == close_to([1, 1])


def test_a_kept_step_is_the_likeliest_of_its_cycle_in_whichever_row_it_began():
    for first in (0, 3):
        detector = detector_of(step_s=6 * HOUR_S)
        feed(detector, SIGMA * (np.arange(4) >= first))
        assert detector.state.glr.rows[0, 4:8].tolist() == [4 - first, 0, 0, 0]


@pytest.mark.parametrize(("step_s", "rows_as_one"), [(3600, 1), (600, 1), (60, 10), (5, 120)])
def test_the_rows_of_ten_minutes_are_no_more_evidence_than_one(step_s, rows_as_one):
    detector = detector_of(step_s=step_s)
    rows = next_rows(detector, [0, 0, 0])
    assert detector.scan(rows).noise[0] == close_to(rows_as_one * SIGMA**2)
    assert detector.spreads(rows)[0] == close_to(SIGMA)


def test_the_first_row_of_a_burst_counts_in_full():
    detector = detector_of(step_s=10)
    time_s = detector.state.time_s + HOUR_S + np.array([0, 10, HOUR_S, HOUR_S + 10])
    scan = detector.scan(replace(next_rows(detector, [0, 0, 0, 0]), time_s=time_s))
    assert scan.noise[0] / SIGMA**2 == close_to([1, 60, 1, 60])


def test_each_target_counts_its_rows_by_its_own_spacing():
    """Twenty minutes are two rows' evidence for the gauge, and twenty for a mode that is seldom measured."""
    limits = exact_limits("g f", BOTH_VIEWS, step_s=60)
    targets = limits.targets | {"f": limits.targets["f"].model_copy(update={"step_s": HOUR_S})}
    detector = Detector(limits.model_copy(update={"targets": targets}), 1.0)
    feed(detector, np.zeros((4, 20)))
    assert detector.sizes(0)[1].ravel() == close_to([SIGMA / np.sqrt(2), 0.005 / np.sqrt(20)] * 2)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_awaited_return_lowers_no_other_streams_threshold(sign):
    detector = detector_of("g1 g2", stream={"white": 50})
    feed(detector, np.full((2, 48), 5 * sign))
    rows = next_rows(detector, [[0], [0]])
    usual, awaited = (detector.scan(rows, way).squared_scores for way in (None, np.array([sign, 0])))
    assert (awaited != usual).any(axis=(1, 2)).tolist() == [True, False]


def test_ordinary_rows_are_no_run_of_outliers_however_much_evidence_they_add_up_to():
    detector = detector_of()
    assert not detector.outlier_runs(feed(detector, [2 * SIGMA] * 6)).any()


def test_a_ramp_of_crosstalk_leaves_no_slope_and_no_evidence():
    detector = detector_of("g", BOTH_VIEWS)
    ramp = detector.bank.ramps.start
    feed(detector, [[0] * 10, 0.01 * np.arange(1, 11)])
    detector.absorb_crosstalk(1, np.arange(detector.bank.offset + 1) == ramp)
    assert detector.state.estimate.mean[1, [LEVEL, SLOPE]] == close_to([0.1, 0])
    sizes, stds = detector.sizes(ramp)
    assert (sizes[1, 0], stds[1, 0] > 1e9) == (0, True)

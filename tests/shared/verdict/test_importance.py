"""Which certain changes page, at both sides of each limit that the manual states."""

import numpy as np
import pytest

from spanpulse.channels import Channel
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.times import DAY_S
from spanpulse.verdict.detection.importance import Disturbances, Importance, Stage
from support.exact import at, exact_limits

GAUGE, MODE = 0, 1
STEP, RAMP = False, True


def rules(**limits):
    return Importance(exact_limits("g f", **limits), AlarmSettings())


def stage(gradual, took_days, z=8.0, **fields):
    return Stage(at(0), at(took_days), gradual, 0.0, (z, 0.0), **fields)


@pytest.mark.parametrize(
    ("target", "gradual", "took_days", "too_small", "enough"),
    [
        (GAUGE, STEP, 0, 0.99, 1),
        (GAUGE, STEP, 0.2, -0.99, -1),
        (GAUGE, STEP, 6, 0.99, 1),
        (GAUGE, STEP, 12, 1.99, 2),
        (GAUGE, RAMP, 3, 0.99, 1),
        (GAUGE, RAMP, 6, 1.99, 2),
        (MODE, STEP, 1, 0.049, 0.05),
        (MODE, STEP, 30, -0.24, -0.26),
        (MODE, RAMP, 4, -0.066, -0.067),
        (MODE, RAMP, 5, -0.037, -0.038),  # faster than ageing, once it has outlasted rain
        (MODE, RAMP, 30, 0.49, 0.51),  # a rise is no ageing
        (MODE, RAMP, 3 * 365.25, -0.059, -0.061),  # ageing may take 0.02 Hz a year
    ],
)
def test_the_smallest_change_that_pages(target, gradual, took_days, too_small, enough):
    pages = [
        rules().pages(target, stage(gradual, took_days), size, at(took_days)) for size in (too_small, enough)
    ]
    assert pages == [False, True]


@pytest.mark.parametrize(("gap_days", "pages"), [(26, False), (27, True), (30, True)])
def test_a_gap_does_not_count_as_time(gap_days, pages):
    assert rules().pages(GAUGE, stage(RAMP, 30, unseen_s=gap_days * DAY_S), 1, at(30)) is pages


@pytest.mark.parametrize(
    ("waited", "took_days", "in_time", "too_late"),
    [(False, 1, 4, 4.1), (True, 0.2, 0.49, 0.5), (True, 1, 0.9, 1)],
)
def test_a_gauges_old_notice_does_not_turn_into_a_page(waited, took_days, in_time, too_late):
    one = stage(STEP, took_days, waited=waited)
    assert [rules().pages(GAUGE, one, 1, at(day)) for day in (in_time, too_late)] == [True, False]


def test_sparse_rows_get_as_long_as_their_run_takes():
    weekly = rules(step_s=7 * DAY_S)
    assert weekly.few_days_s.tolist() == weekly.transient_s.tolist() == [28 * DAY_S] * 2


def test_the_site_sets_the_least_change_and_with_it_the_limit_of_drift():
    importance = Importance(exact_limits("g f"), AlarmSettings(ageing_percent=2))
    importance.update_least_changes({"g": Channel("g", least_change=3), "f": Channel("f")})
    assert importance.least.tolist() == [3, 0.05]
    assert importance.drift_limits.tolist() == [15, 0.2]


def waits(target, moved, one, *, now=None, icy=False, spread=0.5, passed=0.0):
    disturbances = Disturbances(at(now) if now else one.seen_s, icy, np.full(2, spread), np.full(2, passed))
    return rules().may_be_transient(target, one, moved, disturbances)


@pytest.mark.parametrize(
    ("target", "one", "conditions", "waiting", "paging"),
    [
        (GAUGE, stage(STEP, 0.2), {}, 1.74, 1.75),
        (GAUGE, stage(RAMP, 0.2), {}, -2.49, -2.5),
        (GAUGE, stage(RAMP, 0.2), {"spread": 9}, 4.99, 5),
        (GAUGE, stage(STEP, 0.2), {"passed": 2}, 2.99, 3),
        (GAUGE, stage(STEP, 0.2), {"icy": True}, 1.74, 1.75),
        (MODE, stage(STEP, 0.2), {}, 0.19, 0.2),
        (MODE, stage(STEP, 0.2, z=4.9), {}, -0.19, -0.2),
        (MODE, stage(STEP, 2, z=5), {}, 0.06, -0.06),
        (MODE, stage(RAMP, 0.5), {}, 0.06, -0.06),
        (MODE, stage(RAMP, 0.6), {}, -0.19, -0.2),
        (MODE, stage(STEP, 0.2), {"passed": 1}, -0.24, -0.25),
        (MODE, stage(STEP, 20), {"icy": True}, 1.99, 2),
        (MODE, stage(STEP, 20), {"icy": True}, 0.06, -0.06),
    ],
)
def test_what_weather_could_have_done_waits(target, one, conditions, waiting, paging):
    assert [waits(target, moved, one, **conditions) for moved in (waiting, paging)] == [True, False]


@pytest.mark.parametrize(("target", "moved", "wait_days"), [(GAUGE, 1.2, 0.5), (MODE, 0.1, 4)])
def test_sun_is_over_in_half_a_day_and_rain_in_four(target, moved, wait_days):
    one = stage(STEP, 0.2)
    assert [waits(target, moved, one, now=now) for now in (wait_days - 0.01, wait_days)] == [True, False]


@pytest.mark.parametrize(
    ("target", "size", "since", "now", "walk"),
    [
        (GAUGE, 3, 0, 60, 0),
        (MODE, -0.5, 0, 15, 0.05),
        (MODE, -0.5, 0, 240, 0.1),
        (MODE, -0.5, 2, 1, 0),
        (MODE, -0.08, 6, 7, 0.04),
        (MODE, -0.08, 5, 20, 0.04),
        (MODE, -0.08, 8.4, 9, 0.008),
        (MODE, -0.25, 1, 1.6, 0.01),
    ],
)
def test_a_mode_in_alarm_may_walk_back_in_two_months_or_as_rain_dries(target, size, since, now, walk):
    assert rules().level_walk(target, stage(STEP, 0), size, at(since), at(now)) == pytest.approx(walk)


@pytest.mark.parametrize(("std", "peak", "limit"), [(0.1, 4, 0.75), (0.6, 4, 1.2), (0.1, -1, 0.5)])
def test_a_change_has_gone_when_it_is_small_and_under_half_its_peak(std, peak, limit):
    assert [rules().has_returned(GAUGE, -size, std, peak) for size in (limit - 0.01, limit)] == [True, False]


def test_gone_is_counted_in_least_changes():
    assert [rules().has_returned(MODE, size, 0.001, 1) for size in (0.037, 0.038)] == [True, False]


def test_a_clear_step_is_counted_in_least_changes():
    disturbances = Disturbances(at(0.2), False, np.full(2, 9.0), np.zeros(2))
    importance = rules(least_change=2.0)
    found = [importance.may_be_transient(GAUGE, stage(STEP, 0.2), size, disturbances) for size in (3.4, 3.5)]
    assert found == [True, False]

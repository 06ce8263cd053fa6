"""Whose change it is, from likelihood ratios that are set by hand."""

import numpy as np
import pytest

from spanpulse.bundle import COHERENCE, ENVIRONMENT
from spanpulse.times import DAY_S, HOUR_S
from spanpulse.verdict.detection import Detector
from spanpulse.verdict.detection.attribution import attribute, clearest_view
from support.exact import BOTH_VIEWS, at, days, exact_limits

STEP, OTHER_STEP, RAMP, OFFSET = 3, 4, 30, -1


def findings(*hypotheses, views=BOTH_VIEWS, recent=(0, 0, 0), rows=None):
    """Each is a target, a hypothesis, its age in days, and a size and its error for each view.

    It is day 20, a z of 6 is certain, and each target's change moves the others' coherence by a quarter.
    """
    detector = Detector(exact_limits("g1 g2 g3", views), 1.0)
    glr, detector.state.time_s = detector.state.glr, at(20)
    for target, hypothesis, age_days, *estimates in hypotheses:
        glr.ages[target, hypothesis] = age_days / 365.25
        glr.rows[target, hypothesis] = rows or 24 * age_days
        reach = age_days / 365.25 if hypothesis == RAMP else 1
        for view, (size, std) in enumerate(estimates):
            glr.informations[3 * view + target, hypothesis] = (reach / std) ** 2
            glr.sums[3 * view + target, hypothesis] = size * reach / std**2
    certain = (np.abs(glr.z) >= 6).reshape(len(views), 3, -1)
    certain[..., OFFSET] = False
    return attribute(detector, certain, (np.eye(3) - 1) / 4, np.array(recent, float))


def targets(*hypotheses, **options):
    return [one.target for one in findings(*hypotheses, **options)]


def test_a_finding_has_its_onset_its_size_and_each_views_support():
    (found,) = findings((1, STEP, 1, (-7, 1), (2, 1)))
    assert (found.target, found.hypothesis, found.gradual, found.unseen_s) == (1, STEP, False, 0)
    assert (days(found.onset_s), found.size, *found.z) == pytest.approx((19 + 1 / 24, -7, 7, -2))


def test_the_time_without_rows_is_unseen():
    (found,) = findings((1, RAMP, 10, (7, 1), (7, 1)), rows=12)
    assert (found.gradual, found.size, found.unseen_s) == (True, pytest.approx(7), 9 * DAY_S - HOUR_S)


@pytest.mark.parametrize(
    ("age_days", "ramp_z", "gradual"), [(3, 10.8, False), (3, 10.9, True), (5, 9.2, False), (5, 9.3, True)]
)
def test_a_change_of_days_is_rather_a_step_and_one_of_weeks_a_ramp(age_days, ramp_z, gradual):
    (found,) = findings(
        (0, STEP, age_days, (10, 1)), (0, RAMP, age_days, (ramp_z, 1)), (0, OFFSET, 1, (50, 1))
    )
    assert found.gradual is gradual


@pytest.mark.parametrize(("z", "best"), [(4.9, STEP), (5.1, OTHER_STEP)])
def test_an_onset_that_both_views_like_better_wins_if_it_is_nearly_certain(z, best):
    (found,) = findings((0, STEP, 1, (6.1, 1), (0, 1)), (0, OTHER_STEP, 2, (z, 1), (4.5, 1)))
    assert found.hypothesis == best


def test_all_that_the_environment_view_sees_are_changes_of_their_own():
    assert targets((0, STEP, 1, (70, 1), (70, 1)), (2, STEP, 1, (7, 1), (-9, 1))) == [0, 2]


@pytest.mark.parametrize(("neighbour", "found"), [(9, [0, 1]), (-10, [0])])
def test_what_a_neighbours_change_explains_is_crosstalk(neighbour, found):
    coherent = (1, STEP, 1, (0, 9), (7, 1))
    assert targets((0, STEP, 1, (neighbour, 1), (0, 1)), coherent) == found
    assert targets(coherent, recent=(neighbour, 0, 0)) == found[1:]
    assert targets((0, STEP, 1, (neighbour * 0.7, 1), (0, 1)), coherent, recent=(3, 0, 0)) == found


@pytest.mark.parametrize(("size", "found"), [(15.1, [1]), (14.9, [])])
def test_the_environment_view_must_allow_what_only_the_coherence_view_sees(size, found):
    assert targets((1, STEP, 1, (size, 4), (30, 3))) == found


@pytest.mark.parametrize(
    ("hypothesis", "age_days", "size", "found"),
    [(RAMP, 4, 7.9, []), (RAMP, 4, 8.1, [1]), (RAMP, 2.9, 1, [1]), (STEP, 4, 1, [1])],
)
def test_neighbours_drift_so_a_slow_change_needs_the_environment_views_support(
    hypothesis, age_days, size, found
):
    assert targets((1, hypothesis, age_days, (size, 4), (7, 1))) == found


def test_only_the_likeliest_source_is_blamed_and_size_breaks_a_tie():
    alone = {"views": (COHERENCE,)}
    assert targets((0, STEP, 1, (0.07, 0.01)), (1, STEP, 1, (-0.08, 0.01)), **alone) == [1]
    assert targets((0, STEP, 1, (7, 1)), (1, STEP, 1, (-14, 2.01)), (2, STEP, 1, (7, 1)), **alone) == [1]


@pytest.mark.parametrize(("z", "found"), [(2.9, [0]), (3.1, [1])])
def test_a_source_that_both_views_support_is_preferred_to_a_certain_neighbour(z, found):
    source = (1, STEP, 1, (z / 10, 0.1), (0.59, 0.1))
    assert targets((0, STEP, 1, (0, 1), (0.061, 0.01)), source) == found
    assert targets((0, STEP, 1, (0.061, 0.01), (0, 1)), source) == [0]


@pytest.mark.parametrize(
    ("size", "std", "view"), [(45, 4.4, 0), (40, 4, 1), (30, 3.9, 0), (25, 4, 0), (51, 5, 0), (50, 5, 1)]
)
def test_the_main_view_gives_the_size_unless_the_other_sees_the_same_far_better(size, std, view):
    assert clearest_view(np.array([size, 40]), np.array([std, 2])) == view


def test_with_the_environment_view_alone_a_change_that_is_not_certain_is_no_finding():
    assert targets((0, STEP, 1, (4, 1)), (1, STEP, 1, (7, 1)), views=(ENVIRONMENT,)) == [1]

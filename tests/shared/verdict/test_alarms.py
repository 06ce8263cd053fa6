"""The life of a change as a notice and an incident, from findings and levels that are set by hand."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from spanpulse.bundle.limits import LEVEL, SLOPE, WANDERS
from spanpulse.incidents import Incident
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.times import DAY_S
from spanpulse.verdict.alarms.changes import Changes
from spanpulse.verdict.alarms.drift import Drifts, Slopes
from spanpulse.verdict.alarms.open_changes import Accepted, ChangeState
from spanpulse.verdict.alarms.wording import Wording
from spanpulse.verdict.detection import Detector, Importance
from spanpulse.verdict.detection.attribution import Finding
from spanpulse.verdict.detection.importance import Stage
from support.exact import BOTH_VIEWS, at, days, described, exact_limits


class Alarms:
    """The alarms of a structure, whose filter is told what to estimate."""

    def __init__(self, names="g1 g2 f", *views, state=None, **fields):
        limits = exact_limits(names, *views, **fields)
        self.names, self.state, self.detector = names.split(), state or ChangeState(), Detector(limits, 1.0)
        self.channels = {name: described(name) for name in self.names}
        parts = self.state, self.detector, Importance(limits, AlarmSettings()), Wording((), self.channels)
        self.changes, self.drifts, self.marks = Changes(*parts), Drifts(*parts), []

    def find(self, name, size, onset, now=None, *, gradual=False, z=8.0, gap=0.0):
        """It is certain 0.2 days after its onset, unless ``now`` is given."""
        target, now = self.names.index(name), onset + 0.2 if now is None else now
        hypothesis = self.detector.bank.ramps.start if gradual else 0
        self.detector.state.time_s = at(now)
        self.detector.state.glr.ages[target, hypothesis] = (now - onset) / 365.25
        z = np.full(self.detector.shape[0], z)
        self.changes.add_finding(Finding(target, hypothesis, at(onset), gradual, size, z, gap * DAY_S))
        self.estimate(name, std=0.001)
        return self

    def estimate(self, name, value=None, std=0.001, state=LEVEL):
        estimate, streams = self.detector.state.estimate, self.detector.streams_of(self.names.index(name))
        estimate.covariance[streams, state] = estimate.covariance[streams, :, state] = 0
        estimate.covariance[streams, state, state] = np.square(std)
        if value is not None:
            estimate.mean[streams, state] = value

    def review(self, now=None, *, spread=0.0, places=(), icy=False, **levels):
        if now is not None:
            self.detector.state.time_s = at(now)
        for name, level in levels.items():
            self.estimate(name, level)
        return self.changes.review(icy=icy, spreads=np.full(len(self.names), spread), places=places)

    def review_drift(self, now, name, level, slope=(0, 1), left_out=()):
        """Each of ``level`` and ``slope`` is a value and its error."""
        self.detector.state.time_s = at(now)
        self.estimate(name, *level)
        self.estimate(name, *slope, state=SLOPE)
        return list(self.drifts.review(self.changes, self.marks, left_out))


def brief(events):
    return [f"{one.kind} {' '.join(one.channels)}" + " closed" * bool(one.closed_s) for one in events]


def alarmed(name="g1", size=3.0, **fields):
    alarms = Alarms(**fields).find(name, size, 1)
    (incident,) = alarms.review()
    return alarms, incident


def test_an_incident_states_all_that_is_known():
    alarms = Alarms("g1 g2 f", BOTH_VIEWS).find("g1", 3, 1).find("f", -0.3, 1.1, 1.25)
    alarms.estimate("f", std=0.02)
    evidence = (
        "f is 3.00 ± 0.20 % (0.3 Hz) below what is expected for the conditions. It changed suddenly, "
        "at about 2024-02-01 02:24 UTC. "
        "It is out of step both with the conditions and with the other channels. "
        "Also changed: g1. Mode shapes have changed; look near a and b."
    )
    sizes = pytest.approx(-0.3), pytest.approx(0.02, rel=0.01)
    assert alarms.review(places=["a", "b"]) == [
        Incident(
            "structure-20240201-060000",
            "structure",
            at(1.25),
            at(1.1),
            ("f", "g1"),
            evidence,
            *sizes,
            None,
            ("a", "b"),
        )
    ]


def test_a_small_change_is_a_notice_for_thirty_days_and_its_stages_add_up():
    alarms = Alarms().find("g1", 0.5, 1)
    (first,) = alarms.review()
    (second,) = alarms.find("g1", 0.4, 10).review()
    assert (first.kind, first.raised_s, first.onset_s, first.size) == (
        "notice",
        at(1.2),
        at(1),
        pytest.approx(0.5),
    )
    assert (second.id, second.size) == (first.id, pytest.approx(0.9))
    assert second.evidence.endswith(
        "the whole change since 2024-02-01 00:00 UTC. "
        "It last changed suddenly, at about 2024-02-10 00:00 UTC."
    )
    assert alarms.find("g1", 0.3, 20).review()[0].size == pytest.approx(1.2)
    assert alarms.review(50.1) == []
    assert [(one.id, one.closed_s) for one in alarms.review(50.3)] == [(first.id, at(50.3))]
    assert (alarms.state.changes, alarms.state.passed) == ({}, {})


def test_notices_of_one_row_have_ids_of_their_own():
    assert len({one.id for one in Alarms().find("g1", 0.5, 1).find("g2", 0.5, 1).review()}) == 2


def test_a_notice_of_a_channel_that_a_new_bundle_lacks_closes_too():
    old = Alarms().find("g1", 0.5, 1)
    old.review()
    old.review_drift(2, "g2", (2, 0.1))
    new = Alarms("f", state=old.state)
    assert brief(new.review_drift(3, "f", (0, 1))) == ["notice g2 closed"]
    assert brief(new.review(31) + new.review(32)) == ["notice g1 closed"]
    assert (new.state.notices, new.state.changes) == ([], {})


def test_a_step_before_1970_pages_at_once():
    assert brief(Alarms().find("g1", 3, -25_000).review()) == ["structure g1"]


@pytest.mark.parametrize(
    ("first", "second", "onset", "pages"),
    [(0.6, 0.6, 3.9, True), (0.6, 0.6, 4.1, False), (0.3, 0.85, 2, True), (0.3, 0.95, 2, False)],
)
def test_like_steps_within_three_days_are_one_change(first, second, onset, pages):
    alarms = Alarms().find("g1", first, 1)
    alarms.review()
    events = alarms.find("g1", second, onset).review()
    assert brief(events) == (["notice g1 closed", "structure g1"] if pages else ["notice g1"])
    assert events[-1].onset_s == at(1)


def test_a_large_step_after_a_small_one_has_its_own_onset_and_size():
    alarms = Alarms().find("g1", 0.3, 1)
    alarms.review()
    notice, incident = alarms.find("g1", 4, 2).review()
    assert (notice.closed_s, incident.onset_s, incident.size) == (at(2.2), at(2), pytest.approx(4))
    assert alarms.state.notices == []


def test_a_modes_slow_fall_that_is_found_piece_by_piece_is_one_change():
    alarms = Alarms().find("f", -0.02, 1, 20, gradual=True)
    assert brief(alarms.review()) == ["notice f"]
    incident = alarms.find("f", -0.02, 20, 40, gradual=True).review()[-1]
    assert (incident.kind, incident.onset_s) == ("structure", at(1))
    assert "It has moved gradually since about 2024-02-01" in incident.evidence


def test_what_came_in_an_outage_pages_even_if_it_is_found_in_pieces():
    alarms = Alarms().find("g1", 0.6, 1, 30, gradual=True, gap=28)
    assert brief(alarms.review()) == ["notice g1"]
    assert brief(alarms.find("g1", 0.6, 2, 30.5, gradual=True).review())[-1] == "structure g1"


@pytest.mark.parametrize(("back", "kind", "size"), [(-0.3, "notice", 0.6), (-1.1, "structure", -1.1)])
def test_a_step_back_is_a_change_of_its_own_only_if_it_is_a_least_change(back, kind, size):
    alarms = Alarms().find("g1", 0.9, 1)
    alarms.review()
    last = alarms.find("g1", back, 2).review()[-1]
    assert (last.kind, last.size) == (kind, pytest.approx(size))
    assert alarms.state.changes["g1"].began_s == last.onset_s


@pytest.mark.parametrize(
    ("size", "onset", "gradual", "pages"),
    [
        (2, 4.1, False, False),
        (2, 4.3, False, True),
        (0.9, 4.3, False, False),
        (3.1, 1.5, False, True),
        (2.9, 1.5, False, False),
        (3.1, 1.4, False, False),
        (3.1, 1.5, True, False),
        (-1.5, 10, False, False),
        (-7, 10, False, True),
    ],
)
def test_a_further_change_pages_after_a_pause_or_if_it_is_a_larger_step(size, onset, gradual, pages):
    alarms, first = alarmed()
    alarms.find("g1", size, onset, gradual=gradual).review()
    assert [one.onset_s for one in alarms.state.incidents] == [first.onset_s] + [at(onset)] * pages
    assert [one.size for one in alarms.state.incidents] == pytest.approx([3 + size] * (1 + pages))


@pytest.mark.parametrize(
    ("size", "onset", "joins"), [(2, 2.1, True), (2, 2.3, False), (4, 1.2, True), (4, 1.3, False)]
)
def test_another_channel_joins_a_young_incident_unless_it_is_later_and_larger(size, onset, joins):
    alarms, first = alarmed()
    (event,) = alarms.find("g2", size, onset).review(places=["a"])[:1]
    assert (event.id == first.id, event.places) == (joins, ("a",))
    assert event.channels == ((("g2", "g1") if size > 3 else ("g1", "g2")) if joins else ("g2",))


def test_two_incidents_of_one_row_have_ids_of_their_own():
    alarms = Alarms().find("g1", 3, 1)
    alarms.review()
    alarms.detector.state.time_s = at(1.2)
    alarms.find("g2", 9, 1.21, 1.2).review()
    assert len({one.id for one in alarms.state.incidents}) == 2


@pytest.mark.parametrize(
    ("level", "std", "places", "revised"),
    [
        (3.09, 0.03, [], False),
        (2.89, 0.03, [], True),
        (3.19, 0.1, [], False),
        (3.21, 0.1, [], True),
        (3, 0.021, [], False),
        (3, 0.019, [], True),
        (3, 0.03, ["a"], True),
    ],
)
def test_an_incident_is_revised_only_when_there_is_something_new(level, std, places, revised):
    alarms = Alarms().find("g1", 3, 1)
    alarms.estimate("g1", std=0.03)
    alarms.review()
    alarms.estimate("g1", level, std)
    assert alarms.review(2, places=places) == alarms.state.incidents * revised
    assert alarms.state.incidents[0].size == pytest.approx(level if revised else 3)


def test_an_incident_closes_a_day_after_all_of_it_has_gone_and_states_its_peak():
    alarms = Alarms().find("g1", 3, 1).find("g2", 2, 1)
    alarms.review(places=["a"])
    alarms.review(2, g1=4, places=["a"])
    alarms.estimate("g1", 4.5, 1.0)  # too unsure to be the peak
    alarms.review(2.5, places=["a"])
    assert alarms.changes.returning().tolist() == [-1, -1, 0]
    assert alarms.review(6, g1=0.2, g2=0.2) == []
    assert alarms.changes.returning() is None
    assert brief(alarms.review(6.5, g2=2, places=["a"])) == ["structure g2 g1"]
    alarms.review(8, g1=4, places=["a"])
    assert alarms.review(9, g1=0.001, g2=0) + alarms.review(9.9) == []
    (closed,) = alarms.review(10)
    assert (closed.closed_s, closed.size, closed.places) == (at(10), pytest.approx(4), ("a",))
    assert closed.evidence.startswith(
        "g1 was up to 4.0000 ± 0.0010 mm above what is expected for the conditions. "
        "That lasted from about 2024-02-01 00:00 UTC to 2024-02-09 00:00 UTC."
    )
    assert (alarms.state.incidents, alarms.state.changes, alarms.state.passed) == ([], {}, {})
    assert abs(alarms.detector.state.estimate.mean[0, LEVEL]) < 1e-5


@pytest.mark.parametrize(("size", "gone", "remembered"), [(-4.9, 4.9, 4.9), (5.1, 4.9, 0), (3, 5.1, 0)])
def test_a_modest_change_that_soon_goes_makes_the_next_one_wait(size, gone, remembered):
    alarms, _ = alarmed(size=size)
    alarms.review(gone, g1=0)
    alarms.review(gone + 1)
    assert alarms.changes.passed().tolist() == pytest.approx([remembered, 0, 0])
    assert brief(alarms.find("g1", 3, 20).review()) == ["notice g1" if remembered else "structure g1"]


def test_the_largest_transient_is_remembered_and_so_is_the_baselines():
    alarms = Alarms("g1 g2", passed=0.25)
    for day, size in ((1, 0.9), (10, 0.5)):
        alarms.find("g1", size, day).review()
        assert alarms.review(day + 1, g1=0) + alarms.review(day + 1.9) == []
        assert brief(alarms.review(day + 2)) == ["notice g1 closed"]
    assert alarms.changes.passed().tolist() == pytest.approx([0.9, 0.25])


@pytest.mark.parametrize(
    ("peak", "left", "wander", "pages"),
    [
        (1.5, (1.5, 1.5), 0, True),
        (1.5, (1.5, 0.85), 0, False),
        (1.5, (1.5, 0.95), 0, True),
        (1.5, (0.9, 1.5), 0, False),
        (1.5, (1.5, -1.5), 0, False),
        (1.5, (1.5, 1.5), -0.7, False),
        (2.4, (1.15, 1.5), 0, False),
        (2.4, (1.25, 1.5), 0, True),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("earlier", [0, 3])
def test_after_the_sun_most_of_a_gauges_change_must_be_left_in_both_views(
    peak, left, wander, pages, sign, earlier
):
    alarms = Alarms("g1 g2", BOTH_VIEWS)
    if earlier:
        alarms.find("g2", sign * earlier, -9).review()
    alarms.find("g2", sign * peak, 1, gradual=True).review(spread=0.5)
    assert len(alarms.state.incidents) == bool(earlier)
    alarms.estimate("g2", sign * (earlier + np.array(left)), 0.1)
    alarms.detector.state.estimate.mean[3, WANDERS.start] = sign * wander
    alarms.review(1.6, spread=0.5)
    assert len(alarms.state.incidents) == bool(earlier) + pages


def test_the_level_is_freed_while_it_waits_for_rain_and_loosened_while_it_is_in_alarm():
    alarms = Alarms().find("f", 0.1, 1)
    alarms.review()
    alarms.review(2.2)
    assert (alarms.state.moving, alarms.detector.changes()[1][0, 2]) == (True, pytest.approx(0.05, rel=0.01))
    alarms, _ = alarmed("f", -0.5)
    for now, moving in ((2.1, True), (2.3, False), (16.2, False)):
        alarms.review(now)
        assert alarms.state.moving is moving
    sizes, stds = alarms.detector.changes()
    assert (sizes[0, 2], stds[0, 2]) == pytest.approx((-0.5, 0.05), rel=0.01)


def test_one_change_that_has_paged_or_waits_holds_up_no_other():
    alarms, _ = alarmed()
    assert "structure g2" in brief(alarms.find("f", 0.5, 10).find("g2", 3, 10).review(icy=True))
    assert brief(alarms.state.notices) == ["notice f"]


@pytest.mark.parametrize(("onset", "began"), [(8.9, 1), (9.1, 9.1)])
def test_rain_that_dries_is_no_change_in_the_other_direction(onset, began):
    alarms = Alarms().find("f", 0.1, 1)
    alarms.review()
    assert alarms.find("f", -0.14, onset).state.changes["f"].began_s == at(began)


@pytest.mark.parametrize(
    ("size", "main", "pages"), [(-0.1, -0.19, False), (-0.1, -0.21, True), (-0.21, 0, True)]
)
def test_a_small_change_of_a_mode_needs_the_environment_views_support(size, main, pages):
    alarms = Alarms("g f", BOTH_VIEWS).find("f", size, 1)
    alarms.estimate("f", (main, size), (0.1, 0.001))
    (event,) = alarms.review()
    assert (event.kind == "structure", event.size) == (pages, pytest.approx(size))
    assert "from the other channels" in event.evidence
    assert alarms.changes.returning().tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("earlier", [0, -0.5])
def test_a_fall_stops_waiting_once_it_is_clear(earlier):
    alarms = Alarms()
    if earlier:
        alarms.find("f", earlier, -9).review()
    alarms.find("f", -0.1, 1, z=3.0)
    for day, std, pages in ((1.2, 0.021, False), (1.3, 0.019, True)):
        alarms.estimate("f", std=std)
        alarms.review(day)
        assert len(alarms.state.incidents) == bool(earlier) + pages


def test_a_change_is_recent_for_three_days():
    alarms, _ = alarmed(size=-3)
    alarms.review(4.1)
    assert alarms.changes.recent().tolist() == pytest.approx([3, 0, 0])
    alarms.review(4.3)
    assert not alarms.changes.recent().any()
    alarms.find("g1", 2, 10).review()
    assert alarms.changes.recent()[0] == pytest.approx(2)


@pytest.mark.parametrize(("onsets", "slope"), [((1, 3), 0), ((1, 3, 5), 365.25), ((1, 5.5), 0)])
def test_ramps_that_follow_one_another_for_four_days_become_a_slope(onsets, slope):
    alarms = Alarms()
    for onset in onsets:
        alarms.find("g2", 1, onset, onset + 1, gradual=True).review()
    assert alarms.detector.slopes(1) == pytest.approx([slope])


@pytest.mark.parametrize("turns", [True, False])
def test_the_slope_is_put_back_when_a_long_ramp_turns_or_goes(turns):
    alarms = Alarms()
    alarms.estimate("g2", 0.25, state=SLOPE)
    alarms.find("g2", 2, 1, 41, gradual=True).review()
    alarms.find("g2", 0.5, 50).review()
    assert alarms.detector.slopes(1) == pytest.approx([0.25 + 2 * 365.25 / 40])
    if turns:
        alarms.find("g2", -0.2, 60).review()
        assert alarms.state.changes["g2"].movement.slopes == (0.25,)
    else:
        alarms.review(60, g2=-9)
        alarms.review(61, g2=2)
        alarms.review(62)
    assert alarms.detector.slopes(1) == pytest.approx([0.25])


def test_closing_accepts_the_change_once_no_incident_covers_it():
    alarms, first = alarmed()
    alarms.find("g1", 2, 10).review()
    earlier, later = alarms.state.incidents
    assert alarms.state.close(first.id, at(11)) == [replace(earlier, closed_s=at(11))]
    assert alarms.state.accepted == []
    alarms.state.close(later.id, at(12))
    assert (alarms.state.accepted, alarms.state.changes) == ([Accepted("g1", at(1), pytest.approx(5))], {})
    assert alarms.review_drift(13, "g1", (5.5, 0.01)) == []


def test_forgetting_one_channel_leaves_the_others_as_they_were():
    alarms = Alarms("g1 g2 g3 g4 g5").find("g1", 3, 1).find("g2", 2, 1).find("g3", 0.5, 1).find("g4", 0.5, 1)
    alarms.review()
    alarms.review_drift(2, "g5", (2, 0.1))
    alarms.state.accepted = [Accepted("g1", None, 1), Accepted("g2", None, 1)]
    closed = alarms.state.forget(["g1", "g3", "g5"], at(3))
    assert (brief(closed), closed[0].closed_s) == (["notice g3 closed", "notice g5 closed"], at(3))
    assert brief(alarms.state.incidents + alarms.state.notices) == ["structure g2", "notice g4"]
    assert ([one.target for one in alarms.state.accepted], list(alarms.state.changes)) == (
        ["g2"],
        ["g2", "g4"],
    )


def test_an_incident_of_a_channel_that_a_new_bundle_lacks_stays_as_it_is():
    old, incident = alarmed()
    new = Alarms("g2", state=old.state)
    assert (new.review(50), new.state.incidents) == ([], [incident])


@pytest.mark.parametrize(
    ("name", "level", "slope", "kind"),
    [
        ("g2", (-5.21, 0.1), (0, 1), "structure"),
        ("g2", (5.19, 0.1), (0, 1), "notice"),
        ("g2", (9.5, 2.2), (0, 1), "structure"),
        ("g2", (11, 2.95), (0, 1), "notice"),
        ("g2", (1.31, 0.1), (0, 1), "notice"),
        ("g2", (1.29, 0.1), (0, 1), None),
        ("g2", (0.5, 0.01), (-0.61, 0.2), "notice"),
        ("g2", (0.5, 0.01), (0.59, 0.2), None),
        ("g2", (0.5, 0.01), (50, 0.2), "notice"),
        ("f", (-0.101, 0.01), (0, 1), "structure"),
        ("f", (-0.099, 0.01), (0, 1), "notice"),
        ("f", (-0.11, 0.03), (0, 1), None),
        ("f", (-0.04, 0.001), (-0.06, 0.01), "structure"),
        ("f", (-0.04, 0.001), (-0.055, 0.01), "notice"),
        ("f", (-0.04, 0.011), (-0.06, 0.01), "notice"),
    ],
)
def test_drift_pages_when_it_has_certainly_added_up_or_outruns_ageing(name, level, slope, kind):
    """With three streams, a drift is certain at z = 3.75."""
    events = Alarms().review_drift(100, name, level, slope)
    assert brief(events) == ([f"{kind} {name}"] if kind else [])
    for one in events:
        assert (days(one.onset_s), days(one.raised_s), one.size, one.size_std) == pytest.approx(
            (-15, 100, *level)
        )


def test_a_drift_counts_from_the_reference_and_its_error():
    alarms = Alarms(reference=2.0, reference_std=0.4)
    alarms.estimate("g1", 2)
    alarms.estimate("f", 2)
    (notice,) = alarms.review_drift(100, "g2", (7, 0.3))
    assert (notice.size, notice.size_std) == pytest.approx((5, 0.5))
    assert notice.evidence == "g2 has drifted by +5.0 mm in all, at no steady rate."


def test_a_drift_pages_once_replaces_its_notices_and_is_followed_from_the_reference():
    alarms = Alarms("g1 g2", BOTH_VIEWS)
    alarms.review_drift(50, "g2", (2, 0.1))
    alarms.find("g2", 0.5, 99).review()
    assert alarms.review_drift(100, "g2", (6, 0.1), left_out=["g2"]) == []
    events = alarms.review_drift(100, "g2", (6, 0.1))
    assert brief(events) == ["notice g2 closed"] * 2 + ["structure g2"]
    assert events[-1].evidence == (
        "g2 is 6.00 ± 0.10 mm above what is expected for the conditions. "
        "A slow drift since 2024-01-16 00:00 UTC has added up to more than its limit."
    )
    assert np.ravel(alarms.detector.changes())[[1, 3, 5]] == pytest.approx([6, 6, 0.1])
    assert alarms.review(101) + alarms.review_drift(101, "g2", (6, 0.1)) == []
    assert brief(alarms.review_drift(102, "g1", (2, 0.1))) == ["notice g1"]
    alarms.state.close(events[-1].id, at(103))
    assert alarms.state.accepted == [Accepted("g2", at(100), pytest.approx(6))]


@pytest.mark.parametrize(
    ("name", "size", "total", "pages"),
    [("f", 0.15, 0.15, False), ("f", 0.04, 0.15, True), ("g1", 1.5, 6, True)],
)
def test_a_modes_total_waits_with_a_sudden_change(name, size, total, pages):
    alarms = Alarms().find(name, size, 1)
    alarms.review(spread=1)
    alarms.review_drift(1.2, name, (total, 0.001))
    assert bool(alarms.state.incidents) is pages
    assert alarms.state.drift_notices == {}


def test_a_trends_notice_is_restated_when_it_has_moved_or_aged_and_closes_when_it_fades():
    alarms = Alarms()

    def review(day, total, rate=1.0, std=0.01):
        return alarms.review_drift(day, "g1", (total, std), (rate, 0.1))

    (first,) = review(10, 0.2)
    assert first.evidence == (
        "g1 has drifted. As of 2024-02-10 it is rising: +1.00 ± 0.10 mm a year, and +0.20 mm in all. "
        "At this rate it reaches its limit of 5.0 mm in 2028-11."
    )
    assert review(11, 0.44) + review(12, 0.59, std=0.2) + review(23.9, 0.2) == []
    assert [(one.id, one.size) for one in review(24, 0.2) + review(25, 0.46)] == [
        (first.id, 0.2),
        (first.id, 0.46),
    ]
    assert review(26, 0.46, rate=0.21) + review(27, 1.01, rate=0) == []
    assert [(one.id, one.closed_s) for one in review(28, 0.99, rate=0.19)] == [(first.id, at(28))]
    assert alarms.state.notices == []


@pytest.mark.parametrize(("began", "share"), [(-40, 0), (-20, 1 / 3), (10, 1), (None, 1)])
def test_an_accepted_change_counts_as_far_as_the_reference_does_not_hold_it(began, share):
    alarms = Alarms(reference=1.0)
    alarms.state.accepted = [Accepted("g2", began and at(began), 3.0), Accepted("gone", None, 9.0)] * 2
    assert alarms.drifts.references() == pytest.approx([1, 1 + 6 * share, 1])


@pytest.mark.parametrize(
    ("total", "rate", "years"), [(1, 2, 2), (1, -2, 3), (6, 2, None), (1, 1.4, None), (4.5, 2, 0.25)]
)
def test_a_trend_says_when_it_reaches_its_limit(total, rate, years):
    alarms = Alarms()
    alarms.review_drift(0, "g2", (total, 9), (rate, 0.5))
    trend = alarms.drifts.trends([])[1]
    assert (trend.channel, trend.per_year, trend.per_year_std, trend.total) == ("g2", rate, 0.5, total)
    assert (trend.limit, trend.limit_s, trend.acceleration) == (
        np.sign(rate) * 5,
        years and at(365.25 * years),
        None,
    )


def test_acceleration_is_measured_over_the_last_year_from_quarterly_slopes():
    alarms = Alarms()
    for day in range(0, 801, 50):
        alarms.review_drift(day, "g2", (0, 9), (3 * day / 365.25, 0.5))
        alarms.marks = alarms.drifts.marked(alarms.marks)
        assert (alarms.drifts.trends(alarms.marks)[1].acceleration is None) is (day < 200)
    assert [days(one.time_s) for one in alarms.marks] == [400, 500, 600, 700, 800]
    trend = alarms.drifts.trends(alarms.marks)[1]
    assert (trend.acceleration, trend.acceleration_std) == pytest.approx((3, 0.5 * 2**0.5 * 365.25 / 400))


def test_a_further_small_fall_needs_the_environment_views_support_of_its_own():
    alarms = Alarms("g f", BOTH_VIEWS).find("f", -0.5, 1)
    alarms.review()
    alarms.find("f", -0.1, 10).estimate("f", (-0.6, -0.6), (0.1, 0.001))
    alarms.review()
    assert len(alarms.state.incidents) == 1


def test_a_rise_that_all_modes_share_pages_once_it_has_outlasted_rain():
    alarms = Alarms("g f", BOTH_VIEWS).find("f", 0.1, 1)
    alarms.review(f=(0.1, 0))
    assert brief(alarms.review(5, f=(0.1, 0)))[-1] == "structure f"


@pytest.mark.parametrize(
    ("first_seen", "onset", "now", "gradual", "continues"),
    [(6, 20, 25, True, True), (4, 20, 25, True, False), (6, 20, 23, True, False), (6, 20, 25, False, False)],
)
def test_only_slow_ramps_continue_one_another_after_a_pause(first_seen, onset, now, gradual, continues):
    alarms = Alarms().find("g1", 0.2, 1, first_seen, gradual=True, z=7.0)
    alarms.find("g1", 0.2, onset, now, gradual=gradual, z=9.0, gap=2)
    stage = alarms.state.changes["g1"].stage
    assert astuple(stage)[:6] == (at(1 if continues else onset), at(now), gradual, 0, (9,), 2 * DAY_S)


def test_a_fall_of_more_than_the_rain_had_added_is_a_change_of_its_own():
    alarms = Alarms().find("f", 0.1, 1)
    alarms.review()
    last = alarms.find("f", -0.16, 3).review()[-1]
    assert (last.kind, last.onset_s, last.size) == ("structure", at(3), pytest.approx(-0.16))


def test_a_closed_incident_states_the_largest_size_that_was_sure():
    alarms = Alarms().find("g1", 3, 1).find("g2", 2, 1)
    for day, size, std in ((1.2, 3, 0.5), (2, 2.8, 0.1), (3, 3.1, 0.45)):
        alarms.estimate("g1", size, std)
        alarms.review(day)
        assert alarms.state.incidents[0].size_std == pytest.approx(0.5 if day < 2 else 0.1)
    alarms.review(10, g1=0, g2=0.5)
    (closed,) = alarms.review(11)
    assert (closed.channels, closed.size, closed.size_std) == (
        ("g1", "g2"),
        pytest.approx(2.8),
        pytest.approx(0.1),
    )


def test_a_further_incident_states_the_whole_change_with_its_present_error():
    alarms, _ = alarmed("f", -0.5)
    alarms.find("f", -0.21, 10, 12, gradual=True).review()
    alarms.estimate("f", -0.6, 0.04)
    assert alarms.review(13)[-1].evidence == (
        "f is 6.00 ± 0.40 % (0.6 Hz) below what is expected for the conditions. That is the whole change "
        "since 2024-02-01 00:00 UTC. It last moved gradually since about 2024-02-10 00:00 UTC."
    )


def test_a_modest_transient_is_counted_in_least_changes():
    alarms, _ = alarmed(size=9.0, least_change=2.0)
    alarms.review(2, g1=0)
    alarms.review(3)
    assert alarms.changes.passed()[0] == pytest.approx(9)


def test_a_waiting_change_keeps_reviews_frequent_and_is_freed_by_no_more_than_its_size():
    alarms = Alarms().find("f", 0.1, 1).find("g1", 0.5, 1)
    alarms.review(icy=True)
    alarms.review(20, icy=True)
    assert (alarms.state.moving, alarms.detector.changes()[1][0, 2]) == (True, pytest.approx(0.1, rel=0.01))


def test_a_short_movement_that_turns_leaves_the_slope_alone():
    alarms = Alarms().find("g1", 0.5, 1)
    alarms.estimate("g1", 0.25, state=SLOPE)
    assert alarms.find("g1", -0.2, 2).detector.slopes(0) == pytest.approx([0.25])


def test_a_notice_outlasts_a_run_of_sparse_rows():
    alarms = Alarms(step_s=14 * DAY_S).find("g1", 0.5, 1)
    alarms.review()
    assert (alarms.review(57), brief(alarms.review(58))) == ([], ["notice g1 closed"])


def test_a_drift_that_goes_closes_its_incident_with_its_total():
    alarms = Alarms("g1 g2 f", BOTH_VIEWS)
    (incident,) = alarms.review_drift(100, "f", (-0.12, 0.01))
    assert incident.evidence.endswith("has added up to more than ageing may.")
    assert alarms.state.changes["f"].stage == Stage(at(-15), at(100), True, 0, (12, 0), paged=True)
    alarms.review(110, f=0)
    (closed,) = alarms.review(111)
    assert (closed.id, closed.size, closed.size_std) == (incident.id, -0.12, 0.01)


def test_a_modes_trend_is_in_per_cent_and_says_whether_it_speeds_up():
    alarms = Alarms()
    alarms.marks = [Slopes(at(0), np.zeros(3), np.full(3, 0.001))]
    alarms.estimate("g1", 2)
    gauge, mode = alarms.review_drift(200, "f", (-0.01, 0.001), (-0.015, 0.001))
    assert "falling, speeding up: -0.150 ± 0.010 % a year" in mode.evidence
    assert gauge.id != mode.id
    assert mode.id.startswith("notice-20240818-000000-")


def test_a_clock_that_steps_back_does_not_free_a_waiting_level():
    alarms = Alarms().find("f", 0.1, 1)
    alarms.review()
    alarms.review(0.5)
    assert alarms.detector.changes()[1][0, 2] == pytest.approx(0.001, rel=0.01)
    assert brief(alarms.review(5.5))[-1] == "structure f"


def test_an_incident_states_the_present_size_of_the_channels_that_a_new_bundle_still_has():
    old = Alarms().find("g1", 3, 1).find("g2", 2, 1)
    old.review()
    (revised,) = Alarms("g2", state=old.state).review(2, g2=0.9)
    assert (revised.channels, revised.size) == (("g2", "g1"), pytest.approx(0.9))


def test_an_incident_is_in_the_present_tense_while_any_of_it_is_left():
    alarms = Alarms().find("g1", 3, 1).find("g2", 1.1, 1)
    alarms.review()
    assert alarms.review(2, g1=0.7, g2=0.6)[0].evidence.startswith("g1 is 0.7000 ± 0.0010 mm above")


@pytest.mark.parametrize("lacking", ["size", "size_std"])
def test_an_incident_that_was_stored_without_its_size_gains_it(lacking):
    alarms, incident = alarmed()
    alarms.state.incidents = [replace(incident, **{lacking: None})]
    assert alarms.review() == [incident]


@pytest.mark.parametrize(
    ("name", "size", "words"),
    [("g1", 0.5, "g1 is 0.50 ± 0.10 above"), ("f", -0.5, "f is 5.00 ± 1.00 % below")],
)
def test_a_channel_without_a_unit_has_its_size_and_direction(name, size, words):
    alarms = Alarms().find(name, size, 1)
    alarms.channels.clear()
    alarms.estimate(name, std=0.1)
    (event,) = alarms.review()
    assert event.evidence.startswith(words)
    assert event.id.startswith(f"{event.kind}-")
    (drift,) = alarms.review_drift(100, "g2", (2, 0.1))
    assert drift.evidence.startswith("g2 has drifted by +2.0 in all")


@pytest.mark.parametrize(
    ("day", "rate", "std", "too_early"),
    [(335, 0, 2.2, True), (336, 0, 2.2, False), (10, 0, 2.1, False), (10, 6.7, 2.2, False)],
)
def test_it_is_too_early_for_a_trend_that_keeps_half_of_its_prior_variance_in_the_first_year(
    day, rate, std, too_early
):
    alarms = Alarms(stream={"prior": (1, 3) + (0,) * 8})
    alarms.review_drift(day, "g2", (0, 9), (rate, std))
    assert alarms.drifts.trends([])[1].too_early is too_early

"""The whole judge on a structure without noise, where the row of each decision is known."""

import json
from dataclasses import astuple, replace
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest

from spanpulse.bundle.limits import LEVEL, RegressorTerm, ShapeLimits
from spanpulse.errors import InputError
from spanpulse.features import Feature, Kind, compute_features
from spanpulse.incidents import Detectable
from spanpulse.settings.alarms import AlarmSettings, FixedLimit
from spanpulse.settings.sensors import SensorSettings
from spanpulse.table import Table
from spanpulse.times import DAY_S
from spanpulse.verdict import Judge, assess
from spanpulse.verdict.alarms.wording import Wording
from spanpulse.verdict.detection.thermometers import Jump, offset_effects
from spanpulse.verdict.memory import JudgeMemory
from spanpulse.verdict.stored import encode
from support.exact import (
    BOTH_VIEWS,
    ExactBundle,
    at,
    days,
    described,
    exact_bundle,
    exact_limits,
    exact_table,
)

NAN, ALARMS, HOUR = np.nan, AlarmSettings(), 1 / 24


def states(assessment):
    """Each stretch, as its state and its number of rows."""
    return [(state, len(list(rows))) for state, rows in groupby(assessment.table.text("state"))]


def reasons(assessment):
    return {one.channel: one.reason for one in assessment.not_judged}


def restarted(judge, bundle, table, day, alarms=ALARMS):
    memory = json.loads(json.dumps(judge.memory(), allow_nan=False))
    return Judge(bundle, alarms, memory=memory, past=until(table, day))


def until(table, day):
    return table.rows(table.time_s <= at(day))


def after(table, day):
    return table.rows(table.time_s > at(day))


def test_a_step_is_unverified_in_its_third_row_and_an_incident_in_its_fourth():
    table = exact_table("g1 g2", 1.5, first=-0.5, heat=2, g2={1: -3})
    assessment = assess(table, exact_bundle("g1 g2", BOTH_VIEWS, version=7))
    assert states(assessment) == [("learning", 12), ("normal", 25), ("unverified", 1), ("alarm", 10)]
    (incident,) = assessment.incidents
    assert (incident.channels, incident.onset_s, incident.raised_s) == (("g2",), at(1), at(1 + 3 * HOUR))
    assert (incident.size, incident.size_std) == pytest.approx((-3, 0.05 / 3), rel=0.35)
    last = {name: column[-1] for name, column in assessment.table.numbers.items()}
    wanted = {"g2_expected": 0.2, "g2_residual": -3, "g2_spread": 0.05, "g2_total_change": -3}
    wanted |= {"g1_coherence_expected": -1.3, "g1_coherence_residual": 1.5, "g1_total_change": 0}
    wanted |= {"g1_detectable": 1 + 2 * 1.645 * 0.05 / np.sqrt(24)}
    assert {name: last[name] for name in wanted} == pytest.approx(wanted, abs=2e-3)
    assert assessment.table.column("score")[35:39] == pytest.approx(np.sqrt(np.arange(1, 5) / 3.5), rel=1e-3)
    assert (assessment.notices, assessment.not_judged, assessment.bundle_version) == ([], [], 7)
    assert assessment.in_brief() == "alarm now; 1 incident and 0 notices in 48 rows"


@pytest.mark.parametrize("shared", [0.9, 1])
def test_a_step_that_the_coherence_view_is_blind_to_has_its_full_size(shared):
    bundle = exact_bundle("g1 g2", BOTH_VIEWS)
    bundle.peers *= 2 * shared
    (incident,) = assess(exact_table("g1 g2", 0.5, g1={0.25: 3}, g2={0.25: 3}), bundle).incidents
    assert (incident.channels, incident.size) == (("g1", "g2"), pytest.approx(3, rel=0.02))
    assert incident.raised_s == at(9 * HOUR)


def test_each_rows_verdict_has_its_own_events_and_the_last_has_the_summary():
    table = exact_table("g1 g2 g3 g4", 0.5, g1={0.25: 3}, g2={0.25: 0.5}, g3={0.5: 1e6})
    assessment = assess(table, exact_bundle("g1 g2 g3", version=7))
    verdicts = assessment.verdicts()
    assert [[one.channels for one in found] for found in (verdicts[8].incidents, verdicts[8].notices)] == [
        [("g1",)],
        [("g2",)],
    ]
    assert astuple(verdicts[7])[:3] == (at(8 * HOUR), "unverified", 7)
    assert (verdicts[7].values["g1_residual"], verdicts[-1].faults) == (3, {"g3": "impossible"})
    summaries = [(len(one.not_judged), len(one.trends), len(one.detectable)) for one in verdicts]
    assert summaries == [(0, 0, 0)] * 11 + [(2, 3, 3)]
    assert reasons(assessment) == {"g3": "it gives impossible values", "g4": "the bundle has not learnt it"}


@pytest.mark.parametrize(
    ("changes", "unverified"),
    [({"g1": 3, "g2": 3}, [1, 2]), ({"g1": 3}, [2]), ({"g1": 0.9, "g2": 0.9}, [])],
)
def test_rows_are_not_normal_while_a_least_change_is_being_confirmed(changes, unverified):
    table = exact_table("g1 g2", 3 * HOUR, **changes)
    assert (
        np.flatnonzero(assess(table, exact_bundle("g1 g2")).table.text("state") != "normal").tolist()
        == unverified
    )


def test_rows_without_targets_change_nothing_for_the_others():
    table = exact_table("g", 2, g={0.25: NAN, 0.5: 0, 1: 3, 1 + HOUR: NAN, 1.5: 3})
    filled, bundle = np.isfinite(table.column("g")), exact_bundle("g", sensor={"longest_gap_s": DAY_S})
    whole, dense = assess(table, bundle), assess(table.rows(filled), bundle)
    assert set(whole.table.text("state")[~filled]) == {"unverified"}
    assert list(whole.table.text("state")[filled]) == list(dense.table.text("state"))
    assert (whole.incidents, whole.events[0][0]) == (dense.incidents, 37)
    for name, column in dense.table.numbers.items():
        np.testing.assert_array_equal(whole.table.column(name)[filled], column)
    assert np.isnan(whole.table.matrix(["score", "g_total_change", "g_detectable"])[~filled]).all()


def test_the_expected_value_holds_the_weather_that_the_filter_has_learnt():
    bundle = exact_bundle("g", stream={"prior": (1e-6,) * 2 + (0,) * 4 + (1, 1, 10, 0)})
    table = exact_table("g", 1, heat=2, g={0: 0.4, 1: NAN})
    judged = assess(table, bundle).table
    assert judged.column("g_expected")[-2:] == pytest.approx([0.6, 0.6], abs=1e-3)
    assert judged.column("g_residual")[-2] == pytest.approx(0, abs=1e-3)


def test_a_row_without_its_target_expects_what_was_learnt_until_then_and_changes_no_other():
    bundle = exact_bundle("g", stream={"prior": (1e-6,) * 2 + (0,) * 4 + (1, 1, 10, 0)})
    table = exact_table("g", 4 * HOUR, heat=2, g={0: NAN, 2 * HOUR: 0.4})
    assert assess(table, bundle).table.column("g_expected") == pytest.approx([0.2, 0.6, 0.6, 0.6], abs=1e-3)


def test_what_cannot_be_judged_is_named_with_its_reason():
    judge = Judge(exact_bundle("g1 g2", sensor={"longest_gap_s": 9 * DAY_S}), ALARMS)
    table = exact_table("g1 g2 g3", 2, first=-HOUR, g2={HOUR: NAN}, g3=NAN, t={1.5: NAN})
    assert judge.judge(until(table, 0)).detectable["g2"] == Detectable(1.2, 1.1, DAY_S, 30 * DAY_S)
    first = judge.judge(after(until(table, 1), 0))
    assert (reasons(first), first.detectable["g1"].day) == ({}, pytest.approx(1.0336, abs=1e-3))
    last = judge.judge(after(table, 1))
    assert last.state == "unverified"
    assert reasons(last) == {
        "g2": "it has had no usable value lately",
        "g1": "only a very large change would show in these conditions",
    }
    assert reasons(Judge(None, ALARMS).judge(table)) == dict.fromkeys(["g1", "g2"], "there is no bundle yet")


@pytest.mark.parametrize(
    ("least", "white", "state"),
    [(2, 7.9, "normal"), (2, 11, "unverified"), (0.1, 2, "normal"), (0.1, 2.6, "unverified")],
)
def test_a_row_is_judged_if_it_shows_eight_least_changes_or_three_times_the_usual_step(least, white, state):
    """The step is 1.58 times the noise, and the usual one is 1.2."""
    table, bundle = exact_table("g", 0.25), exact_bundle("g", stream={"white": white})
    table = table.with_channels({"g": replace(described("g"), least_change=least)})
    assert assess(table, bundle).state == state


def test_a_fault_shows_at_once_and_lasts_through_missing_values_but_not_through_works():
    alarms = AlarmSettings(exclude=["2024-01-31T12:00..2024-01-31T14:30"])
    table = exact_table("g1 g2", 1, g2={0.25: 1e6, 9 * HOUR: NAN, 11 * HOUR: 1e6, 0.75: 0})
    assessment = assess(table, exact_bundle("g1 g2"), alarms)
    assert states(assessment) == [
        ("normal", 5),
        ("instrument", 6),
        ("unverified", 3),
        ("instrument", 3),
        ("normal", 7),
    ]
    assert [(one.kind, one.raised_s) for one in assessment.incidents] == [("instrument", at(8 * HOUR))]


def test_a_missing_mode_is_no_dead_sensor_and_is_not_missed_in_the_baseline():
    table = exact_table("f1 f2", 0.5, first=-1, f1=NAN)
    assessment = assess(table, exact_bundle("f1 f2"))
    assert states(assessment) == [("learning", 24), ("normal", 9), ("alarm", 3)]


def test_a_fixed_limit_ignores_faulty_values_and_its_incident_closes_when_it_is_lifted():
    alarms, bundle = AlarmSettings(limits=[FixedLimit(channel="t", high=16)]), exact_bundle("g")
    table, judge = exact_table("g", 2, t={0: 1e6, 0.25: 0}, heat={0.5: 2}), Judge(bundle, alarms)
    _, crossed = judge.judge(until(table, 1)).incidents
    assert (crossed.onset_s, crossed.evidence) == (at(0.5), "t is 17 °C, above its fixed limit of 16.")
    lifted = restarted(judge, bundle, table, 1).judge(after(table, 1))
    assert (lifted.events[0], states(lifted)) == (
        (0, replace(crossed, closed_s=at(1 + HOUR))),
        [("normal", 24)],
    )
    with pytest.raises(InputError, match="fixed limit is set on 'x'"):
        assess(table, bundle, AlarmSettings(limits=[FixedLimit(channel="x", high=1)]))


@pytest.mark.parametrize(("jump", "blamed_hours"), [(5, 13), (-20, 0)])
def test_a_thermometers_offset_is_blamed_and_leaves_the_structure_unchanged(jump, blamed_hours):
    table = exact_table("g1 g2", 2.5, t={0.5: jump, 2: 0})
    assessment = assess(table, exact_bundle("g1 g2", BOTH_VIEWS))
    assert states(assessment) == [
        ("normal", 11 + blamed_hours),
        ("instrument", 36 - blamed_hours),
        ("unverified", 2),
        ("normal", 11),
    ]
    assert [(one.channels, one.onset_s) for _, one in assessment.events] == [(("t",), at(0.5))]
    assert assessment.table.column("g1_total_change")[-1] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(
    ("changes", "found"), [({"heat": {0.5: 5}}, []), ({"t": {0.5: 5}, "g3": {0.5: -3}}, ["g3", "t"])]
)
def test_a_jump_that_the_structure_follows_is_weather_and_one_that_it_does_not_hides_no_change(
    changes, found
):
    assessment = assess(exact_table("g1 g2 g3", 1.5, **changes), exact_bundle("g1 g2 g3"))
    assert [one.channels[0] for one in assessment.incidents] == found


@pytest.mark.parametrize(("end", "drivers", "blamed"), [(1, ["t"], True), (31, ["t"], False), (1, [], False)])
def test_a_new_bundle_keeps_a_thermometers_blame_unless_it_has_learnt_the_offset_or_does_not_use_it(
    end, drivers, blamed
):
    table, judge = exact_table("g", 1, t={0.5: 20}), Judge(exact_bundle("g"), ALARMS)
    judge.judge(table)
    bundle = exact_bundle("g", end=end)
    bundle.manifest = bundle.manifest.model_copy(update={"drivers": drivers})
    judged = restarted(judge, bundle, table, 1).judge(exact_table("g", 32, first=31.5, t=20))
    assert (judged.state == "instrument") is blamed


def test_a_modes_slow_fall_is_left_to_grow_until_it_can_be_told_from_ageing():
    table, bundle = (
        exact_table("f", 100, step_s=DAY_S),
        exact_bundle("f", step_s=DAY_S, stream={"white": 0.03}),
    )
    table = table.with_numbers({"f": 10 - 0.0005 * np.arange(1, 101)})
    assessment = assess(table, bundle)
    _, incident = assessment.events[0]
    assert 55 < days(incident.raised_s) < 85  # it is certain from day 48, and 0.8 least changes on day 80
    assert -0.045 < incident.size < -0.04
    assert assessment.notices == []


def test_a_change_that_waits_is_reviewed_every_six_rows():
    table = exact_table("g", 2.5, g={1 + HOUR: 1.5})
    assessment = assess(table, exact_bundle("g", passed=1.1))
    assert [days(one.raised_s) for one in assessment.notices + assessment.incidents] == pytest.approx(
        [1 + 4 * HOUR, 1.75]
    )


def test_rows_before_the_baseline_are_judged_and_what_they_showed_ends_with_them():
    table = exact_table("g1 g2", -29.5, first=-31, g1={-30.5: 3}, g2={-30 + 2 * HOUR: 1e6})
    judge = Judge(exact_bundle("g1 g2"), ALARMS)
    assessment = judge.judge(table)
    assert states(assessment) == [
        ("normal", 13),
        ("unverified", 1),
        ("alarm", 9),
        ("learning", 2),
        ("instrument", 11),
    ]
    assert [(row, one.closed_s) for row, one in assessment.events[-2:]] == [(23, at(-30)), (27, None)]
    assert judge.judge(exact_table("g1 g2", 0.5)).incidents[0].kind == "instrument"
    assert [one.total for one in judge.judge(exact_table("g1 g2", 1, first=0.5)).trends] == pytest.approx(
        [0, 0], abs=1e-3
    )


@pytest.mark.parametrize("day", [0.25, 0.5 + HOUR, 0.75, 1.5])
def test_a_restart_changes_nothing(day):
    table = exact_table("g f1 f2", 2, g={0.5: 3}, f1={0.5: NAN}, t={0.25: 5})
    bundle, alarms = (
        exact_bundle("g f1 f2", BOTH_VIEWS),
        AlarmSettings(limits=[FixedLimit(channel="g", change_per_day=1)]),
    )
    judge = Judge(bundle, alarms)
    judge.judge(until(table, day))
    again, unbroken = (
        one.judge(after(table, day)) for one in (restarted(judge, bundle, table, day, alarms), judge)
    )
    assert (again.events, again.trends, states(again)) == (unbroken.events, unbroken.trends, states(unbroken))


def alarmed(names="g1 g2", last=3, **changes):
    """A judge on day 2, with an incident for a step of 3 in g1 on day 1."""
    table, judge = (
        exact_table(names, last, **{"g1": {1: 3}} | changes),
        Judge(exact_bundle(names, BOTH_VIEWS), ALARMS),
    )
    judge.judge(until(table, 2))
    return judge, table


@pytest.mark.parametrize("end", [0.5, 1.5])
@pytest.mark.parametrize("accepted", [False, True])
def test_a_new_bundle_raises_no_known_change_again_and_finds_it_gone(end, accepted):
    """A baseline that ends after the step has learnt its level."""
    judge, table = alarmed(last=5, g1={1: 3, 3: 0})
    (incident,) = judge.open_incidents
    if accepted:
        judge.close(incident.id, at(2))
    bundle = exact_bundle("g1 g2", BOTH_VIEWS, end=end)
    if end > 1:
        targets, bundle.medians = bundle.manifest.limits.targets, np.array([3.0, 0.0])
        targets["g1"] = targets["g1"].model_copy(update={"reference": -3.0})
    judge = restarted(judge, bundle, table, 2)
    first = judge.judge(after(until(table, 2.9), 2))
    assert (states(first), first.notices) == ([("normal" if accepted else "alarm", 21)], [])
    assert {one.id for one in first.incidents} <= {incident.id}
    (last,) = judge.judge(after(table, 2.9)).incidents
    assert (last.id == incident.id, bool(last.closed_s)) == (not accepted, not accepted)
    assert (last.channels, last.size) == (("g1",), pytest.approx(-3 if accepted else 3, rel=0.02))


@pytest.mark.parametrize(("onset", "raised"), [(0.5, []), (1.5, [4 + HOUR])])
def test_a_judge_without_memory_raises_the_last_three_days_changes_in_its_first_row(onset, raised):
    table = exact_table("g1 g2", 4.25, g2={onset: 3})
    assessment = Judge(exact_bundle("g1 g2", BOTH_VIEWS), ALARMS, past=until(table, 4)).judge(after(table, 4))
    assert [days(one.raised_s) for one in assessment.incidents] == pytest.approx(raised)
    assert assessment.trends[1].total == pytest.approx(3, rel=0.01)


def test_a_new_bundle_may_have_other_views_and_targets():
    judge, table = alarmed("g1 g2 g3", g2={1: 2}, g3={1: 0.5})
    (incident,) = judge.open_incidents
    judge = restarted(judge, exact_bundle("g2 g3"), table, 2)
    assessment = judge.judge(after(table, 2))
    assert (states(assessment), [one.id for one in judge.open_incidents]) == ([("alarm", 24)], [incident.id])
    assert [one.channels for one in judge.open_notices] == [("g3",)]


def test_a_rebaseline_closes_only_that_channels_incidents_and_the_next_verdict_reports_them():
    judge, table = alarmed("g1 g2 g3 g4", g1={1: 3, 1.75: 1e6}, g2={0.5: NAN}, g3={1: 0.5})
    step, dead, impossible = judge.open_incidents
    judge.close(dead.id, at(2))
    closed = judge.rebaseline(at(2), ["g1", "g3"])
    assert [(one.id, one.closed_s) for one in closed] == [(step.id, at(2)), (impossible.id, at(2))]
    assessment = judge.judge(after(table, 2))
    assert sorted(one.channels[0] for row, one in assessment.events if not row) == ["g1", "g1", "g2", "g3"]
    assert ([one.channel for one in assessment.trends], list(assessment.detectable)) == (["g2", "g4"],) * 2
    assert judge.judge(exact_table("g1 g2 g3 g4", 3.25, first=3)).events == []


@pytest.mark.parametrize("channels", [[], ["g1"]])
def test_a_bundle_from_after_a_rebaseline_does_not_replay_the_rows_from_before_it(channels):
    judge, table = alarmed(g1={1: 3, 2: 0})
    judge.rebaseline(at(2), channels)
    assert judge.judge(after(until(table, 2.5), 2)).state == ("normal" if channels else "learning")
    judged = restarted(judge, exact_bundle("g1 g2", end=2.25), table, 2.5).judge(after(table, 2.5))
    assert (states(judged), judged.events, judged.not_judged) == ([("normal", 12)], [], [])


@pytest.mark.parametrize("index", [0, 1])
def test_an_incident_can_go_on_under_the_id_of_an_earlier_one(index):
    judge, table = alarmed(last=5, g1={1: 3, 2: 0}, g2={0.5: 1e6, 2: 0})
    incidents = judge.open_incidents
    earlier = replace(incidents[index], id="earlier", raised_s=at(-1), onset_s=at(-2))
    incidents[index] = judge.continue_as(incidents[index], replace(earlier, evidence=""))
    assert (incidents[index], judge.open_incidents) == (earlier, incidents)
    closed = judge.judge(after(table, 2)).incidents
    assert {one.id for one in closed if one.closed_s} == {one.id for one in incidents}


def test_a_bundle_that_cannot_judge_is_refused():
    bundle, table = exact_bundle("g"), exact_table("g", 0.25)
    with pytest.raises(InputError, match="no alarm limits"):
        Judge(bundle.revised(limits=None), ALARMS)
    bundle.medians = np.array([NAN])
    with pytest.raises(InputError, match="not numbers"):
        assess(table, bundle)


def test_no_rows_are_unverified():
    assessment = Judge(exact_bundle("g", version=3), ALARMS).judge(exact_table("g", 0))
    assert (assessment.state, assessment.bundle_version, assessment.verdicts()) == ("unverified", 3, [])


def test_a_channel_is_named_with_its_own_label_or_that_of_its_sensor():
    sensors = [
        SensorSettings(name="pier", driver="simulator", label="Pier"),
        SensorSettings(name="pier_2", driver="simulator", position_m=(1, 2.5, 0)),
        SensorSettings(name="deck", driver="simulator"),
    ]
    wording = Wording(sensors, {"g": replace(described("g"), label="Joint")})
    assert [wording.channel(name) for name in ("g", "pier_x", "pier_2_x", "piers", "deck")] == [
        "g (Joint)",
        "pier_x (Pier)",
        "pier_2_x (at 1, 2.5, 0 m)",
        "piers",
        "deck",
    ]


def test_the_stored_memory_keeps_the_keys_of_format_2():
    judge, _ = alarmed()
    memory = judge.memory()
    assert {"evidence", "surprise"} < set(memory["monitor"]["detector"])
    assert "counts" in memory["monitor"]["detector"]["evidence"]
    assert ("vanishing" in memory["monitor"], "trial" in memory["thermometers"]) == (True, True)
    assert "drift_told_s" in memory["changes"]


def test_a_memory_of_format_1_keeps_its_incidents_and_what_people_decided():
    def watch(name, kind, onset, channels, size, manner):
        times = {"onset_s": at(onset), "raised_s": at(onset + 1)}
        incident = {"id": name, "kind": kind, "channels": channels, "size": size, "evidence": ""} | times
        return {"incident": incident, "manner": manner}

    watches = [
        watch("a", "structure", 1, ["g1", "g2"], 2.0, "sudden"),
        watch("b", "structure", 5, ["g1"], 1.0, "gradual"),
        watch("c", "structure", 7, ["f"], None, "ageing"),
        watch("d", "instrument", 3, ["t"], None, "sudden"),
    ]
    levels = {
        "g3": {"environment": [4, 0], "coherence": [9, 0]},
        "g4": {"coherence": [5, 0]},
        "g5": {"coherence": [6, 0]},
    }
    nothing = {"running": {}, "incidents": {}}
    docket = {"watches": {"open": watches, "jumped_by": {"t": 8}}, "faults": nothing, "breaches": nothing}
    docket |= {"accepted": {"levels": levels, "channels": ["g4"]}, "unreported": [watches[0]["incident"]]}
    docket |= {"rebaselined_s": {"g6": at(2)}, "latest_s": at(9)}
    memory = JudgeMemory.load({"format_version": 1, "docket": docket, "rates": {"g": encode(np.eye(2))}})
    assert memory.last_day["g"].tolist() == [[1, 0], [0, 1]]
    assert [one.id for one in memory.open + memory.unreported] == list("abcda")
    assert {
        name: (
            days(one.began_s),
            one.size,
            one.peak,
            one.drift,
            one.stage.before,
            one.stage.gradual,
            one.stage.paged,
        )
        for name, one in memory.changes.changes.items()
    } == {
        "g1": (1, 3, 3, False, 2, True, True),
        "g2": (1, 0, 0, False, 0, False, True),
        "f": (7, 0, 0, True, 0, True, True),
    }
    assert [astuple(one) for one in memory.changes.accepted] == [("g3", None, 4), ("g4", None, 5)]
    assert astuple(memory.thermometers.blamed["t"]) == ("t", at(3), 8)
    assert astuple(memory.faults.running["t"]) == (at(3), at(9), 1, True, "d", "jumped")
    assert (memory.rebaselined_s, memory.latest_s) == ({"g6": at(2)}, at(9))


def lagging(names="g", *views, **fields):
    """The filter has learnt that each target also rises by 0.1 for each degree of the last day's mean."""
    term = RegressorTerm(feature=Feature(kind=Kind.MEAN, channel="t", span_s=DAY_S), centre=15)
    learnt = {"mean": (0,) * 10 + (0.1,), "covariance": 1e-9 * np.eye(11)}
    return exact_bundle(names, *views, terms=[term], stream=learnt, **fields)


@pytest.mark.parametrize("remembers_past", [True, False])
def test_running_means_go_on_through_a_restart_without_the_faulty_values(remembers_past):
    table, bundle = exact_table("g", 1, first=-1, heat={-0.25: 2}, t={0.25: 1e6, 0.3: 0}), lagging()
    whole, judge = assess(table, bundle).table.column("g_expected"), Judge(bundle, ALARMS)
    assert whole[-1] == pytest.approx(0.2 + 0.2)
    assert 0.2 < whole[23] < 0.3 < whole[36] < 0.395
    judge.judge(until(table, 0.5))
    memory = judge.memory()
    if not remembers_past:
        memory["monitor"]["used"] = None
    again = Judge(bundle, ALARMS, memory=memory, past=until(table, 0.5)).judge(after(table, 0.5))
    assert again.table.column("g_expected") == pytest.approx(whole[36:], abs=1e-6)


def test_a_long_table_is_judged_in_parts_with_the_same_result(monkeypatch):
    table, bundle = exact_table("g1 g2", 1.25, g1={0.75: 3}, g2={1: 1e6}), exact_bundle("g1 g2")
    whole = assess(table, bundle)
    monkeypatch.setattr("spanpulse.verdict.judge._VALUES_AT_ONCE", 1)
    monkeypatch.setattr("spanpulse.verdict.judge._FEWEST_ROWS_AT_ONCE", 11)
    parts = assess(table, bundle)
    assert [(row, one.id) for row, one in parts.events] == [(row, one.id) for row, one in whole.events]
    assert {name: list(text) for name, text in parts.table.texts.items()} == {
        name: list(text) for name, text in whole.table.texts.items()
    }


def test_a_level_that_is_far_from_its_reference_is_a_drift():
    assessment = assess(exact_table("g", 1), exact_bundle("g", reference=-6.0))
    assert assessment.table.column("g_total_change") == pytest.approx([6] * 24)
    assert [(one.raised_s, one.size) for one in assessment.incidents] == [(at(1), pytest.approx(6))]


def test_a_trend_is_compared_with_the_slopes_of_earlier_quarters():
    bundle = exact_bundle("g", step_s=10 * DAY_S)
    (trend,) = assess(exact_table("g", 240, step_s=10 * DAY_S), bundle).trends
    assert trend.acceleration == 0


def test_daily_rows_are_each_reviewed_and_a_gauges_slow_change_is_not_held_back():
    table, bundle = exact_table("g", 40, step_s=DAY_S, g={2: 0.05}), exact_bundle("g", step_s=DAY_S)
    (notice,) = assess(table, bundle).notices
    assert 10 < days(notice.raised_s) < 30
    table = exact_table("g", 16, step_s=DAY_S, g={1: 3, 10: 0})
    assert [days(one.closed_s) for one in assess(table, bundle).incidents] == [14]


def test_a_rise_in_frost_waits_even_if_the_filter_is_certain_of_it():
    table = exact_table("f", 1, heat={0: -11, 0.1: -13}, f={0.25: 0.3})
    bundle = exact_bundle("f", stream={"prior": (1e-6,) * 2 + (0,) * 8})
    assessment = assess(table, bundle)
    assert assessment.incidents == []
    assert len(assess(exact_table("f", 1, f={0.25: 0.3}), bundle).incidents) == 1


@pytest.mark.parametrize(("factor", "waits"), [(1, False), (4, True)])
def test_a_gauge_that_has_proved_restless_waits_for_the_sun_with_larger_changes(factor, waits):
    prior = (1e-4,) * 2 + (0,) * 8
    learnt = {"white": 0.2, "mean": (0,) * 10, "covariance": np.diag(np.square(prior))}
    bundle = exact_bundle("g", stream=learnt | {"noise_scales": (1, 1, factor)})
    assessment = assess(exact_table("g", 0.5, g={0.25: 1.5}), bundle)
    assert (len(assessment.notices), len(assessment.incidents)) == (waits, not waits)


def test_an_incident_names_the_place_where_a_shape_has_changed():
    shape = ShapeLimits(mode="f", channels=tuple("abc"), amplitudes=(1, 1, 1), stds=(0.01,) * 3)
    bundle, table = exact_bundle("f"), exact_table("f", 0.5, f={0.25: -0.3})
    bundle = ExactBundle(bundle.manifest.limits.model_copy(update={"shapes": (shape,)}))
    shapes = {"f_shape_a": np.ones(12), "f_shape_b": np.linspace(1, 2, 12), "f_shape_c": np.ones(12)}
    assert assess(table.with_numbers(shapes), bundle).incidents[0].places == ("b",)


def test_a_thermometer_is_blamed_in_the_same_row_when_other_rows_lack_their_targets():
    gaps = {name: {2 * HOUR: NAN, 3 * HOUR: 0, 0.75: NAN, 0.8: 0, 1.25: NAN, 1.3: 0} for name in ("g1", "g2")}
    table = exact_table("g1 g2", 1.5, heat=2, t={0.5: 5}, **gaps)
    assessment = assess(table, exact_bundle("g1 g2", BOTH_VIEWS))
    assert list(assessment.table.text("t_fault")) == [""] * 24 + ["jumped"] * 12
    assert [one.channels for one in assessment.incidents] == [("t",)]


def test_a_jump_in_the_second_row_or_in_the_baseline_is_treated_like_any_other():
    table = exact_table("g", 0.25, t={2 * HOUR: 20})
    assert list(assess(table, exact_bundle("g")).table.text("t_fault")) == [""] + ["jumped"] * 5
    assert "t_fault" not in assess(table, exact_bundle("g", end=1)).table


def test_a_new_bundle_goes_on_measuring_each_known_change_and_no_other():
    names, bundle = "g1 g2 g3 g4", exact_bundle("g1 g2 g3 g4", BOTH_VIEWS, end=0.25)
    judge, table = alarmed(names, g1={1.75: 3}, g2={0.5: -4}, g3={1: 0.4})
    accepted, still_open = judge.open_incidents
    judge.close(accepted.id, at(2))
    judge = restarted(judge, bundle, table, 2)
    assessment = judge.judge(after(table, 2))
    assert [one.total for one in assessment.trends] == pytest.approx([3, 0, 0.4, 0], abs=0.01)
    sizes = {one.channels: one.size for one in judge.open_incidents + judge.open_notices}
    assert sizes == pytest.approx({("g1",): 3, ("g3",): 0.4}, rel=0.03)
    assert {one.id for one in assessment.incidents} <= {accepted.id, still_open.id}


@pytest.mark.parametrize("began_s", [at(1), None])
def test_known_changes_are_put_into_a_new_filter_even_without_their_rows(began_s):
    judge, table = alarmed("g1 g2 g3", g2={1: -4})
    memory = judge.memory()
    memory["changes"]["changes"].pop("g2")
    memory["changes"]["incidents"][0]["channels"] = ["g1"]
    memory["changes"]["accepted"] = [
        {"target": "g2", "began_s": began_s, "size": -4},
        {"target": "g3", "began_s": at(-40), "size": 9},
        {"target": "gone", "began_s": at(-20), "size": 9},
        {"target": "gone", "began_s": at(1), "size": 9},
    ]
    judge = Judge(exact_bundle("g1 g2 g3", BOTH_VIEWS, end=0.5), ALARMS, memory=memory)
    mean = JudgeMemory.load(judge.memory()).monitor.detector.estimate.mean
    assert mean[:, LEVEL] == pytest.approx([3, -4, 0, 3 + 1, -4 - 0.75, 0.25], abs=0.2)
    assessment = judge.judge(after(table, 2))
    assert ([one.channels for one in judge.open_incidents], assessment.notices) == ([("g1",)], [])
    assert [one["target"] for one in judge.memory()["changes"]["accepted"]] == ["g2", "gone", "gone"]


def test_a_new_bundle_replays_neither_works_nor_channels_that_were_given_up():
    alarms = AlarmSettings(exclude=["2024-02-01T00:00..2024-02-02T00:30"])
    table, judge = (
        exact_table("g1 g2", 2.25, g1={1: 3, 2 + HOUR: 0}, g2={0.5: 9}),
        Judge(exact_bundle("g1 g2"), alarms),
    )
    judge.rebaseline(at(0.3), ["g2"])
    judge.rebaseline(at(0.3), ["t2"])
    assessment = restarted(judge, exact_bundle("g1 g2", end=0.25), table, 2, alarms).judge(after(table, 2))
    assert (assessment.events, reasons(assessment)["g2"]) == ([], "it is being learnt again")
    assert assessment.trends[0].total == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("channels", [[], ["g1"]])
def test_values_from_before_a_rebaseline_are_not_replayed(channels):
    judge, table = alarmed(g1={1: 3, 2: 0})
    judge.rebaseline(at(2), channels)
    judge = restarted(judge, lagging("g1 g2", end=2.25), table, 2.5)
    used = JudgeMemory.load(judge.memory()).monitor.used
    assert np.unpackbits(used.bits, axis=0)[:, 0].sum() == 13


def test_a_rebaseline_lifts_a_thermometers_blame_and_leaves_other_faults_open():
    judge, _ = alarmed(g1=0, g2={0.5: 1e6}, t={1: 20})
    judge.rebaseline(at(2), ["t"])
    assert [one.channels for one in judge.open_incidents] == [("g2",)]
    assert judge.memory()["thermometers"]["blamed"] == {}


def test_an_incident_is_closed_when_the_person_says_unless_that_is_before_it_was_raised():
    judge, _ = alarmed(g2={0.25: 1e6})
    step, fault = judge.open_incidents
    assert [judge.close(one.id, at(0.5))[0].closed_s for one in (fault, step)] == [at(0.5), step.raised_s]


@pytest.mark.parametrize("has_memory", [True, False])
def test_a_clock_that_steps_back_into_the_baseline_is_not_learning(has_memory):
    bundle, table = exact_bundle("g"), exact_table("g", HOUR, first=-0.25)
    judge = Judge(bundle, ALARMS, past=None if has_memory else table)
    if has_memory:
        judge.judge(table)
    assert states(judge.judge(exact_table("g", -1, first=-1.25))) == [("normal", 6)]


def test_early_rows_one_by_one_equal_all_at_once():
    table, bundle = exact_table("g", -30.5, first=-31, g={-30.75: 3}), exact_bundle("g")
    judge = Judge(bundle, ALARMS)
    found = [judge.judge(table.rows(slice(row, row + 1))).state for row in range(12)]
    assert found == list(assess(table, bundle).table.text("state"))
    assert found[-1] == "alarm"


def test_a_fixed_limit_is_in_the_channels_own_unit_and_may_lack_its_channel_for_a_while():
    limits = [FixedLimit(channel="t", high=55), FixedLimit(channel="x", high=1)]
    table = Table(at(np.arange(3) * HOUR), {"t": np.full(3, 59.0)}, units={"t": "°F"})
    table = table.with_channels({"t": replace(described("t"), unit="°F")})
    judge = Judge(None, AlarmSettings(limits=limits))
    (incident,) = judge.judge(table).incidents
    assert incident.evidence == "t is 59 °F, above its fixed limit of 55."
    assert Judge(None, ALARMS, memory=judge.memory()).open_incidents == [incident]


def test_sparse_rows_state_their_own_time_and_a_blind_day_is_named():
    table, bundle = exact_table("g", 14, step_s=7 * DAY_S), exact_bundle("g", step_s=7 * DAY_S)
    assert astuple(assess(table, bundle).detectable["g"])[2:] == (42 * DAY_S, 42 * DAY_S)
    noisy = assess(exact_table("g", 0.25), exact_bundle("g", stream={"white": 6}))
    assert noisy.detectable["g"].month < 8 < noisy.detectable["g"].day
    assert list(reasons(noisy)) == ["g"]


def test_a_jump_that_was_weather_is_never_blamed_later():
    table, judge = exact_table("g", 6, heat={0.5: 5}), Judge(exact_bundle("g"), ALARMS)
    for first, last in ((0, 1), (1, 5), (5, 6)):
        assert states(judge.judge(after(until(table, last), first))) == [("normal", 24 * (last - first))]


def test_a_blamed_thermometers_other_faults_keep_their_names():
    table = exact_table("g", 0.25, t={2 * HOUR: 1e6, 3 * HOUR: 0, 4 * HOUR: 20, 5 * HOUR: 1e6, 6 * HOUR: 20})
    marks = assess(table, exact_bundle("g")).table.text("t_fault")
    assert list(marks) == ["", "impossible", "", "jumped", "impossible", "jumped"]


def test_a_modes_small_step_is_a_notice_at_once():
    (notice,) = assess(exact_table("f", 0.5, f={0.25: -0.03}), exact_bundle("f")).notices
    assert notice.raised_s == at(9 * HOUR)


def test_modes_that_all_stop_are_the_instruments_fault():
    assessment = assess(exact_table("g f1 f2", 1, f1={0.5: NAN}, f2={0.5: NAN}), exact_bundle("g f1 f2"))
    assert states(assessment) == [("normal", 17), ("instrument", 7)]


@pytest.mark.parametrize("end", [0.25, 1.5])
def test_a_new_bundle_measures_an_open_change_from_the_level_that_was_accepted_before_it(end):
    table = exact_table("g1 g2", 3, g2={0.5: 2, 1: 5})
    judge, bundle = Judge(exact_bundle("g1 g2"), ALARMS), exact_bundle("g1 g2", end=end)
    (first,) = judge.judge(until(table, 0.9)).incidents
    judge.close(first.id, at(0.9))
    judge.judge(after(until(table, 2), 0.9))
    bundle.medians = np.array([0, 5.0 if end > 1 else 0])
    judge = restarted(judge, bundle, table, 2)
    judge.judge(after(table, 2))
    assert JudgeMemory.load(judge.memory()).changes.changes["g2"].size == pytest.approx(3, rel=0.02)


def test_a_judge_that_starts_within_the_baseline_goes_on_learning():
    table = exact_table("g", 0, first=-0.5)
    judge = Judge(exact_bundle("g"), ALARMS, past=until(table, -0.25))
    assert states(judge.judge(after(table, -0.25))) == [("learning", 6)]


def in_unit(table, name, unit, factor=1):
    table = table.with_numbers({name: factor * table.column(name)})
    return table.with_channels({name: replace(described(name), unit=unit)})


def test_a_step_that_comes_in_another_unit_has_its_size_in_the_bundles():
    table = in_unit(exact_table("g1 g2", 0.5, g1={0.25: 3}), "g1", "m", 1e-3)
    assessment = assess(table, exact_bundle("g1 g2"))
    assert [(one.channels, one.size) for one in assessment.incidents] == [
        (("g1",), pytest.approx(3, rel=0.02))
    ]


def test_a_unit_that_cannot_be_converted_is_refused_at_a_desk_and_left_out_on_a_gateway():
    table, bundle = in_unit(exact_table("g1 g2", 0.25, g1=3, g2=3), "g2", "kN"), exact_bundle("g1 g2")
    with pytest.raises(InputError, match="g2 is in kN"):
        assess(table, bundle)
    assessment = Judge(bundle, ALARMS).judge(table)
    assert [one.channels for one in assessment.incidents] == [("g1",)]
    assert reasons(assessment) == {"g2": "its unit is not the bundle's"}


def test_an_incident_keeps_its_label_and_unit_through_rows_that_lack_its_channel():
    sensors, bundle = [SensorSettings(name="g1", driver="simulator", label="Pier")], exact_bundle("g1 g2")
    table, judge = exact_table("g1 g2", 0.25, g1=3), Judge(bundle, ALARMS, sensors=sensors)
    assert judge.judge(exact_table("g2", 0, first=-HOUR)).state == "learning"
    (incident,) = judge.judge(table).incidents
    assert incident.evidence.startswith("g1 (Pier) is 3.000 ± 0.035 mm")
    assert assess(table, bundle, sensors=sensors).incidents == [incident]


def test_a_thermometer_that_the_bundle_knows_is_held_to_its_own_range():
    table = exact_table("g", 3 * HOUR, heat=400)
    assert (assess(table, exact_bundle("g")).state, Judge(None, ALARMS).judge(table).state) == (
        "normal",
        "instrument",
    )


class SlowBundle(ExactBundle):
    """Its structure follows the running mean of the temperature over six hours, as trained models do."""

    def predict(self, table, past=None):
        mean = Feature(kind=Kind.MEAN, channel="t", span_s=DAY_S / 4)
        heat = compute_features([mean], self.manifest.channels, table, past).values[:, 0]
        return super().predict(table.with_numbers({"t": heat}))


def slow_history(**offsets):
    """Healthy. It turns 10 °C warmer in five hours on day 0.25."""
    bundle = SlowBundle(exact_limits("g"))
    table = exact_table("g", 1.5, t={0.25 + hour * HOUR: 2 + 2 * hour for hour in range(5)})
    gauge = bundle.predict(table).views["environment"].expected[:, 0]
    readings = table.column("t") + exact_table("g", 1.5, **offsets).column("t") - 15
    return bundle, table.with_numbers({"g": gauge, "t": readings})


@pytest.mark.parametrize("remembers", [True, False])
def test_a_models_running_means_go_on_through_a_restart_and_a_takeover(remembers):
    bundle, table = slow_history()
    judge = Judge(bundle, ALARMS)
    judge.judge(until(table, 0.5))
    again = Judge(bundle, ALARMS, memory=judge.memory() if remembers else None, past=until(table, 0.5))
    assert again.judge(after(table, 0.5)).table.column("g_residual") == pytest.approx(np.zeros(24), abs=1e-6)


def test_an_offset_that_reaches_the_model_through_its_running_means_is_the_thermometers():
    bundle, table = slow_history(t={0.75: 11})
    judge = Judge(bundle, ALARMS)
    parts = [judge.judge(one) for one in (until(table, 1), after(table, 1))]
    assert [(one.channels, one.onset_s) for part in parts for _, one in part.events] == [(("t",), at(0.75))]
    assert parts[1].trends[0].total == pytest.approx(0, abs=1e-3)


def test_an_offsets_effect_holds_the_past_of_the_running_means():
    (bundle, healthy), (_, table) = slow_history(), slow_history(t={0.4: 5})
    past, later = until(table, 0.5), after(table, 0.5)
    rows = SimpleNamespace(expected=bundle.predict(later, past).views["environment"].expected.T)
    effects = offset_effects(bundle, Jump("t", at(0.4), 5), later, past, rows)
    assert rows.expected[0] + effects[0] == pytest.approx(after(healthy, 0.5).column("g"))


def used_values(judge):
    """By channel: how many of the past's values the running means hold."""
    return np.unpackbits(JudgeMemory.load(judge.memory()).monitor.used.bits, axis=0).sum(axis=0).tolist()


def test_a_restart_loses_no_memory_and_takes_back_no_reading_of_a_blamed_thermometer():
    table, bundle = exact_table("g", 1.25, t={0.5: 5}), exact_bundle("g")
    judge = Judge(bundle, ALARMS)
    judge.judge(table)
    assert used_values(judge) == [30, 11]
    assert restarted(judge, bundle, table, 1.25).memory() == judge.memory()


@pytest.mark.parametrize("has_memory", [True, False])
def test_a_past_that_is_screened_anew_lacks_the_values_of_works(has_memory):
    alarms = AlarmSettings(exclude=["2024-01-31T03:30..2024-01-31T08:30"])
    table, bundle = exact_table("g", 0.5), exact_bundle("g")
    memory = Judge(bundle, alarms).memory() if has_memory else None
    assert used_values(Judge(bundle, alarms, memory=memory, past=table)) == [7, 12]


def test_a_step_after_a_restart_is_raised():
    table, bundle = exact_table("g", 0.5, g={0.25: 3}), exact_bundle("g")
    judge = Judge(bundle, ALARMS)
    judge.judge(until(table, HOUR))
    (incident,) = restarted(judge, bundle, table, HOUR).judge(after(table, HOUR)).incidents
    assert incident.raised_s == at(9 * HOUR)


def test_a_takeover_replays_each_row_once_and_needs_only_one():
    judge, table = alarmed("g1")
    assert used_values(restarted(judge, exact_bundle("g1", end=0.5), table, 2)) == [48, 48]
    assert used_values(Judge(exact_bundle("g1"), ALARMS, past=until(table, HOUR))) == [1, 1]


@pytest.mark.parametrize(("end", "accepted"), [(0.5, True), (0.5, False), (0.75, False)])
def test_a_takeover_does_not_raise_a_known_changes_second_step_again(end, accepted):
    judge, table = alarmed(last=2.25, g1={0.75: 3, 1.5: 7})
    for incident in judge.open_incidents * accepted:
        judge.close(incident.id, at(2))
    known = [one.id for one in judge.open_incidents]
    judge = restarted(judge, exact_bundle("g1 g2", end=end), table, 2)
    judge.judge(after(table, 2))
    assert [(one.id, one.size) for one in judge.open_incidents] == [
        (name, pytest.approx(7, rel=0.02)) for name in known
    ]


@pytest.mark.parametrize("stored", [0, 30])
def test_a_takeover_measures_a_change_anew_whose_stored_size_is_unknown_or_wrong(stored):
    """A memory of format 1 has no size for an incident's further channels."""
    judge, table = alarmed("g1", last=2 + HOUR)
    memory = judge.memory()
    memory["changes"]["changes"]["g1"]["size"] = stored
    judge = Judge(exact_bundle("g1", end=0.5), ALARMS, memory=memory, past=until(table, 1 + HOUR))
    level = JudgeMemory.load(judge.memory()).monitor.detector.estimate.mean[0, LEVEL]
    assert level == pytest.approx(3, rel=0.1)


def test_a_memory_from_a_newer_version_is_refused():
    with pytest.raises(InputError, match="newer Spanpulse"):
        Judge(None, ALARMS, memory={"format_version": 3})


@pytest.mark.parametrize(("further", "size"), [(-1, 2), (1, 3)])
def test_a_change_that_goes_back_needs_less_evidence_than_one_that_grows(further, size):
    """After two days, either has z = √24: between the 4 of a return and the 6 of any other step."""
    table, bundle = exact_table("g", 4, g={0: 3, 2: 3 + further}), exact_bundle("g", stream={"white": 1})
    judge = Judge(bundle, AlarmSettings(false_alarms_per_decade=0.01))
    judge.judge(table)
    (change,) = JudgeMemory.load(judge.memory()).changes.changes.values()
    assert (change.stage.seen_s > at(2)) is (further < 0)
    assert change.size == pytest.approx(size if further < 0 else 3.5, abs=0.1)


def test_one_restless_gauge_makes_no_other_wait():
    learnt = {"white": 0.2, "mean": (0,) * 10, "covariance": np.diag([1e-8] * 2 + [0] * 8)}
    limits = exact_limits("g1 g2", stream=learnt)
    streams = limits.streams[0], limits.streams[1].model_copy(update={"noise_scales": (1, 1, 4)})
    bundle = ExactBundle(limits.model_copy(update={"streams": streams}))
    assert len(assess(exact_table("g1 g2", 0.5, g1={0.25: 1.5}), bundle).incidents) == 1


def test_a_drifts_notice_says_that_it_speeds_up():
    stream = {"prior": (1e-3, 1) + (0,) * 8, "walk": (0, 1) + (0,) * 8}
    table = exact_table("g", 400, step_s=10 * DAY_S)
    table = table.with_numbers({"g": (days(table.time_s) / 365.25) ** 2})
    notice = assess(table, exact_bundle("g", step_s=10 * DAY_S, stream=stream)).notices[-1]
    assert "speeding up" in notice.evidence


def test_a_year_before_the_baseline_the_level_is_as_unsure_as_a_years_walk_makes_it():
    """It owes nothing to the baseline's last level, so one row with the same variance moves it halfway."""
    stream = {"white": 1, "walk": (1,) + (0,) * 9, "mean": (3,) + (0,) * 9, "covariance": 1e-9 * np.eye(10)}
    first, bundle = -30 - 365.25 - HOUR, exact_bundle("g", stream=stream)
    table, judge = exact_table("g", first + HOUR, first=first, g=1), Judge(bundle, ALARMS)
    assert judge.judge(table).table.column("g_total_change") == pytest.approx([0.5], rel=1e-3)
    again = restarted(judge, bundle, table, 0).judge(
        exact_table("g", first + 2 * HOUR, first=first + HOUR, g=1)
    )
    assert again.table.column("g_total_change") == pytest.approx([2 / 3], rel=1e-3)


def test_works_and_faults_before_the_baseline_are_treated_like_later_ones():
    alarms = AlarmSettings(exclude=["2023-12-30T00:30..2023-12-30T06:30"])
    table = exact_table("g1 g2", -30, first=-32, g1={-32: 3, -31.72: 0}, t={-31.5: 20})
    (incident,) = assess(table, exact_bundle("g1 g2"), alarms).incidents
    assert (incident.kind, incident.onset_s, incident.raised_s) == ("instrument", at(-31.5), at(-31))


def test_a_bundle_whose_baseline_ends_at_a_rebaseline_has_not_learnt_the_channel_again():
    judge = Judge(exact_bundle("g1 g2"), ALARMS)
    judge.rebaseline(at(0), ["g1"])
    assessment = judge.judge(exact_table("g1 g2", 0.25, g1=3))
    assert (assessment.incidents, reasons(assessment)) == ([], {"g1": "it is being learnt again"})

import json
from dataclasses import astuple, replace

import numpy as np
import pytest

from spanpulse.errors import InputError
from spanpulse.settings.alarms import AlarmSettings, FixedLimit
from spanpulse.simulator import mishaps
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse.verdict import Judge, assess
from spanpulse_models.training import train
from support.verdicts import day, dropped, moved, shifted

ALARMS = AlarmSettings()


def restarted(judge, bundle, table, row, alarms=ALARMS):
    memory = json.loads(json.dumps(judge.memory(), allow_nan=False))
    past = table.rows(slice(row))
    return Judge(
        bundle, alarms, memory=memory, past=past.during(Period(table.time_s[row] - bundle.lookback_s))
    )


def row_at(table, number):
    return int(np.searchsorted(table.time_s, day(number)))


def test_rows_one_by_one_with_restarts_equal_all_at_once(history, bundle):
    table = shifted(history.during(Period(day(236), day(262))), "f2", -0.05, Period(day(244), day(248)))
    table = dropped(mishaps.stuck(table, "tilt1", Period(day(246), day(252))), ["f1"], 0.02, day(256))
    alarms = AlarmSettings(limits=[FixedLimit(channel="f2", change_per_day=0.035)])
    whole, judge, parts = assess(table, bundle, alarms), Judge(bundle, alarms), []
    for row in range(len(table)):
        judge = restarted(judge, bundle, table, row, alarms) if row % 7 == 0 else judge
        parts.append(judge.judge(table.rows(slice(row, row + 1))))
    joined = Table.concatenate([part.table for part in parts])
    assert list(joined.text("state")) == list(whole.table.text("state"))
    for name, column in whole.table.numbers.items():
        np.testing.assert_allclose(joined.column(name), column, rtol=1e-6, atol=1e-12, err_msg=name)
    events = [(row, incident) for row, part in enumerate(parts) for _, incident in part.events]
    assert len({incident.id for _, incident in events}) >= 4
    assert [row for row, _ in events] == [row for row, _ in whole.events]
    for (_, one), (_, other) in zip(events, whole.events, strict=True):
        assert astuple(one)[:6] == astuple(other)[:6]
        assert (one.size, one.closed_s) == (pytest.approx(other.size), other.closed_s)


def test_the_memory_does_not_grow(history, bundle):
    judge = Judge(bundle, ALARMS)
    judge.judge(history.rows(slice(5000)))
    size = len(json.dumps(judge.memory()))
    judge.judge(history.rows(slice(5000, None)))
    assert len(json.dumps(judge.memory())) < min(size + 2000, 250_000)


def test_a_newer_memory_is_refused(bundle):
    with pytest.raises(InputError, match="newer"):
        Judge(bundle, ALARMS, memory={"format_version": 3})


@pytest.fixture
def alarmed(later, bundle):
    """A judge ten days after a drop in f2."""
    table, judge = dropped(later, ["f2"], 0.03, day(250)), Judge(bundle, ALARMS)
    (incident,) = judge.judge(table.rows(slice(row_at(table, 260)))).incidents
    return judge, table, row_at(table, 260), incident


@pytest.fixture(scope="module")
def retrained(history):
    return train(history, Period(end_s=day(249)), version=2).bundle


def test_an_incident_outlasts_a_new_bundle(alarmed, retrained):
    judge, table, row, incident = alarmed
    assessment = restarted(judge, retrained, table, row).judge(table.rows(slice(row, None)))
    assert {one.id for one in assessment.incidents} <= {incident.id}
    assert set(assessment.table.text("state")) == {"alarm"}


def test_a_new_bundle_does_not_raise_a_change_that_has_gone(later, bundle, retrained):
    table, judge = shifted(later, "f2", -0.1, Period(day(250), day(256))), Judge(bundle, ALARMS)
    row = row_at(table, 260)
    assert judge.judge(table.rows(slice(row))).incidents[0].closed_s
    assert restarted(judge, retrained, table, row).judge(table.rows(slice(row, None))).incidents == []


@pytest.mark.parametrize("new_bundle", [False, True])
def test_a_closed_change_pages_no_more_but_a_further_one_does(alarmed, bundle, retrained, new_bundle):
    judge, table, row, incident = alarmed
    assert judge.close("unknown", day(260)) == []
    assert [one.id for one in judge.close(incident.id, day(260))] == [incident.id]
    table = dropped(table, ["f2"], 0.02, day(290))
    judge = restarted(judge, retrained if new_bundle else bundle, table, row)
    assessment = judge.judge(table.rows(slice(row, None)))
    closed, further = assessment.incidents
    assert assessment.verdicts()[0].incidents == (closed,)
    assert closed.closed_s == day(260)
    assert day(290) < further.raised_s < day(291)
    assert further.size == pytest.approx(-0.02 * 1.5, rel=0.25)


@pytest.mark.parametrize(("channels", "state"), [(["f2"], "normal"), ([], "learning")])
def test_a_rebaseline_gives_channels_up_until_they_are_learnt_again(alarmed, channels, state):
    judge, table, row, incident = alarmed
    assert [one.id for one in judge.rebaseline(day(260), channels)] == [incident.id]
    then = row_at(table, 280)
    assert set(judge.judge(table.rows(slice(row, then))).table.text("state")) == {state}
    relearnt = train(table, Period(day(260), day(280) - 1), version=2).bundle
    table = dropped(table, ["f2"], 0.04, day(290))
    (further,) = restarted(judge, relearnt, table, then).judge(table.rows(slice(then, None))).incidents
    assert day(290) < further.raised_s < day(291)


def test_a_clock_that_steps_back_blinds_nothing(later, bundle):
    judge, row = Judge(bundle, ALARMS), row_at(later, 260)
    judge.judge(later.rows(slice(row)))
    rest = dropped(later, ["f1"], 0.04, day(265)).rows(slice(row, None))
    assessment = judge.judge(replace(rest, time_s=rest.time_s - 100 * DAY_S))
    assert assessment.table.text("state")[0] == "normal"
    assert assessment.incidents[-1].channels[0] == "f1"


@pytest.mark.parametrize("channel", ["temperature", "tilt1"])
def test_a_fault_that_began_before_the_lookback_is_not_forgotten_in_a_restart(history, bundle, channel):
    table, start_s = history.during(Period(day(200), day(302))), day(300) - bundle.lookback_s
    table = mishaps.noisy(
        table,
        channel,
        Period(start_s - 3 * DAY_S, start_s + 3 * DAY_S),
        10 * np.nanstd(table.column(channel)),
    )
    judge, row = Judge(bundle, ALARMS), row_at(table, 300)
    judge.judge(table.rows(slice(row)))
    again, unbroken = (
        one.judge(table.rows(slice(row, None))).table for one in (restarted(judge, bundle, table, row), judge)
    )
    for name, column in unbroken.numbers.items():
        np.testing.assert_array_equal(again.column(name), column, err_msg=name)


def test_an_incident_is_never_closed_before_it_was_raised(alarmed):
    judge, _, _, incident = alarmed
    assert [one.closed_s for one in judge.rebaseline(day(249))] == [incident.raised_s]


@pytest.mark.parametrize("rows_before", [2, 5])
def test_a_step_just_before_a_new_bundle_pages_exactly_once(later, bundle, retrained, rows_before):
    table, judge = dropped(later, ["f2"], 0.03, day(260)), Judge(bundle, ALARMS)
    row = row_at(table, 260) + rows_before
    told = judge.judge(table.rows(slice(row))).incidents
    judge = restarted(judge, retrained, table, row)
    told += judge.judge(table.rows(slice(row, None))).incidents
    assert len({one.id for one in told}) == 1
    assert told[0].raised_s < day(260.5)
    assert told[-1].size == pytest.approx(-0.03 * 1.54, rel=0.1)


def test_a_bundle_that_has_learnt_an_open_change_does_not_close_it(alarmed):
    judge, table, row, incident = alarmed
    learnt = train(table, Period(day(251), day(259)), version=2).bundle
    judge = restarted(judge, learnt, table, row)
    assert set(judge.judge(table.rows(slice(row, None))).table.text("state")) == {"alarm"}
    assert [one.id for one in judge.open_incidents] == [incident.id]


def test_a_rebaselined_channel_is_named_and_disturbs_no_neighbour(later, bundle):
    table, judge = shifted(later, "tilt1", 0.02, Period(day(260))), Judge(bundle, ALARMS)
    row = row_at(table, 260)
    judge.judge(table.rows(slice(row)))
    judge.rebaseline(day(260), ["tilt1"])
    assessment = judge.judge(table.rows(slice(row, None)))
    assert (assessment.incidents, assessment.notices) == ([], [])
    assert [(one.channel, one.reason) for one in assessment.not_judged] == [
        ("tilt1", "it is being learnt again")
    ]


def test_the_memory_can_be_stored_at_every_stage_of_a_change(later, bundle):
    table, judge = moved(later, "tilt1", 3e-3, day(245), 12 * DAY_S), Judge(bundle, ALARMS)
    for first in range(0, row_at(table, 262), 31):
        judge.judge(table.rows(slice(first, first + 31)))
        assert (
            Judge(bundle, ALARMS, memory=json.loads(json.dumps(judge.memory()))).open_incidents
            == judge.open_incidents
        )
    assert len(judge.open_incidents) == 1

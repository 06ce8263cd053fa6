import numpy as np
import pytest

from spanpulse.errors import InputError
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.settings.sensors import SensorSettings
from spanpulse.simulator import CHILLON_MODES, Bridge, Damage, random_bridge
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, YEAR_S, Period
from spanpulse.verdict import Judge, assess
from spanpulse_models.limits import anchored
from spanpulse_models.training import train
from support import histories
from support.verdicts import changes, day, dropped, shifted


def states(assessment, start_s, end_s=np.inf):
    return set(assessment.table.during(Period(start_s, end_s)).text("state"))


def test_a_healthy_structure_learns_and_is_then_normal(history, bundle):
    assessment = assess(history, bundle)
    assert assessment.incidents == []
    assert states(assessment, 0, day(240)) == {"learning"}
    assert states(assessment, day(240) + 1) == {"normal"}


def test_the_spread_is_that_of_the_residuals(history, bundle):
    judged = assess(history, bundle).table.during(Period(day(240)))
    for name in ("f1", "tilt2", "f3_coherence"):
        scaled = judged.column(f"{name}_residual") / judged.column(f"{name}_spread")
        assert np.nanmedian(np.abs(scaled)) == pytest.approx(0.674, rel=0.25)


def test_a_step_is_one_incident_with_its_onset_size_and_channels(later, bundle):
    table = dropped(dropped(later, ["f2"], 0.03, day(260)), ["f4"], 0.012, day(260))
    assessment = assess(table, bundle)
    (incident,) = assessment.incidents
    assert 0 < incident.raised_s - day(260) <= 8 * HOUR_S
    assert abs(incident.onset_s - day(260)) <= 2 * HOUR_S
    assert incident.channels == ("f2", "f4")
    assert incident.size == pytest.approx(-0.03 * 1.54, abs=3 * incident.size_std)
    assert incident.size_std < 0.003 * 1.54
    assert "below what is expected" in incident.evidence
    assert incident.closed_s is None
    assert states(assessment, incident.raised_s) == {"alarm"}


@pytest.mark.parametrize("rows", [1, 2])
def test_outliers_never_alarm_however_wild(later, bundle, rows):
    values = later.column("tilt1").copy()
    for row in range(rows):
        values[row::50] += 1e-3 * (1 + row / 10)
    assert assess(later.with_numbers({"tilt1": values}), bundle).incidents == []


def test_a_change_that_goes_closes_its_incident_and_leaves_no_echo(later, bundle):
    assessment = assess(shifted(later, "f1", -0.05, Period(day(250), day(265))), bundle)
    (incident,) = assessment.incidents
    assert day(265) < incident.closed_s < day(268)
    assert states(assessment, incident.closed_s) == {"normal"}


def test_a_further_step_is_news_while_the_first_is_open(later, bundle):
    table = dropped(dropped(later, ["f1"], 0.015, day(250)), ["f3"], 0.04, day(280))
    first, second = assess(table, bundle).incidents
    assert (first.channels[0], second.channels[0]) == ("f1", "f3")
    assert day(280) < second.raised_s < day(280.5)


def test_all_modes_falling_together_is_a_change_of_the_structure(later, bundle):
    (incident,) = assess(dropped(later, ["f1", "f2", "f3", "f4"], 0.04, day(260)), bundle).incidents
    assert incident.kind == "structure"
    assert set(incident.channels) == {"f1", "f2", "f3", "f4"}


@pytest.mark.parametrize(("tilt", "ramp_s"), [(500e-6, 0), (0.02, 0), (0.02, 2 * DAY_S)])
def test_a_pier_that_tilts_is_no_bad_sensor(later, bundle, tilt, ramp_s):
    moved = later.column("tilt2") + tilt * Damage(day(260), ramp_s=ramp_s).extent(later.time_s)
    sensors = [SensorSettings(name="tilt2", driver="simulator", label="Pier 2", position_m=(40, 0, 0))]
    (incident,) = assess(later.with_numbers({"tilt2": moved}), bundle, sensors=sensors).incidents
    assert (incident.kind, incident.channels[0]) == ("structure", "tilt2")
    assert incident.raised_s < day(261)
    assert "tilt2 (Pier 2, at 40, 0, 0 m)" in incident.evidence


def test_fatigue_is_one_incident(history, bundle):
    (incident,) = assess(dropped(history, ["f1", "f2"], 0.025, day(245), YEAR_S), bundle).incidents
    assert incident.raised_s < day(245 + 90)
    assert incident.closed_s is None


def test_works_raise_nothing_but_what_they_leave_does(later, bundle):
    alarms = AlarmSettings(exclude=("2024-09-10..2024-09-20",))
    (works,) = alarms.excluded
    assessment = assess(shifted(later, "f1", -0.1, works), bundle, alarms)
    assert assessment.incidents == []
    assert states(assessment, works.start_s, works.end_s) == {"unverified"}
    (incident,) = assess(dropped(later, ["f1"], 0.05, works.start_s), bundle, alarms).incidents
    assert works.end_s < incident.raised_s < works.end_s + DAY_S


def test_rows_without_targets_are_unverified(later, bundle):
    gap = Period(day(260), day(260.1))
    blank = {
        name: np.where(gap.contains(later.time_s), np.nan, later.column(name))
        for name in bundle.manifest.targets
    }
    assert states(assess(later.with_numbers(blank), bundle), gap.start_s, gap.end_s) == {"unverified"}


def test_a_change_before_the_baseline_ends_where_that_begins(history):
    table = shifted(history, "tilt1", 2e-3, Period(end_s=day(100) - 1))
    (incident,) = assess(table, train(table, Period(day(100)), model="linear").bundle).incidents
    assert incident.channels[0] == "tilt1"
    assert incident.closed_s == day(100)


def test_ageing_is_a_trend_until_it_adds_up_to_one_per_cent():
    table = Bridge(1, CHILLON_MODES[:2], ageing_per_year=0.0018).history(day(0), 8 * 365, 6 * HOUR_S)
    bundle = train(table, Period(end_s=day(365))).bundle
    assessment = assess(table, bundle)
    (incident,) = assessment.incidents
    assert 0.0085 < 0.0018 * (incident.raised_s - day(182)) / YEAR_S < 0.0115
    assert "added up" in incident.evidence
    drift = assessment.trends[0]
    assert drift.per_year == pytest.approx(-0.0018 * 1.17, rel=0.15)


def test_retraining_does_not_absorb_a_slow_decline():
    """The second bundle has learnt from half of the decline, and its baseline lacks the reference year."""
    table = Bridge(2, CHILLON_MODES[:2], ageing_per_year=0.005).history(day(0), 4 * 365, 3 * HOUR_S)
    retrained = train(table, Period(day(540), day(900))).bundle
    bundle = anchored(retrained, table, Period(day(0), day(365)))
    assert bundle.manifest.limits.targets["f1"].reference == pytest.approx(0.005 * 1.47 * 1.17, rel=0.2)
    incident = changes(assess(table.during(Period(day(800))), bundle))[0]
    assert incident.size < -0.007 * 1.17
    assert incident.raised_s < day(1000)


@pytest.mark.parametrize(("first", "damaged"), [(0, 200), (166, 430)])
def test_another_season_is_no_damage_and_hides_none(first, damaged):
    table = random_bridge(11).history(day(first), 435)
    bundle = train(table, Period(end_s=day(first + 70))).bundle
    assert assess(table, bundle).incidents == []
    (incident,) = assess(dropped(table, ["f2"], 0.03, day(damaged)), bundle).incidents
    assert incident.channels[0] == "f2"
    assert day(damaged) < incident.raised_s < day(damaged + 3)


def test_frost_in_the_baseline_does_not_widen_the_summer():
    table = Bridge(4, CHILLON_MODES[:3]).history(day(0), 600)
    judged = assess(table, train(table, Period(end_s=day(365)), model="linear").bundle).table
    summer, winter = (judged.during(Period(day(first), day(first + 50))) for first in (540, 365))
    assert np.median(summer.column("f1_spread")) < winter.column("f1_spread").max() / 3


def test_a_changed_shape_says_where_to_look(history):
    bridge = Bridge(damage=(Damage(day(260), shape_change=0.15, place=0.3),))
    rng, modes = np.random.default_rng(0), ("f1", "f2")
    before, after = bridge.shapes(day(0)), bridge.shapes(day(300))
    sign = rng.choice([-1, 1], len(history))
    shapes = {
        f"{mode}_shape_a{at + 1}": sign
        * (
            np.where(history.time_s < day(260), before[at, index], after[at, index])
            + rng.normal(0, 0.03, len(history))
        )
        for index, mode in enumerate(modes)
        for at in range(bridge.channels)
    }
    table = dropped(history.with_numbers(shapes), ["f1"], 0.02, day(260))
    bundle = train(table, Period(end_s=day(240)), targets=modes, model="linear").bundle
    sensors = [SensorSettings(name="a4", driver="simulator", label="Span 1")]
    (incident,) = assess(table.during(Period(day(225), day(280))), bundle, sensors=sensors).incidents
    assert "look near a4 (Span 1)" in incident.evidence


def test_the_tie_rod(data):
    table = histories.tie_rod(data)
    assessment = assess(table, train(table, Period(end_s=table.time_s[4999])).bundle)
    first = min([*assessment.incidents, *assessment.notices], key=lambda one: one.raised_s)
    assert table.time_s[8002] <= first.raised_s <= table.time_s[8002 + 72]
    assert abs(first.onset_s - table.time_s[8002]) <= 12 * 600


def test_the_dam(data):
    table, baseline = histories.dam(data), Period.parse("..2007-12-31")
    bundle = train(table, baseline, targets=histories.DAM_TARGETS[:2], drivers=histories.DAM_DRIVERS).bundle
    assert changes(assess(table, bundle)) == []


def test_a_smaller_budget_asks_for_more_evidence(later, bundle):
    usual, strict = (
        assess(later, bundle, alarms).table.column("score")
        for alarms in (AlarmSettings(), AlarmSettings(false_alarms_per_decade=0.01))
    )
    assert np.nanmax(strict) < 0.9 * np.nanmax(usual)


@pytest.mark.parametrize("into_fortnight_s", [0, 7 * 86_400])
def test_a_step_is_no_trend(history, bundle, into_fortnight_s):
    step_s = day(320) // (15 * 86_400) * (15 * 86_400) + into_fortnight_s
    drift = assess(dropped(history, ["f1"], 0.02, step_s), bundle).trends[0]
    assert abs(drift.per_year) < 3 * drift.per_year_std
    assert drift.total == pytest.approx(-0.02 * 1.17, rel=0.15)


def test_a_change_that_partly_goes_stays_one_open_incident(later, bundle):
    table = shifted(dropped(later, ["f2"], 0.09, day(250)), "f2", 0.075 * 1.54, Period(day(255)))
    (incident,) = assess(table, bundle).incidents
    assert incident.closed_s is None


def test_settlements_that_are_undone_in_between_each_have_their_own_onset(later, bundle):
    stages = {250: 0.09, 260: 0.02, 270: 0.01}
    for first, share in stages.items():
        later = shifted(later, "f2", -share * 1.54, Period(day(first), day(first + 4)))
    onsets_s = [incident.onset_s for incident in assess(later, bundle).incidents]
    assert onsets_s == pytest.approx([day(first) for first in stages], abs=6 * HOUR_S)


def test_days_recorded_weeks_apart_tell_one_change_once(history, bundle):
    table = dropped(history, ["f2"], 0.04, day(270))
    (incident,) = assess(table.rows((table.time_s - day(0)) % (12 * DAY_S) < DAY_S), bundle).incidents
    assert day(276) < incident.raised_s < day(277)
    assert incident.closed_s is None


def test_the_coherence_view_sees_a_drop_in_frost():
    table = dropped(Bridge(0).history(day(-60), 110), ["f2"], 0.05, day(20))
    (incident,) = assess(table, train(table, Period(end_s=day(0))).bundle).incidents
    assert day(20) < incident.raised_s < day(20.5)


def test_another_unit_is_converted_and_one_of_another_kind_is_not_judged(later, bundle):
    def stated(unit, factor):
        numbers = {**later.numbers, "tilt1": factor * later.column("tilt1")}
        return Table(later.time_s, numbers, units={**later.units, "tilt1": unit})

    usual, converted = (assess(table, bundle).table for table in (later, stated("mrad", 1000)))
    np.testing.assert_allclose(converted.column("tilt1_residual"), usual.column("tilt1_residual"), atol=1e-10)
    with pytest.raises(InputError, match=r"tilt1 is in kN, .* trained on rad"):
        assess(stated("kN", 1), bundle)
    on_gateway = Judge(bundle, AlarmSettings()).judge(stated("kN", 1))
    assert [(one.channel, one.reason) for one in on_gateway.not_judged] == [
        ("tilt1", "its unit is not the bundle's")
    ]


@pytest.mark.parametrize("by", [-0.01, 0.01])
def test_wild_rows_as_an_outage_ends_raise_nothing_even_against_an_open_change(later, bundle, by):
    table = shifted(later, "tilt1", 1e-3, Period(day(245)))
    table = shifted(table, "tilt1", by, Period(day(280), day(280) + 2.5 * HOUR_S))
    (incident,) = assess(table.rows((table.time_s < day(260)) | (table.time_s >= day(280))), bundle).incidents
    assert incident.size == pytest.approx(1e-3, rel=0.1)

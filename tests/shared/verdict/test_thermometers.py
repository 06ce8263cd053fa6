from dataclasses import replace

import pytest

from spanpulse.settings.alarms import AlarmSettings
from spanpulse.times import DAY_S, HOUR_S, Period
from spanpulse.verdict import Judge, assess
from spanpulse.verdict.detection.thermometers import Jump, ThermometerState
from spanpulse_models.training import train
from support.service import SMALL_BRIDGE, SPRING_S
from support.verdicts import changes, dropped, shifted

STEP_S = SPRING_S + 59 * DAY_S


@pytest.fixture(scope="module")
def small():
    table = replace(SMALL_BRIDGE, tiltmeters=2).history(SPRING_S, 70)
    return table, train(table, Period(end_s=SPRING_S + 54 * DAY_S)).bundle


@pytest.mark.parametrize("hour", [0, 9, 18])
@pytest.mark.parametrize("degrees", [5, -5])
def test_a_step_of_a_thermometer_is_the_instruments_even_against_the_days_trend(small, degrees, hour):
    (table, bundle), start_s = small, STEP_S + hour * HOUR_S
    (incident,) = assess(shifted(table, "temperature", degrees, Period(start_s)), bundle).incidents
    assert (incident.kind, incident.channels, incident.onset_s) == ("instrument", ("temperature",), start_s)


@pytest.mark.parametrize("degrees", [5, -5, 8, -8])
@pytest.mark.parametrize(
    ("modes", "share"), [(["f1", "f2", "f3"], 0.02), (["f1", "f2", "f3"], 0.05), (["f2"], 0.02)]
)
def test_a_jump_does_not_excuse_damage_that_comes_with_it(small, modes, share, degrees):
    table, bundle = small
    table = dropped(shifted(table, "temperature", degrees, Period(STEP_S)), modes, share, STEP_S)
    assert changes(assess(table, bundle))[0].raised_s < STEP_S + DAY_S


def test_a_restart_after_the_jump_blames_the_thermometer_alike(small):
    table, bundle = small
    table, judge = shifted(table, "temperature", 5, Period(STEP_S)), Judge(bundle, AlarmSettings())
    judge.judge(table.during(Period(end_s=STEP_S + 1)))
    past = table.during(Period(STEP_S - bundle.lookback_s, STEP_S + 1))
    judge = Judge(bundle, AlarmSettings(), memory=judge.memory(), past=past)
    assert judge.judge(table.during(Period(STEP_S + 1))).incidents == assess(table, bundle).incidents


@pytest.mark.parametrize("hours", [1, 5])
def test_a_thermometer_is_not_blamed_for_coming_back_from_a_glitch(small, hours):
    table, bundle = small
    back_s = STEP_S + hours * HOUR_S
    table = shifted(shifted(table, "temperature", -12, Period(STEP_S)), "temperature", 17, Period(back_s))
    table = shifted(table, "temperature", -2.5, Period(back_s + HOUR_S))
    table = shifted(table, "temperature", -2.5, Period(back_s + 2 * HOUR_S))
    assessment = assess(table, bundle)
    assert assessment.incidents == []
    assert assessment.state == "normal"


def test_an_absurd_jump_is_blamed_though_an_opposite_one_came_long_before():
    state = ThermometerState(suspect=Jump("temperature", STEP_S - 5 * DAY_S, -14))
    state.note(Jump("temperature", STEP_S, 17), absurd=True)
    assert list(state.blamed) == ["temperature"]

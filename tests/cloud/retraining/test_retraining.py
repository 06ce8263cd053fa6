"""The whole loop over months and years of a simulated bridge."""

from dataclasses import replace

import numpy as np
import pytest

from spanpulse.exchange.orders import Rebaseline
from spanpulse.incidents import IncidentKind
from spanpulse.observation import Fault
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.simulator import START_S, Climate, Damage
from spanpulse.times import DAY_S, HOUR_S, YEAR_S, Period
from spanpulse_cloud.retraining import gate, unaccepted
from spanpulse_cloud.retraining.healthy import measured, only_healthy
from spanpulse_cloud.retraining.training_rows import training_rows
from spanpulse_models.training import train
from support.gateway import incident
from support.service import SMALL_BRIDGE, SPRING_S, Loop, history_of, quick_site

MODES = SMALL_BRIDGE.mode_names
STEP_S = 3 * HOUR_S


def tiring(per_year, start_s=START_S):
    fatigue = Damage(start_s, dict.fromkeys(range(3), 10 * per_year), ramp_s=10 * YEAR_S)
    return replace(SMALL_BRIDGE, damage=(fatigue,))


def monthly(folder, bridge, days):
    site = quick_site(folder, training={"model": "auto"}, analysis={"every": "3h"})
    return Loop(site, history_of(bridge, START_S, days, STEP_S)).run(days, step_days=30, until_change=True)


@pytest.mark.parametrize(("per_year", "within_days"), [(0.025, 390), (0.005, 960)])
def test_fatigue_ends_in_an_incident_under_monthly_retraining(tmp_path, per_year, within_days):
    loop = monthly(tmp_path, tiring(per_year), within_days)
    assert loop.bundle.manifest.version > 2
    assert [change.size < 0 for change in loop.changes] == [True]
    assert "is open" in loop.serve().reason


def test_a_healthy_bridge_that_starts_in_winter_gains_its_summer_and_stays_quiet(tmp_path):
    loop = monthly(tmp_path, SMALL_BRIDGE, 420)
    temperature = loop.history.column("sim_temperature")
    assert not loop.incidents
    assert (
        loop.bundle.manifest.ranges["sim_temperature"][1] == temperature.max() > temperature[:480].max() + 10
    )
    assert loop.states.count("normal") > 0.9 * len(loop.states)


def test_later_years_teach_only_new_weather_and_at_the_approved_level():
    mild = replace(tiring(0.02, START_S + YEAR_S), climate=Climate(mean=20))
    hotter = replace(mild, climate=Climate(mean=24))
    heat_s = START_S + 560 * DAY_S
    table = history_of(mild, START_S, 700, STEP_S)
    wave, other = (
        Period(heat_s, heat_s + 20 * DAY_S).contains(table.time_s),
        history_of(hotter, START_S, 700, STEP_S),
    )
    table = table.with_numbers(
        {name: np.where(wave, other.column(name), one) for name, one in table.numbers.items()}
    )
    first_year = train(table, Period(end_s=START_S + YEAR_S)).bundle

    taught = training_rows(table, MODES, first_year).column("f1")
    later = table.time_s >= START_S + YEAR_S
    np.testing.assert_array_equal(taught[~later], table.column("f1")[~later])
    assert np.isfinite(taught[wave]).mean() > 0.6 > 0.4 > np.isfinite(taught[later]).mean()
    healthy = replace(hotter, damage=()).frequencies(table.time_s[wave])[:, 0]
    assert np.nanmedian(table.column("f1")[wave] / healthy - 1) < -0.01
    assert abs(np.nanmedian(taught[wave] / healthy - 1)) < 0.002


def test_incidents_faults_and_works_are_left_out():
    table = history_of(replace(SMALL_BRIDGE, missing=0), SPRING_S, 20)
    day = (table.time_s - SPRING_S) // DAY_S
    table = replace(table, texts={"f3_fault": np.where(day == 1, str(Fault.NOISY), "").astype(object)})

    def days(first, last):
        return SPRING_S + first * DAY_S, SPRING_S + (last + 1) * DAY_S - 1

    change = incident(days(5, 6)[0], closed_s=days(5, 6)[1])
    fault = incident(days(9, 9)[0], closed_s=days(9, 9)[1], kind=IncidentKind.INSTRUMENT, channels=("f2",))
    healthy = only_healthy(
        measured(table, list(table.numbers)), MODES, [change, fault], [Period(*days(15, 15))]
    )
    blank = {name: set(day[np.isnan(column)]) for name, column in healthy.numbers.items()}
    everywhere = {4, 5, 6, 15}
    assert blank == {
        "f1": everywhere,
        "f2": everywhere | {9},
        "f3": everywhere | {1},
        "sim_temperature": set(),
    }


def test_a_passing_incident_is_left_out_of_the_reference_and_of_a_new_baseline():
    table = history_of(replace(SMALL_BRIDGE, missing=0), SPRING_S, 20)
    passing = incident(SPRING_S + 10 * DAY_S, closed_s=SPRING_S + 12 * DAY_S - 1)
    order = Rebaseline(id="a", time_s=SPRING_S + DAY_S, seen_s=table.time_s[-1])
    healthy = only_healthy(table, MODES, unaccepted([passing], [order]), [], table.time_s[-1])
    assert set((table.time_s[np.isnan(healthy.column("f1"))] - SPRING_S) // DAY_S) == {9, 10, 11}


def test_each_closed_change_is_taken_out_while_the_season_moves_on():
    days_s = [SPRING_S + days * DAY_S for days in (20, 50)]
    bridge = replace(SMALL_BRIDGE, damage=tuple(Damage(time_s, {1: 0.02}) for time_s in days_s))
    table = history_of(bridge, SPRING_S, 80)
    current = train(table, Period(end_s=days_s[0] - 1), model="linear").bundle
    taught = training_rows(table, MODES, current, days_s).column("f2")
    errors = taught / SMALL_BRIDGE.frequencies(table.time_s)[:, 1] - 1
    assert np.abs(np.nanmedian(errors.reshape(8, -1), axis=1)).max() < 0.004


@pytest.fixture(scope="module")
def spring():
    table = history_of(SMALL_BRIDGE, SPRING_S, 100)
    return table, train(table, Period(end_s=SPRING_S + 40 * DAY_S), model="linear").bundle


def candidate_from(table, spoil):
    table = table.with_numbers({"f2": spoil(table.column("f2"), (table.time_s - SPRING_S) / DAY_S)})
    baseline, reference = Period(end_s=SPRING_S + 90 * DAY_S), Period(end_s=SPRING_S + 40 * DAY_S)
    return train(table, baseline, model="linear", reference=reference, drivers=None).bundle


HELD_OUT = Period(SPRING_S + 90 * DAY_S, SPRING_S + 100 * DAY_S)


def test_the_gate_passes_a_longer_healthy_baseline(spring):
    table, current = spring
    candidate = candidate_from(table, lambda f, day: f)
    assert not gate.moved_level(candidate, MODES, AlarmSettings())
    assert not gate.less_sensitive(candidate, current, MODES, table, HELD_OUT)
    assert not gate.no_better(candidate, current, table, HELD_OUT)
    assert gate.no_better(current, candidate, table, HELD_OUT)


def test_the_gate_refuses_a_candidate_that_has_learned_an_unnoticed_change(spring):
    table, current = spring
    candidate = candidate_from(table, lambda f, day: f * np.where(day > 45, 0.98, 1))
    assert "f2" in gate.less_sensitive(candidate, current, MODES, table, HELD_OUT)


def test_the_gate_refuses_a_candidate_that_has_learned_a_slow_decline():
    table = history_of(tiring(0.025, SPRING_S), SPRING_S, 365, STEP_S)
    candidate = train(
        table, Period(), model="linear", reference=Period(SPRING_S, SPRING_S + 60 * DAY_S)
    ).bundle
    assert "lasting change in f1 for normal" in gate.moved_level(candidate, MODES, AlarmSettings())

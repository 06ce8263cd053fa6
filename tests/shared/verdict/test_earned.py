"""``normal`` means that we looked, and would have seen a change of the size that we state."""

import numpy as np
import pytest

from spanpulse.settings.alarms import AlarmSettings, FixedLimit
from spanpulse.simulator import CHILLON_MODES, Bridge, Climate, mishaps
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, Period
from spanpulse.verdict import assess
from spanpulse_models.training import train
from support import field
from support.verdicts import changes, day, dropped


def states(assessment, period):
    return set(assessment.table.during(period).text("state"))


def not_judged(assessment):
    return {one.channel for one in assessment.not_judged}


def renamed_by_the_tracker(table, share, start_s):
    """Mode 4 falls so far that the tracker takes it for a new one."""
    after, values = table.time_s >= start_s, table.column("f4")
    return table.with_numbers(
        {"f4": np.where(after, np.nan, values), "f9": np.where(after, values * (1 - share), np.nan)}
    )


@pytest.mark.parametrize("limits", [(), (FixedLimit(channel="f4", low=3.4),)])
def test_a_regular_mode_that_vanishes_is_the_structures_incident_within_hours(later, bundle, limits):
    table = renamed_by_the_tracker(later, 0.2, day(260)).during(Period(end_s=day(275)))
    assessment = assess(table, bundle, AlarmSettings(limits=limits))
    first = changes(assessment)[0]
    assert first.channels[0] == "f4"
    assert 0 <= first.raised_s - day(260) <= 12 * HOUR_S
    assert states(assessment, Period(first.raised_s)) == {"alarm"}
    assert "f9" in not_judged(assessment)


def test_no_larger_damage_is_caught_later_than_a_smaller_one(later, bundle):
    table = later.during(Period(end_s=day(252)))
    damaged = [dropped(table, ["f4"], share, day(250)) for share in (0.02, 0.05, 0.1, 0.2, 0.35, 0.5)]
    raised_s = [changes(assess(one, bundle))[0].raised_s for one in damaged]
    assert raised_s == sorted(raised_s, reverse=True)


def test_a_thermometer_that_turns_to_fahrenheit_hides_no_damage():
    table = Bridge(5, CHILLON_MODES[:1], Climate(mean=20, yearly=6), missing=0).history(day(0), 210)
    bundle = train(table, Period(end_s=day(180))).bundle
    celsius = table.column("temperature")
    table = table.with_numbers(
        {"temperature": np.where(table.time_s < day(200), celsius, 32 + 1.8 * celsius)}
    )
    assessment = assess(dropped(table, ["f1"], 0.04, day(203)), bundle)
    assert "normal" not in states(assessment, Period(day(200) + 6 * HOUR_S))
    (change,) = changes(assessment)
    assert day(203) <= change.raised_s <= day(204)


def test_a_thermometer_that_reads_484_degrees_through_the_baseline_is_not_believed(data):
    table = field.record(data, "bridge-ms")
    bundle = train(table, Period.parse("..2026-01-16")).bundle
    assessment = assess(table.during(Period.parse("..2026-01-28")), bundle)
    assert "normal" not in states(assessment, Period.parse("2026-01-17..")) or "temp_air" in not_judged(
        assessment
    )
    assert states(assess(table, bundle), Period.parse("2026-01-30..2026-02-02")) == {"alarm"}


@pytest.mark.parametrize("rows", [2, 6])
def test_two_short_visits_are_normal_only_under_a_claim_that_holds(history, bundle, rows):
    modes = ["f1", "f2", "f3", "f4"]
    visits = [
        (history.time_s >= day(first)) & (history.time_s < day(first) + rows * HOUR_S) for first in (270, 300)
    ]
    table = dropped(history, modes, 0.05, day(250)).rows((history.time_s < day(241)) | np.any(visits, axis=0))
    assessment = assess(table, bundle)
    assert assessment.table.text("state")[-1] != "normal"
    assert changes(assessment) or rows == 2


@pytest.mark.parametrize(
    ("seed", "first", "days"), [(0, 150, 0.4), (1, 150, 0.4), (2, 100, 2), (3, 250, 0.3)]
)
def test_a_second_visit_is_normal_only_if_the_drop_is_less_than_what_is_said_to_be_detectable(
    seed, first, days
):
    bridge = Bridge(seed)
    table = Table.concatenate([bridge.history(day(start), days, 600) for start in (first, first + 30)])
    bundle = train(table, Period(end_s=day(first + days))).bundle
    assessment = assess(dropped(table, bridge.mode_names, 0.05, day(first + 15)), bundle)
    if assessment.table.text("state")[-1] == "normal":
        claimed = [
            assessment.detectable[name].day / np.nanmedian(table.column(name)) for name in bridge.mode_names
        ]
        assert min(claimed) > 0.05


def test_thermometers_that_are_dead_for_77_days_are_never_normal(history, bundle):
    outage = Period(day(250), day(327))
    table = mishaps.stuck(history, "temperature", outage, np.nan).during(Period(day(225), outage.end_s))
    assessment = assess(table, bundle)
    assert states(assessment, Period(day(251))) == {"instrument"}
    assert changes(assessment) == []
    before, after = (assessment.table.during(Period(day(n), day(n + 1))) for n in (248, 325))
    assert np.nanmedian(after.column("tilt1_detectable")) >= np.nanmedian(before.column("tilt1_detectable"))


def test_a_gauge_at_zero_for_seven_weeks_is_faulty(data):
    table = field.record(data, "weekly-dam").during(Period.parse("2008-01-01..2013-04-10"))
    assessment = assess(table, train(table, Period.parse("..2010-12-31")).bundle)
    assert states(assessment, Period.parse("2013-03-10..")) == {"instrument"}
    assert [(one.kind, one.channels) for one in assessment.incidents] == [("instrument", ("Disp06",))]
    assert "Disp06" in not_judged(assessment)


def test_the_detectable_size_grows_after_a_long_gap_in_a_drifting_gauge(data):
    table = field.record(data, "bridge-lgy")
    judged = assess(table, train(table, Period(end_s=table.time_s[0] + 30 * DAY_S)).bundle).table
    judged = judged.rows(np.isfinite(judged.column("tilt_01DQJ1y_detectable")))
    after_outage = np.argmax(np.diff(judged.time_s)) + 1
    before, after = judged.column("tilt_01DQJ1y_detectable")[[after_outage - 1, after_outage]]
    assert after > before or judged.text("state")[after_outage] == "unverified"


def test_a_mode_that_a_third_of_the_windows_lack_can_vanish_too(history):
    lacking = np.random.default_rng(0).random(len(history)) < 0.3
    table = history.with_numbers({"f4": np.where(lacking, np.nan, history.column("f4"))})
    bundle = train(table, Period(day(180), day(240))).bundle
    table = renamed_by_the_tracker(table, 0.2, day(260)).during(Period(day(225), day(265)))
    (incident,) = assess(table, bundle).incidents
    assert day(260) < incident.raised_s < day(261.5)

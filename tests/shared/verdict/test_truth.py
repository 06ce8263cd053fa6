"""What an incident, a notice and a trend say is so."""

import json

import numpy as np
import pytest

from spanpulse.channels import Channel
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.settings.channels import ChannelSettings
from spanpulse.simulator import Bridge, Gauge, field_bridge, mishaps, random_bridge
from spanpulse.times import DAY_S, HOUR_S, YEAR_S, Period, parse_time
from spanpulse.verdict import Judge, assess
from spanpulse_models.training import train
from support import field
from support.exact import exact_bundle, exact_table
from support.verdicts import changes, day, dropped, moved, shifted


@pytest.fixture(scope="module")
def crackmeters(data):
    table = field.record(data, "crackmeters")
    return table, train(table, Period(end_s=table.time_s[0] + 30 * DAY_S)).bundle


@pytest.fixture(scope="module")
def creeping():
    """A crack that opens by 0.2 mm a year, read every six hours for two years."""
    crack = Gauge(
        Channel("joint", "crack", "mm"), per_degree=0.005, creep_per_year=0.2, walk=0.0005, scatter=0.003
    )
    table = Bridge(modes=(), gauges=(crack,)).history(day(0), 730, 6 * HOUR_S)
    return table, train(table, Period(end_s=day(365))).bundle


@pytest.mark.parametrize("days_apart", [2, 12])
def test_the_latest_incident_gives_the_whole_change_after_two_stages(later, bundle, days_apart):
    table = dropped(dropped(later, ["f2"], 0.06, day(260)), ["f2"], 0.04, day(260 + days_apart))
    latest = changes(assess(table, bundle))[-1]
    assert latest.size / 1.54 == pytest.approx(0.94 * 0.96 - 1, abs=0.005)
    assert latest.closed_s is None


def test_an_open_incident_hides_no_larger_one(crackmeters):
    table, bundle = crackmeters
    step_s = parse_time("2025-03-18T12:00")
    earlier = moved(table, "crack7", 15, step_s - 2 * DAY_S)
    for one in (table, earlier):
        latest = changes(assess(one.during(Period(end_s=step_s + DAY_S)), bundle))[-1]
        assert latest.channels[0] == "crack3"
        assert step_s <= latest.raised_s <= step_s + 6 * HOUR_S
        assert 55 < latest.size < 95


def test_an_incident_closes_when_its_change_has_gone(crackmeters):
    table, bundle = crackmeters
    assessment = assess(table.during(Period.parse("..2025-04-12")), bundle)
    (incident,) = [one for one in changes(assessment) if one.onset_s == parse_time("2025-03-18T12:00")]
    assert incident.closed_s is not None
    assert incident.closed_s > parse_time("2025-04-05")


@pytest.mark.parametrize("ramp_days", [0, 10])
def test_one_sensors_change_is_not_blamed_on_its_neighbours(data, ramp_days):
    table = field.record(data, "bridge-gxs")
    start_s = table.time_s[0] + 31 * DAY_S
    bundle = train(table, Period(end_s=start_s - DAY_S)).bundle
    assessment = assess(moved(table, "strain_01LYB2", 200, start_s, ramp_days * DAY_S), bundle)
    assert {one.channels for one in assessment.incidents} == {("strain_01LYB2",)}


@pytest.mark.parametrize(("seed", "degrees"), [(1, 5), (2, -5), (3, 5), (4, -5)])
def test_a_thermometers_step_in_winter_is_the_instruments(seed, degrees):
    table = random_bridge(seed).history(day(0), 395)
    bundle = train(table, Period(end_s=day(365))).bundle
    table = shifted(table, "temperature", degrees, Period(day(375) + 5 * seed * HOUR_S)).during(
        Period(day(340))
    )
    assert [(one.kind, one.channels[0]) for one in assess(table, bundle).incidents] == [
        ("instrument", "temperature")
    ]


def test_a_certain_step_below_the_least_change_is_a_notice_unless_the_site_asks_for_less():
    table = field_bridge(1, 1, modes=()).history(day(100), 70)
    baseline, table = Period(end_s=day(160)), moved(table, "crack_1", 0.07, day(165))
    assessment = assess(table, train(table, baseline).bundle)
    assert assessment.incidents == []
    assert any(one.channels[0] == "crack_1" and one.raised_s >= day(165) for one in assessment.notices)
    assert assessment.table.text("state")[-1] == "normal"
    strict = table.described([ChannelSettings(name="crack_1", least_change=0.03)])
    assert [one.channels[0] for one in changes(assess(strict, train(strict, baseline).bundle))] == ["crack_1"]


def test_a_trend_has_its_rate_and_the_time_at_which_it_reaches_its_limit(creeping):
    assessment = assess(*creeping)
    (trend,) = assessment.trends
    assert trend.per_year == pytest.approx(0.2, abs=min(3 * trend.per_year_std, 0.04))
    assert not trend.speeding_up
    assert abs(trend.limit) == pytest.approx(0.5)
    assert trend.limit_s == pytest.approx(day(730) + (0.5 - trend.total) / 0.2 * YEAR_S, abs=0.3 * YEAR_S)
    assert (assessment.incidents, {one.channels for one in assessment.notices}) == ([], {("joint",)})


@pytest.mark.parametrize(
    ("prior", "last", "too_early"), [(1e-3, 12, True), (1e-3, 340, False), (10, 12, False)]
)
def test_it_is_too_early_for_a_trend_while_the_first_year_adds_little_to_its_prior(prior, last, too_early):
    states = {"prior": (0.05, prior, 0, 0, 0, 0, 1, 1, 0, 0)}
    bundle = exact_bundle("g1", step_s=DAY_S, stream=states)
    (trend,) = assess(exact_table("g1", last, step_s=DAY_S), bundle).trends
    assert trend.too_early is too_early


def test_a_trend_that_speeds_up_says_so(creeping):
    table, bundle = creeping
    assert assess(moved(table, "joint", 0.3, day(500), 230 * DAY_S), bundle).trends[0].speeding_up


@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: mishaps.stuck(table, "joint", Period(day(600), day(690)), 0.0),
        lambda table: mishaps.stuck(table, "temperature", Period(day(600), day(690)), -258.0),
        lambda table: moved(table, "joint", 0.3, day(600)),
    ],
    ids=["a stuck gauge", "a broken thermometer", "a step"],
)
def test_faulty_rows_and_steps_stay_out_of_the_trend(creeping, spoil):
    table, bundle = creeping
    assert assess(spoil(table), bundle).trends[0].per_year == pytest.approx(0.2, abs=0.04)


def test_a_houses_opening_crack_is_noticed_with_its_rate(data):
    """The readings rise by 0.29 mm a year; the outer crack only follows the seasons."""
    table = field.record(data, "house-2023")
    assessment = assess(table, train(table, Period.parse("..2024-11-30")).bundle)
    assert {one.channels[0] for one in assessment.notices} == {"crack_office"}
    rates = {trend.channel: trend.per_year for trend in assessment.trends}
    assert rates["crack_office"] == pytest.approx(0.29, abs=0.07)
    assert np.isin(assessment.table.text("state"), ["learning", "normal", "alarm"]).all()


def test_a_clean_ramp_that_is_found_piece_by_piece_is_a_trend(history, bundle):
    table = moved(history, "tilt1", 7e-4, day(305), 55 * DAY_S)
    (trend,) = [one for one in assess(table, bundle).trends if one.channel == "tilt1"]
    assert trend.per_year == pytest.approx(7e-4 * 365 / 55, rel=0.15)
    assert trend.limit_s is not None


def test_a_step_within_an_outage_is_an_incident(data):
    table = field.record(data, "bridge-lgy")
    bundle = train(table, Period(end_s=table.time_s[0] + 14 * DAY_S)).bundle
    (incident,) = assess(moved(table, "disp_01LLX2", 2, parse_time("2026-02-26")), bundle).incidents
    assert (incident.channels, incident.size) == (("disp_01LLX2",), pytest.approx(2, abs=0.3))
    assert incident.raised_s < parse_time("2026-03-05")


@pytest.mark.parametrize(("channel", "size", "days"), [("tilt_01DQJ1x", 0.06, 6), ("strain_01LYB1", 60, 10)])
def test_a_change_that_goes_back_gradually_is_one_incident_that_closes(data, channel, size, days):
    table, start_s = field.record(data, "bridge-lgy"), parse_time("2026-01-30T10:00")
    bundle = train(table, Period(end_s=table.time_s[0] + 14 * DAY_S)).bundle
    table = moved(moved(table, channel, size, start_s), channel, -size, start_s + 2 * DAY_S, days * DAY_S)
    (incident,) = assess(table, bundle).incidents
    assert incident.closed_s < start_s + (days + 5) * DAY_S
    assert incident.size == pytest.approx(size, rel=0.2)


def test_a_dip_of_a_frequency_that_fades_does_not_stay_in_alarm(history, bundle):
    dip = (
        0.013
        * np.exp(-np.maximum(history.time_s - day(260), 0) / (30 * HOUR_S))
        * (history.time_s >= day(260))
    )
    assessment = assess(history.with_numbers({"f1": history.column("f1") * (1 - dip)}), bundle)
    assert "alarm" not in assessment.table.during(Period(day(268))).text("state")
    assert abs(assessment.trends[0].total) < 0.003 * 1.17


def test_a_ramp_that_stops_pages_once_and_leaves_no_trend(history, bundle):
    assessment = assess(moved(history, "tilt1", 5e-3, day(260), 20 * DAY_S), bundle)
    (incident,) = assessment.incidents
    (trend,) = [one for one in assessment.trends if one.channel == "tilt1"]
    assert incident.size == pytest.approx(5e-3, rel=0.05)
    assert abs(trend.per_year) < 3e-4


def test_the_memory_can_be_stored_while_a_real_gauge_moves(data):
    table = field.record(data, "bridge-lgy")
    judge = Judge(train(table, Period(end_s=table.time_s[0] + 7 * DAY_S)).bundle, AlarmSettings())
    judge.judge(moved(table, "strain_01LYB1", 200, table.time_s[0] + 20 * DAY_S, 14 * DAY_S))
    assert json.loads(json.dumps(judge.memory())) == judge.memory()

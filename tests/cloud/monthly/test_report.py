import json
from dataclasses import replace

import numpy as np
import pytest

from spanpulse.columns import TOTAL_CHANGE
from spanpulse.errors import InputError
from spanpulse.exchange.logbook import Entry
from spanpulse.exchange.messages import EventReport, JudgedObservation
from spanpulse.history.journal import JournalHistory
from spanpulse.incidents import IncidentKind, State
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.simulator import Damage
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period, parse_time
from spanpulse.verdict import Judge
from spanpulse_cloud.monthly import review_month
from spanpulse_cloud.monthly.compensation import judged_again
from spanpulse_cloud.monthly.page import report_page
from spanpulse_cloud.pages.channel_figures import Plotted
from spanpulse_cloud.publishing import bundle_path
from spanpulse_cloud.retraining import Renamings
from spanpulse_cloud.service.decisions import acknowledge
from spanpulse_models.training import train
from support.commands import refusal, run
from support.gateway import incident
from support.service import AWKWARD_NAME, SMALL_BRIDGE, SPRING_S, Loop, commit, history_of, quick_site

NOTE = "<script>alert(1)</script> bearing seized"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """From 20 April. Silent for 20 days of June and 3 of July; f2 falls by 3 % on 20 July."""
    bridge = replace(SMALL_BRIDGE, damage=(Damage(parse_time("2024-07-20"), {1: 0.03}),))
    table = history_of(bridge, SPRING_S, 102)
    for silence in ("2024-06-05..2024-06-24", "2024-07-05..2024-07-07"):
        table = table.rows(~Period.parse(silence).contains(table.time_s))
    loop = Loop(quick_site(tmp_path_factory.mktemp("site"), structure={"name": AWKWARD_NAME}), table).run(102)
    commit(loop.site, [EventReport(parse_time("2024-07-19T23:00"), {"sim_a2": 1.5}, file="event.npz")])
    acknowledge(loop.site, None, by="Duty engineer", note=NOTE)
    return loop.site


def test_each_month_has_its_own_verdict(site):
    months = [review_month(site, name) for name in ("2024-04", "2024-05", "last", None)]
    assert [(month.name, month.state) for month in months] == [
        ("2024-04", "learning"),
        ("2024-05", "normal"),
        ("2024-06", "silent"),
        ("2024-07", "alarm"),
    ]
    assert [month.availability for month in months] == pytest.approx([1, 1, 1 / 3, 0.9], abs=1e-3)
    assert months[2].longest_silence_s == 20 * DAY_S


def test_the_page(site, tmp_path, inspect_page):
    page = tmp_path / "monthly.html"
    document = json.loads(run("spanpulse", "report", site.path, "-o", page, "--json").stdout)
    assert [incident["channels"][0] for incident in document["incidents"]] == ["f2"]
    assert sum(bundle["rows"] for bundle in document["bundles"]) == 27 * 24
    assert all(
        0.1 < trend["detectable_in_month"] < trend["detectable_in_day"] < 2 for trend in document["trends"]
    )
    text = inspect_page(page)
    for wanted in (AWKWARD_NAME, NOTE, "is still open", "90.0 %", "Detectable quickly", "The bundle behind"):
        assert wanted in text


def test_a_compensated_trend_is_the_true_one():
    table = history_of(replace(SMALL_BRIDGE, ageing_per_year=0.002), SPRING_S, 1460, DAY_S / 4)
    bundle = train(table, Period(end_s=SPRING_S + 365 * DAY_S), model="linear").bundle
    span = Period(end_s=SPRING_S + 1310 * DAY_S)
    trends = judged_again(bundle, table, span, AlarmSettings()).assessment.trends
    rates = [
        trend.per_year / mode.frequency_hz for trend, mode in zip(trends, SMALL_BRIDGE.modes, strict=True)
    ]
    assert rates == pytest.approx([-0.002] * 3, abs=0.0004)


def test_report_assess_and_trends_give_the_same_trends(site, tmp_path):
    def trends(*arguments):
        return json.loads(run("spanpulse", *arguments, "--json").stdout)["trends"]

    table, bundle = tmp_path / "history.csv", bundle_path(site, review_month(site).bundle.manifest.version)
    run("spanpulse", "export", site.path, "-o", table)
    assessed = trends("assess", table, "--bundle", bundle)
    assert len(assessed) == 3
    assert trends("trends", table, "--bundle", bundle) == assessed
    for reported, one, mode in zip(trends("report", site.path), assessed, SMALL_BRIDGE.modes, strict=True):
        for key in ("per_year", "per_year_std", "total"):
            assert reported[key] == pytest.approx(100 * one[key] / mode.frequency_hz, rel=0.02)


def test_stored_trends_are_read_and_a_month_without_any_is_judged_again(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Judge, "judge", None)
        stored = review_month(site).compensated
    monkeypatch.setattr(JournalHistory, "reports", lambda *_: [])
    again = review_month(site).compensated
    assert stored.was_stored and not again.was_stored and len(stored.history) < len(again.history)
    for one in (stored, again):
        level = SMALL_BRIDGE.modes[1].frequency_hz
        plotted = Plotted.of(one.history, one.assessment, one.manifest).during(Period("2024-07-22"))
        for change in (one.last_change("f2"), np.nanmedian(plotted.derived("f2", TOTAL_CHANGE))):
            assert change / level == pytest.approx(-0.03, abs=0.004)


def test_stored_changes_follow_a_renamed_channel():
    entry = Entry(kind="renamed", time_s=1.5, by="me", action="", channels=("old",), new_name="new")
    columns = {"old": [1, np.nan], "new": [np.nan, 2]}
    numbers = {name + end: np.array(values) for name, values in columns.items() for end in ("", TOTAL_CHANGE)}
    table = Renamings([entry]).table(Table(np.array([1.0, 2.0]), numbers))
    assert table.column("new" + TOTAL_CHANGE).tolist() == [1, 2]


def test_bad_requests(site):
    assert "input of this command" in refusal("spanpulse", "report", site.path, "-o", site.path)
    for month, cause in (
        ("March", "not a month"),
        ("2023-01", "history runs from"),
        ("2024-09", "history runs"),
    ):
        with pytest.raises(InputError, match=cause):
            review_month(site, month)


@pytest.mark.parametrize(("values", "state"), [({}, "unverified"), ({"score": 0.3}, "instrument")])
def test_a_month_with_dead_sensors_has_no_verdict(tmp_path, values, state):
    site, start_s = quick_site(tmp_path), parse_time("2024-03-01")
    rows = [JudgedObservation(start_s + 3600 * hour, State.INSTRUMENT, values) for hour in range(600)]
    commit(site, [*rows, incident(start_s, kind=IncidentKind.INSTRUMENT)])
    assert review_month(site).state == state


def test_a_month_with_a_notice_does_not_say_that_nothing_changed(tmp_path):
    site, start_s = quick_site(tmp_path), parse_time("2024-03-01")
    commit(site, [JudgedObservation(start_s + 3600 * hour, State.NORMAL) for hour in range(48)])
    assert review_month(site).headline == "No change was found."
    commit(site, [incident(start_s, kind=IncidentKind.NOTICE, channels=("pier",))])
    assert review_month(site).headline == "Only a small change was found, in pier."


def test_a_month_with_no_observation_is_silent(tmp_path):
    site = quick_site(tmp_path, sensor={"name": "deck", "driver": "adxl355"})
    commit(site, [JudgedObservation(parse_time("2024-03-01"), State.NORMAL)])
    month = review_month(site, "last")
    assert (month.state, month.availability) == ("silent", 0)
    report_page(month).write(tmp_path / "month.html")


def test_the_last_day_shows_a_change_of_two_days_ago(tmp_path):
    bridge = replace(SMALL_BRIDGE, damage=(Damage(SPRING_S + 22 * DAY_S, {1: 0.03}),))
    loop = Loop(quick_site(tmp_path), history_of(bridge, SPRING_S, 24)).run(24)
    trends = json.loads(run("spanpulse", "report", loop.site.path, "--json").stdout)["trends"]
    assert [trend["last_day"] for trend in trends] == pytest.approx([0, -3, 0], abs=0.4)

"""The owner's report tells of its own month, and hides no step that a person has accepted."""

import json
from dataclasses import replace

import pytest

from spanpulse.exchange.logbook import Cause
from spanpulse.exchange.messages import JudgedObservation, VerdictReport
from spanpulse.incidents import NotJudged, State
from spanpulse.simulator import Damage
from spanpulse.times import DAY_S, HOUR_S, Period, parse_time
from spanpulse_cloud.monthly import review_month
from spanpulse_cloud.monthly.page import present, report_page
from spanpulse_cloud.service.decisions import acknowledge, add_note, close, mark_works, rebaseline
from support.commands import run
from support.gateway import incident
from support.service import SMALL_BRIDGE, SPRING_S, Loop, commit, history_of, quick_site

MARCH_S = parse_time("2024-03-01")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """f2 falls by 4 % on 25 May. On 7 June that is accepted, from 26 May on."""
    bridge = replace(SMALL_BRIDGE, damage=(Damage(parse_time("2024-05-25"), {1: 0.04}),))
    loop = Loop(quick_site(tmp_path_factory.mktemp("site")), history_of(bridge, SPRING_S, 84)).run(48)
    acknowledge(loop.site, None, by="On call")
    rebaseline(
        loop.site, by="Engineer", note="New bearing", since_s=parse_time("2024-05-26"), channels=["f2"]
    )
    mark_works(loop.site, Period.parse("2024-06-28..2024-07-02"), by="Engineer", note="Painting")
    add_note(loop.site, by="Engineer", note="<b>Flood</b>", since_s=parse_time("2024-07-05"))
    return loop.run(36).site


def test_a_past_month_says_nothing_of_what_came_later(site, tmp_path, inspect_page):
    may = review_month(site, "2024-05")
    assert may.headline.startswith("A change was found, and was still open at the month's end.")
    assert present(may) == "The state of its last observation was alarm."
    report_page(may).write(page := tmp_path / "may.html")
    text = inspect_page(page)
    assert "Nobody had acknowledged it" in text and "Closed" not in text and "time of writing" not in text
    assert review_month(site, "2024-06").headline == "A change was found, and has been closed."


def test_an_accepted_step_stays_in_every_later_report(site, tmp_path, inspect_page):
    page = tmp_path / "july.html"
    july = json.loads(run("spanpulse", "report", site.path, "-o", page, "--json").stdout)
    assert (july["month"], july["state"]) == ("2024-07", "normal")
    (baseline,) = july["new_baselines"]
    assert baseline["steps"]["f2"] == pytest.approx(-0.04 * 1.54, rel=0.1)
    assert [entry["note"] for entry in july["logbook"]] == ["Painting", "<b>Flood</b>"]
    text = inspect_page(page)
    assert "New bearing" in text and "<b>Flood</b>" in text and "f2 -" in text


def test_an_incident_is_closed_once_a_person_has_closed_it(tmp_path):
    site = quick_site(tmp_path)
    rows = [JudgedObservation(MARCH_S + HOUR_S * hour, State.ALARM) for hour in range(240)]
    commit(site, [*rows, incident(MARCH_S)])
    close(site, None, by="Engineer", cause=Cause.WEATHER)
    month = review_month(site)
    assert month.headline == "A change was found, and has been closed."
    assert present(month).startswith("The gateway has not heard yet that it was closed.")


def test_no_change_is_claimed_only_beside_what_was_not_judged(tmp_path):
    site, new = quick_site(tmp_path), (NotJudged("sim_crack", "the bundle has not learnt it"),)
    rows = [JudgedObservation(MARCH_S + HOUR_S * hour, State.NORMAL) for hour in range(240)]
    reports = [VerdictReport(MARCH_S + DAY_S * day, 1, new if 2 <= day < 8 else ()) for day in range(10)]
    commit(site, [*rows, *reports])
    month = review_month(site)
    assert month.headline == "No change was found. Not judged for some of the month: sim_crack."
    assert [one.duration_s for one in month.unjudged] == [6 * DAY_S]

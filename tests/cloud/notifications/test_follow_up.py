"""What a message says, and what follows it until someone answers."""

import base64
import json
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from spanpulse.exchange.logbook import Cause
from spanpulse.exchange.messages import Heartbeat, JudgedObservation
from spanpulse.exchange.orders import service_folder
from spanpulse.history.journal import JournalHistory
from spanpulse.incidents import Incident, IncidentKind, State
from spanpulse.influx.client import ServerError
from spanpulse.times import DAY_S, HOUR_S, parse_time
from spanpulse_cloud.fleet import SentMessages, read_status
from spanpulse_cloud.notifications import notify, wording
from spanpulse_cloud.notifications.addresses import Address, Notification
from spanpulse_cloud.service import decisions, drills, passes
from support.commands import run
from support.console import bridge_site, recent_history
from support.gateway import incident, scripted_server
from support.service import commit, receiver

MONDAY_S = parse_time("2024-07-01T12:00")


@pytest.fixture
def team(tmp_path, monkeypatch):
    """A bridge with an incident, those on call and their manager, and a clock that ``after`` moves."""
    now = [MONDAY_S]
    monkeypatch.setattr(time, "time", lambda: now[0])
    with receiver() as on_call, receiver() as manager:
        site = bridge_site(
            tmp_path / "a", "A", notifications={"urls": [on_call.url], "escalate_urls": [manager.url]}
        )
        history = recent_history(hours=40)
        commit(site, history)

        def after(minutes, sites=(site,)):
            """The titles that each inbox gets from two passes."""
            now[0] += 60 * minutes
            for one in sites:
                commit(one, [JudgedObservation(now[0], State.NORMAL), Heartbeat(now[0])])
            before = len(on_call.messages), len(manager.messages)
            passes.watch(sites), passes.watch(sites)
            return tuple(
                [one["title"] for one in inbox.messages[count:]]
                for inbox, count in zip((on_call, manager), before, strict=True)
            )

        (change,) = (one for one in history if isinstance(one, Incident))
        yield SimpleNamespace(site=site, on_call=on_call, manager=manager, after=after, change=change)


CHANGED = "A: the structure has changed"
NOTHING = [], []


def test_a_message_has_the_link_place_weather_sensors_advice_local_time_and_a_plot(team):
    notify(read_status(team.site))
    (message,) = team.on_call.messages
    for part in (
        "4.00 ± 0.10 % below",
        "http://localhost:8750/console/structures/a/incidents/S1",
        "Where: Span no. 2.",
        "Is it the structure? Probably.",
        "Is it the weather? It is hard to say. It was 12 °C",
        "No sensor reports a fault.",
        "What to do: Have the structure inspected",
        "It began about 2024-07-01 04:00 CEST",
    ):
        assert part in message["message"]
    (plot,) = message["attachments"]
    assert plot["mimetype"] == "image/png" and base64.b64decode(plot["base64"]).startswith(b"\x89PNG")


def test_it_is_repeated_then_escalated_until_someone_acknowledges(team):
    assert team.after(0) == ([CHANGED], [])
    assert team.after(29) == NOTHING
    assert team.after(1) == ([f"Reminder: {CHANGED}"], [])
    decisions.add_note(team.site, "S1", by="day shift", note="A note is no acknowledgement.")
    assert team.after(30) == ([f"Reminder: {CHANGED}"], [f"Escalated: {CHANGED}"])
    assert team.after(7 * 24 * 60) == ([f"Reminder: {CHANGED}"], [f"Escalated: {CHANGED}"])
    decisions.acknowledge(team.site, "S1", by="night shift", note="On my way.")
    assert team.after(1) == (["A: incident acknowledged by night shift"],) * 2
    assert "On my way." in team.manager.messages[-1]["message"]
    assert team.after(3 * 24 * 60) == NOTHING
    commit(team.site, [replace(team.change, closed_s=time.time())])
    assert team.after(1) == (["A: all clear"],) * 2
    assert team.after(60) == NOTHING and len(SentMessages.read(team.site).done) == 3


def test_it_is_escalated_even_if_those_on_call_cannot_be_reached(team):
    team.on_call.working = False
    team.after(0)
    assert team.after(60) == ([], [f"Escalated: {CHANGED}"])


def test_a_closure_is_told_once_and_is_no_all_clear(team):
    team.after(0)
    decisions.close(team.site, "S1", by="day shift", cause=Cause.DAMAGE)
    assert team.after(1) == (["A: incident closed by day shift"], [])
    commit(team.site, [replace(team.change, closed_s=time.time())])
    assert team.after(90) == NOTHING


def test_a_faulty_instrument_waits_a_day_and_its_end_is_no_all_clear_in_an_alarm(team):
    fault = incident(MONDAY_S, id="I1", kind=IncidentKind.INSTRUMENT)
    commit(team.site, [fault])
    decisions.acknowledge(team.site, "S1", by="day shift")
    team.after(0)
    assert team.after(23 * 60) == NOTHING
    assert team.after(60) == (
        ["Reminder: A: an instrument is faulty"],
        ["Escalated: A: an instrument is faulty"],
    )
    commit(team.site, [replace(fault, closed_s=time.time())])
    assert team.after(1) == (["A: one incident has closed"],) * 2


def test_an_incident_told_before_the_upgrade_is_not_told_again_but_followed(team):
    service_folder(team.site).mkdir(parents=True)
    released = {"format_version": 1, "done": ["structure S1"], "partly": {}, "news_since_s": 0, "heard": True}
    (service_folder(team.site) / "notified.json").write_text(json.dumps(released))
    assert team.after(0) == NOTHING
    assert team.after(30) == ([f"Reminder: {CHANGED}"], [])


def test_the_message_goes_even_if_its_context_or_the_ledger_cannot_be_read(team, monkeypatch):
    monkeypatch.setattr(wording, "brief", lambda *_: 1 / 0)
    service_folder(team.site).mkdir(parents=True)
    (service_folder(team.site) / "ledger.json").write_text("rot")
    assert team.after(0) == ([CHANGED], [])


@pytest.mark.parametrize("query", ["latest_state", "latest_heartbeat", "notices", "events"])
def test_one_refused_query_hides_no_incident_and_is_told_of_if_it_lasts(team, monkeypatch, query):
    def refuse(*_):
        raise ServerError("The query reads too many files.", 500)

    monkeypatch.setattr(JournalHistory, query, refuse)
    assert team.after(0) == ([CHANGED], [])
    assert "A: the gateway is silent" in team.after(4 * 60)[0]
    assert "too many files" in team.on_call.messages[-1]["message"]


def test_a_short_message_keeps_its_link_and_a_refused_file_loses_no_words():
    class Pager(list):
        def notify(self, body, title, attach=None, **_):
            self.body = body
            return attach is None

    pager = Pager([SimpleNamespace(title_maxlen=0, body_maxlen=160, attachment_support=True)])
    assert Address("", "", pager).send(Notification("Title", "long " * 32, "link", file=("a.png", b"1")))
    assert pager.body == "link"


def test_notices_page_nobody_and_come_in_one_digest_each_week(team, tmp_path):
    sites = [bridge_site(tmp_path / name, name, notifications={"urls": [team.on_call.url]}) for name in "bcd"]
    assert team.after(0, sites) == NOTHING
    for site in sites[:2]:
        commit(
            site, [incident(time.time(), id="N1", kind=IncidentKind.NOTICE, evidence=f"{site.id} creeps.")]
        )
    assert team.after(6 * 24 * 60 + 17 * 60, sites) == NOTHING  # Monday, 07:00 in Zurich
    team.on_call.working = False
    team.after(60, sites)
    team.on_call.working = True
    assert team.after(1, sites) == (["Weekly digest: 2 notices"], [])
    assert "New: b creeps." in team.on_call.messages[-1]["message"]
    assert team.after(24 * 60, sites) == NOTHING


def test_last_months_report_is_sent_once(team, tmp_path):
    site = bridge_site(tmp_path / "b", "B", notifications={"report_urls": [team.manager.url]})
    commit(site, recent_history(changed=False, hours=32 * 24))
    team.manager.working = False
    assert passes.report([site]) == {"b": "Report address 1 cannot be reached."}
    team.manager.working = True
    assert passes.report([site]) == passes.report([site]) == {"b": ""}
    (message,) = team.manager.messages
    assert (
        message["title"] == "B: report of 2024-06"
        and message["attachments"][0]["filename"] == "b-2024-06.html"
    )
    assert not SentMessages.read(site).report_problem


def test_each_pass_fetches_the_heartbeat_address_once(tmp_path):
    fetched, status = [], [200]
    with scripted_server(lambda method, path, body: fetched.append(path) or (status[0], b"")) as url:
        sites = [
            bridge_site(tmp_path / name, notifications={"heartbeat_url": f"{url}/secret"}) for name in "ab"
        ]
        assert passes.watch(sites) == {"a": "", "b": ""} and fetched == ["/secret"]
        status[0] = 500
        assert passes.watch(sites)["a"] == "The address in [notifications] heartbeat_url cannot be reached."


def test_a_drill_takes_an_incidents_path_and_leaves_the_verdict_alone(team):
    commit(team.site, [replace(team.change, closed_s=MONDAY_S - HOUR_S)])
    team.after(0)
    drill, title = drills.start_drill(team.site, by="manager"), "A: DRILL, nothing has happened"
    assert not any(drills.drill_steps(read_status(team.site), drill).values())
    assert team.after(1) == ([title], [])
    assert team.after(60) == ([f"Reminder: {title}"], [f"Escalated: {title}"])
    drill = drills.answer_drill(team.site, by="night shift")
    assert team.after(1) == (["A: drill acknowledged by night shift"],) * 2
    commit(team.site, [Heartbeat(time.time(), orders_serial=drill.started.serial)])
    status = read_status(team.site)
    assert all(drills.drill_steps(status, drill).values()) and status.state == "normal"
    assert team.after(DAY_S / 60) == NOTHING


def test_the_drill_command_fails_until_the_service_has_sent_the_message(tmp_path):
    with receiver() as inbox:
        site = bridge_site(tmp_path / "a", notifications={"urls": [inbox.url]})
        run("spanpulse", "drill", site.path, "--no-wait")
        assert (
            "Is `spanpulse serve` running?"
            in run("spanpulse", "drill", site.path, "--check", status=1).stderr
        )
        passes.watch([site])
        assert run("spanpulse", "drill", site.path, "--check").stdout.startswith("yes")

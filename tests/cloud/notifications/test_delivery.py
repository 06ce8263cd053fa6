import shutil
import time
from dataclasses import replace

import pytest

from spanpulse.exchange.messages import EventReport, Heartbeat, JudgedObservation
from spanpulse.exchange.orders import service_folder
from spanpulse.incidents import State
from spanpulse.times import DAY_S, HOUR_S
from spanpulse_cloud.fleet import StructureStatus, read_status
from spanpulse_cloud.notifications import notify
from support.gateway import incident
from support.service import AWKWARD_NAME, commit, quick_site, receiver

REAL_SENSOR = {"name": "deck", "driver": "adxl355"}


@pytest.fixture
def inbox():
    with receiver() as inbox:
        yield inbox


@pytest.fixture
def clock(monkeypatch):
    """The wall clock, as a list of one time that a test may move."""
    now = [float(round(time.time()))]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


def site_for(folder, *urls, **notifications):
    notifications = {"urls": list(urls), "repeat": False, **notifications}
    return quick_site(
        folder, sensor=REAL_SENSOR, structure={"name": AWKWARD_NAME}, notifications=notifications
    )


def report(site, *messages):
    commit(
        site, [JudgedObservation(time.time(), State.NORMAL, {"f1": 1.0}), Heartbeat(time.time()), *messages]
    )


def one_pass(site):
    return notify(read_status(site))


def subjects(inbox):
    return [message["title"].removeprefix(f"{AWKWARD_NAME}: ") for message in inbox.messages]


def test_one_message_for_each_incident_and_event_however_often_it_is_uploaded(tmp_path, inbox, clock):
    site, change, event = site_for(tmp_path, inbox.url), incident(clock[0]), EventReport(clock[0], {"z": 2.5})
    report(site, change, event)
    assert one_pass(site) == ""
    for days in (1, 20, 20, 400):
        clock[0] += days * DAY_S
        report(site, replace(change, evidence="It grew.", closed_s=change.raised_s + DAY_S), event)
        one_pass(site)
        one_pass(site)
    assert subjects(inbox) == ["the structure has changed", "impact or earthquake", "all clear"]
    assert "f1 fell." in inbox.messages[0]["message"] and "2.5 m/s² on z" in inbox.messages[1]["message"]


def test_each_address_is_retried_alone_for_as_long_as_it_takes(tmp_path, inbox, clock):
    with receiver() as flaky:
        site, flaky.working = site_for(tmp_path, flaky.url, inbox.url), False
        report(site, EventReport(clock[0], {"z": 1.0}))
        for _ in range(3):
            assert one_pass(site) == "Notification address 1 cannot be reached."
            clock[0] += 40 * DAY_S
            report(site)
        flaky.working = True
        assert one_pass(site) == one_pass(site) == ""
    assert len(flaky.messages) == len(inbox.messages) == 1


def test_one_message_for_each_silence_and_one_for_what_happened_in_it(tmp_path, inbox, clock):
    site = site_for(tmp_path, inbox.url)
    one_pass(site)
    report(site)
    began_s = clock[0]
    for hours in (1, 3, 24 * 90):
        clock[0] += hours * HOUR_S
        one_pass(site)
    assert subjects(inbox) == ["the gateway is silent"]

    commit(site, [Heartbeat(clock[0]), EventReport(began_s + DAY_S, {"z": 1.0})])
    one_pass(site)
    commit(site, [JudgedObservation(began_s + DAY_S, State.NORMAL)])
    assert read_status(site).state == "silent"
    one_pass(site)
    report(site)
    one_pass(site)
    clock[0] += 4 * HOUR_S
    one_pass(site)
    silent = "the gateway is silent"
    assert subjects(inbox) == [silent, "impact or earthquake", "the gateway reports again", silent]


def test_a_history_that_stays_unreadable_is_a_silence(tmp_path, inbox, clock):
    site = site_for(tmp_path, inbox.url)
    report(site, incident(clock[0]))
    one_pass(site)
    journal = site.data_folder / "journal.sqlite"
    sound = journal.read_bytes()
    journal.write_bytes(b"rot")
    one_pass(site)
    assert len(inbox.messages) == 1
    clock[0] += 4 * HOUR_S
    one_pass(site)
    journal.write_bytes(sound)
    one_pass(site)
    assert subjects(inbox) == ["the structure has changed", "the gateway is silent"]


def test_an_old_history_tells_only_what_is_open_or_recent(tmp_path, inbox, clock):
    site, long_ago_s = site_for(tmp_path, inbox.url), clock[0] - 300 * DAY_S
    old = incident(long_ago_s, id="S0", closed_s=long_ago_s + DAY_S)
    report(site, old, EventReport(long_ago_s, {"z": 1.0}), incident(long_ago_s + 2 * DAY_S))
    one_pass(site)
    assert [message["message"].splitlines()[-1] for message in inbox.messages] == ["Incident S1."]


def test_a_bad_address_is_named_without_its_secret_and_loses_nothing(tmp_path, inbox, clock, caplog):
    site = site_for(tmp_path, "nonsense://Xy7secretToken9Q", urls_file="urls.txt")
    report(site, incident(clock[0]))
    problem = one_pass(site)
    assert "address 1 is not an Apprise URL" in problem and "urls.txt" in problem
    assert "secretToken" not in problem + caplog.text
    (tmp_path / "urls.txt").write_text(f"# on call\n{inbox.url}\n")
    one_pass(site)
    assert one_pass(site_for(tmp_path, urls_file="urls.txt")) == ""
    assert len(inbox.messages) == 1


def test_a_damaged_record_repeats_rather_than_loses(tmp_path, inbox, clock):
    site = site_for(tmp_path, inbox.url)
    report(site, incident(clock[0]))
    one_pass(site)
    (service_folder(site) / "notified.json").write_text("")
    one_pass(site)
    one_pass(site)
    assert len(inbox.messages) == 2


def test_a_history_that_is_lost_is_a_silence_and_refilling_it_tells_nothing_again(tmp_path, inbox, clock):
    site, news = site_for(tmp_path, inbox.url), (incident(clock[0]), EventReport(clock[0], {"z": 1.0}))
    report(site, *news)
    one_pass(site)
    shutil.rmtree(site.data_folder)
    one_pass(site)
    report(site, *news)
    one_pass(site)
    assert subjects(inbox) == [
        "the structure has changed",
        "impact or earthquake",
        "the gateway is silent",
        "the gateway reports again",
    ]


def test_an_event_is_told_however_late_it_comes_and_however_it_is_dated(tmp_path, inbox, clock):
    site, began_s = site_for(tmp_path, inbox.url), clock[0]
    for _ in range(2):
        report(site)
        one_pass(site)
        clock[0] += 100 * DAY_S
    report(site, EventReport(began_s, {"z": 1.0}), EventReport(90.0, {"z": 2.0}, date_trusted=False))
    one_pass(site)
    assert subjects(inbox) == ["impact or earthquake"] * 2


def test_a_first_address_is_not_told_the_whole_history(tmp_path, inbox, clock):
    site = site_for(tmp_path)
    for _ in range(3):
        clock[0] += 100 * DAY_S
        report(site, EventReport(clock[0], {"z": 1.0}))
        one_pass(site)
    one_pass(site_for(tmp_path, inbox.url))
    assert len(inbox.messages) == 1


def test_a_database_that_starts_after_the_service_is_given_time(tmp_path, inbox, clock):
    site = site_for(tmp_path, inbox.url)
    report(site)
    one_pass(site)
    clock[0] += DAY_S
    notify(StructureStatus(site, silence="It is down.", readable=False))
    assert not inbox.messages

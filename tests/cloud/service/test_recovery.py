"""New cards and restored servers, with the real agent, front and database."""

import shutil
import time
import tomllib
from contextlib import closing
from types import SimpleNamespace

import pytest

from spanpulse.exchange.logbook import Cause, EntryKind
from spanpulse.exchange.orders import service_folder
from spanpulse.history import journal_history
from spanpulse.times import DAY_S
from spanpulse_cloud.backup import back_up, restore_backup
from spanpulse_cloud.fleet import differences, worklist
from spanpulse_cloud.publishing import read_ledger, sign_release
from spanpulse_cloud.service.decisions import acknowledge, add_note, close, record_sensor, renew_keys
from spanpulse_cloud.service.passes import serve_site
from spanpulse_edge.agent.agent import Agent
from spanpulse_edge.agent.pipeline import Pipeline
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import JournalStore
from spanpulse_edge.updates import Updates
from spanpulse_edge.upload import continuity
from support.gateway import SLOW_CHANNELS, scripted_server, write_site


def damaged(bridge):
    bridge.logger.change("tilt1", bridge.now_s + DAY_S, offset=0.1)
    bridge.live(5)
    assert [change.channels[0] for change in bridge.changes] == ["log_tilt1"] and len(bridge.pages) == 1
    return bridge


def actions(bridge):
    return [entry.action for entry in bridge.ledger.log]


def test_a_new_card_rewrites_nothing_and_carries_on_the_open_incident(install):
    bridge = damaged(install(150).live(45))
    bridge.observe(3)  # The server's handover is now out of date
    bridge.new_card()
    bridge.observe(2)
    assert bridge.missing_rows() == 8 and bridge.journal.latest_state().state == "alarm"
    bridge.settle()
    assert bridge.missing_rows() == 0 and "The gateway has a new memory card" in actions(bridge)

    close(bridge.site, None, by="Engineer", cause=Cause.DAMAGE)
    bridge.live(2)
    bridge.new_card()
    version = bridge.ledger.current.version
    bridge.live(60).settle()
    assert [change.closed_s is not None for change in bridge.changes] == [True] and len(bridge.pages) == 1
    assert bridge.missing_rows() == 0 and bridge.history.latest_state().bundle_version > version


def test_an_open_incident_goes_on_though_the_old_card_left_no_memory(install, monkeypatch):
    bridge = install(60).live(30)
    bridge.query('DROP MEASUREMENT "checkpoint"')
    with monkeypatch.context() as released:
        released.setattr(Pipeline, "_checkpoint", lambda *_: None)
        damaged(bridge)
    bridge.new_card()
    bridge.settle()
    bridge.live(10)
    assert len(bridge.changes) == len(bridge.pages) == 1
    close(bridge.site, None, by="Engineer")
    bridge.live(10)
    assert [change.closed_s is not None for change in bridge.changes] == [True]
    assert bridge.history.latest_state().state == "normal"


def test_a_card_from_an_old_image_rewrites_nothing_either(install):
    bridge = install(60).live(15)
    image = bridge.copy_card()
    damaged(bridge.live(20))
    bridge.new_card(image)
    bridge.settle()
    assert bridge.missing_rows() == 0 and len(bridge.changes) == len(bridge.pages) == 1


def test_a_new_card_that_starts_without_a_link_rewrites_nothing(install):
    bridge = damaged(install(60).live(30))
    server = tomllib.loads(bridge.gateway_file.read_text())["server"]
    bridge.new_card()
    with scripted_server(lambda *_: (503, b"")) as url:
        bridge.edit(bridge.gateway_file, server=server | {"url": url})
        bridge.observe(1)
    assert bridge.journal.latest_state().state == "learning"
    bridge.edit(bridge.gateway_file, server=server)
    bridge.settle()
    assert bridge.missing_rows() == 0 and bridge.history.latest_state().state == "alarm"
    assert len(bridge.changes) == len(bridge.pages) == 1


def test_a_new_card_that_wakes_in_the_past_rewrites_nothing(install, monkeypatch):
    bridge = damaged(install(60).live(30))
    bridge.new_card()
    with monkeypatch.context() as wrong:
        clock = SimpleNamespace(time=lambda: bridge.now_s - 25 * DAY_S, monotonic=time.monotonic)
        wrong.setattr(continuity, "time", clock)
        bridge.observe(1)
    bridge.settle()
    assert bridge.missing_rows() == 0 and len(bridge.changes) == len(bridge.pages) == 1


def test_more_is_withheld_as_soon_as_a_new_cards_clock_is_set(tmp_path, monkeypatch):
    clock = SimpleNamespace(time=lambda: 1e9, monotonic=lambda: 0)
    monkeypatch.setattr(continuity, "time", clock)
    with closing(JournalStore(tmp_path, Problems(), lambda: None)) as store:
        card = continuity.Continuity(store, has_server=True)
        clock.time, clock.monotonic = lambda: 2e9 + 30, lambda: 30
        assert card.withheld_until_s == card.report().withheld_until_s == 2e9


@pytest.mark.parametrize("part", ["both", "files"])
def test_a_restored_server_gets_back_rows_orders_and_its_place_among_the_bundles(install, part):
    bridge = install(150).live(30)
    bridge.back_up()
    renew_keys(bridge.site, by="Administrator", new_online_key=True)
    bridge.logger.change("tilt0", bridge.now_s, gain=1.03, offset=0.3)
    record_sensor(bridge.site, EntryKind.REPLACED, ["log_tilt0"], by="Fitter", note="Serial 42")
    damaged(bridge.live(30))
    acknowledge(bridge.site, None, by="On call")
    bridge.observe(1)
    logbook, incidents, version = bridge.ledger.orders.logbook, bridge.changes, bridge.ledger.current.version

    bridge.restore(database=part == "both")
    bridge.settle()
    assert bridge.missing_rows() == 0 and bridge.ledger.orders.logbook == logbook
    assert [change.id for change in bridge.changes] == [change.id for change in incidents]
    close(bridge.site, None, by="Engineer")
    bridge.live(45).settle()
    assert bridge.history.latest_state().bundle_version == bridge.ledger.current.version > version
    assert len(bridge.pages) == 1 and bridge.history.latest_state().state == "normal"
    assert not bridge.disagreements() and not bridge.history.latest_heartbeat().update_problem


def test_rows_that_both_sides_have_lost_are_counted(install):
    bridge = install(120).live(15)
    bridge.back_up()
    bridge.live(60)
    bridge.new_card()
    bridge.live(2, step_days=1).settle()
    bridge.restore()
    bridge.settle()
    assert bridge.ledger.lost_rows == bridge.missing_rows() == 240
    assert any(action.startswith("240 observations are lost") for action in actions(bridge))


@pytest.mark.parametrize("change", ["online key twice", "online key, offline root", "root key", "both roots"])
def test_keys_that_were_replaced_after_the_backup_need_no_visit(tmp_path, change):
    site = write_site(tmp_path / "bridge", SLOW_CHANNELS)
    sign_release(site)
    keys = {"new_online_key": True} if "online" in change else {"new_root_key": tmp_path / "new.pem"}
    if change in ("online key, offline root", "both roots"):
        keys["root_key"] = tmp_path / "old.pem"
        renew_keys(site, by="Administrator", new_root_key=keys["root_key"])
    back_up([site], tmp_path / "backup.zip")
    renew_keys(site, by="Administrator", **keys)
    Agent(site).run(windows=1)
    shutil.rmtree(service_folder(site))
    restore_backup(tmp_path / "backup.zip")

    if change != "online key twice":
        serve_site(site)
        assert "Run `spanpulse keys` again" in worklist([site])[0].reason
    renew_keys(site, by="Administrator", **keys)
    serve_site(site)
    note = add_note(site, by="Inspector", note="After the restore")
    Agent(site).run(windows=1)
    beat = journal_history(site).latest_heartbeat()
    assert note.has_reached(beat) and not beat.update_problem
    assert not differences(site, read_ledger(site), beat, None)
    shutil.rmtree(site.data_folder)
    (new_card := Updates(site)).poll()
    assert not new_card.problem and new_card.root == beat.root

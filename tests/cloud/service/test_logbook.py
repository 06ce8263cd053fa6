"""Sensors come and go, with the real agent, front and database."""

import json
import time

import numpy as np
import pytest

from spanpulse.bundle import Bundle
from spanpulse.errors import InputError
from spanpulse.exchange.logbook import EntryKind
from spanpulse.times import DAY_S, Period, iso
from spanpulse_cloud.publishing import bundle_path, read_ledger
from spanpulse_cloud.service import decisions
from support.commands import refusal, run
from support.service import SMALL_BRIDGE, SPRING_S, Loop, commit, history_of, learning, quick_site


def manifest(bridge):
    return Bundle.load(bundle_path(bridge.site, bridge.history.latest_state().bundle_version)).manifest


def logbook(bridge):
    return [(entry.kind, *entry.channels) for entry in bridge.ledger.logbook]


def is_quiet(bridge):
    still_open = [one for one in bridge.history.incidents() if one.closed_s is None]
    return not bridge.changes and not still_open and bridge.history.latest_state().state == "normal"


def pages_for_a_step_in(bridge, column):
    bridge.logger.change(column, bridge.now_s + DAY_S, offset=0.075)
    bridge.live(3)
    return [change.channels[0] for change in bridge.changes] == [f"log_{column}"] and len(bridge.pages) == 1


def test_a_column_that_appears_is_learned_by_itself(install):
    bridge = install(200).live(132, step_days=33)
    bridge.logger.add("extra", bridge.now_s)
    bridge.live(5)
    assert [one.channel for one in bridge.history.latest_report().not_judged] == ["log_extra"]
    bridge.live(20, step_days=10).live(30)
    assert is_quiet(bridge) and logbook(bridge) == [("added", "log_extra")]
    assert pages_for_a_step_in(bridge, "extra")


def test_renamings_that_nobody_recorded_leave_no_dead_name_in_the_bundle(install):
    bridge = install(120).live(45)
    bridge.logger.rename("tilt0", "north", bridge.now_s)
    bridge.logger.rename("air_temperature", "shade_temperature", bridge.now_s)
    bridge.live(45)
    assert manifest(bridge).drivers == ("log_shade_temperature",)
    assert set(manifest(bridge).targets) == {"log_north", "log_tilt1", "log_tilt2", "log_tilt3"}
    assert ("retired", "log_tilt0") in logbook(bridge) and is_quiet(bridge)
    assert pages_for_a_step_in(bridge, "north")


def test_a_recorded_renaming_keeps_the_model_and_the_fixed_limit(install):
    bridge = install(60).live(30)
    bridge.edit(alarms={"limits": [{"channel": "log_tilt0", "high": 5.0}]})
    bridge.logger.rename("tilt0", "north", bridge.now_s)
    before = manifest(bridge.live(2))
    bridge.observe(1)  # These rows, with the old name dead, are judged again by the renamed bundle
    decisions.record_sensor(bridge.site, EntryKind.RENAMED, ["log_tilt0"], by="Fitter", new_name="log_north")
    bridge.live(2)
    assert manifest(bridge).baseline == before.baseline and is_quiet(bridge)
    assert len(bridge.history.incidents()) == 1
    assert bridge.ledger.orders.amend(bridge.site.alarms).limits[0].channel == "log_north"
    assert pages_for_a_step_in(bridge, "north")


def test_a_closed_change_stays_closed_through_a_renaming_and_new_bundles(install):
    bridge = install(120).live(45)
    assert pages_for_a_step_in(bridge, "tilt0")
    decisions.close(bridge.site, None, by="Engineer")
    bridge.logger.rename("tilt0", "north", bridge.live(5).now_s)
    bridge.logger.add("extra", bridge.live(2).now_s)
    decisions.record_sensor(bridge.site, EntryKind.RENAMED, ["log_tilt0"], by="Fitter", new_name="log_north")
    bridge.live(45)
    assert "log_extra" in manifest(bridge).targets and len(bridge.pages) == 1
    residuals = bridge.history.table(Period(bridge.now_s - DAY_S)).column("log_north_residual")
    assert residuals == pytest.approx(0.075, abs=0.01)


def test_a_replaced_sensor_is_recalibrated_and_its_neighbours_stay_quiet(install):
    bridge = install(300).live(90, step_days=30)
    since_s = bridge.now_s
    bridge.logger.change("tilt0", since_s, gain=1.03, offset=0.3)
    bridge.live(2)
    decisions.rebaseline(bridge.site, by="Fitter", since_s=since_s, channels=["log_tilt0"])
    bridge.live(180, step_days=30)
    assert [(change.channels[0], change.closed_s is not None) for change in bridge.changes] == [
        ("log_tilt0", True)
    ]
    assert bridge.history.latest_state().state == "normal" and not bridge.disagreements()


def test_replacing_one_sensor_leaves_a_change_open_for_its_other_channel(install):
    bridge = install(70).live(30)
    for name in ("tilt0", "tilt1"):
        bridge.logger.change(name, bridge.now_s + DAY_S, offset=0.1)
    (change,) = bridge.live(4).changes
    decisions.record_sensor(bridge.site, EntryKind.REPLACED, ["log_tilt0"], by="Fitter")
    assert decisions.left_open(bridge.site) == [change] and not bridge.ledger.acknowledgements(change.id)
    bundles = bridge.ledger.bundles
    assert bridge.live(20).ledger.bundles == bundles and bridge.history.latest_state().state == "alarm"

    decisions.rebaseline(bridge.site, by="Engineer", channels=["log_tilt1"])
    assert [entry.kind for entry in bridge.ledger.acknowledgements(change.id)] == ["closed"]
    assert [one.closed_s is not None for one in bridge.live(1).changes] == [True] and len(bridge.pages) == 1


@pytest.mark.parametrize(("lag_days", "dated_now"), [(2, True), (400, False)])
def test_a_replacement_is_dated_now_though_the_loggers_rows_are_still_to_come(tmp_path, lag_days, dated_now):
    site = quick_site(tmp_path, sensors=[{"name": "sim", "driver": "folder", "folder": "in"}])
    history = history_of(SMALL_BRIDGE, round(time.time()) - (lag_days + 1) * DAY_S, 1)
    commit(site, learning(history))
    entry = decisions.record_sensor(site, EntryKind.REPLACED, ["sim"], by="Fitter")
    assert entry.since_s == pytest.approx(time.time() if dated_now else history.time_s[-1], abs=60)


def test_the_command_records_and_lists(tmp_path):
    loop = Loop(quick_site(tmp_path), history_of(SMALL_BRIDGE, SPRING_S, 2))
    loop.observe(2)
    works = f"{iso(SPRING_S + DAY_S)}..{iso(SPRING_S + 9 * DAY_S)}"
    run("spanpulse", "logbook", tmp_path, "--works", works, "--by", "Foreman", "--note", "[b]Joints")
    decisions.end_works(loop.site, by="Foreman")
    decisions.record_sensor(loop.site, EntryKind.REPLACED, ["sim"], by="Fitter")
    entries = json.loads(run("spanpulse", "logbook", tmp_path, "--json").stdout)["entries"]
    assert [(entry["kind"], entry["note"], entry["channels"]) for entry in entries] == [
        ("works", "[b]Joints", []),
        ("works_ended", "", []),
        ("replaced", "", ["sim_temperature"]),
    ]
    (period,) = read_ledger(loop.site).orders.amend(loop.site.alarms).excluded
    assert period.end_s == pytest.approx(SPRING_S + 2 * DAY_S, abs=3600)
    assert "one thing at a time" in refusal("spanpulse", "logbook", tmp_path, "--added", "a", "--moved", "b")


def test_entries_that_make_no_sense_are_refused_whole(tmp_path):
    loop = Loop(quick_site(tmp_path), history_of(SMALL_BRIDGE, SPRING_S, 2))
    loop.observe(2)
    site, renamed = loop.site, EntryKind.RENAMED
    for cause, decide in {
        "Give the works an end": lambda: decisions.mark_works(site, Period(SPRING_S, np.inf), by="me"),
        "no works": lambda: decisions.end_works(site, by="me"),
        "some text": lambda: decisions.add_note(site, by="me", note=" "),
        "2000 characters": lambda: decisions.add_note(site, by="me", note="x" * 2001),
        "name of the person": lambda: decisions.add_note(site, by="", note="Flood"),
        "no channel 'f9'": lambda: decisions.record_sensor(site, EntryKind.RETIRED, ["f9"], by="me"),
        "Give a new name": lambda: decisions.record_sensor(site, renamed, ["f1"], by="me"),
        "still had values": lambda: decisions.record_sensor(site, renamed, ["f1"], by="me", new_name="f2"),
    }.items():
        with pytest.raises(InputError, match=cause):
            decide()
    assert not read_ledger(site).log

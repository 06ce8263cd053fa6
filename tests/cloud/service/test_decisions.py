import time
from dataclasses import replace

import numpy as np
import pytest

from spanpulse.errors import InputError
from spanpulse.exchange.messages import Heartbeat
from spanpulse.history.journal import JournalHistory
from spanpulse.settings.site import load_site
from spanpulse.simulator import Damage
from spanpulse.times import DAY_S, YEAR_S, Period, iso
from spanpulse_cloud.fleet import worklist
from spanpulse_cloud.monthly import review_month
from spanpulse_cloud.publishing import read_ledger
from spanpulse_cloud.service.decisions import close, publish, rebaseline, rollback
from spanpulse_cloud.service.passes import serve_site, watch
from spanpulse_cloud.service.training import carry_out, conclude, plan
from spanpulse_edge.updates import Updates
from spanpulse_models.training import train
from support.commands import refusal, run
from support.service import (
    SMALL_BRIDGE,
    SPRING_S,
    Loop,
    commit,
    history_of,
    learning,
    quick_site,
    small_bundle,
)


def day(number):
    return SPRING_S + number * DAY_S


def changed(folder, *damage):
    """A loop that has run for 30 days, in which f2 falls by 4 % on day 27."""
    bridge = replace(SMALL_BRIDGE, damage=(Damage(day(27), {1: 0.04}), *damage))
    loop = Loop(quick_site(folder), history_of(bridge, SPRING_S, 140)).run(30)
    assert [change.channels[0] for change in loop.changes] == ["f2"]
    return loop


def level(bundle, table):
    """The bundle's f2 against the healthy truth."""
    expected = bundle.predict(table).main.expected[:, 1]
    return np.median(expected / SMALL_BRIDGE.frequencies(table.time_s)[:, 1] - 1)


def test_acknowledging_is_logged_and_closing_reaches_the_gateway_but_not_the_model(tmp_path):
    loop = changed(tmp_path)
    (change,), site = loop.changes, loop.site
    assert worklist([site])[0].unacknowledged == [change.id]
    assert change.id in refusal("spanpulse", "acknowledge", site.path, "S-nonesuch")
    run("spanpulse", "acknowledge", site.path, "--by", "On call", "--note", "Crew <b>sent</b>")
    loop.observe(1)
    assert worklist([site])[0].unacknowledged == [] and loop.changes[0].closed_s is None

    close(site, change.id, by="Engineer")
    assert "gateway has not heard of it yet" in worklist([site])[0].reason
    loop.run(90, step_days=30)
    assert loop.changes[0].closed_s == pytest.approx(day(31), abs=3600)
    assert abs(level(loop.bundle, loop.history)) < 0.004
    logged = [(entry.by, entry.action, entry.note) for entry in read_ledger(site).acknowledgements(change.id)]
    assert logged == [("On call", "Acknowledged", "Crew <b>sent</b>"), ("Engineer", "Closed", "")]


@pytest.mark.parametrize("channels", [(), ("f2",)], ids=["all", "one"])
def test_a_rebaseline_accepts_the_new_state_and_a_further_change_is_caught(tmp_path, channels):
    loop = changed(tmp_path, Damage(day(75), {1: 0.03}))
    rebaseline(loop.site, by="Engineer", note="New surface", since_s=day(28), channels=channels)
    assert worklist([loop.site])[0].unacknowledged == []
    assert "needs 6 days of data" in loop.serve().reason
    loop.observe(5)
    assert loop.states[-1] == ("normal" if channels else "learning")
    assert loop.serve().published
    assert loop.bundle.manifest.baseline.start_s == pytest.approx(day(0 if channels else 28), abs=7200)
    with pytest.raises(InputError, match="before its last rebaseline"):
        rollback(loop.site, by="Engineer")

    loop.run(36)
    assert [change.closed_s is None for change in loop.changes] == [False]
    assert level(loop.bundle, loop.history.rows(slice(28 * 24, 60 * 24))) == pytest.approx(-0.04, abs=0.002)
    loop.observe(6)
    assert loop.changes[-1].raised_s == pytest.approx(day(75.5), abs=DAY_S / 2)


def test_a_rebaseline_that_makes_no_sense_is_refused(tmp_path):
    loop = Loop(quick_site(tmp_path), history_of(SMALL_BRIDGE, SPRING_S, 1))
    with pytest.raises(InputError, match="no observations"):
        rebaseline(loop.site, by="me")
    loop.observe(1)
    assert "there are f1, f2, f3" in refusal("spanpulse", "rebaseline", tmp_path, "--channels", "f9")
    with pytest.raises(InputError, match="after the latest observation"):
        rebaseline(loop.site, by="me", since_s=day(9))
    assert not read_ledger(loop.site).log


def test_a_rollback_is_an_older_model_under_a_new_version(tmp_path):
    loop = Loop(quick_site(tmp_path), history_of(SMALL_BRIDGE, SPRING_S, 60)).run(6)
    first = loop.bundle
    with pytest.raises(InputError, match="no older bundle"):
        rollback(loop.site, by="me")
    newest = loop.run(48).bundle.manifest.version
    assert loop.bundle.graphs != first.graphs
    run("spanpulse", "rollback", tmp_path, 1, "--note", "To compare")
    assert not loop.serve().published
    assert (loop.bundle.manifest.version, loop.bundle.graphs) == (newest + 1, first.graphs)
    with pytest.raises(InputError, match="no older bundle"):
        rollback(loop.site, by="me")


def test_a_bundle_from_the_desk_is_published_if_the_gateway_has_its_channels(tmp_path):
    table = history_of(SMALL_BRIDGE, SPRING_S, 10)
    loop = Loop(quick_site(tmp_path / "whole"), table)
    loop.observe(10)
    publish(loop.site, small_bundle(), by="me")
    assert not loop.serve().published and loop.bundle.graphs == small_bundle().graphs

    fewer = Loop(quick_site(tmp_path / "fewer"), replace(table, numbers={"f1": table.column("f1")}))
    fewer.observe(1)
    with pytest.raises(InputError, match="no channel 'f2'"):
        publish(fewer.site, small_bundle(), by="me")


def test_changed_limits_and_works_are_signed_for_the_gateway_and_unlearned(tmp_path):
    loop = Loop(quick_site(tmp_path), history_of(SMALL_BRIDGE, SPRING_S, 40)).run(30)
    alarms = {"exclude": [f"{iso(day(2))}..{iso(day(3))}"], "limits": [{"channel": "f1", "low": 1.0}]}
    (gateway_file := tmp_path / "gateway.toml").write_text(loop.site.path.read_text())
    edited = quick_site(tmp_path, alarms=alarms)
    assert serve_site(edited).published
    manifest = loop.bundle.manifest
    assert manifest.rows <= (manifest.baseline.end_s - manifest.baseline.start_s) / 3600 - 23
    updates = Updates(load_site(gateway_file))
    assert updates.active().alarms == edited.alarms
    assert "Alarm settings changed" in [entry.action for entry in read_ledger(edited).log]


def test_a_rebaseline_that_is_given_twice_moves_the_level_once(tmp_path):
    loop = changed(tmp_path)
    for since in (28, 28, 29):
        rebaseline(loop.site, by="me", since_s=day(since), channels=["f2"])
    loop.run(18)
    assert [change.closed_s is None for change in loop.changes] == [False]
    assert level(loop.bundle, loop.history.rows(slice(30 * 24, 48 * 24))) == pytest.approx(-0.04, abs=0.002)


def test_damage_after_a_channels_rebaseline_is_no_part_of_its_new_level(tmp_path):
    loop = changed(tmp_path, Damage(day(45), {1: 0.02}))
    rebaseline(loop.site, by="me", since_s=day(28), channels=["f2"])
    loop.run(18)
    close(loop.site, None, by="me")
    loop.run(90, step_days=30)
    assert loop.bundle.manifest.baseline.end_s > day(60) and len(loop.changes) == 2
    assert level(loop.bundle, loop.history.rows(slice(50 * 24, 110 * 24))) == pytest.approx(-0.04, abs=0.003)


def test_a_new_baseline_may_not_span_a_lasting_change(tmp_path):
    loop = changed(tmp_path)
    for channels in ((), ("f2",)):
        with pytest.raises(InputError, match="would be learnt as healthy"):
            rebaseline(loop.site, by="me", since_s=day(20), channels=channels)
    assert "stays open" in run("spanpulse", "rebaseline", tmp_path, "--channels", "f3").stdout
    with pytest.raises(InputError, match="start no earlier"):
        rebaseline(loop.site, by="me", since_s=day(28))


@pytest.mark.parametrize(("offset", "drop"), [(5, 0), (0, 0.04), (-4, 0.04)])
def test_a_replaced_thermometer_gets_its_own_offset_and_no_more(tmp_path, monkeypatch, offset, drop):
    true = history_of(replace(SMALL_BRIDGE, damage=(Damage(day(59), {1: drop}),)), SPRING_S, 90)
    readings = true.column("sim_temperature") + offset * (true.time_s >= day(59))
    loop = Loop(quick_site(tmp_path), true.with_numbers({"sim_temperature": readings})).run(60, step_days=12)
    for channel in ("sim_temperature", "f2")[: 2 if drop else 1]:
        rebaseline(loop.site, by="me", since_s=day(59), channels=[channel])
    loop.run(6).observe(24)
    coldest = true.during(loop.bundle.manifest.baseline).column("sim_temperature").min()
    assert loop.bundle.manifest.ranges["sim_temperature"][0] - coldest == pytest.approx(offset, abs=1.5)
    assert all(change.raised_s < day(60) for change in loop.changes) and loop.states[-1] == "normal"
    assert review_month(loop.site).compensated.last_change("f2") == pytest.approx(0, abs=0.01 * 1.54)
    monkeypatch.setattr(JournalHistory, "reports", lambda *_: [])  # so that the new bundle judges every row
    judged = review_month(loop.site).compensated.assessment.table
    residuals = judged.column("f2_residual")
    known = np.isfinite(residuals)
    days = judged.time_s[known] // DAY_S
    assert judged.time_s[known][0] >= day(59)
    assert max(abs(np.median(residuals[known][days == one])) for one in set(days)) < 0.01 * 1.54


def test_a_desk_bundle_stays_while_the_history_is_off_its_level(tmp_path):
    earlier = train(history_of(SMALL_BRIDGE, SPRING_S - 2 * YEAR_S, 60), Period()).bundle
    outcomes = []
    for drop in (0, 0.007):
        bridge = replace(SMALL_BRIDGE, damage=(Damage(day(-300), dict.fromkeys(range(3), drop)),))
        site = quick_site(tmp_path / str(drop), training={})
        publish(site, earlier, by="me")
        commit(site, learning(history_of(bridge, SPRING_S, 140)))
        outcomes.append((serve_site(site), read_ledger(site).current.reference.start_s))
    assert outcomes[0][0].published and outcomes[0][1] == day(0)
    assert not outcomes[1][0].published and "moved from its level" in outcomes[1][0].reason


def test_a_training_that_ends_late_does_not_bring_old_limits_back(tmp_path):
    site = quick_site(tmp_path)
    commit(site, learning(history_of(SMALL_BRIDGE, SPRING_S, 7)))
    planned = plan(site)
    edited = quick_site(tmp_path, alarms={"limits": [{"channel": "tilt", "low": 1.0}]})
    watch([edited])
    assert conclude(site, planned, carry_out(planned.job)).published
    assert read_ledger(site).orders.alarms == edited.alarms
    commit(site, [Heartbeat(time.time())])
    reason = worklist([edited])[0].reason
    assert "settings have not reached the gateway" in reason and "'tilt', but no sensor has" in reason


def test_a_new_level_waits_for_the_end_of_the_works(tmp_path):
    loop = changed(tmp_path)
    loop.site = quick_site(tmp_path, alarms={"exclude": [f"{iso(day(28))}..{iso(day(38))}"]})
    rebaseline(loop.site, by="me", since_s=day(28), channels=["f2"])
    assert "needs 6 days of data" in loop.run(6).outcomes[-1].reason
    loop.observe(9)
    assert loop.serve().published and not read_ledger(loop.site).unlearned

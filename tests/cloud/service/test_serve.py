import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from distributed import LocalCluster

from spanpulse.exchange.messages import JudgedObservation
from spanpulse.exchange.orders import service_folder
from spanpulse.incidents import State
from spanpulse.influx import Connection
from spanpulse.influx.client import shared_client
from spanpulse.influx.points import to_lines
from spanpulse.simulator import START_S, Bridge, Climate, Damage
from spanpulse.times import DAY_S, HOUR_S, YEAR_S, iso
from spanpulse_cloud.fleet import worklist
from spanpulse_cloud.service.decisions import rebaseline
from spanpulse_cloud.service.passes import serve_once, serve_site
from spanpulse_cloud.service.training import carry_out, conclude, plan
from support.commands import refusal, run
from support.gateway import server_section
from support.service import (
    AWKWARD_NAME,
    SMALL_BRIDGE,
    SPRING_S,
    Loop,
    commit,
    history_of,
    in_use,
    learning,
    quick_site,
)

WEEK = learning(history_of(SMALL_BRIDGE, SPRING_S, 7))


def with_a_week(folder, **sections):
    site = quick_site(folder, structure={"name": folder.name}, **sections)
    commit(site, WEEK)
    return site


def test_one_box_needs_no_set_up(tmp_path):
    site_file = quick_site(tmp_path).path
    assert "no observations" in run("spanpulse", "serve", site_file, "--once").stdout
    run("spanpulse-edge", "run", site_file, "--windows", 150)
    assert "Bundle 1 was published" in run("spanpulse", "serve", site_file, "--once").stdout
    run("spanpulse-edge", "run", site_file, "--windows", 3)
    (line,) = json.loads(run("spanpulse", "status", site_file, "--json").stdout)["structures"]
    assert (line["state"], line["bundle_version"]) == ("normal", 1)


def test_training_goes_by_the_time_of_the_data(tmp_path):
    loop = Loop(quick_site(tmp_path), history_of(SMALL_BRIDGE, SPRING_S, 90)).run(90, step_days=3)
    days = [3 * (number + 1) for number, outcome in enumerate(loop.outcomes) if outcome.trained]
    assert days == [6, 12, 24, 48, 78]
    assert not loop.serve().trained and serve_site(loop.site, now=True).trained


def test_failing_structures_stop_no_other(tmp_path):
    good, unreadable, untrainable = (
        with_a_week(tmp_path / "good"),
        with_a_week(tmp_path / "unreadable"),
        with_a_week(tmp_path / "untrainable", training={"targets": ["f9"]}),
    )
    (unreadable.data_folder / "journal.sqlite").write_text("rot")
    (broken := tmp_path / "broken.toml").write_text("[structure")
    done = run(
        "spanpulse",
        "serve",
        broken,
        unreadable.path,
        untrainable.path,
        good.path,
        "--once",
        "--json",
        status=2,
    )
    outcomes = [(line["published"], line["failed"]) for line in json.loads(done.stdout)["structures"]]
    assert outcomes == [(None, True), (None, True), (1, False)]
    assert "broken.toml" in done.stderr and "Traceback" not in done.stderr
    assert "Training failed" in worklist([untrainable])[0].reason

    assert serve_site(quick_site(untrainable.path.parent, structure={"name": "untrainable"})).published == 1


def test_two_sites_with_one_id_are_refused(tmp_path):
    sites = [quick_site(tmp_path / name).path for name in "ab"]
    assert "same [structure] id" in refusal("spanpulse", "status", *sites)


def test_a_dask_cluster_trains_the_same_bundle(tmp_path):
    here, there = with_a_week(tmp_path / "a/site"), with_a_week(tmp_path / "b/site")
    serve_site(here)
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert serve_once([there], scheduler=cluster.scheduler_address)[there.id].published == 1
    assert len({(service_folder(site) / "bundles/1.zip").read_bytes() for site in (here, there)}) == 1


def test_a_decision_during_training_wins(tmp_path):
    site = with_a_week(tmp_path)
    planned = plan(site)
    decision = carry_out(planned.job)
    rebaseline(site, by="me")
    assert decision.bundle and not conclude(site, planned, decision).published


def test_rows_from_a_clock_that_was_wrong_are_not_learned(tmp_path):
    site = quick_site(tmp_path, sensor={"name": "sim", "driver": "adxl355"})
    misdated = [JudgedObservation(time_s, State.LEARNING, {"f1": 1.17}) for time_s in (600.0, 4e9)]
    commit(site, [misdated[0], *WEEK, misdated[1]])
    loop = Loop(site, history_of(SMALL_BRIDGE, SPRING_S, 1))
    assert loop.serve().published
    assert str(loop.bundle.manifest.baseline) == f"{iso(WEEK[0].time_s)}..{iso(WEEK[-1].time_s)}"


def test_sensors_that_are_added_and_removed_are_followed(tmp_path):
    table = history_of(replace(SMALL_BRIDGE, tiltmeters=2), SPRING_S, 130)
    day, numbers = (table.time_s - SPRING_S) / DAY_S, dict(table.numbers)
    numbers["old_x"] = np.where(day < 30, numbers.pop("sim_tilt1"), np.nan)
    numbers["sim_tilt2"] = np.where(day > 30, numbers["sim_tilt2"], np.nan)
    loop = Loop(quick_site(tmp_path), replace(table, numbers=numbers)).run(30)
    assert loop.bundle.manifest.targets == ("f1", "f2", "f3", "old_x")
    assert loop.run(90, step_days=30).bundle.manifest.targets == ("f1", "f2", "f3", "sim_tilt2")


def test_a_server_restored_from_an_old_backup_is_still_heard(tmp_path):
    loop = Loop(quick_site(tmp_path / "site"), history_of(SMALL_BRIDGE, SPRING_S, 90)).run(6)
    shutil.copytree(service_folder(loop.site), tmp_path / "backup")
    newest = loop.run(48).bundle.manifest.version
    loop.observe(1)
    shutil.copytree(tmp_path / "backup", service_folder(loop.site), dirs_exist_ok=True)
    assert loop.serve().published == newest + 1 == loop.bundle.manifest.version == in_use(loop.site)


def test_proxies_of_ageing_reach_the_gateway(tmp_path):
    drift = Damage(START_S, tilts={0: 60e-6}, ramp_s=3 * YEAR_S)
    bridge = Bridge(modes=(), tiltmeters=4, damage=(drift,), climate=Climate(mean=20))
    table = history_of(bridge, START_S, 800, 6 * HOUR_S)
    site = quick_site(tmp_path, analysis={"every": "6h"})
    commit(site, learning(table))
    loop = Loop(site, table)
    assert loop.serve().published
    assert "sim_tilt1" in loop.bundle.manifest.proxies["proxy_1"]
    assert loop.bundle.manifest.baseline.end_s <= START_S + YEAR_S


def test_summaries_reach_influxdb_with_the_name_as_it_is(tmp_path, influx):
    influx.query("CREATE DATABASE fleet")
    site = quick_site(tmp_path, structure={"name": AWKWARD_NAME}, server=server_section(influx))
    shared_client(Connection.of_reader(site)).write(
        site.database, [line for row in WEEK for line in to_lines(row)]
    )
    assert serve_site(site).published == 1
    (line,) = influx.query(
        f"SELECT * FROM structure WHERE id = '{site.id}' ORDER BY time DESC LIMIT 1", "fleet"
    )
    assert (line["name"], line["state"], line["rank"]) == (AWKWARD_NAME, "silent", 1)
    models = influx.query("SELECT * FROM model", site.database)
    assert sorted((row["target"], row["bundle_version"]) for row in models) == [
        ("f1", 1),
        ("f2", 1),
        ("f3", 1),
    ]
    assert all(0 < row["detectable_in_month"] < row["detectable_in_day"] < 0.05 for row in models)


def test_a_stray_mode_of_the_first_week_does_not_block_retraining(tmp_path):
    table = history_of(SMALL_BRIDGE, SPRING_S, 120)
    stray = np.where(np.arange(len(table)) < 40, 3 * table.column("f1"), np.nan)
    site = quick_site(tmp_path)
    rows = learning(table.with_numbers({"f4": stray}))
    commit(site, rows[:144])
    serve_site(site)
    commit(site, rows[144:])
    assert "no longer watches" not in serve_site(site).reason


def test_mode_shapes_go_into_the_bundle(tmp_path):
    table = history_of(SMALL_BRIDGE, SPRING_S, 7)
    truth, rng = {"sim_a1": 0.6, "sim_a2": 0.0, "sim_a3": -0.8}, np.random.default_rng(0)
    shapes = {f"f2_shape_{name}": rng.normal(value, 0.02, len(table)) for name, value in truth.items()}
    (shape,) = Loop(quick_site(tmp_path), table.with_numbers(shapes)).run(6).bundle.manifest.limits.shapes
    assert dict(zip(shape.channels, shape.amplitudes, strict=True)) == pytest.approx(truth, abs=0.01)


def test_what_one_gateway_has_written_stops_the_watch_on_no_other(tmp_path, influx):
    odd = quick_site(tmp_path / "odd", server=server_section(influx))
    lines = ['observation state="unheard of"', 'incident,id=S1 document="{}"']
    shared_client(Connection.of_reader(odd)).write(odd.database, lines)
    good = with_a_week(tmp_path / "good")
    outcomes = serve_once([odd, good])
    assert outcomes[odd.id].failed and outcomes[good.id].published
    assert "cannot be read" in worklist([odd])[0].reason

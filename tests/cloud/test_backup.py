"""Backups of one box and of a real server, through the commands."""

import json
import os
import shutil
import stat
import subprocess
import threading
import zipfile
from contextlib import closing

import pytest

from spanpulse.bundle import Bundle
from spanpulse.errors import InputError
from spanpulse.exchange.messages import EventReport
from spanpulse.exchange.orders import service_folder
from spanpulse.history import journal_history
from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient
from spanpulse.influx.points import to_lines
from spanpulse.journal import FILE_NAME, Journal, sole_agent
from spanpulse.settings.site import load_site
from spanpulse.simulator import START_S
from spanpulse_cloud.backup import back_up, restore_backup
from spanpulse_cloud.publishing import Repository, bundle_path, read_ledger, sign_release
from spanpulse_cloud.service.decisions import publish
from spanpulse_edge.agent.agent import Agent
from spanpulse_edge.updates import Updates
from support.commands import command_line, refusal, run
from support.gateway import (
    SLOW_CHANNELS,
    incident,
    observations,
    publish_simulated_bundle,
    server_section,
    stored_messages,
    write_site,
)
from support.installation import installations
from support.server import provisioned_server
from support.service import AWKWARD_NAME


def one_box(folder, **sections):
    site = write_site(folder, SLOW_CHANNELS, **sections)
    sign_release(site)
    Agent(site).run(windows=5)
    return site


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def everything(client, database):
    queries = "SELECT * FROM /.*/ GROUP BY *", "SHOW FIELD KEYS"
    return [client.rows(database, query) for query in queries]


def test_one_box_is_lost_restored_and_goes_on_with_its_model_and_keys(tmp_path):
    site, file = one_box(tmp_path / "bridge"), tmp_path / "backup.zip"
    bundle = publish_simulated_bundle(site, model="linear")
    Agent(site).run(windows=5)
    before = stored_messages(site)
    run("spanpulse", "backup", site.path, "-o", file)
    shutil.rmtree(tmp_path / "bridge")
    run("spanpulse", "restore", file)
    keys = service_folder(site) / "keys"
    assert {mode(path) for path in (file, *keys.iterdir())} == {0o600} and mode(keys) == 0o700
    assert stored_messages(site) == before
    publish(site, bundle, by="test")
    Agent(site).run(windows=1)
    assert [row.bundle_version for row in stored_messages(site)] == [None] * 5 + [1] * 5 + [2]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup.zip", "bridge"]


def test_backups_are_consistent_while_the_agent_writes_and_bundles_are_published(tmp_path):
    site, stop = one_box(tmp_path / "bridge"), threading.Event()
    bundle = publish_simulated_bundle(site, model="linear")

    def keep_publishing():
        while not stop.wait(0.06):
            publish(site, bundle, by="test")

    publisher = threading.Thread(target=keep_publishing)
    with subprocess.Popen(command_line("spanpulse-edge", "run", site.path, "--windows", 10**6)) as agent:
        publisher.start()
        try:
            for number in range(5):
                latest_s = journal_history(site).latest_state().time_s
                while journal_history(site).latest_state().time_s == latest_s:
                    assert not stop.wait(0.05) and agent.poll() is None
                back_up([site], tmp_path / f"{number}.zip")
        finally:
            stop.set()
            publisher.join()
            agent.terminate()
    rows, counts = stored_messages(site), []
    for number in range(5):
        restore_backup(tmp_path / f"{number}.zip", tmp_path / str(number))
        copy = load_site(tmp_path / str(number))
        saved, version = stored_messages(copy), read_ledger(copy).current.version
        assert saved == rows[: len(saved)] and bundle_path(copy, version).exists()
        counts.append(len(saved))
        shutil.rmtree(copy.data_folder)
        (updates := Updates(copy)).poll()
        assert (updates.problem, updates.active().bundle.manifest.version) == ("", version)
    assert counts == sorted(set(counts))


def test_a_server_is_lost_and_restored_and_its_gateway_still_trusts_it(tmp_path):
    site, file = write_site(tmp_path / "srv/bridge", SLOW_CHANNELS), tmp_path / "backup.zip"

    def admin(server):
        user = "spanpulse.admin"
        return InfluxClient(Connection(server.influx_url, user, server.password(user)))

    def stored(server):
        return everything(admin(server), site.database)

    with provisioned_server(tmp_path / "srv/server", site.path) as server:
        bundle = publish_simulated_bundle(site, model="linear")
        Agent(load_site(server.gateway_site(site.id))).run(windows=5)
        (server.folder / "raw/event.npz").write_bytes(b"samples")
        run("spanpulse", "backup", site.path, "-o", file, env=os.environ | server.environment)
        before, gateway = (
            stored(server),
            shutil.copytree(server.gateway_site(site.id).parent, tmp_path / "field"),
        )
    shutil.rmtree(tmp_path / "srv")
    assert "provision --apply" in run("spanpulse", "restore", file, status=1).stderr
    with provisioned_server(tmp_path / "srv/server", site.path) as new:
        run("spanpulse", "restore", file, env=os.environ | new.environment)
        assert stored(new) == before and len(before[0]) > 5
        assert (new.folder / "raw/event.npz").read_bytes() == b"samples" and mode(
            new.folder / "secrets"
        ) == 0o700
        (gateway / "site.toml").write_text((gateway / "site.toml").read_text().replace(server.url, new.url))
        publish(site, bundle, by="test")
        Agent(load_site(gateway)).run(windows=1)
        rows = admin(new).rows(site.database, "SELECT bundle_version FROM observation")
        assert [row["bundle_version"] for row in rows] == [1] * 5 + [2]


def test_after_a_restore_the_gateway_refills_the_gap_and_updates_go_on(tmp_path, monkeypatch):
    with installations(tmp_path / "srv", 1) as (server, install):
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        bridge = install(30).live(15)
        run("spanpulse", "backup", bridge.site.path, "-o", tmp_path / "backup.zip")
        saved, bundle = bridge.history.count(), Bundle.load(bundle_path(bridge.site, 1))
        publish(bridge.site, bundle, by="test")
        bridge.observe(5)
        shutil.rmtree(service_folder(bridge.site))
        client = InfluxClient(Connection.of_environment())
        client.rows(bridge.site.database, "DROP SERIES FROM /.*/")
        run("spanpulse", "restore", tmp_path / "backup.zip")
        assert bridge.history.count() == saved and bridge.ledger.current.version == 1
        bridge.settle()
        publish(bridge.site, bundle, by="test")
        bridge.settle()
        assert bridge.missing_rows() == 0 and not bridge.pages
        assert bridge.history.latest_state().bundle_version == bridge.ledger.current.version > 2


def test_history_is_merged_exactly_and_no_stored_point_is_replaced(tmp_path, influx):
    site = write_site(tmp_path / "bridge", server=server_section(influx))
    client = InfluxClient(Connection.of_gateway(site))
    write = lambda *items: client.write(site.database, [one for item in items for one in to_lines(item)])  # noqa: E731
    awkward = EventReport(
        START_S + 0.123, {AWKWARD_NAME: 2.0, "tiny": 5e-324, "huge": 1e300}, file=AWKWARD_NAME
    )
    write(*observations(4500), incident(), incident(id=AWKWARD_NAME), awkward)
    back_up([site], tmp_path / "backup.zip")
    later = incident(closed_s=START_S + 60), *observations(3, first=4499)
    write(*later)
    whole = everything(client, site.database)
    influx.query(f"DROP DATABASE {site.database}; CREATE DATABASE {site.database}")
    write(*later)
    assert restore_backup(tmp_path / "backup.zip").points == {site.id: 4501}
    assert everything(client, site.database) == whole
    assert restore_backup(tmp_path / "backup.zip").points == {site.id: 0}
    influx.query(f"DROP DATABASE {site.database}")
    assert restore_backup(tmp_path / "backup.zip").points == {site.id: 4503}


def test_what_is_newer_is_kept_unless_it_is_to_be_replaced_and_newer_keys_even_then(tmp_path):
    site, file = one_box(tmp_path / "bridge"), tmp_path / "backup.zip"
    back_up([site], file)
    Agent(site).run(windows=2)
    Repository(site).renew_root(new_online_key=True)
    (service_folder(site) / "ledger.json").unlink()
    assert site.data_folder / FILE_NAME in restore_backup(file).kept
    assert len(stored_messages(site)) == 7 and read_ledger(site).orders.serial
    with sole_agent(site), pytest.raises(InputError, match="an agent is running"):
        restore_backup(file, replace=True)
    aside = restore_backup(file, replace=True).set_aside
    assert len(stored_messages(site)) == 5 and Repository(site).root().version == 2
    (journal_file,) = (folder / FILE_NAME for folder in aside if folder.name.startswith("data."))
    with closing(Journal(journal_file)) as journal:
        assert journal.times().end_s == START_S + 6 * 3600


def test_new_keys_and_a_new_journal_are_never_mixed_with_the_backups(tmp_path):
    site, file = one_box(tmp_path / "bridge"), tmp_path / "backup.zip"
    back_up([site], file)
    before, root = stored_messages(site), Repository(site).first_root.read_bytes()
    shutil.rmtree(tmp_path / "bridge")
    anew = write_site(tmp_path / "bridge", SLOW_CHANNELS | {"start": "2025-01-01"})
    sign_release(anew)
    Agent(anew).run(windows=1)
    message = refusal("spanpulse", "restore", file)
    assert all(str(path) in message for path in (site.data_folder, service_folder(site)))
    restore_backup(file, replace=True)
    assert (stored_messages(site), Repository(site).first_root.read_bytes()) == (before, root)
    assert len(list((service_folder(site) / "keys").iterdir())) == 2


@pytest.mark.parametrize("harm", ["cut off", "flipped", "newer", "outside"])
def test_a_bad_backup_restores_nothing(tmp_path, harm):
    file = tmp_path / "backup.zip"
    contents = json.loads(back_up([one_box(tmp_path / "bridge")], file).to_bytes())
    content = bytearray(file.read_bytes())
    content[150] ^= 1
    file.write_bytes(content[: len(content) // 2] if harm == "cut off" else content)
    if harm in ("newer", "outside"):
        contents["format_version"] += harm == "newer"
        contents["parts"][0]["items"][-1]["path"] = "../site.toml"
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("contents.json", json.dumps(contents))
            archive.writestr("files/../site.toml", "")
    with pytest.raises(InputError, match="upgrade" if harm == "newer" else "damaged"):
        restore_backup(file, tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup.zip", "bridge"]


def test_a_backup_that_fails_leaves_the_last_one_and_overwrites_no_input(tmp_path, influx):
    site = write_site(tmp_path / "bridge", server=server_section(influx) | {"password": "wrong"})
    (file := tmp_path / "backup.zip").write_text("yesterday's")
    assert "service.env" in run("spanpulse", "backup", site.path, "-o", file, status=1).stderr
    assert file.read_text() == "yesterday's" and len(list(tmp_path.iterdir())) == 2
    with pytest.raises(InputError, match="is an input"):
        back_up([site], site.path)

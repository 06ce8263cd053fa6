"""The parts of an upgrade. `make system-test` runs the whole, under systemd."""

import subprocess
import sys
from pathlib import Path

import pytest

from spanpulse_provisioning.upgrade import command as steps
from spanpulse_provisioning.upgrade.health import shortcoming
from spanpulse_provisioning.upgrade.installation import Installation, SystemdUnit, find_installation
from spanpulse_provisioning.upgrade.programs import UpgradeError
from spanpulse_provisioning.upgrade.versions import Versions
from support.commands import run


def test_the_command_needs_nothing_installed():
    script = Path(__file__).parents[2] / "provisioning/upgrade.py"
    subprocess.run([sys.executable, "-E", "-S", script, "--help"], check=True, capture_output=True)


def test_a_server_is_provisioned_again_as_it_was(tmp_path):
    site, server = tmp_path / 'Pont "d\'Arc" 100%', tmp_path / "the server"
    run("spanpulse", "init", site, "--simulated")
    run("spanpulse", "provision", site, "-o", server, "--port", 9443, "--influx-port", 9086, "--user", "shm")
    installation = find_installation("server", server / "systemd")
    assert [agent.writable for agent in installation.agents] == [[site / "data"]]
    stored = {path.name for path in installation.stored()}
    assert {"ledger.json", "keys", "secrets"} <= stored and not {"repository", "state", "raw"} & stored

    assert "up to date" in run("spanpulse", "provision", *installation.provision_arguments()).stdout
    (server / "arguments.json").unlink()  # as in version 0.1.0
    assert "Updated 1 files" in run("spanpulse", "provision", *installation.provision_arguments()).stdout
    with pytest.raises(UpgradeError, match="upgraded with the server"):
        find_installation("gateway", server / "systemd")


@pytest.fixture
def versions(tmp_path):
    """Its Python stands in for pip: it replaces the command with one that names its own folder."""
    (programs := tmp_path / "env/bin").mkdir(parents=True)
    (tmp_path / "env/pyvenv.cfg").touch()
    (programs / "command").write_text("old")
    (programs / "python").write_text('#!/bin/sh\ncd "${0%/*}"; rm command; printf %s "$PWD" >command')
    (programs / "python").chmod(0o755)
    return Versions(tmp_path / "env")


def test_going_back_restores_the_old_version_and_its_files(tmp_path, versions):
    command, journal, log = tmp_path / "env/bin/command", tmp_path / "journal", tmp_path / "journal-wal"
    journal.write_text("format 1")
    versions.build()
    assert command.read_text() == "old" and not versions.can_go_back
    versions.switch([journal])
    assert command.read_text() == str(command.parent)

    journal.write_text("format 2")
    log.touch()
    for _ in range(2):
        Versions(tmp_path / "env").go_back([journal, log])
        assert (command.read_text(), journal.read_text(), log.exists()) == ("old", "format 1", False)
    versions.discard()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["env", "journal"]


def test_an_interrupted_going_back_is_finished(tmp_path, versions, monkeypatch):
    """Otherwise the new version would start without a journal, and the only copy would be deleted."""

    def interrupt(*_):
        raise KeyboardInterrupt

    (journal := tmp_path / "journal").write_text("history")
    versions.build()
    versions.switch([journal])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("spanpulse_provisioning.upgrade.versions.run", interrupt)
        versions.go_back([journal])
    assert not journal.exists()

    gateway = Installation(
        tmp_path / "env", (SystemdUnit("spanpulse-edge.service", f"ReadWritePaths={tmp_path}"),)
    )
    monkeypatch.setattr(steps, "find_installation", lambda _: gateway)
    monkeypatch.setattr(steps, "UNITS", tmp_path)
    monkeypatch.setattr(Installation, "stored", lambda _: [])
    monkeypatch.setattr(steps, "run", lambda *_: "")
    monkeypatch.setattr(steps.signal, "signal", lambda *_: None)
    monkeypatch.setattr(steps.health, "await_health", lambda *_: None)
    monkeypatch.setattr(steps, "require_upgraded_server", interrupt)  # where the next attempt begins
    with pytest.raises(KeyboardInterrupt):
        steps.upgrade("gateway", [], [])
    assert (journal.read_text(), (tmp_path / "env/bin/command").read_text()) == ("history", "old")


def heartbeat(problem="", **changes):
    sensors = {"tilt": {"problem": problem}, "lost": {"problem": "no answer"}}
    return {"time_s": 10, "sensors": sensors, "bundle_version": 3, "update_problem": ""} | changes


@pytest.mark.parametrize(
    "now, cause",
    [
        ({}, "not reported"),
        (heartbeat(time_s=1), "not reported"),
        (heartbeat(sensors={}), "not reported"),
        (heartbeat(bundle_version=None), "lost its bundle"),
        (heartbeat("no access"), "cannot read tilt"),
    ],
)
def test_an_agent_must_do_what_it_did_before(now, cause):
    assert shortcoming(heartbeat(), heartbeat(), started_s=5) == ""
    assert cause in shortcoming(heartbeat(), now, started_s=5)

"""The parts of an upgrade. `make system-test` runs the whole, under systemd."""

import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from spanpulse_provisioning.upgrade import command as steps
from spanpulse_provisioning.upgrade import units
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


class Systemd:
    """Stands in for systemctl, and for `provision --apply`, which enables and starts every unit."""

    def __init__(self, names, runtime):
        self.names, self.running, self.enabled, self.waiting = set(names), set(names), set(names), set()
        self.started, self.provisioned, self.restarts, self._runtime = set(), set(names), 0, runtime

    def __call__(self, _, verb, *words):
        named = self.names & set(words)
        if verb == "provision":
            self.enabled, verb, named = set(self.names), "start", self.provisioned
        if verb == "reset-failed":
            self.restarts = 0
        if verb == "start":
            named = {name for name in named if not any(self._runtime.glob(f"systemd/system/{name}.d/*"))}
            self.running |= named
            self.started |= named
        if verb == "stop":
            self.running -= named
        if verb == "disable":
            self.enabled -= named
        return self._properties(words[-1])[words[-2]] if verb == "show" else ""

    def _properties(self, name):
        return {
            "ActiveState": "active" if name in self.running else "inactive",
            "UnitFileState": "enabled" if name in self.enabled else "disabled",
            "Job": "7" if name in self.waiting else "",
            "SubState": "start",
        }


@pytest.fixture
def systemd(tmp_path, monkeypatch):
    names = [f"spanpulse-{name}.service" for name in ("serve", "influxdb", "front", "console", "edge-a")]
    installed = tuple(SystemdUnit(name, "ExecStart=spanpulse serve") for name in names)
    systemd = Systemd(names, tmp_path)
    server = Installation(tmp_path / "env", installed, installed[0])
    monkeypatch.setattr(steps, "find_installation", lambda _: server)
    monkeypatch.setattr(steps, "UNITS", tmp_path)
    monkeypatch.setattr(units, "RUNTIME", tmp_path)
    monkeypatch.setattr(Installation, "stored", lambda _: [])
    monkeypatch.setattr(Installation, "provision_arguments", lambda _: [])
    monkeypatch.setattr(steps, "run", systemd)
    monkeypatch.setattr(units, "run", systemd)
    monkeypatch.setattr(steps.signal, "signal", lambda *_: None)
    monkeypatch.setattr(steps.health, "await_health", lambda *_: None)
    return systemd


def fail(*_):
    raise UpgradeError("It failed.")


@pytest.mark.parametrize("failing", [(Versions, "build"), (steps.health, "await_health"), None])
def test_what_an_administrator_has_stopped_is_never_started(versions, systemd, monkeypatch, failing):
    systemd.running -= {"spanpulse-edge-a.service", "spanpulse-serve.service", "spanpulse-console.service"}
    systemd.waiting = {"spanpulse-console.service"}  # as in the first minutes after a boot
    systemd.enabled -= {"spanpulse-edge-a.service"}
    if failing:
        monkeypatch.setattr(*failing, fail)
    with pytest.raises(UpgradeError) if failing else nullcontext():
        steps.upgrade("server", [], [])
    expected = {f"spanpulse-{name}.service" for name in ("influxdb", "front", "console")}
    assert systemd.started == systemd.running == expected
    assert systemd.enabled == expected | {"spanpulse-serve.service"}


def test_what_a_killed_upgrade_has_stopped_is_started_again(tmp_path, versions, systemd):
    note = tmp_path / "spanpulse-upgrade.json"
    with units.stopped_on_purpose(steps.find_installation("server").units):
        left_behind = note.read_text()
    note.write_text(left_behind)
    systemd.running.clear()
    steps.upgrade("server", [], [])
    assert systemd.running == systemd.names and not note.exists()


def test_what_was_started_after_a_killed_upgrade_is_not_left_stopped(tmp_path, versions, systemd):
    (tmp_path / "spanpulse-upgrade.json").write_text('[["spanpulse-edge-a.service"], []]')
    steps.upgrade("server", [], [])
    assert systemd.running == systemd.names


def test_what_a_failed_going_back_has_stopped_is_started_again(versions, systemd, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(UpgradeError, match="services may be stopped"):
        patch.setattr(steps.health, "await_health", fail)
        patch.setattr(Versions, "go_back", fail)
        steps.upgrade("server", [], [])
    assert not systemd.running
    steps.upgrade("server", [], [])
    assert systemd.running == systemd.names


def test_an_interrupted_upgrade_is_not_blamed_for_earlier_restarts(versions, systemd, monkeypatch):
    versions.build()
    versions.switch([])
    systemd.restarts = 1
    monkeypatch.setattr(steps.health, "await_health", lambda *_: systemd.restarts and fail())
    steps.upgrade("server", [], [])
    assert systemd.running == systemd.names


def test_what_was_stored_since_an_interruption_outlasts_going_back(tmp_path, versions, systemd, monkeypatch):
    (journal := tmp_path / "journal").write_text("old rows")
    versions.build()
    versions.switch([journal])
    journal.write_text("old rows, and three weeks more")
    monkeypatch.setattr(Installation, "stored", lambda _: [journal])
    monkeypatch.setattr(steps.health, "await_health", fail)
    with pytest.raises(UpgradeError, match="not upgraded"):
        steps.upgrade("server", [], [])
    [kept] = tmp_path.glob("env.set-aside-*/**/journal")
    assert (journal.read_text(), kept.read_text()) == ("old rows", "old rows, and three weeks more")


def test_an_agent_that_was_still_starting_is_started_again(versions, systemd):
    """Provisioning does not start a gateway's own unit, which may share the server's environment."""
    systemd.provisioned = systemd.names - {"spanpulse-edge-a.service"}
    steps.upgrade("server", [], [])
    assert systemd.running == systemd.names


def test_an_upgrade_that_could_not_be_tried_is_refused(versions, systemd):
    systemd.running -= {"spanpulse-influxdb.service"}
    with pytest.raises(UpgradeError, match=r"systemctl start spanpulse-influxdb\.service"):
        steps.upgrade("server", [], [])
    assert not systemd.started and not versions.folder.exists()


def test_an_interrupted_going_back_is_finished(tmp_path, versions, systemd, monkeypatch):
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

    gateway = Installation(tmp_path / "env", (SystemdUnit("spanpulse-edge-a.service", ""),))
    monkeypatch.setattr(steps, "find_installation", lambda _: gateway)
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

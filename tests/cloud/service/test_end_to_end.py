"""As separate processes: agent → nginx → InfluxDB → serve → bundle → agent → damage → one notification."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

from spanpulse.history import journal_history
from spanpulse.settings.site import load_site
from support.commands import command_line, run
from support.gateway import QUICK, write_site
from support.server import provisioned_server
from support.service import AWKWARD_NAME, receiver

LEARNING_WINDOWS = 150


@contextmanager
def serving(site, environment, log):
    command = command_line("spanpulse", "serve", site.path, "--interval", "1s")
    with log.open("a") as output, subprocess.Popen(command, env=environment, stderr=output) as service:
        try:
            yield
        finally:
            service.terminate()
    assert service.returncode == 0 and "Traceback" not in log.read_text()


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_from_samples_to_one_notification(tmp_path):
    sensor = QUICK | {"start": "2024-05-01", "damage": [{"day": 6.75, "mode": 2, "drop": 0.05}]}
    log = tmp_path / "serve.log"
    with receiver() as inbox:
        notifications = {"urls": [inbox.url]}
        site = write_site(
            tmp_path / "office", sensor, structure={"name": AWKWARD_NAME}, notifications=notifications
        )
        with provisioned_server(tmp_path / "server", site.path) as server:
            gateway, environment = server.gateway_site(site.id), os.environ | server.environment
            journal = journal_history(load_site(gateway))

            def status():
                done = run("spanpulse", "status", site.path, "--json", env=environment)
                return json.loads(done.stdout)["structures"][0]

            run("spanpulse-edge", "run", gateway, "--windows", LEARNING_WINDOWS)
            inbox.working = False
            with serving(site, environment, log):
                wait_until(lambda: "Bundle 1 was published" in log.read_text())
                run("spanpulse-edge", "run", gateway, "--windows", 10)
                assert (status()["state"], journal.latest_state().bundle_version) == ("normal", 1)
                run("spanpulse-edge", "run", gateway, "--windows", 20)
                wait_until(lambda: "cannot be reached" in log.read_text())

            inbox.working = True
            with serving(site, environment, log):
                wait_until(lambda: inbox.messages)
                (incident,) = status()["incidents"]
                run("spanpulse", "acknowledge", site.path, incident["id"], "--close", env=environment)
                run("spanpulse-edge", "run", gateway, "--windows", 3)
            run("spanpulse", "serve", site.path, "--once", env=environment)
            assert status()["incidents"] == []

    message, closure = inbox.messages
    assert "closed" in closure["title"].lower()
    assert message["title"] == f"{AWKWARD_NAME}: the structure has changed"
    assert message["message"].startswith("f2 ") and incident["id"] in message["message"]
    assert not (gateway.parent / "service").exists()

"""A site file that is edited on the server, and a gateway that nobody visits."""

import threading
import tomllib

import numpy as np
import pytest
import tomli_w

from spanpulse.exchange.orders import root_file
from spanpulse.history import journal_history
from spanpulse.settings.remote import travelling_sections, with_sections
from spanpulse.settings.site import load_site
from spanpulse.times import HOUR_S
from spanpulse_cloud.fleet import differences
from spanpulse_cloud.publishing import read_ledger, sign_release
from spanpulse_cloud.service.decisions import send_settings
from spanpulse_edge.agent import monitoring
from spanpulse_edge.agent.agent import Agent
from spanpulse_edge.updates import RemoteSettings, Updates
from support.commands import run
from support.gateway import SLOW_CHANNELS, stored_messages, write_site

MORE_TILTMETERS = SLOW_CHANNELS | {"tiltmeters": 4}


class Pair:
    """The server's site file and the gateway's copy, which reads the server's repository as a folder."""

    def __init__(self, folder):
        self.server = write_site(folder / "server", SLOW_CHANNELS)
        sign_release(self.server)
        updates = {"service_folder": "../server/service", "root_file": str(root_file(self.server))}
        self.gateway = write_site(folder / "gateway", SLOW_CHANNELS, updates=updates | {"every": "0.2s"})
        self.run()

    def order(self, **sections):
        self.server = edited(self.server, sections)
        sign_release(self.server)

    def run(self, windows=2):
        Agent(self.gateway).run(windows=windows)
        return stored_messages(self.gateway)

    @property
    def status(self):
        heartbeat = journal_history(self.gateway).latest_heartbeat()
        return " ".join(differences(self.server, read_ledger(self.server), heartbeat, None))


def edited(site, sections):
    site.path.write_text(tomli_w.dumps(tomllib.loads(site.path.read_text()) | sections))
    return load_site(site.path)


def step_s(rows):
    return np.diff([row.time_s for row in rows[-2:]])[0]


@pytest.fixture
def pair(tmp_path):
    return Pair(tmp_path)


def test_a_change_on_the_server_is_in_force_without_a_visit(pair):
    before = pair.run()[-1].values
    pair.server = edited(pair.server, {"analysis": {"every": "2h"}, "sensors": [MORE_TILTMETERS]})
    assert "[analysis], [sensors] has not been sent" in pair.status
    sign_release(pair.server)
    assert "not reached the gateway" in pair.status
    rows = pair.run()
    assert step_s(rows) == 2 * HOUR_S and len(rows[-1].values) > len(before) and not pair.status
    assert step_s(pair.run()) == 2 * HOUR_S
    assert "Settings sent to the gateway: analysis, sensors" in [
        entry.action for entry in read_ledger(pair.server).log
    ]


def test_a_running_agent_takes_an_order_up(pair):
    agent, seen = Agent(pair.gateway), threading.Event()

    def on_window(row):
        if not seen.is_set():
            pair.order(sensors=[MORE_TILTMETERS])
            seen.set()
        if len(row.values) > len(first.values):
            agent.stop()

    first = pair.run()[-1]
    agent.run(windows=20_000, on_window=on_window)
    assert len(stored_messages(pair.gateway)[-1].values) > len(first.values) and not pair.status


@pytest.mark.parametrize(
    ("sensors", "cause"),
    [
        ([SLOW_CHANNELS | {"tiltmeter": 4}], "'tiltmeter'"),
        ([{"name": "deck", "driver": "adxl355"}], "simulated history"),
    ],
)
def test_settings_that_the_agent_cannot_start_on_are_undone(pair, sensors, cause):
    pair.order(analysis={"every": "2h"})
    pair.run()
    pair.order(sensors=sensors, analysis={"every": "3h"})
    assert step_s(pair.run()) == step_s(pair.run()) == 2 * HOUR_S
    assert "were undone" in pair.status and cause in pair.status
    pair.order(sensors=[SLOW_CHANNELS])
    assert step_s(pair.run()) == 3 * HOUR_S and not pair.status


def test_settings_with_which_a_sensor_fails_are_undone(tmp_path, monkeypatch):
    monkeypatch.setattr(monitoring, "CHECK_EVERY_S", 0.2)
    (table := tmp_path / "table.csv").write_text(
        "time,tilt\n" + "".join(f"2024-01-01T{hour:02}:00,{hour % 3}\n" for hour in range(24))
    )
    logger = {"name": "log", "driver": "replay", "file": str(table), "contents": "table"}
    site = write_site(tmp_path / "site", logger, analysis={"window": "1h", "every": "1h"})
    sign_release(site)
    Agent(site).run(windows=2)
    sign_release(edited(site, {"sensors": [{"name": "log", "driver": "folder", "folder": "misspelt"}]}))
    Agent(site).run(windows=2)
    assert len(stored_messages(site)) == 4
    assert "there is no folder" in journal_history(site).latest_heartbeat().settings_problem


def test_settings_on_which_the_agent_keeps_dying_are_undone(pair):
    pair.order(analysis={"every": "2h"})
    (updates := Updates(pair.gateway)).poll()
    for _ in range(3):
        (settings := RemoteSettings(pair.gateway)).put_on_trial(updates.installed.orders)
        settings.note_start()
    assert step_s(pair.run()) == HOUR_S and "lost power 3 times" in pair.status


def test_the_later_change_is_in_force_and_a_difference_is_shown(pair):
    pair.order(analysis={"every": "2h"})
    pair.run()
    pair.gateway = edited(pair.gateway, {"analysis": {"every": "3h"}})
    assert step_s(pair.run()) == 3 * HOUR_S
    assert "analysis.every is 10800 s on the gateway and 7200 s on the server" in pair.status
    assert "analysis.every" in run("spanpulse-edge", "status", pair.gateway.path).stdout
    send_settings(pair.server, by="Engineer")
    assert step_s(pair.run()) == 2 * HOUR_S and not pair.status


def test_no_secret_travels_and_nothing_that_could_cut_the_gateway_off(tmp_path):
    server = {"url": "https://example.org", "password": "secret"}
    site = write_site(tmp_path, server=server, notifications={"urls": ["json://secret@example.org"]})
    assert "secret" not in str(travelling_sections(site))
    ordered = {"structure": {"name": "New", "id": "other"}, "storage": {"folder": "/other"}, "server": None}
    changed = with_sections(site, ordered)
    assert changed.structure.name == "New"
    assert (changed.id, changed.data_folder, changed.server) == (site.id, site.data_folder, site.server)


def test_the_journal_is_resent_once_however_often_the_settings_change(tmp_path, monkeypatch):
    asked = []

    def run(self):
        asked.append(self._options.resend)
        self.windows_done, self.wants_restart = len(asked) - 1, len(asked) < 3

    monkeypatch.setattr(monitoring.Monitoring, "run", run)
    Agent(write_site(tmp_path)).run(resend=True)
    assert asked == [True, True, False]

"""One box, and a server with a gateway, that version 0.1.0 has run and this version takes over."""

import hashlib
import json
import re
import shutil
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pytest

from spanpulse.exchange.messages import EventReport, Heartbeat, JudgedObservation
from spanpulse.history import journal_history, open_history
from spanpulse.incidents import Incident
from spanpulse.influx.points import to_lines
from spanpulse.influx.schema import ModelSummary
from spanpulse.journal import FILE_NAME, Journal
from spanpulse.readers import read_record
from spanpulse.settings.site import Site, load_site
from spanpulse.times import DAY_S, iso
from spanpulse_cloud.fleet import differences
from spanpulse_cloud.publishing import Repository, read_ledger
from spanpulse_cloud.service.decisions import close, publish, renew_keys
from spanpulse_cloud.service.passes import serve_site
from spanpulse_edge.agent.agent import Agent
from spanpulse_edge.updates import Updates
from support.commands import run
from support.gateway import QUICK, stored_messages, write_site
from support.influx import free_port
from support.installation import Logger, logger_sensor
from support.released import losses
from support.server import Server, free_influx_port, running_front, running_influxdb
from support.service import SPRING_S, receiver

VIBRATION_S = SPRING_S + 45 * DAY_S
OLD_COMMAND = "-c", "from spanpulse_cloud.cli import main; main()"


@dataclass
class Upgraded:
    """``found`` is what version 0.1.0 last read from its files."""

    site: Site
    gateway: Site
    found: dict
    sent: list

    def live(self, windows):
        Agent(self.gateway).run(windows=windows)
        assert not serve_site(self.site).failed


def write_bridge(folder, inbox):
    """One tiltmeter moves after a month, and another in the last days."""
    training = {"model": "linear", "first_after": "10d", "drivers": ["log_air_temperature"]}
    sections = {"analysis": {"every": "6h"}, "training": training, "notifications": {"urls": [inbox.url]}}
    logger = Logger(folder / "table.csv", seed=0, days=56)
    site = write_site(folder, logger_sensor(file=str(logger.path)), **sections)
    logger.change("tilt0", SPRING_S + 32 * DAY_S, offset=0.1)
    logger.change("tilt1", VIBRATION_S + DAY_S / 4, offset=0.1)
    logger.write(np.inf)
    return site


def run_released(released, folder, service_file, gateway_file, inbox):
    vibration = json.dumps(QUICK | {"start": iso(VIBRATION_S)})
    found = released.run("installation.py", folder, service_file, gateway_file, vibration)
    return Upgraded(load_site(service_file), load_site(gateway_file), found, inbox.messages)


def test_one_box(tmp_path, released):
    with receiver() as inbox:
        site = write_bridge(tmp_path / "bridge", inbox)
        box = run_released(released, tmp_path, site.path, site.path, inbox)
        assert_all_opens_whole(box)
        assert_monitoring_goes_on(box)


def test_a_server_and_its_gateway(tmp_path, released, monkeypatch):
    """The gateway keeps the site file, password, authority and signing root that it was first given."""
    folder, port, influx_port = tmp_path / "server", free_port(), free_influx_port()
    server = Server(folder, f"https://localhost:{port}", f"http://127.0.0.1:{influx_port}")
    with ExitStack() as running:
        inbox = running.enter_context(receiver())
        site = write_bridge(tmp_path / "bridge", inbox)
        provision = "provision", site.path, "-o", folder, "--port", port, "--influx-port", influx_port
        released.python(*OLD_COMMAND, *provision, cwd=tmp_path)
        running.enter_context(running_influxdb(folder, influx_port))
        released.python(*OLD_COMMAND, *provision, "--apply", "--no-systemd", cwd=tmp_path)
        gateway = shutil.copytree(server.gateway_site(site.id).parent, tmp_path / "gateway")
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        with running_front(folder, port):
            both = run_released(released, tmp_path, site.path, gateway / "site.toml", inbox)

        secrets = {path: path.read_bytes() for path in folder.glob("secrets/*") if path.suffix != ".env"}
        run("spanpulse", *provision, "--apply", "--no-systemd")
        assert {path: path.read_bytes() for path in secrets} == secrets
        running.enter_context(running_front(folder, port))
        assert_all_opens_whole(both)
        assert_the_backlog_arrives(both)
        assert_monitoring_goes_on(both)
        assert_queries_go_on_working(both, released)


def assert_all_opens_whole(upgraded):
    found = upgraded.found
    assert_the_journal_is_whole(upgraded.gateway, found)
    assert losses(found["history"], history_document(open_history(upgraded.site))) == []
    assert_the_ledger_is_whole(upgraded.site, found["ledger"])
    assert_the_installed_updates_are_whole(upgraded.gateway)
    assert len(found["records"]) > 8
    assert losses(found["records"], {path: record_document(Path(path)) for path in found["records"]}) == []
    (status,) = json.loads(run("spanpulse", "status", upgraded.site.path, "--json").stdout)["structures"]
    assert losses(found["status"] | {"reason": status["reason"]}, status) == []


def assert_the_journal_is_whole(gateway, found):
    kinds = (JudgedObservation, Incident, EventReport, Heartbeat)
    messages = {kind.__name__: list(map(asdict, stored_messages(gateway, kind))) for kind in kinds}
    assert all(messages.values()) and losses(found["journal"], messages) == []
    with closing(Journal(gateway.data_folder / FILE_NAME)) as journal:
        assert journal.memory() == found["memory"]
        assert list(journal.backlog()) == found["backlog"]


def history_document(history):
    table = history.table()
    return {
        "rows": [[row.time_s, row.values, row.faults] for row in table.observations()],
        "states": list(table.text("state")),
        "units": dict(table.units),
        "incidents": list(map(asdict, history.incidents())),
        "events": list(map(asdict, history.events())),
        "heartbeat": asdict(history.latest_heartbeat()),
    }


def record_document(path):
    record = read_record(path)
    samples = hashlib.sha256(record.samples.astype(float).tobytes()).hexdigest()
    return [samples, record.rate_hz, record.start_s, record.channels, record.units]


def assert_the_ledger_is_whole(site, stored):
    ledger = read_ledger(site)
    assert len(ledger.bundles) > 1 and not ledger.unlearned
    assert stored.pop("format_version") == stored["orders"].pop("format_version") == 1
    assert ledger.orders.serial >= stored["orders"].pop("serial")  # provisioning has added an order
    stored["attempt"]["request"] = stored["attempt"].pop("wish")
    for bundle in stored["bundles"]:
        bundle["settings_hash"] = bundle.pop("recipe")
    log = [entry.model_dump(mode="json") for entry in ledger.log]
    assert losses(stored, ledger.model_dump(mode="json") | {"log": log}) == []
    assert [(entry.by, entry.kind, entry.channels) for entry in ledger.orders.logbook] == [
        ("Engineer", "closed", ()),
        ("Engineer", "rebaseline", ("log_tilt2",)),
        ("On call", "acknowledged", ()),
    ]
    assert ledger.attempt.request == ledger.request(site)  # so the upgrade itself asks for no new model


def assert_the_installed_updates_are_whole(gateway):
    stored = json.loads((gateway.data_folder / "updates/installed.json").read_text())
    assert stored.pop("format_version") == stored["orders"].pop("format_version") == 1
    assert all(stored["orders"][key] for key in ("closures", "rebaselines", "alarms"))
    updates = Updates(gateway)
    assert losses(stored, updates.installed.model_dump(mode="json")) == []
    assert updates.active().bundle.manifest.version == stored["highest_version"]


def assert_the_backlog_arrives(upgraded):
    """With the message that the server had refused."""
    waiting, refused = upgraded.found["backlog"]
    assert waiting > 3 and refused == 1
    assert len(upgraded.found["history"]["rows"]) == len(stored_messages(upgraded.gateway)) - 3
    Agent(upgraded.gateway).run(windows=0)
    journal = journal_history(upgraded.gateway)
    assert journal.backlog() == (0, 0)
    assert (
        losses(
            json.loads(json.dumps(history_document(journal))), history_document(open_history(upgraded.site))
        )
        == []
    )
    sent = len(upgraded.sent)
    assert not serve_site(upgraded.site).failed
    assert [message["title"] for message in upgraded.sent[sent:]] == ["Test bridge: impact or earthquake"]


def assert_monitoring_goes_on(upgraded):
    site, history, found = upgraded.site, open_history(upgraded.site), upgraded.found
    sent, log, version = list(upgraded.sent), read_ledger(site).log, read_ledger(site).current.version
    closed_id, open_id = (incident["id"] for incident in found["journal"]["Incident"])
    assert not serve_site(site).failed
    upgraded.live(6)
    assert len(sent) >= 3 and upgraded.sent == sent
    assert read_ledger(site).log == log and not Updates(upgraded.gateway).installed.forgotten.count

    stored, count = stored_messages(upgraded.gateway), len(found["journal"]["JudgedObservation"])
    old, new = stored[:count], stored[count:]
    assert losses(found["journal"]["JudgedObservation"], list(map(asdict, old))) == []
    assert {(one.state, one.bundle_version) for one in new} == {("alarm", version)}
    incidents = [(one.id, one.closed_s is None) for one in history.incidents()]
    assert incidents == [(closed_id, False), (open_id, True)]
    assert_the_tracker_goes_on(upgraded, old, new)

    close(site, open_id, by="Engineer")
    renew_keys(site, by="Administrator", new_online_key=True)  # signed by the root key of version 0.1.0
    upgraded.live(4)
    assert serve_site(site, now=True).trained
    published = publish(site, Updates(upgraded.gateway).active().bundle, by="Engineer")
    upgraded.live(4)
    heartbeat, latest = history.latest_heartbeat(), history.latest_state()
    assert [one.closed_s is None for one in history.incidents()] == [False, False]
    assert (latest.state, latest.bundle_version, heartbeat.update_problem) == (
        "normal",
        published.version,
        "",
    )
    assert heartbeat.root.version == Repository(site).root().version == 3
    assert differences(site, read_ledger(site), heartbeat, latest) == []


def assert_the_tracker_goes_on(upgraded, old, new):
    """A tracker that started afresh would name no mode in its first window."""
    modes = [name for name in old[-1].values if re.fullmatch(r"f\d", name)]
    assert len(modes) >= 3 and len(new[0].values.keys() & set(modes)) >= 3
    for mode in modes:
        before, after = (np.nanmedian([one.values.get(mode, np.nan) for one in part]) for part in (old, new))
        assert after == pytest.approx(before, rel=0.03)
    with closing(Journal(upgraded.gateway.data_folder / FILE_NAME)) as journal:
        assert journal.memory()["tracker"]["window"] == upgraded.found["memory"]["tracker"]["window"] + 6


def assert_queries_go_on_working(upgraded, released):
    """The released manual's queries find rows, and each field of schema 1 is still written."""
    history = open_history(upgraded.site)
    manual = (released.folder / "docs/reference/influxdb.md").read_text()
    for query in re.findall(r"^SELECT .*", manual, re.M):
        of_these_weeks = query.replace("2024-01", "2024-06").replace("2024-02", "2024-07")
        assert history.client.rows(history.database, of_these_weeks.replace("= true", "= false")), query

    def fields(database, measurement, version):
        rows = history.client.rows(
            database, f'SELECT * FROM "{measurement}" WHERE schema_version = {version}'
        )
        return {name for row in rows for name, value in row.items() if value is not None}

    for measurement in ("observation", "incident", "event", "heartbeat", "sensor", "structure"):
        database = "fleet" if measurement == "structure" else history.database
        old, new = (fields(database, measurement, version) for version in (1, 2))
        assert old and old - new == set(), measurement
    [line] = to_lines(ModelSummary(0.0, "f1", "environment", 1, "linear", 0.1, 0.9, 0.2, 0.1))
    old = fields(history.database, "model", 1)
    assert old - set(re.findall(r"(\w+)=", line)) == {"time"}

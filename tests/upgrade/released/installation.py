"""Runs under version 0.1.0: six weeks of a gateway and its service, which end with the link down.

# isort: skip_file
Its arguments are the service's site file, the gateway's, and the sensor that is added after 40 days.
"""

# isort: skip_file
import hashlib
import io
import json
import sys
import tomllib
from contextlib import closing, redirect_stdout
from dataclasses import asdict
from pathlib import Path

import tomli_w
from spanpulse.messages import EventReport, Heartbeat, JudgedObservation
from spanpulse.verdict.types import Incident
from spanpulse_cloud.commands.status import status

from spanpulse import read_record
from spanpulse.history import open_history
from spanpulse.journal.database import FILE_NAME, Journal
from spanpulse.settings.site import load_site
from spanpulse.times import Period
from spanpulse_cloud.service import decisions
from spanpulse_cloud.service.passes import serve_site
from spanpulse_edge.agent.agent import Agent

service_file, gateway_file, vibration = Path(sys.argv[1]), Path(sys.argv[2]), json.loads(sys.argv[3])


def live(windows):
    Agent(load_site(gateway_file)).run(windows=windows)
    site = load_site(service_file)
    assert not serve_site(site).failed
    return site


def edit(path, change):
    settings = tomllib.loads(path.read_text())
    path.write_text(tomli_w.dumps(settings | change(settings)))


def open_journal():
    return closing(Journal(load_site(gateway_file).data_folder / FILE_NAME, writable=True))


def shake():
    with open_journal() as journal:
        journal.commit([EventReport(journal.times().end_s + 60, {"sim_a1": 1.5, "sim_a2": 0.7}, 12.5)])


def record(path):
    found = read_record(path)
    samples = hashlib.sha256(found.samples.astype(float).tobytes()).hexdigest()
    return [samples, found.rate_hz, found.start_s, found.channels, found.units]


live(120)
site = live(16)
decisions.acknowledge(site, None, by="Engineer", note="It was knocked.", close=True)
decisions.rebaseline(site, by="Engineer", note="A new gauge", channels=["log_tilt2"])
decisions.renew_keys(site, by="Administrator", new_online_key=True)
edit(service_file, lambda _: {"alarms": {"ageing_percent": 2.0, "exclude": ["2024-04-25..2024-04-26"]}})
shake()
live(12)
live(32)
for path in {service_file, gateway_file}:
    edit(path, lambda settings: {"sensors": [*settings["sensors"], vibration]})
decisions.acknowledge(site := live(8), None, by="On call")
live(1)

if gateway_file != service_file:
    password = gateway_file.parent / load_site(gateway_file).server.password_file
    right = password.read_text()
    password.write_text("wrong")
    shake()
    Agent(load_site(gateway_file)).run(windows=3)
    password.write_text(right)

with open_journal() as journal:
    waiting = list(journal.unsent(10**6))
    journal.settle([], refused=waiting[-1:])
    kinds = (JudgedObservation, Incident, EventReport, Heartbeat)
    found = {
        "journal": {kind.__name__: list(map(asdict, journal.messages(kind, Period()))) for kind in kinds},
        "memory": journal.memory(),
        "backlog": journal.backlog(),
    }
history = open_history(site)
table = history.table()
found["history"] = {
    "rows": [[row.time_s, row.values, row.faults] for row in table.observations()],
    "states": list(table.text("state")),
    "units": table.units,
    "incidents": list(map(asdict, history.incidents())),
    "events": list(map(asdict, history.events())),
    "heartbeat": asdict(history.latest_heartbeat()),
}
found["ledger"] = json.loads(next(Path().rglob("ledger.json")).read_text())
found["records"] = {str(path.resolve()): record(path) for path in Path().rglob("*.npz")}
with redirect_stdout(io.StringIO()) as output:
    status([service_file], as_json=True)
found["status"] = json.loads(output.getvalue())["structures"][0]
Path("found.json").write_text(json.dumps(found))

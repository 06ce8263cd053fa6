"""A running console, a visitor to it, and a structure with an open incident."""

import re
import threading
import time
from contextlib import contextmanager
from html import unescape

import numpy as np
import requests

from spanpulse.exchange.messages import Heartbeat, JudgedObservation, SensorReport
from spanpulse.incidents import State
from spanpulse.influx.client import InfluxClient
from spanpulse.influx.points import to_lines
from spanpulse.times import HOUR_S
from spanpulse_cloud.console.app import build_app, listen, web_server
from spanpulse_cloud.console.cache import FleetCache
from spanpulse_cloud.console.logins import LoginRole, Person
from support.gateway import incident, write_site

MARKUP = '<script>alert("x")</script> & <b>Pont</b> {{ 7 * 7 }}'
ALONE = Person(name="On call", role=LoginRole.ENGINEER)
EVIDENCE = "f1 (Span no. 2) is 4.00 ± 0.10 % below what is expected. It began at 2024-07-01 10:00 UTC."


def bridge_site(folder, name="Test bridge", **sections):
    usual = {
        "sensor": {"name": "deck", "driver": "adxl355"},
        "structure": {"name": name, "id": folder.name, "timezone": "Europe/Zurich"},
        "channels": [{"name": "f1", "place": "Span no. 2"}],
    }
    return write_site(folder, **usual | sections)


def recent_history(changed=True, hours=240, end_s=None, temperature=12.0):
    """Hourly rows up to now. If ``changed``, f1 fell by 4 % ten hours ago, and incident S1 is open."""
    end_s, rng, rows = end_s or float(int(time.time())), np.random.default_rng(0), []
    for age in reversed(range(hours)):
        fallen = changed and age <= 10
        values = {"air_temperature": temperature}
        for name, level in (("f1", 2.0), ("f2", 5.0)):
            values[name] = level * (0.96 if fallen and name == "f1" else 1) * rng.normal(1, 0.002)
            values[f"{name}_expected"] = level
        rows.append(JudgedObservation(end_s - age * HOUR_S, State.ALARM if fallen else State.NORMAL, values))
    change = incident(end_s - 7 * HOUR_S, onset_s=end_s - 10 * HOUR_S, evidence=EVIDENCE, size=-0.08)
    return [*rows, *([change] if changed else []), Heartbeat(end_s, sensors={"deck": SensorReport()})]


def upload(connection, site, messages):
    InfluxClient(connection).write(site.database, [line for one in messages for line in to_lines(one)])


@contextmanager
def running_console(sites, people=ALONE, port=0):
    """Yield its address on loopback."""
    server = web_server(build_app(FleetCache([site.path for site in sites]), people))
    with listen(port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/console"
        finally:
            server.should_exit = True
            thread.join()


class Visitor(requests.Session):
    """It takes paths under the console's address, and sends forms with their token as a browser does."""

    def __init__(self, address, authority=True):
        super().__init__()
        self.address, self.verify, self.trust_env = address, authority, False

    def request(self, method, url, **options):
        return super().request(method, self.address + url if url.startswith("/") else url, **options)

    def submit(self, path, form_at="/structures/a/actions/note", **fields):
        token = re.search(r'name="token" value="([^"]+)"', self.get(form_at).text)[1]
        return self.post(path, data={"token": token, **fields})

    def log_in(self, name, password, **fields):
        return self.submit("/login", "/login", name=name, password=password, **fields)

    def read(self, path):
        return words(self.get(path))


def words(answer):
    return " ".join(unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", answer.text, flags=re.S)).split())

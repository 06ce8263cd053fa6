"""Sites, messages and a scripted server for the gateway's tests."""

import gzip
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import tomli_w

from spanpulse.exchange.messages import JudgedObservation
from spanpulse.incidents import Incident, IncidentKind, State
from spanpulse.influx.points import to_lines
from spanpulse.journal import FILE_NAME, Journal
from spanpulse.settings.site import load_site
from spanpulse.simulator import START_S
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse_edge.sensors.hardware import Hardware
from spanpulse_edge.sensors.registry import make_sensors

QUICK = {"name": "sim", "driver": "simulator", "accelerometers": 3, "rate_hz": 30}
SLOW_CHANNELS = {"name": "sim", "driver": "simulator", "accelerometers": 0, "tiltmeters": 3}


def write_site(folder, sensor=QUICK, **sections):
    settings = {"structure": {"name": "Test bridge"}, "analysis": {"every": "1h"}, "sensors": [sensor]}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "site.toml").write_text(tomli_w.dumps(settings | sections))
    return load_site(folder)


def server_section(influx, database=None):
    return {
        "url": influx.url,
        "database": database or influx.new_database(),
        "username": influx.username,
        "password": influx.password,
    }


def observations(count, columns=4, first=0, state=State.NORMAL):
    values = np.random.default_rng(first).normal(size=(count, columns)).tolist()
    names = [f"f{number + 1}" for number in range(columns)]
    return [
        JudgedObservation(
            START_S + 600 * (first + row), state, dict(zip(names, values[row], strict=True)), {}, 1
        )
        for row in range(count)
    ]


def incident(raised_s=START_S, **changes):
    plain = {"id": "S1", "kind": IncidentKind.STRUCTURE, "onset_s": raised_s, "channels": ("f1",)}
    return Incident(**plain | {"raised_s": raised_s, "evidence": "f1 fell."} | changes)


def fill_journal(folder, items):
    with closing(Journal(folder / FILE_NAME, writable=True)) as journal:
        journal.commit(items)
    return folder / FILE_NAME


def publish_simulated_bundle(site, **options):
    """Train on the simulated bridge's two months before the agent's first window, and publish that."""
    from spanpulse_cloud.service.decisions import publish
    from spanpulse_models.training import train

    (sensor,) = make_sensors(site, Hardware())
    history = sensor.bridge.history(START_S - 60 * DAY_S, days=60)
    numbers = {
        name if name.startswith("f") else sensor.channel_name(name): column
        for name, column in history.numbers.items()
        if sensor.fast or not name.startswith("f")
    }
    bundle = train(Table(history.time_s, numbers), Period(), **options).bundle
    publish(site, bundle, by="test")
    return bundle


def stored_messages(site, kind=JudgedObservation):
    with closing(Journal(site.data_folder / FILE_NAME)) as journal:
        journal.check()
        return journal.messages(kind, Period())


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        answer = self.server.answer(self.command, self.path, body)
        if answer is None:
            return
        status, content, *headers = answer
        self.send_response(status)
        for name, value in [("Content-Length", len(content)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = _answer

    def log_message(self, *_):
        pass


@contextmanager
def scripted_server(answer):
    """Yield a url. ``answer(method, path, body)`` gives (status, body, *headers), or None to hang up."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer = answer
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class RecordingClient:
    """Stands in for ``InfluxClient``. It raises what ``on_write`` or ``on_put`` returns, or else stores."""

    url = "the server"

    def __init__(self):
        self.lines, self.files, self.databases = [], [], set()
        self.on_write = self.on_put = lambda given: None

    def has(self, message):
        return set(to_lines(message)) <= set(self.lines)

    def ping(self):
        pass

    def write(self, database, lines):
        if error := self.on_write(lines):
            raise error
        self.databases.add(database)
        self.lines += lines

    def put(self, path, content):
        name = path.rpartition("/")[2]
        if error := self.on_put(name):
            raise error
        self.files.append(name)

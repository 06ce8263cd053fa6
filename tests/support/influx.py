"""A real InfluxDB on loopback, with authentication."""

import itertools
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
import urllib3

_CONFIG = """
reporting-enabled = false
bind-address = "127.0.0.1:{backup_port}"
[meta]
dir = "{folder}/meta"
[data]
dir = "{folder}/data"
wal-dir = "{folder}/wal"
query-log-enabled = false
[monitor]
store-enabled = false
[http]
bind-address = "127.0.0.1:{port}"
auth-enabled = true
log-enabled = false
"""


_GIVEN_PORTS = set()


def free_port():
    """Never the same one twice, since a server may not have taken it yet. InfluxDB also takes port + 2."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        if _GIVEN_PORTS.isdisjoint({port, port + 2}):
            _GIVEN_PORTS.update({port, port + 2})
            return port


def wait_for_port(port, process):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise RuntimeError(f"{process.args} did not start")


class InfluxServer:
    username, password = "admin", "admin-secret"

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._numbers = itertools.count(1)
        folder.mkdir(parents=True, exist_ok=True)
        self._config = folder / "influxdb.conf"
        self._config.write_text(_CONFIG.format(folder=folder, port=self.port, backup_port=free_port()))

    def start(self):
        program = shutil.which("influxd")
        assert program, "influxd is not installed; `make test` installs it"
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                [program, "run", "-config", self._config], stdout=log, stderr=log
            )
        wait_for_port(self.port, self._process)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def create_admin(self):
        self.query(f"CREATE USER {self.username} WITH PASSWORD '{self.password}' WITH ALL PRIVILEGES")

    def new_database(self):
        name = f"test_{next(self._numbers)}"
        self.query(f"CREATE DATABASE {name}")
        return name

    def query(self, statement, database=""):
        """Rows as dictionaries, tags included, with the time in milliseconds."""
        answer = urllib3.request(
            "POST",
            f"{self.url}/query",
            fields={"q": statement, "db": database, "epoch": "ms"},
            headers=urllib3.make_headers(basic_auth=f"{self.username}:{self.password}"),
            timeout=120,
        )
        assert answer.status == 200, answer.data
        results = answer.json()["results"]
        assert not any("error" in result for result in results), results
        return [
            series.get("tags", {}) | dict(zip(series["columns"], row, strict=True))
            for result in results
            for series in result.get("series", [])
            for row in series.get("values", [])
        ]


@contextmanager
def running_influx(folder, *, with_admin=True):
    server = InfluxServer(folder)
    server.start()
    try:
        if with_admin:
            server.create_admin()
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="session")
def influx(tmp_path_factory):
    with running_influx(tmp_path_factory.mktemp("influx")) as server:
        yield server

"""Newer servers, as their documentation says that they answer."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from spanpulse.history.influx import InfluxHistory
from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient, ServerError
from support.commands import run

PINGS = {2: (204, "v2.7.11"), 3: (200, "3.2.0"), "login page": (200, None)}


@pytest.fixture
def port(request):
    status, version = PINGS[request.param]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            if version:
                self.send_header("X-Influxdb-Version", version)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.server_port
        server.shutdown()


@pytest.mark.parametrize(
    ("port", "message"), [(3, "three days"), ("login page", "check the url")], indirect=["port"]
)
def test_a_history_is_not_read_from_a_server_that_would_fail_later(port, message):
    history = InfluxHistory(InfluxClient(Connection(f"http://127.0.0.1:{port}")), "bridge")
    with pytest.raises(ServerError, match=message):
        history.latest_heartbeat()


@pytest.mark.parametrize(("port", "message"), [(2, "by hand"), (3, "three days")], indirect=["port"])
def test_provisioning_says_why_it_cannot_set_up_a_newer_server(port, message, tmp_path):
    run("spanpulse", "init", tmp_path / "site", "--simulated")
    options = "-o", tmp_path / "server", "--influx-port", port, "--apply"
    assert message in run("spanpulse", "provision", tmp_path / "site", *options, status=1).stderr

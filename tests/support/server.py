"""A provisioned server, for real: nginx with TLS before InfluxDB, from the files that `provision` wrote."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from support.commands import run
from support.influx import free_port, wait_for_port


@dataclass
class Server:
    folder: Path
    url: str
    influx_url: str
    console_port: int = 0
    grafana_port: int = 0

    def gateway_site(self, structure_id):
        return self.folder / "gateways" / structure_id / "site.toml"

    def password(self, username):
        return (self.folder / "secrets" / f"{username}.password").read_text()

    @property
    def environment(self):
        """What `serve`, `status`, `report` and `export` need."""
        return {
            "SPANPULSE_INFLUX_URL": self.influx_url,
            "SPANPULSE_INFLUX_USERNAME": "spanpulse.service",
            "SPANPULSE_INFLUX_PASSWORD_FILE": str(self.folder / "secrets/spanpulse.service.password"),
        }


@contextmanager
def _running(command, port, log):
    with log.open("a") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            wait_for_port(port, process)
            yield
        finally:
            process.terminate()


def free_influx_port():
    """InfluxDB also takes the port two above."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", (port := free_port()) + 2))
            return port


def running_influxdb(folder, port):
    command = ["influxd", "run", "-config", folder / "influxdb/influxdb.conf"]
    return _running(command, port, folder / "influxd.log")


def running_front(folder, port):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert nginx, "nginx is not installed; `make test` installs it"
    as_root = ["-g", "user root;"] if os.geteuid() == 0 else []
    command = [nginx, "-e", "stderr", "-c", folder / "nginx/nginx.conf", *as_root]
    return _running(command, port, folder / "nginx.log")


@contextmanager
def provisioned_server(folder, *site_files, options=()):
    """The sites name no server, so all is on loopback."""
    port, influx_port, console_port, grafana_port = free_port(), free_influx_port(), free_port(), free_port()
    provision = (
        "spanpulse",
        "provision",
        *site_files,
        "-o",
        folder,
        "--port",
        port,
        "--influx-port",
        influx_port,
        *("--console-port", console_port, "--grafana-port", grafana_port, *options),
    )
    run(*provision)
    with running_influxdb(folder, influx_port), running_front(folder, port):
        run(*provision, "--apply", "--no-systemd")
        yield Server(
            folder, f"https://localhost:{port}", f"http://127.0.0.1:{influx_port}", console_port, grafana_port
        )

"""Debian's Mosquitto on loopback, with passwords and TLS, which saves its sessions at every change."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

from paho.mqtt import publish

from spanpulse_provisioning import credentials
from spanpulse_provisioning.deployment import Deployment
from support.influx import free_port, wait_for_port
from support.sensors import site_with

_AUTOSAVE = "autosave_on_changes true\nautosave_interval 1"
# Started by root, it would otherwise become a user who cannot read the test's folder.
_CONFIG = """
user root
password_file {folder}/passwords
persistence true
persistence_location {folder}/
{autosave}
max_queued_messages 0
listener {port} 127.0.0.1
listener {tls_port} 127.0.0.1
certfile {folder}/nginx/front.crt
keyfile {folder}/nginx/front.key
"""


def make_certificates(folder):
    """The front's own, for localhost. Returns the authority's file."""
    deployment = Deployment((site_with(),), folder, "nobody", folder)
    credentials.authority_certificate(deployment)
    credentials.server_certificate(deployment)
    return folder / "secrets/authority.crt"


class Broker:
    username, password = "bridge", "sésame #1"

    def __init__(self, folder, saves_at_once):
        self.folder, self.port, self.tls_port = folder, free_port(), free_port()
        self._program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert self._program, "mosquitto is not installed; `make test` installs it"
        self.ca_file = make_certificates(folder)
        (folder / "password").write_text(self.password + "\n", encoding="utf-8")
        subprocess.run(
            ["mosquitto_passwd", "-c", "-b", folder / "passwords", self.username, self.password], check=True
        )
        (folder / "mosquitto.conf").write_text(
            _CONFIG.format(autosave=_AUTOSAVE * saves_at_once, **vars(self))
        )

    def start(self):
        with (self.folder / "log").open("a") as log:
            command = [self._program, "-c", self.folder / "mosquitto.conf"]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for_port(self.tls_port, self._process)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def sensor(self, **settings):
        """The settings of a sensor that reaches it by TLS."""
        return {
            "name": "s",
            "driver": "mqtt",
            "url": f"mqtts://localhost:{self.tls_port}",
            "username": self.username,
            "password_file": str(self.folder / "password"),
            "ca_file": str(self.ca_file),
        } | settings

    def publish(self, *messages, retain=False):
        """Each is a topic and a payload. It returns when the broker has acknowledged them all."""
        encoded = [
            (topic, payload if isinstance(payload, bytes) else json.dumps(payload), 1, retain)
            for topic, payload in messages
        ]
        auth = {"username": self.username, "password": self.password}
        publish.multiple(encoded, "127.0.0.1", self.port, auth=auth)


@contextmanager
def running_broker(folder, *, saves_at_once=True):
    broker = Broker(folder, saves_at_once)
    broker.start()
    try:
        yield broker
    finally:
        broker.kill()

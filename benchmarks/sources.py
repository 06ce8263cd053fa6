"""MQTT, another InfluxDB, backup and restore: each beside the least that its job takes, at two sizes.

python benchmarks/sources.py     about two minutes
"""

import json
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient
from spanpulse.influx.points import to_lines
from spanpulse.simulator import START_S
from spanpulse_cloud.backup import back_up, restore_backup
from spanpulse_edge.acquisition import Acquisition
from support.gateway import observations, server_section, write_site
from support.influx import running_influx
from support.mosquitto import running_broker

CHANNELS = [f"tilt{number}" for number in range(10)]


@contextmanager
def timed(times, name):
    """Processor time of this process, so neither the server's work nor waiting is counted."""
    began_s = time.process_time()
    yield
    times[name] = time.process_time() - began_s


def show(title, times):
    floor, *others = times
    ratios = (f"{name} {times[name]:.2f} s ({times[name] / times[floor]:.1f}×)" for name in others)
    print(f"{title}: {floor} {times[floor]:.2f} s; {'; '.join(ratios)}", flush=True)


def mqtt(folder, count):
    """A backlog at the broker, one message a second, beside a subscriber that parses and keeps nothing."""
    with running_broker(folder / "broker", saves_at_once=False) as broker:
        sensor = broker.sensor(topic="t", fields=[{"name": name} for name in CHANNELS], patience="0.5s")
        site, times, first_s = write_site(folder, sensor), {}, time.time() // 3600 * 3600 - 86400
        with Acquisition(site):
            time.sleep(1)
        bare, heard = Client(CallbackAPIVersion.VERSION2, "bare", clean_session=False), []
        bare.username_pw_set(broker.username, broker.password)
        bare.tls_set(broker.ca_file)
        bare.on_message = lambda _, __, message: heard.append(json.loads(message.payload))
        bare.connect("localhost", broker.tls_port)
        bare.subscribe("t", 1)
        for _ in range(10):
            bare.loop(0.05)
        bare.disconnect()
        broker.publish(*(("t", {"time": first_s + n} | dict.fromkeys(CHANNELS, n)) for n in range(count)))
        with timed(times, "bare paho"):
            bare.reconnect()
            while len(heard) < count:
                bare.loop()
        with timed(times, "into the inbox"), Acquisition(site) as acquisition:
            while acquisition.sensors[0].first_time_s(first_s + count - 1) is None:
                time.sleep(0.05)
    show(f"MQTT, {count:,} messages of 10 readings", times)


def influxdb(folder, influx, days):
    """Readings every minute, in windows of an hour, beside one query for them all."""
    server, times = server_section(influx), {}
    client = InfluxClient(Connection(influx.url, influx.username, influx.password))
    fields = ",".join(f"{name}=0.5" for name in CHANNELS)
    client.write(
        server["database"], (f"m {fields} {int(START_S) + 60 * n}000000000" for n in range(1440 * days))
    )
    folder.mkdir()
    (folder / "password").write_text(server.pop("password"))
    sensor = {"name": "s", "driver": "influxdb", "measurement": "m", "password_file": "password"} | server
    site = write_site(folder, sensor | {"fields": [{"name": name} for name in CHANNELS]})
    with timed(times, "one query"):
        list(client.query(server["database"], "SELECT * FROM m"))
    with timed(times, "checked windows"), Acquisition(site) as acquisition:
        list(islice(acquisition.windows(), 24 * days))
    show(f"InfluxDB, {days} days of 10 channels", times)


def backup(folder, influx, rows):
    site, times = write_site(folder, server=server_section(influx)), {}
    client, lines = (
        InfluxClient(Connection.of_gateway(site)),
        [to_lines(row)[0] for row in observations(rows, 30)],
    )
    for first in range(0, rows, 5000):
        client.write(site.database, lines[first : first + 5000])
    with timed(times, "one query"):
        for _ in client.query(site.database, "SELECT * FROM observation"):
            pass
    with timed(times, "backup"):
        back_up([site], folder / "backup.zip")
    influx.query(f"DROP DATABASE {site.database}")
    with timed(times, "restore"):
        restore_backup(folder / "backup.zip")
    show(f"Backup, {rows:,} rows of 30 values, {(folder / 'backup.zip').stat().st_size / 1e6:.1f} MB", times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, running_influx(Path(scratch) / "influx") as server:
        for size in (1, 10):
            mqtt(Path(scratch) / f"mqtt{size}", 1000 * size)
            influxdb(Path(scratch) / f"source{size}", server, 10 * size)
            backup(Path(scratch) / f"backup{size}", server, 5000 * size)

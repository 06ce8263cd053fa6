"""Against a real Mosquitto. The agent's clock is virtual, but where it is killed as a process."""

import random
import re
import sqlite3
import subprocess
import time
import tomllib
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice

import pytest

from spanpulse.errors import InputError, SpanpulseError
from spanpulse.exchange.messages import Heartbeat
from spanpulse.observation import Fault
from spanpulse.simulator import START_S
from spanpulse.times import HOUR_S, YEAR_S, Period, iso
from spanpulse_edge.acquisition import Acquisition
from spanpulse_edge.commissioning import run_checks
from spanpulse_edge.drivers.payloads import MOST_BYTES, FieldMap
from spanpulse_edge.emulators.bench import VirtualClock
from spanpulse_edge.sensors.hardware import Hardware
from spanpulse_edge.sensors.registry import make_sensors
from spanpulse_edge.storage import Inbox, InboxError
from support.commands import command_line, run
from support.gateway import stored_messages, write_site
from support.manual import DOCS
from support.mosquitto import make_certificates, running_broker
from support.sensors import bench_with, site_with

FIELDS = [{"name": "tilt", "topic": "a", "unit": "mrad"}, {"name": "crack", "topic": "b", "unit": "mm"}]
NOW_S = START_S + 100 * HOUR_S


@pytest.fixture
def broker(tmp_path):
    with running_broker(tmp_path / "broker") as running:
        yield running


def site_on(broker, tmp_path, **settings):
    sensor = broker.sensor(**{"fields": FIELDS, "patience": "4s"} | settings)
    return write_site(tmp_path / "site", sensor, analysis={"window": "10min"})


def tilt(offset_s, value):
    return "a", {"time": iso(START_S + offset_s), "tilt": value}


def crack(offset_s, value):
    return "b", {"time": 1000 * (START_S + offset_s), "crack": value}


class Listener:
    def __init__(self, acquisition, clock):
        self.acquisition, self.clock, self._windows = acquisition, clock, acquisition.windows()

    def windows(self, count):
        deadline_s = self.clock.now_s + 300
        self.clock.at(deadline_s, lambda: self._waiting == deadline_s and self.acquisition.stop())
        self._waiting = deadline_s
        return {each.start_s - START_S: each for each in islice(self._windows, count)}

    def means(self, count):
        return {offset_s: window.means for offset_s, window in self.windows(count).items()}

    def report(self, until=lambda report: True):
        """The broker runs in real time, so how long it takes by this clock is not known."""
        for _ in range(500):
            self.clock.wait(0.2)
            health = self.acquisition.health()
            if until(report := next(iter(health.sensors.values()))):
                break
        return report, " ".join(health.warnings)


@contextmanager
def listening(site, subscribed=True, **options):
    bench = bench_with(clock=VirtualClock(NOW_S))
    with Acquisition(site, hardware=bench, **options) as acquisition:
        listener, sensor = Listener(acquisition, bench.clock), acquisition.sensors[0]
        if subscribed:
            listener.report(lambda report: sensor._subscription and sensor._subscription.is_listening)
        yield listener


def test_unordered_and_repeated_messages_give_each_window_its_mean(broker, tmp_path):
    messages = [tilt(10, 1), tilt(20, 2), tilt(599, 6), crack(30, 0.5), tilt(600, 7), crack(7200, 0.75)]
    with listening(site_on(broker, tmp_path)) as listener:
        broker.publish(*random.Random(0).sample(messages + messages[:2], 8))
        windows = listener.windows(3)
        report, warning = listener.report()
    assert {offset_s: window.means for offset_s, window in windows.items()} == {
        0: {"s_tilt": 3, "s_crack": 0.5},
        600: {"s_tilt": 7},
        7200: {"s_crack": 0.75},
    }
    assert not any(window.faults for window in windows.values())
    assert [channel.measures for channel in windows[0].channels] == ["tilt in mrad", "crack in mm"]
    assert (report.problem, report.dropped, warning) == ("", 0, "")


def test_a_late_message_is_awaited_and_a_later_one_is_counted_and_kept(broker, tmp_path):
    site = site_on(broker, tmp_path, patience="6s")
    with listening(site) as listener:
        listener.clock.wait(7)
        broker.publish(tilt(10, 1), tilt(610, 2))
        listener.clock.at(listener.clock.now_s + 4, lambda: broker.publish(crack(20, 3)))
        assert listener.means(2) == {0: {"s_tilt": 1, "s_crack": 3}, 600: {"s_tilt": 2}}
        broker.publish(crack(620, 4), crack(620, 4), tilt(10, 1))
        report, warning = listener.report(lambda report: report.dropped)
    assert report.dropped == 1 and "s_crack at 2024-01-01 00:10 UTC missed its window" in warning
    with closing(sqlite3.connect(site.data_folder / "inbox/s.sqlite")) as inbox:
        assert inbox.execute("SELECT * FROM late").fetchall() == [(START_S + 620, "s_crack", 4)]


def test_a_device_that_falls_silent_is_dead_also_after_a_restart(broker, tmp_path):
    site = site_on(broker, tmp_path, silent_after="2h")
    with listening(site) as listener:
        broker.publish(crack(0, 1), *(tilt(hour * HOUR_S, 1) for hour in range(5)))
        faults = [window.faults for window in listener.windows(4).values()]
    with listening(site, resume_after_s=START_S + 3 * HOUR_S) as listener:
        faults += [window.faults for window in listener.windows(1).values()]
    assert faults == [{}] * 3 + [{"s_crack": Fault.DEAD}] * 2


def test_bad_payloads_are_counted_and_reported_and_stop_nothing(broker, tmp_path):
    bad = [
        b"",
        b"\xff\xfe",
        b'{"tilt": 1',
        b"[" * 100_000,
        b"7",
        b" " * 5_000_000,
        {"tilt": 1},
        {"battery": 3},
    ]
    bad += [tilt(0, value)[1] for value in ("n/a", True, [1], "1e999", 10**400)]
    bad += [tilt(offset_s, 9)[1] for offset_s in (-2 * YEAR_S, 108 * HOUR_S)]
    site = site_on(broker, tmp_path, patience="10s")
    with listening(site) as listener:
        broker.publish(tilt(0, 1), *(("a", payload) for payload in bad), tilt(1, "2.0"))
        assert listener.means(1) == {0: {"s_tilt": 1.5}}
    with listening(site) as listener:
        report, warning = listener.report()
    assert (report.dropped, report.problem) == (len(bad), "")
    assert "on 'a' is dated 2024-01-05 12:00 UTC" in warning


def test_nothing_is_acknowledged_that_the_disk_did_not_take(broker, tmp_path, monkeypatch):
    def full(*_):
        raise InboxError("the disk is full")

    with listening(site_on(broker, tmp_path)) as listener:
        with monkeypatch.context() as patch:
            patch.setattr(Inbox, "add", full)
            broker.publish(tilt(0, 1))
            assert listener.report(lambda report: report.problem)[0].problem == "the disk is full"
        assert listener.means(1) == {0: {"s_tilt": 1}}


def test_a_damaged_inbox_is_set_aside_and_reported(broker, tmp_path):
    site = site_on(broker, tmp_path)
    (site.data_folder / "inbox").mkdir(parents=True)
    (site.data_folder / "inbox/s.sqlite").write_bytes(b"worn out" * 1000)
    with listening(site) as listener:
        broker.publish(tilt(0, 1))
        assert listener.means(1) == {0: {"s_tilt": 1}}
        assert "inbox was damaged" in listener.report()[1]


@pytest.mark.parametrize("wrong", ["authority", "host", "password", "no TLS"])
def test_a_broker_that_is_not_trusted_or_refuses_says_why(broker, tmp_path, wrong):
    (tmp_path / "wrong").write_text("guess")
    settings, cause = {
        "authority": ({"ca_file": str(make_certificates(tmp_path / "other"))}, "certificate"),
        "host": ({"url": f"mqtts://127.0.0.1:{broker.tls_port}"}, "mismatch"),
        "password": ({"password_file": str(tmp_path / "wrong")}, "not authorized"),
        "no TLS": ({"url": f"mqtts://localhost:{broker.port}"}, "cannot connect"),
    }[wrong]
    with listening(site_on(broker, tmp_path, **settings), subscribed=False) as listener:
        problem = listener.report(lambda report: report.problem)[0].problem
    assert cause in problem and "guess" not in problem


def test_check_shows_the_values_and_takes_nothing_from_the_agent(broker, tmp_path):
    site = site_on(broker, tmp_path)
    with listening(site):
        pass
    broker.publish(tilt(0, 1))
    broker.publish(("b", {"time": time.time(), "crack": 0.25}), retain=True)
    found = {one.check: (one.outcome, one.found) for one in run_checks(site, 0.5) if one.subject == "s"}
    assert found["values"][1].startswith("s_crack 0.25 mm")
    assert found["channels"] == ("warning", "nothing came for s_tilt")
    with listening(site) as listener:
        assert listener.means(1) == {0: {"s_tilt": 1}}


def test_nothing_acknowledged_is_lost_when_agent_and_broker_are_killed(broker, tmp_path):
    """Each window's readings are powers of two, so its mean shows which of them were used, and how often."""
    sensor = broker.sensor(fields=FIELDS[:1], patience="1s")
    site = write_site(tmp_path / "site", sensor, analysis={"window": "1s"})
    first_s, rng, sent = time.time() // 1 - HOUR_S, random.Random(1), 0

    def send(count):
        nonlocal sent
        messages = [
            ("a", {"time": first_s + window + part / 4, "tilt": 4 * window + 2**part})
            for window in range(sent, sent + count)
            for part in range(3)
        ]
        broker.publish(*messages, *rng.sample(messages, 3))
        sent += count

    def judged():
        with suppress(SpanpulseError, OSError):
            return stored_messages(site)
        return []

    def wait_for(condition):
        deadline_s = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline_s
            time.sleep(0.01)

    def start_agent():
        connections = (broker.folder / "log").read_text().count(" as spanpulse")
        process = running.enter_context(subprocess.Popen(command_line("spanpulse-edge", "run", site.path)))
        running.callback(process.kill)
        wait_for(lambda: (broker.folder / "log").read_text().count(" as spanpulse") > connections)
        return process

    with listening(site):
        pass
    with ExitStack() as running:
        send(40)
        agent = start_agent()
        send(40)
        agent.kill()  # while it receives
        agent.wait()
        send(20)
        broker.kill()  # with messages that wait
        broker.start()
        agent = start_agent()
        wait_for(judged)
        agent.kill()  # while it judges
        agent.wait()
        agent = start_agent()
        send(20)
        broker.kill()  # under a running agent
        broker.start()
        broker.publish(("a", b"not JSON"), ("a", b" " * (MOST_BYTES + 1)))
        send(20)
        wait_for(lambda: len(judged()) == sent)
        agent.terminate()
        assert agent.wait() == 0
    assert [(row.time_s - first_s, row.values["s_tilt"]) for row in judged()] == [
        (window, pytest.approx(4 * window + 7 / 3)) for window in range(sent)
    ]
    assert stored_messages(site, Heartbeat)[-1].sensors["s"].dropped == 2
    shown = run("spanpulse-edge", "status", site.path).stdout
    assert "2 files or readings from s" in shown and "256,001 bytes" in shown


CHIRPSTACK = {
    "deduplicationId": "3ac7e3c4-4401-4b8d-9386-a5c902f9202d",
    "time": "2024-01-01T00:03:07.775023242+00:00",
    "deviceInfo": {"deviceName": "pier 1", "devEui": "0101010101010101"},
    "fPort": 1,
    "object": {"angle_x": 0.125, "temperature": 4.5},
}
THINGS_STACK = {
    "end_device_ids": {"device_id": "joint-1"},
    "received_at": "2024-01-01T00:03:07.937412345Z",
    "uplink_message": {"f_port": 1, "decoded_payload": {"displacement": 1250, "temperature": 4.5}},
}


@pytest.mark.parametrize(
    ("number", "payload", "means"),
    [
        (0, CHIRPSTACK, {"pier1_tilt": 0.125, "pier1_temperature": 4.5}),
        (1, THINGS_STACK, {"joint_crack": 1.25, "joint_temperature": 4.5}),
    ],
)
def test_the_manuals_examples_read_their_networks_messages(broker, tmp_path, number, payload, means):
    blocks = re.findall(r"```toml\n(.*?)```", (DOCS / "sources.md").read_text(), re.S)
    (example,) = tomllib.loads(blocks[number])["sensors"]
    sensor = example | broker.sensor(name=example["name"], patience="1s")
    with listening(write_site(tmp_path / "site", sensor, analysis={"window": "1h"})) as listener:
        broker.publish((example["topic"], payload))
        assert listener.means(1) == {0: means}


@pytest.mark.parametrize(
    "stamp",
    [
        '"2024-01-01T01:00:00"',
        '"2024-01-01 00:00:00Z"',
        "1704067200",
        '"1704067200000"',
        "1704067200000000000",
    ],
)
def test_times_are_read_as_devices_write_them(stamp):
    fields = FieldMap({"x": ("v", "1", "a.b")}, ("t",), "Europe/Zurich")
    payload = f'[{{"t": {stamp}, "v": [0, {{"a.b": 2}}]}}]'.encode()
    assert fields.unpack(payload, 0, Period()).readings == [(START_S, "x", 2)]


def test_one_failed_reading_does_not_spoil_the_rest_of_its_message():
    payload = b'\xef\xbb\xbf{"x": NaN, "y": 2, "z": null}'
    unpacked = FieldMap({name: (name,) for name in "xyz"}, None, "UTC").unpack(payload, 5, Period())
    assert unpacked.readings == [(5, "y", 2)] and "'x'" in unpacked.refusal


def test_a_loggers_backlog_waits_for_the_brokers_and_they_share_their_rows(broker, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/air.csv").write_text(
        "time,air\n" + "".join(f"{iso(START_S + 600 * n)},{n}\n" for n in range(3))
    )
    logger = {
        "name": "log",
        "driver": "folder",
        "folder": str(tmp_path / "in"),
        "contents": "table",
        "settle": "1s",
    }
    sensors = [broker.sensor(fields=FIELDS, patience="10s"), logger]
    with listening(write_site(tmp_path / "site", sensors=sensors, analysis={"window": "10min"})) as listener:
        listener.clock.at(9, lambda: broker.publish(tilt(610, 5)))
        assert listener.means(3) == {
            0: {"log_air": 0},
            600: {"s_tilt": 5, "log_air": 1},
            1200: {"log_air": 2},
        }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"topic": "application/+/up"}, "several devices"),
        ({"fields": [{"name": "x"}]}, "Give a 'topic'"),
        ({"url": "mqtts://me:secret@127.0.0.1"}, "'password_file'"),
        ({"url": "127.0.0.1:1883"}, "mqtts://host:port"),
        ({"password": "secret"}, "did you mean 'password_file'"),
        ({"ca_file": "ca.crt"}, "mqtts://"),
        ({"url": "mqtts://127.0.0.1", "cert_file": "none.crt"}, "cannot use none.crt"),
    ],
)
def test_bad_settings_are_refused_and_show_no_secret(settings, message):
    sensor = {"driver": "mqtt", "url": "mqtt://127.0.0.1", "fields": FIELDS} | settings
    with pytest.raises(InputError, match=re.escape(message)) as refusal:
        make_sensors(site_with(sensor), Hardware())
    assert "secret" not in str(refusal.value)

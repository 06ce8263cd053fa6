"""Another system's InfluxDB as a sensor, through a user who may only read."""

import re
import tomllib
from itertools import islice

import numpy as np
import pytest

from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient, ServerError
from spanpulse.observation import Fault
from spanpulse.simulator import START_S
from spanpulse.times import DAY_S, HOUR_S
from spanpulse_edge.acquisition import Acquisition
from spanpulse_edge.agent.agent import Agent
from spanpulse_edge.commissioning import run_checks
from spanpulse_edge.drivers.selection import Queries
from spanpulse_edge.emulators.bench import VirtualClock
from support.gateway import stored_messages, write_site
from support.influx import running_influx
from support.manual import DOCS
from support.sensors import bench_with, site_with

FIELDS = [{"name": name, "field": "tilt", "tags": {"pier": name}, "unit": "mrad"} for name in ("a", "b")]


class Source:
    def __init__(self, influx, folder):
        self.database = influx.new_database()
        user = f"reader_{self.database}"
        influx.query(f"CREATE USER {user} WITH PASSWORD 'look'; GRANT READ ON {self.database} TO {user}")
        (folder / "password").write_text("look")
        self._client = InfluxClient(Connection(influx.url, influx.username, influx.password))
        self.access = {"url": influx.url, "database": self.database, "username": user}
        self.access["password_file"] = str(folder / "password")

    def write(self, *rows):
        """Each is a line with no time, and its offset."""
        self._client.write(self.database, [f"{line} {round((START_S + s) * 1000)}000000" for line, s in rows])

    def sensor(self, **settings):
        return (
            {"name": "s", "driver": "influxdb", "measurement": "m", "fields": FIELDS} | self.access | settings
        )


@pytest.fixture
def source(influx, tmp_path):
    return Source(influx, tmp_path)


def tilt(pier, offset_s, value):
    return f"m,pier={pier} tilt={value}", offset_s


def means(windows):
    return {window.start_s - START_S: window.means for window in windows}


def all_means(site):
    clock = VirtualClock(START_S + DAY_S)
    with Acquisition(site, hardware=bench_with(clock=clock)) as acquisition:
        clock.at(100, acquisition.stop)
        return means(acquisition.windows())


def test_it_catches_up_on_its_history_across_restarts(source, tmp_path):
    offsets_s = np.r_[np.arange(0, DAY_S, 200), np.arange(40 * DAY_S, 41 * DAY_S, 200)]
    source.write(*(tilt("a", each, each) for each in offsets_s), tilt("b", 40 * DAY_S, "7"))
    site = write_site(tmp_path, source.sensor(silent_after="12h"), analysis={"window": "1h"})
    for count in (5, 43):
        Agent(site).run(windows=count)
    rows = {row.time_s - START_S: row for row in stored_messages(site)}
    assert {s: row.values["s_a"] for s, row in rows.items()} == {s: s + 1700 for s in offsets_s[::18]}
    assert [s for s, row in rows.items() if "s_b" in row.values] == [40 * DAY_S]
    dead = [s for s, row in rows.items() if row.faults.get("s_b") == Fault.DEAD]
    assert dead == list(40 * DAY_S + HOUR_S * np.arange(13, 24))


def test_with_windows_further_apart_than_they_are_long_no_reading_is_skipped(source):
    source.write(*(tilt("a", each, each) for each in range(-3600, 7200, 600)))
    site = site_with(source.sensor(start="2024-01-01"), window="10min", every="1h")
    assert all_means(site) == {3000: {"s_a": 1500}, 6600: {"s_a": 5100}}


def test_it_follows_live_waits_for_a_slow_channel_and_counts_what_is_too_late(source):
    clock = VirtualClock()
    source.write(tilt("a", -1, 0), tilt("b", -1, 0), tilt("a", 20 * 365 * DAY_S, 9))
    for at_s, row in [
        (100, tilt("a", 90, 1)),
        (700, tilt("a", 690, 2)),
        (1100, tilt("b", 95, 3)),
        (1700, tilt("b", 96, 4)),
    ]:
        clock.at(at_s, lambda row=row: source.write(row))
    site = site_with(source.sensor(), window="10min")
    with Acquisition(site, hardware=bench_with(clock=clock), resume_after_s=START_S - 600) as acquisition:
        clock.at(3000, acquisition.stop)
        assert means(acquisition.windows()) == {0: {"s_a": 1, "s_b": 3}, 600: {"s_a": 2}}
        health = acquisition.health()
    assert health.sensors["s"].dropped == 1 and "raise 'patience'" in health.warnings[0]


def test_an_outage_loses_nothing(tmp_path):
    with running_influx(tmp_path / "influx") as influx:
        source, clock, problems = Source(influx, tmp_path), VirtualClock(START_S + DAY_S), []
        source.write(*(tilt(pier, 600 * n, n) for n in range(20) for pier in "ab"))
        site = site_with(source.sensor(), window="10min")
        with Acquisition(site, hardware=bench_with(clock=clock)) as acquisition:
            windows = acquisition.windows()
            first = list(islice(windows, 1))
            influx.stop()
            clock.at(100, lambda: problems.append(acquisition.health().sensors["s"].problem))
            clock.at(200, influx.start)
            clock.at(2000, acquisition.stop)
            assert means(first + list(windows)) == {600 * n: {"s_a": n, "s_b": n} for n in range(20)}
    assert "No answer" in problems[0]


def test_a_page_that_fails_is_asked_for_again(source, monkeypatch):
    def fail_once(*_):
        monkeypatch.undo()
        raise ServerError("timed out")

    source.write(*(tilt("a", 600 * n, n) for n in range(3)))
    monkeypatch.setattr(Queries, "rows", fail_once)
    assert all_means(site_with(source.sensor(), window="10min")) == {600 * n: {"s_a": n} for n in range(3)}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"fields": [{"name": "tilt"}]}, "several values of 'pier'"),
        ({"fields": [*FIELDS, {"name": "tlit"}]}, "the field 'tlit' of 'm' has no readings"),
        ({"fields": [{"name": "note"}]}, "holds no numbers"),
        ({"database": "other"}, "answered 403"),
        ({"username": "nobody"}, "answered 401"),
    ],
)
def test_check_says_what_is_wrong(source, tmp_path, settings, cause):
    source.write(tilt("a", 0, 1), tilt("b", 0, 2), ('m note="text"', 0))
    site = write_site(tmp_path, source.sensor(**settings))
    (failure,) = (one for one in run_checks(site, 1) if one.outcome == "failed")
    assert cause in failure.found


def test_names_stay_text_and_ignored_tags_are_joined(source):
    name = 'x\'; DROP "m" --'
    escaped = name.replace(" ", "\\ ")
    source.write(*((f"{escaped},{escaped}={escaped},host={n} {escaped}={n}i", n) for n in (1, 2)))
    field = {"name": "x", "measurement": name, "field": name, "tags": {name: name}, "scale": 2}
    sensor = source.sensor(fields=[field], ignored_tags=["host"], retention_policy="autogen")
    assert all_means(site_with(sensor)) == {0: {"s_x": 3}}


def test_the_manuals_example(source):
    block = re.findall(r"```toml\n(.*?)```", (DOCS / "sources.md").read_text(), re.S)[2]
    (example,) = tomllib.loads(block)["sensors"]
    source.write(("tilt,bridge=north,pier=1 x=0.5", 0), ("tilt,bridge=north,pier=2 x=1.5", 9))
    source.write(("tilt,bridge=south,pier=1 x=9", 0), ("weather,bridge=north air=4", 5))
    assert all_means(site_with(example | source.access)) == {
        0: {"old_pier1_tilt": 0.5, "old_pier2_tilt": 1.5, "old_air_temperature": 4}
    }

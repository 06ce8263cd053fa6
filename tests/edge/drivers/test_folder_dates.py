"""A logger writes a table of one row every hour. Each row's value is its number."""

import os

import numpy as np
import pytest

from spanpulse.exchange.messages import Heartbeat
from spanpulse.incidents import Incident
from spanpulse.simulator import START_S
from spanpulse.times import HOUR_S, YEAR_S, iso
from spanpulse_edge.acquisition import Acquisition
from spanpulse_edge.agent.agent import Agent
from spanpulse_edge.emulators.bench import VirtualClock
from support.gateway import stored_messages, write_site
from support.sensors import bench_with, site_with


class HastyClock(VirtualClock):
    def wait(self, duration_s):
        super().wait(max(duration_s, 60))


def write_row(path, hour, written_s, ahead_s=0.0):
    time_s = START_S + hour * HOUR_S + ahead_s
    path.write_text(f"time,tilt\n{iso(time_s)},{hour}\n{iso(time_s + 600)},{hour}\n")
    os.utime(path, (written_s,) * 2)


def logger(folder, hours, ahead_s=lambda hour: 0.0, *, copies_its_date=False, **clock):
    """A bench on which each file comes 20 minutes after its hour."""
    bench = bench_with(clock=HastyClock(**clock))

    def write(hour):
        written_s = bench.clock.date_s() + copies_its_date * ahead_s(hour)
        write_row(folder / f"{hour}.csv", hour, written_s, ahead_s(hour))

    for hour in range(hours):
        bench.clock.at(hour * HOUR_S + 1200, lambda hour=hour: write(hour))
    return bench


def settings(folder):
    return {"name": "s", "driver": "folder", "folder": str(folder), "contents": "table"}


def follow(folder, bench, hours, judged_s=()):
    """The rows that were judged, by their hour, and the health at the end."""
    judged_s, rows = list(judged_s), {}
    with Acquisition(
        site_with(settings(folder), window="20min"),
        hardware=bench,
        resume_after_s=judged_s[-1] if judged_s else None,
        judged_times=lambda period: np.array([t for t in sorted(judged_s) if t <= period.end_s]),
    ) as acquisition:
        bench.clock.at(hours * HOUR_S, acquisition.stop)
        for window in acquisition.windows():
            judged_s.append(window.start_s)
            rows[(window.start_s - START_S) / HOUR_S] = window.means["s_tilt"]
        return rows, acquisition.health()


@pytest.mark.parametrize("copies_its_date", [False, True])
@pytest.mark.parametrize("synchronised", [True, False])
@pytest.mark.parametrize("ahead_s", [8 * HOUR_S, 13 * YEAR_S])
def test_one_file_dated_ahead_costs_only_itself(tmp_path, ahead_s, synchronised, copies_its_date):
    wrong = lambda hour: ahead_s * (hour == 1)  # noqa: E731
    bench = logger(tmp_path, 11, wrong, copies_its_date=copies_its_date, synchronised=synchronised)
    rows, health = follow(tmp_path, bench, 11)
    assert rows == {hour: hour for hour in range(11) if hour != 1}
    assert health.sensors["s"].dropped == 1 and health.sensors["s"].problem == ""
    assert "1.csv is dated ahead" in health.warnings[0]


def test_a_file_dated_ahead_is_known_when_the_agent_catches_up_later(tmp_path):
    for hour in range(12):
        write_row(tmp_path / f"{hour}.csv", hour, START_S + hour * HOUR_S + 1200, 8 * HOUR_S * (hour == 1))
    rows, health = follow(tmp_path, bench_with(clock=HastyClock(START_S + 99 * HOUR_S)), 1)
    assert rows == {hour: hour for hour in range(12) if hour != 1}
    assert health.sensors["s"].dropped == 1


def test_a_logger_that_is_always_ahead_is_judged_late_and_reported(tmp_path):
    rows, health = follow(tmp_path, logger(tmp_path, 6, lambda hour: 2 * HOUR_S), 5.9)
    assert rows == {hour + 2: hour for hour in range(4)}
    assert "set the logger's clock" in health.sensors["s"].problem and health.sensors["s"].dropped == 0


def test_a_gateway_that_wakes_in_the_past_believes_its_logger(tmp_path):
    bench = logger(tmp_path, 6, date_s=START_S - 5 * YEAR_S, synchronised=False)
    rows, health = follow(tmp_path, bench, 6, judged_s=[START_S - HOUR_S])
    assert rows == {hour: hour for hour in range(6)} and health.warnings == ()


@pytest.mark.parametrize("synchronised", [True, False])
def test_monitoring_goes_on_after_a_window_of_2037_has_been_judged(tmp_path, synchronised):
    for hour in (-50, -49):
        write_row(tmp_path / f"{hour}.csv", hour, START_S + hour * HOUR_S + 1200)
    bench = logger(tmp_path, 3, synchronised=synchronised)
    rows, health = follow(tmp_path, bench, 3, judged_s=[START_S - 50 * HOUR_S, START_S + 13 * YEAR_S])
    assert rows == {hour: hour for hour in (-49, 0, 1, 2)} and health.sensors["s"].dropped == 0


def test_a_file_that_comes_too_late_is_counted(tmp_path):
    bench = logger(tmp_path, 4)
    bench.clock.at(HOUR_S + 1201, (tmp_path / "1.csv").unlink)
    bench.clock.at(3.6 * HOUR_S, lambda: write_row(tmp_path / "1.csv", 1, bench.clock.date_s()))
    rows, health = follow(tmp_path, bench, 4)
    assert list(rows) == [0, 2, 3] and health.sensors["s"].dropped == 1
    assert "1.csv came after later data" in health.warnings[0]


def test_the_files_of_a_logger_whose_clock_was_reset_are_counted(tmp_path):
    write_row(tmp_path / "old.csv", -5, START_S - 4 * HOUR_S)
    bench = logger(tmp_path, 5, lambda hour: -24 * YEAR_S * (hour in (2, 3)))
    rows, health = follow(tmp_path, bench, 5, judged_s=[START_S - HOUR_S])
    assert list(rows) == [0, 1, 4] and health.sensors["s"].dropped == 2
    assert "3.csv is dated back" in health.warnings[0]


def test_a_limit_on_a_misspelt_column_raises_an_incident_and_says_what_was_meant(tmp_path):
    (folder := tmp_path / "in").mkdir()
    limits = [{"channel": "s_tlit", "high": 1}, {"channel": "s_tilt", "high": 100}]
    site = write_site(tmp_path, settings(folder), analysis={"window": "20min"}, alarms={"limits": limits})
    Agent(site, hardware=logger(folder, 5, lambda hour: 8 * HOUR_S * (hour == 1))).run(windows=4)
    (incident,), beat = stored_messages(site, Incident), stored_messages(site, Heartbeat)[-1]
    assert (incident.kind, incident.channels) == ("instrument", ("s_tlit",))
    for message in (incident.evidence, beat.problems[0]):
        assert "limit on 's_tlit' cannot raise an alarm" in message and "Did you mean 's_tilt'?" in message
    assert "1.csv is dated ahead" in beat.problems[1] and beat.sensors["s"].dropped == 1

"""A logger's rows come in its own rhythm, whatever the site's window is."""

import time

import numpy as np
import pytest

from spanpulse.exchange.messages import Heartbeat, JudgedObservation
from spanpulse.incidents import State
from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient
from spanpulse.influx.points import to_lines
from spanpulse.times import DAY_S, HOUR_S, parse_time
from spanpulse_cloud.fleet import read_status
from spanpulse_cloud.monthly import review_month
from spanpulse_cloud.notifications.wording import of_silence
from support.gateway import server_section, write_site
from support.service import commit

LOGGER = {"name": "log", "driver": "folder", "folder": "in", "contents": "table"}
TEN_MINUTES = [1 / 6]


def site_with(folder, times_s, heartbeats, **sections):
    site = write_site(folder, LOGGER, analysis={}, **sections)
    messages = [*(JudgedObservation(float(time_s), State.NORMAL) for time_s in times_s), *heartbeats]
    if site.server:
        lines = [line for message in messages for line in to_lines(message)]
        InfluxClient(Connection.of_gateway(site)).write(site.database, lines)
    else:
        commit(site, messages)
    return site


def rows_until(hours_ago, gaps_h):
    return time.time() - HOUR_S * (hours_ago + np.cumsum([0, *gaps_h[::-1]])[::-1])


@pytest.mark.parametrize(
    ("gaps_h", "still_on_time_h", "overdue_h"),
    [
        (TEN_MINUTES * 40, 0.9, 1.1),
        (TEN_MINUTES * 40 + [5, 9, 24], 0.9, 1.1),  # outages are no rhythm
        ([1] * 40, 2.9, 3.1),
        ([24] * 40, 71, 73),
        ([24], 71, 73),
        ([4, 4, 16] * 10, 47, 49),
        (TEN_MINUTES * 40 + [1] * 8, 2.9, 3.1),
    ],
)
def test_a_logger_is_silent_after_three_of_its_own_gaps(tmp_path, gaps_h, still_on_time_h, overdue_h):
    for age_h, state in ((still_on_time_h, "normal"), (overdue_h, "silent")):
        site = site_with(tmp_path / state, rows_until(age_h, gaps_h), [Heartbeat(time.time())])
        assert read_status(site).state == state


def test_a_daily_loggers_gateway_is_missed_within_an_hour_and_a_stated_time_holds(tmp_path):
    times_s, stated = rows_until(5, [24] * 40), {"silent_after": "4h"}
    gone = site_with(tmp_path / "a", times_s, [Heartbeat(time.time() - 1.1 * HOUR_S)])
    impatient = site_with(tmp_path / "b", times_s, [Heartbeat(time.time())], notifications=stated)
    assert read_status(gone).state == read_status(impatient).state == "silent"


@pytest.mark.parametrize("stored_in", ["journal", "influx"])
@pytest.mark.parametrize(
    ("file_every_h", "age_h", "state"), [(24, 30, "normal"), (24, 73, "silent"), (0.5, 2, "silent")]
)
def test_rows_may_come_a_day_at_a_time(tmp_path, influx, stored_in, file_every_h, age_h, state):
    times_s, every_s = rows_until(age_h, TEN_MINUTES * 40), file_every_h * HOUR_S
    beats = [
        Heartbeat(beat_s, last_window_s=times_s[-1] + every_s * min((beat_s - times_s[-1]) // every_s, 0))
        for beat_s in (time.time() - np.arange(0, 7 * DAY_S, 1800)[::-1]).tolist()
    ]
    sections = {"server": server_section(influx)} if stored_in == "influx" else {}
    assert read_status(site_with(tmp_path, times_s, beats, **sections)).state == state


@pytest.mark.parametrize(
    ("gaps_h", "file_every_h", "age_h", "state"),
    [
        (TEN_MINUTES * 40, 1 / 6, 2, "silent"),
        (TEN_MINUTES * 40, 24, 17, "normal"),
        ([24] * 40, 24, 17, "normal"),
        ([24] * 40, 24, 19, "silent"),
    ],
)
def test_rare_heartbeats_delay_a_silence_only_while_no_row_is_due(
    tmp_path, influx, gaps_h, file_every_h, age_h, state
):
    times_s, every_s = rows_until(age_h, gaps_h), file_every_h * HOUR_S
    beats = [
        Heartbeat(times_s[-1] - ago_s, last_window_s=times_s[-1] + every_s * (-ago_s // every_s))
        for ago_s in range(3 * 86_400, -1, -6 * 3600)
    ]
    server = server_section(influx) | {"heartbeat_every": "6h"}
    status = read_status(site_with(tmp_path, times_s, beats, server=server))
    assert (status.state, "Nothing has come" in status.silence) == (state, state == "silent")


@pytest.mark.parametrize(("heard_h", "advice"), [(0, "sensors or the logger"), (2, "power and its network")])
def test_the_message_says_what_to_have_checked(tmp_path, heard_h, advice):
    site = site_with(tmp_path, rows_until(5, [1] * 40), [Heartbeat(time.time() - heard_h * HOUR_S)])
    assert advice in of_silence(read_status(site)).body


def june(folder, days):
    return review_month(site_with(folder, parse_time("2024-06-01") + DAY_S * np.array(days), []), "2024-06")


@pytest.mark.parametrize(
    ("days", "observed", "longest_silence_h"),
    [
        (np.arange(-48, 720) / 24, 1, 0),
        (np.arange(-30, 30) + 0.5, 1, 0),
        (np.r_[-30:10, 13:30] + 0.5, 0.9, 72),
        (np.r_[np.arange(-144, 144) / 144, np.arange(24, 720) / 24], 1, 0),  # the logger is set anew
        (np.r_[np.arange(-144, 0) / 144, 0, 10, 20], 3 / 4320, 240 - 1 / 6),  # a broken one has three rows
    ],
)
def test_a_month_is_observed_if_no_row_is_missing(tmp_path, days, observed, longest_silence_h):
    month = june(tmp_path, days)
    assert month.availability == pytest.approx(observed, abs=1e-5)
    assert month.longest_silence_s / HOUR_S == pytest.approx(longest_silence_h, abs=0.01)
    assert month.state == ("normal" if observed > 0.75 else "silent")

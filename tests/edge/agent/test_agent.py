import json
import os
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from spanpulse.bundle import Bundle
from spanpulse.errors import InputError, SpanpulseError
from spanpulse.exchange.messages import EventReport, Heartbeat
from spanpulse.history import journal_history, open_history
from spanpulse.incidents import Incident
from spanpulse.journal import FILE_NAME, Journal, JournalUnavailableError
from spanpulse.readers import read_record
from spanpulse.simulator import START_S, Bridge
from spanpulse.table import Table
from spanpulse.times import DAY_S, YEAR_S, Period
from spanpulse.verdict import Judge, assess
from spanpulse_cloud.service.decisions import close, publish
from spanpulse_edge.acquisition import Acquisition
from spanpulse_edge.agent import observer
from spanpulse_edge.agent.agent import Agent
from spanpulse_edge.emulators.thermometers import EmulatedTmp117
from spanpulse_edge.sensors.sensor import RecordedSensor
from spanpulse_models.training import train
from support.gateway import (
    QUICK,
    SLOW_CHANNELS,
    publish_simulated_bundle,
    server_section,
    stored_messages,
    write_site,
)
from support.influx import running_influx
from support.sensors import I2C, bench_with

TILTING = SLOW_CHANNELS | {"damage": [{"day": 1, "tiltmeter": 2, "tilt_rad": 5e-4}]}


def states(site):
    return [str(row.state) for row in stored_messages(site)]


def monitored_site(folder, sensor=TILTING, **sections):
    site = write_site(folder, sensor, **sections)
    return site, publish_simulated_bundle(site, model="linear")


def forget(site, name):
    with closing(Journal(site.data_folder / FILE_NAME, writable=True)) as journal:
        journal._all("DELETE FROM memory WHERE name = ?", name)
        journal.commit([])


def redate(monkeypatch, change):
    windows = Acquisition.windows
    monkeypatch.setattr(Acquisition, "windows", lambda self: map(change, windows(self)))


def test_the_palisaden_record_reaches_influxdb(tmp_path, data, influx):
    replay = {
        "name": "p",
        "driver": "replay",
        "file": str(data / "vibration/Palisaden_dataset.npy"),
        "rate_hz": 100,
    }
    site = write_site(tmp_path, replay, analysis={"window": "10min"}, server=server_section(influx))
    Agent(site).run(windows=100)
    rows = influx.query(r"SELECT /^f\d+$/, state FROM observation", site.database)
    assert [row.pop("state") for row in rows] == ["learning"] * 9
    modes = [np.array([row[name] for row in rows], float) for name in rows[0] if name != "time"]
    for reference in (1.882, 2.422, 2.687):
        nearest = min(modes, key=lambda mode: abs(np.nanmedian(mode) - reference))
        assert np.isfinite(nearest).sum() >= 8
        assert np.nanmean(nearest) == pytest.approx(reference, rel=0.005)


def test_with_influxdb_down_the_agent_goes_on_and_catches_up(tmp_path):
    with running_influx(tmp_path / "influx") as influx:
        site = write_site(tmp_path, SLOW_CHANNELS, server=server_section(influx))
        Agent(site).run(windows=2)
        influx.stop()
        Agent(site).run(windows=3)
        assert (len(states(site)), journal_history(site).latest_heartbeat().backlog >= 3) == (5, True)
        influx.start()
        Agent(site).run(windows=1)
        assert list(open_history(site).table().observations()) == list(
            journal_history(site).table().observations()
        )


def test_the_journal_refills_a_lost_database_and_fills_a_new_one(tmp_path, influx):
    Agent(write_site(tmp_path, SLOW_CHANNELS)).run(windows=4)
    for _ in range(2):
        site = write_site(tmp_path, SLOW_CHANNELS, server=server_section(influx))
        Agent(site).run(windows=0)
        assert len(open_history(site).table()) == 4
    influx.query("DROP MEASUREMENT observation", site.database)
    Agent(site).run(windows=0, resend=True)
    assert len(open_history(site).table()) == 4


def test_restarts_change_nothing_and_the_desk_agrees(tmp_path):
    (steady, bundle), restarted = (
        monitored_site(tmp_path / "steady"),
        write_site(tmp_path / "restarted", TILTING),
    )
    publish(restarted, bundle, by="test")
    Agent(steady).run(windows=48)
    for windows in (1, 23, 1, 1, 2, 20):
        Agent(restarted).run(windows)
    table = journal_history(steady).table()
    columns = list(table.numbers)
    np.testing.assert_allclose(
        journal_history(restarted).table().matrix(columns), table.matrix(columns), rtol=1e-7
    )
    at_desk = assess(table, bundle)
    assert states(steady) == states(restarted) == list(at_desk.table.text("state"))
    assert (states(steady)[23], states(steady)[-1]) == ("normal", "alarm")
    (raised,) = stored_messages(restarted, Incident)
    assert (raised.id, raised.channels[0]) == (at_desk.incidents[0].id, "sim_tilt2")


def test_kills_lose_nothing_and_double_nothing(tmp_path, influx):
    site, _ = monitored_site(tmp_path)
    Agent(site).run(windows=1)
    site = write_site(tmp_path, TILTING, server=server_section(influx))
    script = Path(__file__).parents[2] / "support" / "kills.py"
    reported = json.loads(subprocess.check_output([sys.executable, script, site.path, "12"]))
    Agent(site).run(windows=0)
    times = [row.time_s for row in stored_messages(site)]
    assert times == [START_S + 3600 * hour for hour in range(len(times))]
    assert 8 <= len(reported) == len(set(reported) & set(times))
    assert open_history(site).table().time_s.tolist() == times


def test_a_bundle_that_fails_in_use_gives_way_to_the_one_before(tmp_path, monkeypatch):
    site, bundle = monitored_site(tmp_path, SLOW_CHANNELS)
    Agent(site).run(windows=12)
    publish(site, bundle, by="test")
    predict = Bundle.predict

    def failing(self, table, *more, **options):
        if self.manifest.version == 2 and table.time_s[-1] == START_S + 14 * 3600:
            raise RuntimeError("bad graph")
        return predict(self, table, *more, **options)

    monkeypatch.setattr(Bundle, "predict", failing)
    Agent(site).run(windows=4)
    Agent(site).run(windows=1)
    assert [row.bundle_version for row in stored_messages(site)] == [1] * 12 + [2, 2, 1, 1, 1]
    assert set(states(site)[11:]) == {"normal"}
    assert "bad graph" in journal_history(site).latest_heartbeat().update_problem


@pytest.mark.parametrize("memory_lost", [False, True])
def test_a_closure_reaches_the_journal(tmp_path, memory_lost):
    site, _ = monitored_site(tmp_path)
    Agent(site).run(windows=40)
    closed = close(site, None, by="test")
    if memory_lost:
        forget(site, "verdict")
    Agent(site).run(windows=1)
    assert (
        next(one for one in stored_messages(site, Incident) if one.id == closed.incident).closed_s is not None
    )


def test_modes_keep_their_names_when_the_trackers_memory_is_lost(tmp_path):
    site = write_site(
        tmp_path, modes=[{"name": "f7", "frequency_hz": 1.6}, {"name": "f2", "frequency_hz": 3.8}]
    )
    Agent(site).run(windows=3)
    forget(site, "tracker")
    Agent(write_site(tmp_path)).run(windows=1)
    before, after = stored_messages(site)[-2:]
    assert [after.values[name] for name in ("f7", "f2")] == pytest.approx(
        [before.values["f7"], before.values["f2"]], rel=0.02
    )


def test_a_gateway_that_replaces_another_gives_modes_the_bundles_names(tmp_path):
    site = write_site(tmp_path)
    history = Bridge().history(START_S - 30 * DAY_S, days=30)
    names = {"f1": "f4", "f2": "f1", "f3": "f9", "f4": "f2", "temperature": "sim_temperature"}
    table = Table(history.time_s, {new: history.column(old) for old, new in names.items()})
    publish(site, train(table, Period(), model="linear").bundle, by="test")
    Agent(site).run(windows=16)
    last = stored_messages(site)[-1].values
    assert [last[name] for name in ("f4", "f1", "f9", "f2")] == pytest.approx(
        [1.17, 1.54, 1.95, 3.66], rel=0.03
    )
    assert states(site)[-1] == "normal"


def test_results_that_nothing_took_are_no_success(tmp_path, monkeypatch):
    def unavailable(*_):
        raise JournalUnavailableError("The disk is read-only.", disk_full=False)

    monkeypatch.setattr(Journal, "commit", unavailable)
    with pytest.raises(SpanpulseError, match=r"\(3\) are lost"):
        Agent(write_site(tmp_path, SLOW_CHANNELS)).run(windows=3)


def test_sensors_that_are_starting_do_not_pass_for_broken(tmp_path):
    site = write_site(tmp_path, {"name": "air", "driver": "tmp117", "bus": I2C}, analysis={"window": "10s"})
    Agent(site, hardware=bench_with((I2C, EmulatedTmp117(), 0x48))).run(windows=1)
    assert {
        report.problem for beat in stored_messages(site, Heartbeat) for report in beat.sensors.values()
    } == {""}


def test_a_failing_analysis_does_not_stop_monitoring(tmp_path, monkeypatch):
    monkeypatch.setattr(observer.WarmStart, "identify", lambda *_: np.linalg.inv(np.zeros((2, 2))))
    Agent(site := write_site(tmp_path)).run(windows=2)
    for row in (rows := stored_messages(site)):
        assert [name for name in row.values if "_vibration_" not in name] == ["sim_temperature"]
        assert 2 < row.values["sim_a1_vibration_peak"] / row.values["sim_a1_vibration_rms"] < 30
    assert len(rows) == 2
    assert "Singular matrix" in journal_history(site).latest_heartbeat().problems[0]


def test_a_date_that_goes_back_overwrites_nothing(tmp_path, monkeypatch):
    site = write_site(tmp_path, SLOW_CHANNELS)
    Agent(site).run(windows=3)
    first = stored_messages(site)
    redate(monkeypatch, lambda window: replace(window, start_s=window.start_s - 7200, clock_step_s=-7200))
    Agent(site).run(windows=1)
    rows = stored_messages(site)
    assert (rows[2].time_s, rows[2].dating) == (first[1].time_s + 0.001, "stepped -7200 s")
    assert rows[:2] + rows[3:] == first


def test_damage_is_still_caught_after_a_date_far_ahead_is_corrected(tmp_path, monkeypatch):
    site, _ = monitored_site(tmp_path)
    wrong = (START_S + 5 * 3600, START_S + 6 * 3600)
    redate(monkeypatch, lambda one: replace(one, start_s=one.start_s + 8 * YEAR_S * (one.start_s in wrong)))
    Agent(site).run(windows=48)
    (raised,) = [one for one in stored_messages(site, Incident) if one.kind == "structure"]
    assert START_S + DAY_S <= raised.raised_s <= START_S + 1.5 * DAY_S


def test_the_windows_around_an_incident_are_kept(tmp_path):
    limit = {"channel": "sim_tilt1", "high": 0.01}
    sensor = QUICK | {"tiltmeters": 1, "damage": [{"day": 0.25, "tiltmeter": 1, "tilt_rad": 0.1}]}
    site = write_site(
        tmp_path, sensor, alarms={"limits": [limit]}, analysis={"window": "2min", "every": "1h"}
    )
    Agent(site).run(windows=14)
    (raised,) = stored_messages(site, Incident)
    kept = [read_record(path).start_s for path in sorted(site.data_folder.glob("raw/kept/structure-*"))]
    assert kept == list(np.arange(raised.onset_s - 3 * 3600, raised.raised_s + 4 * 3600, 3600))


def test_an_impact_is_saved_and_reported(tmp_path, influx):
    samples = Bridge(channels=2).record(duration_s=240).samples
    samples[9000:9200, 1] += 3 * np.sin(np.arange(200) * np.pi / 10) * np.linspace(1, 0, 200)
    np.save(tmp_path / "impact.npy", samples)
    replay = {"name": "r", "driver": "replay", "file": "impact.npy", "rate_hz": 100, "start": "2024-01-01"}
    site = write_site(
        tmp_path, replay | {"unit": "m/s²"}, analysis={"window": "2min"}, server=server_section(influx)
    )
    Agent(site).run(windows=2)
    (event,) = open_history(site).events()
    assert stored_messages(site, EventReport) == [event]
    assert (event.channel, event.peak, event.time_s) == (
        "r_ch2",
        pytest.approx(2.9, abs=0.1),
        pytest.approx(START_S + 90, abs=1),
    )
    record = read_record(site.data_folder / "raw" / "kept" / event.file)
    assert record.start_s + 5 < event.time_s < record.start_s + record.duration_s - 5


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        (
            {"alarms": {"limits": [{"channel": "temperature", "high": 1}]}},
            "Did you mean 'sim_temperature'.*one of: sim_temperature, f1",
        ),
        ({"modes": [{"name": "f1", "frequency_hz": 1, "shape": {"a1": 1}}]}, "the channels are sim_a1"),
        ({"analysis": {"band_hz": [40, 50]}}, "rate is too low"),
        ({"analysis": {"window": "2s"}}, "too short"),
    ],
)
def test_settings_that_could_never_work_are_refused(tmp_path, sections, message):
    with pytest.raises(InputError, match=message):
        Agent(write_site(tmp_path, **sections)).run(windows=1)


def test_a_history_does_not_run_on_into_another(tmp_path):
    Agent(site := write_site(tmp_path, SLOW_CHANNELS)).run(windows=1)
    with pytest.raises(InputError, match=f'set id = "{site.id}"'):
        Agent(write_site(tmp_path, SLOW_CHANNELS, structure={"name": "Other"})).run(windows=1)
    with pytest.raises(InputError, match="holds a simulated history"):
        Agent(write_site(tmp_path, {"name": "r", "driver": "replay", "file": "x.npy"})).run(windows=1)
    Agent(write_site(tmp_path, SLOW_CHANNELS, structure={"name": "Other", "id": site.id})).run(windows=1)
    assert len(states(site)) == 2


def test_a_file_name_that_is_no_valid_text_does_not_break_the_heartbeat(tmp_path, monkeypatch):
    monkeypatch.setattr(RecordedSensor, "problem", os.fsdecode(b"Br\xfccke.csv is cut off."))
    Agent(site := write_site(tmp_path, SLOW_CHANNELS)).run(windows=1)
    assert journal_history(site).latest_heartbeat().sensors["sim"].problem == "Br?cke.csv is cut off."


def test_the_judges_memory_is_written_daily_and_not_with_each_window(tmp_path, monkeypatch):
    site, _ = monitored_site(tmp_path, SLOW_CHANNELS)
    memory, written = Judge.memory, []
    monkeypatch.setattr(Judge, "memory", lambda judge: written.append(memory(judge)) or written[-1])
    Agent(site).run(windows=50)
    assert len(written) == 3

import json
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

from spanpulse import read_table
from spanpulse.errors import InputError
from spanpulse.reading_options import ReadingOptions
from spanpulse.simulator import CHILLON_MODES, START_S, Bridge
from spanpulse.times import HOUR_S, parse_time
from spanpulse.writers import write_record
from spanpulse_cloud.archive import ArchiveOptions, track_archive
from spanpulse_cloud.archive.analysis import BatchResult, WindowBatch
from spanpulse_cloud.archive.checkpoint import ResumeFile
from spanpulse_cloud.archive.timeline import start_times
from support.commands import command_line, refusal, run

BRIDGE = Bridge(seed=1, modes=CHILLON_MODES[:4], channels=5, rate_hz=25)
TIMES_S = START_S + np.arange(60) * 12 * HOUR_S


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for number, time_s in enumerate(TIMES_S):
        write_record(BRIDGE.record(time_s, steady=True), folder / f"part{number % 3}" / f"{number}.npz")
    (folder / "part1/broken.npy").write_bytes(b"\x93NUMPY\x01\x00")
    return folder


@pytest.fixture(scope="module")
def tracked(archive, tmp_path_factory):
    output = tmp_path_factory.mktemp("tracked") / "modes.csv"
    done = run("spanpulse", "track", archive, "-o", output, "--json", "--report", output.with_suffix(".html"))
    return output, json.loads(done.stdout)


def test_the_table_follows_the_true_frequencies_through_frost(tracked):
    table = read_table(tracked[0])
    truth = BRIDGE.frequencies(TIMES_S)
    assert np.array_equal(table.time_s, TIMES_S)
    assert np.ptp(truth[:, 1]) > 0.08 * 1.54
    error = table.matrix(BRIDGE.mode_names) / truth - 1
    assert np.isfinite(error).mean() > 0.98
    assert np.nanmax(np.abs(error)) < 0.01


def test_a_bad_file_is_listed_and_nothing_else_is_left_behind(tracked):
    [problem] = tracked[1]["problems"]
    assert "broken.npy" in problem
    assert sorted(path.name for path in tracked[0].parent.iterdir()) == ["modes.csv", "modes.html"]


def test_the_report_shows_each_mode(tracked, inspect_page):
    text = inspect_page(tracked[0].with_suffix(".html"))
    assert "60 windows" in text and "f4 (Hz)" in text and "whole or in part: 1" in text


def finished_jobs(progress_file):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{progress_file}?mode=ro", uri=True)) as database,
    ):
        return database.execute("SELECT count(*) FROM findings").fetchone()[0]
    return 0


def test_a_killed_run_resumes_to_the_same_table(archive, tracked, tmp_path):
    output = tmp_path / "modes.csv"
    with subprocess.Popen(command_line("spanpulse", "track", archive, "-o", output)) as process:
        while finished_jobs(tmp_path / ".modes.csv.progress") < 5 and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    assert not output.exists()
    assert "Resumed" in run("spanpulse", "track", archive, "-o", output).stderr
    assert output.read_bytes() == tracked[0].read_bytes()


def test_a_cluster_that_loses_a_worker_gives_the_same_table(archive, tracked, tmp_path):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        victim = cluster.workers[0].process.process

        def kill_early(done, total):
            if done == 5:
                victim.kill()

        track_archive(
            [archive], tmp_path / "modes.csv", scheduler=client.scheduler.address, on_progress=kill_early
        )
        assert not victim.is_alive()
    assert (tmp_path / "modes.csv").read_bytes() == tracked[0].read_bytes()


def test_short_files_that_follow_one_another_give_the_windows_of_the_whole(tmp_path):
    record = BRIDGE.record(START_S, 1200, steady=True)
    write_record(record, tmp_path / "whole/all.npz")
    for minute in range(20):
        write_record(record.part(60 * minute, 60), tmp_path / f"pieces/{minute}.npz")
    whole, pieces = (
        track_archive([tmp_path / name], tmp_path / f"{name}.csv").table for name in ("whole", "pieces")
    )
    assert list(pieces.time_s) == [START_S, START_S + 600]
    assert pieces.matrix(BRIDGE.mode_names) == pytest.approx(whole.matrix(BRIDGE.mode_names), rel=1e-4)


def test_a_real_record_with_no_date(data, tmp_path):
    done = run(
        "spanpulse",
        "track",
        data / "vibration/Palisaden_dataset.npy",
        "--rate",
        100,
        "-o",
        tmp_path / "t.csv",
    )
    table = read_table(tmp_path / "t.csv")
    assert "no dates" in done.stderr and len(table) == 9
    assert np.median(table.matrix(["f1", "f2", "f3"]), axis=0) == pytest.approx(
        [1.882, 2.422, 2.687], rel=0.005
    )


def test_a_site_file_names_the_modes(archive, tmp_path):
    (tmp_path / "site.toml").write_text(
        '[structure]\nname = "A"\n[[modes]]\nname = "twist"\nfrequency_hz = 3.8\n'
    )
    run("spanpulse", "track", archive / "part0", "--site", tmp_path / "site.toml", "-o", tmp_path / "t.csv")
    table = read_table(tmp_path / "t.csv")
    assert "f1" not in table.numbers
    assert table.column("twist") == pytest.approx(BRIDGE.frequencies(table.time_s)[:, 3], rel=0.005)


def test_bad_input_is_refused(archive, tmp_path):
    shutil.copy(archive / "part0/0.npz", tmp_path)
    assert "is an input" in refusal("spanpulse", "track", tmp_path, "-o", tmp_path / "0.npz")
    assert "broken.npy" in refusal(
        "spanpulse", "track", archive / "part1/broken.npy", "-o", tmp_path / "t.csv"
    )
    assert "nowhere" in refusal("spanpulse", "track", tmp_path / "nowhere", "-o", tmp_path / "t.csv")
    assert "not a duration" in refusal(
        "spanpulse", "track", archive, "--window", "10", "-o", tmp_path / "t.csv"
    )
    assert [path.name for path in tmp_path.iterdir()] == ["0.npz"]


def test_a_files_temperature_goes_into_the_table(tmp_path):
    record = BRIDGE.record(START_S, 1200, steady=True)
    seconds = np.arange(len(record.samples)) / record.rate_hz
    columns = np.column_stack([seconds, record.samples[:, :2], 10 + seconds / 600])
    np.savetxt(
        tmp_path / "2024-05-01_1200.csv", columns, delimiter=",", header="time,ax,ay,Temp [degC]", comments=""
    )
    table = track_archive([tmp_path], tmp_path / "modes.csv").table
    assert table.column("Temp") == pytest.approx([10.5, 11.5], abs=0.001)
    assert len(track_archive([tmp_path], tmp_path / "modes.csv").table) == 2


def laid_out(names, **options):
    settings = ArchiveOptions(reading=ReadingOptions(**options))
    timeline = start_times({(Path(name),): BatchResult(duration_s=600) for name in names}, settings)
    return {str(files[0]): start_s for files, start_s in timeline.starts_s.items()}


@pytest.mark.parametrize(
    ("times", "options"),
    [
        ({"Deck 01.05.2024 04-30.csv": "2024-05-01T04:30", "Deck 2.4.2024.csv": "2024-04-02"}, {}),
        ({"a_04-05-2024_1200.npy": "2024-04-05T12:00", "a_04-13-2024_1200.npy": "2024-04-13T12:00"}, {}),
        ({"04-05-2024/1200.npy": "2024-05-04T10:00"}, {"day_first": True, "timezone": "Europe/Rome"}),
        ({"04-05-2024/a.npy": "1970-01-01T00:00", "04-05-2024/b.npy": "1970-01-01T00:10"}, {}),
        ({"2024/05/01/07.npy": "2024-05-01T07:00", "2024/05/02/13.npy": "2024-05-02T13:00"}, {}),
        (
            {"2024-05-01/9.npy": "2024-05-01", "2024-05-01/10.npy": "2024-05-01T00:10"}
            | {"02.05.2024/1.npy": "2024-05-02"},
            {},
        ),
        ({"2024-04-10_1.npy": "2024-04-10T00:00", "2024-04-10_2.npy": "2024-04-10T00:10"}, {}),
    ],
)
def test_names_that_give_a_time_only_together(times, options):
    assert laid_out(times, **options) == {name: parse_time(text) for name, text in times.items()}


def test_names_that_can_be_read_in_two_ways_are_refused():
    with pytest.raises(InputError, match="--day-first"):
        laid_out(["04-05-2024.npy", "04-06-2024.npy"])


def test_no_recording_is_dropped_in_silence(tmp_path):
    samples = BRIDGE.record(START_S, 300, steady=True).samples
    for name in ("2024-04-10_evening", "2024-04-10_morning", "11.04.2024", "spare"):
        np.save(tmp_path / name, samples)
    for number in range(9):
        (tmp_path / f"empty{number}.npy").touch()
    archive = track_archive(
        [tmp_path], tmp_path / "t.csv", ArchiveOptions(300, reading=ReadingOptions(rate_hz=25))
    )
    assert list(archive.table.time_s) == [parse_time("2024-04-10"), parse_time("2024-04-11")]
    repeated, empty, undated = archive.problems
    assert "morning.npy: It has the same times as" in repeated
    assert empty.startswith("9 recordings like")
    assert "spare.npy: It has no date" in undated


def test_a_file_that_could_not_be_read_is_tried_again_on_resuming(tmp_path):
    read, unread = (WindowBatch((tmp_path / name,), ArchiveOptions()) for name in "ab")
    with closing(ResumeFile(tmp_path / "progress")) as checkpoint:
        checkpoint.add(read, BatchResult(duration_s=600))
        checkpoint.add(unread, BatchResult(problem="Input/output error"))
    with closing(ResumeFile(tmp_path / "progress")) as checkpoint:
        assert (checkpoint.summary(read), checkpoint.summary(unread)) == (BatchResult(duration_s=600), None)

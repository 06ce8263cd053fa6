import numpy as np
import pytest

from spanpulse import InputError, Period, Record, Table
from spanpulse.files import check_outputs, replacing, write_whole
from spanpulse.observation import Fault, Observation
from spanpulse.times import iso, parse_duration, parse_time


def test_a_period_includes_the_whole_of_its_last_day_in_its_zone():
    period = Period.parse("2024-03-30 .. 2024-03-31", "Europe/Zurich")
    assert iso(period.start_s) == "2024-03-29T23:00:00Z"
    times_s = np.array([parse_time(text) for text in ("2024-03-31T21:59:59", "2024-03-31T22:00")])
    assert period.contains(times_s).tolist() == [True, False]
    assert Period.parse("..") == Period()
    assert parse_time("2024-01-01T01:00", "+01:00") == parse_time("2024-01-01T00:00Z", "Asia/Tokyo")


@pytest.mark.parametrize("text", ["2024-01-01", "03/04/2024..", "2024-02-01..2024-01-01"])
def test_an_unclear_period_is_refused(text):
    with pytest.raises(InputError):
        Period.parse(text)


def test_durations():
    assert [parse_duration(text) for text in ("90s", "10 Min", "1.5h", "2d")] == [90, 600, 5400, 172_800]


@pytest.mark.parametrize(
    "samples, rate_hz, cause",
    [
        ([1.0], 0, "rate"),
        ([1j], 1, "complex"),
        (["a"], 1, "numbers"),
        (np.zeros((2, 2, 2)), 1, "time × channel"),
    ],
)
def test_a_record_refuses_what_is_no_samples(samples, rate_hz, cause):
    with pytest.raises(InputError, match=cause):
        Record(samples, rate_hz)


def test_a_part_of_a_record_keeps_its_time():
    part = Record(np.arange(100), 10, start_s=50).part(2, 3)
    assert (part.start_s, part.duration_s, part.samples[0, 0]) == (52, 3, 20)


def test_observations_survive_a_table():
    rows = [Observation(1.0, {"f1": 2.0}), Observation(2.0, {"f2": 3.0}, {"a1": Fault.DEAD})]
    assert list(Table.concatenate([Table.of(rows[:1]), Table.of(rows[1:])]).observations()) == rows


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_whole(tmp_path / "a", "old")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "a") as temporary:
        temporary.write_text(f"{1 / 0}")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_outputs_that_would_lose_or_mislead_are_refused(tmp_path):
    write_whole(tmp_path / "in.csv", "data")
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    for names, cause in (
        (["link.csv"], "an input"),
        (["a", "a"], "two outputs"),
        (["a.xlsx"], "written as .csv"),
    ):
        with pytest.raises(InputError, match=cause):
            check_outputs([tmp_path / name for name in names], [tmp_path / "in.csv"])

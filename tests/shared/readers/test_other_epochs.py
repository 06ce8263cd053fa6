from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from spanpulse import InputError, read_table

# Two days across the start of summer time
TIMES_S = datetime(2023, 3, 25, tzinfo=UTC).timestamp() + 3600 * np.arange(48)


def zurich(time_s):
    return datetime.fromtimestamp(time_s, ZoneInfo("Europe/Zurich"))


def saved(tmp_path, header, cell):
    (tmp_path / "t.csv").write_text(
        f"{header},f1\n" + "".join(f"{cell(t)},2.{t % 97:02.0f}\n" for t in TIMES_S)
    )
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    "header, cell",
    [
        ("time", lambda t: f"{t:.0f}"),
        ("time", lambda t: f"{t + 2_082_844_800:.0f}"),
        ("MJD", lambda t: f"{t / 86400 + 40587:.8f}"),
        ("time", lambda t: f"{datetime.fromtimestamp(t, UTC):%y%m%d%H%M}"),
        ("time,timezone", lambda t: f"{zurich(t):%Y-%m-%d %H:%M},Europe/Zurich"),
        ("time,utc_offset", lambda t: f"{datetime.fromtimestamp(t + 7200, UTC):%Y-%m-%d %H:%M},2"),
    ],
    ids=["Unix", "LabVIEW", "modified Julian", "short digits", "zone", "offset"],
)
def test_times_are_those_meant(tmp_path, header, cell):
    table = read_table(saved(tmp_path, header, cell))
    assert table.time_s == pytest.approx(TIMES_S, abs=0.01, rel=0)
    assert list(table.numbers) == ["f1"]


def test_an_unclear_zone_is_asked_for(tmp_path):
    with pytest.raises(InputError, match="--timezone"):
        read_table(saved(tmp_path, "time,tz", lambda t: f"{zurich(t):%Y-%m-%d %H:%M},EST"))


@pytest.mark.parametrize("label", [lambda at: at.tzname(), lambda at: at.utcoffset().seconds / 3600])
def test_a_zone_that_changes_needs_the_place(tmp_path, label):
    path = saved(tmp_path, "time,tz", lambda t: f"{zurich(t):%Y-%m-%d %H:%M},{label(zurich(t))}")
    with pytest.raises(InputError, match="--timezone"):
        read_table(path)
    table = read_table(path, timezone="Europe/Zurich")
    assert (table.time_s.tolist(), list(table.numbers)) == (TIMES_S.tolist(), ["f1"])

"""Each guess can be overruled, and none changes values in silence."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spanpulse import InputError, read_record, read_table
from spanpulse.times import iso

MOMENTS = pd.date_range("2024-03-04 00:28", periods=8, freq="25h")
TIME_S = MOMENTS.to_numpy("datetime64[s]").astype(float)
X = np.array([1.5, 1.25, 2.5, 2.25, 3.5, 3.25, 1.75, 2.75])


def csv(header, times, row="{},{}"):
    times = MOMENTS.strftime(times) if isinstance(times, str) else times
    return header + "".join("\n" + row.format(*cells) for cells in zip(times, X, strict=True)) + "\n"


OVERRULED = {
    "another time": (csv("time,read,x", "2020-01-01,%F %R"), {"time_column": "read"}),
    "date and clock": (csv("sent,on,at,x", "2020-01-01 10:00,%F,%R"), {"time_column": ["on", "at"]}),
    "pattern": (csv("when,x", "%Hh%M le %d du %m %Y"), {"time_format": "%Hh%M le %d du %m %Y"}),
    "pattern in two columns": (csv("Date,Time,x", "%m.%d.%y,%H-%M"), {"time_format": "%m.%d.%y %H-%M"}),
    "digits that lost their zeros": (
        csv("a,b,c,x", "%Y,%-j,%-H%M").replace(",028,", ",28,"),
        {"time_column": [1, 2, 3], "time_format": "%Y %j %H%M"},
    ),
    "year first": (csv("time,x", "%y/%m/%d %R"), {"year_first": True}),
    "month first with dots": (csv("time,x", "%m.%d.%Y %R"), {"day_first": False}),
    "excel": (csv("n,x", TIME_S / 86400 + 25569), {"time_format": "excel"}),
    "mjd": (csv("time,x", TIME_S / 86400 + 40587), {"time_format": "mjd"}),
    "labview": (csv("n,x", TIME_S + 2_082_844_800), {"time_format": "labview"}),
    "hours from a stated start": (
        csv("Start: 2024-03-04 00:28\nn,x", 25 * np.arange(8)),
        {"time_column": "n", "time_format": "h"},
    ),
    "separator": (csv("time~x", "%F %R", "{}~{}"), {"separator": "~"}),
    "header": (csv("when,x\ntime,first sensor", "%F %R"), {"header_row": 1}),
    "long preamble": (csv("key,1\n" * 700 + "time,x", "%F %R"), {"header_row": 701}),
}


@pytest.mark.parametrize("case", OVERRULED)
def test_an_option_overrules_a_guess(save, case):
    text, options = OVERRULED[case]
    table = read_table(save(text), **options)
    assert_allclose(table.time_s, TIME_S, rtol=0, atol=1e-3)
    assert_array_equal(table.numbers["x"], X)


def test_no_header_no_time_and_another_encoding(save):
    path = save("0,1,2\n" + "".join(f"{n / 2},{x},{x}\n" for n, x in enumerate(X)))
    assert read_record(path, header_row=0, time_column=[], rate_hz=5).samples.shape == (9, 3)
    assert list(read_table(save(csv("time,裂缝", "%F").encode("gbk")), encoding="gbk").numbers) == ["裂缝"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"time_column": "when"}, "no column 'when'; it has 'time', 'x'"),
        ({"time_format": "%d.%m.%Y"}, "8 of 8 rows have no readable time"),
        ({"time_format": "%Q"}, "no pattern"),
        ({"time_format": "ms"}, "is for numbers"),
        ({"time_format": "dd.mm.yyyy"}, "takes a pattern"),
        ({"header_row": 40}, "no data below row 40"),
        ({"separator": ";;"}, "one character"),
        ({"encoding": "nonsense"}, "no such encoding"),
        ({"key_column": "y"}, "no column 'y'"),
        ({"units": {"y": "mm"}}, "no channel 'y'"),
        ({"quantities": {"x": "mood"}}, "no quantity 'mood'; there are frequency"),
        ({"header_row": "1"}, "header_row takes a whole number"),
        ({"units": "mm"}, "units takes a dictionary"),
        ({"day_first": "no"}, "day_first takes True or False"),
        ({"seperator": ","}, "no reading option 'seperator'"),
    ],
)
def test_a_wrong_option_is_refused(save, options, cause):
    with pytest.raises(InputError, match=cause):
        read_table(save(csv("time,x", "%F %R")), **options)


def test_descriptions_are_stated_by_name_or_pattern(save):
    path = save(csv("time,T1,T2,air", "%F", "{0},{1},{1},50"))
    table = read_table(
        path, quantities={"t*": "tilt"}, units={"T*": "mrad", "AIR": "°F"}, roles={"T2": "ignored"}
    )
    assert [(c.measures, c.role) for c in table.channels.values()] == [
        ("tilt in mrad", "target"),
        ("tilt in mrad", "ignored"),
        ("temperature in °C", "driver"),
    ]
    assert table.numbers["air"] == pytest.approx(10)


def strains(save, last):
    return save(
        "time,strain\n" + "".join(f"2024-03-0{n},{v}\n" for n, v in enumerate([101, 103, 99, last], 1))
    )


def test_marks_for_no_value_are_told_and_can_be_named(save, caplog):
    assert read_table(strains(save, 888)).numbers["strain"][3] == 888
    assert np.isnan(read_table(strains(save, 999)).numbers["strain"][3])
    assert "In 'strain', 1 values of '999' count as missing" in caplog.text
    assert read_table(strains(save, 999), missing=[]).numbers["strain"][3] == 999
    assert_array_equal(
        read_table(strains(save, "E1"), missing=[99, "E1"]).numbers["strain"], [101, 103, np.nan, np.nan]
    )


def test_a_short_row_is_not_shifted_left(save, caplog):
    rows = [f"2024-03-{day:02},{100 + day % 3},{8 + day % 5}" for day in range(1, 31)]
    rows[10], rows[20] = "2024-03-11,9", "2024-03-21,101"
    table = read_table(save("\n".join(["time,strain,temp", *rows, ""])))
    assert_array_equal(table.matrix(["strain", "temp"])[[10, 20]], [[np.nan, np.nan], [101, np.nan]])
    assert "2 rows have fewer than 3 cells" in caplog.text


def test_half_steps_with_no_unit_are_told_and_may_be_milliseconds(save, caplog):
    path = save(csv("time,a", np.arange(8) / 2))
    assert read_record(path).rate_hz == 2
    assert "--time-format ms" in caplog.text
    assert read_record(path, time_format="ms").rate_hz == 2000


@pytest.mark.parametrize(
    ("digits", "options"), [("1901301200", {"year_first": True}), ("190130_1200", {"year_first": True})]
)
def test_a_short_year_in_a_files_name(save, digits, options):
    path = save(csv("time [s],a", np.arange(8) / 2), f"deck_{digits}.csv")
    assert iso(read_record(path, **options).start_s) == "2019-01-30T12:00:00Z"


def test_digits_in_a_name_that_read_two_ways_are_told(save, caplog):
    read_record(save(csv("time [s],a", np.arange(8) / 2), "deck_1901301200.csv"))
    assert "The 1901301200 in the file's name is read as" in caplog.text


def test_roles_choose_a_records_channels(save):
    path = save(csv("time [s],a,b,wind", np.arange(8) / 10, "{0},{1},{1},{1}"))
    record = read_record(path, roles={"b": "ignored", "wind": "target"}, units={"a": "g"})
    assert (record.channels, record.units) == (("a", "wind"), ("g", ""))

import gzip
import io
import re
import zipfile
from datetime import UTC, datetime, time

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spanpulse.errors import InputError
from spanpulse.readers import read_columns, read_table, respell
from spanpulse.textfile import read_text
from spanpulse.times import iso

MOMENTS = [datetime(2024, 3, 12 + row // 2, 6 + 12 * (row % 2), 30, tzinfo=UTC) for row in range(8)]
TIME_S = np.array([moment.timestamp() for moment in MOMENTS])
F1 = np.array([1.171, 1.172, 1.169, 1.175, 1.17, 1.168, 1.174, 1.173])
TEMP = np.array([-2.5, 4.0, -1.25, 6.5, 0.5, 9.0, 3.5, 11.0])
ISO = "%Y-%m-%dT%H:%M:%SZ"


def csv(stamp=ISO, header="time,f1,temp", row="{},{},{}"):
    stamps = [stamp(moment) if callable(stamp) else moment.strftime(stamp) for moment in MOMENTS]
    return "\n".join([header, *(row.format(*cells) for cells in zip(stamps, F1, TEMP, strict=True))]) + "\n"


def lines(text, *order):
    return "".join(text.splitlines(keepends=True)[index] for index in order)


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


HEADER = ["time", "f1", "temp"]
ROWS = [[moment.replace(tzinfo=None), *values] for moment, *values in zip(MOMENTS, F1, TEMP, strict=True)]
FRAME = pd.DataFrame({"f1": F1, "temp": TEMP}, pd.DatetimeIndex(MOMENTS, name="time"))
GERMAN = csv("%d/%m/%Y %H:%M", "Zeit;f1;temp", "{};{};{}").replace(".", ",").replace("/", ".")

SAME = {
    "clean": csv(),
    "tabs": csv().replace(",", "\t"),
    "bars": csv().replace(",", " | "),
    "spaces": csv().replace(",", "   "),
    "spaces within the time": csv("%Y-%m-%d %H:%M:%S").replace(",", " "),
    "spaces and units": csv(header="# time f1 [Hz] temp [°C]").replace(",", " "),
    "decimal commas": GERMAN,
    "quoted decimal commas": GERMAN.replace(";", '";"')
    .replace("\n", '"\n"')
    .replace("Z", '"Z')[:-1]
    .replace(";", ","),
    "utf-16": csv(header="time,f1,temp [°C]").encode("utf-16"),
    "windows": csv(header="time,f1,temp (°C)").replace("\n", "\r\n").encode("cp1252"),
    "title": "Bridge over the Aare, north span\nExported: 2024-05-01\n\n" + csv(),
    "settings above": "Station,12\nHeight,431.5\nSensors,2\n" + csv(),
    "units row": csv(header="time,f1,temp\n,Hz,°C"),
    "description row": csv(header="time,f1,temp\n,First bending,Deck sensor\nUTC,Hz,degC"),
    "groups row": csv(header="Details,Values,\ntime,f1,temp"),
    "footer": csv() + "\nTotal,9.372,30.75\nEnd of report\n",
    "comment between": lines(csv(), 0, 1, 2)
    + "# restarted, by hand, at, noon\n"
    + lines(csv(), *range(3, 9)),
    "header again": lines(csv(), 0, 1, 2, 0, *range(3, 9)),
    "header again at once": lines(csv(), 0, 1, 0, *range(2, 9)),
    "out of order, repeated": lines(csv(), 0, 5, 2, 2, 8, 1, 3, 4, 7, 6, 5),
    "trailing separators": csv(row="{},{},{},"),
    "row numbers": pd.read_csv(io.StringIO(csv())).to_csv(),
    "unnamed time": csv(header=",f1,temp"),
    "day first": csv("%d/%m/%Y %H:%M"),
    "month first, 12 hours": csv("%m/%d/%y %I:%M:%S %p"),
    "short years first": csv("%y-%m-%d %H:%M"),
    "month names": csv("%d-%b-%Y %H:%M:%S"),
    "american names": csv('"%B %d, %Y %H:%M"'),
    "ctime": csv("%a %b %d %H:%M:%S %Y"),
    "dots in the time": csv("%d/%m/%Y %H.%M"),
    "dots in a column of times": csv("%d.%m.%Y,%H.%M.%S", "Datum,Zeit,f1,temp"),
    "compact": csv("%Y%m%dT%H%M%S"),
    "digits": csv("%Y%m%d%H%M"),
    "date and time": csv("%d.%m.%Y,%H:%M", "Date,Time,f1,temp"),
    "date once a day": csv(lambda m: f"{m:%Y-%m-%d}" * (m.hour < 12) + f",{m:%H:%M}", "Date,Time,f1,temp"),
    "calendar columns": csv("%Y,%m,%d,%H,%M", "Year,Month,Day,Hour,Minute,f1,temp"),
    "day of year": csv("%Y,%j,%H%M", "Year,DOY,hhmm,f1,temp"),
    "offsets": csv(lambda m: pd.Timestamp(m).tz_convert("Asia/Kolkata").isoformat()),
    "zone in header": csv(lambda m: f"{m:%Y-%m-%d} {m.hour + 2}:30", '"Date Time, GMT+02:00",f1,temp'),
    "zone above": "# Timezone: Europe/Zurich\n" + csv(lambda m: f"{m:%Y-%m-%d} {m.hour + 1}:30"),
    "unix": csv(lambda m: int(m.timestamp())),
    "unix ms": csv(lambda m: int(m.timestamp() * 1000)),
    "influx": csv(lambda m: f"bridge,{int(m.timestamp())}000000000", "name,time,f1,temp"),
    "spreadsheet days": csv(lambda m: f"{m.timestamp() / 86400 + 25569:.10f}"),
    "matlab days": csv(lambda m: f"{m.timestamp() / 86400 + 719529:.8f}"),
    "stacked": FRAME.melt(ignore_index=False, var_name="sensor").to_csv(),
    "a clock each": "time,f1,time,temp\n" + "".join(f"{t},{f},{t},{c}\n" for t, f, c in ROWS),
    "toa5": csv(
        '"%Y-%m-%d %H:%M:%S"',
        '"TOA5","Site","CR1000","1","Std.32","CPU:a.CR1","2","Table"\n'
        '"TIMESTAMP","f1","temp"\n"TS","Hz","Deg C"\n"","Smp","Avg"',
    ),
    "gzip": gzip.compress(csv().encode()),
    "zip with a note": zipped(README="Read me, please", data=csv()),
    "zip of parts": zipped(a=lines(csv(), *range(5)), b=lines(csv(), 0, *range(4, 9))),
    "parquet": FRAME.tz_convert("America/Lima").to_parquet(),
    "xlsx": workbook(notes=[["Exported", datetime.today()]], data=[["Report"], [], HEADER, *ROWS]),  # noqa: DTZ002
    "xlsx, a sheet a period": workbook(a=[HEADER, *ROWS[:4]], b=[HEADER, *ROWS[4:]]),
    "xlsx, date and time": workbook(
        a=[["Date", *HEADER], *([t.date(), time(t.hour, t.minute), f, c] for t, f, c in ROWS)]
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_as_people_save_it_equals_the_clean_one(save, form):
    table = read_table(save(SAME[form]))
    assert list(table.numbers) == ["f1", "temp"]
    assert_allclose(table.time_s, TIME_S, rtol=0, atol=1e-3)
    assert_array_equal(table.matrix(["f1", "temp"]), np.column_stack([F1, TEMP]))


@pytest.mark.parametrize("form", ["utf-16", "windows", "units row", "spaces and units"])
def test_units_come_from_the_header_or_the_row_below(save, form):
    assert read_table(save(SAME[form])).units["temp"] == "°C"


@pytest.mark.parametrize("row", [0, 1, 7])
@pytest.mark.parametrize(
    "mark", ["", "NAN", "n/a", "-", "NULL", "#DIV/0!", "-9999", "-999.9", "7999", "9.9e37", "-inf", "ERR"]
)
def test_marks_for_no_value_are_missing(save, mark, row):
    text = csv().replace(f",{TEMP[row]}\n", f",{mark}\n")
    assert_array_equal(read_table(save(text)).numbers["temp"], np.where(np.arange(8) == row, np.nan, TEMP))


@pytest.mark.parametrize("values", [[1003.2, 999.9, 1010.5], [-950, -999, -700], [80.5, 99.99, 95.0]])
def test_a_true_value_that_looks_like_a_mark_stays(save, values):
    text = "time,x\n" + "".join(f"2024-03-0{day},{value}\n" for day, value in enumerate(values, 1))
    assert_array_equal(read_table(save(text)).numbers["x"], values)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "987,25", "1.000"], [1234.5, 987.25, 1000]),
        (["1,234.5", "987.25", "1,000"], [1234.5, 987.25, 1000]),
        (["1 234,5", "1'234.5", "0,125"], [1234.5, 1234.5, 0.125]),
        (["−1.5", "(2.5)", "3.5-"], [-1.5, -2.5, -3.5]),
        (["1.5 mm", "2.5mm", "3"], [1.5, 2.5, 3]),
        (["1.0D+02", "+.5", "1e-3"], [100, 0.5, 0.001]),
    ],
)
def test_spellings_of_numbers(save, cells, values):
    text = "time;x\n" + "".join(f"2024-03-0{day};{cell}\n" for day, cell in enumerate(cells, 1))
    assert_array_equal(read_table(save(text)).numbers["x"], values)


def test_a_date_that_could_be_either_needs_the_option(save):
    path = save("time,x\n03/04/2024,1\n05/04/2024,2\n")
    with pytest.raises(InputError, match=r"'03/04/2024'.*--day-first"):
        read_table(path)
    assert iso(read_table(path, day_first=True).time_s[0]) == "2024-04-03T00:00:00Z"
    assert iso(read_table(path, day_first=False).time_s[0]) == "2024-03-04T00:00:00Z"


def test_a_comma_that_could_be_either_needs_the_option(save):
    path = save("time\tx\n2024-03-01\t1,234\n2024-03-02\t1,236\n")
    with pytest.raises(InputError, match=r"'1,234'.*--decimal"):
        read_table(path)
    assert read_table(path, decimal=",").numbers["x"][0] == 1.234
    assert read_table(path, decimal=".").numbers["x"][0] == 1234


@pytest.mark.parametrize("step", ["10min", "1h"])
@pytest.mark.parametrize("direction", [1, -1])
def test_local_times_run_through_both_changes_of_the_clock(save, step, direction):
    true = pd.date_range("2024-03-30", "2024-10-28", freq=step, tz="UTC")
    true = true[true.month.isin([3, 10])]
    local = pd.DataFrame(
        {"time": true.tz_convert("Europe/Zurich").tz_localize(None), "x": np.arange(len(true)) / 2}
    )
    table = read_table(save(local[::direction].to_csv(index=False)), timezone="Europe/Zurich")
    assert_array_equal(table.time_s, [moment.timestamp() for moment in true])
    assert_array_equal(table.numbers["x"], local["x"])


def test_a_time_that_never_came_is_refused_and_an_offset_settles_it(save):
    path = save("time,x\n2024-03-31 01:30,1\n2024-03-31 02:30,2\n")
    with pytest.raises(InputError, match="02:30 never came in Europe/Zurich"):
        read_table(path, timezone="Europe/Zurich")
    assert iso(read_table(path, timezone="+01:00").time_s[1]) == "2024-03-31T01:30:00Z"


def test_the_files_own_zone_beats_the_option(save):
    assert_array_equal(read_table(save(csv()), timezone="Asia/Tokyo").time_s, TIME_S)


def test_rows_of_one_time_merge_if_they_agree_and_all_stay_if_not(save, caplog):
    rows = "2024-03-01,1,\n2024-03-01,,5\n2024-03-02,2,6\n2024-03-02,3,6\n2024-03-02,3,6\n"
    table = read_table(save("time,a,b\n" + rows))
    assert table.matrix(["a", "b"]).tolist() == [[1, 5], [2, 6], [3, 6]]
    assert "rows disagree" in caplog.text


def test_a_temperature_called_t_is_not_the_time(save):
    assert list(read_table(save(csv(header="date,f1,T"))).numbers) == ["f1", "T"]
    with pytest.raises(InputError, match="no time column"):
        read_table(save(csv("x", header="site,f1,T")))


def test_a_rising_measurement_is_not_the_time(save):
    with pytest.raises(InputError, match="no time column"):
        read_table(save("crack,f1\n" + "".join(f"{0.5 + 0.01 * n:.2f},{F1[n]}\n" for n in range(8))))


@pytest.mark.parametrize(
    ("header", "first", "step", "expected"),
    [("time [h]", 0, 6, "1970-01-01T06:00:00Z"), ("Year", 1990, 1, "1991-01-01T00:00:00Z"),
     ("time", 1, 1, "1970-01-03T00:00:00Z"), ("time", 0, 600, "1970-01-01T00:10:00Z"),
     ("time", 2020, 0.25, "2020-04-01T12:00:00Z"), ("day", 0, 1, "1970-01-02T00:00:00Z")],
)  # fmt: skip
def test_times_that_are_counts(save, header, first, step, expected):
    text = f"{header},f1\n" + "".join(f"{first + step * row},{value}\n" for row, value in enumerate(F1))
    assert iso(read_table(save(text)).time_s[1]) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("time,f1\n", "no rows"),
        (csv()[:-12], "cut off"),
        (csv(header="time,f1,temp").replace(".", ","), "3 names"),
        ("time,x\n13/01/2024,1\n01/14/2024,2\n", "day first"),
        ("time,x\n2024-03-01,1 mm\n2024-03-02,2 kN\n", "mixes the units"),
        (csv() + "time,temp,f1\n2024-04-01,3,1.2\n", "header changes"),
        (csv("2024-03-01"), "rows disagree"),
        (csv("%Y-%m-%d %H:%M IST"), "IST"),
        ('{"time": [1, 2]}', "JSON"),
        (bytes(range(256)) * 9, "not in a format"),
        (SAME["xlsx"][:900], "damaged or cut off"),
        (SAME["parquet"][:900], "damaged or cut off"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_refusals_name_the_file_and_the_cause(save, content, cause):
    path = save(content)
    with pytest.raises(InputError, match=cause) as refusal:
        read_table(path)
    assert str(refusal.value).startswith(str(path))


def test_respell_matches_case_punctuation_and_units(save):
    table = respell(read_table(save(csv(header="TIME,F1 [Hz],Deck Temp"))), ["f1", "deck_temp", "absent"])
    assert list(table.numbers) == ["f1", "deck_temp"]
    assert table.units == {"f1": "Hz", "deck_temp": "°C"}


def test_columns_need_no_time_and_no_number(save):
    columns = read_columns(
        save("Sensors of 2024\nsensor;kind;span\nmax;tilt;\nS 2;strain gauge;1,5\nS3;tilt;2\n")
    )
    assert columns["sensor"].tolist() == ["max", "S 2", "S3"]
    assert_array_equal(columns["span"], [np.nan, 1.5, 2])
    assert read_columns(save("sensor,kind\nS1,tilt\nS2,strain\n"))["kind"].tolist() == ["tilt", "strain"]


def test_a_preamble_as_wide_as_the_data(save):
    preamble = "TITLE;Données\nSTATION;GVE\nLATITUDE;46.25\nELEVATION;412\nCREATED;2018-06-01\nUNITS;degC\n\n"
    path = save((preamble + "DATE;VALUE\n1981-01-01;NA\n1981-01-02;1.5\n1981-01-03;2.5\n").encode("latin-1"))
    assert_array_equal(read_table(path).numbers["VALUE"], [np.nan, 1.5, 2.5])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_in_any_usual_encoding(save, encoding):
    assert read_text(save("° é\r\n€\r".encode(encoding))) == "° é\n€\n"


def test_the_dam(data):
    table = read_table(data / "history/ThemeA_data_fmt03.xlsx")
    assert (len(table), len(table.numbers), iso(table.time_s[0])) == (8401, 10, "1995-01-01T00:00:00Z")
    assert table.matrix(["Rainfall", "Ta", "Water_Level"])[0].tolist() == [2, 3.55, 232.68]
    assert 300 < np.isfinite(table.numbers["CB2_236_196"]).sum() < 1000


def test_tables_that_count_years_or_rows(data):
    yearly, counted = (read_table(data / "history/lmfd" / name) for name in ("climate.txt", "artificial.txt"))
    assert (len(yearly), len(yearly.numbers), iso(yearly.time_s[-1])) == (133, 38, "2013-01-01T00:00:00Z")
    assert (len(counted), list(counted.numbers)) == (1000, ["1", "2"])


def test_a_campbell_logger(data):
    table = read_table(data / "formats/test_raw_SlimTableMem1.txt")
    assert (len(table), iso(table.time_s[0])) == (1151, "2019-05-26T12:00:00Z")
    assert (table.numbers["Temperature_Avg"][0], table.units["AirPressure_Avg"]) == (-2.071, "hPa")
    assert table.texts["Latitude"][0] == "NH7950.09350"
    assert "RECORD" not in table.numbers


def test_an_empty_cell_among_spaces_is_placed_by_its_column_or_refused(save):
    text = (
        "date           a      b\n2024-03-01   1.5   12.5\n2024-03-02         13.5\n2024-03-03   2.5   14.5\n"
    )
    assert_array_equal(read_table(save(text)).matrix(["a", "b"]), [[1.5, 12.5], [np.nan, 13.5], [2.5, 14.5]])
    with pytest.raises(InputError, match="Line 3 has 2 of 3 cells"):
        read_table(save(re.sub(" +", " ", text)))


def test_a_loggers_unset_date_is_no_date(save, caplog):
    assert_array_equal(read_table(save(csv() + "0001-01-01 00:00:00,1,1\n")).time_s, TIME_S)
    assert "1 of 9 rows have no readable time" in caplog.text


def test_sheets_of_one_period_keep_their_columns_apart(save):
    doubled = [[moment, 2 * f1, temp] for moment, f1, temp in ROWS]
    table = read_table(save(workbook(north=[HEADER, *ROWS], south=[HEADER, *doubled])))
    assert_array_equal(table.matrix(["north_f1", "south_f1"]), np.column_stack([F1, 2 * F1]))


def test_netcdf_counts_from_the_time_in_its_unit(data):
    table = read_table(data / "history/mast/stats_temp.nc")
    assert (len(table), iso(table.time_s[0])) == (1047, "2026-05-31T19:30:00Z")

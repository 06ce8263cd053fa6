"""Files of the kinds that loggers, phones and databases write, each with its known content."""

import numpy as np
import pytest
from scipy.signal import welch

from spanpulse import InputError, read_record, read_table
from spanpulse.readers import read_runs
from spanpulse.times import iso


@pytest.fixture(scope="module")
def cases(data):
    return data.parent / "cases"


def peak_hz(record, channel, near_hz):
    frequency, power = welch(record.samples[:, channel], record.rate_hz, nperseg=512)
    near = np.abs(frequency / near_hz - 1) < 0.3
    return frequency[near][power[near].argmax()]


INSTRUMENTS = {"P1": (11.993, "mm"), "P2": (30.997, "mm"), "P3": (54.986, "mm")}
WELLS = {"North": 11.95, "Toe": 30.99, "Crest": 54.98}
TABLES = {
    "long_instrument.csv": (1200, "2024-01-15T00:00", INSTRUMENTS),
    "long_instrument_same_times.csv": (1200, "2024-01-15T00:00", INSTRUMENTS),
    "long_staggered.csv": (
        1200,
        "2024-01-15T00:00",
        {"P1": (12.054, ""), "P2": (31.089, ""), "P3": (55.044, "")},
    ),
    "long_wells.csv": (
        300,
        "2024-01-15T10:00",
        {f"{k} well_Water Level": (v, "ft") for k, v in WELLS.items()},
    ),
    "influx1_tags.csv": (
        1200,
        "2024-01-15T00:00",
        {"tilt pier 1": (1.0135, ""), "tilt pier 2": (2.0135, "")},
    ),
    "influx2_annotated.csv": (500, "2024-01-15T00:00", {"f1": (3.1924, "Hz"), "temperature": (1.3456, "°C")}),
    "grafana_prefixes.csv": (1200, "2024-01-15T00:00", {"f1": (1.008, "Hz"), "temperature": (1.3, "°C")}),
    "hobo_month_first_dots.csv": (216, "2024-04-03T00:00", {"Temp": (1.35, "°C")}),
    "matlab_datenum.mat": (1821, "2024-01-15T00:00", {"Tdata_2": (10, ""), "Tdata_3": (11, "")}),
    "campbell_array.dat": (1200, "2024-01-15T10:28", {"ch1": (1.35, ""), "ch2": (910.13, "")}),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables(cases, name):
    rows, start, first = TABLES[name]
    table = read_table(cases / name)
    assert (len(table), iso(table.time_s[0])[:16]) == (rows, start)
    assert {key: (values[0], table.channels[key].unit) for key, values in table.numbers.items()} == first
    assert np.isfinite(table.matrix(list(first))).all()


def test_prefixes_in_cells_are_converted(cases):
    assert read_table(cases / "grafana_prefixes.csv").numbers["f1"] == pytest.approx(1, abs=0.05)


def test_readings_below_another_table_keep_their_own_names(cases, caplog):
    table, names = read_table(cases / "two_tables.csv"), ["Below rim", "Below ground", "Level"]
    assert (iso(table.time_s[0]), table.matrix(names)[0].tolist()) == (
        "2024-01-15T00:00:00Z",
        [141, 119, 571],
    )
    assert {table.units[name] for name in names} == {"cm"}
    assert "table above row 11" in caplog.text


def test_one_day_cannot_show_that_the_year_is_first(cases):
    table = read_table(cases / "hobo_year_first.csv", year_first=True)
    assert (iso(table.time_s[0]), table.numbers["Abs Pres"][0]) == ("2024-07-11T13:00:00Z", 119.015)
    assert table.units == {"Abs Pres": "kPa"}


@pytest.mark.parametrize(
    ("read", "name", "advice"),
    [
        (read_table, "hobo_year_first.csv", "--day-first or --year-first"),
        (read_table, "hobo_local_am_pm.csv", "Column 'Time, GMT.*AM and PM"),
        (read_table, "campbell_tob1.dat", "Convert it to TOA5"),
        (read_record, "matlab_freq.mat", "--rate.*'freq 50'"),
    ],
)
def test_refusals_say_what_to_do(cases, read, name, advice):
    with pytest.raises(InputError, match=advice):
        read(cases / name)


NINE_THIRTY = "2024-03-14T09:30:00Z"
LABVIEW_START = "2024-03-14T09:30:00.125000Z"
RECORDS = {
    "peer_old_header.at2": ((4000, 1), 50, "g", None),
    "slist_two_traces.txt": ((4001, 2), 50, "counts", NINE_THIRTY),
    "labview_segments_no_x.lvm": ((3000, 2), 50, "g", LABVIEW_START),
    "labview_part1.lvm labview_part2.lvm": ((6000, 2), 50, "g", LABVIEW_START),
    "tdms_time_channel.tdms": ((3000, 1), 50, "g", NINE_THIRTY),
    "tdms_never_closed.tdms": ((3000, 2), 50, "g", NINE_THIRTY),
    "mseed_slow_clock.mseed": ((28000, 1), 49.8, "counts", NINE_THIRTY),
    "mseed_blank_record.mseed": ((12000, 1), 50, "counts", NINE_THIRTY),
    "deck_20240314_093000.csv": ((2400, 3), 60, "", "2024-03-14T01:30:00Z"),
    "movella_dot.csv": ((2400, 3), 60, "", "2024-03-14T01:30:00Z"),
    "movella_dot_clock_wraps.csv": ((2400, 3), 60, "", "2024-03-14T01:30:00Z"),
    "xsens_mt_manager.txt": ((3000, 3), 50, "", None),
    "sesame.saf": ((4000, 3), 50, "counts", NINE_THIRTY),
    "matlab_struct_increment.mat": ((3000, 2), 50, "", None),
    "csmip_volume2.v2": ((3000, 1), 50, "cm/s2", NINE_THIRTY),
    "phyphox_with_barometer.zip": ((2400, 3), 8, "", None),
    "deck.sac": ((4000, 1), 50, "", NINE_THIRTY),
}


@pytest.mark.parametrize("names", RECORDS)
def test_records(cases, names):
    (record,) = read_runs([cases / name for name in names.split()])
    start = record.start_s and iso(record.start_s)
    assert (record.samples.shape, record.rate_hz, *set(record.units), start) == RECORDS[names]
    assert np.isfinite(record.samples).all()
    assert peak_hz(record, 0, 3.2) == pytest.approx(3.2, rel=0.04)


def test_each_trace_keeps_its_own_mode(cases):
    record = read_record(cases / "slist_two_traces.txt")
    assert record.channels == ("XX_DECK__HNZ_D", "XX_DECK__HNE_D")
    assert peak_hz(record, 1, 8.5) == pytest.approx(8.5, rel=0.03)


def test_a_files_name_does_not_make_its_axis_a_magnitude(cases):
    record = read_record(cases / "sensor_logger.zip")
    assert peak_hz(record, record.channels.index("TotalAcceleration:z"), 3.2) == pytest.approx(3.2, rel=0.04)


def test_two_shakings_with_a_long_gap_are_two_runs(data, caplog):
    files = sorted((data / "vibration/shake-table").iterdir())
    assert [round(run.duration_s) for run in read_runs(files)] == [130, 134]
    read_record(files)
    assert "84% of the record is gap" in caplog.text


def test_set_ups_are_not_put_side_by_side_unasked(data):
    files = sorted((data / "vibration/weimar").glob("*.npy"))
    assert [run.samples.shape for run in read_runs(files, rate_hz=256)] == [(61440, 6)] * 3
    with pytest.raises(InputError, match="--side-by-side"):
        read_record(files, rate_hz=256)
    assert read_record(files, rate_hz=256, side_by_side=True).samples.shape == (61440, 18)

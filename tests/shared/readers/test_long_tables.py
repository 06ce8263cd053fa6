"""Tables with a row for each reading, and several tables given together."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spanpulse import InputError, read_table

RANDOM = np.random.default_rng(0)
ROUNDS = 200
MOMENTS = pd.date_range("2024-01-01", periods=ROUNDS, freq="6h")
TIME_S = MOMENTS.to_numpy("datetime64[s]").astype(float)
NOISE = RANDOM.normal(0, 0.02, (ROUNDS, 4)).round(3)
LEVELS = (NOISE + np.array([12, 31, 55, 70])).round(3)
NAMES = ["A", "B", "C", "D"]


def long(values=LEVELS, apart_s=0, **keys):
    """Four sensors, each read ``apart_s`` after the one before."""
    late = pd.to_timedelta(np.tile(np.arange(4) * apart_s, ROUNDS), "s")
    labels = {name: np.tile(labels, ROUNDS) for name, labels in (keys or {"Zeichen": NAMES}).items()}
    return pd.DataFrame({"time": MOMENTS.repeat(4) + late, **labels, "value": values.ravel()})


@pytest.fixture
def read(save):
    return lambda frame, **options: read_table(save(frame.to_csv(index=False)), **options)


def assert_wide(table, values=LEVELS, names=NAMES):
    assert list(table.numbers) == names
    assert_array_equal(table.time_s, TIME_S)
    assert_array_equal(table.matrix(names), values)


@pytest.mark.parametrize("apart_s", [0, 41, 5400])
@pytest.mark.parametrize("key", ["Zeichen", "Prism", "variable", "ID"])
def test_the_key_is_found_whatever_its_name(read, key, apart_s):
    assert_wide(read(long(apart_s=apart_s, **{key: NAMES}).sample(frac=1, random_state=1)))


@pytest.mark.parametrize("apart_s", [0, 41])
def test_sensors_that_read_alike_are_still_apart(read, apart_s):
    assert_wide(read(long(NOISE, apart_s)), NOISE)


@pytest.mark.parametrize("apart_s", [0, 41])
def test_keys_may_be_numbers_or_several(read, apart_s):
    assert_wide(read(long(apart_s=apart_s, Loch=[1, 2, 5, 7])), names=["Loch1", "Loch2", "Loch5", "Loch7"])
    crossed = long(apart_s=apart_s, Pfeiler=["N", "N", "S", "S"], Richtung=["x", "y", "x", "y"])
    assert_wide(read(crossed), names=["N x", "N y", "S x", "S y"])


@pytest.mark.parametrize("apart_s", [0, 41])
def test_flags_places_and_units_are_no_keys(read, apart_s):
    frame = long(apart_s=apart_s).assign(
        quality=RANDOM.choice(["good", "fair"], 4 * ROUNDS),
        approval=np.repeat(["final", "provisional"], 2 * ROUNDS),
        height=np.tile([401.5, 402.5, 399.0, 410.25], ROUNDS),
        Unit=np.tile(["mm", "mm", "mrad", "°C"], ROUNDS),
    )
    assert_wide(table := read(frame))
    assert list(table.units.values()) == ["mm", "mm", "mrad", "°C"]


def test_missed_readings_and_a_changing_order_keep_the_rounds(read):
    frame = long().assign(time=lambda f: f["time"] + pd.to_timedelta(RANDOM.integers(0, 900, len(f)), "s"))
    missed = RANDOM.random(len(frame)) < 0.15
    table = read(frame[~missed])
    expected = np.where(missed.reshape(-1, 4), np.nan, LEVELS)
    assert_array_equal(table.matrix(NAMES), expected[np.isfinite(expected).any(axis=1)])


def test_sensors_read_by_hand_on_days_of_their_own(read):
    days = RANDOM.permutation(20 * ROUNDS)[: 4 * ROUNDS]
    table = read(long().assign(time=MOMENTS[0] + pd.to_timedelta(days, "D")))
    assert_allclose([np.nanmean(table.numbers[name]) for name in NAMES], LEVELS.mean(axis=0))


def test_sensors_at_different_steps(read):
    frame = long(apart_s=20)
    table = read(
        frame[(frame["Zeichen"] == "A") | ((frame["Zeichen"] == "D") & (frame["time"].dt.hour == 0))]
    )
    assert_array_equal(table.numbers["A"], LEVELS[:, 0])
    assert_array_equal(table.numbers["D"][::4], LEVELS[::4, 3])


def test_thin_evidence_is_asked_about(read):
    frame = long(NOISE, apart_s=5400)
    with pytest.raises(InputError, match=r"'Zeichen' take turns.*--key-column"):
        read(frame)
    assert_wide(read(frame, key_column="Zeichen"), NOISE)
    assert_array_equal(read(frame, key_column=[]).numbers["value"], NOISE.ravel())
    assert len(read(frame, key_column="Zeichen", same_row_s=0)) == 4 * ROUNDS


def test_two_devices_are_never_averaged(read):
    frame = long(apart_s=0).rename(columns={"value": "tilt"})
    assert list(read(frame).numbers) == [f"{name}_tilt" for name in NAMES]
    with pytest.raises(InputError, match=r"rows disagree.*--key-column"):
        read(frame.drop(columns="Zeichen"))


HOURS = pd.date_range("2024-01-01", periods=2000, freq="h")
AIR = 10 + 8 * np.sin(np.arange(2000) * 2 * np.pi / 24) + RANDOM.normal(0, 3, 2000)
SPOILT = RANDOM.random(2000) < 0.05
LABELS = {
    "day and night": np.where(HOURS.hour // 12, "day", "night"),
    "weekday": HOURS.day_name(),
    "reader": RANDOM.choice(["JM", "KL", "PT"], 2000),
    "name": RANDOM.choice(["JM", "KL"], 2000),
    "flag": np.where(SPOILT, "bad", "ok"),
    "midnight": np.where(HOURS.hour, "logged", "checked"),
    "sensor": np.repeat(["old", "new"], 1000),
    "whole degrees": AIR.round(),
    "train": SPOILT.astype(int),
}


@pytest.mark.parametrize("label", LABELS)
def test_a_wide_table_with_a_column_of_labels_stays_wide(read, label):
    strain = (12 * AIR + 500 * SPOILT * RANDOM.normal(size=2000)).round(2)
    table = read(pd.DataFrame({"time": HOURS, label: LABELS[label], "strain": strain}))
    assert_array_equal(table.numbers["strain"], strain)


def test_influx_tables_with_their_own_headers_and_tags(save):
    header = "#group,false,false,false,false,true,true\n#datatype,string,long,dateTime,double,string,string\n"
    header += "#default,_result,,,,,\n,result,table,_time,_value,_field,pier\n"
    tables = [
        header
        + "".join(f",,{n},{t:%FT%TZ},{v},tilt,{n + 1}\n" for t, v in zip(MOMENTS, LEVELS[:, n], strict=True))
        for n in range(4)
    ]
    assert_wide(read_table(save("\n".join(tables))), names=[f"tilt pier{n}" for n in range(1, 5)])


def test_a_wide_export_with_a_row_for_each_reading(read):
    assert_wide(read(long(apart_s=3).pivot(index="time", columns="Zeichen", values="value").reset_index()))


def saved(save, name, moments, **columns):
    return save(pd.DataFrame({"time": moments, **columns}).to_csv(index=False), name)


def test_a_weather_logger_is_read_at_the_strain_loggers_times(save):
    later = pd.date_range("2023-12-31 23:07", periods=4 * ROUNDS, freq="2h")
    hours = (later - MOMENTS[0]) / pd.Timedelta("1h")
    weather = saved(save, "weather.csv", later, **{"air [°F]": 32 + 1.8 * hours / 100})
    table = read_table([saved(save, "strain.csv", MOMENTS, strain=LEVELS[:, 0]), weather])
    assert_array_equal(table.time_s, TIME_S)
    assert_allclose(table.numbers["air"], 6 * np.arange(ROUNDS) / 100, atol=1e-9)


def test_overlapping_downloads_continue_and_other_loggers_stay_apart(save):
    first = saved(save, "north_2024-01.csv", MOMENTS[:150], **{"x [mm]": LEVELS[:150, 0]})
    again = saved(save, "north_2024-02.csv", MOMENTS[50:], **{"x [mm]": LEVELS[50:, 0]})
    south = saved(save, "south_2024-01.csv", MOMENTS + pd.Timedelta("7s"), **{"x [mm]": LEVELS[:, 1]})
    assert_wide(read_table([first, again]), LEVELS[:, :1], ["x"])
    assert_wide(read_table([first, again, south]), LEVELS[:, :2], ["north_x", "south_x"])


def test_a_later_file_in_another_unit_is_converted(save):
    first = saved(save, "a.csv", MOMENTS[:100], **{"x [mm]": LEVELS[:100, 0]})
    later = saved(save, "b.csv", MOMENTS[100:], **{"x [m]": LEVELS[100:, 0] / 1000})
    assert_allclose(read_table([first, later]).numbers["x"], LEVELS[:, 0])


def test_numbered_places_with_missed_readings(read):
    frame = long(apart_s=2400, **{"Location ID": [70, 71, 72, 73]})
    table = read(frame[RANDOM.random(len(frame)) > 0.3])
    assert_allclose([np.nanmean(values) for values in table.numbers.values()], [12, 31, 55, 70], atol=0.01)


def test_two_keys_at_times_that_follow_no_plan(read):
    frame = long(Station=["N", "N", "S", "S"], Parameter=["x", "y", "x", "y"])
    days = RANDOM.permutation(20 * ROUNDS)[: 4 * ROUNDS]
    table = read(frame.assign(time=MOMENTS[0] + pd.to_timedelta(days, "D")))
    assert_allclose(np.nanmean(table.matrix(["N x", "N y", "S x", "S y"]), axis=0), LEVELS.mean(axis=0))


def test_one_round_is_one_row(read):
    assert_array_equal(read(long(Sensor=NAMES)[:4]).matrix(NAMES), LEVELS[:1])


@pytest.mark.parametrize("apart_s", [0, 41])
@pytest.mark.parametrize(
    "labels", [["1", "2", "2b", "3"], ["1N", "1W", "2N", "2W"], ["1-1-1", "1-1-2", "1-2-1", "1-2-2"]]
)
def test_labels_may_look_like_numbers_or_dates(read, labels, apart_s):
    assert_wide(read(long(apart_s=apart_s, Pt=labels)), names=labels)


def test_depths_and_serial_numbers_are_keys(read):
    assert_wide(read(long(apart_s=30, z=[0.5, 1, 1.5, 2])), names=["z0.5", "z1", "z1.5", "z2"])
    frame = long(apart_s=1000, sn=[40012, 40977, 41000, 41001])
    table = read(frame[RANDOM.random(len(frame)) > 0.3])
    assert_allclose([np.nanmean(values) for values in table.numbers.values()], [12, 31, 55, 70], atol=0.01)


@pytest.mark.parametrize(("name", "values"), [("value", NOISE), ("tilt", NOISE + np.arange(4) / 40)])
def test_devices_that_read_alike_at_any_time_are_asked_about(read, name, values):
    frame = long(values).rename(columns={"value": name})
    frame["time"] += pd.to_timedelta(RANDOM.permutation(21_000)[: len(frame)], "s")
    with pytest.raises(InputError, match="--key-column"):
        read(frame)


def test_who_took_a_reading_by_hand_is_no_key(read):
    moments = MOMENTS[0] + pd.to_timedelta(np.cumsum(RANDOM.integers(1, 30, ROUNDS)), "D")
    frame = pd.DataFrame({"time": moments, "by": RANDOM.choice(["JM", "KL"], ROUNDS), "crack": LEVELS[:, 0]})
    assert list(read(frame).numbers) == ["crack"]


def test_home_assistants_states_are_values(read):
    assert_wide(read(long(apart_s=13, entity_id=NAMES).rename(columns={"value": "state"})))


@pytest.mark.parametrize("columns", [["name", "tags"], ["Tags", "Name"]])
def test_influxs_names_depend_on_neither_case_nor_order(read, columns):
    cells = {"name": ["tilt"] * 4, "tags": [f"pier={n}" for n in range(4)]}
    frame = long(**{name: cells[name.lower()] for name in columns})
    assert_wide(read(frame), names=[f"tilt pier {n}" for n in range(4)])


@pytest.mark.parametrize("apart_s", [0, 41])
@pytest.mark.parametrize("key", ["Point", "No", "id"])
def test_sensors_numbered_in_turn_are_no_row_numbers(read, key, apart_s):
    frame = long(apart_s=apart_s, **{key: [1, 2, 3, 4]})
    assert_wide(read(frame[frame[key] < 3]), LEVELS[:, :2], [f"{key}1", f"{key}2"])


def test_a_block_for_each_sensor_is_not_one_channel(read):
    frame = long(apart_s=41).sort_values(["Zeichen", "time"])
    for unnamed in (frame.drop(columns="Zeichen"), frame.assign(Zeichen=frame["Zeichen"].drop_duplicates())):
        with pytest.raises(InputError, match="Name the sensor in every row"):
            read(unnamed)


def test_each_gauge_keeps_its_own_dates_after_a_row_number(read):
    later = MOMENTS + pd.Timedelta("60D")
    frame = pd.DataFrame({"No": range(ROUNDS), "Date": MOMENTS, "a": LEVELS[:, 0], "Date ": later, "b": 1.5})
    table = read(frame)
    assert table.time_s[np.isfinite(table["b"])][0] == later[0].timestamp()

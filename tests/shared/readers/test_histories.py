"""A bridge's frequency history, long enough for what a few rows do not show."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from spanpulse.readers import read_table

RANDOM = np.random.default_rng(0)
MOMENTS = pd.date_range("2023-03-01", periods=1000, freq="h")
TIME_S = MOMENTS.to_numpy("datetime64[s]").astype(np.int64)
F1 = RANDOM.normal(2.4, 0.01, len(MOMENTS)).round(4)
TEMP = RANDOM.normal(8, 5, len(MOMENTS)).round(1)
ROWS = np.arange(len(MOMENTS))
MISSING = ROWS % 3 == 0
text = MOMENTS.strftime


def history(**columns):
    return pd.DataFrame({"f1": F1, "temp": TEMP, **columns})


def assert_clean(table, time_s=TIME_S):
    assert_allclose(table.time_s, time_s, rtol=0, atol=1e-3)
    assert set(table.numbers) == {"f1", "temp"}
    assert_array_equal(table.matrix(["f1", "temp"]), np.column_stack([F1, TEMP]))


TIMES = {
    "digits to the hour": {"MESS_DATUM": text("%Y%m%d%H")},
    "digits under any name": {"AAAAMMJJHH": text("%Y%m%d%H")},
    "unix under any name": {"created": TIME_S},
    "unix that changes its scale": {"time": np.where(ROWS < 400, TIME_S, TIME_S * 1000)},
    "datenum": {"datenum": TIME_S / 86_400 + 719_529},
    "julian days": {"time": TIME_S / 86_400 + 2_440_587.5},
    "hour_utc": {"date": text("%Y-%m-%d"), "hour_utc": MOMENTS.hour},
    "hour of day": {"day": text("%Y%m%d"), "Hour of day": MOMENTS.hour},
    "3 PM": {"Date": text("%m/%d/%Y"), "Hour": text("%I %p")},
    "day of year": {"Year": 2023, "Day": text("%j"), "Hour_Minute": MOMENTS.hour * 100},
    "at": {"time": text("%d %B %Y at %H:%M")},
    "dash": {"time": text("%d/%m/%Y - %H:%M")},
    "Uhr": {"time": text("%d.%m.%y %H:%M Uhr")},
    "underscores": {"time": text("%Y_%m_%d_%H_%M")},
    "3:00 p": {"Date": text("%m/%d/%Y"), "Time": text("%I:%M %p").str[:-1].str.lower()},
    "an entry's number": {"created_at": MOMENTS, "entry_id": ROWS + 77},
    "when it was uploaded": {"upload_time": MOMENTS.ceil("D"), "measured": MOMENTS},
    "days since the start": {"Date": MOMENTS, "Days": ROWS / 24, "ms": 0},
    "a row number": {"id": ROWS, "time": TIME_S},
    "columns to sort by": {"time": MOMENTS, "year": 2023, "month": MOMENTS.month, "hour": MOMENTS.hour},
}


@pytest.mark.parametrize("form", TIMES)
def test_times_are_found_with_the_rows_in_any_order(save, form):
    assert_clean(read_table(save(history(**TIMES[form]).sample(frac=1, random_state=1).to_csv())))


@pytest.mark.parametrize("clock", ["%H.%M", "%H%M", "hours"])
def test_half_hours_as_numbers(save, clock):
    moments = pd.date_range("2023-03-01", periods=len(ROWS), freq="30min")
    hour = moments.hour + moments.minute / 60 if clock == "hours" else moments.strftime(clock)
    table = read_table(save(history(date=moments.date, hour=hour).to_csv(index=False)))
    assert_clean(table, TIME_S[0] + 1800 * ROWS)


def test_elapsed_hours_out_of_order(save):
    table = read_table(save(history(time_h=ROWS).sample(frac=1, random_state=1).to_csv(index=False)))
    assert_clean(table, 3600 * ROWS)


def test_unix_time_before_the_clock_was_set_is_left_out_but_not_old_dates(save):
    unset = read_table(save(history(time=np.where(ROWS < 3, ROWS, TIME_S)).to_csv(index=False)))
    assert_array_equal(unset.time_s, TIME_S[3:])
    since_1969 = (ROWS - 10) * 20 * 86_400
    assert_clean(read_table(save(history(time=since_1969).to_csv(index=False))), since_1969)


def test_dates_that_a_spreadsheet_swapped_are_swapped_back(save, caplog):
    cells = [m.replace(month=m.day, day=m.month) if m.day <= 12 else f"{m:%d/%m/%Y %H:%M}" for m in MOMENTS]
    history(time=cells).to_excel(stream := io.BytesIO(), index=False)
    assert_clean(read_table(save(stream.getvalue())))
    assert "swapped back" in caplog.text
    changed = np.where(MOMENTS.day <= 12, text("%Y-%m-%d %H:%M"), text("%d/%m/%Y %H:%M"))
    assert_clean(read_table(save(history(time=changed).to_csv(index=False))))


def test_matlabs_dates_as_text(save):
    savemat(stream := io.BytesIO(), {"time": np.array(list(text("%d-%b-%Y %X"))), "f1": F1, "temp": TEMP})
    assert_clean(read_table(save(stream.getvalue())))


@pytest.mark.parametrize(
    ("name", "mark"), [("f1", 0), ("f1", -1), ("f1", 65535), ("temp", -127), ("temp", -3276.8)]
)
def test_a_mark_for_no_value_is_missing(save, name, mark):
    frame = history(time=TIME_S)
    table = read_table(save(frame.assign(**{name: frame[name].mask(MISSING, mark)}).to_csv()))
    assert_array_equal(table.numbers[name], frame[name].mask(MISSING))


@pytest.mark.parametrize(("name", "values"), [("F1 [kN]", F1 * ~MISSING), ("f1_drop", (F1 - 2.4).clip(0))])
def test_a_true_zero_stays(save, name, values):
    table = read_table(save(pd.DataFrame({"time": TIME_S, name: values}).to_csv(index=False)))
    assert_array_equal(*table.numbers.values(), values)


def test_a_row_for_each_mode_shares_one_temperature(save):
    modes = [history(time=TIME_S, mode=number, f1=F1 * number) for number in (1, 2)]
    table = read_table(save(pd.concat(modes).rename(columns={"f1": "frequency"}).to_csv(index=False)))
    assert set(table.numbers) == {"mode1_frequency", "mode2_frequency", "temp"}
    assert_array_equal(table.matrix(["mode2_frequency", "temp"]), np.column_stack([2 * F1, TEMP]))


def test_a_unit_or_an_error_bar_in_the_cell(save):
    frame = history(time=TIME_S, f1=[f"{value} ± 0.01" for value in F1], temp=[f"{t} °C" for t in TEMP])
    assert_clean(table := read_table(save(frame.to_csv(index=False))))
    assert "unit" not in table.channels["temp"].guessed


@pytest.mark.parametrize("decimal", ".,")
def test_three_decimals_between_semicolons(save, decimal):
    frame = pd.DataFrame({"time": TIME_S, "f1": F1.round(3)})
    table = read_table(save(frame.to_csv(index=False, sep=";", decimal=decimal, float_format="%.3f")))
    assert_array_equal(table.numbers["f1"], F1.round(3))

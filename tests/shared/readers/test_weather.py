import numpy as np
import pytest
from numpy.testing import assert_allclose

from spanpulse.errors import InputError
from spanpulse.readers import join_weather, read_weather
from spanpulse.table import Table
from spanpulse.times import HOUR_S, iso


@pytest.mark.parametrize(
    ("name", "first", "last", "celsius", "humidity"),
    [
        ("uurgeg_260_1991-2000.txt", "2000-01-01T01", "2001-01-01T00", 4.9, 96),
        ("etmgeg_260.txt", "2000-01-01T00", "2022-03-21T00", 6.1, 97),
        ("ogd-smn_int_h_recent.csv", "2025-01-01T00", "2025-08-28T23", -2.4, 99.5),
        ("open-meteo-52.55N13.41E38m.csv", "2019-12-31T15", "2025-02-11T14", 5.7, 82),
    ],
)
def test_a_services_zone_and_units_hold_whatever_the_tables_zone(data, name, first, last, celsius, humidity):
    weather = read_weather(data / "weather" / name, timezone="Europe/Zurich")
    assert (iso(weather.time_s[0])[:13], iso(weather.time_s[-1])[:13]) == (first, last)
    assert weather.matrix(["air_temperature", "humidity"])[0].tolist() == [celsius, humidity]


@pytest.mark.parametrize(
    "text",
    [
        "STATIONS_ID;MESS_DATUM;QN_9;TT_TU;RF_TU;eor\n"
        " 44;2024030100; 3; 10.0; 80.0;eor\n 44;2024030101; 3;-999;-999;eor\n",
        "time,dew_point_2m (°F),temperature_2m (°F)\n2024-03-01T00:00,41,50\n2024-03-01T01:00,42,51\n",
        "date,soil temperature,tas\n2024-03-01,280,283.15\n2024-03-02,280,284\n",
        "date,tmin,tmax\n2024-03-01,5,15\n2024-03-02,6,17\n",
    ],
    ids=["dwd", "fahrenheit", "kelvin", "extremes"],
)
def test_the_air_temperature_is_found_and_converted(save, text):
    weather = read_weather(save(text))
    assert iso(weather.time_s[0]) == "2024-03-01T00:00:00Z"
    assert weather.numbers["air_temperature"][0] == pytest.approx(10)


@pytest.mark.parametrize(
    "header",
    [
        "time,T2MDEW,T2M",
        "time,Inside Temp,Outside Temp",
        "time,deck_temp,ambient_temp",
        "time,Taupunkt (°C),Lufttemperatur",
        "time,Heat Index (°C),Temperature (°C)",
        "time,temperature_80m,temperature_2m",
        "YYYYMMDD,TD,T",
    ],
)
def test_the_air_is_told_from_other_temperatures(save, header):
    weather = read_weather(save(f"{header}\n20240301,3.5,10.5\n20240302,4.5,11.5\n"))
    assert weather.numbers["air_temperature"].tolist() == [10.5, 11.5]


@pytest.mark.parametrize(("header", "cause"), [("temp", "cannot be °C"), ("pressure", "no air temperature")])
def test_a_file_with_no_credible_temperature_is_refused(save, header, cause):
    with pytest.raises(InputError, match=cause):
        read_weather(save(f"time,{header}\n2024-03-01,105\n2024-03-02,187\n"))


def joined(weather_hours, hours, names=()):
    values = np.array(weather_hours, float)
    weather = Table(values * HOUR_S, {"air_temperature": values, "humidity": values + 50})
    return join_weather(Table(np.array(hours) * HOUR_S, {"f1": np.ones(len(hours))}), weather, names)


def test_hours_are_interpolated_but_not_over_gaps_or_ends():
    table = joined([0, 1, 2, 3, 30, 31], [-1, 0, 1.5, 10, 30, 32])
    assert list(table.numbers) == ["f1", "air_temperature"]
    assert_allclose(table.numbers["air_temperature"], [np.nan, 0, 1.5, np.nan, 30, np.nan])


def test_a_daily_value_holds_for_its_day():
    table = joined([0, 24, 48, 120], [0, 23, 24, 80, 143, 144], ["f1", "Humidity"])
    assert_allclose(table.numbers["Humidity"], [50, 50, 74, np.nan, 170, np.nan])


def test_weather_of_another_time_is_refused():
    with pytest.raises(InputError, match="share no time"):
        joined([0, 1], [100, 101])

"""A structure of known sensitivity, and scenarios of known warming."""

import numpy as np

from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, YEAR_S, Period
from spanpulse_models.climate import ClimateRun, years_of
from spanpulse_models.training import train

START_S = 1_704_067_200.0
HZ_PER_C = {"f1": -0.002, "f2": 0.003}
HZ_AT_10_C = {"f1": 2.0, "f2": 5.0}


def weather(time_s, seed=0):
    days = np.arange(time_s[0], time_s[-1] + 2 * DAY_S, DAY_S)
    swings = np.convolve(np.random.default_rng(seed).normal(0, 1.6, len(days)), np.hanning(7), "same")
    cycles = -9 * np.cos(2 * np.pi * time_s / YEAR_S) + 3 * np.cos(2 * np.pi * (time_s / DAY_S - 14 / 24))
    return 10 + cycles + np.interp(time_s, days, swings)


def history(frost=0.0) -> Table:
    time_s = START_S + HOUR_S * np.arange(2 * 8766)
    temperature, random = weather(time_s), np.random.default_rng(1)
    numbers = {
        name: hz
        + HZ_PER_C[name] * (temperature - 10)
        + frost * np.maximum(-temperature, 0)
        + random.normal(0, 1e-4 * hz, len(time_s))
        for name, hz in HZ_AT_10_C.items()
    }
    return Table(time_s, numbers | {"temperature": temperature})


def bundle_of(table: Table, model="linear"):
    return train(table, Period(), model=model).bundle


def warming_run(
    c_per_decade, per_year=365, *, scenario="rcp85", model="m", bias=0.0, seed=None, member=""
) -> ClimateRun:
    """From 1981 to 2099, at 10 °C in 2025; with a seed, daily values have weather too."""
    days = np.arange("1981", "2100", dtype="datetime64[D]")
    years = years_of(days) if per_year == 365 else 1981 + (np.arange(119 * per_year) + 0.5) / per_year
    values = 10 + bias + c_per_decade * (years - 2025) / 10
    if seed is not None:
        values += weather((days.astype(float) + 1 / 3) * DAY_S, seed) - 10
    elif per_year > 1:
        values -= 9 * np.cos(2 * np.pi * years)
    return ClimateRun(scenario, model, years, values, member)


def write_ch2018(folder, run: ClimateRun, variable="tas", chain="SMHI-RCA_ECEARTH_EUR11"):
    """In the layout that other people's readers of CH2018 expect."""
    days = np.arange("1981", "2100", dtype="datetime64[D]")
    preamble = {
        "DATASET": "CH2018 DAILY-LOCAL",
        "VARIABLE": variable,
        "UNIT": "°C",
        "STATION": "Genève",
        "LAT": "46.2",
    }
    lines = [f"{key};{value}" for key, value in preamble.items()] + [
        f"NOTE {n};text, with a comma" for n in range(11)
    ]
    values = [f"{value:.2f}" if index % 500 else "NA" for index, value in enumerate(run.temperature_c)]
    lines += ["", "DATE;VALUE", *(f"{day};{value}" for day, value in zip(days, values, strict=True))]
    path = folder / f"CH2018_{variable}_{chain}_{run.scenario.upper()}_QMstations_1981-2099_GVE.csv"
    path.write_text("\n".join(lines), encoding="latin-1")
    return path

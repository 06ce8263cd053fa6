import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from spanpulse.errors import InputError
from spanpulse_cloud.scenarios import read_observed, read_scenarios, scenario_files
from spanpulse_models.climate.runs import joined
from support.warming import warming_run, write_ch2018


def test_check_values_of_canesm2(data):
    path = data / "climate/CanESM2_1950-2100.nc"
    for location in ("vancouver", "49.1,-123.1"):
        (run,) = read_scenarios(path, location=location)
        assert (run.scenario, run.model, run.statistic, run.per_year) == ("rcp85", "CanESM2", "max", 365)
        assert (run.mean_c(1981, 2010), run.mean_c(2070, 2099)) == pytest.approx((15.99, 20.99), abs=0.005)
    with pytest.raises(InputError, match=r"Kugluktuk.*--location"):
        read_scenarios(path)


def test_check_values_of_seattle(data):
    runs = read_scenarios(data / "climate/seattle_avg_tas.csv")
    for scenario, mean in {"ssp126": 13.67, "ssp245": 14.49, "ssp370": 15.36, "ssp585": 16.44}.items():
        late = [run.temperature_c[run.years >= 2070] for run in runs if run.scenario == scenario]
        assert np.concatenate(late).mean() == pytest.approx(mean, abs=0.005)


def test_many_models_in_kelvin_without_a_unit(data):
    runs = joined(read_scenarios(data / "climate/cmip5_tas_pnw_mon.nc"))
    assert {run.scenario for run in runs} == {"rcp26", "rcp45", "rcp60", "rcp85"}
    assert all(run.per_year == 1 and 0 < run.temperature_c.mean() < 15 for run in runs)


def test_observed_maxima_become_means(data):
    table = read_observed(data / "climate/ahccd_1950-2013.nc", [], location="Vancouver", daily_range_c=6)
    maxima = xr.load_dataset(data / "climate/ahccd_1950-2013.nc").tasmax.sel(location="Vancouver")
    assert table.numbers["air_temperature"].mean() == pytest.approx(float(maxima.mean()) - 3, abs=1e-3)


def test_ch2018(tmp_path):
    written = warming_run(0.4, scenario="rcp45")
    (run,) = read_scenarios(write_ch2018(tmp_path, written))
    assert (run.scenario, run.model) == ("rcp45", "SMHI-RCA_ECEARTH_EUR11")
    assert run.yearly[1] == pytest.approx(written.yearly[1], abs=0.03)
    with pytest.raises(InputError, match="no temperature"):
        read_scenarios(write_ch2018(tmp_path, written, "pr"))


def test_a_ch2018_download_gives_one_stations_mean_temperature(tmp_path):
    (folder := tmp_path / "download").mkdir()
    for station, variable, celsius in [
        ("GVE", "tas", 11),
        ("JUN", "tas", -7),
        ("GVE", "tasmax", 15),
        ("GVE", "pr", 3),
    ]:
        name = f"CH2018_{variable}_R_G_EUR11_RCP85_QMstations_1981-2099_{station}.csv"
        (folder / name).write_text(f"DATE;VALUE\n2030-01-01;{celsius}\n2030-01-02;{celsius}\n")
    for given in (folder, Path(shutil.make_archive(tmp_path / "all", "zip", folder))):
        (path,) = scenario_files([given], "gve")
        (run,) = read_scenarios(path, location="gve")
        assert list(run.temperature_c) == [11, 11]
        with pytest.raises(InputError, match=r"GVE.*JUN.*--location"):
            read_scenarios(*scenario_files([given]))


@pytest.mark.parametrize(
    ("calendar", "step", "per_year"), [("360_day", "D", 365), ("noleap", "6h", 365), ("standard", "MS", 12)]
)
def test_a_grid_on_any_calendar(tmp_path, calendar, step, per_year):
    time = xr.date_range("2031", "2034", freq=step, calendar=calendar, use_cftime=True, inclusive="left")
    kelvin = 273.15 + (time.year - 2030)[:, None, None] + np.array([[0.0, 10], [20, 30]])
    coordinates = {"time": time, "lat": [45.0, 47.0], "lon": [1.0, 359.0]}
    path = tmp_path / "tas_day_MIROC6_ssp245_r1i1p1f1_gn.nc"
    xr.Dataset({"tas": (tuple(coordinates), kelvin)}, coordinates).to_netcdf(path)
    (run,) = read_scenarios(path, location="46.8,-0.7")
    assert (run.scenario, run.model, run.per_year) == ("ssp245", "MIROC6", per_year)
    assert run.yearly[1] == pytest.approx([31, 32, 33])
    for location in (None, "-0.7,46.8"):
        with pytest.raises(InputError, match=r"LAT,LON|latitude first"):
            read_scenarios(path, location=location)


def test_a_column_for_each_scenario(tmp_path):
    path = tmp_path / "town.csv"
    path.write_text("Year;RCP 2.6;RCP 8.5\n" + "".join(f"{year};10,5;12,25\n" for year in range(2020, 2060)))
    assert {run.scenario: run.mean_c(2020, 2059) for run in read_scenarios(path)} == {
        "rcp26": 10.5,
        "rcp85": 12.25,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("year,pr\n2020,1.5\n2021,2.5\n", "no temperature"),
        ("model,tas\na,1.5\nb,2.5\n", "dates or years"),
        ("date,tas\n2020-01-01,1500\n2020-01-02,1600\n", "no air temperatures"),
        ("date,kind,tas\n2020-01-01,a,1\n2020-01-01,b,2\n2020-01-02,a,3\n2020-01-02,b,4\n", "times repeat"),
        ("CDF\x01 and no more", "NetCDF"),
    ],
)
def test_bad_files_are_refused(tmp_path, content, message):
    (tmp_path / "file").write_text(content)
    with pytest.raises(InputError, match=message):
        read_scenarios(tmp_path / "file")

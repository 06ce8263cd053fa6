import json

import numpy as np
import pytest

from spanpulse.bundle import Bundle
from spanpulse.errors import InputError
from spanpulse.readers import read_weather
from spanpulse.table import Table
from spanpulse.times import Period
from spanpulse.writers import write_table
from spanpulse_cloud.desk.commands.training_options import TrainingFlags, train_from_flags
from spanpulse_cloud.desk.reports.train import training_page
from support.commands import refusal, run
from support.training import SUMMER_S, small_bridge

HOSTILE = "<img src=x onerror=alert(1)>"
TABLE = small_bridge().history(SUMMER_S, 40)


@pytest.fixture
def history(tmp_path):
    write_table(TABLE, tmp_path / "history.csv")
    return tmp_path / "history.csv"


def test_train_writes_a_bundle_and_shows_its_choices(history, tmp_path):
    options = ["--baseline", "..2024-06-30", "--targets", "F1,f2", "--exclude", "2024-06-10..2024-06-11"]
    done = run("spanpulse", "train", history, *options, "-o", tmp_path / "b.zip")
    assert "Targets: F1, f2 (frequency in Hz).\nDrivers: temperature (temperature in °C)." in done.stderr
    assert all(text in done.stdout for text in ("Held-out error", "Variance removed", "per °C", "✓"))
    measured = ~np.isnan(TABLE.matrix(["f1", "f2"])).all(axis=1)
    learnt = np.delete(measured[: 32 * 24], np.s_[11 * 24 : 13 * 24])
    assert Bundle.load(tmp_path / "b.zip").manifest.rows == learnt.sum()


def test_weather_is_joined_in_its_own_zone(data, tmp_path):
    (berlin,) = (data / "weather").glob("open-meteo*")
    weather = read_weather(berlin).rows(slice(4000, 5000))
    noise = np.random.default_rng(0).normal(0, 1e-3, 1000)
    write_table(
        Table(weather.time_s, {"f1": 3 - 0.002 * weather.column("air_temperature") + noise}),
        tmp_path / "f.csv",
    )
    options = ["--baseline", "..", "--weather", berlin, "--model", "linear", "--json"]
    (score,) = json.loads(run("spanpulse", "train", tmp_path / "f.csv", *options).stdout)["comparison"]
    assert score["sensitivity"] == pytest.approx(-0.002, rel=0.02)
    assert score["held_out_error"] == pytest.approx(1e-3, rel=0.1)


def test_the_slopes_of_a_calibration_reach_the_pinn(tmp_path):
    (tmp_path / "fit.json").write_text(json.dumps({"springs": [], "slopes": {"f1": -0.004}}))
    flags = TrainingFlags(baseline="..", targets="f1", model="pinn", slope=str(tmp_path / "fit.json"))
    training = train_from_flags(TABLE, flags, None)
    curve = next(iter(training.views["environment"].responses.values()))
    assert np.diff(curve.expected[-2:, 0]) / np.diff(curve.level[-2:]) == pytest.approx(-0.004)


def test_the_input_is_never_overwritten(history):
    assert "is an input" in refusal("spanpulse", "train", history, "--baseline", "..", "-o", history)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": None}, "--baseline"),
        ({"kernel": "periodic"}, "goes with --model gp"),
        ({"model": "pinn", "slope": "f1=steep"}, "write f1=-0.001"),
        ({"model": "cointegration", "cointegrate": "modes"}, "targets or residuals"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        train_from_flags(TABLE, TrainingFlags(**{"baseline": "..", **options}), None)


@pytest.mark.parametrize("model", ["auto", "cointegration"])
def test_the_report_opens_and_names_stay_text(model, tmp_path, inspect_page):
    table = small_bridge().history(days=120)
    numbers = {
        HOSTILE: table.column("f1"),
        "f2": table.column("f2"),
        "temperature": table.column("temperature"),
    }
    table = Table(table.time_s, numbers, units=table.units)
    training = train_from_flags(table, TrainingFlags(baseline=str(Period()), model=model), None)
    training_page(training, "history.csv").write(tmp_path / f"{model}.html")
    text = inspect_page(tmp_path / f"{model}.html")
    assert HOSTILE in text
    assert ("Johansen trace" in text) == (model == "cointegration")

"""A verdict follows from what the channels measure, never from how a file spells or arranges them."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spanpulse
from spanpulse.simulator import Bridge, Damage
from spanpulse.times import Period, parse_time
from spanpulse.units import convert
from spanpulse_cloud.retraining.training_rows import approved
from support.commands import run

BASELINE = "..2024-06-10"
UNITS = {
    "frequency": ["Hz", "mHz", "rad/s"],
    "tilt": ["rad", "mrad", "°", "arcsec"],
    "temperature": ["°C", "°F", "K"],
}
QUANTITIES = {
    "f1": "frequency",
    "f2": "frequency",
    "tilt1": "tilt",
    "tilt2": "tilt",
    "temperature": "temperature",
}
MISLEADING = ["Eigenfrequenz1", "T1", "temp", "f1", "wind", "Pier 2 x", "battery", "crack", "ch7", "level"]


@pytest.fixture(scope="module")
def frame():
    damage = Damage(parse_time("2024-06-20"), {1: 0.04}), Damage(parse_time("2024-07-02"), tilts={0: 0.002})
    table = Bridge(1, damage=damage, tiltmeters=2).history(parse_time("2024-05-01"), 70, 3 * 3600)
    return table.to_pandas()[list(QUANTITIES)]


@pytest.fixture(scope="module")
def plain(frame):
    assessment = spanpulse.assess(frame, baseline=BASELINE, model="linear")
    assert {"f2", "tilt1"} <= {name for one in assessment.incidents for name in one.channels}
    return assessment


def outline(assessment, old_names):
    changes = (*assessment.incidents, *assessment.notices)
    found = [(one.kind, one.raised_s, one.onset_s, old_names[one.channels[0]]) for one in changes]
    return list(assessment.table["state"]), found


@settings(max_examples=8)
@given(
    names=st.permutations(MISLEADING),
    order=st.permutations(list(QUANTITIES)),
    units=st.fixed_dictionaries({name: st.sampled_from(UNITS[kind]) for name, kind in QUANTITIES.items()}),
    long=st.booleans(),
)
def test_names_order_units_and_layout_change_no_verdict(
    frame, plain, tmp_path_factory, names, order, units, long
):
    new = dict(zip(order, names, strict=False))
    columns = {new[name]: convert(frame[name], UNITS[QUANTITIES[name]][0], units[name]) for name in order}
    changed = pd.DataFrame(columns).reset_index()
    if long:
        changed = changed.melt("time", var_name="Instrument", value_name="Reading").dropna()
    path = tmp_path_factory.mktemp("variant") / "history.csv"
    changed.to_csv(path, index=False)
    stated = {new[name]: {"quantity": QUANTITIES[name], "unit": units[name]} for name in order}
    assessment = spanpulse.assess(path, baseline=BASELINE, model="linear", descriptions=stated)
    old_names = {name: old for old, name in new.items()}
    assert outline(assessment, old_names) == outline(plain, {name: name for name in QUANTITIES})


@pytest.mark.parametrize("seed", [0, 1])
def test_undescribed_frequencies_raise_no_more_incidents_in_their_first_frost(seed):
    frame = Bridge(seed).history(parse_time("2024-05-01"), 330, 3 * 3600).to_pandas()
    neutral = frame.rename(columns=lambda name: name.replace("f", "bending_"))
    named, unnamed = (spanpulse.assess(one, baseline="..2024-09-30") for one in (frame, neutral))
    assert len(unnamed.incidents) <= len(named.incidents)


@pytest.mark.parametrize("unit", ["°F", "K"])
def test_retraining_knows_frost_on_any_scale(unit):
    table = Bridge().history(parse_time("2023-12-01"), 200)
    scaled = {"temperature": convert(table["temperature"], "°C", unit)}
    other = spanpulse.Table(table.time_s, scaled, units={"temperature": unit})
    reference, until_s = Period.parse("2023-12-01..2023-12-07"), table.time_s[-1]
    assert approved(other, reference, until_s) == approved(table, reference, until_s)
    assert approved(table, reference, until_s).end_s > parse_time("2024-02-15")


SITE = """
[structure]
name = "Viaduct"
[analysis]
window = "1h"
[[sensors]]
name = "logger"
driver = "replay"
file = "a.csv"
contents = "table"
[[channels]]
name = "logger_T1"
label = "West bearing"
place = "Pier 2"
[[alarms.limits]]
channel = "logger_T1"
high = 1.5
"""


def test_a_loggers_unit_reaches_the_alarm_and_the_export(tmp_path):
    rng, hours = np.random.default_rng(0), np.arange(60)
    tilt = 1 + (hours > 50) + rng.normal(0, 0.01, 60)
    logged = {"T1 [mrad]": tilt, "air [°F]": 50 + 9 * np.sin(hours / 4)}
    pd.DataFrame(logged, pd.date_range("2024-05-01", periods=60, freq="h", name="time")).to_csv(
        tmp_path / "a.csv"
    )
    (tmp_path / "site.toml").write_text(SITE)
    run("spanpulse-edge", "run", tmp_path, "--windows", 60)

    status = json.dumps(
        json.loads(run("spanpulse-edge", "status", tmp_path, "--json").stdout), ensure_ascii=False
    )
    assert "logger_T1 (West bearing, Pier 2) is" in status and " mrad, above" in status

    (tmp_path / "out").mkdir()
    run("spanpulse", "export", tmp_path, "-o", tmp_path / "out/history.csv")
    table = spanpulse.read_table(tmp_path / "out/history.csv")
    channel = table.channels["logger_T1"]
    assert (channel.measures, channel.role, channel.place) == ("tilt in mrad", "target", "Pier 2")
    assert table["logger_air_temperature"] == pytest.approx(10 + 5 * np.sin(hours / 4))

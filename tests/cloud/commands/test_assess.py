import csv
import json

import numpy as np
import pytest

from spanpulse.simulator import Bridge
from spanpulse.simulator.bridge import CHILLON_MODES
from spanpulse.table import Table
from spanpulse.times import Period
from spanpulse.writers import write_table
from spanpulse_models.training import train
from support.commands import refusal, run
from support.verdicts import day, dropped

NAME = "<b>f2</b> & co"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("assess")
    table = dropped(Bridge(1, CHILLON_MODES[:3]).history(day(0), 220), ["f2"], 0.03, day(200))
    table = Table(table.time_s, {NAME if name == "f2" else name: one for name, one in table.numbers.items()})
    write_table(table, folder / "history.csv")
    write_table(Table(table.time_s, {"x": table.column("f1")}), folder / "other.csv")
    train(table, Period.parse("..2024-05-31")).bundle.save(folder / "bundle")
    return folder


def assess(folder, *options):
    return run("spanpulse", "assess", "history.csv", *options, cwd=folder).stdout


def test_json_and_rows_are_the_same_from_a_baseline_and_from_its_bundle(folder):
    document = json.loads(assess(folder, "--baseline", "..2024-05-31", "--json", "-o", "rows.csv"))
    (incident,) = document["incidents"]
    assert (document["state"], incident["kind"], incident["channels"]) == ("alarm", "structure", [NAME])
    assert "2024-07-18T22" < incident["onset"] < incident["raised"] < "2024-07-19T12:00:00Z"
    stored = json.loads(assess(folder, "--bundle", "bundle", "--json", "--detectors", "z-score,monthly"))
    assert stored["incidents"][0]["raised"] == incident["raised"]
    assert [one["name"] for one in stored["detectors"]] == ["z-score", "monthly"]
    rows, given = (
        list(csv.DictReader((folder / name).read_text().splitlines())) for name in ("rows.csv", "history.csv")
    )
    assert [row["time"] for row in rows] == [row["time"] for row in given]
    assert (rows[0]["state"], rows[-1]["state"]) == ("learning", "alarm")
    for view in ("f1", "f1_coherence"):
        sums = [float(row[f"{view}_expected"]) + float(row[f"{view}_residual"] or "nan") for row in rows]
        np.testing.assert_allclose(sums, [float(row["f1"] or "nan") for row in given], rtol=1e-6)


def test_the_report_has_the_verdict_first(folder, inspect_page):
    assert assess(folder, "--bundle", "bundle", "--report", "report.html").startswith("Alarm")
    text = inspect_page(folder / "report.html")
    assert text.index(f"most in {NAME}") < text.index("below what is expected") < text.index("availability")


def test_excluded_works_raise_nothing(folder):
    document = json.loads(assess(folder, "--bundle", "bundle", "--exclude", "2024-07-18..", "--json"))
    assert (document["state"], document["incidents"]) == ("unverified", [])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["history.csv"], "--baseline"),
        (["history.csv", "--bundle", "bundle", "--targets", "f1"], "one or the other"),
        (["history.csv", "--bundle", "history.csv"], "not a bundle"),
        (["other.csv", "--bundle", "bundle"], "other channels"),
        (["history.csv", "--bundle", "bundle", "--exclude", "May"], "not a period"),
        (["history.csv", "--bundle", "bundle", "--detectors", "magic"], "no detector"),
        (["history.csv", "--bundle", "bundle", "-o", "history.csv"], "is an input"),
    ],
)
def test_bad_input_is_refused(folder, arguments, words):
    assert words in refusal("spanpulse", "assess", *arguments, cwd=folder)

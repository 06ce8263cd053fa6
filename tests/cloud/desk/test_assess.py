import base64
import csv
import json
import re

import numpy as np
import pytest

from spanpulse.bundle import Bundle
from spanpulse.channels import Channel
from spanpulse.readers import read_table
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.simulator import CHILLON_MODES, Bridge, Gauge, mishaps
from spanpulse.table import Table
from spanpulse.times import HOUR_S, Period
from spanpulse.verdict import judge
from spanpulse.writers import write_table
from spanpulse_cloud.desk.reports.assess_summary import Summary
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


@pytest.fixture(scope="module")
def strained(tmp_path_factory):
    """A gauge that creeps, one that is stuck at a wild value from day 410, and an outage of 15 days."""
    folder = tmp_path_factory.mktemp("strain")
    gauges = tuple(
        Gauge(
            Channel(name, "strain", "µm/m", label=label, place="Span 2"),
            50,
            2,
            creep_per_year=creep,
            scatter=0.5,
        )
        for name, label, creep in (("g1", "Soffit", -90), ("g2", "Web", 0))
    )
    table = Bridge(modes=(), gauges=gauges).history(day(0), 420, 3 * HOUR_S)
    table = mishaps.stuck(table, "g2", Period(day(410)), 9000.0)
    table = table.rows(~Period(day(380), day(395)).contains(table.time_s))
    write_table(table, folder / "history.csv")
    train(table, Period(end_s=day(365))).bundle.save(folder / "bundle")
    return folder


def test_a_notice_and_a_channel_that_is_not_judged_stand_beside_the_state(strained):
    document = json.loads(assess(strained, "--bundle", "bundle", "--json"))
    (fault,) = document["incidents"]
    assert (fault["kind"], document["notices"][0]["channels"]) == ("instrument", ["g1"])
    assert document["notices"][0].keys() == fault.keys()
    assert [(one["channel"], list(one)) for one in document["not_judged"]] == [("g2", ["channel", "reason"])]
    rates = {trend["target"]: trend["per_year"] for trend in document["trends"]}
    assert rates == pytest.approx({"g1": -90, "g2": 0}, abs=15)


def test_a_strain_report_speaks_of_strain_and_draws_no_gap_or_fault(strained, inspect_page):
    printed = assess(strained, "--bundle", "bundle", "--report", "report.html")
    text = inspect_page(strained / "report.html")
    for words in ("g1 (Soffit, Span 2)", "µm/m a year", "Not judged: g2"):
        assert words in text and words in printed
    assert not re.search("frost|frequenc|paper", text + printed, re.IGNORECASE)
    figures = re.findall(
        r'<script type="application/json">(.*?)</script>', (strained / "report.html").read_text()
    )
    traces = [trace for figure in figures for trace in json.loads(figure)["data"] if "mode" in trace]
    lines = 0
    for trace in (one for one in traces if isinstance(one["y"], dict)):
        values = np.frombuffer(base64.b64decode(trace["y"]["bdata"]), trace["y"]["dtype"])
        assert not (np.abs(values) > 1000).any()
        if "lines" in trace["mode"]:
            steps = np.diff(np.array(trace["x"], "datetime64[s]"))[np.isfinite(np.diff(values))]
            assert steps.max() < np.timedelta64(14, "D")
            lines += 1
    assert lines >= 5


def test_the_headline_gives_the_whole_change_since_it_began(folder):
    table, bundle = read_table(folder / "history.csv"), Bundle.load(folder / "bundle")
    table = dropped(dropped(table, ["f1"], 0.06, day(200)), ["f1"], 0.04, day(210))
    assessment = judge.assess(dropped(table, ["f3"], 0.03, day(215)), bundle)
    headline = Summary.of(assessment, bundle.manifest, AlarmSettings()).headline
    onset, size = re.search("since about (.*) UTC, most in f1, by (.*) %", headline).groups()
    assert "2024-07-18 22:00" <= onset <= "2024-07-19 02:00"
    assert float(size) == pytest.approx(100 * (0.94 * 0.96 - 1), abs=0.5)

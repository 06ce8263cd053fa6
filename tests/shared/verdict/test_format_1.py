"""Bundles and memories that Spanpulse 0.1.0 wrote."""

import gzip
import json
import runpy
from pathlib import Path

import pytest

from spanpulse.bundle import Bundle
from spanpulse.times import DAY_S, HOUR_S, Period
from spanpulse.verdict import Judge, assess
from support.verdicts import changes, day, dropped, shifted

FOLDER = Path(__file__).parent / "format_1"
WRITER = runpy.run_path(str(FOLDER / "write.py"))
history, UPGRADE_S = WRITER["history"], WRITER["UPGRADE_S"]


@pytest.fixture(scope="module")
def old_bundle():
    return Bundle.load(FOLDER / "bridge.bundle")


def upgraded(bundle, case):
    memory = json.loads(gzip.decompress((FOLDER / "memories.json.gz").read_bytes()))[case]
    past = history(case).during(Period(UPGRADE_S - bundle.lookback_s, UPGRADE_S - 1))
    return Judge(bundle, WRITER["ALARMS"], memory=memory, past=past)


def after(table):
    return table.during(Period(UPGRADE_S))


def test_an_old_bundle_passes_a_healthy_bridge_and_catches_a_step(old_bundle):
    assessment = assess(history(), old_bundle)
    assert assessment.incidents == []
    assert set(assessment.table.during(Period(day(61))).text("state")) == {"normal"}
    (incident,) = assess(history("open"), Bundle.from_bytes(old_bundle.to_bytes())).incidents
    assert (incident.channels, incident.onset_s) == (("f2",), pytest.approx(day(95), abs=HOUR_S))
    assert incident.raised_s < day(95) + 8 * HOUR_S


@pytest.mark.parametrize("case", ["open", "long_open"])
def test_an_open_incident_stays_open_with_its_id_and_pages_no_more(old_bundle, case):
    judge = upgraded(old_bundle, case)
    (before,) = judge.open_incidents
    assessment = judge.judge(after(history(case)))
    assert set(assessment.table.text("state")) == {"alarm"}
    (now,) = judge.open_incidents
    assert {one.id for one in assessment.incidents} <= {before.id} == {now.id}
    assert (now.onset_s, now.size) == (before.onset_s, pytest.approx(-0.03 * 1.54, rel=0.15))


def test_it_closes_once_its_change_has_gone(old_bundle):
    judge = upgraded(old_bundle, "open")
    (before,) = judge.open_incidents
    repaired = dropped(history("open"), ["f2"], 1 - 1 / 0.97, day(110))
    (closed,) = judge.judge(after(repaired)).incidents
    assert closed.id == before.id
    assert day(110) < closed.closed_s < day(113)


def test_an_accepted_change_pages_no_more_but_a_further_one_does(old_bundle):
    table = dropped(history("accepted"), ["f2"], 0.03, day(125))
    closed, further = upgraded(old_bundle, "accepted").judge(after(table)).incidents
    assert closed.closed_s == UPGRADE_S - 1
    assert day(125) < further.raised_s < day(125.5)


def test_a_blamed_thermometer_stays_blamed_until_it_jumps_back(old_bundle):
    judge = upgraded(old_bundle, "thermometer")
    (before,) = judge.open_incidents
    assessment = judge.judge(after(shifted(history("thermometer"), "temperature", -10, Period(day(110)))))
    assert changes(assessment) == []
    assert set(assessment.table.during(Period(end_s=day(110) - 1)).text("state")) == {"instrument"}
    assert [(one.id, one.closed_s) for one in assessment.incidents] == [
        (before.id, pytest.approx(day(111), abs=DAY_S))
    ]

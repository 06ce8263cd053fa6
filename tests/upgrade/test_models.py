"""Bundles and judges' memories that version 0.1.0 wrote."""

import json
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pytest

from spanpulse.bundle import Bundle
from spanpulse.settings.alarms import AlarmSettings, FixedLimit
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, Period
from spanpulse.verdict import Judge, assess
from spanpulse_models.trends import with_proxies
from spanpulse_models.trends.formula import Formula, FormulaTerm
from support.released import losses
from support.verdicts import changes, day, dropped, shifted

UPGRADE_S = day(100)
MODELS = "auto linear gp ann pinn cointegration lagged-mlp leave-one-out autoencoder".split()  # noqa: SIM905


class Written:
    """What ``released/models.py`` has left. The baseline is the first 60 days, and the thermometer in °F."""

    def __init__(self, folder, found):
        self.folder, self.found = folder, found
        self.bundle = Bundle.load(folder / "bridge.bundle")

    def history(self, case):
        stored = self.found["histories"][case]
        numbers = {name: np.array(column) for name, column in stored["numbers"].items()}
        return Table(np.array(stored["time_s"]), numbers, units=stored["units"])

    def judge(self, case):
        alarms = AlarmSettings(limits=[FixedLimit(channel="tilt1", change_per_day=0.01)])
        past = self.history(case).during(Period(UPGRADE_S - self.bundle.lookback_s, UPGRADE_S - 1))
        return Judge(self.bundle, alarms, memory=self.found["memories"][case], past=past)


@pytest.fixture(scope="module")
def old(released, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return Written(folder, released.run("models.py", folder))


def after(table):
    return table.during(Period(UPGRADE_S))


@pytest.mark.parametrize("model", MODELS)
def test_every_kind_of_bundle_predicts_as_it_did_and_keeps_its_manifest(old, model):
    assert list(old.found["predictions"]) == MODELS
    path, table = old.folder / f"{model}.bundle", old.history("sparse")
    bundle = Bundle.from_bytes(Bundle.load(path).to_bytes())
    views = bundle.predict(table).views
    assert views.keys() == old.found["predictions"][model].keys()
    for name, numbers in old.found["predictions"][model].items():
        np.testing.assert_allclose([views[name].expected, views[name].spread], numbers, rtol=1e-7)

    with ZipFile(path) as archive:
        stored = json.loads(archive.read("manifest.json"))
    units, ranges, limits, _ = map(stored.pop, ("units", "ranges", "limits", "format_version"))
    for view in stored["views"].values():
        view["groups"] = [{key: view.pop(key) for key in ("slopes", "distributions")}]
    manifest = bundle.manifest.model_dump(mode="json")
    assert losses(stored, manifest) == []
    assert losses(limits["detectable"], manifest["limits"]["detectable"]) == []
    for name, ends in ranges.items():
        in_celsius = (np.array(ends) - 32) / 1.8
        assert manifest["ranges"][name] == pytest.approx(in_celsius if name == "temperature" else ends)
    assert {
        name: manifest["descriptions"][name]["unit"] for name in stored["targets"]
    }.items() <= units.items()

    assessment = assess(table, bundle)
    proxy = table.column("f1") + 0.01 * table.source_column("temperature")
    assert changes(assessment) == []
    np.testing.assert_allclose(
        assessment.table.column("proxy_1")[np.isfinite(proxy)], proxy[np.isfinite(proxy)]
    )


def test_a_proxy_that_is_added_to_an_old_bundle_takes_celsius(old):
    formula, table = Formula((FormulaTerm("temperature", 2.0),)), old.history("sparse")
    bundle = with_proxies(old.bundle, [SimpleNamespace(expression=formula)])
    np.testing.assert_allclose(bundle.predict(table).proxies["proxy_1"], 2 * table.column("temperature"))


def test_an_old_bundle_passes_a_healthy_bridge_and_catches_a_step(old):
    assessment = assess(old.history("healthy"), old.bundle)
    assert assessment.incidents == []
    assert set(assessment.table.during(Period(day(61))).text("state")) == {"normal"}
    (incident,) = assess(old.history("open"), Bundle.from_bytes(old.bundle.to_bytes())).incidents
    assert (incident.channels, incident.onset_s) == (("f2",), pytest.approx(day(95), abs=HOUR_S))
    assert incident.raised_s < day(95) + 8 * HOUR_S


@pytest.mark.parametrize("case", ["open", "long_open"])
def test_an_open_incident_stays_open_with_its_id_and_pages_no_more(old, case):
    judge = old.judge(case)
    (before,) = judge.open_incidents
    assessment = judge.judge(after(old.history(case)))
    assert set(assessment.table.text("state")) == {"alarm"}
    (now,) = judge.open_incidents
    assert {one.id for one in assessment.incidents} <= {before.id} == {now.id}
    assert (now.onset_s, now.size) == (before.onset_s, pytest.approx(-0.03 * 1.54, rel=0.15))


def test_it_closes_once_its_change_has_gone(old):
    judge = old.judge("open")
    (before,) = judge.open_incidents
    repaired = dropped(old.history("open"), ["f2"], 1 - 1 / 0.97, day(110))
    (closed,) = judge.judge(after(repaired)).incidents
    assert closed.id == before.id
    assert day(110) < closed.closed_s < day(113)


def test_an_accepted_change_pages_no_more_but_a_further_one_does(old):
    table = dropped(old.history("accepted"), ["f2"], 0.03, day(125))
    closed, further = old.judge("accepted").judge(after(table)).incidents
    assert closed.closed_s == UPGRADE_S - 1
    assert day(125) < further.raised_s < day(125.5)


def test_a_blamed_thermometer_stays_blamed_until_it_jumps_back(old):
    judge = old.judge("thermometer")
    (before,) = judge.open_incidents
    assessment = judge.judge(after(shifted(old.history("thermometer"), "temperature", -10, Period(day(110)))))
    assert changes(assessment) == []
    assert set(assessment.table.during(Period(end_s=day(110) - 1)).text("state")) == {"instrument"}
    assert [(one.id, one.closed_s) for one in assessment.incidents] == [
        (before.id, pytest.approx(day(111), abs=DAY_S))
    ]

import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from spanpulse.bundle import Bundle
from spanpulse.bundle.completion import Gaussian, complete
from spanpulse.errors import InputError
from spanpulse.table import Table
from spanpulse_models.export import to_onnx
from spanpulse_models.training import train
from support.training import SUMMER_S, first_days, small_bridge, with_gaps


@pytest.fixture(scope="module")
def table():
    return with_gaps(small_bridge().history(SUMMER_S, 60), ["f1", "f2", "temperature"], 0.2)


@pytest.fixture(scope="module")
def bundle(table):
    return train(table, first_days(table, 40), structure="Pont d'Arc").bundle


def repacked(bundle, name, change):
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(bundle.to_bytes())) as old, zipfile.ZipFile(content, "w", 8) as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return content.getvalue()


def test_a_saved_bundle_predicts_the_same(bundle, table, tmp_path):
    bundle.save(tmp_path / "b.zip")
    loaded = Bundle.load(tmp_path / "b.zip")
    assert loaded.manifest == bundle.manifest
    assert loaded.to_bytes() == bundle.to_bytes()
    np.testing.assert_array_equal(loaded.predict(table).main.expected, bundle.predict(table).main.expected)


def test_one_row_after_a_restart_is_predicted_as_at_the_desk(bundle, table):
    whole = bundle.predict(table)
    for row in range(0, len(table), 37):
        start = np.searchsorted(table.time_s, table.time_s[row] - bundle.lookback_s)
        alone = bundle.predict(table.rows(slice(row, row + 1)), table.rows(slice(start, row)))
        for name, view in whole.views.items():
            np.testing.assert_allclose(alone.views[name].expected[0], view.expected[row], rtol=1e-10)
            np.testing.assert_allclose(alone.views[name].spread[0], view.spread[row], rtol=1e-7)


def test_a_wild_estimate_does_not_linger_in_its_peers(bundle, table):
    wild = table.with_numbers({"f4": table.column("f4") * np.where(np.arange(len(table)) == 500, 1.3, 1)})
    before, after = (bundle.predict(one).views["coherence"] for one in (table, wild))
    assert (np.abs(after.expected - before.expected)[501:] < 0.2 * before.spread[501:]).all()


@pytest.mark.parametrize("rows", [0, 3])
def test_rows_with_no_channel_at_all_are_still_predicted(bundle, table, rows):
    for view in bundle.predict(Table(table.time_s[:rows], {})).views.values():
        assert view.expected.shape == (rows, 4)
        assert np.isfinite(view.expected + view.spread).all()


def test_damage_to_the_file_never_passes_unnoticed(bundle):
    content, rng = bundle.to_bytes(), np.random.default_rng(0)
    for place in [*rng.integers(len(content), size=100), *range(len(content) - 250, len(content))]:
        with pytest.raises(InputError):
            Bundle.from_bytes(content[:place])
        flipped = bytearray(content)
        flipped[place] ^= 1 << rng.integers(8)
        try:
            read = Bundle.from_bytes(bytes(flipped))
        except InputError:
            continue
        assert (read.manifest, read.graphs) == (bundle.manifest, bundle.graphs)


def test_a_wrong_graph_fails_its_test_vectors(bundle, table):
    other = train(table.with_numbers({"f1": table.column("f1") * 1.0001}), first_days(table, 40)).bundle
    for graph in (other.graphs["environment"], bundle.graphs["coherence"], b"rubbish"):
        with pytest.raises(InputError, match="graph"):
            Bundle.from_bytes(repacked(bundle, "environment.onnx", lambda _, graph=graph: graph)).verify()


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"format_version": 99, "new": 1}, "install a newer"), ({"targets": ["f1"]}, "does not match")],
)
def test_a_manifest_that_cannot_be_used_is_refused(bundle, fields, message):
    with pytest.raises(InputError, match=message):
        Bundle.from_bytes(repacked(bundle, "manifest.json", lambda old: json.dumps(json.loads(old) | fields)))


def test_a_manifest_without_groups_is_read_as_one_group(bundle):
    def ungrouped(text):
        manifest = json.loads(text)
        for view in manifest["views"].values():
            (group,) = view.pop("groups")
            view |= {"slopes": group["slopes"], "distributions": group["distributions"]}
        return json.dumps(manifest)

    assert Bundle.from_bytes(repacked(bundle, "manifest.json", ungrouped)).manifest == bundle.manifest


def test_an_archive_past_the_limit_is_refused(bundle, monkeypatch):
    content = repacked(bundle, "environment.onnx", lambda _: bytes(2**21))
    monkeypatch.setattr("spanpulse.bundle.archive.MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MB"):
        Bundle.from_bytes(content)


def test_other_channels_are_named(bundle):
    bundle.check_channels(["f2", "temperature"])
    with pytest.raises(InputError, match="needs temperature"):
        bundle.check_channels(["f1", "f2"])
    with pytest.raises(InputError, match="needs f1, f2, f3, f4"):
        bundle.check_channels(["tilt1", "temperature"])


def test_proxies_travel_with_the_bundle(bundle, table):
    graph = to_onnx(lambda x: x[:, [0]] - np.exp(0.5 * x[:, [1]]), 2)
    carried = Bundle.from_bytes(bundle.with_proxies({"proxy_1": (["f1", "f3"], graph)}).to_bytes())
    carried.verify()
    wanted = table.column("f1") - np.exp(0.5 * table.column("f3"))
    np.testing.assert_allclose(carried.predict(table).proxies["proxy_1"], wanted)
    assert carried.with_proxies({}).to_bytes() == bundle.to_bytes()


def test_filling_in_equals_a_regression_on_the_inputs_that_are_there():
    rng = np.random.default_rng(0)
    covariance = np.cov(rng.normal(size=(5, 9)))
    precision = np.linalg.inv(covariance)
    slopes = np.eye(5) - precision / np.diag(precision)
    rows = np.where(rng.random((200, 5)) < 0.4, np.nan, rng.normal(size=(200, 5)))
    done = complete(
        rows, np.zeros_like(rows), [Gaussian(np.arange(5), np.zeros(5), precision, np.arange(5))], slopes
    )
    found = done.prediction(done.inputs @ slopes, np.diag(precision) ** -0.5)
    for row, target in np.argwhere(~np.isnan(rows)):
        others = ~np.isnan(rows[row]) & (np.arange(5) != target)
        weights = np.linalg.solve(covariance[np.ix_(others, others)], covariance[others, target])
        assert found.expected[row, target] == pytest.approx(rows[row, others] @ weights, abs=1e-9)
        variance = covariance[target, target] - covariance[others, target] @ weights
        assert found.spread[row, target] ** 2 == pytest.approx(variance)


def test_running_a_bundle_imports_no_training_library(bundle, tmp_path):
    bundle.save(tmp_path / "b.zip")
    script = (
        "import sys, numpy, spanpulse\n"
        "spanpulse.Bundle.load(sys.argv[1]).predict(spanpulse.Table(numpy.zeros(1), {}))\n"
        "print({'pandas', 'torch', 'sklearn', 'statsmodels', 'onnx', 'spanpulse_models'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "b.zip"], text=True) == "set()\n"

"""What holds for every model."""

from functools import cache

import numpy as np
import pytest

from spanpulse.bundle import Bundle
from spanpulse.bundle.graphs import Graph
from spanpulse_models.environment.kernels import KERNELS
from spanpulse_models.training import train
from spanpulse_models.training.catalogue import MODELS
from support.training import SUMMER_S, first_days, rms, scaled_residuals, small_bridge, with_gaps

TILTS = ["tilt1", "tilt2", "tilt3", "tilt4"]
CLEAN = small_bridge(modes=(), tiltmeters=4).history(SUMMER_S, 45)
TABLE = with_gaps(CLEAN, [*TILTS, "temperature"], 1 / 3)
BASELINE = first_days(TABLE, 35)
VARIANTS = {
    **{model: (model, {}) for model in MODELS},
    **{f"gp {kernel}": ("gp", {"kernel": kernel}) for kernel in list(KERNELS)[1:]},
    "cointegration of residuals": ("cointegration", {"cointegrate": "residuals"}),
    "rivals": ("linear,gp,ann,cointegration,leave-one-out", {}),
}


@cache
def trained(variant):
    model, options = VARIANTS[variant]
    return train(TABLE, BASELINE, model=model, **options)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_graph_equals_the_trained_model_within_and_beyond_the_baseline(variant):
    training = trained(variant)
    for name, graph in Bundle.from_bytes(training.bundle.to_bytes()).graphs.items():
        fitted, rng = training.views[name], np.random.default_rng(0)
        seen = np.array(fitted.check.inputs)
        inputs = seen.mean(axis=0) + seen.std(axis=0) * rng.normal(0, 3, (300, seen.shape[1]))
        for found, wanted in zip(Graph(graph)(inputs), fitted.function(inputs), strict=True):
            assert (np.abs(found - wanted) <= 1e-5 * np.array(fitted.view.scatter)).all()


@pytest.mark.parametrize("variant", VARIANTS)
def test_with_a_third_missing_the_spread_is_that_of_held_out_errors(variant):
    training = trained(variant)
    for view in training.held_out.views.values():
        assert rms((training.baseline.matrix(TILTS) - view.expected) / view.spread) == pytest.approx(
            1, abs=0.2
        )


@pytest.mark.parametrize("model", MODELS)
def test_each_view_does_as_well_as_least_squares_on_its_plain_inputs(model):
    """On later rows. The autoencoder has no straight part to go on with, and is judged in its baseline."""
    rows, seen = CLEAN, BASELINE.contains(CLEAN.time_s)
    judged = seen if model == "autoencoder" else ~seen
    for name, view in trained(model).bundle.predict(rows).views.items():
        ratios = []
        for index, target in enumerate(TILTS):
            inputs = ["temperature"] if name == "environment" else [one for one in TILTS if one != target]
            x, y = np.column_stack([np.ones(len(rows)), rows.matrix(inputs)]), rows.column(target)
            plain = x @ np.linalg.lstsq(x[seen], y[seen])[0]
            ratios.append(rms((y - view.expected[:, index])[judged]) / rms((y - plain)[judged]))
        assert np.median(ratios) < 1.1


@pytest.mark.parametrize("model", MODELS)
def test_training_repeats_exactly_and_sees_nothing_after_the_baseline(model):
    later = TABLE.time_s > BASELINE.end_s
    spoilt = TABLE.with_numbers(
        {name: np.where(later, 77.0, column) for name, column in TABLE.numbers.items()}
    )
    assert train(spoilt, BASELINE, model=model).bundle.to_bytes() == trained(model).bundle.to_bytes()


@pytest.mark.parametrize("model", ["auto", "cointegration", "lagged-mlp", "leave-one-out"])
@pytest.mark.parametrize("table", [CLEAN, TABLE], ids=["complete", "gaps"])
def test_a_shift_stays_in_its_own_residual(model, table):
    bundle, shift = trained(model).bundle, 5e-5
    before = bundle.predict(table).views["coherence"].expected[:, 1]
    after = bundle.predict(table.with_numbers({"tilt2": table.column("tilt2") + shift})).views["coherence"]
    assert abs(np.mean(after.expected[:, 1] - before)) < (1e-9 if table is CLEAN else 0.1) * shift


@pytest.mark.parametrize("model", ["auto", "linear", "gp", "leave-one-out"])
@pytest.mark.parametrize("lost", ["temperature", "tilt1"])
def test_a_lost_channel_widens_the_spread_as_far_as_it_must(model, lost):
    bundle = trained(model).bundle
    table = CLEAN.with_numbers({lost: np.full(len(CLEAN), np.nan)}).during(BASELINE)
    for view in bundle.manifest.views:
        assert rms(scaled_residuals(bundle, table, view)[:, 1:]) == pytest.approx(0.9, abs=0.45)


@pytest.mark.parametrize("view", ["environment", "coherence"])
def test_the_first_rows_after_an_outage_are_doubted_enough(view):
    bundle = trained("auto").bundle
    restarts = [CLEAN.rows(slice(start, start + 4)) for start in range(0, len(CLEAN), 17)]
    assert (rms(np.vstack([scaled_residuals(bundle, rows, view) for rows in restarts])) < 1.4).all()


@pytest.mark.parametrize("model", MODELS)
def test_a_hundred_rows_on_separate_days_are_enough(model):
    table = small_bridge().history(SUMMER_S - 40 * 86400, 160)
    days = table.rows((np.arange(len(table)) // 24 % 35 == 0) & (np.arange(len(table)) % 24 < 20))
    bundle = train(days, first_days(days, 999), model=model).bundle
    assert bundle.manifest.rows == 100
    for view in bundle.manifest.views:
        typical = np.nanmedian(np.abs(scaled_residuals(bundle, table, view))) / 0.6745
        assert 0.6 < typical < 1.5

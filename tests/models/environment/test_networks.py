import numpy as np
import pytest
import torch

from spanpulse.bundle.graphs import Graph
from spanpulse.errors import InputError
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse_models.export import to_onnx
from spanpulse_models.fitting.descent import new_layers, of_each_fit, tensor
from spanpulse_models.fitting.layers import forward
from spanpulse_models.training import train

TIME_S = 1.7e9 + 3600.0 * np.arange(1500)
AIR = 15 + 6 * np.sin(TIME_S / (3 * DAY_S)) + 3 * np.sin(2 * np.pi * TIME_S / DAY_S)
NOISE = np.random.default_rng(0).normal(0, 0.002, 1500)


def fitted(model, **options):
    turning = 5 - 0.004 * AIR + 0.0006 * np.maximum(AIR - 19, 0) ** 2
    targets = {"turning": turning + NOISE, "rising": 2 + 0.03 * np.tanh((AIR - 15) / 3) + NOISE}
    table = Table(TIME_S, {**targets, "temperature": AIR})
    return train(table, Period(), model=model, **options)


def steady(training, temperatures):
    """The expected values at noon after a long time at each temperature."""
    tables = [Table(TIME_S[:48], {"temperature": np.full(48, one)}) for one in temperatures]
    return np.array([training.bundle.predict(table).main.expected[-1] for table in tables])


def test_the_ann_follows_a_curve():
    levels = np.linspace(7, 23, 9)
    np.testing.assert_allclose(
        steady(fitted("ann"), levels)[:, 1], 2 + 0.03 * np.tanh((levels - 15) / 3), atol=1e-3
    )


def test_the_pinn_keeps_its_sign_fifteen_degrees_past_its_range():
    training = fitted("pinn")
    for levels in (AIR.min() - np.arange(15, -1, -1), AIR.max() + np.arange(16)):
        assert (np.sign(np.diff(steady(training, levels), axis=0)) == [-1, 1]).all()
    assert all(score.held_out_error < 0.003 for score in training.comparison if score.chosen)


def test_a_slope_for_an_unknown_target_is_refused():
    with pytest.raises(InputError, match="one of turning, rising"):
        fitted("pinn", slopes={"falling": 0.01})


def test_a_torch_batch_and_its_graph_agree():
    rng = np.random.default_rng(0)
    layers, x = new_layers(6, (3, 32, 16, 1), rng, zero_output=False), rng.normal(size=(50, 3))
    last = of_each_fit(layers, 2)[-1]
    (found,) = Graph(to_onnx(lambda x: forward(last, x, np.tanh).sum(axis=2).T, 3))(x)
    np.testing.assert_allclose(found, forward(layers, tensor(x), torch.tanh)[3:, :, 0].T.detach(), atol=1e-5)

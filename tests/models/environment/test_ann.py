import numpy as np
import torch

from spanpulse.bundle.graphs import Graph
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse_models.export import to_onnx
from spanpulse_models.fitting.descent import new_layers, of_each_fit, tensor
from spanpulse_models.fitting.layers import forward
from spanpulse_models.training import train
from support.training import steady

TIME_S = 1.7e9 + 3600.0 * np.arange(1500)
AIR = 15 + 6 * np.sin(TIME_S / (3 * DAY_S)) + 3 * np.sin(2 * np.pi * TIME_S / DAY_S)


def test_the_ann_follows_a_curve():
    def curve(air):
        return 2 + 0.03 * np.tanh((air - 15) / 3)

    noise, levels = np.random.default_rng(0).normal(0, 0.002, len(AIR)), np.linspace(7, 23, 9)
    table = Table(TIME_S, {"f1": curve(AIR) + noise, "temperature": AIR})
    bundle = train(table, Period(), model="ann").bundle
    np.testing.assert_allclose(steady(bundle, levels)[:, 0], curve(levels), atol=1e-3)


def test_a_torch_batch_and_its_graph_agree():
    rng = np.random.default_rng(0)
    layers, x = new_layers(6, (3, 32, 16, 1), rng, zero_output=False), rng.normal(size=(50, 3))
    last = of_each_fit(layers, 2)[-1]
    (found,) = Graph(to_onnx(lambda x: forward(last, x, np.tanh).sum(axis=2).T, 3))(x)
    np.testing.assert_allclose(found, forward(layers, tensor(x), torch.tanh)[3:, :, 0].T.detach(), atol=1e-5)

"""A network for each target on the other channels, which adds what a linear regression on them misses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from spanpulse.arrays import Floats
from spanpulse_models.coherence.peers import PeerRegression, allowed, regress_on_peers
from spanpulse_models.fitting.descent import (
    descend,
    huber_loss,
    new_layers,
    of_each_fit,
    tensor,
    training_mask,
)
from spanpulse_models.fitting.layers import Layer, forward, relu
from spanpulse_models.fitting.problem import Array, Fit, Problem
from spanpulse_models.fitting.robust import robust_stds

_BATCH = 64
_MOST_STEPS = 800
_MOST_EPOCHS = 12
_DECAY = 0.1


@dataclass(frozen=True)
class PeerNetworks:
    regression: PeerRegression
    layers: Sequence[Layer]
    scale: Floats

    def __call__(self, x: Array) -> tuple[Array, Array]:
        expected, variance = self.regression(x)
        return expected + forward(self.layers, x[:, self.regression.columns], relu).sum(
            axis=2
        ).T * self.scale, variance


def fit_networks(
    problem: Problem, columns: Sequence[int], hidden: Sequence[int], dropout: float = 0.0
) -> Fit:
    """All networks read the same columns; a mask on the first layer hides each target's own."""
    regressions, x, rng = regress_on_peers(problem, columns), problem.x[:, columns], problem.rng()
    residuals = np.array([problem.y - x @ one.coefficients - one.intercept for one in regressions])
    scale = robust_stds(residuals[-1])
    inputs, wanted, counted = (
        tensor(x),
        tensor((residuals / scale).transpose(0, 2, 1)).flatten(0, 1),
        training_mask(problem),
    )
    mask = tensor(np.tile(allowed(problem, columns), (len(regressions), 1))[..., None])
    layers = new_layers(len(mask), (len(columns), *hidden, 1), rng, zero_output=True)

    def masked() -> list[Layer]:
        return [Layer(layers[0].weights * mask, layers[0].bias), *layers[1:]]

    def loss(rows: Tensor) -> Tensor:
        *body, head = masked()
        units = torch.relu(forward(body, inputs[rows], torch.relu))
        if dropout:
            units = units * tensor((rng.random(units.shape[1:]) > dropout) / (1 - dropout))
        return huber_loss(
            (units * head.weights.mT).sum(dim=2) + head.bias[:, 0], wanted[:, rows], counted[:, rows]
        )

    steps = int(np.clip(_MOST_EPOCHS * len(x) / _BATCH, 10, _MOST_STEPS))
    descend(layers, loss, problem, steps=steps, batch=_BATCH, decay=_DECAY)
    trained = of_each_fit(masked(), len(regressions))
    return Fit([PeerNetworks(*pair, scale) for pair in zip(regressions, trained, strict=True)])

"""``autoencoder`` (Candia's comparison): all channels through a narrow layer and back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from spanpulse.features import Feature
from spanpulse_models.coherence import leave_one_out
from spanpulse_models.coherence.peers import current, leverage
from spanpulse_models.fitting.descent import descend, huber_loss, new_layers, of_each_fit, tensor
from spanpulse_models.fitting.layers import Layer, forward, relu
from spanpulse_models.fitting.linear_model import LeverageVariance
from spanpulse_models.fitting.problem import Array, Fit, ModelCandidate, Problem

_UNITS = 32
_STEPS = 1200


@dataclass(frozen=True)
class Autoencoder:
    columns: Sequence[int]
    encoder: Sequence[Layer]
    decoder: Sequence[Layer]
    leverage: LeverageVariance

    def __call__(self, x: Array) -> tuple[Array, Array]:
        rebuilt = forward(self.decoder, forward(self.encoder, x[:, self.columns], relu), relu).sum(axis=0)
        return rebuilt[:, np.arange(self.leverage.targets)], self.leverage(x)


def inputs(problem: Problem) -> list[list[Feature]]:
    return leave_one_out.inputs(problem)


def candidates(problem: Problem) -> list[ModelCandidate]:
    return [ModelCandidate("autoencoder", fit_autoencoder)]


def fit_autoencoder(problem: Problem) -> Fit:
    columns, rng, fits = current(problem), problem.rng(), problem.folds.count + 1
    x, counted = tensor(problem.x[:, columns]), tensor(problem.folds.training[..., None])
    sizes = (len(columns), _UNITS, _latent_size(len(columns)))
    encoder, decoder = (new_layers(fits, order, rng, zero_output=False) for order in (sizes, sizes[::-1]))

    def loss(rows: Tensor) -> Tensor:
        rebuilt = forward(decoder, forward(encoder, x[rows], torch.relu), torch.relu)
        return huber_loss(rebuilt, x[rows].expand_as(rebuilt), counted[:, rows])

    descend([*encoder, *decoder], loss, problem, steps=_STEPS, batch=128)
    halves = zip(of_each_fit(encoder, fits), of_each_fit(decoder, fits), strict=True)
    return Fit([Autoencoder(columns, *pair, leverage(problem)) for pair in halves])


def _latent_size(channels: int) -> int:
    """A quarter of the channels: too few dimensions to pass each channel through as it is."""
    return int(np.clip(channels // 4, 1, _UNITS // 2))

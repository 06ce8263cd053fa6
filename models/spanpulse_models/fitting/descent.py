"""Gradient descent with torch. Every fold's and every target's network trains in the same batch."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from spanpulse.arrays import Floats, Mask
from spanpulse_models.fitting.layers import Layer
from spanpulse_models.fitting.problem import Problem


def tensor(values: Floats | Mask) -> Tensor:
    return torch.from_numpy(np.nan_to_num(np.asarray(values, np.float32)))


def new_layers(
    networks: int, sizes: Sequence[int], rng: np.random.Generator, *, zero_output: bool
) -> list[Layer]:
    """Random weights. With ``zero_output`` the last layer starts at zero."""
    layers = [
        Layer(
            rng.normal(0, inputs**-0.5, (networks, inputs, outputs)),
            rng.normal(0, 0.3, (networks, 1, outputs)),
        )
        for inputs, outputs in pairwise(sizes)
    ]
    if zero_output:
        layers[-1] = Layer(*(0 * part for part in layers[-1]))
    return [Layer(*(tensor(part).requires_grad_() for part in layer)) for layer in layers]


def of_each_fit(layers: Sequence[Layer], fits: int) -> list[list[Layer]]:
    """The trained batch, cut into each fit's networks."""
    cut = [[np.split(part.detach().double().numpy(), fits) for part in layer] for layer in layers]
    return [[Layer(weights[fit], bias[fit]) for weights, bias in cut] for fit in range(fits)]


def training_mask(problem: Problem) -> Tensor:
    """Networks × rows: 1 where the row is in the network's fit and has its target. Targets vary fastest."""
    return tensor(problem.folds.training[:, None] & ~np.isnan(problem.y.T)).flatten(0, 1)


def huber_loss(found: Tensor, wanted: Tensor, counted: Tensor) -> Tensor:
    """The sum over networks of the mean square, in which errors beyond 3 count less."""
    errors = torch.nn.functional.huber_loss(found, wanted, reduction="none", delta=3.0)
    return 2 * (errors * counted).sum() / found.shape[1]


def descend(
    layers: Sequence[Layer],
    loss: Callable[[Tensor], Tensor],
    problem: Problem,
    *,
    steps: int,
    batch: int,
    decay: float = 0.0,
) -> None:
    """Minimise the loss of random batches of rows."""
    optimiser = torch.optim.AdamW(
        [part for layer in layers for part in layer], weight_decay=decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps, cycle_momentum=False)
    for rows in torch.from_numpy(problem.rng().integers(len(problem.x), size=(steps, batch))):
        optimiser.zero_grad()
        loss(rows).backward()
        optimiser.step()
        schedule.step()

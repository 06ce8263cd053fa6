"""Choosing each target's model on held-out blocks of time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.bundle.completion import batches
from spanpulse_models.fitting.folds import Folds
from spanpulse_models.fitting.problem import Model
from spanpulse_models.fitting.robust import robust_stds

_ALWAYS_A_TIE = 0.0005
_NEVER_A_TIE = 0.03
_OUTLIER_SIGMAS = 4.0


def held_out(models: Sequence[Model], x: Floats, folds: Folds) -> tuple[Floats, Floats]:
    """Each row's expected values and variances, from the model that did not see it."""
    parts = [evaluate(models[fold], x[folds.fold == fold]) for fold in np.unique(folds.fold)]
    order = np.argsort(np.argsort(folds.fold, kind="stable"))
    expected, variance = (np.concatenate(outputs)[order] for outputs in zip(*parts, strict=True))
    return expected, variance


def evaluate(model: Model, x: Floats) -> tuple[Floats, Floats]:
    parts = [model(x[batch]) for batch in batches(len(x), max(x.shape[1], 100))]
    expected, variance = map(np.concatenate, zip(*parts, strict=True))
    return expected, variance


def losses(residuals: Floats) -> Floats:
    """Squares of candidates × rows × targets, which far out grow only as the residual does (Huber's loss)."""
    limit = _OUTLIER_SIGMAS * np.min([robust_stds(candidate) for candidate in residuals], axis=0)
    size = np.abs(residuals)
    return np.where(size > limit, limit * (2 * size - limit), size**2)


def choose(loss: Floats, block: Integers, tolerances: Sequence[float] = (0.0,)) -> Integers:
    """For each target the first candidate, and so the simplest, that ties with the best.

    A tie is a difference within its standard error over the blocks, and never one of more than 3 %. A
    difference within a candidate's own tolerance is always a tie. The loss is a square, so shares double.
    """
    by_block = np.add.reduceat(np.nan_to_num(loss), np.flatnonzero(np.diff(block, prepend=-1)), axis=1)
    totals = by_block.sum(axis=1)
    best = np.take_along_axis(by_block, totals.argmin(axis=0)[None, None], axis=0)
    standard_error = (by_block - best).std(axis=1, ddof=1) * np.sqrt(by_block.shape[1])
    least = totals.min(axis=0)
    always = np.maximum(tolerances, _ALWAYS_A_TIE)[:, None]
    margin = np.clip(standard_error, 2 * always * least, 2 * _NEVER_A_TIE * least)
    return (totals <= least + margin).argmax(axis=0)

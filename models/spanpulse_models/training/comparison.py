"""How well each candidate did."""

from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.features import Kind
from spanpulse_models.fitting.problem import Model, Problem
from spanpulse_models.fitting.robust import thinned


@dataclass(frozen=True)
class Score:
    """One model on one target, in the target's unit.

    ``held_out_error`` is a root mean square in which outliers count less, and ``variance_removed`` is a
    share. ``sensitivity`` is the typical response to a lasting 1 °C, if the model has one.
    """

    view: str
    model: str
    target: str
    held_out_error: float
    variance_removed: float
    sensitivity: float | None
    chosen: bool


def score(view: str, name: str, problem: Problem, model: Model, loss: Floats, chosen: Mask) -> list[Score]:
    """``loss`` is rows × targets, standardised."""
    variance, scale = np.nanmean(loss, axis=0), problem.y_scaling.scale
    removed = 1 - variance / np.maximum(np.nanvar(problem.y, axis=0), 1e-300)
    slopes = _sensitivities(problem, model)
    return [
        Score(
            view,
            name,
            target,
            float(np.sqrt(variance[index]) * scale[index]),
            float(removed[index]),
            None if slopes is None else float(slopes[index] * scale[index]),
            bool(chosen[index]),
        )
        for index, target in enumerate(problem.targets)
    ]


def _sensitivities(problem: Problem, model: Model) -> Floats | None:
    if not problem.thermometers or problem.columns(Kind.PEER):
        return None
    x, half = problem.x[thinned(np.arange(len(problem.x)), 200)], problem.warming() / 2
    return np.median(model(x + half)[0] - model(x - half)[0], axis=0)

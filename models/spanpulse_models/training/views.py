"""Fitting one view: its candidates, the choice between them, its spread, and its graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.bundle import Check, View, ViewPrediction
from spanpulse.bundle.completion import Completed, complete
from spanpulse.features import Feature
from spanpulse_models.export import to_onnx
from spanpulse_models.fitting import selection
from spanpulse_models.fitting.problem import (
    Array,
    Fit,
    Mixture,
    Model,
    ModelCandidate,
    Problem,
    StatisticalTest,
    narrowed,
)
from spanpulse_models.fitting.robust import robust_stds, thinned
from spanpulse_models.training.comparison import Score, score
from spanpulse_models.training.diagnostics import DriverResponse, response
from spanpulse_models.training.preparation import Prepared

_CHECK_ROWS = 8
_CHECK_TOLERANCE = 1e-5
_LEAST_SCATTER = 1e-6


@dataclass(frozen=True)
class FittedView:
    """``function`` is what the graph was exported from: inputs to expected values and spreads."""

    view: View
    function: Model
    graph: bytes
    check: Check
    held_out: ViewPrediction
    scores: Sequence[Score]
    findings: Sequence[StatisticalTest]
    responses: Mapping[str, DriverResponse]


def fit_view(
    name: str,
    prepared: Prepared,
    candidates: Sequence[ModelCandidate],
    peers: Sequence[Feature],
    on_fit: Callable[[], None],
) -> FittedView:
    problem = prepared.problem
    fits = []
    for candidate in candidates:
        fits.append(candidate.fit(problem))
        on_fit()
    loss, chosen = _compete(problem, candidates, fits)
    models = [_mixture(fits, chosen, fit) for fit in range(problem.folds.count + 1)]

    slopes = _slopes(problem, models[-1])
    gaussians = [distribution.gaussian() for distribution in prepared.distributions]
    completed = complete(prepared.inputs.values, prepared.inputs.doubts, gaussians, slopes)
    held_out, scatter = _calibrated(problem, models, completed)
    function = _in_own_units(problem, models[-1], scatter)
    named = [(candidate.name, fit) for candidate, fit in zip(candidates, fits, strict=True)]
    return FittedView(
        view=View(
            models=tuple(candidates[index].name for index in chosen),
            scatter=tuple(scatter),
            peers=tuple(peers),
            slopes=slopes.tolist(),
            distributions=prepared.distributions,
        ),
        function=function,
        graph=to_onnx(function, len(problem.features), ("expected", "spread")),
        check=_check(function, completed.inputs, scatter),
        held_out=held_out,
        scores=[
            one
            for index, (model, fit) in enumerate(named)
            for one in score(name, model, problem, fit.models[-1], loss[index], chosen == index)
        ],
        findings=[finding for fit in fits for finding in fit.findings],
        responses={
            one: response(problem, fit.models[-1]) for one, fit in named if problem.leading and not peers
        },
    )


def _compete(
    problem: Problem, candidates: Sequence[ModelCandidate], fits: Sequence[Fit]
) -> tuple[Floats, Integers]:
    """The held-out loss, candidates × rows × targets, and each target's winner."""
    expected = np.array([selection.held_out(fit.models, problem.x, problem.folds)[0] for fit in fits])
    loss = selection.losses(problem.y - expected)
    eligible = np.flatnonzero([candidate.eligible for candidate in candidates])
    tolerances = [candidates[index].tolerance for index in eligible]
    return loss, eligible[selection.choose(loss[eligible], problem.folds.block, tolerances)]


def _mixture(fits: Sequence[Fit], chosen: Integers, fit: int) -> Model:
    shares = {index: np.flatnonzero(chosen == index) for index in np.unique(chosen)}
    return Mixture([(narrowed(fits[index].models[fit], mine), mine) for index, mine in shares.items()])


def _slopes(problem: Problem, model: Model) -> Floats:
    """The model's mean derivatives, inputs × targets, in their own units."""
    x = problem.x[thinned(np.arange(len(problem.x)), 24)]
    width, step = x.shape[1], 0.25
    moved = (x + step * np.stack([np.eye(width), -np.eye(width)])[:, :, None, :]).reshape(-1, width)
    up, down = selection.evaluate(model, moved)[0].reshape(2, width, len(x), -1).mean(axis=2)
    return (up - down) / (2 * step) * problem.y_scaling.scale / problem.x_scaling.scale[:, None]


def _calibrated(
    problem: Problem, models: Sequence[Model], completed: Completed
) -> tuple[ViewPrediction, Floats]:
    """Held-out predictions, made as a gateway would make them, and the scatter that their errors call for."""
    expected, variance = selection.held_out(models, problem.x_scaling.apply(completed.inputs), problem.folds)
    expected, shape = problem.y_scaling.undo(expected), np.sqrt(variance)
    residuals = problem.y_scaling.undo(problem.y) - expected - completed.shift
    scatter = robust_stds(residuals / shape)
    least = np.maximum(scatter / 3, _LEAST_SCATTER * problem.y_scaling.scale)
    for _ in range(4):  # part of the residuals is owed to missing inputs, and is added row by row
        spread = completed.prediction(expected, scatter * shape).spread
        scatter = np.maximum(scatter * robust_stds(residuals / spread), least)
    return completed.prediction(expected, scatter * shape), scatter


def _in_own_units(problem: Problem, model: Model, scatter: Floats) -> Model:
    inputs, targets = problem.x_scaling, problem.y_scaling

    def function(x: Array) -> tuple[Array, Array]:
        expected, variance = model(inputs.apply(x))
        return targets.undo(expected), np.sqrt(variance) * scatter

    return function


def _check(function: Model, inputs: Floats, scatter: Floats) -> Check:
    """Test vectors from the model itself, so that they hold the export to account as well as the copy."""
    inputs = inputs[np.linspace(0, len(inputs) - 1, _CHECK_ROWS).astype(int)]
    outputs = function(inputs)
    tolerance = _CHECK_TOLERANCE * scatter + 1e-12 * np.abs(outputs[0]).max(axis=0)
    return Check(
        inputs=inputs.tolist(), outputs=[one.tolist() for one in outputs], tolerance=tolerance.tolist()
    )

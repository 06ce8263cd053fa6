"""Fitting a view for one group of targets: its candidates, the choice between them, and its spread."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.bundle import ENVIRONMENT, Distribution, ViewPrediction
from spanpulse.bundle.completion import complete
from spanpulse.features import Feature
from spanpulse_models.fitting import selection
from spanpulse_models.fitting.folds import Folds
from spanpulse_models.fitting.problem import (
    Array,
    Fit,
    Mixture,
    Model,
    ModelCandidate,
    Problem,
    StatisticalTest,
    narrowed,
    without_variance,
)
from spanpulse_models.fitting.robust import robust_stds, thinned
from spanpulse_models.training.comparison import Score, score
from spanpulse_models.training.diagnostics import DriverResponse, response
from spanpulse_models.training.preparation import Prepared

_CHECK_ROWS = 8
_LEAST_SCATTER = 1e-6
_ROWS_AT_ONCE = 20_000
_SLOPE_ROWS = 24  # the slopes only fill in for missing inputs, so a rough mean will do
_SLOPE_STEP = 0.25  # in standard deviations of the input: wide enough to span a bend
_LEAST_OWN_SHARE = 1 / 3  # of a target's scatter, however much its missing inputs seem to explain
_SCATTER_ROUNDS = 4  # of a fixed-point iteration


@dataclass(frozen=True)
class FittedGroup:
    """``function`` takes the ``features`` to the targets' expected values and spreads, in their own units.

    ``examples`` are a few rows of its inputs. ``models`` names each target's winner.
    """

    targets: Integers
    features: tuple[Feature, ...]
    function: Model
    examples: Floats
    models: Sequence[str]
    scatter: Floats
    slopes: Floats
    distributions: tuple[Distribution, ...]
    held_out: ViewPrediction
    scores: Sequence[Score]
    findings: Sequence[StatisticalTest]
    responses: Mapping[str, DriverResponse]


def fit_group(
    view: str, prepared: Prepared, candidates: Sequence[ModelCandidate], on_fit: Callable[[float], None]
) -> FittedGroup:
    """``on_fit`` is given the share of the work that each candidate was."""
    problem, fits = prepared.problem, []
    for candidate in candidates:
        fits.append(candidate.fit(problem))
        on_fit(1 / len(candidates))
    loss, chosen = _compete(problem, candidates, fits)
    models = [_mixture(fits, chosen, fit) for fit in range(problem.folds.count + 1)]
    slopes = _slopes(problem, models[-1])
    held_out, scatter = _calibrated(prepared, models, slopes)
    finals = {one.name: without_variance(fit.models[-1]) for one, fit in zip(candidates, fits, strict=True)}
    is_driven = problem.leading and view == ENVIRONMENT
    return FittedGroup(
        targets=prepared.targets,
        features=problem.features,
        function=_in_own_units(problem, models[-1], scatter),
        examples=problem.x_scaling.undo(
            problem.x[np.linspace(0, len(problem.x) - 1, _CHECK_ROWS).astype(int)]
        ),
        models=[candidates[index].name for index in chosen],
        scatter=scatter,
        slopes=slopes,
        distributions=prepared.distributions,
        held_out=held_out,
        scores=[
            one
            for index, (name, model) in enumerate(finals.items())
            for one in score(view, name, problem, model, loss[index], chosen == index)
        ],
        findings=[finding for fit in fits for finding in fit.findings],
        responses={name: response(problem, model) for name, model in finals.items() if is_driven},
    )


def _compete(
    problem: Problem, candidates: Sequence[ModelCandidate], fits: Sequence[Fit]
) -> tuple[Floats, Integers]:
    """The held-out loss, candidates × rows × targets, and each target's winner."""
    residuals = np.empty((len(fits), *problem.y.shape))
    for index, fit in enumerate(fits):
        models = [without_variance(model) for model in fit.models]
        residuals[index] = problem.y - selection.held_out(models, problem.x, problem.folds)[0]
    loss = selection.losses(residuals)
    eligible = np.flatnonzero([candidate.eligible for candidate in candidates])
    tolerances = [candidates[index].tolerance for index in eligible.tolist()]
    return loss, eligible[selection.choose(loss[eligible], problem.folds.block, tolerances)]


def _mixture(fits: Sequence[Fit], chosen: Integers, fit: int) -> Model:
    shares = {index: np.flatnonzero(chosen == index) for index in np.unique(chosen)}
    return Mixture([(narrowed(fits[index].models[fit], mine), mine) for index, mine in shares.items()])


def _slopes(problem: Problem, model: Model) -> Floats:
    """The model's mean derivatives, inputs × targets, in their own units."""
    x = problem.x[thinned(np.arange(len(problem.x)), _SLOPE_ROWS)]
    width, step = x.shape[1], _SLOPE_STEP
    moved = (x + step * np.stack([np.eye(width), -np.eye(width)])[:, :, None, :]).reshape(-1, width)
    up, down = (
        selection.evaluate(without_variance(model), moved)[0].reshape(2, width, len(x), -1).mean(axis=2)
    )
    return (up - down) / (2 * step) * problem.y_scaling.scale / problem.x_scaling.scale[:, None]


def _calibrated(prepared: Prepared, models: Sequence[Model], slopes: Floats) -> tuple[ViewPrediction, Floats]:
    """Held-out predictions of all the baseline's rows, and the scatter that their errors call for."""
    problem, sample = prepared.problem, prepared.sample
    expected, relative, added = _held_out(prepared, models, slopes)
    residuals = problem.y_scaling.undo(problem.y) - expected[sample]
    scatter = robust_stds(residuals / np.sqrt(relative[sample]))
    least = np.maximum(_LEAST_OWN_SHARE * scatter, _LEAST_SCATTER * problem.y_scaling.scale)
    for _ in range(_SCATTER_ROUNDS):  # missing inputs add their part of the residuals row by row
        spread = np.sqrt(scatter**2 * relative[sample] + added[sample])
        scatter = np.maximum(scatter * robust_stds(residuals / spread), least)
    relative *= scatter**2  # in place, as these may be the largest arrays of a training
    added += relative
    return ViewPrediction(expected, np.sqrt(added, out=added)), scatter


def _held_out(prepared: Prepared, models: Sequence[Model], slopes: Floats) -> tuple[Floats, Floats, Floats]:
    """Rows × targets, as a gateway would have them from the fit that did not see the row's block of time.

    They are the expected values, their variances in units of the noise's, and what missing inputs add.
    """
    problem, gaussians = prepared.problem, [one.gaussian() for one in prepared.distributions]
    expected, relative, added = (np.empty((prepared.rows, len(problem.targets))) for _ in range(3))
    nearest = np.searchsorted(prepared.sample[1:], np.arange(prepared.rows), "right")
    for start in range(0, prepared.rows, _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        features = prepared.inputs(rows)
        completed = complete(features.values, features.uncertainties, gaussians, slopes)
        folds = Folds(problem.folds.block[nearest[rows]], problem.folds.fold[nearest[rows]])
        values, relative[rows] = selection.held_out(models, problem.x_scaling.apply(completed.inputs), folds)
        expected[rows], added[rows] = problem.y_scaling.undo(values) + completed.shift, completed.variance
    return expected, relative, added


def _in_own_units(problem: Problem, model: Model, scatter: Floats) -> Model:
    inputs, targets = problem.x_scaling, problem.y_scaling

    def function(x: Array) -> tuple[Array, Array]:
        expected, variance = model(inputs.apply(x))
        return targets.undo(expected), np.sqrt(variance) * scatter

    return function

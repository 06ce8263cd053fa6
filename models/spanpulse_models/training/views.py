"""One view of all targets, from the fits of its groups: its part of the manifest, and its graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.bundle import Check, TargetGroup, View, ViewPrediction
from spanpulse_models.export import to_onnx
from spanpulse_models.fitting.problem import Array, Mixture, Model, StatisticalTest
from spanpulse_models.training.comparison import Score
from spanpulse_models.training.diagnostics import DriverResponse
from spanpulse_models.training.group_fit import FittedGroup

_CHECK_TOLERANCE = 1e-5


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


def join_groups(groups: Sequence[FittedGroup], shared: int) -> FittedView:
    """Each group's inputs begin with the ``shared`` features of the weather. Its peers follow in turn."""
    order = np.argsort(np.concatenate([group.targets for group in groups]))

    def by_target(parts: Sequence[Array]) -> Array:
        return np.concatenate(parts, axis=-1)[..., order] if len(parts) > 1 else np.asarray(parts[0])

    stored, parts, width = [], [], shared
    for group in groups:
        columns = np.r_[:shared, width : (width := width + len(group.features) - shared)]
        stored.append(_stored(group, columns))
        parts.append((partial(_of_columns, group.function, columns), group.targets))
    function = Mixture(parts) if len(groups) > 1 else groups[0].function
    scatter = by_target([group.scatter for group in groups])
    examples = np.hstack([groups[0].examples[:, :shared], *(group.examples[:, shared:] for group in groups)])
    return FittedView(
        view=View(
            models=tuple(by_target([group.models for group in groups]).tolist()),
            scatter=tuple(scatter),
            peers=tuple(peer for group in groups for peer in group.features[shared:]),
            groups=tuple(stored),
        ),
        function=function,
        graph=to_onnx(function, width, ("expected", "spread")),
        check=_check(function, examples, scatter),
        held_out=ViewPrediction(
            by_target([group.held_out.expected for group in groups]),
            by_target([group.held_out.spread for group in groups]),
        ),
        scores=[one for group in groups for one in group.scores],
        findings=[one for group in groups for one in group.findings],
        responses=groups[0].responses,  # only the environment view has any, and it has one group
    )


def _stored(group: FittedGroup, columns: Integers) -> TargetGroup:
    return TargetGroup(
        targets=group.targets.tolist(),
        columns=columns.tolist(),
        slopes=group.slopes.tolist(),
        distributions=group.distributions,
    )


def _of_columns(function: Model, columns: Integers, x: Array) -> tuple[Array, Array]:
    return function(x[:, columns])


def _check(function: Model, inputs: Floats, scatter: Floats) -> Check:
    """Test vectors from the model itself, so that they hold the export to account as well as the copy."""
    outputs = function(inputs)
    tolerance = _CHECK_TOLERANCE * scatter + 1e-12 * np.abs(outputs[0]).max(axis=0)
    return Check(
        inputs=inputs.tolist(), outputs=[one.tolist() for one in outputs], tolerance=tolerance.tolist()
    )

"""A structure as a wire frame, and the degrees of freedom that are measured on it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from spanpulse.arrays import Complexes, Floats
from spanpulse.settings.geometry import Vector

_PARALLEL = np.cos(np.radians(1.0))
_STRAIGHT = np.cos(np.radians(25.0))  # so that an arch counts too
_LEAK = 1 - 1e-9  # keeps a ring with no measurement solvable
_LEAST_SPREAD = 0.03  # a direction that a node's channels span less than this is taken as unmeasured


@dataclass(frozen=True)
class Dof:
    """A degree of freedom: motion of a node along a unit vector."""

    node: str
    direction: Vector

    @property
    def name(self) -> str:
        """Such as ``5 -x``, or ``5 (0.87, 0.48, -0.15)``."""
        axis = int(np.argmax(np.abs(self.direction)))
        if abs(self.direction[axis]) > _PARALLEL:
            return f"{self.node} {'-' * (self.direction[axis] < 0)}{'xyz'[axis]}"
        return f"{self.node} ({', '.join(f'{part:.2f}' for part in self.direction)})"

    def find_in(self, dofs: Sequence[Dof]) -> tuple[int, int] | None:
        """The index of the same node and line of action, and −1 if that one points the other way, else 1."""
        for index, other in enumerate(dofs):
            if other.node == self.node and abs(cosine := np.dot(self.direction, other.direction)) > _PARALLEL:
                return index, int(np.sign(cosine))
        return None


@dataclass(frozen=True)
class Geometry:
    """Nodes by name, with z up and in any one unit of length, and the lines that join them in a drawing."""

    nodes: Mapping[str, Vector]
    lines: tuple[tuple[str, str], ...] = ()

    @property
    def points(self) -> Floats:
        return np.array(list(self.nodes.values()), float).reshape(-1, 3)

    def motions(self, dofs: Sequence[Dof], shape: Complexes) -> Complexes:
        """Each node's motion in x, y and z; NaN at a node with no measurement.

        It is the smallest motion that explains the node's channels in least squares, so skewed directions
        are resolved, and a direction that was not measured stays still.
        """
        entries: dict[str, list[int]] = {}
        for index in np.flatnonzero(np.isfinite(shape)).tolist():
            entries.setdefault(dofs[index].node, []).append(index)
        motions = np.full((len(self.nodes), 3), np.nan, complex)
        for row, node in enumerate(self.nodes):
            if own := entries.get(node):
                directions = np.array([dofs[index].direction for index in own])
                motions[row] = np.linalg.pinv(directions, rcond=_LEAST_SPREAD) @ shape[own]
        return motions

    def interpolated(self, motions: Complexes) -> Complexes:
        """For drawing: an unmeasured node on a straight line follows its neighbours; any other is still."""
        from scipy.sparse import lil_array
        from scipy.sparse.linalg import spsolve

        points, rows = self.points, {node: row for row, node in enumerate(self.nodes)}
        neighbours: list[set[int]] = [set() for _ in points]
        for start, end in self.lines:
            neighbours[rows[start]].add(rows[end])
            neighbours[rows[end]].add(rows[start])
        equations = lil_array((len(points), len(points)), dtype=complex)
        equations.setdiag(1)
        for row in np.flatnonzero(np.isnan(motions[:, 0])):
            weights: dict[int, float] = {}
            for pair in combinations(neighbours[row], 2):
                arms = points[list(pair)] - points[row]
                lengths = np.linalg.norm(arms, axis=1)
                if arms[0] @ arms[1] < -_STRAIGHT * lengths.prod():
                    weights |= dict(zip(pair, 1 / lengths, strict=True))
            for other, weight in weights.items():
                equations[row, other] = -_LEAK * weight / sum(weights.values())
        return spsolve(equations.tocsc(), np.nan_to_num(motions)).reshape(-1, 3)

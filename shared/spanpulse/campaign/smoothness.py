"""Sensors that look reversed: in mode after mode, they move against their neighbours."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.geometry import Dof, Geometry
from spanpulse.modal import Mode, real_shape

_PARALLEL = 0.9  # cosine
_NEIGHBOURHOOD = 1.5  # times the distance to the second nearest
_FEWEST_NEIGHBOURS = 2
_SMOOTH = 0.7  # the correlation of a shape with its neighbours' means, for a mode that counts
_OPPOSED = -0.7
_LEAST_SIZE = 0.15  # of the largest entry: near a node of every mode, the sign says nothing
_FEWEST_MODES = 2
_FAR_SMOOTHER = 2.0  # the ratio of one less the correlation


def reversed_entries(modes: Sequence[Mode], dofs: Sequence[Dof], geometry: Geometry) -> list[int]:
    """The worst is turned round first, since it spoils what its neighbours are judged by."""
    shapes, averaging = _real_shapes(modes, len(dofs)), _averaging(dofs, geometry)
    found: list[int] = []
    while suspects := [e for e in range(len(dofs)) if e not in found and _is_opposed(shapes, averaging, e)]:
        found.append(max(suspects, key=lambda entry: _correlations(_turned(shapes, entry), averaging).sum()))
        shapes = _turned(shapes, found[-1])
    return sorted(found)


def reversed_group(
    modes: Sequence[Mode], dofs: Sequence[Dof], geometry: Geometry, groups: Sequence[Sequence[int]]
) -> int | None:
    """The group of entries, if any, whose reversal makes most smooth modes far smoother, and none rougher."""
    shapes, averaging = _real_shapes(modes, len(dofs)), _averaging(dofs, geometry)
    as_given, suspects = _correlations(shapes, averaging), {}
    for number, entries in enumerate(groups):
        turned = _correlations(_turned(shapes, entries), averaging)
        smooth = np.maximum(as_given, turned) > _SMOOTH
        smoother = smooth & (1 - as_given > _FAR_SMOOTHER * (1 - turned))
        if smoother.sum() >= max(_FEWEST_MODES, smooth.sum() / 2) and (turned >= as_given)[smooth].all():
            suspects[number] = turned.sum()
    return max(suspects, key=suspects.__getitem__, default=None)


def smoothness(modes: Sequence[Mode], dofs: Sequence[Dof], geometry: Geometry) -> float:
    """Higher where the shapes' entries agree better with their neighbours'."""
    correlations = _correlations(_real_shapes(modes, len(dofs)), _averaging(dofs, geometry))
    return float(np.sum(np.maximum(correlations, 0) ** 2))


def _real_shapes(modes: Sequence[Mode], count: int) -> Floats:
    return np.nan_to_num([real_shape(mode.shape) for mode in modes]).reshape(-1, count)


def _averaging(dofs: Sequence[Dof], geometry: Geometry) -> Floats:
    """The matrix that gives each entry the mean of the nearest parallel ones, by inverse square distance."""
    points = np.array([geometry.nodes[dof.node] for dof in dofs])
    directions = np.array([dof.direction for dof in dofs])
    cosines, distances = directions @ directions.T, np.linalg.norm(points - points[:, None], axis=2)
    distances[(np.abs(cosines) < _PARALLEL) | (distances == 0)] = np.inf
    reach = np.sort(distances, axis=1)[:, min(_FEWEST_NEIGHBOURS, len(dofs)) - 1, None]
    weights = np.where(np.isfinite(reach) & (distances <= _NEIGHBOURHOOD * reach), distances**-2, 0)
    return np.sign(cosines) * weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)


def _correlations(shapes: Floats, averaging: Floats) -> Floats:
    return _cosines(shapes * averaging.any(axis=1), shapes @ averaging.T, axis=1)


def _is_opposed(shapes: Floats, averaging: Floats, entry: int) -> bool:
    """Judged by the modes that are smooth with the entry one way round or the other."""
    own, around = shapes[:, entry], shapes @ averaging[entry]
    if not (own * around < -(_LEAST_SIZE**2)).any():
        return False
    either_way = np.maximum(
        _correlations(shapes, averaging), _correlations(_turned(shapes, entry), averaging)
    )
    telling = (either_way > _SMOOTH) & (np.minimum(np.abs(own), np.abs(around)) > _LEAST_SIZE)
    return telling.sum() >= _FEWEST_MODES and bool(_cosines(own[telling], around[telling], axis=0) < _OPPOSED)


def _turned(shapes: Floats, entries: int | Sequence[int]) -> Floats:
    return shapes * np.where(np.isin(np.arange(shapes.shape[1]), entries), -1, 1)


def _cosines(first: Floats, second: Floats, axis: int) -> Floats:
    norms = np.linalg.norm(first, axis=axis) * np.linalg.norm(second, axis=axis)
    return (first * second).sum(axis=axis) / np.maximum(norms, 1e-300)

"""Close modes. Each set-up mixes their shapes in its own way, which would show as kinks in the joined shape.

The references reveal the mixing. A set-up's shape ψ is replaced by the combination cψ + Σ tₖψₖ with its close
neighbours that best matches the mean of all set-ups at the references. That is a ridge regression, with tₖ/c
expected to be small, so references that cannot tell the modes apart change nothing.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from spanpulse.arrays import Complexes
from spanpulse.campaign.joining import joined_shape
from spanpulse.campaign.plan import Placement
from spanpulse.modal import Mode, WeakMode, normalised
from spanpulse.modesets import are_close, shape_noise

_USUAL_MIXING = 0.15
_LARGEST_MIXING = 0.6  # beyond this the references are at fault, not the shapes
_LEAST_NOISE = 0.005  # of the largest entry


def unmixed(groups: Sequence[Mapping[int, Mode]], placement: Placement) -> list[dict[int, Mode]]:
    """Each group has one mode's parts, by set-up."""
    results = []
    for group in groups:
        mean, members = joined_shape(list(group.values())), dict(group)
        for setup, mode in group.items():
            others = (other[setup] for other in groups if setup in other)
            close = [other for other in others if are_close(mode, other) and not isinstance(other, WeakMode)]
            if close and len(group) > 1:
                members[setup] = _matched(mode, close, mean, placement.references(setup))
        results.append(members)
    return results


def _matched(mode: Mode, close: Sequence[Mode], mean: Complexes, references: list[int]) -> Mode:
    shapes = np.array([mode.shape, *(other.shape for other in close)]).T
    rows = [entry for entry in references if np.isfinite([mean[entry], *shapes[entry]]).all()]
    if len(rows) < 2:
        return mode
    ridge = max(shape_noise(mode), _LEAST_NOISE) / _USUAL_MIXING * np.eye(len(close) + 1)[1:]
    wanted = np.r_[mean[rows], np.zeros(len(close))]
    own, *shares = np.linalg.lstsq(np.vstack([shapes[rows], ridge]), wanted)[0]
    if np.linalg.norm(shares) >= _LARGEST_MIXING * abs(own):
        return mode
    return replace(mode, shape=normalised(shapes @ [own, *shares]))

"""How far a lasting change in each target moves the others' expected values in the coherence view."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.bundle import COHERENCE, Manifest, TargetGroup


@dataclass(frozen=True)
class Crosstalk:
    """A matrix of targets × targets, which is zero but for the ``blocks``: a group's targets and weights."""

    blocks: Sequence[tuple[Integers, Floats]]

    @classmethod
    def of(cls, manifest: Manifest) -> Crosstalk:
        groups = manifest.views[COHERENCE].groups if COHERENCE in manifest.views else ()
        channels = [feature.channel for feature in manifest.inputs]
        return cls([(np.array(one.targets), _weights(one, manifest.targets, channels)) for one in groups])

    def __matmul__(self, changes: Floats) -> Floats:
        effects = np.zeros(changes.shape)
        for targets, weights in self.blocks:
            effects[targets] = weights @ changes[targets]
        return effects

    def __abs__(self) -> Crosstalk:
        return Crosstalk([(targets, np.abs(weights)) for targets, weights in self.blocks])


def _weights(group: TargetGroup, targets: Sequence[str], channels: Sequence[str]) -> Floats:
    """The sum of the slopes over all the inputs that come from each target: its value, lags and means."""
    sources = [[channels[column] == targets[target] for target in group.targets] for column in group.columns]
    weights = np.transpose(group.slopes) @ np.array(sources, float)
    np.fill_diagonal(weights, 0)
    return weights

"""Which modes of the set-ups are one mode of the structure, and which references were wired the wrong way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.campaign.joining import joined_shape
from spanpulse.campaign.plan import Placement
from spanpulse.modal import Mode, WeakMode
from spanpulse.modesets import Tolerance, pair_modes

# Set-ups lie hours apart, and a few references say little of a shape, least of all near its nodes.
BETWEEN_SETUPS = Tolerance(scatter=0.004, jump=0.025, jump_chance=0.1, mismatch=0.03, other_shape_chance=0.1)


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each group has a mode's index by set-up.

    ``signs``, as set-up × entry, is −1 for a reversed reference.
    """

    groups: list[dict[int, int]]
    signs: Floats

    def members(self, modes: Sequence[Sequence[Mode]]) -> list[dict[int, Mode]]:
        """The groups' modes by set-up, with reversed references put right."""
        return [
            {
                setup: replace(mode := modes[setup][index], shape=mode.shape * self.signs[setup])
                for setup, index in sorted(group.items())
            }
            for group in self.groups
        ]


def group_modes(modes: Sequence[Sequence[Mode]], placement: Placement) -> Grouping:
    """Each set-up is paired with what those before it showed together, starting from a typical one."""
    mode_counts = [sum(not isinstance(mode, WeakMode) for mode in own) for own in modes]
    typical = int(np.argsort(mode_counts, kind="stable")[len(modes) // 2])
    grouping, shifts = Grouping([], np.ones((len(modes), len(placement.dofs)))), np.zeros(len(modes))
    for setup in placement.linked(typical):
        known = [_joined_so_far(members, shifts) for members in grouping.members(modes)]
        pairing = pair_modes(known, modes[setup], BETWEEN_SETUPS)
        shifts[setup] = pairing.shift
        if pairing.reversed_entry is not None:
            grouping.signs[setup, pairing.reversed_entry] = -1
        for group, index in pairing.pairs:
            grouping.groups[group][setup] = index
        paired = {index for _, index in pairing.pairs}
        grouping.groups.extend({setup: index} for index in range(len(modes[setup])) if index not in paired)
    for entry in np.flatnonzero((grouping.signs < 0).any(axis=0)):  # the majority is right
        setups = [setup for setup in range(len(modes)) if entry in placement.measured(setup)]
        if grouping.signs[setups, entry].sum() < 0:
            grouping.signs[setups, entry] *= -1
    return grouping


def _joined_so_far(members: dict[int, Mode], shifts: Floats) -> Mode:
    """It counts as weak until some set-up shows it clearly."""
    modes = list(members.values())
    best = max(modes, key=lambda mode: (not isinstance(mode, WeakMode), mode.significance))
    frequency_hz = np.median([mode.frequency_hz * np.exp(-shifts[setup]) for setup, mode in members.items()])
    return replace(best, frequency_hz=float(frequency_hz), shape=joined_shape(modes))

"""Pairing the modes of two visits, and measuring how each changed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from spanpulse.arrays import Complexes, Floats
from spanpulse.channels import LEAST_FREQUENCY_CHANGE
from spanpulse.modal import Mode, WeakMode, mac, normalised
from spanpulse.modesets import ModeSet, Tolerance, are_close, pair_modes, shape_noise

# Damage or a repair may move a frequency by tens of per cent, and alter the shape.
BETWEEN_VISITS = Tolerance(
    scatter=0.01, jump=0.15, jump_chance=0.3, mismatch=0.06, other_shape_chance=0.02, least_mac=0.5
)

_FALSE_FINDINGS = 0.003  # the chance that any frequency of an unchanged structure is called changed
_DOUBTFUL_MAC = 0.8
_DOUBTFUL_ODDS = math.log(4)
_LEAST_SHAPE_CHANGE = 0.05  # of the largest entry
_CERTAIN_SHAPE_CHANGE = 5.0  # times the noise of an entry


@dataclass(frozen=True, eq=False)
class Entries:
    """The entries that two visits share: their names, their indices, and the signs that align them."""

    names: tuple[str, ...]
    before: tuple[int, ...]
    after: tuple[int, ...]
    signs: tuple[int, ...]
    matched_by: str

    @classmethod
    def common(cls, before: ModeSet, after: ModeSet) -> Entries:
        """By node and direction, or else by name, or else, if there are as many, in order."""
        same_count = len(before.channels) == len(after.channels)
        by_name = {name: (index, 1) for index, name in enumerate(after.channels)}
        ways: dict[str, Sequence[tuple[int, int] | None]] = {
            "place": [dof.find_in(after.dofs) for dof in before.dofs],
            "name": [by_name.get(name) for name in before.channels],
            "order": [(index, 1) for index in range(len(before.channels))] if same_count else [],
        }
        for way in ("place",) if before.dofs and after.dofs else ("name", "order"):
            if found := [(before.channels[own], own, *other) for own, other in enumerate(ways[way]) if other]:
                names, first, second, signs = zip(*found, strict=True)
                return cls(names, first, second, signs, way)
        return cls((), (), (), (), "")


@dataclass(frozen=True, eq=False)
class Pair:
    """One mode at both visits, with shapes on the common entries.

    ``certain`` is how many σ make a difference more than chance. A mode is crowded if another lies so close
    that their shapes mix.
    """

    before: Mode
    after: Mode
    certain: float
    log_odds: float
    is_crowded: bool = False
    label: str = ""

    @property
    def is_weak(self) -> bool:
        return isinstance(self.before, WeakMode) or isinstance(self.after, WeakMode)

    @property
    def is_doubtful(self) -> bool:
        """Whether it may be two different modes, or have an error bar that cannot be trusted."""
        return self.is_weak or (self.mac or 1.0) < _DOUBTFUL_MAC or self.log_odds < _DOUBTFUL_ODDS

    @property
    def change(self) -> float:
        return self.after.frequency_hz / self.before.frequency_hz - 1

    @property
    def change_std(self) -> float:
        errors = (mode.frequency_std_hz / mode.frequency_hz for mode in (self.before, self.after))
        return (1 + self.change) * math.hypot(*errors)

    @property
    def least_difference(self) -> float:
        """The smallest that is told of: beyond chance, and large enough to matter."""
        return max(self.certain * self.change_std, LEAST_FREQUENCY_CHANGE)

    @property
    def differs(self) -> bool:
        return bool(abs(self.change) > self.least_difference)

    @property
    def has_changed(self) -> bool:
        """Whether the change is certainly larger than a sound structure shows from one record to the next."""
        least = LEAST_FREQUENCY_CHANGE + self.certain * self.change_std
        return bool(abs(self.change) > least) and not self.is_doubtful

    @property
    def damping_change(self) -> float:
        return self.after.damping_ratio - self.before.damping_ratio

    @property
    def damping_change_std(self) -> float:
        return math.hypot(self.before.damping_ratio_std, self.after.damping_ratio_std)

    @property
    def mac(self) -> float | None:
        common = np.isfinite(self.before.shape * self.after.shape).sum()
        return mac(self.before.shape, self.after.shape) if common > 1 else None

    def shapes(self) -> tuple[Complexes, Complexes]:
        """Before, with a largest entry of 1, and after, scaled to it.

        The scale is the ratio's weighted median, so that a change at one place does not spread over the rest.
        """
        before, after = normalised(self.before.shape), self.after.shape
        usable = np.isfinite(before * after) & (after != 0)
        if not usable.any():
            return before, after
        after = after * np.exp(1j * np.angle(np.vdot(after[usable], before[usable])))
        ratios, weights = (before[usable] / after[usable]).real, np.abs(after[usable])
        return before, after * np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf")

    def shape_changes(self) -> Floats:
        """The change at each entry, as a share of the largest entry; zero where it could be noise.

        A change of stiffness moves a shape's real part, and noise moves both parts alike, so the imaginary
        part measures the noise.
        """
        if self.mac is None or self.is_doubtful or self.is_crowded:
            return np.zeros(len(self.before.shape))
        before, after = self.shapes()
        changes = after - before
        noise = max(
            np.sqrt(np.nanmean(changes.imag**2)), math.hypot(*map(shape_noise, (self.before, self.after)))
        )
        least = max(_LEAST_SHAPE_CHANGE, _CERTAIN_SHAPE_CHANGE * noise)
        return np.where(np.abs(changes.real) > least, changes.real, 0.0)


@dataclass(frozen=True, eq=False)
class ModeChanges:
    """``lost`` and ``new`` are modes with no partner, not even a weak peak, in the band of both visits."""

    entries: Entries
    pairs: tuple[Pair, ...]
    lost: tuple[Mode, ...]
    new: tuple[Mode, ...]
    reversed_channel: str | None


def find_changes(before: ModeSet, after: ModeSet) -> ModeChanges:
    entries = Entries.common(before, after)
    old, new = [*before.modes, *before.weak_modes], [*after.modes, *after.weak_modes]
    first, signs = _on(old, entries.before, np.ones(len(entries.names))), np.array(entries.signs, float)
    pairing = pair_modes(first, _on(new, entries.after, signs), BETWEEN_VISITS)
    if (turned := pairing.reversed_entry) is not None:
        signs[turned] *= -1
    second = _on(new, entries.after, signs)
    matches = [(i, j) for i, j in pairing.pairs if i < len(before.modes) or j < len(after.modes)]
    certain = NormalDist().inv_cdf(1 - _FALSE_FINDINGS / 2 / max(len(matches), 1))
    pairs = [
        Pair(
            first[i],
            second[j],
            certain,
            pairing.pairs[i, j],
            _is_crowded(old[i], old) or _is_crowded(new[j], new),
            before.labels.get(old[i]) or after.labels.get(new[j], ""),
        )
        for i, j in matches
    ]
    return ModeChanges(
        entries,
        tuple(sorted(pairs, key=lambda pair: pair.before.frequency_hz)),
        _unpaired(before, {i for i, _ in matches}, after),
        _unpaired(after, {j for _, j in matches}, before),
        None if turned is None else entries.names[turned],
    )


def _is_crowded(mode: Mode, modes: Sequence[Mode]) -> bool:
    return any(are_close(mode, other) for other in modes)


def _on(modes: Sequence[Mode], entries: Sequence[int], signs: Floats) -> list[Mode]:
    return [replace(mode, shape=mode.shape[list(entries)] * signs) for mode in modes]


def _unpaired(own: ModeSet, paired: set[int], other: ModeSet) -> tuple[Mode, ...]:
    low_hz, high_hz = other.band_hz or (0, math.inf)
    alone = (mode for index, mode in enumerate(own.modes) if index not in paired)
    return tuple(mode for mode in alone if low_hz <= mode.frequency_hz <= high_hz)

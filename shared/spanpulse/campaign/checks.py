"""Whether a campaign's set-ups agree with one another, and what the engineer should check."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.campaign.joining import LARGEST_OFFSET, reference_macs
from spanpulse.campaign.plan import CampaignPlan, Placement
from spanpulse.campaign.result import SetupFit
from spanpulse.campaign.smoothness import reversed_entries, reversed_group
from spanpulse.modal import Mode, Run, mac
from spanpulse.modesets import are_close
from spanpulse.shaking import Level

_LEAST_MAC = 0.9
_LEAST_REFERENCE = 0.05  # of a set-up's largest entry
_POOR_MAC = 0.8


class Checks:
    """``groups`` gives each listed mode's parts by set-up, and ``signs`` is −1 for a reversed reference."""

    def __init__(
        self,
        plan: CampaignPlan,
        placement: Placement,
        runs: Sequence[Run],
        groups: Mapping[Mode, Mapping[int, Mode]],
        signs: Floats,
    ) -> None:
        self._placement, self._runs, self._groups, self._signs = placement, runs, groups, signs
        shapes = list(groups), placement.dofs, plan.geometry
        self._reversed_setup = reversed_group(*shapes, [placement.roving(s) for s in range(len(runs))])
        # Single sensors at the edges of a reversed set-up would look reversed too.
        self._opposed = reversed_entries(*shapes) if self._reversed_setup is None else []
        self._hz, self._macs = np.full((2, len(groups), len(runs)), np.nan)
        for row, members in enumerate(groups.values()):
            self._hz[row, list(members)] = [mode.frequency_hz for mode in members.values()]
            self._macs[row, list(members)] = reference_macs(list(members.values()))

    def fit(self, setup: int, levels: tuple[Level, ...]) -> SetupFit:
        hz, macs = self._hz[:, setup], self._macs[:, setup]
        agreement, offset = _median(macs), _median(hz / [np.nanmedian(row) for row in self._hz] - 1)
        misfits = []
        if agreement is not None and agreement < _LEAST_MAC:
            misfits.append(f"its references agree with the others' only to a MAC of {agreement:.2f}")
        if offset is not None and abs(offset) > LARGEST_OFFSET:
            misfits.append(f"its frequencies lie {100 * offset:+.1f} % from the others'")
        if setup == self._reversed_setup:
            misfits.append(
                "its roving sensors all move against their neighbours, as if its references were reversed"
            )
        shared = np.isfinite(self._hz).sum(axis=1) > 1
        if len(self._runs) > 1 and 2 * (count := np.isfinite(hz[shared]).sum()) < max(len(hz), 1):
            misfits.append(f"it shares only {count} of the {len(hz)} modes with the others")
        suspects = self._channels(setup, [*np.flatnonzero(self._signs[setup] < 0), *self._opposed])
        return SetupFit(
            self._runs[setup],
            levels,
            _or_none(hz),
            _or_none(macs),
            agreement,
            offset,
            tuple(misfits),
            tuple(suspects),
        )

    def warnings(self, fits: Sequence[SetupFit]) -> Iterator[str]:
        for setup, fit in enumerate(fits):
            if fit.misfits:
                yield (
                    f"{fit.run.name} does not fit: {', and '.join(fit.misfits)}. "
                    "Check its file, its rate, and whether a reference was moved or turned."
                )
            for name in self._channels(setup, np.flatnonzero(self._signs[setup] < 0)):
                yield self._reversed_reference(setup, name)
        for entry in self._opposed:
            setup = next(s for s in range(len(fits)) if entry in self._placement.measured(s))
            yield (
                f"{self._where(setup)}channel {self._channels(setup, [entry])[0]} at "
                f"{self._placement.dofs[entry].name} looks reversed: "
                "it moves against its neighbours in the smooth modes. Its sign was left as it is."
            )
        yield from self._uncertain_scales([setup for setup, fit in enumerate(fits) if not fit.misfits])

    def notes(self) -> Iterator[str]:
        for mode, members in self._groups.items():
            if lacking := [run.name for setup, run in enumerate(self._runs) if setup not in members]:
                yield (
                    f"The mode at {mode.frequency_hz:.4g} Hz was not found in {', '.join(lacking)}, "
                    "so its shape has no entries from there."
                )
        yield from self._mixed_shapes()
        for setup, run in enumerate(self._runs):
            for name, why in run.found.left_out.items():
                yield f"{self._where(setup)}channel {name} was left out: it is {why}."
            if run.found.runs:
                yield f"{self._where(setup)}long gaps divide the record, and only its first part was used."
        if len(self._runs) > 1 and len(self._groups) and np.isnan(self._macs).all():
            yield "With only one reference, the set-ups' shapes cannot be checked against one another."

    def _mixed_shapes(self) -> Iterator[str]:
        references = sorted(
            {entry for setup in range(len(self._runs)) for entry in self._placement.references(setup)}
        )
        for lower, upper in pairwise(self._groups if references else ()):
            if are_close(lower, upper) and mac(lower.shape[references], upper.shape[references]) > _POOR_MAC:
                yield (
                    f"The modes at {lower.frequency_hz:.4g} and {upper.frequency_hz:.4g} Hz are "
                    "close, and look alike at the references, "
                    "so each joined shape may hold some of the other."
                )

    def _reversed_reference(self, setup: int, name: str) -> str:
        sentence = (
            f"{self._where(setup)}reference {name} looks reversed: it agrees with the other set-ups "
            "only with its sign changed, and was used so."
        )
        if len(self._placement.references(setup)) == 2:
            sentence += " With two references it may be the other one; this choice gave the smoother shapes."
        return sentence

    def _uncertain_scales(self, setups: Sequence[int]) -> Iterator[str]:
        for row, (mode, members) in enumerate(self._groups.items()):
            uncertain = [
                self._runs[setup].name
                for setup in setups
                if setup in members and len(members) > 1
                if self._macs[row, setup] < _POOR_MAC
                or self._reference_size(members[setup], setup) < _LEAST_REFERENCE
            ]
            if uncertain:
                yield (
                    f"In the mode at {mode.frequency_hz:.4g} Hz, the references barely move or disagree in "
                    f"{', '.join(uncertain)}, so the size and sign of that part of its shape are uncertain."
                )

    def _reference_size(self, mode: Mode, setup: int) -> float:
        return float(np.nan_to_num(np.abs(mode.shape[self._placement.references(setup)])).max(initial=0))

    def _channels(self, setup: int, entries: Iterable[int]) -> list[str]:
        wanted, own = (
            set(entries),
            zip(self._runs[setup].record.channels, self._placement.entries[setup], strict=True),
        )
        return [name for name, (entry, _) in own if entry in wanted]

    def _where(self, setup: int) -> str:
        return f"In {self._runs[setup].name or 'the record'}, "


def _median(values: Floats) -> float | None:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else None


def _or_none(values: Floats) -> tuple[float | None, ...]:
    return tuple(float(value) if np.isfinite(value) else None for value in values)

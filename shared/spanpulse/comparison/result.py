"""A comparison in words, table rows and JSON, the same on the terminal, in the report and in Python."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.channels import LEAST_FREQUENCY_CHANGE
from spanpulse.comparison.causes import VisitConditions
from spanpulse.comparison.changes import Entries, Pair, find_changes
from spanpulse.display import Tabular, some_of
from spanpulse.modal import Mode, summary
from spanpulse.modesets import ModeSet

if TYPE_CHECKING:
    import pandas as pd

PAIR_HEADERS = (
    "Before (Hz)",
    "After (Hz)",
    "Change (%) ± σ",
    "Finding",
    "MAC",
    "Damping (%)",
    "Its change ± σ",
)

_MOST_PLACES = 3
_NINETEEN_IN_TWENTY = 1.645


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    """``lost`` and ``new`` have no partner. ``reversed_channel`` fits only with its sign changed."""

    before: ModeSet
    after: ModeSet
    entries: Entries
    pairs: tuple[Pair, ...]
    lost: tuple[Mode, ...]
    new: tuple[Mode, ...]
    reversed_channel: str | None
    conditions: VisitConditions

    @classmethod
    def of(
        cls, before: ModeSet, after: ModeSet, temperatures_c: tuple[float, float] | None = None
    ) -> Comparison:
        changes = find_changes(before, after)
        conditions = VisitConditions.of(before, after, changes.entries, temperatures_c)
        return cls(before, after, **vars(changes), conditions=conditions)

    @property
    def changed_pairs(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.has_changed]

    @cached_property
    def shape_changes(self) -> Floats:
        """As pair × entry, in shares of the largest entry, and zero where none counts.

        Traffic, or a tone beside a peak, can alter one shape in one record. So a change counts only in a mode
        whose frequency changed too, or at an entry where another mode shows one.
        """
        changes = np.array([pair.shape_changes() for pair in self.pairs]).reshape(
            len(self.pairs), len(self.entries.names)
        )
        with_frequency = np.array([pair.has_changed for pair in self.pairs], bool)
        return changes * (with_frequency[:, None] | (np.count_nonzero(changes, axis=0) > 1))

    @property
    def places(self) -> list[str]:
        """The entries at which shapes certainly changed, the most changed first."""
        sizes = (self.shape_changes**2).sum(axis=0)
        order = np.argsort(-sizes, kind="stable")[:_MOST_PLACES]
        return [self.entries.names[entry] for entry in order if sizes[entry] > sizes.max() / 4]

    @property
    def has_changed(self) -> bool:
        """Shapes alone do not decide it, since traffic or a remounted sensor alters them too."""
        return bool(self.changed_pairs)

    @property
    def is_beyond_conditions(self) -> bool:
        """Whether a change is more than temperature and amplitude together are likely to explain."""
        return bool(self.conditions.unexplained([pair.change for pair in self.changed_pairs]))

    @property
    def is_conclusive(self) -> bool:
        """Whether a change is certain; or nothing differs, and half of the modes are surely paired."""
        if self.places or any(pair.differs for pair in self.pairs):
            return self.has_changed
        sure = sum(not pair.is_doubtful for pair in self.pairs)
        return 2 * sure >= max(min(len(self.before.modes), len(self.after.modes)), 1)

    @property
    def headline(self) -> str:
        if changed := self.changed_pairs:
            most = max(changed, key=lambda pair: abs(pair.change))
            cause = "are unlikely to" if self.is_beyond_conditions else "might"
            return (
                f"{len(changed)} of {len(self.pairs)} frequencies changed; the largest change is "
                f"{_shift(most)}. Temperature and amplitude {cause} explain that."
            )
        if suspects := [_shift(pair) for pair in self.pairs if pair.differs]:
            return f"No change is certain, but some frequencies may differ: {some_of(suspects)}."
        if self.places:
            return "No frequency changed. Some shapes differ, as traffic or a remounted sensor can make them."
        if not self.is_conclusive:
            return "Too few modes could be paired with confidence to say that nothing has changed."
        sure = [pair for pair in self.pairs if not pair.is_doubtful]
        visible = np.median([pair.least_difference + _NINETEEN_IN_TWENTY * pair.change_std for pair in sure])
        return f"No change was found. In a typical mode, one of {100 * visible:.1f} % would have shown."

    def findings(self) -> list[str]:
        """What changed beyond the headline, and what limits the comparison."""
        return [*self._on_shapes(), *self._on_unpaired(), *self._on_entries(), *self._on_visits()]

    def explanations(self) -> list[str]:
        return self.conditions.sentences([pair.change for pair in self.changed_pairs])

    def rows(self) -> list[tuple[str, ...]]:
        return [
            (
                f"{pair.before.frequency_hz:.5g}",
                f"{pair.after.frequency_hz:.5g}",
                f"{100 * pair.change:+z.2f} ± {100 * pair.change_std:.2f}",
                _finding(pair, shape_changed=bool(changes.any())),
                "–" if pair.mac is None else f"{pair.mac:.3f}",
                f"{100 * pair.before.damping_ratio:.2f} to {100 * pair.after.damping_ratio:.2f}",
                f"{100 * pair.damping_change:+z.2f} ± {100 * pair.damping_change_std:.2f}",
            )
            for pair, changes in zip(self.pairs, self.shape_changes, strict=True)
        ]

    def document(self) -> dict[str, Any]:
        return {
            "before": self.before.name,
            "after": self.after.name,
            "changed": self.has_changed,
            "beyond_conditions": self.is_beyond_conditions,
            "conclusive": self.is_conclusive,
            "headline": self.headline,
            "pairs": [self._pair_document(pair) for pair in self.pairs],
            "lost": [summary.mode_as_json(mode) for mode in self.lost],
            "new": [summary.mode_as_json(mode) for mode in self.new],
            "places": self.places,
            "reversed_channel": self.reversed_channel,
            "level_ratio": self.conditions.level_ratio,
            "findings": self.findings(),
            "explanations": self.explanations(),
        }

    def in_brief(self) -> str:
        return self.headline

    def to_pandas(self) -> pd.DataFrame:
        """A row for each pair, with the columns of the JSON output."""
        import pandas as pd

        return pd.DataFrame([self._pair_document(pair) for pair in self.pairs])

    def _pair_document(self, pair: Pair) -> dict[str, Any]:
        changes = zip(self.entries.names, self.shape_changes[self.pairs.index(pair)].tolist(), strict=True)
        return {
            "before_hz": pair.before.frequency_hz,
            "after_hz": pair.after.frequency_hz,
            "change": pair.change,
            "change_std": pair.change_std,
            "changed": pair.has_changed,
            "before_damping_ratio": pair.before.damping_ratio,
            "after_damping_ratio": pair.after.damping_ratio,
            "damping_change": pair.damping_change,
            "damping_change_std": pair.damping_change_std,
            "mac": pair.mac,
            "shape_changes": {name: change for name, change in changes if change},
            "doubtful": pair.is_doubtful,
            "label": pair.label,
        }

    def _on_shapes(self) -> Iterator[str]:
        if places := self.places:
            yield (
                f"The shapes changed most at {', '.join(places)}. "
                "A sensor that was moved, or fixed or calibrated differently, would look the same."
            )
        if self.reversed_channel:
            yield (
                f"Channel {self.reversed_channel} looks reversed at one visit: "
                "the shapes agree only with its sign changed, and were compared so."
            )

    def _on_unpaired(self) -> Iterator[str]:
        if any(pair.differs and not (pair.has_changed or pair.is_doubtful) for pair in self.pairs):
            yield (
                f"A sound structure's frequencies vary by {100 * LEAST_FREQUENCY_CHANGE:g} % between "
                "records. One that is perhaps lower or higher has not certainly moved by more than that; "
                "longer records would tell."
            )
        if any(pair.is_doubtful for pair in self.pairs):
            yield "A doubtful pair may be two different modes, or is weak at one visit, and decides nothing."
        for when, modes in (("before", self.lost), ("after", self.new)):
            if modes:
                yield f"Found only {when}: {', '.join(f'{mode.frequency_hz:.4g}' for mode in modes)} Hz."
        if self.lost or self.new:
            yield "A mode that one visit lacks was most often just not excited then."

    def _on_visits(self) -> Iterator[str]:
        for when, modeset in (("Before", self.before), ("After", self.after)):
            yield from (f"{when}: {sentence}" for sentence in (*modeset.warnings, *modeset.decisions))

    def _on_entries(self) -> Iterator[str]:
        if len(self.entries.names) < 2:
            yield "The visits share fewer than two channels, so modes were paired by frequency alone."
        elif self.entries.matched_by == "order":
            yield "The visits' channels have different names, and were matched in their order."
        if any(not mode.frequency_std_hz for pair in self.pairs for mode in (pair.before, pair.after)):
            yield "Some modes came with no uncertainty, and were taken as exact."


def between_runs(runs: Sequence[ModeSet]) -> list[str]:
    """That there were several runs, and which modes certainly differ from the first run's."""
    if len(runs) < 2:
        return []
    sentences = [f"These are {len(runs)} separate runs or set-ups, and each was analysed alone."]
    for number, run in enumerate(runs[1:], start=2):
        if run.channels == runs[0].channels and (changed := Comparison.of(runs[0], run).changed_pairs):
            sentences.append(f"Run {number} differs from the first: {'; '.join(map(_shift, changed))}.")
    return sentences


def _shift(pair: Pair) -> str:
    return f"{100 * pair.change:+.1f} % ({pair.before.frequency_hz:.4g} to {pair.after.frequency_hz:.4g} Hz)"


def _finding(pair: Pair, *, shape_changed: bool) -> str:
    words = []
    if pair.differs:
        direction = "higher" if pair.change > 0 else "lower"
        words.append(direction if pair.has_changed else f"perhaps {direction}")
    if abs(pair.damping_change) > pair.certain * pair.damping_change_std > 0:
        words.append("more damped" if pair.damping_change > 0 else "less damped")
    if shape_changed:
        words.append("shape changed")
    finding = ", ".join(words) or "no change"
    if pair.is_doubtful:
        finding += " (doubtful)"
    return f"{finding} [{pair.label}]" if pair.label else finding

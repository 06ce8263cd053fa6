"""What the weather, or the strength of the shaking, could explain by itself.

The sizes are rules of thumb from monitored bridges and buildings, and are generous on purpose: two visits
cannot show how this structure responds, and a finding must not rest on the weather.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.comparison.changes import Entries
from spanpulse.modesets import ModeSet

PER_DEGREE = 0.003  # of a frequency, either way
BETWEEN_SEASONS = 0.05
FROST = 0.15  # upwards; the Z24 bridge stiffened by 9 to 13 %
PER_DEGREE_OF_FROST = 0.04
PER_TENFOLD = 0.03  # downwards, as ambient vibration grows
STRONG_SHAKING = 0.2  # downwards, while it lasts
STRONG_M_S2 = 0.5  # peak acceleration
_SAME_LEVEL = 1.5


@dataclass(frozen=True)
class VisitConditions:
    """``level_ratio`` is the RMS vibration after ÷ before, and ``peaks_m_s2`` each visit's largest."""

    temperatures_c: tuple[float, float] | None
    level_ratio: float | None
    peaks_m_s2: tuple[float | None, float | None]

    @classmethod
    def of(
        cls, before: ModeSet, after: ModeSet, entries: Entries, temperatures_c: tuple[float, float] | None
    ) -> VisitConditions:
        rows = zip(entries.before, entries.after, strict=True) if before.levels and after.levels else ()
        levels = [(before.levels[i], after.levels[j]) for i, j in rows]
        ratios = [new.rms / old.rms for old, new in levels if old.rms and new.rms and old.unit == new.unit]
        return cls(
            temperatures_c, float(np.median(ratios)) if ratios else None, (_peak(before), _peak(after))
        )

    def by_temperature(self, change: float) -> float:
        """The largest change in this one's direction that temperature could explain."""
        if not self.temperatures_c:
            return BETWEEN_SEASONS
        before_c, after_c = self.temperatures_c
        deeper_frost_c = (min(before_c, 0) - min(after_c, 0)) * np.sign(change)
        return max(PER_DEGREE * abs(after_c - before_c), min(PER_DEGREE_OF_FROST * deeper_frost_c, FROST))

    def by_amplitude(self, change: float) -> float:
        """The same for the strength of the shaking. The harder a structure shakes, the softer it is."""
        if not self.level_ratio or (change < 0) != (self.level_ratio > 1):
            return 0.0
        decades = abs(math.log10(self.level_ratio))
        is_strong = (self.peaks_m_s2[self.level_ratio > 1] or 0) > STRONG_M_S2
        return min(STRONG_SHAKING * decades, STRONG_SHAKING) if is_strong else PER_TENFOLD * decades

    def unexplained(self, changes: Sequence[float]) -> list[float]:
        return [one for one in changes if abs(one) > self.by_temperature(one) + self.by_amplitude(one)]

    def sentences(self, changes: Sequence[float]) -> list[str]:
        """On the ``changes`` that are certain, as fractions."""
        if not changes:
            return []
        sentences = [self._on_temperature(changes), self._on_amplitude(changes)]
        if beyond := self.unexplained(changes):
            sentences.append(
                f"The change of {100 * max(beyond, key=abs):+.1f} % is more than these allowances "
                "together, which points to a change of stiffness, mass or supports."
            )
        else:
            sentences.append(
                "So these two visits do not show that the structure itself has changed, nor that it has not. "
                "Measure again in like conditions, or monitor it, to tell."
            )
        return sentences

    def _on_temperature(self, changes: Sequence[float]) -> str:
        verdict = _could_explain(
            "Temperature", [abs(change) <= self.by_temperature(change) for change in changes]
        )
        if not self.temperatures_c:
            return (
                f"{verdict} The temperatures were not given: as a rule of thumb, frequencies differ by up to "
                f"{100 * BETWEEN_SEASONS:g} % between seasons, and rise by up to {100 * FROST:g} % in frost."
            )
        before_c, after_c = self.temperatures_c
        frost = f", and frost raises them by up to {100 * FROST:g} %" if min(before_c, after_c) < 0 else ""
        return (
            f"{verdict} It went from {before_c:g} to {after_c:g} °C: as a rule of thumb, frequencies "
            f"move by up to {100 * PER_DEGREE:g} % for each degree{frost}."
        )

    def _on_amplitude(self, changes: Sequence[float]) -> str:
        rule = (
            f"frequencies fall by up to {100 * PER_TENFOLD:g} % when ambient vibration grows tenfold, "
            f"and by up to {100 * STRONG_SHAKING:g} % while strong shaking lasts"
        )
        if not self.level_ratio:
            return f"The levels of vibration cannot be compared, so amplitude is not allowed for: {rule}."
        verdict = _could_explain(
            "Amplitude", [abs(change) <= self.by_amplitude(change) for change in changes]
        )
        times = max(self.level_ratio, 1 / self.level_ratio)
        size = f"{times:,.1f} times {'stronger' if self.level_ratio > 1 else 'weaker'}"
        level = "about as strong" if times < _SAME_LEVEL else size
        return f"{verdict} The vibration was {level} at the second visit: as a rule of thumb, {rule}."


def _could_explain(cause: str, explained: Sequence[bool]) -> str:
    which = "the change" if len(explained) == 1 else "the changes"
    if all(explained):
        return f"{cause} alone might explain {which}."
    if any(explained):
        return (
            f"{cause} alone might explain {sum(explained)} of the {len(explained)} changes, and not the rest."
        )
    return f"{cause} alone is unlikely to explain {which}."


def _peak(modeset: ModeSet) -> float | None:
    in_si = [level.peak for level in modeset.levels if level.peak and level.peak_velocity_m_s is not None]
    return max(in_si, default=None)

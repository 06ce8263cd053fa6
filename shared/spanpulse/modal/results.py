"""What the analysis of a record gives."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING

from spanpulse.display import Tabular, counted, some_of
from spanpulse.modal.candidate import RejectionReason
from spanpulse.modal.mode import Mode, WeakMode
from spanpulse.record import Record

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Rejection:
    """A candidate that is not a mode, and why."""

    frequency_hz: float
    damping_ratio: float
    reason: RejectionReason


@dataclass(frozen=True, eq=False, repr=False)
class Identification(Tabular):
    """Modes, weak modes, tones and rejected candidates by rising frequency, within the band searched.

    ``left_out`` gives the reason for each channel that could not be used. ``set_aside_s`` is the length of
    transients that were passed over because they hid the modes. If there were several ``runs``, each was
    analysed alone, and the other fields are those of the first.
    """

    modes: tuple[Mode, ...]
    tones_hz: tuple[float, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    band_hz: tuple[float, float] = (0.0, math.inf)
    left_out: dict[str, str] = field(default_factory=dict)
    set_aside_s: float = 0.0
    weak_modes: tuple[WeakMode, ...] = ()
    runs: tuple[Run, ...] = ()

    def to_pandas(self) -> pd.DataFrame:
        """A row for each of ``modes``, numbered from 1."""
        import pandas as pd

        names = [each.name for each in fields(Mode)]
        index = pd.RangeIndex(1, len(self.modes) + 1, name="mode")
        return pd.DataFrame([[getattr(mode, name) for name in names] for mode in self.modes], index, names)

    def in_brief(self) -> str:
        frequencies = some_of([f"{mode.frequency_hz:#.4g} Hz" for mode in self.modes])
        runs = f", in the first of {len(self.runs)} runs" if self.runs else ""
        return f"{counted(len(self.modes), 'mode')}{runs}{frequencies and f'; {frequencies}'}"


@dataclass(frozen=True, eq=False)
class Run:
    """One of several runs or set-ups, and what it shows."""

    name: str
    record: Record
    found: Identification

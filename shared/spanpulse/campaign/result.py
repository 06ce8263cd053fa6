"""What a campaign shows: the structure's modes, and how well each set-up fits."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from spanpulse.display import Tabular, counted
from spanpulse.geometry import Dof
from spanpulse.modal import Identification, Mode, Run, summary
from spanpulse.modesets import ModeSet
from spanpulse.shaking import Level

if TYPE_CHECKING:
    import pandas as pd

SETUP_HEADERS = ("Set-up", "Modes found", "Reference MAC", "Frequencies (%)", "Fits")


@dataclass(frozen=True, eq=False)
class SetupFit:
    """``frequencies_hz`` and ``reference_macs`` follow the joined modes, with None where there is none.

    ``reference_mac`` and ``frequency_offset``, a fraction, are medians over the modes. ``misfits`` are the
    reasons why the set-up does not fit, and ``reversed`` its channels that look reversed.
    """

    run: Run
    levels: tuple[Level, ...]
    frequencies_hz: tuple[float | None, ...]
    reference_macs: tuple[float | None, ...]
    reference_mac: float | None
    frequency_offset: float | None
    misfits: tuple[str, ...]
    reversed: tuple[str, ...]

    def cells(self) -> tuple[str, ...]:
        found = sum(hz is not None for hz in self.frequencies_hz)
        return (
            self.run.name,
            f"{found} of {len(self.frequencies_hz)}",
            "–" if self.reference_mac is None else f"{self.reference_mac:.3f}",
            "–" if self.frequency_offset is None else f"{100 * self.frequency_offset:+z.2f}",
            "no" if self.misfits else "check the wiring" if self.reversed else "yes",
        )

    def document(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name not in ("run", "levels")}
        found = summary.as_json(self.run.record, self.run.found)
        return {"name": self.run.name, "fits": not self.misfits, **own, **found} | {
            "levels": [asdict(level) for level in self.levels]
        }


@dataclass(frozen=True, eq=False, repr=False)
class Campaign(Tabular):
    """``warnings`` are what the engineer should check, and ``notes`` what is merely worth knowing."""

    modeset: ModeSet
    setups: tuple[SetupFit, ...]
    notes: tuple[str, ...]

    @property
    def modes(self) -> tuple[Mode, ...]:
        return self.modeset.modes

    @property
    def dofs(self) -> tuple[Dof, ...]:
        return self.modeset.dofs

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.modeset.warnings

    def in_brief(self) -> str:
        sizes = f"{counted(len(self.modes), 'mode')} from {counted(len(self.setups), 'set-up')}"
        return f"{sizes}, with {counted(len(self.warnings), 'warning')}"

    def to_pandas(self) -> pd.DataFrame:
        return Identification(self.modes).to_pandas()

    def document(self) -> dict[str, Any]:
        return self.modeset.document() | {
            "tones_hz": sorted(tone for setup in self.setups for tone in setup.run.found.tones_hz),
            "setups": [setup.document() for setup in self.setups],
            "notes": list(self.notes),
        }

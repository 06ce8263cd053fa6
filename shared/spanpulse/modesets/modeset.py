"""The modes of a structure at one time, with all that is needed to draw, export and compare them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from spanpulse.geometry import Dof, Geometry
from spanpulse.modal import Identification, Mode, WeakMode, summary
from spanpulse.record import Record
from spanpulse.shaking import Level, vibration_levels

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class ModeSet:
    """``channels``, ``units``, and ``dofs`` and ``levels`` where there are any, follow the shapes' entries.

    ``labels`` are a person's names for modes, and ``decisions`` say in sentences what a person changed.
    ``warnings`` say what should be checked in the measurement.
    """

    name: str
    modes: tuple[Mode, ...]
    channels: tuple[str, ...]
    units: tuple[str, ...] = ()
    weak_modes: tuple[WeakMode, ...] = ()
    dofs: tuple[Dof, ...] = ()
    geometry: Geometry | None = None
    levels: tuple[Level, ...] = ()
    start_s: float | None = None
    band_hz: tuple[float, float] | None = None
    labels: Mapping[Mode, str] = field(default_factory=dict)
    decisions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, record: Record, found: Identification) -> ModeSet:
        return cls(
            name,
            found.modes,
            record.channels,
            record.units,
            found.weak_modes,
            levels=vibration_levels(record),
            start_s=record.start_s,
            band_hz=found.band_hz,
        )

    def within(self, band_hz: tuple[float, float]) -> ModeSet:
        low_hz, high_hz = band_hz
        lowest_hz, highest_hz = self.band_hz or band_hz
        return replace(
            self,
            modes=tuple(mode for mode in self.modes if low_hz <= mode.frequency_hz <= high_hz),
            weak_modes=tuple(mode for mode in self.weak_modes if low_hz <= mode.frequency_hz <= high_hz),
            band_hz=(max(low_hz, lowest_hz), min(high_hz, highest_hz)),
        )

    def title(self, mode: Mode) -> str:
        """Such as "Mode 2, 3.4 Hz: first torsion"."""
        title = f"Mode {self.modes.index(mode) + 1}, {mode.frequency_hz:.4g} Hz"
        return f"{title}: {self.labels[mode]}" if mode in self.labels else title

    def table(self) -> tuple[Sequence[str], list[tuple[str, ...]]]:
        """The headers and rows of the table of modes."""
        rows = summary.mode_rows(Identification(self.modes))
        if not self.labels:
            return summary.MODE_HEADERS, rows
        labels = (self.labels.get(mode, "") for mode in self.modes)
        return (*summary.MODE_HEADERS, "Label"), [
            (*row, label) for row, label in zip(rows, labels, strict=True)
        ]

    def document(self) -> dict[str, Any]:
        """As JSON, from which ``saved.read_saved`` makes it again."""
        document: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "start_s": self.start_s,
            "band_hz": self.band_hz and list(self.band_hz),
            "channels": list(self.channels),
            "units": list(self.units),
            "modes": [
                summary.mode_as_json(mode) | {"label": self.labels.get(mode, "")} for mode in self.modes
            ],
            "weak_modes": [summary.mode_as_json(mode) for mode in self.weak_modes],
            "levels": [asdict(level) for level in self.levels],
            "decisions": list(self.decisions),
            "warnings": list(self.warnings),
        }
        if self.geometry:
            document["dofs"] = [{"node": dof.node, "direction": list(dof.direction)} for dof in self.dofs]
            document["nodes"] = {name: list(point) for name, point in self.geometry.nodes.items()}
            document["lines"] = [list(line) for line in self.geometry.lines]
        return document

"""Reading modes that were saved: as ``identify`` prints or exports them, or as a colleague sends them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, model_validator

from spanpulse.columns import STD, mode_name
from spanpulse.errors import InputError
from spanpulse.geometry import Dof, Geometry
from spanpulse.modal import Mode, WeakMode
from spanpulse.modesets.export import IMAGINARY, MODE_COLUMNS, REAL, UFF_SUFFIXES
from spanpulse.modesets.modeset import FORMAT_VERSION, ModeSet
from spanpulse.settings.geometry import Direction, Vector
from spanpulse.settings.validation import validated
from spanpulse.shaking import Level
from spanpulse.table import Table
from spanpulse.textfile import decode, read_text

_HEAD_BYTES = 4096

Kind = TypeVar("Kind", bound=Mode)


class _SavedMode(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    frequency_hz: PositiveFloat
    frequency_std_hz: NonNegativeFloat = 0.0
    damping_ratio: NonNegativeFloat = 0.0
    damping_ratio_std: NonNegativeFloat = 0.0
    signal_to_noise: float = 0.0
    significance: float = 0.0
    stability: float = 0.0
    shape_real: list[float | None] = []
    shape_imag: list[float | None] = []
    label: str = ""
    reason: str = ""

    def mode(self, kind: type[Kind], **more: Any) -> Kind:
        real = np.array(self.shape_real, float)
        shape = real + 1j * (np.array(self.shape_imag, float) if self.shape_imag else 0)
        return kind(
            **self.model_dump(exclude={"shape_real", "shape_imag", "label", "reason"}), shape=shape, **more
        )


class _SavedDof(BaseModel):
    node: str
    direction: Direction


class _Saved(BaseModel):
    name: str = ""
    modes: list[_SavedMode]
    weak_modes: list[_SavedMode] = []
    channels: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    dofs: list[_SavedDof] = []
    nodes: dict[str, Vector] = {}
    lines: tuple[tuple[str, str], ...] = ()
    levels: tuple[Level, ...] = ()
    start_s: float | None = None
    band_hz: tuple[float, float] | None = None
    decisions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> _Saved:
        modes = [*self.modes, *self.weak_modes]
        optional = [self.dofs, self.levels, *(mode.shape_imag for mode in modes)]
        sizes = {len(mode.shape_real) for mode in modes} | {len(entries) for entries in optional if entries}
        if sizes - {len(self.channels)}:
            raise ValueError("Each shape, and 'dofs' and 'levels', must have an entry for each of 'channels'")
        named = {dof.node for dof in self.dofs} | {node for line in self.lines for node in line}
        if self.nodes and (unknown := named - self.nodes.keys()):
            raise ValueError(f"Node {min(unknown)!r} is not among the nodes")
        return self

    def modeset(self, name: str) -> ModeSet:
        labels = {saved.mode(Mode): saved.label for saved in self.modes}
        return ModeSet(
            f"{name}, {self.name}" if self.name else name,
            tuple(sorted(labels, key=lambda mode: mode.frequency_hz)),
            self.channels,
            self.units,
            tuple(saved.mode(WeakMode, reason=saved.reason) for saved in self.weak_modes),
            tuple(Dof(dof.node, dof.direction) for dof in self.dofs),
            Geometry(self.nodes, self.lines) if self.nodes and self.dofs else None,
            self.levels,
            self.start_s,
            self.band_hz,
            {mode: label for mode, label in labels.items() if label},
            self.decisions,
            self.warnings,
        )


def read_saved(path: Path | str) -> list[ModeSet]:
    """The modes of each run in the file; none if it is another kind of file, such as a record."""
    path = Path(path)
    suffix = path.suffix.lower() if path.is_file() else ""
    if suffix in UFF_SUFFIXES:
        from spanpulse.modesets.uff import read_uff

        return list(filter(None, [read_uff(path)]))
    documents = (
        _json_documents(path) if suffix == ".json" else _csv_documents(path) if suffix == ".csv" else []
    )
    return [validated(_Saved, document, str(path)).modeset(path.name) for document in documents]


def as_table(modeset: ModeSet) -> Table:
    """One row, with the columns that ``track`` would give these modes."""
    columns = {}
    for number, mode in enumerate(modeset.modes, start=1):
        columns[mode_name(number)] = np.array([mode.frequency_hz])
        columns[mode_name(number) + STD] = np.array([mode.frequency_std_hz or np.nan])
    return Table(np.array([modeset.start_s or 0.0]), columns)


def _json_documents(path: Path) -> list[dict[str, Any]]:
    text = read_text(path)
    if '"modes"' not in text:
        return []
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(document, dict):
        return []
    if isinstance(version := document.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this Spanpulse reads {FORMAT_VERSION}; upgrade it."
        )
    return document["runs"] if isinstance(document.get("runs"), list) and document["runs"] else [document]


def _csv_documents(path: Path) -> list[dict[str, Any]]:
    """Saved modes have the columns ``mode`` and ``frequency_hz``; a history would repeat its modes."""
    from spanpulse.readers import read_columns

    with path.open("rb") as stream:
        head = decode(stream.read(_HEAD_BYTES)).lower()
    if not ("frequency_hz" in head and "mode" in head):
        return []
    columns = {_heading(name): values.tolist() for name, values in read_columns(path).items()}
    if not {"mode", "frequency_hz"} <= columns.keys() or len(set(columns["mode"])) < len(columns["mode"]):
        return []
    channels = [name.removeprefix(REAL) for name in columns if name.startswith(REAL)]
    rows = (
        dict(zip(columns, map(_known, cells), strict=True)) for cells in zip(*columns.values(), strict=True)
    )
    return [{"modes": [_mode_in(row, channels) for row in rows], "channels": channels}]


def _mode_in(row: dict[str, Any], channels: list[str]) -> dict[str, Any]:
    return {name: row[name] for name in MODE_COLUMNS if row.get(name) is not None} | {
        "label": str(row.get("label") or ""),
        "shape_real": [row[REAL + name] for name in channels],
        "shape_imag": [row.get(IMAGINARY + name, 0.0) for name in channels],
    }


def _heading(name: str) -> str:
    """In small letters, but for a channel's name."""
    kind, colon, channel = name.partition(":")
    return kind.lower() + colon + channel


def _known(cell: Any) -> Any:
    return cell if cell == cell else None

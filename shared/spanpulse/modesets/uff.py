"""Modes in the Universal File Format: nodes (dataset 15), trace lines (82) and real normal modes (55)."""

import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from spanpulse.errors import InputError
from spanpulse.files import replacing
from spanpulse.geometry import Dof, Geometry
from spanpulse.modal import Mode, normalised, real_shape
from spanpulse.modesets.modeset import ModeSet
from spanpulse.settings.geometry import node_name, unit_vector

_LINES_A_TRACE = 80  # the format allows a trace 250 entries
_ERRORS = "Standard deviations of frequency and damping:"
_NORMAL_MODE, _TRANSLATIONS, _DISPLACEMENT = 2, 2, 8


def write_uff(modeset: ModeSet, path: Path) -> None:
    """Shapes are in global x, y and z, at the measured nodes.

    With no geometry, each channel is a node in a row.
    """
    geometry, dofs = (modeset.geometry, modeset.dofs) if modeset.geometry else _row_of(len(modeset.channels))
    numbers = _node_numbers(list(geometry.nodes))
    x, y, z = geometry.points.T
    sets = [{"type": 15, "node_nums": np.array(list(numbers.values())), "x": x, "y": y, "z": z}]
    sets += _traces(geometry, numbers)
    for number, mode in enumerate(modeset.modes, start=1):
        motions = geometry.motions(dofs, real_shape(mode.shape).astype(complex)).real
        measured = np.isfinite(motions[:, 0])
        sets.append(
            {
                "type": 55,
                "id1": _line(modeset.title(mode)),
                "id2": _line(modeset.name),
                "id3": f"{_ERRORS} {mode.frequency_std_hz:.5e} {mode.damping_ratio_std:.5e}",
                "id4": "Operational mode shape, not scaled to a modal mass",
                "analysis_type": _NORMAL_MODE,
                "data_ch": _TRANSLATIONS,
                "spec_data_type": _DISPLACEMENT,
                "load_case": 1,
                "mode_n": number,
                "freq": mode.frequency_hz,
                "modal_damp_vis": mode.damping_ratio,
                "node_nums": np.array(list(numbers.values()))[measured],
                **dict(zip(("r1", "r2", "r3"), motions[measured].T, strict=True)),
            }
        )
    with replacing(path) as temporary:
        pyuff.UFF(str(temporary)).write_sets(sets, mode="overwrite")


def read_uff(path: Path) -> ModeSet | None:
    """None unless the file holds normal modes. Entries that are zero in every mode were not measured."""
    try:
        file = pyuff.UFF(str(path))
        kinds = list(file.get_set_types())
        if 55 not in kinds:
            return None
        sets = [file.read_sets(index) for index, kind in enumerate(kinds) if kind in (15, 2411, 82, 55)]
    except Exception as error:  # pyuff raises nothing more particular
        raise InputError(f"{path} cannot be read as UFF: {error}.") from error
    shapes = [one for one in sets if one["type"] == 55 and one.get("freq", 0) > 0 and "mode_n" in one]
    values = [dict(_entries(one)) for one in shapes]
    dofs = tuple(dict.fromkeys(dof for entries in values for dof, value in entries.items() if value))
    if not dofs:
        return None
    modes = [
        _mode(one, [entries.get(dof, np.nan) for dof in dofs])
        for one, entries in zip(shapes, values, strict=True)
    ]
    geometry = _geometry(sets)
    return ModeSet(
        path.name,
        tuple(sorted(modes, key=lambda mode: mode.frequency_hz)),
        tuple(dof.name for dof in dofs),
        dofs=dofs,
        geometry=geometry if all(dof.node in geometry.nodes for dof in dofs) else None,
    )


def _row_of(count: int) -> tuple[Geometry, tuple[Dof, ...]]:
    names = [str(number) for number in range(1, count + 1)]
    nodes = {name: (float(name), 0.0, 0.0) for name in names}
    return Geometry(nodes, tuple(itertools.pairwise(names))), tuple(Dof(n, unit_vector("z")) for n in names)


def _node_numbers(names: Sequence[str]) -> dict[str, int]:
    """The nodes' own numbers if all have one, and else their places in the list."""
    if all(name.isascii() and name.isdigit() and 0 < int(name) < 10**9 for name in names):
        return {name: int(name) for name in names}
    return {name: number for number, name in enumerate(names, start=1)}


def _traces(geometry: Geometry, numbers: dict[str, int]) -> Iterator[dict[str, Any]]:
    """In a trace, 0 lifts the pen."""
    for trace, first in enumerate(range(0, len(geometry.lines), _LINES_A_TRACE), start=1):
        lines = geometry.lines[first : first + _LINES_A_TRACE]
        entries = [entry for start, end in lines for entry in (numbers[start], numbers[end], 0)]
        yield {"type": 82, "trace_num": trace, "nodes": np.array(entries[:-1])}


def _line(text: str) -> str:
    """One line of a header: 80 plain characters, which cannot pass for the "-1" that ends a dataset."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return " ".join(plain.split())[:80] or "NONE"


def _entries(dataset: dict[str, Any]) -> Iterator[tuple[Dof, complex]]:
    for axis, key in zip("xyz", ("r1", "r2", "r3"), strict=True):
        for node, value in zip(dataset["node_nums"], dataset[key], strict=True):
            yield Dof(node_name(node), unit_vector(axis)), complex(value)


def _mode(dataset: dict[str, Any], shape: list[complex]) -> Mode:
    note = dataset["id3"]
    hz_std, damping_std = (
        map(float, note.removeprefix(_ERRORS).split()) if note.startswith(_ERRORS) else (0.0, 0.0)
    )
    return Mode(dataset["freq"], hz_std, dataset["modal_damp_vis"], damping_std, normalised(shape))


def _geometry(sets: list[dict[str, Any]]) -> Geometry:
    nodes = {
        node_name(number): (float(x), float(y), float(z))
        for one in sets
        if one["type"] in (15, 2411)
        for number, x, y, z in zip(one["node_nums"], one["x"], one["y"], one["z"], strict=True)
    }
    traces = [[node_name(entry) for entry in one["nodes"]] for one in sets if one["type"] == 82]
    lines = [line for trace in traces for line in itertools.pairwise(trace)]
    return Geometry(nodes, tuple(line for line in lines if set(line) <= nodes.keys()))

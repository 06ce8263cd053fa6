"""Reading nodes and lines, from the tables of a TOML file or from the files that it names."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

from spanpulse.errors import InputError
from spanpulse.geometry.structure import Geometry
from spanpulse.settings.geometry import FrameSettings, PlacedChannel, Vector, node_name
from spanpulse.textfile import read_text

_AXES = ("x", "y", "z")
_WORKBOOKS = (".xlsx", ".xls", ".ods")
_LINE_ENDS = ("from", "to", "start", "end")
_LINE_NUMBERS = ("line", "id", "no", "number", "element", "member")


def read_geometry(settings: FrameSettings, path: Path) -> Geometry:
    """``path`` is the file that holds the settings."""
    nodes = _nodes(settings.nodes, path)
    return Geometry(nodes, tuple(dict.fromkeys(_lines(settings.lines, nodes, path))))


def geometry_files(settings: FrameSettings, path: Path) -> list[Path]:
    return [path.parent / given for given in (settings.nodes, settings.lines) if isinstance(given, str)]


def check_channels(channels: Sequence[PlacedChannel], geometry: Geometry, where: str) -> None:
    names = [channel.name for channel in channels]
    for channel in channels:
        if channel.node not in geometry.nodes:
            raise InputError(
                f"{where}: channel {channel.name!r} is on node {channel.node!r}, which is not among "
                "the nodes."
            )
        if names.count(channel.name) > 1:
            raise InputError(f"{where}: channel {channel.name!r} is listed twice.")


def _nodes(given: Any, path: Path) -> dict[str, Vector]:
    if isinstance(given, str):
        path = path.parent / given
        rows = _node_rows(path)
    elif isinstance(given, dict):
        rows = [[name, *_coordinates(place)] for name, place in given.items()]
    elif isinstance(given, list):
        rows = [[row.get("node", ""), *_coordinates(row)] if isinstance(row, dict) else row for row in given]
    else:
        rows = []
    nodes: dict[str, Vector] = {}
    for row in rows:
        name, point = _node(row, path)
        if nodes.setdefault(name, point) != point:
            raise InputError(f"{path}: node {name!r} is given twice, in different places.")
    if not nodes:
        raise InputError(f"{path} has no nodes. Name a file with the columns node,x,y,z, or give a table.")
    return nodes


def _coordinates(place: Any) -> list[Any]:
    if isinstance(place, dict):
        return [place.get(axis, 0.0) for axis in _AXES]
    return place if isinstance(place, list) else [place]


def _node(row: Any, path: Path) -> tuple[str, Vector]:
    """Coordinates that are left off the end are zero."""
    name, *point = row if isinstance(row, list) and row else [row]
    are_numbers = all(isinstance(part, int | float) and math.isfinite(part) for part in point)
    if not (are_numbers and 1 <= len(point) <= 3 and _is_filled(name)):
        raise InputError(f"{path}: node {node_name(name)!r} needs a name and its x, y and z, not {point}.")
    x, y, z = (*map(float, point), 0.0, 0.0)[:3]
    return node_name(name), (x, y, z)


def _node_rows(path: Path) -> list[list[Any]]:
    """By the headings x, y and z, in any order; or else a name and then the coordinates."""
    columns = _columns(path)
    headings = {name.lower().split("_")[0]: name for name in columns}
    if axes := {axis: columns.pop(headings[axis]) for axis in _AXES if axis in headings}:
        count = len(next(iter(axes.values())))
        names = next(iter(columns.values()), list(range(1, count + 1)))
        columns = {"node": names, **{axis: axes.get(axis, [0.0] * count) for axis in _AXES}}
    rows = zip(*list(columns.values())[:4], strict=True)
    return [list(row) for row in rows if any(map(_is_filled, row))]


def _lines(given: Any, nodes: dict[str, Vector], path: Path) -> Iterable[tuple[str, str]]:
    """Each row is a chain of two nodes or more."""
    if isinstance(given, str):
        path = path.parent / given
        chains = _line_rows(path, nodes)
    else:
        rows = list(given.values()) if isinstance(given, dict) else given or []
        chains = [list(row.values()) if isinstance(row, dict) else row for row in _coordinates(rows)]
    for chain in chains:
        if not isinstance(chain, list) or len(chain) < 2:
            raise InputError(f'{path}: a line joins two nodes or more, as ["1", "2"] does; {chain} does not.')
        names = [node_name(cell) for cell in chain]
        if unknown := [name for name in names if name not in nodes]:
            raise InputError(f"{path}: a line runs to node {unknown[0]!r}, which is not among the nodes.")
        yield from ((start, end) for start, end in pairwise(names) if start != end)


def _line_rows(path: Path, nodes: dict[str, Vector]) -> list[list[Any]]:
    """Rows may differ in length, so a text file is no table.

    Headings are the first rows that name no node.
    """
    if path.suffix.lower() in _WORKBOOKS:
        columns = _columns(path)
        rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
    else:
        text = read_text(path)
        separator = "[,;\t]" if re.search("[,;\t]", text) else " +"
        rows = [[cell.strip().strip('"') for cell in re.split(separator, line)] for line in text.splitlines()]
    rows = [row for row in rows if any(map(_is_filled, row))]
    headings = list(takewhile(lambda row: not any(node_name(cell) in nodes for cell in row), rows))
    names = [str(cell).lower() for row in headings[-1:] for cell in row]
    chosen = [index for index, name in enumerate(names) if name in _LINE_ENDS]
    if len(chosen) != 2:
        is_numbered = len(names) > 2 and names[0] in _LINE_NUMBERS
        chosen = list(range(is_numbered, max(map(len, rows), default=0)))
    return [
        [row[i] for i in chosen if i < len(row) and _is_filled(row[i])]
        for row in rows[len(headings) :] or rows[-1:]
    ]


def _columns(path: Path) -> dict[str, list[Any]]:
    from spanpulse.readers import read_columns

    return {name: values.tolist() for name, values in read_columns(path).items()}


def _is_filled(cell: Any) -> bool:
    return cell == cell and cell not in ("", None)

"""The structure as a small SVG picture: at rest with places marked, or deflected in a mode.

It needs no script.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from spanpulse.arrays import Complexes, Floats
from spanpulse.errors import InputError
from spanpulse.geometry import Geometry, SensorLayout
from spanpulse.settings.site import Site
from spanpulse_cloud.pages.palette import COLOURS, GREY, INK, STATE_COLOURS

log = logging.getLogger(__name__)

_WIDTH, _MARGIN, _TALLEST, _LOWEST = 480, 34, 360, 170  # pixels
_SWING = 0.12  # the largest motion, as a share of the structure's size
_AZIMUTH, _ELEVATION = np.radians(28), np.radians(22)
_MOST_NAMED_NODES = 60
_LONGEST_LABEL = 28


@dataclass(frozen=True, eq=False)
class _Camera:
    """A parallel projection, from above and to one side, that fits the points however they swing."""

    azimuth: float
    centre: Floats
    scale: float
    height: int

    @classmethod
    def of(cls, points: Floats, swings: Sequence[Floats] = ()) -> _Camera:
        extents = np.ptp(points, axis=0)
        azimuth = _AZIMUTH + np.pi / 2 * (extents[1] > 1.5 * extents[0])  # the long side lies across the page
        centre = points.min(axis=0) + extents / 2
        reached = np.vstack([points, *(points + side * swing for swing in swings for side in (-1, 1))])
        across, up = np.maximum(2 * np.abs((reached - centre) @ _axes(azimuth).T).max(axis=0), 1e-9)
        scale = min((_WIDTH - 2 * _MARGIN) / across, (_TALLEST - 2 * _MARGIN) / up)
        return cls(azimuth, centre, scale, int(max(up * scale + 2 * _MARGIN, _LOWEST)))

    def project(self, points: Floats) -> Floats:
        return (points - self.centre) @ _axes(self.azimuth).T * self.scale + (_WIDTH / 2, self.height / 2)


def where_to_look(site: Site, channels: Sequence[str]) -> Markup | None:
    """The site's structure with these channels marked; None if none of them has a place on it."""
    try:
        layout = SensorLayout.of_site(site)
    except InputError as error:  # a faulty drawing must not keep an incident from being shown
        log.warning("The structure cannot be drawn. %s", error)
        return None
    return marked_channels(layout, channels)


def marked_channels(layout: SensorLayout, channels: Sequence[str]) -> Markup | None:
    nodes = {channel: node for channel in channels if (node := layout.node_of(channel))}
    return structure_picture(layout.geometry, nodes) if nodes and len(layout.geometry.nodes) > 1 else None


def structure_picture(geometry: Geometry, marked: Mapping[str, str] | None = None) -> Markup:
    """At rest.

    ``marked`` gives a node for each label, the most important first.
    """
    view = _Camera.of(geometry.points)
    places = dict(zip(geometry.nodes, view.project(geometry.points), strict=True))
    parts = [_lines(geometry.lines, places, GREY, 1.5), _dots(places.values(), INK, 5)]
    labels: dict[str, list[str]] = {}
    for label, node in (marked or {}).items():
        labels.setdefault(node, []).append(label)
    for rank, (node, names) in enumerate(labels.items()):
        (x, y), colour = places[node], STATE_COLOURS["alarm"]
        ring = Markup('<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="none" stroke="{}" stroke-width="3"/>')
        parts += [ring.format(x, y, 9 if rank else 12, colour)]
        parts += [_text(x, y + (26 if rank % 2 else -17), ", ".join(names), colour, 16)]
    if not (marked and geometry.lines) and len(places) <= _MOST_NAMED_NODES:
        parts += [_text(x + 3, y - 6, node, INK, 12) for node, (x, y) in places.items() if node not in labels]
    description = f"The structure, marked at {', '.join(marked)}" if marked else "The structure's nodes"
    return _svg(view, parts, description)


def shape_picture(geometry: Geometry, motions: Complexes, earlier: Complexes | None = None) -> Markup:
    """At full swing, over the structure at rest; a page's script sets it moving.

    ``motions`` are by node, with NaN where nothing was measured; lines to such a node are dashed. An
    ``earlier`` shape on the same scale is drawn too.
    """
    points, shapes = geometry.points, [motions] if earlier is None else [earlier, motions]
    largest = max(np.linalg.norm(np.nan_to_num(shape), axis=1).max() for shape in shapes) or 1.0
    gain = _SWING * (np.linalg.norm(np.ptp(points, axis=0)) or 1.0) / largest
    swings = [gain * geometry.interpolated(shape) for shape in shapes]
    view = _Camera.of(points, [swing.real for swing in swings])
    rest = dict(zip(geometry.nodes, view.project(points), strict=True))
    parts = [_lines(geometry.lines, rest, "#c5ccd3", 1), _dots(rest.values(), GREY, 3)]
    rows = {node: row for row, node in enumerate(geometry.nodes)}
    layers = []
    for shape, swing, colour in zip(shapes, swings, COLOURS, strict=False):
        places = dict(zip(geometry.nodes, view.project(points + swing.real), strict=True))
        measured = [node for node, row in rows.items() if np.isfinite(shape[row, 0])]
        known = [len(set(line).intersection(measured)) for line in geometry.lines]
        firm, loose = (
            [line for line, n in zip(geometry.lines, known, strict=True) if (n == 2) == both]
            for both in (True, False)
        )
        arrows = " ".join(_segment(rest[node], places[node]) for node in measured)
        parts += [
            _path(arrows, colour, 0.7),
            _lines(loose, places, colour, 1, dash="4 4"),
            _lines(firm, places, colour, 2.2),
            _dots((places[node] for node in measured), colour, 7),
        ]
        layers.append(
            {
                "real": np.round(swing.real * view.scale, 1).tolist(),
                "imaginary": np.round(swing.imag * view.scale, 1).tolist(),
                "measured": [rows[node] for node in measured],
                "loose": [[rows[node] for node in line] for line in loose],
                "firm": [[rows[node] for node in line] for line in firm],
            }
        )
    model = {
        "points": np.round((points - view.centre) * view.scale, 1).tolist(),
        "lines": [[rows[node] for node in line] for line in geometry.lines],
        "layers": layers,
        "azimuth": view.azimuth,
        "elevation": _ELEVATION,
    }
    return _svg(view, parts, "A mode's shape on the structure", json.dumps(model, separators=(",", ":")))


def _axes(azimuth: float) -> Floats:
    """The page's right and down, in the structure's coordinates. ``structure.js`` has the same."""
    cos, sin, tilt = np.cos(azimuth), np.sin(azimuth), np.sin(_ELEVATION)
    return np.array([[cos, sin, 0], [sin * tilt, -cos * tilt, -np.cos(_ELEVATION)]])


def _svg(view: _Camera, parts: Iterable[Markup], description: str, model: str = "") -> Markup:
    origin = np.array([24, view.height - 18])
    ends = origin + 20 * _axes(view.azimuth).T
    triad = [_path(" ".join(_segment(origin, end) for end in ends), GREY, 1)]
    tips = origin + 1.3 * (ends - origin)
    triad += [_text(x, y + 3, axis, GREY, 11) for axis, (x, y) in zip("xyz", tips, strict=True)]
    return Markup(
        '<svg xmlns="http://www.w3.org/2000/svg" class="structure" viewBox="0 0 {} {}" '
        'role="img" aria-label="{}"{}><g>{}</g><g>{}</g></svg>'
    ).format(
        _WIDTH,
        view.height,
        description,
        Markup(' data-model="{}"').format(model) if model else "",
        Markup().join(parts),
        Markup().join(triad),
    )


def _lines(
    lines: Iterable[tuple[str, str]],
    places: Mapping[str, Floats],
    colour: str,
    width: float,
    dash: str = "none",
) -> Markup:
    return _path(" ".join(_segment(places[start], places[end]) for start, end in lines), colour, width, dash)


def _dots(places: Iterable[Floats], colour: str, size: float) -> Markup:
    return _path(" ".join(_segment(place, place) for place in places), colour, size)


def _segment(start: Floats, end: Floats) -> str:
    return f"M{start[0]:.1f} {start[1]:.1f}L{end[0]:.1f} {end[1]:.1f}"


def _path(course: str, colour: str, width: float, dash: str = "none") -> Markup:
    return Markup(
        '<path d="{}" stroke="{}" stroke-width="{}" stroke-dasharray="{}" '
        'stroke-linecap="round" fill="none"/>'
    ).format(course, colour, width, dash)


def _text(x: float, y: float, text: str, colour: str, size: int) -> Markup:
    """Centred on x, but kept inside the picture."""
    text = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
    half_width = 0.3 * size * len(text)
    return Markup(
        '<text x="{:.1f}" y="{:.1f}" fill="{}" font-size="{}" font-family="sans-serif" text-anchor="middle" '
        'stroke="white" stroke-width="3" paint-order="stroke">{}</text>'
    ).format(np.clip(x, half_width, _WIDTH - half_width), y, colour, size, text)

"""Mode shapes: on the structure if there is a geometry, else along the sensors' positions, else by name."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from plotly.graph_objects import Figure

from spanpulse.arrays import Floats
from spanpulse.geometry import SensorLayout
from spanpulse.modesets import ModeSet
from spanpulse_cloud.pages.figures import SYMBOLS, new_figure, plain
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.palette import COLOURS
from spanpulse_cloud.pages.structure import shape_picture, structure_picture

MOST_SHAPES = 24
HOW_TO_READ = (
    "Each shape is exaggerated, over the structure at rest. Dots are measured, in the directions of their "
    "sensors only; dashed lines are interpolated. On a screen the shapes move: drag one to turn them, and "
    "click to pause."
)

_AMPLITUDE = "Amplitude (relative)"


def add_shapes(page: Page, modeset: ModeSet, layout: SensorLayout | None = None) -> None:
    page.heading("Shapes")
    if len(modeset.channels) < 2:
        page.text("One channel shows no shape.")
        return
    if len(modeset.modes) > MOST_SHAPES:
        page.text(f"The first {MOST_SHAPES} are drawn; the JSON output has them all.")
    if geometry := modeset.geometry:
        page.text(HOW_TO_READ)
        page.picture(structure_picture(geometry), "The nodes", half=True)
    elif len(set(modeset.units)) > 1:
        page.text("The channels have different units, so only those of one unit can be compared.")
    for mode in modeset.modes[:MOST_SHAPES]:
        if geometry:
            picture = shape_picture(geometry, geometry.motions(modeset.dofs, mode.shape))
            page.picture(picture, modeset.title(mode), half=True)
        else:
            parts = {"Real": mode.shape_real, "Imaginary": mode.shape_imag}
            page.figure(shape_figure(modeset.channels, parts, layout), modeset.title(mode), half=True)


def shape_figure(channels: Sequence[str], series: dict[str, Floats], layout: SensorLayout | None) -> Figure:
    """No line joins the points, since nothing says which channels lie in a row."""
    names = [plain(name) for name in channels]
    if along := _positions(channels, layout):
        figure, x = new_figure(f"Position along {along[0]}", _AMPLITUDE, height=270), along[1]
        for (label, values), colour, symbol in zip(series.items(), cycle(COLOURS), cycle(SYMBOLS)):
            marker = {"color": colour, "symbol": symbol, "size": 9 if symbol == SYMBOLS[0] else 5}
            figure.add_scatter(x=x, y=values, hovertext=names, mode="markers", marker=marker, name=label)
    else:
        figure = new_figure("Channel", _AMPLITUDE, height=290).update_xaxes(type="category")
        for label, values in series.items():
            figure.add_bar(x=names, y=values, name=label)
    return figure.update_yaxes(range=np.array([-1.1, 1.1]) * max(np.nanmax(np.abs(list(series.values()))), 1))


def _positions(channels: Sequence[str], layout: SensorLayout | None) -> tuple[str, Floats] | None:
    """The axis along which the channels spread most, and their places on it; None unless all have a place."""
    nodes = [node for channel in channels if layout and (node := layout.node_of(channel))]
    if not layout or len(nodes) < len(channels) or len(set(nodes)) < 2:
        return None
    points = np.array([layout.geometry.nodes[node] for node in nodes])
    axis = int(np.argmax(np.ptp(points, axis=0)))
    return "xyz"[axis], points[:, axis]

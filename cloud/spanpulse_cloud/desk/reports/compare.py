"""The report on two visits."""

import numpy as np
from plotly.graph_objects import Figure

from spanpulse.comparison import PAIR_HEADERS, Comparison, Pair
from spanpulse.geometry import SensorLayout
from spanpulse.modesets import ModeSet
from spanpulse.times import readable
from spanpulse_cloud.desk.reports.shapes import HOW_TO_READ, MOST_SHAPES, shape_figure
from spanpulse_cloud.pages.figures import new_figure
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.structure import marked_channels, shape_picture, structure_picture

_BEFORE_AXIS = "Frequency before (Hz)"


def comparison_page(comparison: Comparison, layout: SensorLayout | None = None) -> Page:
    page = Page("Before and after")
    page.facts({"Before": _described(comparison.before), "After": _described(comparison.after)})
    page.verdict(_state(comparison), comparison.headline)
    if comparison.pairs:
        page.table(PAIR_HEADERS, comparison.rows())
    for sentence in comparison.findings():
        page.text(sentence)
    if explanations := comparison.explanations():
        page.heading("What else could explain it")
        for sentence in explanations:
            page.text(sentence)
    if comparison.pairs:
        _add_changes(page, comparison.pairs)
    if pairs := [pair for pair in comparison.pairs if pair.mac is not None]:
        _add_shapes(page, comparison, pairs[:MOST_SHAPES], layout)
    return page


def _described(modeset: ModeSet) -> str:
    return modeset.name if modeset.start_s is None else f"{modeset.name}, {readable(modeset.start_s)}"


def _state(comparison: Comparison) -> str:
    """Red is for a change that neither weather nor amplitude is likely to explain; amber for another."""
    if comparison.is_beyond_conditions:
        return "alarm"
    if comparison.has_changed:
        return "instrument"
    return "normal" if comparison.is_conclusive else "unverified"


def _add_changes(page: Page, pairs: tuple[Pair, ...]) -> None:
    page.heading("Frequency and damping")
    frequency = _changes_figure(pairs, "Change of frequency (%)", [(p.change, p.change_std) for p in pairs])
    page.figure(
        frequency, "The bars reach 1.96 σ each way: 95 % intervals. Open marks are doubtful pairs.", half=True
    )
    damping = [(pair.damping_change, pair.damping_change_std) for pair in pairs]
    page.figure(
        _changes_figure(pairs, "Change of damping (% of critical)", damping),
        "Damping grows with amplitude, and is known far less well.",
        half=True,
    )


def _changes_figure(pairs: tuple[Pair, ...], title: str, changes: list[tuple[float, float]]) -> Figure:
    values, stds = 100 * np.transpose(changes)
    figure = new_figure(_BEFORE_AXIS, title).add_scatter(
        x=[pair.before.frequency_hz for pair in pairs],
        y=values,
        error_y={"array": 1.96 * stds, "thickness": 1},
        marker={"symbol": ["circle-open" if pair.is_doubtful else "circle" for pair in pairs], "size": 8},
        mode="markers",
    )
    return figure.update_xaxes(rangemode="tozero").update_yaxes(rangemode="tozero", zerolinewidth=2)


def _add_shapes(page: Page, comparison: Comparison, pairs: list[Pair], layout: SensorLayout | None) -> None:
    page.heading("Shapes")
    entries = comparison.entries
    placed, rows = (
        (comparison.before, entries.before)
        if comparison.before.geometry
        else (comparison.after, entries.after)
    )
    geometry, dofs = placed.geometry, [placed.dofs[row] for row in rows if placed.dofs]
    if geometry:
        page.text(f"Blue is before, and orange is after. {HOW_TO_READ}")
    if places := comparison.places:
        nodes = {name: dofs[entries.names.index(name)].node for name in places if geometry}
        picture = (
            structure_picture(geometry, nodes) if geometry else layout and marked_channels(layout, places)
        )
        if picture:
            page.picture(picture, "Where the shapes changed most", half=True)
    for pair in pairs:
        before, after = pair.shapes()
        caption = f"{pair.before.frequency_hz:.4g} to {pair.after.frequency_hz:.4g} Hz, MAC {pair.mac:.3f}"
        caption += f": {pair.label}" * bool(pair.label)
        if geometry:
            picture = shape_picture(geometry, geometry.motions(dofs, after), geometry.motions(dofs, before))
            page.picture(picture, caption, half=True)
        else:
            series = {"Before": before.real, "After": after.real}
            page.figure(shape_figure(entries.names, series, layout), caption, half=True)

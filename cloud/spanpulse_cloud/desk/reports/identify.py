"""The report on the modes of a record or a campaign."""

from collections.abc import Sequence

import numpy as np
from plotly.graph_objects import Figure

from spanpulse.campaign import SETUP_HEADERS, Campaign
from spanpulse.comparison import between_runs
from spanpulse.geometry import SensorLayout
from spanpulse.modal import Identification, Mode, mac_matrix, summary
from spanpulse.shaking import LEVEL_HEADERS
from spanpulse.visits import Visit
from spanpulse_cloud.desk.reports.shapes import add_shapes
from spanpulse_cloud.desk.reports.stabilisation import add_stabilisation
from spanpulse_cloud.pages.figures import new_figure
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.palette import COLOURS
from spanpulse_cloud.pages.shaking import add_shaking

_FREQUENCY_AXIS = "Frequency (Hz)"


def identification_page(name: str, visits: Sequence[Visit], layout: SensorLayout | None = None) -> Page:
    page = Page(f"Modes of {name}")
    for remark in between_runs([visit.modeset for visit in visits]):
        page.text(remark)
    for number, visit in enumerate(visits, start=1):
        if len(visits) > 1:
            page.heading(f"Run {number}")
        _add_modes(page, visit, layout)
        if visit.run:
            add_stabilisation(page, visit.run.record, visit.run.found)
            page.heading("How hard it shook")
            add_shaking(
                page,
                visit.run.record,
                visit.campaign.setups[0].levels if visit.campaign else visit.modeset.levels,
            )
        elif visit.campaign:
            _add_setups(page, visit.campaign)
        elif visit.modeset.levels:
            page.heading("How hard it shook")
            page.table(LEVEL_HEADERS, (level.cells() for level in visit.modeset.levels))
    return page


def _add_modes(page: Page, visit: Visit, layout: SensorLayout | None) -> None:
    modeset = visit.modeset
    page.facts({"Modes": len(modeset.modes)} | visit.facts())
    if modeset.warnings:
        page.verdict("instrument", "Check the measurement", " ".join(modeset.warnings))
    if modeset.modes:
        page.table(*modeset.table())
    for remark in visit.remarks():
        page.text(remark)
    if modeset.weak_modes and not visit.run:  # a record's stand under its stabilisation diagram
        weak = summary.weak_rows(Identification((), weak_modes=modeset.weak_modes))
        page.table(summary.WEAK_HEADERS, weak, folded="Weak modes")
    if modeset.decisions:
        page.heading("The engineer's decisions")
        for decision in modeset.decisions:
            page.text(decision)
    if modeset.modes:
        add_shapes(page, modeset, layout)
        page.heading("Error bars, and how alike the shapes are")
        page.figure(_error_bars(modeset.modes), "The bars reach 1.96 σ each way: 95 % intervals.", half=True)
        page.figure(
            _likeness(modeset.modes), "Modes with a MAC near 1 look alike to these sensors.", half=True
        )


def _add_setups(page: Page, campaign: Campaign) -> None:
    page.heading("How the set-ups agree")
    page.text(
        "The reference MAC compares a set-up's shapes with the others' at the channels that they "
        "share, and the frequencies are set against the others' too. Both are medians over the modes."
    )
    page.table(SETUP_HEADERS, (setup.cells() for setup in campaign.setups))
    rows = [
        [
            f"{mode.frequency_hz:.4g}",
            *(_in_setup(s.frequencies_hz[row], s.reference_macs[row]) for s in campaign.setups),
        ]
        for row, mode in enumerate(campaign.modeset.modes)
    ]
    headers = ["Mode (Hz)", *(setup.run.name for setup in campaign.setups)]
    page.table(headers, rows, folded="Each mode's frequency and reference MAC in each set-up")
    page.text(
        "The stabilisation diagram is drawn for the first set-up, and for any that does not fit. "
        "To see it for another set-up, run 'identify --report' on that one's files."
    )
    for setup in campaign.setups:
        page.heading(setup.run.name)
        add_shaking(page, setup.run.record, setup.levels)
        if setup is campaign.setups[0] or setup.misfits:
            add_stabilisation(page, setup.run.record, setup.run.found)


def _in_setup(frequency_hz: float | None, mac: float | None) -> str:
    if frequency_hz is None:
        return "not found"
    return f"{frequency_hz:.4g}" + ("" if mac is None else f" ({mac:.2f})")


def _error_bars(modes: tuple[Mode, ...]) -> Figure:
    figure = new_figure(_FREQUENCY_AXIS, "Damping (%)", height=360)
    figure.add_scatter(
        x=[mode.frequency_hz for mode in modes],
        y=[100 * mode.damping_ratio for mode in modes],
        error_x={"array": [1.96 * mode.frequency_std_hz for mode in modes], "thickness": 1},
        error_y={"array": [196 * mode.damping_ratio_std for mode in modes], "thickness": 1},
        text=[f" {number}" for number in range(1, len(modes) + 1)],
        textposition="top right",
        mode="markers+text",
    )
    return figure.update_xaxes(rangemode="tozero").update_yaxes(rangemode="tozero")


def _likeness(modes: tuple[Mode, ...]) -> Figure:
    shapes, numbers = [mode.shape for mode in modes], np.arange(1, len(modes) + 1)
    figure = new_figure("Mode (number)", "Mode (number)", height=360)
    figure.add_heatmap(
        x=numbers,
        y=numbers,
        z=mac_matrix(shapes, shapes).round(2),
        zmin=0,
        zmax=1,
        colorscale=[(0, "white"), (1, COLOURS[0])],
        colorbar={"title": {"text": "MAC"}, "thickness": 12},
        texttemplate="%{z:.2f}" if len(modes) <= 12 else None,
    )
    step = 1 + len(modes) // 15
    return figure.update_xaxes(dtick=step).update_yaxes(dtick=step, autorange="reversed")

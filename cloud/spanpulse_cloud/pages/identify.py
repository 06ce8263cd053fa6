"""The report on one record's modes."""

import numpy as np
from plotly.graph_objects import Figure

from spanpulse.modal import summary
from spanpulse.modal.identification import Identification
from spanpulse.modal.mode import Mode
from spanpulse.modal.shapes import mac_matrix
from spanpulse.record import Record
from spanpulse_cloud.pages.figures import COLOURS, DASHES, new_figure, plain
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.stabilisation import add_stabilisation

MOST_SHAPES = 24
_FREQUENCY_AXIS = "Frequency (Hz)"


def identification_page(name: str, record: Record, found: Identification) -> Page:
    page = Page(f"Modes of {name}")
    for remark in summary.run_remarks(found):
        page.text(remark)
    for run in summary.runs_of(record, found):
        if run.name:
            page.heading(run.name)
        _add_run(page, run.record, run.found)
    return page


def _add_run(page: Page, record: Record, found: Identification) -> None:
    page.facts({"Modes": len(found.modes)} | summary.facts(record, found))
    if found.modes:
        page.table(summary.MODE_HEADERS, summary.mode_rows(found))
    for remark in summary.remarks(found):
        page.text(remark)
    add_stabilisation(page, record, found)
    if found.modes:
        _add_modes(page, record, found.modes)


def _add_modes(page: Page, record: Record, modes: tuple[Mode, ...]) -> None:
    page.heading("Error bars and likeness")
    page.figure(_error_bars(modes), "The bars reach 1.96 σ each way: 95 % intervals.", half=True)
    page.figure(_likeness(modes), "Modes with a MAC near 1 look alike to these sensors.", half=True)
    page.heading("Shapes")
    if len(record.channels) == 1:
        page.text("One channel shows no shape.")
        return
    channels = zip(range(1, len(record.channels) + 1), record.channels, record.units, strict=True)
    page.table(("Number", "Channel", "Unit"), channels, folded="Channels")
    if len(set(record.units)) > 1:
        page.text("The channels have different units, so only those of one unit can be compared.")
    if len(modes) > MOST_SHAPES:
        page.text(f"The first {MOST_SHAPES} are drawn; the JSON output has them all.")
    for number, mode in enumerate(modes[:MOST_SHAPES], start=1):
        page.figure(_shape(record, mode), f"Mode {number}, {mode.frequency_hz:.4g} Hz", half=True)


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


def _shape(record: Record, mode: Mode) -> Figure:
    figure = new_figure("Channel (number)", "Amplitude (relative)", height=250)
    places = {"x": np.arange(1, len(mode.shape) + 1), "hovertext": [plain(name) for name in record.channels]}
    figure.add_scatter(**places, y=mode.shape_real, mode="lines+markers", name="Real")
    figure.add_scatter(**places, y=mode.shape_imag, mode="lines", line={"dash": DASHES[2]}, name="Imaginary")
    return figure.update_xaxes(dtick=1 + len(mode.shape) // 15).update_yaxes(range=(-1.1, 1.1))

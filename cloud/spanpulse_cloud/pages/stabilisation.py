"""The stabilisation diagram."""

import numpy as np
from plotly.graph_objects import Figure

from spanpulse.modal.identification import Identification
from spanpulse.modal.overview import singular_spectrum
from spanpulse.record import Record
from spanpulse_cloud.pages.figures import COLOURS, DASHES, GREY, INK, new_figure
from spanpulse_cloud.pages.page import Page

_FREQUENCY_AXIS = "Frequency (Hz)"


def add_stabilisation(page: Page, record: Record, found: Identification) -> None:
    page.heading("Stabilisation diagram")
    page.figure(
        _stabilisation(record, found),
        "The poles of each octave's models, over the spectrum's singular values. A mode needs poles that "
        "recur from order to order, and a peak that neither noise nor its neighbours explain.",
    )
    reasons = [(f"{r.frequency_hz:.5g}", f"{100 * r.damping_ratio:.2g}", r.reason) for r in found.rejected]
    if reasons:
        page.table((_FREQUENCY_AXIS, "Damping (%)", "Reason"), reasons, folded="Rejected candidates")


def _stabilisation(record: Record, found: Identification) -> Figure:
    figure = new_figure(_FREQUENCY_AXIS, "Power (dB)", height=500)
    frequencies_hz, decibels = singular_spectrum(record, found)
    for rank, values in enumerate(decibels.T):
        line = {"color": GREY if rank else INK, "width": 0.6 if rank else 1.2}
        figure.add_scatter(
            x=frequencies_hz, y=values, mode="lines", line=line, name="Spectrum", showlegend=not rank
        )
    _add_poles(figure, found)
    _add_verticals(figure, "Mode", [mode.frequency_hz for mode in found.modes], COLOURS[2], DASHES[0])
    _add_verticals(figure, "Tone", list(found.tones_hz), COLOURS[1], DASHES[2])
    order_axis = {
        "title": {"text": "Model order (steps within the octave)"},
        "side": "right",
        "rangemode": "tozero",
    }
    return figure.update_layout(
        xaxis=_frequency_scale(found.band_hz) | {"range": np.log10(found.band_hz)},
        yaxis2=order_axis | {"overlaying": "y", "showgrid": False, "zeroline": False, "tickmode": "auto"},
        yaxis3={"overlaying": "y", "visible": False, "range": (0, 1), "fixedrange": True},
    )


def _add_poles(figure: Figure, found: Identification) -> None:
    frequencies_hz = np.concatenate([band.frequencies_hz for band in found.stabilisation])
    orders = np.concatenate([band.orders - band.orders.min(initial=1000) + 1 for band in found.stabilisation])
    stable = np.concatenate([band.stable for band in found.stabilisation])
    for name, chosen, marker in (
        ("Stable pole", stable, {"symbol": "circle", "size": 5, "color": COLOURS[0]}),
        ("Unstable pole", ~stable, {"symbol": "x-thin-open", "size": 5, "color": GREY}),
    ):
        figure.add_scatter(
            x=frequencies_hz[chosen], y=orders[chosen], mode="markers", marker=marker, name=name, yaxis="y2"
        )


def _add_verticals(figure: Figure, name: str, frequencies_hz: list[float], colour: str, dash: str) -> None:
    figure.add_scatter(
        x=np.repeat(frequencies_hz, 3),
        y=[0, 1, None] * len(frequencies_hz),
        mode="lines",
        line={"color": colour, "dash": dash, "width": 1},
        name=name,
        yaxis="y3",
        hoverinfo="x+name",
    )


def _frequency_scale(band_hz: tuple[float, float]) -> dict[str, object]:
    """A logarithmic axis, with ticks written in full."""
    decades = np.log10(band_hz[1] / band_hz[0])
    ticks = np.outer(10.0 ** np.arange(-6, 7), [1] if decades > 2.5 else [1, 2, 5]).ravel()
    return {"type": "log"} | (
        {"tickvals": ticks, "ticktext": [f"{t:g}" for t in ticks]} if decades > 1 else {}
    )

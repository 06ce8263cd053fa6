"""The stabilisation diagram, with what became of each peak."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from plotly.graph_objects import Figure

from spanpulse.modal import Identification, Overview, Stability, overview, summary
from spanpulse.record import Record
from spanpulse_cloud.pages.figures import new_figure
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.palette import COLOURS, GREY, INK

MARGIN = 0.15  # of the highest mode's frequency, and twice that of the lowest's
LEAST_RANGE = 3  # the highest frequency over the lowest, so that a lone mode has some surroundings
_FREQUENCY_AXIS = "Frequency (Hz)"
_POLE_STYLES = {
    Stability.NEW: ("New pole", {"symbol": "circle", "size": 2.5, "color": "#b8c1ca"}),
    Stability.FREQUENCY_AND_SHAPE: (
        "Stable but for damping",
        {"symbol": "circle-open", "size": 5, "color": COLOURS[4]},
    ),
    Stability.STABLE: ("Stable pole", {"symbol": "circle", "size": 6, "color": COLOURS[0]}),
}
# The height of each kind of peak in the strip above the diagram, and its marker.
_PEAK_STYLES = {
    "Rejected": (1, {"symbol": "line-ns-open", "size": 8, "color": GREY}),
    "Tone": (2, {"symbol": "x", "size": 8, "color": COLOURS[3]}),
    "Weak mode": (2, {"symbol": "triangle-down-open", "size": 10, "color": COLOURS[1]}),
    "Mode": (3, {"symbol": "triangle-down", "size": 12, "color": COLOURS[2]}),
}


class ExplainedPeak(NamedTuple):
    frequency_hz: float
    explanation: str


def add_stabilisation(page: Page, record: Record, found: Identification) -> None:
    page.heading("Stabilisation diagram")
    page.figure(
        _diagram(overview(record, found), found),
        "A mode shows as a column of stable poles under a peak of the spectrum. Click a marker above the "
        "diagram to see why its peak was kept or not. Each octave has models of its own. A pole is stable if "
        "the order below has one within 1 % in frequency and 10 % in damping, with a MAC above 0.98.",
    )
    if found.weak_modes:
        page.table(summary.WEAK_HEADERS, summary.weak_rows(found), folded="Weak modes")
    reasons = [(f"{r.frequency_hz:.5g}", f"{100 * r.damping_ratio:.2g}", r.reason) for r in found.rejected]
    if reasons:
        page.table((_FREQUENCY_AXIS, "Damping (%)", "Reason"), reasons, folded="Rejected candidates")


def _diagram(seen: Overview, found: Identification) -> Figure:
    figure, opening_hz = new_figure(_FREQUENCY_AXIS, "Model order", height=600), _opening_band(found)
    for rank, values in enumerate(seen.decibels.T):
        figure.add_scatter(
            x=seen.spectrum_hz.astype(np.float32),
            y=values.astype(np.float32),
            mode="lines",
            line={"color": "#c5ccd3" if rank else INK, "width": 0.6 if rank else 1},
            name="Singular values",
            showlegend=not rank,
            yaxis="y2",
            hoverinfo="skip",
        )
    for stability, (name, marker) in _POLE_STYLES.items():
        chosen = seen.stability == stability
        places = {"x": seen.poles_hz[chosen].astype(np.float32), "y": seen.orders[chosen]}
        figure.add_scatter(**places, mode="markers", marker=marker, name=name, hoverinfo="x+y")
    notes = [
        note for kind, outcomes in _outcomes(found).items() for note in _add_peaks(figure, kind, outcomes)
    ]
    for note in notes:
        note["xanchor"] = "left" if note["x"] < np.mean(opening_hz) else "right"
    in_view = seen.decibels[(seen.spectrum_hz >= opening_hz[0]) & (seen.spectrum_hz <= opening_hz[1]), 0]
    lowest, highest = (in_view.min(), in_view.max()) if len(in_view) else (-60, 0)
    power_axis = {"title": {"text": "Power (dB)"}, "range": (lowest - 15, highest + 3), "tickmode": "auto"}
    return figure.update_layout(
        xaxis={"range": opening_hz, "showgrid": False},
        yaxis={"domain": (0, 0.87), "rangemode": "tozero", "showgrid": False},
        yaxis2=power_axis | {"overlaying": "y", "side": "right", "showgrid": False, "zeroline": False},
        yaxis3={"domain": (0.88, 1), "visible": False, "range": (0.4, 3.6), "fixedrange": True},
        annotations=notes,
        hovermode="closest",
        updatemenus=[_band_buttons(opening_hz, found.band_hz)],
    )


def _opening_band(found: Identification) -> tuple[float, float]:
    frequencies_hz = [mode.frequency_hz for mode in found.modes or found.weak_modes]
    if not frequencies_hz:
        return found.band_hz
    low_hz, high_hz = min(frequencies_hz) * (1 - 2 * MARGIN), max(frequencies_hz) * (1 + MARGIN)
    widening = max(math.sqrt(LEAST_RANGE * low_hz / high_hz), 1)
    low_hz, high_hz = low_hz / widening, high_hz * widening
    return max(low_hz, found.band_hz[0]), min(high_hz, found.band_hz[1])


def _band_buttons(opening_hz: tuple[float, float], band_hz: tuple[float, float]) -> dict[str, object]:
    views = {
        "Modes": {"xaxis.type": "linear", "xaxis.range": opening_hz},
        "Whole band": {"xaxis.type": "linear", "xaxis.range": band_hz},
        "Logarithmic": {"xaxis.type": "log", "xaxis.range": np.log10([opening_hz[0], band_hz[1]]).tolist()},
    }
    buttons = [{"label": label, "method": "relayout", "args": [view]} for label, view in views.items()]
    place = {"x": 0, "xanchor": "left", "y": -0.13, "yanchor": "top"}
    return {"type": "buttons", "direction": "right", "buttons": buttons, **place}


def _outcomes(found: Identification) -> dict[str, list[ExplainedPeak]]:
    rejected = [ExplainedPeak(r.frequency_hz, f"Rejected as {r.reason}.") for r in found.rejected]
    return {
        "Rejected": [outcome for outcome in rejected if outcome.frequency_hz not in found.tones_hz],
        "Tone": [outcome for outcome in rejected if outcome.frequency_hz in found.tones_hz],
        "Weak mode": [
            ExplainedPeak(mode.frequency_hz, f"Not listed: {mode.reason}.") for mode in found.weak_modes
        ],
        "Mode": [
            ExplainedPeak(
                mode.frequency_hz,
                f"Kept as mode {number}: a resonance with {100 * mode.damping_ratio:.2g} % damping that "
                f"stands {mode.significance:.0f} σ above noise and its neighbours, and passed every test.",
            )
            for number, mode in enumerate(found.modes, start=1)
        ],
    }


def _add_peaks(figure: Figure, kind: str, outcomes: Sequence[ExplainedPeak]) -> list[dict[str, Any]]:
    """Draws the markers, and returns a note for each, which a click on it shows."""
    height, marker = _PEAK_STYLES[kind]
    texts = [f"<b>{f:.4g} Hz</b><br>" + "<br>".join(textwrap.wrap(why, 40)) for f, why in outcomes]
    places = {
        "x": [outcome.frequency_hz for outcome in outcomes],
        "y": [height] * len(outcomes),
        "yaxis": "y3",
    }
    figure.add_scatter(**places, mode="markers", marker=marker, name=kind, hovertext=texts, hoverinfo="text")
    style = {
        "bgcolor": "white",
        "bordercolor": marker["color"],
        "borderpad": 5,
        "align": "left",
        "ax": 0,
        "ay": 110,
    }
    return [
        {"x": f, "y": height, "yref": "y3", "text": text, "visible": False, "clicktoshow": "onout", **style}
        for (f, _), text in zip(outcomes, texts, strict=True)
    ]

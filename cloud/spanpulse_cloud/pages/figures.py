"""One look for all figures, legible without colour and quick with years of rows."""

import html
from typing import Any

import numpy as np
from numpy.typing import NDArray
from plotly.graph_objects import Figure, layout
from scipy.ndimage import median_filter

from spanpulse.arrays import Floats, Integers
from spanpulse.columns import STATE, is_mode_name
from spanpulse.table import Table
from spanpulse_cloud.pages.palette import COLOURS, GREY, INK, STATE_COLOURS

SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "triangle-down", "star")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
TIME_AXIS = "Time (UTC)"

_GAP_STEPS = 5  # a gap is this many times as long as the steps around it
_STEPS_AROUND = 15

_AXIS = {
    "gridcolor": "#e6eaee",
    "linecolor": GREY,
    "zerolinecolor": "#c5ccd3",
    "showline": True,
    "automargin": True,
}
TEMPLATE = layout.Template(
    layout={
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
        "colorway": COLOURS,
        "margin": {"l": 56, "r": 12, "t": 28, "b": 44},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "itemsizing": "constant"},
        "xaxis": _AXIS,
        "yaxis": _AXIS | {"exponentformat": "power"},
    }
)


def new_figure(x_title: str, y_title: str, height: int = 320) -> Figure:
    axes = {"xaxis": {"title": {"text": plain(x_title)}}, "yaxis": {"title": {"text": plain(y_title)}}}
    return Figure(layout={"template": "none", "height": height, **axes})


def plain(text: str) -> str:
    """Users' text for a title, legend or hover label, where plotly would read it as markup."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit or ('Hz' if is_mode_name(name) else 'unit of the file')})"


def dates(time_s: Floats) -> NDArray[np.str_]:
    return np.datetime_as_string(np.round(time_s).astype("datetime64[s]"))


def thin(values: Floats, most: int = 2000) -> Integers:
    """Which rows to draw: at most about ``most``, with the extremes of each stretch and a typical row."""
    rows = np.flatnonzero(np.isfinite(values))
    if len(rows) <= most:
        return rows
    stretches = np.array_split(rows, most // 4)
    picks = [(s[0], s[len(s) // 2], s[values[s].argmin()], s[values[s].argmax()]) for s in stretches]
    return np.unique(picks)


def across_gaps(time_s: Floats, values: Floats, most: int = 2000) -> tuple[Floats, Floats]:
    """The times and values of a thinned line, with a NaN wherever readings paused, which breaks the line.

    A gap is judged by the steps around it, since a logger's interval may change. One too short to see on the
    axis is passed over.
    """
    known = np.isfinite(values)
    time_s, values = time_s[known], values[known]
    if len(time_s) < 3:
        return time_s, values
    steps_s = np.diff(time_s)
    usual_s = median_filter(steps_s, _STEPS_AROUND, mode="mirror")
    before_gaps = np.flatnonzero(steps_s > np.maximum(_GAP_STEPS * usual_s, np.ptp(time_s) / most))
    rows = np.unique(np.r_[thin(values, most), before_gaps, before_gaps + 1])
    breaks = np.searchsorted(rows, before_gaps + 1)
    return np.insert(time_s[rows], breaks, time_s[before_gaps]), np.insert(values[rows], breaks, np.nan)


def add_line(figure: Figure, time_s: Floats, values: Floats, most: int = 2000, **trace: Any) -> Figure:
    """A line against time that crosses no gap. A reading that stands alone between gaps gets a dot."""
    time_s, values = across_gaps(time_s, values, most)
    drawn = np.pad(np.isfinite(values), 1)
    alone = drawn[1:-1] & ~drawn[:-2] & ~drawn[2:]
    dots = {"mode": "lines+markers", "marker": {"size": 4 * alone, "line": {"width": 0}}}
    return figure.add_scatter(
        x=dates(time_s), y=values, **(dots if alone.any() else {"mode": "lines"}) | trace
    )


def mark_time(figure: Figure, time_s: float, text: str, dash: str = "dot", anchor: str = "right") -> Figure:
    """A labelled vertical line, in the colour of an alarm."""
    x, colour = dates(np.array([time_s]))[0], STATE_COLOURS["alarm"]
    figure.add_vline(x, line={"color": colour, "dash": dash, "width": 1.5})
    return figure.add_annotation(
        x=x, y=1, yref="paper", text=text, showarrow=False, xanchor=anchor, font_color=colour
    )


def state_figure(table: Table, height: int = 240) -> Figure:
    """A line of ticks for each state that occurs, with its number of rows."""
    figure, tick_s = new_figure(TIME_AXIS, "State (rows)", height), np.ptp(table.time_s) / 500 or 1
    for state, colour in reversed(STATE_COLOURS.items()):
        time_s = table.time_s[table.text(STATE) == state]
        ticks = dates(time_s[np.unique(time_s // tick_s, return_index=True)[1]])
        marker = {"color": colour, "symbol": "line-ns-open", "size": 14}
        labels = [f"{state} ({len(time_s):,})"] * len(ticks)
        figure.add_scatter(x=ticks, y=labels, mode="markers", marker=marker, showlegend=False, name=state)
    return figure

"""Plots that need no script: SVG for the console, and PNG for messages. They are sized for a phone."""

from __future__ import annotations

import io
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from spanpulse.arrays import Floats
from spanpulse.times import DAY_S
from spanpulse_cloud.briefing.series import ChannelHistory
from spanpulse_cloud.pages.palette import COLOURS, GREY, INK, STATE_COLOURS

WIDTH, SERIES_HEIGHT, LINES_HEIGHT = 420, 400, 240
"""In CSS pixels."""

_PIXELS_AN_INCH, _PNG_DPI = 96, 192
_GAP_STEPS = 6  # a line breaks where rows are this many times further apart than usual
_STYLE: Any = {
    "font.size": 9.5,
    "font.family": "sans-serif",
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6eaee",
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.0,
    "lines.linewidth": 1.1,
}
_DRAWING = threading.Lock()  # matplotlib's settings are global


@dataclass(frozen=True)
class Mark:
    """A labelled moment on a plot: an incident's onset, or an entry of the logbook."""

    time_s: float
    label: str
    alarming: bool = False


def series_picture(
    series: ChannelHistory, marks: Sequence[Mark], zone: tzinfo, image_format: str = "svg"
) -> bytes:
    """A channel against its expected value, the difference between them, and the temperature."""
    with _figure(SERIES_HEIGHT) as figure:
        days = series.time_s / DAY_S
        lower = [values for values in (series.change, series.temperature) if np.isfinite(values).any()]
        axes = list(figure.subplots(1 + len(lower), sharex=True, squeeze=False)[:, 0])
        figure.subplots_adjust(left=0.19, right=0.95, top=0.93, bottom=0.11, hspace=0.16)
        _dots(axes[0], days, series.measured, "measured")
        if np.isfinite(series.expected).any():
            axes[0].plot(*_with_gaps(days, series.expected), color=COLOURS[1], label="expected")
        _faults(axes[0], days, series)
        axes[0].set_ylabel(f"Value ({series.channel.unit})" if series.channel.unit else "Value")
        _legend(axes[0])
        if np.isfinite(series.change).any():
            _change(axes[1], days, series)
        if np.isfinite(series.temperature).any():
            axes[-1].plot(*_with_gaps(days, series.temperature), color=COLOURS[7])
            axes[-1].set_ylabel("Temp. (°C)")
        if not np.isfinite([series.measured, series.faulty]).any():
            axes[0].text(0.5, 0.5, "No values", ha="center", transform=axes[0].transAxes)
        for panel in axes:
            panel.locator_params(axis="y", nbins=4)
            panel.yaxis.set_label_coords(-0.19, 0.5)
        _time_axis(axes[-1], series, zone)
        _marks(axes, marks)
        return _saved(figure, image_format)


def lines_picture(lines: Mapping[str, tuple[Floats, Floats]], x_title: str, y_title: str) -> bytes:
    """One line, or two that differ in more than colour."""
    with _figure(LINES_HEIGHT) as figure:
        panel = figure.subplots()
        figure.subplots_adjust(left=0.19, right=0.95, top=0.89, bottom=0.19)
        for (label, (x, y)), colour, dash in zip(lines.items(), COLOURS, ("-", "--"), strict=False):
            panel.plot(x, y, dash, color=colour, label=label)
        panel.set(xlabel=x_title, ylabel=y_title)
        panel.margins(x=0)
        _legend(panel)
        return _saved(figure, "svg")


def _change(panel: Axes, days: Floats, series: ChannelHistory) -> None:
    _dots(panel, days, series.change)
    panel.axhline(0, color=COLOURS[1])
    panel.set_ylabel(f"Change ({series.change_unit})" if series.change_unit else "Change")


def _faults(panel: Axes, days: Floats, series: ChannelHistory) -> None:
    """They stand at the edge of the sound values' range, so that a wild one does not flatten the rest."""
    if np.isfinite(series.faulty).any():
        faulty = (
            np.clip(series.faulty, *panel.get_ylim()) if np.isfinite(series.measured).any() else series.faulty
        )
        panel.plot(days, faulty, "x", markersize=2.5, markeredgewidth=0.6, color=INK, label="faulty")


def _dots(panel: Axes, days: Floats, values: Floats, label: str = "") -> None:
    size = 1.8 if np.isfinite(values).sum() > 150 else 3.5
    panel.plot(days, values, "o", markersize=size, markeredgewidth=0, color=COLOURS[0], label=label)


def _legend(panel: Axes) -> None:
    panel.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0, markerscale=2.5)


def _with_gaps(days: Floats, values: Floats) -> tuple[Floats, Floats]:
    days, values = days[np.isfinite(values)], values[np.isfinite(values)]
    steps = np.diff(days)
    usual = np.median(steps) if len(steps) else 0.0
    gaps = np.flatnonzero(steps > _GAP_STEPS * usual) + 1
    return np.insert(days, gaps, np.nan), np.insert(values, gaps, np.nan)


def _time_axis(panel: Axes, series: ChannelHistory, zone: tzinfo) -> None:
    locator = AutoDateLocator(tz=zone, minticks=3, maxticks=6, interval_multiples=False)
    formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%S"]
    at_zero = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]
    panel.xaxis.set_major_locator(locator)
    panel.xaxis.set_major_formatter(
        ConciseDateFormatter(locator, zone, formats, zero_formats=at_zero, show_offset=False)
    )
    panel.set(xlim=(series.period.start_s / DAY_S, series.period.end_s / DAY_S), xlabel=f"Time ({zone})")


def _marks(axes: Sequence[Axes], marks: Sequence[Mark]) -> None:
    for mark in marks:
        colour, day = STATE_COLOURS["alarm"] if mark.alarming else INK, mark.time_s / DAY_S
        for panel in axes:
            panel.axvline(day, color=colour, linestyle="--" if mark.alarming else ":")
        axes[-1].annotate(
            mark.label,
            (day, 0.03),
            xycoords=("data", "axes fraction"),
            xytext=(-2, 0),
            textcoords="offset points",
            rotation=90,
            ha="right",
            color=colour,
            bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5},
        )


@contextmanager
def _figure(height: int) -> Iterator[Figure]:
    with _DRAWING, mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser has fonts that matplotlib lacks
        yield Figure(figsize=(WIDTH / _PIXELS_AN_INCH, height / _PIXELS_AN_INCH))


def _saved(figure: Figure, image_format: str) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format=image_format, dpi=_PNG_DPI)
    return stream.getvalue()

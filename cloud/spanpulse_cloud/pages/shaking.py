"""How hard it shook: levels, time traces and response spectra."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from spanpulse.record import Record
from spanpulse.shaking import EVENT_HEADERS, LEVEL_HEADERS, Level, Shaking, corner_hz, is_event, motion_of
from spanpulse_cloud.pages.figures import DASHES, across_gaps, new_figure, plain
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.palette import COLOURS

MOST_TRACES = 12
_TRACE_HEIGHT = 74
_SWING = 0.37  # of a lane
_POINTS, _EVENT_POINTS = 1200, 8000


def event_page(name: str, shaking: Shaking) -> Page:
    page = Page(f"Shaking in {name}")
    page.facts(shaking.facts())
    _add_event(page, shaking)
    return page


def add_shaking(page: Page, record: Record, levels: Sequence[Level]) -> None:
    """A record of an earthquake or an impact gets its response spectrum too."""
    if is_event(record):
        _add_event(page, Shaking.of(record))
    else:
        page.table(LEVEL_HEADERS, (level.cells() for level in levels))
        _add_traces(page, record, levels, _POINTS)


def _add_event(page: Page, shaking: Shaking) -> None:
    page.table(EVENT_HEADERS, shaking.rows())
    _add_traces(page, shaking.record, shaking.levels, _EVENT_POINTS)
    spectrum, units = shaking.spectrum, {level.unit for level in shaking.levels}
    unit = (len(units) == 1 and units.pop()) or "each channel's unit"
    figure = new_figure("Period (s)", f"Pseudo-acceleration ({unit})", height=400)
    for column, dash in zip(_strongest(shaking.levels), cycle(DASHES)):
        name, values = plain(shaking.record.channels[column]), spectrum.accelerations[:, column]
        figure.add_scatter(x=spectrum.periods_s, y=values, name=name, mode="lines", line={"dash": dash})
    page.figure(
        figure.update_xaxes(type="log", dtick="D2", minorloglabels="complete").update_yaxes(
            rangemode="tozero"
        ),
        f"The elastic response spectrum, with {100 * spectrum.damping_ratio:g} % damping. That of a "
        "sensor on the "
        "structure is a floor spectrum; only one on the ground compares with a design spectrum.",
    )


def _add_traces(page: Page, record: Record, levels: Sequence[Level], points: int) -> None:
    """They share one axis, each in a lane of its own, since many axes make a page slow."""
    columns = _strongest(levels)
    if not columns:
        return
    figure = new_figure("Time from the start (s)", "", height=80 + _TRACE_HEIGHT * len(columns))
    labels = []
    for lane, column in enumerate(columns):
        level, line = levels[column], {"color": COLOURS[0], "width": 0.7}
        values = motion_of(record.samples[:, column], record.rate_hz, record.units[column]).acceleration
        x, y = across_gaps(np.arange(len(values)) / record.rate_hz, values, points)
        in_lane = (_SWING * y / (level.peak or 1) - lane).astype(np.float32)
        figure.add_scatter(x=x, y=in_lane, customdata=y.astype(np.float32), mode="lines", line=line)
        labels.append(
            {"text": plain(f"{level.channel}: peak {level.peak:.3g} {level.unit}"), "y": 0.5 - lane}
        )
    figure.update_traces(hovertemplate="%{x:.2f} s: %{customdata:.3g}<extra></extra>")
    figure.update_yaxes(visible=False, fixedrange=True, range=(0.6 - len(columns), 0.65))
    at_left = {"x": 0, "xref": "paper", "xanchor": "left", "showarrow": False, "font": {"size": 12}}
    some = f" These are the {len(columns)} strongest channels." if len(columns) < len(levels) else ""
    page.figure(
        figure.update_layout(
            showlegend=False, margin_l=12, annotations=[label | at_left for label in labels]
        ),
        "Acceleration, or the values as recorded if the unit is unknown. Offset and drift below "
        f"{corner_hz(record.rate_hz):g} Hz are removed. Each trace has its own scale.{some}",
    )


def _strongest(levels: Sequence[Level]) -> list[int]:
    """The columns to draw, in the record's order."""
    moving = [column for column, level in enumerate(levels) if level.peak]
    return sorted(sorted(moving, key=lambda column: -(levels[column].peak or 0))[:MOST_TRACES])

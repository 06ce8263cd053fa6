"""The page of ``spanpulse track``: modes over time."""

from itertools import cycle

import numpy as np
from plotly.graph_objects import Figure

from spanpulse.columns import VIBRATION_PPV, VIBRATION_RMS
from spanpulse.table import Table
from spanpulse.times import readable
from spanpulse_cloud.archive import HEADERS, UNDATED, TrackedArchive, summarise
from spanpulse_cloud.pages.figures import DASHES, SYMBOLS, TIME_AXIS, add_line, dates, new_figure, plain, thin
from spanpulse_cloud.pages.page import Page

_MOST_LEVELS = 3
_LEVELS = (
    (
        VIBRATION_RMS,
        "RMS",
        "Each window's RMS: of acceleration in m/s², or as recorded if the unit is unknown.",
    ),
    (VIBRATION_PPV, "Peak velocity (m/s)", "Each window's peak velocity. The strongest channels are drawn."),
)


def track_page(archive: TrackedArchive, name: str) -> Page:
    table = archive.table
    span = f"{readable(table.time_s[0])} to {readable(table.time_s[-1])}" if archive.dated else UNDATED
    page = Page(f"Tracked modes: {name}", f"{len(table)} windows. {span}")
    page.table(HEADERS, (track.cells() for track in summarise(archive)))
    if archive.problems:
        page.table(
            ["Cause"],
            zip(archive.problems),
            folded=f"Causes of recordings left out, whole or in part: {len(archive.problems)}",
        )
    together = _over_time(table, archive.modes, "Frequency (Hz)", 480, 400).update_yaxes(
        type="log", minorloglabels="complete"
    )
    page.figure(together, "A window that did not show a mode has no point for it.")
    page.heading("Mode by mode")
    for mode in archive.modes:
        page.figure(_over_time(table, [mode], f"{mode} (Hz)", 240, 1200), half=True)
    _add_levels(page, table)
    return page


def _add_levels(page: Page, table: Table) -> None:
    """The strongest few channels, as there may be hundreds."""
    page.heading("How hard it shook")
    for ending, title, caption in _LEVELS:
        names = [name for name in table.numbers if name.endswith(ending)]
        names.sort(key=lambda name: -np.nanmax(table.column(name)))
        figure = new_figure(TIME_AXIS, title, 280).update_yaxes(type="log")
        for name, dash in zip(names, DASHES[:_MOST_LEVELS], strict=False):
            style = {
                "name": plain(name.removesuffix(ending)),
                "line": {"dash": dash, "width": 1},
                "showlegend": True,
            }
            add_line(figure, table.time_s, table.column(name), 800, **style)
        if names:
            page.figure(figure, caption, half=True)


def _over_time(table: Table, modes: list[str], title: str, height: int, most: int) -> Figure:
    figure = new_figure(TIME_AXIS, title, height)
    for mode, symbol in zip(modes, cycle(SYMBOLS)):
        rows = thin(table.column_or_nan(mode), most)
        marker = {"size": 5, "symbol": symbol}
        figure.add_scatter(
            x=dates(table.time_s[rows]),
            y=table.column_or_nan(mode)[rows],
            name=plain(mode),
            mode="markers",
            marker=marker,
        )
    return figure

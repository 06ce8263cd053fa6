"""The page of ``spanpulse track``: modes over time."""

from itertools import cycle

from plotly.graph_objects import Figure

from spanpulse.table import Table
from spanpulse.times import readable
from spanpulse_cloud.archive.summary import HEADERS, UNDATED, summarise
from spanpulse_cloud.archive.tracking import TrackedArchive
from spanpulse_cloud.pages.figures import SYMBOLS, TIME_AXIS, dates, new_figure, plain, thin
from spanpulse_cloud.pages.page import Page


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
    return page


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

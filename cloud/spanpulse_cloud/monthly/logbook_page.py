"""The logbook on the owner's page: its entries, the steps that were accepted, and marks on the plots."""

from collections.abc import Iterable, Sequence

import numpy as np
from plotly.graph_objects import Figure

from spanpulse.exchange.logbook import Entry, EntryKind, works
from spanpulse.times import HOUR_S, Period, readable
from spanpulse_cloud.monthly.baselines import NewBaseline
from spanpulse_cloud.monthly.coverage import Unjudged
from spanpulse_cloud.pages.figures import dates
from spanpulse_cloud.pages.page import Page

_MOST_STEPS = 8
_GREY = "#6b7280"


def add_entries(page: Page, heading: str, entries: Sequence[Entry]) -> None:
    if entries:
        page.heading(heading)
        rows = ([readable(entry.happened_s), entry.by, entry.action, entry.note] for entry in entries)
        page.table(["When", "Who", "What", "Note"], rows)


def add_new_baselines(page: Page, baselines: Sequence[NewBaseline]) -> None:
    if not baselines:
        return
    page.heading("Steps that were accepted as healthy")
    page.text(
        "A new baseline accepts a step: how far its first week lay from what the earlier model expected. "
        "The trends and plots below start again after it, and so do not show that step."
    )
    rows = ([one.entry.action, steps_in_words(one), one.entry.by, one.entry.note] for one in baselines)
    page.table(["What", "Step", "Who", "Note"], rows)


def steps_in_words(baseline: NewBaseline) -> str:
    more = len(baseline.steps) - _MOST_STEPS
    listed = ", ".join(map(str, baseline.steps[:_MOST_STEPS])) or "not measured"
    return f"{listed}, and {more} smaller" if more > 0 else listed


def add_unjudged(page: Page, channels: Sequence[Unjudged]) -> None:
    if channels:
        page.heading("Measured, and not judged")
        rows = (
            [one.channel, one.reason, f"{one.duration_s / HOUR_S:,.0f} h", *map(readable, _ends(one.period))]
            for one in channels
        )
        page.table(["Channel", "Why", "In all", "First", "Last"], rows)


def mark_entries(
    figure: Figure, logbook: Sequence[Entry], shown: Period, channels: Iterable[str] | None
) -> None:
    """Shade the works, and draw a line for each entry about these channels (None: any) or the structure."""
    for period in works(logbook):
        start_s, end_s = max(period.start_s, shown.start_s), min(period.end_s, shown.end_s)
        if start_s < end_s:
            figure.add_vrect(*dates(np.array([start_s, end_s])), fillcolor=_GREY, opacity=0.15, line_width=0)
    names = None if channels is None else set(channels)
    for entry in logbook:
        concerned = names is None or not entry.channels or names & {*entry.channels, entry.new_name}
        if concerned and shown.start_s <= entry.happened_s <= shown.end_s:
            _mark(figure, entry)


def _mark(figure: Figure, entry: Entry) -> None:
    """Only the kind is drawn, since Plotly would take a person's words for markup."""
    if entry.kind == EntryKind.WORKS_ENDED:
        return
    (date,) = dates(np.array([entry.happened_s]))
    figure.add_vline(date, line={"dash": "dashdot", "width": 1, "color": _GREY})
    font = {"size": 11, "color": _GREY}
    place = {"x": date, "y": 1, "yref": "paper", "xanchor": "right", "yanchor": "top", "textangle": -90}
    figure.add_annotation(text=str(entry.kind), showarrow=False, font=font, bgcolor="white", **place)


def _ends(period: Period) -> tuple[float, float]:
    return period.start_s, period.end_s

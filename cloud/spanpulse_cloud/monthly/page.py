"""The owner's monthly page: the verdict, how much of the month stands behind it, and the evidence."""

import numpy as np
from plotly.graph_objects import Figure

from spanpulse.columns import BUNDLE_VERSION, STATE
from spanpulse.exchange.logbook import EntryKind
from spanpulse.incidents import Incident, State
from spanpulse.influx.schema import SILENT
from spanpulse.times import DAY_S, HOUR_S, Period, readable
from spanpulse_cloud.monthly import logbook_page as logbook
from spanpulse_cloud.monthly.compensation import Compensated
from spanpulse_cloud.monthly.month import Month
from spanpulse_cloud.pages import figures, rates
from spanpulse_cloud.pages.channel_figures import Plotted, change_figure
from spanpulse_cloud.pages.figures import dates
from spanpulse_cloud.pages.findings import NOTICES_TITLE, add_findings
from spanpulse_cloud.pages.listing import Listing
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.palette import STATE_COLOURS

_MOST_DRAWN = 16
_PATTERNS = {State.ALARM: "x", State.INSTRUMENT: "/", State.LEARNING: ".", State.UNVERIFIED: "-"}


def report_page(month: Month) -> Page:
    span = f"{readable(month.period.start_s)} to {readable(month.period.end_s)}"
    page = Page(f"{month.status.site.structure.name}: {month.name}", f"Monthly report, {span}")
    page.verdict(_shown_state(month), month.headline, present(month))
    page.facts(facts(month))
    _incidents(page, month)
    add_findings(page, NOTICES_TITLE, month.notices)
    page.heading("Availability")
    page.figure(_days(month), "What was known, day by day. A short bar means that observations are missing.")
    logbook.add_unjudged(page, month.unjudged)
    logbook.add_new_baselines(page, month.new_baselines)
    _trends(page, month)
    _bundles(page, month)
    logbook.add_entries(page, "Logbook", month.logbook)
    decisions = [entry for entry in month.log if entry.incident or entry.kind == EntryKind.SERVICE]
    logbook.add_entries(page, "Decisions", decisions)
    return page


def _shown_state(month: Month) -> str:
    """A month that is still running is not green while its gateway is silent."""
    is_stale = month.is_current and month.status.silence and month.state == State.NORMAL
    return State.UNVERIFIED if is_stale or month.state == SILENT else month.state


def present(month: Month) -> str:
    """A month that is over says nothing of the present, so its page is the same whenever it is written."""
    status, states = month.status, month.rows.text(STATE)
    if not month.is_current:
        return f"The state of its last observation was {states[-1]}." if len(states) else ""
    closed = {incident.id for incident in month.incidents if incident.closed_s is not None}
    if status.open_incidents and closed.issuperset(one.id for one in status.open_incidents):
        return f"The gateway has not heard yet that it was closed. {status.silence}".strip()
    return f"At the time of writing, the structure's state is {status.state}. {status.reason}".strip()


def facts(month: Month) -> dict[str, object]:
    return {
        "Observed": f"{100 * month.availability:.1f} % of the time",
        "Judged normal": f"{100 * month.shares[State.NORMAL]:.1f} % of the time",
        "Longest silence": f"{month.longest_silence_s / HOUR_S:.1f} h",
        "Incidents": len(month.incidents),
        "Notices": len(month.notices),
        "Impacts or earthquakes": len(month.events),
    }


def trend_tables(month: Month) -> list[Listing]:
    """The trends and the detectable sizes at the month's end, where there are any."""
    if month.compensated is None:
        return []
    assessment, manifest = month.compensated.assessment, month.compensated.manifest
    trends = rates.trend_listing(assessment.trends, manifest, month.period.end_s)
    return [one for one in (trends, rates.sensitivity_listing(assessment.detectable, manifest)) if one.rows]


def _incidents(page: Page, month: Month) -> None:
    for incident in month.incidents:
        page.heading(f"Incident {incident.id}")
        page.text(incident.evidence)
        page.facts(
            {
                "Kind": incident.kind,
                "Began": readable(incident.onset_s),
                "Raised": readable(incident.raised_s),
                **_ending(month, incident),
                "Bundle": _raised_by(month, incident),
            }
        )
        for entry in month.about(incident):
            page.text(f"{entry.action} by {entry.by}, {readable(entry.dated_s)}. {entry.note}")
        if all(entry.kind == EntryKind.NOTE for entry in month.about(incident)):
            page.text("Nobody has acknowledged it." if month.is_current else "Nobody had acknowledged it.")
    if month.events:
        page.heading("Impacts and earthquakes")
        rows = ([readable(one.time_s), f"{one.peak:.3g}", one.channel, one.file] for one in month.events)
        page.table(["When", "Peak (m/s²)", "Channel", "Samples"], rows)


def _ending(month: Month, incident: Incident) -> dict[str, str]:
    if incident.closed_s is not None:
        return {"Closed": readable(incident.closed_s)}
    return {"Now" if month.is_current else "At the month's end": "still open"}


def _raised_by(month: Month, incident: Incident) -> str:
    if incident.raised_s < month.period.start_s:
        return "see an earlier month"
    versions = month.rows.column_or_nan(BUNDLE_VERSION)[month.rows.time_s <= incident.raised_s + 1e-3]
    return f"{versions[-1]:.0f}" if len(versions) and versions[-1] > 0 else "none"


def _days(month: Month) -> Figure:
    figure, rows = figures.new_figure("Day (UTC)", "Observed (h)", 300), month.rows
    midnights_s = DAY_S * np.arange(month.period.start_s // DAY_S, month.period.end_s // DAY_S + 2)
    for state in reversed(State):
        if len(spans_s := month.observed_s[rows.text(STATE) == state]):
            so_far_s = [np.diff(np.minimum(spans_s, midnight_s)).sum() for midnight_s in midnights_s]
            noons, hours = dates(midnights_s[:-1] + DAY_S / 2), np.diff(so_far_s) / HOUR_S
            marker = {"color": STATE_COLOURS[state], "pattern": {"shape": _PATTERNS.get(state, "")}}
            figure.add_bar(x=noons, y=hours, width=800 * DAY_S, name=state, marker=marker)
    logbook.mark_entries(figure, month.ledger.logbook, month.period, None)
    end_s = DAY_S * np.ceil(month.period.end_s / DAY_S)  # a day that has begun gets a whole bar
    figure.update_xaxes(type="date", range=dates(np.array([month.period.start_s, end_s])))
    return figure.update_layout(
        barmode="stack", margin_t=64, showlegend=True, yaxis_range=[0, 24.5], yaxis_dtick=6
    )


def _trends(page: Page, month: Month) -> None:
    page.heading("With the weather taken out")
    if month.compensated is None:
        page.text("No model that is kept here judged this month, so the weather's effect cannot be removed.")
        return
    assessment, manifest = month.compensated.assessment, month.compensated.manifest
    summary = rates.trend_summary(assessment.trends, manifest, np.ptp(assessment.table.time_s))
    page.text(f"{summary} {_source(month.compensated)} {rates.TREND_NOTE}")
    page.text(rates.SENSITIVITY_NOTE)
    for _, headers, rows in trend_tables(month):
        page.table(headers, rows)
    plotted = Plotted.of(month.compensated.history, assessment, manifest)
    named = [channel for one in (*month.incidents, *month.notices) for channel in one.channels]
    for name in sorted(manifest.targets, key=lambda name: name not in named)[:_MOST_DRAWN]:
        figure = change_figure(plotted, name, 260)
        figure.add_vline(dates(np.array([month.period.start_s]))[0], line={"dash": "dot", "width": 1})
        shown = Period(month.compensated.history.time_s[0], month.period.end_s)
        logbook.mark_entries(figure, month.ledger.logbook, shown, [name, *manifest.drivers])
        caption = (
            f"{rates.title_of(manifest, name)}. The baseline is shaded; this month starts at the dotted line."
        )
        page.figure(figure, caption, half=True)


def _source(compensated: Compensated) -> str:
    if not compensated.was_stored:
        return f"The whole history is judged here by bundle {compensated.manifest.version}."
    return (
        f"These are the gateway's estimates of {readable(compensated.time_s)}. A change whose incident "
        "someone has closed still shows in the plots, but no longer counts in the change so far."
    )


def _bundles(page: Page, month: Month) -> None:
    if not (used := month.bundles_used()):
        return
    page.heading("The bundle behind each verdict")
    published = {bundle.version: bundle for bundle in month.ledger.bundles}
    lines = []
    for version, rows in used.items():
        known = published.get(version)
        learned = f"{readable(known.baseline.start_s)} to {readable(known.baseline.end_s)}" if known else "–"
        judged = f"{len(rows):,}, from {readable(rows.time_s[0])} to {readable(rows.time_s[-1])}"
        lines.append([version, judged, learned, known.reason if known else "It was not published from here."])
    page.table(["Bundle", "Observations", "Learnt from", "Why it was published"], lines)

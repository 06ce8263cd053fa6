"""The page of ``assess``: the verdict first, then the evidence, for someone who must decide tonight."""

from plotly.graph_objects import Figure

from spanpulse.columns import SCORE
from spanpulse.incidents import Incident, IncidentKind, State
from spanpulse.phrases import is_clear, trend_sentence
from spanpulse.settings.site import Site
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period, readable
from spanpulse_cloud.desk.reports.assess_summary import Summary
from spanpulse_cloud.pages import figures
from spanpulse_cloud.pages.channel_figures import (
    Plotted,
    availability_figure,
    change_figure,
    closest_driver,
    driver_figure,
    measured_figure,
)
from spanpulse_cloud.pages.findings import NOTICES_TITLE, add_findings
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.palette import STATE_COLOURS
from spanpulse_cloud.pages.rates import SENSITIVITY_NOTE, TREND_NOTE, scale_of, title_of
from spanpulse_cloud.pages.structure import where_to_look
from spanpulse_models.classic_detectors import monthly_errors, target_series

_MOST_DRAWN = 16
_MOST_DRIVERS = 4
_MOST_AVAILABILITIES = 36
_MOST_DESCRIBED = 3


def assessment_page(summary: Summary, history: Table, name: str, site: Site | None = None) -> Page:
    time_s = history.time_s
    page = Page(
        f"Assessment of {name}",
        f"{len(history):,} rows, from {readable(time_s[0])} to {readable(time_s[-1])}",
    )
    plotted = Plotted.of(history, summary.assessment, summary.manifest)
    page.verdict(summary.state, summary.headline, summary.advice)
    for kind in (IncidentKind.STRUCTURE, IncidentKind.INSTRUMENT):
        for incident in summary.open_incidents(kind)[:_MOST_DESCRIBED]:
            _incident(page, summary, plotted, incident)
            if picture := site and where_to_look(site, (*incident.places, *incident.channels)):
                page.picture(picture, "Where to look")
    add_findings(page, "All incidents", summary.assessment.incidents)
    add_findings(page, NOTICES_TITLE, summary.assessment.notices)
    _trends(page, summary)
    _sensitivity(page, summary)
    _history(page, summary, plotted)
    _channels(page, summary, plotted)
    if summary.detections:
        _classic_detectors(page, summary)
    return page


def _incident(page: Page, summary: Summary, plotted: Plotted, incident: Incident) -> None:
    manifest, channel = summary.manifest, incident.channels[0]
    is_change = incident.kind == IncidentKind.STRUCTURE
    page.heading(f"What {'has changed' if is_change else 'is faulty'}: {title_of(manifest, channel)}")
    page.text(incident.evidence)
    facts = {"Began": readable(incident.onset_s), "Raised": readable(incident.raised_s)}
    if incident.size is not None and incident.size_std is not None:
        facts["Size"] = scale_of(manifest, channel).estimate(incident.size, incident.size_std)
    page.facts({**facts, "Channels": ", ".join(title_of(manifest, name) for name in incident.channels)})
    if is_change and channel in manifest.targets:
        margin_s = max(5 * DAY_S, incident.raised_s - incident.onset_s, 20 * manifest.step_s)
        near = plotted.during(Period(incident.onset_s - 2 * margin_s, incident.raised_s + margin_s))
        page.figure(
            _marked(measured_figure(near, channel, 300), incident), f"{channel} around the change.", half=True
        )
        page.figure(
            _marked(change_figure(near, channel, 300), incident),
            "The same, with the weather's effect removed.",
            half=True,
        )


def _trends(page: Page, summary: Summary) -> None:
    if summary.assessment.trends:
        title, headers, rows = summary.trend_table()
        page.heading(title)
        page.text(f"{summary.trend_summary} {TREND_NOTE}")
        page.table(headers, rows)


def _sensitivity(page: Page, summary: Summary) -> None:
    title, headers, rows = summary.sensitivity_table()
    if not rows:
        return
    page.heading(title)
    text = SENSITIVITY_NOTE
    if any(summary.manifest.descriptions[name].is_frequency for name in summary.manifest.targets):
        text += (
            " For a frequency, the change is a fall, since frost and rain may raise it. It may age by "
            f"{summary.alarms.ageing_percent_per_year:g} % a year, until that adds up to "
            f"{summary.alarms.ageing_percent:g} %."
        )
    page.text(text)
    page.table(headers, rows)


def _history(page: Page, summary: Summary, plotted: Plotted) -> None:
    page.heading("History and availability")
    manifest, table = summary.manifest, summary.assessment.table
    page.text(
        f"The baseline runs from {readable(summary.limits.start_s)} to {readable(summary.limits.end_s)}. "
        f"Drivers: {', '.join(manifest.drivers) or 'none'}."
    )
    page.figure(
        figures.state_figure(table, 260), "The state of each row, with the number of rows.", half=True
    )
    score = figures.new_figure(figures.TIME_AXIS, "Evidence (1 = the limit)", 260)
    figures.add_line(score, table.time_s, table.column_or_nan(SCORE), line={"width": 1}, name="Evidence")
    score.add_hline(1, line={"color": STATE_COLOURS[State.ALARM], "dash": "dash"})
    page.figure(score, "The strongest evidence of a new change in any channel.", half=True)
    names = [*manifest.drivers[:_MOST_DRIVERS], *_by_interest(summary)][:_MOST_AVAILABILITIES]
    page.figure(
        availability_figure(plotted, names),
        "When each channel gave sound values, and for what share of the time.",
    )


def _channels(page: Page, summary: Summary, plotted: Plotted) -> None:
    manifest, targets = summary.manifest, _by_interest(summary)
    for name in targets[:_MOST_DRAWN]:
        page.heading(f"{title_of(manifest, name)}: {manifest.descriptions[name].measures}")
        if trend := plotted.trends.get(name):
            page.text(trend_sentence(trend, scale_of(manifest, name), summary.now_s))
        driver = closest_driver(plotted, name)
        page.figure(
            measured_figure(plotted, name, 250),
            "What was measured. The baseline is shaded, and faulty values are left out.",
        )
        page.figure(
            change_figure(plotted, name), "The change, with the weather's effect removed.", half=bool(driver)
        )
        if driver:
            page.figure(
                driver_figure(plotted, name, driver), f"Against {title_of(manifest, driver)}.", half=True
            )
    if len(targets) > _MOST_DRAWN:
        page.text(f"{len(targets) - _MOST_DRAWN} further channels are not drawn; -o writes the rows of all.")
    if manifest.drivers:
        page.heading("The drivers")
    for name in manifest.drivers[:_MOST_DRIVERS]:
        figure = measured_figure(plotted, name)
        for edge in manifest.ranges[name]:
            figure.add_hline(edge, line={"dash": "dot", "width": 1})
        page.figure(
            figure, f"{title_of(manifest, name)}. The dotted lines mark its range in the baseline.", half=True
        )


def _by_interest(summary: Summary) -> list[str]:
    """The targets, those with an incident first, then those with a notice or a clear trend."""
    assessment, targets = summary.assessment, summary.manifest.targets
    named = [
        name for one in (*assessment.incidents[::-1], *assessment.notices[::-1]) for name in one.channels
    ]
    moving = [trend.channel for trend in assessment.trends if is_clear(trend)]
    return [name for name in dict.fromkeys([*named, *moving, *targets]) if name in targets]


def _classic_detectors(page: Page, summary: Summary) -> None:
    title, headers, rows = summary.detector_table()
    page.heading(title)
    page.text("These detectors often flag healthy structures, so they raise no incident.")
    page.table(headers, rows)
    series = target_series(summary.assessment.table, summary.manifest)
    errors = {target: dict(zip(*monthly_errors(one), strict=True)) for target, one in series.items()}
    months = sorted({month for by_month in errors.values() for month in by_month}, reverse=True)
    cells = [
        [month, *(f"{one[month]:.2f}" if month in one else "–" for one in errors.values())]
        for month in months
    ]
    page.table(
        ["Month", *errors],
        cells,
        folded="Mean absolute residual by month, in standard deviations of the channel",
    )


def _marked(figure: Figure, incident: Incident) -> Figure:
    figure.update_layout(margin_t=48, legend_y=1.08)
    figures.mark_time(figure, incident.onset_s, "began")
    return figures.mark_time(figure, incident.raised_s, "raised", "solid", "left")

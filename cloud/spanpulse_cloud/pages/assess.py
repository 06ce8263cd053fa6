"""The page of ``assess``: the verdict first, then the evidence, for someone who must decide tonight."""

import numpy as np
from plotly.graph_objects import Figure

from spanpulse.arrays import Floats
from spanpulse.columns import COHERENCE, EXPECTED, RESIDUAL, SCORE, SPREAD
from spanpulse.features import trusted
from spanpulse.table import Table
from spanpulse.times import DAY_S, readable
from spanpulse.verdict.types import Incident, IncidentKind, State
from spanpulse_cloud.pages import figures
from spanpulse_cloud.pages.assess_summary import Summary
from spanpulse_cloud.pages.figures import BAND, COLOURS, GREY, INK, STATE_COLOURS, TIME_AXIS, dates, thin
from spanpulse_cloud.pages.page import Page
from spanpulse_models.detectors import WITHOUT_SCIKIT_LEARN, detect
from spanpulse_models.detectors.comparison import target_series
from spanpulse_models.detectors.rules import monthly_errors

_MOST_DRAWN = 16
_MOST_TOLD = 3
_POINTS = 500


def assessment_page(summary: Summary, history: Table, name: str) -> Page:
    time_s = history.time_s
    page = Page(
        f"Assessment of {name}",
        f"{len(history):,} rows, from {readable(time_s[0])} to {readable(time_s[-1])}",
    )
    page.verdict(summary.state, summary.headline, summary.advice)
    kinds = IncidentKind.STRUCTURE, IncidentKind.INSTRUMENT
    changes, faults = (summary.incidents(kind, still_open=True)[::-1] for kind in kinds)
    for incident in [*changes[:_MOST_TOLD], *faults[:_MOST_TOLD]]:
        _tell(page, summary, history, incident)
    _history(page, summary)
    _channels(page, summary, history)
    title, headers, rows = summary.sensitivity_table()
    page.heading(title)
    page.text(
        "A step of the size given is caught 19 times in 20; in frost, or in weather that the baseline "
        f"lacks, it takes a larger one. A frequency may age by {summary.alarms.ageing_percent_per_year:g} % "
        f"a year, until that adds up to {summary.alarms.ageing_percent:g} %. The budget of false alarms is "
        f"{summary.alarms.false_alarms_per_decade:g} in ten years."
    )
    page.table(headers, rows)
    _papers(page, summary)
    return page


def _tell(page: Page, summary: Summary, history: Table, incident: Incident) -> None:
    channel, is_change = incident.channels[0], incident.kind == IncidentKind.STRUCTURE
    page.heading(f"What has changed: {channel}" if is_change else f"What is faulty: {channel}")
    page.text(incident.evidence)
    facts = {"Began": readable(incident.onset_s), "Raised": readable(incident.raised_s)}
    if incident.size is not None and incident.size_std is not None:
        facts["Size"] = (
            f"{summary.amount(channel, incident.size, '+')} ± {summary.amount(channel, incident.size_std)}"
        )
    page.facts({**facts, "Channels": ", ".join(incident.channels)})
    if is_change and channel in summary.manifest.targets:
        margin_s = max(5 * DAY_S, incident.raised_s - incident.onset_s, 20 * summary.limits.step_s)
        near = (history.time_s > incident.onset_s - 2 * margin_s) & (
            history.time_s < incident.raised_s + margin_s
        )
        close_up = summary.assessment.table.rows(near)
        page.figure(
            _measured(summary, close_up, channel, incident), f"{channel} around the change.", half=True
        )
        page.figure(
            _residuals(summary, close_up, channel, incident), "The same, less what was expected.", half=True
        )


def _history(page: Page, summary: Summary) -> None:
    page.heading("History")
    limits, table = summary.limits, summary.assessment.table
    drivers = ", ".join(summary.manifest.drivers) or "none"
    page.text(
        f"The baseline runs from {readable(limits.start_s)} to {readable(limits.end_s)}. Drivers: {drivers}."
    )
    page.figure(
        figures.state_figure(table, 260), "The state of each row, with the number of rows.", half=True
    )
    score = figures.new_figure(TIME_AXIS, "Evidence (1 = the limit)", 260)
    rows = thin(table.column_or_nan(SCORE))
    score.add_scatter(
        x=dates(table.time_s[rows]), y=table.column_or_nan(SCORE)[rows], line={"width": 1}, name="Evidence"
    )
    score.add_hline(1, line={"color": STATE_COLOURS[State.ALARM], "dash": "dash"})
    page.figure(score, "The strongest test, over all channels and both views.", half=True)
    if summary.assessment.incidents:
        page.table(*summary.incident_table()[1:])


def _channels(page: Page, summary: Summary, history: Table) -> None:
    page.heading("Each channel")
    page.text(
        "The band is two standard deviations of a single row. It widens where the baseline knows less. "
        "When one channel changes, the rest move against it, though not against the conditions."
    )
    named = [name for one in summary.assessment.incidents[::-1] for name in one.channels]
    targets = [
        name
        for name in dict.fromkeys([*named, *summary.manifest.targets])
        if name in summary.manifest.targets
    ]
    for target in targets[:_MOST_DRAWN]:
        page.figure(
            _residuals(summary, summary.assessment.table, target),
            f"{target}, less what was expected.",
            half=True,
        )
    for driver in summary.manifest.drivers[:4]:
        figure = figures.new_figure(
            TIME_AXIS, figures.with_unit(driver, summary.manifest.units.get(driver, "")), 280
        )
        marked = Table(history.time_s, history.numbers, summary.assessment.table.texts)
        values = trusted(marked, driver)
        rows = thin(values, 2 * _POINTS)
        figure.add_scatter(x=dates(history.time_s[rows]), y=values[rows], line={"width": 1})
        figure.add_hrect(*summary.manifest.ranges[driver], fillcolor=BAND, line_width=0)
        page.figure(figure, f"{driver}. The band is its range in the baseline.", half=True)
    if len(targets) > _MOST_DRAWN:
        page.text(f"{len(targets) - _MOST_DRAWN} further channels are not drawn; -o writes the rows of all.")


def _papers(page: Page, summary: Summary) -> None:
    table, manifest = summary.assessment.table, summary.manifest
    if not (series := target_series(table, manifest)):
        return
    title, headers, rows = summary.detector_table(
        summary.detections or detect(WITHOUT_SCIKIT_LEARN, table, manifest)
    )
    page.heading(title)
    page.text("These flag healthy structures often, so they are evidence only, and raise nothing.")
    page.table(headers, rows)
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


def _measured(summary: Summary, table: Table, target: str, incident: Incident) -> Figure:
    figure = figures.new_figure(
        TIME_AXIS, figures.with_unit(target, summary.manifest.units.get(target, "")), 300
    )
    expected = table.column_or_nan(target + EXPECTED)
    _dots(figure, table.time_s, expected + table.column_or_nan(target + RESIDUAL), "Measured")
    rows = thin(expected, 2 * _POINTS)
    figure.add_scatter(
        x=dates(table.time_s[rows]), y=expected[rows], line={"color": COLOURS[0]}, name="Expected"
    )
    return _marked(figure, incident)


def _residuals(summary: Summary, table: Table, target: str, incident: Incident | None = None) -> Figure:
    """The axis follows the medians and the usual scatter, so that outliers do not flatten the rest."""
    frequency = summary.frequency(target)
    scale, unit = (100 / frequency, "%") if frequency else (1, summary.manifest.units.get(target, ""))
    figure = figures.new_figure(TIME_AXIS, figures.with_unit(f"{target} residual", unit), 300)
    time_s, spread = _medians(table.time_s, 2 * scale * table.column_or_nan(target + SPREAD))
    outline = {"x": dates(np.r_[time_s, time_s[::-1]]), "y": np.r_[spread, -spread[::-1]]}
    figure.add_scatter(
        **outline, fill="toself", fillcolor=BAND, mode="none", showlegend=False, hoverinfo="skip"
    )
    _dots(figure, table.time_s, scale * table.column_or_nan(target + RESIDUAL), "Rows")
    reach = [1.6 * np.quantile(spread, 0.25)]
    lines = {
        RESIDUAL: ("Median", INK, "solid"),
        COHERENCE + RESIDUAL: ("Against the others", COLOURS[1], "dot"),
    }
    for ending, (name, colour, dash) in lines.items():
        time_s, level = _medians(table.time_s, scale * table.column_or_nan(target + ending))
        if len(level):
            line = {"color": colour, "dash": dash, "width": 1.5}
            figure.add_scatter(x=dates(time_s), y=level, mode="lines", line=line, name=name)
            reach.append(1.2 * np.quantile(np.abs(level), 0.99) + reach[0] / 2)
    figure.update_yaxes(range=[-max(reach), max(reach)])
    return _marked(figure, incident) if incident else figure


def _dots(figure: Figure, time_s: Floats, values: Floats, name: str) -> None:
    rows = np.flatnonzero(np.isfinite(values))
    rows = rows[:: 1 + len(rows) // (2 * _POINTS)]
    figure.add_scatter(
        x=dates(time_s[rows]), y=values[rows], mode="markers", marker={"color": GREY, "size": 3}, name=name
    )


def _medians(time_s: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Of consecutive stretches of the rows that have a value."""
    points = np.column_stack([time_s, values])[np.isfinite(values)]
    stretches = np.array_split(points, np.clip(len(points) // 6, 1, _POINTS // 2))
    middles = np.reshape([np.median(stretch, axis=0) for stretch in stretches if len(stretch)], (-1, 2))
    return middles[:, 0], middles[:, 1]


def _marked(figure: Figure, incident: Incident) -> Figure:
    figure.update_layout(margin_t=48, legend_y=1.08)
    figures.mark_time(figure, incident.onset_s, "began")
    return figures.mark_time(figure, incident.raised_s, "raised", "solid", "left")

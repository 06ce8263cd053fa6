"""The page of ``spanpulse climate``."""

from collections.abc import Callable

import numpy as np
from plotly.colors import hex_to_rgb
from plotly.graph_objects import Figure

from spanpulse.arrays import Floats
from spanpulse_cloud.desk.reports.climate_tables import conclusion, tables
from spanpulse_cloud.pages.figures import DASHES, new_figure, plain, with_unit
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.palette import COLOURS, INK
from spanpulse_models.climate import Projection, ScenarioOutlook

_MOST_FIGURES = 24


def climate_page(projection: Projection, source: str) -> Page:
    page = Page("Climate", source)
    for text in (conclusion(projection), *projection.notes):
        page.text(text)
    (title, headers, rows), *by_scenario = tables(projection)
    page.heading(title)
    page.table(headers, rows)
    caption = "Yearly means. Bands span one standard deviation between models."
    page.figure(
        _by_year(projection, "Temperature (°C)", lambda one: one.yearly_temperature_c), caption, half=True
    )
    outside = _by_year(projection, "Beyond training (% of time)", lambda one: 100 * one.yearly_outside)
    page.figure(
        outside.update_yaxes(rangemode="nonnegative"),
        "How often the temperature lies outside the baseline's range, where the model must extrapolate.",
        half=True,
    )
    page.heading("Each target, compared with fatigue")
    page.text("Fatigue is drawn from the first year until it reaches the ageing limit.")
    for index in range(min(len(projection.scenarios[0].targets), _MOST_FIGURES)):
        page.figure(_target_figure(projection, index), half=True)
    for title, headers, rows in by_scenario:
        page.heading(title)
        page.table(headers, rows)
    return page


def _target_figure(projection: Projection, index: int) -> Figure:
    first = projection.scenarios[0]
    target = first.targets[index]
    figure = _by_year(
        projection, with_unit(target.target, target.unit), lambda one: one.targets[index].yearly
    )
    if limit := target.reaches_ageing_limit:
        years = 100 * limit.limit / target.present / projection.fatigue_percent_per_year
        figure.add_scatter(
            x=[first.first_year, first.first_year + years],
            y=[target.present, target.present - limit.limit],
            name="Fatigue",
            line={"color": INK, "width": 3},
        )
    return figure


def _by_year(projection: Projection, title: str, yearly: Callable[[ScenarioOutlook], Floats]) -> Figure:
    figure = new_figure("Year", title)
    for index, scenario in enumerate(projection.scenarios):
        colour, dash, years = COLOURS[index % len(COLOURS)], DASHES[index % len(DASHES)], scenario.years
        mean, spread = np.nanmean(yearly(scenario), axis=0), np.nanstd(yearly(scenario), axis=0)
        figure.add_scatter(
            x=np.r_[years, years[::-1]],
            y=np.r_[mean + spread, (mean - spread)[::-1]],
            fill="toself",
            fillcolor=f"rgba{(*hex_to_rgb(colour), 0.12)}",
            mode="none",
            hoverinfo="skip",
            showlegend=False,
        )
        figure.add_scatter(
            x=years, y=mean, name=plain(scenario.scenario), mode="lines", line={"color": colour, "dash": dash}
        )
    return figure.update_layout(showlegend=True)

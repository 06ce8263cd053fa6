"""The page of ``spanpulse trends``."""

import numpy as np
from plotly.graph_objects import Figure

from spanpulse.phrases import is_clear, trend_sentence
from spanpulse.times import DAY_S, readable
from spanpulse_cloud.desk.reports.trends_tables import answer, proxy_tables
from spanpulse_cloud.pages.channel_figures import Plotted, change_figure, measured_figure
from spanpulse_cloud.pages.figures import TIME_AXIS, add_line, dates, new_figure, plain, thin
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.palette import COLOURS, GREY
from spanpulse_cloud.pages.rates import TREND_NOTE, scale_of, title_of, trend_listing
from spanpulse_models.trends import Proxy, Rates, Trends, block_means

_MOST_DRAWN = 8


def trends_page(trends: Trends, source: str) -> Page:
    page = Page("Trends", f"{source}, {readable(trends.time_s[0])} to {readable(trends.time_s[-1])}")
    if any(map(is_clear, trends.trends)):
        page.verdict("instrument", "A clear trend", answer(trends))
    elif any(proxy.significant for proxy in trends.proxies):
        page.verdict(
            "instrument", "A drift in a combination of sensors", f"{answer(trends)} {trends.conclusion}"
        )
    elif trends.too_short:
        page.verdict("learning", "Too short to tell", answer(trends))
    else:
        page.verdict("unverified", "No clear trend", answer(trends))
    if trends.rates and trends.trends:
        _rates(page, trends.rates)
    if trends.proxies:
        _proxies(page, trends)
    return page


def _rates(page: Page, rates: Rates) -> None:
    manifest, found, now_s = rates.manifest, rates.assessment.trends, rates.history.time_s[-1]
    title, headers, rows = trend_listing(found, manifest, now_s)
    page.heading(title)
    page.text(f"{TREND_NOTE} The weather's effect was learnt from the shaded baseline.")
    page.table(headers, rows)
    plotted = Plotted.of(rates.history, rates.assessment, manifest)
    for trend in sorted(found, key=lambda trend: not is_clear(trend))[:_MOST_DRAWN]:
        name, sentence = trend.channel, trend_sentence(trend, scale_of(manifest, trend.channel), now_s)
        page.figure(measured_figure(plotted, name), f"{title_of(manifest, name)}, as measured.", half=True)
        page.figure(change_figure(plotted, name), sentence, half=True)


def _proxies(page: Page, trends: Trends) -> None:
    page.heading("A search for ageing that no single channel shows")
    page.text(trends.conclusion)
    *findings, (_, headers, sensors) = proxy_tables(trends, most_sensors=len(trends.sensors))
    for title, *table in findings:
        page.heading(title)
        page.table(*table)  # type: ignore[arg-type]
    page.heading("The proxies over time")
    for number, proxy in enumerate(trends.proxies, start=1):
        caption = f"Proxy {number}: {proxy.formula}, {'' if proxy.significant else 'not '}significant."
        page.figure(_proxy_figure(trends, proxy), caption, half=True)
    page.heading("Each sensor alone")
    page.figure(_sensors_figure(trends), "Monotonicity is 1 for a series that only rises or only falls.")
    page.table(headers, sensors, folded="All sensors")


def _proxy_figure(trends: Trends, proxy: Proxy) -> Figure:
    figure = new_figure(TIME_AXIS, "Proxy (standard deviations)")
    values = (proxy.values - np.nanmean(proxy.values)) / (np.nanstd(proxy.values) or 1)
    rows = thin(values, 1200)
    figure.add_scatter(
        x=dates(trends.time_s[rows]),
        y=values[rows],
        mode="markers",
        name="Rows",
        marker={"size": 3, "color": GREY},
    )
    low, high = np.nanquantile(values, [0.03, 0.97])
    figure.update_yaxes(range=[low - (high - low) / 2, high + (high - low) / 2])
    time_s, means = block_means(trends.time_s, values[:, None], max(np.ptp(trends.time_s), DAY_S / 24) / 60)
    return add_line(figure, time_s, means[:, 0], name="Means", line={"color": COLOURS[0]})


def _sensors_figure(trends: Trends) -> Figure:
    figure = new_figure("Sensor (rank)", "Monotonicity (|ρ|)")
    heights, names = (
        [sensor.monotonicity for sensor in trends.sensors],
        [plain(sensor.name) for sensor in trends.sensors],
    )
    figure.add_bar(x0=1, y=heights, hovertext=names)
    figure.add_hline(trends.proxies[0].monotonicity, line_dash="dash", annotation_text="Best proxy")
    return figure.update_yaxes(range=[0, 1.08])

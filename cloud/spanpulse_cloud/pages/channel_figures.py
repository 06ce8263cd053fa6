"""What a channel measured, against time and temperature, and how it changed without the weather."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from plotly.graph_objects import Figure
from scipy.ndimage import median_filter

from spanpulse.arrays import Floats, Integers
from spanpulse.bundle import Manifest
from spanpulse.columns import EXPECTED, RESIDUAL, TOTAL_CHANGE
from spanpulse.features import HOLD_STEPS, trusted
from spanpulse.incidents import IncidentKind, Trend
from spanpulse.phrases import is_clear
from spanpulse.table import Table
from spanpulse.times import YEAR_S, Period
from spanpulse.verdict import Assessment
from spanpulse_cloud.pages.figures import TIME_AXIS, add_line, dates, new_figure, plain
from spanpulse_cloud.pages.palette import BAND, COLOURS, GREY, INK
from spanpulse_cloud.pages.rates import scale_of

_DOTS = 1200
_LATEST_DOTS = 48
_LINE_POINTS = 800
_AVAILABILITY_PARTS = 150
_GAP_STEPS = 3


@dataclass(frozen=True)
class Plotted:
    """A judged history for plots. ``table`` has the measured and the derived columns, and no faulty value."""

    table: Table
    manifest: Manifest
    trends: dict[str, Trend]

    @classmethod
    def of(cls, history: Table, assessment: Assessment, manifest: Manifest) -> Plotted:
        """A fault is recognised some rows after it began, so those rows are left out too.

        A frozen sensor's onset is its first repeat, and the row before that is as wrong.
        """
        judged = assessment.table
        marked = replace(history, texts={**history.texts, **judged.texts})
        numbers = {**judged.numbers, **{name: trusted(marked, name) for name in manifest.descriptions}}
        for fault in assessment.incidents:
            if fault.kind == IncidentKind.INSTRUMENT:
                unnoticed = Period(fault.onset_s - manifest.step_s, fault.raised_s).contains(history.time_s)
                for name in numbers.keys() & fault.channels:
                    numbers[name] = np.where(unnoticed, np.nan, numbers[name])
        table = Table(history.time_s, numbers, judged.texts, channels=manifest.descriptions)
        return cls(table, manifest, {trend.channel: trend for trend in assessment.trends})

    def during(self, period: Period) -> Plotted:
        return replace(self, table=self.table.during(period), trends={})

    def derived(self, name: str, ending: str) -> Floats:
        """Only in the rows where the channel has a sound value."""
        return np.where(np.isnan(self.table.column(name)), np.nan, self.table.column_or_nan(name + ending))

    def axis_title(self, name: str) -> str:
        channel = self.manifest.descriptions[name]
        return f"{name} ({channel.unit or 'unit of the file'})"


def measured_figure(plotted: Plotted, name: str, height: int = 280) -> Figure:
    """With what the model expected, if the channel is a target. The baseline is shaded."""
    figure = new_figure(TIME_AXIS, plotted.axis_title(name), height)
    time_s, values = plotted.table.time_s, plotted.table.column(name)
    expected = plotted.derived(name, EXPECTED)
    if np.isfinite(expected).any():
        line = {"color": COLOURS[4], "width": 1}
        add_line(figure, time_s, expected, _LINE_POINTS, name="Expected", line=line)
    _add_dots(figure, time_s, values, "Measured", INK)
    _shade_baseline(figure, plotted)
    return figure.update_yaxes(range=_lasting_range(values, expected))


def change_figure(plotted: Plotted, name: str, height: int = 280) -> Figure:
    """The rows less what the weather explains, the estimated change, and a clear trend's last year."""
    scale, time_s = scale_of(plotted.manifest, name), plotted.table.time_s
    figure = new_figure(TIME_AXIS, f"Change ({scale.told_unit or 'unit of the file'})", height)
    residual, total = (scale.factor * plotted.derived(name, ending) for ending in (RESIDUAL, TOTAL_CHANGE))
    _add_dots(figure, time_s, residual, "Rows", GREY)
    add_line(figure, time_s, total, _LINE_POINTS, name="Estimate", line={"color": INK, "width": 1.5})
    trend = plotted.trends.get(name)
    if trend and is_clear(trend):
        years = (time_s - time_s[-1]) / YEAR_S
        straight = np.where(
            np.isfinite(residual) & (years > -1), trend.total + trend.per_year * years, np.nan
        )
        line = {"color": COLOURS[1], "dash": "dash", "width": 2}
        add_line(figure, time_s, scale.factor * straight, _LINE_POINTS, name="Trend", line=line)
    _shade_baseline(figure, plotted)
    return figure.update_yaxes(range=_lasting_range(residual, total))


def driver_figure(plotted: Plotted, name: str, driver: str, height: int = 280) -> Figure:
    """A change shows as later rows that leave the baseline's cloud."""
    table = plotted.table
    figure = new_figure(plotted.axis_title(driver), plotted.axis_title(name), height)
    conditions, values = _held(table, driver), table.column(name)
    later = table.time_s > plotted.manifest.baseline.end_s
    for label, rows, colour, symbol in (
        ("Baseline", ~later, COLOURS[0], "circle"),
        ("Later", later, COLOURS[1], "diamond"),
    ):
        drawn = _sample(np.where(rows, values + conditions, np.nan), _DOTS // 2)
        marker = {
            "color": colour,
            "size": 4 if len(table) > _DOTS / 4 else 6,
            "opacity": 0.6,
            "symbol": symbol,
        }
        figure.add_scatter(x=conditions[drawn], y=values[drawn], mode="markers", marker=marker, name=label)
    return figure.update_yaxes(range=_lasting_range(values))


def closest_driver(plotted: Plotted, name: str) -> str | None:
    """The thermometer that the channel follows most closely; with none, any driver."""

    def closeness(driver: str) -> float:
        pairs = np.array([_held(plotted.table, driver), plotted.table.column(name)])
        pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
        return abs(np.corrcoef(pairs)[0, 1]) if pairs.size and np.ptp(pairs, axis=1).all() else 0.0

    drivers = plotted.manifest.drivers
    thermometers = [one for one in drivers if plotted.manifest.descriptions[one].is_temperature]
    return max(filter(closeness, thermometers or drivers), key=closeness, default=None)


def availability_figure(plotted: Plotted, names: list[str]) -> Figure:
    """A bar for each stretch in which a channel gave sound values, with the share of the time that it did."""
    time_s = plotted.table.time_s
    figure = new_figure(TIME_AXIS, "", 90 + 22 * len(names))
    for name in reversed(names):
        starts_s, ends_s, share = _coverage(
            time_s[np.isfinite(plotted.table.column(name))], np.ptp(time_s) or 1
        )
        figure.add_bar(
            base=dates(starts_s),
            x=1000 * (ends_s - starts_s),
            y=[f"{plain(name)} ({100 * share:.0f} %)"] * len(starts_s),
            orientation="h",
            marker={"color": COLOURS[0], "line": {"width": 0}},
            hoverinfo="y",
        )
    figure.update_xaxes(type="date", range=dates(time_s[[0, -1]])).update_yaxes(type="category", dtick=1)
    return figure.update_layout(barmode="overlay", showlegend=False, margin_t=8)


def _coverage(time_s: Floats, span_s: float) -> tuple[Floats, Floats, float]:
    """The starts and ends of the runs of readings, and the share of the span that the readings stand for.

    Gaps too short to see on the axis are drawn over, but they count in the share.
    """
    if len(time_s) < 2:
        return time_s, time_s + span_s / _AVAILABILITY_PARTS, 0.0
    steps_s = np.diff(time_s)
    usual_s = np.median(steps_s)
    is_gap = steps_s > max(_GAP_STEPS * usual_s, span_s / _AVAILABILITY_PARTS)
    share = np.where(steps_s < 2 * usual_s, steps_s, usual_s).sum() / span_s
    return time_s[np.r_[True, is_gap]], time_s[np.r_[is_gap, True]] + usual_s, float(share)


def _held(table: Table, driver: str) -> Floats:
    """A driver's reading serves the rows after it until the next is overdue."""
    read = np.flatnonzero(np.isfinite(table.column(driver)))
    if len(read) < 2:
        return table.column(driver)
    latest = read[np.maximum(np.searchsorted(read, np.arange(len(table)), "right") - 1, 0)]
    fresh = np.abs(table.time_s - table.time_s[latest]) <= HOLD_STEPS * np.median(np.diff(table.time_s[read]))
    return np.where(fresh, table.column(driver)[latest], np.nan)


def _add_dots(figure: Figure, time_s: Floats, values: Floats, label: str, colour: str) -> None:
    rows = _sample(values, _DOTS)
    marker = {"color": colour, "size": 2.5 if len(rows) > _DOTS / 4 else 4.5, "opacity": 0.7}
    figure.add_scatter(x=dates(time_s[rows]), y=values[rows], mode="markers", marker=marker, name=label)


def _sample(values: Floats, most: int) -> Integers:
    """The latest rows with a value, and others at random: every n-th would beat with the daily cycle."""
    rows = np.flatnonzero(np.isfinite(values))
    return np.union1d(np.random.default_rng(0).permutation(rows)[:most], rows[-_LATEST_DOTS:])


def _lasting_range(*columns: Floats) -> list[float] | None:
    """An axis for whatever lasts three rows, so that single wild values do not flatten the rest."""
    known = [column[np.isfinite(column)] for column in columns]
    lasting = np.concatenate(
        [median_filter(one, 5, mode="nearest") if len(one) > _DOTS / 4 else one for one in known]
    )
    if not len(lasting) or not np.ptp(lasting):
        return None
    margin = 0.15 * np.ptp(lasting)
    return [lasting.min() - margin, lasting.max() + margin]


def _shade_baseline(figure: Figure, plotted: Plotted) -> None:
    baseline, time_s = plotted.manifest.baseline, plotted.table.time_s
    inside_s = time_s[baseline.contains(time_s)]
    if len(inside_s):
        figure.add_vrect(*dates(inside_s[[0, -1]]), fillcolor=BAND, opacity=0.5, line_width=0, layer="below")

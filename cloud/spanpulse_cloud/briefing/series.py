"""A structure's channels, and one of them over time, as people are shown them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.channels import Channel
from spanpulse.columns import EXPECTED, FAULT
from spanpulse.history import History
from spanpulse.incidents import Incident
from spanpulse.settings.site import Site
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period

_RECENT_ROWS = 36
_PLOTTED_ROWS = 700  # about two for each pixel of a phone
_SHORTEST_LEAD_S = 7 * DAY_S


@dataclass(frozen=True)
class ChannelHistory:
    """``measured`` has the sound values, and ``faulty`` the others. ``temperature`` is in °C."""

    channel: Channel
    period: Period
    time_s: Floats
    measured: Floats
    faulty: Floats
    expected: Floats
    temperature: Floats

    @property
    def change(self) -> Floats:
        difference = self.measured - self.expected
        return 100 * difference / self.expected if self.channel.is_frequency else difference

    @property
    def change_unit(self) -> str:
        return "%" if self.channel.is_frequency else self.channel.unit


def recent_rows(site: Site, history: History, until_s: float, also: Iterable[str] = ()) -> Table:
    """The last few observations. The channels in ``also`` are described even if these rows lack them."""
    rows = history.table(Period(until_s - _RECENT_ROWS * site.analysis.interval_s, until_s))
    absent = {name: np.full(len(rows), np.nan) for name in also if name not in rows.numbers}
    if not absent:
        return rows
    (described,) = history.described([Table(rows.time_s, absent)])
    channels = {**rows.channels, **described.channels}
    return Table(rows.time_s, {**rows.numbers, **absent}, rows.texts, channels=channels)


def valid_values(rows: Table, name: str) -> Floats:
    return np.where(rows.text(name + FAULT) == "", rows.column_or_nan(name), np.nan)


def last_value(values: Floats) -> float | None:
    finite = values[np.isfinite(values)]
    return float(finite[-1]) if len(finite) else None


def thermometer_of(rows: Table) -> str | None:
    """The one that has the most sound values."""
    return max(
        rows.thermometers(), key=lambda name: np.isfinite(valid_values(rows, name)).sum(), default=None
    )


def read_series(site: Site, history: History, name: str, period: Period) -> ChannelHistory:
    recent = recent_rows(site, history, period.end_s, [name])
    thermometer = thermometer_of(recent)
    others = [thermometer, thermometer + FAULT] if thermometer and thermometer != name else []
    sampled = history.sample(period, [name, name + EXPECTED, name + FAULT, *others], _PLOTTED_ROWS)
    (rows,) = history.described([sampled])
    return ChannelHistory(
        recent.channels[name],
        period,
        rows.time_s,
        measured=valid_values(rows, name),
        faulty=np.where(rows.text(name + FAULT) == "", np.nan, rows.column_or_nan(name)),
        expected=rows.column_or_nan(name + EXPECTED),
        temperature=valid_values(rows, others[0]) if others else np.full(len(rows), np.nan),
    )


def period_around(incident: Incident, site: Site, latest_s: float) -> Period:
    """At least as long before the onset as after it, so that the healthy level can be seen."""
    shortest_s = max(_SHORTEST_LEAD_S, _RECENT_ROWS * site.analysis.interval_s)
    end_s = latest_s if incident.closed_s is None else min(incident.closed_s + shortest_s, latest_s)
    end_s = max(end_s, incident.raised_s)
    return Period(incident.onset_s - max(end_s - incident.onset_s, shortest_s), end_s)

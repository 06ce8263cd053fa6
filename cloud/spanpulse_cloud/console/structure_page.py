"""A structure's page: its verdict, what that covers, and all that stands behind it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from starlette.responses import Response

from spanpulse.channels import Channel, Role
from spanpulse.columns import EXPECTED
from spanpulse.exchange.logbook import works
from spanpulse.history import open_history
from spanpulse.incidents import Detectable, Trend
from spanpulse.phrases import Scale, is_clear
from spanpulse.table import Table
from spanpulse.times import DAY_S, YEAR_S, Period, zone
from spanpulse_cloud.briefing import last_value, recent_rows, sound
from spanpulse_cloud.console.page_request import PageRequest
from spanpulse_cloud.console.raw_files import raw_files
from spanpulse_cloud.fleet import Standing
from spanpulse_cloud.publishing import read_ledger
from spanpulse_provisioning.grafana.sources import source_uid

_SPANS_S = {"week": 7 * DAY_S, "month": 30 * DAY_S, "year": YEAR_S, "all": np.inf}
_FEWEST_PLOTTED_ROWS = 50
_MOST_EVENTS = 20


@dataclass(frozen=True)
class Coverage:
    """One channel as the verdict has it. ``unjudged`` is the reason why it is not judged, if it is not."""

    channel: Channel
    value: float | None
    expected: float | None
    unjudged: str
    detectable: Detectable | None
    trend: Trend | None
    has_changed: bool

    @property
    def is_steady(self) -> bool:
        return not (self.has_changed or (self.trend and is_clear(self.trend)))

    @property
    def scale(self) -> Scale:
        return Scale(self.channel.unit, (self.expected or self.value) if self.channel.is_frequency else None)


def structure_page(asked: PageRequest) -> Response:
    site, task = asked.site, asked.setting.fleet.task(asked.site)
    standing, ledger = task.standing, read_ledger(site)
    values: dict[str, Any] = {"site": site, "task": task, "standing": standing, "ledger": ledger}
    times = open_history(site).times() if standing.latest and standing.readable else None
    if standing.latest is None or times is None:
        return asked.page("structure.html", measured=False, **values)
    rows = channel_rows(standing)
    span = asked.value("span") if asked.value("span") in _SPANS_S else _usual_span(standing)
    end_s = standing.latest.time_s
    events = open_history(site).events(Period(end_s - YEAR_S))
    return asked.page(
        "structure.html",
        measured=True,
        coverage=[
            _coverage(standing, rows, name) for name in rows.measured() if _is_target(standing, rows, name)
        ],
        drivers=[(rows.channels[name], last_value(sound(rows, name))) for name in rows.named(Role.DRIVER)],
        spans=list(_SPANS_S),
        span=span,
        period=Period(max(end_s - _SPANS_S[span], times.start_s), end_s),
        events=events[::-1][:_MOST_EVENTS],
        event_count=len(events),
        raw=raw_files(site, asked.setting.server),
        works=[one for one in works(ledger.logbook) if one.start_s <= standing.now_s + 1 < one.end_s],
        months=_months(Period(times.start_s, standing.latest.time_s), site.structure.timezone),
        grafana_source=source_uid(site.id),
        **values,
    )


def channel_rows(standing: Standing) -> Table:
    """The latest rows, with a column too for each channel that the verdict names and they lack."""
    assert standing.latest
    named = [
        *(standing.report.detectable if standing.report else ()),
        *(one.channel for one in standing.not_judged),
        *(name for incident in standing.open_incidents for name in incident.channels),
    ]
    return recent_rows(standing.site, open_history(standing.site), standing.latest.time_s, named)


def _is_target(standing: Standing, rows: Table, name: str) -> bool:
    unjudged = any(one.channel == name for one in standing.not_judged)
    return unjudged or name + EXPECTED in rows.numbers or rows.channels[name].role is Role.TARGET


def _coverage(standing: Standing, rows: Table, name: str) -> Coverage:
    """The rows themselves are checked too, since an older gateway does not report what it leaves out."""
    values, expected, report = sound(rows, name), rows.column_or_nan(name + EXPECTED), standing.report
    last = int(np.flatnonzero(np.isfinite(values))[-1]) + 1 if np.isfinite(values).any() else len(rows)
    unjudged = next((one.reason for one in standing.not_judged if one.channel == name), "")
    if not np.isfinite(values).any():
        unjudged = unjudged or "it has had no sound value lately"
    elif not np.isfinite(expected).any():
        unjudged = unjudged or "no model has learnt it yet"
    return Coverage(
        rows.channels[name],
        last_value(values),
        last_value(expected[:last]),
        unjudged,
        report.detectable.get(name) if report else None,
        next((trend for trend in report.trends if trend.channel == name), None) if report else None,
        any(name in one.channels for one in (*standing.open_incidents, *standing.open_notices)),
    )


def _usual_span(standing: Standing) -> str:
    """A month, unless the rows are too far apart for that."""
    needed_s = max(_SPANS_S["month"], _FEWEST_PLOTTED_ROWS * standing.site.analysis.interval_s)
    return next(name for name, span_s in _SPANS_S.items() if span_s >= needed_s)


def _months(period: Period, timezone: str) -> list[str]:
    """The newest first."""
    first, day = (
        datetime.fromtimestamp(end_s, zone(timezone)).date() for end_s in (period.start_s, period.end_s)
    )
    months = []
    while day >= first:
        months.append(f"{day:%Y-%m}")
        day = day.replace(day=1) - timedelta(days=1)
    return months

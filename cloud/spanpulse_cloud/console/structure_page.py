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
from spanpulse_cloud.briefing import last_value, recent_rows, valid_values
from spanpulse_cloud.console.page_request import PageRequest
from spanpulse_cloud.console.raw_files import raw_files
from spanpulse_cloud.fleet import StructureStatus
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


def structure_page(request: PageRequest) -> Response:
    site, task = request.site, request.console.fleet.task(request.site)
    status, ledger = task.status, read_ledger(site)
    values: dict[str, Any] = {"site": site, "task": task, "status": status, "ledger": ledger}
    times = open_history(site).times() if status.latest and status.readable else None
    if status.latest is None or times is None:
        return request.page("structure.html", measured=False, **values)
    rows = channel_rows(status)
    span = request.value("span") if request.value("span") in _SPANS_S else _usual_span(status)
    end_s = status.latest.time_s
    events = open_history(site).events(Period(end_s - YEAR_S))
    return request.page(
        "structure.html",
        measured=True,
        coverage=[
            _coverage(status, rows, name) for name in rows.measured() if _is_target(status, rows, name)
        ],
        drivers=[
            (rows.channels[name], last_value(valid_values(rows, name))) for name in rows.named(Role.DRIVER)
        ],
        spans=list(_SPANS_S),
        span=span,
        period=Period(max(end_s - _SPANS_S[span], times.start_s), end_s),
        events=events[::-1][:_MOST_EVENTS],
        event_count=len(events),
        raw=raw_files(site, request.console.server),
        works=[one for one in works(ledger.logbook) if one.start_s <= status.now_s + 1 < one.end_s],
        months=_months(Period(times.start_s, status.latest.time_s), site.structure.timezone),
        grafana_source=source_uid(site.id),
        **values,
    )


def channel_rows(status: StructureStatus) -> Table:
    """The latest rows, with a column too for each channel that the verdict names and they lack."""
    assert status.latest
    named = [
        *(status.report.detectable if status.report else ()),
        *(one.channel for one in status.not_judged),
        *(name for incident in status.open_incidents for name in incident.channels),
    ]
    return recent_rows(status.site, open_history(status.site), status.latest.time_s, named)


def _is_target(status: StructureStatus, rows: Table, name: str) -> bool:
    unjudged = any(one.channel == name for one in status.not_judged)
    return unjudged or name + EXPECTED in rows.numbers or rows.channels[name].role is Role.TARGET


def _coverage(status: StructureStatus, rows: Table, name: str) -> Coverage:
    """The rows themselves are checked too, since an older gateway does not report what it leaves out."""
    values, expected, report = valid_values(rows, name), rows.column_or_nan(name + EXPECTED), status.report
    last = int(np.flatnonzero(np.isfinite(values))[-1]) + 1 if np.isfinite(values).any() else len(rows)
    unjudged = next((one.reason for one in status.not_judged if one.channel == name), "")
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
        any(name in one.channels for one in (*status.open_incidents, *status.open_notices)),
    )


def _usual_span(status: StructureStatus) -> str:
    """A month, unless the rows are too far apart for that."""
    needed_s = max(_SPANS_S["month"], _FEWEST_PLOTTED_ROWS * status.site.analysis.interval_s)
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

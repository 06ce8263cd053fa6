"""The history with the weather taken out, and its trends at a month's end.

The gateway has stored both, so they are read and not computed. Version 0.1 stored neither: its months are
judged again, as ``spanpulse assess`` would judge them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanpulse.bundle import Bundle, Manifest
from spanpulse.columns import FAULT, RESIDUAL, TOTAL_CHANGE
from spanpulse.exchange.messages import VerdictReport
from spanpulse.exchange.orders import Orders
from spanpulse.history import History
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.table import Table
from spanpulse.times import DAY_S, YEAR_S, Period
from spanpulse.verdict import Assessment, Judge
from spanpulse_cloud.retraining import Renamings

_SPAN_S = 5 * YEAR_S
_PLOTTED_ROWS = 1200
_LATELY_S = 7 * DAY_S


@dataclass(frozen=True)
class Compensated:
    """``history`` and the assessment's table have the same rows, which are thinned if it ``was_stored``.

    The trends and sizes are as of ``time_s``. ``lately`` has all the residuals of the month's last week.
    """

    manifest: Manifest
    history: Table
    assessment: Assessment
    time_s: float
    lately: Table
    was_stored: bool

    def last_change(self, target: str) -> float | None:
        """The median residual of the last day that has any, in the target's unit."""
        residuals = self.lately.column_or_nan(target + RESIDUAL)
        known = np.isfinite(residuals)
        if not known.any():
            return None
        time_s = self.lately.time_s[known]
        return float(np.median(residuals[known][time_s > time_s[-1] - DAY_S]))


def compensate(
    history: History, bundle: Bundle, orders: Orders, alarms: AlarmSettings, so_far: Period, last_s: float
) -> Compensated:
    """``so_far`` runs from the first row to the month's end. ``bundle`` judged the last, of ``last_s``."""
    span = Period(max(so_far.start_s, so_far.end_s - _SPAN_S), so_far.end_s)
    reports = history.reports(Period(last_s - DAY_S, span.end_s))  # a gateway stores one each day
    if reports and reports[-1].bundle_version == bundle.manifest.version:
        return _stored(history, bundle, orders, span, reports[-1])
    return judged_again(bundle, _comparable(history, bundle, orders, span), span, orders.amend(alarms))


def judged_again(bundle: Bundle, rows: Table, span: Period, alarms: AlarmSettings) -> Compensated:
    rows = _conformed(bundle, rows.during(span))
    assessment = Judge(bundle, alarms).judge(rows)
    manifest, lately = bundle.manifest.described_as(rows.channels), assessment.table.during(_last_week(span))
    return Compensated(manifest, rows, assessment, float(rows.time_s[-1]), lately, was_stored=False)


def _stored(
    history: History, bundle: Bundle, orders: Orders, span: Period, report: VerdictReport
) -> Compensated:
    renamings = _renamings(bundle, orders)
    names = [*bundle.manifest.targets, *renamings.old_names]
    (sampled,) = history.described(
        [history.sample(span, _columns(names, "", RESIDUAL, TOTAL_CHANGE), _PLOTTED_ROWS)]
    )
    judged = renamings.table(sampled)
    rows = _conformed(bundle, judged)
    events = [(0, incident) for incident in history.incidents(span)]
    return Compensated(
        bundle.manifest.described_as(rows.channels),
        rows,
        Assessment(judged, events, detectable=report.detectable, trends=report.trends),
        report.time_s,
        renamings.table(history.table(_last_week(span), _columns(names, "", RESIDUAL))),
        was_stored=True,
    )


def _comparable(history: History, bundle: Bundle, orders: Orders, span: Period) -> Table:
    """The rows, less those from before a rebaseline that the bundle has learned."""
    manifest, renamings = bundle.manifest, _renamings(bundle, orders)
    channels = [*manifest.targets, *manifest.drivers, *renamings.old_names]
    table = renamings.table(history.table(span, _columns(channels, "", FAULT)))
    for order in (order for order in orders.rebaselines if order.time_s < manifest.baseline.end_s):
        named = renamings.names(order.channels, order.time_s)
        names = manifest.targets if not named or set(named) & set(manifest.drivers) else named
        earlier = table.time_s < order.time_s
        table = table.with_numbers(
            {name: np.where(earlier, np.nan, table.column_or_nan(name)) for name in names}
        )
    return table


def _conformed(bundle: Bundle, table: Table) -> Table:
    """With the bundle's channels and no others, in its units."""
    numbers = {name: table.column_or_nan(name) for name in bundle.manifest.descriptions}
    return bundle.conformed(replace(table, numbers=numbers))


def _renamings(bundle: Bundle, orders: Orders) -> Renamings:
    """Those that the bundle has followed."""
    modelled = {*bundle.manifest.targets, *bundle.manifest.drivers}
    return Renamings(entry for entry in orders.logbook if not modelled & set(entry.channels))


def _columns(names: Sequence[str], *endings: str) -> list[str]:
    return [name + ending for name in names for ending in endings]


def _last_week(span: Period) -> Period:
    return Period(span.end_s - _LATELY_S, span.end_s)

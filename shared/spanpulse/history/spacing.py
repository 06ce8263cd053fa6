"""How far apart a structure's observations are, and so when one is overdue.

``[analysis]`` gives only the least spacing. A logger may give one row a day, or a day's rows in one file.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spanpulse.arrays import Floats
from spanpulse.history.interface import History
from spanpulse.settings.site import MISSED_BEFORE_SILENCE, Site
from spanpulse.times import DAY_S, YEAR_S, Period

_GAPS = 25
"""So many gaps between rows set the usual one. A few outages among them do not move it."""
_RECURRING = 0.75
"""A gap at this quantile is part of the logger's routine, as the night is for three readings a day."""
_DELIVERIES_S = 4 * DAY_S
"""Enough heartbeats to see files that come once a day."""


def is_overdue(site: Site, history: History, latest_s: float, now_s: float) -> bool:
    """Whether the observation after that of ``latest_s`` should long have come."""
    age_s = now_s - latest_s
    if age_s <= site.silent_after_s or site.notifications.silent_after:
        return age_s > site.silent_after_s
    if age_s <= MISSED_BEFORE_SILENCE * _routine_gap_s(_times_until(site, history, latest_s)):
        return False
    return age_s > MISSED_BEFORE_SILENCE * _delivery_gap_s(history, latest_s)


def usual_spacing_s(site: Site, history: History, times_s: Floats) -> Floats:
    """For each of these consecutive observations, the running median of the gaps around it."""
    gaps_s = (
        np.diff(np.union1d(_times_until(site, history, times_s[0]), times_s)) if len(times_s) else times_s
    )
    if not len(gaps_s):
        return np.full(len(times_s), site.analysis.interval_s)
    windows = sliding_window_view(np.pad(gaps_s, (_GAPS // 2, _GAPS // 2 + 1), "symmetric"), _GAPS)
    return np.maximum(np.median(windows[-len(times_s) :], axis=1), site.analysis.interval_s)


def _routine_gap_s(times_s: Floats) -> float:
    gaps_s = np.diff(times_s)[-_GAPS:]
    return float(np.quantile(gaps_s, _RECURRING, method="lower")) if len(gaps_s) else 0.0


def _times_until(site: Site, history: History, until_s: float) -> Floats:
    """The times of the last observations. It looks further back only if there are too few."""
    span_s = 2 * _GAPS * site.analysis.interval_s
    while True:
        times_s = history.table(Period(until_s - span_s, until_s), ()).time_s
        if len(times_s) > _GAPS or span_s > YEAR_S:
            return times_s
        span_s *= 8


def _delivery_gap_s(history: History, latest_s: float) -> float:
    """How often new observations came: the heartbeats that report a later one than the heartbeat before.

    Rare heartbeats overstate that, so it is no more than the age of the oldest observation that one reported.
    """
    reports = history.progress(Period(latest_s - _DELIVERIES_S, latest_s + DAY_S))
    times_s, observed_s = np.array(reports, dtype=float).reshape(-1, 2).T
    oldest_s = (times_s - observed_s)[observed_s < observed_s.max(initial=0)].max(initial=0)
    return min(_routine_gap_s(times_s[1:][np.diff(observed_s) > 0]), float(oldest_s))

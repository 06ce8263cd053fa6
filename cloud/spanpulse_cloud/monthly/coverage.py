"""Which measured channels went unjudged during a period, for how long, and why."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from spanpulse.history import History
from spanpulse.times import DAY_S, Period


@dataclass(frozen=True)
class Unjudged:
    """``duration_s`` leaves out the times in between at which the channel was judged."""

    channel: str
    reason: str
    period: Period
    duration_s: float


def unjudged(history: History, period: Period, interval_s: float) -> tuple[Unjudged, ...]:
    """The longest first. A report holds until the next, which is due within a day and a window.

    Time without any bundle is not counted: there the state itself says that nothing was judged.
    """
    longest_s = DAY_S + interval_s
    reports = history.reports(Period(period.start_s - longest_s, period.end_s))
    ends_s = [*(report.time_s for report in reports[1:]), period.end_s]
    spans = defaultdict(list)
    for report, end_s in zip(reports, ends_s, strict=False):
        span = Period(max(report.time_s, period.start_s), min(end_s, report.time_s + longest_s))
        if report.bundle_version is not None and span.end_s > span.start_s:
            for one in report.not_judged:
                spans[one.channel, one.reason].append(span)
    found = (
        Unjudged(
            *key, Period(parts[0].start_s, parts[-1].end_s), sum(one.end_s - one.start_s for one in parts)
        )
        for key, parts in spans.items()
    )
    return tuple(sorted(found, key=lambda one: -one.duration_s))

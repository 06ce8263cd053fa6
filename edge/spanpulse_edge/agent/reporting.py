"""When the gateway reports what stands beside its state. A report a window would double the upload."""

import math

from spanpulse.exchange.messages import VerdictReport
from spanpulse.incidents import Verdict
from spanpulse.times import DAY_S

_DETECTABLE_TOLERANCE = 0.1
"""The share by which a detectable size may move before it is reported again."""


def next_report(verdict: Verdict, last: VerdictReport | None) -> VerdictReport | None:
    """One is due each day, with each incident or notice, and whenever the last one no longer holds.

    What is not finite is left out, since JSON cannot hold it.
    """
    detectable = {name: one for name, one in verdict.detectable.items() if math.isfinite(one.day + one.month)}
    trends = tuple(
        one for one in verdict.trends if math.isfinite(one.per_year + one.per_year_std + one.total)
    )
    report = VerdictReport(verdict.time_s, verdict.bundle_version, verdict.not_judged, detectable, trends)
    if last is None or verdict.incidents or verdict.notices or not _still_holds(last, report):
        return report
    return None


def _still_holds(last: VerdictReport, report: VerdictReport) -> bool:
    return (
        last.time_s // DAY_S == report.time_s // DAY_S
        and last.bundle_version == report.bundle_version
        and last.not_judged == report.not_judged
        and last.detectable.keys() == report.detectable.keys()
        and all(
            math.isclose(last.detectable[name].day, now.day, rel_tol=_DETECTABLE_TOLERANCE)
            for name, now in report.detectable.items()
        )
    )

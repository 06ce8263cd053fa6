"""The history with the weather taken out, by one bundle throughout, so that retraining leaves no steps.

It is judged as ``spanpulse assess`` would judge it, so that the two give the same trends.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spanpulse.bundle import Bundle, Manifest
from spanpulse.columns import TOTAL_CHANGE
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse.verdict.assessment import Assessment
from spanpulse.verdict.judge import Judge


@dataclass(frozen=True)
class Compensated:
    """``history`` ends with the ``month``, so the assessment's trends and sizes are as of then."""

    manifest: Manifest
    history: Table
    assessment: Assessment
    month: Period

    def last_change(self, target: str) -> float | None:
        """The whole change at the month's end, in the target's unit. It needs a value in the last week."""
        lately = self.assessment.table.during(Period(self.month.end_s - 7 * DAY_S))
        measured = self.history.during(Period(self.month.end_s - 7 * DAY_S)).column(target)
        changes = lately.column_or_nan(target + TOTAL_CHANGE)
        known = changes[np.isfinite(changes + measured)]
        return float(known[-1]) if len(known) else None


def compensate(bundle: Bundle, history: Table, month: Period, alarms: AlarmSettings) -> Compensated:
    history = history.during(Period(end_s=month.end_s))
    history = history.with_numbers(
        {name: history.column_or_nan(name) for name in bundle.manifest.descriptions}
    )
    history = bundle.conformed(history)
    return Compensated(
        bundle.manifest.described_as(history.channels), history, Judge(bundle, alarms).judge(history), month
    )

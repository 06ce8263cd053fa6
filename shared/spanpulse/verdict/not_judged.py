"""What is measured and not judged, with the reason, as of the last row."""

from collections.abc import Collection

import numpy as np

from spanpulse.channels import Role
from spanpulse.columns import FAULT
from spanpulse.incidents import NotJudged
from spanpulse.table import Table
from spanpulse.verdict.alarms.wording import fault_clause
from spanpulse.verdict.monitor import Monitor


def not_judged(
    table: Table, monitor: Monitor | None, left_out: Collection[str], other_units: Collection[str]
) -> list[NotJudged]:
    """``table`` is screened. The first reason that applies to a channel is given."""
    reasons = dict.fromkeys(other_units, "its unit is not the bundle's")
    for name in left_out:
        reasons.setdefault(name, "it is being learnt again")
    for column, marks in table.texts.items():
        if column.endswith(FAULT) and marks[-1]:
            reasons.setdefault(column.removesuffix(FAULT), f"it {fault_clause(marks[-1])}")
    known = {channel.name for channel in monitor.limits.channels} if monitor else set()
    for name in table.named(Role.TARGET):
        if name not in known and np.isfinite(table.column(name)).any():
            reasons.setdefault(name, "the bundle has not learnt it" if monitor else "there is no bundle yet")
    if monitor:
        for name in monitor.silent(float(table.time_s[-1])):
            reasons.setdefault(name, "it has had no usable value lately")
        for name in monitor.insensitive():
            reasons.setdefault(name, "only a very large change would show in these conditions")
    return [NotJudged(name, reason) for name, reason in reasons.items()]

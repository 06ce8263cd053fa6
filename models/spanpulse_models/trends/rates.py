"""Each channel's own trend. It is the verdict's estimate, so ``trends`` and ``assess`` give the same one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanpulse.bundle import Bundle, Manifest
from spanpulse.channels import Role
from spanpulse.table import Table
from spanpulse.times import YEAR_S, Period, PeriodLike
from spanpulse.verdict import Assessment, assess
from spanpulse_models.training import train

_LEAST_BASELINE_ROWS = 30


@dataclass(frozen=True)
class Rates:
    """``history`` is the table in the bundle's units, and ``assessment.trends`` are its trends."""

    history: Table
    manifest: Manifest
    assessment: Assessment


def estimate_rates(
    table: Table,
    baseline: PeriodLike | None = None,
    bundle: Bundle | None = None,
    channels: Sequence[str] | None = None,
) -> Rates:
    """By the ``bundle``, or by one trained on the ``baseline``. Of the targets, only ``channels`` count."""
    if bundle is None:
        others = set(table.named(Role.TARGET)).difference(channels or table.numbers)
        table = replace(
            table, numbers={name: one for name, one in table.numbers.items() if name not in others}
        )
        period = baseline or first_year(table)
        # Nobody has called the first year healthy, so a step within it must stay in the total.
        bundle = train(table, period, reference=None if baseline else Period.of(period)).bundle
    history = bundle.conformed(table)
    return Rates(history, bundle.manifest.described_as(history.channels), assess(table, bundle))


def first_year(table: Table) -> Period:
    """The first year with readings; longer where they are sparse, and all of a shorter record."""
    read_s = table.time_s[np.isfinite(table.matrix(table.named(Role.TARGET))).any(axis=1)]
    if not len(read_s):
        return Period()
    return Period(end_s=float(max(read_s[0] + YEAR_S, read_s[:_LEAST_BASELINE_ROWS][-1])))

"""What in a history may be taken for healthy behaviour."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spanpulse.exchange.orders import Rebaseline
from spanpulse.features import trusted
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.table import Table
from spanpulse.times import DAY_S, YEAR_S, Period

_ONSET_UNCERTAINTY_S = DAY_S


def unaccepted(incidents: Sequence[Incident], rebaselines: Sequence[Rebaseline]) -> list[Incident]:
    """The incidents, each cut short where a rebaseline has accepted what followed."""
    return [replace(incident, closed_s=_end_s(incident, rebaselines)) for incident in incidents]


def open_changes(incidents: Sequence[Incident], rebaselines: Sequence[Rebaseline]) -> list[Incident]:
    """The incidents of the structure that are open, and that no rebaseline has accepted."""
    still_open = (one for one in unaccepted(incidents, rebaselines) if one.closed_s is None)
    return [incident for incident in still_open if incident.kind == IncidentKind.STRUCTURE]


def concerns(order: Rebaseline, incident: Incident) -> bool:
    return not order.channels or bool(set(incident.channels) & set(order.channels))


def follows(order: Rebaseline, incident: Incident) -> bool:
    """Whether the incident began within the new baseline, and so is not what the order accepts."""
    return incident.onset_s > order.time_s + _ONSET_UNCERTAINTY_S


def accepted_s(incident: Incident, rebaselines: Sequence[Rebaseline]) -> float | None:
    """When rebaselines ended it, if they did. A change lasts until each of its channels has had one."""
    orders = [one for one in rebaselines if incident.raised_s <= one.seen_s and not follows(one, incident)]
    starts_s = [
        min((one.time_s for one in orders if not one.channels or name in one.channels), default=math.inf)
        for name in incident.channels
    ]
    start_s = (max if incident.kind == IncidentKind.STRUCTURE else min)(starts_s, default=math.inf)
    return start_s - 1 if start_s < math.inf else None


def _end_s(incident: Incident, rebaselines: Sequence[Rebaseline]) -> float | None:
    ends_s = (incident.closed_s, accepted_s(incident, rebaselines))
    return min((one for one in ends_s if one is not None), default=None)


def measured(table: Table, channels: Sequence[str]) -> Table:
    """These channels without their faulty values, nor the years-old rows of a clock that was never set."""
    long_gaps = np.flatnonzero(np.diff(table.time_s) > 5 * YEAR_S)
    table = table.rows(slice(long_gaps[-1] + 1 if len(long_gaps) else 0, None))
    return table.only({name: trusted(table, name) for name in channels})


def only_healthy(
    table: Table,
    targets: Sequence[str],
    incidents: Sequence[Incident],
    works: Sequence[Period],
    approved_until_s: float = -math.inf,
) -> Table:
    """Blank faulty channels, and all targets during works and incidents of the structure.

    Drivers stay, for the lags of the rows that follow. Ageing is dated from the approved reference itself,
    so an incident that was raised after the reference does not take that away.
    """
    numbers = {name: column.copy() for name, column in table.numbers.items()}
    blanks = [(period, targets) for period in works]
    for incident in incidents:
        start_s = incident.onset_s - _ONSET_UNCERTAINTY_S
        end_s = math.inf if incident.closed_s is None else incident.closed_s
        if incident.kind == IncidentKind.STRUCTURE:
            spared_s = approved_until_s + 1 if incident.raised_s > approved_until_s else -math.inf
            blanks.append((Period(max(start_s, spared_s), end_s), targets))
        else:
            blanks.append((Period(incident.onset_s, end_s), incident.channels))
    for period, channels in blanks:
        rows = period.contains(table.time_s)
        for name in numbers.keys() & set(channels):
            numbers[name][rows] = np.nan
    return table.with_numbers(numbers)

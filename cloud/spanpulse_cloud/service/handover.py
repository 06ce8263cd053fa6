"""Keeping ready, among the signed updates, what a gateway with a new card needs to go on."""

from __future__ import annotations

import gzip
from dataclasses import replace

from spanpulse.bundle import Bundle
from spanpulse.columns import BUNDLE_VERSION, FAULT, STATE
from spanpulse.exchange.messages import JudgedObservation, RowCount
from spanpulse.exchange.receipts import Handover, Receipt
from spanpulse.files import write_whole
from spanpulse.history.influx import InfluxHistory
from spanpulse.incidents import State
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, Period
from spanpulse_cloud.fleet import StructureStatus
from spanpulse_cloud.publishing import Ledger, bundle_path, handover_path

_SPARE_S = 2 * DAY_S
"""Rows beyond the bundle's lookback, for a judge that replays its last hours from the journal."""


def renew_handover(status: StructureStatus, ledger: Ledger, history: InfluxHistory) -> None:
    """With each checkpoint, which comes daily and with each incident. With no checkpoints, likewise."""
    if status.latest is None:
        return
    site, latest_s = status.site, status.latest.time_s
    taken_s = history.checkpoint_time(latest_s)
    reached = latest_s // DAY_S if taken_s is None else min(latest_s, taken_s)
    basis = f"{taken_s} {reached} {' '.join(incident.id for incident in status.open_incidents)}"
    if basis == ledger.handover_basis and handover_path(site).exists():
        return
    checkpoint = history.checkpoint(latest_s)
    until_s = min(latest_s, checkpoint.time_s) if checkpoint else latest_s
    notices = (notice for notice in history.notices() if notice.closed_s is None)
    handover = Handover(
        checkpoint=checkpoint,
        rows=_rows(site, ledger, history, until_s),
        open_incidents=(*status.open_incidents, *notices),
    )
    write_whole(handover_path(site), gzip.compress(handover.model_dump_json().encode(), 6, mtime=0))
    stored = ever_stored(ledger, history, latest_s)
    ledger.receipt = (ledger.receipt or Receipt()).model_copy(update={"stored": stored})
    ledger.handover_basis = basis


def ever_stored(ledger: Ledger, history: InfluxHistory, until_s: float) -> RowCount:
    """With the rows that are lost, so that the next card keeps their count through a further restore."""
    stored = history.row_count(Period(end_s=until_s))
    return replace(stored, rows=stored.rows + ledger.lost_rows)


def _rows(
    site: Site, ledger: Ledger, history: InfluxHistory, until_s: float
) -> tuple[JudgedObservation, ...]:
    names, lookback_s = history.table(Period(until_s - _SPARE_S, until_s)).measured(), 0.0
    if ledger.current:
        bundle = Bundle.load(bundle_path(site, ledger.current.version))
        names = list(dict.fromkeys([*names, *bundle.manifest.targets, *bundle.manifest.drivers]))
        lookback_s = bundle.lookback_s
    columns = [*names, *(name + FAULT for name in names), BUNDLE_VERSION]
    table = history.table(Period(until_s - lookback_s - _SPARE_S, until_s), columns)
    versions = [int(version) if version > 0 else None for version in table.column_or_nan(BUNDLE_VERSION)]
    as_stored = {name: table.source_column(name) for name in names if name in table.numbers}
    rows = []
    for number, observation in enumerate(table.observations()):
        values = {name: float(as_stored[name][number]) for name in observation.values if name in as_stored}
        state = State(table.text(STATE)[number])
        rows.append(
            JudgedObservation(observation.time_s, state, values, observation.faults, versions[number])
        )
    return tuple(rows)

"""The page of an incident or a notice: first what is needed to decide, and then the evidence."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from starlette.exceptions import HTTPException
from starlette.responses import Response

from spanpulse.columns import EXPECTED, FAULT
from spanpulse.exchange.logbook import EntryKind
from spanpulse.history import open_history
from spanpulse.incidents import Incident
from spanpulse.times import DAY_S, Period
from spanpulse_cloud.briefing import brief, last_value
from spanpulse_cloud.console.page_request import PageRequest
from spanpulse_cloud.console.raw_files import files_around
from spanpulse_cloud.fleet import StructureStatus
from spanpulse_cloud.pages.structure import where_to_look
from spanpulse_cloud.publishing import Ledger, read_ledger

_MOST_SHOWN = 4
_ROWS_EACH_SIDE = 6


@dataclass(frozen=True)
class OnsetRow:
    """One row near the onset: each channel's value, or None, and its fault."""

    time_s: float
    cells: list[tuple[float | None, str]]


def incident_page(request: PageRequest) -> Response:
    site, name = request.site, request.http.path_params["incident"]
    status, ledger = request.console.fleet.task(site).status, read_ledger(site)
    incident = next((one for one in (*status.incidents, *status.notices) if one.id == name), None)
    if incident is None:
        raise (
            HTTPException(404, "There is no such incident.")
            if status.readable
            else HTTPException(503, status.silence)
        )
    answers = ledger.acknowledgements(name)
    return request.page(
        "incident.html",
        200 if status.readable else 503,
        site=site,
        status=status,
        incident=incident,
        answers=answers,
        closure=next((entry for entry in answers if entry.kind == EntryKind.CLOSED), None),
        entries=ledger.about(name),
        **(_evidence(request, status, incident, ledger) if status.readable else {"briefing": None}),
    )


def _evidence(
    request: PageRequest, status: StructureStatus, incident: Incident, ledger: Ledger
) -> dict[str, Any]:
    site, briefing = status.site, brief(status, incident, ledger)
    channels = briefing.channels[:_MOST_SHOWN]
    reach_s = max(DAY_S, (_ROWS_EACH_SIDE + 1) * site.analysis.interval_s)
    columns = [one.name + ending for one in channels for ending in ("", EXPECTED, FAULT)]
    rows = open_history(site).table(Period(incident.onset_s - reach_s, incident.onset_s + reach_s), columns)
    onset = int(np.searchsorted(rows.time_s, incident.onset_s))
    readings = [
        OnsetRow(
            float(rows.time_s[row]),
            [
                (last_value(rows.column_or_nan(one.name)[[row]]), rows.text(one.name + FAULT)[row])
                for one in channels
            ],
        )
        for row in range(max(onset - _ROWS_EACH_SIDE, 0), min(onset + _ROWS_EACH_SIDE, len(rows)))
    ]
    mode = channels[0].name if channels and channels[0].is_frequency else None
    return {
        "briefing": briefing,
        "channels": channels,
        "picture": where_to_look(site, (*incident.places, *incident.channels)),
        "readings": readings,
        "files": files_around(incident, site, request.console.server),
        "near_hz": last_value(rows.column_or_nan(mode + EXPECTED)) if mode else None,
    }

"""From the faults in a table's ``_fault`` columns to incidents of the instruments."""

from collections.abc import Iterable

import numpy as np

from spanpulse.arrays import Mask
from spanpulse.columns import FAULT
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.observation import Fault
from spanpulse.verdict.alarms.episodes import FaultCondition, incident_id
from spanpulse.verdict.alarms.wording import Wording
from spanpulse.verdict.detection.screening import Screened
from spanpulse.verdict.tuning import DROPOUT_S, JUMP_TRIAL_S


def faults(
    screened: Screened, under_way: Iterable[str], counted: Mask, wording: Wording
) -> list[FaultCondition]:
    """A condition for each channel that has a fault in these rows, or had one before them."""
    named = [name.removesuffix(FAULT) for name in screened.table.texts if name.endswith(FAULT)]
    return [_fault(screened, channel, counted, wording) for channel in dict.fromkeys([*named, *under_way])]


def _fault(screened: Screened, channel: str, counted: Mask, wording: Wording) -> FaultCondition:
    table = screened.table
    texts = table.text(channel + FAULT)
    bad = counted & (texts != "")
    working = np.isfinite(table.column_or_nan(channel)) if channel in screened.lead_s else True

    def describe(row: int, first_s: float) -> tuple[Incident, str]:
        kind, now_s, fault = IncidentKind.INSTRUMENT, float(table.time_s[row]), str(texts[row])
        lead_s = float(screened.lead_s[channel][row]) if channel in screened.lead_s else 0.0
        name, onset_s = incident_id(kind, now_s, channel), min(first_s, now_s - lead_s)
        return Incident(name, kind, now_s, onset_s, (channel,), wording.fault(channel, fault)), fault

    lasted_s = screened.lead_s.get(channel, np.zeros(len(table)))
    dropout = (texts == Fault.DEAD) & (lasted_s > 0) & (lasted_s < DROPOUT_S)
    glitch = (texts == Fault.JUMPED) & (lasted_s < JUMP_TRIAL_S[0])
    return FaultCondition(channel, bad, counted & ~bad & working, describe, too_soon=dropout | glitch)

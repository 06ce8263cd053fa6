"""The conditions that open an episode: a fault of an instrument, and a fixed limit that is crossed."""

from collections.abc import Iterable

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.columns import FAULT
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.observation import Fault
from spanpulse.settings.alarms import FixedLimit
from spanpulse.times import DAY_S
from spanpulse.verdict.alarms.episodes import FaultCondition, incident_id
from spanpulse.verdict.alarms.wording import Wording
from spanpulse.verdict.detection.screening import Screened
from spanpulse.verdict.tuning import DROPOUT_S, JUMP_TEST_S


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
    glitch = (texts == Fault.JUMPED) & (lasted_s < JUMP_TEST_S[0])
    return FaultCondition(channel, bad, counted & ~bad & working, describe, too_soon=dropout | glitch)


def breach(
    last_day: dict[str, Floats], limit: FixedLimit, time_s: Floats, values: Floats, wording: Wording
) -> FaultCondition:
    key, present = limit.model_dump_json(), np.isfinite(values)
    low, high = -np.inf if limit.low is None else limit.low, np.inf if limit.high is None else limit.high
    outside, per_day = np.nan_to_num(values - np.clip(values, low, high)), np.zeros(len(values))
    if limit.change_per_day and present.any():
        per_day[present] = _daily_change(last_day, key, time_s[present], values[present])
    bad = (outside != 0) | (np.abs(per_day) > (limit.change_per_day or np.inf))

    def describe(row: int, onset_s: float) -> tuple[Incident, str]:
        kind, now_s = IncidentKind.STRUCTURE, float(time_s[row])
        evidence = wording.breach(limit, values[row], outside[row], per_day[row])
        size = float(outside[row] or per_day[row])
        name = incident_id(kind, now_s, key)
        return Incident(name, kind, now_s, onset_s, (limit.channel,), evidence, size), limit.channel

    return FaultCondition(key, bad, present & ~bad, describe)


def _daily_change(last_day: dict[str, Floats], name: str, time_s: Floats, values: Floats) -> Floats:
    """The change since a day before, in which the daily cycle cancels. Across a gap, the change per day.

    The value then is the median of three, since after a gap one outlier would serve many rows.
    """
    times_s, known = np.hstack([last_day.get(name, np.empty((2, 0))), [time_s, values]])
    rows = np.arange(len(times_s) - len(time_s), len(times_s))
    then = np.maximum(np.searchsorted(times_s, time_s - DAY_S, side="right") - 1, 1)
    three = np.minimum(then[:, None] + np.arange(-1, 2), rows[:, None])
    last_day[name] = np.array([times_s, known])[:, three[-1, 0] :]
    days = np.maximum((time_s - times_s[three[:, 1]]) / DAY_S, 1)
    return (values - np.median(known[three], axis=1)) / days

"""The site file's fixed limits on a value and on its change within a day."""

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.settings.alarms import FixedLimit
from spanpulse.times import DAY_S
from spanpulse.verdict.alarms.episodes import FaultCondition, incident_id
from spanpulse.verdict.alarms.wording import Wording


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

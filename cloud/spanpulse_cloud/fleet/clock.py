"""A structure's own time: that of its observations, which for a simulated one is not the wall clock's."""

import math
import time

from spanpulse.columns import BUNDLE_VERSION, STATE
from spanpulse.history import History, LatestState
from spanpulse.incidents import State
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, Period


def latest_state(site: Site, history: History) -> LatestState | None:
    """The latest observation, passing over those that a wrong clock has dated in the future."""
    latest, tomorrow_s = history.latest_state(), time.time() + DAY_S
    if latest is None or latest.time_s < tomorrow_s or site.is_simulated:
        return latest
    for span_s in (2 * DAY_S, math.inf):
        if table := history.table(Period(tomorrow_s - span_s, tomorrow_s), [BUNDLE_VERSION]):
            version = table.column_or_nan(BUNDLE_VERSION)[-1]
            state = State(table.text(STATE)[-1])
            return LatestState(float(table.time_s[-1]), state, int(version) if version > 0 else None)
    return None

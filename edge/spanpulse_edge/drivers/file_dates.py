"""Which of a logger's dates to believe. Windows go in order, so one taken too early would shut out the rest.

Data wait until their date has come. A file that was written ahead of its date is misdated, and left out,
once a later file shows that the logger's clock is right.
"""

from collections import deque
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.times import DAY_S, Period
from spanpulse_edge.sensors.clock import CLOCKS_AGREE_S, Clock

_FEWEST_FILES, _MOST_FILES = 3, 5
"""So many files show what the logger's clock reads. One misdated file cannot move their median."""
_NEAR_A_WINDOW = 0.75
"""In intervals. Judged data are at most half of one from a window, and a missed window is a whole one."""


class Arrival(NamedTuple):
    """When a file was written, by the gateway's clock, and the date of its last data, by the logger's."""

    written_s: float
    last_s: float

    @property
    def lead_s(self) -> float:
        return self.last_s - self.written_s

    @property
    def is_ahead(self) -> bool:
        return self.lead_s > CLOCKS_AGREE_S

    def is_misdated(self, others: Iterable["Arrival"], patience_s: float) -> bool:
        """An old file that is copied in says nothing of the logger's clock, so it does not count."""
        return self.is_ahead and any(
            other.written_s >= self.written_s
            and not other.is_ahead
            and self.written_s - patience_s <= other.last_s < self.last_s
            for other in others
        )


class Present:
    """Today's date. A gateway with no time service may wake in the past; then the logger knows better."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._leads_s: deque[float] = deque(maxlen=_MOST_FILES)

    def note(self, arrivals: Iterable[Arrival]) -> None:
        self._leads_s.extend(arrival.lead_s for arrival in sorted(arrivals))

    def date_s(self) -> float:
        if self._clock.synchronised() or len(self._leads_s) < _FEWEST_FILES:
            return self._clock.date_s()
        return self._clock.date_s() + max(median(self._leads_s), 0.0)

    @property
    def clocks_agree(self) -> bool:
        """Whether the latest file is of today by the gateway's clock."""
        return bool(self._leads_s) and -DAY_S < self._leads_s[-1] <= CLOCKS_AGREE_S


def until(stretches: Iterable[Period], end_s: float) -> list[Period]:
    return [Period(each.start_s, min(each.end_s, end_s)) for each in stretches if each.start_s < end_s]


def window_starts(stretches: Iterable[Period], interval_s: float) -> Floats:
    """About where windows would start in these stretches."""
    starts = (
        each.start_s + interval_s * np.arange(max(round((each.end_s - each.start_s) / interval_s), 1))
        for each in stretches
    )
    return np.concatenate([np.empty(0), *starts])


def count_passed_over(starts_s: Floats, judged_s: Floats, interval_s: float) -> int:
    """How many of these windows lie in gaps between the judged ones, whose times are in order."""
    if not len(judged_s):
        return 0
    inside_s = starts_s[(starts_s > judged_s[0]) & (starts_s < judged_s[-1])]
    after = np.searchsorted(judged_s, inside_s)
    nearest_s = np.minimum(judged_s[after] - inside_s, inside_s - judged_s[after - 1])
    return int(np.count_nonzero(nearest_s > _NEAR_A_WINDOW * interval_s))

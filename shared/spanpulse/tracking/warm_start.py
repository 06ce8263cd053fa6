"""Analysing window after window of one structure, without searching each from end to end."""

from collections import deque
from collections.abc import Iterable

from spanpulse.modal import Identification, identify_run
from spanpulse.record import Record

FIRST_FULL_SEARCHES = 2
FULL_SEARCH_EVERY = 12  # windows
REMEMBERED_WINDOWS = 24
LOWEST, HIGHEST = 0.45, 1.25  # times a mode's frequency: severe damage, and frost


class WarmStart:
    """Searches only the part of the band in which the last windows had modes, and all of it now and then.

    Above a real structure's clear modes lie crowded peaks and machinery, which cost most of the time.
    """

    def __init__(self, band_hz: tuple[float, float] | None = None) -> None:
        self._band_hz = band_hz
        self._recent_hz: deque[list[float]] = deque(maxlen=REMEMBERED_WINDOWS)
        self._windows = 0

    def identify(self, window: Record, expected_hz: Iterable[float] = ()) -> Identification:
        """The search also covers the frequencies ``expected_hz``, whether or not they showed of late."""
        seen_hz = [frequency_hz for earlier in self._recent_hz for frequency_hz in earlier]
        is_due = self._windows < FIRST_FULL_SEARCHES or self._windows % FULL_SEARCH_EVERY == 0
        focus_hz = None
        if not is_due and self._recent_hz[-1]:
            seen_hz += expected_hz
            focus_hz = LOWEST * min(seen_hz), HIGHEST * max(seen_hz)
        found = identify_run(window, self._band_hz, focus_hz)
        self._windows += 1
        self._recent_hz.append([mode.frequency_hz for mode in found.modes])
        return found

"""Messages about events. Each event is told, but a lively structure does not ring the phone all day."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from spanpulse.exchange.messages import EventReport
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, HOUR_S

_TOGETHER_S = HOUR_S


def grouped(site: Site, events: Sequence[EventReport], now_s: float) -> list[list[EventReport]]:
    """The events of each message, the newest message first. ``events`` are in order of time.

    An event has its own if it is among the first ``per_day`` of 24 hours, or is stronger than them all.
    The others of each hour share one, once that hour is over.
    """
    times_s = [event.time_s for event in events]
    alone: list[list[EventReport]] = []
    hours: dict[float, list[EventReport]] = defaultdict(list)
    for number, event in enumerate(events):
        earlier = events[bisect_left(times_s, event.time_s - DAY_S) : number]
        if len(earlier) < site.events.per_day or all(event.peak > other.peak for other in reversed(earlier)):
            alone.append([event])
        else:
            hours[event.time_s // _TOGETHER_S].append(event)
    # An hour that is dated ahead, by a wrong clock, would not be over for a long time.
    shared = [group for hour, group in hours.items() if hour != now_s // _TOGETHER_S]
    return [*reversed(alone), *reversed(shared)]

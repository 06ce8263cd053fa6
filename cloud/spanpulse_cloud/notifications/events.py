"""Messages about events. Each event is told, but a lively structure does not ring the phone all day."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from spanpulse.messages import EventReport
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, HOUR_S, readable
from spanpulse_cloud.notifications.notices import Notice, of_event

_TOGETHER_S = HOUR_S


def of_events(site: Site, events: Sequence[EventReport], now_s: float) -> list[Notice]:
    """The events are in order of time, and the messages come newest first.

    An event has its own if it is among the first ``per_day`` of 24 hours, or is stronger than them all.
    The others of each hour share one, once that hour is over.
    """
    times_s = [event.time_s for event in events]
    alone: list[Notice] = []
    hours: dict[float, list[EventReport]] = defaultdict(list)
    for number, event in enumerate(events):
        earlier = events[bisect_left(times_s, event.time_s - DAY_S) : number]
        if len(earlier) < site.events.per_day or all(event.peak > other.peak for other in reversed(earlier)):
            alone.append(of_event(site, event))
        else:
            hours[event.time_s // _TOGETHER_S].append(event)
    # An hour that is dated ahead, by a wrong clock, would not be over for a long time.
    shared = [_together(site, group) for hour, group in hours.items() if hour != now_s // _TOGETHER_S]
    return [*reversed(alone), *reversed(shared)]


def _together(site: Site, events: Sequence[EventReport]) -> Notice:
    """It has the key of the last of them, so one that is uploaded later brings the message again."""
    strongest, last = of_event(site, max(events, key=lambda event: event.peak)), events[-1]
    count = f"{len(events)} more events from {readable(events[0].time_s)} to {readable(last.time_s)}."
    body = f"{count} The strongest:\n{strongest.body}" if events[1:] else strongest.body
    return replace(strongest, key=of_event(site, last).key, body=body)

"""Which notifications are due. That follows from the history and the ledger, and from the clock."""

from __future__ import annotations

import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

from spanpulse.exchange.logbook import EntryKind
from spanpulse.exchange.messages import EventReport
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S, HOUR_S
from spanpulse_cloud.fleet import SentMessages, StructureStatus
from spanpulse_cloud.notifications import wording
from spanpulse_cloud.notifications.addresses import Audience, Notification, has_addresses
from spanpulse_cloud.notifications.drill import LASTS_S, Drill
from spanpulse_cloud.publishing import Ledger

REPEATS = ("reminder ", "escalation ")
"""How the keys begin that are forgotten once a later repeat takes their place."""

_NEWS_S = 30 * DAY_S
Compose = Callable[[], Notification]
_TOGETHER_S = HOUR_S


@dataclass(frozen=True)
class Due:
    """``key`` is the same however often, and however revised, its subject is uploaded."""

    key: str
    compose: Compose
    urgent: bool = False
    audiences: tuple[Audience, ...] = (Audience.ON_CALL,)


def news(
    status: StructureStatus, events: Sequence[EventReport], ledger: Ledger, sent: SentMessages
) -> Iterator[Due]:
    """News starts a month before there was anyone to tell. An event with a doubtful date may be of today."""
    site, since_s = status.site, sent.news_since_s
    if since_s is None:
        since_s = status.latest.time_s - _NEWS_S if status.latest else 0.0
    if status.readable:
        sent.news_since_s = since_s if has_addresses(site) else None
    for incident in reversed(status.incidents):
        if incident.closed_s is None or incident.closed_s >= since_s or incident.id in sent.followed:
            yield from _about_incident(status, incident, ledger, sent)
    events = [one for one in events if one.time_s >= since_s or not one.date_trusted]
    sent.latest_event_s = max([sent.latest_event_s, *(event.time_s for event in events)])
    for group in grouped(site, events, time.time()):
        # The key is the last one's, so an event that is uploaded later brings the message again.
        yield Due(f"event {group[-1].time_s:.3f}", partial(wording.of_events, site, group), urgent=True)


def silence(status: StructureStatus, sent: SentMessages) -> Iterator[Due]:
    """A gateway that has never reported is not installed yet. A database that is down is given time too."""
    if status.readable:
        sent.heard |= status.last_seen_s is not None
        silent = bool(status.silence) and sent.heard
        if sent.silent and not silent:
            if sent.has_sent(f"silence {sent.silences}"):
                sent.partly[f"return {sent.silences}"] = []
            sent.silences += 1
        sent.silent, sent.unreadable_s = silent, None
    else:
        sent.unreadable_s = sent.unreadable_s or time.time()
        sent.silent |= time.time() - sent.unreadable_s > status.site.silent_after_s
    if sent.silent:
        yield Due(f"silence {sent.silences}", partial(wording.of_silence, status))
    elif (key := f"return {sent.silences - 1}") in sent.partly:
        yield Due(key, partial(wording.of_return, status))


def drilling(site: Site, drill: Drill | None, sent: SentMessages) -> Iterator[Due]:
    if drill is None or time.time() > drill.started.time_s + LASTS_S:
        return
    compose = partial(wording.of_drill, site, drill.started)
    if drill.answer:
        answer = partial(wording.of_drill_answer, site, drill.answer)
        yield Due(f"acknowledged {drill.id}", answer, audiences=_audiences_of(drill.id, sent))
    else:
        yield Due(drill.id, compose, urgent=True)
        yield from _repeats(site, drill.id, compose, sent, urgent=True)


def repeat_number(age_s: float, first_s: float) -> int:
    """How many repeats have fallen due. The first comes at ``first_s``; gaps double until they are a day."""
    number, due_s = 0, first_s
    while due_s <= age_s:
        number, due_s = number + 1, due_s + min(due_s, max(DAY_S, first_s))
    return number


def _about_incident(
    status: StructureStatus, incident: Incident, ledger: Ledger, sent: SentMessages
) -> Iterator[Due]:
    """Only an incident that people were told of while it was open is followed to its end."""
    name, urgent = incident.id, incident.kind == IncidentKind.STRUCTURE
    compose = cache(partial(wording.of_incident, status, incident, ledger))
    yield Due(f"{incident.kind} {name}", compose, urgent)
    answers = ledger.acknowledgements(name)
    closure = next((entry for entry in answers if entry.kind == EntryKind.CLOSED), None)
    if incident.closed_s is None and not closure and has_addresses(status.site):
        sent.followed.setdefault(name, time.time())
    if f"closed {name}" in sent.done and (closure or incident.closed_s is not None):
        sent.followed.pop(name, None)
    if name not in sent.followed:
        return
    audiences = _audiences_of(name, sent)
    if closure:
        yield Due(
            f"closed {name}",
            partial(wording.of_decision, status, incident, closure, "closed"),
            audiences=audiences,
        )
    elif incident.closed_s is not None:
        yield Due(
            f"closed {name}",
            partial(wording.of_all_clear, status, incident, incident.closed_s),
            audiences=audiences,
        )
    elif not answers:
        yield from _repeats(status.site, name, compose, sent, urgent)
    elif answers[0].time_s >= sent.followed[name]:
        seen = partial(wording.of_decision, status, incident, answers[0], "acknowledged")
        yield Due(f"acknowledged {name}", seen, audiences=audiences)


def _repeats(site: Site, name: str, compose: Compose, sent: SentMessages, urgent: bool) -> Iterator[Due]:
    """A faulty instrument can wait for the morning, so it is neither repeated nor escalated within a day."""
    settings, soonest_s = site.notifications, 0 if urgent else DAY_S
    age_s = time.time() - sent.followed.setdefault(name, time.time())
    repeat_s, escalate_s = max(settings.repeat_after, soonest_s), max(settings.escalate_after, soonest_s)
    if settings.repeat and (number := repeat_number(age_s, repeat_s)):
        yield Due(f"reminder {name} {number}", lambda: wording.again(compose(), "Reminder", age_s), urgent)
    if age_s >= escalate_s and (settings.escalate_urls or settings.escalate_urls_file):
        number = repeat_number(age_s - escalate_s, repeat_s) if settings.repeat else 0
        if name not in sent.escalated:
            sent.escalated.append(name)
        yield Due(
            f"escalation {name} {number}",
            lambda: wording.again(compose(), "Escalated", age_s),
            urgent,
            (Audience.ESCALATION,),
        )


def _audiences_of(name: str, sent: SentMessages) -> tuple[Audience, ...]:
    return (Audience.ON_CALL, Audience.ESCALATION) if name in sent.escalated else (Audience.ON_CALL,)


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

"""Which notifications are due. That follows from the history and the ledger, and from the clock."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

from spanpulse.exchange.logbook import EntryKind
from spanpulse.exchange.messages import EventReport
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S
from spanpulse_cloud.fleet import Notified, Standing
from spanpulse_cloud.notifications import wording
from spanpulse_cloud.notifications.addresses import Audience, Notification, has_addresses
from spanpulse_cloud.notifications.drill import LASTS_S, Drill
from spanpulse_cloud.notifications.events import grouped
from spanpulse_cloud.publishing import Ledger

REPEATS = ("reminder ", "escalation ")
"""How the keys begin that are forgotten once a later repeat takes their place."""

_NEWS_S = 30 * DAY_S
Compose = Callable[[], Notification]


@dataclass(frozen=True)
class Due:
    """``key`` is the same however often, and however revised, its subject is uploaded."""

    key: str
    compose: Compose
    urgent: bool = False
    audiences: tuple[Audience, ...] = (Audience.ON_CALL,)


def news(
    standing: Standing, events: Sequence[EventReport], ledger: Ledger, notified: Notified
) -> Iterator[Due]:
    """News starts a month before there was anyone to tell. An event with a doubtful date may be of today."""
    site, since_s = standing.site, notified.news_since_s
    if since_s is None:
        since_s = standing.latest.time_s - _NEWS_S if standing.latest else 0.0
    if standing.readable:
        notified.news_since_s = since_s if has_addresses(site) else None
    for incident in reversed(standing.incidents):
        if incident.closed_s is None or incident.closed_s >= since_s or incident.id in notified.followed:
            yield from _about_incident(standing, incident, ledger, notified)
    events = [one for one in events if one.time_s >= since_s or not one.date_trusted]
    notified.latest_event_s = max([notified.latest_event_s, *(event.time_s for event in events)])
    for group in grouped(site, events, time.time()):
        # The key is the last one's, so an event that is uploaded later brings the message again.
        yield Due(f"event {group[-1].time_s:.3f}", partial(wording.of_events, site, group), urgent=True)


def silence(standing: Standing, notified: Notified) -> Iterator[Due]:
    """A gateway that has never reported is not installed yet. A database that is down is given time too."""
    if standing.readable:
        notified.heard |= standing.last_seen_s is not None
        silent = bool(standing.silence) and notified.heard
        if notified.silent and not silent:
            if notified.has_sent(f"silence {notified.silences}"):
                notified.partly[f"return {notified.silences}"] = []
            notified.silences += 1
        notified.silent, notified.unreadable_s = silent, None
    else:
        notified.unreadable_s = notified.unreadable_s or time.time()
        notified.silent |= time.time() - notified.unreadable_s > standing.site.silent_after_s
    if notified.silent:
        yield Due(f"silence {notified.silences}", partial(wording.of_silence, standing))
    elif (key := f"return {notified.silences - 1}") in notified.partly:
        yield Due(key, partial(wording.of_return, standing))


def drilling(site: Site, drill: Drill | None, notified: Notified) -> Iterator[Due]:
    if drill is None or time.time() > drill.started.time_s + LASTS_S:
        return
    compose = partial(wording.of_drill, site, drill.started)
    if drill.answer:
        answer = partial(wording.of_drill_answer, site, drill.answer)
        yield Due(f"acknowledged {drill.id}", answer, audiences=_told_of(drill.id, notified))
    else:
        yield Due(drill.id, compose, urgent=True)
        yield from _repeats(site, drill.id, compose, notified, urgent=True)


def repeat_number(age_s: float, first_s: float) -> int:
    """How many repeats have fallen due. The first comes at ``first_s``; gaps double until they are a day."""
    number, due_s = 0, first_s
    while due_s <= age_s:
        number, due_s = number + 1, due_s + min(due_s, max(DAY_S, first_s))
    return number


def _about_incident(
    standing: Standing, incident: Incident, ledger: Ledger, notified: Notified
) -> Iterator[Due]:
    """Only an incident that people were told of while it was open is followed to its end."""
    name, urgent = incident.id, incident.kind == IncidentKind.STRUCTURE
    compose = cache(partial(wording.of_incident, standing, incident, ledger))
    yield Due(f"{incident.kind} {name}", compose, urgent)
    answers = ledger.acknowledgements(name)
    closure = next((entry for entry in answers if entry.kind == EntryKind.CLOSED), None)
    if incident.closed_s is None and not closure and has_addresses(standing.site):
        notified.followed.setdefault(name, time.time())
    if f"closed {name}" in notified.done and (closure or incident.closed_s is not None):
        notified.followed.pop(name, None)
    if name not in notified.followed:
        return
    told = _told_of(name, notified)
    if closure:
        yield Due(
            f"closed {name}",
            partial(wording.of_decision, standing, incident, closure, "closed"),
            audiences=told,
        )
    elif incident.closed_s is not None:
        yield Due(
            f"closed {name}",
            partial(wording.of_all_clear, standing, incident, incident.closed_s),
            audiences=told,
        )
    elif not answers:
        yield from _repeats(standing.site, name, compose, notified, urgent)
    elif answers[0].time_s >= notified.followed[name]:
        seen = partial(wording.of_decision, standing, incident, answers[0], "acknowledged")
        yield Due(f"acknowledged {name}", seen, audiences=told)


def _repeats(site: Site, name: str, compose: Compose, notified: Notified, urgent: bool) -> Iterator[Due]:
    """A faulty instrument can wait for the morning, so it is neither repeated nor escalated within a day."""
    settings, soonest_s = site.notifications, 0 if urgent else DAY_S
    age_s = time.time() - notified.followed.setdefault(name, time.time())
    repeat_s, escalate_s = max(settings.repeat_after, soonest_s), max(settings.escalate_after, soonest_s)
    if settings.repeat and (number := repeat_number(age_s, repeat_s)):
        yield Due(f"reminder {name} {number}", lambda: wording.again(compose(), "Reminder", age_s), urgent)
    if age_s >= escalate_s and (settings.escalate_urls or settings.escalate_urls_file):
        number = repeat_number(age_s - escalate_s, repeat_s) if settings.repeat else 0
        if name not in notified.escalated:
            notified.escalated.append(name)
        yield Due(
            f"escalation {name} {number}",
            lambda: wording.again(compose(), "Escalated", age_s),
            urgent,
            (Audience.ESCALATION,),
        )


def _told_of(name: str, notified: Notified) -> tuple[Audience, ...]:
    return (Audience.ON_CALL, Audience.ESCALATION) if name in notified.escalated else (Audience.ON_CALL,)

"""Sending each notification to each address once.

Only what was sent needs remembering: for good, since a database may be refilled. It is saved after each
message: a crash at that very moment repeats one, and never loses it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache

from spanpulse.errors import InputError
from spanpulse.exchange.messages import EventReport
from spanpulse.exchange.orders import Orders
from spanpulse.history import open_history
from spanpulse.incidents import IncidentKind
from spanpulse.settings.site import Site
from spanpulse_cloud.fleet import Notified, Standing, editing_notified, read_notified, save_notified
from spanpulse_cloud.notifications.addresses import Audience, addresses_of
from spanpulse_cloud.notifications.drill import read_drill
from spanpulse_cloud.notifications.due import REPEATS, Due, drilling, news, silence
from spanpulse_cloud.publishing import Ledger, read_ledger

_FAILURES_PER_PASS = 3


def notify(standing: Standing) -> str:
    """Send what is due. Returns what went wrong, which the next call tries again."""
    site, problems = standing.site, []
    try:
        ledger, drill = read_ledger(site), read_drill(site)
    except (InputError, OSError) as error:  # better a reminder too many than no message
        ledger, drill = Ledger(orders=Orders(structure=site.id)), None
        problems.append(str(error))
    standing, events = _with_events(standing)
    with editing_notified(site) as notified:
        _recall(standing, notified)
        current = [
            *news(standing, events, ledger, notified),
            *silence(standing, notified),
            *drilling(site, drill, notified),
        ]
        if standing.readable:
            _forget_past_repeats(notified, {one.key for one in current})
        done = set(notified.done)
        due = sorted((one for one in current if one.key not in done), key=lambda one: not one.urgent)
        notified.problem = " ".join([*problems, *_deliver(site, due, notified)])
    return notified.problem


def told(site: Site) -> list[str]:
    """The keys of the incidents and events that every address has had, the oldest first."""
    kinds = (*IncidentKind, "event")
    return [key for key in read_notified(site).done if key.partition(" ")[0] in kinds]


def _with_events(standing: Standing) -> tuple[Standing, list[EventReport]]:
    """Events that cannot be read hold up no incident, and are told of as any unreadable history is."""
    if not (standing.readable or standing.latest or standing.heartbeat or standing.incidents):
        return standing, []  # the server is down, and asking again would only cost time
    try:
        return standing, open_history(standing.site).events()
    except Exception as error:
        return standing.unreadable(error), []


def _recall(standing: Standing, notified: Notified) -> None:
    """The gateway remembers what was told, for a server that has been restored from an older backup."""
    known = {*notified.done, *notified.partly}
    if standing.heartbeat:
        notified.done += [key for key in standing.heartbeat.told if key not in known]


def _forget_past_repeats(notified: Notified, current: set[str]) -> None:
    def is_past(key: str) -> bool:
        return key.startswith(REPEATS) and key not in current

    notified.done = [key for key in notified.done if not is_past(key)]
    notified.partly = {key: reached for key, reached in notified.partly.items() if not is_past(key)}


def _deliver(site: Site, due: Sequence[Due], notified: Notified) -> list[str]:
    """Both lists are read at every pass, so that a bad address shows before it is needed."""
    books = {audience: addresses_of(site, audience) for audience in (Audience.ON_CALL, Audience.ESCALATION)}
    failures: Counter[str] = Counter()
    for one in due:
        addresses = [address for audience in one.audiences for address in books[audience][0]]
        if not addresses:
            continue
        reached, compose = notified.partly.setdefault(one.key, []), cache(one.compose)
        for address in addresses:
            if address.hash in reached or failures[address.label] >= _FAILURES_PER_PASS:
                continue
            if address.send(compose()):
                reached.append(address.hash)
                save_notified(site, notified)
            else:
                failures[address.label] += 1
        complete = not any(books[audience][1] for audience in one.audiences)
        if complete and all(address.hash in reached for address in addresses):
            notified.done.append(one.key)
            del notified.partly[one.key]
    problems = [problem for _, found in books.values() for problem in found]
    return [*problems, *(f"{label} cannot be reached." for label in failures)]

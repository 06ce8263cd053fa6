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
from spanpulse_cloud.fleet import SentMessages, StructureStatus
from spanpulse_cloud.notifications.addresses import Audience, addresses_of
from spanpulse_cloud.notifications.drill import read_drill
from spanpulse_cloud.notifications.due import REPEATS, Due, drilling, news, silence
from spanpulse_cloud.publishing import Ledger, read_ledger

_FAILURES_PER_PASS = 3


def notify(status: StructureStatus) -> str:
    """Send what is due. Returns what went wrong, which the next call tries again."""
    site, problems = status.site, []
    try:
        ledger, drill = read_ledger(site), read_drill(site)
    except (InputError, OSError) as error:  # better a reminder too many than no message
        ledger, drill = Ledger(orders=Orders(structure=site.id)), None
        problems.append(str(error))
    status, events = _with_events(status)
    with SentMessages.editing(site) as sent:
        _recall(status, sent)
        current = [
            *news(status, events, ledger, sent),
            *silence(status, sent),
            *drilling(site, drill, sent),
        ]
        if status.readable:
            _forget_past_repeats(sent, {one.key for one in current})
        done = set(sent.done)
        due = sorted((one for one in current if one.key not in done), key=lambda one: not one.urgent)
        sent.problem = " ".join([*problems, *_deliver(site, due, sent)])
    return sent.problem


def delivered_keys(site: Site) -> list[str]:
    """The keys of the incidents and events that every address has had, the oldest first."""
    kinds = (*IncidentKind, "event")
    return [key for key in SentMessages.read(site).done if key.partition(" ")[0] in kinds]


def _with_events(status: StructureStatus) -> tuple[StructureStatus, list[EventReport]]:
    """Events that cannot be read hold up no incident, and are told of as any unreadable history is."""
    if not (status.readable or status.latest or status.heartbeat or status.incidents):
        return status, []  # the server is down, and asking again would only cost time
    try:
        return status, open_history(status.site).events()
    except Exception as error:
        return status.unreadable(error), []


def _recall(status: StructureStatus, sent: SentMessages) -> None:
    """The gateway remembers what was told, for a server that has been restored from an older backup."""
    known = {*sent.done, *sent.partly}
    if status.heartbeat:
        sent.done += [key for key in status.heartbeat.told if key not in known]


def _forget_past_repeats(sent: SentMessages, current: set[str]) -> None:
    def is_past(key: str) -> bool:
        return key.startswith(REPEATS) and key not in current

    sent.done = [key for key in sent.done if not is_past(key)]
    sent.partly = {key: reached for key, reached in sent.partly.items() if not is_past(key)}


def _deliver(site: Site, due: Sequence[Due], sent: SentMessages) -> list[str]:
    """Both lists are read at every pass, so that a bad address shows before it is needed."""
    lists = {audience: addresses_of(site, audience) for audience in (Audience.ON_CALL, Audience.ESCALATION)}
    failures: Counter[str] = Counter()
    for one in due:
        addresses = [address for audience in one.audiences for address in lists[audience][0]]
        if not addresses:
            continue
        reached, compose = sent.partly.setdefault(one.key, []), cache(one.compose)
        for address in addresses:
            if address.hash in reached or failures[address.label] >= _FAILURES_PER_PASS:
                continue
            if address.send(compose()):
                reached.append(address.hash)
                sent.save(site)
            else:
                failures[address.label] += 1
        complete = not any(lists[audience][1] for audience in one.audiences)
        if complete and all(address.hash in reached for address in addresses):
            sent.done.append(one.key)
            del sent.partly[one.key]
    problems = [problem for _, found in lists.values() for problem in found]
    return [*problems, *(f"{label} cannot be reached." for label in failures)]

"""Sending each notice to each address once.

What is due follows from the history, so only what was sent needs remembering: for good, since a database
may be refilled. It is saved after each message: a crash at that very moment repeats one, and never loses it.
"""

from __future__ import annotations

import hashlib
import logging
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from pydantic import ConfigDict

from spanpulse.errors import InputError
from spanpulse.files import write_whole
from spanpulse.history import open_history
from spanpulse.orders import Document, service_folder
from spanpulse.readers.text import read_text
from spanpulse.settings.site import Site
from spanpulse.times import DAY_S
from spanpulse_cloud.fleet.standing import Standing
from spanpulse_cloud.notifications import notices
from spanpulse_cloud.notifications.events import of_events
from spanpulse_cloud.notifications.notices import Notice

if TYPE_CHECKING:
    from apprise import Apprise

log = logging.getLogger(__name__)

_NEWS_S = 30 * DAY_S
_FAILURES_PER_PASS = 3


class Notified(Document):
    """``done`` has the keys that every address has had, and ``partly`` the addresses' hashes for the others.

    Events and closed incidents from before ``news_since_s`` are not news. ``silences`` counts those that
    have ended. ``heard`` is whether it ever reported, and ``unreadable_s`` when its history became so.
    """

    model_config = ConfigDict(frozen=False)

    done: list[str] = []  # noqa: RUF012 - pydantic copies it
    partly: dict[str, list[str]] = {}  # noqa: RUF012
    news_since_s: float | None = None
    latest_event_s: float = 0.0
    silent: bool = False
    silences: int = 0
    heard: bool = False
    unreadable_s: float | None = None
    problem: str = ""


def read_notified(site: Site) -> Notified:
    return Notified.parse(_path(site).read_bytes(), _path(site)) if _path(site).exists() else Notified()


def notify(standing: Standing) -> str:
    """Send what is due. Returns what went wrong, which the next call tries again."""
    site = standing.site
    with FileLock(_path(site).with_suffix(".lock")):
        notified = _read_or_start_afresh(site)
        before = notified.model_copy(deep=True)
        current = [*_news(standing, notified), *_silence(standing, notified)]
        done = set(notified.done)
        due = [notice for notice in current if notice.key not in done]
        _deliver(site, sorted(due, key=lambda notice: not notice.urgent), notified)
        if notified != before:
            write_whole(_path(site), notified.to_bytes())
    return notified.problem


def _read_or_start_afresh(site: Site) -> Notified:
    """Better to tell the last month's news again than to tell nothing from now on."""
    try:
        return read_notified(site)
    except InputError as error:
        log.error("%s", error)
        _path(site).replace(_path(site).with_suffix(".unreadable"))
        return Notified()


def has_addresses(site: Site) -> bool:
    return bool(site.notifications.urls or site.notifications.urls_file)


def _news(standing: Standing, notified: Notified) -> list[Notice]:
    """News starts a month before there was anyone to tell. An event with a doubtful date may be of today."""
    if not standing.readable:
        return []
    site, since_s = standing.site, notified.news_since_s
    if since_s is None:
        since_s = standing.latest.time_s - _NEWS_S if standing.latest else 0.0
    notified.news_since_s = since_s if has_addresses(site) else None
    events = [one for one in open_history(site).events() if one.time_s >= since_s or not one.date_trusted]
    notified.latest_event_s = max([notified.latest_event_s, *(event.time_s for event in events)])
    incidents = [one for one in standing.incidents if one.closed_s is None or one.closed_s >= since_s]
    return [
        *(notices.of_incident(site, incident) for incident in reversed(incidents)),
        *of_events(site, events, time.time()),
    ]


def _silence(standing: Standing, notified: Notified) -> list[Notice]:
    """A gateway that has never reported is not installed yet. A database that is down is given time too."""
    if standing.readable:
        notified.heard |= standing.last_seen_s is not None
        silent = bool(standing.silence) and notified.heard
        notified.silences += notified.silent and not silent
        notified.silent, notified.unreadable_s = silent, None
    else:
        notified.unreadable_s = notified.unreadable_s or time.time()
        notified.silent |= time.time() - notified.unreadable_s > standing.site.silent_after_s
    return [notices.of_silence(standing.site, notified.silences, standing.silence)] if notified.silent else []


def _deliver(site: Site, due: list[Notice], notified: Notified) -> None:
    addresses, problems = _addresses(site)
    failures: Counter[str] = Counter()
    for notice in due if addresses else ():
        reached = notified.partly.setdefault(notice.key, [])
        for digest, (label, service) in addresses.items():
            if digest in reached or failures[label] >= _FAILURES_PER_PASS:
                continue
            if _send(service, notice):
                reached.append(digest)
                write_whole(_path(site), notified.to_bytes())
            else:
                failures[label] += 1
        if set(addresses) <= set(reached) and not problems:
            notified.done.append(notice.key)
            del notified.partly[notice.key]
    notified.problem = " ".join([*problems, *(f"{label} cannot be reached." for label in failures)])


def _send(service: Apprise, notice: Notice) -> bool:
    kind = "failure" if notice.urgent else "warning"
    return bool(service.notify(notice.body, notice.title, notify_type=kind, body_format="text"))


def _addresses(site: Site) -> tuple[dict[str, tuple[str, Apprise]], list[str]]:
    """By hash, each with a label that gives away no token; and what is wrong with the others."""
    urls, problems = [url.get_secret_value() for url in site.notifications.urls], []
    if site.notifications.urls_file:
        try:
            lines = map(str.strip, read_text(site.resolve(site.notifications.urls_file)).splitlines())
            urls += [line for line in lines if line and not line.startswith("#")]
        except (InputError, OSError) as error:
            problems.append(f"The notification addresses cannot be read: {error}")
    addresses = {}
    for number, url in enumerate(urls, 1):
        from apprise import Apprise

        label, service = f"Notification address {number}", Apprise()
        if service.add(url):
            addresses[hashlib.sha256(url.encode()).hexdigest()[:16]] = label, service
        else:
            problems.append(f"{label} is not an Apprise URL.")
    return addresses, problems


def _path(site: Site) -> Path:
    return service_folder(site) / "notified.json"

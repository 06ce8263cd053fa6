"""The record of what people have been told of a structure."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from pydantic import ConfigDict

from spanpulse.errors import InputError
from spanpulse.exchange.orders import Document, service_folder
from spanpulse.files import write_whole
from spanpulse.settings.site import Site

log = logging.getLogger(__name__)


class SentMessages(Document):
    """``done`` has the keys that every address has had, and ``partly`` the addresses' hashes for the others.

    Events and closed incidents from before ``news_since_s`` are not news. ``silences`` counts those that
    have ended. ``heard`` is whether it ever reported, and ``unreadable_s`` when its history became so.
    ``followed`` says when each incident whose end is still to be told was first due, and ``escalated`` lists
    those that went further. ``digests`` and ``reports`` have the last week or month sent to each address.
    """

    model_config = ConfigDict(frozen=False)

    format_version: int = 2
    done: list[str] = []  # noqa: RUF012 - pydantic copies it
    partly: dict[str, list[str]] = {}  # noqa: RUF012
    news_since_s: float | None = None
    latest_event_s: float = 0.0
    silent: bool = False
    silences: int = 0
    heard: bool = False
    unreadable_s: float | None = None
    problem: str = ""
    followed: dict[str, float] = {}  # noqa: RUF012
    escalated: list[str] = []  # noqa: RUF012
    digests: dict[str, str] = {}  # noqa: RUF012
    reports: dict[str, str] = {}  # noqa: RUF012
    report_problem: str = ""

    def has_sent(self, key: str) -> bool:
        """To one address at least."""
        return key in self.done or bool(self.partly.get(key))

    @classmethod
    def read(cls, site: Site) -> SentMessages:
        return cls.parse(_path(site).read_bytes(), _path(site)) if _path(site).exists() else cls()

    def save(self, site: Site) -> None:
        self.format_version = SentMessages().format_version
        write_whole(_path(site), self.to_bytes())

    @staticmethod
    @contextmanager
    def editing(site: Site) -> Iterator[SentMessages]:
        """Yield the record to one writer at a time, and then save it if it has changed."""
        with FileLock(_path(site).with_suffix(".lock")):
            sent = _read_or_start_afresh(site)
            before = sent.model_copy(deep=True)
            yield sent
            if sent != before:
                sent.save(site)


def _read_or_start_afresh(site: Site) -> SentMessages:
    """Better to tell the last month's news again than to tell nothing from now on."""
    try:
        return SentMessages.read(site)
    except InputError as error:
        log.error("%s", error)
        _path(site).replace(_path(site).with_suffix(".unreadable"))
        return SentMessages()


def _path(site: Site) -> Path:
    return service_folder(site) / "notified.json"

"""Feeds: dated readings that another system delivers, each channel at its own times, and perhaps late."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.influx import Connection, certificate_file, read_password
from spanpulse.settings.section import Duration, Name, Section
from spanpulse.times import HOUR_S, Period
from spanpulse_edge.sensors.channel import ValueSettings
from spanpulse_edge.sensors.sensor import RecordedSensor, Recording

_LOOKS_KEPT = 200


class FeedSettings(Section):
    """A window waits ``patience`` for late readings. A channel is dead after ``silent_after`` with none.

    There is no ``password``, since a site file is copied to gateways, shown, and signed.
    """

    url: str
    username: Name | None = None
    password_file: Path | None = None
    ca_file: Path | None = None
    patience: Duration = 600.0
    silent_after: Duration = 26 * HOUR_S  # A device that reports once a day may be two hours late


def checked_url(url: str, plain: str, secure: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in (plain, secure) or not parts.hostname or parts.query or parts.port == 0:
        raise ValueError(f"write it as {secure}://host:port, or as {plain}://host:port for no encryption")
    if parts.username is not None:
        raise ValueError("give the credential as 'username' and 'password_file', since the url is logged")
    return parts.geturl().rstrip("/")


class Dated(NamedTuple):
    """One reading, as the feed gave it."""

    time_s: float
    channel: str
    value: float


class Look(NamedTuple):
    """A look at a feed: its date, and the date of the newest reading that had come by then."""

    date_s: float = -math.inf
    newest_s: float = -math.inf


class Settling:
    """Keeps the look of ``patience_s`` ago. Whatever belonged with its readings has had time to come.

    Only time in contact with the feed counts, so a backlog after an outage gets the same patience.
    """

    def __init__(self, patience_s: float) -> None:
        self.settled = Look()
        self._patience_s, self._in_contact_s = patience_s, 0.0
        self._last_steady_s: float | None = None
        self._looks: deque[tuple[float, Look]] = deque()

    def add(self, steady_s: float, look: Look) -> None:
        if self._last_steady_s is not None:
            self._in_contact_s += steady_s - self._last_steady_s
        self._last_steady_s = steady_s
        if not self._looks or self._in_contact_s >= self._looks[-1][0] + self._patience_s / _LOOKS_KEPT:
            self._looks.append((self._in_contact_s, look))
        while self._looks[0][0] <= self._in_contact_s - self._patience_s:
            self.settled = self._looks.popleft()[1]

    def lose_contact(self) -> None:
        self._last_steady_s = None


class Feed(RecordedSensor):
    """A window takes all the readings since the end of the one before, so each is used exactly once.

    There is no window where there is no reading.
    """

    settings: Any
    advice: str

    def prepare(self) -> None:
        settings, self.clock = self.settings, self.hardware.clock
        if (settings.password_file is None) != (settings.username is None):
            raise InputError("give both 'username' and 'password_file', or neither.")
        self.connection = Connection(
            settings.url,
            settings.username or "",
            read_password(self.site.resolve(settings.password_file)) if settings.password_file else "",
            certificate_file(self.site.resolve(settings.ca_file)) if settings.ca_file else None,
        )
        entries: tuple[ValueSettings, ...] = settings.fields
        self.slow = tuple(entry.channel(self.channel_name(entry.name)) for entry in entries)
        self.fields = {channel.name: entry for channel, entry in zip(self.slow, entries, strict=True)}
        self.patience_s, self.settling = settings.patience, Settling(settings.patience)
        self._heard_s: dict[str, float] = {}

    @abstractmethod
    def settled(self) -> Look:
        """A window may be judged if it ends by this look's date, and begins by its newest reading."""

    @abstractmethod
    def first_time_s(self, from_s: float) -> float | None:
        """The date of the first reading from this time on."""

    @abstractmethod
    def take(self, start_s: float, end_s: float) -> Mapping[str, Floats]:
        """The readings from the start up to the end, by channel. Any that come for it later are too late."""

    @abstractmethod
    def silent_since_s(self, channel: str, time_s: float) -> float:
        """The date of its last reading before this time or, with none, from when one could be expected."""

    @abstractmethod
    def try_out(self, wait_s: float) -> list[Dated]:
        """Some recent readings, for an installer. A running agent is not disturbed. Raises SensorError."""

    def reaches(self, time_s: float) -> bool:
        return self.settled().date_s >= time_s

    def stretches(self, after_s: float) -> Iterator[Period]:
        """Only the next window. Windows keep step with the last one, or else with the hours of the day."""
        window_s, interval_s = self.site.analysis.window, self.site.analysis.interval_s
        lead_s, settled = interval_s - window_s, self.settled()
        first_s = self.first_time_s(after_s - lead_s) if after_s + window_s <= settled.date_s else None
        if first_s is not None and first_s <= settled.newest_s:
            origin_s = after_s if math.isfinite(after_s) else lead_s
            start_s = origin_s + (first_s + lead_s - origin_s) // interval_s * interval_s
            if start_s + window_s <= settled.date_s:
                yield Period(start_s, start_s + window_s)

    def recording(self, start_s: float, duration_s: float) -> Recording:
        end_s = start_s + duration_s
        taken = self.take(end_s - self.site.analysis.interval_s, end_s)
        readings = {name: entry.scaled(taken.get(name, np.empty(0))) for name, entry in self.fields.items()}
        not_due = []
        for name, values in readings.items():
            if np.isfinite(values).any():
                self._heard_s[name] = end_s
                continue
            if name not in self._heard_s:
                self._heard_s[name] = self.silent_since_s(name, end_s)
            if end_s - self._heard_s[name] <= self.settings.silent_after:
                not_due.append(name)
        return Recording(readings=readings, not_due=not_due)

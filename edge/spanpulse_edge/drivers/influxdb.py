"""Readings that another system keeps in an InfluxDB. It is only ever read."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field, field_validator, model_validator

from spanpulse.arrays import Floats
from spanpulse.influx.client import InfluxClient, ServerError
from spanpulse.settings.section import Name
from spanpulse.settings.sensors import Moment
from spanpulse.times import DAY_S, HOUR_S, Period, parse_time, readable
from spanpulse_edge.drivers.feed import Dated, Feed, FeedSettings, Look, checked_url
from spanpulse_edge.drivers.selection import InfluxLocation, Queries
from spanpulse_edge.sensors.channel import ValueSettings
from spanpulse_edge.sensors.sensor import SensorError

log = logging.getLogger(__name__)

_TIMEOUT_S = 60.0
_LOOK_EVERY_S = 60.0
_PAGE_VALUES, _PAGE_GROWTH = 100_000, 8
_RECOUNT_SPAN_S = 7 * DAY_S


class InfluxField(ValueSettings):
    """``field`` defaults to the name, and ``measurement`` to the sensor's. ``tags`` add to the sensor's."""

    field: Name | None = None
    measurement: Name | None = None
    tags: dict[str, str] = Field(default_factory=dict)


class InfluxSettings(FeedSettings):
    """Series that differ only in ``ignored_tags`` are one channel. History before ``start`` is not read."""

    database: Name
    fields: tuple[InfluxField, ...] = Field(min_length=1)
    retention_policy: Name | None = None
    measurement: Name | None = None
    tags: dict[str, str] = Field(default_factory=dict)
    ignored_tags: tuple[Name, ...] = ()
    start: Moment | None = None

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        return checked_url(url, "http", "https")

    @model_validator(mode="after")
    def _check(self) -> "InfluxSettings":
        if not all(entry.measurement or self.measurement for entry in self.fields):
            raise ValueError("Give a 'measurement', for the sensor or for each of its 'fields'")
        return self


@dataclass(frozen=True)
class _Batch:
    """All readings of a stretch, by channel, as rows of time and value in order."""

    start_s: float = math.inf
    end_s: float = -math.inf
    rows: Mapping[str, Floats] = field(default_factory=dict)

    def covers(self, start_s: float, end_s: float) -> bool:
        return self.start_s <= start_s and end_s <= self.end_s

    def between(self, start_s: float, end_s: float) -> dict[str, Floats]:
        return {
            name: rows[slice(*np.searchsorted(rows[:, 0], [start_s, end_s]))]
            for name, rows in self.rows.items()
        }


class Influx(Feed):
    """History is read in pages, as fast as it is judged. ``dropped`` counts readings stored too late."""

    Settings = InfluxSettings
    settings: InfluxSettings
    advice = "Check 'url', the credential and 'database'; and each measurement, field and tag."

    def prepare(self) -> None:
        super().prepare()
        settings = self.settings
        selections = {
            channel.name: InfluxLocation(
                settings.retention_policy,
                entry.measurement or settings.measurement or "",
                entry.field or entry.name,
                settings.tags | entry.tags,
            )
            for channel, entry in zip(self.slow, settings.fields, strict=True)
        }
        self._queries = Queries(InfluxClient(self.connection, _TIMEOUT_S), settings.database, selections)
        self._start_s = parse_time(settings.start, self.site.structure.timezone) if settings.start else 0.0
        self._latest: dict[str, Dated] = {}
        self._page, self._page_windows = _Batch(), 1
        self._certain, self._next_look_s = Look(), -math.inf
        self._taken_from_s, self._taken_to_s = math.inf, -math.inf
        self._taken: Counter[float] = Counter()
        self._late_s = -math.inf

    def settled(self) -> Look:
        if self.clock.steady_s() >= self._next_look_s:
            self._next_look_s = self.clock.steady_s() + min(_LOOK_EVERY_S, self.patience_s / 2)
            with self._reporting_failure():
                self._look()
        return Look() if self.problem else Look(*map(max, self._certain, self.settling.settled))

    def first_time_s(self, from_s: float) -> float | None:
        from_s = max(from_s, self._start_s)
        if self._page.start_s <= from_s < self._page.end_s:
            rest = self._page.between(from_s, math.inf).values()
            if times_s := [float(rows[0, 0]) for rows in rest if len(rows)]:
                return min(times_s)
        if not self.problem and any(reading.time_s >= from_s for reading in self._latest.values()):
            with self._reporting_failure():
                return self._queries.first_time_s(self._latest, from_s)
        return None

    def stretches(self, after_s: float) -> Iterator[Period]:
        """A window is offered only with its readings in hand, so that no failed query leaves it empty."""
        for window in super().stretches(after_s):
            if self._fetch(max(window.end_s - self.site.analysis.interval_s, self._start_s), window.end_s):
                yield window

    def take(self, start_s: float, end_s: float) -> Mapping[str, Floats]:
        start_s = max(start_s, self._start_s)
        self._fetch(start_s, end_s)
        rows = self._page.between(start_s, end_s)
        for each in rows.values():
            self._taken.update((each[:, 0] // HOUR_S * HOUR_S).tolist())
        self._taken_from_s, self._taken_to_s = min(self._taken_from_s, start_s), end_s
        return {name: each[:, 1] for name, each in rows.items()}

    def silent_since_s(self, channel: str, time_s: float) -> float:
        """A channel that begins later in the history is not missed until then."""
        with self._reporting_failure():
            if channel not in self._latest:
                return -math.inf
            return self._queries.last_time_s(channel, time_s) or math.inf
        return time_s

    def try_out(self, wait_s: float) -> list[Dated]:
        self.settled()
        if self.problem:
            raise SensorError(self.problem)
        return list(self._latest.values())

    def _look(self) -> None:
        """Windows are complete once every channel has moved on, and at first if they are old enough."""
        now_s = self.clock.date_s()
        self._latest, flaws = self._queries.latest(now_s, self.settings.ignored_tags)
        self._count_late(now_s)
        late = f"readings were stored after their window was judged ({self.dropped} in all); raise 'patience'"
        self.warning = "; ".join([*flaws[:3], *[late] * (now_s - self._late_s < DAY_S)])
        self.problem = "" if self._latest else flaws[0]
        if times_s := [reading.time_s for reading in self._latest.values()]:
            self.settling.add(self.clock.steady_s(), Look(now_s, max(times_s)))
            old_s = now_s - self.patience_s if self._certain == Look() else self._certain.date_s
            self._certain = Look(*[max(old_s, min(times_s))] * 2)
            if now_s - max(times_s) > self.settings.silent_after and not self.warning:
                self.warning = f"its last reading is of {readable(max(times_s))}"

    def _fetch(self, start_s: float, end_s: float) -> bool:
        if not self._page.covers(start_s, end_s) and not self.problem:
            with self._reporting_failure():
                self._turn_page(start_s, end_s)
        return self._page.covers(start_s, end_s)

    def _turn_page(self, start_s: float, end_s: float) -> None:
        """Pages grow or shrink towards ``_PAGE_VALUES``, and stop where readings may still be added."""
        wanted_s = start_s + self._page_windows * self.site.analysis.interval_s
        end_s = max(end_s, min(wanted_s, *self.settled()))
        self._page = _Batch(start_s, end_s, self._queries.rows(self._latest, start_s, end_s))
        values = sum(map(len, self._page.rows.values()))
        if end_s >= wanted_s:
            growth = min(_PAGE_VALUES / max(values, 1), _PAGE_GROWTH)
            self._page_windows = max(int(self._page_windows * growth), 1)

    def _count_late(self, now_s: float) -> None:
        """Compares, hour by hour, what the last week holds now with what was taken from it."""
        if self._taken_from_s >= self._taken_to_s:
            return
        hour_s = (self._taken_to_s - _RECOUNT_SPAN_S) // HOUR_S * HOUR_S
        stored = self._queries.hourly_counts(self._latest, max(hour_s, self._taken_from_s), self._taken_to_s)
        if late := (stored - self._taken).total():
            self.dropped, self._late_s = self.dropped + late, now_s
        self._taken = stored

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        """Until the next look, nothing more is asked."""
        try:
            yield
        except ServerError as error:
            status = f"answered {error.status}: {error.detail or 'check the url and the credential'}"
            problem = f"{self.settings.url} {status}" if error.status in (401, 403, 404) else str(error)
            if problem.rstrip(".") != self.problem:
                log.warning("Sensor %r failed, and will be tried again: %s", self.name, problem)
            self.problem, self._page_windows = problem.rstrip("."), 1
            self.settling.lose_contact()

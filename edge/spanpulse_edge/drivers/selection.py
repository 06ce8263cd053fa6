"""The InfluxQL that reads channels from another system's database. It is all SELECT."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.influx.client import InfluxClient, QuerySeries
from spanpulse.influx.text import identifier, literal
from spanpulse_edge.drivers.feed import Dated


@dataclass(frozen=True)
class InfluxLocation:
    """Where one channel is."""

    retention_policy: str | None
    measurement: str
    field: str
    tags: Mapping[str, str]

    def statement(self, function: str, alias: str, rest: str) -> str:
        field = f"{identifier(self.field)}::field"
        column = f"{function}({field})" if function else field
        source = ".".join(map(identifier, filter(None, [self.retention_policy, self.measurement])))
        tags = "".join(f"{identifier(key)}::tag = {literal(value)} AND " for key, value in self.tags.items())
        return f"SELECT {column} AS {identifier(alias)} FROM {source} WHERE {tags}{rest}"

    def __str__(self) -> str:
        tags = "".join(f", {key} = {value!r}" for key, value in self.tags.items())
        return f"the field {self.field!r} of {self.measurement!r}{tags}"


class Queries:
    """Each method is one request for all its channels, and may raise ``ServerError``."""

    def __init__(self, client: InfluxClient, database: str, selections: Mapping[str, InfluxLocation]) -> None:
        self._client, self._database, self._selections = client, database, selections

    def latest(self, now_s: float, ignored_tags: Collection[str]) -> tuple[dict[str, Dated], list[str]]:
        """The last reading of each channel that can be used, and what is wrong with each of the others."""
        found = defaultdict(list)
        for name, series in self._ask(self._selections, "last", f"time < {_time(now_s)} GROUP BY *"):
            found[name].append(series)
        latest, flaws = {}, []
        for name, selection in self._selections.items():
            if flaw := _flaw(found[name], ignored_tags):
                flaws.append(f"{selection} {flaw}")
            else:
                time_ms, value = max(series.values[0] for series in found[name])
                latest[name] = Dated(time_ms / 1000, name, value)
        return latest, flaws

    def first_time_s(self, channels: Iterable[str], from_s: float) -> float | None:
        return min(self._times_s(channels, "first", f"time >= {_time(from_s)}"), default=None)

    def last_time_s(self, channel: str, before_s: float) -> float | None:
        return max(self._times_s([channel], "last", f"time < {_time(before_s)}"), default=None)

    def rows(self, channels: Iterable[str], start_s: float, end_s: float) -> dict[str, Floats]:
        """By channel, rows of time and value."""
        pieces = defaultdict(list)
        for name, series in self._ask(channels, "", _between(start_s, end_s)):
            rows = [(time_ms / 1000, value) for time_ms, value in series.values if _is_number(value)]
            pieces[name].append(np.reshape(rows, (-1, 2)))
        return {name: np.vstack(each) for name, each in pieces.items()}

    def hourly_counts(self, channels: Iterable[str], start_s: float, end_s: float) -> Counter[float]:
        counts: Counter[float] = Counter()
        for _, series in self._ask(
            channels, "count", f"{_between(start_s, end_s)} GROUP BY time(1h) fill(none)"
        ):
            counts.update({time_ms / 1000: count for time_ms, count in series.values})
        return counts

    def _times_s(self, channels: Iterable[str], function: str, rest: str) -> list[float]:
        return [series.values[0][0] / 1000 for _, series in self._ask(channels, function, rest)]

    def _ask(self, channels: Iterable[str], function: str, rest: str) -> Iterator[tuple[str, QuerySeries]]:
        """An answer is told from the others by its column's name, which is its channel's number."""
        names = list(channels)
        statements = [
            self._selections[name].statement(function, str(n), rest) for n, name in enumerate(names)
        ]
        for series in self._client.query(self._database, ";".join(statements)) if names else ():
            if series.values:
                yield names[int(series.columns[1])], series


def _flaw(found: list[QuerySeries], ignored_tags: Collection[str]) -> str:
    """Several series may be several devices, whose mean would be nobody's measurement."""
    if not found:
        return "has no readings"
    if not all(_is_number(series.values[0][1]) for series in found):
        return "holds no numbers"
    for key in sorted({key for series in found for key in series.tags}.difference(ignored_tags)):
        if len({series.tags.get(key, "") for series in found}) > 1:
            return f"has several values of {key!r}; choose one in 'tags', or list it in 'ignored_tags'"
    return ""


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _between(start_s: float, end_s: float) -> str:
    return f"time >= {_time(start_s)} AND time < {_time(end_s)}"


def _time(time_s: float) -> str:
    return f"{round(time_s * 1000)}ms"

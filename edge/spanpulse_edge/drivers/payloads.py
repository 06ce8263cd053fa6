"""From an MQTT message's JSON to readings, by the site's field map."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from spanpulse.errors import InputError
from spanpulse.times import Period, parse_time, readable
from spanpulse_edge.drivers.feed import Dated

MOST_BYTES = 256_000
_LATEST_IN_SECONDS = 1e11
"""The year 5138. A larger number counts thousandths of a second, or millionths, or billionths."""

JsonPath = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda path: path.split(".") if isinstance(path, str) else path),
    Field(min_length=1),
]
"""Keys and list positions, joined by dots; or a list of them, where a key holds a dot."""


@dataclass
class Unpacked:
    """``refusal`` completes "The message …" where any of it could not be used."""

    readings: list[Dated] = field(default_factory=list)
    refusal: str = ""


@dataclass(frozen=True)
class FieldMap:
    """``paths`` are by channel. With no ``time``, a message is dated when it arrives."""

    paths: Mapping[str, JsonPath]
    time: JsonPath | None
    timezone: str

    def unpack(self, payload: bytes, now_s: float, credible: Period) -> Unpacked:
        """A message is one object, or a list of them. What is sound in it is kept."""
        if len(payload) > MOST_BYTES:
            return Unpacked(refusal=f"has {len(payload):,} bytes, and the limit is {MOST_BYTES:,}")
        try:
            document = json.loads(payload)
        except (ValueError, RecursionError):
            return Unpacked(refusal="is not JSON")
        unpacked = Unpacked()
        for record in document if isinstance(document, list) else [document]:
            try:
                self._add(record, now_s, credible, unpacked)
            except InputError as error:
                unpacked.refusal = str(error)
        return unpacked

    def _add(self, record: Any, now_s: float, credible: Period, unpacked: Unpacked) -> None:
        found = {name: value for name, path in self.paths.items() if (value := _at(record, path)) is not None}
        if not found:
            raise InputError(f"has none of the fields, such as {'.'.join(next(iter(self.paths.values())))!r}")
        time_s = now_s if self.time is None else self._date(record, self.time)
        if not credible.start_s <= time_s <= credible.end_s:
            raise InputError(f"is dated {readable(time_s)}, which cannot be right")
        for name, value in found.items():
            if math.isfinite(number := _number(value)):
                unpacked.readings.append(Dated(time_s, name, number))
            else:
                unpacked.refusal = f"has {value!r:.40} as {'.'.join(self.paths[name])!r}, which is no number"

    def _date(self, record: Any, path: JsonPath) -> float:
        stamp = _at(record, path)
        if 0 <= (number := _number(stamp)) < math.inf:
            while number > _LATEST_IN_SECONDS:
                number /= 1000
            return number
        with suppress(InputError, OverflowError):
            if (
                isinstance(stamp, str)
                and 0 <= (time_s := parse_time(stamp, self.timezone)) < _LATEST_IN_SECONDS
            ):
                return time_s
        raise InputError(f"has no ISO 8601 or Unix time at {'.'.join(path)!r}")


def _at(node: Any, path: JsonPath) -> Any:
    for key in path:
        if isinstance(node, list) and key.isdecimal() and int(key) < len(node):
            node = node[int(key)]
        elif isinstance(node, dict):
            node = node.get(key)
        else:
            return None
    return node


def _number(value: Any) -> float:
    """Many decoders give their numbers as text."""
    with suppress(TypeError, ValueError, OverflowError):
        return math.nan if isinstance(value, bool) else float(value)
    return math.nan

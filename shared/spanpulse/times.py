"""Times, durations and periods. Inside Spanpulse a time is seconds since 1970 in UTC, named ``…_s``."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, tzinfo
from numbers import Real
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from spanpulse.errors import InputError

if TYPE_CHECKING:
    from spanpulse.arrays import Floats, Mask

HOUR_S = 3600.0
DAY_S = 24 * HOUR_S
YEAR_S = 365.25 * DAY_S

_SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "second", "seconds"], 1.0),
    **dict.fromkeys(["m", "min", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hour", "hours"], HOUR_S),
    **dict.fromkeys(["d", "day", "days"], DAY_S),
    **dict.fromkeys(["w", "week", "weeks"], 7 * DAY_S),
    **dict.fromkeys(["y", "year", "years"], YEAR_S),
}


def iso(time_s: float) -> str:
    """ISO 8601 in UTC, such as ``2024-03-01T12:00:00Z``."""
    return datetime.fromtimestamp(time_s, UTC).isoformat().replace("+00:00", "Z")


def readable(time_s: float) -> str:
    """A time for people, such as ``2024-03-01 12:00 UTC``."""
    return datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%d %H:%M UTC")


def zone(name: str) -> tzinfo:
    """A zone by its name, or by an offset such as ``+01:00``."""
    try:
        if name.startswith(("+", "-")):
            return datetime.strptime(name, "%z").tzinfo or UTC
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"Unknown time zone {name!r}; use a name such as UTC or Europe/Zurich.") from error


def parse_duration(text: str) -> float:
    """Seconds in a duration such as ``10min``, ``1.5 h`` or ``30d``."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*", text.lower())
    if not match or match[2] not in _SECONDS_IN or float(match[1]) == 0:
        raise InputError(
            f"{text!r} is not a duration; write a number and a unit, such as 90s, 10min, 1h or 30d."
        )
    return float(match[1]) * _SECONDS_IN[match[2]]


def parse_time(text: str, timezone: str = "UTC", *, time_of_day: time = time.min) -> float:
    """An ISO 8601 time, or a date at ``time_of_day``. It is in ``timezone`` unless it has an offset."""
    text = text.strip()
    try:
        if len(text) <= len("2024-03-01"):
            moment = datetime.combine(date.fromisoformat(text), time_of_day)
        else:
            moment = datetime.fromisoformat(text.upper())
    except ValueError as error:
        raise InputError(f"{text!r} is not a date or time; write 2024-03-01 or 2024-03-01T12:00.") from error
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone(timezone))).timestamp()


def seconds_of(moment: object, *, time_of_day: time = time.min) -> float:
    """A time as Python users give one: seconds, ISO text, a date or a datetime. With no zone it is UTC."""
    if isinstance(moment, Real):
        return float(moment)
    if isinstance(moment, str | date) or type(moment).__name__ == "datetime64":
        return parse_time(str(moment), time_of_day=time_of_day)
    raise InputError(f"{moment!r} is not a time; give a date, a datetime, or text such as '2024-03-01'.")


@dataclass(frozen=True)
class Period:
    """A stretch of time that includes both ends. An open end is infinite. Ends may be given as datetimes."""

    start_s: float = -math.inf
    end_s: float = math.inf

    def __post_init__(self) -> None:
        start_s = -math.inf if self.start_s is None else seconds_of(self.start_s)
        end_s = math.inf if self.end_s is None else seconds_of(self.end_s, time_of_day=time.max)
        vars(self).update(start_s=start_s, end_s=end_s)

    @classmethod
    def of(cls, period: PeriodLike) -> Period:
        if isinstance(period, Period):
            return period
        if isinstance(period, str):
            return cls.parse(period)
        if isinstance(period, tuple | list) and len(period) == 2:
            return cls(*period)
        raise InputError(f"{period!r} is not a period; give text such as '..2024-12-31', or (start, end).")

    @classmethod
    def parse(cls, text: str, timezone: str = "UTC") -> Period:
        """Read ``START..END``. Either may be left out, and a date as END includes that whole day."""
        start, dots, end = (part.strip() for part in text.partition(".."))
        if not dots:
            raise InputError(f"{text!r} is not a period; write START..END, such as 2024-01-01..2024-12-31.")
        period = cls(
            parse_time(start, timezone) if start else -math.inf,
            parse_time(end, timezone, time_of_day=time.max) if end else math.inf,
        )
        if period.end_s < period.start_s:
            raise InputError(f"The period {text!r} ends before it starts.")
        return period

    def contains(self, time_s: Floats) -> Mask:
        return (time_s >= self.start_s) & (time_s <= self.end_s)

    def __str__(self) -> str:
        return "..".join(iso(end) if math.isfinite(end) else "" for end in (self.start_s, self.end_s))


PeriodLike = Period | str | tuple[Any, Any]

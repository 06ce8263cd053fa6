"""Trends and detectable sizes in words, so that every command and page says them alike."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from spanpulse.incidents import Detectable, NotJudged, Trend
from spanpulse.times import DAY_S, HOUR_S, YEAR_S, readable

_CLEAR_STDS = 3.0  # among dozens of steady channels, two standard deviations would single out a few
_FORESEEABLE_S = 100 * YEAR_S


@dataclass(frozen=True)
class Scale:
    """How a channel's changes are stated: in its ``unit``, or in per cent of ``frequency`` if it has one."""

    unit: str = ""
    frequency: float | None = None

    @property
    def factor(self) -> float:
        return 100 / self.frequency if self.frequency else 1.0

    @property
    def told_unit(self) -> str:
        return "%" if self.frequency else self.unit

    def amount(self, value: float, sign: str = "") -> str:
        """Such as "0.35 mm", or "+0.35 mm" with the ``sign`` "+"."""
        value *= self.factor
        return self._with_unit(f"{value:{sign}z.{_decimals(value)}f}")

    def total(self, value: float) -> str:
        """A change with its sign. No frequency is known to better than 0.01 %."""
        if self.frequency and abs(value * self.factor) < 0.1:
            return self._with_unit(f"{value * self.factor:+z.2f}")
        return self.amount(value, "+")

    def estimate(self, value: float, std: float, sign: str = "+") -> str:
        """Such as "+0.290 ± 0.035 mm": to two digits of the standard deviation."""
        value, std = value * self.factor, std * self.factor
        decimals = _decimals(std or value)
        return self._with_unit(f"{value:{sign}z.{decimals}f} ± {std:.{decimals}f}")

    def _with_unit(self, number: str) -> str:
        return f"{number}{'' if self.told_unit == '°' else ' '}{self.told_unit}".strip()


def is_clear(trend: Trend) -> bool:
    """Whether the rate stands out from the channel's own wander."""
    return trend.limit_s is not None or abs(trend.per_year) > _CLEAR_STDS * trend.per_year_std


def course(trend: Trend) -> str:
    if trend.too_early:
        return "too early to say"
    if not is_clear(trend):
        return "no clear trend"
    return ("rising" if trend.per_year > 0 else "falling") + (", speeding up" if trend.speeding_up else "")


def limit_date(trend: Trend, now_s: float) -> str:
    """When the total reaches the limit at the present rate, as "2026-03" or "already"; empty if unknown."""
    if trend.limit is not None and abs(trend.total) >= abs(trend.limit):
        return "already"
    if trend.limit_s is None:
        return ""
    return "over 100 years" if trend.limit_s - now_s > _FORESEEABLE_S else readable(trend.limit_s)[:7]


def trend_sentence(trend: Trend, scale: Scale, now_s: float) -> str:
    """It starts with a capital, and does not name the channel."""
    rate = f"{scale.estimate(trend.per_year, trend.per_year_std)} a year"
    sentence = f"{course(trend).capitalize()}: {rate}, and {scale.total(trend.total)} in all."
    if trend.too_early:
        sentence = f"It is too early to give a trend. The change so far is {scale.total(trend.total)}."
    if trend.limit is None or not (date := limit_date(trend, now_s)):
        return sentence
    limit = f"its limit of {scale.amount(abs(trend.limit))}"
    outlook = f"It is past {limit}" if date == "already" else f"At this rate it reaches {limit} in {date}"
    return f"{sentence} {outlook}."


def detectable_phrases(detectable: Detectable, scale: Scale) -> tuple[str, str]:
    """The quick and the slow claim, as "0.35 mm in a day" and "0.20 mm in 30 days"."""

    def claim(size: float, within_s: float) -> str:
        return f"{scale.amount(size)} in {duration(within_s)}" if math.isfinite(size) else "–"

    return claim(detectable.day, detectable.day_s), claim(detectable.month, detectable.month_s)


def not_judged_sentence(not_judged: Iterable[NotJudged]) -> str:
    """Channels that share a reason are named together. It is empty if all are judged."""
    by_reason: dict[str, list[str]] = {}
    for one in not_judged:
        by_reason.setdefault(one.reason, []).append(one.channel)
    listed = "; ".join(f"{', '.join(channels)} ({reason})" for reason, channels in by_reason.items())
    return f"Not judged: {listed}." if listed else ""


def duration(span_s: float) -> str:
    units = (("a day", DAY_S), ("an hour", HOUR_S), ("a minute", 60.0))
    one, unit_s = next((unit for unit in units if span_s >= unit[1]), units[-1])
    count = max(round(span_s / unit_s), 1)
    return one if count == 1 else f"{count} {one.split()[1]}s"


def _decimals(value: float) -> int:
    """For two significant digits, once it is rounded to those."""
    value = float(f"{value:.2g}")
    return max(1 - math.floor(math.log10(abs(value))), 0) if value and math.isfinite(value) else 0


def unmeasured_limit(name: str, channels: Iterable[str]) -> str:
    """For a fixed limit on a channel that is not among these, with the nearest name that is."""
    hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, sorted(channels), n=1))
    return f"The fixed limit on {name!r} cannot raise an alarm, because no sensor gives that channel.{hint}"

"""Trends and detectable sizes in tables, words and JSON, for ``assess``, ``report`` and ``trends``."""

from collections.abc import Mapping, Sequence
from typing import Any

from spanpulse.bundle import Manifest
from spanpulse.display import some_of
from spanpulse.incidents import Detectable, Trend
from spanpulse.phrases import Scale, course, detectable_phrases, is_clear, limit_date
from spanpulse.times import YEAR_S, iso
from spanpulse_cloud.pages.listing import Listing

TREND_TITLE = "Trends, with the weather's effect removed"
TREND_NOTE = (
    "The trend per year leaves out sudden steps, and the figure after ± is its standard deviation. The "
    "change so far includes the steps. A drift raises an incident once it has certainly reached its limit."
)
SENSITIVITY_NOTE = (
    "A sudden change of the detectable size would raise an incident 19 times in 20, with the weather and "
    "the working sensors of the last reading. The least change is the smallest that is worth an incident; "
    "a smaller one is reported as a notice."
)
_LATEST_DATE_S = 2e11  # dates end with the year 9999


def scale_of(manifest: Manifest, name: str) -> Scale:
    """A frequency's changes are told in per cent, and any other channel's in its unit."""
    channel = manifest.descriptions.get(name)
    target = manifest.limits.targets.get(name) if manifest.limits else None
    frequency = target.frequency if target else None
    return Scale(channel.unit, frequency if channel.is_frequency else None) if channel else Scale()


def title_of(manifest: Manifest, name: str) -> str:
    return manifest.descriptions[name].title if name in manifest.descriptions else name


def trend_listing(trends: Sequence[Trend], manifest: Manifest, now_s: float) -> Listing:
    rows = []
    for trend in sorted(trends, key=lambda trend: not is_clear(trend)):
        scale = scale_of(manifest, trend.channel)
        rows.append(
            (
                title_of(manifest, trend.channel),
                course(trend),
                "–" if trend.too_early else _unbroken(scale.estimate(trend.per_year, trend.per_year_std)),
                _unbroken(scale.total(trend.total)),
                "–" if trend.limit is None else _unbroken(scale.amount(abs(trend.limit))),
                limit_date(trend, now_s) or "–",
            )
        )
    headers = ("Channel", "Direction", "Trend per year", "Change so far", "Limit", "Limit reached")
    return Listing(TREND_TITLE, headers, rows)


def least_change_of(manifest: Manifest, name: str) -> float | None:
    if manifest.limits is None or name not in manifest.limits.targets:
        return None
    return manifest.descriptions[name].least_change or manifest.limits.targets[name].least_change


def sensitivity_listing(detectable: Mapping[str, Detectable], manifest: Manifest) -> Listing:
    rows = []
    for name, sizes in detectable.items():
        scale, least = scale_of(manifest, name), least_change_of(manifest, name)
        rows.append(
            (
                title_of(manifest, name),
                scale.amount(least) if least else "–",
                *detectable_phrases(sizes, scale),
            )
        )
    headers = ("Channel", "Least change", "Detectable quickly", "Detectable slowly")
    return Listing("The smallest changes that would be detected now", headers, rows)


def trend_summary(trends: Sequence[Trend], manifest: Manifest, span_s: float) -> str:
    """The answer to "what is the trend?", from a record of this length."""
    clear = [
        f"{one.channel} by {scale_of(manifest, one.channel).estimate(one.per_year, one.per_year_std)} a year"
        + (" (speeding up)" if one.speeding_up else "")
        for one in trends
        if is_clear(one)
    ]
    if not trends:
        return "There are too few rows for a trend."
    if all(trend.too_early for trend in trends):
        return "It is too early to say whether any channel has a slow trend."
    if not clear:
        summary = "No channel has a trend that stands out from its usual slow variation."
        return f"{summary} In under a year, a slow one may not show." if span_s < YEAR_S else summary
    opening = "With the weather taken out, there" if manifest.drivers else "There"
    summary = f"{opening} is a clear trend: {some_of(clear)}."
    if span_s < YEAR_S:
        return f"{summary} The record is shorter than a year, so some of that may be the season."
    return summary


def trend_document(trend: Trend, factor: float = 1.0) -> dict[str, Any]:
    """Sizes are in the channel's unit, times ``factor``."""
    sizes = ("per_year", "per_year_std", "total", "acceleration", "acceleration_std", "limit")
    return {
        "target": trend.channel,
        **{name: None if (size := getattr(trend, name)) is None else factor * size for name in sizes},
        "clear": bool(is_clear(trend)),
        "too_early": trend.too_early,
        "speeding_up": bool(trend.speeding_up),
        "limit_reached": iso(trend.limit_s) if trend.limit_s and trend.limit_s < _LATEST_DATE_S else None,
    }


def _unbroken(amount: str) -> str:
    return amount.replace(" ", "\N{NO-BREAK SPACE}")

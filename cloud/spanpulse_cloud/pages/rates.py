"""The verdict's trends as a table, a summary and JSON: the same in ``assess``, ``report`` and ``trends``."""

from collections.abc import Sequence
from typing import Any

from spanpulse.bundle import Manifest
from spanpulse.display import some_of
from spanpulse.times import YEAR_S, iso
from spanpulse.verdict.phrases import Scale, course, is_clear, limit_date
from spanpulse.verdict.types import Trend
from spanpulse_cloud.pages.listing import Listing

TREND_TITLE = "Trends, without the weather"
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
                scale.estimate(trend.per_year, trend.per_year_std),
                scale.amount(trend.total, "+"),
                "–" if trend.limit is None else scale.amount(abs(trend.limit)),
                limit_date(trend, now_s) or "–",
            )
        )
    headers = ("Channel", "Course", "Trend per year", "Change so far", "Limit", "Reached")
    return Listing(TREND_TITLE, headers, rows)


def trend_summary(trends: Sequence[Trend], manifest: Manifest, span_s: float) -> str:
    """The answer to "what is the trend?", from a record of this length."""
    clear = [
        f"{one.channel} by {scale_of(manifest, one.channel).estimate(one.per_year, one.per_year_std)} a year"
        + (" (speeding up)" if one.speeding_up else "")
        for one in trends
        if is_clear(one)
    ]
    if not clear:
        return "No channel has a trend that stands out from its own wander."
    season = " The record is shorter than a year, so some of that may be the season." * (span_s < YEAR_S)
    return f"With the weather taken out, there is a clear trend: {some_of(clear)}.{season}"


def trend_document(trend: Trend, factor: float = 1.0) -> dict[str, Any]:
    """Sizes are in the channel's unit, times ``factor``."""
    sizes = ("per_year", "per_year_std", "total", "acceleration", "acceleration_std", "limit")
    return {
        "target": trend.channel,
        **{name: None if (size := getattr(trend, name)) is None else factor * size for name in sizes},
        "clear": bool(is_clear(trend)),
        "speeding_up": bool(trend.speeding_up),
        "limit_reached": iso(trend.limit_s) if trend.limit_s and trend.limit_s < _LATEST_DATE_S else None,
    }

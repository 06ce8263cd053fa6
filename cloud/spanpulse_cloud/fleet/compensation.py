"""Each target with the weather taken out, by one bundle throughout, so that retraining leaves no steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import Bundle
from spanpulse.features import trusted
from spanpulse.table import Table
from spanpulse.times import DAY_S, YEAR_S, Period

_FEWEST_MONTHS = 6


@dataclass(frozen=True)
class Compensated:
    """Measured less expected, in ``unit``: per cent for a frequency, and otherwise the target's own.

    ``daily`` has the medians of the days ``days_s``. ``last_day`` needs a value in the month's last week,
    and ``per_year`` half a year.
    """

    target: str
    unit: str
    days_s: Floats
    daily: Floats
    last_day: float | None
    per_year: float | None
    detectable_in_day: float | None
    detectable_in_month: float | None


def compensate(bundle: Bundle, history: Table, month: Period) -> tuple[Compensated, ...]:
    manifest, expected = bundle.manifest, bundle.predict(history).main.expected
    found = []
    for target, column in zip(manifest.targets, expected.T, strict=True):
        unit, scale = manifest.units.get(target, ""), 1.0
        if manifest.descriptions[target].is_frequency:
            unit, scale = "%", 100 / float(np.median(column))
        residuals = scale * (trusted(history, target) - column)
        time_s, residuals = history.time_s[np.isfinite(residuals)], residuals[np.isfinite(residuals)]
        lately = month.contains(time_s) & (time_s > month.end_s - 7 * DAY_S)
        latest = residuals[lately & (time_s > time_s[lately].max(initial=0) - DAY_S)]
        least = manifest.limits.detectable.get(target) if manifest.limits else None
        found.append(
            Compensated(
                target,
                unit,
                *_medians(time_s, residuals, DAY_S),
                last_day=float(np.median(latest)) if len(latest) else None,
                per_year=_slope(*_medians(time_s, residuals, YEAR_S / 12)),
                detectable_in_day=scale * least.day if least else None,
                detectable_in_month=scale * least.month if least else None,
            )
        )
    return tuple(found)


def _medians(time_s: Floats, values: Floats, span_s: float) -> tuple[Floats, Floats]:
    blocks, starts = np.unique(time_s // span_s, return_index=True)
    parts = np.split(values, starts)[1:]
    return (blocks + 0.5) * span_s, np.array([np.median(part) for part in parts])


def _slope(time_s: Floats, values: Floats) -> float | None:
    """Theil and Sen's median of slopes, which one frosty month does not tilt.

    Where there are enough, only like months are compared, so that what is left of the seasons cancels.
    """
    if len(values) < _FEWEST_MONTHS:
        return None
    first, second = np.triu_indices(len(values), 1)
    alike = np.round((time_s[second] - time_s[first]) / YEAR_S * 12) % 12 == 0
    if alike.sum() >= _FEWEST_MONTHS:
        first, second = first[alike], second[alike]
    return float(np.median((values[second] - values[first]) / (time_s[second] - time_s[first])) * YEAR_S)

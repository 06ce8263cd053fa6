"""Which rows a new model may learn from, and at what level.

Each channel is learned from its first year. After that a row is used only if it shows something new: weather
beyond all that went before, or another channel in its own first year. Such rows are first moved to the level
that the channel had, as measured around them in familiar weather. So no decline is ever learned.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import Bundle
from spanpulse.bundle.limits import LEVEL
from spanpulse.table import Table
from spanpulse.times import DAY_S, YEAR_S, Period
from spanpulse_models.limits import limits_of

SETTLING_S = 90 * DAY_S
"""The span over which a level is measured: long, so that the wander of weeks is left as it is."""

_FEWEST_ROWS = 20
_NEAREST_S = 7 * DAY_S
_REFERENCE_DAYS = 60
_FROST_BELOW = 0.0
_LAST_S = 7 * DAY_S


def approved(table: Table, reference: Period, until_s: float) -> Period:
    """The reference, extended until it has enough days without frost: frost makes a level uncertain."""
    table = table.during(Period(reference.start_s, until_s))
    thermometers = table.matrix(table.thermometers())
    days = table.time_s // DAY_S
    mild = np.setdiff1d(days, days[(thermometers < _FROST_BELOW).any(axis=1)])
    end_s = (mild[_REFERENCE_DAYS - 1] + 1) * DAY_S if len(mild) >= _REFERENCE_DAYS else np.inf
    return Period(reference.start_s, max(reference.end_s, min(end_s, until_s, reference.start_s + YEAR_S)))


def training_rows(
    table: Table,
    targets: Sequence[str],
    current: Bundle | None,
    holds_s: Sequence[float] = (),
    rebaselines_s: Sequence[float] = (),
    new_targets: Collection[str] = (),
) -> Table:
    """The table with the targets blanked in rows that show nothing new.

    From the first of ``holds_s`` on, the level is held even within the first year. ``rebaselines_s`` are the
    times of rebaselines, after which the new level is learned too. ``new_targets`` have no level to keep.
    """
    present = np.isfinite(table.matrix(targets))
    if not present.any():
        return table
    time_s = table.time_s
    first_s = {name: time_s[rows][0] for name, rows in zip(targets, present.T, strict=True) if rows.any()}
    periods = [Period(start_s, start_s + YEAR_S) for start_s in first_s.values()]
    periods += [Period(start_s, start_s + SETTLING_S) for start_s in rebaselines_s]
    wanted: Mask = np.logical_or.reduce([period.contains(time_s) for period in periods])
    if current and time_s[-1] >= min([min(first_s.values()) + YEAR_S, *holds_s]):
        prediction = current.predict(table)
        weather = prediction.features[:, [bool(feature.channel) for feature in current.manifest.features]]
        weather = np.where(present.any(axis=1, keepdims=True), weather, np.nan)
        wanted |= _record_days(time_s, weather, min(first_s.values()))
        held = {}
        for name, expected in zip(current.manifest.targets, prediction.main.expected.T, strict=True):
            if name in first_s and name not in new_targets:
                starts_s = _stretch_starts_s(first_s[name], holds_s, rebaselines_s)
                familiar = ~_beyond(weather, weather[(time_s >= first_s[name]) & (time_s < starts_s[0])])
                values = table.column(name)
                held[name] = values - _departure(time_s, values - expected, familiar, starts_s)
        table = table.with_numbers(held)
    return table.with_numbers({name: np.where(wanted, table.column_or_nan(name), np.nan) for name in targets})


def _stretch_starts_s(
    first_s: float, holds_s: Sequence[float], rebaselines_s: Sequence[float]
) -> list[float]:
    """When a channel that began at ``first_s`` is first held to its level, and when that may jump."""
    settled_s = min([first_s + YEAR_S, *(time_s for time_s in holds_s if time_s > first_s)])
    return sorted({settled_s, *(time_s for time_s in (*holds_s, *rebaselines_s) if time_s > settled_s)})


def _beyond(weather: Floats, known: Floats) -> Mask:
    low, high = np.fmin.reduce(known, initial=np.inf), np.fmax.reduce(known, initial=-np.inf)
    return np.asarray(((weather < low) | (weather > high)).any(axis=1))


def _record_days(time_s: Floats, weather: Floats, start_s: float) -> Mask:
    """Whole days on which the weather went beyond that of all earlier years."""
    years, days = (time_s - start_s) // YEAR_S, time_s // DAY_S
    records = np.zeros(len(time_s), dtype=bool)
    for year in np.unique(years[years >= 1]):
        records[years == year] = _beyond(weather[years == year], weather[years < year])
    return np.isin(days, days[records])


def _departure(time_s: Floats, residuals: Floats, familiar: Mask, starts_s: Sequence[float]) -> Floats:
    """How far the level has slowly moved since the first of ``starts_s``. It may jump at each of them.

    Where no familiar weather has followed a jump, the first days after it are the nearest to familiar.
    """
    known = np.isfinite(residuals)
    stretches = np.searchsorted(starts_s, time_s, side="right")
    before = residuals[known & (stretches == 0)]
    residuals = residuals - (np.median(before) if len(before) else 0)
    departure = np.zeros(len(time_s))
    for number, start_s in enumerate(starts_s, 1):
        rows = stretches == number
        blocks = np.where(rows & known & familiar, (time_s - start_s) // SETTLING_S, -1)
        found, counts = np.unique(blocks[blocks >= 0], return_counts=True)
        usable = [blocks == block for block in found[counts >= _FEWEST_ROWS]]
        if usable:
            knots = np.array([(time_s[block].mean(), np.median(residuals[block])) for block in usable])
            departure[rows] = np.interp(time_s[rows], knots[:, 0], knots[:, 1])
        elif (rows & known).any():
            soon = time_s <= time_s[rows & known][0] + _NEAREST_S
            departure[rows] = np.median(residuals[rows & known & soon])
    return departure


def at_measured_level(bundle: Bundle, held: Table, measured: Table) -> Bundle:
    """Add to the filter's level what ``training_rows`` took out of the baseline's last rows.

    Otherwise the next row would show a closed change, or the drift of years, as a new step. The model and the
    approved reference stay where they are, so a drift still adds up from there.
    """
    limits, targets = limits_of(bundle), bundle.manifest.targets
    baseline = held.time_s <= limits.end_s
    removed = {name: _last((measured.column(name) - held.column(name))[baseline]) for name in targets}
    if not any(removed.values()):
        return bundle
    # In the coherence view, each target's shift also moves what is expected of the others
    before = held.during(Period(limits.end_s - _LAST_S - bundle.lookback_s, limits.end_s))
    after = before.with_numbers({name: before.column(name) + removed[name] for name in targets})
    old, new = (bundle.predict(table).views for table in (before, after))
    rows = (before.time_s >= limits.end_s - _LAST_S) & np.isfinite(before.matrix(targets)).any(axis=1)
    streams = []
    for stream in limits.streams:
        moved = (new[stream.view].expected - old[stream.view].expected)[rows, targets.index(stream.target)]
        mean = list(stream.mean or ())
        mean[LEVEL] += removed[stream.target] - float(np.median(moved))
        streams.append(stream.model_copy(update={"mean": tuple(mean)}))
    return bundle.revised(limits=limits.model_copy(update={"streams": tuple(streams)}))


def _last(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(known[-1]) if len(known) else 0.0

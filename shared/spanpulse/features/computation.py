"""From a table to its features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import attrgetter

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.columns import FAULT
from spanpulse.features.definitions import Feature, InputChannel, Kind, lookback_s
from spanpulse.features.running import RunningMeans, running_medians
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S

HOLD_STEPS = 0.9999
"""A reading counts as current until the next one is due."""

_FULLY_FROZEN_C = 2.0
_ROWS_AT_ONCE = 20_000
_ALL = slice(None)


@dataclass(frozen=True)
class Features:
    """Rows × features: ``values``, NaN where unknown, and how far off each may be for want of a past."""

    values: Floats
    uncertainties: Floats


def trusted(table: Table, name: str, rows: slice = _ALL) -> Floats:
    """A column without the values that are infinite or marked as faulty."""
    values = table.column_or_nan(name)[rows]
    sound = np.isfinite(values)
    if name + FAULT in table.texts:
        sound &= table.texts[name + FAULT][rows] == ""
    return np.where(sound, values, np.nan)


def compute_features(
    features: Sequence[Feature], channels: Mapping[str, InputChannel], table: Table, past: Table | None = None
) -> Features:
    """The features of each row of ``table``. ``past`` holds rows that came before them."""
    of_channel: dict[str, list[Feature]] = {}
    for feature in filter(attrgetter("channel"), features):
        of_channel.setdefault(feature.channel, []).append(feature)
    readings = {
        name: _SoundReadings(
            name, channels[name], table, _recent(past, table, name, lookback_s(own, channels))
        )
        for name, own in of_channel.items()
    }
    values, coverage = np.empty((2, len(features), len(table)))
    for index, feature in enumerate(features):
        if feature.channel:
            values[index], coverage[index] = readings[feature.channel].feature(feature.kind, feature.span_s)
        else:
            values[index], coverage[index] = _clock(feature, table.time_s), 1.0
    return Features(values.T, (1 - coverage.T) * np.array([feature.swing for feature in features]))


def features_at(
    features: Sequence[Feature], channels: Mapping[str, InputChannel], history: Table, rows: Integers
) -> Features:
    """The features of some rows of a history, in order. The memory does not grow with its other rows."""
    values, uncertainties = np.empty((2, len(features), len(rows))).transpose(0, 2, 1)
    edges = np.flatnonzero(np.diff((rows - rows[0]) // _ROWS_AT_ONCE, prepend=-1, append=-1))
    for start, stop in pairwise(edges):
        first, last = rows[start], rows[stop - 1]
        part = compute_features(
            features, channels, history.rows(slice(first, last + 1)), history.rows(slice(first))
        )
        wanted = _ALL if last - first < stop - start else rows[start:stop] - first
        values[start:stop], uncertainties[start:stop] = part.values[wanted], part.uncertainties[wanted]
    return Features(values, uncertainties)


def _recent(past: Table | None, table: Table, name: str, reach_s: float) -> tuple[Floats, Floats]:
    """The times and values of a channel in the rows that lead up to the table."""
    if past is None or not len(table):
        return np.empty(0), np.empty(0)
    first_s = table.time_s[0]
    rows = slice(past.time_s.searchsorted(first_s - reach_s), past.time_s.searchsorted(first_s, "right"))
    return past.time_s[rows], trusted(past, name, rows)


def _clock(feature: Feature, time_s: Floats) -> Floats:
    if feature.kind is Kind.TIME:
        return time_s / DAY_S
    angle = time_s % feature.span_s * (2 * np.pi / feature.span_s)
    return np.sin(angle) if feature.kind is Kind.SINE else np.cos(angle)


class _SoundReadings:
    """One channel's sound readings, seen from each row of a table."""

    def __init__(self, name: str, channel: InputChannel, table: Table, past: tuple[Floats, Floats]) -> None:
        past_time_s, past_values = past
        values = channel.as_input(np.concatenate([past_values, trusted(table, name)]))
        sound = (values >= channel.low) & (values <= channel.high)
        rows = slice(len(values) - len(table), None)
        self._channel = channel
        self._row_time_s = table.time_s
        self._in_row = np.where(sound[rows], values[rows], np.nan)
        self._so_far = sound.cumsum()[rows]
        self._time_s = np.concatenate([past_time_s, table.time_s])[sound]
        self._values = values[sound]

    def feature(self, kind: Kind, span_s: float) -> tuple[Floats, Floats | float]:
        """The feature at each row, and the share of its span that readings cover."""
        if kind is Kind.PEER:
            return (self._earlier(span_s) if span_s else self._in_row), 1.0
        if kind is Kind.VALUE:
            return self._current, 1.0
        if kind is Kind.LEVEL:
            steady = running_medians(self._time_s, self._values, span_s)
            return RunningMeans(self._time_s, steady, self._channel).at(
                self._row_time_s, self._so_far, span_s
            )
        if kind is Kind.FROZEN_SHARE:
            return self._running_frozen.at(self._row_time_s, self._so_far, span_s)
        mean, coverage = self._running.at(self._row_time_s, self._so_far, span_s)
        return (mean if kind is Kind.MEAN else (self._current - mean) * (3 * HOUR_S / span_s)), coverage

    @cached_property
    def _current(self) -> Floats:
        """The latest reading, until the next one is due."""
        return self._reading(self._so_far - 1, since_s=self._row_time_s - HOLD_STEPS * self._channel.step_s)

    def _earlier(self, span_s: float) -> Floats:
        then_s, slack_s = self._row_time_s - span_s, min(self._channel.step_s, span_s) / 2
        return self._reading(np.searchsorted(self._time_s, then_s + slack_s) - 1, since_s=then_s - slack_s)

    def _reading(self, index: np.ndarray, since_s: Floats) -> Floats:
        if not len(self._values):
            return np.full(len(index), np.nan)
        return np.where((index >= 0) & (self._time_s[index] >= since_s), self._values[index], np.nan)

    @cached_property
    def _running(self) -> RunningMeans:
        return RunningMeans(self._time_s, self._values, self._channel)

    @cached_property
    def _running_frozen(self) -> RunningMeans:
        below = ((self._channel.freezing or 0.0) - self._values) / self._channel.degree
        return RunningMeans(self._time_s, np.clip(below / _FULLY_FROZEN_C, 0, 1), self._channel)

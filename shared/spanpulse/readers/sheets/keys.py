"""Finding the columns of a long table that say which sensor a row belongs to.

A key adds rows to the table: they share their times with the rows of other sensors, or take turns with them.
A flag or a remark only labels rows that would be there anyway.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.errors import InputError
from spanpulse.guessing.headers import is_verdict, may_name_key, names_sensors, names_value, tidy
from spanpulse.notes import note
from spanpulse.readers.parts import Column
from spanpulse.readers.texts import as_numpy
from spanpulse.readers.timing.stamps import kind_of_column
from spanpulse.size_limits import MAX_CHANNELS, LimitError

# Fewer rows than this share may disagree for other reasons, such as the hour that autumn repeats.
_LEAST_CONFLICTS = 0.05
# Values jump between sensors by this many times their change from one reading to the next: surely, or maybe.
_APART, _MAYBE_APART = 3, 1.3
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 1000, 6  # enough to judge by, and quick in a large table
_FEWEST_READINGS = 5
# A further key at least doubles the sensors in a round, or nearly so where only some have it.
_LONGER_ROUND = 1.3
_DAYS_IN_WEEK = 7


@dataclass(frozen=True, eq=False)
class Key:
    """A column's different values, and each row's index into them."""

    column: Column
    labels: Sequence[str]
    codes: Integers

    @classmethod
    def of(cls, column: Column) -> "Key":
        if not column.is_text:
            numbers, codes = np.unique(column.values, return_inverse=True)
            labels = [f"{column.name}{number:.12g}" for number in numbers[: MAX_CHANNELS + 1]]
            return cls(column, labels, codes)
        encoded = column.values.dictionary_encode()
        texts, codes = np.unique([tidy(text) for text in encoded.dictionary.to_pylist()], return_inverse=True)
        return cls(column, texts.tolist(), codes[as_numpy(encoded.indices)])


def groups_of(keys: Sequence[Key], rows: int) -> Integers:
    """Each row's sensor, counted from 0."""
    groups = np.zeros(rows, np.intp)
    for key in keys:
        both = groups * len(key.labels) + key.codes
        groups = key.codes if key is keys[0] else np.unique(both, return_inverse=True)[1]
    return groups


def find_keys(time_s: Floats, columns: Sequence[Column], *, any_numbers: bool) -> list[Key]:
    """Unless ``any_numbers``, a column of numbers is a key only if its name says so."""
    numbers = [column for column in columns if not column.is_text]
    columns = [column for column in columns if column.is_text or any_numbers or may_name_key(column.name)]
    if not (columns and numbers):
        return []
    rows = _TimedRows(time_s, numbers)
    found = [Key.of(column) for column in columns if _may_be_key(column, rows)]
    named = [key for key in found if names_sensors(key.column.name, numbered=not key.column.is_text)]
    if any(len(key.labels) > MAX_CHANNELS for key in named):
        raise LimitError(f"It names too many sensors, and the limit is {MAX_CHANNELS:,}; split it up.")
    most = min(MAX_CHANNELS, len(time_s) / 2)
    candidates = [key for key in found if len(key.labels) > 1 and (key in named or len(key.labels) <= most)]
    candidates.sort(key=lambda key: (not key.column.is_text, not may_name_key(key.column.name)))
    keys = [key for key in candidates if key in named and rows.returns([key])]
    keys += _parting_conflicts(rows, keys, [key for key in candidates if key not in keys])
    while further := [key for key in candidates if key not in keys and _takes_turns(rows, keys, key)]:
        keys.append(further[0])
    for key in () if keys else candidates:
        if key in named:
            note(
                f"The sensors of column {key.column.name!r} follow one another in time, so they are read "
                "as one. To keep them apart, give --key-column."
            )
        if _may_take_turns(rows, key):
            raise InputError(
                f"The values of column {key.column.name!r} take turns, so they may name sensors. "
                "Give --key-column with its name if they do, or with 'none'."
            )
    if any_numbers and not keys and _has_blocks(rows, time_s):
        raise InputError(
            "Its times start again with other values, as a block for each sensor does. "
            "Name the sensor in every row, or give --key-column none."
        )
    return sorted(keys, key=lambda key: columns.index(key.column))


class _TimedRows:
    """The rows in order of time, and how they behave once keys part them into sensors."""

    def __init__(self, time_s: Floats, numbers: Sequence[Column]) -> None:
        self.order, self.numbers = np.argsort(time_s, kind="stable"), numbers
        self.time_s = time_s[self.order]
        steps = np.diff(self.time_s)
        self.count, self.moments = len(time_s), np.count_nonzero(steps) + 1
        self.share_times = self.moments < (1 - _LEAST_CONFLICTS) * self.count
        self.come_in_bursts = (steps < 0.2 * np.ptp(time_s) / self.count).sum() > 0.45 * len(steps)

    def groups(self, keys: Sequence[Key]) -> Integers:
        return groups_of(keys, self.count)[self.order]

    def pairs(self, keys: Sequence[Key]) -> tuple[Integers, Integers, Integers]:
        """Each row that its sensor follows with another, that other row, and the sensor."""
        groups = self.groups(keys)
        rows = np.argsort(groups.astype(np.min_scalar_type(groups.max())), kind="stable")  # by radix
        same = np.diff(groups[rows]) == 0
        return rows[:-1][same], rows[1:][same], groups[rows[1:][same]]

    def share_of_turns(self, keys: Sequence[Key]) -> float:
        return np.count_nonzero(np.diff(self.groups(keys))) / max(self.count - 1, 1)

    def returns(self, keys: Sequence[Key]) -> bool:
        """False where one sensor only took over from another."""
        groups = self.groups(keys)
        return bool(np.count_nonzero(np.diff(groups)) > groups.max() + 1)

    def conflicts(self, keys: Sequence[Key]) -> int:
        """How many rows give another value for a time that their sensor already has."""
        before, after, _ = self.pairs(keys)
        tied = self.time_s[before] == self.time_s[after]
        before, after = self.order[before[tied]], self.order[after[tied]]
        differ = [np.abs(column.values[before] - column.values[after]) > 0 for column in self.numbers]
        return int(np.any(differ, axis=0).sum())

    def round_length(self, keys: Sequence[Key]) -> float:
        """The mean count of rows until a sensor's next: about how many sensors work at the same time."""
        before, after, _ = self.pairs(keys)
        return float((after - before).mean()) if len(before) > self.count / 2 else 0.0

    def are_regular(self, keys: Sequence[Key]) -> bool:
        """Whether the sensors come in a fixed order, or each at a steady step that spans others' rows."""
        before, after, groups = self.pairs(keys)
        in_order, steady, spanning = [], [], []
        for rows in np.split(np.arange(len(groups)), np.flatnonzero(np.diff(groups)) + 1):
            counts = after[rows] - before[rows]
            spanning.append(np.median(counts) > 1)
            in_order.append((counts == np.median(counts)).mean() * spanning[-1])
            steady.append(_share_steady(self.time_s[after[rows]] - self.time_s[before[rows]]))
        is_text = all(key.column.is_text or may_name_key(key.column.name) for key in keys)
        on_schedule = is_text and np.mean(steady) > 0.7 and sum(spanning) >= len(spanning) - 1
        return bool(np.mean(in_order) > 0.8 or on_schedule)

    def share_apart(self, keys: Sequence[Key], ratio: float = _APART) -> float:
        """The share of the other columns in which the last key parts levels that the others leave mixed."""
        before, after, groups = self.pairs(keys)
        one, other, _ = self.pairs(keys[:-1])
        turns = self.groups(keys)[one] != self.groups(keys)[other]
        apart = []
        for column in self.numbers[:_SAMPLE_COLUMNS]:
            if all(column is not key.column for key in keys):
                values = column.values[self.order]
                changes = np.nan_to_num(np.abs(values[after] - values[before]))
                roughness = np.bincount(groups, changes) / np.bincount(groups).clip(1)
                jump = np.nan_to_num(np.abs(values[one] - values[other]))[turns].mean()
                apart.append((roughness > 0).sum() > 1 and jump > ratio * np.percentile(roughness, 75))
        return float(np.mean(apart)) if apart else 0.0


def _share_steady(steps_s: Floats) -> float:
    return float((np.abs(steps_s - np.median(steps_s)) < 0.3 * np.median(steps_s)).mean())


def _may_be_key(column: Column, rows: _TimedRows) -> bool:
    """A quick test, which spares a wide table the rest. In a cycle, each value has a usual follower."""
    if column.is_text:
        kind = kind_of_column(column)
        may_be_code = kind == "date" and len(column.values[:_SAMPLE_ROWS].unique()) < _SAMPLE_ROWS / 10
        return not is_verdict(column.name) and (may_be_code or not kind)
    values = column.values[rows.order[:_SAMPLE_ROWS]]
    is_whole = not (values % 1 != 0).any()
    if rows.share_times or (is_whole and may_name_key(column.name)):
        return True
    labels, codes = np.unique(values, return_inverse=True)
    if not (is_whole or rows.come_in_bursts) or not 1 < len(labels) <= len(values) / _FEWEST_READINGS:
        return False
    followers = np.zeros((len(labels), len(labels)))
    np.add.at(followers, (codes[:-1], codes[1:]), np.diff(codes) != 0)
    return bool(followers.max(axis=1).sum() > 0.55 * len(values))


def _parting_conflicts(rows: _TimedRows, keys: list[Key], candidates: list[Key]) -> list[Key]:
    """The fewest candidates that leave each sensor one value at a time. The last is the first to go."""
    conflicts = rows.conflicts(keys) if candidates and rows.moments < rows.count else 0
    if conflicts < max(2, _LEAST_CONFLICTS * rows.count):
        return []
    # A measurement in whole numbers also differs between rows, but few times have each of its values.
    most_labels = 2 * rows.count / rows.moments
    chosen = [
        key
        for key in candidates
        if key.column.is_text or may_name_key(key.column.name) or len(key.labels) <= most_labels
    ]
    left = rows.conflicts([*keys, *chosen])
    if left > conflicts / 5:
        return []
    for key in chosen[::-1]:
        others = [other for other in chosen if other is not key]
        if rows.conflicts([*keys, *others]) <= left + rows.count / 100:
            chosen = others
    return chosen


def _takes_turns(rows: _TimedRows, keys: list[Key], key: Key) -> bool:
    """Whether ``key`` parts sensors that are read one after another. A fitting name needs less evidence."""
    trial, is_named = [*keys, key], may_name_key(key.column.name)
    length = rows.round_length(trial)
    if length < _LONGER_ROUND * (max(rows.round_length(keys), 1) if keys else 1):
        return False
    if not is_named and rows.count < _FEWEST_READINGS * len(key.labels):
        return False
    if rows.are_regular(trial):
        return is_named or rows.come_in_bursts or rows.share_apart(trial) > 0
    if is_named:
        return rows.share_apart(trial) >= 0.2
    # Read by hand or over radio, sensors keep no order. They must then alternate, and lie apart.
    alternate = not keys and rows.share_of_turns(trial) > 0.4 and length > len(key.labels) / 2
    is_logged = not key.column.is_text and _share_steady(np.diff(rows.time_s)) > 0.9
    return alternate and not is_logged and rows.share_apart(trial) >= 0.5


def _may_take_turns(rows: _TimedRows, key: Key) -> bool:
    """Whether labels come in a fixed order, or alternate in rows that no single logger's step explains."""
    count, turns = len(key.labels), rows.share_of_turns([key])
    if not key.column.is_text or rows.count < _FEWEST_READINGS * count or turns < 0.4:
        return False
    if turns > 0.9 and count != _DAYS_IN_WEEK and rows.are_regular([key]):
        return True
    if rows.round_length([key]) < count / 2 or _share_steady(np.diff(rows.time_s)) > 0.7:
        return False
    return any(names_value(c.name) for c in rows.numbers) or rows.share_apart([key], _MAYBE_APART) > 0.5


def _has_blocks(rows: _TimedRows, time_s: Floats) -> bool:
    """Whether stretches of the file cover the same period at different levels."""
    steps = np.sign(np.diff(time_s, prepend=time_s[0]))
    restarts = steps * steps.sum() < 0
    if not 0 < restarts.sum() < rows.count / (2 * _FEWEST_READINGS):
        return False
    blocks = [Key.of(Column("", np.cumsum(restarts)))]
    return rows.share_of_turns(blocks) > 0.4 and not rows.share_times and rows.share_apart(blocks) >= 0.5

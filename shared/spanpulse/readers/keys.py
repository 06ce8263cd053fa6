"""Finding the columns of a long table that say which sensor a row belongs to.

A key adds rows to the table: they share their times with the rows of other sensors, or take turns with them.
A flag or a remark only labels rows that would be there anyway.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.errors import InputError
from spanpulse.guessing.headers import is_verdict, may_name_key, names_sensors, tidy
from spanpulse.readers.limits import MAX_CHANNELS, LimitError
from spanpulse.readers.messages import note
from spanpulse.readers.parts import Column, as_numpy
from spanpulse.readers.stamps import kind_of_column

# Fewer rows than this share may disagree for other reasons, such as the hour that autumn repeats.
_LEAST_CONFLICTS = 0.05
# Sensors lie apart if values jump between them by this many times their change from one reading to the next.
_APART = 3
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
    first_rows = np.argsort(time_s, kind="stable")[:_SAMPLE_ROWS] if any_numbers else None
    repeated = any_numbers and len(np.unique(time_s)) < (1 - _LEAST_CONFLICTS) * len(time_s)
    found = [Key.of(column) for column in columns if _may_be_key(column, first_rows, repeated)]
    if any(_names_sensors(key.column) and len(key.labels) > MAX_CHANNELS for key in found):
        raise LimitError(f"It names too many sensors, and the limit is {MAX_CHANNELS:,}; split it up.")
    most = min(MAX_CHANNELS, len(time_s) / 2)
    candidates = [
        key for key in found if 1 < len(key.labels) <= (np.inf if _names_sensors(key.column) else most)
    ]
    numbers = [column for column in columns if not column.is_text]
    if not (candidates and numbers):
        return []
    candidates.sort(key=lambda key: (not key.column.is_text, not may_name_key(key.column.name)))
    rows = _Rows(time_s, numbers)
    keys = [key for key in candidates if _names_sensors(key.column) and rows.returns([key])]
    keys += _parting_conflicts(rows, keys, [key for key in candidates if key not in keys])
    while further := [key for key in candidates if key not in keys and _takes_turns(rows, keys, key)]:
        keys.append(further[0])
    if not keys:
        _check_no_doubt(rows, candidates)
    return sorted(keys, key=lambda key: columns.index(key.column))


def _may_be_key(column: Column, first_rows: Integers | None, repeated: bool) -> bool:
    """A quick test, which spares a wide table the rest. In a cycle, few values can follow each one."""
    if column.is_text:
        return not is_verdict(column.name) and not kind_of_column(column)
    if may_name_key(column.name):
        return repeated or not (column.values[:_SAMPLE_ROWS] % 1 != 0).any()
    if first_rows is None or repeated:
        return repeated
    values = column.values[first_rows]
    if (values % 1 != 0).any() or (np.diff(values) != 0).sum() < len(values) / 10:
        return False
    return len(set(pairwise(values.tolist()))) <= min(3 * len(np.unique(values)), len(values) / 2)


def _names_sensors(column: Column) -> bool:
    return names_sensors(column.name, numbered=not column.is_text)


class _Rows:
    """The rows in order of time, and how they behave once keys part them into sensors."""

    def __init__(self, time_s: Floats, numbers: Sequence[Column]) -> None:
        self._order = np.argsort(time_s, kind="stable")
        self._numbers = numbers
        self.time_s = time_s[self._order]
        self.moments = np.cumsum(np.diff(self.time_s, prepend=self.time_s[0]) > 0)

    def groups(self, keys: Sequence[Key]) -> Integers:
        return groups_of(keys, len(self.time_s))[self._order]

    def pairs(self, keys: Sequence[Key]) -> tuple[Integers, Integers, Integers]:
        """Each row that its sensor follows with another, that other row, and the sensor."""
        groups = self.groups(keys)
        rows = np.argsort(groups.astype(np.min_scalar_type(groups.max())), kind="stable")  # by radix
        same = np.diff(groups[rows]) == 0
        return rows[:-1][same], rows[1:][same], groups[rows[1:][same]]

    def returns(self, keys: Sequence[Key]) -> bool:
        """False where one sensor only took over from another."""
        groups = self.groups(keys)
        return bool(np.count_nonzero(np.diff(groups)) > groups.max() + 1)

    def conflicts(self, keys: Sequence[Key]) -> int:
        """How many rows give another value for a time that their sensor already has."""
        before, after, _ = self.pairs(keys)
        tied = self.moments[before] == self.moments[after]
        before, after = self._order[before[tied]], self._order[after[tied]]
        differ = [np.abs(column.values[before] - column.values[after]) > 0 for column in self._numbers]
        return int(np.any(differ, axis=0).sum())

    def round_length(self, keys: Sequence[Key]) -> float:
        """The mean count of rows until a sensor's next: about how many sensors work at the same time."""
        before, after, _ = self.pairs(keys)
        return float((after - before).mean()) if len(before) > len(self.time_s) / 2 else 0.0

    def are_regular(self, keys: Sequence[Key]) -> bool:
        """Whether the sensors come in a fixed order, or each at a steady step that spans others' rows."""
        before, after, groups = self.pairs(keys)
        in_order, steady, spanning = [], [], []
        for rows in np.split(np.arange(len(groups)), np.flatnonzero(np.diff(groups)) + 1):
            counts, steps = after[rows] - before[rows], self.time_s[after[rows]] - self.time_s[before[rows]]
            spanning.append(np.median(counts) > 1)
            in_order.append((counts == np.median(counts)).mean() * spanning[-1])
            steady.append((np.abs(steps - np.median(steps)) < 0.3 * np.median(steps)).mean())
        is_text = all(key.column.is_text or may_name_key(key.column.name) for key in keys)
        on_schedule = is_text and np.mean(steady) > 0.7 and sum(spanning) >= len(spanning) - 1
        return bool(np.mean(in_order) > 0.8 or on_schedule)

    def share_of_turns(self, keys: Sequence[Key]) -> float:
        return float((np.diff(self.groups(keys)) != 0).mean())

    def come_in_bursts(self) -> bool:
        steps = np.diff(self.time_s)
        return bool((steps < 0.2 * steps.mean()).mean() > 0.45)

    def share_apart(self, keys: Sequence[Key]) -> float:
        """The share of the other columns in which the last key parts levels that the others leave mixed."""
        before, after, groups = self.pairs(keys)
        one, other, _ = self.pairs(keys[:-1])
        turns = self.groups(keys)[one] != self.groups(keys)[other]
        apart = []
        for column in self._numbers[:_SAMPLE_COLUMNS]:
            if all(column is not key.column for key in keys):
                values = column.values[self._order]
                changes = np.nan_to_num(np.abs(values[after] - values[before]))
                roughness = np.bincount(groups, changes) / np.bincount(groups).clip(1)
                jump = np.nan_to_num(np.abs(values[one] - values[other]))[turns].mean()
                apart.append((roughness > 0).sum() > 1 and jump > _APART * np.percentile(roughness, 75))
        return float(np.mean(apart)) if apart else 0.0


def _parting_conflicts(rows: _Rows, keys: list[Key], candidates: list[Key]) -> list[Key]:
    """The fewest candidates that leave each sensor one value at a time. The last is the first to go."""
    conflicts, count = rows.conflicts(keys), len(rows.time_s)
    if conflicts < max(2, _LEAST_CONFLICTS * count):
        return []
    # A measurement in whole numbers also differs between rows, but few times have each of its values.
    most_labels = 2 * count / (rows.moments[-1] + 1)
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
        if rows.conflicts([*keys, *others]) <= left + count / 100:
            chosen = others
    return chosen


def _takes_turns(rows: _Rows, keys: list[Key], key: Key) -> bool:
    """Whether ``key`` parts sensors that are read one after another. A fitting name needs less evidence."""
    trial, is_named = [*keys, key], may_name_key(key.column.name)
    length = rows.round_length(trial)
    if length < _LONGER_ROUND * max(rows.round_length(keys), 1):
        return False
    if not is_named and len(rows.time_s) < _FEWEST_READINGS * len(key.labels):
        return False
    if rows.are_regular(trial):
        return is_named or rows.come_in_bursts() or rows.share_apart(trial) > 0
    # Read by hand, sensors keep no order. They must then alternate, work at the same time, and lie apart.
    alternate = key.column.is_text and rows.share_of_turns(trial) > 0.4 and length > len(key.labels) / 2
    return (is_named or (alternate and not keys)) and rows.share_apart(trial) >= (0.2 if is_named else 0.5)


def _check_no_doubt(rows: _Rows, candidates: list[Key]) -> None:
    for key in candidates:
        name, count = key.column.name, len(key.labels)
        if _names_sensors(key.column):
            note(
                f"The {count} sensors of column {name!r} follow one another as one; --key-column parts them."
            )
        in_turn = key.column.is_text and rows.share_of_turns([key]) > 0.9 and count != _DAYS_IN_WEEK
        if in_turn and len(rows.time_s) >= _FEWEST_READINGS * count and rows.are_regular([key]):
            raise InputError(
                f"The values of column {name!r} take turns, so they may name sensors. "
                "Give --key-column with its name if they do, or with 'none'."
            )

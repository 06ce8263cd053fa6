"""What a file holds, whatever its format: sheets of columns, and evenly sampled series."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.errors import InputError
from spanpulse.guessing.headers import find_name
from spanpulse.notes import listed
from spanpulse.readers.texts import taken

_EXACT_IN_SINGLE = 2**24  # every whole number up to this


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers in a NumPy array, or text in an Arrow array. The name is empty where the file gives none.

    ``number`` is its place in the file, from 1. A signal's numbers may be in single precision.
    """

    name: str
    values: Any
    unit: str = ""
    number: int = 0

    @property
    def is_text(self) -> bool:
        return not isinstance(self.values, np.ndarray)


@dataclass(frozen=True, eq=False)
class Sheet:
    """Columns of equal length. ``preamble`` is the rows of text above them, or a binary file's attributes.

    ``decimal`` is the decimal mark of the cells, if they show one.
    """

    columns: Sequence[Column]
    preamble: Sequence[Sequence[str]] = ()
    source: str = ""
    decimal: str | None = None

    def __len__(self) -> int:
        return len(self.columns[0].values) if self.columns else 0

    @property
    def size(self) -> int:
        return len(self) * len(self.columns)

    @property
    def numbers(self) -> list[Column]:
        return [column for column in self.columns if not column.is_text]

    def without(self, columns: Container[Column]) -> Sheet:
        return replace(self, columns=[column for column in self.columns if column not in columns])

    def rows(self, which: Integers) -> Sheet:
        return replace(
            self,
            columns=[
                replace(c, values=taken(c.values, which) if c.is_text else c.values[which])
                for c in self.columns
            ],
        )

    def column(self, wanted: str) -> Column:
        """The column that the user means by a name, or by its number from 1."""
        names = distinct([column.name for column in self.columns])
        if name := find_name(wanted, names):
            return self.columns[names.index(name)]
        if found := [column for column in self.columns if str(column.number) == wanted]:
            return found[0]
        raise InputError(f"It has no column {wanted!r}; it has {listed(names)}.")


@dataclass(frozen=True, eq=False)
class Series:
    """Even samples of one channel, or one stretch of it. ``start_s`` is a Unix time only if ``dated``.

    A ``chosen`` series is never left out: the user made it a target, or Spanpulse wrote its record.
    ``owner`` is the file's name, where that stands before the channel's own. ``values`` may be in single
    precision.
    """

    name: str
    values: Floats
    rate_hz: float
    unit: str = ""
    start_s: float = 0.0
    dated: bool = False
    source: str = ""
    chosen: bool = False
    owner: str = ""

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def end_s(self) -> float:
        return self.start_s + self.size / self.rate_hz


Part = Sheet | Series


def numbered(sheet: Sheet) -> Sheet:
    """With each column's number, and in double precision those that could be times or counters."""
    columns = [replace(c, values=as_floats(c.values)) if _needs_double(c) else c for c in sheet.columns]
    return replace(sheet, columns=[replace(c, number=number) for number, c in enumerate(columns, 1)])


def _needs_double(column: Column) -> bool:
    """A signal goes up and down, and no part of a time does."""
    if column.is_text or column.values.dtype != np.float32:
        return False
    middle = column.values[len(column.values) // 2 :][:1000]
    return min(np.sum(middle[1:] > middle[:-1]), np.sum(middle[1:] < middle[:-1])) < 100


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with ``ch1``, ``ch2``… for empty ones and a number after each repeat."""
    taken: dict[str, None] = {}
    counts: Counter[str] = Counter()
    given = set(names)
    for position, name in enumerate(names, 1):
        base = unique = name or f"ch{position}"
        while unique in taken or (unique != name and unique in given):
            counts[base] += 1
            unique = f"{base}_{counts[base] + 1}"
        taken[unique] = None
    return list(taken)


def as_floats(array: np.ndarray) -> Floats:
    """A copy in double precision."""
    if array.dtype.kind not in "biuf":
        kind = "complex, as a spectrum is" if array.dtype.kind == "c" else f"of the type {array.dtype}"
        raise InputError(f"Samples must be real numbers, and these are {kind}.")
    with np.errstate(invalid="ignore", over="ignore"):
        return array.astype(np.float64, order="C")


def as_samples(array: np.ndarray) -> Floats:
    """In single precision if the file has no more than that, and with no copy where none is needed."""
    kind, is_single = array.dtype.kind, array.dtype.kind == "f" and array.itemsize <= 4
    if kind in "iu" and array.size:
        is_single = max(-int(array.min()), int(array.max())) <= _EXACT_IN_SINGLE
    if not is_single and array.dtype != np.float64:
        return as_floats(array)
    return np.require(array, np.float32 if is_single else np.float64, ["C", "A", "W"])

"""Numbers that loggers write in place of a reading."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.notes import listed, note
from spanpulse.readers.numbers import is_number, stated_number
from spanpulse.readers.parts import Column, Series, Sheet

_SENTINELS = {
    99.99, 999, 999.9, 999.99, 6999, 7999, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999, 9999999,
    327.67, 327.68, 655.35, 3276.7, 3276.8, 6553.5, 32767, 32768, 65535,
}  # fmt: skip
_NEGATIVE_SENTINELS = (-99, -99.9, -127, -273.15, -888, -8888)
_OVERFLOW = 1e30

ColumnOrSeries = TypeVar("ColumnOrSeries", Column, Series)


def without_guessed_marks(sheet: Sheet, missing: Sequence[str] | None) -> Sheet:
    """Blank overflows and, unless the user has named the marks, sentinels."""
    clean = without_sentinels if missing is None else _without_overflows
    columns, blanked = [], {}
    for column in sheet.columns:
        old, new = column.values, column.values if column.is_text else clean(column.values)
        if new is not old and len(marks := old[np.isfinite(old) & np.isnan(new)]):
            blanked[column.name] = marks
        columns.append(replace(column, values=new))
    if blanked:
        marks = np.concatenate(list(blanked.values()))
        note(
            f"In {listed(blanked)}, {len(marks)} values of {listed(map('{:g}'.format, np.unique(marks)))} "
            "count as missing. If they are readings, give --missing with the true marks, or with 'none'."
        )
    return replace(sheet, columns=columns)


def without_marks(part: ColumnOrSeries, missing: Sequence[str] | None) -> ColumnOrSeries:
    """Blank the marks that the user has named, also where single precision has rounded them."""
    for mark in filter(is_number, missing or ()) if isinstance(part.values, np.ndarray) else ():
        marked = np.isclose(part.values, stated_number(mark, "."), rtol=1e-7, atol=0)
        part = replace(part, values=np.where(marked, np.nan, part.values)) if marked.any() else part
    return part


def without_sentinels(values: Floats) -> Floats:
    """NaN for overflows, and for a logger's -9999 or the like where no true value comes near it."""
    ends = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if ends[0] <= -_OVERFLOW or ends[1] >= _OVERFLOW:
        return without_sentinels(_without_overflows(values))
    for end in filter(_is_sentinel, ends):
        rest = values[np.isfinite(values) & (values != end)]
        if _stands_apart(end, rest[~np.isin(np.abs(rest), list(_SENTINELS))]):
            return without_sentinels(np.where(values == end, np.nan, values))
    return values


def _without_overflows(values: Floats) -> Floats:
    overflows = np.abs(values) >= _OVERFLOW
    return np.where(overflows, np.nan, values) if overflows.any() else values


def _is_sentinel(value: float) -> bool:
    value = float(f"{value:.7g}")
    return abs(value) in _SENTINELS or value in _NEGATIVE_SENTINELS


def _stands_apart(mark: float, rest: Floats) -> bool:
    if not len(rest):
        return mark <= -999 or mark >= 6999
    distance = max(rest.min() - mark, mark - rest.max())
    whole_among_fractions = mark in (-999, -9999, -99999) and (rest % 1 != 0).mean() > 0.5
    return bool(distance > max(np.ptp(rest), abs(mark) / 4) or (whole_among_fractions and distance > 0))

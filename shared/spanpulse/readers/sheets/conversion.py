"""From columns of text to columns of numbers."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.guessing.headers import is_verdict
from spanpulse.notes import guessed, listed, note
from spanpulse.readers.numbers import PLAIN_NUMBER, is_no_value, is_number, readings_of, unit_beside
from spanpulse.readers.parts import Column, Sheet
from spanpulse.readers.texts import as_mask, as_numpy, cast_floats

_SHOWS_MARK = r"^[-+]?(0?%s\d+|\d{4,}%s\d+|\d+%s(\d{1,2}|\d{4,})|\d+%s\d+[eE][-+]?\d+|[\d%s]+[%s]\d{3}%s\d+)$"
_PREFIXES = {"n": 1e-9, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 1e-2, "": 1.0, "k": 1e3, "M": 1e6}


def with_numbers(sheet: Sheet, decimal: str | None, *, semicolons: bool = False) -> Sheet:
    """Turn the text columns that hold numbers into numbers, and trim the rest.

    One column's ``0,5`` settles another's ``1,234``. So do ``semicolons``, which go with a decimal comma.
    """
    shown = (
        {decimal} if decimal else {mark for c in sheet.columns for mark in _marks_shown(_sample(c.values))}
    )
    one_mark = next(iter(shown)) if len(shown) == 1 else None
    if not decimal:
        guessed("Decimal mark", one_mark or "by column", "--decimal")
    columns = []
    for column in sheet.columns:
        if (values := _all_at_once(column, shown)) is not None:
            columns.append(replace(column, values=values))
            continue
        column = replace(column, values=pc.utf8_trim(column.values, " \t\n\0\xa0"))
        if not _is_plainly_text(column):
            column = _cell_by_cell(column, decimal or _mark_of(column.values, shown, semicolons))
        columns.append(column)
    return replace(sheet, columns=columns, decimal=one_mark)


def _all_at_once(column: Column, shown: set[str]) -> Floats | None:
    if is_verdict(column.name):
        return None
    if shown == {","} and not _contains(column.values, "."):
        return cast_floats(pc.replace_substring(column.values, ",", "."))
    return None if "," in shown else cast_floats(column.values)


def _is_plainly_text(column: Column) -> bool:
    if is_verdict(column.name):  # Home Assistant, though, calls its values states.
        return not _marks_shown(_sample(column.values))
    words = {cell for cell in _sample(column.values).to_pylist() if not is_no_value(cell)}
    if not words or any(map(is_number, words)):
        return False
    return len(words) > 20 or not any(map(is_number, column.values.unique().tolist()))


def _mark_of(cells: pa.Array, in_sheet: set[str], semicolons: bool) -> str | None:
    """The decimal mark for cells such as 1,234: the column's, else the sheet's."""
    if not (marks := _marks_shown(_sample(cells)) or _marks_shown(cells) or in_sheet):
        return "." if not _contains(cells, ",") else "," if semicolons else None
    return next(iter(marks)) if len(marks) == 1 else None


def _cell_by_cell(column: Column, mark: str | None) -> Column:
    """Arrow reads the plain numbers, and each other spelling is read once."""
    name, cells = column.name, column.values
    is_plain = pc.match_substring_regex(cells, PLAIN_NUMBER % f"[{mark}]?" if mark else r"^\d+$")
    plain, others = cells.filter(is_plain), cells.filter(pc.invert(is_plain)).dictionary_encode()
    readings = {cell: readings_of(cell) for cell in others.dictionary.to_pylist()}
    unread = [cell for cell, found in readings.items() if not found and not is_no_value(cell)]
    units = [unit_beside(cell) for cell in readings]
    if unread and len(unread) > pc.count_distinct(plain).as_py() + sum(map(bool, readings.values())):
        return column
    if (unread or len(set(units) - {""}) > 1) and _are_labels(cells):
        return column
    unit, factors = _one_unit(units, name)
    if unit == "K" and len(plain):
        raise InputError(f"In column {name!r}, K may stand for thousands; export the values unformatted.")
    if unread:
        note(f"In column {name!r}, these are not numbers and count as missing: {listed(unread)}.")
    values, rows = np.empty(len(cells)), as_mask(is_plain)
    values[rows] = cast_floats(pc.replace_substring(plain, ",", "."))
    chosen = np.array([_choose(cell, found, mark, name) for cell, found in readings.items()])
    values[~rows] = (chosen * factors)[as_numpy(others.indices)]
    overrules_header = (factors != 1).any() or _bases(unit) & _bases(column.unit)
    return replace(column, values=values, unit=unit if overrules_header else column.unit or unit)


def _bases(unit: str) -> set[str]:
    """What the unit may be without its prefix."""
    return {unit.removeprefix(prefix) for prefix in _PREFIXES} - {""}


def _are_labels(cells: pa.Array) -> bool:
    """Whether cells such as 1, 2 and 2b name things: each comes about as often, or one word nearly always."""
    texts, counts = (field.to_pylist() for field in pc.value_counts(cells).flatten())
    usual = texts[counts.index(max(counts))]
    if len(texts) == 2 and not (is_number(usual) or is_no_value(usual)):
        return True
    return 3 <= max(counts) <= 4 * min(counts) and not (_contains(cells, ".") or _contains(cells, ","))


def _choose(cell: str, readings: dict[str, float], mark: str | None, column: str) -> float:
    if len(set(readings.values())) < 2:
        return next(iter(readings.values()), math.nan)
    if mark is None:
        raise InputError(
            f"{cell!r} in column {column!r} could be {readings['.']:g} or {readings[',']:g}; "
            "give the decimal mark with --decimal."
        )
    return readings[mark]


def _one_unit(units: Sequence[str], column: str) -> tuple[str, Floats]:
    """The unit of cells that differ only in its prefix, as Grafana writes them, and a factor for each."""
    if len(different := set(units) - {""}) < 2:
        return "".join(different), np.ones(len(units))
    shortest = min(sorted(different), key=len)
    base = shortest if all(unit.endswith(shortest) for unit in different) else shortest[1:]
    scales = {unit: _PREFIXES.get(unit.removesuffix(base), math.nan) for unit in different}
    if not base or any(map(math.isnan, scales.values())):
        raise InputError(f"Column {column!r} mixes the units {listed(sorted(different))}; use one.")
    return shortest, np.array([scales[unit or shortest] / scales[shortest] for unit in units])


def _marks_shown(cells: pa.Array) -> set[str]:
    """The decimal marks of the cells that can be read in only one way."""
    cells = pc.utf8_trim_whitespace(cells)
    patterns = {
        mark: _SHOWS_MARK % (*[f"[{mark}]"] * 4, other, other, f"[{mark}]") for mark, other in (".,", ",.")
    }
    return {mark for mark, form in patterns.items() if pc.any(pc.match_substring_regex(cells, form)).as_py()}


def _contains(cells: pa.Array, text: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, text)).as_py())


def _sample(cells: pa.Array) -> pa.Array:
    if len(cells) <= 400:
        return cells
    return pa.concat_arrays([cells.slice(first, 100) for first in range(0, len(cells), len(cells) // 3 - 1)])

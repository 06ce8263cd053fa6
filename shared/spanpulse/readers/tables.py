"""Reading a table: a time column, and a column for each channel."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from spanpulse.arrays import Floats, Texts
from spanpulse.columns import FAULT, STATE, is_frequency
from spanpulse.errors import InputError
from spanpulse.readers.limits import MAX_VALUES, check_limit
from spanpulse.readers.messages import listed, naming, note
from spanpulse.readers.numbers import without_sentinels
from spanpulse.readers.numeric_times import counts_rows
from spanpulse.readers.options import ReadingOptions
from spanpulse.readers.parts import Column, Part, Series, Sheet, as_numpy, distinct
from spanpulse.readers.source import Paths, as_files, read_parts
from spanpulse.readers.stacked import by_sensor, side_by_side
from spanpulse.readers.timeline import LAST_TIME_S, Timeline, split_time
from spanpulse.readers.vocabulary import (
    find_name,
    is_verdict,
    may_name_counter,
    may_name_time,
    names_time,
    tidy,
)
from spanpulse.sidecar import read_sidecar
from spanpulse.table import Table
from spanpulse.times import DAY_S, readable

_MOST_CONFLICTS = 0.2


class _NoTimeError(InputError):
    pass


def read_table(path: Paths, options: ReadingOptions | None = None, **changes: Any) -> Table:
    """Read a table, or several as one, in order of time and without repeated rows.

    Any field of ``ReadingOptions``, such as ``timezone``, may be given as a keyword.
    """
    options = ReadingOptions.of(options, changes)
    tables = []
    for file in as_files(path):
        with naming(file):
            table = table_of(read_parts(file, options), options)
        tables.append((file.stem, table.described(read_sidecar(file))))
    return _merged(_named_apart(tables)) if len(tables) > 1 else tables[0][1]


def read_columns(path: str | PathLike[str], *, decimal: str | None = None) -> dict[str, Floats | Texts]:
    """Read a table that need have no time, such as a list of sensors. Rows keep the file's order."""
    with naming(path):
        sheets = [
            part
            for part in read_parts(Path(path), ReadingOptions(decimal=decimal))
            if isinstance(part, Sheet)
        ]
        if not sheets:
            raise InputError("It holds raw samples, not a table.")
    columns = max(sheets, key=lambda sheet: sheet.size).columns
    names = distinct([column.name for column in columns])
    return {name: _values(column) for name, column in zip(names, columns, strict=True)}


def respell(table: Table, names: Iterable[str]) -> Table:
    """The table with these names for columns that differ from them only in case, punctuation or a unit."""
    names = list(names)
    free = [name for name in table.numbers if name not in names]
    new = {old: name for name in names if name not in table.numbers and (old := find_name(name, free))}
    new |= {old + FAULT: name + FAULT for old, name in new.items()}
    return Table(
        table.time_s, _renamed(table.numbers, new), _renamed(table.texts, new), _renamed(table.units, new)
    )


def table_of(parts: Sequence[Part], options: ReadingOptions) -> Table:
    """One table from the parts that have times, be they a sheet for each year or one for each sensor."""
    tables: list[tuple[str, Table]] = []
    untimed: list[InputError] = []
    for part in parts:
        try:
            with naming(part.source if len(parts) > 1 else ""):
                tables.append((part.source, _merged(_tables_in(part, options))))
        except _NoTimeError as error:
            untimed.append(error)
    if not tables:
        raise untimed[0]
    if len(tables) > 1 and untimed:
        note(f"Left out what has no times. {untimed[0]}")
    return _merged(_named_apart(tables)) if len(tables) > 1 else tables[0][1]


def _tables_in(part: Part, options: ReadingOptions) -> list[Table]:
    if isinstance(part, Series):
        time_s = part.start_s + np.arange(part.size) / part.rate_hz
        return [_table(time_s, [Column(part.name, part.values, part.unit)])]
    tables = []
    for block in side_by_side(part):
        timeline, sheet = split_time(block, options)
        time_s = _seconds(timeline or _row_count(block))
        if all(column.is_text for column in sheet.columns) and not any(
            is_verdict(c.name) for c in sheet.columns
        ):
            raise _NoTimeError("It has no column of numbers besides the time.")
        tables += [_table(times, group.columns) for times, group in by_sensor(time_s, sheet)]
    return tables


def _row_count(sheet: Sheet) -> Timeline:
    first = sheet.columns[0]
    if first.name and not first.is_text and may_name_counter(first.name) and counts_rows(first.values):
        return Timeline(first.values, [first], dated=False, unit_known=False)
    for column in sheet.columns:
        if column.is_text and names_time(column.name):
            raise InputError(
                f"Column {column.name!r} holds {listed(column.values[:2].to_pylist())}, which are no times; "
                "write them as 2024-03-01T12:00:00Z."
            )
    names = listed(distinct([column.name for column in sheet.columns]))
    raise _NoTimeError(
        f"It has no time column; its columns are {names}. Add one named 'time', with dates such as "
        "2024-03-01T12:00:00Z or, if you know only the step, one such as 'time [min]' with 0, 10, 20."
    )


def _seconds(timeline: Timeline) -> Floats:
    if timeline.dated:
        return timeline.time_s
    name, time_s = timeline.columns[0].name, timeline.time_s
    if not (may_name_time(name) or may_name_counter(name)):
        raise _NoTimeError(f"It has no time column. If {name!r} is one, call it 'time'.")
    in_days = not timeline.unit_known and counts_rows(np.unique(time_s))
    if not np.abs(time_s).max() * (DAY_S if in_days else 1) < LAST_TIME_S:
        raise InputError(f"Column {name!r} is not a date; name its unit in the header, as in 'time [ms]'.")
    unit = "days " if in_days else "" if timeline.unit_known else "seconds "
    advice = "" if timeline.unit_known else " For another unit, name it in the header, as in 'time [h]'."
    note(f"Column {name!r} has no dates, so it is taken to count {unit}from 1970-01-01.{advice}")
    return time_s * DAY_S if in_days else time_s


def _table(time_s: Floats, columns: Sequence[Column]) -> Table:
    order = np.argsort(time_s, kind="stable")
    named = dict(zip(distinct([_our_spelling(column.name) for column in columns]), columns, strict=True))
    return Table(
        time_s[order],
        {name: _measured(column)[order] for name, column in named.items() if not column.is_text},
        {name: _values(column)[order] for name, column in named.items() if column.is_text},
        {name: column.unit for name, column in named.items() if column.unit},
    )


def _measured(column: Column) -> Floats:
    """Programs write 0 or -1 for a mode that they did not find. A change of frequency may truly be 0."""
    values = column.values
    marked, rest = values <= 0, values[values > 0]
    named = is_frequency(column.name, column.unit) and column.unit.lower() in ("", "hz")
    if not (named and len(np.unique(values[marked])) == 1 and len(np.unique(rest)) > 2):
        return values
    if np.percentile(rest, 5) < np.percentile(rest, 95) / 2:
        return values
    note(f"In column {column.name!r}, {values[marked][0]:g} is no frequency and counts as missing.")
    return np.where(marked, np.nan, values)


def _our_spelling(name: str) -> str:
    return re.sub(f"(?i)^{STATE}$|{FAULT}$", lambda match: match[0].lower(), name)


def _values(column: Column) -> np.ndarray:
    if not column.is_text:
        return without_sentinels(column.values)
    encoded = column.values.dictionary_encode()
    texts = [re.sub(r"^'(?='*[-=+@\t\r])", "", text) for text in encoded.dictionary.to_pylist()]
    texts = [tidy(text).lower() if is_verdict(column.name) else text for text in texts]
    return np.array(texts, object)[as_numpy(encoded.indices)]


def _named_apart(tables: Sequence[tuple[str, Table]]) -> list[Table]:
    """A column that two sheets give for the same period takes its sheet's name."""
    clashing = {
        name
        for index, (source, table) in enumerate(tables)
        for other_source, other in tables[:index]
        if source != other_source and _overlap(table, other)
        for name in table.numbers.keys() & other.numbers.keys()
    }
    apart = []
    for source, table in tables:
        new = {name: f"{source}_{name}" for name in clashing}
        apart.append(replace(table, numbers=_renamed(table.numbers, new), units=_renamed(table.units, new)))
    return apart


def _renamed(mapping: Mapping[str, Any], new: Mapping[str, str]) -> dict[str, Any]:
    return {new.get(name, name): value for name, value in mapping.items()}


def _overlap(one: Table, other: Table) -> bool:
    inside = (one.time_s >= other.time_s[0]) & (one.time_s <= other.time_s[-1])
    return inside.sum() > min(len(one), len(other)) / 2


def _merged(tables: Sequence[Table]) -> Table:
    """One row for each time, unless rows of one time disagree: then all of those stay."""
    time_s = np.concatenate([table.time_s for table in tables])
    if len(tables) == 1 and (np.diff(time_s) > 0).all():
        return tables[0]
    times, first, slots = np.unique(time_s, return_index=True, return_inverse=True)
    names = dict.fromkeys(name for table in tables for name in table.numbers)
    check_limit(len(times) * len(names), MAX_VALUES, "values, gaps included")
    numbers, conflicts = {}, np.zeros(len(times), bool)
    for name in names:
        values = np.concatenate([table.column_or_nan(name) for table in tables])
        low, high = np.full((2, len(times)), np.nan)
        np.fmin.at(low, slots, values)
        np.fmax.at(high, slots, values)
        numbers[name] = low
        conflicts |= high > low
    texts = {}
    for name in dict.fromkeys(name for table in tables for name in table.texts):
        words = np.concatenate([table.text(name) for table in tables])
        texts[name] = words[first]
        texts[name][slots[words != ""]] = words[words != ""]
    units = {name: unit for table in tables for name, unit in table.units.items()}
    merged = Table(times, numbers, texts, units)
    return _with_conflicts(merged, conflicts, tables) if conflicts.any() else merged


def _with_conflicts(merged: Table, conflicts: np.ndarray, tables: Sequence[Table]) -> Table:
    times = merged.time_s[conflicts]
    message = f"At {len(times)} of {len(merged)} times, the first being {readable(times[0])}, rows disagree"
    disputed = [table.rows(np.isin(table.time_s, times)) for table in tables]
    if sum(map(len, disputed)) > max(6, _MOST_CONFLICTS * sum(map(len, tables))):
        raise InputError(f"{message}. Give each row its full time, and each sensor a column of its own.")
    note(f"{message}; all are kept. If the clock went back an hour then, give --timezone.")
    parts = [merged.rows(~conflicts), *disputed]
    time_s = np.concatenate([part.time_s for part in parts])
    numbers = {name: np.concatenate([part.column_or_nan(name) for part in parts]) for name in merged.numbers}
    rows = np.nan_to_num(np.column_stack([time_s, *numbers.values()]), nan=np.inf)
    kept = np.sort(np.unique(rows, axis=0, return_index=True)[1])
    kept = kept[np.argsort(time_s[kept], kind="stable")]
    texts = {name: np.concatenate([part.text(name) for part in parts])[kept] for name in merged.texts}
    return Table(time_s[kept], {name: values[kept] for name, values in numbers.items()}, texts, merged.units)

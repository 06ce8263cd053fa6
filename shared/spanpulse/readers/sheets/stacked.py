"""Sheets that stack several things: sensors in the rows, or blocks with a clock each in the columns."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.errors import InputError
from spanpulse.guessing.headers import may_name_key, names_time, names_unit, names_value, tidy_unit, words
from spanpulse.notes import guessed, listed, note
from spanpulse.readers.parts import Column, Sheet
from spanpulse.readers.sheets.keys import Key, find_keys, groups_of
from spanpulse.reading_options import ReadingOptions
from spanpulse.size_limits import MAX_CHANNELS, check_limit

_TAGS = re.compile(r"\w[^,=]*=[^,=]*(,[^,=]+=[^,=]*)*")


def side_by_side(sheet: Sheet, options: ReadingOptions) -> list[Sheet]:
    """Split ``time 1, a, time 2, b``, where each channel or group has a time column of its own."""
    clocks = [index for index, column in enumerate(sheet.columns) if _names_clock(column.name)]
    if options.time_column is not None or len(clocks) < 2:
        return [sheet]
    ends = [*clocks[1:], len(sheet.columns)]
    alike = len({tuple(words(sheet.columns[index].name)) for index in clocks}) == 1
    if not alike or min(np.subtract(ends, clocks)) < 2:
        return [sheet]
    labels = [column for column in sheet.columns[: clocks[0]] if column.is_text]
    later = ([*labels, *sheet.columns[start:end]] for start, end in zip(clocks[1:], ends[1:], strict=True))
    return [replace(sheet, columns=columns) for columns in (sheet.columns[: ends[0]], *later)]


def without_influx_bookkeeping(sheet: Sheet) -> Sheet:
    """InfluxDB 2 numbers the series of an export, and repeats the query's name and range in each row."""
    own = [c for c in sheet.columns if c.name.lower() in ("result", "table", "_start", "_stop")]
    return sheet.without(own) if {"result", "table"} <= {column.name.lower() for column in own} else sheet


def keys_of(time_s: Floats, sheet: Sheet, options: ReadingOptions, *, any_numbers: bool) -> list[Key]:
    if options.key_column is not None:
        return [Key.of(sheet.column(name)) for name in options.key_column]
    keys = find_keys(time_s, sheet.columns, any_numbers=any_numbers)
    guessed("Key column", listed(key.column.name for key in keys) or "none", "--key-column")
    return keys


def by_sensor(time_s: Floats, sheet: Sheet, keys: Sequence[Key]) -> list[tuple[Floats, Sheet]]:
    """Split ``time, sensor, value`` into a sheet for each sensor, with the sensor in its columns' names."""
    check_limit(max((len(key.labels) for key in keys), default=0), MAX_CHANNELS, "sensors or more")
    groups = groups_of(keys, len(sheet))
    values, sensors = _measurements(sheet, keys, groups), _sensor_names(sheet, keys, groups)
    unit = next((Key.of(c) for c in sheet.columns if c.is_text and names_unit(c.name)), None)
    units = {column: unit for column in values if len(values) == 1 or names_value(column.name)}
    if not keys:  # Only a bare ``value`` takes the name of InfluxDB's field.
        field = {column: sensors[0] for column in values if names_value(column.name)}
        named = [_of_sensor(c, field.get(c, ""), units.get(c), slice(None)) for c in values]
        return [(time_s, replace(sheet, columns=[*named, *(c for c in sheet.columns if c.is_text)]))]
    shared = [column for column in values if _is_shared(column, time_s)] if len(values) > 1 else []
    sheets = [(time_s, replace(sheet, columns=shared))] if 0 < len(shared) < len(values) else []
    values = [column for column in values if not (sheets and column in shared)]
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    for sensor, rows in zip(sensors, members, strict=True):
        columns = [_of_sensor(column, sensor, units.get(column), rows) for column in values]
        if columns := [column for column in columns if np.isfinite(column.values).any()]:
            sheets.append((time_s[rows], replace(sheet, columns=columns)))
    if not sheets:
        raise InputError("It has no values besides its times and keys.")
    return sheets


def _measurements(sheet: Sheet, keys: Sequence[Key], groups: Integers) -> list[Column]:
    """The columns of numbers, less those that only describe a sensor, as its number and its height do."""
    numbers = sheet.without([key.column for key in keys]).numbers
    suspects = [c for c in numbers if (keys and len(sheet) > 3 * groups.max()) or may_name_key(c.name)]
    fixed = [c for c in suspects if _is_fixed(c.values, groups) and not names_value(c.name)]
    if not 0 < len(fixed) < len(numbers):
        return numbers
    note(f"Left out {listed(column.name for column in fixed)}, which never change for a sensor.")
    return [column for column in numbers if column not in fixed]


def _is_fixed(values: np.ndarray, groups: Integers) -> bool:
    one_each = np.empty(groups.max() + 1, values.dtype)
    one_each[groups] = values
    return bool((one_each[groups] == values).all())


def _sensor_names(sheet: Sheet, keys: Sequence[Key], groups: Integers) -> list[str]:
    """From the keys, and from other columns that say what each sensor is, as InfluxDB's field does."""
    given = {key.column: key for key in keys}
    field = "name" if any(column.name.lower() == "tags" for column in sheet.columns) else "_field"
    some_row = np.empty(groups.max() + 1, np.intp)
    some_row[groups] = np.arange(len(groups))
    parts = []
    for column in sorted(sheet.columns, key=lambda column: column.name.lower() != field):
        is_field = column.name.lower() == field
        if column in given or (column.is_text and (is_field or (keys and may_name_key(column.name)))):
            key = given.get(column) or Key.of(column)
            if (len(key.labels) > 1 or is_field or column in given) and _is_fixed(key.codes, groups):
                parts.append(np.array(_without_common_tags(key.labels))[key.codes[some_row]])
    return [" ".join(filter(None, labels)) for labels in zip(*parts, strict=True)] or [""]


def _without_common_tags(labels: Sequence[str]) -> Sequence[str]:
    """InfluxDB's ``pier=1,site=a`` and ``pier=2,site=a`` give ``pier 1`` and ``pier 2``."""
    if not all(_TAGS.fullmatch(label) for label in labels if label):
        return labels
    tags = [label.split(",") for label in labels]
    common = set(tags[0]).intersection(*tags)
    return [" ".join(tag.replace("=", " ").strip() for tag in own if tag not in common) for own in tags]


def _of_sensor(column: Column, sensor: str, unit: Key | None, rows: Integers | slice) -> Column:
    is_value = names_value(column.name)
    name = sensor if sensor and is_value else "_".join(filter(None, [sensor, column.name]))
    labels = [unit.labels[code] for code in np.unique(unit.codes[rows])] if unit else []
    if len(units := {tidy_unit(label) for label in labels} - {""}) > 1:
        raise InputError(f"The channel {name!r} comes in the units {listed(sorted(units))}; use one.")
    return Column(name, column.values[rows], column.unit or "".join(units))


def _is_shared(column: Column, time_s: Floats) -> bool:
    """Whether the rows of each time repeat one value, as the rows of modes do the temperature."""
    order = np.argsort(time_s, kind="stable")
    steps = np.diff(column.values[order])[np.diff(time_s[order]) == 0]
    return np.isfinite(steps).sum() > len(time_s) / 10 and not np.nan_to_num(steps).any()


def _names_clock(name: str) -> bool:
    return names_time(name) or (words(name) == ["t"] and name.islower())

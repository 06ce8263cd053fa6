"""Reading a table: a time column, and a column for each channel."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from spanpulse.arrays import Floats, Texts, is_frame
from spanpulse.channels import Role
from spanpulse.columns import FAULT, STATE
from spanpulse.errors import InputError
from spanpulse.guessing import guess_channel
from spanpulse.guessing.headers import (
    find_name,
    is_verdict,
    may_name_counter,
    may_name_time,
    names_time,
    tidy,
)
from spanpulse.notes import first_and_more, listed, naming, note
from spanpulse.readers.merging import Block, in_shared_rows, merged, named_apart
from spanpulse.readers.missing_values import without_guessed_marks, without_marks, without_sentinels
from spanpulse.readers.parts import Column, Part, Series, Sheet, as_floats, distinct
from spanpulse.readers.sheets.stacked import by_sensor, keys_of, side_by_side, without_influx_bookkeeping
from spanpulse.readers.source import Paths, as_files, read_parts
from spanpulse.readers.texts import as_numpy
from spanpulse.readers.timing.numeric_times import counts_rows
from spanpulse.readers.timing.timeline import LAST_TIME_S, Timeline, split_time, unreadable_time
from spanpulse.readers.timing.zones import start_of
from spanpulse.reading_options import ReadingOptions
from spanpulse.sidecar import read_attrs, read_sidecar
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S

if TYPE_CHECKING:
    from spanpulse.settings.channels import ChannelSettings

_LONGEST_BRIDGED_S = 6 * HOUR_S


class NoTimeError(InputError):
    pass


def read_table(path: Paths, options: ReadingOptions | None = None, **changes: Any) -> Table:
    """Read a table, or several as one, in order of time and without repeated rows.

    Any field of ``ReadingOptions``, such as ``timezone``, may be given as a keyword. In a DataFrame, no
    value is taken for a mark unless ``missing`` names it.
    """
    options = ReadingOptions.of(options, changes)
    if is_frame(path):
        from spanpulse.readers.sheets.frames import sheet_of_frame

        options = replace(options, missing=options.missing or ())
        return table_of(blocks_of([sheet_of_frame(path, options)], options), options, read_attrs(path))
    files = as_files(path)
    blocks, names = [], []
    for file in files:
        with naming(file):
            own = blocks_of(read_parts(file, options), options)
        blocks += _among_others(own, file) if len(files) > 1 else own
        names.append({name for block in own for name in block.numbers})
    with naming(first_and_more(files)):
        table = table_of(blocks, options, [stated for file in files for stated in read_sidecar(file)])
    return _with_drivers_filled(table, set.intersection(*names)) if len(files) > 1 else table


def read_columns(path: str | PathLike[str], *, decimal: str | None = None) -> dict[str, Floats | Texts]:
    """Read a table that need have no time, such as a list of sensors. Rows keep the file's order."""
    with naming(path):
        parts = read_parts(Path(path), ReadingOptions(decimal=decimal))
        sheets = [part for part in parts if isinstance(part, Sheet)]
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
    numbers = {new.get(name, name): values for name, values in table.numbers.items()}
    texts = {new.get(name, name): values for name, values in table.texts.items()}
    channels = [replace(channel, name=new.get(name, name)) for name, channel in table.channels.items()]
    return Table(table.time_s, numbers, texts, channels={channel.name: channel for channel in channels})


def blocks_of(parts: Sequence[Part], options: ReadingOptions) -> list[Block]:
    """The rows of the parts that have times, be they a sheet for each year or one for each sensor."""
    blocks: list[Block] = []
    untimed: list[InputError] = []
    for part in parts:
        try:
            with naming(part.source if len(parts) > 1 else ""):
                blocks += _blocks_in(part, options)
        except NoTimeError as error:
            untimed.append(error)
    if not blocks:
        raise untimed[0]
    if untimed:
        note(f"Left out what has no times. {untimed[0]}")
    return blocks


def table_of(
    blocks: Sequence[Block], options: ReadingOptions, stated: Sequence["ChannelSettings"] = ()
) -> Table:
    """The options overrule what is ``stated`` beside the files."""
    whole = merged(in_shared_rows(named_apart(blocks), options.same_row_s))
    table = Table(whole.time_s, whole.numbers, whole.texts, whole.units)
    stated = [*stated, *options.channel_settings(list(table.numbers))]
    return table.described(stated) if stated else table


def values_at(wanted_s: Floats, time_s: Floats, values: Floats) -> Floats:
    """A daily value holds for its day; others are interpolated, but not across a gap or past the ends."""
    time_s, values = time_s[np.isfinite(values)], values[np.isfinite(values)]
    if not len(values):
        return np.full(len(wanted_s), np.nan)
    step_s = float(np.median(np.diff(time_s))) if len(time_s) > 1 else 0.0
    before = (np.searchsorted(time_s, wanted_s, "right") - 1).clip(0)
    after = np.searchsorted(time_s, wanted_s).clip(max=len(time_s) - 1)
    if step_s == DAY_S:
        since_s = wanted_s - time_s[before]
        held = (since_s >= 0) & (since_s < DAY_S + HOUR_S * (after > before))
        return np.where(held, values[before], np.nan)
    bridged = time_s[after] - time_s[before] <= max(_LONGEST_BRIDGED_S, 1.5 * step_s)
    return np.where(bridged, np.interp(wanted_s, time_s, values, np.nan, np.nan), np.nan)


def _among_others(blocks: list[Block], file: Path) -> list[Block]:
    roles = Counter(guess_channel(name, b.units.get(name, "")).role for b in blocks for name in b.numbers)
    is_weather, owner = roles[Role.DRIVER] > 2 * roles[Role.TARGET], file.with_suffix("").as_posix()
    return [replace(b, source=f"{owner} {b.source}".strip(), keeps_times=is_weather) for b in blocks]


def _with_drivers_filled(table: Table, in_every_file: set[str]) -> Table:
    """One logger's drivers at another's times. Their own rows stay only between readings days apart."""
    drivers = [name for name in table.named(Role.DRIVER) if name not in in_every_file]
    judged = np.flatnonzero(np.isfinite(table.matrix(table.named(Role.TARGET))).any(axis=1))
    if not (drivers and len(judged)):
        return table
    filled = {name: values_at(table.time_s, table.time_s, table.numbers[name]) for name in drivers}
    if absent := [name for name in drivers if np.isnan(filled[name][judged]).all()]:
        note(f"{listed(absent)} share no time with the other tables.")
    is_sparse = len(judged) > 1 and np.median(np.diff(table.time_s[judged])) > DAY_S
    return table.with_numbers(filled).rows(slice(judged[-1] + 1) if is_sparse else judged)


def _blocks_in(part: Part, options: ReadingOptions) -> list[Block]:
    if isinstance(part, Series):
        column = without_marks(Column(part.name, as_floats(part.values), part.unit), options.missing)
        sheet = without_guessed_marks(Sheet([column], source=part.source), options.missing)
        return [_block(part.start_s + np.arange(part.size) / part.rate_hz, sheet, options)]
    blocks = []
    columns = [c if c.is_text else replace(c, values=np.asarray(c.values, float)) for c in part.columns]
    for side in side_by_side(replace(part, columns=columns), options):
        timeline, sheet = split_time(side, options)
        time_s = _seconds(timeline or _row_count(side), sheet, options)
        if not (sheet.numbers or any(is_verdict(column.name) for column in sheet.columns)):
            raise NoTimeError("It has no column of numbers besides the time.")
        sheet = without_influx_bookkeeping(sheet)
        keys = keys_of(time_s, sheet, options, any_numbers=True)
        for times, own in by_sensor(time_s, sheet, keys):
            own = without_guessed_marks(own, options.missing) if keys else own
            blocks.append(_block(times, own, options))
    return blocks


def _row_count(sheet: Sheet) -> Timeline:
    first = sheet.columns[0]
    if first.name and not first.is_text and may_name_counter(first.name) and counts_rows(first.values):
        return Timeline(first.values, [first], dated=False, unit_known=False)
    for column in sheet.columns:
        if column.is_text and names_time(column.name):
            raise unreadable_time(column)
    names = listed(distinct([column.name for column in sheet.columns]))
    raise NoTimeError(
        f"It has no time column; its columns are {names}. Give --time-column, or add one with dates "
        "such as 2024-03-01T12:00:00Z or, if you know only the step, one such as 'time [min]' with 0, 10, 20."
    )


def _seconds(timeline: Timeline, sheet: Sheet, options: ReadingOptions) -> Floats:
    if timeline.dated:
        return timeline.time_s
    name, time_s = timeline.columns[0].name, timeline.time_s
    if not (options.time_column or options.time_format or may_name_time(name) or may_name_counter(name)):
        raise NoTimeError(f"It has no time column. If {name!r} is one, give --time-column.")
    if timeline.unit_known and (start_s := start_of(sheet.preamble, options)) is not None:
        return start_s + time_s - time_s.min()
    in_days = not timeline.unit_known and counts_rows(np.unique(time_s))
    if not np.abs(time_s).max() * (DAY_S if in_days else 1) < LAST_TIME_S:
        raise InputError(f"Column {name!r} is not a date; give its unit, as in --time-format ms.")
    unit = "days " if in_days else "" if timeline.unit_known else "seconds "
    advice = "" if timeline.unit_known else " For another unit, give one such as --time-format h."
    note(f"Column {name!r} has no dates, so it is taken to count {unit}from 1970-01-01.{advice}")
    return time_s * DAY_S if in_days else time_s


def _block(time_s: Floats, sheet: Sheet, options: ReadingOptions) -> Block:
    order = slice(None) if (np.diff(time_s) >= 0).all() else np.argsort(time_s, kind="stable")
    named = dict(zip(distinct([_our_spelling(c.name) for c in sheet.columns]), sheet.columns, strict=True))
    numbers = {name: column for name, column in named.items() if not column.is_text}
    return Block(
        time_s[order],
        {name: (_measured(c) if options.missing is None else c.values)[order] for name, c in numbers.items()},
        {name: _values(column)[order] for name, column in named.items() if column.is_text},
        {name: column.unit for name, column in numbers.items() if column.unit},
        sheet.source,
    )


def _measured(column: Column) -> Floats:
    """Programs write 0 or -1 for a mode that they did not find. A change of frequency may truly be 0."""
    values = column.values
    if not (guess_channel(column.name, column.unit).is_frequency and column.unit.lower() in ("", "hz")):
        return values
    marked, rest = values <= 0, values[values > 0]
    is_one_mark = len(np.unique(values[marked])) == 1 and len(np.unique(rest)) > 2
    if not is_one_mark or np.percentile(rest, 5) < np.percentile(rest, 95) / 2:
        return values
    note(f"In {column.name!r}, {values[marked][0]:g} is no frequency and counts as missing; see --missing.")
    return np.where(marked, np.nan, values)


def _our_spelling(name: str) -> str:
    return re.sub(f"(?i)^{STATE}$|{FAULT}$", lambda match: match[0].lower(), name)


def _values(column: Column) -> np.ndarray:
    if not column.is_text:
        return without_sentinels(as_floats(column.values))
    encoded = column.values.dictionary_encode()
    texts = [re.sub(r"^'(?='*[-=+@\t\r])", "", text) for text in encoded.dictionary.to_pylist()]
    texts = [tidy(text).lower() if is_verdict(column.name) else text for text in texts]
    return np.array(texts, object)[as_numpy(encoded.indices)]

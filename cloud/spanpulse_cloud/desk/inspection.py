"""An account of how files are read, as ``spanpulse inspect --json`` prints it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.channels import Channel
from spanpulse.errors import InputError
from spanpulse.guessing import guess_channel, overruled
from spanpulse.notes import ReadingLog, accounted
from spanpulse.readers import SLOWEST_VIBRATION_HZ, read_runs, read_table
from spanpulse.reading_options import ReadingOptions
from spanpulse.record import Record
from spanpulse.table import Table
from spanpulse.times import iso

Document = dict[str, Any]


def inspect_files(
    files: Sequence[Path], options: ReadingOptions, channels: Sequence[str] | None, read_as: str | None
) -> Document:
    """Files that cannot be read give a ``refusal``, beside the guesses that led to it."""
    if read_as not in (None, "table", "record"):
        raise InputError(f"--as takes 'table' or 'record', not {read_as!r}.")

    def as_table() -> Document:
        return _attempt("table", lambda: _of_table(read_table(files, options)))

    if read_as == "table":
        return as_table()
    record = _attempt("record", lambda: _of_runs(read_runs(files, options, channels=channels), options))
    if read_as or options.rate_hz or channels or record.get("rate_hz", 0) >= SLOWEST_VIBRATION_HZ:
        return record
    table = as_table()
    if "refusal" in table and "refusal" not in record:
        return record
    is_undated = "refusal" in table or table["start"].startswith("1970")
    if is_undated and "--rate" in record.get("refusal", ""):
        table["notes"].append(f"If it is a record of vibration: {record['refusal']}")
    return table


def _attempt(kind: str, read: Callable[[], Document]) -> Document:
    account = ReadingLog()
    try:
        with accounted(account):
            found = read()
    except InputError as error:
        found = {"refusal": str(error)}
    guesses = [asdict(guess) for guess in dict.fromkeys(account.guesses)]
    return {"kind": kind, **found, "guesses": guesses, "notes": list(dict.fromkeys(account.notes))}


def _of_table(table: Table) -> Document:
    steps_s = np.diff(table.time_s)
    return {
        "rows": len(table),
        "start": iso(table.time_s[0]),
        "end": iso(table.time_s[-1]),
        "step_s": float(np.median(steps_s)) if len(steps_s) else None,
        "longest_step_s": float(steps_s.max()) if len(steps_s) else None,
        "channels": [_of_channel(table.channels[name], values) for name, values in table.numbers.items()],
        "texts": list(table.texts),
    }


def _of_runs(records: Sequence[Record], options: ReadingOptions) -> Document:
    """The first run stands at the top, as in ``identify``."""
    runs = [_of_record(record, options) for record in records]
    return {**runs[0], "runs": runs if len(runs) > 1 else []}


def _of_record(record: Record, options: ReadingOptions) -> Document:
    channels = dict(zip(record.channels, map(guess_channel, record.channels, record.units), strict=True))
    for stated in ReadingOptions(quantities=options.quantities).channel_settings(record.channels):
        channels[stated.name] = overruled(channels[stated.name], stated)
    return {
        "rows": len(record.samples),
        "start": None if record.start_s is None else iso(record.start_s),
        "rate_hz": record.rate_hz,
        "duration_s": record.duration_s,
        "channels": list(map(_of_channel, channels.values(), record.samples.T)),
    }


def _of_channel(channel: Channel, values: Floats) -> Document:
    known = values[np.isfinite(values)]
    numbers = [float(known[0]), float(known.min()), float(known.max())] if len(known) else [None] * 3
    summary = dict(zip(("first", "lowest", "highest"), numbers, strict=True))
    return {**asdict(channel), "values": len(known), **summary}

"""What Python users pass, as tables, records and bundles. A wrong type is an ``InputError``."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from spanpulse.errors import InputError
from spanpulse.record import Record
from spanpulse.settings.channels import Statements
from spanpulse.settings.validation import validated
from spanpulse.table import Table

Descriptions = Mapping[str, Mapping[str, Any]]
"""By column, the keys of a site file's ``[[channels]]``."""

_EVEN = 0.01  # of a step: how far a sample's time may lie from an even grid


def as_table(data: object, descriptions: Descriptions | None = None) -> Table:
    """From a table, a DataFrame, or the paths of files."""
    if isinstance(data, Table):
        table = data
    elif _is_frame(data):
        table = _table_of_frame(data)
    elif is_paths(data):
        from spanpulse.readers.tables import read_table

        table = read_table(data)  # type: ignore[arg-type]
    else:
        raise InputError(f"Give a DataFrame, a Table or a file's path, not {_kind(data)}.")
    return _described(table, descriptions) if descriptions is not None else table


def as_records(data: object, rate_hz: float | None = None) -> list[Record]:
    """From records, a DataFrame, an array as time × channel, or the paths of files."""
    if isinstance(data, Record):
        data = [data]
    if isinstance(data, list | tuple) and data and all(isinstance(one, Record) for one in data):
        if any(rate_hz not in (None, record.rate_hz) for record in data):
            raise InputError("A Record has its own rate; leave rate_hz out.")
        return list(data)
    if is_paths(data):
        from spanpulse.readers.records import read_runs

        return read_runs(data, rate_hz=rate_hz)  # type: ignore[arg-type]
    if _is_frame(data):
        return [_record_of_frame(data, rate_hz)]
    if not (isinstance(data, list | tuple) or hasattr(data, "__array__")):
        raise InputError(f"Give a Record, a DataFrame, an array or a file's path, not {_kind(data)}.")
    if rate_hz is None:
        raise InputError("An array has no times; give its rate_hz.")
    return [Record(data, rate_hz)]  # type: ignore[arg-type]


def as_names(names: object, what: str) -> list[str] | None:
    """A single name need not be in a list."""
    if names is None or isinstance(names, str):
        return None if names is None else [names]
    if not hasattr(names, "__iter__"):
        raise InputError(f"Give {what} as a list of column names, not {_kind(names)}.")
    return [str(name) for name in names]  # type: ignore[attr-defined]


def _is_frame(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def is_paths(data: object) -> bool:
    items = data if isinstance(data, list | tuple) else [data]
    return bool(items) and all(isinstance(item, str | PathLike) for item in items)


def _kind(data: object) -> str:
    return "None" if data is None else f"a value of the type {type(data).__name__}"


def _table_of_frame(frame: Any) -> Table:
    from spanpulse.readers.frames import read_frame
    from spanpulse.readers.options import ReadingOptions

    stated = validated(Statements, {"channels": frame.attrs.get("channels", ())}, "The DataFrame's attrs")
    return read_frame(frame, ReadingOptions()).described(stated.channels)


def _described(table: Table, descriptions: Descriptions) -> Table:
    if not (isinstance(descriptions, Mapping) and all(isinstance(v, Mapping) for v in descriptions.values())):
        raise InputError("Describe channels as {'pier_x': {'quantity': 'tilt', 'unit': 'mrad'}}.")
    table.require(descriptions)
    entries = [{**stated, "name": name} for name, stated in descriptions.items()]
    return table.described(validated(Statements, {"channels": entries}, "The descriptions").channels)


def _record_of_frame(frame: Any, rate_hz: float | None) -> Record:
    """The times are the index, or a column of datetimes, or one called ``time``."""
    dated = [name for name, kind in frame.dtypes.items() if kind.kind in "Mm"]
    if clocks := dated or [name for name in frame.columns if str(name).lower() == "time"]:
        frame = frame.set_index(clocks[0])
    time_s, start_s = _index_seconds(frame.index)
    if time_s is None or len(time_s) < 2:
        if rate_hz is None:
            raise InputError("The DataFrame's index holds no times; give its rate_hz.")
        return Record(frame, rate_hz)
    step_s = time_s[-1] / (len(time_s) - 1)
    if rate_hz is None and not (np.abs(time_s - step_s * np.arange(len(time_s))) < _EVEN * step_s).all():
        raise InputError("The DataFrame's times are not evenly spaced; resample it, with NaN in its gaps.")
    return Record(frame, rate_hz or float(1 / step_s), start_s=start_s)


def _index_seconds(index: Any) -> tuple[Any, float | None]:
    """Seconds from the first row, if the index holds times, and that row's date, if it has one."""
    if index.dtype.kind not in "Mmf" or not len(index):
        return None, None
    if index.dtype.kind == "f":
        return (index - index[0]).to_numpy(), None
    return (index - index[0]).total_seconds().to_numpy(), index[
        0
    ].timestamp() if index.dtype.kind == "M" else None

"""What Python users pass, as tables, records and bundles. A wrong type is an ``InputError``."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from spanpulse.arrays import is_frame
from spanpulse.errors import InputError
from spanpulse.record import Record
from spanpulse.settings.channels import Statements
from spanpulse.settings.validation import validated
from spanpulse.table import Table

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_Options = TypeVar("_Options", bound="DataclassInstance")

Descriptions = Mapping[str, Mapping[str, Any]]
"""By column, the keys of a site file's ``[[channels]]``."""


def as_table(data: object, descriptions: Descriptions | None = None) -> Table:
    """From a table, a DataFrame, or the paths of files."""
    if isinstance(data, Table):
        table = data
    elif is_frame(data) or is_paths(data):
        from spanpulse.readers import read_table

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
        from spanpulse.readers import read_runs

        return read_runs(data, rate_hz=rate_hz)  # type: ignore[arg-type]
    if is_frame(data):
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


def is_paths(data: object) -> bool:
    items = data if isinstance(data, list | tuple) else [data]
    return bool(items) and all(isinstance(item, str | PathLike) for item in items)


def _kind(data: object) -> str:
    return "None" if data is None else f"a value of the type {type(data).__name__}"


def _described(table: Table, descriptions: Descriptions) -> Table:
    if not (isinstance(descriptions, Mapping) and all(isinstance(v, Mapping) for v in descriptions.values())):
        raise InputError("Describe channels as {'pier_x': {'quantity': 'tilt', 'unit': 'mrad'}}.")
    table.require(descriptions)
    entries = [{**stated, "name": name} for name, stated in descriptions.items()]
    return table.described(validated(Statements, {"channels": entries}, "The descriptions").channels)


def _record_of_frame(frame: Any, rate_hz: float | None) -> Record:
    """Read as a file is. An index of fractions is in seconds, and one of whole numbers shows lost rows."""
    from spanpulse.readers import read_record

    if frame.index.dtype.kind == "f" and frame.index.name in (None, "time"):
        frame = frame.rename_axis("time [s]")
    elif frame.index.dtype.kind in "iu" and not frame.index.name and (np.diff(frame.index) == 1).mean() > 0.9:
        frame = frame.rename_axis("index")
    try:
        return read_record(frame, rate_hz=rate_hz)
    except InputError as error:
        raise InputError(str(error).replace("--rate", "rate_hz")) from error


def as_options(kind: type[_Options], options: _Options | None, keywords: Mapping[str, Any]) -> _Options:
    """A dataclass of options, or its defaults, with the fields that a caller gave as keywords."""
    if options is not None and not isinstance(options, kind):
        raise InputError(f"The options must be {kind.__name__} or keywords, not {_kind(options)}.")
    known = [field.name for field in fields(kind)]
    if unknown := [name for name in keywords if name not in known]:
        raise InputError(
            f"There is no option {unknown[0]!r}; there are {', '.join(known)}. "
            "Options for reading, such as timezone, go to read_table."
        )
    return replace(options or kind(), **keywords)

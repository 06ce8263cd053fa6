"""Columns that come typed, from Parquet or from a pandas DataFrame."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spanpulse.errors import InputError
from spanpulse.guessing.headers import name_and_unit
from spanpulse.readers.parts import Column, Sheet, as_floats, numbered
from spanpulse.readers.sheets.conversion import with_numbers
from spanpulse.readers.texts import stamp_texts
from spanpulse.reading_options import ReadingOptions


def sheet_of_frame(frame: Any, options: ReadingOptions) -> Sheet:
    """Columns keep their names. An index of dates is the time, whatever other dates there are."""
    if frame.empty:
        raise InputError("The DataFrame is empty.")
    frame = frame.to_frame(frame.name or "value") if frame.ndim == 1 else frame
    if frame.index.dtype.kind == "M" and options.time_column is None:
        frame = frame.select_dtypes(exclude=["datetime", "datetimetz"]).rename_axis("time")
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    index = [(level.name or "time", level) for level in levels if level.name or level.dtype.kind not in "iu"]
    return numbered(Sheet([_of_pandas(label, values) for label, values in (*index, *frame.items())]))


def typed_column(name: str, unit: str, values: pa.ChunkedArray, decimal: str | None) -> Column:
    """Durations become numbers, and dates text, which is how a sheet holds them."""
    if pa.types.is_duration(values.type):
        values, unit = pc.cast(values, pa.int64()), values.type.unit
    kind = values.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return Column(name, as_floats(np.asarray(pc.cast(values, pa.float64(), safe=False))), unit)
    if pa.types.is_timestamp(kind):
        values = stamp_texts(values, utc=bool(kind.tz))
    text = pc.fill_null(pc.cast(values, pa.string()), "").combine_chunks()
    return with_numbers(Sheet([Column(name, text, unit)]), decimal).columns[0]


def _of_pandas(label: object, values: Any) -> Column:
    name = "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)
    unit, kind = name_and_unit(name)[1], values.dtype.kind
    if kind in "biufc":
        numbers = values.to_numpy(complex if kind == "c" else float, na_value=np.nan)
        return Column(name, as_floats(numbers), unit)
    cells = values if kind in "Mm" else np.where(values.isna(), "", values.to_numpy(object).astype(str))
    return typed_column(name, unit, pa.table({name: cells})[name], ".")

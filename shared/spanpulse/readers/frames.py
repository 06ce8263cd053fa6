"""A pandas DataFrame as a table. Its columns keep their names, and no value is taken for a mark."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from spanpulse.errors import InputError
from spanpulse.guessing.headers import name_and_unit
from spanpulse.readers.formats.variables import text_column
from spanpulse.readers.numbers import with_numbers
from spanpulse.readers.options import ReadingOptions
from spanpulse.readers.parts import Column, Sheet, as_floats
from spanpulse.readers.tables import blocks_of, table_of
from spanpulse.table import Table


def read_frame(frame: Any, options: ReadingOptions) -> Table:
    if frame.empty:
        raise InputError("The DataFrame is empty.")
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    index = [(level.name or "time", level) for level in levels if level.name or level.dtype.kind not in "iu"]
    columns = [_column(label, values) for label, values in (*index, *frame.items())]
    options = replace(options, missing=options.missing or ())
    return table_of(blocks_of([Sheet(columns)], options), options)


def _column(label: object, values: Any) -> Column:
    name = "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)
    unit, kind = name_and_unit(name)[1], values.dtype.kind
    if kind == "M":
        return text_column(name, values.to_numpy("datetime64[us]"), utc=hasattr(values.dtype, "tz"))
    if kind == "m":
        return Column(name, values.to_numpy() / np.timedelta64(1, "s"), "s")
    if kind in "biufc":
        return Column(
            name, as_floats(values.to_numpy(complex if kind == "c" else float, na_value=np.nan)), unit
        )
    texts = np.where(values.isna(), "", values.to_numpy(object).astype(str))
    return with_numbers(Sheet([Column(name, pa.array(texts, pa.string()), unit)]), ".").columns[0]

"""Columns of text are Arrow's arrays. These functions go between them and NumPy's.

Arrow is loaded only for files that hold text, since it takes 35 MB. Its own conversions, such as
``pyarrow.array`` and ``to_numpy``, would also load pandas, which takes as much again.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask

if TYPE_CHECKING:
    import pyarrow as pa

_PAST_THE_END = 99  # of any time stamp, in characters


def as_numpy(numbers: pa.Array) -> np.ndarray:
    return np.from_dlpack(numbers)


def as_mask(flags: pa.Array) -> Mask:
    return as_numpy(flags.cast("uint8")).astype(bool)


def cast_floats(cells: pa.Array) -> Floats | None:
    """The numbers, if each cell is one in plain notation."""
    try:
        cells[:20].cast("float64")
        return as_numpy(cells.cast("float64")).copy()
    except ValueError:
        return None


def as_texts(cells: Sequence[str | None]) -> pa.Array:
    encoded = [(cell or "").encode() for cell in cells]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return _from_buffers(
        "string", np.array([cell is not None for cell in cells], bool), ends, b"".join(encoded)
    )


def as_stamps(moments: np.ndarray, *, utc: bool = False) -> pa.Array:
    """NumPy's dates as text, which is how a sheet holds them."""
    microseconds = _from_buffers("int64", ~np.isnat(moments), moments.astype("datetime64[us]").view(np.int64))
    return without_nulls(stamp_texts(microseconds, utc=utc))


def stamp_texts(moments: pa.Array, *, utc: bool) -> pa.Array:
    """Arrow is given no zone: on Windows it lacks the database that it would consult even for UTC."""
    import pyarrow.compute as pc

    texts = moments.cast("timestamp[us]", safe=False).cast("string")
    return pc.binary_replace_slice(texts, _PAST_THE_END, _PAST_THE_END, "Z") if utc else texts


def without_nulls(cells: pa.Array) -> pa.Array:
    return cells.fill_null(as_texts([""])[0]) if cells.null_count else cells


def taken(cells: pa.Array, rows: Integers) -> pa.Array:
    return cells.take(_from_buffers("int64", np.ones(len(rows), bool), rows.astype(np.int64)))


def _from_buffers(kind: str, known: Mask, *buffers: np.ndarray | bytes) -> pa.Array:
    import pyarrow as pa

    contents = map(pa.py_buffer, (np.packbits(known, bitorder="little"), *buffers))
    return pa.Array.from_buffers(pa.type_for_alias(kind), len(known), list(contents))

"""NumPy's NPY and NPZ, and the records that Spanpulse writes."""

import math
import zipfile
from collections.abc import Mapping
from typing import IO, BinaryIO

import numpy as np
from numpy.lib import format as npy

from spanpulse.errors import InputError
from spanpulse.readers.formats.variables import sheet_of
from spanpulse.readers.parts import Part, Series, as_samples
from spanpulse.reading_options import ReadingOptions
from spanpulse.size_limits import MAX_VALUES, check_limit
from spanpulse.textfile import first_bytes, size_of
from spanpulse.writers import RECORD_KEY, RECORD_VERSION

_PIECE_BYTES = 1 << 18


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    if first_bytes(stream, 2) != b"PK":
        return [sheet_of(_variables("", stream, size_of(stream)))]
    variables: dict[str, np.ndarray] = {}
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            with archive.open(member) as content:
                variables |= _variables(member.filename.removesuffix(".npy"), content, member.file_size)
    return _own_record(variables) if RECORD_KEY in variables else [sheet_of(variables)]


def _variables(name: str, stream: IO[bytes], size: int) -> dict[str, np.ndarray]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, by_column, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError("It holds pickled Python objects, which are unsafe to load; save plain arrays.")
    check_limit(math.prod(shape), MAX_VALUES, "values")
    if size < (promised := stream.tell() + math.prod(shape) * dtype.itemsize):
        raise InputError(f"It is cut off: it has {size:,} of its {promised:,} bytes.")
    array = _array(stream, shape[::-1], dtype).T if by_column else _array(stream, shape, dtype)
    return {field: array[field] for field in dtype.names} if dtype.names else {name: array}


def _array(stream: IO[bytes], shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Read in pieces, so that each channel's samples can lie together without a second copy."""
    is_tall = len(shape) == 2 and shape[0] > shape[1]
    array = np.empty(shape, dtype, order="F" if is_tall else "C")
    rows = array if is_tall else array.reshape(-1)
    for piece in np.array_split(rows, 1 + array.nbytes // _PIECE_BYTES) if array.nbytes else ():
        piece[:] = np.frombuffer(stream.read(piece.nbytes), dtype).reshape(piece.shape)
    return array


def _own_record(variables: Mapping[str, np.ndarray]) -> list[Part]:
    if variables[RECORD_KEY] > RECORD_VERSION:
        raise InputError(
            f"It is a record of version {variables[RECORD_KEY]}, and this Spanpulse reads up to "
            f"{RECORD_VERSION}; upgrade it."
        )
    start_s, rate_hz = float(variables["start_s"]), float(variables["rate_hz"])
    dated = math.isfinite(start_s)
    channels = zip(variables["channels"], as_samples(variables["samples"].T), variables["units"], strict=True)
    return [
        Series(str(name), values, rate_hz, str(unit), start_s if dated else 0.0, dated, chosen=True)
        for name, values, unit in channels
    ]

"""NumPy's NPY and NPZ, and the records that Spanpulse writes."""

import io
import math
import zipfile
from collections.abc import Mapping

import numpy as np
from numpy.lib import format as npy

from spanpulse.errors import InputError
from spanpulse.readers.formats.variables import sheet_of
from spanpulse.readers.parts import Part, Series, as_floats
from spanpulse.reading_options import ReadingOptions
from spanpulse.size_limits import MAX_VALUES, check_limit
from spanpulse.writers import RECORD_KEY, RECORD_VERSION


def read(data: bytes, options: ReadingOptions) -> list[Part]:
    if not data.startswith(b"PK"):
        return [sheet_of(_variables("", data))]
    variables: dict[str, np.ndarray] = {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            variables |= _variables(name.removesuffix(".npy"), archive.read(name))
    return _own_record(variables) if RECORD_KEY in variables else [sheet_of(variables)]


def _variables(name: str, data: bytes) -> dict[str, np.ndarray]:
    stream = io.BytesIO(data)
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, by_column, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError("It holds pickled Python objects, which are unsafe to load; save plain arrays.")
    check_limit(math.prod(shape), MAX_VALUES, "values")
    if len(data) < (promised := stream.tell() + math.prod(shape) * dtype.itemsize):
        raise InputError(f"It is cut off: it has {len(data):,} of its {promised:,} bytes.")
    array = np.ndarray(shape, dtype, data, stream.tell(), order="F" if by_column else "C")  # with no copy
    return {field: array[field] for field in dtype.names} if dtype.names else {name: array}


def _own_record(variables: Mapping[str, np.ndarray]) -> list[Part]:
    if variables[RECORD_KEY] > RECORD_VERSION:
        raise InputError(
            f"It is a record of version {variables[RECORD_KEY]}, and this Spanpulse reads up to "
            f"{RECORD_VERSION}; upgrade it."
        )
    start_s, rate_hz = float(variables["start_s"]), float(variables["rate_hz"])
    dated = math.isfinite(start_s)
    channels = zip(variables["channels"], as_floats(variables["samples"].T), variables["units"], strict=True)
    return [
        Series(str(name), values, rate_hz, str(unit), start_s if dated else 0.0, dated, chosen=True)
        for name, values, unit in channels
    ]

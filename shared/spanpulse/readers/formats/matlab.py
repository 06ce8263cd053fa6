"""MATLAB's MAT files up to version 7. Version 7.3 is HDF5."""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from scipy.io import loadmat, whosmat

from spanpulse.readers.formats.variables import note_objects, sheet_of
from spanpulse.readers.parts import Part
from spanpulse.reading_options import ReadingOptions
from spanpulse.size_limits import MAX_COLUMNS, MAX_VALUES, check_limit, check_unpacked, room_to_unpack

_HEADER_BYTES = 128
_COMPRESSED = 15
_BLOCK_BYTES = 1 << 13


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    data = stream.read()
    _check_expansion(data)
    check_limit(sum(math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(data))), MAX_VALUES, "values")
    content = loadmat(io.BytesIO(data), simplify_cells=True)
    if "__function_workspace__" in content:
        note_objects()
    named = {name: value for name, value in content.items() if not name.startswith("__")}
    while len(named) == 1 and isinstance(only := next(iter(named.values())), dict):
        named = only
    return [sheet_of(dict(_flatten("", named)))]


def _check_expansion(data: bytes) -> None:
    """The shape of a structure says nothing of its size, so unpack each variable once without keeping it."""
    tag = struct.Struct("<II" if data[126:128] == b"IM" else ">II")
    position, size, room = _HEADER_BYTES, 0, room_to_unpack(len(data))
    while data.startswith(b"MATLAB") and position + tag.size <= len(data):
        kind, length = tag.unpack_from(data, position)
        position += tag.size + length
        content = io.BytesIO(data[position - length : position] if kind == _COMPRESSED else b"")
        unpacker = zlib.decompressobj()
        while block := content.read(_BLOCK_BYTES):
            size += len(unpacker.decompress(block))
            check_unpacked(size, room)


def _flatten(name: str, value: object) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays in structures and cells, named by their path."""
    if isinstance(value, dict):
        for key, field in value.items():
            yield from _flatten(f"{name}.{key}".lstrip("."), field)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        items = value if isinstance(value, list) else list(value.ravel())
        if all(isinstance(item, str) for item in items):
            yield name, np.array(items, str)
        elif len(items) <= MAX_COLUMNS:
            for number, item in enumerate(items, 1):
                yield from _flatten(f"{name}_{number}", item)
    elif isinstance(value, np.ndarray | float | int | str):
        yield name, np.asarray(value)

"""HDF5, which includes MAT 7.3 and NetCDF-4."""

from collections.abc import Iterator
from typing import BinaryIO

import h5py
import numpy as np

from spanpulse.readers.formats.variables import note_objects, sheet_of
from spanpulse.readers.parts import Part
from spanpulse.reading_options import ReadingOptions
from spanpulse.size_limits import MAX_BYTES, MAX_COLUMNS, MAX_VALUES, check_limit

_RESERVED = ("#refs#", "#subsystem#")


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    with h5py.File(stream) as file:
        found: dict[str, h5py.HLObject] = {"": file}
        file.visititems(found.__setitem__)
        nodes = {
            path.replace("/", "."): node for path, node in found.items() if not path.startswith(_RESERVED)
        }
        if "#subsystem#" in file:
            note_objects()
            nodes = {name: node for name, node in nodes.items() if "MATLAB_object_decode" not in node.attrs}
        datasets = {name: node for name, node in nodes.items() if _is_stored_here(node)}
        check_limit(sum(dataset.size for dataset in datasets.values()), MAX_VALUES, "values")
        check_limit(sum(dataset.nbytes for dataset in datasets.values()), 2 * MAX_BYTES, "bytes unpacked")
        attributes = dict(pair for name, node in nodes.items() for pair in _attributes(name, node))
        arrays = dict(pair for name, dataset in datasets.items() for pair in _fields(name, _array(dataset)))
    units = {
        name.rpartition(".")[0]: str(value.item())
        for name, value in attributes.items()
        if name.endswith((".unit", ".units")) and value.size == 1
    }
    return [sheet_of(attributes | arrays, units)]


def _attributes(name: str, node: h5py.HLObject) -> Iterator[tuple[str, np.ndarray]]:
    """The single values and the lists of names, except those that serve the format itself."""
    for key in node.attrs:
        if not key.startswith(("MATLAB_", "_")) and not key.endswith("_LIST"):
            value = _decoded(np.asarray(node.attrs[key]))
            if value.size == 1 or value.dtype.kind == "U":
                yield f"{name}.{key}", value


def _fields(name: str, array: np.ndarray) -> list[tuple[str, np.ndarray]]:
    fields = [field for field in array.dtype.names or () if field not in ("real", "imag")]
    return [(field, array[field]) for field in fields] or [(name, array)]


def _is_stored_here(node: h5py.HLObject) -> bool:
    """A dataset may point into other files on this machine, which are not ours to read."""
    if not isinstance(node, h5py.Dataset) or node.external or node.is_virtual or node.shape is None:
        return False
    return b"not a netCDF variable" not in np.bytes_(node.attrs.get("NAME", b""))


def _array(dataset: h5py.Dataset) -> np.ndarray:
    array = np.asarray(dataset[()])
    kind = dataset.attrs.get("MATLAB_class")
    if "MATLAB_empty" in dataset.attrs:
        return np.array("")
    if kind == b"char":
        return np.array(["".join(map(chr, row)).strip() for row in np.atleast_2d(array.T)])
    if kind == b"cell" and array.size <= MAX_COLUMNS:
        items = [dataset.file[reference] for reference in array.ravel()]
        texts = [item for item in items if _is_stored_here(item) and item.size < 1000]
        return np.array(
            [str(_array(item).squeeze()) for item in texts if item.attrs.get("MATLAB_class") == b"char"], str
        )
    if array.dtype.kind in "iuf" and {"_FillValue", "scale_factor", "add_offset"} & set(dataset.attrs):
        known = np.where(array == dataset.attrs.get("_FillValue", np.nan), np.nan, array)
        return known * dataset.attrs.get("scale_factor", 1) + dataset.attrs.get("add_offset", 0)
    return _decoded(array)


def _decoded(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "SO" or not all(isinstance(item, bytes | str) for item in array.flat):
        return array
    texts = [item.decode(errors="replace") if isinstance(item, bytes) else item for item in array.flat]
    return np.array(texts, str).reshape(array.shape)

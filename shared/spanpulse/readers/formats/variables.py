"""A sheet from named arrays, as NumPy, MATLAB and HDF5 files hold them."""

from collections.abc import Mapping, Set

import numpy as np

from spanpulse.errors import InputError
from spanpulse.guessing import guess_channel
from spanpulse.guessing.headers import name_and_unit, names_time, tidy_unit, words
from spanpulse.notes import listed, note
from spanpulse.readers.parts import Column, Sheet, as_samples
from spanpulse.readers.texts import as_stamps, as_texts
from spanpulse.size_limits import MAX_COLUMNS, check_limit

_NAME_WORDS = {"names", "name", "labels", "label", "channels", "columns", "header", "headers", "sensors"}


def sheet_of(variables: Mapping[str, np.ndarray], units: Mapping[str, str] | None = None) -> Sheet:
    """The longest arrays are the columns, and time is their longer axis. Single values are the preamble."""
    arrays = {name: np.squeeze(array) for name, array in variables.items()}
    numeric = {name: one for name, one in arrays.items() if one.dtype.kind in "biufcM" and one.size > 1}
    flat = {name: array for name, array in numeric.items() if array.ndim <= 2}
    if not flat:
        shapes = listed(str(array.shape) for array in numeric.values())
        raise InputError("It holds no array of time × channel" + (f", only {shapes}." if shapes else "."))
    real = {name: array for name, array in flat.items() if array.dtype.kind != "c"} or flat
    length, chosen = _longest(real)
    if others := [name for name in numeric if name not in chosen and numeric[name].size > length / 10]:
        note(f"Left out the variables {listed(others)}, which differ in length from {listed(chosen)}.")
    check_limit(sum(array.size // max(array.shape) for array in chosen.values()), MAX_COLUMNS, "columns")
    columns = []
    for name, array in arrays.items():
        if name in chosen:
            unit = tidy_unit((units or {}).get(name, ""))
            along_rows = array if len(array) == max(array.shape) else array.T
            columns += _columns(name, along_rows[:length], unit, arrays)
        elif array.dtype.kind == "U" and array.shape == (length,) and names_time(name):
            columns.append(Column(name, as_texts(np.char.strip(array).tolist())))
    return Sheet(columns, _settings(arrays, numeric.keys() - chosen.keys(), chosen.keys()), decimal=".")


def _longest(arrays: Mapping[str, np.ndarray]) -> tuple[int, dict[str, np.ndarray]]:
    """Arrays within a few values of the longest, since ``0:dt:T`` has one more than the samples."""
    lengths = {name: max(array.shape) for name, array in arrays.items()}
    longest = max(lengths.values())
    if any(_is_frequency_axis(name, array) for name, array in arrays.items() if len(array) == longest):
        shorter = [length for length in lengths.values() if length > longest / 20 and not _is_padded(length)]
        longest = max(shorter) if shorter and _is_padded(longest) else longest
    chosen = [name for name, length in lengths.items() if 0 <= longest - length <= min(longest // 500, 10)]
    return min(lengths[name] for name in chosen), {name: arrays[name] for name in chosen}


def _is_frequency_axis(name: str, array: np.ndarray) -> bool:
    return array.ndim == 1 and array.dtype.kind == "f" and array[0] == 0 and guess_channel(name).is_frequency


def _is_padded(length: int) -> bool:
    """A spectrum is longer than its record only if that was padded with zeros to a power of two."""
    return (length & ~1).bit_count() == 1


def _settings(arrays: Mapping[str, np.ndarray], left_out: Set[str], chosen: Set[str]) -> list[list[str]]:
    """The single values, except those of a structure or dataset that was left out, such as its own rate."""

    def owners(names: Set[str]) -> set[str]:
        return {*names, *(name.rpartition(".")[0] for name in names)}

    foreign = owners(left_out) - owners(chosen) - {""}
    singles = ((name.rpartition("."), str(array)) for name, array in arrays.items() if array.size == 1)
    return [[key, value] for (owner, _, key), value in singles if owner not in foreign]


def note_objects() -> None:
    note(
        "It holds MATLAB objects, such as a table, a timetable or datetimes, which only MATLAB can read. "
        "If they are needed, save plain arrays (table2array, posixtime), or use writetable."
    )


def _columns(name: str, array: np.ndarray, unit: str, others: Mapping[str, np.ndarray]) -> list[Column]:
    if array.ndim == 1 and array.dtype.kind == "M":
        return [Column(name, as_stamps(array))]
    if array.ndim == 1:
        return [Column(name, as_samples(array), unit)]
    count = array.shape[1]
    labels = _texts(others, _NAME_WORDS, count) or [name and f"{name}_{index + 1}" for index in range(count)]
    units = _texts(others, {"unit", "units"}, count) or [unit] * count
    named = zip(map(name_and_unit, labels), as_samples(array.T), units, strict=True)
    return [Column(label, values, own or tidy_unit(given)) for (label, own), values, given in named]


def _texts(arrays: Mapping[str, np.ndarray], meanings: set[str], count: int) -> list[str]:
    for name, array in arrays.items():
        if array.dtype.kind == "U" and array.shape == (count,) and meanings & set(words(name)[-1:]):
            return array.tolist()
    return []

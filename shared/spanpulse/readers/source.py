"""From a path to the parts that the file holds. The content tells the format; the name plays no part."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO, Any, BinaryIO

from spanpulse.errors import InputError
from spanpulse.notes import guessed, naming
from spanpulse.readers.file_names import is_hidden, is_side_file, natural_order
from spanpulse.readers.parts import Part, Sheet, numbered
from spanpulse.reading_options import ReadingOptions
from spanpulse.size_limits import (
    MAX_BYTES,
    MAX_MEMBERS,
    MAX_TEXT_BYTES,
    MAX_VALUES,
    LimitError,
    check_limit,
    check_unpacked,
    room_to_unpack,
)
from spanpulse.textfile import first_bytes, opened, size_of

# The first bytes of a file, the module of `formats` that reads it, and what people call it.
_FORMATS = (
    (rb"\x93NUMPY", "npy", "NumPy"),
    (rb"(?:.{512})?\x89HDF\r\n", "hdf5", "HDF5 or MAT 7.3"),
    (rb"MATLAB \d\.\d MAT|[\x00\x0a\x14]\0\0\0...\0...\0[\0\1]\0\0\0.\0\0\0[A-Za-z]", "matlab", "MATLAB"),
    (rb"TDSm", "tdms", "TDMS"),
    (rb"PAR1", "parquet", "Parquet"),
    (rb"\xd0\xcf\x11\xe0", "workbook", "spreadsheet"),
    (rb"R(?:IFF|IFX|F64)....WAVE", "wav", "WAV"),
    (rb"MS\x03|(?:[\d ]{6} {122})*[\d \0]{6}[DRQMV][ \0].{12}.{0,20}[\0-\x08]", "miniseed", "miniSEED"),
    (rb"(?:\xef\xbb\xbf)?\s*? {4}-1 *\r?\n {2,4}\d{2,4}[bB ]?\s", "uff", "UFF"),
    (rb"(?:\xef\xbb\xbf)?LabVIEW Measurement", "labview", "LabVIEW"),
    (rb'"TOB\d"|\W{0,9}\d{1,3}[",;\t ]+(19|20)\d\d([",;\t ]+\d{1,4}){2}"?[,;\t]', "campbell", "Campbell"),
    (rb".{304}(?:[\x06\x07]\0{3}|\0{3}[\x06\x07]).*?-12345", "seismic", "SAC"),
    (rb"Origin Time {3}", "seismic", "KNET"),
    (rb"WID2 ", "seismic", "GSE2"),
    (rb"\x55\x3a\x01\0", "seismic", "SEG2"),
    (
        rb"SESAME ASCII|TIMESERIES \S+, \d+ samples"
        rb"|(?i:(?:un)?corrected accelerogram.*(?:points of accel|pts/sec in))"
        rb"|.{0,500}[\r\n] *(?:NPTS *= *\d+\W+DT *=|\d+ +[\d.E+-]+ +NPTS, *DT)|[^\n]*\(Format v0?1\.\d+ with",
        "strong_motion",
        "strong-motion",
    ),
)
_COMPRESSIONS: tuple[tuple[bytes, Callable[[IO[bytes]], Any]], ...] = (
    (b"\x1f\x8b", gzip.open),
    (rb"BZh\d1AY", bz2.open),
    (b"\xfd7zXZ", lzma.open),
)
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_MAX_DEPTH = 2
FORMAT_BYTES = 8000  # at the start of a file, which tell its format
SIDE_FILE_SHARE = 0.05

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


def as_files(paths: Paths) -> list[Path]:
    try:
        files = [Path(paths)] if isinstance(paths, str | PathLike) else list(dict.fromkeys(map(Path, paths)))
    except TypeError as error:
        raise InputError(f"Give the path of a file, or several, not {type(paths).__name__}.") from error
    if not files:
        raise InputError("Name at least one file to read.")
    return files


def read_parts(path: Path, options: ReadingOptions) -> list[Part]:
    with opened(path) as stream:
        parts = [part for part in _parts(stream, options, room_to_unpack(size_of(stream)), 0) if part.size]
    if not parts:
        raise InputError("It holds no data.")
    return parts


def _parts(stream: BinaryIO, options: ReadingOptions, room: int, depth: int) -> list[Part]:
    size, head = size_of(stream), first_bytes(stream, FORMAT_BYTES)
    module, kind = format_of(head)
    opener = next((opener for magic, opener in _COMPRESSIONS if re.match(magic, head)), None)
    is_zip = head.startswith((b"PK\3\4", b"PK\5\6"))
    is_text = module == "delimited" and not (opener or is_zip)
    check_limit(size, MAX_TEXT_BYTES if is_text else MAX_BYTES, "bytes")
    if not head.strip() and not first_bytes(stream, size).strip():
        raise InputError("It is empty.")
    if (opener or is_zip) and depth > _MAX_DEPTH:
        raise LimitError(f"It holds archives within archives, and the limit is {_MAX_DEPTH} deep.")
    if opener:
        return _parts(_decompressed(opener(stream), room), options, room, depth + 1)
    if is_zip:
        with _reading("zip"):
            return _zipped_parts(stream, options, room, depth)
    return _read(module, kind, stream, options)


def format_of(data: bytes) -> tuple[str, str]:
    """The module of ``formats`` for a file with these first bytes, and what people call such a file."""
    heads = data[:FORMAT_BYTES], data[:FORMAT_BYTES].replace("\xa0".encode(), b" ")
    known = (row[1:] for head in heads for row in _FORMATS if re.match(row[0], head, re.S))
    return next(known, ("delimited", "text"))


def _read(module: str, kind: str, stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    read = import_module(f"spanpulse.readers.formats.{module}").read
    stream.seek(0)
    with _reading(kind):
        parts = read(stream, options)
    guessed("Format", kind, "")
    return [numbered(part) if isinstance(part, Sheet) else part for part in parts]


def _decompressed(stream: IO[bytes], room: int) -> BinaryIO:
    content = io.BytesIO()
    with _reading("compressed"), stream:
        while block := stream.read(1 << 20):
            content.write(block)
            check_unpacked(content.tell(), room)
    return content


def _zipped_parts(stream: BinaryIO, options: ReadingOptions, room: int, depth: int) -> list[Part]:
    archive = zipfile.ZipFile(stream)
    names, size = archive.namelist(), sum(member.file_size for member in archive.infolist())
    check_limit(len(names), MAX_MEMBERS, "files")
    check_unpacked(size, room)
    if _WORKBOOK_MEMBERS & set(names):
        return _read("workbook", "spreadsheet", stream, options)
    if names and all(name.endswith(".npy") for name in names):
        return _read("npy", "NumPy", stream, options)
    return _parts_of_members(archive, options, room, depth)


def _parts_of_members(archive: zipfile.ZipFile, options: ReadingOptions, room: int, depth: int) -> list[Part]:
    """A member that cannot be read is passed over only if it is named, or as small, as a note on the data."""
    members = {PurePosixPath(member.filename): member for member in archive.infolist() if not member.is_dir()}
    members = {path: member for path, member in members.items() if not is_hidden(path)}
    members = {path: member for path, member in members.items() if not is_side_file(path)} or members
    largest = max((member.file_size for member in members.values()), default=0)
    parts: list[Part] = []
    for path in sorted(members, key=natural_order):
        if members[path].flag_bits & 1:
            raise InputError("It is locked with a password; unpack it first.")
        try:
            with naming(path):
                content = io.BytesIO(archive.read(members[path]))
                found = _parts(content, options, room // len(members), depth + 1)
        except InputError as error:
            if isinstance(error, LimitError) or members[path].file_size >= SIDE_FILE_SHARE * largest:
                raise
            continue
        name = path.with_suffix("").as_posix() if len(members) > 1 else ""
        parts += [replace(part, source=f"{name} {part.source}".strip()) for part in found]
        check_limit(sum(part.size for part in parts), MAX_VALUES, "values")
    return parts


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """Each library has errors of its own for a damaged file, and some raise a plain ``Exception``."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(f"This {kind} file is damaged or cut off ({detail}).") from error

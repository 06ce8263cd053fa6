"""Files as bytes and as text."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes

from spanpulse.errors import InputError
from spanpulse.notes import guessed, naming
from spanpulse.size_limits import MAX_BYTES, check_limit

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


def read_text(path: Path | str) -> str:
    """The text of a UTF-8, UTF-16 or Windows file, with ``\\n`` ending its lines."""
    with naming(path), opened(Path(path)) as stream:
        check_limit(size_of(stream), MAX_BYTES, "bytes")
        return decode(stream.read())


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        if not path.is_file():
            raise InputError("It is not a regular file." if path.exists() else "There is no such file.")
        with path.open("rb") as stream:
            yield stream
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}.") from error


def size_of(stream: BinaryIO) -> int:
    """This goes back to the start of the stream."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    return size


def first_bytes(stream: BinaryIO, count: int) -> bytes:
    """Of a stream that is at its start, and stays there."""
    data = stream.read(count)
    stream.seek(0)
    return data


def decode(data: bytes, encoding: str | None = None) -> str:
    """In ``encoding``, or else in the first of the usual ones that fits."""
    # The library would also rank encodings by how much like prose they read, which numbers never do.
    encodings = [encoding] if encoding else _ENCODINGS
    match = from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"It is not in the encoding {encoding!r}, or there is no such encoding.")
    if not encoding:
        guessed("Encoding", match.encoding.replace("_", "-"), "--encoding")
    text = str(match)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

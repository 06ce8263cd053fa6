"""Setting a corrupt journal aside, and making a new one of every entry in it that passes its checksum.

SQLite reads nothing beyond a broken page, and Python's module lacks its recovery extension. So this reads
the leaves of the tables directly, by https://www.sqlite.org/fileformat2.html (sections 1.6 and 4.1).
"""

import itertools
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from spanpulse.exchange.messages import Message
from spanpulse.journal.database import PAGE_BYTES, Journal, log_of
from spanpulse.journal.entries import MARK, JournalDamagedError, Memory, decode

_TABLE_LEAF = 0x0D
_LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_LARGEST_ENTRY = 64 << 20
_BATCH = 500


def needs_rescue(path: Path) -> bool:
    """Whether a rescue was interrupted, or a write-ahead log has lost its database."""
    orphaned = not path.exists() and log_of(path).exists() and log_of(path).stat().st_size > 0
    return orphaned or _work_folder(path).exists()


def rescue(path: Path) -> Path:
    """Return the folder that now holds the damaged files. After a kill at any step, call it again."""
    work = _work_folder(path)
    damaged, rebuilt, moved = work / path.name, work / "rebuilt.sqlite", work / "moved"
    work.mkdir(exist_ok=True)
    if not moved.exists():
        for source, target in ((log_of(path), log_of(damaged)), (path, damaged)):
            with suppress(FileNotFoundError):
                source.replace(target)
        Path(f"{path}-shm").unlink(missing_ok=True)
        moved.touch()
    if not path.exists():
        with closing(Journal(rebuilt, writable=True)) as journal:
            found = readable_entries(damaged)
            while batch := list(itertools.islice(found, _BATCH)):
                journal.restore(batch)
            journal.flush_log()
        rebuilt.replace(path)
    names = (path.with_name(f"damaged-{number}") for number in itertools.count(1))
    folder = work.rename(next(name for name in names if not name.exists()))
    (folder / moved.name).unlink()
    return folder


def readable_entries(path: Path) -> Iterator[tuple[int, Message | Memory]]:
    """Entries with their serial numbers, in no order, and some more than once."""
    with ExitStack() as files:
        database, log = (files.enter_context(_open(file)) for file in (path, log_of(path)))
        pages = _Pages(database, log)
        for page in pages:
            for start in _cell_starts(page):
                with suppress(JournalDamagedError, IndexError, ValueError):
                    serial, payload = _cell(page, start, pages)
                    yield serial, decode(payload[payload.index(MARK) :])


class _Pages:
    """Every page of the database and its log; by number, the newest."""

    def __init__(self, database: BinaryIO, log: BinaryIO) -> None:
        self._database, self._log = database, log
        salt = _read(log, 16, 8)
        frames = range(_LOG_HEADER_BYTES, _size(log), _FRAME_HEADER_BYTES + PAGE_BYTES)
        headers = {start + _FRAME_HEADER_BYTES: _read(log, start, _FRAME_HEADER_BYTES) for start in frames}
        self._frames = list(headers)
        self._logged = {
            int.from_bytes(head[:4]): start for start, head in headers.items() if head[8:16] == salt
        }

    def __iter__(self) -> Iterator[bytes]:
        yield from (_read(self._database, start) for start in range(0, _size(self._database), PAGE_BYTES))
        yield from (_read(self._log, start) for start in self._frames)

    def __getitem__(self, number: int) -> bytes:
        if number in self._logged:
            return _read(self._log, self._logged[number])
        return _read(self._database, (number - 1) * PAGE_BYTES)


def _cell_starts(page: bytes) -> tuple[int, ...]:
    count = int.from_bytes(page[3:5])
    is_leaf = len(page) >= 8 + 2 * count and page[0] == _TABLE_LEAF
    return struct.unpack_from(f">{count}H", page, 8) if is_leaf else ()


def _cell(page: bytes, start: int, pages: _Pages) -> tuple[int, bytes]:
    """A row's number and bytes. What does not fit in its page goes on in a chain of others."""
    size, start = _varint(page, start)
    serial, start = _varint(page, start)
    most, least = PAGE_BYTES - 35, (PAGE_BYTES - 12) * 32 // 255 - 23
    if size <= most:
        return serial, page[start : start + size]
    here = least + (size - least) % (PAGE_BYTES - 4)
    end = start + (here if here <= most else least)
    pieces, following = [page[start:end]], int.from_bytes(page[end : end + 4])
    while following and len(pieces) <= min(size, _LARGEST_ENTRY) // (PAGE_BYTES - 4) + 1:
        overflow = pages[following]
        pieces.append(overflow[4:])
        following = int.from_bytes(overflow[:4])
    return serial, b"".join(pieces)[:size]


def _varint(page: bytes, start: int) -> tuple[int, int]:
    value = 0
    for place in range(start, start + 8):
        value = value << 7 | page[place] & 0x7F
        if page[place] < 0x80:
            return value, place + 1
    raise ValueError("no size or serial number is this large")


def _read(file: BinaryIO, start: int, count: int = PAGE_BYTES) -> bytes:
    """A block that the disk cannot read is empty."""
    try:
        file.seek(start)
        return file.read(count)
    except OSError:
        return b""


def _open(path: Path) -> BinaryIO:
    return path.open("rb", buffering=0) if path.exists() else BytesIO()


def _size(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)


def _work_folder(path: Path) -> Path:
    return path.with_name("rescuing")

"""Long text, a block of lines at a time. Read whole, text takes eight times its size in memory."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from spanpulse.errors import InputError
from spanpulse.notes import ReadingLog, accounted, guessed
from spanpulse.readers.parts import Sheet
from spanpulse.size_limits import MAX_VALUES, LimitError, check_limit
from spanpulse.textfile import first_bytes, size_of

# Each block costs some work for each column, so blocks are no smaller, and no more, than they need to be.
_FEWEST_LINES, _FEWEST_BYTES, _MOST_BLOCKS = 2000, 250_000, 100


def read_in_blocks(stream: BinaryIO, sheets_of: Callable[[Iterator[bytes]], Iterator[Sheet]]) -> Sheet | None:
    """None if the text is short, or if its blocks differ in their columns or give cause for a message."""
    size = size_of(stream)
    if size < 2 * _FEWEST_BYTES or b"\0" in first_bytes(stream, 1000):  # UTF-16 has no line ends of one byte
        return None
    lines = 1 + sum(piece.count(b"\n") for piece in iter(partial(stream.read, _FEWEST_BYTES), b""))
    if (count := min(lines // _FEWEST_LINES, size // _FEWEST_BYTES, _MOST_BLOCKS)) < 2:
        return None
    log = ReadingLog()
    try:
        with accounted(log):
            sheet = _joined(sheets_of(_blocks(stream, size, count)), lines, log)
    except LimitError:
        raise
    except InputError:
        return None
    subjects = dict.fromkeys(guess.subject for guess in log.guesses) if sheet else {}
    for guess in (next(guess for guess in log.guesses if guess.subject == subject) for subject in subjects):
        guessed(guess.subject, guess.value, guess.option)
    return sheet


def _blocks(stream: BinaryIO, size: int, count: int) -> Iterator[bytes]:
    """Each ends with a row that has content, so that no run of empty rows is divided."""
    stream.seek(0)
    for number in range(1, count + 1):
        pieces = [stream.read(max(size * number // count - stream.tell(), 0))]
        while line := stream.readline():
            pieces.append(line)
            if re.search(rb"\w", line):
                break
        block = b"".join(pieces)
        if b'"' in block and block.count(b'"') % 2:
            raise InputError("A block ends within a quotation.")
        if block:
            yield block


def _joined(sheets: Iterator[Sheet], lines: int, log: ReadingLog) -> Sheet | None:
    first = next(sheets)
    check_limit(lines * len(first.columns), MAX_VALUES, "values")
    numbers, end = np.empty((len(first.numbers), lines)), 0
    texts: dict[int, list[pa.Array]] = {at: [] for at, column in enumerate(first.columns) if column.is_text}
    for sheet in chain([first], sheets):
        start, end = end, end + len(sheet)
        if log.notes or _form(sheet) != _form(first) or end > lines:
            return None
        for row, column in zip(numbers, sheet.numbers, strict=True):
            row[start:end] = column.values
        for at, pieces in texts.items():
            pieces.append(sheet.columns[at].values)
    rows = iter(numbers[:, :end])
    columns = [
        replace(column, values=pa.concat_arrays(texts.pop(at)) if column.is_text else next(rows))
        for at, column in enumerate(first.columns)
    ]
    return replace(first, columns=columns)


def _form(sheet: Sheet) -> tuple[object, ...]:
    return sheet.decimal == ",", *((column.name, column.unit, column.is_text) for column in sheet.columns)

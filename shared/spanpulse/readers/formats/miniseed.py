"""miniSEED 2 and 3, from seismic stations. Samples stay in the digitiser's counts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pymseed import MiniSEEDError, MS3Record, sourceid2nslc

from spanpulse.errors import InputError
from spanpulse.readers.limits import MAX_VALUES, check_limit
from spanpulse.readers.messages import note
from spanpulse.readers.options import ReadingOptions
from spanpulse.readers.parts import Part, Series, as_floats

_FILLER = re.compile(rb"(?:[\d \0]{6}[ \0]{122})+")
_MOST_CLOCK_ERROR = 0.06
_FEWEST_CORRECTIONS = 5


class _Block(NamedTuple):
    start_s: float
    samples: np.ndarray


def read(data: bytes, options: ReadingOptions) -> list[Part]:
    channels: dict[tuple[str, float], list[_Block]] = defaultdict(list)
    count = 0
    for record in _records(data):
        count += record.samplecnt
        check_limit(count, MAX_VALUES, "values")
        if record.sampletype in ("i", "f", "d") and record.samprate > 0 and record.numsamples:
            block = _Block(record.starttime / 1e9, record.np_datasamples.copy())
            channels[record.sourceid or "", record.samprate].append(block)
    return [
        series
        for (source, rate_hz), blocks in channels.items()
        for series in _stretches(".".join(sourceid2nslc(source)), rate_hz, blocks)
    ]


def _records(data: bytes) -> Iterator[MS3Record]:
    """Recorders pad a file with blank blocks, at which the library stops."""
    position = 0
    while position < len(data):
        try:
            for record in MS3Record.from_buffer(memoryview(data)[position:], unpack_data=True):
                position += record.reclen
                yield record
        except MiniSEEDError:
            if not _FILLER.match(data, position):
                raise
        if filler := _FILLER.match(data, position):
            position = filler.end()
        elif data[position:].strip(b"\0 "):
            raise InputError("It is cut off: its last block is incomplete.")
        else:
            return


def _stretches(name: str, stated_hz: float, blocks: list[_Block]) -> Iterator[Series]:
    """A sensor's own clock sets its true rate, which shows in the times of the blocks."""
    blocks.sort(key=lambda block: block.start_s)
    starts_s = np.array([block.start_s for block in blocks])
    counts = np.array([len(block.samples) for block in blocks])
    ratios = np.diff(starts_s) * stated_hz / counts[:-1]
    usual = float(np.median(ratios)) if len(ratios) > 2 else 1.0
    usual = usual if abs(usual - 1) < _MOST_CLOCK_ERROR else 1.0
    errors = np.abs(ratios - usual) * counts[:-1]
    joined, close = errors < 0.5, errors < _MOST_CLOCK_ERROR * counts[:-1]
    if (
        close & ~joined
    ).sum() >= _FEWEST_CORRECTIONS:  # Small jumps that recur correct a clock, and are no gaps.
        joined |= close
    elapsed_s, count = np.diff(starts_s)[joined].sum(), counts[:-1][joined].sum()
    rate_hz = stated_hz if abs(elapsed_s * stated_hz - count) < 1 else float(f"{count / elapsed_s:.7g}")
    if abs(rate_hz / stated_hz - 1) > 1e-4:
        note(f"{name} states {stated_hz:g} Hz; the {rate_hz:.6g} Hz of its blocks' times is used.")
    for rows in np.split(np.arange(len(blocks)), np.flatnonzero(~joined) + 1):
        samples = np.concatenate([blocks[row].samples for row in rows])
        unit = "counts" if samples.dtype.kind == "i" else ""
        yield Series(name, as_floats(samples), rate_hz, unit, float(starts_s[rows[0]]), dated=True)


def first_record(data: bytes) -> tuple[float, str] | None:
    """The start and the channel of the first block, if it can be read."""
    try:
        for record in MS3Record.from_buffer(data):
            return record.starttime / 1e9, record.sourceid or ""
    except (MiniSEEDError, ValueError):
        pass
    return None

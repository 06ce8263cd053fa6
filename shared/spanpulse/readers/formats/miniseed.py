"""miniSEED 2 and 3, from seismic stations. Samples stay in the digitiser's counts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any, BinaryIO

import numpy as np
from pymseed import MiniSEEDError, MS3Record, MS3TraceList, sourceid2nslc

from spanpulse.errors import InputError
from spanpulse.notes import note
from spanpulse.readers.parts import Part, Series, as_samples
from spanpulse.reading_options import ReadingOptions
from spanpulse.size_limits import MAX_VALUES, check_limit

_FILLER = re.compile(rb"(?:[\d \0]{6}[ \0]{122})+")
_ANYTHING = re.compile(rb"[^\0 ]")
_MOST_CLOCK_ERROR = 0.06
_FEWEST_CORRECTIONS = 5


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    """One channel is unpacked at a time."""
    spans, counts = _blocks(stream.read())
    check_limit(sum(counts), MAX_VALUES, "values")
    series: list[Part] = []
    for source in sorted(spans):
        with MS3TraceList.from_buffer(_bytes_in(stream, spans[source]), unpack_data=True) as traces:
            for trace in traces:
                name = ".".join(sourceid2nslc(trace.sourceid))
                sampled = (one for one in trace if one.sampletype in ("i", "f", "d") and one.samprate > 0)
                for _, segments in groupby(sampled, lambda segment: segment.samprate):
                    series += _stretches(name, list(segments), sum(counts) / len(counts))
    return series


def _blocks(data: bytes) -> tuple[dict[str, list[list[int]]], list[int]]:
    """Where each channel's runs of blocks start and end, and the count of samples in each block.

    Recorders add blank blocks, at which the library stops.
    """
    spans: dict[str, list[list[int]]] = {}
    counts, position = [], 0
    while _ANYTHING.search(data, position):
        start = position
        with suppress(MiniSEEDError):
            for record in MS3Record.from_buffer(memoryview(data)[position:]):
                own = spans.setdefault(record.sourceid, [])
                if not own or own[-1][1] != position:
                    own.append([position, position])
                own[-1][1] = position = position + record.reclen
                counts.append(record.samplecnt)
        if filler := _FILLER.match(data, position):
            position = filler.end()
        elif position == start:
            raise InputError(f"It is damaged or cut off: no whole block starts at byte {position:,}.")
    return spans, counts


def _bytes_in(stream: BinaryIO, spans: list[list[int]]) -> bytes:
    pieces = []
    for start, end in spans:
        stream.seek(start)
        pieces.append(stream.read(end - start))
    return b"".join(pieces)


def _stretches(name: str, segments: list[Any], block_count: float) -> Iterator[Series]:
    """A sensor's own clock sets its true rate, which shows in the times of the blocks."""
    stated_hz = segments[0].samprate
    starts_s, ends_s = np.array([(one.starttime, one.endtime) for one in segments]).T / 1e9
    # Small jumps that recur correct the clock, and are no gaps.
    joined = np.abs((starts_s[1:] - ends_s[:-1]) * stated_hz - 1) < _MOST_CLOCK_ERROR * block_count
    joined &= joined.sum() >= _FEWEST_CORRECTIONS
    for rows in np.split(np.arange(len(segments)), np.flatnonzero(~joined) + 1):
        samples = np.concatenate([segments[row].np_datasamples for row in rows])
        # The end is reckoned from the last block's start at the stated rate, so that block tells nothing.
        excess = (ends_s[rows[-1]] - starts_s[rows[0]]) * stated_hz + 1 - len(samples)
        timed, rate_hz = len(samples) - block_count, stated_hz
        if abs(excess) >= 1 and timed > block_count:
            rate_hz = float(f"{stated_hz * timed / (timed + excess):.7g}")
        if abs(rate_hz / stated_hz - 1) > 1e-4:
            note(f"{name} states {stated_hz:g} Hz; the {rate_hz:.6g} Hz of its blocks' times is used.")
        unit = "counts" if samples.dtype.kind == "i" else ""
        yield Series(name, as_samples(samples), rate_hz, unit, float(starts_s[rows[0]]), dated=True)


def first_record(data: bytes) -> tuple[float, str] | None:
    """The start and the channel of the first block, if it can be read."""
    try:
        for record in MS3Record.from_buffer(data):
            return record.starttime / 1e9, record.sourceid or ""
    except (MiniSEEDError, ValueError):
        pass
    return None

"""miniSEED 2 and 3, from seismic stations. Samples stay in the digitiser's counts."""

from pymseed import MiniSEEDError, MS3Record, MS3TraceList, sourceid2nslc

from spanpulse.errors import InputError
from spanpulse.readers.limits import MAX_VALUES, check_limit
from spanpulse.readers.options import ReadingOptions
from spanpulse.readers.parts import Part, Series, as_floats


def read(data: bytes, options: ReadingOptions) -> list[Part]:
    blocks = [(record.reclen, record.samplecnt) for record in MS3Record.from_buffer(data)]
    if data[sum(length for length, _ in blocks) :].strip(b"\0 "):
        raise InputError("It is cut off: its last block is incomplete.")
    check_limit(sum(count for _, count in blocks), MAX_VALUES, "values")
    with MS3TraceList.from_buffer(data, unpack_data=True) as traces:
        return [
            Series(
                ".".join(sourceid2nslc(trace.sourceid)),
                as_floats(segment.np_datasamples),
                segment.samprate,
                "counts" if segment.sampletype == "i" else "",
                segment.starttime / 1e9,
                dated=True,
            )
            for trace in traces
            for segment in trace
            if segment.sampletype in ("i", "f", "d") and segment.samprate > 0
        ]


def first_record(data: bytes) -> tuple[float, str] | None:
    """The start and the channel of the first block, if it can be read."""
    try:
        for record in MS3Record.from_buffer(data):
            return record.starttime / 1e9, record.sourceid or ""
    except (MiniSEEDError, ValueError):
        pass
    return None

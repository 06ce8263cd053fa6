"""SAC and the other formats of seismology that ObsPy reads."""

import io
from typing import BinaryIO

from spanpulse.errors import InputError
from spanpulse.readers.parts import Part, Series, as_floats, distinct
from spanpulse.readers.source import format_of
from spanpulse.reading_options import ReadingOptions
from spanpulse.times import YEAR_S


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    data = stream.read()
    kind = format_of(data)[1]
    try:
        import obspy
    except ImportError as error:
        raise InputError(f"It is a {kind} file; install the extra spanpulse[seismic] to read it.") from error
    # Left to find the format itself, ObsPy would also try to unpickle the file.
    traces = obspy.read(io.BytesIO(data), kind, check_compression=False, round_sampling_interval=False)
    names = [trace.id.strip(".") for trace in traces]
    return [
        Series(
            name,
            as_floats(trace.data) * (trace.stats.calib if kind == "KNET" else 1),
            float(f"{trace.stats.sampling_rate:.6g}"),
            "m/s²" if kind == "KNET" else "",
            trace.stats.starttime.timestamp,
            dated=trace.stats.starttime.timestamp > YEAR_S,
        )
        for name, trace in zip(names if kind == "GSE2" else distinct(names), traces, strict=True)
    ]

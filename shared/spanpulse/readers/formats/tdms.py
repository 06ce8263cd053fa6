"""National Instruments' TDMS."""

import struct
from collections import Counter
from typing import BinaryIO

import numpy as np
from nptdms import TdmsChannel, TdmsFile

from spanpulse.errors import InputError
from spanpulse.guessing.headers import may_name_time, seconds_in, tidy, tidy_unit
from spanpulse.notes import note
from spanpulse.readers.parts import Column, Part, Series, Sheet, as_floats, as_samples
from spanpulse.readers.texts import as_stamps
from spanpulse.readers.timing.numeric_times import rises
from spanpulse.reading_options import ReadingOptions
from spanpulse.size_limits import MAX_VALUES, check_limit
from spanpulse.textfile import first_bytes, size_of

_NO_DATE_BEFORE = np.datetime64("1971-01-01")
_UNSUITED_FLAGS = 0xE0  # of a segment: interleaved, big-endian, or raw DAQmx data


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    facts = TdmsFile.read_metadata(stream)
    if facts.file_status.incomplete_final_segment:
        lengths = (facts.file_status.channel_statuses or {}).values()
        if not lengths or any(length.read_length < length.expected_length for length in lengths):
            raise InputError("It is cut off: its last segment is incomplete.")
        note("The TDMS file was never closed. It is read as far as it was written.")
    check_limit(sum(len(c) for group in facts.groups() for c in group.channels()), MAX_VALUES, "values")
    file = TdmsFile.open(stream) if _is_one_segment(stream) else TdmsFile.read(stream)
    uses = Counter(channel.name for group in file.groups() for channel in group.channels())
    parts: list[Part] = []
    for group in file.groups():
        channels = [channel for channel in group.channels() if len(channel) and channel.dtype.kind in "iufM"]
        # A step of 1 is LabVIEW's default, so a channel of times or the user's rate counts for more.
        clocked = {len(c) for c in channels if c.dtype.kind == "M" or _is_clock(c)}
        if options.rate_hz and all(_step_s(channel) == 1 for channel in channels):
            clocked = {len(channel) for channel in channels}
        elif channels and not clocked and all(_step_s(channel) == 1 for channel in channels):
            note(f"Group {group.name!r} is read at 1 Hz, also LabVIEW's default; --rate gives another.")
        untimed: dict[int, list[Column]] = {}
        for channel in channels:
            name = f"{group.name}/{channel.name}" if uses[channel.name] > 1 else channel.name
            column = _column(channel, name)
            if _step_s(channel) and len(channel) not in clocked:
                parts += [] if column.name.lower() == "time" else [_series(channel, column)]
            else:
                untimed.setdefault(len(channel), []).append(column)
        properties = [[key, str(value)] for key, value in {**file.properties, **group.properties}.items()]
        starts = [c.properties.get("wf_start_time") for c in channels if not _is_default_timing(c)]
        properties += [["Start", f"{start}Z"] for start in starts[:1] if start is not None]
        parts += [Sheet(columns, properties) for columns in untimed.values()]
    return parts


def _is_one_segment(stream: BinaryIO) -> bool:
    """Read whole, a segment is in memory twice. If it is most of the file, channels are read singly."""
    size = size_of(stream)
    flags, _, length = struct.unpack_from("<IIQ", first_bytes(stream, 20).ljust(20), 4)
    return size / 2 < length < size and not flags & _UNSUITED_FLAGS


def _is_clock(channel: TdmsChannel) -> bool:
    step_s = _step_s(channel)
    return may_name_time(channel.name) and (not step_s or (step_s == 1 and rises(as_floats(channel[:1000]))))


def _step_s(channel: TdmsChannel) -> float | None:
    """LabVIEW writes a step of 1, with no start, for a waveform that was given no timing."""
    step = float(channel.properties.get("wf_increment", 0))
    return step if 0 < step < np.inf and not (step == 1 and _is_default_timing(channel)) else None


def _is_default_timing(channel: TdmsChannel) -> bool:
    start = channel.properties.get("wf_start_time")
    return isinstance(start, np.datetime64) and bool(start < _NO_DATE_BEFORE)


def _column(channel: TdmsChannel, name: str) -> Column:
    if channel.dtype.kind == "M":
        return Column(name, as_stamps(channel[:], utc=True))
    unit = channel.properties.get("unit_string") or channel.properties.get("NI_UnitDescription", "")
    return Column(tidy(name), as_samples(channel[:]), tidy_unit(str(unit)))


def _series(channel: TdmsChannel, column: Column) -> Series:
    scale = seconds_in("", str(channel.properties.get("wf_xunit_string", ""))) or 1.0
    offset_s = float(channel.properties.get("wf_start_offset", 0)) * scale
    rate_hz = float(f"{1 / (channel.properties['wf_increment'] * scale):.12g}")
    start = channel.properties.get("wf_start_time")
    if dated := isinstance(start, np.datetime64) and not _is_default_timing(channel):
        offset_s += int(np.asarray(start).astype("datetime64[us]").astype(np.int64)) / 1e6
    return Series(column.name, column.values, rate_hz, column.unit, offset_s, dated)

"""LabVIEW's measurement files (LVM): segments of rows, each of which may have a header of its own."""

import re
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.guessing.headers import tidy_unit
from spanpulse.readers.formats.delimited import sheet_in
from spanpulse.readers.parts import Part
from spanpulse.readers.sheets.layout import padded
from spanpulse.reading_options import ReadingOptions
from spanpulse.textfile import decode

_STEP_ROUNDING_S = 5.1e-7  # Delta_X has six decimals.


@dataclass(frozen=True)
class _Segment:
    facts: dict[str, list[str]]
    names: str
    lines: list[str]

    def fact(self, key: str) -> str:
        return next(filter(None, self.facts.get(key, [])), "0").replace(",", ".")

    @property
    def start(self) -> str:
        return f"{self.fact('Date').replace('/', '-')}T{self.fact('Time')[:15]}"


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    text = re.sub(
        r"(?s)\*{3}Start_Special.*?End_Special[^\n]*\n", "", decode(stream.read(), options.encoding)
    )
    separator = "," if re.search(r"\nSeparator\WComma", text[:1000]) else "\t"
    segments = [_segment(part, separator) for part in text.split(f"\nChannels{separator}")[1:]]
    segments = [segment for segment in segments if segment.lines]
    if not segments or options.header_row:
        return [sheet_in(text, options)]
    first = segments[0]
    if any(segment.names != first.names for segment in segments):
        raise InputError("Its channels change from one segment to another; split it there.")
    body = "\n".join([first.names, *(line for segment in segments for line in segment.lines), ""])
    mark = re.search(r"\nDecimal_Separator\W([.,])", text[:1000])
    decimal = options.decimal or (mark[1] if mark else None)
    sheet = sheet_in(body, replace(options, separator=separator, header_row=1, decimal=decimal))
    columns, units = [], padded(["", *first.facts.get("Y_Unit_Label", [])], len(sheet.columns))
    for column, unit in zip(sheet.columns, units, strict=True):
        if column.name not in ("X_Value", "Comment"):
            columns.append(replace(column, unit=column.unit or tidy_unit(unit)))
        elif column.name == "X_Value" and _is_timed(column.values, first):
            columns.append(replace(column, values=_seconds(column.values, segments), unit="s"))
    preamble = [["Start", first.start]] if first.start > "1971" else []
    return [replace(sheet, columns=columns, preamble=preamble)]


def _segment(text: str, separator: str) -> _Segment:
    header, _, body = text.partition("***End_of_Header***")
    rows = [line.split(separator) for line in map(str.rstrip, header.split("\n"))]
    names, *lines = [line for line in body.split("\n") if line.strip(separator + " ")] or [""]
    samples = [line for line in lines if not line[0].isalpha()]  # The next header may open with notes.
    return _Segment({row[0]: row[1:] for row in rows}, names, samples)


def _is_timed(written: Floats, first: _Segment) -> bool:
    """LabVIEW numbers the rows, with a step of 1, if it was given no timing."""
    return float(first.fact("Delta_X")) != 1 or bool((written % 1 > 0).any())


def _seconds(written: Floats, segments: list[_Segment]) -> Floats:
    """Each row's time: as written or counted from X0; by the headers' clock where those start again."""
    counts = np.array([len(segment.lines) for segment in segments])
    firsts = np.cumsum(counts) - counts
    if np.isnan(written).all():
        if len(set(filter(None, segments[0].facts["Delta_X"]))) > 1:
            raise InputError("Its channels have different rates and no X columns; save one for each channel.")
        origins_s = np.array([float(each.fact("X0")) for each in segments])
        step_s = float(segments[0].fact("Delta_X"))
        finer_s = np.ptp(origins_s) / max(firsts[-1], 1)
        step_s = finer_s if abs(finer_s - step_s) < _STEP_ROUNDING_S else step_s
        written = np.repeat(origins_s - firsts * step_s, counts) + np.arange(counts.sum()) * step_s
    if len(written) != counts.sum() or (np.diff(written[firsts]) > 0).all():
        return written
    starts = np.array([segment.start for segment in segments], "datetime64[us]")
    return written + np.repeat((starts - starts[0]) / np.timedelta64(1, "s") - written[firsts], counts)

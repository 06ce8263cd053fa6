"""Text in which a header announces each channel's samples: PEER, CSMIP, COSMOS, SLIST, TSPAIR and SAF."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import BinaryIO

import numpy as np

from spanpulse.errors import InputError
from spanpulse.readers.parts import Part, Series, distinct
from spanpulse.reading_options import ReadingOptions
from spanpulse.textfile import decode

_ANNOUNCEMENTS = (
    r"NPTS *= *(?P<count>\d+)\W+DT *= *(?P<step>[\d.]+(e[-+]?\d+)?)",
    r"(?P<count>\d+) +(?P<step>[\d.e+-]+) +NPTS, *DT",
    r"(?P<count>\d+) points of accel data equally spaced at +(?P<step>[\d.]+) sec"
    r"\W+(?:in|units:) (?P<unit>[\w/]+)",
    r"(?P<count>\d+) accelerogram points at (?P<rate>[\d.]+) pts/sec in units of (?P<unit>[\w/]+)",
    r"(?P<count>\d+) [a-z. ]+ pts, +approx +\d+ secs, units= *(?P<unit>[\w/]+)",
    r"TIMESERIES (?P<name>\S+), (?P<count>\d+) samples, (?P<rate>\S+) sps, (?P<start>\S+),"
    r" \w+, \w+,? ?(?P<unit>\S*)",
)
_US_START = r"(?i)(?:start|trigger) time: *(\d+)/(\d+)/(\d+), *(\d+): ?(\d+): ?([\d.]+) +(?:UTC|GMT)"


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    text = decode(stream.read(), options.encoding).replace("\xa0", " ")
    if text.startswith("SESAME"):
        return _sesame(text)
    form = next(form for form in _ANNOUNCEMENTS if re.search(rf"(?i)\b{form}", text[:8000]))
    announced = list(re.finditer(rf"(?i)\b{form}.*\n", text))
    edges = [0, *(match.end() for match in announced), len(text)]
    series = [
        _series(match, text[edges[index] : match.start()], text[match.end() : edges[index + 2]], options)
        for index, match in enumerate(announced)
    ]
    names = [one.name for one in series]
    names = names if "?P<name>" in form else distinct(names)  # Named traces may continue one another.
    return [replace(one, name=name) for one, name in zip(series, names, strict=True)]


def _series(announced: re.Match[str], header: str, body: str, options: ReadingOptions) -> Series:
    facts, count = announced.groupdict(), int(announced["count"])
    if re.search(r"(?i)points| pts,", announced[0]):  # Fortran's fields of fixed width may touch.
        field = re.search(r"(?i)\(\d+[fe](\d+)\.", announced[0])
        cells = re.findall(f".{{{field[1] if field else 10}}}", body)
    else:
        cells = body.split()[1::2] if "TSPAIR" in announced[0] else re.sub(r"(?<=\d)-", " -", body).split()
    channel = re.search(r"(?i)\bchan +(\d+):", header)
    name = facts.get("name") or (f"chan{channel[1]}" if channel else "")
    unit = (facts.get("unit") or "".join(re.findall(r"(?i)units of (\S*\w)", header)[:1])).lower()
    unit = unit.replace("/sec", "/s").replace("/s/s", "/s2")
    us_start = re.search(_US_START, header)
    start = us_start.group(3, 1, 2, 4, 5, 6) if us_start else re.findall(r"[\d.]+", facts.get("start", ""))
    return _dated(Series(name, _samples(cells[:count], count), _rate(facts, options), unit), start)


def _rate(facts: dict[str, str], options: ReadingOptions) -> float:
    if "step" in facts:
        return float(f"{1 / float(facts['step']):.12g}")
    if not (rate_hz := facts.get("rate") or options.rate_hz):
        raise InputError("The sample rate is missing: COSMOS's numbered headers are not read. Give --rate.")
    return float(rate_hz)


def _sesame(text: str) -> list[Part]:
    header, body = re.split(r"\n####.*\n", text, maxsplit=1)
    facts = {key: value.strip() for key, value in re.findall(r"(?m)^(\w+) *=(.*)", header)}
    columns = _samples(body.split(), 3 * int(facts["NDAT"])).reshape(-1, 3).T
    names = distinct([facts.get(f"CH{number}_ID", "") for number in range(3)])
    rate_hz, unit = float(facts["SAMP_FREQ"]), facts.get("UNITS", "").replace("Counts", "counts")
    start = facts.get("START_TIME", "").split()
    return [_dated(Series(*pair, rate_hz, unit), start) for pair in zip(names, columns, strict=True)]


def _samples(cells: list[str], count: int) -> np.ndarray:
    if len(cells) < count:
        raise InputError(f"It is cut off: it has {len(cells):,} of the {count:,} samples that it announces.")
    return np.array(cells, float)


def _dated(series: Series, fields: Sequence[str]) -> Series:
    """From the year to the second, in UTC. A recorder that has no date writes zeros, or counts from 1970."""
    if len(fields) < 6 or not int(fields[1]):
        return series
    year, month, day, hour, minute = map(int, fields[:5])
    year += 0 if year > 99 else 2000 if year < 70 else 1900
    start = datetime(year, month, day, hour, minute, tzinfo=UTC)
    return replace(series, start_s=start.timestamp() + float(fields[5]), dated=year != 1970)

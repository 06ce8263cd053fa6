"""Text in which a header announces each channel's samples: PEER, CSMIP, COSMOS, SLIST, TSPAIR and SAF."""

import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from spanpulse.errors import InputError
from spanpulse.readers.options import ReadingOptions
from spanpulse.readers.parts import Part, Series, distinct
from spanpulse.readers.text import decode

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
_US_START = re.compile(
    r"(?i)(?:start|trigger) time: *(\d+)/(\d+)/(\d+), *(\d+): ?(\d+): ?([\d.]+) +(?:UTC|GMT)"
)


def read(data: bytes, options: ReadingOptions) -> list[Part]:
    text = decode(data, options.encoding).replace("\xa0", " ")
    if text.startswith("SESAME"):
        return _sesame(text)
    form = next(form for form in _ANNOUNCEMENTS if re.search(rf"(?i)\b{form}", text[:8000]))
    announced = list(re.finditer(rf"(?i)\b{form}.*\n", text))
    edges = [0, *(match.end() for match in announced), len(text)]
    series = [
        _series(match, text[edges[index] : match.start()], text[match.end() : edges[index + 2]], options)
        for index, match in enumerate(announced)
    ]
    if "name" in announced[0].groupdict():  # Traces of one name are stretches of one channel.
        return list(series)
    return [
        replace(one, name=name) for one, name in zip(series, distinct([s.name for s in series]), strict=True)
    ]


def _series(announced: re.Match[str], header: str, body: str, options: ReadingOptions) -> Series:
    facts, count = announced.groupdict(), int(announced["count"])
    if re.search(r"(?i)points| pts,", announced[0]):  # Fortran's fields of fixed width may touch.
        field = re.search(r"(?i)\(\d+[fe](\d+)\.", announced[0])
        cells = re.findall(f".{{{field[1] if field else 10}}}", body)
    else:
        cells = body.split()[1::2] if "TSPAIR" in announced[0] else re.sub(r"(?<=\d)-", " -", body).split()
    channel = re.search(r"(?i)\bchan +(\d+):", header)
    unit = re.search(r"(?i)units of (\S*\w)", header)
    series = Series(
        facts.get("name") or (f"chan{channel[1]}" if channel else ""),
        _samples(cells[:count], count),
        _rate(facts, options),
        (facts.get("unit") or (unit[1] if unit else "")).lower().replace("/sec", "/s").replace("/s/s", "/s2"),
    )
    if "start" in facts:
        return _dated(series, datetime.fromisoformat(facts["start"]).replace(tzinfo=UTC))
    if start := _US_START.search(header):
        month, day, year, hour, minute = map(int, start.groups()[:5])
        year += 0 if year > 99 else 2000 if year < 70 else 1900
        return _dated(series, datetime(year, month, day, hour, minute, tzinfo=UTC), float(start[6]))
    return series


def _rate(facts: dict[str, str], options: ReadingOptions) -> float:
    if "step" in facts:
        return float(f"{1 / float(facts['step']):.12g}")
    if not (rate_hz := facts.get("rate") or options.rate_hz):
        raise InputError(
            "The sample rate is missing: a COSMOS file's numbered headers are not read. Give --rate."
        )
    return float(rate_hz)


def _sesame(text: str) -> list[Part]:
    header, body = re.split(r"\n####.*\n", text, maxsplit=1)
    facts = {key: value.strip() for key, value in re.findall(r"(?m)^(\w+) *=(.*)", header)}
    columns = _samples(body.split(), 3 * int(facts["NDAT"])).reshape(-1, 3).T
    names = distinct([facts.get(f"CH{number}_ID", "") for number in range(3)])
    rate_hz, unit = float(facts["SAMP_FREQ"]), facts.get("UNITS", "").replace("Counts", "counts")
    series = [Series(name, values, rate_hz, unit) for name, values in zip(names, columns, strict=True)]
    if len(fields := facts.get("START_TIME", "").split()) < 6 or int(fields[0]) < 1971:
        return list(series)
    year, month, day, hour, minute = map(int, fields[:5])
    return [
        _dated(one, datetime(year, month, day, hour, minute, tzinfo=UTC), float(fields[5])) for one in series
    ]


def _samples(cells: list[str], count: int) -> np.ndarray:
    if len(cells) < count:
        raise InputError(f"It is cut off: it has {len(cells):,} of the {count:,} samples that it announces.")
    return np.array(cells, float)


def _dated(series: Series, start: datetime, seconds: float = 0.0) -> Series:
    return replace(series, start_s=start.timestamp() + seconds, dated=True)

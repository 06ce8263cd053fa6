"""Facts that a file states above its data: the sample rate, the start and the time zone."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from spanpulse.guessing.headers import SECONDS_IN, words
from spanpulse.readers.numbers import stated_number

Preamble = Sequence[Sequence[str]]

_VALUE = (
    r"\s*(?:[\[(]\s*(?P<before>[^\])]*)[\])]|[_ ](?P<suffix>hz|s|ms))?[\s:=\"]+"
    r"(?P<one_over>1/)?(?P<value>\d{1,3}[ '’]\d{3}\b|\.?\d++(?:[.,]\d+)?+(?:e[-+]?\d+)?)(?![:/.,-]\d)"
    r" ?(?P<after>[a-zµ/]*)"
)
_RATE = re.compile(
    r"(?:\b(?:samp(?:l(?:e|es|ing))?|scan|data|acquisition|output|update|logging)[ _]?"
    r"(?:rate|freq(?:uency)?)|abtast(?:rate|frequenz)"
    r"|(?<![a-z])(?:fs|f_s|fsamp|sfreq|sps|odr|srate)|^\W*(?:rate|sr|freq(?:uency)?(?=.*hz)))" + _VALUE,
    re.I,
)
_STEP = re.compile(
    r"\b(?:sampl(?:e|ing)[ _]?(?:interval|period|time)|time[ _]?(?:step|increment)|delta[ _]?[tx]"
    r"|dt|^ts|^increment)" + _VALUE,
    re.I,
)
_START = re.compile(
    r"\b(?:start(?:ed)?(?:[ _]?(?:time|date|at))?|t0)\b[\s:=\"]+(\d{4})[-/. ](\d\d?)[-/. ](\d\d?)[T_, ]+"
    r"(\d\d?)[-: ](\d\d)(?:[-: ](\d\d)(?:[.,_](\d{1,9})\d*)?)? ?([AP]M)?"
    r" ?((?:(?:Z|UTC|GMT|CES?T|EES?T|[EMP][SD]T|JST)\b)?(?:[-+]\d\d?(?::?\d\d)?)?)",
    re.I,
)
_HERTZ_IN = dict.fromkeys(["", "hz", "sps", "s/s", "samples/s", "samples"], 1.0) | {"khz": 1e3, "ks/s": 1e3}


def stated_rate(preamble: Preamble, decimal: str | None) -> float | None:
    """The rate in Hz from lines such as ``Sample rate: 2 kHz`` or ``dt = 0.01``, if they agree on one."""
    stated = _settings(_RATE, preamble, decimal)
    rates = {value * _HERTZ_IN[unit] for value, unit in stated if unit in _HERTZ_IN}
    for value, unit in () if rates else _settings(_STEP, preamble, decimal):
        if (unit in SECONDS_IN or not unit) and value * SECONDS_IN.get(unit, 1.0) < 1:
            rates.add(1 / (value * SECONDS_IN.get(unit, 1.0)))
    return rates.pop() if len(rates) == 1 else None


def possible_rates(preamble: Preamble) -> list[str]:
    """Settings such as ``freq 50``, which may as well be a shaker's frequency."""
    return [line for line in _lines(preamble) if re.search(r"(?i)(rate|freq|hz|step|interval)\w*\W+\d", line)]


def states_count(preamble: Preamble, count: int) -> bool:
    return any(re.search(rf"(?<![\d.])0*{count}(?![\d.])", line) for line in _lines(preamble))


def stated_start(preamble: Preamble) -> str | None:
    for line in _lines(preamble):
        if match := _START.search(line):
            year, month, day, hour, minute, second, fraction, half, zone = match.groups("")
            clock = f"{hour:0>2}:{minute}:{second:0>2}.{fraction or 0}{half}"
            return f"{year}-{month:0>2}-{day:0>2} {clock}{zone}"
    return None


def stated_zone(preamble: Preamble) -> str | None:
    """The zone from ``Time zone: Europe/Zurich``, or from a row of keys above a row of values."""
    for keys, values in pairwise(preamble):
        facts = dict(zip(keys, values, strict=False))
        if re.fullmatch(r"-?\d{1,5}", offset := facts.get("utc_offset_seconds", "")):
            hours, minutes = divmod(abs(int(offset)) // 60, 60)
            return f"{'-' if int(offset) < 0 else '+'}{hours:02}:{minutes:02}"
    found = (re.search(r"\btime[ _]?zone[\s:=\"]+([\w/+:-]+)", line, re.I) for line in _lines(preamble))
    return next((match[1] for match in found if match), None)


def _settings(form: re.Pattern[str], preamble: Preamble, decimal: str | None) -> Iterator[tuple[float, str]]:
    for line in _lines(preamble):
        if match := form.search(line):
            after = match["after"].lower().replace("µ", "u")
            unit = match["before"] or match["suffix"] or (after if after in _HERTZ_IN | SECONDS_IN else "")
            value = stated_number(match["value"], decimal)
            if 0 < value < 1e9:
                value = 1 / value if match["one_over"] else value
                yield value, unit.lower() if unit.lower() in _HERTZ_IN else "".join(words(unit))


def _lines(preamble: Preamble) -> Iterator[str]:
    return (" ".join(row)[:500] for row in preamble)

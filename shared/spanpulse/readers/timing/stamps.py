"""The forms in which dates, times of day and zones are written."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.readers.parts import Column
from spanpulse.times import DAY_S, HOUR_S

MONTHS = (
    "jan|jän|gen|ene", "feb|fév|fev", "mar|mär|mrz|mrt|maa", "apr|avr|abr", "may|mai|mei|mag", "jun|juin|giu",
    "jul|juil|lug", "aug|aoû|aou|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|déc|dic",
)  # fmt: skip
_ZONE_HOURS = {
    "": np.nan, "z": 0, "utc": 0, "gmt": 0, "ut": 0, "wet": 0, "west": 1, "cet": 1, "mez": 1, "cest": 2,
    "mesz": 2, "eet": 2, "eest": 3, "est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
    "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13,
}  # fmt: skip
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-zéû]*"
_DATE = (
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<a>\d{{1,4}}|{_MONTH})(?P<mark>[-./年]|\.? ) ?"
    rf"(?P<b>\d{{1,2}}|{_MONTH})(?:(?:[-./月]|[.,]? ) ?(?P<c>\d{{1,4}})[.日]?)?"
)
_CLOCK = (
    r"(?P<hour>\d{1,3})[:h](?P<minute>\d\d)(?::(?P<second>\d\d?))?(?:(?P<point>[.,:])(?P<fraction>\d{1,12}))?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>(?:[a-z]{1,4})?(?: ?[-+]\d\d?(?::?\d\d)?)?)(?: utc|\[.*\])?"
)
STAMP = rf"^(?:{_DATE})?(?:(?:^|[t_-]|,? +(?:(?:at|[-@]) )?){_CLOCK})?$"
RESPELLINGS = (
    (r"^'|^0 days | uhr$", ""),
    (r"(:\d\d ?[ap])$", r"\1m"),
    (r"(^| )(\d\d?)(?:h| ?([ap]m))$", r"\1\2:00\3"),
    (r"^(\d{4})[_:](\d\d)[_:](\d\d)", r"\1-\2-\3"),
    (rf"^({_MONTH})[-. ]+(\d{{4}})$", r"1 \1 \2"),
    (r"^(\S+[-./]\d{2,4}) (\d\d?)\.(\d\d)$", r"\1 \2:\3"),
    (r"^(\S+[-./]\d{2,4}) (\d\d?)\.(\d\d)\.(\d\d)", r"\1 \2:\3:\4"),
    (r"^(\d{4})(\d\d)(\d\d)([t_ -])", r"\1-\2-\3\4"),
    (r"^(\d{4}-\d\d-\d\d)[t_ -](\d\d)[-_.]?(\d\d)[-_.]?(\d\d)", r"\1 \2:\3:\4"),
    (r"^(\d{4}-\d\d-\d\d)[t_ ](\d\d)[-_.]?(\d\d)(z?)$", r"\1 \2:\3\4"),
    (r"^(\d{4}-\d\d-\d\d)[t ](\d\d)(z?)$", r"\1 \2:00\3"),
    (r"^[a-z]{3} ([a-z]{3}) +(\d+) ([\d:.]+)((?: [a-z]+)?) (\d{4})$", r"\1 \2 \5 \3\4"),
)
_FIRST_YEAR, _LAST_YEAR = 1000, 2999


@dataclass(frozen=True)
class Stamps:
    """What the clock showed, in seconds since 1970 or, if not ``dated``, since midnight. NaN if unreadable.

    ``offset_s`` is how far that clock was ahead of UTC, and NaN where the ``columns`` do not say.
    """

    shown_s: Floats
    columns: Sequence[Column]
    form: str
    offset_s: Floats | float = np.nan
    dated: bool = True


@lru_cache(maxsize=4096)
def stamp_kind(cell: str) -> str:
    """``date`` (with or without a time), ``clock``, or nothing."""
    text = cell.strip().lower()
    if not 2 < len(text) < 70:
        return ""
    for pattern, replacement in RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    match = re.match(STAMP, text, re.A)
    if not match:
        return ""
    if not match["a"]:
        return "clock"
    month_only = (len(match["a"]) == 4 and match["mark"] in "-/") or match["b"].isalpha()
    return "date" if match["c"] or (month_only and len(match["a"]) == 4) else ""


def kind_of_column(column: Column) -> str:
    """The kind of most of its cells."""
    if not column.is_text:
        return ""
    cells = column.values
    sample = [*cells[:30].to_pylist(), *cells[len(cells) // 2 :][:30].to_pylist(), *cells[-30:].to_pylist()]
    kinds = [stamp_kind(cell) for cell in sample if cell]
    return next((kind for kind in ("date", "clock") if kinds.count(kind) > len(kinds) / 2), "")


def parse_pattern(columns: Sequence[Column], pattern: str) -> Stamps:
    """Read cells, joined by spaces, as ``strptime`` does. Numbers get back their leading zeros."""
    import pandas as pd

    fields = pattern.split() if len(pattern.split()) == len(columns) else [""] * len(columns)
    texts = map(" ".join, zip(*map(_as_texts, columns, fields), strict=True))
    try:
        moments = pd.to_datetime(list(texts), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--time-format {pattern!r} is no pattern: {error}.") from error
    dated = "%y" in pattern.lower()
    shown_s = (moments - pd.Timestamp(1970 if dated else 1900, 1, 1, tz="UTC")).total_seconds().to_numpy()
    return Stamps(shown_s, columns, pattern, 0.0 if "%z" in pattern.lower() else np.nan, dated)


def _as_texts(column: Column, field: str) -> list[str]:
    width = len(time.strftime(field, time.gmtime(0)))
    return column.values.to_pylist() if column.is_text else [f"{n:0{width}.0f}" for n in column.values]


def civil_seconds(year: Floats, month: Floats, day: Floats) -> Floats:
    """Midnight of each date in seconds since 1970; NaN where there is no such date."""
    valid = (year >= _FIRST_YEAR) & (year <= _LAST_YEAR) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    first, following = (start.astype("datetime64[D]").astype(np.int64) for start in (months, months + 1))
    return np.where(valid & (day <= following - first), (first + day - 1) * DAY_S, np.nan)


def zone_offset(text: str) -> float:
    """The seconds ahead of UTC of ``+01:00``, ``GMT-5`` or ``CEST``; NaN for anything else."""
    match = re.fullmatch(r"([a-z]*) ?(?:([-+])(\d\d?):?(\d\d)?)?", text.strip().lower())
    if not match or not match[2]:
        return _ZONE_HOURS.get(match[1], np.nan) * HOUR_S if match else np.nan
    return (int(match[3]) * HOUR_S + int(match[4] or 0) * 60) * (-1 if match[2] == "-" else 1)

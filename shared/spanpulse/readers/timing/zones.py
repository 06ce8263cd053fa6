"""From what a clock showed to UTC."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.errors import InputError
from spanpulse.notes import guessed, listed
from spanpulse.readers.parts import Column
from spanpulse.readers.preamble import Preamble, stated_start, stated_zone
from spanpulse.readers.texts import as_texts
from spanpulse.readers.timing.stamps import zone_offset
from spanpulse.reading_options import ReadingOptions
from spanpulse.times import DAY_S, readable, zone

_IN_HEADER = re.compile(r"(?<![a-z])(?:(?:utc|gmt)(?: ?[-+]\d\d?(?::?\d\d)?)?|[a-z]+/[a-z_]+)(?![a-z])", re.I)
_LOCAL_IN_HEADER = re.compile(r"(?<![a-z])(CES?T|MES?Z|EES?T|[EMP][SD]T|JST)(?![a-z])", re.I)
_FARTHEST_S = 3e10  # from 1970, and within the years that Python counts


def zone_of(header: str, preamble: Preamble, hint: str | None, zones: Sequence[Column] = ()) -> str:
    """The zone that the file states, else the user's, else UTC. The user's word beats an abbreviation.

    A column of ``zones``, or of offsets in hours, states one only if it never changes.
    """
    cells = {cell for column in zones for cell in column.values.tolist()}
    labels = sorted({cell if isinstance(cell, str) else f"{cell:+g}" for cell in cells} - {"", "+nan"})
    stated = [*(labels if len(labels) == 1 else ()), *_IN_HEADER.findall(header), stated_zone(preamble) or ""]
    if certain := next(filter(_is_zone, stated), None):
        guessed("Time zone", f"{certain}, as the file states", "")
        return certain
    if hint is None and (unclear := labels or _LOCAL_IN_HEADER.findall(header)):
        raise InputError(
            f"The times are in {listed(unclear)}, which may or may not follow summer time; "
            "give --timezone, as a place (Europe/Zurich) or a fixed offset (+01:00)."
        )
    if hint is None:
        guessed("Time zone", "UTC", "--timezone")
    return hint or "UTC"


def start_of(preamble: Preamble, options: ReadingOptions) -> float | None:
    """The start that the lines above the data state."""
    if not (text := stated_start(preamble)):
        return None
    from spanpulse.readers.timing.text_times import parse_stamps

    stamps = parse_stamps(Column("", as_texts([text])), options)
    if np.isnan(stamps.shown_s[0]):
        return None
    guessed("Start", f"{text}, as the file states", "")
    if np.isnan(stamps.offset_s):
        return float(to_utc(stamps.shown_s, zone_of("", preamble, options.timezone))[0])
    return float((stamps.shown_s - stamps.offset_s)[0])


def to_utc(shown_s: Floats, zone_name: str) -> Floats:
    """Times in the order of the file, which tells the two passes of the hour that autumn repeats."""
    if _is_fixed(zone_name):
        return shown_s - zone_offset(zone_name)
    time_s, late = (shown_s - _offsets(shown_s, zone(zone_name), fold) for fold in (0, 1))
    if (skipped := late < time_s).any():
        raise InputError(
            f"{readable(shown_s[skipped.argmax()]).removesuffix(' UTC')} never came in {zone_name}, where "
            "the clocks went forward. If the logger ignores summer time, give an offset: --timezone +01:00."
        )
    twice = np.flatnonzero(late > time_s)
    if np.nansum(np.sign(np.diff(shown_s))) < -len(shown_s) / 2:
        twice = twice[::-1]
    nights = (shown_s[twice] + DAY_S / 2) // DAY_S
    for night in np.unique(nights):
        rows = twice[nights == night]
        second = rows[_second_pass(shown_s[rows])]
        time_s[second] = late[second]
    return time_s


def _second_pass(shown_s: Floats) -> Mask:
    steps_back = np.flatnonzero(np.diff(shown_s) < 0)
    if len(steps_back) == 1:
        return np.arange(len(shown_s)) > steps_back[0]
    _, first, counts = np.unique(shown_s, return_index=True, return_counts=True)
    return ~np.isin(np.arange(len(shown_s)), first) & (counts.max() == 2)


def _offsets(shown_s: Floats, place: tzinfo, fold: int) -> Floats:
    """The seconds ahead of UTC. Where the clocks change, ``fold`` 0 gives the old offset, and 1 the new."""

    def look_up(times_s: Floats) -> Floats:
        different, which = np.unique(times_s, return_inverse=True)
        moments = (datetime(1970, 1, 1, tzinfo=place) + timedelta(seconds=s) for s in different.tolist())
        offsets = (moment.replace(fold=fold).utcoffset() or timedelta() for moment in moments)
        return np.array([offset.total_seconds() for offset in offsets])[which]

    # Rows are looked up singly, to the minute, only on the days around a change.
    shown_s = np.nan_to_num(shown_s).clip(-_FARTHEST_S, _FARTHEST_S)
    days_s, day = np.unique(np.floor(shown_s / DAY_S) * DAY_S, return_inverse=True)
    before_s, after_s = look_up(days_s - DAY_S), look_up(days_s + 2 * DAY_S)
    offsets_s, changing = before_s[day], (before_s != after_s)[day]
    offsets_s[changing] = look_up(shown_s[changing] // 60 * 60)
    return offsets_s


def _is_fixed(name: str) -> bool:
    return bool(re.fullmatch(r"(?i)z|utc|gmt|(utc|gmt)? ?[-+]\d\d?(:?\d\d)?", name))


def _is_zone(name: str) -> bool:
    try:
        return _is_fixed(name) or ("/" in name and bool(zone(name)))
    except InputError:
        return False

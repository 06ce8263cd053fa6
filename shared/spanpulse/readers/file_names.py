"""What the name of a file says: the date that a logger put in it, and whether it is a record at all."""

import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePath

import numpy as np

from spanpulse.readers.timing.zones import to_utc
from spanpulse.times import DAY_S

_CLOCK = r"(?:[T_ ./@-]{0,3}([01]\d|2[0-3])(?:[-_:.h]?([0-5]\d)(?:[-_:.m]?([0-5]\d))?)?(?!\d)(Z|_?UTC)?)?"
_DAY = r"((?:19[789]|20\d)\d)([-_./]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])"
_DATE = re.compile(rf"(?<!\d){_DAY}{_CLOCK}(?!\d)")
_SHORT_DATE = re.compile(
    r"(?<!\d)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])[T_-]?([01]\d|2[0-3])[0-5]\d([0-5]\d)?(?!\d)"
)
_UNIX = re.compile(r"(?<!\d)(1\d{9})(\d{3})?(?!\d)")
_MONTH_OR_YEAR = re.compile(r"[-_. ]*(?<!\d)(19|20)\d\d([-_.]?\d\d)*(?!\d)")
_SIDE_SUFFIXES = (
    "md|pdf|docx?|html?|xml|json|ya?ml|toml|ini|png|jpe?g|svg|m4a|mp4|3gp|py|ipynb|tdms_index|md5|sha256|db"
)


@dataclass(frozen=True)
class NamedTime:
    """What the clock showed, in seconds since 1970. ``after`` is the rest of the name, less its suffix.

    ``ambiguity`` tells the user of another way to read it.
    """

    shown_s: float
    is_utc: bool
    has_clock: bool
    after: str
    ambiguity: str = ""

    def in_utc(self, timezone: str | None) -> float:
        return float(to_utc(np.array([self.shown_s]), "UTC" if self.is_utc else timezone or "UTC")[0])

    @property
    def is_numbered(self) -> bool:
        """Whether the file is one of a sequence that all carry the first one's date."""
        return bool(re.fullmatch(r"(?i)[\W_]*(part|file)?[\W_]*\d+\W?", self.after))


def time_in_name(path: Path, year_first: bool = False) -> NamedTime | None:
    """The time in ``deck_2024-03-01_12-00.csv``, ``1709294400.npy`` or ``2024/03/01/120000.npy``."""
    name = re.sub(r"(\.[A-Za-z]\w*)+$", "", path.name)
    name, ambiguity = _with_century(name, year_first)
    in_folders = _DATE.search("/".join([*path.parts[-4:-1], name]))
    match = _DATE.search(name) or (in_folders if in_folders and in_folders[6] else None)
    if match:
        try:
            day = datetime(int(match[1]), int(match[3]), int(match[4]), tzinfo=UTC)
        except ValueError:
            return None
        hour, minute, second = (int(field or 0) for field in match.group(5, 6, 7))
        shown = day + timedelta(hours=hour, minutes=minute, seconds=second)
        after = match.string[match.end() :]
        return NamedTime(shown.timestamp(), bool(match[8]), bool(match[5]), after, ambiguity)
    if unix := _UNIX.search(name):
        return NamedTime(int(unix[1]) + int(unix[2] or 0) / 1000, True, True, name[unix.end() :], ambiguity)
    return None


def _with_century(name: str, year_first: bool) -> tuple[str, str]:
    """1901301200 is noon on 30 January 2019, or a Unix time in 2030, when no record has been made yet."""
    if not (short := _SHORT_DATE.search(name)) or _DATE.search(name):
        return name, ""
    unix, digits = _UNIX.search(name), f"The {short[0]} in the file's name"
    if year_first or (unix and int(unix[1]) > time.time() + DAY_S):
        ambiguity = "" if year_first else f"{digits} is read as year, month, day, hour and minute."
        return f"{name[: short.start()]}20{name[short.start() :]}", ambiguity
    return name, f"{digits} is read as Unix time; if it starts with a year, give --year-first."


def short_names(source: str) -> list[str]:
    """Names for a file's logger, the shortest first. Without a date, one name serves all its files."""
    names = []
    for name in (source.rpartition("/")[2], "/".join(source.split("/")[-2:])):
        names += [_MONTH_OR_YEAR.sub("", _UNIX.sub("", _DATE.sub("", name))).strip("-_. /") or name, name]
    return [*names, source]


def natural_order(path: PurePath) -> list[tuple[str, int]]:
    """A key that sorts ``run2`` before ``run10``."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", str(path))]


def is_hidden(path: PurePath) -> bool:
    """Whether a relative path is a system's or an editor's own file, or a copy still being written."""
    return any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)


def is_side_file(path: PurePath) -> bool:
    """Whether a file is named as the notes, pictures and indexes that lie beside records are."""
    return bool(re.search(rf"(?i)\.({_SIDE_SUFFIXES})$|^(readme|licen[cs]e)", path.name))

"""When each recording of an archive began. Some names give a time only beside all the others."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from spanpulse.errors import InputError
from spanpulse.readers.file_names import NamedTime, time_in_name
from spanpulse_cloud.archive.analysis import ArchiveOptions, BatchResult

Recording = tuple[Path, ...]

_YEAR_LAST = re.compile(r"(?<!\d)([0-3]?\d)([-_.])([0-3]?\d)\2((?:19[789]|20\d)\d)(?!\d)")


@dataclass(frozen=True)
class StartTimes:
    """``problems`` says, of each recording that has no start, why not.

    ``guessed`` counts those of a dated archive that are only taken to follow another.
    """

    starts_s: dict[Recording, float]
    problems: dict[Recording, str]
    dated: bool
    guessed: int


def start_times(results: Mapping[Recording, BatchResult], options: ArchiveOptions) -> StartTimes:
    """Recordings whose names give the same time follow one another, as do those of an undated archive."""
    starts_s = {files: found.start_s for files, found in results.items() if found.start_s is not None}
    others = [files for files in results if files not in starts_s]
    named = _named_times({files: files[0] for files in others}, options.reading.day_first)
    if not (starts_s or named):
        named = _folder_times(others, options.reading.day_first)
    dated = bool(starts_s or named)
    problems: dict[Recording, str] = {}
    taken_s: dict[float, float] = defaultdict(float)
    guessed = 0
    for files in others:
        try:
            first_s = _in_utc(named.get(files), options.reading.timezone) if dated else 0.0
        except InputError as error:
            problems[files] = f"{files[0]}: {error}"
        else:
            starts_s[files] = first_s + taken_s[first_s]
            guessed += dated and taken_s[first_s] > 0
            taken_s[first_s] += results[files].duration_s
    return StartTimes(starts_s, problems, dated, guessed)


def _in_utc(named: NamedTime | None, timezone: str | None) -> float:
    if not named:
        raise InputError("It has no date, in it or in its name, and the others have.")
    return named.in_utc(timezone)


def _folder_times(recordings: Sequence[Recording], day_first: bool | None) -> dict[Recording, NamedTime]:
    """Of an archive with a folder for each day. A file's number is its hour only if all could be hours."""
    if len({files[0].parent for files in recordings}) < 2:
        return {}
    hours = _named_times({files: _as_name(files[0]) for files in recordings}, day_first)
    if len(hours) == len(recordings) and all(time.has_clock for time in hours.values()):
        return hours
    days = _named_times({files: _as_name(files[0].parent) for files in recordings}, day_first)
    return days if len({time.shown_s for time in days.values()}) > 1 else {}


def _as_name(path: Path) -> Path:
    return Path("-".join(path.parts[-4:]).lstrip("/\\"))


def _named_times(paths: Mapping[Recording, Path], day_first: bool | None) -> dict[Recording, NamedTime]:
    timed = [path for path in paths.values() if _time_in(path, True) or _time_in(path, False)]
    dates = [date for path in timed for date in _YEAR_LAST.finditer("/".join(path.parts[-2:]))]
    day_first = _is_day_first(dates, day_first)
    return {files: time for files, path in paths.items() if (time := _time_in(path, day_first))}


def _time_in(path: Path, day_first: bool) -> NamedTime | None:
    def year_first(date: re.Match[str]) -> str:
        day, month = date.group(1, 3) if day_first else date.group(3, 1)
        return f"{date[4]}-{month:0>2}-{day:0>2}"

    return time_in_name(Path(_YEAR_LAST.sub(year_first, str(path))))


def _is_day_first(dates: Sequence[re.Match[str]], hint: bool | None) -> bool:
    """As in tables: a number above 12 decides, then the user does, and with dots the day is first."""
    orders = {int(date[1]) > 12 for date in dates if max(int(date[1]), int(date[3])) > 12}
    if len(orders) == 1:
        return orders.pop()
    doubtful = [date for date in dates if date[2] != "." and int(date[1]) != int(date[3])]
    if hint is None and doubtful:
        raise InputError(
            f"The date in {doubtful[0].string} can be read in two ways; give --day-first or --month-first."
        )
    return hint is not False

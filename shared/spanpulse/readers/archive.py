"""Finding the recordings in an archive, without reading them."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path

from spanpulse.errors import InputError
from spanpulse.readers.file_names import is_hidden, is_side_file, natural_order, time_in_name
from spanpulse.readers.source import format_of

_FIRST_BYTES = 1 << 16
_SAME_START_S = 120.0
_ENOUGH_NAMES = 20  # so many Unix times do not all read as dates too


def find_recordings(paths: Iterable[str | PathLike[str]], year_first: bool = False) -> list[tuple[Path, ...]]:
    """The files under ``paths``, by name. Those of one time, a sensor each, go together."""
    files = list({file.resolve(): file for path in paths for file in _files_in(Path(path))}.values())
    times = [time_in_name(file, year_first) for file in files]
    if len(files) >= _ENOUGH_NAMES and all(time and time.ambiguity for time in times):
        raise InputError(
            f"All names carry digits that start with a year, as {files[0].name} does; give --year-first."
        )
    seismic = {file: found for file in files if (found := _seismic_start(file))}
    named: dict[object, list[Path]] = {}
    for file in files:
        if file not in seismic:
            named.setdefault(_shared_time(file, year_first) or file, []).append(file)
    position = {file: index for index, file in enumerate(files)}
    groups = (sorted(group, key=position.__getitem__) for group in [*named.values(), *_by_start(seismic)])
    return sorted(map(tuple, groups), key=lambda group: position[group[0]])


def _files_in(path: Path) -> Sequence[Path]:
    if not path.exists():
        raise InputError(f"{path}: There is no such file or folder.")
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("*") if file.is_file())
    wanted = (file for file in found if not is_hidden(file.relative_to(path)) and not is_side_file(file))
    return sorted(wanted, key=natural_order)


def _shared_time(file: Path, year_first: bool) -> tuple[float, str] | None:
    """``north_<time>.csv`` and ``south_<time>.csv`` are one record; ``<date>_1`` and ``<date>_2`` are two."""
    named = time_in_name(file, year_first)
    if not named or named.is_numbered:
        return None
    return named.shown_s, file.suffix.lower() + ("" if named.has_clock else named.after)


def _seismic_start(file: Path) -> tuple[float, str] | None:
    """The start and the channel of a miniSEED file. A damaged one is left for the reader to report."""
    try:
        with file.open("rb") as stream:
            data = stream.read(_FIRST_BYTES)
    except OSError:
        return None
    if format_of(data)[0] != "miniseed":
        return None
    from spanpulse.readers.formats.miniseed import first_record

    return first_record(data)


def _by_start(starts: dict[Path, tuple[float, str]]) -> Iterator[list[Path]]:
    """A station's files begin with a whole block each, so its channels start a little apart."""
    group: dict[str, Path] = {}
    first_s = 0.0
    for file, (start_s, channel) in sorted(starts.items(), key=lambda item: item[1]):
        if group and (channel in group or start_s - first_s > _SAME_START_S):
            yield list(group.values())
            group = {}
        first_s = first_s if group else start_s
        group[channel] = file
    if group:
        yield list(group.values())

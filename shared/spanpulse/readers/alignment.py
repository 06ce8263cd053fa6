"""From series with their own starts and rates to one record."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.notes import listed, note
from spanpulse.readers.channels import main_rate
from spanpulse.readers.file_names import short_names
from spanpulse.readers.parts import Series
from spanpulse.readers.timing.spacing import check_span, interpolate
from spanpulse.record import Record
from spanpulse.size_limits import MAX_CHANNELS, check_limit

_SHARED_ENOUGH = 0.8
_ON_GRID = 0.02
_MUCH_GAP = 0.3


class _Piece(NamedTuple):
    """Samples on the record's grid, from its place ``first`` on."""

    row: int
    first: int
    values: Floats


def clashing_names(series: Sequence[Series]) -> set[str]:
    """Series of one name are stretches of one channel, unless two files give it for the same time."""
    clashing = set()
    latest: dict[str, Series] = {}
    for found in sorted(series, key=lambda found: found.start_s):
        last = latest.setdefault(found.name, found)
        if last.source != found.source and _clash(last, found):
            clashing.add(found.name)
        latest[found.name] = max(last, found, key=lambda found: found.end_s)
    return clashing


def between_gaps(series: Sequence[Series]) -> list[list[Series]]:
    """The series in groups that are parted by gaps longer than any series."""
    longest_s = max(found.end_s - found.start_s for found in series)
    starts_s, end_s = [], -np.inf
    for found in sorted(series, key=lambda found: found.start_s):
        if found.start_s - end_s > longest_s:
            starts_s.append(found.start_s)
        end_s = max(end_s, found.end_s)
    runs: list[list[Series]] = [[] for _ in starts_s]
    for found in series:
        runs[bisect_right(starts_s, found.start_s) - 1].append(found)
    return runs


def named_apart(series: Sequence[Series]) -> list[Series]:
    """The series, with the name of its file before each name that clashes."""
    if not (clashing := clashing_names(series)):
        return list(series)
    if not series[0].dated and not any(found.start_s for found in series):
        note("The files have no dates and the same channels, so they are taken as recorded side by side.")
    owners = _owners([found for found in series if found.name in clashing])
    owned = [replace(one, owner=owners[one.source]) if one.name in clashing else one for one in series]
    return [replace(one, name=f"{one.owner}:{one.name}") if one.owner else one for one in owned]


def align(series: list[Series]) -> tuple[Record, float]:
    """One grid at the main rate, and its start on the series' own clock.

    It covers the time that all channels share, or all of their time if that is much more. The list is
    emptied on the way, so that a long record is never in memory twice.
    """
    stretches, dated = Counter(found.name for found in series), series[0].dated
    check_limit(len(stretches), MAX_CHANNELS, "channels", "choose with --channels")
    rate_hz = main_rate(series)
    if others := [found.name for found in series if abs(found.rate_hz / rate_hz - 1) > 0.01]:
        note(f"Resampled {listed(others)} to {rate_hz:g} Hz, the rate of the other channels.")
    start_s, count = _extent(_by_name(series), rate_hz)
    units = [_unit(own) for own in _by_name(series).values()]
    rows, pieces = {name: row for row, name in enumerate(stretches)}, []
    while series:
        name = series[0].name
        continues = len(stretches) == 1 or stretches[name] > 1
        pieces.append(_Piece(rows[name], *_on_grid(series.pop(0), start_s, rate_hz, count, continues)))
    samples = _assembled(pieces, len(rows), count)
    if (share := np.isnan(samples[:, :: 1 + count // 10_000]).all(axis=0).mean()) > _MUCH_GAP:
        note(f"{share:.0%} of the record is gap. It may hold separate runs, to be analysed each by itself.")
    return Record(samples.T, rate_hz, list(rows), units, start_s if dated else None), start_s


def _by_name(series: Sequence[Series]) -> dict[str, list[Series]]:
    channels: dict[str, list[Series]] = {}
    for found in series:
        channels.setdefault(found.name, []).append(found)
    return channels


def _extent(channels: dict[str, list[Series]], rate_hz: float) -> tuple[float, int]:
    """The record's start, and its count of samples."""
    start_s, end_s = _span(channels, rate_hz)
    count = round((end_s - start_s) * rate_hz)
    filled_s = max(sum(one.end_s - one.start_s for one in stretches) for stretches in channels.values())
    check_span(count, round(filled_s * rate_hz), len(channels), end_s - start_s - filled_s)
    return start_s, count


def _clash(first: Series, second: Series) -> bool:
    """Whether two series overlap for most of the shorter, with different values."""
    overlap_s = min(first.end_s, second.end_s) - second.start_s
    if overlap_s < 0.2 * min(first.end_s - first.start_s, second.end_s - second.start_s):
        return False
    shared = first.values[round((second.start_s - first.start_s) * first.rate_hz) :][: second.size]
    return not np.array_equal(shared, second.values[: len(shared)], equal_nan=True)


def _owners(series: Sequence[Series]) -> dict[str, str]:
    """A short name for the sensor behind each source: its file's name without the date, or its folder's."""
    sources = list(dict.fromkeys(found.source for found in series))
    for names in zip(*map(short_names, sources), strict=True):
        owners = dict(zip(sources, names, strict=True))
        starts = Counter((owners[s.source], s.name, round(s.start_s / (s.end_s - s.start_s))) for s in series)
        if max(starts.values()) == 1 and len(set(names)) > 1:
            break
    return owners


def _span(channels: dict[str, list[Series]], rate_hz: float) -> tuple[float, float]:
    """The span is set by the channels at about the main rate, and starts on one of their samples."""
    main = [group for group in channels.values() if group[0].rate_hz > 0.2 * rate_hz] or channels.values()
    starts = [min(found.start_s for found in group) for group in main]
    ends = [max(found.end_s for found in group) for group in main]
    shared_s = min(ends) - max(starts)
    if shared_s >= _SHARED_ENOUGH * (max(ends) - min(starts)):
        return max(starts), min(ends)
    if len(starts) > 1 and (np.sort(ends)[:-1] <= np.sort(starts)[1:]).all():
        raise InputError(f"The channels {listed(channels)} share no time, so they are not one record.")
    return min(starts), max(ends)


def _on_grid(
    series: Series, start_s: float, rate_hz: float, count: int, continues: bool
) -> tuple[int, Floats]:
    """The place of the first of its samples that lies within the record, and those samples."""
    if series.rate_hz > 1.05 * rate_hz or series.rate_hz < 0.95 * rate_hz:
        series = _resampled(series, rate_hz)
    offset, stretch = (series.start_s - start_s) * rate_hz, rate_hz / series.rate_hz
    first, values = round(offset), series.values
    drifts = abs(stretch - 1) * series.size > (0.5 if continues else _ON_GRID)
    if series.size > 1 and (drifts or (abs(offset - first) > _ON_GRID and not continues)):
        wanted = np.arange(first, round(offset + series.size * stretch), dtype=float)
        values = interpolate(offset + np.arange(series.size) * stretch, [values], wanted)[0]
    return min(max(0, first), count), values[max(0, -first) : max(0, count - first)]


def _assembled(pieces: list[_Piece], channels: int, count: int) -> Floats:
    """The samples as channel × time. Where pieces overlap, the first counts. This empties the list."""
    is_whole = len(pieces) == channels and all(len(piece.values) == count for piece in pieces)
    if is_whole and (samples := _without_copy([piece.values for piece in pieces])) is not None:
        return samples
    doubles = (piece.values for piece in pieces if piece.values.dtype == np.float64)
    is_single = any(piece.values.dtype == np.float32 for piece in pieces) and all(map(_is_single, doubles))
    # Memory is taken only as it is written, and so at the pace at which the pieces free theirs.
    samples, written = np.empty((channels, count), np.float32 if is_single else float), [0] * channels
    while pieces:
        row, first, values = pieces.pop(0)
        target = samples[row, first : first + len(values)]
        samples[row, written[row] : first + len(values)] = np.nan
        written[row] = max(written[row], first + len(values))
        np.copyto(target, values, where=np.isnan(target))
    for row, end in enumerate(written):
        samples[row, end:] = np.nan
    return samples


def _without_copy(rows: Sequence[Floats]) -> Floats | None:
    """The rows as one array, if they lie evenly spaced in one already, and make up most of it."""
    first, steps = rows[0], set(np.diff([row.ctypes.data for row in rows]).tolist()) or {rows[0].nbytes}
    if not isinstance(whole := first.base, np.ndarray) or whole.nbytes > 2 * len(rows) * first.nbytes:
        return None
    if len(steps) > 1 or any(row.base is not whole or row.strides != (whole.itemsize,) for row in rows):
        return None
    step = steps.pop()
    return (
        as_strided(first, (len(rows), len(first)), (step, first.itemsize)) if step >= first.nbytes else None
    )


def _is_single(values: Floats) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(values, values.astype(np.float32), equal_nan=True)


def _resampled(series: Series, rate_hz: float) -> Series:
    """Near ``rate_hz``, through a filter that keeps what lies above half of it from folding down."""
    ratio = Fraction(rate_hz / series.rate_hz).limit_denominator(max(50, round(series.rate_hz / rate_hz)))
    if ratio > 20 or series.size < 100 or np.isnan(series.values).all():
        return series
    from scipy.signal import resample_poly

    values = np.asarray(series.values, float)
    mean = np.nanmean(values)
    values = resample_poly(values - mean, ratio.numerator, ratio.denominator, padtype="edge") + mean
    return replace(series, values=values, rate_hz=series.rate_hz * ratio.numerator / ratio.denominator)


def _unit(stretches: Sequence[Series]) -> str:
    units = {found.unit for found in stretches} - {""}
    if len(units) > 1:
        raise InputError(
            f"Channel {stretches[0].name!r} comes in the units {listed(sorted(units))}; use one."
        )
    return units.pop() if units else ""

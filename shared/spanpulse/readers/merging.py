"""From the rows of several sensors, sheets or files to the rows of one table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask, Texts
from spanpulse.errors import InputError
from spanpulse.notes import guessed, note
from spanpulse.readers.file_names import short_names
from spanpulse.size_limits import MAX_VALUES, check_limit
from spanpulse.times import DAY_S, readable
from spanpulse.units import convert

_MOST_CONFLICTS = 0.2
_MOST_VERSIONS = 20
# Two sensors that are read in even turns lie half a step apart. Rows of one wide sheet stay apart sooner.
_LONGEST_PAUSE_IN_STEPS = 0.6
_LONGEST_PAUSE_IN_ONE_SHEET = 0.1
_LONGEST_PAUSE_S = 2 * DAY_S


@dataclass(frozen=True, eq=False)
class Block:
    """Rows in order of time, with values as the file gives them.

    One that ``keeps_times`` shares no rows, since its values will be interpolated to the others' times.
    """

    time_s: Floats
    numbers: Mapping[str, Floats]
    texts: Mapping[str, Texts]
    units: Mapping[str, str]
    source: str = ""
    keeps_times: bool = False


def named_apart(blocks: Sequence[Block]) -> list[Block]:
    """A column that two sources give for the same period, with other values, takes its source's name."""
    sources = list({block.source for block in blocks})
    clashes = [
        (one.source, other.source, name)
        for one, other in combinations(blocks if len(sources) > 1 else (), 2)
        for name in one.numbers.keys() & other.numbers.keys()
        if one.source != other.source and _clash(one, other, name)
    ]
    ways = (dict(zip(sources, names, strict=True)) for names in zip(*map(short_names, sources), strict=True))
    short = next(way for way in ways if all(way[one] != way[other] for one, other, _ in clashes))
    apart = []
    for block in blocks:
        new = {name: f"{short[block.source]}_{name}" for _, _, name in clashes}
        numbers = {new.get(name, name): values for name, values in block.numbers.items()}
        units = {new.get(name, name): unit for name, unit in block.units.items()}
        apart.append(replace(block, numbers=numbers, units=units))
    return apart


def _clash(one: Block, other: Block, name: str) -> bool:
    start_s, end_s = max(one.time_s[0], other.time_s[0]), min(one.time_s[-1], other.time_s[-1])
    inside = [((block.time_s >= start_s) & (block.time_s <= end_s)).sum() for block in (one, other)]
    _, rows, others = np.intersect1d(one.time_s, other.time_s, return_indices=True)
    differ = np.abs(one.numbers[name][rows] - other.numbers[name][others]) > 0
    repeats = len(rows) - differ.sum() >= 0.95 * min(inside)
    return min(inside) > min(len(one.time_s), len(other.time_s)) / 10 + 1 and not repeats


def in_shared_rows(blocks: Sequence[Block], within_s: float | None) -> Sequence[Block]:
    """Give the readings of one round the time of the first. A round ends at a pause, or at a repeat."""
    moving = [block for block in blocks if not block.keeps_times] or blocks
    times = np.unique(np.concatenate([block.time_s for block in moving]))
    readings = [block.time_s[np.isfinite(values)] for block in moving for values in block.numbers.values()]
    steps = [np.median(step) for own in readings if len(step := np.diff(np.unique(own[:1000])))]
    span_s = float(min(steps, default=0)) if within_s is None else within_s
    share = _LONGEST_PAUSE_IN_STEPS if len(moving) > 1 else _LONGEST_PAUSE_IN_ONE_SHEET
    pause_s = min(share * span_s, _LONGEST_PAUSE_S) if within_s is None else within_s
    if not len(close := np.flatnonzero(np.diff(times) <= pause_s) + 1):
        return blocks
    # For each time, the latest earlier one at which any of its channels was read.
    repeated = np.full(len(times), -1)
    for own in readings:
        rows = np.searchsorted(times, np.unique(own))
        repeated[rows[1:]] = np.maximum(repeated[rows[1:]], rows[:-1])
    first = np.arange(len(times))
    for row in close:
        if repeated[row] < first[row - 1] and times[row] - times[first[row - 1]] < span_s:
            first[row] = first[row - 1]
    if longest_s := (times - times[first]).max():
        guessed("Readings that share a row", f"up to {longest_s:g} s apart", "--same-row")
    moved = {block: times[first[np.searchsorted(times, block.time_s)]] for block in moving}
    return [replace(block, time_s=moved.get(block, block.time_s)) for block in blocks]


def merged(blocks: Sequence[Block]) -> Block:
    """One row for each time, unless rows of one time disagree: then all of those stay."""
    if len(blocks) == 1 and (np.diff(blocks[0].time_s) > 0).all():
        return blocks[0]
    units = {name: unit for block in reversed(blocks) for name, unit in block.units.items()}
    blocks = [_in_units(block, units) for block in blocks]
    times = np.unique(np.concatenate([block.time_s for block in blocks]))
    slots = [np.searchsorted(times, block.time_s) for block in blocks]
    numbers, conflicts = _gathered(blocks, slots, len(times))
    if conflicts.any():
        _check_conflicts(times, conflicts, slots)
        times, slots = _with_versions(blocks, times, slots, conflicts)
        numbers, _ = _gathered(blocks, slots, len(times))
    texts: dict[str, Texts] = defaultdict(lambda: np.full(len(times), "", object))
    for block, rows in zip(blocks, slots, strict=True):
        for name, words in block.texts.items():
            texts[name][rows[words != ""]] = words[words != ""]
    return Block(times, numbers, dict(texts), units)


def _in_units(block: Block, units: Mapping[str, str]) -> Block:
    numbers = dict(block.numbers)
    for name in block.units.keys() & numbers.keys():
        try:
            numbers[name] = convert(numbers[name], block.units[name], units[name])
        except ValueError as error:
            raise InputError(f"Column {name!r} comes in two units, and {error}.") from error
    return replace(block, numbers=numbers)


def _gathered(blocks: Sequence[Block], slots: list[Integers], count: int) -> tuple[dict[str, Floats], Mask]:
    """Each column with its values in their slots, and the slots that were given different values."""
    names = dict.fromkeys(name for block in blocks for name in block.numbers)
    check_limit(count * len(names), MAX_VALUES, "values, gaps included")
    numbers, conflicts = {name: np.full(count, np.nan) for name in names}, np.zeros(count, bool)
    for name, lowest in numbers.items():
        pieces = [(rows, b.numbers[name]) for b, rows in zip(blocks, slots, strict=True) if name in b.numbers]
        rows, values = map(np.concatenate, zip(*pieces, strict=True))
        np.fmin.at(lowest, rows, values)
        conflicts[rows[values > lowest[rows]]] = True
    return numbers, conflicts


def _check_conflicts(times: Floats, conflicts: Mask, slots: list[Integers]) -> None:
    first = readable(times[conflicts.argmax()])
    message = f"At {conflicts.sum()} of {len(times)} times, the first being {first}, rows disagree"
    disputed = [rows[conflicts[rows]] for rows in slots]
    most = max(np.bincount(rows).max(initial=0) for rows in disputed)
    if sum(map(len, disputed)) > max(6, _MOST_CONFLICTS * sum(map(len, slots))) or most > _MOST_VERSIONS:
        raise InputError(
            f"{message}. Give --key-column if a column tells sensors apart, "
            "or --time-column if part of the time was passed over."
        )
    note(f"{message}; all are kept. If the clock went back an hour then, give --timezone.")


def _with_versions(
    blocks: Sequence[Block], times: Floats, slots: list[Integers], conflicts: Mask
) -> tuple[Floats, list[Integers]]:
    """Times and slots in which each row joins the first of its time that it does not contradict."""
    versions: dict[int, list[dict[str, float]]] = defaultdict(list)
    ranks = [np.zeros(len(rows), np.intp) for rows in slots]
    for block, rows, rank in zip(blocks, slots, ranks, strict=True):
        for row in np.flatnonzero(conflicts[rows]):
            own = {name: values[row] for name, values in block.numbers.items() if np.isfinite(values[row])}
            known = versions[rows[row]]
            agrees = [all(version.get(name, own[name]) == own[name] for name in own) for version in known]
            if not any(agrees):
                known.append({})
            rank[row] = [*agrees, True].index(True)
            known[rank[row]].update(own)
    counts = np.ones(len(times), np.intp)
    counts[list(versions)] = [len(known) for known in versions.values()]
    firsts = np.cumsum(counts) - counts
    return np.repeat(times, counts), [firsts[rows] + rank for rows, rank in zip(slots, ranks, strict=True)]

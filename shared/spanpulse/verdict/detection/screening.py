"""Data validation: which values are faulty, by the table itself and by what the gateway reported."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.bundle.limits import ChannelLimits, Limits, gather
from spanpulse.columns import FAULT
from spanpulse.observation import Fault
from spanpulse.running import held, last_values, median, missing, streak
from spanpulse.table import Table
from spanpulse.times import HOUR_S
from spanpulse.verdict.stored import Array
from spanpulse.verdict.tuning import ABSURD_JUMP_C

WINDOW = 25
_STEADY_HOURS = 6
_SPARSER = 3  # values that many steps apart differ by more than the baseline's did
_CELLS_AT_ONCE = 4000
_QUIET_SHARE = 0.4  # of the roughness that began a noisy fault; the margin keeps it from flickering
ANY_TEMPERATURE = (-95.0, 400.0)
_FOUND = (Fault.DEAD, Fault.IMPOSSIBLE, Fault.CLIPPED, Fault.FROZEN, Fault.NOISY)
_TEXTS = np.array(["", *map(str, _FOUND)], dtype=object)


@dataclass(frozen=True)
class Screened:
    """``table`` lacks the values that are no evidence, and names the faults found in its ``_fault`` columns.

    By channel, ``lead_s`` says about how long a fault has lasted, and ``jumps`` how far a thermometer
    moved where that was faster than its weather, and 0 elsewhere. ``absurd`` marks the jumps
    that no weather could make.
    """

    table: Table
    lead_s: dict[str, Floats] = field(default_factory=dict)
    jumps: dict[str, Floats] = field(default_factory=dict)
    absurd: dict[str, Mask] = field(default_factory=dict)


@dataclass
class ScreeningState:
    """By channel: its latest values and the time of the last; how long it has been missing, for how many rows
    it has repeated itself, and for how many it has been noisy. The latest row came at ``time_s``."""

    recent: Array
    read_s: Array
    gap_s: Array
    repeats: Array
    noisy: Array
    time_s: float | None = None


class Screening:
    """No check looks at how far a possible value has moved: a pier that really tilts is no bad sensor."""

    def __init__(self, limits: Limits) -> None:
        self._step_s, self._end_s = limits.step_s, limits.end_s
        channels = limits.channels
        self._names = [channel.name for channel in channels]
        self._limit = {name: gather(channels, name) for name in ChannelLimits.model_fields if name != "name"}

    def start(self) -> ScreeningState:
        count = len(self._names)
        return ScreeningState(missing(count, WINDOW), missing(count), *np.zeros((3, count)))

    def screen(self, state: ScreeningState, table: Table, may_be_missing: Mapping[str, Mask]) -> Screened:
        """``may_be_missing`` gives, for some channels, the rows from which they may be missing."""
        values, never = table.matrix(self._names), np.zeros(len(table), bool)
        reported = np.column_stack(
            [
                table.texts[name + FAULT] != "" if name + FAULT in table.texts else never
                for name in self._names
            ]
        )
        may_lack = np.column_stack([may_be_missing.get(name, never) for name in self._names])
        size = max(_CELLS_AT_ONCE // len(self._names), 16)
        parts = [
            self._check(state, table.time_s[rows], values[rows], reported[rows], may_lack[rows])
            for rows in (slice(start, start + size) for start in range(0, len(table), size))
        ]
        codes, valid, lead_s, jumps, absurd = map(np.concatenate, zip(*parts, strict=True))
        return Screened(
            self._marked(table, valid, codes),
            dict(zip(self._names, lead_s.T, strict=True)),
            {name: column for name, column in zip(self._names, jumps.T, strict=True) if column.any()},
            dict(zip(self._names, absurd.T, strict=True)),
        )

    def _check(
        self, state: ScreeningState, time_s: Floats, values: Floats, reported: Mask, may_be_missing: Mask
    ) -> tuple[Integers, Floats, Floats, Floats, Mask]:
        limit, absent = self._limit, np.isnan(values)
        # While the whole logger is down, or until the baseline has ended, no one channel is missed.
        steps_s = np.diff(time_s, prepend=state.time_s or time_s[0])
        logged_s = np.clip(steps_s, 0, self._step_s) * (time_s > self._end_s)
        impossible = (values < limit["low"]) | (values > limit["high"])
        usable = ~(absent | impossible | reported)
        measured = np.where(usable, values, np.nan)
        recent = last_values(state.recent, measured)
        gap_s = streak(state.gap_s, absent * logged_s[:, None], ~absent | may_be_missing)
        step, may_repeat = recent[..., -1] - recent[..., -2], usable & (values != limit["rests"])
        same = may_repeat & (step == 0)
        repeats = streak(state.repeats, same, usable & ~same)
        jagged, calm = _noisy(recent, limit["roughness"])
        dense = (steps_s <= _SPARSER * self._step_s)[:, None]
        noisy = streak(state.noisy, jagged & dense, calm)
        found = [
            gap_s > limit["longest_gap_s"],
            impossible,
            may_repeat & _clipped(recent, limit["clipped_repeats"]),
            usable & (repeats > limit["frozen_repeats"]),
            usable & (noisy > 0),
        ]
        codes = np.where(reported, 0, np.select(found, list(range(1, len(found) + 1))))
        valid = np.where((codes == 0) & (repeats <= limit["usual_repeats"]), measured, np.nan)
        lead_s = self._step_s * np.select(found, [gap_s / self._step_s - 1, 0, 0, repeats - 1, WINDOW // 2])
        jumps, absurd = self._jumps(state, time_s, usable, np.where(codes == 0, step, 0))
        state.recent, state.time_s = recent[-1].copy(), float(time_s[-1])
        state.gap_s, state.repeats, state.noisy = gap_s[-1], repeats[-1], noisy[-1]
        return codes, valid, lead_s, jumps, absurd

    def _jumps(
        self, state: ScreeningState, time_s: Floats, usable: Mask, step: Floats
    ) -> tuple[Floats, Mask]:
        """Across a gap the weather goes further: steadily for some hours, and then like a random walk."""
        read_s = np.vstack([state.read_s, held(state.read_s, np.where(usable, time_s[:, None], np.nan))])
        state.read_s = read_s[-1]
        steps = np.fmax(np.diff(read_s, axis=0) / max(self._step_s, HOUR_S), 1)
        pace, usual = (
            np.abs(step) / np.maximum(np.minimum(steps, _STEADY_HOURS), np.sqrt(steps)),
            self._limit["jump"],
        )
        return np.where(usable & (pace > usual), step, 0), usable & (
            pace > np.maximum(ABSURD_JUMP_C, 2 * usual)
        )

    def _marked(self, table: Table, valid: Floats, codes: Integers) -> Table:
        faults = {
            name + FAULT: np.where(code > 0, _TEXTS[code], table.text(name + FAULT))
            for name, code in zip(self._names, codes.T, strict=True)
            if code.any()
        }
        numbers = dict(zip(self._names, valid.T, strict=True))
        return replace(table, numbers={**table.numbers, **numbers}, texts={**table.texts, **faults})


def without_absurd_temperatures(table: Table, known: Collection[str]) -> Table:
    """Marks what no thermometer can read in °C, °F or K, in those that are not ``known`` to a bundle."""
    for name, values in table.numbers.items():
        if name not in known and table.channels[name].in_degrees:
            absurd = (values < ANY_TEMPERATURE[0]) | (values > ANY_TEMPERATURE[1])
            if absurd.any():
                faults = np.where(absurd, str(Fault.IMPOSSIBLE), table.text(name + FAULT))
                table = replace(table, texts={**table.texts, name + FAULT: faults})
    return table


def _noisy(recent: Floats, roughness: Floats) -> tuple[Mask, Mask]:
    """Where noise begins, and where it has ended: most second differences are large, or under half as large.

    A smooth movement is no noise, and nor is unrest that half of the other channels share: that is weather.
    """
    steps = np.diff(recent, axis=-1)
    bends = np.abs(np.diff(steps, axis=-1))
    restless, noisy = (
        np.count_nonzero(bends > share * roughness[:, None], axis=-1) > bends.shape[-1] / 2
        for share in (_QUIET_SHARE, 1)
    )
    others = np.maximum(np.isfinite(recent[..., -1]).sum(axis=1, keepdims=True) - 1, 3)
    noisy &= restless.sum(axis=1, keepdims=True) - 1 < others / 2
    noisy[noisy] = median(bends[noisy]) > median(np.abs(steps[noisy]))
    return noisy, ~restless


def _clipped(recent: Floats, most: Floats) -> Mask:
    """The latest value is the highest or the lowest, and was reached often, in more than one stretch."""
    same = recent == recent[..., -1:]
    clipped = np.count_nonzero(same, axis=-1) > most
    beside, same = recent[clipped] - recent[clipped][:, -1:], same[clipped]
    extreme = ~(beside > 0).any(axis=1) | ~(beside < 0).any(axis=1)
    clipped[clipped] = extreme & (same[:, :-1] & ~same[:, 1:]).any(axis=1)
    return clipped

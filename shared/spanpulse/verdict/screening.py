"""Which values cannot be believed, from the table alone and from the faults that the gateway found."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.columns import FAULT
from spanpulse.observation import Fault
from spanpulse.table import Table
from spanpulse.times import HOUR_S
from spanpulse.verdict.limits import ChannelLimits, Limits, gather
from spanpulse.verdict.memory import Carry
from spanpulse.verdict.running import blocks, elapsed, last_values, median, streak

WINDOW = 25
ANY_TEMPERATURE = (-95.0, 400.0)
_FOUND = (Fault.DEAD, Fault.IMPOSSIBLE, Fault.CLIPPED, Fault.FROZEN, Fault.NOISY)
_TEXTS = np.array(["", *map(str, _FOUND)], dtype=object)


@dataclass(frozen=True)
class Screened:
    """``table`` lacks the values that are no evidence, and names the faults found in its ``_fault`` columns.

    By channel, ``measured`` has every possible value, ``lead_s`` says about how long a fault has lasted,
    and ``jumps`` how far a thermometer moved where that was faster than its weather, and 0 elsewhere.
    """

    table: Table
    measured: dict[str, Floats] = field(default_factory=dict)
    lead_s: dict[str, Floats] = field(default_factory=dict)
    jumps: dict[str, Floats] = field(default_factory=dict)


class Screening:
    """No check looks at how far a possible value has moved: a pier that really tilts is no bad sensor."""

    def __init__(self, limits: Limits) -> None:
        self._step_s, self._start_s, self._end_s = limits.step_s, limits.start_s, limits.end_s
        channels = limits.channels
        self._names = [channel.name for channel in channels]
        self._limit = {name: gather(channels, name) for name in ChannelLimits.model_fields if name != "name"}

    def screen(self, carry: Carry, table: Table) -> Screened:
        values = table.matrix(self._names)
        reported = np.column_stack([table.text(name + FAULT) != "" for name in self._names])
        parts = [
            self._check(carry, table.time_s[rows], values[rows], reported[rows])
            for rows in blocks(*values.shape)
        ]
        codes, believed, measured, lead_s, jumps = map(np.concatenate, zip(*parts, strict=True))
        return Screened(
            self._marked(table, believed, codes),
            dict(zip(self._names, measured.T, strict=True)),
            dict(zip(self._names, lead_s.T, strict=True)),
            {name: column for name, column in zip(self._names, jumps.T, strict=True) if column.any()},
        )

    def _check(
        self, carry: Carry, time_s: Floats, values: Floats, reported: Mask
    ) -> tuple[Integers, Floats, Floats, Floats, Floats]:
        limit, absent = self._limit, np.isnan(values)
        # While the whole logger is down, or before the baseline, no one channel is missed.
        logged_s = np.minimum(elapsed(carry, time_s), self._step_s) * (time_s > self._start_s)
        impossible = (values < limit["low"]) | (values > limit["high"])
        usable = ~(absent | impossible | reported)
        measured = np.where(usable, values, np.nan)
        recent = last_values(carry, "recent", measured, WINDOW)
        # A channel may begin within the baseline.
        begun = (time_s > self._end_s)[:, None] | np.isfinite(recent[..., -1])
        gap_s = streak(carry, "gap_s", (absent & begun) * logged_s[:, None], ~absent)
        step, may_repeat = recent[..., -1] - recent[..., -2], usable & (values != limit["rests"])
        same = may_repeat & (step == 0)
        repeats = streak(carry, "repeats", same, usable & ~same)
        found = [
            gap_s > limit["longest_gap_s"],
            impossible,
            may_repeat & _clipped(recent, limit["clipped_repeats"]),
            usable & (repeats > limit["frozen_repeats"]),
            usable & (streak(carry, "noisy", *_noisy(recent, limit["roughness"])) > 0),
        ]
        codes = np.where(reported, 0, np.select(found, list(range(1, len(found) + 1))))
        believed = np.where((codes == 0) & (repeats <= limit["usual_repeats"]), measured, np.nan)
        lead_s = self._step_s * np.select(found, [gap_s / self._step_s - 1, 0, 0, repeats - 1, WINDOW // 2])
        return codes, believed, measured, lead_s, self._jumps(carry, time_s, usable, step)

    def _jumps(self, carry: Carry, time_s: Floats, usable: Mask, step: Floats) -> Floats:
        """Across a gap the weather goes further, like a random walk."""
        read_s = last_values(carry, "read_s", np.where(usable, time_s[:, None], np.nan), 2)
        steps = np.fmax((read_s[..., 1] - read_s[..., 0]) / max(self._step_s, HOUR_S), 1)
        return np.where(usable & (np.abs(step) > self._limit["jump"] * np.sqrt(steps)), step, 0)

    def _marked(self, table: Table, believed: Floats, codes: Integers) -> Table:
        faults = {
            name + FAULT: np.where(code > 0, _TEXTS[code], table.text(name + FAULT))
            for name, code in zip(self._names, codes.T, strict=True)
            if code.any()
        }
        numbers = dict(zip(self._names, believed.T, strict=True))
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
        for share in (0.4, 1)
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

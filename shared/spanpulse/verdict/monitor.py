"""The part of the verdict that needs a bundle: screening, prediction, charts and changes."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import Bundle
from spanpulse.columns import COHERENCE, EXPECTED, RESIDUAL, SCORE, SPREAD
from spanpulse.errors import InputError
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.table import Table
from spanpulse.verdict.changes import Block, Changes, OffsetEffect
from spanpulse.verdict.charts import Reading
from spanpulse.verdict.docket import Levels
from spanpulse.verdict.limits import gather
from spanpulse.verdict.running import block_rows
from spanpulse.verdict.screening import Screened, Screening
from spanpulse.verdict.shapes import shape_means
from spanpulse.verdict.spells import Event
from spanpulse.verdict.streams import Carries, Rows, Streams
from spanpulse.verdict.thermometers import offset_effect
from spanpulse.verdict.types import Incident
from spanpulse.verdict.watches import Watches
from spanpulse.verdict.wording import Wording

_BLIND_AT = 10
"""A stream judges nothing once it would miss a step of 10 % in a frequency, or ten times its usual least."""


@dataclass(frozen=True)
class Roles:
    """By row: whether it falls in works, is only rehearsed, and is the first of the baseline."""

    works: Mask
    rehearsed: Mask
    entering: Mask

    def alike(self, start: int, most: int) -> slice:
        """The rows from ``start`` that are all rehearsed, or all not."""
        same = self.rehearsed[start : start + most] == self.rehearsed[start]
        return slice(start, start + int(np.r_[same, False].argmin()))


@dataclass
class Monitored:
    """By row: whether it is being learnt from, whether any view could judge it, and the derived columns."""

    learning: Mask
    judged: Mask
    columns: dict[str, Floats] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)


class Monitor:
    """Rows that the bundle was trained on, or that an earlier bundle judged, are only rehearsed.

    A rehearsal warms the running means, and clears them after a passing change, but reports nothing.
    """

    def __init__(self, bundle: Bundle, alarms: AlarmSettings, wording: Wording, watches: Watches) -> None:
        if bundle.manifest.limits is None:
            raise InputError("The bundle has no alarm limits; train it again.")
        self.limits = limits = bundle.manifest.limits
        self.carries: Carries = defaultdict(dict)
        self.streams = Streams(limits, alarms)
        self._bundle, self._watches, self._past = bundle, watches, Table(np.empty(0), {})
        self._screening, self._names = Screening(limits), [channel.name for channel in limits.channels]
        self._changes = Changes(limits, wording)
        self.fingerprint = zlib.crc32(limits.model_dump_json().encode())
        usual = [limits.detectable[stream.target].day for stream in limits.streams]
        self._blind = _BLIND_AT * np.fmax(usual, gather(limits.streams, "frequency") / 100)

    def screen(self, table: Table) -> Screened:
        return self._screening.screen(self.carries["screening"], table)

    def recall(self, carries: Carries, past: Table | None, works: Mask, ignored: Collection[str]) -> None:
        """After a restart: the features need the past, and the carries know which of its values were used.

        A fault that began before the past cannot be found in it again. Only other rows are screened anew.
        """
        self.carries, kept = carries, carries["past"]
        if not past:
            return
        if kept and past.time_s[-1] == kept["last_s"] and len(past) <= kept["rows"]:
            used = np.unpackbits(kept["used"], axis=0, count=int(kept["rows"]))[-len(past) :]
            values = np.where(used, past.matrix(self._names), np.nan)
            past = Table(past.time_s, dict(zip(self._names, values.T, strict=True)))
        else:
            past = self._screening.screen({}, past).table
        self._keep(self._usable(past, works, ignored))

    def rehearse(self, past: Table, works: Mask, ignored: Collection[str]) -> None:
        every = np.ones(len(past), bool)
        self.follow(self.screen(past), Roles(works, every, ~every), ignored)

    def follow(self, screened: Screened, roles: Roles, ignored: Collection[str]) -> Monitored:
        table = self._usable(screened.table, roles.works, ignored)
        prediction = self._bundle.predict(table, self._past)
        effect = partial(offset_effect, self._bundle, table, self._past)
        self._keep(table)
        rows = Rows.of(self.limits, table, prediction)
        if not np.isfinite(rows.expected).all():
            raise InputError("The bundle gives expected values that are not numbers.")
        shapes = shape_means(self.carries["shapes"], self.limits.shapes, table)
        events, parts, start = list[Event](), [], 0
        while start < len(table):
            events += [(start, one) for one in self._enter_baseline()] if roles.entering[start] else []
            part = roles.alike(start, block_rows(len(self.limits.streams)))
            jumps = {name: column[part] for name, column in screened.jumps.items()}
            reading, found = self._block(
                rows.part(part), shapes[part], jumps, effect, bool(roles.rehearsed[start])
            )
            events += [(start + row, incident) for row, incident in found]
            score = np.where(reading.present.any(axis=1), reading.score.max(axis=(1, 2)), np.nan)
            parts.append((score, reading.spread, self._can_judge(reading)))
            start += len(score)
        score, spread, judged = map(np.concatenate, zip(*parts, strict=True))
        columns = self._columns(screened, rows.expected, spread) | {SCORE: score, **prediction.proxies}
        return Monitored(roles.rehearsed, judged, columns, events)

    def accept(self, age_s: float) -> Levels:
        """Take a change of this age as healthy. Returns all that has been accepted."""
        levels: Levels = {}
        accepted = self.streams.charts.accept(self.carries["charts"], age_s)
        for stream, (level, std) in zip(self.limits.streams, accepted.T.tolist(), strict=True):
            if std:
                levels.setdefault(stream.target, {})[stream.view] = level, std
        self.restart(levels)
        return levels

    def drop_past(self, channels: Collection[str]) -> None:
        self._past = _blanked(self._past, channels)

    def restart(self, accepted: Levels) -> None:
        """Start the charts afresh, with these changes taken as healthy."""
        levels = [accepted.get(one.target, {}).get(one.view, (0.0, 0.0)) for one in self.limits.streams]
        self.carries["charts"]["accepted"] = np.transpose(levels)
        self.streams.charts.forget(self.carries["charts"])

    def _block(
        self, rows: Rows, shapes: Floats, jumps: dict[str, Floats], effect: OffsetEffect, rehearsed: bool
    ) -> tuple[Reading, list[Event]]:
        """Read as many of the rows as can be before an incident is raised or closed."""
        watches = self._watches.rehearsal() if rehearsed else self._watches.performance()
        self.streams.charts.hold(self.carries["charts"], changed=bool(watches.open))
        before = {name: dict(carry) for name, carry in self.carries.items() if name != "trail"}
        reading = self.streams.read(self.carries, rows)
        block = Block(reading, shapes, jumps, effect)
        used, events = self._changes.follow(watches, self.carries["trail"], block)
        if used < len(rows.time_s):
            self.carries = defaultdict(dict, before, trail=self.carries["trail"])
            reading = self.streams.read(self.carries, rows.part(slice(used)))
        if any(incident.closed_s is not None for _, incident in events):
            self.streams.charts.forget(self.carries["charts"])
        return reading, [] if rehearsed else events

    def _enter_baseline(self) -> list[Incident]:
        """The baseline is healthy by definition, so a change that was seen before it has gone."""
        closed = [replace(watch.incident, closed_s=self.limits.start_s) for watch in self._watches.open]
        self._watches.open.clear()
        self.streams.charts.forget(self.carries["charts"])
        return closed

    def _can_judge(self, reading: Reading) -> Mask:
        least = self.streams.charts.least_step(reading)
        return np.count_nonzero(reading.present & (least < self._blind), axis=1) > 0

    def _columns(self, screened: Screened, expected: Floats, spread: Floats) -> dict[str, Floats]:
        columns, first_view = {}, self.limits.streams[0].view
        for index, stream in enumerate(self.limits.streams):
            name = stream.target + ("" if stream.view == first_view else COHERENCE)
            columns[name + EXPECTED], columns[name + SPREAD] = expected[:, index], spread[:, index]
            columns[name + RESIDUAL] = screened.measured[stream.target] - expected[:, index]
        return columns

    def _usable(self, table: Table, works: Mask, ignored: Collection[str]) -> Table:
        table, targets = _blanked(table, ignored), self._bundle.manifest.targets
        return table.with_numbers(
            {name: np.where(works, np.nan, table.column_or_nan(name)) for name in targets}
        )

    def _keep(self, table: Table) -> None:
        """Add rows to the past, less what is too old, or too new after a clock that stepped back."""
        channels = {name: table.column_or_nan(name) for name in self._names}
        earlier = self._past.rows(slice(np.searchsorted(self._past.time_s, table.time_s[0], "right")))
        past = Table.concatenate([earlier, Table(table.time_s, channels)])
        oldest = np.searchsorted(past.time_s, past.time_s[-1] - self._bundle.lookback_s)
        self._past = past = past.rows(slice(oldest, None))
        used = np.packbits(np.isfinite(past.matrix(self._names)), axis=0)
        self.carries["past"] = {"used": used, "rows": np.array(len(past)), "last_s": past.time_s[-1:]}


def _blanked(table: Table, channels: Collection[str]) -> Table:
    return replace(
        table, numbers={name: column for name, column in table.numbers.items() if name not in channels}
    )

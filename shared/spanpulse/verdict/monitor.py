"""The part of the verdict that needs a bundle: from screened rows to changes, trends and derived columns."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Annotated

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import Bundle
from spanpulse.bundle.limits import SENSITIVITIES, Limits
from spanpulse.columns import COHERENCE, DETECTABLE, EXPECTED, FAULT, RESIDUAL, SCORE, SPREAD, TOTAL_CHANGE
from spanpulse.errors import InputError
from spanpulse.incidents import Detectable, Event, Trend
from spanpulse.observation import Fault
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.table import Table
from spanpulse.verdict import tuning
from spanpulse.verdict.alarms.drift import Slopes
from spanpulse.verdict.alarms.lost_modes import LostModes, LostModeState
from spanpulse.verdict.alarms.open_changes import ChangeState
from spanpulse.verdict.alarms.wording import Wording
from spanpulse.verdict.chart import ChartOutput, ControlChart
from spanpulse.verdict.detection.detector import DetectorState
from spanpulse.verdict.detection.frost import frost_thermometers
from spanpulse.verdict.detection.lookback import Lookback, ValidMask
from spanpulse.verdict.detection.regressors import Regressors, RegressorState, Rows
from spanpulse.verdict.detection.screening import Screened, Screening, ScreeningState
from spanpulse.verdict.detection.sensitivity import Sensitivity, SensitivityState
from spanpulse.verdict.detection.shapes import ShapeState, shape_means
from spanpulse.verdict.detection.thermometers import Jump, ThermometerState, offset_effects
from spanpulse.verdict.stored import stored_as


@dataclass
class MonitorState:
    """All that belongs to one bundle, whose limits have this ``fingerprint``."""

    fingerprint: int
    screening: ScreeningState
    lost_modes: Annotated[LostModeState, stored_as("vanishing")]
    regressors: RegressorState
    detector: DetectorState
    sensitivity: SensitivityState
    shapes: ShapeState
    slopes: list[Slopes] = field(default_factory=list)
    used: ValidMask | None = None
    stated: list[tuple[float, float] | None] = field(default_factory=list)


@dataclass(frozen=True)
class MonitorOutput:
    """``screened`` also names a thermometer that is blamed. ``judged`` is rows × targets."""

    screened: Screened
    judged: Mask
    columns: dict[str, Floats]
    events: list[Event]


class Monitor:
    """Rows of the baseline are not filtered again: the bundle holds the estimate at their end."""

    def __init__(
        self,
        bundle: Bundle,
        alarms: AlarmSettings,
        wording: Wording,
        changes: ChangeState,
        jumps: ThermometerState,
    ) -> None:
        if bundle.manifest.limits is None:
            raise InputError("The bundle has no alarm limits; train it again.")
        self.limits: Limits = bundle.manifest.limits
        limits, self._bundle, self._jumps = self.limits, bundle, jumps
        self._changes, self.thermometers = changes, frost_thermometers(bundle.manifest)
        self._regressors, self._screening = Regressors(bundle.manifest, limits), Screening(limits)
        self.chart = ControlChart(limits, alarms, wording, changes, self._regressors.crosstalk)
        self.lost_modes = LostModes(bundle.manifest, limits, wording)
        self.sensitivity = Sensitivity(limits, self.chart.detector.bank)
        self.lookback = Lookback([channel.name for channel in limits.channels], bundle.lookback_s)
        self.state = MonitorState(
            zlib.crc32(limits.model_dump_json().encode()),
            self._screening.start(),
            self.lost_modes.start(),
            self._regressors.start(),
            self.chart.detector.state,
            self.sensitivity.start(),
            ShapeState.start(limits.shapes),
            stated=[None] * len(limits.targets),
        )

    def snapshot(self) -> MonitorState:
        return replace(self.state, detector=self.chart.detector.state, used=self.lookback.used())

    def restore(self, state: MonitorState, past: Table | None, works: Mask) -> None:
        """After a restart. The state knows which values of the past were used; others are screened anew."""
        self.state, self.chart.detector.state = state, state.detector
        if past and not self.lookback.restore(past, state.used):
            screened = self._screening.screen(self._screening.start(), past, self._may_be_missing(past))
            self.lookback.add(self._usable(screened.table, works, ()))

    def detectable(self) -> dict[str, Detectable]:
        """As of the latest value of each target; within the baseline, for ordinary conditions."""
        found = {}
        for name, stated, within_s in zip(
            self.limits.targets, self.state.stated, self.sensitivity.within_s.T, strict=True
        ):
            usual = self.limits.detectable.get(name)
            if sizes := stated or (usual and (usual.day, usual.month)):
                found[name] = Detectable(*sizes, *within_s.tolist())
        return found

    def trends(self) -> list[Trend]:
        return self.chart.drifts.trends(self.state.slopes)

    def silent(self, now_s: float) -> list[str]:
        """The targets that have had no value for longer than their stated time, since the baseline."""
        read_s = self.state.sensitivity.read_s[: len(self.limits.targets)]
        return list(compress(self.limits.targets, now_s - read_s > self.sensitivity.within_s[0]))

    def insensitive(self) -> list[str]:
        stated = np.array([sizes[0] if sizes else 0 for sizes in self.state.stated])
        return list(compress(self.limits.targets, stated > self._largest_useful_steps()))

    def process(self, table: Table, works: Mask, clock_s: Floats, left_out: Collection[str]) -> MonitorOutput:
        """``clock_s`` is the latest time so far, before the table and at each row.

        Rows before the baseline are judged by the prior alone. The baseline is healthy by definition, so a
        change that was seen in them has gone when it begins.
        """
        limits, detector = self.limits, self.chart.detector
        early = clock_s < limits.start_s
        if early[1] and np.isinf(clock_s[0]):
            detector.state = detector.prior_state(2 * clock_s[1] - limits.start_s)
        first, parts = int(early[1:].sum()), []
        if first:
            parts.append(
                self.process_period(table.rows(slice(first)), works[:first], np.zeros(first, bool), left_out)
            )
        if first < len(table):
            rows, closed = slice(first, None), []
            if early[first] and np.isfinite(clock_s[first]):
                closed = self._changes.forget(list(limits.targets), limits.start_s)
                detector.state = detector.baseline_state()
            part = self.process_period(
                table.rows(rows), works[rows], clock_s[1:][rows] <= limits.end_s, left_out
            )
            parts.append(replace(part, events=[(0, one) for one in closed] + part.events))
        return parts[0] if len(parts) == 1 else _joined(*parts)

    def process_period(
        self, table: Table, works: Mask, learning: Mask, left_out: Collection[str]
    ) -> MonitorOutput:
        screened = self._screening.screen(self.state.screening, table, self._may_be_missing(table))
        usable = self._usable(screened.table, works, left_out)
        shapes = shape_means(self.state.shapes, self.limits.shapes, usable)
        usable = usable.only({name: usable.column_or_nan(name) for name in self._inputs()})
        parts, pending, events, start = [], [], list[Event](), 0
        blamed = {name: np.zeros(len(table)) for name in self.thermometers}
        while start < len(table):
            stop = self._segment_end(start, table.time_s, learning, screened)
            for name, jump in self._jumps.blamed.items():
                blamed[name][start:stop] = np.maximum(table.time_s[start:stop] - jump.time_s, 1e-3)
            rows = _without(usable.rows(slice(start, stop)), self._jumps.blamed)
            columns, output = self._segment(
                rows, shapes[start:stop], left_out, learning=bool(learning[start])
            )
            events += [(start + row, incident) for row, incident in output.events]
            parts.append(columns)
            pending.append(output.pending.T[: output.rows])
            start += output.rows
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        stated = np.column_stack([joined[name + DETECTABLE] for name in self.limits.targets])
        repeats = np.maximum(np.vstack(pending) - 1, 0).sum(axis=1, keepdims=True)
        judged = (stated <= self._largest_useful_steps()) & (repeats < tuning.PENDING_REPEATS)
        return MonitorOutput(_with_blame(screened, blamed), judged, joined, events)

    def _segment_end(self, start: int, time_s: Floats, learning: Mask, screened: Screened) -> int:
        """Note the jumps of this row. A segment lies on one side of the baseline's ends, and has no other."""
        for name, sizes in screened.jumps.items():
            jump = Jump(name, float(time_s[start]), float(sizes[start]))
            absurd = bool(screened.absurd[name][start])
            if jump.size and not learning[start] and self._jumps.note(jump, absurd=absurd):
                self.chart.detector.restart_offset()
        alike = learning[start : start + self._regressors.rows_at_once] == learning[start]
        stop = start + int(np.append(alike, False).argmin())
        return stop if learning[start] else self._jumps.next_jump(screened.jumps, start + 1, stop)

    def _segment(
        self, table: Table, shapes: Floats, left_out: Collection[str], *, learning: bool
    ) -> tuple[dict[str, Floats], ChartOutput]:
        """The derived columns of the rows, or of those until a thermometer is blamed."""
        state, suspect = self.state, self._jumps.suspect
        rows, regressors, proxies = self._rows(table)
        if learning:
            output = self.chart.skip(rows)
        else:
            under_test = self._jumps.under_test(table.time_s)
            if suspect and under_test[0]:
                effects = offset_effects(
                    self._bundle, suspect, table.rows(slice(int(under_test.sum()))), self.lookback.table, rows
                )
                rows.offset_effects[:, : effects.shape[1]] = effects
            output = self.chart.run(rows, shapes, state.slopes, left_out, suspect if under_test[0] else None)
        if output.rows < len(table):
            table = table.rows(slice(output.rows))
            rows, regressors, proxies = self._rows(table)
        state.regressors = regressors
        self.lookback.add(table)
        if suspect and output.blames:
            self._jumps.blamed[suspect.thermometer], self._jumps.suspect = suspect, None
            self.lookback.blank([suspect.thermometer], since_s=suspect.time_s)
        return self._columns(rows, output) | proxies, output

    def _rows(self, table: Table) -> tuple[Rows, RegressorState, dict[str, Floats]]:
        prediction = self._bundle.predict(table, self.lookback.table)
        rows, state = self._regressors.rows(self.state.regressors, table, self.lookback.table, prediction)
        if not np.isfinite(rows.expected).all():
            raise InputError("The bundle gives expected values that are not numbers.")
        return rows, state, dict(prediction.proxies)

    def _columns(self, rows: Rows, output: ChartOutput) -> dict[str, Floats]:
        """The expected values hold the weather that the filter has learnt, and none of its level."""
        done, state = slice(output.rows), self.state
        weather = np.einsum("srk,srk->sr", rows.design[..., SENSITIVITIES], output.sensitivities[:, done])
        spread, columns = self.chart.detector.spreads(rows), {SCORE: output.score[done]}
        for index, stream in enumerate(self.limits.streams):
            name = stream.target + ("" if stream.view == self.limits.views[0] else COHERENCE)
            columns[name + EXPECTED], columns[name + SPREAD] = (
                rows.expected[index] + weather[index],
                spread[index],
            )
            columns[name + RESIDUAL] = rows.residuals[index] - weather[index]
        steps = self.sensitivity.steps(
            output.variances[:, done], output.noise[:, done], self.chart.importance.least
        )
        stated, state.sensitivity = self.sensitivity.stated(state.sensitivity, rows.time_s, steps)
        for index, name in enumerate(self.limits.targets):
            judged = np.isfinite(steps[:, 0, index])
            columns[name + DETECTABLE] = np.where(judged, stated[:, 0, index], np.nan)
            columns[name + TOTAL_CHANGE] = np.where(judged, output.totals[index, done], np.nan)
            if judged.any():
                state.stated[index] = tuple(stated[judged, :, index][-1].tolist())
        return columns

    def _largest_useful_steps(self) -> Floats:
        usual = [self.limits.detectable[name].day for name in self.limits.targets]
        return np.maximum(
            tuning.INSENSITIVE_CHANGES * self.chart.importance.least,
            tuning.INSENSITIVE_FACTOR * np.array(usual),
        )

    def _may_be_missing(self, table: Table) -> dict[str, Mask]:
        """While other modes are found, a missing one is no dead sensor."""
        return dict.fromkeys(self.lost_modes.modes, self.lost_modes.modes_found(table)[0])

    def _inputs(self) -> list[str]:
        proxied = [name for names in self._bundle.manifest.proxies.values() for name in names]
        return [channel.name for channel in self.limits.channels] + proxied

    def _usable(self, table: Table, works: Mask, left_out: Collection[str]) -> Table:
        blanked = {name: np.where(works, np.nan, table.column_or_nan(name)) for name in self.limits.targets}
        return _without(table.with_numbers(blanked), left_out)


def _joined(first: MonitorOutput, second: MonitorOutput) -> MonitorOutput:
    tables, lead_s = (first.screened.table, second.screened.table), first.screened.lead_s
    return MonitorOutput(
        Screened(
            Table.concatenate(tables),
            {name: np.append(lead_s[name], second.screened.lead_s[name]) for name in lead_s},
        ),
        np.vstack([first.judged, second.judged]),
        {name: np.append(column, second.columns[name]) for name, column in first.columns.items()},
        first.events + [(row + len(tables[0]), incident) for row, incident in second.events],
    )


def _without(table: Table, names: Collection[str]) -> Table:
    return table.with_numbers({name: np.full(len(table), np.nan) for name in names}) if names else table


def _with_blame(screened: Screened, blamed_s: Mapping[str, Floats]) -> Screened:
    """``blamed_s`` is, by row, for how long each thermometer has had its offset."""
    table, lead_s = screened.table, dict(screened.lead_s)
    for name, lasted_s in blamed_s.items():
        marked = (lasted_s > 0) & (table.text(name + FAULT) == "")
        if marked.any():
            marks = np.where(marked, str(Fault.JUMPED), table.text(name + FAULT))
            table = replace(table, texts={**table.texts, name + FAULT: marks})
            lead_s[name] = np.where(marked, lasted_s, lead_s[name])
    return replace(screened, table=table, lead_s=lead_s)

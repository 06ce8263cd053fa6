"""The control chart's loop: scan a block of rows, stop at the first signal, act on it, and go on.

A signal is a hypothesis whose likelihood ratio has passed its threshold, which is called *certain*.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle.limits import LEVEL, SENSITIVITIES, Limits
from spanpulse.incidents import Event, Incident
from spanpulse.running import missing
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.times import DAY_S, YEAR_S
from spanpulse.verdict import tuning
from spanpulse.verdict.alarms.changes import Changes
from spanpulse.verdict.alarms.drift import Drifts, Slopes
from spanpulse.verdict.alarms.open_changes import ChangeState
from spanpulse.verdict.alarms.wording import Wording
from spanpulse.verdict.detection.attribution import attribute
from spanpulse.verdict.detection.crosstalk import Crosstalk
from spanpulse.verdict.detection.detector import Detector, Scan
from spanpulse.verdict.detection.importance import Importance
from spanpulse.verdict.detection.regressors import Rows
from spanpulse.verdict.detection.shapes import changed_places
from spanpulse.verdict.detection.thermometers import Jump, offset_explains

_RECENT_REVIEW_ROWS = 6
"""A change of the last day is reviewed this often, and any other at the end of a cycle."""


@dataclass
class ChartOutput:
    """What the filter made of the first ``rows``: by row, streams × rows, or targets × rows for ``totals``
    and ``pending``. The latter counts the outliers in a row that are out by a least change.

    It stops early if it ``blames`` the thermometer whose jump is under test.
    """

    score: Floats
    variances: Floats
    noise: Floats
    totals: Floats
    sensitivities: Floats
    pending: Floats
    rows: int = 0
    blames: bool = False
    events: list[Event] = field(default_factory=list)


class ControlChart:
    """While ``replaying``, changes go into the filter but nothing is reported."""

    def __init__(
        self,
        limits: Limits,
        alarms: AlarmSettings,
        wording: Wording,
        state: ChangeState,
        crosstalk: Crosstalk,
    ) -> None:
        self.detector, self.importance = (
            Detector(limits, alarms.false_alarms_per_decade),
            Importance(limits, alarms),
        )
        self.changes = Changes(state, self.detector, self.importance, wording)
        self.drifts = Drifts(state, self.detector, self.importance, wording)
        self._names, self.replaying = list(limits.targets), False
        self.deferred = np.zeros(len(limits.streams), bool)
        self._limits, self._state, self.crosstalk = limits, state, crosstalk

    def skip(self, rows: Rows) -> ChartOutput:
        """For rows of the baseline, which the estimate already holds."""
        output = self._blank(rows)
        output.sensitivities[:] = self.detector.state.estimate.mean[:, None, SENSITIVITIES]
        output.rows = len(rows.time_s)
        return output

    def run(
        self,
        rows: Rows,
        shapes: Floats,
        slopes: list[Slopes],
        left_out: Collection[str],
        suspect: Jump | None,
    ) -> ChartOutput:
        """``slopes`` is kept up to date in place. Rows with no target take no part."""
        filled = np.flatnonzero(np.isfinite(rows.residuals).any(axis=0))
        if len(filled) == len(rows.time_s):
            return self._run(rows, shapes, slopes, left_out, suspect)
        whole, part = (
            self.skip(rows),
            self._run(rows.part(filled), shapes[filled], slopes, left_out, suspect),
        )
        done = filled[: part.rows]
        for name in ("variances", "noise", "totals", "pending"):
            getattr(whole, name)[:, done] = getattr(part, name)[:, : part.rows]
        latest = np.searchsorted(done, np.arange(whole.rows), "right")
        whole.sensitivities = np.concatenate([whole.sensitivities[:, :1], part.sensitivities], axis=1)[
            :, latest
        ]
        whole.score[done], whole.blames = part.score[: part.rows], part.blames
        whole.rows = int(done[-1]) + 1 if part.blames else whole.rows
        whole.events = [(int(filled[row]), incident) for row, incident in part.events]
        return whole

    def _run(
        self,
        rows: Rows,
        shapes: Floats,
        slopes: list[Slopes],
        left_out: Collection[str],
        suspect: Jump | None,
    ) -> ChartOutput:
        detector, output = self.detector, self._blank(rows)
        while output.rows < len(rows.time_s) and not output.blames:
            until_review = self._rows_until_review()
            block = rows.part(slice(output.rows, output.rows + until_review))
            scan = detector.scan(block, self.changes.returning())
            count, certain, output.blames = self._first_stop(scan, suspect, output)
            self._record(output, scan, block, count)
            detector.advance(scan, count)
            row = output.rows - 1
            if output.blames:
                detector.remove_offset()
            elif certain is not None:
                self._absorb(certain)
            ends_cycle = not detector.rows_left_in_cycle()
            if not self.replaying and (certain is not None or count == until_review):
                found = self._review(rows.part(slice(row, row + 1)), shapes[row], slopes, left_out)
                output.events += [(row, incident) for incident in found]
            if ends_cycle:
                detector.end_cycle()
                slopes[:] = self.drifts.marked(slopes)
        return output

    def _rows_until_review(self) -> int:
        if self._limits.step_s >= DAY_S:
            return 1
        left = self.detector.rows_left_in_cycle()
        return (left - 1) % _RECENT_REVIEW_ROWS + 1 if self._state.moving else left

    def _first_stop(
        self, scan: Scan, suspect: Jump | None, output: ChartOutput
    ) -> tuple[int, Mask | None, bool]:
        """How many rows to move past, the certain hypotheses there, and whether the jump is blamed."""
        self._wait_for_size(scan)
        # Reducing over the streams first is several times as quick.
        scores = scan.squared_scores.max(axis=0).max(axis=1)
        output.score[output.rows : output.rows + len(scan.time_s)] = np.sqrt(scores)
        if self.deferred.any():
            scores = scan.squared_scores[~self.deferred].max(axis=(0, 2), initial=0)
        crossed = scores >= 1
        explained, blamed = (
            offset_explains(self.detector, scan, suspect) if suspect else np.zeros((2, len(crossed)), bool)
        )
        stops = np.flatnonzero(blamed | (crossed & ~explained))
        if not len(stops):
            return len(crossed), None, False
        row = int(stops[0])
        certain = (scan.squared_scores[:, row] >= 1) & ~self.deferred[:, None]
        return row + 1, None if blamed[row] else certain, bool(blamed[row])

    def _wait_for_size(self, scan: Scan) -> None:
        """A mode's slow hypothesis is left to grow until it can be told from ageing. Absorbing it sooner
        would spend the evidence for fatigue on a notice."""
        if scan.squared_scores.max() < 1:
            return
        cells = streams, rows, hypotheses = np.nonzero(scan.squared_scores >= 1)
        targets = streams % self.detector.shape[1]
        ages, bank = scan.ages[targets, rows, hypotheses], self.detector.bank
        sizes = np.abs(scan.sums[cells] / scan.informations[cells]) * np.where(
            hypotheses >= bank.ramps.start, ages, 1
        )
        slow = np.isfinite(self.importance.frequencies[targets]) & (ages * YEAR_S > 2 * tuning.RAIN_S)
        early = slow & (sizes < tuning.LEAST_DRIFT * self.importance.least[targets])
        early &= [self._names[target] not in self._state.changes for target in targets]
        scan.squared_scores[streams[early], rows[early], hypotheses[early]] = 1 - 1e-6

    def _absorb(self, certain: Mask) -> None:
        """What is no target's own change is a neighbour's crosstalk, which only that stream absorbs."""
        detector = self.detector
        findings = attribute(
            detector, certain.reshape(*detector.shape, -1), self.crosstalk, self.changes.recent()
        )
        for stream in np.flatnonzero(certain.any(axis=1)):
            if stream % detector.shape[1] not in {finding.target for finding in findings}:
                detector.absorb_crosstalk(int(stream), certain[stream])
        for finding in findings:
            if self.replaying:
                detector.absorb_target(finding.target, finding.hypothesis, finding.size)
            else:
                self.changes.add_finding(finding)

    def _review(
        self, row: Rows, shapes: Floats, slopes: list[Slopes], left_out: Collection[str]
    ) -> list[Incident]:
        events = []
        if self._state.changes or self._state.incidents or self._state.moving:
            places = changed_places(self._limits.shapes, shapes)
            spreads = self.detector.spreads(row)[:, 0] * np.sqrt(self.detector.state.scales.max(axis=0))
            spreads = spreads[: len(self._limits.targets)]
            events = self.changes.review(icy=bool(row.icy[0]), spreads=spreads, places=places)
        return [*events, *self.drifts.review(self.changes, slopes, left_out)]

    def _record(self, output: ChartOutput, scan: Scan, block: Rows, count: int) -> None:
        rows, means = slice(output.rows, output.rows + count), scan.filtered.means()[:, :count]
        present = np.isfinite(block.residuals[:, :count])
        output.variances[:, rows] = np.where(present, scan.filtered.variances[:, :count], np.nan)
        output.noise[:, rows] = scan.noise[:, :count]
        output.totals[:, rows] = means[: len(output.totals), :, LEVEL] - self.drifts.references()[:, None]
        output.sensitivities[:, rows] = means[..., SENSITIVITIES]
        main = slice(len(output.totals)), slice(count)
        large = np.abs(scan.filtered.innovations[main]) >= self.importance.least[:, None]
        output.pending[:, rows] = self.detector.outlier_runs(scan)[main] * large
        output.rows += count

    def _blank(self, rows: Rows) -> ChartOutput:
        streams, count = rows.residuals.shape
        sensitivities = np.empty_like(rows.design[..., SENSITIVITIES])
        totals = missing(len(self._limits.targets), count)
        return ChartOutput(
            missing(count),
            missing(streams, count),
            missing(streams, count),
            totals,
            sensitivities,
            np.zeros(totals.shape),
        )

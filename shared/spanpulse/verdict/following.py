"""The verdict's inner loop: scan a block of rows, stop at the first certain change, decide, and go on."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle.limits import LEVEL, SENSITIVITIES, Limits
from spanpulse.incidents import Event, Incident
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.times import DAY_S, YEAR_S
from spanpulse.verdict import tuning
from spanpulse.verdict.alarms.changes import Changes
from spanpulse.verdict.alarms.drift import Drifts, Slopes
from spanpulse.verdict.alarms.open_changes import ChangeState
from spanpulse.verdict.alarms.wording import Wording
from spanpulse.verdict.detection.attribution import attribute
from spanpulse.verdict.detection.detector import Detector, Scan
from spanpulse.verdict.detection.importance import Importance
from spanpulse.verdict.detection.regressors import Rows
from spanpulse.verdict.detection.running import missing
from spanpulse.verdict.detection.shapes import changed_places
from spanpulse.verdict.detection.thermometers import Jump, weigh_offset

_YOUNG_REVIEW_ROWS = 6
"""A change of the last day is reviewed this often, and any other at the end of a cycle."""


@dataclass
class Followed:
    """What the filter made of the first ``rows``: by row, streams × rows, or targets × rows for ``totals``
    and ``pending``. The latter counts the wild values in a row that are out by a least change.

    It stops early if it ``blames`` the thermometer whose jump is on trial.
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


class Follower:
    """While ``rehearsing``, changes go into the filter but nothing is told."""

    def __init__(
        self,
        limits: Limits,
        alarms: AlarmSettings,
        wording: Wording,
        state: ChangeState,
        peer_weights: Floats,
    ) -> None:
        self.detector, self.importance = (
            Detector(limits, alarms.false_alarms_per_decade),
            Importance(limits, alarms),
        )
        self.changes = Changes(state, self.detector, self.importance, wording)
        self.drifts = Drifts(state, self.detector, self.importance, wording)
        self._names, self.rehearsing = list(limits.targets), False
        self.held_back = np.zeros(len(limits.streams), bool)
        self._limits, self._state, self.spills = limits, state, peer_weights[-len(limits.targets) :]

    def pass_over(self, rows: Rows) -> Followed:
        """For rows of the baseline, which the estimate already holds."""
        followed = self._blank(rows)
        followed.sensitivities[:] = self.detector.state.estimate.mean[:, None, SENSITIVITIES]
        followed.rows = len(rows.time_s)
        return followed

    def follow(
        self, rows: Rows, shapes: Floats, slopes: list[Slopes], left_out: Collection[str], trial: Jump | None
    ) -> Followed:
        """``slopes`` is kept up to date in place. Rows with no target take no part."""
        filled = np.flatnonzero(np.isfinite(rows.residuals).any(axis=0))
        if len(filled) == len(rows.time_s):
            return self._follow(rows, shapes, slopes, left_out, trial)
        whole, part = (
            self.pass_over(rows),
            self._follow(rows.part(filled), shapes[filled], slopes, left_out, trial),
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

    def _follow(
        self, rows: Rows, shapes: Floats, slopes: list[Slopes], left_out: Collection[str], trial: Jump | None
    ) -> Followed:
        detector, followed = self.detector, self._blank(rows)
        while followed.rows < len(rows.time_s) and not followed.blames:
            until_review = self._rows_until_review()
            block = rows.part(slice(followed.rows, followed.rows + until_review))
            scan = detector.scan(block, self.changes.returning())
            count, certain, followed.blames = self._first_stop(scan, trial, followed)
            self._record(followed, scan, block, count)
            detector.advance(scan, count)
            row = followed.rows - 1
            if followed.blames:
                detector.remove_offset()
            elif certain is not None:
                self._take_in(certain)
            ends_cycle = not detector.rows_left_in_cycle()
            if not self.rehearsing and (certain is not None or count == until_review):
                found = self._review(rows.part(slice(row, row + 1)), shapes[row], slopes, left_out)
                followed.events += [(row, incident) for incident in found]
            if ends_cycle:
                detector.end_cycle()
                slopes[:] = self.drifts.marked(slopes)
        return followed

    def _rows_until_review(self) -> int:
        if self._limits.step_s >= DAY_S:
            return 1
        left = self.detector.rows_left_in_cycle()
        return (left - 1) % _YOUNG_REVIEW_ROWS + 1 if self._state.moving else left

    def _first_stop(
        self, scan: Scan, trial: Jump | None, followed: Followed
    ) -> tuple[int, Mask | None, bool]:
        """How many rows to move past, the certain hypotheses there, and whether the jump is blamed."""
        self._wait_for_size(scan)
        # Reducing over the streams first is several times as quick.
        scores = scan.squared_scores.max(axis=0).max(axis=1)
        followed.score[followed.rows : followed.rows + len(scan.time_s)] = np.sqrt(scores)
        if self.held_back.any():
            scores = scan.squared_scores[~self.held_back].max(axis=(0, 2), initial=0)
        crossed = scores >= 1
        explained, blamed = (
            weigh_offset(self.detector, scan, trial) if trial else np.zeros((2, len(crossed)), bool)
        )
        stops = np.flatnonzero(blamed | (crossed & ~explained))
        if not len(stops):
            return len(crossed), None, False
        row = int(stops[0])
        certain = (scan.squared_scores[:, row] >= 1) & ~self.held_back[:, None]
        return row + 1, None if blamed[row] else certain, bool(blamed[row])

    def _wait_for_size(self, scan: Scan) -> None:
        """A mode's slow hypothesis is left to grow until it can be told from ageing. Taking it in sooner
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

    def _take_in(self, certain: Mask) -> None:
        """What is no target's own change is a neighbour's spill, which only that stream takes in."""
        detector = self.detector
        findings = attribute(
            detector, certain.reshape(*detector.shape, -1), self.spills, self.changes.recent()
        )
        for stream in np.flatnonzero(certain.any(axis=1)):
            if stream % detector.shape[1] not in {finding.target for finding in findings}:
                detector.absorb_spill(int(stream), certain[stream])
        for finding in findings:
            if self.rehearsing:
                detector.absorb_target(finding.target, finding.hypothesis, finding.size)
            else:
                self.changes.take_in(finding)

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

    def _record(self, followed: Followed, scan: Scan, block: Rows, count: int) -> None:
        rows, means = slice(followed.rows, followed.rows + count), scan.filtered.means()[:, :count]
        present = np.isfinite(block.residuals[:, :count])
        followed.variances[:, rows] = np.where(present, scan.filtered.variances[:, :count], np.nan)
        followed.noise[:, rows] = scan.noise[:, :count]
        followed.totals[:, rows] = means[: len(followed.totals), :, LEVEL] - self.drifts.references()[:, None]
        followed.sensitivities[:, rows] = means[..., SENSITIVITIES]
        main = slice(len(followed.totals)), slice(count)
        large = np.abs(scan.filtered.innovations[main]) >= self.importance.least[:, None]
        followed.pending[:, rows] = self.detector.wild_rows(scan)[main] * large
        followed.rows += count

    def _blank(self, rows: Rows) -> Followed:
        streams, count = rows.residuals.shape
        sensitivities = np.empty_like(rows.design[..., SENSITIVITIES])
        totals = missing(len(self._limits.targets), count)
        return Followed(
            missing(count),
            missing(streams, count),
            missing(streams, count),
            totals,
            sensitivities,
            np.zeros(totals.shape),
        )

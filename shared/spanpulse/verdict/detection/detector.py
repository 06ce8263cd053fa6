"""The filter and its hypotheses together: they scan rows for a change, and absorb it into the estimate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle.limits import ANCHOR, FADING, LEVEL, SLOPE, SLOW_ERROR, WANDERS, Limits, gather
from spanpulse.times import DAY_S, YEAR_S
from spanpulse.verdict import tuning
from spanpulse.verdict.detection.hypotheses import GlrStatistics, HypothesisBank
from spanpulse.verdict.detection.kalman import Dynamics, Estimate, Filtered, Measurements, running_sums
from spanpulse.verdict.detection.regressors import Rows
from spanpulse.verdict.stored import Array, stored_as


@dataclass
class DetectorState:
    """As of the row at ``time_s``.

    ``scales`` (3 × streams) are the factors on the variance of white noise, of wander, and of a mode's slow
    wander. ``excess`` is the sum, over this cycle, of the squared standardised innovation less one.
    """

    time_s: float
    estimate: Estimate
    glr: Annotated[GlrStatistics, stored_as("evidence")]
    scales: Array
    excess: Annotated[Array, stored_as("surprise")]


@dataclass(frozen=True)
class Scan:
    """A block of rows that the detector has looked at, and not yet moved past. Streams × rows × hypotheses.

    ``squared_scores`` is 1 at a hypothesis's threshold.
    """

    time_s: Floats
    filtered: Filtered
    noise: Floats
    ages: Floats
    sums: Floats
    informations: Floats
    squared_z: Floats
    squared_scores: Floats


class Detector:
    def __init__(self, limits: Limits, false_alarms_per_decade: float) -> None:
        self.limits, self.bank = limits, HypothesisBank(limits, false_alarms_per_decade)
        self.shape = len(limits.views), len(limits.targets)
        self._prior, self._walk = gather(limits.streams, "prior"), gather(limits.streams, "walk")
        self._white = gather(limits.streams, "white") ** 2
        self._usual_steps_s = limits.by_stream("step_s")
        # So ``run`` outliers in a row just pass the threshold, however large they are, and fewer never do.
        self._clips = self.bank.new_step_threshold / np.sqrt(limits.by_stream("run") - 0.5)
        self._modes = np.isfinite(limits.by_target("frequency"))
        self.state = self.baseline_state()

    def prior_state(self, time_s: float) -> DetectorState:
        """The state before any row."""
        count, states = self._prior.shape
        covariance = self._prior[..., None] ** 2 * np.eye(states)
        estimate = Estimate(
            np.zeros((count, states)), covariance, np.zeros((count, states, self.bank.offset + 1))
        )
        return DetectorState(time_s, estimate, self.bank.start(), np.ones((3, count)), np.zeros(count))

    def baseline_state(self) -> DetectorState:
        """The state at the end of the baseline."""
        state, streams = self.prior_state(self.limits.end_s), self.limits.streams
        if all(stream.mean for stream in streams):
            state.estimate.mean, state.estimate.covariance = (
                gather(streams, "mean"),
                gather(streams, "covariance"),
            )
            state.scales = gather(streams, "noise_scales").T.copy()
        return state

    def rows_left_in_cycle(self) -> int:
        return self.bank.cycle_rows - self.state.glr.position

    def scan(self, rows: Rows, returning: Floats | None = None) -> Scan:
        """The rows must end within the cycle. ``returning`` is, by stream, the sign of an awaited return."""
        state, glr = self.state, self.state.glr
        steps = np.maximum(rows.time_s - np.concatenate([[state.time_s], rows.time_s[:-1]]), 0) / YEAR_S
        ages = self.bank.ages(glr, steps)
        noise = (state.scales[0] * self._white)[:, None] + rows.noise + self._dense_variance(steps * YEAR_S)
        signatures = self.bank.signatures(ages, rows.offset_effects)
        measurements = Measurements(steps, rows.residuals, rows.design, noise, signatures, self._clips)
        filtered = Filtered(state.estimate, self._dynamics(), measurements)
        weighted = filtered.signatures * filtered.weights[..., None]
        sums = running_sums(weighted * filtered.innovations[..., None]) + glr.sums[:, None]
        informations = running_sums(weighted * filtered.signatures) + glr.informations[:, None]
        squared_z = sums * sums / (informations + 1e-300)
        scores = squared_z * self._inverse_squared_thresholds(sums, ages, returning)
        # Only an ordinary row can pass a lower threshold: after a gap, a few outliers would be all it has.
        downweighted = filtered.downweighted
        scores[downweighted] = np.minimum(
            scores[downweighted], squared_z[downweighted] / self.bank.new_step_threshold**2
        )
        return Scan(rows.time_s, filtered, noise, ages, sums, informations, squared_z, scores)

    def advance(self, scan: Scan, rows: int) -> None:
        """Move past the first ``rows`` of a scan."""
        state, glr, filtered, last = self.state, self.state.glr, scan.filtered, rows - 1
        state.time_s, state.estimate = float(scan.time_s[last]), filtered.estimate(rows)
        glr.ages, glr.position = scan.ages[:, last].copy(), glr.position + rows
        glr.sums, glr.informations = scan.sums[:, last].copy(), scan.informations[:, last].copy()
        glr.rows = glr.rows + np.count_nonzero(scan.ages[:, :rows] > 0, axis=1)
        weights = filtered.weights[:, :rows]
        state.excess += (filtered.innovations[:, :rows] ** 2 * weights - (weights > 0)).sum(axis=1)

    def outlier_runs(self, scan: Scan) -> Floats:
        """Streams × rows: at an outlier, about how many have come in a row. Each adds c² to a step's z²."""
        streams, rows = np.nonzero(scan.filtered.downweighted & (scan.filtered.weights > 0))
        young = scan.squared_z[streams, rows, : self.bank.fresh_steps.stop + 1].max(axis=1)
        counts = np.zeros(scan.noise.shape)
        counts[streams, rows] = np.floor(young / self._clips[streams] ** 2 + 0.25)
        return counts

    def end_cycle(self) -> None:
        """Learn the noise, and renew the hypotheses.

        Each factor moves until its statistic has unit variance: the innovations for white noise, and the
        recent ramps' z for wander. None goes below what the baseline showed.
        """
        state, bank = self.state, self.bank
        squares = np.minimum(state.glr.z[:, bank.recent_ramps] ** 2, tuning.LARGEST_SQUARED_Z)
        pace = min(bank.cycle_s / DAY_S, 1)
        white = state.excess / bank.cycle_rows / tuning.WHITE_CYCLES
        wander = (squares.mean(axis=1) - 1) / tuning.WANDER_CYCLES
        state.scales = np.maximum(
            state.scales * (1 + pace * np.array([white, wander, self._slow_excess() / tuning.SLOW_CYCLES])),
            1,
        )
        state.excess = np.zeros_like(state.excess)
        bank.renew(state.glr, state.estimate.responses)

    def sizes(self, hypothesis: int) -> tuple[Floats, Floats]:
        """Views × targets: how far the hypothesis has moved each stream by now, and the spread of that."""
        glr = self.state.glr
        reach = np.maximum(glr.ages[:, hypothesis], 1e-12) if self.bank.is_ramp(hypothesis) else 1.0
        informations = (glr.informations * glr.active)[:, hypothesis].reshape(self.shape) + 1e-100
        sums = (glr.sums * glr.active)[:, hypothesis].reshape(self.shape)
        return reach * sums / informations, reach / np.sqrt(informations)

    def absorb_target(
        self, target: int, hypothesis: int, likely_size: float, *, lasting: bool = False
    ) -> None:
        """Take a target's change into all of its streams, and restart its hypotheses.

        A ramp is ``lasting`` if it continues earlier ones.
        """
        for stream in range(target, len(self._white), self.shape[1]):
            self._absorb(stream, hypothesis, likely_size, [LEVEL], lasting=lasting)
        self._restart_hypotheses(target)

    def absorb_crosstalk(self, stream: int, certain: Mask) -> float:
        """Take the likeliest certain hypothesis into one stream, as no change of its target's own.

        Returns its age in years.
        """
        hypothesis = int(np.argmax(certain * np.abs(self.state.glr.z[stream])))
        self._absorb(stream, hypothesis, float(self.sizes(hypothesis)[0].ravel()[stream]), [LEVEL, ANCHOR])
        return float(self.state.glr.ages[stream % self.shape[1], hypothesis])

    def remove_offset(self) -> None:
        """Undo what a thermometer's offset has done to the estimates, and to the evidence."""
        estimate = self.state.estimate
        estimate.mean -= estimate.responses[..., self.bank.offset]
        for target in range(self.shape[1]):
            self._restart_hypotheses(target)

    def spreads(self, rows: Rows) -> Floats:
        """Streams × rows: the standard deviation of a residual about its level, by the baseline's noise."""
        fading = np.einsum("srk,sk->sr", rows.design[..., FADING] ** 2, self._prior[:, FADING] ** 2)
        return np.sqrt(self._white[:, None] + rows.noise + fading)

    def _absorb(
        self, stream: int, hypothesis: int, likely_size: float, moved: list[int], *, lasting: bool = False
    ) -> None:
        """Take the change into the stream's estimate, as if it had been in the model from its onset.

        ``likely_size`` serves as a vague prior, for a view that has seen little of the change. A ramp is
        taken to end now, unless it has lasted long enough to be a new slope.
        """
        estimate, glr = self.state.estimate, self.state.glr
        effect = np.zeros(estimate.mean.shape[1])
        age = glr.ages[stream % self.shape[1], hypothesis]
        effect[moved] = age if self.bank.is_ramp(hypothesis) else 1
        effect[SLOPE] = self.bank.is_ramp(hypothesis) and (lasting or age * YEAR_S > tuning.LONGEST_STEP_S)
        likely, counts = likely_size / effect[LEVEL], glr.active[stream, hypothesis]
        information = counts * glr.informations[stream, hypothesis] + likely**-2
        size = (counts * glr.sums[stream, hypothesis] + 1 / likely) / information
        correction = effect - estimate.responses[stream, :, hypothesis]
        estimate.mean[stream] += size * correction
        estimate.covariance[stream] += np.outer(correction, correction) / information
        estimate.covariance[stream, SLOPE, SLOPE] += (effect[SLOPE] * size / 2) ** 2
        glr.active[stream] = False

    def _restart_hypotheses(self, target: int) -> None:
        """From the next row on."""
        estimate, glr, streams = self.state.estimate, self.state.glr, self.streams_of(target)
        own = slice(self.bank.offset)
        glr.ages[target] = np.minimum(glr.ages[target], 0)
        glr.rows[target], glr.thresholds[target] = 0, self.bank.new_step_threshold
        glr.sums[streams, own] = glr.informations[streams, own] = estimate.responses[streams, :, own] = 0
        glr.active[streams] = True

    def restart_offset(self) -> None:
        estimate, glr, offset = self.state.estimate, self.state.glr, self.bank.offset
        glr.sums[:, offset] = glr.informations[:, offset] = estimate.responses[..., offset] = 0

    def anchor(self, target: int) -> None:
        """Measure the target's change from its present level: the anchor becomes a copy of that state."""
        estimate, streams = self.state.estimate, self.streams_of(target)
        for array in (
            estimate.mean,
            estimate.responses,
            estimate.covariance,
            estimate.covariance.transpose(0, 2, 1),
        ):
            array[streams, ANCHOR] = array[streams, LEVEL]

    def anchor_behind(self, target: int, size: float, std: float) -> None:
        """Measure it from a level that it has already left by this much."""
        self.anchor(target)
        estimate, streams = self.state.estimate, self.streams_of(target)
        estimate.mean[streams, ANCHOR] -= size
        estimate.covariance[streams, ANCHOR, ANCHOR] += std**2

    def shift(self, target: int, size: float, std: float) -> None:
        """Move the target's level by a change that is known from elsewhere."""
        estimate, streams = self.state.estimate, self.streams_of(target)
        estimate.mean[streams, LEVEL] += size
        estimate.covariance[streams, LEVEL, LEVEL] += std**2

    def allow_for_crosstalk(self, sizes: Floats) -> None:
        """Allow for what such a change does to the other targets' residuals in the last view."""
        estimate, view = self.state.estimate, slice(-self.shape[1], None)
        for state in (LEVEL, ANCHOR):
            estimate.mean[view, state] -= sizes
            estimate.covariance[view, state, LEVEL] += sizes**2
            estimate.covariance[view, state, ANCHOR] += sizes**2

    def changes(self) -> tuple[Floats, Floats]:
        """Views × targets: the level less the anchor, and the spread of that."""
        mean, covariance = self.state.estimate.mean, self.state.estimate.covariance
        variance = (
            covariance[:, LEVEL, LEVEL] + covariance[:, ANCHOR, ANCHOR] - 2 * covariance[:, LEVEL, ANCHOR]
        )
        return (mean[:, LEVEL] - mean[:, ANCHOR]).reshape(self.shape), np.sqrt(np.abs(variance)).reshape(
            self.shape
        )

    def slopes(self, target: int) -> Floats:
        """By view. The array is the estimate's own, so a slope can be put back."""
        return self.state.estimate.mean[self.streams_of(target), SLOPE]

    def return_to_anchor(self, target: int) -> None:
        """Observe that the level equals the anchor, in each of the target's streams that allows it."""
        estimate, (sizes, stds) = self.state.estimate, self.changes()
        for view in np.flatnonzero(np.abs(sizes[:, target]) < tuning.SUPPORT_Z * stds[:, target]):
            stream = view * self.shape[1] + target
            cross = estimate.covariance[stream, LEVEL] - estimate.covariance[stream, ANCHOR]
            gain = cross / stds[view, target] ** 2
            estimate.mean[stream] -= gain * sizes[view, target]
            estimate.covariance[stream] -= np.outer(gain, cross)
        self._restart_hypotheses(target)

    def wanders(self) -> Floats:
        """Views × targets: what the wanders add to the level now."""
        return self.state.estimate.mean[:, WANDERS].sum(axis=1).reshape(self.shape)

    def streams_of(self, target: int) -> slice:
        return slice(target, None, self.shape[1])

    def _dense_variance(self, steps_s: Floats) -> Floats:
        """Streams × rows: what makes n rows in ``INDEPENDENT_S`` count as one, (n − 1) × the white variance.

        A row that follows a pause counts in full, as the first of a logger's burst does.
        """
        rows = tuning.INDEPENDENT_S / np.maximum(steps_s, self._usual_steps_s[:, None])
        return np.maximum(rows - 1, 0) * self._white[:, None]

    def _slow_excess(self) -> Floats:
        """By stream: the mean z² of the slow ramps, less one, pooled over a view's modes.

        Only rises count, and twice over, so that fatigue cannot widen its own test.
        """
        glr, excess = self.state.glr, np.zeros(self.shape)
        slow = self._modes[:, None] & (glr.ages[:, self.bank.ramps] * YEAR_S > tuning.LONGEST_STEP_S)
        if slow.any():
            rises = np.maximum(glr.z[:, self.bank.ramps].reshape(*self.shape, -1)[:, slow], 0)
            squares = 2 * np.minimum(rises**2, tuning.LARGEST_SQUARED_Z).mean(axis=1, keepdims=True)
            excess[:, self._modes] = squares - 1
        return excess.ravel()

    def _dynamics(self) -> Dynamics:
        variances, (white, wander, slow) = self._walk**2, self.state.scales
        variances[:, FADING] = self._prior[:, FADING] ** 2
        variances[:, WANDERS] *= wander[:, None]
        variances[:, WANDERS.start] *= np.maximum(white / wander, 1)
        variances[:, LEVEL] *= wander
        variances[:, SLOW_ERROR] *= slow
        return Dynamics(np.array(self.limits.memories_s) / YEAR_S, variances)

    def _inverse_squared_thresholds(self, sums: Floats, ages: Floats, returning: Floats | None) -> Floats:
        counts = self.state.glr.active.copy()
        counts[:, self.bank.offset] = False
        inverse = (counts / np.concatenate([self.state.glr.thresholds] * self.shape[0]) ** 2)[:, None]
        if returning is None:
            return inverse
        old = np.tile(ages * YEAR_S > self.bank.cycle_s + 1, (self.shape[0], 1, 1))
        lowered = np.maximum(inverse, (counts[:, None] & old) / tuning.RETURN_Z**2)
        return np.where(sums * returning[:, None, None] > 0, lowered, inverse)

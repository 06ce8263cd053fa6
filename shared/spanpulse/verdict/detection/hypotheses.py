"""The changes that are being tested for: steps and ramps with a range of onsets.

Each has a generalised likelihood ratio (Willsky and Jones, 1976). With g its effect on the innovations e,
whose weights are w, its size is Σ g w e / Σ g² w, and its z is Σ g w e / √(Σ g² w).

The bank has a fixed size. Rows come in cycles of about a day. A step is tried at every row of the cycle,
and the likeliest ones are kept for longer. Ramps start at set times, and fewer of them the older they are.
A target's views share their hypotheses, so that they can be compared.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.special import ndtri

from spanpulse.arrays import Floats, Integers
from spanpulse.bundle.limits import Limits
from spanpulse.times import DAY_S, YEAR_S
from spanpulse.verdict import tuning
from spanpulse.verdict.stored import Array, stored_as

_KEPT_STEPS = 4
_RAMPS_A_CYCLE = 3
_RECENT_CYCLES = 3
_NOT_STARTED = -1e9


@dataclass
class GlrStatistics:
    """``ages`` (in years), ``rows`` and ``thresholds`` are targets × hypotheses. The others are streams ×
    hypotheses: Σ g w e, Σ g² w, and whether the hypothesis is active.

    Cycle number ``cycle`` has had ``position`` rows.
    """

    ages: Array
    rows: Array
    thresholds: Array
    sums: Array
    informations: Array
    active: Annotated[Array, stored_as("counts")]
    cycle: int = 0
    position: int = 0

    @property
    def z(self) -> Floats:
        return self.active * self.sums / np.sqrt(self.informations + 1e-300)


class HypothesisBank:
    """The layout of the hypotheses. The last is a thermometer's offset, whose signature the rows give."""

    def __init__(self, limits: Limits, false_alarms_per_decade: float) -> None:
        self.cycle_rows = rows = int(np.clip(round(DAY_S / limits.step_s), *tuning.CYCLE_ROWS))
        self.cycle_s, self._step = rows * limits.step_s, limits.step_s / YEAR_S
        self._views, self._targets = len(limits.views), len(limits.targets)
        self._budget = false_alarms_per_decade / (10 * YEAR_S) / len(limits.streams)
        self._shortest_s = max(tuning.SHORTEST_INTERVAL_S, limits.step_s)
        longest = max(tuning.LONGEST_STEP_S / self.cycle_s, 2**_KEPT_STEPS)
        self._step_lifetimes = np.geomspace(1, longest, _KEPT_STEPS)
        octaves = max(round(np.log2(tuning.LONGEST_RAMP_S / self.cycle_s)), 3)
        # Ramps that start every n cycles, halfway between the rarer ones, take turns in two places.
        spacings = np.repeat(2 ** np.arange(2, octaves), 2)
        self._ramp_lifetimes, self._ramp_phases = (
            2 * spacings,
            spacings // 2 * np.resize([1, 3], len(spacings)),
        )
        recent = _RAMPS_A_CYCLE * _RECENT_CYCLES
        self.fresh_steps, self._kept_steps = slice(0, rows), slice(rows, rows + _KEPT_STEPS)
        self.recent_ramps = slice(self._kept_steps.stop, self._kept_steps.stop + recent)
        self.ramps = slice(self.recent_ramps.start, self.recent_ramps.stop + len(self._ramp_lifetimes))
        self.offset = self.ramps.stop
        self.new_step_threshold = float(self.threshold(0))

    def threshold(self, interval_s: Floats | float) -> Floats:
        """The z at which a test that is repeated at this interval keeps to its share of the false alarms."""
        chance = np.minimum(
            self._budget
            * np.clip(interval_s, self._shortest_s, max(tuning.LONGEST_INTERVAL_S, self._shortest_s)),
            0.01,
        )
        return -tuning.TAILS * ndtri(chance / 2)

    def start(self) -> GlrStatistics:
        size = self.offset + 1
        ages = np.full((self._targets, size), _NOT_STARTED)
        ages[:, self.ramps] = 0
        shape = self._views * self._targets, size
        return GlrStatistics(
            ages,
            np.zeros(ages.shape),
            self.threshold(ages),
            np.zeros(shape),
            np.zeros(shape),
            np.ones(shape, bool),
        )

    def ages(self, glr: GlrStatistics, steps: Floats) -> Floats:
        """Targets × rows × hypotheses, for the next rows of the cycle. A hypothesis starts one step old."""
        elapsed, rows = np.cumsum(steps), self._start_rows(glr.cycle) - glr.position
        started = (rows >= 0) & (rows < len(steps))
        before = glr.ages.copy()
        before[:, started] = self._step - elapsed[rows[started]]
        ages = before[:, None] + elapsed[:, None]
        return np.where(np.arange(len(steps))[:, None] < rows, _NOT_STARTED, ages)

    def signatures(self, ages: Floats, offset_effects: Floats) -> Floats:
        """Streams × rows × hypotheses. A unit ramp rises by one in a year."""
        signatures = (ages > 0).astype(float)
        signatures[..., self.ramps] *= ages[..., self.ramps]
        signatures = np.tile(signatures, (self._views, 1, 1))
        signatures[..., self.offset] = offset_effects
        return signatures

    def renew(self, glr: GlrStatistics, responses: Floats) -> None:
        """At the end of a cycle: keep the likeliest steps, and clear the places of those that start next."""
        sources = self._steps_to_keep(glr)
        by_stream = np.tile(sources, (self._views, 1))
        streams = np.arange(len(by_stream))[:, None]
        for array in (glr.ages, glr.rows):
            array[:, self._kept_steps] = array[streams[: self._targets], sources]
        for array in (glr.sums, glr.informations, glr.active, responses.transpose(0, 2, 1)):
            array[:, self._kept_steps] = array[streams, by_stream]
        glr.cycle, glr.position = glr.cycle + 1, 0
        cleared = self._start_rows(glr.cycle) >= 0
        glr.ages[:, cleared], glr.rows[:, cleared], glr.active[:, cleared] = _NOT_STARTED, 0, True
        glr.sums[:, cleared] = glr.informations[:, cleared] = responses[..., cleared] = 0
        glr.thresholds = self.threshold(glr.ages * YEAR_S)

    def is_ramp(self, hypothesis: int) -> bool:
        return self.ramps.start <= hypothesis < self.ramps.stop

    def onset_s(self, age: float, now_s: float) -> float:
        return round(float(now_s - max(age - self._step, 0) * YEAR_S), 3)

    def _steps_to_keep(self, glr: GlrStatistics) -> Integers:
        """Targets × kept steps. Each takes the next younger step if that is likelier, or its own is old."""
        ratios = np.square(glr.z).reshape(self._views, self._targets, -1).sum(axis=0)
        own = np.arange(self._kept_steps.start, self._kept_steps.stop)
        younger = np.tile(own - 1, (self._targets, 1))
        younger[:, 0] = ratios[:, self.fresh_steps].argmax(axis=1)
        ages = glr.ages[:, own]
        expired = (ages < 0) | (ages * YEAR_S > self._step_lifetimes * self.cycle_s)
        expired[:, 0] = True
        likelier = ratios[np.arange(self._targets)[:, None], younger] >= ratios[:, own]
        return np.where(expired | likelier, younger, own)

    def _start_rows(self, cycle: int) -> Integers:
        """The row of this cycle at which each hypothesis starts, or -1 if it goes on."""
        start_rows = np.full(self.offset + 1, -1)
        start_rows[self.fresh_steps] = np.arange(self.cycle_rows)
        first = self.recent_ramps.start + _RAMPS_A_CYCLE * (cycle % _RECENT_CYCLES)
        start_rows[first : first + _RAMPS_A_CYCLE] = (
            np.arange(_RAMPS_A_CYCLE) * self.cycle_rows // _RAMPS_A_CYCLE
        )
        start_rows[self.recent_ramps.stop : self.offset][
            cycle % self._ramp_lifetimes == self._ramp_phases
        ] = 0
        return start_rows

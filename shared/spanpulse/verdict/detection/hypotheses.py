"""The changes that are being tested for: steps and ramps with a range of onsets.

Each has a generalised likelihood ratio (Willsky and Jones, 1976). With g its effect on the innovations e,
whose weights are w, its size is Σ g w e / Σ g² w, and its z is Σ g w e / √(Σ g² w).

The bank has a fixed size. Rows come in cycles of about a day. A step is tried at every row of the cycle,
and the likeliest ones are kept for longer. Ramps start at set times, and fewer of them the older they are.
A target's views share their hypotheses, so that they can be compared.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from spanpulse.arrays import Floats, Integers
from spanpulse.bundle.limits import Limits
from spanpulse.times import DAY_S, YEAR_S
from spanpulse.verdict import tuning
from spanpulse.verdict.stored import Array

_KEPT_STEPS = 4
_RAMPS_A_CYCLE = 3
_RECENT_CYCLES = 3
_UNBORN = -1e9


@dataclass
class Evidence:
    """``ages`` (in years), ``rows`` and ``thresholds`` are targets × hypotheses. The others are streams ×
    hypotheses: Σ g w e, Σ g² w, and whether the hypothesis counts.

    Cycle number ``cycle`` has had ``position`` rows.
    """

    ages: Array
    rows: Array
    thresholds: Array
    sums: Array
    informations: Array
    counts: Array
    cycle: int = 0
    position: int = 0

    @property
    def z(self) -> Floats:
        return self.counts * self.sums / np.sqrt(self.informations + 1e-300)


class Bank:
    """The layout of the hypotheses. The last is a thermometer's offset, whose signature the rows give."""

    def __init__(self, limits: Limits, false_alarms_per_decade: float) -> None:
        self.cycle_rows = rows = int(np.clip(round(DAY_S / limits.step_s), *tuning.CYCLE_ROWS))
        self.cycle_s, self._step = rows * limits.step_s, limits.step_s / YEAR_S
        self._views, self._targets = len(limits.views), len(limits.targets)
        self._budget = false_alarms_per_decade / (10 * YEAR_S) / len(limits.streams)
        self._shortest_s = max(tuning.SHORTEST_LOOK_S, limits.step_s)
        longest = max(tuning.LONGEST_STEP_S / self.cycle_s, 2**_KEPT_STEPS)
        self._step_lives = np.geomspace(1, longest, _KEPT_STEPS)
        octaves = max(round(np.log2(tuning.LONGEST_RAMP_S / self.cycle_s)), 3)
        # Ramps that start every n cycles, halfway between the rarer ones, take turns in two places.
        spacings = np.repeat(2 ** np.arange(2, octaves), 2)
        self._ramp_lives, self._ramp_phases = 2 * spacings, spacings // 2 * np.resize([1, 3], len(spacings))
        recent = _RAMPS_A_CYCLE * _RECENT_CYCLES
        self.fresh_steps, self._kept_steps = slice(0, rows), slice(rows, rows + _KEPT_STEPS)
        self.recent_ramps = slice(self._kept_steps.stop, self._kept_steps.stop + recent)
        self.ramps = slice(self.recent_ramps.start, self.recent_ramps.stop + len(self._ramp_lives))
        self.offset = self.ramps.stop
        self.young_threshold = float(self.threshold(0))

    def threshold(self, look_s: Floats | float) -> Floats:
        """The z at which a test that looks afresh in this time keeps to its share of the budget."""
        chance = np.minimum(
            self._budget * np.clip(look_s, self._shortest_s, max(tuning.LONGEST_LOOK_S, self._shortest_s)),
            0.01,
        )
        return -tuning.TAILS * ndtri(chance / 2)

    def start(self) -> Evidence:
        size = self.offset + 1
        ages = np.full((self._targets, size), _UNBORN)
        ages[:, self.ramps] = 0
        shape = self._views * self._targets, size
        return Evidence(
            ages,
            np.zeros(ages.shape),
            self.threshold(ages),
            np.zeros(shape),
            np.zeros(shape),
            np.ones(shape, bool),
        )

    def ages(self, evidence: Evidence, steps: Floats) -> Floats:
        """Targets × rows × hypotheses, for the next rows of the cycle. A hypothesis is born one step old."""
        elapsed, rows = np.cumsum(steps), self._births(evidence.cycle) - evidence.position
        born = (rows >= 0) & (rows < len(steps))
        before = evidence.ages.copy()
        before[:, born] = self._step - elapsed[rows[born]]
        ages = before[:, None] + elapsed[:, None]
        return np.where(np.arange(len(steps))[:, None] < rows, _UNBORN, ages)

    def signatures(self, ages: Floats, offset_effects: Floats) -> Floats:
        """Streams × rows × hypotheses. A unit ramp rises by one in a year."""
        signatures = (ages > 0).astype(float)
        signatures[..., self.ramps] *= ages[..., self.ramps]
        signatures = np.tile(signatures, (self._views, 1, 1))
        signatures[..., self.offset] = offset_effects
        return signatures

    def renew(self, evidence: Evidence, responses: Floats) -> None:
        """At the end of a cycle: keep the likeliest steps, and clear the places of those to be born."""
        sources = self._survivors(evidence)
        by_stream = np.tile(sources, (self._views, 1))
        streams = np.arange(len(by_stream))[:, None]
        for array in (evidence.ages, evidence.rows):
            array[:, self._kept_steps] = array[streams[: self._targets], sources]
        for array in (evidence.sums, evidence.informations, evidence.counts, responses.transpose(0, 2, 1)):
            array[:, self._kept_steps] = array[streams, by_stream]
        evidence.cycle, evidence.position = evidence.cycle + 1, 0
        cleared = self._births(evidence.cycle) >= 0
        evidence.ages[:, cleared], evidence.rows[:, cleared], evidence.counts[:, cleared] = _UNBORN, 0, True
        evidence.sums[:, cleared] = evidence.informations[:, cleared] = responses[..., cleared] = 0
        evidence.thresholds = self.threshold(evidence.ages * YEAR_S)

    def is_ramp(self, hypothesis: int) -> bool:
        return self.ramps.start <= hypothesis < self.ramps.stop

    def onset_s(self, age: float, now_s: float) -> float:
        return round(float(now_s - max(age - self._step, 0) * YEAR_S), 3)

    def _survivors(self, evidence: Evidence) -> Integers:
        """Targets × kept steps. Each place takes its junior's step if that is likelier or its own is old."""
        ratios = np.square(evidence.z).reshape(self._views, self._targets, -1).sum(axis=0)
        own = np.arange(self._kept_steps.start, self._kept_steps.stop)
        juniors = np.tile(own - 1, (self._targets, 1))
        juniors[:, 0] = ratios[:, self.fresh_steps].argmax(axis=1)
        ages = evidence.ages[:, own]
        expired = (ages < 0) | (ages * YEAR_S > self._step_lives * self.cycle_s)
        expired[:, 0] = True
        likelier = ratios[np.arange(self._targets)[:, None], juniors] >= ratios[:, own]
        return np.where(expired | likelier, juniors, own)

    def _births(self, cycle: int) -> Integers:
        """The row of this cycle at which each hypothesis is born, or -1 if it goes on."""
        births = np.full(self.offset + 1, -1)
        births[self.fresh_steps] = np.arange(self.cycle_rows)
        first = self.recent_ramps.start + _RAMPS_A_CYCLE * (cycle % _RECENT_CYCLES)
        births[first : first + _RAMPS_A_CYCLE] = np.arange(_RAMPS_A_CYCLE) * self.cycle_rows // _RAMPS_A_CYCLE
        births[self.recent_ramps.stop : self.offset][cycle % self._ramp_lives == self._ramp_phases] = 0
        return births

"""The one step or ramp that fits a whole series best."""

from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.times import DAY_S


@dataclass(frozen=True)
class ChangePoint:
    """``size`` is what it has reached at the last time, and ``gain`` the chi-square that it explains."""

    onset_s: float
    size: float
    gradual: bool
    gain: float


def find_change(time_s: Floats, values: Floats, weights: Floats, *, from_zero: bool = False) -> ChangePoint:
    """The step or ramp that fits best by weighted least squares, from zero or from any level.

    A long gap counts as a short one: a change that came in it is no evidence of a ramp that began before.
    """
    values = values if from_zero else values - np.average(values, weights=weights)
    steps_s = np.diff(time_s, prepend=time_s[0])
    seen_s = np.cumsum(np.minimum(steps_s, max(4 * DAY_S, 3 * np.median(steps_s))))
    age = 1 - seen_s / (seen_s[-1] or 1)
    terms = np.array([np.ones(len(age)), values, age, age * values, age**2]) * weights
    count, total, ages, moment, squares = np.cumsum(terms[:, ::-1], axis=1)[:, ::-1]
    length = np.maximum(age, 1e-6)
    area = np.r_[count, count - ages / length]
    overlap = np.r_[total, total - moment / length]
    norm = np.r_[count, count - 2 * ages / length + squares / length**2] + 1e-9 * count[0]
    norm -= 0 if from_zero else area**2 / count[0]
    gradual, gains = np.arange(len(area)) >= len(age), overlap**2 / norm
    best = int(np.argmax(gains - 4 * gradual))  # a ramp must be clearly better than a step
    onset_s, size = time_s[best % len(age)], overlap[best] / norm[best]
    return ChangePoint(float(onset_s), float(size), bool(gradual[best]), float(gains[best]))

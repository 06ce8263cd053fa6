"""A robust Kalman filter for all streams at once, over a block of rows.

Within a block it works on the rows' joint covariance, by the innovations algorithm (Brockwell and Davis,
*Time Series: Theory and Methods*, 5.2). That equals filtering row by row, with a fifth of the array
operations. Arrays have the streams first. Time is in years.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle.limits import FADING, LEVEL, SLOPE
from spanpulse.verdict.stored import Array

_LARGEST_DECAY = 20.0
"""No state fades by more than this exponent from row to row, so that a block's products stay in range."""


@dataclass
class Estimate:
    """The states' ``mean`` and ``covariance``.

    ``responses`` (streams × states × hypotheses) is how far each hypothesis, at unit size, would have
    moved the mean by now.
    """

    mean: Array
    covariance: Array
    responses: Array


@dataclass(frozen=True)
class Dynamics:
    """``variances`` (streams × states) is what a fading state keeps, and what a lasting one gains a year."""

    memories: Floats
    variances: Floats


@dataclass(frozen=True)
class Measurements:
    """Streams × rows, with states or hypotheses after that. A missing value is NaN.

    ``signatures`` is what each hypothesis adds to a value. A row's variance is inflated until its
    innovation is no more than ``clips`` (by stream) standard deviations.
    """

    steps: Floats
    values: Floats
    design: Floats
    noise: Floats
    signatures: Floats
    clips: Floats


class Filtered:
    """The filter's pass over a block.

    ``variances`` are the innovations' before inflation, and ``weights`` their inverses after it.
    ``signatures`` is what each hypothesis adds to the innovations.
    """

    def __init__(self, prior: Estimate, dynamics: Dynamics, rows: Measurements) -> None:
        count, states = rows.design.shape[1:]
        self._prior, self._elapsed = prior, np.cumsum(rows.steps)
        self._kept = np.ones((count, states))
        exponents = np.minimum(rows.steps[:, None] / dynamics.memories, _LARGEST_DECAY)
        self._kept[:, FADING] = np.exp(-np.cumsum(exponents, axis=0))
        growth = np.repeat(self._elapsed[:, None], states, axis=1)
        growth[:, FADING] = 1 - self._kept[:, FADING] ** 2
        self._dynamics, self._growth = dynamics, growth

        loadings, cross = self._loadings(rows.design)
        present = np.isfinite(rows.values)
        errors = np.where(present, rows.values - (loadings @ prior.mean[..., None])[..., 0], 0)
        covariance = cross @ loadings.transpose(0, 2, 1)
        covariance[:, np.arange(count), np.arange(count)] += rows.noise
        signatures = rows.signatures - loadings @ prior.responses
        table = np.concatenate([covariance, errors[..., None], cross, signatures], axis=2)
        self.weights = _eliminate(table, present, rows.clips)
        self.variances = table[:, np.arange(count), np.arange(count)]
        self.innovations = table[..., count]
        self._cross, self.signatures = (
            table[..., count + 1 : count + 1 + states],
            table[..., count + 1 + states :],
        )

    @cached_property
    def downweighted(self) -> Mask:
        """The values that are missing, or so far out that their variance was inflated."""
        return self.weights * self.variances < 1 - 1e-9

    def means(self) -> Floats:
        """The lasting states after each row: streams × rows × states."""
        moves = self._cross * (self.innovations * self.weights)[..., None]
        means = self._prior.mean[:, None] + running_sums(moves)
        means[..., LEVEL] += self._elapsed * means[..., SLOPE]
        return means

    def estimate(self, rows: int) -> Estimate:
        """After the first ``rows``."""
        prior, last = self._prior, rows - 1
        kept, elapsed = self._kept[last], self._elapsed[last]
        transition = np.diag(kept)
        transition[LEVEL, SLOPE] = elapsed
        cross = self._cross[:, :rows] @ transition.T
        gains = (cross * self.weights[:, :rows, None]).transpose(0, 2, 1)
        covariance = transition @ prior.covariance @ transition.T - gains @ cross
        states, slope_walk = np.arange(len(kept)), self._dynamics.variances[:, SLOPE]
        covariance[:, states, states] += self._dynamics.variances * self._growth[last]
        covariance[:, LEVEL, LEVEL] += slope_walk * elapsed**3 / 3
        covariance[:, LEVEL, SLOPE] += slope_walk * elapsed**2 / 2
        covariance[:, SLOPE, LEVEL] += slope_walk * elapsed**2 / 2
        return Estimate(
            prior.mean @ transition.T + (gains @ self.innovations[:, :rows, None])[..., 0],
            (covariance + covariance.transpose(0, 2, 1)) / 2,
            transition @ prior.responses + gains @ self.signatures[:, :rows],
        )

    def _loadings(self, design: Floats) -> tuple[Floats, Floats]:
        """Each row's loadings on the states, and its covariance with them, both as of the block's start.

        The covariance of row s with a later row t is then ``cross[s] @ loadings[t]``.
        """
        loadings = design * self._kept
        loadings[..., SLOPE] = self._elapsed
        cross = design * self._dynamics.variances[:, None] * (self._growth / self._kept)
        slope_walk = self._dynamics.variances[:, SLOPE, None]
        cross[..., LEVEL] -= slope_walk * self._elapsed**3 / 6
        cross[..., SLOPE] = slope_walk * self._elapsed**2 / 2
        return loadings, cross + loadings @ self._prior.covariance


def running_sums(terms: Floats) -> Floats:
    """Cumulative sums over the rows. For a block, a matrix product is quicker than ``cumsum``."""
    return _lower_ones(terms.shape[1]) @ terms


@cache
def _lower_ones(size: int) -> Floats:
    return np.tri(size)


def _eliminate(table: Floats, present: Mask, clips: Floats) -> Floats:
    """Take from each row, in place, what the earlier rows predict of it. Returns the rows' weights.

    ``table`` starts with the rows' covariance, of which the upper triangle is used, and then their errors.
    """
    count = present.shape[1]
    weights, inverse_squared_clips = np.empty(present.shape), clips**-2.0
    rows, used = table.transpose(1, 0, 2), present.T.astype(float)
    for index, row in enumerate(rows):
        if index:
            gains = table[:, :index, index] * weights[:, :index]
            row -= (gains[:, None] @ table[:, :index])[:, 0]
        error = row[:, count]
        weights[:, index] = used[index] / np.maximum(row[:, index], error * error * inverse_squared_clips)
    return weights

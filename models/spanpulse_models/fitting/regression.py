"""Robust Bayesian regression on correlated residuals.

Three things keep it tame beyond the baseline. Outliers lose their weight. Residuals may wander, as random
effects of nested stretches of time, so a slow term counts for its few independent swings and not for its
thousands of rows. And each group of terms has a prior variance that is fitted (MacKay's evidence
approximation), so a group that the data do not call for shrinks to nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.sparse import csr_array

from spanpulse.arrays import Floats, Integers
from spanpulse.times import DAY_S
from spanpulse_models.fitting.folds import Folds
from spanpulse_models.fitting.robust import robust_std, robust_weights, thinned

FREE = -1
"""The group of terms that are not shrunk."""

ROWS_PER_TERM = 3
WANDER_S = tuple(DAY_S * 4.0**power for power in range(-1, 4))

_FREE_VARIANCE = 1e3
_MOST_VARIANCE = 1.0
_LEAST_VARIANCE = 1e-10
_ROUNDING = 1e-12
"""A share of each term's sum of squares, for a noiseless target that meets two copies of one driver."""
_EVIDENCE_STEPS = 8
_PILOT_ROWS = 3000
_PILOT_STEPS = 5


@dataclass(frozen=True)
class Posterior:
    """For each fit of ``Folds.training``: the coefficients, and a root of their covariance ÷ noise."""

    coefficients: Floats
    roots: Floats


def regress(
    terms: Floats, y: Floats, groups: Integers, time_s: Floats, folds: Folds, wander_s: Sequence[float] = ()
) -> Posterior:
    """Fit ``y`` where it is present. ``wander_s`` lists the stretches of time, each nested in the next."""
    rows = np.flatnonzero(~np.isnan(y))
    some = thinned(rows, _PILOT_ROWS)
    pilot, std = _pilot(terms[some], y[some])
    residuals = (y - terms @ pilot)[rows]
    weights = robust_weights(residuals, std)
    stretches = _Stretches(time_s[rows], folds.fold[rows], wander_s)
    noise, variances = stretches.variances(residuals, weights, std**2)

    precisions, y = np.zeros(len(y)), np.nan_to_num(y)
    precisions[rows] = weights / noise
    products = _products(terms, y, precisions, folds)
    rounding = _ROUNDING * products * np.eye(products.shape[1])
    products += rounding - stretches.wander_products(terms, y, precisions, rows, variances, folds.count)
    coefficients, covariance = _shrink(products[:, :-1, :-1], products[:, :-1, -1], groups)
    return Posterior(coefficients, covariance / std)


def _pilot(x: Floats, y: Floats) -> tuple[Floats, float]:
    """The coefficients of a quick robust fit, and the scale of its residuals."""
    weights, std = np.ones(len(y)), 0.3
    unweighted = x.T @ x
    for _ in range(_PILOT_STEPS):
        lost = x[weights < 1] * np.sqrt(1 - weights[weights < 1, None])
        gram = unweighted - lost.T @ lost
        inverse = np.linalg.inv(gram + max(std**2, 1e-9) * np.eye(len(gram)))
        coefficients = inverse @ (weights * y @ x)
        residuals = y - x @ coefficients
        spare = max(1 - np.sum(inverse * gram) / len(y), 0.1)
        std = max(robust_std(residuals) / np.sqrt(spare), 1e-6)
        weights = robust_weights(residuals, std)
    return coefficients, std


def _products(terms: Floats, y: Floats, weights: Floats, folds: Folds) -> Floats:
    """For each fit, Zᵀ W Z over its rows, where Z is the terms and then ``y``."""
    width, roots = terms.shape[1] + 1, np.sqrt(weights)
    by_fold = np.zeros((folds.count + 1, width, width))
    edges = [*np.flatnonzero(np.diff(folds.fold, prepend=-1)), len(y)]
    for start, stop in pairwise(edges):
        z = np.column_stack([terms[start:stop], y[start:stop]])
        z *= roots[start:stop, None]
        by_fold[folds.fold[start]] += z.T @ z
    return by_fold.sum(axis=0) - by_fold


def _shrink(gram: Floats, moment: Floats, groups: Integers) -> tuple[Floats, Floats]:
    """The posterior's mean and a root of its covariance, with each group's prior variance fitted."""
    together = (groups[:, None] == groups).astype(float)
    prior = np.where(groups == FREE, _FREE_VARIANCE, 0.1) * np.ones_like(moment)
    identity = np.eye(len(groups))
    for _ in range(_EVIDENCE_STEPS if (groups != FREE).any() else 0):
        mean, roots = _posterior(gram + identity / prior[:, None, :], moment)
        determined = (1 - np.einsum("fij,fij->fi", roots, roots) / prior) @ together
        fitted = np.square(mean) @ together / np.maximum(determined, 1e-9)
        prior = np.where(groups == FREE, _FREE_VARIANCE, np.clip(fitted, _LEAST_VARIANCE, _MOST_VARIANCE))
    return _posterior(gram + identity / prior[:, None, :], moment)


def _posterior(precisions: Floats, moments: Floats) -> tuple[Floats, Floats]:
    """For each fit: P⁻¹ m, and the upper triangular R with R Rᵀ = P⁻¹. It takes a quarter of an inversion."""
    roots = np.empty_like(precisions)
    for precision, root in zip(precisions, roots, strict=True):
        factor, failed = dpotrf(precision.T)
        if failed:
            raise np.linalg.LinAlgError("A posterior's precision is not positive definite.")
        root[:] = dtrtri(factor, overwrite_c=True)[0]
    return (roots @ (moments[:, None, :] @ roots).transpose(0, 2, 1))[..., 0], roots


class _Stretches:
    """Rows in cells, cells in longer stretches, and so on. No cell straddles two folds."""

    def __init__(self, time_s: Floats, fold: Integers, wander_s: Sequence[float]) -> None:
        self._starts: list[Integers] = []
        self._row_fold = fold
        age_s, splits = time_s - time_s[0], fold
        for length_s in wander_s:
            starts = np.flatnonzero(
                np.diff(age_s // length_s, prepend=-1) + np.abs(np.diff(splits, prepend=0))
            )
            if 2 <= len(starts) <= len(age_s) / 1.5:
                self._starts.append(starts)
                age_s, splits = age_s[starts], np.zeros(len(starts), int)

    def variances(self, residuals: Floats, weights: Floats, total: float) -> tuple[float, list[float]]:
        """The variance of the rows' own noise, and of each length of stretch (DerSimonian and Laird).

        The fit has already absorbed some of the slowest wander, so it never counts as less than half of
        the next faster.
        """
        if not self._starts:
            return total, []
        means, sums, scatter = _pool(residuals, weights, self._starts[0])
        noise = max(float(np.square(scatter).sum()) / (len(residuals) - len(means)), 1e-4 * total)
        weights, variances = sums / noise, [0.01 * noise]
        for starts in [*self._starts[1:], np.zeros(1, int)]:
            _, sums, scatter = _pool(means, weights, starts)
            excess = float(np.square(scatter).sum()) - (len(means) - len(starts))
            exposure = sums.sum() - (np.add.reduceat(weights**2, starts) / sums).sum()
            variances.append(max(excess / exposure, variances[-1] / 2))
            means, weights, _ = _pool(means, weights / (1 + variances[-1] * weights), starts)
        return noise, variances[1:]

    def wander_products(
        self,
        terms: Floats,
        y: Floats,
        weights: Floats,
        rows: Integers,
        variances: Sequence[float],
        folds: int,
    ) -> Floats | float:
        """For each fit, what the wander takes from Zᵀ W Z. The stretches are made of the ``rows``.

        By the Sherman–Morrison formula, a stretch whose effect has the variance v takes v s sᵀ / (1 + v w),
        where s = Σ w z and w is its weight. It passes s and w on to the next, both divided by 1 + v w.
        """
        if not self._starts:
            return 0.0
        first, fits = self._starts[0], np.arange(folds + 1)[:, None]
        cells = csr_array((weights[rows], rows, np.append(first, len(rows))), (len(first), len(y)))
        sums, weights = np.column_stack([cells @ terms, cells @ y]), np.add.reduceat(weights[rows], first)
        kept, cell_fold = 1 / (1 + variances[0] * weights), self._row_fold[first]
        scaled = sums * np.sqrt(variances[0] * kept)[:, None]
        by_fold = np.array([(part := scaled[cell_fold == fit]).T @ part for fit in range(folds + 1)])
        taken, kept = by_fold.sum(axis=0) - by_fold, kept * (cell_fold != fits)
        for variance, starts in zip(variances[1:], self._starts[1:], strict=True):
            sums, weights = _run_sums(kept, sums, starts), np.add.reduceat(kept * weights, starts, axis=1)
            kept = 1 / (1 + variance * weights)
            scaled = sums.reshape(*kept.shape, -1) * np.sqrt(variance * kept)[..., None]
            taken += [part.T @ part for part in scaled]
        return taken


def _run_sums(factors: Floats, z: Floats, starts: Integers) -> Floats:
    """Σ factor × row over each run of rows, for one fit after another. ``factors`` is fits × rows.

    ``z`` holds the rows of each fit in turn, or the rows that all fits share.
    """
    fits, rows = factors.shape
    edges = np.append(starts + rows * np.arange(fits)[:, None], factors.size)
    return csr_array((factors.ravel(), np.arange(factors.size) % len(z), edges), (len(edges) - 1, len(z))) @ z


def _pool(values: Floats, weights: Floats, starts: Integers) -> tuple[Floats, Floats, Floats]:
    """The weighted mean and the weight of each run of values, and each value's weighted deviation from it."""
    sums = np.add.reduceat(weights, starts)
    means = np.add.reduceat(values * weights, starts) / np.maximum(sums, 1e-300)
    deviations = values - np.repeat(means, np.diff(starts, append=len(values)))
    return means, sums, deviations * np.sqrt(weights)

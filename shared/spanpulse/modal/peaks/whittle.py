"""Fitting resonance peaks to power spectra by Whittle's likelihood, many spectra at once.

Each spectrum is a row of bins over u = ln(frequency / a reference). Its model is a smooth background,
exp(quadratic in u), plus ``PEAKS`` Lorentzians of half-width ζ in u, each a mode's response to a flat load.
The peaks share a factor exp(tilt × u): it covers displacement, velocity, acceleration and coloured loads.
The first peak is the one under study; the others are its neighbours. Modes that share its load interfere
with it, so it has Fano's shape, (1 + skew × x)² / (1 + x²), with x in half-widths from its centre.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from spanpulse.arrays import Floats, Mask

PEAKS = 3
CENTRE, LOG_WIDTH, LOG_AREA = (slice(n * PEAKS, (n + 1) * PEAKS) for n in range(3))
TILT = 3 * PEAKS
SKEW = TILT + 1
BACKGROUND = slice(SKEW + 1, SKEW + 4)
PARAMETERS = SKEW + 4

_IDENTITY = np.eye(PARAMETERS)
_SKEW_BY_CHANCE = 5  # squared standard deviations
_USUAL_SKEW = 0.3
_MOST_STEPS, _MOST_FURTHER_STEPS = 12, 10  # only fits of things that are no peak take longer
_NO_EVIDENCE = 12  # of the log-likelihood: under 5 standard deviations
_CONVERGED = 0.02  # of the log-likelihood; a tenth of a standard deviation costs 0.005


@dataclass(frozen=True, eq=False)
class Periodograms:
    """Spectra (row × bin) with Gaussian priors (row × parameter). ``present`` says which peaks a row has."""

    edges: Floats
    counts: Floats
    power: Floats
    present: Mask
    prior_mean: Floats
    prior_std: Floats
    lowest: Floats
    highest: Floats
    longest_step: Floats

    def rows(self, chosen: Mask) -> Periodograms:
        return Periodograms(*(getattr(self, each.name)[chosen] for each in fields(self)))

    @cached_property
    def bins(self) -> tuple[Floats, Floats, Floats]:
        """Their middles; one over their widths, where a peak is present; and their places from −1 to 1."""
        edges = self.edges[:, None, :]
        middles = (edges[..., 1:] + edges[..., :-1]) / 2
        densities = self.present[..., None] / np.maximum(edges[..., 1:] - edges[..., :-1], 1e-12)
        return middles, densities, middles[:, 0] / np.maximum(edges[..., -1], -edges[..., 0])


@dataclass(frozen=True, eq=False)
class Fits:
    """Each row's best parameters, their covariance, and the model by bin.

    ``deviance`` is twice the log-likelihood gained by the first peak; ``misfit`` is 1 where the model holds.
    """

    parameters: Floats
    covariances: Floats
    peaks: Floats
    total: Floats
    total_without: Floats
    deviance: Floats
    misfit: Floats


def fit(problems: Periodograms, *, may_skew: bool = True) -> Fits:
    parameters, _ = _minimise(problems, problems.prior_mean, _MOST_STEPS)
    total, peaks, slopes = model(problems, parameters)
    freedom = _skew_freedom(problems, total, slopes) if may_skew else np.zeros(len(total))
    if (skewed := freedom > 0).any():
        problems = replace(problems, prior_std=problems.prior_std + np.outer(freedom, _IDENTITY[SKEW]))
        parameters[skewed], _ = _minimise(problems.rows(skewed), parameters[skewed], _MOST_FURTHER_STEPS)
        total, peaks, slopes = model(problems, parameters)
    problems = replace(problems, power=_capped(problems, total))
    without = replace(problems, present=problems.present & (np.arange(PEAKS) > 0))
    cost = _cost(problems, parameters, total, problems.power)
    reduced, cost_without = _minimise(
        without, _without_first(problems, parameters, peaks), _MOST_FURTHER_STEPS, rival=cost
    )
    return Fits(
        parameters=parameters,
        covariances=np.linalg.inv(_information(problems, slopes)).astype(float),
        peaks=peaks,
        total=total,
        total_without=model(without, reduced)[0],
        deviance=np.maximum(2 * (cost_without - cost), 0),
        misfit=_misfit(problems, problems.power / total),
    )


def _misfit(problems: Periodograms, ratio: Floats) -> Floats:
    by_chance = 1 + 1 / (6 * problems.counts + 1e-9)  # the mean deviance of a bin of few lines
    unexplained = np.sum(2 * problems.counts * (ratio - 1 - np.log(ratio)) / by_chance, axis=1)
    freedom = np.sum(problems.counts > 0, axis=1) - 3 * problems.present.sum(axis=1) - 3
    return unexplained / np.maximum(freedom, 4)


def _skew_freedom(problems: Periodograms, total: Floats, slopes: Floats) -> Floats:
    """A prior deviation for the skew that grows from 0 with its evidence: fitting it costs precision."""
    ratio, weighted = _capped(problems, total) / total, slopes[:, SKEW] * problems.counts
    overlap = slopes @ weighted[..., None]
    absorbed = np.sum(overlap * np.linalg.solve(_information(problems, slopes), overlap), axis=(1, 2))
    information = np.maximum(overlap[:, SKEW, 0] - absorbed, 1e-9)
    evidence = np.sum(weighted * (ratio - 1), axis=1) ** 2 / information
    excess = evidence / np.maximum(_misfit(problems, ratio), 1) / _SKEW_BY_CHANCE - 1
    return np.minimum(np.sqrt(np.maximum(excess, 0) / information), _USUAL_SKEW)


def model(problems: Periodograms, parameters: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean power in each bin, each peak's part in it, and the slopes of its logarithm by parameter."""
    edges, (middles, densities, across) = problems.edges[:, None, :], problems.bins
    widths = np.exp(parameters[:, LOG_WIDTH, None])
    x = (edges - parameters[:, CENTRE, None]) / widths
    heights = np.exp(parameters[:, LOG_AREA, None] + parameters[:, TILT, None, None] * middles)
    heights *= densities
    angles, bell = np.arctan(x), 1 / (1 + x * x)
    skew, logs = parameters[:, SKEW, None], -np.log(bell[:, 0])
    plateau = x[:, 0] - angles[:, 0]
    angles[:, 0] += skew * (logs + skew * plateau)
    bell[:, 0] *= (1 + skew * x[:, 0]) ** 2
    moments = x * bell
    peaks = heights * np.maximum(angles[..., 1:] - angles[..., :-1], 0)
    by_skew = logs + 2 * skew * plateau

    slopes = np.empty((len(parameters), PARAMETERS, middles.shape[-1]))
    slopes[:, CENTRE] = heights / widths * (bell[..., :-1] - bell[..., 1:])
    slopes[:, LOG_WIDTH] = heights * (moments[..., :-1] - moments[..., 1:])
    slopes[:, LOG_AREA] = peaks
    slopes[:, SKEW] = heights[:, 0] * (by_skew[:, 1:] - by_skew[:, :-1])
    resonant = peaks.sum(axis=1)
    slopes[:, TILT] = resonant * middles[:, 0]
    level, gradient, curvature = parameters[:, BACKGROUND, None].transpose(1, 0, 2)
    background = np.exp(level + across * (gradient + across * curvature))
    slopes[:, -3], slopes[:, -2], slopes[:, -1] = background, background * across, background * across**2
    total = resonant + background
    slopes /= total[:, None]
    return total, peaks, slopes


def _minimise(
    problems: Periodograms, start: Floats, steps: int, rival: Floats | None = None
) -> tuple[Floats, Floats]:
    """Fisher scoring with Levenberg's damping. Finished rows leave the batch.

    With a ``rival`` cost, only the distance from it matters, to a few per cent, and only while it is large
    enough to count as evidence.
    """
    found, found_cost, rows = start.copy(), np.empty(len(start)), np.arange(len(start))
    best, best_cost, trial, damping = start, np.full(len(start), np.inf), start, np.full(len(start), 3.0)
    score, information = np.zeros_like(start), np.zeros((*start.shape, PARAMETERS))
    for _ in range(steps):
        total, _, slopes = model(problems, trial)
        power = _capped(problems, total) if rival is None else problems.power
        cost = _cost(problems, trial, total, power)
        new_score = (slopes @ (problems.counts * (power / total - 1))[..., None])[..., 0]
        new_score -= (trial - problems.prior_mean) / problems.prior_std**2
        better = cost < best_cost
        best, best_cost = np.where(better[:, None], trial, best), np.where(better, cost, best_cost)
        score = np.where(better[:, None], new_score, score)
        information = np.where(better[:, None, None], _information(problems, slopes), information)
        found[rows], found_cost[rows] = best, best_cost

        damping = np.where(better, damping / 3, np.maximum(8 * damping, 3))
        braked = _plus_diagonal(information.copy(), damping[:, None] / problems.longest_step**2)
        step = np.linalg.solve(braked, score[..., None])[..., 0]
        step = np.minimum(np.maximum(step, problems.lowest - best), problems.highest - best)
        gain = np.vecdot(step, score) / 2
        if rival is None:
            going = gain > _CONVERGED
        else:
            lead = best_cost - rival[rows]
            going = (gain > 0.1 + 0.02 * lead) & (lead > _NO_EVIDENCE)
        trial = best + np.minimum(np.maximum(step, -problems.longest_step), problems.longest_step)
        if not going.all():
            if not going.any():
                break
            state = rows, trial, damping, best, best_cost, score, information
            rows, trial, damping, best, best_cost, score, information = (each[going] for each in state)
            problems = problems.rows(going)
    return found, found_cost


def _plus_diagonal(matrices: Floats, diagonals: Floats) -> Floats:
    matrices.reshape(len(matrices), -1)[:, :: PARAMETERS + 1] += diagonals
    return matrices


def _capped(problems: Periodograms, total: Floats) -> Floats:
    """The power, held to what chance allows above the model, so that a stray line cannot drag the fit."""
    counts = np.maximum(problems.counts, 1)
    return np.minimum(problems.power, total * (1.5 + 4 / np.sqrt(counts) + 4 / counts))


def _cost(problems: Periodograms, parameters: Floats, total: Floats, capped: Floats) -> Floats:
    """The negative log-posterior. Power above its cap counts by its logarithm."""
    misfits = np.log(total) + capped / total * (1 + np.log(problems.power / capped))
    strays = (parameters - problems.prior_mean) / problems.prior_std
    return np.vecdot(problems.counts, misfits) + np.vecdot(strays, strays) / 2


def _information(problems: Periodograms, slopes: Floats) -> Floats:
    information = (slopes * problems.counts[:, None]) @ slopes.transpose(0, 2, 1)
    return _plus_diagonal(information, 1 / problems.prior_std**2)


def _without_first(problems: Periodograms, parameters: Floats, peaks: Floats) -> Floats:
    """A start for the fit without the first peak, whose power goes to the background."""
    start = parameters.copy()
    start[:, SKEW] = 0
    spread = np.sum(peaks[:, 0] * problems.counts, axis=1) / problems.counts.sum(axis=1)
    start[:, BACKGROUND.start] = np.logaddexp(start[:, BACKGROUND.start], np.log(0.5 * spread + 1e-300))
    return start

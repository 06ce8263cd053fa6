"""Least squares for springs, with intervals from the profile of the misfit.

Frequencies stop responding to a spring that is very stiff or very soft, so an error bar from the slope at the
best fit would mislead: the profile finds intervals that are lopsided, or open at one end.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.linalg import inv, solve_triangular
from scipy.optimize import brentq, least_squares
from scipy.special import chdtrc

from spanpulse.arrays import Floats
from spanpulse_models.calibration.measurements import MeasuredModes
from spanpulse_models.calibration.model import FrameModel
from spanpulse_models.calibration.vibration import RIGID, SLACK, Vibration

_CHI2_95 = 3.84
_VAGUE_LOG_SPRING = 3.0
_VAGUE_RATE_PER_C = 0.1
_SCATTERED_STARTS = 60
_FURTHER_BATCHES = 4


class Misfit:
    """The parameters are the log springs, then the modulus's error in standard deviations, and with several
    ``bands`` each spring's rate per °C about ``centre_c``. A mode's model error is the same in all bands."""

    def __init__(
        self,
        vibration: Vibration,
        model: FrameModel,
        modes: Sequence[int],
        bands: Sequence[MeasuredModes],
        centre_c: float,
    ) -> None:
        self.vibration, self.bands, self.centre_c = vibration, bands, centre_c
        self.springs, self.modulus_error = len(vibration.springs), model.modulus_error_percent / 100
        self.size = self.springs + 1 + self.springs * (len(bands) > 1)
        self._modes = np.array(modes) - 1
        logs, errors = np.ravel([band.logs for band in bands]), np.ravel([band.errors for band in bands])
        self._seen = np.isfinite(logs)
        self._logs, mode = logs[self._seen], np.tile(self._modes, len(bands))[self._seen]
        covariance = np.diag(errors[self._seen] ** 2) + (model.model_error_percent / 100) ** 2 * (
            mode == mode[:, None]
        )
        self._whitening = solve_triangular(np.linalg.cholesky(covariance), np.eye(len(mode)), lower=True)
        self._priors = np.diag(
            np.r_[np.zeros(self.springs), 1, np.full(self.springs, 1 / _VAGUE_RATE_PER_C)][: self.size]
        )[self.springs :]
        self.observations = len(mode)

    def evaluate(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Residuals in standard deviations, and their Jacobian."""
        springs, (modulus, *rates) = parameters[: self.springs], parameters[self.springs :]
        logs, slopes = [], []
        for band in self.bands:
            warmth = band.temperature_c - self.centre_c
            here = np.clip(springs + np.multiply(rates or 0, warmth), SLACK, RIGID)
            solution = self.vibration.solve(here, band.temperature_c, modulus * self.modulus_error)
            by_all = np.vstack(
                [solution.by_spring, solution.by_modulus * self.modulus_error, solution.by_spring * warmth]
            )
            logs.append(solution.logs[self._modes])
            slopes.append(by_all[: self.size, self._modes].T)
        residuals = self._whitening @ (np.concatenate(logs)[self._seen] - self._logs)
        return np.r_[residuals, self._priors @ parameters], np.vstack(
            [self._whitening @ np.vstack(slopes)[self._seen], self._priors]
        )

    def chi2(self, parameters: Floats) -> float:
        return float((self.evaluate(parameters)[0] ** 2).sum())

    def minimised(self, start: Floats, held: Sequence[int] = ()) -> Floats:
        """The nearest minimum, with the parameters ``held`` left as they are in ``start``."""
        free = ~np.isin(range(self.size), held)
        limits = np.array([(SLACK, RIGID)] * self.springs + [(-20, 20)] * (self.size - self.springs))[free].T
        parameters, jacobian = start.copy(), np.empty(0)

        def residuals(values: Floats) -> Floats:
            nonlocal jacobian
            parameters[free] = values
            misses, jacobian = self.evaluate(parameters)
            return misses

        best = least_squares(
            residuals, start[free], lambda _: jacobian[:, free], limits, ftol=1e-4, gtol=1e-4, max_nfev=60
        )
        parameters[free] = best.x
        return parameters

    def covariance(self, parameters: Floats) -> Floats:
        jacobian = self.evaluate(parameters)[1]
        vague = np.diag(np.arange(self.size) < self.springs) / _VAGUE_LOG_SPRING**2
        return inv(jacobian.T @ jacobian + vague)

    def widening(self, parameters: Floats) -> float:
        """1, or if the misfit is beyond chance, by how much variances must grow to account for it."""
        chi2, freedom = self.chi2(parameters), max(self.observations - self.springs, 1)
        return chi2 / freedom if chdtrc(freedom, chi2) < 0.01 else 1.0


class SpringFit:
    """The best springs for one band. ``rivals`` are all the minima found that fit about as well."""

    def __init__(self, misfit: Misfit, starts: Sequence[Floats] = ()) -> None:
        self.misfit = misfit
        minima = sorted(map(misfit.minimised, starts), key=misfit.chi2) or _minima(misfit)
        self.best = minima[0]
        self.widening = misfit.widening(self.best)
        self._limit = misfit.chi2(self.best) + _CHI2_95 * self.widening
        self.rivals: list[Floats] = []
        for minimum in minima:
            if misfit.chi2(minimum) <= self._limit and all(
                np.abs(minimum - r).max() > 0.2 for r in self.rivals
            ):
                self.rivals.append(minimum)

    def interval(self, spring: int) -> tuple[float, float]:
        """The 95 % interval of a log spring; an open end is infinite."""
        return self._end(spring, SLACK), self._end(spring, RIGID)

    def confounded(self) -> list[tuple[int, int]]:
        """Pairs of springs of which one can stand in for the other, or which can change places."""
        covariance, pairs = self.misfit.covariance(self.best), []
        for one, other in combinations(range(self.misfit.springs), 2):
            (own, shared), (_, others) = covariance[np.ix_([one, other], [one, other])]
            trading = shared**2 > 0.9**2 * own * others and min(own, others) * self.widening > 0.15**2
            swapped = self.best.copy()
            swapped[[one, other]] = swapped[[other, one]]
            alike = (
                self.misfit.vibration.springs[one].rotational
                == self.misfit.vibration.springs[other].rotational
            )
            moved = np.abs(swapped - self.best).max() > 3 * np.sqrt(min(own, others))
            if trading or (alike and moved and self.misfit.chi2(swapped) <= self._limit):
                pairs.append((one, other))
        return pairs

    def _end(self, spring: int, bound: float) -> float:
        """Walk outwards in growing steps, each from the last, and then close in on the crossing."""
        way, step = np.sign(bound), 0.25
        inside = max(self.rivals, key=lambda rival: way * rival[spring])
        while inside[spring] != bound:
            value = float(np.clip(inside[spring] + way * step, SLACK, RIGID))
            further = self._refitted(value, spring, inside)
            if self.misfit.chi2(further) > self._limit:
                return brentq(self._excess, inside[spring], value, (spring, inside), xtol=1e-3)
            inside, step = further, 2 * step
        return way * np.inf

    def _excess(self, value: float, spring: int, near: Floats) -> float:
        return np.sqrt(self.misfit.chi2(self._refitted(value, spring, near))) - np.sqrt(self._limit)

    def _refitted(self, value: float, spring: int, near: Floats) -> Floats:
        """The best fit with one spring held. No slope leads away from rigid, so a softer start is tried."""
        held = np.arange(len(near)) == spring
        starts = np.unique([np.where(held, value, near), np.where(held, value, np.clip(near, -3, 5))], axis=0)
        return min(
            [*starts, *(self.misfit.minimised(start, [spring]) for start in starts)], key=self.misfit.chi2
        )


def _minima(misfit: Misfit) -> list[Floats]:
    """Best first, from the most promising of many random springs, and from more while none fits.

    Modes that cross make false minima, and these often lie where the starts look best.
    """
    shape = _SCATTERED_STARTS * max(misfit.springs, 1), misfit.springs
    starts = sorted(
        (np.append(row, 0.0) for row in np.random.default_rng(0).uniform(-3, 7, shape)), key=misfit.chi2
    )
    batch = 2 + 4 * misfit.springs
    minima: list[Floats] = []
    for some in (starts[:batch], *(starts[batch + turn :: 15][:batch] for turn in range(_FURTHER_BATCHES))):
        minima += map(misfit.minimised, some)
        minima.sort(key=misfit.chi2)
        if misfit.widening(minima[0]) == 1:
            break
    return minima

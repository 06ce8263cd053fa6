"""``gp`` (Chillon): Gaussian process regression, in the space of a kernel's basis functions.

One pass over the rows gives a small Gram matrix, and the marginal likelihood is maximised on that alone. With
inducing points it is Titsias's variational bound.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.features import Kind
from spanpulse_models.environment.frost import frost
from spanpulse_models.environment.kernels import Inputs, KernelTerm, harmonic_weights, variants
from spanpulse_models.fitting.linear_model import LinearModel
from spanpulse_models.fitting.problem import Array, Fit, Mixture, ModelCandidate, Problem, ones

MEAN_VARIANCE = 10.0
_LOG_VARIANCES = (-16.0, 6.0)
_LOG_LENGTHS = (np.log(0.35), np.log(10.0))


@dataclass(frozen=True)
class Hyperparameters:
    """``variances`` has one entry for each term. ``objective`` is the negative log marginal likelihood."""

    noise: float
    periodic_length: float
    variances: Floats
    objective: float = np.inf


@dataclass(frozen=True)
class Kernel:
    """A sum of terms, and a constant for the mean."""

    terms: Sequence[KernelTerm]

    def basis(self, x: Array) -> Array:
        return np.hstack([ones(x), *(term.basis(x) for term in self.terms)])

    @property
    def term_of(self) -> Integers:
        """The term of each basis function but the constant."""
        return np.repeat(np.arange(len(self.terms)), [len(term.harmonics) for term in self.terms])

    @property
    def sparse(self) -> Mask:
        return np.array([term.sparse for term in self.terms])

    def prior(self, fitted: Hyperparameters) -> Floats:
        weights = harmonic_weights(
            np.concatenate([term.harmonics for term in self.terms]), fitted.periodic_length
        )
        return np.append(MEAN_VARIANCE, fitted.variances[self.term_of] * weights)


@dataclass(frozen=True)
class GaussianProcess:
    """Some targets' posteriors under one kernel, with the hyperparameters of each."""

    kernel: Kernel
    posterior: LinearModel
    fitted: Sequence[Hyperparameters]

    def __call__(self, x: Array) -> tuple[Array, Array]:
        expected, variance = self.posterior(x)
        for index in np.flatnonzero(self.kernel.sparse).tolist():
            unexplained = np.abs(1 - np.square(self.kernel.terms[index].basis(x)).sum(axis=1, keepdims=True))
            variance = variance + unexplained * np.array(
                [one.variances[index] / one.noise for one in self.fitted]
            )
        return expected, variance


def candidates(problem: Problem) -> list[ModelCandidate]:
    return [ModelCandidate("gp", fit_gp)]


def fit_gp(problem: Problem) -> Fit:
    drivers = problem.columns(
        Kind.VALUE, channels=None if "plus" in problem.options.kernel else problem.leading
    )
    inputs = Inputs(problem.x, problem.columns(Kind.TIME)[0], drivers, frost(problem))
    return Fit(fit_processes(problem.options.kernel, inputs, problem.y, problem.folds.training))


def fit_processes(kernel_name: str, inputs: Inputs, y: Floats, training: Mask) -> list[Mixture]:
    """For each row of ``training``, the posteriors of all targets. The hyperparameters come from all rows."""
    kernels = [Kernel(terms) for terms in variants(kernel_name, inputs)]
    fitted = []
    for kernel in kernels:
        basis = kernel.basis(inputs.x)
        fitted.append([_optimise(kernel, _products(basis, target)) for target in y.T])
    best = np.argmin([[one.objective for one in row] for row in fitted], axis=0)
    parts = []
    for index in np.unique(best):
        kernel, mine = kernels[index], np.flatnonzero(best == index)
        basis = kernel.basis(inputs.x)
        chosen = [fitted[index][target] for target in mine]
        parts.append([(_condition(kernel, basis[rows], y[rows][:, mine], chosen), mine) for rows in training])
    return [Mixture(fit) for fit in zip(*parts, strict=True)]


def _products(basis: Floats, y: Floats) -> Floats:
    """All that the likelihood needs of the rows. The constant's square counts them."""
    z = np.column_stack([basis, y])[~np.isnan(y)]
    return z.T @ z


def _posterior(products: Floats, prior: Floats, noise: float) -> tuple[Floats, Floats]:
    """The coefficients' mean, and an upper triangular root of their covariance ÷ noise."""
    std = np.sqrt(prior)
    scaled = products[:-1, :-1] * np.outer(std, std)
    scaled[np.diag_indices_from(scaled)] += noise + 1e-14 * scaled.max()
    root = std[:, None] * lapack.dtrtri(np.linalg.cholesky(scaled).T)[0]
    return root @ (products[-1, :-1] @ root), root


def _condition(
    kernel: Kernel, basis: Floats, y: Floats, fitted: Sequence[Hyperparameters]
) -> GaussianProcess:
    pairs = zip(y.T, fitted, strict=True)
    posteriors = [_posterior(_products(basis, target), kernel.prior(one), one.noise) for target, one in pairs]
    means, roots = map(np.array, zip(*posteriors, strict=True))
    return GaussianProcess(kernel, LinearModel(kernel.basis, means.T, roots), fitted)


def _optimise(kernel: Kernel, products: Floats) -> Hyperparameters:
    start = np.log([0.3, 1.0, *[0.3] * len(kernel.terms)])
    bounds = [_LOG_VARIANCES, _LOG_LENGTHS, *[_LOG_VARIANCES] * len(kernel.terms)]
    best = minimize(
        _objective, start, (kernel, products), "L-BFGS-B", jac=True, bounds=bounds, options={"maxiter": 60}
    )
    found = np.exp(best.x)
    return Hyperparameters(found[0], found[1], found[2:], best.fun)


def _objective(logs: Floats, kernel: Kernel, products: Floats) -> tuple[float, Floats]:
    """The negative log marginal likelihood but for a constant, and its gradient."""
    (noise, length), variances, rows = np.exp(logs[:2]), np.exp(logs[2:]), products[0, 0]
    prior = kernel.prior(Hyperparameters(noise, length, variances))
    mean, root = _posterior(products, prior, noise)
    penalised = products[-1, -1] - products[-1, :-1] @ mean
    explained = np.bincount(kernel.term_of, np.diag(products)[1:-1])
    left_out = np.where(kernel.sparse, rows - explained, 0.0) * variances / noise
    log_determinant = np.log(prior / noise).sum() - 2 * np.log(np.diag(root)).sum()
    objective = rows * np.log(noise) + log_determinant + penalised / noise + left_out.sum()

    by_prior = 1 - (noise * np.square(root).sum(axis=1) + mean**2) / prior
    longer = np.log(kernel.prior(Hyperparameters(noise, length * np.exp(1e-6), variances)) / prior) / 1e-6
    by_noise = rows - by_prior.sum() - penalised / noise - left_out.sum()
    by_variances = np.bincount(kernel.term_of, by_prior[1:]) + left_out
    return objective / 2, np.concatenate([[by_noise, by_prior @ longer], by_variances]) / 2

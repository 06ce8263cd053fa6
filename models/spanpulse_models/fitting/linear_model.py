"""A model that is linear in its coefficients, and the uncertainty of any model far from its data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.times import DAY_S
from spanpulse_models.fitting.problem import Array, Problem, ones

_FEWEST_INDEPENDENT_ROWS = 30
_TARGETS_AT_ONCE = 8
"""The variance takes rows × terms of memory for each target."""


@dataclass(frozen=True)
class LinearModel:
    """``coefficients`` is terms × targets. Each target's ``roots @ roots.T`` is their covariance ÷ noise."""

    basis: Callable[[Array], Array]
    coefficients: Floats
    roots: Floats

    def __call__(self, x: Array) -> tuple[Array, Array]:
        terms = self.basis(x)
        parts = np.array_split(self.roots, range(_TARGETS_AT_ONCE, len(self.roots), _TARGETS_AT_ONCE))
        variance = np.hstack([np.square(terms @ roots).sum(axis=2).T for roots in parts])
        return terms @ self.coefficients, 1.0 + variance

    def without_variance(self) -> LinearModel:
        return replace(self, roots=self.roots[..., :0])

    def narrowed(self, targets: Integers) -> LinearModel:
        return replace(self, coefficients=self.coefficients[:, targets], roots=self.roots[targets])


@dataclass(frozen=True)
class LeverageVariance:
    """A variance for models that have none of their own: a regression's, with one independent row a day.

    It grows with the Mahalanobis distance of the inputs. If the targets are among these, at ``own``, each
    is left out of its own distance: damage must not widen its own limits.
    """

    columns: Sequence[int]
    precision: Floats
    own: Sequence[int]
    independent_rows: float
    targets: int

    @classmethod
    def of(cls, problem: Problem, columns: Sequence[int], own: Sequence[int] = ()) -> LeverageVariance:
        x = problem.x[:, columns]
        days = len(np.unique(problem.time_s // DAY_S))
        precision: Array = np.linalg.inv(x.T @ x / len(x) + 1e-8 * np.eye(len(columns)))
        rows = max(days, _FEWEST_INDEPENDENT_ROWS, 2 * len(columns))
        return cls(columns, precision, [list(columns).index(one) for one in own], rows, len(problem.targets))

    def __call__(self, x: Array) -> Array:
        pull = x[:, self.columns] @ self.precision
        distance = (pull * x[:, self.columns]).sum(axis=1, keepdims=True)
        if self.own:
            distance = distance - np.square(pull[:, self.own]) / np.diag(self.precision)[self.own]
        return ones(x) * np.ones(self.targets) + np.abs(distance) / self.independent_rows

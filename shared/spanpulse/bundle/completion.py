"""Filling in a model's missing inputs from those that are there, and what that costs in certainty.

The inputs are taken as jointly Gaussian. For a linear model the result is exactly the model refitted to the
inputs that are present; for another it is that to first order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.bundle.prediction import ViewPrediction

_CELLS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Gap:
    """Rows that lack equally many values.

    ``columns`` is patterns × the missing columns, and ``covariance`` is that of their values given the
    rest. ``pattern`` says which of these each of the ``rows`` has.
    """

    rows: Integers
    pattern: Integers
    columns: Integers
    covariance: Floats

    @property
    def cells(self) -> tuple[Integers, Integers]:
        return self.rows[:, None], self.columns[self.pattern]


@dataclass(frozen=True)
class Completed:
    """Inputs with nothing missing, and rows × targets of what to add to a model's value and variance."""

    inputs: Floats
    shift: Floats
    variance: Floats

    def prediction(self, expected: Floats, spread: Floats) -> ViewPrediction:
        """From what the model gives for these inputs."""
        return ViewPrediction(expected + self.shift, np.sqrt(spread**2 + self.variance))


@dataclass(frozen=True)
class Gaussian:
    """The joint distribution of some ``columns`` of the inputs.

    ``own`` gives, if targets are among them, the position of each target.
    """

    columns: Integers
    centre: Floats
    precision: Floats
    own: Integers

    def filled(self, inputs: Floats) -> Floats:
        return complete(inputs, np.zeros_like(inputs), [self], np.empty((inputs.shape[1], 0))).inputs


@dataclass(frozen=True)
class GroupArrays:
    """Some ``targets`` and the ``columns`` of the inputs that they depend on, with the ``slopes`` of that."""

    targets: Integers
    columns: Integers
    gaussians: Sequence[Gaussian]
    slopes: Floats


def batches(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows, short enough to keep the memory small."""
    size = max(64, _CELLS_AT_ONCE // width)
    return (slice(start, start + size) for start in range(0, rows, size))


def fill(deviations: Floats, precision: Floats) -> Iterator[Gap]:
    """Replace each NaN, in place, by its expected value given the rest of its row. Yields what it filled."""
    missing = np.isnan(deviations)
    deviations[missing] = 0.0
    counts = missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for batch in batches(len(alike), len(precision)):
            gap = _gap(alike[batch], missing, precision)
            pull = np.take_along_axis(deviations[gap.rows] @ precision, gap.cells[1], axis=1)
            deviations[gap.cells] = -(gap.covariance[gap.pattern] @ pull[..., None])[..., 0]
            yield gap


def complete(
    inputs: Floats, uncertainties: Floats, gaussians: Sequence[Gaussian], slopes: Floats
) -> Completed:
    """Fill in ``inputs`` for a model whose ``slopes`` are inputs × targets."""
    together = np.square(uncertainties @ slopes)  # the inputs may err together or apart
    apart = np.square(uncertainties) @ np.square(slopes)
    done = Completed(inputs.copy(), np.zeros_like(apart), np.maximum(together, apart))
    if not np.isnan(inputs).any():
        return done
    for gaussian in gaussians:
        given = inputs[:, gaussian.columns]
        deviations, local_slopes = given - gaussian.centre, slopes[gaussian.columns]
        for gap in fill(deviations, gaussian.precision):
            effects = gap.covariance @ local_slopes[gap.columns]
            done.variance[gap.rows] += (local_slopes[gap.columns] * effects).sum(axis=1)[gap.pattern]
            if len(gaussian.own) and slopes.size:
                _forget_own_values(done, gaussian, gap, effects, deviations[gap.rows])
        done.inputs[:, gaussian.columns] = np.where(np.isnan(given), deviations + gaussian.centre, given)
    return done


def complete_groups(inputs: Floats, uncertainties: Floats, groups: Sequence[GroupArrays]) -> Completed:
    """Fill in each group's inputs from its own, so that the work grows only as the targets do."""
    shift, variance = np.empty((2, len(inputs), sum(len(group.targets) for group in groups)))
    filled = inputs.copy(order="F")
    for group in groups:
        part = complete(
            inputs[:, group.columns], uncertainties[:, group.columns], group.gaussians, group.slopes
        )
        filled[:, group.columns] = part.inputs
        shift[:, group.targets], variance[:, group.targets] = part.shift, part.variance
    return Completed(filled, shift, variance)


def _gap(rows: Integers, missing: Mask, precision: Floats) -> Gap:
    packed = np.packbits(missing[rows], axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}")[:, 0]
    _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
    columns = np.nonzero(missing[rows[first]])[1].reshape(len(first), -1)
    among_missing = precision[columns[:, :, None], columns[:, None, :]]
    return Gap(rows, pattern, columns, np.linalg.inv(among_missing).astype(float, copy=False))


def _forget_own_values(
    done: Completed, gaussian: Gaussian, gap: Gap, effects: Floats, filled: Floats
) -> None:
    """A target helped to fill in its peers, which would carry its damage into its own expected value."""
    with_own = gaussian.precision[:, gaussian.own]
    coupling = with_own[gap.columns]
    present = (gap.columns[:, :, None] != gaussian.own).all(axis=1)
    lost = (coupling * (gap.covariance @ coupling)).sum(axis=1)
    precision = np.where(present, np.diag(gaussian.precision)[gaussian.own] - lost, np.inf)
    leak = (coupling * effects).sum(axis=1)
    done.shift[gap.rows] += (leak / precision)[gap.pattern] * (filled @ with_own)
    done.variance[gap.rows] += (leak**2 / precision)[gap.pattern]

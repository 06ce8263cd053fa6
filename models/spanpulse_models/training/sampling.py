"""What keeps a large job in proportion: a sample of its rows, and groups of its targets."""

from collections.abc import Iterable

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse_models.fitting.robust import thinned

MOST_ROWS = 40_000
"""For each target. A hundred terms fitted on so many rows add 0.25 % to the variance of a prediction."""
MOST_IN_A_GROUP = 64
"""A regression's time grows with the square of its m peers. With k common causes, their noise adds only
k / m to its variance."""

_FEWEST_IN_A_GROUP = MOST_IN_A_GROUP // 2
_RUN_ROWS = 16
"""Rows are drawn in runs, so that most keep their predecessors for the models that use lags."""
_CORRELATION_ROWS = 2000


def sampled_rows(rows: int, present: Iterable[Mask]) -> Integers:
    """The rows to fit on, in order. ``present`` has each target's rows; a sparse one keeps them all."""
    if rows <= MOST_ROWS:
        return np.arange(rows)
    priority = np.random.default_rng(0).random(rows // _RUN_ROWS + 1).repeat(_RUN_ROWS)[:rows]
    order, kept = np.argsort(priority, kind="stable"), np.zeros(rows, bool)
    for has_value in present:
        kept[order[has_value[order]][:MOST_ROWS]] = True
    return np.flatnonzero(kept)


def similar_targets(y: Floats) -> list[Integers]:
    """The columns of standardised targets, in groups that move alike.

    They are put in the order of an average-linkage tree on 1 - r², which is cut where it is weakest.
    """
    if y.shape[1] <= MOST_IN_A_GROUP:
        return [np.arange(y.shape[1])]
    from scipy.cluster.hierarchy import cophenet, leaves_list, linkage
    from scipy.spatial.distance import squareform

    tree = linkage(squareform(1 - _squared_correlations(y), checks=False), "average")
    order = leaves_list(tree)
    gaps = squareform(cophenet(tree))[order, np.roll(order, 1)]  # between each target and the one before
    cuts = [0]
    while len(order) - cuts[-1] > MOST_IN_A_GROUP:
        first, last = (
            cuts[-1] + _FEWEST_IN_A_GROUP,
            min(cuts[-1] + MOST_IN_A_GROUP, len(order) - _FEWEST_IN_A_GROUP),
        )
        cuts.append(first + int(gaps[first : last + 1].argmax()))
    return [np.sort(group) for group in np.split(order, cuts[1:])]


def _squared_correlations(y: Floats) -> Floats:
    """Of each pair, over the rows that both have."""
    y = y[thinned(np.arange(len(y)), _CORRELATION_ROWS)]
    present, y = np.isfinite(y).astype(float), np.nan_to_num(y)
    squares = np.square(y).T @ present
    return np.minimum(np.square(y.T @ y) / np.maximum(squares * squares.T, 1e-300), 1)

"""From a band's poles to candidates: hard validation, soft validation, clustering and outlier removal."""

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.modal.candidate import MOST_DAMPING, Candidate
from spanpulse.modal.search.bands import Band
from spanpulse.modal.search.subspace import Poles

SAME_POLE = 0.5  # the distance below which two poles are one
FEWEST_ORDERS = 3


def cluster(poles: Poles, band: Band) -> list[Candidate]:
    """The candidates among the poles."""
    distances = _distances(poles)
    free = _physical(poles, band)
    orders = np.unique(poles.orders)
    closeness = np.maximum(1 - distances / SAME_POLE, 0)
    candidates, fewest = [], min(FEWEST_ORDERS, len(orders))
    supported = np.count_nonzero(closeness * free, axis=1) >= fewest
    for seed in np.argsort(-(closeness @ free)):
        if not (free[seed] and supported[seed]):
            continue
        members = _nearest_of_each_order(np.where(free, distances[seed], np.inf), poles.orders)
        if len(members) >= fewest:
            free[members] = False
            candidates.append(_representative(poles, members, band, len(members) / len(orders)))
    return candidates


def _physical(poles: Poles, band: Band) -> Mask:
    """Hard validation. A tone's damping may come out a little below zero."""
    reach = 0.04 * (band.high - band.low)
    inside = (poles.frequencies > band.low - reach) & (poles.frequencies < band.high + reach)
    damping = poles.half_widths / poles.frequencies
    return inside & (damping > -0.002) & (damping < MOST_DAMPING)


def _distances(poles: Poles) -> Floats:
    """Soft validation: how far poles lie apart, measured in their own widths, plus 1 − MAC."""
    widths = np.maximum(poles.half_widths, np.maximum(0.003 * poles.frequencies, 1))
    apart = np.hypot(poles.frequencies[:, None] - poles.frequencies, 0.5 * (widths[:, None] - widths))
    return apart / (widths[:, None] + widths) + 1 - np.abs(poles.shapes.conj() @ poles.shapes.T) ** 2


def _nearest_of_each_order(distances: Floats, orders: Integers) -> Integers:
    near = np.flatnonzero(distances < SAME_POLE)
    near = near[np.argsort(distances[near])]
    return np.array(list(dict(zip(orders[near][::-1].tolist(), near[::-1].tolist(), strict=True)).values()))


def _representative(poles: Poles, members: Integers, band: Band, stability: float) -> Candidate:
    """Medians, which outliers do not move, and the mean of the shapes after turning them to one phase."""
    shapes = poles.shapes[members]
    shape = (shapes.conj() @ shapes[-1]) @ shapes
    middle = len(members) // 2
    frequency, half_width = np.sort([poles.frequencies[members], poles.half_widths[members]])[:, middle]
    return band.candidate(frequency, max(half_width, 0.5), shape, stability)

"""The search for candidates: each band's poles, validated and clustered, and its sharpest lines."""

from collections.abc import Iterable, Iterator

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.modal.candidate import MOST_DAMPING, Candidate
from spanpulse.modal.search.bands import Band, halves
from spanpulse.modal.search.subspace import Poles, Subspace, subspace_of
from spanpulse.modal.spectra.lines import Lines

SAME_POLE = 0.5  # the distance below which two poles are one
FEWEST_ORDERS = 3

_BLOCK = 32
_MOST_LINES = 8


def candidates_in(bands: Iterable[Band], lines: Lines) -> list[Candidate]:
    candidates = []
    for subspace in subspaces(bands, lines):
        candidates += _cluster(subspace.poles(subspace.best_orders), subspace.band)
        candidates += _sharp_lines(subspace.band)
    return candidates


def subspaces(bands: Iterable[Band], lines: Lines) -> Iterator[Subspace]:
    """A band with more modes than its model can hold is halved, if it has the lines for that."""
    for band in bands:
        subspace = subspace_of(band)
        if subspace.saturated and (parts := halves(band, lines)):
            yield from subspaces(parts, lines)
        else:
            yield subspace


def _sharp_lines(band: Band) -> list[Candidate]:
    """Single lines far above their surroundings, which may hold too little power for the SSI."""
    power = band.power()
    blocks = power[: len(power) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    ordered = np.sort(blocks)
    excess = ordered[:, -1] / (ordered[:, _BLOCK // 2] + 1e-20)
    found = []
    for block in np.argsort(-excess)[: min(_MOST_LINES, np.sum(excess > 25))]:
        line = block * _BLOCK + np.argmax(blocks[block])
        highest = power[line] == power[max(line - _BLOCK // 2, 0) : line + _BLOCK // 2].max()
        if highest and band.low <= band.first + line < band.high:
            shape = (band.lines[:, line] * band.gains).astype(complex)
            found.append(band.candidate(band.first + line, 0.5, shape, stability=0.0))
    return found


def _cluster(poles: Poles, band: Band) -> list[Candidate]:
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

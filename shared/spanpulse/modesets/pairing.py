"""Which mode of one list is which of another: the assignment that is most likely as a whole.

Each pair has the log-odds that it is one mode and not two. The offset in log frequency follows Student's t
around a shift common to all modes, or now and then a wide normal; 1 − MAC follows a Lomax distribution, or
now and then that of unrelated shapes. So a good shape carries a mode over a jump, and a good frequency
through a poor shape.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Complexes, Floats
from spanpulse.modal import Mode, WeakMode, mac_matrix

_WEAK_ODDS = 0.2  # a weak peak takes only what no mode claims
_STRAY_SHARE = 0.25  # of the modes in a list have no partner
_NEIGHBOURHOOD = 0.4  # in log frequency, each way: where the density of modes is counted
_ALIASED_SHARE = 0.25  # of different modes look alike to few sensors, by any MAC
_SHIFT_ODDS = 0.02  # of each small common shift; half as much at one jump
_SHIFTS = np.linspace(-5, 5, 151)  # in jumps: between visits, frequencies may halve
_REVERSAL_GAIN = 6.0  # log-odds
_REVERSAL_MAC = 0.9


@dataclass(frozen=True)
class Tolerance:
    """How one mode may differ between the lists, as shares of its frequency and as 1 − MAC."""

    scatter: float
    jump: float
    jump_chance: float
    mismatch: float
    other_shape_chance: float
    least_mac: float = 0.0


@dataclass(frozen=True)
class Pairing:
    """``pairs`` has log-odds by (first, second). ``reversed_entry`` fits only with its sign changed."""

    pairs: dict[tuple[int, int], float]
    shift: float = 0.0
    reversed_entry: int | None = None


def pair_modes(first: Sequence[Mode], second: Sequence[Mode], tolerance: Tolerance) -> Pairing:
    """The shapes of both lists have the same entries, with NaN where one is not known."""
    if not (first and second):
        return Pairing({})
    left, right = (np.array([mode.shape for mode in modes]) for modes in (first, second))
    by_shape = _shape_odds(left, right, tolerance)
    shifts = np.r_[0, _SHIFTS * tolerance.jump]
    priors = np.r_[0, np.log(_SHIFT_ODDS / (1 + _SHIFTS**2))]
    totals = [_assign(odds + by_shape)[0] for odds in _frequency_odds(first, second, shifts, tolerance)]
    chosen = np.argmax(totals + priors)
    by_frequency = _frequency_odds(first, second, shifts[[chosen]], tolerance)[0]
    total, best = _assign(by_frequency + by_shape)
    needed, reversed_entry = total + _REVERSAL_GAIN, None
    for entry in np.flatnonzero(np.isfinite(left).any(axis=0) & np.isfinite(right).any(axis=0)):
        turned = right * np.where(np.arange(right.shape[1]) == entry, -1, 1)
        total, pairs = _assign(by_frequency + _shape_odds(left, turned, tolerance))
        if total > needed and len(pairs) > 1:
            likeness = mac_matrix(left, turned)
            if np.median([likeness[pair] for pair in pairs]) > _REVERSAL_MAC:
                best, needed, reversed_entry = pairs, total + 1e-6, int(entry)
    # Some shift fits any one pair, so the pairs share its improbability.
    shared = {pair: odds + float(priors[chosen]) / len(best) for pair, odds in best.items()}
    return Pairing(shared, float(shifts[chosen]), reversed_entry)


def _frequency_odds(
    first: Sequence[Mode], second: Sequence[Mode], shifts: Floats, tolerance: Tolerance
) -> Floats:
    """As shift × first × second."""
    (logs, errors, priors), (other_logs, other_errors, other_priors) = map(_log_frequencies, (first, second))
    offsets = other_logs - logs[:, None] - shifts[:, None, None]
    scale = np.sqrt(tolerance.scatter**2 + other_errors**2 + errors[:, None] ** 2)
    near = 0.368 / scale / (1 + (offsets / scale) ** 2 / 3) ** 2
    jump = 0.399 / tolerance.jump * np.exp(-0.5 * (offsets / tolerance.jump) ** 2)
    density = (1 - tolerance.jump_chance) * near + tolerance.jump_chance * jump
    crowd = (np.abs(other_logs - other_logs[:, None]) < _NEIGHBOURHOOD) @ other_priors
    strays = _STRAY_SHARE * np.maximum(crowd, 1) / (2 * _NEIGHBOURHOOD)
    return np.log(density / strays * other_priors * priors[:, None])


def _log_frequencies(modes: Sequence[Mode]) -> tuple[Floats, Floats, Floats]:
    """With their standard errors, and each mode's prior odds."""
    hz = np.array([mode.frequency_hz for mode in modes])
    priors = np.array([_WEAK_ODDS if isinstance(mode, WeakMode) else 1.0 for mode in modes])
    return np.log(hz), np.array([mode.frequency_std_hz for mode in modes]) / hz, priors


def _shape_odds(left: Complexes, right: Complexes, tolerance: Tolerance) -> Floats:
    """Zero where fewer than two entries are common.

    Unrelated shapes of n entries have a MAC of Beta(1, n − 1).
    """
    common = np.isfinite(left).astype(float) @ np.isfinite(right).T
    mismatch, usual, count = 1 - mac_matrix(left, right), tolerance.mismatch, np.maximum(common, 2)
    same = usual * (1 + usual) / (usual + mismatch) ** 2
    unrelated = _ALIASED_SHARE + (1 - _ALIASED_SHARE) * (count - 1) * mismatch ** (count - 2)
    chance = tolerance.other_shape_chance
    odds = np.where(
        1 - mismatch < tolerance.least_mac, -np.inf, np.log(chance + (1 - chance) * same / unrelated)
    )
    return np.where(common > 1, odds, 0.0)


def _assign(odds: Floats) -> tuple[float, dict[tuple[int, int], float]]:
    gains = np.maximum(odds, 0)
    from scipy.optimize import linear_sum_assignment  # slow to load, and one record needs no pairing

    best = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
    pairs = {(int(row), int(column)): float(gains[row, column]) for row, column in best if gains[row, column]}
    return sum(pairs.values()), pairs

"""Which of a window's modes is which reference: the assignment that is most likely as a whole.

Each pair gets the logarithm of the odds that the mode is the reference and not a spurious one, from its
frequency and its shape. Both have heavy tails, so a good shape carries a mode over a jump, and a good
frequency carries it through a poor shape. The equations are in docs/methods/tracking.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from spanpulse.arrays import Complexes, Floats
from spanpulse.modal import mac_matrix
from spanpulse.tracking.reference import OUTLIER_SCATTERS, Reference

# Jumps and shifts are in log-frequency. Frost raised Z24's modes by up to 13 %, and damage took off 9 %.
LARGEST_JUMP = 0.22
_JUMP_SPREAD, _JUMP_CHANCE = 0.08, 0.02
_TRIAL_SHIFTS = np.arange(-0.16, 0.161, 0.004)
_TRIAL_SHIFT_ODDS = np.log(_JUMP_CHANCE / len(_TRIAL_SHIFTS))

_SPURIOUS_DENSITY = 0.05  # spurious modes in a window, for each unit of log-frequency
_LEAST_MAC = 0.3
_CANDIDATE_ODDS = 0.005  # low, so that a candidate takes only what no named mode is near
_LEAST_CHANNEL_SIZE = 0.3  # of the largest channel
_T3_PEAK, _NORMAL_PEAK = 2 / (np.pi * np.sqrt(3)), 1 / np.sqrt(2 * np.pi)  # the densities at 0


@dataclass(frozen=True)
class Match:
    """``pairs`` index (reference, mode). ``mac`` is references × modes, NaN where shapes cannot tell."""

    pairs: list[tuple[int, int]]
    mac: Floats


def match(
    references: Sequence[Reference],
    log_frequencies: Floats,
    shapes: Complexes,
    channels: list[str],
    common_shift: float,
) -> Match:
    """Match one or more modes, whose ``shapes`` are modes × channel."""
    if not references:
        return Match([], np.empty(0))
    mac = compare_shapes(np.array([reference.shape_on(channels) for reference in references]), shapes)
    prior = np.array([[r.detection_rate if r.name else _CANDIDATE_ODDS] for r in references])
    others = _shape_odds(references, mac) + np.log(prior)
    centres = np.array(
        [[r.log_frequency, r.log_frequencies[-1], r.expected_at(common_shift)] for r in references]
    )
    scatter = np.array([reference.scatter for reference in references])
    total, pairs = _assign(others + _frequency_odds(centres, scatter, log_frequencies))
    if _most_have_moved(references, pairs, log_frequencies):
        for shift in _TRIAL_SHIFTS:
            shifted_odds = others + _frequency_odds(centres + shift, scatter, log_frequencies)
            shifted_total, shifted = _assign(shifted_odds)
            if len(shifted) > 1 and shifted_total + _TRIAL_SHIFT_ODDS > total:
                total, pairs = shifted_total + _TRIAL_SHIFT_ODDS, shifted
    return Match(pairs, mac)


def compare_shapes(known: Complexes, seen: Complexes) -> Floats:
    """The MAC, with channels raised that are small in every mode, as those in another unit are."""
    sizes = np.nan_to_num(np.abs(np.vstack([known, seen]))).max(axis=0)
    gains = np.maximum(1, _LEAST_CHANNEL_SIZE * sizes.max() / np.where(sizes > 0, sizes, np.inf))
    in_common = np.isfinite(known).astype(int) @ np.isfinite(seen).T
    return np.where(in_common > 1, mac_matrix(known * gains, seen * gains), np.nan)


def mac_p_value(mac: float, channels: int) -> float:
    """About how often an unrelated real shape is as alike: its MAC follows Beta(1/2, (channels − 1) / 2)."""
    return (1 - mac) ** ((channels - 1) / 2)


def _shape_odds(references: Sequence[Reference], mac: Floats) -> Floats:
    """1 − MAC follows a Lomax distribution for the mode itself, and a uniform one for a spurious mode."""
    usual = np.array([[reference.mismatch] for reference in references])
    odds = np.log(2 / usual) - 3 * np.log1p((1 - mac) / usual)
    return np.where(mac < _LEAST_MAC, -np.inf, np.nan_to_num(odds))


def _frequency_odds(centres: Floats, scatter: Floats, log_frequencies: Floats) -> Floats:
    """Student's t with 3 degrees of freedom around each of a reference's centres, or else a jump."""
    offsets, scale = log_frequencies - centres[:, :, None], scatter[:, None, None]
    near = (_T3_PEAK / scale / (1 + (offsets / scale) ** 2 / 3) ** 2).mean(axis=1)
    nearest = np.abs(offsets).min(axis=1)
    jump = _JUMP_CHANCE * _NORMAL_PEAK / _JUMP_SPREAD * np.exp(-0.5 * (nearest / _JUMP_SPREAD) ** 2)
    return np.where(nearest < LARGEST_JUMP, np.log((near + jump) / _SPURIOUS_DENSITY), -np.inf)


def _assign(odds: Floats) -> tuple[float, list[tuple[int, int]]]:
    """Not with scipy.optimize, whose import costs the gateway 11 MB more."""
    gains = np.maximum(odds, 0)
    weights = csr_array(np.round(1000 * gains) + 1)  # a zero would be no edge, and fractions can stall it
    rows, columns = min_weight_full_bipartite_matching(weights, maximize=True)
    pairs = [(int(row), int(column)) for row, column in zip(rows, columns, strict=True) if gains[row, column]]
    return float(gains[rows, columns].sum()), pairs


def _most_have_moved(
    references: Sequence[Reference], pairs: list[tuple[int, int]], log_frequencies: Floats
) -> bool:
    """Whether at most half of the modes are where they were, as after a gap in which frost came."""
    matched = ((references[number], log_frequencies[mode]) for number, mode in pairs)
    in_place = sum(abs(now - r.log_frequencies[-1]) < OUTLIER_SCATTERS * r.scatter for r, now in matched)
    return bool(2 * in_place <= min(len(log_frequencies), len(references)))

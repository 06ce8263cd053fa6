"""One mode from several set-ups: its joined shape, and its pooled frequency and damping.

Each set-up's shape has an entry for every degree of freedom of the campaign, with NaN where it measured none.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spanpulse.arrays import Complexes, Floats
from spanpulse.modal import Mode, mac_matrix, normalised

LARGEST_OFFSET = 0.03  # of a frequency: more than a day's weather does to most structures

_ROUNDS = 5
_TINY = 1e-12


def joined_mode(modes: Sequence[Mode]) -> Mode:
    """The frequency of a set-up that lies far from the others' is left out."""
    hz, stds_hz = np.transpose([(mode.frequency_hz, mode.frequency_std_hz) for mode in modes])
    near = np.abs(hz / np.median(hz) - 1) <= LARGEST_OFFSET
    near |= not near.any()
    frequency_hz, frequency_std_hz = pooled_mean(hz[near], stds_hz[near])
    damping = np.maximum([mode.damping_ratio for mode in modes], _TINY)
    log_damping, log_std = pooled_mean(np.log(damping), [mode.damping_ratio_std for mode in modes] / damping)
    return Mode(
        frequency_hz,
        frequency_std_hz,
        float(np.exp(log_damping)),
        float(np.exp(log_damping) * log_std),
        joined_shape(modes),
        signal_to_noise=float(np.median([mode.signal_to_noise for mode in modes])),
        significance=float(np.linalg.norm([mode.significance for mode in modes])),
        stability=float(np.median([mode.stability for mode in modes])),
    )


def pooled_mean(values: Floats, stds: Floats) -> tuple[float, float]:
    """The random-effects mean and its standard error (DerSimonian and Laird), since the weather moves."""
    weights = 1 / np.maximum(stds, _TINY) ** 2
    if len(values) > 1:
        excess = weights @ (values - np.average(values, weights=weights)) ** 2 - (len(values) - 1)
        between = max(excess / max(weights.sum() - weights @ weights / weights.sum(), _TINY), 0)
        weights = 1 / (1 / weights + between)
    return float(np.average(values, weights=weights)), float(weights.sum() ** -0.5)


def joined_shape(modes: Sequence[Mode]) -> Complexes:
    """Each shape is scaled to the others at the references, which are averaged; and that is repeated.

    This is post-separate-estimation rescaling (PoSER), against the mean of all set-ups rather than the first.
    A set-up that no working reference links to the most significant one is left out.
    """
    shapes = np.array([mode.shape for mode in modes])
    known, values = np.isfinite(shapes), np.nan_to_num(shapes)
    evidence = np.maximum([mode.significance for mode in modes], 1.0) ** 2
    shared = known & (known.sum(axis=0) > 1)
    joined = shapes[np.argmax(evidence)]
    rounds = _ROUNDS + len(modes)  # a chain of set-ups grows by a link a round
    for _ in range(rounds if shared[np.argmax(evidence)].any() else 0):
        common = shared & np.isfinite(joined)
        own, others = values * common, np.nan_to_num(joined) * common
        sizes = np.linalg.norm(others, axis=1) / np.maximum(np.linalg.norm(own, axis=1), _TINY)
        scales = sizes * np.exp(1j * np.angle((own.conj() * others).sum(axis=1)))
        # A shape that must be magnified brings its noise along.
        weights = known * np.where(sizes > 0, evidence / np.maximum(sizes, _TINY) ** 2, 0)[:, None]
        with np.errstate(invalid="ignore"):
            joined = (weights * scales[:, None] * values).sum(axis=0) / weights.sum(axis=0)
    return normalised(joined)


def reference_macs(modes: Sequence[Mode]) -> Floats:
    """Each set-up's MAC with the others at their common references; NaN where there are fewer than two.

    It is the upper median, so that one bad set-up does not lower the good ones.
    """
    shapes = np.array([mode.shape for mode in modes])
    known = np.isfinite(shapes).astype(float)
    comparable = (known @ known.T > 1) & ~np.eye(len(modes), dtype=bool)
    return np.array(
        [
            np.quantile(macs[usable], 0.5, method="higher") if usable.any() else np.nan
            for macs, usable in zip(mac_matrix(shapes, shapes), comparable, strict=True)
        ]
    )

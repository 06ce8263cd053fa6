"""Causal running statistics. Each goes on from earlier values, so one row at a time equals all at once."""

import numpy as np

from spanpulse.arrays import Floats, Mask


def last_values(before: Floats, values: Floats) -> Floats:
    """At each row, each column's last values that are not missing, oldest first: rows × columns × count.

    ``before`` is columns × count, as the result's last row is.
    """
    columns, count = before.shape
    stacked = np.vstack([before.T, values])
    kept = np.vstack([np.ones((count, columns), bool), np.isfinite(values)])
    packed = np.take_along_axis(stacked, np.argsort(~kept, axis=0, kind="stable"), axis=0)
    windows = np.lib.stride_tricks.sliding_window_view(packed, count, axis=0)
    return windows[np.cumsum(kept, axis=0)[count:] - count, np.arange(columns)]


def held(before: Floats, values: Floats) -> Floats:
    """Each column's latest value that is not missing."""
    rows = np.arange(1, len(values) + 1)[:, None]
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, rows), axis=0)
    return np.take_along_axis(np.vstack([before, values]), latest, axis=0)


def streak(before: Floats, counts: Floats | Mask, ends: Mask) -> Floats:
    """The sum of the counts since the last row that ended the streak."""
    total = before + np.cumsum(counts, axis=0)
    return total - np.maximum.accumulate(np.where(ends, total, 0), axis=0)


def median(values: Floats) -> Floats:
    """The median along the last axis, of the values that are there."""
    ordered, count = np.sort(values, axis=-1), np.isfinite(values).sum(axis=-1, keepdims=True)
    if (count == values.shape[-1]).all():
        return (ordered[..., (values.shape[-1] - 1) // 2] + ordered[..., values.shape[-1] // 2]) / 2
    middle = np.concatenate([np.maximum(count - 1, 0) // 2, count // 2], axis=-1)
    pair = np.take_along_axis(ordered, middle, axis=-1)
    return (pair[..., 0] + pair[..., 1]) / 2


def missing(*shape: int) -> Floats:
    return np.full(shape, np.nan)

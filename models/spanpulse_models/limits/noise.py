"""The noise of one stream of held-out residuals: scatter, outliers, trend and wander."""

import math

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import median_filter
from scipy.optimize import nnls

from spanpulse.arrays import Floats, Integers
from spanpulse.times import YEAR_S

FEWEST_RUN, FEWEST_RUN_OF_MODE, LONGEST_RUN = 4, 5, 9
"""So many outliers in a row count as a change. A tracker can follow the wrong peak for a while."""

_WINDOW = 15
_OUTLIER_SCATTERS = 3.0
"""An outlier lies this many scatters from the running median."""


def scatter(residuals: Floats) -> float:
    """The standard deviation from one value to the next, by a quantile high enough for a coarse sensor."""
    steps = np.abs(np.diff(residuals))
    return float(max(np.quantile(steps, 0.75) / 1.627, 0.3 * steps.mean()))


def running_median(residuals: Floats) -> Floats:
    half = _WINDOW // 2
    return median_filter(np.pad(residuals, half, mode="reflect"), _WINDOW)[half:-half]


def winsorised(residuals: Floats) -> Floats:
    """With each outlier pulled in towards the running median."""
    middle = running_median(residuals)
    off = residuals - middle
    reach = _OUTLIER_SCATTERS * max(scatter(residuals), float(np.quantile(np.abs(off), 0.8)))
    return np.where(np.abs(off) > reach, middle + np.sign(off) * reach / 2, residuals)


def burst_lengths(residuals: Floats, least_change: float) -> Integers:
    """Of each run of outliers on one side that could raise an incident, and begins abruptly."""
    off = residuals - running_median(residuals)
    limit = max(_OUTLIER_SCATTERS * scatter(residuals), least_change)
    side = np.sign(off) * (np.abs(off) > limit)
    begins = (side != 0) & (side != np.append(0, side[:-1]))
    abrupt = begins & (np.abs(np.diff(residuals, prepend=residuals[0])) > limit)
    burst = np.cumsum(begins)
    return np.bincount(burst[side != 0], minlength=burst[-1] + 1)[burst[abrupt]]


def outlier_run(lengths: Integers, baselines_per_false_run: float, fewest: int) -> int:
    """So many outliers in a row come by chance once in that many baselines at most.

    Lone outliers say nothing of bursts, so only the longer ones give the chance that a burst goes on.
    """
    bursts = lengths[lengths > 1]
    if len(bursts) < 2:
        return fewest
    chance_again = min(((bursts - 2).sum() + 2) / ((bursts - 1).sum() + 5), 0.9)
    needed = 2 + math.log(max(baselines_per_false_run * len(bursts), 1)) / -math.log(chance_again)
    return int(np.clip(math.ceil(needed), fewest, LONGEST_RUN))


def variances(time_s: Floats, residuals: Floats, memories_s: Floats) -> Floats:
    """The variance of white noise, of each wander, and of a year's random walk, fitted to the variogram."""
    span_s = max(float(np.ptp(time_s)), 1.0)
    lag_s, squares, pairs = _variogram(time_s, residuals, span_s)
    bands = np.floor(1.5 * np.log2(lag_s / lag_s[0])).astype(int)
    count = np.bincount(bands, pairs)
    known = count > 1e-3 * count.max()
    growth = np.column_stack(
        [
            np.ones(len(lag_s)),
            -np.expm1(-lag_s[:, None] / memories_s),
            lag_s / YEAR_S / 2,
            lag_s,
            squares / pairs,
        ]
    )
    *design, lag_s, half = (np.bincount(bands, pairs * column)[known] / count[known] for column in growth.T)
    error = half / np.sqrt(np.minimum(count[known], 10 * len(time_s)))
    error += (np.maximum.accumulate(half) - half.min()) * np.sqrt(lag_s / span_s) + 1e-6 * half.max() + 1e-300
    seen = np.r_[True, True, memories_s[1:] < span_s / 2, True]
    columns = np.transpose(design)[:, seen] / error[:, None]
    norms = np.linalg.norm(columns, axis=0)
    fitted = np.zeros(len(seen))
    fitted[seen] = nnls(columns / norms, half / error)[0] / norms
    return fitted


def _variogram(time_s: Floats, residuals: Floats, span_s: float) -> tuple[Floats, Floats, Floats]:
    """By lag: the sum of half squared differences, and the number of pairs."""
    steps_s = np.diff(time_s)
    step_s = max(float(np.median(steps_s)), span_s / 2**16)
    cells = np.round((time_s - time_s[0]) / step_s).astype(int)
    size = next_fast_len(2 * int(cells[-1]) + 2, real=True)
    centred = residuals - residuals.mean()
    ones, first, second = (rfft(np.bincount(cells, centred**power), size) for power in range(3))
    lags = slice(1, max(int(cells[-1]) // 3, 1) + 1)
    pairs = irfft(np.abs(ones) ** 2, size)[lags]
    squares = irfft((ones * second.conj()).real - np.abs(first) ** 2, size)[lags]
    some = pairs > 1e-9 * pairs.max()
    return (step_s * np.arange(1, len(pairs) + 1))[some], np.maximum(squares[some], 0), pairs[some]

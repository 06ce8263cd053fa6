"""One channel's samples as acceleration and velocity, free of offset and drift."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from spanpulse.arrays import Floats
from spanpulse.units import Dimension, parse_unit

_DERIVATIVES = {Dimension.LENGTH: 2, Dimension.VELOCITY: 1, Dimension.ACCELERATION: 0}

_CORNER_HZ = 0.05  # half of a motion this slow is taken for drift, and 0.2 % of one three times as fast
_LEAST_SAMPLES_A_CYCLE = 200  # at the corner: a slow logger watches a slow structure
_BLOCKS_A_CYCLE = 100
_LONGEST_DROPOUT = 2  # samples, which are interpolated
_REACH = 16  # samples each way, of the differentiator
_FEWEST_SAMPLES = 5 * _REACH


@dataclass(frozen=True, eq=False)
class Motion:
    """In m/s² and m/s, with NaN in gaps.

    If the channel's unit is not one of motion, ``acceleration`` holds its own values, and there is no
    velocity.
    """

    acceleration: Floats
    velocity: Floats | None


def to_acceleration(unit: str) -> tuple[int, float] | None:
    """How often a channel in this unit is differentiated to give acceleration, and its scale to SI."""
    known = parse_unit(unit)
    return (_DERIVATIVES[known.dimension], known.scale) if known and known.dimension in _DERIVATIVES else None


def corner_hz(rate_hz: float) -> float:
    return min(_CORNER_HZ, rate_hz / _LEAST_SAMPLES_A_CYCLE)


def motion_of(samples: Floats, rate_hz: float, unit: str) -> Motion:
    """Each unbroken stretch is treated alone, since nothing is known of the velocity across a gap."""
    conversion = to_acceleration(unit)
    derivatives, scale = conversion or (0, 1.0)
    acceleration, velocity = np.full((2, len(samples)), np.nan)
    for rows, values in _stretches(samples):
        series = [np.multiply(values, scale, dtype=float)]
        for _ in range(derivatives):
            series.append(_derivative(series[-1], rate_hz))
        acceleration[rows] = _centred(_without_drift(series[-1], rate_hz), len(values))
        if conversion:
            speed = series[-2] if derivatives else _integral(acceleration[rows], rate_hz)
            velocity[rows] = _centred(_without_drift(speed, rate_hz), len(values))
    return Motion(acceleration, velocity if conversion else None)


def _stretches(samples: Floats) -> Iterator[tuple[slice, Floats]]:
    is_known = np.isfinite(samples)
    if is_known.all() and len(samples) >= _FEWEST_SAMPLES:
        yield slice(None), samples
        return
    known = np.flatnonzero(is_known)
    for rows in np.split(known, np.flatnonzero(np.diff(known) > _LONGEST_DROPOUT + 1) + 1):
        if len(rows) >= _FEWEST_SAMPLES:
            yield (
                slice(rows[0], rows[-1] + 1),
                np.interp(np.arange(rows[0], rows[-1] + 1), rows, samples[rows]),
            )


def _without_drift(values: Floats, rate_hz: float) -> Floats:
    """Less a straight line and a Gaussian running mean: a zero-phase high-pass, of gain 1 − 2^−(f/corner)².

    Both are fitted to the means of short blocks, which is much quicker.
    """
    block, weights, kernel, sums = _smoother(len(values), rate_hz)
    whole, reach = len(weights) * block, len(kernel) // 2
    means = values[:whole].reshape(-1, block) @ np.full(block, 1 / block)
    centred = np.arange(len(means)) - (len(means) - 1) / 2
    line = weights @ means / weights.sum() + centred * ((weights * centred) @ means / (weights @ centred**2))
    drift = line + np.convolve(weights * (means - line), kernel)[reach : reach + len(means)] / sums
    slopes = np.gradient(drift)
    # One more block takes the samples that are left over.
    pieces = np.column_stack([np.r_[drift, drift[-1] + slopes[-1]], np.r_[slopes, slopes[-1]]])
    within = np.array([np.ones(block), (np.arange(block) - (block - 1) / 2) / block])
    by_sample = (pieces @ within).ravel()[: len(values)]
    return np.subtract(values, by_sample, out=by_sample)


@lru_cache(maxsize=1)
def _smoother(count: int, rate_hz: float) -> tuple[int, Floats, Floats, Floats]:
    """The samples in a block, each block's weight, the Gaussian kernel, and the weights smoothed by it.

    The ends count for little, so that vibration which is cut off in mid-swing does not pass for drift.
    """
    cycle = rate_hz / corner_hz(rate_hz)
    block = max(int(min(cycle, count) / _BLOCKS_A_CYCLE), 1)
    centres = (np.arange(count // block) + 0.5) * block
    weights = (
        np.sin(np.pi / 2 * np.minimum(2 * np.minimum(centres, centres[::-1]) / min(cycle, count), 1)) ** 2
    )
    width = np.sqrt(2 * np.log(2)) * cycle / (2 * np.pi * block)
    reach = min(int(4 * width), len(weights))
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    return block, weights, kernel, np.convolve(weights, kernel)[reach : reach + len(weights)]


def _integral(values: Floats, rate_hz: float) -> Floats:
    """Up to a straight line.

    By the spectrum, since the trapezoidal rule loses 13 % at a fifth of the rate.
    """
    size = fft.next_fast_len(len(values), real=True)
    lines = fft.rfft(values.astype(np.float32), size)
    lines[0] = 0
    lines[1:] *= size / (2j * np.pi * rate_hz)
    lines[1:] *= 1 / np.arange(1, len(lines), dtype=np.float32)
    return fft.irfft(lines, size)[: len(values)].astype(float)


def _derivative(values: Floats, rate_hz: float) -> Floats:
    """By a windowed ideal differentiator, true to 1 % up to 0.4 of the rate. It is shorter at both ends."""
    lags = np.arange(-_REACH, _REACH + 1)
    taps = np.where(lags, (-1.0) ** lags / np.where(lags, lags, 1), 0) * np.blackman(len(lags))
    return rate_hz * np.convolve(values, taps, "valid")


def _centred(values: Floats, count: int) -> Floats:
    return (
        np.pad(values, (count - len(values)) // 2, constant_values=np.nan) if len(values) < count else values
    )

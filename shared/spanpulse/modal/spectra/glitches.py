"""What a sensor or logger adds to a signal: spikes, jumps, stuck and repeated values, and rough handling."""

from collections.abc import Sequence

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.modal.spectra.lines import Singles

STUCK = 256  # samples
LONGEST_GLITCH = 32  # samples
CALM = 8  # samples
LEAP = 15  # times the usual step from sample to sample
LOUD = 6  # times the usual level
FEWEST_JUMPS = 10
MOST_TRANSIENTS = 0.25  # of the record


def remove_glitches(signal: Floats) -> bool:
    """Mark as missing what is infinite, stuck or a glitch. Returns whether the signal had any leaps."""
    if not np.isfinite(signal).all():
        signal[np.isinf(signal)] = np.nan
    steps = np.diff(signal)
    np.abs(steps, out=steps)
    sample = steps[:: len(steps) // 1000 * 2 + 1]
    moving = np.sort(sample[sample > 0])
    if not len(moving):
        return False
    if len(moving) < len(sample):
        stuck = long_runs(steps == 0, STUCK)
        signal[1:][stuck] = signal[:-1][stuck] = steps[stuck] = np.nan
    if leaps := np.fmax.reduce(steps) > (limit := LEAP * moving[len(moving) // 2]):
        _remove(signal, _glitches(np.fmax(steps, 0, out=steps), limit), limit)
    return bool(leaps)


def transients(signals: Sequence[Singles], gaps: Mask) -> Mask:
    """Rare intervals that hold most of a signal's power: a sensor being handled, or a true, heavy load."""
    found = np.zeros_like(gaps)
    starts = np.arange(0, len(gaps) - 1, LONGEST_GLITCH)
    for signal in signals:
        power = np.add.reduceat(np.fmax(np.diff(signal) ** 2, 0), starts)
        loud = power > LOUD**2 * np.median(power[power > 0] if power.any() else power)
        if power[loud].sum() > power.sum() / 2:
            widened = np.convolve(loud, np.ones(5), "same") > 0
            found[1:] |= np.repeat(widened, LONGEST_GLITCH)[: len(gaps) - 1]
    found[0] = found[1]
    return found & ~gaps & (np.count_nonzero(found) < MOST_TRANSIENTS * np.count_nonzero(~gaps))


def fresh_share(signal: Singles) -> float:
    """The share of samples that are new readings. Coarse counts repeat too, but then move by one count."""
    steps = np.abs(np.diff(signal[len(signal) // 2 :][:4096]))
    steps = steps[~np.isnan(steps) & ~long_runs(steps == 0, LONGEST_GLITCH)]
    moving = steps[steps > 0]
    held = 0 < len(moving) < 0.75 * len(steps) and np.quantile(moving, 0.25) > 2.5 * moving.min()
    return len(moving) / len(steps) if held else 1.0


def flickers(signal: Floats) -> bool:
    """Whether the signal keeps jumping by one large step, as with a failing bit or a loose contact.

    Vibration has fewer steps the larger they are. Here the largest are commoner than the next size down, most
    steps are far smaller, and each jump undoes the one before.
    """
    sizes = np.diff(signal)
    largest = np.abs(sizes, out=sizes).max()
    jumps = np.count_nonzero(sizes > 0.8 * largest)
    if jumps < FEWEST_JUMPS or np.count_nonzero(sizes > 0.6 * largest) > 2 * jumps:
        return False
    signs = np.sign(np.diff(signal)[sizes > largest / 2])
    return bool(np.median(sizes[sizes > 0]) < largest / 3 and np.mean(signs[1:] != signs[:-1]) > 0.75)


def long_runs(marked: Mask, least: int) -> Mask:
    runs = np.zeros_like(marked)
    if marked.any():
        bounds = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
        for start, stop in bounds[bounds[:, 1] - bounds[:, 0] >= least]:
            runs[start:stop] = True
    return runs


def _glitches(steps: Floats, limit: float) -> Integers:
    """The samples before and after each brief disturbance with calm on both sides: a spike, a jump of the
    offset, a knock on the sensor. A blow to the structure is none, since that goes on ringing."""
    leaps = np.flatnonzero(steps > limit)
    openers = np.flatnonzero(np.diff(leaps, prepend=-2 * CALM) > CALM)
    firsts, lasts = leaps[openers], leaps[np.append(openers[1:], len(leaps)) - 1] + 1
    padded, reach = np.pad(steps, CALM), np.arange(CALM)
    around = np.maximum(padded[firsts[:, None] + reach], padded[lasts[:, None] + CALM + reach]).max(axis=1)
    sudden = np.maximum.reduceat(steps[leaps], openers) > 5 * around
    return np.column_stack([firsts, lasts])[sudden & (lasts - firsts <= LONGEST_GLITCH)]


def _remove(signal: Floats, glitches: Integers, limit: float) -> None:
    """Mark the glitches as missing, and take away any jump of the offset across them."""
    jumps = np.zeros(len(signal), signal.dtype)
    bounds = np.concatenate([[0], glitches.ravel(), [len(signal) - 1]])
    for since, first, last, until in zip(bounds[::2], bounds[1::2], bounds[2::2], bounds[3::2], strict=False):
        if abs(signal[last] - signal[first]) > limit / 2:
            before = signal[max(since, first - STUCK) : first + 1]
            jumps[last] = np.nanmean(signal[last : min(until, last + STUCK) + 1]) - np.nanmean(before)
        signal[first + 1 : last] = np.nan
    if jumps.any():
        signal -= np.cumsum(jumps, out=jumps)

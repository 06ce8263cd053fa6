"""Checking a record's channels: which are usable, and which of their samples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from spanpulse.arrays import Floats, Mask
from spanpulse.errors import InputError
from spanpulse.modal.spectra.gains import gain_jumps
from spanpulse.modal.spectra.glitches import flickers, fresh_share, long_runs, remove_glitches, transients
from spanpulse.modal.spectra.lines import Singles, pieces
from spanpulse.record import Record

FEWEST_SAMPLES = 256
LONG_GAP = 16  # samples
CLIPPED_SHARE = 0.002
MOST_EXTRA_LOSS = 0.25  # of the record, for the sake of one channel
CLIPPED, FLICKERING = "clipped", "jumping between two levels"


@dataclass(frozen=True, eq=False)
class Channels:
    """The usable signals by column, with NaN for bad samples; the reasons why other channels are left out;
    the times at which any of them has a long gap; and rare ``transients`` that drown the rest of the record.

    Each signal is centred, and divided by its entry in ``scales``, so that single precision holds it well.
    They are rows of ``storage``, which has room for their Fourier lines to take their place.
    ``fresh_share`` of the samples are new readings; it is below 1 if a logger polled faster than its sensor.
    """

    signals: dict[int, Singles]
    scales: Floats
    storage: Singles
    left_out: dict[str, str]
    gaps: Mask
    transients: Mask
    fresh_share: float


def usable_channels(record: Record) -> Channels:
    """A channel whose gain changes with time or amplitude would show every mode twice, so a clipped one
    is left out if it can be spared, and a long gap in one is a gap in all."""
    count, width = record.samples.shape
    if count < FEWEST_SAMPLES:
        raise InputError(
            f"The record is too short to analyse: it has {count} samples, and needs "
            f"{FEWEST_SAMPLES} at the very least. About 500 cycles of the lowest mode give good results."
        )
    storage = np.empty((width, 2 * (fft.next_fast_len(count, real=True) // 2 + 1)), np.float32)
    signals, scales, with_leaps, faults = dict(enumerate(storage[:, :count])), np.ones(width), set(), {}
    for column, signal in enumerate(_copies(record.samples)):
        if remove_glitches(signal):
            with_leaps.add(column)
        if fault := _fault(signal):
            faults[column] = fault
        if fault in (None, CLIPPED, FLICKERING):
            scales[column] = _normalise(signal, out=signals[column])
    if len(faults) == width:
        faults = {column: fault for column, fault in faults.items() if fault not in (CLIPPED, FLICKERING)}
    if len(faults) == width:
        causes = " or ".join(sorted(set(faults.values())))
        raise InputError(f"The record has nothing to analyse: every channel is {causes}.")

    def usable() -> dict[int, Singles]:
        return {column: signal for column, signal in signals.items() if column not in faults}

    faults |= dict.fromkeys(gain_jumps(usable()), "changing its gain")
    gaps, too_gappy = _common_gaps(usable())
    faults |= dict.fromkeys(too_gappy, "missing for too long")
    return Channels(
        signals=usable(),
        scales=scales[list(usable())],
        storage=storage,
        left_out={record.channels[column]: faults[column] for column in sorted(faults)},
        gaps=gaps,
        transients=transients([signal for column, signal in usable().items() if column in with_leaps], gaps),
        fresh_share=max(map(fresh_share, usable().values())),
    )


def _copies(samples: Floats) -> Iterator[Floats]:
    """Of each channel in turn. Neighbours are copied together, since they may lie together in memory."""
    for columns in pieces(*samples.shape[::-1]):
        yield from np.array(samples[:, columns].T, order="C")


def _normalise(signal: Floats, out: Singles) -> float:
    """Write the signal less its mean, in units of its range, and return that range."""
    scale = float(np.fmax.reduce(signal)) - float(np.fmin.reduce(signal))
    mean = signal.mean(dtype=float)
    signal -= np.nanmean(signal, dtype=float) if np.isnan(mean) else mean
    np.multiply(signal, 1 / scale, out=out, casting="same_kind")
    return scale


def _fault(signal: Floats) -> str | None:
    values = signal[~np.isnan(signal)] if np.isnan(signal.min()) else signal
    if len(values) < FEWEST_SAMPLES:
        return "empty or stuck"
    lowest, highest = values.min(), values.max()
    if lowest == highest:
        return "constant"
    sample = values[:: len(values) // 100].astype(float)
    line = np.linspace(sample[0], sample[-1], len(sample))
    if np.abs(sample - line).max() < 1e-6 * abs(sample[-1] - sample[0]):
        return "a straight line, like a clock"
    at_limits = np.count_nonzero(values == lowest) + np.count_nonzero(values == highest)
    if at_limits > 8 + CLIPPED_SHARE * len(values):
        return CLIPPED
    return FLICKERING if flickers(values) else None


def _common_gaps(signals: dict[int, Singles]) -> tuple[Mask, list[int]]:
    """The long gaps of the channels that are worth them, and the columns of those that are not."""
    none = np.zeros(len(next(iter(signals.values()))), bool)
    found = (long_runs(np.isnan(signal), LONG_GAP) for signal in signals.values())
    own = {column: gaps if gaps.any() else none for column, gaps in zip(signals, found, strict=True)}
    best_first = sorted(own, key=lambda column: np.count_nonzero(own[column]))
    gaps, too_gappy = own[best_first[0]], []
    usual = own[best_first[(len(own) - 1) // 2]]
    least_left = max((1 - MOST_EXTRA_LOSS) * np.count_nonzero(~usual), FEWEST_SAMPLES)
    for column in best_first[1:]:
        if np.count_nonzero(~(gaps | own[column])) >= least_left:
            gaps = gaps | own[column]
        else:
            too_gappy.append(column)
    return gaps, too_gappy

"""Checking a record's channels: which are usable, and which of their samples."""

from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.errors import InputError
from spanpulse.modal.spectra.gains import gain_jumps
from spanpulse.modal.spectra.glitches import flickers, fresh_share, long_runs, remove_glitches, transients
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

    ``fresh_share`` of the samples are new readings; it is below 1 if a logger polled faster than its sensor.
    """

    signals: dict[int, Floats]
    left_out: dict[str, str]
    gaps: Mask
    transients: Mask
    fresh_share: float


def usable_channels(record: Record) -> Channels:
    """A channel whose gain changes with time or amplitude would show every mode twice, so a clipped one
    is left out if it can be spared, and a long gap in one is a gap in all."""
    if len(record.samples) < FEWEST_SAMPLES:
        raise InputError(
            f"The record is too short to analyse: it has {len(record.samples)} samples, and needs "
            f"{FEWEST_SAMPLES} at the very least. About 500 cycles of the lowest mode give good results."
        )
    signals = dict(enumerate(_transposed(record.samples)))
    leaping = {column for column, signal in signals.items() if remove_glitches(signal)}
    faults = {column: fault for column, signal in signals.items() if (fault := _fault(signal))}
    if len(faults) == len(signals):
        faults = {column: fault for column, fault in faults.items() if fault not in (CLIPPED, FLICKERING)}
    if len(faults) == len(signals):
        causes = " or ".join(sorted(set(faults.values())))
        raise InputError(f"The record has nothing to analyse: every channel is {causes}.")
    faults |= dict.fromkeys(
        gain_jumps({c: s for c, s in signals.items() if c not in faults}), "changing its gain"
    )
    gaps, too_gappy = _common_gaps({c: signal for c, signal in signals.items() if c not in faults})
    faults |= dict.fromkeys(too_gappy, "missing for too long")
    signals = {column: signal for column, signal in signals.items() if column not in faults}
    return Channels(
        signals=signals,
        left_out={record.channels[column]: faults[column] for column in sorted(faults)},
        gaps=gaps,
        transients=transients([signal for column, signal in signals.items() if column in leaping], gaps),
        fresh_share=max(map(fresh_share, signals.values())),
    )


def _transposed(samples: Floats) -> Floats:
    """A copy as channel × time, made in pieces that fit the processor's cache."""
    signals = np.empty(samples.shape[::-1])
    for start in range(0, len(samples), 2048):
        signals[:, start : start + 2048] = samples[start : start + 2048].T
    return signals


def _fault(signal: Floats) -> str | None:
    values = signal[~np.isnan(signal)] if np.isnan(signal.min()) else signal
    if len(values) < FEWEST_SAMPLES:
        return "empty or stuck"
    lowest, highest = values.min(), values.max()
    if lowest == highest:
        return "constant"
    sample = values[:: len(values) // 100]
    if np.abs(sample - np.linspace(sample[0], sample[-1], len(sample))).max() < 1e-6 * abs(
        sample[-1] - sample[0]
    ):
        return "a straight line, like a clock"
    at_limits = np.count_nonzero(values == lowest) + np.count_nonzero(values == highest)
    if at_limits > 8 + CLIPPED_SHARE * len(values):
        return CLIPPED
    return FLICKERING if flickers(values) else None


def _common_gaps(signals: dict[int, Floats]) -> tuple[Mask, list[int]]:
    """The long gaps of the channels that are worth them, and the columns of those that are not."""
    own = {column: long_runs(np.isnan(signal), LONG_GAP) for column, signal in signals.items()}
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

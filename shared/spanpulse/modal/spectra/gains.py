"""Finding a channel whose gain jumps within a record, which would show every mode with two shapes."""

import math
from collections.abc import Mapping

import numpy as np
from scipy import fft

from spanpulse.arrays import Floats
from spanpulse.modal.spectra.lines import Singles

GAIN_JUMP = 2.5  # a smaller one does not split a mode
SAME_SPECTRUM = 0.5  # of the jump: the spread over frequency, on a logarithmic scale
SEGMENTS, SEGMENT_SAMPLES = 64, 128
FEWEST_SEGMENTS = 3  # on either side
MOST_COMPARED = 32  # channels, spread through the record's, by which each one is judged


def gain_jumps(signals: Mapping[int, Singles]) -> list[int]:
    """The columns whose level steps once and for good, while that of most others does not.

    A gain raises the noise with the signal. A load that starts or stops changes the spectrum's shape instead.
    """
    count = len(next(iter(signals.values()))) // SEGMENTS
    if len(signals) < 2 or count < SEGMENT_SAMPLES // 8:
        return []
    segments = np.array(
        [s[: count * SEGMENTS].reshape(SEGMENTS, count)[:, :SEGMENT_SAMPLES] for s in signals.values()]
    )
    changes = np.nan_to_num(np.diff(segments, axis=2))
    recorded = changes.any(axis=2).all(axis=0)
    if np.count_nonzero(recorded) < SEGMENTS // 2:
        return []
    tapered = changes[:, recorded, : fft.prev_fast_len(changes.shape[2])]
    spectra = np.log(np.abs(fft.rfft(tapered * np.hanning(tapered.shape[2]).astype(np.float32))) + 1e-30)
    # The first hardly depends on which modes are loud, and the second hardly on high frequencies.
    measures = spectra.mean(axis=2), np.log(np.abs(tapered).mean(axis=2) + 1e-30)
    columns, compared = [], range(0, len(signals), math.ceil(len(signals) / MOST_COMPARED))
    for row, column in enumerate(signals):
        rows = [row, *(other for other in compared if other != row)]
        steps = filter(None, (_own_step(levels[rows]) for levels in measures))
        if any(_keeps_its_spectrum(spectra[rows], at) for at in steps):
            columns.append(column)
    return columns if 2 * len(columns) <= len(signals) else []


def _own_step(levels: Floats) -> int | None:
    """The segment at which the first row of the levels (channel × segment) steps, and the others do not."""
    if np.ptp(levels[0]) < np.log(GAIN_JUMP):
        return None
    levels = levels - levels.mean(axis=1, keepdims=True)
    usual = np.median(levels[1:], axis=0)
    at = _lasting_step(levels[0] - usual)
    return at if at and abs(_step(levels[0], at)) > abs(_step(usual, at)) else None


def _keeps_its_spectrum(spectra: Floats, at: int) -> bool:
    """Whether the first channel's step, against the others', is about the same at all frequencies."""
    changes = spectra[:, at:].mean(axis=1) - spectra[:, :at].mean(axis=1)
    lower, middle, upper = np.quantile(changes[0] - np.median(changes[1:], axis=0), [0.1, 0.5, 0.9])
    return bool(upper - lower < SAME_SPECTRUM * abs(middle))


def _step(levels: Floats, at: int) -> float:
    return float(levels[at:].mean() - levels[:at].mean())


def _lasting_step(levels: Floats) -> int | None:
    """Where the mean changes: the likeliest place, by the standardised cumulative sum of deviations.

    Bar a tenth, the segments on either side must lie half the step apart, which passing loads do not give.
    """
    before = np.arange(1, len(levels))
    at = int(np.argmax(np.cumsum(levels - levels.mean())[:-1] ** 2 / (before * before[::-1]))) + 1
    if min(at, len(levels) - at) < FEWEST_SEGMENTS:
        return None
    lower, upper = sorted([np.sort(levels[:at]), np.sort(levels[at:])], key=np.mean)
    step, clearance = abs(_step(levels, at)), upper[len(upper) // 10] - lower[-1 - len(lower) // 10]
    return at if step > np.log(GAIN_JUMP) and clearance > step / 2 else None

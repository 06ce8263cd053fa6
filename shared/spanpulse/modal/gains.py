"""Finding a channel whose gain jumps within a record, which would show every mode with two shapes."""

from collections.abc import Mapping

import numpy as np

from spanpulse.arrays import Floats

GAIN_JUMP = 2.5  # a smaller one does not split a mode
SAME_COLOUR = 0.5  # of the jump: the spread over frequency, on a logarithmic scale
SPELLS, SPELL_SAMPLES = 64, 128
FEWEST_SPELLS = 3  # on either side


def gain_jumps(signals: Mapping[int, Floats]) -> list[int]:
    """The columns whose level steps once and for good, while that of most others does not.

    A gain raises the noise with the signal. A load that starts or stops changes the colour instead.
    """
    count = len(next(iter(signals.values()))) // SPELLS
    if len(signals) < 2 or count < SPELL_SAMPLES // 8:
        return []
    spells = np.array(
        [s[: count * SPELLS].reshape(SPELLS, count)[:, :SPELL_SAMPLES] for s in signals.values()]
    )
    sizes = np.fmax(np.abs(np.diff(spells)), 0).mean(axis=2)
    recorded = sizes.all(axis=0)
    if np.count_nonzero(recorded) < SPELLS // 2:
        return []
    levels, columns = np.log(sizes[:, recorded]), []
    levels -= levels.mean(axis=1, keepdims=True)
    for row, column in enumerate(signals):
        if np.ptp(levels[row]) < np.log(GAIN_JUMP):
            continue
        others = np.median(np.delete(levels, row, axis=0), axis=0)
        at = _lasting_step(levels[row] - others)
        is_its_own = at and abs(_step(levels[row], at)) > abs(_step(others, at))
        if at and is_its_own and _keeps_its_colour(spells[:, recorded], row, at):
            columns.append(column)
    return columns if 2 * len(columns) <= len(signals) else []


def _keeps_its_colour(spells: Floats, row: int, at: int) -> bool:
    """Whether a channel's step, against the others', is about the same at all frequencies."""
    steps = np.nan_to_num(np.diff(spells))
    spectra = np.log(np.abs(np.fft.rfft(steps * np.hanning(steps.shape[2]))) + 1e-300)
    changes = spectra[:, at:].mean(axis=1) - spectra[:, :at].mean(axis=1)
    relative = changes[row] - np.median(np.delete(changes, row, axis=0), axis=0)
    lower, middle, upper = np.quantile(relative, [0.1, 0.5, 0.9])
    return bool(upper - lower < SAME_COLOUR * abs(middle))


def _step(levels: Floats, at: int) -> float:
    return float(levels[at:].mean() - levels[:at].mean())


def _lasting_step(levels: Floats) -> int | None:
    """Where the mean changes: there the cumulative sum of deviations from it is furthest from zero.

    Bar a tenth, the spells on either side must lie half the step apart, which passing loads do not give.
    """
    at = int(np.argmax(np.abs(np.cumsum(levels - levels.mean())))) + 1
    if min(at, len(levels) - at) < FEWEST_SPELLS:
        return None
    lower, upper = sorted([np.sort(levels[:at]), np.sort(levels[at:])], key=np.mean)
    step, clearance = abs(_step(levels, at)), upper[len(upper) // 10] - lower[-1 - len(lower) // 10]
    return at if step > np.log(GAIN_JUMP) and clearance > step / 2 else None

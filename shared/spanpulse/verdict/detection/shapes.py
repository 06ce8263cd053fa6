"""Where a mode's shape has changed: evidence for an incident, never its cause."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle.limits import ShapeLimits
from spanpulse.columns import shape_column
from spanpulse.table import Table
from spanpulse.times import HOUR_S
from spanpulse.verdict.stored import Array

_SPAN_S = 12 * HOUR_S
_CLEAR = 5.0


def aligned(shapes: Floats, reference: Floats) -> Floats:
    """Rows of shapes, turned and scaled like the reference, at the channels that each row has."""
    reference = np.where(np.isfinite(shapes), reference, 0)
    known = np.nan_to_num(shapes)
    scale = np.sqrt((reference**2).sum(axis=1) / np.maximum((known**2).sum(axis=1), 1e-300))
    return shapes * (np.sign((known * reference).sum(axis=1)) * scale)[:, None]


@dataclass
class ShapeState:
    """The fading sums of the amplitudes and of their number, as of ``time_s``."""

    sums: Array
    time_s: float | None = None

    @classmethod
    def start(cls, shapes: Sequence[ShapeLimits]) -> "ShapeState":
        return cls(np.zeros((2, sum(len(shape.channels) for shape in shapes))))


def shape_means(state: ShapeState, shapes: Sequence[ShapeLimits], table: Table) -> Floats:
    """The running mean of each mode's amplitude at each channel, side by side."""
    if not shapes:
        return np.empty((len(table), 0))
    columns = [
        aligned(
            table.matrix([shape_column(shape.mode, name) for name in shape.channels]),
            np.array(shape.amplitudes),
        )
        for shape in shapes
    ]
    return ewma_amplitudes(state, table.time_s, np.hstack(columns))


def ewma_amplitudes(state: ShapeState, time_s: Floats, amplitudes: Floats) -> Floats:
    """The EWMA over twelve hours, and at least twelve rows, so that one poor estimate is no change."""
    steps_s = np.clip(np.diff(time_s, prepend=state.time_s or time_s[0]), 0, HOUR_S)
    sums = np.stack([np.nan_to_num(amplitudes), np.isfinite(amplitudes)], axis=1)
    previous = state.sums
    for kept, row in zip(np.exp(-steps_s / _SPAN_S), sums, strict=True):
        row += kept * previous
        previous = row
    state.sums, state.time_s = previous.copy(), float(time_s[-1])
    return sums[:, 0] / np.where(sums[:, 1] > 1e-100, sums[:, 1], np.nan)


def changed_places(shapes: Sequence[ShapeLimits], means: Floats) -> list[str]:
    """The channels at which shapes have clearly changed, the clearest first."""
    evidence: dict[str, float] = {}
    for shape in shapes:
        now, means = means[: len(shape.channels)], means[len(shape.channels) :]
        before = np.array(shape.amplitudes)
        large = np.isfinite(now) & (np.abs(before) > 0.3 * np.abs(before).max())
        scale = np.median(now[large] / before[large]) if large.any() else np.nan
        for channel, z in zip(shape.channels, np.abs(now - scale * before) / shape.stds, strict=True):
            if z > _CLEAR:
                evidence[channel] = evidence.get(channel, 0) + z**2
    clearest = sorted(evidence, key=evidence.__getitem__, reverse=True)
    return [channel for channel in clearest[:3] if evidence[channel] > evidence[clearest[0]] / 4]

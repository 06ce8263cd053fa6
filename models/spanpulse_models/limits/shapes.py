"""The mode shapes of a baseline."""

from collections.abc import Sequence

import numpy as np

from spanpulse.bundle.limits import ShapeLimits
from spanpulse.columns import SHAPE, shape_column
from spanpulse.running import median
from spanpulse.table import Table
from spanpulse.verdict.detection import ShapeState, aligned, ewma_amplitudes

_FEWEST_ROWS = 20
_LEAST_STD = 0.005


def shape_limits(table: Table, modes: Sequence[str]) -> tuple[ShapeLimits, ...]:
    columns = [name for name in table.numbers if SHAPE in name]
    return tuple(filter(None, (_shape(table, mode, columns) for mode in modes)))


def _shape(table: Table, mode: str, columns: Sequence[str]) -> ShapeLimits | None:
    prefix = shape_column(mode, "")
    names = [
        name
        for name in columns
        if name.startswith(prefix) and np.isfinite(table.column(name)).sum() >= _FEWEST_ROWS
    ]
    if len(names) < 3:
        return None
    shapes = table.matrix(names)
    fullest = np.nan_to_num(shapes[np.isfinite(shapes).sum(axis=1).argmax()])
    amplitudes = median(aligned(shapes, fullest).T)
    if not np.abs(amplitudes).max() > 0:
        return None
    means = ewma_amplitudes(ShapeState(np.zeros((2, len(names)))), table.time_s, aligned(shapes, amplitudes))
    stds = np.nanquantile(np.abs(means - amplitudes), 0.95, axis=0) / 2
    return ShapeLimits(
        mode=mode,
        channels=tuple(name.removeprefix(prefix) for name in names),
        amplitudes=tuple(amplitudes),
        stds=tuple(np.maximum(stds, _LEAST_STD * np.abs(amplitudes).max())),
    )

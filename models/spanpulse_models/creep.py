"""Keeping a gauge's creep out of the weather models.

Over a year, a steady trend looks like a season. A model that learnt it so would hide it until the year's end,
and then show it all at once. So a clear trend is taken out before the fit, and stays in the residuals.
"""

from dataclasses import replace

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.times import YEAR_S
from spanpulse_models.baseline import Baseline
from spanpulse_models.limits.noise import winsorised

_SHORTEST_S = 0.75 * YEAR_S
"""A shorter baseline cannot tell a trend from the seasons."""
_CLEAR = 4.0
"""A trend is clear if it adds up to this many times the scatter that is left about it."""


def without_creep(baseline: Baseline) -> Baseline:
    """A frequency's ageing is too slow to matter here, and frost would pass for it."""
    table, history = baseline.table, baseline.history
    if np.ptp(table.time_s) < _SHORTEST_S:
        return baseline
    middle_s = table.time_s[[0, -1]].mean()
    years, angle = (table.time_s - middle_s) / YEAR_S, 2 * np.pi * table.time_s / YEAR_S
    drivers = table.matrix(baseline.drivers)
    drivers = np.nan_to_num(drivers - np.nanmean(drivers, axis=0))
    design = np.column_stack([years, np.ones(len(years)), np.sin(angle), np.cos(angle), drivers])
    rates = {
        name: _clear_rate(design, table.column(name))
        for name in baseline.targets
        if not table.channels[name].is_frequency
    }
    all_years = (history.time_s - middle_s) / YEAR_S
    levelled = {name: history.column(name) - rate * all_years for name, rate in rates.items() if rate}
    return replace(baseline, history=history.with_numbers(levelled))


def _clear_rate(design: Floats, values: Floats) -> float:
    """The coefficient of the design's first column, or 0 if it is not clear."""
    known = np.isfinite(values)
    design, values = design[known], winsorised(values[known])
    freedom = len(values) - design.shape[1]
    if freedom < 4 or np.ptp(design[:, 0]) * YEAR_S < _SHORTEST_S:
        return 0.0
    coefficients = np.linalg.lstsq(design, values)[0]
    scatter = np.linalg.norm(values - design @ coefficients) / np.sqrt(freedom)
    return float(coefficients[0]) if abs(coefficients[0]) * np.ptp(design[:, 0]) > _CLEAR * scatter else 0.0

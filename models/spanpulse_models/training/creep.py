"""Keeping creep and ageing out of the weather models.

Over a year, a steady trend looks like a season. A model that learnt it so would hide it until the year's end,
and then show it all at once. So a clear trend is taken out before the fit, and stays in the residuals.
"""

from dataclasses import replace

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.running import missing
from spanpulse.times import YEAR_S
from spanpulse.verdict.detection import after_cold
from spanpulse_models.limits import winsorised
from spanpulse_models.training.baseline import Baseline

_SHORTEST_S = 0.75 * YEAR_S
"""A shorter baseline cannot tell a trend from the seasons."""
_CLEAR = 4.0
"""A trend is clear if it adds up to this many times the scatter that is left in means over blocks of rows."""
_BLOCKS = 36


def without_creep(baseline: Baseline) -> Baseline:
    """A frequency's trend is measured without frost, which would pass for one."""
    table, history = baseline.table, baseline.history
    if np.ptp(table.time_s) < _SHORTEST_S:
        return baseline
    middle_s = table.time_s[[0, -1]].mean()
    years, angle = (table.time_s - middle_s) / YEAR_S, 2 * np.pi * table.time_s / YEAR_S
    drivers = table.matrix(baseline.drivers)
    drivers = np.nan_to_num(drivers - np.nanmean(drivers, axis=0))
    design = np.column_stack([years, np.ones(len(years)), np.sin(angle), np.cos(angle), drivers])
    thermometers = [name for name in baseline.drivers if table.channels[name].in_degrees]
    icy = after_cold(missing(1), table.time_s, table.matrix(thermometers))[0]
    rates = {
        name: _clear_rate(
            design, np.where(icy & table.channels[name].may_be_frequency, np.nan, table.column(name))
        )
        for name in baseline.targets
    }
    all_years = (history.time_s - middle_s) / YEAR_S
    levelled = {name: history.column(name) - rate * all_years for name, rate in rates.items() if rate}
    return replace(baseline, history=history.with_numbers(levelled))


def _clear_rate(design: Floats, values: Floats) -> float:
    """The coefficient of the design's first column, or 0 if it is not clear."""
    known = np.isfinite(values)
    blocks = min(int(known.sum()), _BLOCKS)
    freedom = blocks - design.shape[1]
    if freedom < 4 or np.ptp(design[known, 0]) * YEAR_S < _SHORTEST_S:
        return 0.0
    rows = np.column_stack([design[known], winsorised(values[known])])
    means = np.array([block.mean(axis=0) for block in np.array_split(rows, blocks)])
    design, values = means[:, :-1], means[:, -1]
    coefficients = np.linalg.lstsq(design, values)[0]
    scatter = np.linalg.norm(values - design @ coefficients) / np.sqrt(freedom)
    std = scatter * np.sqrt(np.linalg.pinv(design.T @ design)[0, 0])
    is_clear = abs(coefficients[0]) > _CLEAR * max(scatter / np.ptp(design[:, 0]), std)
    return float(coefficients[0]) if is_clear else 0.0

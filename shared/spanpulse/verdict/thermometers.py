"""Whether a change is only the model's answer to a thermometer that has gained an offset."""

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import ENVIRONMENT, Bundle
from spanpulse.table import Table
from spanpulse.verdict.ranking import VISIBLE

_MATCH = (0.5, 1.5)  # of the offset to the jump, which holds the weather of one step too
_MODEL_ERROR = 0.25


def offset_effect(
    bundle: Bundle, table: Table, past: Table, name: str, since_s: float, offset: float, now_s: float
) -> Floats:
    """By target: what an offset in a thermometer's readings since then has added to the residual by now."""
    read = Table.concatenate([past.rows(past.time_s < table.time_s[0]), table.rows(table.time_s <= now_s)])
    mended = read.with_numbers({name: read.column_or_nan(name) - offset * (read.time_s >= since_s)})
    true, false = (
        bundle.predict(one.rows(slice(-1, None)), one.rows(slice(-1))).views[ENVIRONMENT].expected[0]
        for one in (mended, read)
    )
    return true - false


def explains(effect: Floats, change: Floats, std: Floats, leader: int) -> bool:
    """One offset, about the size of the jump, must give most of the leader's change, and leave none over.

    The arrays are by target. ``change`` is NaN for one that has had no value since the jump.
    """
    weight = np.where(np.isfinite(change), effect / std**2, 0)
    fitted = effect * np.clip(np.nansum(weight * change) / (np.nansum(weight * effect) or 1), *_MATCH)
    left = np.abs(change - fitted)
    unexplained = left > VISIBLE * std + _MODEL_ERROR * np.abs(fitted)
    return bool(left[leader] < abs(change[leader]) / 2 and not unexplained.any())

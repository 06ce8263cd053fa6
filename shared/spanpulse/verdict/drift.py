"""The slow drift of each target, which is reported as a trend for as long as it is no incident."""

from dataclasses import dataclass

import numpy as np

from spanpulse.columns import RESIDUAL, SPREAD, STATE
from spanpulse.table import Table
from spanpulse.times import DAY_S, YEAR_S
from spanpulse.verdict.charts import MEMORIES_S
from spanpulse.verdict.limits import Limits, StreamLimits
from spanpulse.verdict.types import State

_BLOCK_S = 15 * DAY_S
_FEWEST_BLOCKS = 6


@dataclass(frozen=True)
class Drift:
    """In the target's unit. ``total`` is how far the last month lies from the approved reference."""

    target: str
    per_year: float
    per_year_std: float
    total: float


def drifts(judged: Table, limits: Limits) -> list[Drift]:
    """From an assessment's table, for each target that it covers for three months or more."""
    main = [stream for stream in limits.streams if stream.view == limits.streams[0].view]
    return [drift for stream in main if (drift := _drift(judged, stream))]


def _drift(judged: Table, stream: StreamLimits) -> Drift | None:
    """Generalised least squares on fortnightly medians, with the baseline's wander as their noise.

    Rows in alarm count in the total only, since a step is no trend. So does any fortnight that has some: its
    rows before the alarm may already show the step.
    """
    residuals = judged.column_or_nan(stream.target + RESIDUAL)
    fortnight = judged.time_s // _BLOCK_S
    known = np.isfinite(residuals) & ~np.isin(fortnight, fortnight[judged.text(STATE) == State.ALARM])
    starts = np.flatnonzero(np.diff(fortnight[known])) + 1
    if len(starts) < _FEWEST_BLOCKS:
        return None
    columns = [judged.time_s, *(judged.column_or_nan(stream.target + part) for part in (RESIDUAL, SPREAD))]
    blocks = np.split(np.column_stack(columns)[known], starts)
    time_s, level, spread = np.transpose([np.median(block, axis=0) for block in blocks])
    wander = np.square(stream.wander) / (1 + _BLOCK_S / (2 * MEMORIES_S))
    unusual = np.maximum(spread**2 - stream.white**2 - np.square(stream.wander).sum(), 0)
    own = unusual + 1.6 * stream.white**2 / np.array([len(block) for block in blocks])
    covariance = np.exp(-np.abs(time_s - time_s[:, None])[..., None] / MEMORIES_S) @ wander + np.diag(own)
    design = np.column_stack([(time_s - time_s.mean()) / YEAR_S, np.ones(len(time_s))])
    weighted = np.linalg.solve(covariance, design).T
    uncertainty = np.linalg.inv(weighted @ design)
    last_month = judged.time_s >= judged.time_s[np.isfinite(residuals)][-1] - 2 * _BLOCK_S
    total = np.nanmedian(residuals[last_month]) - stream.anchor
    rate = (uncertainty @ weighted @ level)[0]
    return Drift(stream.target, float(rate), float(np.sqrt(uncertainty[0, 0])), float(total))

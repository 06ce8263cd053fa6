"""Each rule flags the rows of one target, given its residuals and what the baseline's were."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.times import DAY_S
from spanpulse_models.classic_detectors.change_point import find_change

_LOF_NEIGHBOURS, _LOF_LIMIT = 20, -0.8
_CONTAMINATION = 0.05
_MONTHLY_LIMIT = 1.0


@dataclass(frozen=True)
class TargetResiduals:
    """One target's residuals, with none missing. ``measured_std`` is the target's own, in the baseline."""

    time_s: Floats
    residuals: Floats
    baseline: Mask
    measured_std: float

    @cached_property
    def scores(self) -> Floats:
        healthy = self.residuals[self.baseline]
        return (self.residuals - healthy.mean()) / healthy.std()


def three_sigma(series: TargetResiduals) -> Mask:
    """Chillon's control chart: three standard deviations of the baseline's residuals, about zero."""
    return np.abs(series.residuals) > 3 * series.residuals[series.baseline].std()


def z_score(series: TargetResiduals) -> Mask:
    """Exedra's: the same limits about the baseline's mean."""
    return np.abs(series.scores) > 3


def isolation_forest(series: TargetResiduals) -> Mask:
    from sklearn.ensemble import IsolationForest

    forest = IsolationForest(n_estimators=100, contamination=_CONTAMINATION, random_state=0)
    return forest.fit(series.scores[series.baseline, None]).predict(series.scores[:, None]) < 0


def local_outlier_factor(series: TargetResiduals) -> Mask:
    from sklearn.neighbors import LocalOutlierFactor

    healthy = np.unique(series.scores[series.baseline])[:, None]
    factor = LocalOutlierFactor(max(1, min(_LOF_NEIGHBOURS, len(healthy) // 2)), novelty=True)
    return factor.fit(healthy).decision_function(series.scores[:, None]) < _LOF_LIMIT


def monthly_errors(series: TargetResiduals) -> tuple[np.ndarray, Floats]:
    """Candia's: each calendar month, and its mean absolute residual in standard deviations of the target."""
    months, month = np.unique(_months(series), return_inverse=True)
    return months, np.bincount(month, np.abs(series.residuals)) / np.bincount(month) / series.measured_std


def monthly(series: TargetResiduals) -> Mask:
    months, errors = monthly_errors(series)
    return np.isin(_months(series), months[errors > _MONTHLY_LIMIT])


def change_points(series: TargetResiduals) -> Mask:
    """Offline: every row from the first change in the daily means that Schwarz's criterion accepts."""
    days, day = np.unique(series.time_s // DAY_S, return_inverse=True)
    means = np.bincount(day, series.residuals) / np.bincount(day)
    healthy = np.bincount(day, series.baseline) > 0
    weights = np.full(len(days), 1 / (means[healthy].var() or series.residuals.var()))
    first_s, end = np.inf, len(days)
    while end > 2:
        point = find_change(days[:end] * DAY_S, means[:end], weights[:end])
        if point.gain < 3 * np.log(len(days)) or point.onset_s < days[healthy][-1] * DAY_S:
            break
        first_s, end = point.onset_s, int(np.searchsorted(days * DAY_S, point.onset_s))
    return series.time_s >= first_s


def _months(series: TargetResiduals) -> np.ndarray:
    return series.time_s.astype("datetime64[s]").astype("datetime64[M]")

"""What is left of each sensor once the weather that it shares with the others is taken out."""

import numpy as np
from scipy.fft import dct, idct

from spanpulse.arrays import Floats
from spanpulse_models.trends.noise import seasonal_cosines

_SLOW_COSINES = 8
_PENALTIES = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
_NO_SQUARES = 1e6
_DRIFT_PENALTY = 5
_DRIFT_ROUNDS = 3  # each sensor's penalty changes the others' own parts
_MOST_MISSING_WEIGHT = 0.5  # the share of a sensor's weights that may lie on missing neighbours
_LEAST_TOTAL_WEIGHT = 0.2  # a sensor whose weights add up to less hardly needs its neighbours
_FILLING_ROUNDS = 8
_FILLING_RIDGE = 0.02  # of the standardised variance; it keeps alike sensors' covariance invertible


def own_parts(time_s: Floats, means: Floats) -> Floats:
    """Each column of times × sensors, less its ridge regression on the other columns and their squares.

    The weights are fitted to the quick changes alone, so they can neither seek a trend nor make one. A value
    is missing where the sensor is, or most of the neighbours that predict it.
    """
    missing = np.isnan(means)
    filled = _filled(means)
    cosines = dct(np.hstack([filled, filled**2]), axis=0, norm="ortho")
    slow = _slow(means)
    cosines /= np.linalg.norm(cosines[slow:], axis=0) + 1e-12
    for_drift = np.tile(_drift_penalties(time_s, cosines, slow), 2)
    fits = [
        _left_out(cosines, slow, np.repeat([penalty, squares], means.shape[1]) + for_drift)
        for penalty in _PENALTIES
        for squares in (penalty, _NO_SQUARES)
    ]
    residuals, all_weights = (np.array(part) for part in zip(*fits, strict=True))
    best, sensors = np.argmin((residuals[:, slow:] ** 2).sum(axis=1), axis=0), np.arange(means.shape[1])
    weights = all_weights[best, :, sensors].T
    unaided = missing @ weights > _MOST_MISSING_WEIGHT * np.maximum(weights.sum(axis=0), _LEAST_TOTAL_WEIGHT)
    return np.where(missing | unaided, np.nan, idct(residuals[best, :, sensors].T, axis=0, norm="ortho"))


def without_temperature(means: Floats, thermometers: Floats) -> Floats:
    """Each column of times × sensors, less what follows the median thermometer, if there is one.

    Neighbours take out a drift that they all share, as when every mode of a structure falls. This does not.
    """
    if not thermometers.shape[1]:
        return means
    temperature = np.ma.median(np.ma.masked_invalid(thermometers), axis=1).filled(np.nan)
    parts, slow = np.full(means.shape, np.nan), _slow(means)
    for sensor, series in enumerate(means.T):
        rows = np.isfinite(series + temperature)
        if rows.sum() > 2 * slow:
            level = temperature[rows]
            terms = np.column_stack([level, level**2, level**3, np.gradient(level)])
            weights = np.linalg.lstsq(dct(terms, axis=0)[slow:], dct(series[rows])[slow:])[0]
            parts[rows, sensor] = series[rows] - terms @ weights
    return parts


def _slow(means: Floats) -> int:
    return min(_SLOW_COSINES, len(means) // 4)


def _drift_penalties(time_s: Floats, cosines: Floats, slow: int) -> Floats:
    """A ridge penalty for each sensor: how much more it moves slowly on its own than the usual one does.

    By its quick changes alone, a sensor that wanders or drifts looks the best of neighbours, and would lend
    its movement to all the others.
    """
    seasons = seasonal_cosines(time_s, len(time_s) - 1)
    for_drift = np.zeros(cosines.shape[1] // 2)
    for _ in range(_DRIFT_ROUNDS):
        penalties = np.r_[_PENALTIES[1] + for_drift, np.full(len(for_drift), _NO_SQUARES)]
        own = _left_out(cosines, slow, penalties)[0][1:]
        movement = ((own - seasons @ (seasons.T @ own))[: slow - 1] ** 2).sum(axis=0)
        for_drift = _DRIFT_PENALTY * np.maximum(movement - np.median(movement), 0)
    return for_drift


def _left_out(cosines: Floats, slow: int, penalties: Floats) -> tuple[Floats, Floats]:
    """Residuals of every sensor from one inverse, and the size of its weights on the others.

    Quick cosines get leave-one-out residuals, so that they are no smaller by overfitting than the slow ones.
    """
    count = cosines.shape[1] // 2
    inverse = np.linalg.inv(cosines[slow:].T @ cosines[slow:] + np.diag(penalties))
    own = np.arange(count)[:, None] + [0, count]
    block = np.linalg.inv(inverse[own[:, :, None], own[:, None, :]])
    solved = cosines @ inverse
    both = np.einsum("ksi,sij->ksj", solved[:, own], block, optimize=True)
    leverage = (solved * cosines).sum(axis=1)[:, None] - (both * solved[:, own]).sum(axis=2)
    leverage[:slow] = 0
    weights = np.abs(np.einsum("nsi,si->ns", inverse[:count, own], block[:, :, 0]))
    np.fill_diagonal(weights, 0)
    return both[:, :, 0] / np.maximum(1 - leverage, 1e-9), weights


def _filled(means: Floats) -> Floats:
    """Gaps filled with what the other sensors imply, by a few rounds of expectation and maximisation."""
    missing = np.isnan(means)
    filled = np.nan_to_num(means)
    rows = np.flatnonzero(missing.any(axis=1))
    for _ in range(_FILLING_ROUNDS if len(rows) else 0):
        filled -= filled.mean(axis=0)
        precision = np.linalg.inv(filled.T @ filled / len(filled) + _FILLING_RIDGE * np.eye(means.shape[1]))
        for row in rows:
            gap = missing[row]
            filled[row, gap] -= np.linalg.solve(precision[np.ix_(gap, gap)], precision[gap] @ filled[row])
    return filled

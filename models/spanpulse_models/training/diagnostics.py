"""What a training report shows: how models extrapolate, and what their held-out residuals look like."""

from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.features import Feature, Kind
from spanpulse.times import DAY_S, HOUR_S
from spanpulse_models.fitting.problem import Model, Problem

BEYOND_C = 15.0

_POINTS = 80
_LAGS_S = HOUR_S * 2.0 ** np.arange(-3, 12)
_FEWEST_PAIRS = 30


@dataclass(frozen=True)
class DriverResponse:
    """Points × targets of what a model expects after a long time at each ``level`` of a driver."""

    driver: str
    level: Floats
    expected: Floats


def response(problem: Problem, model: Model) -> DriverResponse:
    """To 15 °C past the trained range (for other drivers, by half of it), averaged over the clock."""
    driver = problem.thermometer or problem.leading[0]
    (column,) = problem.columns(Kind.VALUE, channels=[driver])
    seen, warming = problem.x[:, column], problem.warming()
    beyond = BEYOND_C * warming[column] if problem.thermometer else np.ptp(seen) / 2
    levels = np.linspace(seen.min() - beyond, seen.max() + beyond, _POINTS)
    own = np.isin(np.arange(len(warming)), problem.columns(Kind.VALUE, Kind.MEAN, channels=[driver]))
    x = levels[:, None] * (warming / warming[column] if problem.thermometer else own)
    for frozen in problem.columns(Kind.FROZEN_SHARE, channels=[driver]):
        x[:, frozen] = problem.x[:, frozen].max() * (levels < problem.thermometers[driver].freezing)
    clock = _is_clock(problem.features)
    moments = problem.x[np.linspace(0, len(problem.x) - 1, 24).astype(int)]
    expected = np.mean([model(np.where(clock, moment, x))[0] for moment in moments], axis=0)
    return DriverResponse(driver, problem.x_scaling.undo(x)[:, column], problem.y_scaling.undo(expected))


def _is_clock(features: tuple[Feature, ...]) -> Mask:
    return np.array([not feature.channel for feature in features])


def autocorrelation(time_s: Floats, scaled: Floats) -> tuple[Floats, Floats]:
    """Lags in days, and the correlation of residuals that far apart, for the lags that the rows have."""
    time_s, scaled = time_s[~np.isnan(scaled)], np.clip(scaled[~np.isnan(scaled)], -4, 4)
    found = []
    for lag_s in _LAGS_S[np.ptp(time_s) / 3 > _LAGS_S]:
        later = np.minimum(np.searchsorted(time_s, time_s + 0.99 * lag_s), len(time_s) - 1)
        pairs = np.abs(time_s[later] - time_s - lag_s) < 0.4 * lag_s
        if pairs.sum() >= _FEWEST_PAIRS:
            found.append((lag_s / DAY_S, np.mean(scaled[pairs] * scaled[later[pairs]]) / np.mean(scaled**2)))
    lags, correlations = np.reshape(found, (-1, 2)).T
    return lags, correlations

import numpy as np
import pytest

from spanpulse.times import DAY_S, HOUR_S
from spanpulse_models.fitting import regression
from spanpulse_models.fitting.folds import Folds
from spanpulse_models.fitting.regression import FREE, regress


def test_each_fit_is_generalised_least_squares_with_nested_random_effects(monkeypatch):
    rng, time_s = np.random.default_rng(0), 3 * HOUR_S * np.arange(240)
    terms = np.column_stack([np.ones(240), rng.normal(size=(240, 2)).cumsum(axis=0) / 5])
    y = np.where(np.arange(240) % 7 == 3, np.nan, terms @ [1, -2, 0.5] + rng.uniform(-0.3, 0.3, 240))
    noise, wanders = 0.03, {DAY_S: 0.02, 4 * DAY_S: 0.05, 16 * DAY_S: 0.04}
    monkeypatch.setattr(regression._Stretches, "variances", lambda *_: (noise, list(wanders.values())))
    monkeypatch.setattr(regression, "robust_weights", lambda residuals, _: np.ones(len(residuals)))
    folds = Folds.of(time_s)
    posterior = regress(terms, y, np.full(3, FREE), time_s, folds, list(wanders))

    covariance = noise * np.eye(240)
    for length_s, variance in wanders.items():
        covariance += variance * np.equal.outer(time_s // length_s, time_s // length_s)
    for rows, found, root in zip(
        folds.training & ~np.isnan(y), posterior.coefficients, posterior.roots, strict=True
    ):
        weighted = np.linalg.solve(covariance[np.ix_(rows, rows)], terms[rows]).T
        precision = weighted @ terms[rows] + np.eye(3) / 1e3
        assert found == pytest.approx(np.linalg.solve(precision, weighted @ y[rows]))
        product = root @ root.T @ precision
        assert product / product[0, 0] == pytest.approx(np.eye(3), abs=1e-6)


@pytest.mark.parametrize("wander_s", [(), regression.WANDER_S])
def test_a_noiseless_target_with_two_copies_of_its_driver_is_fitted_exactly(wander_s):
    time_s = 60.0 * np.arange(40_000)
    driver = np.sin(time_s / DAY_S)
    terms = np.column_stack([np.ones(len(time_s)), driver, driver])
    posterior = regress(terms, 0.3 + driver, np.array([FREE, 0, 0]), time_s, Folds.of(time_s), wander_s)
    assert np.abs(terms @ posterior.coefficients[-1] - 0.3 - driver).max() < 1e-6

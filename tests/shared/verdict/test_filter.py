"""The block filter and its likelihood ratios against the textbook, and the running statistics."""

import numpy as np
import pytest

from spanpulse.bundle.limits import ANCHOR, FADING, LEVEL, SLOPE, WANDERS
from spanpulse.running import held, last_values, median, missing, streak
from spanpulse.verdict.detection.kalman import Dynamics, Estimate, Filtered, Measurements

STATES, ROWS = 11, 20


@pytest.fixture
def model():
    """Uneven rows with a long gap, a missing value, and a step from row 8 as the one hypothesis."""
    rng = np.random.default_rng(0)
    steps = rng.uniform(0.001, 0.01, ROWS)
    steps[12] = 0.5
    design = rng.normal(size=(1, ROWS, STATES))
    design[..., LEVEL] = design[..., WANDERS] = 1
    design[..., SLOPE] = design[..., ANCHOR] = 0
    values = rng.normal(size=(1, ROWS))
    values[0, 5] = np.nan
    root = rng.normal(size=(STATES, STATES))
    prior = Estimate(rng.normal(size=(1, STATES)), (root @ root.T)[None], np.zeros((1, STATES, 1)))
    dynamics = Dynamics(np.array([0.001, 0.01, 0.1, 0.002, 0.3]), rng.uniform(0.5, 2, (1, STATES)))
    signatures = (np.arange(ROWS) >= 8)[None, :, None] * 1.0
    return (
        prior,
        dynamics,
        Measurements(steps, values, design, np.full((1, ROWS), 0.3), signatures, np.array([1e3])),
    )


def textbook(prior, dynamics, rows, values):
    """One row at a time. Returns the last mean and covariance, and minus twice the log likelihood."""
    mean, covariance, variances, deviance = prior.mean[0], prior.covariance[0], dynamics.variances[0], 0
    for step, value, loading, noise in zip(rows.steps, values, rows.design[0], rows.noise[0], strict=True):
        kept, growth = np.ones(STATES), np.full(STATES, step)
        kept[FADING] = np.exp(-step / dynamics.memories)
        growth[FADING] = 1 - kept[FADING] ** 2
        transition, added = np.diag(kept), np.diag(variances * growth)
        transition[LEVEL, SLOPE] = step
        added[:2, :2] += variances[SLOPE] * np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, 0]])
        mean, covariance = transition @ mean, transition @ covariance @ transition.T + added
        if np.isfinite(value):
            error = value - loading @ mean
            variance = max(loading @ covariance @ loading + noise, (error / rows.clips[0]) ** 2)
            gain = covariance @ loading / variance
            mean, covariance = mean + gain * error, covariance - np.outer(gain, gain) * variance
            deviance += error**2 / variance
    return mean, covariance, deviance


@pytest.mark.parametrize("clip", [1e3, 0.5])
def test_a_block_equals_the_filter_row_by_row(model, clip):
    prior, dynamics, rows = model
    rows.clips[0] = clip
    mean, covariance, _ = textbook(prior, dynamics, rows, rows.values[0])
    filtered = Filtered(prior, dynamics, rows)
    np.testing.assert_allclose(filtered.estimate(ROWS).mean[0], mean, atol=1e-7)
    np.testing.assert_allclose(filtered.estimate(ROWS).covariance[0], covariance, atol=1e-7)
    assert filtered.means()[0, -1, LEVEL] == pytest.approx(mean[LEVEL])


def test_a_hypothesis_has_the_size_and_the_ratio_of_greatest_likelihood(model):
    prior, dynamics, rows = model
    filtered = Filtered(prior, dynamics, rows)
    weighted = filtered.signatures[0, :, 0] * filtered.weights[0]
    total, information = weighted @ filtered.innovations[0], weighted @ filtered.signatures[0, :, 0]

    def deviance(size):
        return textbook(prior, dynamics, rows, rows.values[0] - size * rows.signatures[0, :, 0])[2]

    best = total / information
    assert deviance(0) - deviance(best) == pytest.approx(total**2 / information)
    assert deviance(best - 0.1) == pytest.approx(deviance(best + 0.1))


def test_windows_skip_missing_values_and_go_on_from_earlier_ones():
    values = np.array([[1], [np.nan], [2], [3], [np.nan], [7]])
    first = last_values(missing(1, 3), values[:2])
    windows = np.concatenate([first, last_values(first[-1], values[2:])])
    assert windows[-2:, 0].tolist() == [[1, 2, 3], [2, 3, 7]]
    assert median(windows)[:, 0].tolist() == [1, 1, 1.5, 2, 2, 3]
    assert held(np.array([9.0]), values[1:])[:, 0].tolist() == [9, 2, 3, 3, 7]


def test_a_streak_waits_through_rows_that_neither_count_nor_end_it():
    counts, ends = np.array([[1, 0, 1, 0, 1]], bool).T, np.array([[0, 0, 0, 1, 0]], bool).T
    assert streak(np.array([2.0]), counts, ends)[:, 0].tolist() == [3, 3, 4, 0, 1]

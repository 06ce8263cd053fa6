import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from spanpulse.errors import InputError
from spanpulse.table import Table
from spanpulse.times import DAY_S
from spanpulse_models.environment.gp import MEAN_VARIANCE, fit_processes
from spanpulse_models.environment.kernels import Inputs
from spanpulse_models.training import train
from support.training import first_days, rms, small_bridge


class OnColumn(kernels.Kernel):
    """A fixed scikit-learn kernel that sees one input."""

    def __init__(self, kernel, column):
        self.kernel, self.column = kernel, column

    def __call__(self, x, y=None, eval_gradient=False):
        return self.kernel(x[:, [self.column]], None if y is None else y[:, [self.column]])

    def diag(self, x):
        return self.kernel.diag(x[:, [self.column]])

    def is_stationary(self):
        return False


def exact_kernel(name, variances, lengths, periodic_length):
    def daily(length):
        return OnColumn(kernels.ExpSineSquared(length, 1.0), 0)

    line, smooth = OnColumn(kernels.DotProduct(0), 1), OnColumn(kernels.RBF(lengths.get("length", 1)), 1)
    terms = {
        "linear-plus-periodic": [line, daily(periodic_length)],
        "linear-times-periodic": [line * daily(periodic_length)],
        "periodic": [daily(periodic_length)],
        "squared-exponential": [smooth],
        "matern32": [OnColumn(kernels.Matern(lengths.get("length", 1), nu=1.5), 1)],
        "se-plus-periodic": [smooth, daily(periodic_length)],
        "se-times-periodic": [smooth * daily(lengths.get("periodic_length"))],
        "quasi-periodic": [
            OnColumn(kernels.RBF(lengths.get("length", 1)), 0) * daily(lengths.get("periodic_length"))
        ],
    }[name]
    return sum((float(v) * term for v, term in zip(variances, terms, strict=True)), start=MEAN_VARIANCE)


def case(name):
    rng = np.random.default_rng(0)
    x = np.column_stack([19_800 + np.sort(rng.uniform(0, 6, 90)), rng.normal(size=90)])
    y = np.tanh(x[:, 1]) + 0.4 * np.exp(np.sin(2 * np.pi * x[:, 0])) + rng.normal(0, 0.15, 90)
    (mixture,) = fit_processes(name, Inputs(x, 0, [1]), y[:, None], np.ones((1, 90), bool))
    return x, y, mixture.parts[0][0]


def exact(name, process, x, y, nudge=1.0):
    (fitted,) = process.fitted
    noise, length, *variances = np.array([fitted.noise, fitted.periodic_length, *fitted.variances]) * nudge
    kernel = exact_kernel(name, variances, process.kernel.terms[0].lengths, length)
    return GaussianProcessRegressor(kernel + kernels.WhiteKernel(noise), optimizer=None).fit(x, y)


@pytest.mark.parametrize(
    "name",
    [
        "linear-plus-periodic",
        "linear-times-periodic",
        "periodic",
        "squared-exponential",
        "matern32",
        "se-plus-periodic",
        "se-times-periodic",
        "quasi-periodic",
    ],
)
def test_mean_and_variance_are_those_of_the_exact_process(name):
    x, y, process = case(name)
    new = np.column_stack([19_805 + np.linspace(0, 3, 40), np.linspace(-3, 3, 40)])
    mean, std = exact(name, process, x, y).predict(new, return_std=True)
    expected, variance = process(new)
    np.testing.assert_allclose(expected[:, 0], mean, atol=2e-3)
    np.testing.assert_allclose(np.sqrt(variance[:, 0] * process.fitted[0].noise), std, rtol=2e-3)


@pytest.mark.parametrize("name", ["linear-plus-periodic", "se-plus-periodic"])
def test_the_hyperparameters_maximise_the_exact_likelihood(name):
    x, y, process = case(name)
    best = exact(name, process, x, y).log_marginal_likelihood_value_
    assert best == pytest.approx(-process.fitted[0].objective - 45 * np.log(2 * np.pi), abs=1e-3)
    for nudge in 1 + 0.1 * np.vstack([np.eye(4), -np.eye(4)]):
        assert exact(name, process, x, y, nudge).log_marginal_likelihood_value_ < best


def test_an_unknown_kernel_lists_the_known():
    with pytest.raises(InputError, match="matern32"):
        case("matern")


def test_by_default_it_predicts_a_year_with_frost_nearly_to_the_noise():
    """The paper's kernel is straight in the temperature. It misses by 4 % in frost, and 0.6 % out of it."""
    bridge = small_bridge(seed=9)
    table = bridge.history(days=730, step_s=7200)
    expected = train(table, first_days(table, 365), model="gp").bundle.predict(table).main.expected
    errors = expected / bridge.frequencies(table.time_s) - 1
    later, frosty = np.arange(len(table)) > len(table) / 2, bridge.climate.frost(9, table.time_s) > 0.01
    assert (rms(errors[later & frosty]) < 0.007).all()
    assert (rms(errors[later & ~frosty]) < 0.0025).all()


def test_it_learns_a_daily_cycle_that_is_neither_a_sine_nor_the_temperatures():
    rng, day = np.random.default_rng(0), np.arange(24 * 20) / 24
    air, rush_hour = 15 + 4 * np.sin(day), np.exp(4 * (np.cos(2 * np.pi * day) - 1))
    truth = 4 - 0.004 * air - 0.03 * rush_hour
    table = Table(1.7e9 + DAY_S * day, {"f1": truth + rng.normal(0, 0.002, len(day)), "temperature": air})
    expected = train(table, first_days(table, 15), model="gp").bundle.predict(table).main.expected
    assert rms((expected[:, 0] - truth)[day > 15]) < 0.001

"""Take its own idea out of each of the papers' models, and see that the test of that idea then fails.

python benchmarks/model_ablations.py [MODEL ...]
"""

import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from spanpulse.terminal import print_table
from spanpulse_models.coherence import autoencoder, cointegration, lagged_mlp, networks
from spanpulse_models.environment import ann, gp, kernels, pinn
from spanpulse_models.fitting.layers import forward

TESTS = Path(__file__).parents[1] / "tests" / "models"
JOHANSEN = cointegration.johansen


def nothing(*arguments, **options):
    return None


def penalties(monotonicity, slope):
    """The same candidates under the same names, with each penalty multiplied."""
    fit = pinn.fit_pinn

    def scaled(problem, penalties):
        return fit(problem, pinn.Penalties(monotonicity * penalties[0], slope * penalties[1]))

    return patch.object(pinn, "fit_pinn", scaled)


def without_activation(layers, x, activation):
    return forward(layers, x, lambda units: units)


def best_line(x, y, rng):
    known = ~np.isnan(y)
    slope, intercept = np.polyfit(x[known, 0], y[known], 1)
    return [ann.Layer(np.array([[1e-3]]), np.zeros((1, 1))), ann.Layer([[1e3 * slope]], [[intercept]])]


def every_combination(series):
    return np.eye(series.shape[1]), JOHANSEN(series)[1]


def no_weather(problem):
    return cointegration.Fit([None] * (problem.folds.count + 1))


def no_cycle(harmonics, length):
    return np.where(harmonics == kernels.NOT_PERIODIC, 1.0, 1e-30)


# What is taken out, how, and words of the tests' names. Each of these tests must fail.
ABLATIONS = [
    ("gp: the terms for frost", patch.object(gp, "frost", lambda problem: []), "a_year_with_frost"),
    ("gp: the periodic kernel", patch.object(gp, "harmonic_weights", no_cycle), "neither_a_sine"),
    ("ann: the hidden layer", patch.object(ann, "_fit", best_line), "ann_follows"),
    ("pinn: both penalties", penalties(0, 0), "slope_of_concrete or wander_is_not"),
    ("pinn: monotonicity", penalties(0, 1), "wander_is_not"),
    ("pinn: the penalty on the slope", penalties(1, 0), "slope_of_concrete"),
    ("pinn: the law of concrete", patch.object(pinn, "CONCRETE_PER_C", np.nan), "slope_of_concrete"),
    (
        "pinn: the weaker penalties",
        patch.object(pinn, "PENALTIES", pinn.PENALTIES[:1]),
        "unlike_concrete or truly_turns",
    ),
    (
        "cointegration: Johansen's vectors",
        patch.object(cointegration, "johansen", every_combination),
        "goes_on",
    ),
    ("cointegration: the GP before it", patch.object(cointegration, "fit_gp", no_weather), "shared_walk"),
    ("lagged-mlp: the lags", patch.object(lagged_mlp, "_lags", lambda problem: [0]), "delayed_curve"),
    ("lagged-mlp: training", patch.object(networks, "descend", nothing), "delayed_curve"),
    ("leave-one-out: training", patch.object(networks, "descend", nothing), "its_curve and leave"),
    (
        "leave-one-out: the mask on its own channel",
        patch.object(
            networks, "allowed", lambda problem, columns: np.ones((len(problem.targets), len(columns)))
        ),
        "its_curve and leave",
    ),
    ("autoencoder: training", patch.object(autoencoder, "descend", nothing), "its_curve and autoencoder"),
    (
        "autoencoder: the narrow layer",
        patch.object(autoencoder, "_latent_size", lambda width: 16),
        "its_curve and autoencoder",
    ),
    (
        "autoencoder: the activations",
        patch.object(autoencoder, "forward", without_activation),
        "its_curve and autoencoder",
    ),
]


class Outcomes:
    """A pytest plugin that notes how each test ended: a crash would show nothing about the test."""

    def __init__(self):
        self.words = []

    def pytest_runtest_makereport(self, call):
        if call.when == "call":
            error = call.excinfo
            self.words.append(
                "passes" if not error else "fails" if error.type is AssertionError else "crashes"
            )


def outcomes(ablation, words):
    found = Outcomes()
    for name in [name for name in sys.modules if "test_pinn" in name]:
        del sys.modules[name]  # it keeps its fits
    with ablation:
        folders = [str(TESTS / "environment"), str(TESTS / "coherence")]
        pytest.main([*folders, "-k", words, "-p", "no:terminal"], plugins=[found])
    return ", ".join(found.words)


if __name__ == "__main__":
    wanted = [one for one in ABLATIONS if one[0].startswith(tuple(sys.argv[1:]) or "")]
    rows = [(what, words, outcomes(ablation, words)) for what, ablation, words in wanted]
    print_table(["Taken out", "Tests", "Outcome"], rows, "Each test must fail")
    sys.exit(any(set(outcome.split(", ")) != {"fails"} for *_, outcome in rows))

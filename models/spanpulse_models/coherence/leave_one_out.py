"""``leave-one-out`` (Candia): each sensor from the others and the drivers."""

from spanpulse.features import Feature, Kind
from spanpulse_models.coherence.networks import fit_networks
from spanpulse_models.coherence.peers import at_lag, current
from spanpulse_models.fitting.problem import Fit, ModelCandidate, Problem


def inputs(problem: Problem) -> list[list[Feature]]:
    drivers = [problem.features[column].channel for column in problem.columns(Kind.VALUE)]
    return [at_lag([*problem.targets, *drivers])]


def candidates(problem: Problem) -> list[ModelCandidate]:
    return [ModelCandidate("leave-one-out", fit_leave_one_out)]


def fit_leave_one_out(problem: Problem) -> Fit:
    """Two dense layers with ReLU, dropout, and a linear output, as in the paper."""
    return fit_networks(problem, current(problem), hidden=(16, 16), dropout=0.1)

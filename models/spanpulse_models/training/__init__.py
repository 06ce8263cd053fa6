"""From a table and a baseline to a bundle."""

from spanpulse_models.training.baseline import FEWEST_ROWS, choose_baseline
from spanpulse_models.training.comparison import Score
from spanpulse_models.training.diagnostics import autocorrelation
from spanpulse_models.training.options import TrainingOptions
from spanpulse_models.training.procedure import Training, train

__all__ = [
    "FEWEST_ROWS",
    "Score",
    "Training",
    "TrainingOptions",
    "autocorrelation",
    "choose_baseline",
    "train",
]

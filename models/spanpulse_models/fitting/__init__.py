"""What the models have in common: the problem that they are set, and ways of solving it."""

__all__ = [
    "descent",
    "folds",
    "gaussian",
    "layers",
    "linear_model",
    "problem",
    "regression",
    "robust",
    "selection",
]

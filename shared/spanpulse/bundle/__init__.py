"""A bundle: fitted models as ONNX graphs, with a manifest that says how to feed and to judge them."""

from spanpulse.bundle.bundle import Bundle
from spanpulse.bundle.manifest import Check, Distribution, Manifest, TargetGroup, View
from spanpulse.bundle.prediction import COHERENCE, ENVIRONMENT, Prediction, ViewPrediction, ViewPredictions

__all__ = [
    "COHERENCE",
    "ENVIRONMENT",
    "Bundle",
    "Check",
    "Distribution",
    "Manifest",
    "Prediction",
    "TargetGroup",
    "View",
    "ViewPrediction",
    "ViewPredictions",
    "completion",
    "limits",
    "priors",
]

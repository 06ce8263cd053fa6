"""The statistics of the verdict: a Kalman filter on the residuals, and tests for steps and ramps in it."""

from spanpulse.verdict.detection.detector import Detector
from spanpulse.verdict.detection.frost import after_cold, frost_thermometers
from spanpulse.verdict.detection.importance import Importance
from spanpulse.verdict.detection.regressors import Regressors, Rows
from spanpulse.verdict.detection.screening import ANY_TEMPERATURE, WINDOW
from spanpulse.verdict.detection.sensitivity import Sensitivity
from spanpulse.verdict.detection.shapes import ShapeState, aligned, ewma_amplitudes

__all__ = [
    "ANY_TEMPERATURE",
    "WINDOW",
    "Detector",
    "Importance",
    "Regressors",
    "Rows",
    "Sensitivity",
    "ShapeState",
    "after_cold",
    "aligned",
    "ewma_amplitudes",
    "frost_thermometers",
]

"""The papers' detectors, as evidence and for comparison. None of them raises an incident by itself."""

from spanpulse_models.classic_detectors.comparison import Detection, detect, target_series
from spanpulse_models.classic_detectors.rules import monthly_errors

__all__ = ["Detection", "detect", "monthly_errors", "target_series"]

"""Fitting the support springs of a finite-element model to identified frequencies."""

from spanpulse_models.calibration.analysis import calibrate
from spanpulse_models.calibration.model import FrameModel
from spanpulse_models.calibration.results import Calibration, SpringEstimate
from spanpulse_models.calibration.vibration import natural_frequencies

__all__ = ["Calibration", "FrameModel", "SpringEstimate", "calibrate", "natural_frequencies"]

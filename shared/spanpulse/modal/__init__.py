"""Automated operational modal analysis: from a record of ambient vibration to modes with error bars."""

from spanpulse.modal.identification import identify, identify_run
from spanpulse.modal.mode import Mode, WeakMode
from spanpulse.modal.results import Identification, Run
from spanpulse.modal.shapes import mac, mac_matrix, normalised, real_shape
from spanpulse.modal.stabilisation import Overview, Stability, overview

__all__ = [
    "Identification",
    "Mode",
    "Overview",
    "Run",
    "Stability",
    "WeakMode",
    "identify",
    "identify_run",
    "mac",
    "mac_matrix",
    "normalised",
    "overview",
    "real_shape",
    "summary",
]

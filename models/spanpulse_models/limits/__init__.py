"""The verdict's limits, from a baseline and its held-out residuals."""

from spanpulse_models.limits.channels import without_faults
from spanpulse_models.limits.fit import fit_limits
from spanpulse_models.limits.learning import anchored, detectable_steps, drift_limits, limits_of
from spanpulse_models.limits.noise import winsorised

__all__ = [
    "anchored",
    "detectable_steps",
    "drift_limits",
    "fit_limits",
    "limits_of",
    "winsorised",
    "without_faults",
]

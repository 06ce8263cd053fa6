"""The verdict's limits, from a baseline and its held-out residuals."""

from spanpulse_models.limits.channels import without_faults
from spanpulse_models.limits.fit import fit_limits
from spanpulse_models.limits.learning import anchored

__all__ = ["anchored", "fit_limits", "without_faults"]

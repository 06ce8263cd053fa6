"""What models predict from. The trainer, the gateway and the desk all compute it here.

A row's features depend only on that row and on earlier ones within a finite lookback.
"""

from spanpulse.features.computation import HOLD_STEPS, Features, compute_features, features_at, trusted
from spanpulse.features.definitions import Feature, InputChannel, Kind, Stored, lookback_s

__all__ = [
    "HOLD_STEPS",
    "Feature",
    "Features",
    "InputChannel",
    "Kind",
    "Stored",
    "compute_features",
    "features_at",
    "lookback_s",
    "trusted",
]

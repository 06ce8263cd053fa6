"""Giving the modes of each window their lasting names."""

from spanpulse.tracking.tracker import Tracker
from spanpulse.tracking.warm_start import WarmStart

__all__ = ["Tracker", "WarmStart"]

"""From sensors to finished windows: one time base, checked channels, and events."""

from spanpulse_edge.acquisition.acquisition import Acquisition
from spanpulse_edge.acquisition.assembly import Assembly
from spanpulse_edge.acquisition.checks import VibrationChecks
from spanpulse_edge.acquisition.sampler import Sampler
from spanpulse_edge.acquisition.types import Event, Window

__all__ = ["Acquisition", "Assembly", "Event", "Sampler", "VibrationChecks", "Window"]

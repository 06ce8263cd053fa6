"""The trial of settings that came by order: no sensor or analysis may fail that did not fail before."""

from collections.abc import Collection

from spanpulse_edge.acquisition import Acquisition
from spanpulse_edge.agent.observer import MODAL_ANALYSIS
from spanpulse_edge.problems import Problems

CHECK_EVERY_S = 20.0
"""Longer than any driver takes to start. A sensor that fails may keep all windows from coming."""


class SettingsTrial:
    """``failed_earlier`` names the sensors, and the analysis, that failed under the earlier settings too."""

    def __init__(self, acquisition: Acquisition, problems: Problems, failed_earlier: Collection[str]) -> None:
        self._acquisition, self._problems, self._failed_earlier = acquisition, problems, failed_earlier
        self._failed_last_call = False

    def fault(self) -> str:
        """Empty if all is well."""
        faults = failures(self._acquisition, self._problems)
        return " ".join(sentence for name, sentence in faults.items() if name not in self._failed_earlier)

    def lasting_fault(self) -> str:
        """A fault that was there at the last call too."""
        fault, failed_last_call = self.fault(), self._failed_last_call
        self._failed_last_call = bool(fault)
        return fault if failed_last_call else ""


def failures(acquisition: Acquisition, problems: Problems) -> dict[str, str]:
    """A sentence for each sensor that fails now, and for the analysis if it does."""
    sensors = acquisition.health().sensors
    found = {
        name: f"Sensor {name}: {one.problem.rstrip('.')}." for name, one in sensors.items() if one.problem
    }
    return found | ({MODAL_ANALYSIS: sentence} if (sentence := problems.about(MODAL_ANALYSIS)) else {})

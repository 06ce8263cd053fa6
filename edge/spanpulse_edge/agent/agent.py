"""The agent's life: it monitors, and starts again when new settings or a handover call for that."""

from __future__ import annotations

import logging
from collections.abc import Callable

from spanpulse.exchange.messages import JudgedObservation
from spanpulse.journal import sole_agent
from spanpulse.settings.site import Site
from spanpulse_edge.agent.monitoring import Monitoring, RunOptions
from spanpulse_edge.sensors.hardware import Hardware
from spanpulse_edge.updates import RemoteSettings, Updates

log = logging.getLogger(__name__)


class Agent:
    """It refuses a bad site file at its start. Later, no fault of disk, link, bundle or order ends it."""

    def __init__(self, site: Site, *, hardware: Hardware | None = None) -> None:
        self._site, self._hardware = site, hardware
        self._updates = Updates(site)
        self._monitoring: Monitoring | None = None
        self._stopped = False

    def run(
        self,
        windows: int | None = None,
        *,
        resend: bool = False,
        on_window: Callable[[JudgedObservation], object] = lambda judged: None,
    ) -> None:
        """Monitor until ``stop``, or for so many ``windows``: then recorded sensors do not wait."""
        with sole_agent(self._site):
            settings = RemoteSettings(self._site)
            while True:
                options = RunOptions(windows, resend, on_window, self._hardware)
                self._monitoring = monitoring = Monitoring(self._updates, settings, options)
                if self._stopped:
                    self.stop()
                if not _wants_restart(monitoring, settings) or self._stopped:
                    return
                windows = None if windows is None else windows - monitoring.windows_done
                resend = resend and not monitoring.windows_done  # The whole journal is queued by then

    def stop(self) -> None:
        """Finish the window in hand, and end. A signal handler may call this."""
        self._stopped = True
        if self._monitoring:
            self._monitoring.stop()


def _wants_restart(monitoring: Monitoring, settings: RemoteSettings) -> bool:
    """Monitor, and say whether to start again. Settings that are on trial are blamed for any failure."""
    try:
        monitoring.run()
    except Exception as error:
        if not settings.on_trial:
            raise
        log.debug("The trial of the settings failed.", exc_info=error)
        settings.undo(str(error) or repr(error))
        return True
    if monitoring.failed_trial:
        settings.undo(monitoring.failed_trial)
    settings.note_clean_stop()
    return monitoring.wants_restart

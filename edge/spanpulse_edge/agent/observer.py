"""From a window to an observation: its modes, under their lasting names, and the slow channels' means."""

from collections.abc import Sequence
from statistics import median
from typing import Any

from spanpulse.bundle.limits import Limits
from spanpulse.columns import DAMPING, SHAPE, is_mode_name
from spanpulse.errors import InputError
from spanpulse.exchange.messages import JudgedObservation
from spanpulse.journal import Journal
from spanpulse.observation import Observation
from spanpulse.settings.analysis import ModeSettings
from spanpulse.settings.site import Site
from spanpulse.shaking import level_columns, vibration_levels
from spanpulse.tracking import Tracker, WarmStart
from spanpulse_edge.acquisition import Window
from spanpulse_edge.problems import Problems
from spanpulse_edge.storage import JournalStore
from spanpulse_edge.updates import Updates

MODAL_ANALYSIS = "modal analysis"
_ROWS_TO_RELEARN_FROM = 200


class Observer:
    def __init__(self, site: Site, store: JournalStore, updates: Updates, problems: Problems) -> None:
        self._site, self._updates, self._problems = site, updates, problems
        self._untried = store.use(Journal.times) is None
        self._tracker: Tracker | None = None
        self._search = WarmStart(site.analysis.band_hz)
        self._recorded_modes: dict[str, ModeSettings] = {}
        if memory := store.recall("tracker"):
            self._tracker = Tracker(site.modes, memory)
        else:
            recent = store.use(lambda journal: journal.last(JudgedObservation, _ROWS_TO_RELEARN_FROM))
            self._recorded_modes = _modes_in_rows(recent)

    def memory(self) -> dict[str, Any] | None:
        return self._tracker.memory() if self._tracker else None

    def observe(self, window: Window, time_s: float) -> Observation:
        """If the modal analysis fails, the window still has its means, levels and faults.

        Only if a site's very first window is sound and cannot be analysed are the settings refused.
        """
        levels = level_columns(vibration_levels(window.usable)) if window.usable else {}
        return Observation(time_s, {**self._modes(window), **window.means, **levels}, window.faults)

    def _modes(self, window: Window) -> dict[str, float]:
        if window.usable is None:
            return {}
        is_trial, self._untried = self._untried and not window.faults and not window.missing, False
        try:
            found = self._search.identify(
                window.usable, self._tracker.frequencies_hz if self._tracker else ()
            )
            self._tracker = self._tracker or self._first_tracker()
            values = self._tracker.track(found.modes, window.usable.channels, found.weak_modes)
        except Exception as error:
            if is_trial and isinstance(error, InputError):
                raise InputError(
                    f"{self._site.path}: [analysis] does not suit the sensors. {error}"
                ) from error
            unexpected = None if isinstance(error, InputError) else error
            self._problems.report(MODAL_ANALYSIS, f"No modes could be identified. {error}", unexpected)
            return {}
        self._problems.clear(MODAL_ANALYSIS)
        return values

    def _first_tracker(self) -> Tracker:
        """After a rescue, or on a gateway that replaces another, names must go on meaning the same.

        It is made only now, since the site's bundle may have come during the first window.
        """
        bundle, listed = self._updates.active().bundle, self._site.modes
        limits = bundle.manifest.limits if bundle else None
        named = _modes_in_baseline(limits) if limits and not listed else {}
        named |= self._recorded_modes
        memory = Tracker(list(named.values())).memory()
        return Tracker([named.get(mode.name, mode) for mode in listed], memory)


def _modes_in_baseline(limits: Limits) -> dict[str, ModeSettings]:
    shapes = {one.mode: dict(zip(one.channels, one.amplitudes, strict=True)) for one in limits.shapes}
    return {
        name: ModeSettings(name=name, frequency_hz=target.frequency, shape=shapes.get(name, {}))
        for name, target in limits.targets.items()
        if is_mode_name(name) and target.frequency
    }


def _modes_in_rows(newest_first: Sequence[JudgedObservation]) -> dict[str, ModeSettings]:
    columns = {name for row in newest_first for name in row.values}
    modes = {}
    for name in sorted(name for name in columns if name + DAMPING in columns):
        rows = [row.values for row in newest_first if name in row.values][:9]
        prefix = name + SHAPE
        shape = {key.removeprefix(prefix): value for key, value in rows[0].items() if key.startswith(prefix)}
        modes[name] = ModeSettings(name=name, frequency_hz=median(row[name] for row in rows), shape=shape)
    return modes

"""A mode that is no longer found while the others are: damage can move one too far to be recognised."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import Manifest
from spanpulse.bundle.limits import Limits
from spanpulse.channels import Role
from spanpulse.columns import FAULT
from spanpulse.incidents import Incident, IncidentKind
from spanpulse.running import held, missing, streak
from spanpulse.table import Table
from spanpulse.verdict import tuning
from spanpulse.verdict.alarms.episodes import FaultCondition, incident_id
from spanpulse.verdict.alarms.wording import Wording
from spanpulse.verdict.detection.frost import after_cold, frost_thermometers
from spanpulse.verdict.stored import Array


@dataclass
class LostModeState:
    """By mode, the rows from which it has been ``missed``, and when it was last ``found_s``."""

    missed: Array
    found_s: Array
    cold_s: Array


class LostModes:
    """A mode that the baseline seldom lacked is an incident of the structure, and any other a notice."""

    def __init__(self, manifest: Manifest, limits: Limits, wording: Wording) -> None:
        self._limits, self._wording, self._thermometers = limits, wording, frost_thermometers(manifest)
        self.modes = [name for name, target in limits.targets.items() if target.frequency]
        self._others = {*manifest.targets, *manifest.drivers} - set(self.modes)

    def start(self) -> LostModeState:
        return LostModeState(np.zeros(len(self.modes)), missing(len(self.modes)), missing(1))

    def modes_found(self, table: Table) -> tuple[Mask, Mask]:
        """By row: whether the analysis found modes, and whether one of them is unknown to the bundle."""
        new = [
            name
            for name in table.named(Role.TARGET)
            if table.channels[name].is_frequency and name not in self.modes
        ]
        has_unknown_mode = np.isfinite(table.matrix(new)).sum(axis=1) > 0
        return has_unknown_mode | np.isfinite(table.matrix(self.modes)).any(axis=1), has_unknown_mode

    def conditions(self, state: LostModeState, table: Table, counted: Mask) -> list[FaultCondition]:
        """``counted`` is rows × modes. A row counts against a mode if the sensors work and half of the other
        modes are found. Frost hides modes, so an icy row counts less, unless it has an unknown mode."""
        if not self.modes:
            return []
        found, has_unknown_mode = np.isfinite(table.matrix(self.modes)), self.modes_found(table)[1]
        icy, state.cold_s = after_cold(state.cold_s, table.time_s, table.matrix(self._thermometers))
        marks = [
            text != ""
            for name, text in table.texts.items()
            if name.endswith(FAULT) and name.removesuffix(FAULT) not in self._others
        ]
        working = ~np.any([np.zeros(len(table), bool), *marks], axis=0)
        others = 2 * found.sum(axis=1) >= max(len(self.modes) - 1, 1)
        weights = working * np.maximum(has_unknown_mode, others * np.where(icy, tuning.ICY_ABSENCE, 1))
        missed = streak(state.missed, (~found & counted) * weights[:, None], found | ~counted)
        found_s = held(state.found_s, np.where(found, table.time_s[:, None], np.nan))
        state.missed, state.found_s = missed[-1], found_s[-1]
        return [
            self._condition(name, table.time_s, missed[:, index], found[:, index], found_s[:, index])
            for index, name in enumerate(self.modes)
        ]

    def _condition(
        self, name: str, time_s: Floats, missed: Floats, found: Mask, found_s: Floats
    ) -> FaultCondition:
        rows = self._limits.targets[name].vanished_rows
        kind = IncidentKind.STRUCTURE if rows else IncidentKind.NOTICE
        longest_s = next(one.longest_gap_s for one in self._limits.channels if one.name == name)
        bad = missed > (rows or longest_s / self._limits.step_s) - tuning.ROWS_TO_RAISE

        def describe(row: int, first_s: float) -> tuple[Incident, str]:
            now_s = float(time_s[row])
            onset_s = float(np.fmin(found_s[row] + self._limits.step_s, first_s))
            evidence = self._wording.vanished(name, onset_s, regular=bool(rows))
            return Incident(incident_id(kind, now_s, name), kind, now_s, onset_s, (name,), evidence), kind

        return FaultCondition(name, bad, found, describe)

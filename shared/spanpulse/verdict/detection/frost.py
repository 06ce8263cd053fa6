"""Ice stiffens a structure, and never softens it.

So in icy weather a rise in frequency is taken for the model's error, whose size is the rise itself. A fall
below the unfrozen level stays evidence, and a structure that does not freeze is judged all winter.
"""

from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import COHERENCE, Manifest
from spanpulse.bundle.limits import Limits, gather
from spanpulse.running import held, last_values, median, missing
from spanpulse.table import Table
from spanpulse.verdict import tuning
from spanpulse.verdict.stored import Array

_RISING_ROWS = 3
_RECENT_ROWS = 11
_UNFROZEN_ROWS = 15


@dataclass(frozen=True)
class FrostState:
    """When a thermometer last read cold; each mode's latest residuals, and its latest ones without ice."""

    cold_s: Array
    recent: Array
    unfrozen: Array


@dataclass(frozen=True)
class Ice:
    """Streams × rows: the spread of the ``errors`` from ice, and the modes' ``shared`` stiffening."""

    icy: Mask
    errors: Floats
    shared: Floats


class Frost:
    def __init__(self, manifest: Manifest, limits: Limits) -> None:
        self._views, self._thermometers = limits.views, frost_thermometers(manifest)
        ceilings = limits.by_target("ceiling")
        self._modes = np.isfinite(ceilings)
        self._ceilings, self._medians = ceilings[self._modes], limits.by_target("median")[self._modes]
        self._white = gather(limits.streams, "white")[: len(ceilings)][self._modes]

    def start(self) -> FrostState:
        count = len(self._medians)
        return FrostState(missing(1), missing(count, _RECENT_ROWS), np.zeros((count, _UNFROZEN_ROWS)))

    def ice(
        self, state: FrostState, table: Table, measured: Floats, expected: Floats | None
    ) -> tuple[Ice, FrostState]:
        """``measured`` and the environment view's ``expected`` are rows × targets."""
        errors, shared = np.zeros((2, len(self._views), len(self._modes), len(table)))
        icy = np.zeros(len(table), bool)
        if self._modes.any():
            model = (
                np.broadcast_to(self._medians, (len(table), len(self._medians)))
                if expected is None
                else expected[:, self._modes]
            )
            icy, own, common, state = self._stiffening(state, table, measured[:, self._modes] - model, model)
            where = np.ix_(self._modes, icy)
            for index, view in enumerate(self._views):
                errors[index][where] = (tuning.COHERENCE_ICE_ERROR * common if view == COHERENCE else own).T
                shared[index][where] = common.T * (view == COHERENCE)
        return Ice(icy, errors.reshape(-1, len(table)), shared.reshape(-1, len(table))), state

    def _stiffening(
        self, state: FrostState, table: Table, residuals: Floats, model: Floats
    ) -> tuple[Mask, Floats, Floats, FrostState]:
        """The icy rows; and for those, by mode, the environment view's error and the common stiffening."""
        modelled, recent = np.maximum(model - self._ceilings, 0), last_values(state.recent, residuals)
        # It takes a few rows to believe a rise, and more to believe that it has ended.
        lately = np.nan_to_num(np.fmax(median(recent[..., -_RISING_ROWS:]), median(recent)))
        temperatures = table.matrix(self._thermometers)
        unmeasured = np.isfinite(temperatures).sum(axis=1) == 0
        icy, cold_s = after_cold(state.cold_s, table.time_s, temperatures)
        icy |= unmeasured & (median((np.maximum(lately, 0) + modelled) / self._medians) > tuning.ICY_RISE)
        unfrozen = last_values(state.unfrozen, np.where(icy[:, None], np.nan, residuals))
        level = median(unfrozen[icy])
        rise = np.clip(lately[icy] - level - self._white, 0, tuning.STIFFEST * self._medians)
        own = np.maximum(rise, np.where(unmeasured[icy, None], 1, tuning.ICE_ERROR) * modelled[icy])
        share = np.nan_to_num(median((residuals[icy] + modelled[icy] - level) / self._medians))
        common = np.clip(share, 0, tuning.STIFFEST)[:, None] * self._medians
        return icy, own, common, FrostState(cold_s, recent[-1], unfrozen[-1])


def frost_thermometers(manifest: Manifest) -> list[str]:
    return [name for name in manifest.drivers if manifest.channels[name].freezing is not None]


def after_cold(cold_s: Floats, time_s: Floats, temperatures: Floats) -> tuple[Mask, Floats]:
    """The rows in which there may be ice by the thermometers, and the time of the latest cold reading."""
    cold = (temperatures < tuning.ICY_C).any(axis=1)
    latest_s = held(cold_s, np.where(cold, time_s, np.nan)[:, None])
    return np.abs(time_s - latest_s[:, 0]) <= tuning.ICE_LASTS_S, latest_s[-1]

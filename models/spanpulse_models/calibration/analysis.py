"""The whole calibration: springs overall and by temperature, rival supports, and the sensitivity per °C."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.channels import CREDIBLE_C, Quantity
from spanpulse.errors import InputError
from spanpulse.features import trusted
from spanpulse.settings.channels import ChannelSettings
from spanpulse.table import Table
from spanpulse.terminal import OnProgress
from spanpulse_models.calibration.assembly import loose_node
from spanpulse_models.calibration.fitting import Misfit, SpringFit
from spanpulse_models.calibration.measurements import MeasuredModes, measure, measure_by_temperature
from spanpulse_models.calibration.model import MOST_MODES, FrameModel
from spanpulse_models.calibration.results import (
    Calibration,
    FrameFit,
    SpringEstimate,
    SpringRate,
    Supports,
    ThermalSensitivity,
)
from spanpulse_models.calibration.vibration import RIGID, SLACK, Vibration


def calibrate(
    model: FrameModel,
    table: Table,
    *,
    temperature: str | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> Calibration:
    """Fit the model's springs to the table's frequencies. ``temperature`` defaults to its first one."""
    temperature = temperature or _thermometer(table)
    modes = _modes(model, table, temperature)
    temperature_c = (
        _temperatures_c(table, temperature) if temperature else np.full(len(table), model.reference_c)
    )
    bands = measure_by_temperature(table, list(modes), temperature_c)
    fitter = _SpringFitter(model, modes, measure(table, list(modes), temperature_c))
    fits = [fitter.summary(fitter.overall)]
    for band in bands:
        on_progress(len(fits), len(bands) + 1)
        fits.append(fitter.summary(fitter.in_band(band)))
    rates, sensitivities = fitter.with_temperature(bands)
    pairs = tuple((model.fit[one], model.fit[other]) for one, other in fitter.overall.confounded())
    notes = _notes(model, fits[0], pairs, banded=bool(bands))
    return Calibration(
        modes, temperature, fits[0], fitter.supports(), pairs, tuple(fits[1:]), rates, sensitivities, notes
    )


class _SpringFitter:
    def __init__(self, model: FrameModel, modes: Mapping[str, int], measured: MeasuredModes) -> None:
        self.model, self.modes, self.measured = model, modes, measured
        self.vibration = Vibration(model, max(modes.values()))
        self.chosen = np.array(list(modes.values())) - 1
        self.overall = SpringFit(self._misfit([measured]))

    def in_band(self, band: MeasuredModes) -> SpringFit:
        return SpringFit(self._misfit([band]), self.overall.rivals)

    def summary(self, fit: SpringFit) -> FrameFit:
        (band,), (*logs, modulus) = fit.misfit.bands, fit.best
        springs = []
        for index, spring in enumerate(self.vibration.springs):
            low, high = (
                float(spring.scale * np.exp(end)) if np.isfinite(end) else None for end in fit.interval(index)
            )
            unit = "N·m/rad" if spring.rotational else "N/m"
            springs.append(
                SpringEstimate(spring.name, unit, float(spring.scale * np.exp(logs[index])), low, high)
            )
        log_modulus = modulus * fit.misfit.modulus_error
        solution = self.vibration.solve(np.array(logs), band.temperature_c, log_modulus)
        return FrameFit(
            band.temperature_c,
            band.rows,
            tuple(springs),
            float(100 * np.expm1(log_modulus)),
            tuple(float(hz) if np.isfinite(hz) else None for hz in np.exp(band.logs)),
            tuple(np.exp(solution.logs[self.chosen]).tolist()),
            fits=fit.widening == 1,
        )

    def supports(self) -> tuple[Supports, ...]:
        """Clamped and hinged, with the modulus as stated, beside the fit."""
        rotational = np.array([spring.rotational for spring in self.vibration.springs], bool)
        *fitted, modulus = self.overall.best
        sprung = self._supports("sprung", np.array(fitted), modulus * self.overall.misfit.modulus_error)
        if not self.model.fit:
            return (self._supports("as given", np.empty(0)),)
        stands = not loose_node(self.model, hinged=True)
        hinged = (
            self._supports("hinged", np.where(rotational, SLACK, RIGID))
            if stands
            else Supports("hinged", None, None)
        )
        return self._supports("clamped", np.full(len(rotational), RIGID)), hinged, sprung

    def with_temperature(
        self, bands: Sequence[MeasuredModes]
    ) -> tuple[tuple[SpringRate, ...], tuple[ThermalSensitivity, ...]]:
        """One fit to all bands, in which each spring changes by a fixed share for each degree."""
        count, best, rates = (
            len(self.vibration.springs),
            self.overall.best,
            np.zeros(len(self.vibration.springs)),
        )
        spring_rates: list[SpringRate] = []
        if bands:
            misfit = self._misfit(bands)
            best = misfit.minimised(np.r_[best, rates])
            rates = best[count + 1 :]
            errors = np.sqrt(np.diag(misfit.covariance(best)) * misfit.widening(best))[count + 1 :]
            spring_rates = list(
                map(SpringRate, self.model.fit, (100 * rates).tolist(), (100 * errors).tolist())
            )
        log_modulus = best[count] * self.overall.misfit.modulus_error
        solution = self.vibration.solve(best[:count], self.measured.temperature_c, log_modulus)
        hz, per_c = np.exp(solution.logs), solution.per_c + rates @ solution.by_spring
        sensitivities = (
            ThermalSensitivity(
                name,
                float(hz[m] * per_c[m]),
                float(100 * per_c[m]),
                float(hz[m] * solution.per_c[m]),
                _slope(bands, column),
            )
            for column, (name, m) in enumerate(zip(self.modes, self.chosen, strict=True))
        )
        return tuple(spring_rates), tuple(sensitivities)

    def _supports(self, name: str, log_springs: Floats, log_modulus: float = 0.0) -> Supports:
        logs = self.vibration.solve(log_springs, self.measured.temperature_c, log_modulus).logs[self.chosen]
        error = 100 * np.sqrt(np.mean(np.expm1(logs - self.measured.logs) ** 2))
        return Supports(name, tuple(np.exp(logs).tolist()), float(error))

    def _misfit(self, bands: Sequence[MeasuredModes]) -> Misfit:
        return Misfit(
            self.vibration, self.model, list(self.modes.values()), bands, self.measured.temperature_c
        )


def _thermometer(table: Table) -> str | None:
    return next((name for name in table.thermometers() if np.isfinite(trusted(table, name)).any()), None)


def _temperatures_c(table: Table, name: str) -> Floats:
    """Without impossible readings."""
    celsius = trusted(table.described([ChannelSettings(name=name, quantity=Quantity.TEMPERATURE)]), name)
    if not np.isfinite(celsius).any():
        raise InputError(f"The table has no temperatures in a column named {name!r}.")
    if not CREDIBLE_C[0] < np.nanmedian(celsius) < CREDIBLE_C[1]:
        raise InputError(f"Column {name!r} does not read as a temperature; name another with --temperature.")
    return np.where((celsius >= CREDIBLE_C[0]) & (celsius <= CREDIBLE_C[1]), celsius, np.nan)


def _modes(model: FrameModel, table: Table, temperature: str | None) -> dict[str, int]:
    """As the model says, or else the table's frequencies from the lowest up."""
    seen = [name for name, values in table.numbers.items() if (values > 0).any() and name != temperature]
    if absent := [name for name in model.modes if name not in seen]:
        raise InputError(f"[modes] names {absent[0]!r}, and the table has no frequencies in such a column.")
    columns = [name for name in seen if table.channels[name].is_frequency]
    if not (model.modes or 1 <= len(columns) <= MOST_MODES):
        raise InputError(
            f"The table has {len(columns)} columns named as frequencies (f1, f2…), "
            f"and 1 to {MOST_MODES} are needed; "
            "name them under [modes] in the model."
        )
    columns.sort(key=lambda name: np.median(table.numbers[name][table.numbers[name] > 0]))
    return dict(model.modes) or {name: number for number, name in enumerate(columns, start=1)}


def _slope(bands: Sequence[MeasuredModes], column: int) -> float | None:
    seen = [
        (band.temperature_c, np.exp(band.logs[column]), band.rows**0.5)
        for band in bands
        if np.isfinite(band.logs[column])
    ]
    if len(seen) < 2:
        return None
    temperature_c, hz, weights = np.transpose(seen)
    return float(np.polyfit(temperature_c, hz, 1, w=weights)[0])


def _notes(
    model: FrameModel, fit: FrameFit, pairs: Sequence[tuple[str, str]], *, banded: bool
) -> tuple[str, ...]:
    notes = []
    if not fit.fits:
        notes.append(
            "The model does not reproduce the frequencies within their errors, "
            "so its springs are not to be trusted. "
            "Check its dimensions and masses, and which column is which mode ([modes])."
        )
    if len(model.fit) > len(fit.model_hz):
        notes.append(
            f"There are more springs ({len(model.fit)}) than frequencies ({len(fit.model_hz)}) to fix them."
        )
    elif len(model.fit) == len(fit.model_hz):
        notes.append("With as many springs as frequencies, a good fit is no proof that the model is right.")
    notes += [
        f"The data cannot tell {one} from {other}: one can stand in for the other." for one, other in pairs
    ]
    for spring in fit.springs:
        if spring.low is None and spring.high is None:
            notes.append(f"The frequencies do not determine {spring.name}: any stiffness fits.")
        elif spring.low is None or spring.high is None:
            extreme = "no spring" if spring.low is None else "a rigid support"
            notes.append(f"{spring.name} cannot be told from {extreme}.")
    if not banded:
        notes.append(
            "With no range of temperatures in the table, the sensitivity is that of the modulus alone."
        )
    return tuple(notes)

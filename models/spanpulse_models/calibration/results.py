"""What a calibration finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SpringEstimate:
    """``low`` and ``high`` bound 95 %; None means that the data allow no spring at all, or a rigid one."""

    name: str
    unit: str
    stiffness: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class FrameFit:
    """Springs fitted to all rows, or to those of one band of temperature. Frequencies are by column."""

    temperature_c: float
    rows: int
    springs: tuple[SpringEstimate, ...]
    modulus_change_percent: float
    measured_hz: tuple[float | None, ...]
    model_hz: tuple[float, ...]
    fits: bool


@dataclass(frozen=True)
class Supports:
    """The frequencies with one idea of the supports; None if that makes the model a mechanism."""

    name: str
    frequencies_hz: tuple[float, ...] | None
    rms_error_percent: float | None


@dataclass(frozen=True)
class SpringRate:
    name: str
    percent_per_c: float
    percent_per_c_std: float


@dataclass(frozen=True)
class ThermalSensitivity:
    """A mode's change with temperature: in the fitted model, from its modulus alone, and as measured."""

    column: str
    hz_per_c: float
    percent_per_c: float
    modulus_alone_hz_per_c: float
    measured_hz_per_c: float | None


@dataclass(frozen=True)
class Calibration:
    """``modes`` maps columns to the model's modes. ``indistinguishable`` lists pairs of springs."""

    modes: dict[str, int]
    temperature: str | None
    overall: FrameFit
    supports: tuple[Supports, ...]
    indistinguishable: tuple[tuple[str, str], ...]
    by_temperature: tuple[FrameFit, ...]
    spring_rates: tuple[SpringRate, ...]
    sensitivities: tuple[ThermalSensitivity, ...]
    notes: tuple[str, ...]

    @property
    def slopes(self) -> dict[str, float]:
        """Hz per °C by column, as the physics-informed network takes them."""
        return {sensitivity.column: sensitivity.hz_per_c for sensitivity in self.sensitivities}

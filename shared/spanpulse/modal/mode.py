"""A mode of vibration, as identified from one record."""

from dataclasses import dataclass

from spanpulse.arrays import Complexes, Floats
from spanpulse.modal import shapes


@dataclass(frozen=True, eq=False)
class Mode:
    """A mode with its error bars, which are standard deviations.

    ``shape`` has one entry for each channel of the record, in the record's units, scaled to a largest entry
    of size 1; it is NaN where a channel was unusable. ``signal_to_noise`` is the peak's power over the
    background's, ``significance`` the evidence for the peak in standard deviations, and ``stability`` the
    share of model orders in which the subspace identification found it.
    """

    frequency_hz: float
    frequency_std_hz: float
    damping_ratio: float
    damping_ratio_std: float
    shape: Complexes
    signal_to_noise: float = 0.0
    significance: float = 0.0
    stability: float = 0.0

    def __repr__(self) -> str:
        frequency = f"{self.frequency_hz:#.4g} ± {self.frequency_std_hz:.2g} Hz"
        return f"<{type(self).__name__}: {frequency}, damping {100 * self.damping_ratio:.2f} %>"

    @property
    def shape_real(self) -> Floats:
        return self.shape.real

    @property
    def shape_imag(self) -> Floats:
        return self.shape.imag

    @property
    def collinearity(self) -> float:
        return shapes.collinearity(self.shape)

    @property
    def phase_deviation_deg(self) -> float:
        return shapes.phase_deviation_deg(self.shape)


@dataclass(frozen=True, eq=False, repr=False)
class WeakMode(Mode):
    """A peak that is more than noise, but that an engineer should not rely on, for the ``reason`` given."""

    reason: str = ""

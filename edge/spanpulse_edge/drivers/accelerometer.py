"""What the three-axis accelerometers with a FIFO have in common."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from pydantic import Field, field_validator

from spanpulse.arrays import Floats
from spanpulse.units import GRAVITY
from spanpulse_edge.drivers.buses import BusSettings, Chip, Up
from spanpulse_edge.sensors.channel import acceleration
from spanpulse_edge.sensors.sensor import Burst, Reading, SensorError

FIFO_SETS = 32
_POLL_AT_SETS = 10
_TEST_SETS = 16


class AccelerometerSettings(BusSettings):
    axes: str = Field(default="xyz", pattern=r"^[xyz]{1,3}$")
    up: Up = "+z"

    @field_validator("axes")
    @classmethod
    def _in_order(cls, axes: str) -> str:
        return "".join(sorted(set(axes)))


class Accelerometer(Chip):
    settings: AccelerometerSettings

    @abstractmethod
    def drain(self) -> Burst | None:
        """All three axes of what the FIFO holds, in m/s²; None if samples were lost."""

    def describe(self, nominal_rate_hz: float, range_g: float, noises_g: Sequence[float]) -> None:
        self.nominal_rate_hz, self.poll_s = nominal_rate_hz, _POLL_AT_SETS / nominal_rate_hz
        self._columns = ["xyz".index(axis) for axis in self.settings.axes]
        self.fast = tuple(
            acceleration(self.channel_name("xyz"[column]), range_g, noises_g[column])
            for column in self._columns
        )

    def read(self) -> Reading:
        burst = self.drain()
        if burst is None:
            return Reading(lost=True)
        return Reading(burst=Burst(burst.samples[:, self._columns], burst.asked_s, burst.answered_s))

    def settle(self) -> None:
        """Let the filters follow a change of settings, and discard what came meanwhile."""
        self.hardware.clock.sleep(0.01 + _POLL_AT_SETS / self.nominal_rate_hz)
        self.drain()

    def gravity(self) -> Floats:
        for _ in range(3):
            self.settle()
            self.hardware.clock.sleep(_TEST_SETS / self.nominal_rate_hz)
            if (burst := self.drain()) and len(burst.samples):
                return burst.samples.mean(axis=0)
        raise SensorError("it loses samples at every reading")

    def expect_push(self, off: dict[int, int], on: dict[int, int], least_g: Floats, most_g: Floats) -> None:
        """The self-test: registers that push the sensing mass must move each axis by the maker's amount."""
        self.write_registers(off)
        rest = self.gravity()
        self.write_registers(on)
        change_g = (self.gravity() - rest) / GRAVITY
        self.write_registers(off)
        for axis in np.flatnonzero((change_g < least_g) | (change_g > most_g)):
            raise SensorError(
                f"its self-test moves {'xyz'[axis]} by {change_g[axis]:.2f} g, "
                f"not {least_g[axis]:.2f} to {most_g[axis]:.2f} g"
            )

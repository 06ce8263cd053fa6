"""Analog Devices ADXL345: a 13-bit accelerometer for impacts, cables and lively footbridges."""

from typing import Literal

import numpy as np
from pydantic import Field

from spanpulse.arrays import Floats
from spanpulse.units import GRAVITY
from spanpulse_edge.drivers.accelerometer import FIFO_SETS, Accelerometer, AccelerometerSettings
from spanpulse_edge.drivers.buses import expect_identity
from spanpulse_edge.sensors.sensor import Burst

_ID, _OFFSETS, _RATE, _POWER, _INTERRUPTS = 0x00, range(0x1E, 0x21), 0x2C, 0x2D, 0x2E
_SOURCE, _FORMAT, _DATA, _FIFO_CONTROL, _FIFO_STATUS = 0x30, 0x31, 0x32, 0x38, 0x39
_FULL_RESOLUTION_16_G, _SELF_TEST, _STREAM, _MEASURE, _OVERRUN = 0x0B, 0x80, 0x90, 0x08, 0x01
_RATE_CODES = {100: 0x0A, 200: 0x0B, 400: 0x0C, 800: 0x0D}
_COUNTS_PER_G = {2.5: (256, 256, 256), 3.3: (265, 265, 256)}
_PUSH_FACTORS = {2.5: (1, 1, 1), 3.3: (1.77, 1.77, 1.47)}
_NOISES_G = (414e-6, 414e-6, 608e-6)
_FASTEST_CLOCK = 1.06


class Adxl345Settings(AccelerometerSettings):
    address: Literal[0x53, 0x1D] = 0x53
    rate_hz: float = Field(default=100.0, ge=10, le=400)
    supply_v: Literal[3.3, 2.5] = 3.3  # type: ignore[valid-type]


def decode_sets(data: bytes) -> Floats:
    """Counts, as set × axis."""
    return np.frombuffer(data, "<i2").reshape(-1, 3).astype(float)


class Adxl345(Accelerometer):
    """It has little filtering of its own, so it runs at twice the wanted rate or more."""

    Settings = Adxl345Settings
    settings: Adxl345Settings
    # At this speed, a command byte lasts the 5 µs that the FIFO needs between sets.
    spi_mode, spi_speed_hz = 3, 1_000_000

    def prepare(self) -> None:
        self.rate_hz, self.wants_own_bus = self.settings.rate_hz, self.settings.on_spi
        self._counts_per_g = np.array(_COUNTS_PER_G[self.settings.supply_v])
        nominal_hz = min(rate for rate in _RATE_CODES if rate >= 2 * self.rate_hz)
        self.describe(nominal_hz, 4095 / self._counts_per_g.max(), _NOISES_G)
        self.counts = tuple(GRAVITY / self._counts_per_g[self._columns])

    def spi_command(self, register: int, *, read: bool) -> int:
        return register | (0xC0 if read else 0x00)

    def open(self) -> None:
        """It has no reset, and keeps its settings when the gateway restarts."""
        self.connect()
        if self.settings.on_spi:
            # An earlier program may have left it in three-wire mode, where it cannot be heard.
            self.write_register(_FORMAT, _FULL_RESOLUTION_16_G)
        self._identify()
        self.write_registers(
            {_POWER: 0x00, _FORMAT: _FULL_RESOLUTION_16_G, _FIFO_CONTROL: 0x00, _INTERRUPTS: 0x00}
            | dict.fromkeys(_OFFSETS, 0)
            | {_RATE: _RATE_CODES[round(self.nominal_rate_hz)]}
        )
        self.write_registers({_FIFO_CONTROL: _STREAM, _POWER: _MEASURE})
        self.settle()

    def drain(self) -> Burst | None:
        clock = self.hardware.clock
        lost = bool(self.read_registers(_SOURCE)[0] & _OVERRUN)
        asked_s, status, answered_s = clock.steady_s(), self.read_registers(_FIFO_STATUS)[0], clock.steady_s()
        sets, data = min(status & 0x3F, FIFO_SETS + 1), b""
        for left in range(sets, 0, -1):
            data += self.read_registers(_DATA, 6)
            # Reading clears the overrun flag, so only the time can show an overrun in mid-burst.
            lost |= left + (clock.steady_s() - asked_s) * self.nominal_rate_hz * _FASTEST_CLOCK >= FIFO_SETS
        self._identify()
        return (
            None if lost else Burst(decode_sets(data) * (GRAVITY / self._counts_per_g), asked_s, answered_s)
        )

    def self_test(self) -> None:
        scale = _PUSH_FACTORS[self.settings.supply_v] / self._counts_per_g
        off, on = {_FORMAT: _FULL_RESOLUTION_16_G}, {_FORMAT: _FULL_RESOLUTION_16_G | _SELF_TEST}
        self.expect_push(off, on, scale * (50, -540, 75), scale * (540, -50, 875))

    def _identify(self) -> None:
        expect_identity(self.read_registers(_ID), b"\xe5", "ADXL345")

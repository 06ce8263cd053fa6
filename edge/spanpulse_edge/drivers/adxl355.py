"""Analog Devices ADXL355: a 20-bit accelerometer, quiet enough for ambient vibration."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from spanpulse.arrays import Floats
from spanpulse.units import GRAVITY
from spanpulse_edge.drivers.accelerometer import FIFO_SETS, Accelerometer, AccelerometerSettings
from spanpulse_edge.drivers.buses import expect_identity
from spanpulse_edge.sensors.channel import temperature
from spanpulse_edge.sensors.sensor import Burst, Reading, SensorError

_ID, _STATUS, _FIFO_ENTRIES, _TEMPERATURE, _FIFO_DATA = 0x00, 0x04, 0x05, 0x06, 0x11
_FILTER, _RANGE, _POWER, _SELF_TEST = 0x28, 0x2C, 0x2D, 0x2E
_RESET, _TRIM, _MOST_RESETS, _RESET_S = 0x2F, 0x50, 5, 0.015
_IDENTITY = bytes([0xAD, 0x1D, 0xED])
_OVERRUN, _MEMORY_BUSY = 0x04, 0x10
_X_MARKER, _EMPTY = 0x01, 0x02
_RANGE_CODES = {2: 1, 4: 2, 8: 3}
_CODE_AND_DELAY_S = {
    31.25: (7, 0.04759),
    62.5: (6, 0.02418),
    125: (5, 0.01234),
    250: (4, 0.00627),
    500: (3, 0.00326),
}
_NOISE_G = 25e-6
_TEMPERATURE_EVERY_S = 2.0


class Adxl355Settings(AccelerometerSettings):
    address: Literal[0x1D, 0x53] = 0x1D
    rate_hz: float = Field(default=100.0, ge=10, le=500)
    range_g: Literal[2, 4, 8] = 2
    temperature: bool = False


def decode_sets(data: bytes) -> Floats | None:
    """FIFO words as counts, set × axis. None unless each set is a marked X, a Y and a Z, all real."""
    if len(data) % 9:
        return None
    words = np.frombuffer(data, np.uint8).reshape(-1, 3, 3).astype(np.int32)
    if ((words[..., 2] & 0x0F) != (_X_MARKER, 0, 0)).any():
        return None
    return ((words[..., 0] << 24 | words[..., 1] << 16 | words[..., 2] << 8) >> 12).astype(float)


def decode_temperature(data: bytes) -> float:
    return 25 - ((int.from_bytes(data) & 0xFFF) - 1885) / 9.05


class Adxl355(Accelerometer):
    Settings = Adxl355Settings
    settings: Adxl355Settings
    spi_speed_hz = 2_000_000

    def prepare(self) -> None:
        settings = self.settings
        nominal_hz = min(rate for rate in _CODE_AND_DELAY_S if rate >= settings.rate_hz)
        self.rate_hz, (self._rate_code, self.delay_s) = settings.rate_hz, _CODE_AND_DELAY_S[nominal_hz]
        self.describe(nominal_hz, 1.024 * settings.range_g, [_NOISE_G] * 3)
        self.slow = (temperature(self.channel_name("temperature")),) if settings.temperature else ()
        self.wants_own_bus = not settings.on_spi
        self._per_count = GRAVITY * settings.range_g / 512_000
        self.counts = (self._per_count,) * len(self.fast)
        self._temperature_due_s = -np.inf

    def spi_command(self, register: int, *, read: bool) -> int:
        return register << 1 | read

    def open(self) -> None:
        self.connect()
        if self._status() & _MEMORY_BUSY:
            raise SensorError("it is still loading its calibration")
        self._reset()
        range_code = 0x80 | _RANGE_CODES[self.settings.range_g]
        self.write_registers({_FILTER: self._rate_code, _RANGE: range_code, _POWER: 0x00})
        self.settle()

    def read(self) -> Reading:
        reading, now_s = super().read(), self.hardware.clock.steady_s()
        if not self.slow or now_s < self._temperature_due_s:
            return reading
        # The two bytes are not latched together.
        first, second = (self.read_registers(_TEMPERATURE, 2) for _ in range(2))
        if first != second:
            return reading
        self._temperature_due_s = now_s + _TEMPERATURE_EVERY_S
        return replace(reading, values={self.slow[0].name: decode_temperature(first)})

    def drain(self) -> Burst | None:
        clock = self.hardware.clock
        asked_s, words, answered_s = clock.steady_s(), self.read_registers(_FIFO_ENTRIES)[0], clock.steady_s()
        sets = min(words // 3, FIFO_SETS)
        data = self.read_registers(_FIFO_DATA, 9 * sets) if sets else b""
        # The status comes last, to catch an overrun or a pulled plug during the burst as well.
        overrun, counts = self._status() & _OVERRUN, decode_sets(data)
        if counts is None:
            self._finish_set(data)
        if counts is None or overrun or sets == FIFO_SETS:
            return None
        return Burst(counts * self._per_count, asked_s, answered_s)

    def self_test(self) -> None:
        # The widest range, since gravity and the push together pass 2 g.
        self.write_registers({_POWER: 0x01, _RANGE: 0x83})
        self.write_registers({_POWER: 0x00})
        usual, self._per_count = self._per_count, GRAVITY / 64_000
        try:
            least_g, most_g = np.array([0.1, 0.1, 0.5]), np.array([0.6, 0.6, 3.0])
            self.expect_push({_SELF_TEST: 0x01}, {_SELF_TEST: 0x03}, least_g, most_g)
        finally:
            self._per_count = usual
            self.write_registers({_SELF_TEST: 0x00})

    def _reset(self) -> None:
        """A reset can load the factory trim wrongly, which shifts the offsets. Another then puts it right."""
        trim = self.read_registers(_TRIM, 5)
        for _ in range(_MOST_RESETS):
            self.write_register(_RESET, 0x52)
            self.hardware.clock.sleep(_RESET_S)
            if not self._status() & _MEMORY_BUSY and self.read_registers(_TRIM, 5) == trim:
                return
        raise SensorError("a reset does not restore its calibration")

    def _status(self) -> int:
        registers = self.read_registers(_ID, _STATUS + 1)
        expect_identity(registers[:3], _IDENTITY, "ADXL355")
        return registers[_STATUS]

    def _finish_set(self, data: bytes) -> None:
        """Read on to the end of the set that was begun, so that the next burst starts with an X."""
        flags = [flag for flag in data[2::3] if not flag & _EMPTY]
        for read in (1, 2):
            if len(flags) >= read and flags[-read] & _X_MARKER:
                self.read_registers(_FIFO_DATA, 3 * (3 - read))
                return

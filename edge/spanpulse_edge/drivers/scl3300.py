"""Murata SCL3300: a tiltmeter on SPI, whose every frame answers the one before it."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.units import GRAVITY
from spanpulse_edge.drivers.buses import ON_SPI, BusSettings, Chip, Up, crc8, expect_identity
from spanpulse_edge.sensors.channel import temperature, tilt
from spanpulse_edge.sensors.sensor import Glitch, Reading, SensorError

_ACCELERATIONS, _SELF_TEST, _TEMPERATURE, _STATUS = (0x01, 0x02, 0x03), 0x04, 0x05, 0x06
_ANGLES, _ANGLE_CONTROL, _MODE, _WHO_AM_I, _BANK = {"x": 0x09, "y": 0x0A, "z": 0x0B}, 0x0C, 0x0D, 0x10, 0x1F
_WRITE, _NORMAL, _SATURATED, _RESET, _ANGLES_ON = 0x20, 0b01, 0x40, 0x20, 0x1F
_COUNTS_PER_G = {1: 6000, 2: 3000, 3: 12000, 4: 12000}
_SELF_TEST_LIMIT_G = 0.3
_BETWEEN_FRAMES_S, _RESET_S, _SETTLING_S = 10e-6, 0.002, 0.11
_RADIANS_PER_COUNT = math.pi / 2 / 16384


class Scl3300Settings(BusSettings):
    """Modes 3 and 4 are quieter, and work only within 10° of level."""

    examples = ON_SPI
    mode: Literal[1, 2, 3, 4] = 1
    up: Up = "+z"


class Reply(NamedTuple):
    """``operation`` is the register, with the write flag above it."""

    operation: int
    status: int
    value: int


def encode(operation: int, value: int = 0) -> bytes:
    body = bytes([operation << 2]) + value.to_bytes(2)
    return body + bytes([crc8(body, 0x1D) ^ 0xFF])


def decode(frame: bytes) -> Reply:
    if len(frame) != 4 or crc8(frame[:3], 0x1D) ^ 0xFF != frame[3]:
        raise Glitch("nothing answers" if set(frame) in ({0x00}, {0xFF}) else "its checksums are wrong")
    return Reply(frame[0] >> 2, frame[0] & 0b11, int.from_bytes(frame[1:3], signed=True))


class Scl3300(Chip):
    """Its channels are the elevations of the two axes that lie level, and its temperature."""

    Settings = Scl3300Settings
    settings: Scl3300Settings
    spi_speed_hz = 2_000_000
    poll_s = 0.2

    def prepare(self) -> None:
        axes = [axis for axis in _ANGLES if axis not in self.settings.up]
        tilts = (tilt(self.channel_name(f"tilt_{axis}")) for axis in axes)
        self.slow = (*tilts, temperature(self.channel_name("temperature")))
        self._registers = [*(_ANGLES[axis] for axis in axes), _TEMPERATURE]

    def open(self) -> None:
        self.connect()
        for register, value, pause_s in (
            (_BANK, 0, 0.0),
            (_MODE, 0, _RESET_S),  # wakes it, if it was powered down
            (_MODE, _RESET, _RESET_S),
            (_MODE, self.settings.mode - 1, 0.0),
            (_ANGLE_CONTROL, _ANGLES_ON, _SETTLING_S),
        ):
            self._exchange(encode(_WRITE | register, value))
            self.hardware.clock.sleep(pause_s)
        *_, status, identity, mode = self._ask([_STATUS, _STATUS, _STATUS, _WHO_AM_I, _MODE])
        expect_identity(bytes([identity.value & 0xFF]), b"\xc1", "SCL3300")
        if status.value & ~_SATURATED or mode.value != self.settings.mode - 1:
            raise SensorError(f"it does not start up: its status is {status.value & 0xFFFF:#06x}")

    def read(self) -> Reading:
        *angles, warmth = self._measure(self._registers)
        values = [*(angle * _RADIANS_PER_COUNT for angle in angles), warmth / 18.9 - 273]
        return Reading({channel.name: value for channel, value in zip(self.slow, values, strict=True)})

    def gravity(self) -> Floats:
        return np.array(self._measure(_ACCELERATIONS)) * GRAVITY / _COUNTS_PER_G[self.settings.mode]

    def self_test(self) -> None:
        (output,) = self._measure([_SELF_TEST])
        if abs(output) > _SELF_TEST_LIMIT_G * _COUNTS_PER_G[self.settings.mode]:
            raise SensorError(f"its self-test output is {output}, which is too far from zero")

    def _measure(self, registers: Sequence[int]) -> list[int]:
        replies = self._ask(registers)
        if all(reply.status == _NORMAL for reply in replies):
            return [reply.value for reply in replies]
        flags = self._ask([_STATUS])[0].value & 0xFFFF
        if flags & ~_SATURATED:
            raise SensorError(f"it restarted, or has a fault: its status is {flags:#06x}")
        raise Glitch(
            "it is out of range: mount it level, or set mode = 2"
            if flags
            else "it receives corrupted commands; check the cable"
        )

    def _ask(self, registers: Sequence[int]) -> list[Reply]:
        frames = [self._exchange(encode(register)) for register in (*registers, _WHO_AM_I)]
        replies = [decode(frame) for frame in frames[1:]]
        if [reply.operation for reply in replies] != list(registers):
            raise Glitch("its answers do not match the requests")
        return replies

    def _exchange(self, frame: bytes) -> bytes:
        self.hardware.clock.sleep(_BETWEEN_FRAMES_S)
        return self.spi.transfer(frame)

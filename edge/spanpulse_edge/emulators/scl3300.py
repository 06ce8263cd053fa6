"""The SCL3300: its off-frame protocol, checksums, banks, modes and status flags."""

import math

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.units import GRAVITY
from spanpulse_edge.drivers.buses import crc8
from spanpulse_edge.emulators.bench import EmulatedChip
from spanpulse_edge.emulators.physics import Level, Motion, at_rest, steady

_MODE_CHANGE, _POWERED_DOWN, _POWER, _SATURATED = 0x02, 0x04, 0x10, 0x40
_COUNTS_PER_G = (6000, 3000, 12000, 12000)
_RANGES_G = (1.2, 2.4, 1.2, 1.2)
_NOISES_G = (1.4e-4, 2e-4, 7e-5, 7e-5)
_SETTLING_S = (0.025, 0.015, 0.1, 0.1)


class EmulatedScl3300(EmulatedChip):
    """Add to ``flags`` for a fault, and set ``garbled`` to spoil that many replies."""

    spi_mode, most_spi_hz = 0, 8e6

    def __init__(
        self, motion: Motion | None = None, temperature: Level | None = None, *, noise: float = 1.0
    ) -> None:
        self.motion, self.temperature = motion or at_rest(), temperature or steady(20.0)
        self.noise, self.identity, self.garbled = noise, 0xC1, 0
        self._rng = np.random.default_rng(0)
        self._reply, self._frame_s = b"\x03\x00\x00\x7d", -math.inf
        self.power_on()

    def power_on(self, now_s: float = -math.inf) -> None:
        self.mode, self.bank, self.flags, self.asleep = 0, 0, _POWER, False
        self._angles_on, self._flags_shown = False, 0
        self._awake_s = self._settled_s = now_s + 0.001

    def spi(self, data: bytes, now_s: float) -> bytes:
        reply, hurried = self._reply, now_s - self._frame_s < 10e-6
        self._frame_s = now_s
        if now_s < self._awake_s:
            return bytes(len(data))
        sound = len(data) == 4 and not hurried and _with_crc(data[:3]) == data
        status = 0b01 if sound and not self.flags else 0b11
        value = self._carry_out(data[0] >> 2, int.from_bytes(data[1:3]), now_s) if sound else 0
        status |= 0b10 * bool(self.flags)
        self._reply = _with_crc(bytes([data[0] & 0xFC | status]) + (value & 0xFFFF).to_bytes(2))
        if self.garbled:
            self.garbled -= 1
            return reply[:2] + bytes([reply[2] ^ 0x10, reply[3]])
        return reply.ljust(len(data), b"\x00")[: len(data)]

    def _carry_out(self, operation: int, value: int, now_s: float) -> int:
        if operation == 0x3F:
            self.bank = value & 1
        elif self.bank:
            return {0x19: 0xF7DA, 0x1A: 0x3CE5, 0x1F: 1}.get(operation, 0)
        elif operation == 0x2D:
            self._set_mode(value, now_s)
        elif operation == 0x2C:
            self._angles_on = value == 0x1F
        elif operation == 0x06:
            # The flags show once more after the read that clears them.
            value, self._flags_shown = self.flags | self._flags_shown, self.flags
            self.flags = _POWERED_DOWN * self.asleep | _MODE_CHANGE * (now_s < self._settled_s)
        else:
            return self._register(operation, now_s)
        return value

    def _set_mode(self, value: int, now_s: float) -> None:
        if self.asleep:
            self.asleep = value != 0
        elif value == 0x20:
            self.power_on(now_s)
        elif value == 0x04:
            self.asleep, self.flags = True, self.flags | _POWERED_DOWN
        else:
            self.mode, self.flags = value & 3, self.flags | _MODE_CHANGE
            self._settled_s = now_s + _SETTLING_S[self.mode]

    def _register(self, register: int, now_s: float) -> int:
        if register in (1, 2, 3):
            return round(self._felt_g(now_s)[register - 1] * _COUNTS_PER_G[self.mode])
        if register in (9, 10, 11) and self._angles_on:
            felt_g = self._felt_g(now_s)
            return round(math.asin(felt_g[register - 9] / np.linalg.norm(felt_g)) * 16384 / (math.pi / 2))
        if register == 5:
            return round((self.temperature(now_s) + 273) * 18.9)
        return {0x04: 12, 0x0D: self.mode, 0x10: self.identity}.get(register, 0)

    def _felt_g(self, now_s: float) -> Floats:
        felt_g = self.motion(np.array([now_s]))[0] / GRAVITY
        if np.abs(felt_g).max() > _RANGES_G[self.mode]:
            self.flags |= _SATURATED
        return felt_g + self.noise * _NOISES_G[self.mode] * self._rng.standard_normal(3)


def _with_crc(body: bytes) -> bytes:
    return body + bytes([crc8(body, 0x1D) ^ 0xFF])

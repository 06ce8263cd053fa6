"""The SHT3x, SHT4x and TMP117. Like the real ones, they refuse what comes too early."""

import math

from spanpulse_edge.drivers.buses import crc8
from spanpulse_edge.emulators.bench import EmulatedChip, not_acknowledged
from spanpulse_edge.emulators.physics import Level, steady


class _EmulatedSht(EmulatedChip):
    def __init__(self, temperature: Level | None = None, humidity: Level | None = None) -> None:
        self.temperature, self.humidity = temperature or steady(20.0), humidity or steady(60.0)
        self.heated = self.periodic = False
        self._words: list[int] = []
        self._ready_s = -math.inf

    def i2c(self, data: bytes, count: int, now_s: float) -> bytes:
        if now_s < self._ready_s:
            raise not_acknowledged()
        if data:
            busy_s, self._words = self._command(data, now_s)
            self._ready_s = now_s + busy_s
        if not count:
            return b""
        if now_s < self._ready_s or not self._words:
            raise not_acknowledged()
        words, self._words = [word.to_bytes(2) for word in self._words], []
        return b"".join(word + bytes([crc8(word, 0x31)]) for word in words).ljust(count, b"\xff")[:count]

    def _measurement(self, now_s: float, dry: float, wet: float) -> list[int]:
        shares = (self.temperature(now_s) + 45) / 175, (self.humidity(now_s) - dry) / (wet - dry)
        return [round(65535 * min(max(share, 0), 1)) for share in shares]

    def _command(self, command: bytes, now_s: float) -> tuple[float, list[int]]:
        """How long a command takes, and the words that it leaves to be read."""
        raise NotImplementedError


class EmulatedSht3x(_EmulatedSht):
    def _command(self, command: bytes, now_s: float) -> tuple[float, list[int]]:
        if command == b"\x30\x93":
            self.periodic = False
            return 0.001, []
        if not self.periodic:
            if command in (b"\x30\xa2", b"\x30\x6d"):
                self.heated = command == b"\x30\x6d"
                return 0.0015, []
            if command == b"\xf3\x2d":
                return 0.0, [0x8010 | self.heated << 13]
            if command == b"\x24\x00":
                return 0.0155, self._measurement(now_s, 0, 100)
        raise not_acknowledged()


class EmulatedSht4x(_EmulatedSht):
    def _command(self, command: bytes, now_s: float) -> tuple[float, list[int]]:
        if command[0] in (0x39, 0x2F, 0x1E, 0x32, 0x24, 0x15):
            self.heated = True
            return 0.11, self._measurement(now_s, -6, 119)
        if command == b"\xfd":
            return 0.0083, self._measurement(now_s, -6, 119)
        if command in (b"\x89", b"\x94"):
            return 0.001, [0x1234, 0x5678] * (command == b"\x89")
        raise not_acknowledged()


class EmulatedTmp117(EmulatedChip):
    def __init__(self, temperature: Level | None = None) -> None:
        self.temperature = temperature or steady(20.0)
        self.registers = {0x00: 0x8000, 0x01: 0x0220, 0x0F: 0x0117}
        self._pointer, self._due_s = 0, math.inf

    def i2c(self, data: bytes, count: int, now_s: float) -> bytes:
        self._pointer = data[0] if data else self._pointer
        if len(data) == 3 and self._pointer == 0x01:
            self.registers[0x01], self._due_s = int.from_bytes(data[1:]) & 0x0FFC, now_s + 0.125
        if now_s >= self._due_s and (self.registers[0x01] >> 10) & 3 != 1:
            self.registers[0x00] = round(128 * self.temperature(now_s)) & 0xFFFF
            self.registers[0x01] |= 0x2000
            self._due_s = now_s + 1.0
        value = self.registers.get(self._pointer, 0)
        if count and self._pointer in (0x00, 0x01):
            self.registers[0x01] &= ~0x2000
        return value.to_bytes(2)[:count]

"""The buses that sensors hang on. Drivers get them from here, so that emulators can stand in."""

from __future__ import annotations

from typing import Any, Protocol, cast

from spanpulse_edge.sensors.clock import Clock


class Spi(Protocol):
    def transfer(self, data: bytes) -> bytes:
        """Exchange bytes under one chip select."""

    def close(self) -> None: ...


class I2c(Protocol):
    def transfer(self, data: bytes, count: int = 0) -> bytes:
        """Write ``data``, if any, then read ``count`` bytes after a repeated start."""

    def close(self) -> None: ...


class Hardware:
    """The gateway's own clock and buses. ``serial_lines`` holds what the drivers on each port share."""

    def __init__(self, clock: Clock | None = None) -> None:
        self.clock = clock or Clock()
        self.serial_lines: dict[str, Any] = {}

    def spi(self, device: str, mode: int, speed_hz: int) -> Spi:
        from periphery import SPI

        return cast(Spi, SPI(device, mode, speed_hz))

    def i2c(self, device: str, address: int) -> I2c:
        return _LinuxI2c(device, address)


class _LinuxI2c:
    """Plain transfers: SMBus calls stop at 32 bytes, swap words, and send a register that SHTs lack."""

    def __init__(self, device: str, address: int) -> None:
        from smbus2 import SMBus, i2c_msg

        self._bus, self._message, self._address = SMBus(device), i2c_msg, address

    def transfer(self, data: bytes, count: int = 0) -> bytes:
        write = [self._message.write(self._address, data)] if data else []
        read = [self._message.read(self._address, count)] if count else []
        self._bus.i2c_rdwr(*write, *read)
        return bytes(read[0]) if read else b""

    def close(self) -> None:
        self._bus.close()

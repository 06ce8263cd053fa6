"""A gateway in software: buses with emulated chips on them, and a clock that need not wait."""

import errno
import heapq
import itertools
import os
import random
import threading
from collections.abc import Callable
from dataclasses import dataclass

from spanpulse.simulator import START_S
from spanpulse_edge.sensors.clock import Clock, Task
from spanpulse_edge.sensors.hardware import Hardware, I2c, Spi

_SYSTEM_CALL_S = 20e-6
_I2C_BYTE_S = 9 / 160_000  # An idle Pi 4 runs a bus that is set to 400 kHz at 40 % of that


class VirtualClock(Clock):
    """Runs the tasks in turn while someone waits. Each wakes a little late, as on a busy system.

    Its steady time starts at zero. Change ``offset_s`` to step the date.
    """

    def __init__(
        self, date_s: float = START_S, *, synchronised: bool = True, lateness_s: float = 0.002
    ) -> None:
        super().__init__()
        self.now_s, self.offset_s, self.is_synchronised = 0.0, date_s, synchronised
        self._lateness_s, self._random, self._order = lateness_s, random.Random(0), itertools.count()
        self._due: list[tuple[float, int, Callable[[], object]]] = []
        self._finishes: list[Callable[[], None]] = []

    def steady_s(self) -> float:
        return self.now_s

    def date_s(self) -> float:
        return self.now_s + self.offset_s

    def synchronised(self) -> bool:
        return self.is_synchronised

    def sleep(self, duration_s: float) -> None:
        self.now_s += duration_s

    def wait(self, duration_s: float) -> None:
        until_s = self.now_s + duration_s
        while self._due and self._due[0][0] <= until_s:
            due_s, _, action = heapq.heappop(self._due)
            self.now_s = max(self.now_s, due_s)
            action()
        self.now_s = max(self.now_s, until_s)

    def at(self, steady_s: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._due, (steady_s, next(self._order), action))

    def repeat(self, name: str, task: Task, finish: Callable[[], None], stop: threading.Event) -> None:
        def turn() -> None:
            if not stop.is_set():
                pause_s = task() + self._lateness_s * self._random.expovariate(1)
                self.at(self.now_s + pause_s, turn)

        self._finishes.append(finish)
        self.at(self.now_s, turn)

    def join(self, timeout_s: float) -> None:
        while self._finishes:
            self._finishes.pop()()


class EmulatedChip:
    """While it is not ``plugged``, SPI reads as ``floating`` and I2C is not acknowledged."""

    spi_mode: int | None = None
    most_spi_hz: float = 0.0
    plugged: bool = True
    floating: int = 0xFF

    def spi(self, data: bytes, now_s: float) -> bytes:
        raise NotImplementedError

    def i2c(self, data: bytes, count: int, now_s: float) -> bytes:
        raise NotImplementedError


def not_acknowledged() -> OSError:
    return OSError(errno.EREMOTEIO, os.strerror(errno.EREMOTEIO))


class Bench(Hardware):
    """Give it a ``Clock()`` to run in real time, on threads."""

    def __init__(self, clock: Clock | None = None) -> None:
        super().__init__(clock or VirtualClock())
        self._chips: dict[str, dict[int, EmulatedChip]] = {}

    def attach(self, device: str, chip: EmulatedChip, address: int = 0) -> None:
        self._chips.setdefault(device, {})[address] = chip

    def spi(self, device: str, mode: int, speed_hz: int) -> Spi:
        return _SpiLink(self._bus(device)[0], self.clock, mode, speed_hz)

    def i2c(self, device: str, address: int) -> I2c:
        return _I2cLink(self._bus(device).get(address), self.clock)

    def _bus(self, device: str) -> dict[int, EmulatedChip]:
        if device not in self._chips:
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), device)
        return self._chips[device]


@dataclass
class _SpiLink:
    chip: EmulatedChip
    clock: Clock
    mode: int
    speed_hz: int

    def transfer(self, data: bytes) -> bytes:
        chip = self.chip
        heard = chip.plugged and self.mode == chip.spi_mode and self.speed_hz <= chip.most_spi_hz
        reply = chip.spi(data, self.clock.steady_s()) if heard else bytes([chip.floating]) * len(data)
        self.clock.sleep(_SYSTEM_CALL_S + 8 * len(data) / self.speed_hz)
        return reply

    def close(self) -> None:
        pass


@dataclass
class _I2cLink:
    chip: EmulatedChip | None
    clock: Clock

    def transfer(self, data: bytes, count: int = 0) -> bytes:
        if not (self.chip and self.chip.plugged):
            raise not_acknowledged()
        reply = self.chip.i2c(data, count, self.clock.steady_s())
        self.clock.sleep(_SYSTEM_CALL_S + _I2C_BYTE_S * (2 + len(data) + count))
        return reply

    def close(self) -> None:
        pass

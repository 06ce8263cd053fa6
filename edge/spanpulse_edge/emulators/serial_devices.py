"""Serial sensors behind a pseudo-terminal. They run in real time, whatever the clock."""

from __future__ import annotations

import math
import os
import select
import struct
import threading
import time
import tty
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from spanpulse.units import GRAVITY
from spanpulse_edge.emulators.physics import Motion, at_rest

Device = Callable[[bytes], bytes]
"""Given what it has heard since it was last called, which may be nothing, returns what it sends."""

_TICK_S = 0.02


class Cable:
    """Within its block, ``port`` leads to the device. Enter it again to plug the adapter back in.

    Bytes arrive in batches of ``batch``, as through USB. With ``echo``, the host hears itself.
    """

    def __init__(self, port: Path, device: Device, *, echo: bool = False, batch: int = 7) -> None:
        self.port, self._device, self._echo, self._batch = port, device, echo, batch

    def __enter__(self) -> Cable:
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port.symlink_to(os.ttyname(self._slave))
        self._pulled = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._pulled.set()
        self._thread.join()
        self.port.unlink()
        os.close(self._master)
        os.close(self._slave)

    def _serve(self) -> None:
        while not self._pulled.is_set():
            heard = os.read(self._master, 256) if select.select([self._master], [], [], _TICK_S)[0] else b""
            sent = heard * self._echo + self._device(heard)
            for start in range(0, len(sent), self._batch):
                with suppress(BlockingIOError):
                    os.write(self._master, sent[start : start + self._batch])
                time.sleep(0.0005)


@dataclass
class ModbusDevices:
    """Registers by address. An unknown register gets an exception, or silence if not ``complains``.

    ``garbled`` spoils that many replies, and ``delay_s`` holds back the next one.
    """

    registers: Mapping[int, Mapping[int, int]]
    complains: bool = True
    garbled: int = 0
    delay_s: float = 0.0
    requests: list[bytes] = field(default_factory=list)

    def __call__(self, heard: bytes) -> bytes:
        if len(heard) != 8 or with_crc(heard[:6]) != heard or heard[0] not in self.registers:
            return b""
        self.requests = [*self.requests[-99:], heard]
        address, function, first, count = struct.unpack(">BBHH", heard[:6])
        words = [self.registers[address].get(register) for register in range(first, first + count)]
        if function not in (3, 4) or None in words:
            code = 2 if function in (3, 4) else 1
            return with_crc(bytes([address, function | 0x80, code])) * self.complains
        reply = with_crc(struct.pack(f">BBB{count}H", address, function, 2 * count, *words))
        time.sleep(self.delay_s)
        garbled, self.garbled, self.delay_s = bool(self.garbled), max(self.garbled - 1, 0), 0.0
        return reply[:3] + bytes([reply[3] ^ garbled]) + reply[4:]


def with_crc(body: bytes) -> bytes:
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xA001 if crc & 1 else 0)
    return body + crc.to_bytes(2, "little")


class EmulatedWitMotion(Mapping[int, int]):
    """Give it to ``ModbusDevices`` as an address's registers, or its ``stream`` to a cable."""

    def __init__(
        self,
        motion: Motion | None = None,
        temperature: float = 25.0,
        *,
        precise: bool = False,
        series: int = 901,
    ) -> None:
        self.motion, self.temperature, self.precise = motion or at_rest(), temperature, precise
        self.series = series
        self._started_s = time.monotonic()

    def stream(self, heard: bytes) -> bytes:
        accelerations, degrees = self._pose()
        angles = [round(angle * 32768 / 180) for angle in degrees]
        warmth = 340 * (self.temperature - 36.53) if self.series == 61 else 100 * self.temperature
        frames = {
            0x51: [*accelerations, round(warmth)],
            0x52: [0x55] * 4,
            0x53: [*angles, 0x46],
        }
        bodies = (
            struct.pack("<BB4H", 0x55, kind, *(w & 0xFFFF for w in words)) for kind, words in frames.items()
        )
        return b"".join(body + bytes([sum(body) & 0xFF]) for body in bodies)

    def __getitem__(self, register: int) -> int:
        accelerations, degrees = self._pose()
        if self.precise:
            angles = [round(1000 * angle) >> shift for angle in degrees for shift in (0, 16)]
        else:
            angles = [round(angle * 32768 / 180) for angle in degrees]
        words = [*accelerations, *[0] * 6, *angles, round(100 * self.temperature), 0, 0, 0]
        return dict(enumerate(words[: len(self)], 0x34))[register] & 0xFFFF

    def __iter__(self) -> Iterator[int]:
        return iter(range(0x34, 0x34 + len(self)))

    def __len__(self) -> int:
        return 16

    def _pose(self) -> tuple[list[int], list[float]]:
        x, y, z = self.motion(np.array([time.monotonic() - self._started_s]))[0] / GRAVITY
        degrees = [math.degrees(math.atan2(y, z)), math.degrees(math.atan2(-x, math.hypot(y, z))), 90.0]
        return [round(2048 * value) for value in (x, y, z)], degrees

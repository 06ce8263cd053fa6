"""The ADXL355 and ADXL345: their registers, FIFOs, overruns, noise and clocks."""

from bisect import bisect_right
from collections import deque

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.units import GRAVITY
from spanpulse_edge.emulators.bench import EmulatedChip
from spanpulse_edge.emulators.physics import Level, Motion, Oscillator, at_rest, steady

_BLOCK = 2048
_TRIM = b"\x9c\x41\x07\xe2\x35"


class _EmulatedAccelerometer(EmulatedChip):
    """Samples are made a block ahead, and enter the FIFO as their times pass.

    ``sensitivity`` and ``noise`` are multiples of the rated ones. ``overruns`` counts what was overwritten.
    """

    def __init__(
        self,
        motion: Motion | None = None,
        oscillator: Oscillator | None = None,
        *,
        seed: int = 0,
        noise: float = 1.0,
        sensitivity: float = 1.0,
    ) -> None:
        self.motion, self.oscillator = motion or at_rest(), oscillator or Oscillator()
        self.noise, self.sensitivity, self.responds_to_self_test = noise, sensitivity, True
        self.overruns = 0
        self._rng = np.random.default_rng(seed)
        self.power_on()

    def power_on(self) -> None:
        self.registers = bytearray(128)
        self._fifo: deque[bytes] = deque()
        self._overrun = False
        self._restart(0.0)

    def i2c(self, data: bytes, count: int, now_s: float) -> bytes:
        return self._access(data[0], data[1:], count, now_s)

    def _access(self, register: int, data: bytes, count: int, now_s: float) -> bytes:
        self._now_s = now_s
        self._advance(now_s)
        for offset, value in enumerate(data):
            self._write(register + offset, value)
            self._restart(now_s)
        return self._read(register, count, now_s) if count else b""

    def _restart(self, now_s: float) -> None:
        self._times_s, self._sets, self._taken = [now_s], [b""], 1

    def _advance(self, now_s: float) -> None:
        while rate_hz := self._rate_hz():
            due = bisect_right(self._times_s, now_s)
            for each in self._sets[self._taken : due]:
                self._push(each)
            self._taken = due
            if due < len(self._times_s):
                return
            times_s = self.oscillator.ticks(self._times_s[-1], _BLOCK, rate_hz)
            data = self._encode(times_s, rate_hz)
            size = len(data) // _BLOCK
            self._sets = [data[start : start + size] for start in range(0, len(data), size)]
            self._times_s, self._taken = times_s.tolist(), 0

    def _felt_g(self, times_s: Floats, noise_g: Floats | float, push_g: Floats) -> Floats:
        noise = self.noise * noise_g * self._rng.standard_normal((len(times_s), 3))
        return self.sensitivity * self.motion(times_s) / GRAVITY + noise + push_g * self.responds_to_self_test

    def _rate_hz(self) -> float:
        raise NotImplementedError

    def _encode(self, times_s: Floats, rate_hz: float) -> bytes:
        raise NotImplementedError

    def _push(self, one_set: bytes) -> None:
        raise NotImplementedError

    def _write(self, register: int, value: int) -> None:
        raise NotImplementedError

    def _read(self, register: int, count: int, now_s: float) -> bytes:
        raise NotImplementedError


class EmulatedAdxl355(_EmulatedAccelerometer):
    """Its FIFO holds single axes, so an overrun or a short read can leave it in the middle of a set.

    The next ``bad_resets`` resets load its trim wrongly, and the next ``garbled`` bursts have a bit flipped.
    """

    spi_mode, most_spi_hz = 0, 10e6
    temperature: Level = staticmethod(steady(25.0))
    bad_resets = garbled = 0
    _busy_until_s = 0.0
    _DELAYS_MS = (0.63, 1.00, 1.78, 3.26, 6.27, 12.34, 24.18, 47.59, 96.25, 189.58, 384.31)

    def power_on(self) -> None:
        super().power_on()
        self.registers[:4] = b"\xad\x1d\xed\x01"
        self.registers[0x27:0x2E] = b"\x01\x00\x60\x00\x00\x81\x01"
        self.registers[0x50:0x55] = _TRIM

    def spi(self, data: bytes, now_s: float) -> bytes:
        if data[0] & 1:
            return b"\x00" + self._access(data[0] >> 1, b"", len(data) - 1, now_s)
        self._access(data[0] >> 1, data[1:], 0, now_s)
        return bytes(len(data))

    def _rate_hz(self) -> float:
        return 0.0 if self.registers[0x2D] & 1 else 4000 / 2 ** (self.registers[0x28] & 0x0F)

    def _encode(self, times_s: Floats, rate_hz: float) -> bytes:
        registers = self.registers
        delay_s = self._DELAYS_MS[registers[0x28] & 0x0F] / 1000
        push_g = np.array([0.34, 0.34, 1.42]) * (registers[0x2E] == 0x03)
        felt_g = self._felt_g(times_s - delay_s, 25e-6 * np.sqrt(rate_hz / 4), push_g)
        offsets = 16.0 * np.frombuffer(bytes(registers[0x1E:0x24]), ">i2") + 9000 * (
            registers[0x50:0x55] != _TRIM
        )
        counts = np.rint(felt_g * 512_000 / 2 ** (registers[0x2C] & 3) - offsets).clip(-(2**19), 2**19 - 1)
        words = (counts.astype(np.int32) << 4 | (1, 0, 0)).astype(">i4")
        return words.view(np.uint8).reshape(-1, 4)[:, 1:].tobytes()

    def _push(self, one_set: bytes) -> None:
        self._fifo += one_set[:3], one_set[3:6], one_set[6:]
        while len(self._fifo) > 96:
            self._fifo.popleft()
            self._overrun, self.overruns = True, self.overruns + 1

    def _write(self, register: int, value: int) -> None:
        in_standby = self.registers[0x2D] & 1
        if (register, value) == (0x2F, 0x52):
            self._busy_until_s = self._now_s + 0.008
            self.power_on()
            self.registers[0x52] ^= bool(self.bad_resets)
            self.bad_resets = max(self.bad_resets - 1, 0)
        elif register in (0x2D, 0x2E) or (in_standby and 0x1E <= register < 0x2D):
            self.registers[register] = value
        if self.registers[0x2D] & 1:
            self._fifo.clear()

    def _read(self, register: int, count: int, now_s: float) -> bytes:
        if register == 0x11:
            words = (self._fifo.popleft() if self._fifo else b"\x00\x00\x03" for _ in range(0, count, 3))
            data = bytearray(b"".join(words)[:count])
            data[0] ^= 0x20 * bool(self.garbled)
            self.garbled = max(self.garbled - 1, 0)
            return bytes(data)
        if register < 0x11 < register + count:
            before = 0x11 - register
            return self._read(register, before, now_s) + self._read(0x11, count - before, now_s)
        entries = len(self._fifo)
        self.registers[4] = bool(entries) | (entries >= self.registers[0x29]) << 1 | self._overrun << 2
        self.registers[4] |= (now_s < self._busy_until_s) << 4
        self.registers[5] = entries
        if register <= 7 and register + count > 6:
            self.registers[6:8] = round(1885 - 9.05 * (self.temperature(now_s) - 25)).to_bytes(2)
        self._overrun &= not register <= 4 < register + count
        return bytes(self.registers[register : register + count])


class EmulatedAdxl345(_EmulatedAccelerometer):
    """At 3.3 V. Any read of the data registers takes a whole set out of the FIFO.

    The next set that is read has the bits of ``flipped`` inverted; x is in the lowest 16.
    """

    spi_mode, most_spi_hz = 3, 1.5e6
    flipped = 0

    def power_on(self) -> None:
        super().power_on()
        self.registers[0x00], self.registers[0x2C] = 0xE5, 0x0A

    def spi(self, data: bytes, now_s: float) -> bytes:
        register, count = data[0] & 0x3F, len(data) - 1
        if not data[0] & 0x80:
            self._access(register, data[1:], 0, now_s)
        if not data[0] & 0x80 or self.registers[0x31] & 0x40:
            return bytes(len(data))
        if data[0] & 0x40:
            return b"\x00" + self._access(register, b"", count, now_s)
        return b"\x00" + self._access(register, b"", 1, now_s) * count

    def _rate_hz(self) -> float:
        return 3200 / 2 ** (15 - (self.registers[0x2C] & 0x0F)) if self.registers[0x2D] & 0x08 else 0.0

    def _encode(self, times_s: Floats, rate_hz: float) -> bytes:
        form = self.registers[0x31]
        noise_g = np.array([2.9e-3, 2.9e-3, 4.3e-3]) * np.sqrt(max(rate_hz / 100, 1))
        felt_g = self._felt_g(times_s, noise_g, np.array([1.7, -1.7, 2.4]) * bool(form & 0x80))
        felt_g += 0.0156 * np.frombuffer(bytes(self.registers[0x1E:0x21]), np.int8)
        coarseness, limit = (1, 512 << (form & 3)) if form & 0x08 else (1 << (form & 3), 512)
        return np.rint(felt_g * (265, 265, 256) / coarseness).clip(-limit, limit - 1).astype("<i2").tobytes()

    def _push(self, one_set: bytes) -> None:
        mode = self.registers[0x38] >> 6
        if len(self._fifo) >= (33 if mode else 1):
            self._overrun, self.overruns = True, self.overruns + 1
            if mode == 1:
                return
            self._fifo.popleft()
        self._fifo.append(one_set)

    def _write(self, register: int, value: int) -> None:
        if 0x1D <= register <= 0x31 or register == 0x38:
            self.registers[register] = value
        if register == 0x38 and not value >> 6:
            self._fifo.clear()

    def _read(self, register: int, count: int, now_s: float) -> bytes:
        self.registers[0x30] = bool(self._fifo) << 7 | self._overrun
        self.registers[0x39] = len(self._fifo)
        if register <= 0x37 and register + count > 0x32 and self._fifo:
            sent = int.from_bytes(self._fifo.popleft(), "little") ^ self.flipped
            self.registers[0x32:0x38], self._overrun, self.flipped = sent.to_bytes(6, "little"), False, 0
        return bytes(self.registers[register : register + count])

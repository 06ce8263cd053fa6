"""WitMotion tiltmeters, by Modbus RTU or by their 0x55 stream.

Nothing is ever written to them, so their zero cannot move. Yaw is magnetic, and useless near steel.
"""

import math
import struct
from collections.abc import Sequence
from typing import Literal

import numpy as np
import serial
from pydantic import Field

from spanpulse.arrays import Floats
from spanpulse.settings.section import Name, Section
from spanpulse.units import GRAVITY
from spanpulse_edge.drivers.buses import Up
from spanpulse_edge.drivers.modbus import SERIAL_ADVICE, LineSettings, ModbusSensor, unpack
from spanpulse_edge.sensors.channel import SensorChannel, temperature, tilt
from spanpulse_edge.sensors.sensor import Glitch, LiveSensor, Reading, SensorError

RegisterMap = Literal["standard", "high-precision"]
Frame = tuple[int, tuple[int, ...]]

_ACCELERATIONS, _ANGLES = 0x34, 0x3D
_ANGLE_WORDS = {"standard": 4, "high-precision": 7}
_START, _FRAME_BYTES, _ACCELERATION_FRAME, _ANGLE_FRAME = 0x55, 11, 0x51, 0x53
_FRAME_TYPES = {*range(0x50, 0x5B), 0x5F}
_DEGREES_PER_COUNT, _M_S2_PER_COUNT = 180 / 32768, 16 * GRAVITY / 32768
_THERMOMETERS = {901: (100, 0.0), 61: (340, 36.53)}  # counts per °C and °C at zero, from the data sheets


class _Mounting(Section):
    roll_sign: Literal[1, -1] = 1
    pitch_sign: Literal[1, -1] = 1
    up: Up = "+z"

    def radians(self, roll: float, pitch: float) -> tuple[float, float]:
        """Roll wraps at −135°, away from every square mounting: upside down, it would flip between ±180°."""
        return self.roll_sign * math.radians((roll + 135) % 360 - 135), self.pitch_sign * math.radians(pitch)


class WitMotionSettings(LineSettings, _Mounting):
    address: int = Field(default=0x50, ge=1, le=247)
    register_map: RegisterMap


class StreamSettings(_Mounting):
    port: Name
    baud: int = Field(default=9600, ge=300, le=921_600)
    series: Literal[901, 61] = 901

    @property
    def connection(self) -> str:
        return self.port


def decode_registers(words: Sequence[int], register_map: RegisterMap) -> tuple[float, float, float]:
    """Roll and pitch in degrees, and °C, from the registers that start at 0x3D."""
    celsius = unpack(words[-1:], "int16") / 100
    if register_map == "standard":
        roll, pitch = (unpack([word], "int16") * _DEGREES_PER_COUNT for word in words[:2])
    else:
        roll, pitch = (unpack(words[at : at + 2], "int32", low_word_first=True) / 1000 for at in (0, 2))
    return roll, pitch, celsius


def decode_frames(data: bytes) -> tuple[list[Frame], bytes]:
    """The type and words of each whole frame, and the bytes that may begin another."""
    frames: list[Frame] = []
    at = 0
    while (at := data.find(_START, at)) >= 0:
        frame = data[at : at + _FRAME_BYTES]
        if len(frame) < _FRAME_BYTES:
            return frames, frame
        if frame[1] in _FRAME_TYPES and sum(frame[:-1]) & 0xFF == frame[-1]:
            frames.append((frame[1], struct.unpack("<4h", frame[2:-1])))
            at += _FRAME_BYTES
        else:
            at += 1
    return frames, b""


def _channels(sensor: LiveSensor) -> tuple[SensorChannel, ...]:
    name = sensor.channel_name
    return tilt(name("roll")), tilt(name("pitch")), temperature(name("temperature"))


class WitMotion(ModbusSensor):
    Settings = WitMotionSettings
    settings: WitMotionSettings

    def prepare(self) -> None:
        super().prepare()
        self.slow = _channels(self)

    def open(self) -> None:
        """The wrong map gives valid frames and wrong numbers, but high words give themselves away.

        In the standard map, the same two registers would mean both dead level and 0.00 °C.
        """
        words = self.line.read(self.settings.address, _ANGLES, 4)
        precise = all(-3 <= unpack([word], "int16") <= 2 for word in words[1::2])
        if (found := "high-precision" if precise else "standard") != self.settings.register_map:
            raise SensorError(f'it is another model: set register_map = "{found}"')

    def read(self) -> Reading:
        settings = self.settings
        words = self.line.read(settings.address, _ANGLES, _ANGLE_WORDS[settings.register_map])
        roll, pitch, celsius = decode_registers(words, settings.register_map)
        values = (*settings.radians(roll, pitch), celsius)
        return Reading({channel.name: value for channel, value in zip(self.slow, values, strict=True)})

    def gravity(self) -> Floats:
        words = self.line.read(self.settings.address, _ACCELERATIONS, 3)
        return np.array([unpack([word], "int16") for word in words]) * _M_S2_PER_COUNT


class WitMotionStream(LiveSensor):
    Settings = StreamSettings
    settings: StreamSettings
    poll_s = 0.4
    # The slowest setting sends a frame every 5 s.
    silence_s = 11.0
    advice = SERIAL_ADVICE
    _port: serial.Serial | None = None

    def prepare(self) -> None:
        self.slow = _channels(self)

    def open(self) -> None:
        self._port = serial.Serial(self.settings.port, self.settings.baud, timeout=0, exclusive=True)
        self._rest, self._gravity = b"", np.empty(0)

    def read(self) -> Reading:
        assert self._port
        data = self._port.read(1 << 16)
        frames, self._rest = decode_frames(self._rest + data)
        if data and not frames:
            raise Glitch("what it sends makes no sense; is the baud rate right?")
        roll, pitch, celsius = (channel.name for channel in self.slow)
        values = {}
        if angles := [words for kind, words in frames if kind == _ANGLE_FRAME]:
            radians = [self.settings.radians(*np.multiply(words[:2], _DEGREES_PER_COUNT)) for words in angles]
            values[roll], values[pitch] = np.mean(radians, axis=0)
        if motions := [words for kind, words in frames if kind == _ACCELERATION_FRAME]:
            counts_per_c, offset_c = _THERMOMETERS[self.settings.series]
            self._gravity = np.multiply(motions[-1][:3], _M_S2_PER_COUNT)
            values[celsius] = motions[-1][3] / counts_per_c + offset_c
        return Reading(values)

    def gravity(self) -> Floats:
        complaint = "it sends no accelerations"
        for _ in range(math.ceil(self.silence_s / self.poll_s)):
            self.hardware.clock.sleep(self.poll_s)
            try:
                self.read()
            except Glitch as glitch:
                complaint = str(glitch)
            if len(self._gravity):
                return self._gravity
        raise SensorError(complaint)

    def close(self) -> None:
        port, self._port = self._port, None
        if port:
            port.close()

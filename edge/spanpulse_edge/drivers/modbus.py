"""Any Modbus RTU sensor, described by a map of its registers."""

import struct
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from spanpulse.errors import InputError
from spanpulse.settings.section import Duration, Name, Section
from spanpulse_edge.drivers.modbus_line import ModbusLine
from spanpulse_edge.sensors.channel import ValueSettings
from spanpulse_edge.sensors.sensor import LiveSensor, Reading

SERIAL_ADVICE = "Check its power, the port, the baud rate, and that this user is in the group dialout."
_FORMATS = {"int16": ">h", "uint16": ">H", "int32": ">i", "uint32": ">I", "float32": ">f"}


class LineSettings(Section):
    """``echo`` is for adapters that hear what they send, and ``timeout`` for sensors that answer slowly."""

    port: Name
    address: int = Field(ge=1, le=247)
    baud: int = Field(default=9600, ge=300, le=921_600)
    parity: Literal["N", "E", "O"] = "N"
    stop_bits: Literal[1, 2] = 1
    echo: bool = False
    timeout: Annotated[Duration, Field(le=5)] = 0.5
    every: Duration = 2.0

    @property
    def connection(self) -> str:
        return f"{self.port} at {self.address}"


class RegisterSettings(ValueSettings):
    """A register's ``number`` counts from 0, as on the wire."""

    number: int = Field(ge=0, le=0xFFFF)
    table: Literal["holding", "input"] = "holding"
    type: Literal["int16", "uint16", "int32", "uint32", "float32"] = "int16"
    low_word_first: bool = False

    @property
    def count(self) -> int:
        return struct.calcsize(_FORMATS[self.type]) // 2

    def decode(self, words: Sequence[int]) -> float:
        raw = unpack(words, self.type, low_word_first=self.low_word_first)
        return float(self.scaled(raw))


class ModbusSettings(LineSettings):
    registers: tuple[RegisterSettings, ...] = Field(min_length=1)


def unpack(words: Sequence[int], type: str, *, low_word_first: bool = False) -> float:
    ordered = reversed(words) if low_word_first else words
    return struct.unpack(_FORMATS[type], b"".join(word.to_bytes(2) for word in ordered))[0]


class ModbusSensor(LiveSensor):
    settings: LineSettings
    advice = SERIAL_ADVICE + " On RS-485, check the address and try A and B the other way round."

    def prepare(self) -> None:
        settings = self.settings
        if 2 * settings.every > self.site.analysis.window:
            raise InputError("'every' must be at most half of the window, or some windows get no reading.")
        line = ModbusLine(
            settings.port, settings.baud, settings.parity, settings.stop_bits, settings.echo, settings.timeout
        )
        self.line: ModbusLine = self.hardware.serial_lines.setdefault(settings.port, line)
        self.poll_s = settings.every
        if self.line.format != line.format:
            raise InputError(
                f"all sensors on {settings.port} need the same baud, parity, stop_bits, echo and timeout."
            )

    def open(self) -> None:
        self.read()

    def close(self) -> None:
        self.line.close()


class Modbus(ModbusSensor):
    Settings = ModbusSettings
    settings: ModbusSettings

    def prepare(self) -> None:
        super().prepare()
        self.slow = tuple(each.channel(self.channel_name(each.name)) for each in self.settings.registers)

    def read(self) -> Reading:
        values = {}
        for channel, entry in zip(self.slow, self.settings.registers, strict=True):
            words = self.line.read(
                self.settings.address, entry.number, entry.count, inputs=entry.table == "input"
            )
            values[channel.name] = entry.decode(words)
        return Reading(values)

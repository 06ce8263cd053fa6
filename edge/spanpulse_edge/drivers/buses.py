"""What drivers have in common on SPI and I2C: their settings, their registers and their checksums."""

from collections.abc import Mapping
from typing import ClassVar, Literal

from pydantic import field_validator

from spanpulse.settings.section import Section
from spanpulse_edge.sensors.hardware import I2c, Spi
from spanpulse_edge.sensors.sensor import LiveSensor, SensorError

Up = Literal["+x", "-x", "+y", "-y", "+z", "-z"]
"""The axis on a sensor's label that points to the sky."""

ON_SPI, ON_I2C = {"spi": "/dev/spidev0.0"}, {"i2c": "/dev/i2c-1"}
SPI_ADVICE = "Check 3.3 V, ground, MISO, MOSI, clock and chip select, and that config.txt has dtparam=spi=on."
I2C_ADVICE = "Check 3.3 V, ground, SDA, SCL and the address, and that config.txt has dtparam=i2c_arm=on."


class BusSettings(Section):
    examples: ClassVar[dict[str, str]] = ON_SPI | ON_I2C
    bus: str
    address: int = 0

    @field_validator("bus")
    @classmethod
    def _of_a_known_kind(cls, bus: str) -> str:
        if not any(kind in bus.rpartition("/")[2] for kind in cls.examples):
            raise ValueError(f"must be a device such as {' or '.join(cls.examples.values())}, not {bus!r}")
        return bus

    @property
    def on_spi(self) -> bool:
        return "spi" in self.bus.rpartition("/")[2]

    @property
    def connection(self) -> str:
        """What no two sensors can share."""
        return self.bus if self.on_spi else f"{self.bus} at {self.address:#04x}"

    @property
    def wires(self) -> str:
        """The same for all sensors that hear one another's traffic."""
        return self.bus.rpartition(".")[0] if self.on_spi else self.bus


class Chip(LiveSensor):
    """A chip on either bus. For registers on SPI, ``spi_command`` gives a transfer's first byte."""

    settings: BusSettings
    spi_mode: int = 0
    spi_speed_hz: int = 1_000_000
    _link: Spi | I2c | None = None
    spi: Spi
    i2c: I2c

    def connect(self) -> None:
        settings = self.settings
        self.advice = SPI_ADVICE if settings.on_spi else I2C_ADVICE
        if settings.on_spi and self.spi_mode == 3:
            self.advice += " Before the Pi 5, SPI1 cannot drive this chip: use SPI0 or I2C."
        if settings.on_spi:
            self._link = self.spi = self.hardware.spi(settings.bus, self.spi_mode, self.spi_speed_hz)
        else:
            self._link = self.i2c = self.hardware.i2c(settings.bus, settings.address)

    def close(self) -> None:
        link, self._link = self._link, None
        if link:
            link.close()

    def spi_command(self, register: int, *, read: bool) -> int:
        raise NotImplementedError

    def read_registers(self, first: int, count: int = 1) -> bytes:
        if self.settings.on_spi:
            return self.spi.transfer(bytes([self.spi_command(first, read=True)]) + bytes(count))[1:]
        return self.i2c.transfer(bytes([first]), count)

    def write_register(self, register: int, value: int) -> None:
        if self.settings.on_spi:
            self.spi.transfer(bytes([self.spi_command(register, read=False), value]))
        else:
            self.i2c.transfer(bytes([register, value]))

    def write_registers(self, values: Mapping[int, int]) -> None:
        """Write one-byte registers in order, and read each back."""
        for register, value in values.items():
            self.write_register(register, value)
            if (found := self.read_registers(register)[0]) != value:
                raise SensorError(f"register {register:#04x} was set to {value:#04x}, and reads {found:#04x}")


def expect_identity(found: bytes, expected: bytes, part: str) -> None:
    """SPI has no acknowledge: a chip that is not there reads as all zeros or all ones."""
    if found != expected:
        absent = set(found) in ({0x00}, {0xFF})
        raise SensorError(
            "nothing answers"
            if absent
            else f"it is not the {part} that the site file names: its id is {found.hex(' ')}"
        )


def crc8(data: bytes, polynomial: int) -> int:
    """Most significant bit first, from 0xFF."""
    crc = 0xFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ (polynomial if crc & 0x80 else 0)) & 0xFF
    return crc

"""One RS-485 cable, on which the Modbus RTU sensors take turns."""

import logging
import threading
import time
from contextlib import suppress

import serial
from pymodbus.exceptions import ModbusException
from pymodbus.framer import FramerRTU
from pymodbus.pdu import ModbusPdu
from pymodbus.pdu.data_message import PDUreadHoldingRegisters, PDUreadInputRegisters

from spanpulse_edge.sensors.sensor import Glitch, SensorError

# pymodbus would log every bad frame. The acquisition logs each change of state once.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

_FRAME_GAP_BITS = 3.5 * 11
_LEAST_FRAME_GAP_S = 0.00175
_MOST_BYTES = 1024  # of noise and echo, before a reply


class ModbusLine:
    """The port is opened on demand and closed on failure, so a replugged adapter gets its name back.

    pymodbus makes and parses the frames. Its client is not used: it waits by the date, which can step back.
    """

    def __init__(
        self, port: str, baud: int, parity: str, stop_bits: int, echo: bool, timeout_s: float
    ) -> None:
        self.format = (baud, parity, stop_bits, echo, timeout_s)
        self._name, self._echo, self._timeout_s = port, echo, timeout_s
        self._lock = threading.Lock()
        self._framer = FramerRTU(is_request=False, get_mcb=None)
        self._port: serial.Serial | None = None

    def read(self, address: int, first: int, count: int, *, inputs: bool = False) -> list[int]:
        """Holding registers, or input registers, as unsigned words."""
        kind = PDUreadInputRegisters if inputs else PDUreadHoldingRegisters
        request = self._framer.buildFrame(kind(is_request=True, dev_id=address, address=first, count=count))
        with self._lock:
            try:
                reply = self._exchange(request, address)
            except OSError as error:
                self._close()
                raise SensorError(str(error)) from error
            if reply is None:
                # A reply does not name its registers, so a late one must be let in, to be thrown away.
                time.sleep(self._timeout_s)
                raise Glitch(f"address {address} does not answer")
        if not isinstance(reply, kind):
            code = int(getattr(reply, "exception_code", 0))
            raise Glitch(f"it refuses register {first:#x} with Modbus exception {code}")
        if len(reply.registers) != count:
            raise Glitch(f"it sends {len(reply.registers)} registers where {count} were asked for")
        return list(reply.registers)

    def close(self) -> None:
        with self._lock:
            self._close()

    def _exchange(self, request: bytes, address: int) -> ModbusPdu | None:
        port = self._port = self._port or self._open()
        time.sleep(max(_FRAME_GAP_BITS / self.format[0], _LEAST_FRAME_GAP_S))
        port.read(port.in_waiting)
        port.write(request)
        heard = b""
        while len(heard) < _MOST_BYTES and (more := port.read(port.in_waiting or 1)):
            heard += more
            with suppress(ModbusException):
                _, reply = self._framer.handleFrame(heard[len(request) * self._echo :], address, 0)
                if reply is not None:
                    return reply
        return None

    def _open(self) -> serial.Serial:
        baud, parity, stop_bits, _, timeout_s = self.format
        try:
            return serial.Serial(
                self._name, baud, 8, parity, stop_bits, timeout_s, write_timeout=timeout_s, exclusive=True
            )
        except OSError:
            raise
        except Exception as error:  # pyserial passes on termios' own errors
            raise SensorError(f"{self._name} cannot do {baud} baud, 8{parity}{stop_bits}") from error

    def _close(self) -> None:
        port, self._port = self._port, None
        if port:
            port.close()

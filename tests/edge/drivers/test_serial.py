import math
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st

from spanpulse.errors import InputError
from spanpulse.units import GRAVITY
from spanpulse_edge.drivers.modbus import unpack
from spanpulse_edge.drivers.witmotion import decode_frames
from spanpulse_edge.emulators.physics import at_rest
from spanpulse_edge.emulators.serial_devices import Cable, EmulatedWitMotion, ModbusDevices, with_crc
from spanpulse_edge.sensors.hardware import Hardware
from spanpulse_edge.sensors.registry import make_sensors
from spanpulse_edge.sensors.sensor import Glitch, SensorError
from support.sensors import opened, sensor_on, site_with

POSE = GRAVITY * np.array([math.sin(0.02), math.sin(-0.01), 1.0])
POSE_VALUES = {"s_roll": -0.01, "s_pitch": -0.02, "s_temperature": -4.5}
GAP = {"name": "gap", "number": 0}


@pytest.fixture
def port(tmp_path):
    return tmp_path / "ttyUSB0"


def witmotion(port, register_map="standard", **settings):
    return closing(
        opened(Hardware(), driver="witmotion", port=str(port), register_map=register_map, **settings)
    )


def modbus(port, *registers, **settings):
    return closing(
        sensor_on(Hardware(), driver="modbus", port=str(port), address=1, registers=registers, **settings)
    )


def test_the_emulators_checksum_is_modbus():
    assert with_crc(b"123456789")[-2:] == b"\x37\x4b"


def test_witmotion_published_frames(port):
    exchanges = {
        "50 03 00 34 00 03 49 84": "50 03 06 FF 8B 00 05 07 FF 32 87",
        "50 03 00 3D 00 04 D8 44": "50 03 08 01 00 FF 00 40 00 09 C4 57 EA",
    }
    answer = lambda heard: bytes.fromhex(exchanges.get(heard.hex(" ").upper(), ""))  # noqa: E731
    with Cable(port, answer), witmotion(port) as sensor:
        assert sensor.gravity() / GRAVITY == pytest.approx([-0.057129, 0.002441, 0.999512], abs=1e-6)
        assert list(sensor.read().values.values()) == [math.radians(1.40625), math.radians(-1.40625), 25.0]


def test_high_precision_angles_have_the_low_word_first(port):
    words = [0xFA24, 0xFFFF, 0x0CE2, 0x0000, 0xA88C, 0x0002, 2500]
    with (
        Cable(port, ModbusDevices({0x50: dict(enumerate(words, 0x3D))})),
        witmotion(port, "high-precision") as sensor,
    ):
        assert list(sensor.read().values.values()) == pytest.approx(
            [math.radians(-1.5), math.radians(3.298), 25]
        )


@pytest.mark.parametrize("precise", [False, True])
@pytest.mark.parametrize("echo", [False, True])
def test_witmotion_reads_its_own_map_and_refuses_the_other(port, precise, echo):
    right, wrong = ("high-precision", "standard")[:: 1 if precise else -1]
    devices = ModbusDevices({0x50: EmulatedWitMotion(at_rest(POSE), -4.5, precise=precise)})
    with Cable(port, devices, echo=echo, batch=3):
        with witmotion(port, right, echo=echo) as sensor:
            assert sensor.read().values == pytest.approx(POSE_VALUES, abs=6e-5)
        with pytest.raises(SensorError, match=f'"{right}"'):
            witmotion(port, wrong, echo=echo)
    assert {request[1] for request in devices.requests} == {3}


def test_upside_down_the_roll_does_not_flip(port):
    device = EmulatedWitMotion()
    with Cable(port, ModbusDevices({0x50: device})), witmotion(port, pitch_sign=-1) as sensor:
        for lean in (0.001, -0.001):
            device.motion = at_rest(GRAVITY * np.array([0.01, lean, -1]))
            values = sensor.read().values
            assert (values["s_roll"], values["s_pitch"]) == pytest.approx((math.pi - lean, 0.01), abs=1e-4)


def test_a_register_map_gives_scaled_values(port):
    words = [0xFF9C, 0xFF9C, 0x3FC0, 0x0000, 0xFFFE, 0xFFFF, 0x7FFF]
    registers = [
        {"name": "a", "number": 0, "scale": 0.1, "offset": 1},
        {"name": "b", "number": 1, "type": "uint16", "table": "input"},
        {"name": "c", "number": 2, "type": "float32"},
        {"name": "d", "number": 4, "type": "int32", "low_word_first": True},
        {"name": "e", "number": 6, "no_value": 32767},
    ]
    devices = ModbusDevices({1: dict(enumerate(words))})
    with Cable(port, devices), modbus(port, *registers) as sensor:
        assert list(sensor.read().values.values()) == pytest.approx(
            [-9, 65436, 1.5, -2, math.nan], nan_ok=True
        )
    assert [request[1] for request in devices.requests] == [3, 4, 3, 3, 3]


@given(st.integers(-(2**31), 2**31 - 1))
def test_any_long_value_unpacks_in_either_order(value):
    words = struct.unpack(">HH", struct.pack(">i", value))
    assert unpack(words, "int32") == unpack(words[::-1], "int32", low_word_first=True) == value


@pytest.mark.parametrize(("complains", "message"), [(True, "exception 2"), (False, "does not answer")])
def test_an_unknown_register_may_get_an_exception_or_silence(port, complains, message):
    with (
        Cable(port, ModbusDevices({1: {}}, complains)),
        modbus(port, GAP) as sensor,
        pytest.raises(Glitch, match=message),
    ):
        sensor.read()


@pytest.mark.parametrize("mishap", [{"garbled": 1}, {"delay_s": 0.7}])
def test_a_spoilt_or_late_reply_is_never_taken_for_a_value(port, mishap):
    with Cable(port, ModbusDevices({1: {0: 100, 1: 200}}, **mishap)), modbus(port, GAP) as sensor:
        with pytest.raises(Glitch):
            sensor.read()
        assert sensor.line.read(1, 1, 1) == [200]


def test_sensors_share_a_cable(port):
    entries = [
        {"name": f"s{n}", "driver": "modbus", "port": str(port), "address": n, "registers": [GAP]}
        for n in (1, 2)
    ]
    sensors = make_sensors(site_with(*entries), Hardware())
    with (
        Cable(port, ModbusDevices({1: {0: 11}, 2: {0: 22}})),
        ThreadPoolExecutor() as pool,
        closing(sensors[0]),
    ):
        assert (
            list(pool.map(lambda one: one.read().values, sensors * 5)) == [{"s1_gap": 11}, {"s2_gap": 22}] * 5
        )
    with pytest.raises(InputError, match="same baud"):
        make_sensors(site_with(entries[0], entries[1] | {"baud": 19200}), Hardware())


def test_an_adapter_can_be_unplugged_and_plugged_in_again(port):
    cable = Cable(port, ModbusDevices({1: {0: 7}}))
    with modbus(port, GAP) as sensor:
        with cable:
            assert sensor.read().values == {"s_gap": 7}
        for _ in range(2):
            with pytest.raises(SensorError):
                sensor.read()
        with cable:
            assert sensor.read().values == {"s_gap": 7}


def test_stream_worked_examples():
    data = bytes.fromhex(
        "55 51 00 00 00 F8 00 08 C4 09 73  55 55  55 53 55 55 00 C0 00 00 00 00 12  55 53 00"
    )
    assert decode_frames(data) == (
        [(0x51, (0, -2048, 2048, 2500)), (0x53, (0x5555, -16384, 0, 0))],
        b"\x55\x53\x00",
    )


@given(
    st.lists(st.tuples(*[st.sampled_from([0x5555, 0x5355, 0, -1, 1234])] * 4), max_size=8), st.integers(1, 30)
)
def test_frames_survive_any_cutting_of_the_stream(contents, size):
    bodies = [struct.pack("<BB4h", 0x55, 0x53, *words) for words in contents]
    data, found, rest = b"".join(body + bytes([sum(body) & 0xFF]) for body in bodies), [], b""
    for start in range(0, len(data), size):
        frames, rest = decode_frames(rest + data[start : start + size])
        found += frames
    assert found == [(0x53, words) for words in contents]


@given(st.binary(max_size=60))
def test_noise_leaves_less_than_a_frame_and_the_stream_recovers(noise):
    assert len(decode_frames(noise)[1]) < 11
    frames, _ = decode_frames(noise + bytes.fromhex("55 53 00 01 00 FF 00 40 00 00 E8") * 2)
    assert frames[-1] == (0x53, (256, -256, 16384, 0))


@pytest.mark.parametrize("series", [901, 61])
def test_the_stream_gives_tilt_and_takes_temperature_from_the_right_frame(port, series):
    with (
        Cable(port, EmulatedWitMotion(at_rest(POSE), -4.5, series=series).stream),
        closing(opened(Hardware(), driver="witmotion-stream", port=str(port), series=series)) as sensor,
    ):
        values, deadline = {}, time.monotonic() + 30
        while len(values) < 3 and time.monotonic() < deadline:
            time.sleep(0.1)
            values |= sensor.read().values
        assert values.pop("s_temperature") == pytest.approx(-4.5, abs=1 / 340)
        assert values | {"s_temperature": -4.5} == pytest.approx(POSE_VALUES, abs=6e-5)


def test_a_slow_sensor_is_read_with_a_longer_timeout(port):
    with Cable(port, ModbusDevices({1: {0: 7}}, delay_s=0.7)), modbus(port, GAP, timeout="5s") as sensor:
        assert sensor.read().values == {"s_gap": 7}


def test_a_port_without_parity_says_so(port):
    """A pseudo-terminal has none, like the Pi's mini UART, and refuses it once nothing else changes."""
    with Cable(port, ModbusDevices({1: {0: 7}})), modbus(port, GAP, parity="E") as sensor:
        serial.Serial(str(port)).close()
        with pytest.raises(SensorError, match="cannot do 9600 baud, 8E1"):
            sensor.read()

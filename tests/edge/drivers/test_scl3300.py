import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanpulse.units import GRAVITY
from spanpulse_edge.drivers.scl3300 import decode, encode
from spanpulse_edge.emulators.physics import at_rest, steady
from spanpulse_edge.emulators.scl3300 import EmulatedScl3300
from spanpulse_edge.sensors.sensor import Glitch, SensorError
from support.sensors import SPI, bench_with, opened

POSE = np.array([-26, 141, 11888]) / 12000 * GRAVITY
POSE_VALUES = {"s_tilt_x": math.radians(-0.1263), "s_tilt_y": math.radians(0.6795), "s_temperature": 26.05}


def rig(pose=POSE):
    chip = EmulatedScl3300(at_rest(pose), steady(26.05), noise=0)
    return chip, bench_with((SPI, chip))


@pytest.mark.parametrize(
    ("operation", "value", "frame"),
    [
        (0x01, 0, "040000F7"),
        (0x05, 0, "140000EF"),
        (0x06, 0, "180000E5"),
        (0x09, 0, "240000C7"),
        (0x10, 0, "40000091"),
        (0x2C, 0x1F, "B0001F6F"),
        (0x2D, 3, "B4000338"),
        (0x2D, 0x20, "B4002098"),
        (0x3F, 0, "FC000073"),
    ],
)
def test_requests_are_the_makers(operation, value, frame):
    assert encode(operation, value) == bytes.fromhex(frame)


@pytest.mark.parametrize(
    ("frame", "reply"),
    [
        ("05FFE6C5", (0x01, 1, -26)),
        ("0D2E70B7", (0x03, 1, 11888)),
        ("25FFE94E", (0x09, 1, -23)),
        ("25C0006B", (0x09, 1, -16384)),
        ("151614D8", (0x05, 1, 0x1614)),
        ("1B00407A", (0x06, 3, 0x40)),
    ],
)
def test_worked_replies(frame, reply):
    assert decode(bytes.fromhex(frame)) == reply


@given(st.integers(0, 63), st.integers(0, 0xFFFF), st.integers(0, 31))
def test_any_frame_decodes_and_any_flipped_bit_is_caught(operation, value, bit):
    frame = encode(operation, value)
    assert (decode(frame).operation, decode(frame).value & 0xFFFF) == (operation, value)
    with pytest.raises(Glitch):
        decode((int.from_bytes(frame) ^ 1 << bit).to_bytes(4))


def test_the_emulator_gives_the_published_start_up():
    chip, _ = rig()
    requests = [
        "B4002098",
        "B4000225",
        "B0001F6F",
        "180000E5",
        "180000E5",
        "180000E5",
        "40000091",
        "040000F7",
    ]
    replies = [
        chip.spi(bytes.fromhex(frame), 0.2 * step).hex().upper() for step, frame in enumerate(requests)
    ]
    assert replies[2:] == ["B70002A9", "B3001FE3", "1B00129E", "1900129D", "1900006A", "4100C136"]


@pytest.mark.parametrize("mode", [1, 2, 3, 4])
@pytest.mark.parametrize("leftover", [{}, {"bank": 1}, {"asleep": True}])
def test_tilts_are_signed_radians_from_any_earlier_state(mode, leftover):
    chip, bench = rig()
    vars(chip).update(leftover)
    sensor = opened(bench, driver="scl3300", bus=SPI, mode=mode)
    values = sensor.read().values
    assert values.pop("s_temperature") == pytest.approx(26.05, abs=0.03)
    assert values == {name: pytest.approx(POSE_VALUES[name], abs=5e-5) for name in ("s_tilt_x", "s_tilt_y")}
    assert sensor.gravity() == pytest.approx(POSE, abs=0.002)


def test_on_a_wall_it_gives_the_two_level_axes():
    _, bench = rig(GRAVITY * np.array([-1, 0.01, -0.02]))
    values = opened(bench, driver="scl3300", bus=SPI, up="-x").read().values
    assert (values["s_tilt_y"], values["s_tilt_z"]) == pytest.approx((0.01, -0.02), abs=1e-4)


def test_saturation_and_bad_checksums_cost_one_reading():
    chip, bench = rig()
    sensor = opened(bench, driver="scl3300", bus=SPI)
    chip.flags = 0x40
    with pytest.raises(Glitch, match="out of range"):
        sensor.read()
    chip.garbled = 2
    with pytest.raises(Glitch, match="checksums"):
        sensor.read()
    assert sensor.read().values == pytest.approx(POSE_VALUES, abs=0.03)


def test_a_dip_in_supply_is_not_read_as_zero_tilt():
    chip, bench = rig()
    sensor = opened(bench, driver="scl3300", bus=SPI)
    chip.power_on()
    with pytest.raises(SensorError, match="restarted") as caught:
        sensor.read()
    assert not isinstance(caught.value, Glitch)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"identity": 0x51}, "not the SCL3300"),
        ({"plugged": False}, "nothing answers"),
        ({"plugged": False, "floating": 0}, "nothing answers"),
    ],
)
def test_an_absent_or_other_part_is_refused(change, message):
    chip, bench = rig()
    vars(chip).update(change)
    with pytest.raises(SensorError, match=message):
        opened(bench, driver="scl3300", bus=SPI)

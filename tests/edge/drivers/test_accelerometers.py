import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanpulse.units import GRAVITY
from spanpulse_edge.drivers import adxl345, adxl355
from spanpulse_edge.emulators.accelerometers import EmulatedAdxl345, EmulatedAdxl355
from spanpulse_edge.emulators.physics import at_rest
from spanpulse_edge.sensors.sensor import SensorError
from support.sensors import I2C, SPI, bench_with, opened

POSE = np.array([1.0, -2.0, 9.5])
CHIPS = {"adxl355": (EmulatedAdxl355, 0x1D), "adxl345": (EmulatedAdxl345, 0x53)}
each_chip = pytest.mark.parametrize("driver", CHIPS)
each_bus = pytest.mark.parametrize("bus", [SPI, I2C])


def rig(driver, bus=SPI, **options):
    kind, address = CHIPS[driver]
    chip = kind(at_rest(POSE), **{"noise": 0} | options)
    return chip, bench_with((bus, chip, address * (bus == I2C)))


def read_after(sensor, pause_s):
    sensor.hardware.clock.sleep(pause_s)
    return sensor.read()


def listen(chip):
    """Everything that the chip is sent over SPI."""
    sent, answer = [], chip.spi
    chip.spi = lambda data, now_s: sent.append(data.hex(" ").upper()) or answer(data, now_s)
    return sent


@pytest.mark.parametrize(
    ("words", "counts"),
    [
        ("F9 1B 51 00 FD 90 C3 2A 20", [-28235, 4057, -249182]),
        ("3E 80 01 C1 80 00 96 02 D0", [256000, -256000, -434131]),
        ("00 00 11 FF FF F0 00 00 00", [1, -1, 0]),
        ("7F FF F1 80 00 00 00 00 00", [524287, -524288, 0]),
    ],
)
def test_adxl355_worked_examples(words, counts):
    assert adxl355.decode_sets(bytes.fromhex(words)).tolist() == [counts]


@pytest.mark.parametrize(
    "words", ["000003 000000 000000", "000001 000002 000000", "000001 000001 000000", "000000 000000 000001"]
)
def test_adxl355_refuses_empty_words_and_misplaced_markers(words):
    assert adxl355.decode_sets(bytes.fromhex(words)) is None


def test_adxl355_temperature_is_unsigned():
    found = [adxl355.decode_temperature(bytes.fromhex(word)) for word in ("075D", "0752", "08F4")]
    assert found == pytest.approx([25.00, 26.22, -19.97], abs=0.005)


@given(st.lists(st.tuples(*[st.integers(-(2**19), 2**19 - 1)] * 3), max_size=32))
def test_adxl355_decodes_any_counts(sets):
    words = (count << 4 | (axis == 0) for each in sets for axis, count in enumerate(each))
    data = b"".join(word.to_bytes(3, signed=True) for word in words)
    assert adxl355.decode_sets(data).tolist() == [list(each) for each in sets]


@given(st.binary(max_size=40))
def test_adxl355_takes_any_bytes_or_refuses_them(data):
    counts = adxl355.decode_sets(data)
    assert counts is None or (counts.shape == (len(data) / 9, 3) and (np.abs(counts) <= 2**19).all())


def test_adxl345_worked_examples():
    data = bytes.fromhex("00 00 00 FF 00 01  0A 00 F3 FF 09 01  FF 0F 00 F0 00 00")
    assert adxl345.decode_sets(data).tolist() == [[0, -256, 256], [10, -13, 265], [4095, -4096, 0]]


@given(st.lists(st.tuples(*[st.integers(-4096, 4095)] * 3), max_size=33))
def test_adxl345_decodes_any_counts(sets):
    data = b"".join(count.to_bytes(2, "little", signed=True) for each in sets for count in each)
    assert adxl345.decode_sets(data).tolist() == [list(each) for each in sets]


@pytest.mark.parametrize(
    ("driver", "rate_hz", "writes", "reads"),
    [
        ("adxl355", 125, {"5E 52", "50 05", "58 81", "5A 00"}, {"01", "0B", "23"}),
        ("adxl345", 50, {"31 0B", "2C 0A", "38 90", "2D 08"}, {"F2"}),
    ],
)
def test_the_bytes_on_the_wire_are_the_makers(driver, rate_hz, writes, reads):
    chip, bench = rig(driver)
    sent = listen(chip)
    read_after(opened(bench, driver=driver, bus=SPI, rate_hz=rate_hz), 0.05)
    assert writes <= set(sent)
    assert reads <= {transfer[:2] for transfer in sent}


@each_chip
@each_bus
def test_samples_come_in_si_units(driver, bus):
    _, bench = rig(driver, bus)
    sensor = opened(bench, driver=driver, bus=bus)
    samples = read_after(sensor, 0.1).burst.samples
    assert len(samples) == pytest.approx(0.1 * sensor.nominal_rate_hz, abs=2)
    assert np.abs(samples - POSE).max() < {"adxl355": 2e-5, "adxl345": 0.02}[driver]


@pytest.mark.parametrize("range_g", [4, 8])
def test_adxl355_ranges_axes_and_temperature(range_g):
    chip, bench = rig("adxl355")
    chip.temperature = lambda time_s: -10.0
    sensor = opened(bench, driver="adxl355", bus=SPI, range_g=range_g, axes="zx", temperature=True)
    reading = read_after(sensor, 0.1)
    assert [channel.name for channel in sensor.fast] == ["s_x", "s_z"]
    assert reading.burst.samples[0] == pytest.approx(POSE[[0, 2]], abs=1e-4)
    assert reading.values == {"s_temperature": pytest.approx(-10, abs=0.06)}


@pytest.mark.parametrize(
    ("driver", "leftovers"),
    [
        ("adxl355", {0x1E: 0x10, 0x28: 0x31, 0x2C: 0x83, 0x2D: 0x00, 0x2E: 0x03}),
        ("adxl345", {0x1E: 0x20, 0x2C: 0x0F, 0x2D: 0x08, 0x31: 0xC0, 0x38: 0x40}),
    ],
)
def test_settings_left_by_an_earlier_program_do_not_matter(driver, leftovers):
    chip, bench = rig(driver)
    for register, value in leftovers.items():
        chip.registers[register] = value
    samples = read_after(opened(bench, driver=driver, bus=SPI), 0.1).burst.samples
    assert samples[-1] == pytest.approx(POSE, abs=0.02)


@each_chip
@each_bus
def test_an_overrun_is_reported_and_reading_goes_on(driver, bus):
    _, bench = rig(driver, bus)
    sensor = opened(bench, driver=driver, bus=bus)
    overrun = read_after(sensor, 1.0)
    assert overrun.lost
    assert overrun.burst is None
    assert read_after(sensor, 0.05).burst.samples[-1] == pytest.approx(POSE, abs=0.02)


@each_chip
@pytest.mark.parametrize("after_transfers", range(5))
def test_no_stall_loses_samples_unnoticed(driver, after_transfers):
    chip, bench = rig(driver)
    sensor = opened(bench, driver=driver, bus=SPI)
    answer, transfers = chip.spi, iter(range(1000))

    def stalling(data, now_s):
        reply = answer(data, now_s)
        bench.clock.sleep(0.5 * (next(transfers) == after_transfers))
        return reply

    chip.spi = stalling
    readings = [read_after(sensor, 0.05) for _ in range(4)]
    assert chip.overruns
    assert any(reading.lost for reading in readings)
    assert not readings[-1].lost


@pytest.mark.parametrize("stray_words", [1, 2])
def test_adxl355_never_swaps_axes(stray_words):
    _, bench = rig("adxl355")
    sensor = opened(bench, driver="adxl355", bus=SPI)
    bench.clock.sleep(0.1)
    sensor.read_registers(0x11, 3 * stray_words)
    assert sensor.read().lost
    assert read_after(sensor, 0.05).burst.samples[0] == pytest.approx(POSE, abs=1e-4)


@each_chip
@pytest.mark.parametrize("floating", [0x00, 0xFF])
def test_a_pulled_plug_is_an_error_and_not_a_sample(driver, floating):
    chip, bench = rig(driver)
    sensor = opened(bench, driver=driver, bus=SPI)
    chip.plugged, chip.floating = False, floating
    with pytest.raises(SensorError, match="nothing answers"):
        read_after(sensor, 0.05)


def test_adxl355_resets_again_when_its_trim_loads_wrongly():
    chip, bench = rig("adxl355")
    chip.bad_resets = 2
    samples = read_after(opened(bench, driver="adxl355", bus=SPI), 0.1).burst.samples
    assert samples[0] == pytest.approx(POSE, abs=1e-4)


def test_another_chip_at_the_address_is_refused():
    bench = bench_with((I2C, EmulatedAdxl345(), 0x1D))
    with pytest.raises(SensorError, match="not the ADXL355"):
        opened(bench, driver="adxl355", bus=I2C)


@each_chip
def test_the_self_test_tells_a_stuck_mass(driver):
    chip, bench = rig(driver, noise=1)
    chip.motion = at_rest((0, 0, GRAVITY))
    sensor = opened(bench, driver=driver, bus=SPI)
    sensor.self_test()
    chip.responds_to_self_test = False
    with pytest.raises(SensorError, match="self-test moves x"):
        sensor.self_test()

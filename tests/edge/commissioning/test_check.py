import json
from dataclasses import replace

import numpy as np
import pytest

from spanpulse.journal import sole_agent
from spanpulse.simulator import START_S, Bridge
from spanpulse.writers import write_record
from spanpulse_edge.commissioning import run_checks
from spanpulse_edge.emulators.accelerometers import EmulatedAdxl345, EmulatedAdxl355
from spanpulse_edge.emulators.bench import VirtualClock
from spanpulse_edge.emulators.physics import UPRIGHT, Oscillator, at_rest, shaken
from spanpulse_edge.emulators.scl3300 import EmulatedScl3300
from spanpulse_edge.emulators.serial_devices import Cable, ModbusDevices
from spanpulse_edge.emulators.thermometers import EmulatedSht3x
from support.commands import refusal, run
from support.gateway import fill_journal, observations, server_section, write_site
from support.sensors import I2C, OTHER_SPI, SPI, bench_with

BRIDGE = Bridge(channels=3, rms=0.002, noise=0.0, hum_hz=None)
RECORD = BRIDGE.record(duration_s=100, steady=True)
DECK = {"name": "deck", "driver": "adxl355", "bus": SPI}
LITTLE = {"raw_ring_mb": 1, "reserve_mb": 1}


def hum(time_s):
    return UPRIGHT + 0.01 * np.sin(2 * np.pi * 16.7 * time_s)[:, None]


def troubles(folder, bench, *sensors, **sections):
    site = write_site(folder, **{"sensors": list(sensors), "storage": LITTLE} | sections)
    findings = [finding for finding in run_checks(site, hardware=bench) if finding.outcome != "ok"]
    assert all(finding.advice for finding in findings)
    return [str(finding) for finding in findings]


def test_a_sound_site_passes_and_is_left_untouched(tmp_path, influx):
    bench = bench_with(
        (SPI, EmulatedAdxl355(shaken(RECORD), Oscillator(0.02))),
        (OTHER_SPI, EmulatedScl3300()),
        (I2C, EmulatedSht3x(), 0x44),
    )
    sensors = [
        DECK,
        {"name": "pier", "driver": "scl3300", "bus": OTHER_SPI},
        {"name": "air", "driver": "sht3x", "bus": I2C},
    ]
    modes = [{"name": "f1", "frequency_hz": 1.17}]
    site = write_site(tmp_path, sensors=sensors, server=server_section(influx), storage=LITTLE, modes=modes)
    findings = {(each.subject, each.check): each for each in run_checks(site, hardware=bench)}
    assert {finding.outcome for finding in findings.values()} == {"ok"}
    assert "127.50 Hz, +2.00%" in findings["deck", "rate"].found
    assert {("pier", "mounting"), ("deck", "self-test"), ("f1", "mode"), ("air", "values")} <= set(findings)
    assert [path.name for path in tmp_path.iterdir()] == ["site.toml"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"plugged": False}, ["FAILED", "nothing answers", "dtparam=spi=on"]),
        ({"motion": shaken(RECORD, (0, 0, -9.8))}, ["FAILED", 'up = "-z"']),
        ({"motion": shaken(RECORD, (3, 0, 9.3))}, ["WARNING", "18°"]),
        ({"sensitivity": 0.2}, ["FAILED", "ADXL357"]),
        ({"responds_to_self_test": False}, ["FAILED", "self-test"]),
        ({"noise": 30}, ["FAILED", "noisy: deck_x, deck_y, deck_z", "cable"]),
        ({"oscillator": Oscillator(-0.2)}, ["FAILED", "clock: deck_x"]),
        ({"motion": at_rest()}, ["WARNING", "no mode shows above", "µg/√Hz"]),
        ({"motion": hum}, ["WARNING", "no mode", "hum at 16.7 Hz"]),
    ],
)
def test_each_trouble_with_a_sensor_says_what_to_do(tmp_path, change, words):
    chip = EmulatedAdxl355(shaken(RECORD))
    vars(chip).update(change)
    first = troubles(tmp_path, bench_with((SPI, chip)), DECK)[0]
    assert all(word in first for word in words), first


def test_an_adxl345_is_too_noisy_for_a_quiet_bridge_but_not_for_a_lively_one(tmp_path):
    for bridge, count in ((replace(BRIDGE, rms=0.001), 1), (replace(BRIDGE, rms=0.1), 0)):
        bench = bench_with((SPI, EmulatedAdxl345(shaken(bridge.record(duration_s=100, steady=True)))))
        found = troubles(tmp_path, bench, DECK | {"driver": "adxl345"})
        assert ["quieter sensor" in each for each in found] == [True] * count


def test_lost_samples_and_a_bus_that_must_not_be_shared(tmp_path):
    bench = bench_with((I2C, EmulatedAdxl355(shaken(RECORD)), 0x1D), (I2C, EmulatedSht3x(), 0x44))
    bench.clock.at(30, lambda: bench.clock.sleep(1))
    shared, lost = troubles(
        tmp_path, bench, DECK | {"bus": I2C}, {"name": "air", "driver": "sht3x", "bus": I2C}
    )
    assert "shared with air" in shared
    assert "lost samples" in lost


def test_clock_disk_and_server_troubles(tmp_path, influx):
    fill_journal(tmp_path / "data", observations(1))
    bench = bench_with((SPI, EmulatedAdxl355(shaken(RECORD))), clock=VirtualClock(0, synchronised=False))
    server = server_section(influx) | {"password": "wrong"}
    found = troubles(tmp_path, bench, DECK, server=server, storage={"reserve_mb": 1e12})
    assert [each.split(":")[0] for each in found] == [
        f"FAILED  gateway, {each}" for each in ("clock", "disk", "server")
    ]


def test_it_leaves_a_running_agents_sensors_alone(tmp_path):
    chip = EmulatedAdxl355()
    with sole_agent(write_site(tmp_path, DECK)):
        (found,) = troubles(tmp_path, bench_with((SPI, chip)), DECK)
    assert "agent is running" in found
    assert chip.registers[0x2D] == 0x01


def test_a_loggers_folder(tmp_path):
    logger = {"name": "logger", "driver": "folder", "folder": "in"}
    assert "no folder" in troubles(tmp_path, bench_with(), logger)[0]
    write_record(BRIDGE.record(), tmp_path / "in" / "a.npz")
    assert troubles(tmp_path, bench_with(clock=VirtualClock(START_S + 700)), logger) == []


def test_the_command(tmp_path):
    write_site(tmp_path, storage=LITTLE)
    findings = json.loads(run("spanpulse-edge", "check", tmp_path, "--json").stdout)["findings"]
    assert [each["check"] for each in findings] == ["data", "values", "noise", "clock", "disk", "server"]
    write_site(tmp_path, DECK | {"bus": str(tmp_path / "spidev0.0")})
    assert "FAILED  deck, answers" in run("spanpulse-edge", "check", tmp_path, status=1).stdout
    write_site(tmp_path, DECK | {"rang_g": 2})
    assert "range_g" in refusal("spanpulse-edge", "check", tmp_path)


def test_corrupted_samples_fail_the_check(tmp_path):
    chip = EmulatedAdxl355(shaken(RECORD))
    bench = bench_with((SPI, chip))
    bench.clock.at(30, lambda: setattr(chip, "garbled", 1))
    (trouble,) = troubles(tmp_path, bench, DECK)
    assert "deck_x arrive corrupted" in trouble and "cable" in trouble


def test_a_sensor_that_is_read_rarely_is_not_taken_for_dead(tmp_path):
    joint = {"name": "joint", "driver": "modbus", "port": str(tmp_path / "port"), "address": 1}
    joint |= {"every": "2min", "registers": [{"name": "gap", "number": 0}]}
    with Cable(tmp_path / "port", ModbusDevices({1: {0: 5}})):
        assert troubles(tmp_path, bench_with(), joint, analysis={"window": "10min"}) == []


def test_a_silent_port_is_no_answer_and_a_missing_one_is_not_blamed_on_the_wiring(tmp_path):
    pier = {"name": "pier", "driver": "witmotion-stream", "port": str(tmp_path / "port")}
    with Cable(tmp_path / "port", lambda heard: b""):
        (silent,) = troubles(tmp_path, bench_with(), pier)
    assert "answers: it sends no accelerations" in silent
    absent = troubles(
        tmp_path, bench_with(), DECK, pier | {"driver": "witmotion", "register_map": "standard"}
    )
    assert ["no such device" in trouble for trouble in absent] == [True, True]

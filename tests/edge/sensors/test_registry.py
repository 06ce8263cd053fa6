import re
import tomllib
from pathlib import Path

import pytest

from spanpulse.errors import InputError
from spanpulse.settings import sensor_examples
from spanpulse.settings.events import EventSettings
from spanpulse_edge.sensors.hardware import Hardware
from spanpulse_edge.sensors.registry import BUILT_IN, find_driver, make_sensors
from support.sensors import I2C, SPI, bench_with, site_with, windows_of

REFERENCE = (Path(__file__).parents[3] / "docs" / "reference" / "drivers.md").read_text(encoding="utf-8")
ADXL355 = {"driver": "adxl355", "bus": SPI}


@pytest.mark.parametrize(
    ("sensors", "message"),
    [
        ([], "no [[sensors]]"),
        ([{"driver": "adxl999"}], "use adxl345, adxl355"),
        ([{"driver": "adxl355"}], "'bus' is missing"),
        ([ADXL355 | {"rate_hs": 100}], "did you mean 'rate_hz'"),
        ([ADXL355 | {"rate_hz": 4000}], "rate_hz"),
        ([ADXL355 | {"bus": "/dev/ttyUSB0"}], "such as /dev/spidev0.0"),
        ([{"driver": "scl3300", "bus": I2C}], "such as /dev/spidev0.0"),
        ([{"driver": "witmotion", "port": "p"}], "'register_map' is missing"),
        ([ADXL355, ADXL355 | {"name": "t"}], f"connection '{SPI}'"),
        ([{"driver": "simulator", "damage": [{"day": 1}]}], "needs a 'mode'"),
        ([{"driver": "simulator", "start": "soon"}], "'soon' is not a date"),
    ],
)
def test_bad_settings_are_refused_by_name(sensors, message):
    with pytest.raises(InputError, match=re.escape(message)):
        make_sensors(site_with(*sensors), Hardware())


def test_the_blocks_that_init_writes_are_valid_once_uncommented():
    text = sensor_examples.SIMULATED + sensor_examples.HARDWARE + sensor_examples.EVENTS
    settings = tomllib.loads(re.sub(r"^# ", "", text, flags=re.MULTILINE))
    site = site_with(*settings["sensors"], events=settings["events"])
    assert len(make_sensors(site, Hardware())) == text.count("[[sensors]]")
    assert site.events == EventSettings()


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_reference_has_every_driver_and_key(name):
    keys = [name, *find_driver(name).Settings.model_fields, *EventSettings.model_fields]
    assert [key for key in keys if f"`{key}`" not in REFERENCE] == []


def test_the_references_example_works_as_another_packages_driver(tmp_path, monkeypatch):
    (tmp_path / "my_sensors.py").write_text(re.search(r"```python\n(.*?)```", REFERENCE, re.DOTALL)[1])
    (tmp_path / "my_sensors-1.dist-info").mkdir()
    (tmp_path / "my_sensors-1.dist-info" / "METADATA").write_text("Name: my-sensors\nVersion: 1\n")
    entry = "[spanpulse.drivers]\nDS18B20 = my_sensors:Ds18b20\n"
    (tmp_path / "my_sensors-1.dist-info" / "entry_points.txt").write_text(entry)
    (tmp_path / "reading").write_text("12500\n")
    monkeypatch.syspath_prepend(tmp_path)
    (window,) = windows_of(
        site_with({"driver": "ds18b20", "file": str(tmp_path / "reading")}), bench_with(), 1
    )
    assert window.means == {"s_temperature": 12.5}


def test_a_driver_may_be_spelt_as_on_the_chip():
    assert site_with({"driver": "ADXL355"}).sensors[0].driver == "adxl355"

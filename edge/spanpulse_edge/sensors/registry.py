"""Finding each sensor's driver: one of ours, or another package's entry point."""

from collections import Counter
from importlib.metadata import EntryPoint, entry_points

from spanpulse.errors import InputError
from spanpulse.settings.sensors import SensorSettings
from spanpulse.settings.site import Site
from spanpulse.settings.validation import validated
from spanpulse_edge.sensors.hardware import Hardware
from spanpulse_edge.sensors.sensor import Sensor

ENTRY_POINT_GROUP = "spanpulse.drivers"
BUILT_IN = {
    "adxl345": "adxl345:Adxl345",
    "adxl355": "adxl355:Adxl355",
    "folder": "folder:Folder",
    "influxdb": "influxdb:Influx",
    "modbus": "modbus:Modbus",
    "mqtt": "mqtt:Mqtt",
    "replay": "replay:Replay",
    "scl3300": "scl3300:Scl3300",
    "sht3x": "sht:Sht3x",
    "sht4x": "sht:Sht4x",
    "simulator": "simulator:Simulator",
    "tmp117": "tmp117:Tmp117",
    "witmotion": "witmotion:WitMotion",
    "witmotion-stream": "witmotion:WitMotionStream",
}


def make_sensors(site: Site, hardware: Hardware) -> list[Sensor]:
    """The site's sensors, with their settings checked. No device is touched."""
    if not site.sensors:
        raise InputError(f"{site.path} has no [[sensors]]; describe at least one.")
    sensors = [_make(entry, site, hardware) for entry in site.sensors]
    _refuse_repeats(site, "channel", [each.name for one in sensors for each in one.fast + one.slow])
    _refuse_repeats(site, "connection", [getattr(sensor.settings, "connection", "") for sensor in sensors])
    return sensors


def find_driver(name: str) -> type[Sensor]:
    if name in BUILT_IN:
        return EntryPoint(name, f"spanpulse_edge.drivers.{BUILT_IN[name]}", ENTRY_POINT_GROUP).load()
    added = {point.name.lower(): point for point in entry_points(group=ENTRY_POINT_GROUP)}
    if name not in added:
        raise InputError(f"there is no driver {name!r}; use {', '.join(sorted({*BUILT_IN, *added}))}.")
    try:
        return added[name].load()
    except Exception as error:
        raise InputError(f"the driver {name!r} ({added[name].value}) does not load: {error}.") from error


def _make(entry: SensorSettings, site: Site, hardware: Hardware) -> Sensor:
    try:
        driver = find_driver(entry.driver)
        return driver(entry.name, validated(driver.Settings, entry.driver_settings), site, hardware)
    except InputError as error:
        raise InputError(f"{site.path}: sensor {entry.name!r}: {error}") from error


def _refuse_repeats(site: Site, what: str, texts: list[str]) -> None:
    for text, count in Counter(filter(None, texts)).items():
        if count > 1:
            raise InputError(f"{site.path}: the {what} {text!r} is given to {count} sensors.")

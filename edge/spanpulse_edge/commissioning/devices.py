"""Checks of a live sensor by itself: is it there, sound, and the right way up."""

import errno
import math
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.units import GRAVITY
from spanpulse_edge.commissioning.results import CheckResult, Subject
from spanpulse_edge.sensors.sensor import LiveSensor, SensorError

_MOST_LEAN_DEGREES = 10.0
# The makers allow 8 % in sensitivity, and offsets of up to a quarter of g on the cheapest part.
_GRAVITY_RANGE_G = (0.7, 1.3)
_RIGHTS = (
    "Add this user to the groups spi, i2c and dialout, and log in again. If they do not exist, "
    "the install.sh that `spanpulse provision` writes makes them; until then, check as root."
)
_ADVICE: dict[object, str] = {
    errno.EPERM: _RIGHTS,
    errno.EACCES: _RIGHTS,
    errno.ENOENT: "The gateway has no such device. Switch the bus on with `sudo raspi-config` (Interface "
    "Options), or plug the adapter in and find its name in /dev/serial/by-id.",
}


def check_device(sensor: LiveSensor) -> Iterator[CheckResult]:
    """The first finding says whether it answers."""
    subject = Subject(sensor.name)
    with closing(sensor):
        try:
            sensor.open()
            gravity = sensor.gravity()
        except Exception as error:  # Whatever a driver raises, the other sensors are still checked.
            code = getattr(error.__cause__ or error, "errno", None)
            yield subject.failed("answers", str(error) or repr(error), _ADVICE.get(code, sensor.advice))
            return
        yield subject.ok("answers", getattr(sensor.settings, "connection", "yes"))
        if gravity is not None:
            yield _check_mounting(subject, gravity / GRAVITY, getattr(sensor.settings, "up", "+z"))
        if type(sensor).self_test is not LiveSensor.self_test:
            yield _check_self_test(subject, sensor)


def check_sharing(sensor: LiveSensor, others: Sequence[LiveSensor]) -> Iterator[CheckResult]:
    wires = {other.name: getattr(other.settings, "wires", None) for other in others}
    sharing = [name for name in wires if name != sensor.name and wires[name] == wires[sensor.name]]
    if sensor.wants_own_bus and sharing:
        advice = "This chip can mistake data for other devices as its own. Give it a bus to itself."
        yield Subject(sensor.name).warning("bus", f"shared with {', '.join(sharing)}", advice)


def _check_mounting(subject: Subject, gravity_g: Floats, up: str) -> CheckResult:
    size_g = float(np.linalg.norm(gravity_g))
    if not _GRAVITY_RANGE_G[0] < size_g < _GRAVITY_RANGE_G[1]:
        advice = "It is damaged, or is the wrong part: an ADXL357 answers as an ADXL355, but reads 0.2 g."
        return subject.failed(
            "mounting", f"gravity reads {size_g:.2f} g, where it should read 1 g", advice + " Replace it."
        )
    axis = int(np.abs(gravity_g).argmax())
    found = ("+" if gravity_g[axis] > 0 else "-") + "xyz"[axis]
    if found != up:
        advice = f'Turn it over, or set up = "{found}" in the site file if it is mounted as intended.'
        return subject.failed("mounting", f"its {found} axis points up, but the site file says {up}", advice)
    lean = math.degrees(math.acos(min(abs(gravity_g[axis]) / size_g, 1)))
    if lean > _MOST_LEAN_DEGREES:
        return subject.warning(
            "mounting", f"its {up} axis is {lean:.0f}° from vertical", "Level it to within 10°."
        )
    return subject.ok(
        "mounting", f"its {up} axis is {lean:.1f}° from vertical, and gravity reads {size_g:.3f} g"
    )


def _check_self_test(subject: Subject, sensor: LiveSensor) -> CheckResult:
    try:
        sensor.self_test()
    except (SensorError, OSError) as error:
        return subject.failed(
            "self-test", str(error), "Try again while nothing shakes it. If it still fails, replace it."
        )
    return subject.ok("self-test", "passed")

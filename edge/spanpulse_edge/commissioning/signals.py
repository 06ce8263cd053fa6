"""Checks of what a sensor measured: its rate, its channels, and what shows above its noise."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from spanpulse.errors import InputError
from spanpulse.exchange.messages import SensorReport
from spanpulse.modal import identify
from spanpulse.observation import Fault
from spanpulse.record import Record
from spanpulse.settings.site import Site
from spanpulse.units import GRAVITY
from spanpulse_edge.acquisition import Window
from spanpulse_edge.commissioning.results import CheckResult, Subject
from spanpulse_edge.sensors.channel import ACCELERATION
from spanpulse_edge.sensors.sensor import LiveSensor, Sensor

_LOST_SAMPLES = (
    "Lower 'rate_hz', or shorten the cable. On I2C, put dtparam=i2c_arm_baudrate=400000 in config.txt."
)
_FOUND = {
    Fault.DEAD: "no values come",
    Fault.FROZEN: "one value keeps repeating",
    Fault.CLIPPED: "the values reach the end of the range",
    Fault.NOISY: "there is far more noise than there should be",
    Fault.IMPOSSIBLE: "the values cannot be right",
    Fault.GAPS: "many samples are missing",
    Fault.CLOCK: "the sensor's sampling rate is wrong",
}
_ADVICE = {
    Fault.DEAD: "Check its power and wiring, or that the logger still writes this channel.",
    Fault.FROZEN: "Switch its power off and on. If it stays frozen, replace it.",
    Fault.CLIPPED: "Choose a wider range, and check that it does not rattle.",
    Fault.NOISY: "Shorten or screen its cable, and keep that away from power lines.",
    Fault.IMPOSSIBLE: "Check its type, scale and unit in the site file.",
    Fault.GAPS: _LOST_SAMPLES,
    Fault.CLOCK: "Check its supply voltage. If its rate stays wrong, replace it.",
}
_NEAR = 0.1


def check_rate(sensor: LiveSensor, health: SensorReport, window: Window) -> CheckResult:
    subject = Subject(sensor.name)
    if health.gaps or health.restarts or health.rate_hz is None:
        found = f"it lost samples {health.gaps} times, and was restarted {health.restarts} times"
        return subject.failed("rate", found, _LOST_SAMPLES)
    if spoilt := [channel.name for channel in sensor.fast if channel.name in window.missing]:
        return subject.failed(
            "rate", f"samples of {', '.join(spoilt)} arrive corrupted", _ADVICE[Fault.NOISY]
        )
    error = health.rate_hz / sensor.nominal_rate_hz - 1
    return subject.ok(
        "rate", f"{health.rate_hz:.2f} Hz, {error:+.2%} from its nominal rate, which is allowed for"
    )


def check_channels(sensor: Sensor, window: Window) -> Iterator[CheckResult]:
    subject, names = Subject(sensor.name), [channel.name for channel in sensor.fast + sensor.slow]
    for fault in Fault:
        if faulty := [name for name in names if window.faults.get(name) == fault]:
            yield subject.failed(
                "channels", f"{_FOUND[fault]} ({fault}: {', '.join(faulty)})", _ADVICE[fault]
            )
    means = [each for each in sensor.slow if each.name in window.means]
    if means:
        shown = (f"{each.name} {window.means[each.name]:.4g} {each.unit}".strip() for each in means)
        yield subject.ok("values", ", ".join(shown))


def check_noise(sensor: Sensor, window: Window, site: Site) -> Iterator[CheckResult]:
    """Quiet enough means that the modal analysis finds the structure in this sensor alone. Hum is no mode."""
    if not (record := _sound_channels(window, [channel.name for channel in sensor.fast])):
        return
    subject, floor = Subject(sensor.name), _floor(record)
    try:
        identification = identify(record, site.analysis.band_hz)
    except InputError as error:
        yield subject.warning(
            "noise", str(error), "Listen for longer (--seconds), or change 'band_hz' in [analysis]."
        )
        return
    hum = (
        f"; electrical or machine hum at {_listed(identification.tones_hz)}"
        if identification.tones_hz
        else ""
    )
    if found_hz := [mode.frequency_hz for mode in identification.modes]:
        yield subject.ok("noise", f"modes at {_listed(found_hz)} show above a noise floor of {floor}{hum}")
    else:
        advice = (
            "Listen for longer (--seconds), under traffic. "
            "Bolt it down away from the supports, or use a quieter sensor."
        )
        yield subject.warning("noise", f"no mode shows above the noise floor of {floor}{hum}", advice)


def check_modes(window: Window, site: Site) -> Iterator[CheckResult]:
    """Whether the sensors together see each mode that the site file names."""
    names = window.vibration.channels if window.vibration else ()
    if not site.modes or not (record := _sound_channels(window, names)):
        return
    found_hz = []
    with suppress(InputError):
        found_hz = [mode.frequency_hz for mode in identify(record, site.analysis.band_hz).modes]
    for mode in site.modes:
        if near_hz := [each for each in found_hz if abs(each / mode.frequency_hz - 1) < _NEAR]:
            yield Subject(mode.name).ok("mode", f"seen at {_listed(near_hz)}")
        else:
            advice = (
                "Listen for longer (--seconds), under traffic, or put a sensor where this mode moves most."
            )
            yield Subject(mode.name).warning("mode", f"nothing shows near {mode.frequency_hz:g} Hz", advice)


def _sound_channels(window: Window, names: Sequence[str]) -> Record | None:
    sound = [name for name in names if name not in window.faults]
    return window.vibration.select(sound) if sound and window.vibration else None


def _listed(frequencies_hz: Sequence[float]) -> str:
    return ", ".join(f"{frequency_hz:.3g}" for frequency_hz in frequencies_hz) + " Hz"


def _floor(record: Record) -> str:
    """The median spectral density of the quietest channel, in the band that the filters pass."""
    deviations = np.nan_to_num(record.samples - np.nanmean(record.samples, axis=0))
    taper = np.hanning(len(deviations))
    powers = np.abs(np.fft.rfft(deviations.T * taper)[:, : 1 + int(0.3 * len(taper))]) ** 2
    floors = np.sqrt(2 * np.median(powers, axis=1) / np.log(2) / (record.rate_hz * taper @ taper))
    floor, unit = floors.min(), record.units[floors.argmin()]
    return f"{1e6 * floor / GRAVITY:.0f} µg/√Hz" if unit == ACCELERATION else f"{floor:.3g} {unit}/√Hz"

"""Making one checked window out of what each sensor has for it."""

from collections.abc import Mapping, Sequence

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.channels import Channel
from spanpulse.observation import Fault
from spanpulse.record import Record
from spanpulse_edge.acquisition.checks import VibrationChecks, average, rate_is_sound
from spanpulse_edge.acquisition.sampler import Capture, Sampler, common_rate_hz
from spanpulse_edge.acquisition.types import Window
from spanpulse_edge.sensors.channel import SensorChannel
from spanpulse_edge.sensors.resampling import side_by_side
from spanpulse_edge.sensors.sensor import MOST_MISSING, RecordedSensor

_CURED_BY_RESTART = (Fault.FROZEN, Fault.IMPOSSIBLE, Fault.CLOCK)


class Assembly:
    """One window in the making."""

    def __init__(self, start_s: float, duration_s: float, checks: VibrationChecks) -> None:
        self._start_s, self._duration_s, self._checks = start_s, duration_s, checks
        self._records: list[Record] = []
        self._channels: list[Channel] = []
        self._means: dict[str, float] = {}
        self._faults: dict[str, Fault] = {}

    def add_live(self, samplers: Sequence[Sampler], steady_s: float) -> None:
        """``steady_s`` is the window's start by the steady clock."""
        for each in samplers:
            self._add_slow(each.sensor.slow, each.stream.readings(steady_s, steady_s + self._duration_s))
            if each.sensor.fast:
                self._add_capture(each, each.capture(steady_s, self._duration_s, common_rate_hz(samplers)))

    def add_recorded(self, sensor: RecordedSensor) -> Record | None:
        """Returns the sensor's own vibration."""
        recording = sensor.recording(self._start_s, self._duration_s)
        self._add_slow(sensor.slow, recording.readings)
        for name in recording.not_due:
            del self._faults[name]
        if record := recording.vibration:
            self._faults |= self._checks.faults(sensor.fast, record.samples, record.rate_hz)
            self._records.append(record)
        else:
            self._faults |= {channel.name: Fault.DEAD for channel in sensor.fast}
        return record

    def window(self) -> Window:
        vibration = side_by_side(self._records, self._start_s, self._duration_s)
        missing = _missing(vibration) if vibration else {}
        gaps = {name: Fault.GAPS for name, share in missing.items() if share > MOST_MISSING}
        faults, channels = gaps | self._faults, tuple(self._channels)
        return Window(
            self._start_s, self._duration_s, vibration, self._means, faults, missing, channels=channels
        )

    def _add_capture(self, sampler: Sampler, capture: Capture) -> None:
        sensor = sampler.sensor
        faults = self._checks.faults(sensor.fast, capture.raw, capture.rate.hz)
        record = capture.record
        if np.isfinite(capture.rate.error):
            sampler.measured_hz = capture.rate.hz
        whole = np.isnan(record.samples[:, 0]).mean() <= MOST_MISSING
        if whole and not rate_is_sound(capture.rate, sensor.nominal_rate_hz):
            faults = dict.fromkeys(record.channels, Fault.CLOCK) | faults
        if len(faults) == len(sensor.fast) and all(fault in _CURED_BY_RESTART for fault in faults.values()):
            sampler.restart_wanted = True
        self._faults |= faults
        self._records.append(
            Record(record.samples, record.rate_hz, record.channels, record.units, self._start_s)
        )

    def _add_slow(self, channels: Sequence[SensorChannel], readings: Mapping[str, Floats]) -> None:
        means, faults = average(channels, readings)
        self._channels += [channel.describe() for channel in channels]
        self._means |= means
        self._faults |= faults


def _missing(record: Record) -> dict[str, float]:
    absent = np.isnan(record.samples)
    if not absent.any():
        return {}
    shares = zip(record.channels, absent.mean(axis=0), strict=True)
    return {name: float(share) for name, share in shares if share}

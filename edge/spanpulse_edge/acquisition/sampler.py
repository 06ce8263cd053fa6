"""Keeping one live sensor running: polling it, retrying it, and putting its samples on true time."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.exchange.messages import SensorReport
from spanpulse.record import Record
from spanpulse_edge.acquisition.spikes import blank_spikes
from spanpulse_edge.acquisition.stream import Stream
from spanpulse_edge.acquisition.timebase import Rate, UnbrokenSamples, fit_times, measure_rate
from spanpulse_edge.sensors.resampling import interpolate, reach
from spanpulse_edge.sensors.sensor import Glitch, LiveSensor, Reading, SensorError

log = logging.getLogger(__name__)

HUNG_AFTER_S = 30.0
_FIRST_RETRY_S, _LAST_RETRY_S = 0.25, 30.0
_SILENT_POLLS = 5
_CONTEXT_S = 15.0
_GOLDEN = 0.6180339887498949


@dataclass(frozen=True)
class Capture:
    """A stretch of a sensor's fast channels: on the common time base, and ``raw`` as the sensor gave them."""

    record: Record
    raw: Floats
    rate: Rate


class Sampler:
    """``poll`` and ``close`` belong to the sensor's own thread. All times are those of the steady clock."""

    def __init__(self, sensor: LiveSensor, keep_s: float) -> None:
        self.sensor, self._clock = sensor, sensor.hardware.clock
        self.stream = Stream(len(sensor.fast), keep_s + _CONTEXT_S)
        self.problem = "not started"
        self.measured_hz: float | None = None
        self.restart_wanted = False
        self._is_open = False
        self._retry_s = _FIRST_RETRY_S
        self._polls = self._gaps = self._restarts = 0
        self._polled_s = self._last_data_s = self._opened_s = self._clock.steady_s()

    @property
    def lag_s(self) -> float:
        """How long after a moment its samples are all in."""
        sensor = self.sensor
        if not sensor.fast:
            return 0.0
        return 3 * sensor.poll_s + sensor.delay_s + 2 * reach(1) / min(sensor.rate_hz, sensor.nominal_rate_hz)

    @property
    def hangs(self) -> bool:
        return self._clock.steady_s() - self._polled_s > HUNG_AFTER_S + max(self.sensor.poll_s, self._retry_s)

    def poll(self) -> float:
        self._polled_s = self._clock.steady_s()
        try:
            self._read()
        except Exception as error:  # Whatever a driver raises, the other sensors go on.
            return self._fail(error)
        # Polls that kept step with the sensor's clock would all misjudge its phase in the same way.
        self._polls += 1
        pause_s = self.sensor.poll_s * (0.85 + 0.3 * (self._polls * _GOLDEN % 1))
        return max(self._polled_s + pause_s - self._clock.steady_s(), 0.1 * pause_s)

    def close(self) -> None:
        self._is_open = self.restart_wanted = False
        with suppress(Exception):
            self.sensor.close()

    def forget(self, before_s: float) -> None:
        self.stream.forget(before_s - _CONTEXT_S)

    def health(self) -> SensorReport:
        problem = "reading it has hung; restart the agent if this lasts" if self.hangs else self.problem
        return SensorReport(problem, self.measured_hz, self._gaps, self._restarts)

    def capture(self, start_s: float, duration_s: float, rate_hz: float) -> Capture:
        sensor = self.sensor
        runs = self.stream.runs(start_s - _CONTEXT_S, start_s + duration_s + _CONTEXT_S)
        rate = measure_rate(runs, sensor.nominal_rate_hz)
        for run in runs if sensor.counts else ():
            blank_spikes(sensor.fast, sensor.counts, run.samples, rate.hz)
        times_s = start_s + sensor.delay_s + np.arange(round(duration_s * rate_hz)) / rate_hz
        samples = np.full((len(times_s), len(sensor.fast)), np.nan)
        raw = [_place(run, rate.hz, times_s, rate_hz, samples) for run in runs] or [samples[:0]]
        names, units = zip(*((channel.name, channel.unit) for channel in sensor.fast), strict=True)
        record = Record(samples, rate_hz, names, units, start_s)
        return Capture(record, np.concatenate(raw) if raw[1:] else raw[0], rate)

    def _read(self) -> None:
        if self.restart_wanted:
            raise SensorError("its values cannot be right, so it is being restarted")
        if not self._is_open:
            self.sensor.open()
            self._is_open, self._last_data_s = True, self._clock.steady_s()
            self._opened_s = self._last_data_s
        problem = "it gives no measurements"
        try:
            reading = self.sensor.read()
        except Glitch as glitch:
            reading, problem = Reading(lost=bool(self.sensor.fast)), str(glitch)
        now_s = self._clock.steady_s()
        self.stream.add(reading, now_s)
        self._gaps += reading.lost
        if (reading.burst is not None and len(reading.burst.samples)) or (
            reading.values and not self.sensor.fast
        ):
            self._note_data(now_s)
        elif now_s - self._last_data_s > max(_SILENT_POLLS * self.sensor.poll_s, self.sensor.silence_s):
            raise SensorError("it loses all its samples" if reading.lost else problem)

    def _note_data(self, now_s: float) -> None:
        self._last_data_s = now_s
        if now_s - self._opened_s > self.sensor.silence_s:
            self._retry_s = _FIRST_RETRY_S
        if self.problem:
            log.info("Sensor %r is running.", self.sensor.name)
            self.problem = ""

    def _fail(self, error: Exception) -> float:
        problem = str(error) if isinstance(error, SensorError | OSError) else repr(error)
        if problem != self.problem:
            log.warning("Sensor %r failed, and will be tried again: %s", self.sensor.name, problem)
        self.problem = problem or repr(error)
        self._restarts += self._is_open
        self.close()
        self.stream.add(Reading(lost=True), self._clock.steady_s())
        pause_s, self._retry_s = self._retry_s, min(2 * self._retry_s, _LAST_RETRY_S)
        return pause_s


def common_rate_hz(samplers: Sequence[Sampler]) -> float:
    return min(each.sensor.rate_hz for each in samplers if each.sensor.fast)


def _place(
    run: UnbrokenSamples, measured_hz: float, times_s: Floats, rate_hz: float, samples: Floats
) -> Floats:
    """Fill in the rows of ``samples`` that a run covers, and return the raw samples behind them."""
    numbers, taken_s = fit_times(run, measured_hz)
    rows = slice(*np.searchsorted(times_s, taken_s[[0, -1]]))
    positions = np.interp(times_s[rows], taken_s, numbers)
    if not len(positions):
        return run.samples[:0]
    samples[rows] = interpolate(run.samples, positions, measured_hz / rate_hz)
    return run.samples[int(positions[0]) : int(positions[-1]) + 1]

"""The acquisition: it runs the site's sensors, and decides when each window starts."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from spanpulse.exchange.messages import SensorReport
from spanpulse.settings.site import Site
from spanpulse.times import Period, readable
from spanpulse_edge.acquisition.assembly import Assembly
from spanpulse_edge.acquisition.checks import VibrationChecks
from spanpulse_edge.acquisition.dating import Dating
from spanpulse_edge.acquisition.events import LiveEventDetector, OnEvent, RecordedEventDetector
from spanpulse_edge.acquisition.sampler import Sampler
from spanpulse_edge.acquisition.trigger import Trigger
from spanpulse_edge.acquisition.types import Health, Window
from spanpulse_edge.sensors.clock import CLOCKS_AGREE_S
from spanpulse_edge.sensors.hardware import Hardware
from spanpulse_edge.sensors.registry import make_sensors
from spanpulse_edge.sensors.sensor import MOST_MISSING, JudgedTimes, LiveSensor, RecordedSensor

log = logging.getLogger(__name__)

_SETTLING_S = 2.0
_STOP_WITHIN_S = 0.25
_LOOK_FOR_FILES_S = 5.0
_LEAST_TIME_FOR_ANALYSIS_S = 600.0


class Acquisition:
    """Live sensors are sampled on threads of their own, so sampling goes on while a window is analysed.

    With a live sensor, windows follow the steady clock. Without one they follow the data's own dates, from
    the window after ``resume_after_s``, and come as fast as they are taken unless ``wait_for_clock``.
    ``on_event`` gets each event when it is over, and ``on_peaks`` a live one while it is ongoing.
    """

    def __init__(
        self,
        site: Site,
        *,
        resume_after_s: float | None = None,
        wait_for_clock: bool = True,
        on_event: OnEvent = lambda event: None,
        on_peaks: OnEvent = lambda event: None,
        judged_times: JudgedTimes = lambda period: np.empty(0),
        hardware: Hardware | None = None,
    ) -> None:
        hardware = hardware or Hardware()
        self.sensors = make_sensors(site, hardware)
        self._clock, self._events = hardware.clock, site.events
        self._on_event, self._on_peaks, self._judged_times = on_event, on_peaks, judged_times
        self._window_s, self._interval_s = site.analysis.window, site.analysis.interval_s
        self._resume_after_s, self._wait_for_clock = resume_after_s, wait_for_clock
        self._recorded = [sensor for sensor in self.sensors if isinstance(sensor, RecordedSensor)]
        self._patience_s = max((sensor.patience_s for sensor in self._recorded), default=0.0)
        self._event_memory_s = Trigger(site.events).memory_s
        slack_s = max(self._window_s, _LEAST_TIME_FOR_ANALYSIS_S, self._event_memory_s)
        self._keep_s = self._window_s + self._patience_s + slack_s
        self._samplers = [
            Sampler(each, self._keep_s) for each in self.sensors if isinstance(each, LiveSensor)
        ]
        self._dating = Dating(
            self._clock, None if resume_after_s is None else resume_after_s + self._window_s
        )
        self._detectors = {each.name: RecordedEventDetector(site.events, on_event) for each in self._recorded}
        self._checks = VibrationChecks()
        self._closing = threading.Event()
        self._stopped = False
        self._missed = 0
        self._warm_s = self._clock.steady_s() + max((each.warm_up_s for each in self._recorded), default=0.0)

    def __enter__(self) -> Acquisition:
        for sensor in self._recorded:
            sensor.start(self._judged_times, self._closing)
        for sampler in self._samplers:
            self._clock.repeat(f"sensor {sampler.sensor.name}", sampler.poll, sampler.close, self._closing)
        if self._events.enabled and (fast := [each for each in self._samplers if each.sensor.fast]):
            detector = LiveEventDetector(
                self._events, fast, self._clock, self._dating, self._on_event, self._on_peaks
            )
            self._clock.repeat("events", detector.scan, detector.finish, self._closing)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._closing.set()
        for detector in self._detectors.values():
            detector.finish()
        self._clock.join(timeout_s=5.0)

    def windows(self) -> Iterator[Window]:
        """Windows until ``stop``, or until recorded data run out."""
        return self._live_windows() if self._samplers else self._recorded_windows()

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._stopped = True

    def health(self) -> Health:
        sensors = {each.name: SensorReport(each.problem, dropped=each.dropped) for each in self._recorded}
        sensors |= {sampler.sensor.name: sampler.health() for sampler in self._samplers}
        sampling = not self._samplers or not all(sampler.hangs for sampler in self._samplers)
        warnings = tuple(f"Sensor {each.name}: {each.warning}." for each in self._recorded if each.warning)
        return Health(
            sampling, self._clock.synchronised(), self._dating.steps, self._missed, sensors, warnings
        )

    def _live_windows(self) -> Iterator[Window]:
        lag_s = max(sampler.lag_s for sampler in self._samplers)
        steady_s = self._clock.steady_s() + _SETTLING_S
        steady_s += -(steady_s + self._dating.offset()[0]) % 1
        while self._wait_until(steady_s + self._window_s + lag_s):
            if self._clock.steady_s() > steady_s + self._keep_s:
                self._missed += 1
                log.warning("A window was missed, because the one before it took too long.")
            else:
                start_s, trusted, step_s = self._dating.date_window(steady_s)
                if self._await_files(start_s, steady_s + self._window_s + self._patience_s):
                    yield replace(
                        self._assemble(start_s, steady_s), date_trusted=trusted, clock_step_s=step_s
                    )
            steady_s += self._interval_s

    def _recorded_windows(self) -> Iterator[Window]:
        from_s = -math.inf if self._resume_after_s is None else self._resume_after_s + self._interval_s
        if self._wait_for_clock and all(sensor.follows_clock for sensor in self._recorded):
            from_s = max(from_s, math.floor(self._clock.date_s() - self._window_s))
        paced, due_s = self._wait_for_clock and not self._patience_s, self._clock.steady_s()
        while not self._stopped:
            start_s = self._next_start(from_s)
            if start_s is None and not self._patience_s:
                return
            if start_s is None:
                from_s = self._back_from_the_future(from_s)
                self._wait_until(self._clock.steady_s() + min(_LOOK_FOR_FILES_S, self._window_s))
            elif self._wait_until(due_s) and self._await_files(start_s, self._deadline(start_s)):
                if self._recorded[1:] and (first_s := self._next_start(from_s)) is not None:
                    start_s = min(start_s, first_s)  # The awaited sensor may have brought earlier data
                yield self._assemble(start_s, math.nan)
                from_s = start_s + self._interval_s
                due_s += self._interval_s * paced

    def _back_from_the_future(self, from_s: float) -> float:
        """Once the date is known to be earlier than the last window's, go on from the last that was right."""
        now_s = self._clock.date_s()
        date_is_known = self._clock.synchronised() or any(each.confirms_date for each in self._recorded)
        if not date_is_known or from_s <= now_s + self._interval_s + 2 * CLOCKS_AGREE_S:
            return from_s
        log.warning(
            "The last window is dated %s, which is in the future. Going on from today.", readable(from_s)
        )
        judged_s = self._judged_times(Period(end_s=now_s))
        return float(judged_s[-1]) + self._interval_s if len(judged_s) else now_s - self._patience_s

    def _next_start(self, from_s: float) -> float | None:
        """The first time at which some sensor has most of a window. Files go before a simulator."""
        least_s = (1 - MOST_MISSING) * self._window_s
        leading = [each for each in self._recorded if not each.follows_clock] or self._recorded
        starts: list[float] = []
        for sensor in leading:
            rests = ((max(each.start_s, from_s), each.end_s) for each in sensor.stretches(from_s))
            starts += islice((start_s for start_s, end_s in rests if end_s - start_s >= least_s), 1)
        return min(starts, default=None)

    def _deadline(self, start_s: float) -> float:
        """When to give up on a window's late files, by the steady clock."""
        age_s = self._clock.date_s() - start_s - self._window_s
        return max(self._clock.steady_s() + self._patience_s - max(age_s, 0), self._warm_s)

    def _await_files(self, start_s: float, deadline_s: float) -> bool:
        awaited, end_s = [each for each in self._recorded if each.patience_s], start_s + 0.99 * self._window_s
        return self._wait_until(deadline_s, lambda: all(each.reaches(end_s) for each in awaited))

    def _wait_until(self, steady_s: float, done: Callable[[], bool] = lambda: False) -> bool:
        """False if stopped meanwhile."""
        while not self._stopped and (left_s := steady_s - self._clock.steady_s()) > 0 and not done():
            self._clock.wait(min(left_s, _STOP_WITHIN_S))
        return not self._stopped

    def _assemble(self, start_s: float, steady_s: float) -> Window:
        assembly = Assembly(start_s, self._window_s, self._checks)
        assembly.add_live(self._samplers, steady_s)
        for sampler in self._samplers:
            sampler.forget(min(steady_s + self._interval_s, self._clock.steady_s() - self._event_memory_s))
        for sensor in self._recorded:
            if (record := assembly.add_recorded(sensor)) and self._events.enabled:
                self._detectors[sensor.name].scan(record)
        return assembly.window()

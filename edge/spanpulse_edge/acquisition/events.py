"""Feeding the trigger: every second or two from live sensors, and window by window from recorded ones."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from spanpulse.record import Record
from spanpulse.settings.events import EventSettings
from spanpulse_edge.acquisition.dating import Dating
from spanpulse_edge.acquisition.sampler import Sampler, common_rate_hz
from spanpulse_edge.acquisition.trigger import Trigger
from spanpulse_edge.acquisition.types import Event
from spanpulse_edge.sensors.clock import Clock
from spanpulse_edge.sensors.resampling import side_by_side

log = logging.getLogger(__name__)

OnEvent = Callable[[Event], None]
_CALM_INTERVAL_S, _SHAKING_INTERVAL_S = 1.0, 2.0
_LONGEST_PERIOD_S = 5.0
_GROWTH_TO_REPORT = 1.2


class LiveEventDetector:
    """Runs beside sampling and analysis, so that an event waits for neither.

    ``on_peaks`` hears of shaking as it starts and as it grows, since the gateway may not outlast it.
    """

    def __init__(
        self,
        settings: EventSettings,
        samplers: Sequence[Sampler],
        clock: Clock,
        dating: Dating,
        on_event: OnEvent,
        on_peaks: OnEvent,
    ) -> None:
        self._trigger, self._samplers = Trigger(settings), samplers
        self._clock, self._dating, self._on_event, self._on_peaks = clock, dating, on_event, on_peaks
        self._rate_hz = common_rate_hz(samplers)
        self._lag_s = max(sampler.lag_s for sampler in samplers)
        self._scanned_s = clock.steady_s()
        self._reported: Event | None = None
        self._offset = dating.offset()

    def scan(self, *, last: bool = False) -> float:
        now_s, trigger = self._clock.steady_s(), self._trigger
        since_s, self._scanned_s = self._scanned_s - 2 * self._lag_s, now_s
        runs = (
            run for each in self._samplers for run in each.stream.runs(since_s - _LONGEST_PERIOD_S, now_s)
        )
        if not trigger.pending and not any(trigger.could_fire(run.samples) for run in runs):
            return _CALM_INTERVAL_S
        start_s = (trigger.pending.time_s if trigger.pending else since_s) - trigger.lead_s
        try:
            self._scan_span(start_s, now_s - self._lag_s - start_s, last)
        except Exception:  # This thread would end unnoticed, and with it all later events.
            log.exception("Shaking could not be examined.")
        return _SHAKING_INTERVAL_S

    def finish(self) -> None:
        self.scan(last=True)

    def _scan_span(self, start_s: float, duration_s: float, last: bool) -> None:
        records = [each.capture(start_s, duration_s, self._rate_hz).record for each in self._samplers]
        record, trigger = side_by_side(records, start_s, duration_s), self._trigger
        for event in trigger.scan(record, last=last) if record else ():
            self._report_dated(event, self._on_event)
        now = trigger.pending
        if now and now.peak > _GROWTH_TO_REPORT * self._reported_peak(now):
            self._report_dated(now, self._on_peaks)

    def _reported_peak(self, event: Event) -> float:
        return self._reported.peak if self._reported and self._reported.time_s == event.time_s else 0.0

    def _report_dated(self, event: Event, listener: OnEvent) -> None:
        """An event is known by its time, so it keeps the first that it was given, even if the date steps."""
        if not self._reported_peak(event):
            self._offset = self._dating.offset()
        self._reported, (offset_s, trusted) = event, self._offset
        old = event.record
        record = Record(old.samples, old.rate_hz, old.channels, old.units, (old.start_s or 0) + offset_s)
        _report(replace(event, time_s=event.time_s + offset_s, record=record, date_trusted=trusted), listener)


class RecordedEventDetector:
    """Carries the end of one window over to the next, so that an event across the two stays one event."""

    def __init__(self, settings: EventSettings, on_event: OnEvent) -> None:
        self._trigger, self._on_event = Trigger(settings), on_event
        self._previous: Record | None = None

    def scan(self, record: Record) -> None:
        if not _follows(record, self._previous):
            self.finish()
        previous, self._previous = self._previous, record
        if not self._trigger.pending and not self._trigger.could_fire(record.samples):
            return
        if previous is not None:
            tail = previous.part(max(previous.duration_s - self._trigger.memory_s, 0), self._trigger.memory_s)
            samples = np.vstack([tail.samples, record.samples])
            self._previous = Record(samples, record.rate_hz, record.channels, record.units, tail.start_s)
        for event in self._trigger.scan(self._previous):
            _report(event, self._on_event)

    def finish(self) -> None:
        if self._previous is not None and self._trigger.pending:
            for event in self._trigger.scan(self._previous, last=True):
                _report(event, self._on_event)
        self._previous = None


def _follows(record: Record, previous: Record | None) -> bool:
    if previous is None or (previous.channels, previous.rate_hz) != (record.channels, record.rate_hz):
        return False
    return abs((previous.start_s or 0) + previous.duration_s - (record.start_s or 0)) < 2 / record.rate_hz


def _report(event: Event, on_event: OnEvent) -> None:
    try:
        on_event(event)
    except Exception:
        log.exception("An event could not be reported.")

"""The STA/LTA trigger: shaking that is strong, and sudden against the half minute before it."""

import math
from dataclasses import replace

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.record import Record
from spanpulse.settings.events import EventSettings
from spanpulse_edge.acquisition.types import Event
from spanpulse_edge.sensors.channel import ACCELERATION

_LONGEST_SHAKING_S = 120.0
_LEAST_BACKGROUND_S = 2.0
# An earthquake takes seconds to build up, and would otherwise raise its own background.
_BUILD_UP_S = 10.0


class Trigger:
    """Scans dated records, which may overlap, and gives each event once, when it is over.

    Until then it is ``pending``, and keeps its time however the later records are cut.
    """

    def __init__(self, settings: EventSettings) -> None:
        self._settings = settings
        self.lead_s = max(settings.long + settings.short + _BUILD_UP_S, settings.before)
        self.memory_s = self.lead_s + _LONGEST_SHAKING_S + settings.after
        self.pending: Event | None = None
        self._scanned_s = -math.inf

    def could_fire(self, samples: Floats) -> bool:
        """A quick test that rules out nearly all records."""
        least = self._settings.peak_m_s2
        if not samples.size or np.fmax.reduce(samples, None) - np.fmin.reduce(samples, None) < least:
            return False
        return any(np.fmax.reduce(column) - np.fmin.reduce(column) >= least for column in samples.T)

    def scan(self, record: Record, *, last: bool = False) -> list[Event]:
        """The finished events. One that goes on is left pending, unless this record is the ``last``."""
        names = [
            name for name, unit in zip(record.channels, record.units, strict=True) if unit == ACCELERATION
        ]
        pending, self.pending = self.pending, None
        if not names or record.start_s is None or not len(record.samples):
            return []
        start_s, record, events = record.start_s, record.select(names), []
        time_s = start_s + np.arange(len(record.samples)) / record.rate_hz
        onsets_s = time_s[
            np.any([self._fires(column, record.rate_hz) for column in record.samples.T], axis=0)
        ]
        if pending:
            onsets_s = np.r_[pending.time_s, onsets_s[onsets_s > pending.time_s]]
        while len(onsets_s := onsets_s[onsets_s > self._scanned_s]):
            event, end_s = self._follow(record, start_s, float(onsets_s[0]))
            if end_s > time_s[-1] and not last:
                self.pending = replace(event, ongoing=True)
                break
            self._scanned_s = end_s
            events.append(event)
        return events

    def _fires(self, values: Floats, rate_hz: float) -> Mask:
        settings, present = self._settings, np.isfinite(values)
        values = np.where(present, values - values[present.argmax()], 0.0)
        sums = np.pad(np.cumsum([present, values, values**2], axis=1), ((0, 0), (1, 0)))
        ends = np.arange(1, len(values) + 1)
        short, long = math.ceil(settings.short * rate_hz), math.ceil(settings.long * rate_hz)
        _, recent_mean, recent_variance = _moments(sums, ends - short, ends)
        fires = np.zeros(len(values), bool)
        for lag in (short, short + round(_BUILD_UP_S * rate_hz)):
            count, level, background = _moments(sums, ends - lag - long, ends - lag)
            sudden = recent_variance + (recent_mean - level) ** 2 > settings.ratio**2 * background
            strong = np.abs(values - level) >= settings.peak_m_s2
            fires |= sudden & strong & present & (count >= min(_LEAST_BACKGROUND_S * rate_hz, long))
        return fires

    def _follow(self, record: Record, start_s: float, onset_s: float) -> tuple[Event, float]:
        """The event from an onset, and its end: when all has been calm for ``after``."""
        settings, rate_hz = self._settings, record.rate_hz
        onset = round((onset_s - start_s) * rate_hz)
        before = record.samples[max(onset - math.ceil(self.lead_s * rate_hz), 0) : onset]
        shaking = record.samples[onset : onset + math.ceil(_LONGEST_SHAKING_S * rate_hz)]
        swing = np.abs(shaking - np.ma.median(np.ma.masked_invalid(before), axis=0).filled(np.nan))
        strong_s = np.r_[0, np.flatnonzero((swing >= settings.peak_m_s2).any(axis=1))] / rate_hz
        length_s = strong_s[np.argmax(np.diff(strong_s, append=math.inf) > settings.after)] + settings.after
        peaks = np.fmax.reduce(swing[: math.ceil(length_s * rate_hz)], axis=0)
        by_name = {name: float(peak) for name, peak in zip(record.channels, peaks, strict=True) if peak >= 0}
        offset_s = max(onset / rate_hz - settings.before, 0)
        kept = record.part(offset_s, onset / rate_hz + length_s - offset_s)
        return Event(onset_s, by_name, kept), onset_s + length_s


def _moments(sums: Floats, firsts: np.ndarray, ends: np.ndarray) -> tuple[Floats, Floats, Floats]:
    """The count, mean and variance between rows, from running sums of 1, x and x²."""
    count, total, squares = sums[:, np.maximum(ends, 0)] - sums[:, np.maximum(firsts, 0)]
    mean = total / np.maximum(count, 1)
    return count, mean, squares / np.maximum(count, 1) - mean**2

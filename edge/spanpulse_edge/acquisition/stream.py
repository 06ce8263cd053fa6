"""The recent readings of one live sensor, written by its thread and read by others."""

import threading
from array import array
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from spanpulse.arrays import Floats
from spanpulse_edge.acquisition.timebase import UnbrokenSamples
from spanpulse_edge.sensors.sensor import Burst, Reading

_TRIM_EVERY_S = 10.0


@dataclass
class _GrowingRun:
    """``dropped`` samples have been forgotten from the front; ``counts`` still include them."""

    samples: bytearray = field(default_factory=bytearray)
    counts: array = field(default_factory=lambda: array("d"))
    times_s: array = field(default_factory=lambda: array("d"))
    uncertainties_s: array = field(default_factory=lambda: array("d"))
    dropped: int = 0


class Stream:
    """Keeps at most the last ``keep_s`` seconds, compactly. Times are those of the steady clock."""

    def __init__(self, width: int, keep_s: float) -> None:
        self._width, self._row_bytes, self._keep_s = width, 4 * width, keep_s
        self._runs: deque[_GrowingRun] = deque()
        self._values: dict[str, tuple[array, array]] = {}
        self._broken = True
        self._trimmed_s = -np.inf
        self._lock = threading.Lock()

    def add(self, reading: Reading, now_s: float) -> None:
        with self._lock:
            self._broken |= reading.lost
            if reading.burst is not None and len(reading.burst.samples):
                self._extend(reading.burst)
            for name, value in reading.values.items():
                times_s, values = self._values.setdefault(name, (array("d"), array("d")))
                values.append(value)
                times_s.append(now_s)
            if now_s > self._trimmed_s + _TRIM_EVERY_S:
                self._trimmed_s = now_s
                self._forget(now_s - self._keep_s)

    def forget(self, before_s: float) -> None:
        with self._lock:
            self._forget(before_s)

    def runs(self, start_s: float, end_s: float) -> list[UnbrokenSamples]:
        """Copies of the bursts that were read between two times."""
        with self._lock:
            spans = [
                (run, bisect_left(run.times_s, start_s), bisect_left(run.times_s, end_s))
                for run in self._runs
            ]
            return [self._copy(run, first, end) for run, first, end in spans if first < end]

    def readings(self, start_s: float, end_s: float) -> dict[str, Floats]:
        with self._lock:
            return {
                name: np.array(values[bisect_left(times_s, start_s) : bisect_left(times_s, end_s)])
                for name, (times_s, values) in self._values.items()
            }

    def _extend(self, burst: Burst) -> None:
        if burst.samples.shape[1:] != (self._width,):
            raise ValueError(f"samples must be time × {self._width} channels, not {burst.samples.shape}")
        if self._broken or not self._runs:
            self._runs.append(_GrowingRun())
            self._broken = False
        run = self._runs[-1]
        run.samples += burst.samples.astype(np.float32).tobytes()
        run.counts.append(run.dropped + len(run.samples) // self._row_bytes)
        run.times_s.append((burst.asked_s + burst.answered_s) / 2)
        run.uncertainties_s.append((burst.answered_s - burst.asked_s) / 2)

    def _copy(self, run: _GrowingRun, first: int, end: int) -> UnbrokenSamples:
        before = int(run.counts[first - 1]) if first else run.dropped
        low, high = ((count - run.dropped) * self._row_bytes for count in (before, int(run.counts[end - 1])))
        return UnbrokenSamples(
            np.frombuffer(run.samples[low:high], np.float32).reshape(-1, self._width).astype(float),
            np.array(run.counts[first:end]) - before,
            np.array(run.times_s[first:end]),
            np.array(run.uncertainties_s[first:end]),
        )

    def _forget(self, before_s: float) -> None:
        while self._runs and self._runs[0].times_s[-1] < before_s:
            self._runs.popleft()
        if self._runs and (polls := bisect_left(self._runs[0].times_s, before_s)):
            run = self._runs[0]
            dropped = int(run.counts[polls - 1])
            del run.samples[: (dropped - run.dropped) * self._row_bytes]
            del run.counts[:polls], run.times_s[:polls], run.uncertainties_s[:polls]
            run.dropped = dropped
        for times_s, values in self._values.values():
            old = bisect_left(times_s, before_s)
            del times_s[:old], values[:old]

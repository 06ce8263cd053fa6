"""All that is told of an earthquake's or an impact's record."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from spanpulse.errors import InputError
from spanpulse.record import Record
from spanpulse.shaking.levels import LEVEL_HEADERS, Level, vibration_levels
from spanpulse.shaking.motion import motion_of
from spanpulse.shaking.response import USUAL_DAMPING, ResponseSpectrum, response_spectrum
from spanpulse.times import iso

EVENT_HEADERS = (*LEVEL_HEADERS, "Strong shaking (s)", "Spectrum's peak", "At period (s)")

_LONGEST_EVENT_S = 900.0
_EVENT_SHARE = 0.4  # of the record, in which 90 % of the energy arrives; steady vibration takes 0.9
_MOST_SAMPLES = 2_000_000  # of one channel: the spectrum's work and memory are sixteen times that


@dataclass(frozen=True, eq=False)
class Shaking:
    """``strong_s`` is each channel's significant duration, in which its energy rises from 5 % to 95 %."""

    record: Record
    levels: tuple[Level, ...]
    strong_s: tuple[float, ...]
    spectrum: ResponseSpectrum

    @classmethod
    def of(cls, record: Record, damping_ratio: float = USUAL_DAMPING) -> Shaking:
        if len(record.samples) > _MOST_SAMPLES:
            raise InputError(
                f"The record has {len(record.samples):,} samples a channel, and the limit for an event is "
                f"{_MOST_SAMPLES:,}. Cut out the part that shook."
            )
        levels = vibration_levels(record)
        if all(level.peak is None for level in levels):
            raise InputError("The record is too short, or too broken by gaps, to measure its shaking.")
        return cls(record, levels, _significant_durations_s(record), response_spectrum(record, damping_ratio))

    def facts(self) -> dict[str, str]:
        start = {} if self.record.start_s is None else {"Start": iso(round(self.record.start_s, 3))}
        return start | {
            "Duration": f"{self.record.duration_s:,.1f} s",
            "Rate": f"{self.record.rate_hz:g} Hz",
            "Spectrum's damping": f"{100 * self.spectrum.damping_ratio:g} %",
        }

    def rows(self) -> list[tuple[str, ...]]:
        rows = []
        for level, strong_s, values in zip(
            self.levels, self.strong_s, self.spectrum.accelerations.T, strict=True
        ):
            top = int(np.argmax(values))
            cells = f"{strong_s:.3g}", f"{values[top]:.3g}", f"{self.spectrum.periods_s[top]:.3g}"
            rows.append((*level.cells(), *(cells if level.peak else "–––")))
        return rows

    def spectrum_table(self) -> tuple[list[str], list[list[float]]]:
        names = [level.channel + f" [{level.unit}]" * bool(level.unit) for level in self.levels]
        return ["period [s]", *names], np.column_stack(
            [self.spectrum.periods_s, self.spectrum.accelerations]
        ).tolist()

    def document(self) -> dict[str, Any]:
        columns = zip(self.record.channels, self.spectrum.accelerations.T.tolist(), strict=True)
        return {
            "start_s": self.record.start_s,
            "rate_hz": self.record.rate_hz,
            "duration_s": self.record.duration_s,
            "levels": [
                asdict(level) | {"strong_s": strong_s}
                for level, strong_s in zip(self.levels, self.strong_s, strict=True)
            ],
            "response_spectrum": {
                "damping_ratio": self.spectrum.damping_ratio,
                "periods_s": self.spectrum.periods_s.tolist(),
                "accelerations": {name: values for name, values in columns if np.isfinite(values).all()},
            },
        }


def is_event(record: Record) -> bool:
    """Whether a record is short, and its shaking comes in one part of it, as an earthquake's does."""
    if record.duration_s > _LONGEST_EVENT_S or len(record.samples) > _MOST_SAMPLES:
        return False
    durations_s = [duration_s for duration_s in _significant_durations_s(record) if duration_s]
    return bool(durations_s) and bool(np.median(durations_s) < _EVENT_SHARE * record.duration_s)


def _significant_durations_s(record: Record) -> tuple[float, ...]:
    durations_s = []
    for samples, unit in zip(record.samples.T, record.units, strict=True):
        energy = np.cumsum(np.nan_to_num(motion_of(samples, record.rate_hz, unit).acceleration) ** 2)
        first, last = np.searchsorted(energy, energy[-1] * np.array([0.05, 0.95]))
        durations_s.append(float(last - first) / record.rate_hz)
    return tuple(durations_s)

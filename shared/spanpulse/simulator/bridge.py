"""A simulated bridge: what it truly does, and what its sensors and an analysis of them would report."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.columns import mode_name
from spanpulse.record import Record
from spanpulse.simulator import vibration
from spanpulse.simulator.gauges import Gauge
from spanpulse.simulator.weather import Climate, daylight, summer, wander
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, YEAR_S

START_S = 1_704_067_200.0
"""1 January 2024, where histories start by default and ageing counts from."""

_TRAFFIC, _SENSORS, _SAMPLES, _ESTIMATES, _SHARED_WANDER, _MODE_WANDER, _TILT_WANDER = (
    1,
    2,
    3,
    4,
    5,
    100,
    1000,
)


@dataclass(frozen=True)
class TrueMode:
    """A mode at the climate's mean temperature. Sensitivities are fractions of the frequency.

    ``per_degree_by_day`` replaces ``per_degree`` in daylight, as in confined steel. ``when_wet`` is what
    a downpour adds.
    """

    frequency_hz: float
    damping_ratio: float = 0.01
    strength: float = 1.0
    per_degree: float = -0.001
    lag_s: float = 6 * HOUR_S
    frost_gain: float = 0.11
    per_degree_by_day: float | None = None
    when_wet: float = 0.0


@dataclass(frozen=True)
class Damage:
    """A change from ``start_s``, complete after ``ramp_s``. Modes and tiltmeters count from 0.

    ``drops`` are fractions of each mode's frequency, and ``tilts`` are in radians. Shapes swell by the
    fraction ``shape_change`` around ``place``, which runs from 0 to 1 along the bridge. ``shifts`` are by
    a gauge's name, in its unit.
    """

    start_s: float
    drops: Mapping[int, float] = field(default_factory=dict)
    ramp_s: float = 0.0
    tilts: Mapping[int, float] = field(default_factory=dict)
    shape_change: float = 0.0
    place: float = 0.5
    shifts: Mapping[str, float] = field(default_factory=dict)

    def extent(self, time_s: Floats) -> Floats:
        if not self.ramp_s:
            return (time_s >= self.start_s).astype(float)
        return np.clip((time_s - self.start_s) / self.ramp_s, 0, 1)


CHILLON_MODES = (
    TrueMode(1.17, 0.012, 1.0, -0.0008, 8 * HOUR_S, 0.10),
    TrueMode(1.54, 0.008, 0.8, -0.0012, 14 * HOUR_S, 0.13),
    TrueMode(1.95, 0.015, 0.6, -0.0006, 5 * HOUR_S, 0.09),
    TrueMode(3.66, 0.006, 1.0, -0.0010, 30 * HOUR_S, 0.11),
    TrueMode(5.50, 0.018, 0.5, 0.0004, 3 * HOUR_S, 0.09),
    TrueMode(6.74, 0.010, 0.7, -0.0009, 48 * HOUR_S, 0.12),
    TrueMode(7.72, 0.024, 0.6, -0.0014, 10 * HOUR_S, 0.10),
    TrueMode(13.81, 0.013, 0.4, -0.0007, 20 * HOUR_S, 0.11),
)


@dataclass(frozen=True)
class Bridge:
    """A seeded bridge. Scatter, wander, cycle and ageing are fractions of each frequency."""

    seed: int = 0
    modes: tuple[TrueMode, ...] = CHILLON_MODES
    climate: Climate = field(default_factory=Climate)
    damage: tuple[Damage, ...] = ()
    wander: float = 0.0007
    wander_memory_s: float = 3 * DAY_S
    hidden_cycle: float = 0.0
    ageing_per_year: float = 0.0
    # What the accelerometers see: m/s² in ordinary traffic, and noise and hum as fractions of that.
    channels: int = 11
    rate_hz: float = 100.0
    rms: float = 0.005
    noise: float = 0.3
    hum_hz: float | None = 16.7
    hum: float = 0.2
    # What an analysis makes of it: the shares of estimates that are wild and of windows that lack a mode.
    scatter: float = 0.004
    outliers: float = 0.01
    missing: float = 0.3
    tiltmeters: int = 0
    tilt_scatter: float = 10e-6
    gauges: tuple[Gauge, ...] = ()

    @property
    def mode_names(self) -> list[str]:
        return [mode_name(number + 1) for number in range(len(self.modes))]

    @property
    def places(self) -> Floats:
        """Where the accelerometers are, from 0 to 1 along the bridge."""
        return (np.arange(self.channels) + 0.63) / (self.channels + 0.41)

    def temperature(self, time_s: Floats) -> Floats:
        return self.climate.temperature(self.seed, time_s)

    def frequencies(self, time_s: Floats) -> Floats:
        """The true frequencies, time × mode."""
        frost, wetness = self.climate.frost(self.seed, time_s), self.climate.wetness(self.seed, time_s)
        aged = 1 - self.ageing_per_year * (time_s - START_S) / YEAR_S
        frequencies = np.empty((len(time_s), len(self.modes)))
        for number, mode in enumerate(self.modes):
            change = self._thermal(mode, time_s) + mode.frost_gain * frost + self._unexplained(number, time_s)
            frequencies[:, number] = mode.frequency_hz * (1 + change + mode.when_wet * wetness) * aged
        for damage in self.damage:
            for number, drop in damage.drops.items():
                frequencies[:, number] *= 1 - drop * damage.extent(time_s)
        return frequencies

    def shapes(self, time_s: float = START_S) -> Floats:
        """The true shapes, channel × mode."""
        shapes = np.sin(np.pi * np.outer(self.places, np.arange(1, len(self.modes) + 1)))
        for damage in self.damage:
            nearness = np.exp(-(((self.places - damage.place) / 0.08) ** 2))
            shapes *= 1 + (damage.shape_change * damage.extent(np.array([time_s])) * nearness)[:, None]
        return shapes

    def tilts(self, time_s: Floats) -> Floats:
        """The true tilts in radians, time × tiltmeter: a thermal part, and a little wander of their own."""
        lags_s = (2 * HOUR_S, 12 * HOUR_S, 3 * DAY_S)
        warmth = np.column_stack([self._warmth(time_s, lag_s) for lag_s in lags_s])
        tilts = warmth @ self._rng(_SENSORS).normal(0, 12e-6, (len(lags_s), self.tiltmeters))
        for number in range(self.tiltmeters):
            own = wander(self.seed, _TILT_WANDER + number, self.wander_memory_s, time_s)
            tilts[:, number] += 0.3 * self.tilt_scatter * own
        for damage in self.damage:
            for number, tilt in damage.tilts.items():
                tilts[:, number] += tilt * damage.extent(time_s)
        return tilts

    def readings(self, time_s: Floats) -> dict[str, Floats]:
        """What each gauge would read without its scatter, by name."""
        readings = {
            gauge.channel.name: gauge.truth(self.climate, self.seed, number, time_s, START_S)
            for number, gauge in enumerate(self.gauges)
        }
        for damage in self.damage:
            for name, shift in damage.shifts.items():
                readings[name] += shift * damage.extent(time_s)
        return readings

    def traffic(self, time_s: Floats) -> Floats:
        """How strongly the bridge is excited: about 1 by day, and a third of that at night."""
        return (0.35 + 0.75 * daylight(time_s)) * np.exp(0.25 * wander(self.seed, _TRAFFIC, HOUR_S, time_s))

    def record(self, start_s: float = START_S, duration_s: float = 600.0, *, steady: bool = False) -> Record:
        """Raw accelerations, with the frequencies of ``start_s``. Each record's noise is its own.

        If ``steady``, the traffic is ordinary at any hour, so ``noise`` is the ratio of noise to signal.
        """
        rng, now = self._rng(_SAMPLES, start_s), np.array([start_s])
        count = round(duration_s * self.rate_hz)
        damping = np.array([mode.damping_ratio for mode in self.modes])
        responses = vibration.modal_responses(self.frequencies(now)[0], damping, count, self.rate_hz, rng)
        samples = responses @ (self.shapes(start_s) * [mode.strength for mode in self.modes]).T
        samples *= (1 if steady else self.traffic(now)[0]) / np.sqrt(np.mean(samples**2))
        samples += self.noise * rng.standard_normal(samples.shape, dtype=np.float32)
        if self.hum_hz and self.hum_hz < self.rate_hz / 2:
            pickup = self.hum * self._rng(_SENSORS).uniform(0.3, 1.5, self.channels)
            samples += np.outer(vibration.hum(self.hum_hz, count, self.rate_hz, rng), pickup)
        names = [f"a{number + 1}" for number in range(self.channels)]
        return Record(self.rms * samples, self.rate_hz, names, ["m/s²"] * self.channels, start_s)

    def history(self, start_s: float = START_S, days: float = 365, step_s: float = HOUR_S) -> Table:
        """``f1``…, ``tilt1``…, the gauges and ``temperature`` as they would be estimated, with no samples."""
        time_s = start_s + np.arange(0, days * DAY_S, step_s)
        rng = self._rng(_ESTIMATES, start_s)
        frequencies = dict(zip(self.mode_names, self._estimates(time_s, rng).T, strict=True))
        measured = self.tilts(time_s) + rng.normal(0, self.tilt_scatter, (len(time_s), self.tiltmeters))
        tilts = {f"tilt{number + 1}": column for number, column in enumerate(measured.T)}
        temperature = self.temperature(time_s) + rng.normal(0, 0.1, len(time_s))
        units = dict.fromkeys(frequencies, "Hz") | dict.fromkeys(tilts, "rad") | {"temperature": "°C"}
        readings, channels = self.readings(time_s), {one.channel.name: one.channel for one in self.gauges}
        for gauge in self.gauges:
            readings[gauge.channel.name] += rng.normal(0, gauge.scatter, len(time_s))
        numbers = frequencies | tilts | readings | {"temperature": temperature}
        return Table(time_s, numbers, units=units, channels=channels)

    def _estimates(self, time_s: Floats, rng: np.random.Generator) -> Floats:
        truth = self.frequencies(time_s)
        if not self.modes:
            return truth
        wild = rng.random(truth.shape) < self.outliers
        estimates = truth * (1 + self.scatter * rng.standard_normal(truth.shape) * np.where(wild, 8, 1))
        faintness = 1 / np.outer(self.traffic(time_s), [mode.strength for mode in self.modes])
        each = 1 - (1 - self.missing) ** (1 / len(self.modes))
        return np.where(rng.random(truth.shape) < each * faintness / faintness.mean(), np.nan, estimates)

    def _warmth(self, time_s: Floats, lag_s: float) -> Floats:
        return self.climate.temperature(self.seed, time_s, lag_s) - self.climate.mean

    def _thermal(self, mode: TrueMode, time_s: Floats) -> Floats:
        extra_by_day = 0 if mode.per_degree_by_day is None else mode.per_degree_by_day - mode.per_degree
        return (mode.per_degree + extra_by_day * daylight(time_s)) * self._warmth(time_s, mode.lag_s)

    def _unexplained(self, number: int, time_s: Floats) -> Floats:
        """Wander, half of whose variance all modes share, and a yearly cycle that the thermometer misses."""
        streams = (_SHARED_WANDER, _MODE_WANDER + number)
        drift = sum(wander(self.seed, stream, self.wander_memory_s, time_s) for stream in streams)
        delay_s = self._rng(_MODE_WANDER + number).uniform(0.1, 0.4) * YEAR_S
        return self.wander * drift / np.sqrt(2) + self.hidden_cycle * summer(time_s - delay_s)

    def _rng(self, stream: int, time_s: float = 0.0) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream, round(time_s * 1000) % 2**63, 1])

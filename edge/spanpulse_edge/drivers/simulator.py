"""A simulated bridge, with accelerometers, tiltmeters and a thermometer."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, model_validator

from spanpulse.errors import InputError
from spanpulse.record import Record
from spanpulse.settings.section import Section
from spanpulse.settings.sensors import Moment
from spanpulse.simulator import CHILLON_MODES, Bridge, Damage
from spanpulse.times import DAY_S, Period, parse_time
from spanpulse_edge.sensors.channel import ACCELERATION, SensorChannel, temperature, tilt
from spanpulse_edge.sensors.sensor import RecordedSensor, Recording

_THERMOMETER_SCATTER = 0.1


class DamageSettings(Section):
    """From ``day`` on, a ``mode`` loses the fraction ``drop``, or a ``tiltmeter`` turns. 1 is first."""

    day: NonNegativeFloat
    ramp_days: NonNegativeFloat = 0.0
    mode: int | None = Field(default=None, ge=1, le=len(CHILLON_MODES))
    drop: float = Field(default=0.03, gt=-1, lt=1)
    tiltmeter: int | None = Field(default=None, ge=1)
    tilt_rad: float = 1e-4

    @model_validator(mode="after")
    def _check(self) -> "DamageSettings":
        if not (self.mode or self.tiltmeter):
            raise ValueError("damage needs a 'mode' or a 'tiltmeter'")
        return self

    def after(self, start_s: float) -> Damage:
        drops = {self.mode - 1: self.drop} if self.mode else {}
        tilts = {self.tiltmeter - 1: self.tilt_rad} if self.tiltmeter else {}
        return Damage(start_s + self.day * DAY_S, drops, self.ramp_days * DAY_S, tilts)


class SimulatorSettings(Section):
    seed: NonNegativeInt = 0
    start: Moment = "2024-01-01"
    accelerometers: int = Field(default=6, ge=0, le=256)
    tiltmeters: int = Field(default=0, ge=0, le=256)
    rate_hz: float = Field(default=100.0, ge=30, le=2000)
    noise: NonNegativeFloat = 0.3
    damage: tuple[DamageSettings, ...] = ()


class Simulator(RecordedSensor):
    Settings = SimulatorSettings
    settings: SimulatorSettings
    follows_clock = True

    def prepare(self) -> None:
        settings = self.settings
        if any((damage.tiltmeter or 0) > settings.tiltmeters for damage in settings.damage):
            raise InputError(f"damage names a tiltmeter beyond the {settings.tiltmeters} that there are.")
        self._start_s = parse_time(settings.start, self.site.structure.timezone)
        self.bridge = Bridge(
            seed=settings.seed,
            channels=settings.accelerometers,
            tiltmeters=settings.tiltmeters,
            rate_hz=settings.rate_hz,
            noise=settings.noise,
            damage=tuple(damage.after(self._start_s) for damage in settings.damage),
        )
        self.fast = tuple(
            SensorChannel(name, ACCELERATION) for name in self._names("a", settings.accelerometers)
        )
        tilts = map(tilt, self._names("tilt", settings.tiltmeters))
        self.slow = (temperature(self.channel_name("temperature")), *tilts)

    def stretches(self, after_s: float) -> Iterator[Period]:
        yield Period(self._start_s)

    def recording(self, start_s: float, duration_s: float) -> Recording:
        bridge, middle = self.bridge, np.array([start_s + duration_s / 2])
        truth = [bridge.temperature(middle), *(bridge.tilts(middle).T if bridge.tiltmeters else ())]
        scatter = [_THERMOMETER_SCATTER] + [bridge.tilt_scatter] * bridge.tiltmeters
        measured = np.random.default_rng([bridge.seed, round(start_s) % 2**63]).normal(
            np.ravel(truth), scatter
        )
        readings = {channel.name: value for channel, value in zip(self.slow, measured[:, None], strict=True)}
        if not self.fast:
            return Recording(None, readings)
        record = bridge.record(start_s, duration_s)
        names = [channel.name for channel in self.fast]
        return Recording(Record(record.samples, record.rate_hz, names, record.units, start_s), readings)

    def _names(self, prefix: str, count: int) -> list[str]:
        return [self.channel_name(f"{prefix}{number + 1}") for number in range(count)]

"""Awkward structures and loads with known modes, for the tests and benchmarks of modal analysis."""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft

from spanpulse import Record
from spanpulse.modal import mac
from spanpulse.simulator.vibration import hum


@dataclass(frozen=True)
class Structure:
    """Modes with random shapes, each driven by its own load, unless ``shared_load`` of it is common to all.

    ``slope`` colours the response: 2 is acceleration under a white load, 0 displacement. Each tone is a
    frequency and a size; like ``noise``, sizes are fractions of the signal's RMS.
    """

    frequencies_hz: tuple[float, ...] = (2.1, 3.4, 5.9, 9.3)
    damping: float = 0.012
    channels: int = 6
    rate_hz: float = 50.0
    duration_s: float = 600.0
    noise: float = 0.3
    slope: float = 2.0
    shared_load: float = 0.0
    traffic: bool = False
    tones: dict[float, float] = field(default_factory=dict)

    def shapes(self, seed):
        shapes = np.random.default_rng([seed, 1]).normal(size=(len(self.frequencies_hz), self.channels))
        return shapes / np.linalg.norm(shapes, axis=1, keepdims=True)

    def record(self, seed=0):
        rng, count = np.random.default_rng(seed), round(self.duration_s * self.rate_hz)
        size = fft.next_fast_len(count * 3 // 2, real=True)
        loads = rng.normal(size=(len(self.frequencies_hz), size)) * np.sqrt(1 - self.shared_load)
        loads += rng.normal(size=size) * np.sqrt(self.shared_load)
        if self.traffic:
            loads *= passing_vehicles(size, self.rate_hz, rng)
        ratio = fft.rfftfreq(size, 1 / self.rate_hz) / np.array(self.frequencies_hz)[:, None]
        transfer = ratio**self.slope / (1 - ratio**2 + 2j * self.damping * ratio)
        responses = fft.irfft(transfer * fft.rfft(loads), size)[:, :count]
        samples = (responses / responses.std(axis=1, keepdims=True)).T @ self.shapes(seed)
        samples = samples / samples.std() + self.noise * rng.normal(size=samples.shape)
        for frequency_hz, strength in self.tones.items():
            pickup = strength * rng.choice([-1, 1], self.channels) * rng.uniform(0.5, 1.5, self.channels)
            samples += np.outer(hum(frequency_hz, count, self.rate_hz, rng), pickup)
        return Record(samples, self.rate_hz)


def passing_vehicles(count, rate_hz, rng):
    """The size of a load: quiet, but for a few seconds about twice a minute, and now and then a lorry."""
    time_s, size = np.arange(count) / rate_hz, np.full(count, 0.1)
    for arrival_s in rng.uniform(0, time_s[-1], max(1, round(time_s[-1] / 30))):
        near = slice(*np.searchsorted(time_s, [arrival_s - 6, arrival_s + 6]))
        size[near] += rng.lognormal(0, 0.7) * np.exp(-(((time_s[near] - arrival_s) / 1.5) ** 2))
    return size


def match(modes, frequencies_hz, shapes):
    """For each true mode, the identified one within 3 % and with a MAC above 0.5, or None; and those left."""
    left, matched = list(modes), []
    for frequency_hz, shape in zip(frequencies_hz, shapes, strict=True):
        costs = {
            mode: abs(mode.frequency_hz / frequency_hz - 1) / 0.03 + 1 - mac(mode.shape, shape)
            for mode in left
            if abs(mode.frequency_hz / frequency_hz - 1) < 0.03 and mac(mode.shape, shape) > 0.5
        }
        matched.append(min(costs, key=costs.get, default=None))
        left = [mode for mode in left if mode is not matched[-1]]
    return matched, left


def noise_record(kind, channels, seed, count=30_000, rate_hz=50.0):
    """Noise with no modes in it: white, drifting, low-passed, common to the channels, or in bursts."""
    rng = np.random.default_rng(seed)
    samples = rng.normal(size=(count, channels))
    if kind == "drifting":
        samples += 0.3 * np.cumsum(rng.normal(size=samples.shape), axis=0)
    elif kind == "low-passed":
        gain = (1 + (fft.rfftfreq(count) / rng.uniform(0.05, 0.4)) ** 16) ** -0.5
        samples = fft.irfft(fft.rfft(samples.T) * gain, count).T + 1e-3 * rng.normal(size=samples.shape)
    elif kind == "common":
        samples += 10 * np.outer(rng.normal(size=count), rng.normal(size=channels))
    elif kind == "bursts":
        samples *= passing_vehicles(count, rate_hz, rng)[:, None]
    return Record(samples, rate_hz)

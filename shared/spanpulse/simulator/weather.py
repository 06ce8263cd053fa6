"""Weather and other slow processes. The same seed and time always give the same value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.times import DAY_S, HOUR_S, YEAR_S

# Processes are made on an hourly grid, a block at a time. The block before warms up their memories.
_BLOCK_HOURS = 8192
_WEATHER_STREAM, _FRONT_STREAM, _RAIN_STREAM = 0, 6, 7
_FRONT_FALL_S, _FRONT_RECOVERY_S = 2 * DAY_S, 4 * DAY_S
_WET_RISE_S, _DRYING_S = 8 * HOUR_S, 3 * DAY_S
_DECK_LAG_S = 6 * HOUR_S
_DEEP_FROST_LAG_S = 6 * DAY_S


@dataclass(frozen=True)
class Climate:
    """Air temperature in °C: a mean, the amplitudes of the year and the day, and spells that last days.

    A cold front takes ``front_drop`` off in two days. Fronts and downpours come at random.
    """

    mean: float = 11.0
    yearly: float = 10.0
    daily: float = 4.0
    spells: float = 3.5
    spell_s: float = 5 * DAY_S
    fronts_per_year: float = 0.0
    front_drop: float = 10.0
    downpours_per_year: float = 0.0

    def temperature(self, seed: int, time_s: Floats, lag_s: float = 0.0) -> Floats:
        """The air's temperature, or that of a body which follows it with a lag."""
        return _sample(lambda block: _temperature_block(self, seed, lag_s, block), time_s)

    def frost(self, seed: int, time_s: Floats) -> Floats:
        """How frozen the deck is, from 0 to 1. It keeps climbing through a long spell."""
        return _sample(lambda block: _frost_block(self, seed, block), time_s)

    def wetness(self, seed: int, time_s: Floats) -> Floats:
        """From 0 to 1 within hours of a downpour, and back in two or three days."""
        return _sample(lambda block: _wetness_block(self, seed, block), time_s)


def summer(time_s: Floats) -> Floats:
    """From −1 in mid-January to 1 in mid-July."""
    return -np.cos(2 * np.pi * (time_s - 15 * DAY_S) / YEAR_S)


def daylight(time_s: Floats) -> Floats:
    """From 0 at night to 1 around 13:00 UTC."""
    return np.clip(0.5 + np.cos(2 * np.pi * (time_s - 13 * HOUR_S) / DAY_S), 0, 1)


def wander(seed: int, stream: int, memory_s: float, time_s: Floats) -> Floats:
    """Noise of unit variance that forgets in ``memory_s``. Streams are independent of one another."""
    return _sample(lambda block: _wander_block(seed, stream, memory_s, block), time_s)


def walk(seed: int, stream: int, time_s: Floats, since_s: float) -> Floats:
    """A random walk that is 0 at ``since_s``, and gains unit variance in a day."""
    hours = np.r_[since_s, time_s] / HOUR_S
    blocks = range(int(hours.min() // _BLOCK_HOURS), int((hours.max() + 1) // _BLOCK_HOURS) + 1)
    steps = [_rng(seed, stream, block).standard_normal(_BLOCK_HOURS) for block in blocks]
    path = np.cumsum(steps) * np.sqrt(HOUR_S / DAY_S)
    values = np.interp(hours - blocks[0] * _BLOCK_HOURS, np.arange(len(path)), path)
    return values[1:] - values[0]


def _rng(seed: int, stream: int, block: int) -> np.random.Generator:
    return np.random.default_rng([seed, stream, block % 2**32])


def _episodes(seed: int, stream: int, block: int, per_year: float, rise_s: float, fall_s: float) -> Floats:
    """On a block's grid, from 0 to 1 and back after each of some random moments. Overlaps do not add up."""
    grid_s = _grid_s(block)
    course = np.zeros(len(grid_s))
    for number in range(block - 2, block + 1):
        hours = np.flatnonzero(_rng(seed, stream, number).random(_BLOCK_HOURS) < per_year * HOUR_S / YEAR_S)
        for start_s in (number * _BLOCK_HOURS + hours) * HOUR_S:
            episode = np.interp(grid_s - start_s, [0, rise_s, rise_s + fall_s], [0, 1, 0])
            course = np.maximum(course, np.sin(np.pi / 2 * episode) ** 2)
    return course


def _sample(make_block: Callable[[int], Floats], time_s: Floats) -> Floats:
    blocks = np.floor(time_s / (HOUR_S * _BLOCK_HOURS)).astype(int)
    values = np.empty(len(time_s))
    for block in np.unique(blocks):
        inside = blocks == block
        values[inside] = np.interp(time_s[inside], _grid_s(block), make_block(int(block)))
    return values


def _grid_s(block: int) -> Floats:
    return np.arange((block - 1) * _BLOCK_HOURS, (block + 1) * _BLOCK_HOURS + 1, dtype=np.float64) * HOUR_S


@lru_cache(maxsize=128)
def _wander_block(seed: int, stream: int, memory_s: float, block: int) -> Floats:
    white = [
        _rng(seed, stream, number).standard_normal(size)
        for number, size in ((block - 1, _BLOCK_HOURS), (block, _BLOCK_HOURS), (block + 1, 1))
    ]
    kept = np.exp(-HOUR_S / memory_s)
    return _lagged(np.concatenate(white), memory_s) * float(np.sqrt((1 + kept) / (1 - kept)))


@lru_cache(maxsize=64)
def _temperature_block(climate: Climate, seed: int, lag_s: float, block: int) -> Floats:
    if lag_s:
        return _lagged(_temperature_block(climate, seed, 0.0, block), lag_s)
    time_s = _grid_s(block)
    day = np.cos(2 * np.pi * (time_s - 15 * HOUR_S) / DAY_S) * (1 + 0.4 * summer(time_s))
    spells = _lagged(_wander_block(seed, _WEATHER_STREAM, climate.spell_s, block), 4 * HOUR_S)
    fronts = _episodes(seed, _FRONT_STREAM, block, climate.fronts_per_year, _FRONT_FALL_S, _FRONT_RECOVERY_S)
    usual = climate.mean + climate.yearly * summer(time_s) + climate.daily * day + climate.spells * spells
    return usual - climate.front_drop * fronts


@lru_cache(maxsize=8)
def _wetness_block(climate: Climate, seed: int, block: int) -> Floats:
    return _episodes(seed, _RAIN_STREAM, block, climate.downpours_per_year, _WET_RISE_S, _DRYING_S)


@lru_cache(maxsize=8)
def _frost_block(climate: Climate, seed: int, block: int) -> Floats:
    surface = 1 - np.exp(np.minimum(_temperature_block(climate, seed, _DECK_LAG_S, block), 0) / 2.5)
    return surface * (0.65 + 0.35 * _lagged((surface > 0).astype(float), _DEEP_FROST_LAG_S))


def _lagged(hourly: Floats, lag_s: float) -> Floats:
    """A first-order lag, as a convolution over one block."""
    kernel = np.exp(-np.arange(_BLOCK_HOURS) * HOUR_S / lag_s)
    size = 3 * _BLOCK_HOURS
    return np.fft.irfft(np.fft.rfft(hourly, size) * np.fft.rfft(kernel / kernel.sum(), size))[: len(hourly)]

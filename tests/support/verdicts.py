"""Histories with known changes, and structures that the simulator would not make."""

from dataclasses import replace

import numpy as np

from spanpulse.incidents import IncidentKind
from spanpulse.simulator import START_S, Climate, random_bridge
from spanpulse.simulator.weather import daylight, summer, wander
from spanpulse.times import DAY_S, HOUR_S


def day(number):
    return START_S + number * DAY_S


def dropped(table, channels, share, start_s, ramp_s=1e-9):
    extent = np.clip((table.time_s - start_s + 1e-3) / ramp_s, 0, 1)
    return table.with_numbers({name: table.column(name) * (1 - share * extent) for name in channels})


def shifted(table, channel, by, period):
    return table.with_numbers({channel: table.column(channel) + by * period.contains(table.time_s)})


def moved(table, channel, by, start_s, ramp_s=0):
    """A lasting change, at once or at a steady rate."""
    extent = np.clip((table.time_s - start_s) / ramp_s, 0, 1) if ramp_s else table.time_s >= start_s
    return table.with_numbers({channel: table.column(channel) + by * extent})


def changes(assessment):
    return [one for one in assessment.incidents if one.kind == IncidentKind.STRUCTURE]


def awkward_history(seed, start_s, days):
    """Four modes under frost, with what no model of ours and no noise model of the verdict assumes.

    Asphalt softens along a curve, the sun heats the deck beyond the thermometer, rain adds mass for a day or
    two, estimates have Student's tails and are worse at night and in summer, the tracker takes a wrong
    mode for hours, and the logger stops for days.
    """
    rng = np.random.default_rng([seed, 5])
    bridge = random_bridge(seed, climate=Climate(10, 11, 5, 3.5), outliers=0, missing=0, scatter=0)
    bridge = replace(bridge, modes=[replace(m, frost_gain=rng.uniform(0.09, 0.13)) for m in bridge.modes[:4]])
    table = bridge.history(start_s, days)
    time_s, heat = table.time_s, bridge.climate.temperature(seed, table.time_s, 8 * HOUR_S)
    sun = daylight(time_s) * (1 + summer(time_s)) / 2 * (wander(seed, 50, 2 * DAY_S, time_s) > 0)
    rain = np.maximum(wander(seed, 51, DAY_S, time_s) - 1, 0)
    unrest = (1.4 - 0.6 * daylight(time_s)) * (1.25 + 0.25 * summer(time_s))
    numbers = {}
    for number, name in enumerate(bridge.mode_names):
        change = rng.uniform(-0.5, 1) * -0.015 * (np.maximum(heat - 10, 0) / 20) ** 2
        change += rng.normal(0, 0.003) * sun - rng.uniform(0, 0.003) * rain
        change += sum(0.0005 * wander(seed, 60 + 5 * number + k, 3**k * DAY_S, time_s) for k in range(4))
        change += rng.uniform(0.002, 0.005) * unrest * rng.standard_t(4, len(time_s))
        for first in np.flatnonzero(rng.random(len(time_s)) < 0.004):
            change[first : first + rng.geometric(0.6)] += rng.choice([-0.04, 0.04])
        values = table.column(name) * (1 + change)
        numbers[name] = np.where(rng.random(len(time_s)) < 0.45 - 0.3 * daylight(time_s), np.nan, values)
    return table.with_numbers(numbers).rows(wander(seed, 52, 4 * DAY_S, time_s) < 1.5)

"""The cases of ``alarms.py`` on simulated structures. Rows are hourly and baselines a year, unless stated."""

from dataclasses import replace

import numpy as np
from alarms_real import WEEK_S, stated_steps
from alarms_scoring import Result, Run, Trial, caught, quiet

from spanpulse.simulator import Bridge, field_bridge, mishaps, random_bridge
from spanpulse.times import DAY_S, HOUR_S, YEAR_S, Period
from support.verdicts import awkward_history, day, dropped, shifted


def drop(run, seed, share, first_day, last_day, *, when=lambda time_s: True):
    """One mode, chosen at random, falls at a random hour."""
    rng = np.random.default_rng(seed)
    starts_s = day(first_day) + HOUR_S * rng.integers(24 * (last_day - first_day), size=200)
    start_s, mode = next(filter(when, starts_s)), str(rng.choice(run.bundle.manifest.targets))
    return Trial(run, dropped(run.table, [mode], share, start_s), start_s, mode)


def year(bridge, years):
    first = bridge.seed * 37 % 365
    return Run.of(bridge.history(day(first), 365 * (1 + years)), day(first + 365))


def healthy(options):
    runs = (year(random_bridge(seed), 4) for seed in options.seeds(0, 25))
    yield quiet("Healthy bridges, four years each", "≤ 5 in 100 years; 90 % normal", runs, options)


def restless(options):
    restlessness = {
        "wander": 0.001,
        "wander_memory_s": 30 * DAY_S,
        "hidden_cycle": 0.002,
        "ageing_per_year": 0.001,
    }
    runs = (year(random_bridge(seed, **restlessness), 5) for seed in options.seeds(100, 10))
    yield quiet("Restless bridges, five years each", "≤ 5 in 50 years", runs, options)


def field_like(options):
    """Gauges that walk and creep, under cold fronts; and frequencies that rain moves by up to 1.5 %."""
    for days in (30, 365):
        runs = [
            Run.of(
                field_bridge(seed, modes=()).history(day(seed * 37 % 365), days + 365),
                day(seed * 37 % 365 + days),
            )
            for seed in options.seeds(1000, 10)
        ]
        yield quiet(f"Drifting gauges, {days} days and then a year", "≤ 1 in 10 years", runs, options)
        yield stated_steps("… the stated detectable step, in any season", runs, options)
    runs = (year(field_bridge(seed, 0), 1) for seed in options.seeds(1100, 10))
    yield quiet("Frequencies under rain, a year each", "no target", runs, options)


def seasons(options):
    for season, first, other, within, share in (
        ("winter", 0, (170, 240), 12, 95),
        ("summer", 166, (335, 425), 72, 80),
    ):
        runs = [
            Run.of(random_bridge(seed).history(day(first), 435), day(first + 70))
            for seed in options.seeds(200 + first, 30)
        ]
        yield quiet(f"Ten weeks of {season}, then a year", "≤ 2 in both", runs, options)
        trials = (drop(run, seed, 0.03, *other) for seed, run in enumerate(runs))
        yield caught(
            "… a 3 % drop in the other season", f"{share} % in {within} h", trials, options, within=within
        )
        yield stated_steps("… the stated detectable step, in any season", runs[:10], options)


def weekly(options):
    tables = (
        random_bridge(seed, missing=0).history(day(0), 4 * 365, WEEK_S) for seed in options.seeds(900, 10)
    )
    runs = [Run.of(table, day(365)) for table in tables]
    yield quiet("Weekly rows, three years each", "≤ 3 in 30 years", runs, options)
    yield stated_steps("… the stated detectable step, in any season", runs, options)


def dense(options):
    """Ten minutes are a gateway's default."""
    for minutes, count in ((10, 20), (2, 4)):
        runs, trials = [], []
        for seed in options.seeds(1200, count):
            first = seed * 37 % 365
            table = random_bridge(seed).history(day(first), 30 + 365, 60 * minutes)
            runs.append(Run.of(table, day(first + 30)))
            trials.append(drop(runs[-1], seed, 0.03, first + 30, first + 90))
        case = f"Rows of {minutes} minutes, 30 days and then a year"
        yield quiet(case, "≤ 1 in 10 years", runs, options)
        yield caught("… a 3 % drop in one mode", "in 12 h", trials, options, within=12)


def steps(options):
    bridges = [random_bridge(seed, scatter=0.004) for seed in options.seeds(400, 40)]
    runs = [Run.of(bridge.history(day(0), 365 * 2 + 200), day(365)) for bridge in bridges]

    def thawed(bridge):
        return lambda start_s: bridge.temperature(start_s + HOUR_S * np.arange(-48, 24)).min() > 0

    trials = (
        drop(run, one.seed, 0.01, 365, 730, when=thawed(one)) for one, run in zip(bridges, runs, strict=True)
    )
    yield caught("A 1 % step in one mode", "95 % in 24 h", trials, options, within=24)
    starts_s = [day(365 + 360 * number // len(runs)) for number in range(len(runs))]
    for which, count in (("all modes", None), ("one mode", 1)):
        trials = (
            Trial(
                run, dropped(run.table, run.bundle.manifest.targets[:count], 0.025, start_s, YEAR_S), start_s
            )
            for run, start_s in zip(runs, starts_s, strict=True)
        )
        case = f"Fatigue of 2.5 % a year in {which}"
        yield caught(case, "95 % in 90 days; median 45", trials, options, within=90, unit_s=DAY_S)


def tilts(options):
    def trials():
        for seed in options.seeds(500, 6):
            bridge = Bridge(seed, modes=(), tiltmeters=15)
            run, name = Run.of(bridge.history(day(0), 730), day(365)), f"tilt{1 + seed % 15}"
            start_s = day(380 + 53 * seed % 330)
            yield Trial(
                run, shifted(run.table, name, 4 * bridge.tilt_scatter, Period(start_s)), start_s, name
            )

    case, target = "One of 15 tiltmeters, by 4 × its scatter", "an incident or notice; median 6 h"
    yield caught(case, target, trials(), options, within=24, or_notice=True)


def six_days(options):
    runs, trials = [], []
    for seed in options.seeds(600, 60):
        first = 6 * (7 * seed % 60)
        table = random_bridge(seed).history(day(first), 36 + 1)
        runs.append(Run.of(table.during(Period(end_s=day(first + 36))), day(first + 6), drivers=[]))
        trials.append(drop(replace(runs[-1], table=table), seed, 0.05, first + 6, first + 36))
    yield quiet("Six days, no thermometer, then a month", "≤ 6 in 60 runs", runs, options)
    yield caught("… a 5 % drop in one mode", "90 % in 12 h", trials, options, within=12)


def awkward(options):
    """Structures that break the assumptions, from a winter's baseline as at Z24."""
    runs = [Run.of(awkward_history(seed, day(-50), 330), day(60)) for seed in options.seeds(700, 30)]
    yield quiet("Awkward bridges, a winter then 7 months", "≤ 1 in 30 runs", runs, options)
    for share in (0.03, 0.09):
        trials = (drop(run, seed, share, 190, 260) for seed, run in enumerate(runs))
        yield caught(f"… a {100 * share:.0f} % drop in summer", "in 72 h", trials, options, within=72)


def instruments(options):
    tables = (random_bridge(seed, tiltmeters=3).history(day(0), 730) for seed in options.seeds(800, 6))
    runs = [Run.of(table, day(365)) for table in tables]
    right, details = {}, []
    for name, (channel, spoil) in FAULTS.items():
        right[name] = 0
        for number, run in enumerate(runs):
            period = Period(day(380 + 57 * number), day(400 + 57 * number))
            table = spoil(run.table, channel, period).during(Period(end_s=period.end_s + 15 * DAY_S))
            told = {
                (str(one.kind), one.channels[0]) for one in run.assess_from(period.start_s, table).incidents
            }
            right[name] += told == {("instrument", channel)}
            details += [f"{name}, run {number}: {told}"] * (told != {("instrument", channel)})
    ours = f"{sum(right.values())} of {len(runs) * len(FAULTS)}"
    parts = {name: f"{count} of {len(runs)}" for name, count in right.items() if count < len(runs)}
    yield Result(
        f"{len(FAULTS)} faults of instruments", "instrument alone, named", ours, parts, details=tuple(details)
    )


def clipped(table, channel, period):
    values, during = table.column(channel), period.contains(table.time_s)
    return table.with_numbers(
        {channel: np.where(during, np.minimum(values, np.median(values[during])), values)}
    )


def wrong_clock(table, channel, period):
    modes, during = [name for name in table.numbers if name[0] == "f"], period.contains(table.time_s)
    slow = table.with_numbers({name: table.column(name) * (1 - 0.04 * during) for name in modes})
    return replace(
        slow, texts={f"{name}_fault": np.where(during, "clock", "").astype(object) for name in modes}
    )


FAULTS = {
    "Frozen tiltmeter": ("tilt1", mishaps.stuck),
    "Tiltmeter stuck at a wild value": ("tilt1", lambda *where: mishaps.stuck(*where, 0.01)),
    "Dead tiltmeter": ("tilt1", lambda *where: mishaps.stuck(*where, np.nan)),
    "Clipped tiltmeter": ("tilt1", clipped),
    "Noisy tiltmeter": ("tilt1", lambda *where: mishaps.noisy(*where, 150e-6)),
    "Frozen mode": ("f1", mishaps.stuck),
    "Mode of 0 Hz": ("f1", lambda *where: mishaps.stuck(*where, 0.0)),
    "Thermometer at −258 °C": ("temperature", lambda *where: mishaps.stuck(*where, -258.0)),
    "Frozen thermometer": ("temperature", mishaps.stuck),
    "Dead thermometer": ("temperature", lambda *where: mishaps.stuck(*where, np.nan)),
    "Noisy thermometer": ("temperature", lambda *where: mishaps.noisy(*where, 8.0)),
    "Thermometer 15 °C too high": (
        "temperature",
        lambda table, name, period: shifted(table, name, 15, period),
    ),
    "Clock 4 % wrong": ("f1", wrong_clock),
}
CASES = [healthy, restless, field_like, seasons, weekly, dense, steps, tilts, six_days, instruments, awkward]

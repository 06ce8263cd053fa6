"""The cases of ``alarms.py`` on other people's records: as they are, and with changes added to them."""

import os
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from alarms_scoring import Result, Run, Trial, caught, quiet
from scipy.stats import theilslopes

from spanpulse.columns import DETECTABLE
from spanpulse.errors import InputError
from spanpulse.times import DAY_S, HOUR_S, YEAR_S, Period, parse_time, readable
from support import field, histories
from support.verdicts import changes, moved

DATA = Path(os.environ.get("SPANPULSE_DATA", Path(__file__).parents[2] / "shared" / "data"))
WEEK_S = 7 * DAY_S
# By the baseline's length in days: the days of the record on which it starts. --few takes the first.
HOURLY_STARTS = {7: (0, 7, 14, 21, 28), 30: (0, 5, 10)}
DAM_STARTS = {365: (366, 0, 4 * 365, 7 * 365), 3 * 365: (366, 0, 4 * 365, 7 * 365)}
FEWEST_LATER_DAYS = 14


@cache
def trained(record, first_day, days):
    """None if the record is too short to judge much after this baseline, or an outage takes much of it."""
    table = record.table(DATA)
    start_s = table.time_s[0] + first_day * DAY_S
    table, end_s = table.during(Period(start_s)), start_s + days * DAY_S
    if table.time_s[-1] < end_s + FEWEST_LATER_DAYS * DAY_S or _coverage(table, start_s, end_s) < 0.6:
        return None
    return Run.of(table, end_s, record.name, record.faults, drivers=record.drivers)


def runs(records, starts, options, lengths=None):
    for record in filter(options.includes, records):
        for days in lengths or starts:
            first_days = starts[days][: 1 if options.few else None]
            yield from filter(None, (trained(record, first, days) for first in first_days))


def quiet_records(options):
    target = "≤ 1 page in all; 90 % normal"
    for days in HOURLY_STARTS:
        yield quiet(
            f"Quiet hourly records, from {days} days",
            target,
            runs(field.HOURLY, HOURLY_STARTS, options, [days]),
            options,
        )


def dams(options):
    for days in DAM_STARTS:
        case = f"Dams, from {days // 365} {'year' if days == 365 else 'years'}"
        yield quiet(
            case, "≤ 1 page in all; 90 % normal", runs(field.DAMS, DAM_STARTS, options, [days]), options
        )


def known(options):
    """A step is told by a new incident, or by one that is revised or closed for it."""
    for step in filter(options.includes, field.STEPS):
        cells = []
        for days in (7, 30):
            run = trained(field.Quiet(step.name), 0, days)
            if run.baseline.end_s < step.time_s:
                cells.append(f"from {days} days: {_told(run, step)}")
        case = f"{step.name}: {step.channel} by {step.size:+g} on {step.time[:10]}"
        yield Result(case, "in 6 rows; onset within 2", "; ".join(cells))


def _told(run, step):
    first = np.searchsorted(run.table.time_s, step.time_s)
    for row, incident in run.assessment.events:
        onset = np.searchsorted(run.table.time_s, incident.onset_s) - first
        if incident.kind != "structure" or step.channel not in incident.channels or not 0 <= row - first < 72:
            continue
        if incident.closed_s is not None:
            return f"closes after {row - first + 1} rows"
        if incident.raised_s >= step.time_s:
            return f"{row - first + 1} rows, onset {onset:+d}"
    return "missed"


def house(options):
    for name, channel, start in (
        ("house-2010", "crack", "2012-06-01"),
        ("house-2010", "crack", "2016-03-01"),
        ("house-2023", "crack_office", "2023-12-01"),
    ):
        record = field.Quiet(name, f"{start}..")
        case, target = f"{name}: {channel}, a year from {start}", "a notice; an incident once it adds up"
        if not options.includes(record):
            continue
        try:
            run = Run.of(record.table(DATA), parse_time(start) + YEAR_S)
        except InputError as error:
            yield Result(case, target, f"refused: {error}")
            continue
        every = [*run.assessment.notices, *run.assessment.incidents]
        details = tuple(f"{readable(one.raised_s)} {one.kind}: {one.evidence}" for one in every)
        yield Result(case, target, "; ".join(_opening(run, channel)), details=details)


def _opening(run, channel):
    """When a crack's opening was told, and its rate beside Theil and Sen's slope of the readings."""
    time_s, values = run.table.time_s, run.table.column(channel)
    for kind, told in (("notice", run.assessment.notices), ("incident", changes(run.assessment))):
        at_s = min((one.raised_s for one in told if channel in one.channels), default=None)
        opened = at_s and np.interp(at_s, time_s, values) - np.median(values[:3])
        yield f"{kind} on {readable(at_s)[:10]}, opened by {opened:.2f}" if at_s else f"no {kind}"
    for trend in run.assessment.trends:
        if trend.channel == channel:
            yield f"{trend.per_year:.3f} ± {trend.per_year_std:.3f} a year"
    yield f"the readings' slope is {theilslopes(values, time_s / YEAR_S).slope:.3f}"


def added(options):
    for case, target, multiple, ramp_s, within in (
        ("A step of 1.5 least changes", "95 % in 24 h, named first", 1.5, 0, 24),
        ("A step of 10 least changes", "all in 4 rows", 10, 0, 4),
        ("2.5 least changes over two days", "90 % in 72 h", 2.5, 2 * DAY_S, 72),
        ("10 least changes over two weeks", "all in 336 h", 10, 2 * WEEK_S, 336),
    ):

        def size(run, channel, start_s, multiple=multiple):
            return multiple * field.least_change(run.table, channel, run.baseline)

        every = runs(field.HOURLY, HOURLY_STARTS, options)
        trials = (one for run in every for one in additions(run, size, within * HOUR_S, options, ramp_s))
        yield caught(f"Added: {case.lower()}", target, trials, options, within=within)


def detectable(options):
    for case, records, starts in (
        ("hourly records", field.HOURLY, HOURLY_STARTS),
        ("the weekly dam", field.DAMS[:1], DAM_STARTS),
    ):
        yield stated_steps(
            f"Added: the stated detectable step, {case}", runs(records, starts, options), options
        )


def stated_steps(case, runs, options):
    """Steps of the size that the row before calls detectable. Delays are shares of the stated time."""

    def size(run, channel, start_s):
        sizes = run.assessment.table.during(Period(end_s=start_s - 1)).column_or_nan(channel + DETECTABLE)
        sizes = sizes[np.isfinite(sizes)]
        return sizes[-1] if len(sizes) else np.nan

    def trials():
        for run in runs:
            stated_s = {name: one.day_s for name, one in run.assessment.detectable.items()}
            for trial in additions(run, size, max(stated_s.values(), default=DAY_S), options):
                if np.isfinite(trial.size) and trial.channel in stated_s:
                    yield replace(trial, unit_s=stated_s[trial.channel])

    return caught(case, "90 % in the stated time", trials(), options, within=1)


def additions(run, size, horizon_s, options, ramp_s=0):
    """At random rows after the baseline, one target moves either way, or one frequency falls.

    A row qualifies if the record goes on for nine tenths of the time allowed.
    """
    rng = np.random.default_rng([options.first_seed, zlib.crc32(f"{run.name}{run.baseline}".encode())])
    later_s = rng.permutation(run.table.time_s[run.table.time_s > run.baseline.end_s])[:100]
    usable_s = [at_s for at_s in later_s if _coverage(run.table, at_s, at_s + horizon_s) >= 0.9]
    for start_s in sorted(usable_s[: 2 if options.few else 3]):
        for channel in map(str, rng.permutation(run.bundle.manifest.targets)[:2]):
            signs = [-1] if run.table.channels[channel].is_frequency else [-1, 1]
            by = rng.choice(signs) * size(run, channel, start_s)
            yield Trial(run, moved(run.table, channel, by, start_s, ramp_s), start_s, channel, by)


def _coverage(table, start_s, end_s):
    rows = np.count_nonzero((table.time_s >= start_s) & (table.time_s < end_s))
    return rows * np.median(np.diff(table.time_s)) / (end_s - start_s)


def tie_rod(options):
    table = histories.tie_rod(DATA)
    run = Run.of(table, table.time_s[5000])
    yield quiet("Tie-rod, before row 8,003", "0", [replace(run, table=table.rows(slice(8002)))], options)
    trial = Trial(run, table, table.time_s[8002])
    yield caught(
        "… its step",
        "an incident or notice in 17 rows",
        [trial],
        options,
        within=72,
        unit_s=600,
        or_notice=True,
    )


CASES = [quiet_records, dams, known, house, added, detectable, tie_rod]

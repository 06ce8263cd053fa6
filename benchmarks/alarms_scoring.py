"""How ``alarms.py`` runs a case and scores it. Each result is one line of its table."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from spanpulse.settings.alarms import AlarmSettings
from spanpulse.table import Table
from spanpulse.times import HOUR_S, Period, readable
from spanpulse.verdict import Judge, assess
from spanpulse_models.classic_detectors import detect
from spanpulse_models.classic_detectors.comparison import DETECTORS
from spanpulse_models.training import train
from support.verdicts import changes

PAPERS = [name for name in DETECTORS if name != "z-score"]
RUNS_FOR_PAPERS = 3


@dataclass
class Run:
    """A history, and a bundle trained on a part of it. One training serves every change that is added."""

    table: Table
    bundle: object
    name: str = ""
    faults: tuple = ()
    memories: dict = field(default_factory=dict)

    @classmethod
    def of(cls, table, end_s, name="", faults=(), **options):
        return cls(table, train(table, Period(end_s=end_s - 1), **options).bundle, name, faults)

    @property
    def baseline(self):
        return self.bundle.manifest.baseline

    @cached_property
    def assessment(self):
        return assess(self.table, self.bundle)

    def assess_from(self, start_s, table):
        """Judge the rows from ``start_s`` only, as a gateway would that had judged this run until then."""
        if start_s not in self.memories:
            latest_s = max((time_s for time_s in self.memories if time_s < start_s), default=-np.inf)
            judge = self._resumed(latest_s)
            judge.judge(self.table.during(Period(latest_s, start_s - 1e-3)))
            self.memories[start_s] = judge.memory()
        return self._resumed(start_s).judge(table.during(Period(start_s)))

    def _resumed(self, time_s):
        if time_s not in self.memories:
            return Judge(self.bundle, AlarmSettings())
        past = self.table.during(Period(time_s - self.bundle.lookback_s, time_s - 1e-3))
        return Judge(self.bundle, AlarmSettings(), memory=self.memories[time_s], past=past)


@dataclass(frozen=True)
class Trial:
    """A run's table with a change from ``start_s``. ``channel`` is the one that should be named first.

    ``unit_s`` is the unit of this trial's delay, where that differs from trial to trial.
    """

    run: Run
    table: Table
    start_s: float
    channel: str | None = None
    size: float | None = None
    unit_s: float | None = None


@dataclass(frozen=True)
class Result:
    """``parts`` gives the same figure for each structure, and ``details`` each page or miss."""

    case: str
    target: str
    ours: str
    parts: dict = field(default_factory=dict)
    papers: dict = field(default_factory=dict)
    details: tuple = ()


def quiet(case, target, runs, options):
    """The pages of any kind on healthy histories, and the share of later rows with values that are normal."""
    counts, details, papers = defaultdict(list), [], defaultdict(list)
    for number, run in enumerate(runs):
        pages = [one for one in run.assessment.incidents if not _is_true(one, run.faults)]
        later = _later_rows(run)
        normal = np.mean(run.assessment.table.text("state")[later] == "normal")
        years = np.ptp(run.table.time_s[later]) / (8766 * HOUR_S)
        counts[run.name].append((len(pages), normal, len(run.assessment.notices), years))
        details += [
            f"{_label(run, number)}: {readable(one.raised_s)} {one.kind}: {one.evidence}" for one in pages
        ]
        if options.papers and number < RUNS_FOR_PAPERS:
            for one in detect(PAPERS, run.assessment.table, run.bundle.manifest):
                papers[one.name].append((len(one.alarms_s), 1 - one.share))
    others = {name: f"{np.sum(rows, 0)[0]:.0f}; {np.mean(rows, 0)[1]:.0%}" for name, rows in papers.items()}
    return Result(case, target, *_by_structure(counts, _quiet_figure), others, tuple(details))


def caught(case, target, trials, options, *, within, unit_s=HOUR_S, or_notice=False):
    """The share of changes that raise an incident in time. ``within`` and the delays are in ``unit_s``."""
    outcomes, details, papers = defaultdict(list), [], defaultdict(list)
    for number, trial in enumerate(trials):
        delay_unit_s = trial.unit_s or unit_s
        table = trial.table.during(Period(end_s=trial.start_s + 1.5 * within * delay_unit_s))
        assessment = trial.run.assess_from(trial.start_s, table)
        told = changes(assessment) + (assessment.notices if or_notice else [])
        told = [one for one in told if one.raised_s >= trial.start_s]
        first = min(told, key=lambda one: one.raised_s, default=None)
        delay = (first.raised_s - trial.start_s) / delay_unit_s if first else np.inf
        named = first.channels[0] == trial.channel if first and trial.channel else np.nan
        outcomes[trial.run.name].append((delay < within, delay, named))
        if delay >= within or named is False:
            size = "" if trial.size is None else f" by {trial.size:+.3g}"
            found = f"after {delay:.3g}, in {first.channels[0]}" if first else "missed"
            details.append(
                f"{_label(trial.run, number)}: {trial.channel}{size} at {readable(trial.start_s)}: {found}"
            )
        if options.papers and number < RUNS_FOR_PAPERS:
            for one in detect(PAPERS, assess(table, trial.run.bundle).table, trial.run.bundle.manifest):
                delays = (one.time_s[one.flags.any(axis=1)] - trial.start_s) / delay_unit_s
                delay = delays[delays >= 0].min(initial=np.inf)
                papers[one.name].append((delay < within, delay, np.nan))
    others = {name: _caught_figure(rows) for name, rows in papers.items()}
    return Result(case, target, *_by_structure(outcomes, _caught_figure), others, tuple(details))


def _later_rows(run):
    """The rows after the baseline that have a target's value, outside the sensors' true faults."""
    table = run.table
    later = (table.time_s > run.baseline.end_s) & np.isfinite(table.matrix(run.bundle.manifest.targets)).any(
        1
    )
    for _, period in run.faults:
        later &= ~Period.parse(period).contains(table.time_s)
    return later


def _is_true(incident, faults):
    return any(
        incident.channels[0] == channel and Period.parse(period).contains(incident.raised_s)
        for channel, period in faults
    )


def _label(run, number):
    start, end = (readable(time_s)[:10] for time_s in (run.baseline.start_s, run.baseline.end_s))
    return f"{run.name or number}, baseline {start}..{end}"


def _by_structure(rows, figure):
    every = [row for part in rows.values() for row in part]
    return figure(every) if every else "no runs", {name: figure(part) for name, part in rows.items() if name}


def _quiet_figure(rows):
    pages, normal, noticed, years = np.transpose(rows)
    return (
        f"{pages.sum():.0f} pages in {len(rows)} runs ({years.sum():.1f} years); "
        f"{normal.mean():.0%} normal; {noticed.sum():.0f} notices"
    )


def _caught_figure(rows):
    in_time, delays, named = np.array(rows, float).T
    figure = f"{in_time.sum():.0f} of {len(rows)} ({in_time.mean():.0%}); median {np.median(delays):.3g}"
    asked = np.isfinite(named).sum()
    return f"{figure}; named first in {np.nansum(named):.0f} of {asked}" if asked else figure

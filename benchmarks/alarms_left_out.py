"""Chooses the verdict's most sensitive constants on all hourly records but one, and scores the one left out.

python benchmarks/alarms_left_out.py

Of the settings that catch 95 % of added steps of 1.5 least changes in a day, the one with the fewest false
pages is chosen; the one that catches more breaks a tie.
"""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from alarms_real import HOURLY_STARTS, additions, runs, trained

from spanpulse.terminal import print_table
from spanpulse.times import DAY_S, Period
from spanpulse.verdict import tuning
from support import field
from support.verdicts import changes

SETTINGS = [(1.15, 5.0), (1.35, 0.0), (1.35, 5.0), (1.55, 5.0)]
"""Of ``TAILS`` and ``SUN_SPREADS``."""
OPTIONS = SimpleNamespace(few=False, first_seed=0, includes=lambda record: True)


def step(run, channel, start_s):
    return 1.5 * field.least_change(run.table, channel, run.baseline)


def scores(record):
    """The false pages, and the steps that were caught and tried."""
    pages = caught = tried = 0
    for run in runs([record], HOURLY_STARTS, OPTIONS):
        pages += len(run.assessment.incidents)
        for trial in additions(run, step, DAY_S, OPTIONS):
            table = trial.table.during(Period(end_s=trial.start_s + DAY_S - 1))
            caught += any(
                one.raised_s >= trial.start_s for one in changes(run.assess_from(trial.start_s, table))
            )
            tried += 1
    return pages, caught, tried


def measured(setting):
    tuning.TAILS, tuning.SUN_SPREADS = setting
    trained.cache_clear()
    return [scores(record) for record in field.HOURLY]


if __name__ == "__main__":
    results = np.array([measured(setting) for setting in SETTINGS])
    rows = [
        [f"All, with {setting}", "", *totals]
        for setting, totals in zip(SETTINGS, results.sum(axis=1), strict=True)
    ]
    for index, record in enumerate(field.HOURLY):
        pages, caught, tried = np.delete(results, index, axis=1).sum(axis=1).T
        best = np.lexsort((-caught, pages, caught < 0.95 * tried))[0]
        rows.append([record.name, str(SETTINGS[best]), *results[best, index]])
    print_table(
        ["Left out", "Chosen", "False pages", "Caught", "Tried"], [list(map(str, row)) for row in rows]
    )

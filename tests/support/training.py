"""Small histories, and the measures that tests of models share."""

from dataclasses import replace

import numpy as np

from spanpulse.simulator import CHILLON_MODES, START_S, Bridge
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period

SUMMER_S = START_S + 150 * DAY_S


def small_bridge(seed=1, **changes):
    return replace(Bridge(seed=seed, modes=CHILLON_MODES[:4]), **changes)


def first_days(table, days):
    return Period(end_s=table.time_s[0] + days * DAY_S)


def with_gaps(table, names, share, seed=0):
    rng = np.random.default_rng(seed)
    gaps = {name: np.where(rng.random(len(table)) < share, np.nan, table.column(name)) for name in names}
    return table.with_numbers(gaps)


def rms(values):
    return np.sqrt(np.nanmean(np.square(values), axis=0))


def scaled_residuals(bundle, table, view):
    prediction = bundle.predict(table).views[view]
    return (table.matrix(bundle.manifest.targets) - prediction.expected) / prediction.spread


def steady(bundle, temperatures):
    """Temperatures × targets: the mean expected values in the second day at each temperature."""
    time_s = START_S + 3600.0 * np.arange(48)
    tables = [Table(time_s, {"temperature": np.full(48, float(one))}) for one in temperatures]
    return np.array([bundle.predict(table).main.expected[24:].mean(axis=0) for table in tables])

"""A bundle is trained on rows that are held to the approved level, but must start from the real one."""

from __future__ import annotations

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import Bundle
from spanpulse.bundle.limits import LEVEL
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse_models.limits import limits_of

_LAST_S = 7 * DAY_S


def at_measured_level(bundle: Bundle, held: Table, measured: Table) -> Bundle:
    """Add to the filter's level what ``training_rows`` took out of the baseline's last rows.

    Otherwise the next row would show a closed change, or the drift of years, as a new step. The model and the
    approved reference stay where they are, so a drift still adds up from there.
    """
    limits, targets = limits_of(bundle), bundle.manifest.targets
    baseline = held.time_s <= limits.end_s
    removed = {name: _last((measured.column(name) - held.column(name))[baseline]) for name in targets}
    if not any(removed.values()):
        return bundle
    # In the coherence view, each target's shift also moves what is expected of the others
    before = held.during(Period(limits.end_s - _LAST_S - bundle.lookback_s, limits.end_s))
    after = before.with_numbers({name: before.column(name) + removed[name] for name in targets})
    old, new = (bundle.predict(table).views for table in (before, after))
    rows = (before.time_s >= limits.end_s - _LAST_S) & np.isfinite(before.matrix(targets)).any(axis=1)
    streams = []
    for stream in limits.streams:
        moved = (new[stream.view].expected - old[stream.view].expected)[rows, targets.index(stream.target)]
        mean = list(stream.mean or ())
        mean[LEVEL] += removed[stream.target] - float(np.median(moved))
        streams.append(stream.model_copy(update={"mean": tuple(mean)}))
    return bundle.revised(limits=limits.model_copy(update={"streams": tuple(streams)}))


def _last(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(known[-1]) if len(known) else 0.0

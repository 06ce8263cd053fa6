"""Processor time, on one thread, to train each model and to use its bundle.

python benchmarks/model_speed.py [MODEL ...]
"""

import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from spanpulse.simulator import Bridge
from spanpulse.terminal import print_table
from spanpulse.times import DAY_S, Period
from spanpulse.verdict import assess
from spanpulse_models.training import train
from spanpulse_models.training.catalogue import MODELS

BRIDGE = Bridge(seed=104, tiltmeters=7)


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def one_row_s(bundle, table):
    rows = range(len(table) - 100, len(table))
    calls = [(table.rows(slice(row, row + 1)), table.rows(slice(row))) for row in rows]
    return np.median([timed(bundle.predict, *call)[1] for call in calls])


def usual(models):
    table = BRIDGE.history(days=5 * 365)
    year = Period(end_s=table.time_s[0] + 365 * DAY_S)
    for model in models:
        train(table.rows(slice(200)), Period(), model=model, targets=["f1", "f2"])  # loads its libraries
        training, training_s = timed(train, table, year, model=model)
        bundle = training.bundle
        seconds = training_s, timed(bundle.predict, table)[1], timed(assess, table, bundle)[1]
        size_kb = len(bundle.to_bytes()) // 1000
        yield model, *(f"{one:.2f}" for one in seconds), f"{1000 * one_row_s(bundle, table):.2f}", size_kb


if __name__ == "__main__":
    with threadpool_limits(1):
        headers = [
            "Model",
            "Train 1 y (s)",
            "Predict 5 y (s)",
            "Assess 5 y (s)",
            "One row (ms)",
            "Bundle (kB)",
        ]
        print_table(headers, usual(sys.argv[1:] or MODELS), "Hourly rows, 15 targets")

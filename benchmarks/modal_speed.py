"""How the time and memory of modal analysis grow, and how long the command takes from start to end."""

import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np

from spanpulse import identify
from spanpulse.simulator import Bridge

SIZES = ((11, 600), (11, 6000), (110, 600), (900, 600), (11, 60), (3, 60))


def function():
    print("| Channels | Duration (s) | CPU ms | Times the first | Peak MB |\n|---|---|---|---|---|")
    records = [
        Bridge(seed=1000, channels=count).record(duration_s=span, steady=True) for count, span in SIZES
    ]
    seconds = np.median([[cpu_seconds(record) for record in records] for _ in range(3)], axis=0)
    for (channels, duration_s), record, taken in zip(SIZES, records, seconds, strict=True):
        tracemalloc.start()
        identify(record, (0.5, 24))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        cells = f"{1000 * taken:.0f}", f"{taken / seconds[0]:.1f}", f"{peak / 1e6:.0f}"
        print(f"| {channels} | {duration_s} |", " | ".join(cells), "|")


def cpu_seconds(record):
    start = time.process_time()
    identify(record, (0.5, 24))
    return time.process_time() - start


def command():
    record = Bridge(seed=1000).record(steady=True)
    with tempfile.TemporaryDirectory() as folder:
        file, table = Path(folder, "record.csv"), np.column_stack([np.arange(60_000) / 100, record.samples])
        np.savetxt(file, table, "%.6g", ",", header=",".join(["time", *record.channels]), comments="")
        for options in ([], ["--report", Path(folder, "report.html")]):
            before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
            program = Path(sys.executable).with_name("spanpulse")
            subprocess.run([program, "identify", file, *options], check=True, capture_output=True)
            cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            print(
                "10-minute CSV",
                *options[:1],
                f"{time.perf_counter() - start:.2f} s, CPU {cpu:.2f} s",
            )


if __name__ == "__main__":
    function()
    command()

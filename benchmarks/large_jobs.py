"""Processor time and peak memory of ``train`` and ``assess``, start-up included. It needs GNU time.

python benchmarks/large_jobs.py [real] [long] [wide] [widest] [minutes]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from spanpulse.simulator import START_S, Bridge
from spanpulse.terminal import print_table
from spanpulse.times import DAY_S
from spanpulse.writers import write_table

DATA = Path(os.environ.get("SPANPULSE_DATA", "../shared/data"))
REAL_BASELINES = {
    "field/house-2010.csv": "..2013-12-31",
    "field/weekly-dam.csv": "..2008-12-31",
    "field/crackmeters.csv": "..2025-03-10",
    "field/bridge-dgl.csv": "..2026-01-31",
    "history/ThemeA_data_fmt03.xlsx": "..2007-12-31",
}


def run(*arguments):
    """Seconds and megabytes. A child of this process would count this process's memory as its own."""
    command = ["/usr/bin/time", "-f", "%U %S %M", "spanpulse", *map(str, arguments)]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    user_s, system_s, peak_kb = map(float, done.stderr.split()[-3:])
    return f"{user_s + system_s:.1f}", round(peak_kb / 1024)


def simulated(folder, targets, **history):
    write_table(Bridge(seed=105, tiltmeters=targets - 8).history(**history), folder / "history.csv")
    return folder / "history.csv"


def real(folder):
    for name, baseline in REAL_BASELINES.items():
        yield name, "assess --baseline", *run("assess", DATA / name, "--baseline", baseline)


def long(folder):
    yield "Ten years × 8", "train", *run("train", simulated(folder, 8, days=3650), "--baseline", "..")


def wide(folder):
    yield "A year × 80", "train", *run("train", simulated(folder, 80, days=365), "--baseline", "..")


def widest(folder):
    for targets in (100, 1000):
        table, bundle = simulated(folder, targets, start_s=START_S + 152 * DAY_S, days=30), folder / "bundle"
        name = f"30 days × {targets}"
        yield name, "train on 20 days", *run("train", table, "--baseline", "..2024-06-20", "-o", bundle)
        yield (
            name,
            "assess --bundle --report",
            *run("assess", table, "--bundle", bundle, "--report", folder / "page.html"),
        )


def minutes(folder):
    table, page = simulated(folder, 8, days=400, step_s=60), folder / "page.html"
    name = "400 days of minutes × 8"
    yield (
        name,
        "assess --baseline --report",
        *run("assess", table, "--baseline", "..2024-12-31", "--report", page),
    )
    run("train", table, "--baseline", "..2024-01-30", "-o", folder / "bundle")
    yield name, "assess --bundle", *run("assess", table, "--bundle", folder / "bundle")


if __name__ == "__main__":
    jobs = [
        job for job in (real, long, wide, widest, minutes) if job.__name__ in sys.argv or not sys.argv[1:]
    ]
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for job in jobs for row in job(Path(scratch))]
    print_table(["Table", "Command", "Time (s)", "Peak (MB)"], rows)

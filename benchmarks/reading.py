"""Time and memory of reading and writing files, beside pandas, at the usual size and at ten times that."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from spanpulse.terminal import print_table

# Each read is a new process, so that its imports count.
CHILD = """
import re, sys, time
start = time.process_time()
{}
print(time.process_time() - start, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
RECORD = "import spanpulse; spanpulse.read_record(sys.argv[1], rate_hz=100)"
TABLE = "import spanpulse; spanpulse.read_table(sys.argv[1])"
PANDAS = "import pandas; pandas.read_csv(sys.argv[1]{})"
DATES = ", parse_dates=['time']"


def measure(code, path):
    run = subprocess.run([sys.executable, "-c", CHILD.format(code), path], capture_output=True, check=True)
    seconds, kilobytes = map(float, run.stdout.split())
    return seconds, kilobytes / 1024


def frame(rows, columns, step):
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(6)
    times = pd.date_range("2024-03-13", periods=rows, freq=step, name="time")
    return pd.DataFrame(values, times, [f"a{number}" for number in range(columns)])


def cases(scale, path):
    """Write each file in turn, and yield its name, our code and pandas'."""
    record = frame(60_000 * scale, 11, "10ms")
    np.save(path.with_suffix(".npy"), record.to_numpy())
    path.with_suffix(".npy").replace(path)
    yield "record, NPY", RECORD, None
    record.set_axis(pd.Index(np.arange(len(record)) / 100, name="time")).to_csv(path)
    yield "record, CSV in seconds", RECORD, PANDAS.format("")
    path.write_bytes(path.read_bytes().replace(b",", b";").replace(b".", b","))
    yield "record, CSV with decimal commas", RECORD, PANDAS.format(", sep=';', decimal=','")
    record.to_csv(path)
    yield "record, CSV with ISO times", RECORD, PANDAS.format(DATES)
    frame(8760 * scale, 15, "1h").to_csv(path, date_format="%d.%m.%Y %H:%M")
    yield "table, CSV with day-first dates", TABLE, PANDAS.format(DATES + ", dayfirst=True")
    frame(8760 * scale, 15, "1h").melt(ignore_index=False, var_name="Punkt").to_csv(path)
    yield (
        "table, a row for each reading",
        TABLE,
        PANDAS.format(DATES) + ".pivot(index='time', columns='Punkt')",
    )


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        for scale in (1, 10):
            for name, ours, theirs in cases(scale, path):
                seconds, megabytes = measure(ours, path)
                ratio = f"{measure(theirs, path)[0] / seconds:.1f}" if theirs else ""
                size = path.stat().st_size / 1e6
                rows.append([name, f"{scale} ×", f"{size:.0f}", f"{seconds:.2f}", f"{megabytes:.0f}", ratio])
    print_table(["File", "Size", "MB", "CPU s", "Peak MB", "pandas / ours"], rows)


if __name__ == "__main__":
    main()

"""Time and memory of reading and writing files, beside pandas, at the usual size and at ten times that.

With ``day``, the memory that a day's record takes in each format and command. That writes 0.9 GB to disk.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from nptdms import ChannelObject, TdmsWriter
from pymseed import DataEncoding, MS3TraceList
from scipy.signal import lfilter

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


def write_day(path):
    """Eight modes on 11 channels at 100 Hz, in single precision, with gravity and a spike."""
    random, count = np.random.default_rng(0), 8_640_000
    channels = random.standard_normal((11, count), np.float32)
    for frequency_hz in (1.17, 1.54, 1.95, 3.66, 5.5, 6.74, 7.72, 13.81):
        pole = np.exp(2 * np.pi * frequency_hz * complex(-0.012, 1) / 100)
        mode = lfilter([1, 0, -1], [1, -2 * pole.real, abs(pole) ** 2], random.standard_normal(count))
        channels += np.outer(random.standard_normal(11, np.float32), (mode / mode.std()).astype(np.float32))
    channels *= 0.01
    channels[2] += 9.81
    channels[4, count // 2] = 50
    named = {f"a{number}": values for number, values in enumerate(channels)}
    if path.suffix == ".npy":
        np.save(path, np.ascontiguousarray(channels.T))
    elif path.suffix == ".npz":
        np.savez(path, samples=np.ascontiguousarray(channels.T))
    elif path.suffix == ".tdms":
        facts = {"wf_increment": 0.01, "unit_string": "m/s2"}
        with TdmsWriter(path) as writer:
            for part in (slice(start, start + 60_000) for start in range(0, count, 60_000)):
                writer.write_segment([ChannelObject("g", name, named[name][part], facts) for name in named])
    elif path.suffix == ".mseed":
        traces = MS3TraceList()
        for name, values in named.items():
            traces.add_data(f"FDSN:XX_{name}__H_N_Z", values, "f", 100, starttime_str="2024-03-13T00:00:00Z")
        traces.to_file(str(path), format_version=2, encoding=DataEncoding.FLOAT32)
    else:
        rounded = {name: values.astype(float).round(5).astype(np.float32) for name, values in named.items()}
        pyarrow.csv.write_csv(pa.table({"time": np.arange(count) / 100, **rounded}), path)


def usage(*command):
    """The CPU seconds and the peak bytes of the largest process."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, command
    return used.ru_utime + used.ru_stime, used.ru_maxrss * 1024


def day():
    """Files are written by another process, since a child's peak memory starts from its parent's."""
    program, rows = Path(sys.executable).with_name("spanpulse"), []
    for suffix in (".npy", ".npz", ".mseed", ".tdms", ".csv"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "day" + suffix)
            usage(sys.executable, __file__, "write", path)
            commands = {"read_record": (sys.executable, "-c", f"import sys; {RECORD}", path)}
            for name in ("inspect", "identify", "track") if suffix in (".tdms", ".csv") else ():
                commands[name] = (program, name, path, *["-o", Path(folder, "modes.csv")] * (name == "track"))
            for name, command in commands.items():
                (seconds, peak), size = usage(*command), path.stat().st_size
                figures = f"{size / 1e6:.0f}", f"{seconds:.1f}", f"{peak / 1e6:.0f}", f"{peak / size:.2f}"
                rows.append([suffix, name, *figures])
    print_table(["File", "Through", "MB", "CPU s", "Peak MB", "Times the file"], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["write"]:
        write_day(Path(sys.argv[2]))
    else:
        day() if sys.argv[1:] == ["day"] else main()

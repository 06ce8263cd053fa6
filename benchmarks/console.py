"""How long the console's pages take: 200 structures with a year of hourly rows, and one with ten years
of 10-minute rows; from journals, and from a real InfluxDB.

python benchmarks/console.py [STRUCTURES [YEARS]]     about four minutes, nearly all of it to fill them
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from html import unescape
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from spanpulse.exchange.messages import Heartbeat, JudgedObservation, VerdictReport
from spanpulse.history import open_history
from spanpulse.incidents import State, Trend
from spanpulse.influx import Connection
from spanpulse.influx.client import shared_client
from spanpulse.influx.points import to_lines
from spanpulse.times import DAY_S, HOUR_S, YEAR_S, Period
from spanpulse_cloud.publishing import bundle_path
from spanpulse_models.training import train
from support.commands import command_line
from support.console import Visitor, bridge_site
from support.gateway import incident, server_section
from support.influx import running_influx
from support.service import commit

MODES = ("f1", "f2", "f3", "f4")
ENDINGS = ("", "_expected", "_residual", "_total_change")
NAMES = [*(mode + ending for mode in MODES for ending in ENDINGS), "air_temperature"]
REPEATS = 3
SETTLING_S = 30  # for InfluxDB to put away what it was given at once


def batches(years, step_s):
    """The incident began a day ago, in all four modes."""
    now_s, rng = time.time(), np.random.default_rng(0)
    rows = (
        JudgedObservation(
            time_s,
            State.NORMAL,
            dict(zip(NAMES, rng.normal(5, 0.02, len(NAMES)).tolist(), strict=True)),
            bundle_version=1,
        )
        for time_s in np.arange(now_s - years * YEAR_S, now_s, step_s).tolist()
    )
    while batch := list(islice(rows, 10_000)):
        yield batch
    trends = tuple(Trend(mode, 0.01, 0.001, 0.02) for mode in MODES)
    yield [VerdictReport(now_s - day * DAY_S, 1, trends=trends) for day in range(round(365 * years), -1, -1)]
    yield [incident(now_s - HOUR_S, onset_s=now_s - DAY_S, channels=MODES), Heartbeat(now_s)]


def fill(folder, influx, names, years, every):
    """The site files for journals and for InfluxDB. Structures that are alike read one journal."""
    common = {"analysis": {"every": f"{every}s"}, "storage": {"folder": str(folder / names[0])}}
    common["notifications"] = {"silent_after": "1d"}
    local = [bridge_site(folder / "box" / name, name, **common) for name in names]
    served = [
        bridge_site(folder / "server" / name, name, server=server_section(influx, name), **common)
        for name in names
    ]
    for name in names:
        influx.query(f"CREATE DATABASE {name} WITH SHARD DURATION 52w")
    for batch in batches(years, every):
        commit(local[0], batch)
        lines = [line for message in batch for line in to_lines(message)]
        for name in names:
            shared_client(Connection.of_reader(served[0])).write(name, lines)
    for site in (local[0], served[0]):  # the monthly report reads the bundle
        history = open_history(site)
        first = history.table(Period(end_s=history.times().start_s + 20 * DAY_S))
        train(first, Period(), model="linear").bundle.revised(version=1).save(bundle_path(site, 1))
    return [site.path for site in local], [site.path for site in served]


def fetch(visitor, path):
    """Seconds, and kilobytes on the wire."""
    start = time.perf_counter()
    answer = visitor.get(path, stream=True)
    size = len(answer.raw.read())
    assert answer.status_code == 200, path
    return time.perf_counter() - start, size / 1000


def plots(visitor, path):
    return [unescape(source) for source in re.findall(r'src="/console([^"]+)"', visitor.get(path).text)]


def measure(source, paths):
    command = command_line("spanpulse", "console", *paths, "--port", 0)
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as console:
        try:
            visitor = Visitor(console.stdout.readline().split()[-1].rstrip("/"))
            while "is not known" in visitor.read("/"):  # until it has read each structure once
                time.sleep(1)
            pages = {"Fleet": "/"}
            for label, root in (("a year", "/structures/bridge_0"), ("ten years", "/structures/old")):
                month = re.findall(r"/reports/[\d-]+", visitor.get(root).text)[1]
                pages |= {
                    f"Structure, {label}": root,
                    f"Incident, {label}": f"{root}/incidents/S1",
                    f"A plot of the month, {label}": plots(visitor, root)[0],
                    f"A plot of it all, {label}": plots(visitor, f"{root}?span=all")[0],
                    f"A form, {label}": f"{root}/actions/rebaseline",
                    f"Monthly report, {label}": root + month,
                }
            for label, path in pages.items():
                seconds, sizes = zip(*(fetch(visitor, path) for _ in range(REPEATS)), strict=True)
                usual = statistics.median(seconds)
                print(f"{source} | {label} | {usual:.2f} | {max(seconds):.2f} | {sizes[0]:.0f}", flush=True)
            page = pages["Incident, ten years"]
            whole = sum(fetch(visitor, path)[1] for path in (page, *plots(visitor, page)))
            memory = console.memory_info().rss / 1e6
            print(f"{source} | An incident with its plots: {whole:.0f} kB. The console holds {memory:.0f} MB")
        finally:
            console.terminate()


def main(count=200, years=10):
    with tempfile.TemporaryDirectory() as name, running_influx(Path(name) / "influx") as influx:
        many = fill(Path(name), influx, [f"bridge_{number}" for number in range(int(count))], 1, 3600)
        old = fill(Path(name), influx, ["old"], float(years), 600)
        time.sleep(SETTLING_S)
        print(f"History | Page | Median (s) | Slowest (s) | kB     load {psutil.getloadavg()[0]:.1f}")
        for source, *paths in zip(("Journal", "InfluxDB"), many, old, strict=True):
            measure(source, [*paths[0], *paths[1]])


if __name__ == "__main__":
    main(*sys.argv[1:])

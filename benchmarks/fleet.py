"""A fleet in a real InfluxDB, each structure with a year of hourly rows: `status`, and training them all.

python benchmarks/fleet.py [STRUCTURES [MODEL]]     200 structures with `linear` take about five minutes
"""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from spanpulse.exchange.messages import Heartbeat
from spanpulse.influx import Connection
from spanpulse.influx.client import shared_client
from spanpulse.influx.points import to_lines
from spanpulse.simulator import Bridge
from spanpulse.times import YEAR_S
from support.commands import command_line
from support.gateway import server_section, write_site
from support.influx import running_influx
from support.service import history_of, learning


def fill(folder, influx, count, model):
    year = learning(history_of(Bridge(), time.time() // 3600 * 3600 - YEAR_S, 365.25))
    lines = [line for message in (*year, Heartbeat(time.time())) for line in to_lines(message)]
    influx.query("CREATE DATABASE fleet")
    for number in range(count):
        name = f"bridge_{number}"
        influx.query(f"CREATE DATABASE {name} WITH SHARD DURATION 52w")
        sections = {"server": server_section(influx, name), "training": {"model": model}}
        site = write_site(folder / name, structure={"name": name}, **sections)
        shared_client(Connection.of_reader(site)).write(name, lines)
        yield site.path


def measure(*arguments):
    """Seconds on the clock and of CPU, and the most megabytes that any one process held."""
    before, start, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
    with psutil.Popen(command_line("spanpulse", *arguments), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, *(one.memory_info().rss for one in (process, *process.children())))
            time.sleep(0.1)
    assert process.returncode == 0
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, sum(after[:2]) - sum(before[:2]), peak / 1e6


def main(count=200, model="linear"):
    with tempfile.TemporaryDirectory() as name, running_influx(Path(name) / "influx") as influx:
        few = int(count) // 10
        paths = list(fill(Path(name), influx, few + int(count), model))
        print("Command | Structures | Clock (s) | CPU (s) | CPU each (s) | Largest process (MB)")
        for label, arguments, sites in [
            ("serve --once, training", ("serve", "--once"), paths[:few]),
            ("serve --once, training", ("serve", "--once"), paths[few:]),
            ("serve --once, nothing due", ("serve", "--once"), paths[few:]),
            ("status", ("status",), paths[few:]),
        ]:
            clock_s, cpu_s, memory = measure(*arguments, *sites)
            each_s = cpu_s / len(sites)
            print(
                f"{label} | {len(sites)} | {clock_s:.1f} | {cpu_s:.1f} | {each_s:.3f} | {memory:.0f}",
                flush=True,
            )
        assert len(list(Path(name).glob("*/service/*/bundles/1.zip"))) == len(paths)


if __name__ == "__main__":
    main(*sys.argv[1:])

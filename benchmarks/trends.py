"""``spanpulse trends``: what the search finds, how fast, and how often its test is right. About ten minutes.

Name parts to run only those: python benchmarks/trends.py authors exhaustive speed level power bridges
"""

import os
import resource
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from spanpulse.readers import read_table
from spanpulse.writers import write_table
from spanpulse_models.trends import find_trends
from spanpulse_models.trends.search import Search
from spanpulse_models.trends.sensors import prepare
from spanpulse_models.trends.significance import LEVEL, DriftTest
from support.ageing import exhaustive_monotonicity, sensor_set, small_case
from support.commands import run
from support.drifting import ageing_bridge, creep, lagged_set

DATA = Path(os.environ.get("SPANPULSE_DATA", Path(__file__).parents[2] / "shared" / "data"))
SIZES = ((4, 100), (12, 60), (119, 6))
"""Sensors, and how many sets of that size: half of each family, unless only one has the case."""
FAMILIES = (sensor_set, lagged_set)


def authors():
    for name, limit, published in (("artificial", None, 0.976), ("climate", 0.8, 0.925)):
        best = find_trends(read_table(DATA / f"history/lmfd/{name}.txt"), max_monotonicity=limit).proxies[0]
        print(f"{name}: {best.monotonicity:.4f} (target {published}), p = {best.p_value:.3f}")


def exhaustive():
    tables = [small_case(seed) for seed in range(100, 130)]
    gains = [find_trends(t, proxies=1).proxies[0].monotonicity - exhaustive_monotonicity(t) for t in tables]
    print(f"Search less exhaustive search, 30 cases: least {min(gains):+.5f}, mean {np.mean(gains):+.5f}")


def speed():
    for sensors, rows in ((119, 17_996), (119, 179_960), (1000, 17_996)):
        table = sensor_set(7, sensors, rows=rows, drift=0.4, gaps=True)
        start = time.process_time()
        Search(prepare(table, list(table.numbers), None)[1]).best(range(sensors))
        searched = time.process_time()
        find_trends(table)
        print(
            f"{sensors} × {rows}: search {searched - start:.1f} s, all {time.process_time() - searched:.1f} s"
        )
    with tempfile.TemporaryDirectory() as folder:
        write_table(sensor_set(7, 119, rows=17_996, drift=0.4, gaps=True), Path(folder, "t.csv"))
        run("spanpulse", "trends", "t.csv", "--json", "--report", "r.html", cwd=folder)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"The command on a CSV of 119 × 17,996, with its page: {usage.ru_utime + usage.ru_stime:.1f} s")


def level():
    """A proxy is significant only if some sensor is, so this counts at least as many as the command."""
    cases = {f"memory {days} d": {"memories_days": [days]} for days in (0.2, 7, 90, np.inf)}
    cases["all those memories"] = {"memories_days": [0.2, np.inf, 2, 30, 7, 120]}
    cases["one random walk in five"] = {"memories_days": [np.inf, 3, 3, 3, 3]}
    cases["a single random walk"] = {"memories_days": [np.inf] + [3] * 118, "families": [lagged_set]}
    cases["quick noise and a random walk in each"] = {"memories_days": [3], "wander": 0.07}
    only = {"families": [sensor_set]}
    cases["large, smoothed random walks"] = {"memories_days": [np.inf], "noise": 1, "smooth_days": 20, **only}
    cases["all those memories, with gaps"] = {**cases["all those memories"], "gaps": True, **only}
    for name, options in cases.items():
        _count(name, lambda table: _p_values(table).min() <= LEVEL, **options)


def power():
    cases = {
        f"memory {days} d, noise {noise}": {"memories_days": [days], "noise": noise, "drift": 0.4}
        for days, noise in ((0.2, 0.2), (2.3, 0.05), (2.3, 0.1), (2.3, 0.2), (7, 0.05), (7, 0.1))
    }
    cases["drift of 0.8, memory 7 d, noise 0.1"] = {"memories_days": [7], "drift": 0.8}
    cases["creep of 2"] = {"drift": 2, "shape": creep}
    for name, options in cases.items():
        _count(name, lambda table: _p_values(table)[0] <= LEVEL, **options)
    _count("the whole analysis, 2.3 d and 0.1", _names_the_sensor, **cases["memory 2.3 d, noise 0.1"])


def bridges():
    for loss, drift_c in ((0, 0), (0.003, 0), (0.01, 0), (0.025, 0), (0, 4)):
        found = [find_trends(ageing_bridge(seed, loss, drift_c)).proxies for seed in range(100, 120)]
        counts = np.array([sum(proxy.significant for proxy in proxies) for proxies in found])
        print(
            f"Every mode loses {loss:.1%} a year, the thermometer gains {drift_c} °C: "
            f"{sum(counts > 0)}/{len(counts)} significant, {sum(counts > 1)} in several proxies",
            flush=True,
        )


def _p_values(table):
    return DriftTest(prepare(table, list(table.numbers), None)[1]).p_values()


def _names_the_sensor(table):
    return any(proxy.significant and "s0" in proxy.sensors for proxy in find_trends(table).proxies)


def _count(name, is_called, families=FAMILIES, **options):
    counts, first = [], zlib.crc32(name.encode())
    for sensors, sets in SIZES:
        seeds = range(first + 1000 * sensors, first + 1000 * sensors + sets)
        called = sum(is_called(families[seed % len(families)](seed, sensors, **options)) for seed in seeds)
        counts.append(f"{called}/{sets} of {sensors}")
    print(f"{name}: {', '.join(counts)} sensors", flush=True)


if __name__ == "__main__":
    for part in (authors, exhaustive, speed, level, power, bridges):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()

"""Speed and recurrence on the real records, with no band given, beside KOMA and pyOMA2.

python benchmarks/modal_real.py [--no-pyoma2]

A mode recurs if the next window lists one within 2 % and with a MAC above 0.8.
"""

import argparse
import os
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import modal_peers
import numpy as np

import modal_scores  # noqa: F401 (it makes the tests' helpers importable)  # isort: skip
from spanpulse import Record, identify, read_record
from spanpulse.modal.spectra.runs import separate_runs
from spanpulse.readers import read_runs
from spanpulse.tracking import Tracker, WarmStart
from spanpulse.tracking.warm_start import REMEMBERED_WINDOWS
from support.references import partners

FOLDER = Path(os.environ.get("SPANPULSE_DATA", Path(__file__).parents[2] / "shared" / "data")) / "vibration"
FRAME_HZ = 1.229, 1.436, 2.100, 4.017, 4.769, 6.683, 7.616, 9.664, 12.166, 12.598, 13.854
PYOMA2_WINDOWS = 4  # it takes seconds for each


@dataclass
class Case:
    """``records`` are timed and searched for the references; each of the ``series`` is windows in a row."""

    records: list[Record]
    series: list[list[Record]]
    references_hz: tuple[float, ...]


def in_a_row(records, references_hz):
    return Case(records, [records], references_hz)


def halved(records, references_hz):
    halves = [[r.part(start * r.duration_s, r.duration_s / 2) for start in (0, 0.5)] for r in records]
    return Case(records, halves, references_hz)


def cases():
    def read(pattern, **options):
        return [read_record(path, **options) for path in sorted(FOLDER.glob(pattern))]

    [building] = read("Palisaden*", rate_hz=100)
    runs = [run for each in read_runs(sorted(FOLDER.glob("shake-table/*"))) for run in separate_runs(each)]
    return {
        "Palisaden": in_a_row([building.part(600 * n, 600) for n in range(9)], (1.882, 2.422, 2.687)),
        "Telegraph Road": in_a_row(read("telegraph-road/*"), (2.46, 2.88, 4.87)),
        "Weimar frame": halved(read("**/measurement_*.npy", rate_hz=256), FRAME_HZ),
        "Hardanger": halved(read("*hardanger*"), (0.051, 0.143, 0.184, 0.275, 0.367)),
        "Shake table, run 1": halved(runs[:1], (2.52, 11.7, 15.9)),
        "Shake table, run 2": halved(runs[1:], (2.13, 11.7, 15.9)),
        "Wind turbine": halved(read("*.tdms"), (0.374,)),
        "Slab": halved(read("*Smartphone*"), (17.85,)),
    }


def peer(tool):
    """The peers take no gaps or offsets, so those are removed for them."""

    def analyse(record):
        samples = np.nan_to_num(record.samples - np.nanmean(record.samples, axis=0))
        return tool(Record(samples, record.rate_hz), (0, record.rate_hz / 2))

    return analyse


def timed(function, argument):
    start = time.process_time()
    return function(argument), time.process_time() - start


def recurrence(series):
    pairs = [pair for windows in series for now, then in pairwise(windows) for pair in partners(now, then)]
    return np.mean([later is not None for _, later in pairs]) if pairs else np.nan, pairs


def measure(analyse, case, most):
    found = {record: timed(analyse, record) for record in case.records[:most]}
    series = [
        [found[window][0] if window in found else analyse(window) for window in windows[:most]]
        for windows in case.series[:most]
    ]
    modes, seconds = zip(*found.values(), strict=True)
    if len(found) == 1 and not most:  # one time alone is too noisy
        seconds = [np.median([*seconds, *(timed(analyse, case.records[0])[1] for _ in range(2))])]
    shown = [
        any(abs(mode.frequency_hz / reference_hz - 1) < 0.02 for mode in listed)
        for listed in modes
        for reference_hz in case.references_hz
    ]
    return np.mean(seconds), np.mean(list(map(len, modes))), np.mean(shown), *recurrence(series)


def compare_tools(tools, all_cases):
    print("| Record | Tool | CPU ms | Times ours | Modes | References | Recur | Within error bars |")
    print("|---" * 8 + "|")
    times = {tool: [] for tool in tools}
    for name, case in all_cases.items():
        for tool, (analyse, most) in tools.items():
            seconds, count, shown, share, pairs = measure(analyse, case, most)
            times[tool].append(seconds)
            ours = times["Spanpulse"][-1]
            scores = [
                abs(a.frequency_hz - b.frequency_hz) / np.hypot(a.frequency_std_hz, b.frequency_std_hz)
                for a, b in pairs
                if b
            ]
            inside = f"{np.mean(np.less(scores, 1.96)):.0%}" if tool == "Spanpulse" else "–"
            cells = f"{1000 * seconds:,.0f} | {seconds / ours:.1f} | {count:.1f} | {shown:.0%} | {share:.0%}"
            print(f"| {name} | {tool} | {cells} | {inside} |", flush=True)
    for tool, each in times.items():
        ratio = np.exp(np.log(np.divide(each, times["Spanpulse"])).mean())
        print(f"{tool} takes {ratio:.1f} times as long, as a geometric mean")


def track(name, windows):
    """The windows are repeated, so that full searches have their usual share."""
    search, repeated = WarmStart(), (3 * windows)[:REMEMBERED_WINDOWS]
    found, warm, cold = zip(
        *((*timed(search.identify, w), timed(identify, w)[1]) for w in repeated), strict=True
    )
    tracker = Tracker.learnt_from([(each.modes, windows[0].channels) for each in found[: len(windows)]])
    rows = [tracker.track(each.modes, windows[0].channels, each.weak_modes) for each in found[: len(windows)]]
    filled = np.mean([[mode in row for mode in tracker.names] for row in rows])
    print(f"{name}: tracking is {sum(cold) / sum(warm):.1f} times as fast a window;", end=" ")
    print(f"{len(tracker.names)} modes named, with {filled:.0%} of their values")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-pyoma2", action="store_true")
    tools = {
        "Spanpulse": (lambda record: identify(record).modes, None),
        "KOMA": (peer(modal_peers.koma), None),
    }
    if not parser.parse_args().no_pyoma2:
        tools["pyOMA2"] = peer(modal_peers.pyoma2), PYOMA2_WINDOWS
    all_cases = cases()
    for analyse, _ in tools.values():  # so that no import is timed
        analyse(all_cases["Hardanger"].records[0])
    compare_tools(tools, all_cases)
    for name in ("Palisaden", "Telegraph Road"):
        track(name, all_cases[name].records)


if __name__ == "__main__":
    main()

"""Modes found, false modes, errors and speed on simulated bridges, beside KOMA and pyOMA2.

python benchmarks/modal_accuracy.py [--windows 60] [--koma 60] [--pyoma2 60]
"""

import argparse
import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import modal_peers
import numpy as np
from modal_scores import HEADER, Score

from spanpulse import identify
from spanpulse.simulator import START_S, Bridge, random_bridge

BAND_HZ = (0.5, 24.0)
FIRST_SEED = 1000  # development used seeds below 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("windows", "koma", "pyoma2"):
        parser.add_argument(f"--{name}", type=int, default=60, help="how many windows of each case")
    counts = parser.parse_args()
    tools = {
        "Spanpulse": (lambda record, band_hz: identify(record, band_hz).modes, counts.windows),
        "KOMA": (modal_peers.koma, counts.koma),
        "pyOMA2": (modal_peers.pyoma2, counts.pyoma2),
    }
    print(HEADER)
    for name, make in (("Chillon", Bridge), ("Random", random_bridge)):
        for noise in (0.3, 3):
            scores = {tool: Score() for tool, (_, count) in tools.items() if count}
            for number in range(counts.windows):
                bridge, start_s = make(FIRST_SEED + number, noise=noise), START_S + number * 5e5
                record, frequencies_hz = (
                    bridge.record(start_s, steady=True),
                    bridge.frequencies(np.array([start_s]))[0],
                )
                inside = frequencies_hz < BAND_HZ[1]  # frost can lift a mode out of the band
                damping = np.array([mode.damping_ratio for mode in bridge.modes])
                truth = frequencies_hz[inside], damping[inside], bridge.shapes().T[inside]
                for tool, (analyse, count) in tools.items():
                    if number < count:
                        scores[tool].add(analyse, record, BAND_HZ, *truth)
            for tool, score in scores.items():
                print(score.row(f"{name}, noise {noise}", f"{tool} ({len(score.seconds)})"), flush=True)


if __name__ == "__main__":
    main()

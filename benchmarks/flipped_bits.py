"""Flipped bits in real vibration, as an ADXL345 would give it: how many are taken out, and what else is.

python benchmarks/flipped_bits.py
"""

import os
from pathlib import Path

import numpy as np

from spanpulse import read_record
from spanpulse.units import GRAVITY
from spanpulse_edge.acquisition.spikes import blank_spikes
from spanpulse_edge.sensors.channel import acceleration

DATA = Path(os.environ.get("SPANPULSE_DATA", Path(__file__).parents[2] / "shared" / "data")) / "vibration"
RATE_HZ, COUNT, NOISE_G = 200, GRAVITY / 256, 608e-6
BITS = range(5, 16)
"""The lower ones are too small to trigger."""


def blanked(counts):
    values = COUNT * counts.astype(float)[:, None]
    blank_spikes([acceleration("z", 16, NOISE_G)], [COUNT], values, RATE_HZ)
    return np.isnan(values[:, 0])


def measure(peak_m_s2, rng):
    """Each channel of each minute of traffic on a steel bridge is scaled to this peak."""
    samples = wrongly = flips = missed = 0
    for path in sorted(DATA.glob("telegraph-road/*.npz")):
        for motion in read_record(path, rate_hz=RATE_HZ).samples.T:
            motion = motion - motion.mean()
            noise = rng.normal(0, NOISE_G * GRAVITY * np.sqrt(RATE_HZ / 2), len(motion))
            counts = np.rint((peak_m_s2 * motion / np.abs(motion).max() + noise) / COUNT).astype(np.int16)
            samples, wrongly = samples + len(counts), wrongly + blanked(counts).sum()
            rows = 500 + 1000 * np.arange(len(BITS))
            counts.view(np.uint16)[rows] ^= (1 << rng.permutation(BITS)).astype(np.uint16)
            flips, missed = flips + len(rows), missed + np.count_nonzero(~blanked(counts)[rows])
    print(
        f"Peak {peak_m_s2} m/s²: {missed} of {flips} flips missed; {wrongly} of {samples:,} good samples lost"
    )


if __name__ == "__main__":
    for peak in (0.1, 0.4, 2.0):
        measure(peak, np.random.default_rng(0))

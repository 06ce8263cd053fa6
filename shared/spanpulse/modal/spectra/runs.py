"""Telling a record with gaps from separate runs, between which the structure may have changed."""

import numpy as np

from spanpulse.modal.spectra.channels import FEWEST_SAMPLES
from spanpulse.record import Record

LEAST_RUN_SHARE = 0.1  # of the longest run: a shorter stretch is a logger's false start


def separate_runs(record: Record) -> list[Record]:
    """The record cut wherever no channel recorded for longer than the longest unbroken stretch.

    A record that no such gap divides is returned as it is.
    """
    if not np.isnan(record.samples[:, :1]).any():
        return [record]
    recorded = ~np.isnan(record.samples).all(axis=1)
    starts, stops = np.flatnonzero(np.diff(recorded, prepend=False, append=False)).reshape(-1, 2).T
    if len(starts) < 2:
        return [record]
    gaps = starts[1:] - stops[:-1]
    # Dropped samples break no stretch, so only a gap that could hold a record of its own counts.
    stretches = _joined(starts, stops, gaps >= FEWEST_SAMPLES)
    longest = max(stop - start for start, stop in stretches)
    runs = _joined(starts, stops, gaps > max(longest, FEWEST_SAMPLES))
    least = max(FEWEST_SAMPLES, LEAST_RUN_SHARE * longest)
    parts = [
        record.part(start / record.rate_hz, (stop - start) / record.rate_hz)
        for start, stop in runs
        if stop - start >= least
    ]
    return parts if len(runs) > 1 and parts else [record]


def _joined(starts: np.ndarray, stops: np.ndarray, breaks: np.ndarray) -> list[tuple[int, int]]:
    """The stretches joined across every gap but the ``breaks``."""
    return list(zip(starts[np.r_[True, breaks]].tolist(), stops[np.r_[breaks, True]].tolist(), strict=True))

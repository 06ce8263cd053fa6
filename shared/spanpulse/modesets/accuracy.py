"""How far a mode's shape can be trusted."""

import numpy as np

from spanpulse.modal import Mode, normalised

_CLOSE = 3.0  # times two modes' half-bandwidths together


def are_close(mode: Mode, other: Mode) -> bool:
    """Whether two peaks overlap, so that each shape as identified holds some of the other."""
    distance = abs(np.log(other.frequency_hz / mode.frequency_hz))
    return other is not mode and bool(distance < _CLOSE * (mode.damping_ratio + other.damping_ratio))


def shape_noise(mode: Mode) -> float:
    """The error of one entry, as a share of the largest; zero if it is not known.

    It is the shape's norm over √(signal-to-noise × lines in the peak), and the damping's error is 1 / √lines.
    """
    if not (mode.signal_to_noise and mode.damping_ratio):
        return 0.0
    size = np.linalg.norm(np.nan_to_num(normalised(mode.shape)))
    return float(size * mode.damping_ratio_std / mode.damping_ratio / np.sqrt(mode.signal_to_noise))

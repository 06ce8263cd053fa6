"""How clearly a candidate shows among whatever else moves at its frequency. No fit is needed for this.

The channels are passed through the candidate's own resonance, 1 / (1 + ix), and turned back into time. That
signal z(t) is split into the part along the candidate's shape, q(t), and the rest, r(t).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from spanpulse.modal.candidate import Candidate
from spanpulse.modal.spectra.lines import Lines

REACH = 4  # half-widths to each side, at least: they hold 84 % of a mode's power
NARROWEST = 1.5  # lines: a record cannot resolve less
MOST_LINES = 512  # enough to know each figure to a tenth
FAR_BELOW = 1000  # times the power: any less counts as nothing


@dataclass(frozen=True)
class Dominance:
    """``over_second`` and ``over_third`` are the power of q over that of the strongest two other directions:
    the gaps between the singular values that an engineer sees in a frequency domain decomposition. The
    weakest direction is taken for the sensors' noise, and off the third. ``power`` is that of q.

    ``shape_error`` is the 1 − MAC by which r is expected to disturb the shape, from the sandwich variance of
    a regression, τ Σ|q|²|r|² / (Σ|q|²)², where τ is the decay time. It is large if the peak rests on a few
    loads that excited much else too. The strongest other direction is left out of it, since a fit can
    separate one close partner.
    """

    power: float
    over_second: float
    over_third: float
    shape_error: float


def dominances(candidates: Sequence[Candidate], lines: Lines) -> dict[Candidate, Dominance]:
    """Candidates of like width are measured together."""
    by_size: dict[int, list[Candidate]] = {}
    for candidate in candidates:
        size = 1 << int(2 * REACH * max(candidate.half_width, NARROWEST)).bit_length()
        by_size.setdefault(min(size, MOST_LINES, lines.shape[1] - 1), []).append(candidate)
    return {
        candidate: dominance
        for size, group in by_size.items()
        for candidate, dominance in zip(group, _measure(group, lines, size), strict=True)
    }


def _measure(candidates: Sequence[Candidate], lines: Lines, size: int) -> list[Dominance]:
    centres = np.array([[c.frequency] for c in candidates])
    widths = np.array([[max(c.half_width, NARROWEST)] for c in candidates])
    levels = np.array([c.levels for c in candidates], np.float32)
    shapes = np.array([c.shape for c in candidates]) / levels
    shapes = (shapes / np.linalg.norm(shapes, axis=1, keepdims=True)).astype(np.complex64)[:, :, None]

    at = np.clip(centres.astype(int) - size // 2, 1, lines.shape[1] - size) + np.arange(size)
    gains = (1 / (1 + 1j * (at - centres) / widths)).astype(np.complex64)
    signals = fft.ifft(lines.take(at, axis=1).transpose(1, 0, 2) * gains[:, None] * (1 / levels[:, :, None]))
    own = shapes.conj().transpose(0, 2, 1) @ signals
    rest = signals - shapes * own
    own_power = np.abs(own[:, 0]).astype(float) ** 2
    total = own_power.sum(axis=1) + 1e-300

    values, directions = np.linalg.eigh(rest @ rest.conj().transpose(0, 2, 1))
    second, third, noise = (values[:, rank % len(lines)] for rank in (-1, -2, 1))
    second, third = np.maximum([second, third - noise], total / FAR_BELOW)
    partner = directions[:, None, :, -1].conj() @ rest
    rest_power = np.sum(rest.real**2 + rest.imag**2, axis=1) - np.abs(partner[:, 0]) ** 2
    decay_time = size / (np.pi * widths[:, 0])
    errors = decay_time * np.sum(own_power / total[:, None] * rest_power, axis=1) / total
    unseen = np.pi * widths[:, 0] / np.sum(np.abs(gains) ** 2, axis=1)
    power = total * size * unseen * np.mean(levels**2, axis=1)
    figures = np.column_stack([power, total / second, total / third, np.maximum(errors, 0)])
    return [Dominance(*row) for row in figures.tolist()]

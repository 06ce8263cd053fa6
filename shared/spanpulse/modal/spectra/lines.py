"""Fourier lines as channel × line. Long records are worked through in pieces, to keep copies small."""

import numpy as np
from numpy.typing import NDArray

Lines = NDArray[np.complex64]
Singles = NDArray[np.float32]

_VALUES_AT_ONCE = 250_000


def pieces(count: int, values_each: int) -> list[slice]:
    """Slices that divide ``count`` rows or columns, each of which holds so many values."""
    step = max(_VALUES_AT_ONCE // max(values_each, 1), 1)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def power_of(lines: Lines) -> Singles:
    return lines.real**2 + lines.imag**2


def band_powers(lines: Lines, starts: NDArray[np.intp]) -> Singles:
    """Each channel's power from each of the ``starts`` to the next, or to the end."""
    return np.vstack(
        [np.add.reduceat(power_of(lines[rows]), starts, axis=1) for rows in pieces(*lines.shape)]
    )

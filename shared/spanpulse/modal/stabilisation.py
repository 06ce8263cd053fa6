"""A record's spectrum and poles for people to look at. The identification does not depend on them."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.modal.candidate import MOST_DAMPING
from spanpulse.modal.results import Identification
from spanpulse.modal.search.bands import Band, octave_bands
from spanpulse.modal.search.candidates import subspaces
from spanpulse.modal.search.subspace import MOST_STATES, Poles, subspace_of
from spanpulse.modal.spectra.spectrum import Spectrum, spectrum_of
from spanpulse.record import Record
from spanpulse.threads import one_thread

POINTS = 1500
FEWEST_LINES = 5
# The customary criteria for a pole that is the same as one of the order below.
SAME_FREQUENCY, SAME_DAMPING, SAME_SHAPE = 0.01, 0.1, 0.98


class Stability(IntEnum):
    NEW = 0
    FREQUENCY_AND_SHAPE = 1
    STABLE = 2


@dataclass(frozen=True, eq=False)
class Overview:
    """The three largest singular values of the cross-spectrum, in dB below the peak, and the poles of the
    models of each order. An order counts two states for each mode, as is usual."""

    spectrum_hz: Floats
    decibels: Floats
    poles_hz: Floats
    orders: Integers
    stability: Integers


@one_thread()
def overview(record: Record, found: Identification) -> Overview:
    spectrum = spectrum_of(record, without_transients=found.set_aside_s > 0)
    low, high = (frequency_hz / spectrum.spacing_hz for frequency_hz in found.band_hz)
    bands = [subspace.band for subspace in subspaces(octave_bands(spectrum.lines, low, high), spectrum.lines)]
    places, orders, stability = np.hstack([_pole_table(band) for band in bands])
    centres, decibels = _singular_values(spectrum, low, high)
    spacing_hz = spectrum.spacing_hz
    return Overview(
        centres * spacing_hz, decibels, places * spacing_hz, orders.astype(int), stability.astype(int)
    )


def _pole_table(band: Band) -> Floats:
    """Rows of frequency in lines, order and stability, for the poles that the band answers for."""
    subspace = subspace_of(band, state_counts=(MOST_STATES,))
    poles = subspace.poles(range(1, subspace.observability.shape[1] + 1))
    inside = (poles.frequencies >= band.low) & (poles.frequencies < band.high)
    shown = inside & (np.abs(poles.half_widths) < MOST_DAMPING * poles.frequencies)
    return np.array([poles.frequencies, 2 * poles.orders, _stability(poles)])[:, shown]


def _stability(poles: Poles) -> Integers:
    frequencies, widths = poles.frequencies, poles.half_widths
    alike = (
        (poles.orders[:, None] == poles.orders + 1)
        & (np.abs(frequencies / frequencies[:, None] - 1) < SAME_FREQUENCY)
        & (np.abs(poles.shapes.conj() @ poles.shapes.T) ** 2 > SAME_SHAPE)
    )
    as_damped = (np.abs(widths - widths[:, None]) < SAME_DAMPING * widths) & (widths > 0)
    return alike.any(axis=1).astype(int) + (alike & as_damped).any(axis=1)


def _singular_values(spectrum: Spectrum, low: float, high: float) -> tuple[Floats, Floats]:
    """A mode raises the first; two close modes raise the second too. Channels count equally, in any units."""
    edges, growth = [round(low)], (high / low) ** (1 / POINTS)
    while len(edges) < 2 or edges[-1] < high:
        edges.append(max(round(edges[-1] * growth), edges[-1] + FEWEST_LINES))
    edges[-1] = min(edges[-1], spectrum.lines.shape[1])
    levels = np.array([[np.median(np.abs(row[edges[0] : edges[-1]]))] for row in spectrum.lines]) + 1e-20
    parts = np.split(spectrum.lines, edges, axis=1)[1:-1]
    power = np.zeros((len(parts), min(3, len(levels))))
    for row, part in zip(power, parts, strict=True):
        values = np.linalg.svd(part / levels, compute_uv=False)[:3]
        row[: len(values)] = values**2 / part.shape[1]
    centres = (np.add(edges[1:], edges[:-1]) - 1) / 2
    return centres, 10 * np.log10(power / (power.max() + 1e-300) + 1e-12)

"""The whole analysis of one record: bands, subspace identification, candidates, likelihood fits and tones."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.display import Tabular, counted, some_of
from spanpulse.errors import InputError
from spanpulse.modal.bands import Band, halves, octave_bands
from spanpulse.modal.candidate import Candidate, Reason
from spanpulse.modal.clustering import cluster
from spanpulse.modal.mode import Mode, WeakMode
from spanpulse.modal.peak import Peak, reweighted, shape_of
from spanpulse.modal.pooling import pooled
from spanpulse.modal.runs import separate_runs
from spanpulse.modal.selection import select
from spanpulse.modal.shapes import normalised
from spanpulse.modal.spectrum import Lines, Spectrum, spectra_of
from spanpulse.modal.subspace import Poles, poles_of
from spanpulse.modal.tones import sharp_lines, tones_among
from spanpulse.record import Record
from spanpulse.threads import one_thread

if TYPE_CHECKING:
    import pandas as pd


FEWEST_CYCLES = 15
HIGHEST_SHARE_OF_RATE = 0.48
MOST_CHANNELS = 1024
CLEARER = 2  # times the evidence for modes
BEYOND_BAND = 1.1  # peaks just outside the band are fitted too, because their flanks reach into it


@dataclass(frozen=True)
class Rejection:
    """A candidate that is not a mode, and why."""

    frequency_hz: float
    damping_ratio: float
    reason: Reason


@dataclass(frozen=True, eq=False)
class Stabilisation:
    """The poles of one band at each model order. Stable ones recur from order to order."""

    frequencies_hz: Floats
    orders: Integers
    stable: Mask


@dataclass(frozen=True, eq=False, repr=False)
class Identification(Tabular):
    """Modes, tones and rejected candidates by rising frequency, within the band that was searched.

    ``left_out`` gives the reason for each channel that could not be used. ``set_aside_s`` is the length of
    loud spells that were passed over because they hid the modes. If there were several ``runs``, each was
    analysed alone, and the other fields are those of the first.
    """

    modes: tuple[Mode, ...]
    tones_hz: tuple[float, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    band_hz: tuple[float, float] = (0.0, math.inf)
    left_out: dict[str, str] = field(default_factory=dict)
    stabilisation: tuple[Stabilisation, ...] = ()
    set_aside_s: float = 0.0
    weak_modes: tuple[WeakMode, ...] = ()
    runs: tuple[Run, ...] = ()

    def to_pandas(self) -> pd.DataFrame:
        """A row for each of ``modes``, numbered from 1."""
        import pandas as pd

        names = [each.name for each in fields(Mode)]
        index = pd.RangeIndex(1, len(self.modes) + 1, name="mode")
        return pd.DataFrame([[getattr(mode, name) for name in names] for mode in self.modes], index, names)

    def in_brief(self) -> str:
        frequencies = some_of([f"{mode.frequency_hz:#.4g} Hz" for mode in self.modes])
        runs = f", in the first of {len(self.runs)} runs" if self.runs else ""
        return f"{counted(len(self.modes), 'mode')}{runs}{frequencies and f'; {frequencies}'}"


@dataclass(frozen=True, eq=False)
class Run:
    """One of several runs or set-ups, and what it shows."""

    name: str
    record: Record
    found: Identification


@one_thread()
def identify(record: Record | Sequence[Record], band_hz: tuple[float, float] | None = None) -> Identification:
    """The modes in a record of vibration, at all frequencies that it resolves or within ``band_hz``.

    Several records, and the parts of one that long gaps divide, are separate runs.

    Raises:
        InputError: if the record is too short, has no usable channel, or does not reach the band.
    """
    records = [record] if isinstance(record, Record) else record
    parts = [part for each in records for part in separate_runs(each)]
    if not parts:
        raise InputError("There is no record to analyse.")
    if len(parts) == 1:
        return _identify_run(parts[0], band_hz)
    runs = [_run(f"Run {number}", part, band_hz) for number, part in enumerate(parts, start=1)]
    return replace(runs[0].found, runs=tuple(runs))


def _run(name: str, record: Record, band_hz: tuple[float, float] | None) -> Run:
    try:
        return Run(name, record, _identify_run(record, band_hz))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _identify_run(record: Record, band_hz: tuple[float, float] | None) -> Identification:
    if len(record.channels) > MOST_CHANNELS:
        raise InputError(
            f"The record has {len(record.channels):,} channels, and the limit is {MOST_CHANNELS:,}. "
            "Samples must be time × channel."
        )
    whole, *calm = spectra_of(record)
    found = _identified(record, whole, band_hz)
    if calm:  # only the modes can tell whether the upsets were loads or mishaps
        with suppress(InputError):  # the calm part may be too short for the band
            without = _identified(record, calm[0], band_hz)
            if _evidence(without) > CLEARER * _evidence(found):
                return without
    return found


def _evidence(found: Identification) -> float:
    return sum(mode.significance for mode in found.modes)


def _identified(record: Record, spectrum: Spectrum, band_hz: tuple[float, float] | None) -> Identification:
    spacing = spectrum.spacing_hz
    reach_hz = FEWEST_CYCLES * spacing, HIGHEST_SHARE_OF_RATE * spectrum.fresh_rate_hz
    low_hz, high_hz = _within(band_hz, reach_hz) if band_hz else reach_hz
    low, high = max(low_hz / BEYOND_BAND, reach_hz[0]), min(high_hz * BEYOND_BAND, reach_hz[1])
    candidates, stabilisation = _candidates(spectrum, low / spacing, high / spacing)
    peaks, rejections = select(candidates, spectrum)
    tones = tones_among(peaks, spectrum)
    rejections += [(peak.candidate, reason) for peak, reason in tones.items()]

    def wanted(candidate: Candidate) -> bool:
        return low_hz <= candidate.frequency * spacing <= high_hz

    peaks = [reweighted(peak) for peak in pooled([peak for peak in peaks if peak not in tones])]
    modes = [_mode(peak, spectrum, record) for peak in peaks if wanted(peak.candidate)]
    rejected = [Rejection(c.frequency * spacing, c.damping_ratio, why) for c, why in rejections if wanted(c)]
    rejected.sort(key=lambda rejection: rejection.frequency_hz)
    return Identification(
        modes=tuple(sorted(modes, key=lambda mode: mode.frequency_hz)),
        tones_hz=tuple(r.frequency_hz for r in rejected if r.reason in (Reason.TONE, Reason.HARMONIC)),
        rejected=tuple(rejected),
        band_hz=(low_hz, high_hz),
        left_out=spectrum.left_out,
        set_aside_s=spectrum.set_aside_s,
        stabilisation=tuple(stabilisation),
    )


def _within(band_hz: tuple[float, float], reach_hz: tuple[float, float]) -> tuple[float, float]:
    low, high = band_hz
    if not 0 <= low < high:
        raise InputError(
            f"A band runs from a low frequency to a higher one, not from {low:g} to {high:g} Hz."
        )
    if high <= reach_hz[0]:
        raise InputError(
            f"The record is too short for modes below {high:g} Hz: it shows none below {reach_hz[0]:.3g} Hz."
        )
    if low >= reach_hz[1]:
        raise InputError(
            f"The rate is too low for modes above {low:g} Hz: it shows none above {reach_hz[1]:.3g} Hz."
        )
    return float(max(low, reach_hz[0])), float(min(high, reach_hz[1]))


def _candidates(spectrum: Spectrum, low: float, high: float) -> tuple[list[Candidate], list[Stabilisation]]:
    candidates, stabilisation = [], []
    for band, poles in _poles_by_band(octave_bands(spectrum.lines, low, high), spectrum.lines):
        clusters, stable = cluster(poles, band)
        candidates += clusters + sharp_lines(band)
        own = (poles.frequencies >= band.low) & (poles.frequencies < band.high)
        stabilisation.append(
            Stabilisation(poles.frequencies[own] * spectrum.spacing_hz, poles.orders[own], stable[own])
        )
    return candidates, stabilisation


def _poles_by_band(bands: Iterable[Band], lines: Lines) -> Iterator[tuple[Band, Poles]]:
    for band in bands:
        poles = poles_of(band)
        if poles.crowded and (parts := halves(band, lines)):
            yield from _poles_by_band(parts, lines)
        else:
            yield band, poles


def _mode(peak: Peak, spectrum: Spectrum, record: Record) -> Mode:
    candidate = peak.candidate
    shape = np.full(len(record.channels), complex(np.nan, np.nan))
    shape[spectrum.columns] = shape_of(peak) * spectrum.scales
    return Mode(
        frequency_hz=candidate.frequency * spectrum.spacing_hz,
        frequency_std_hz=float(peak.frequency_std * spectrum.spacing_hz),
        damping_ratio=candidate.damping_ratio,
        damping_ratio_std=float(candidate.damping_ratio * peak.log_damping_std),
        shape=normalised(shape),
        signal_to_noise=peak.signal_to_noise,
        significance=float(peak.significance),
        stability=candidate.stability,
    )

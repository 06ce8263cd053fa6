"""From a record to its Fourier lines, on which all later steps work. Line k lies at k × the spacing."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.modal.spectra.channels import Channels, usable_channels
from spanpulse.modal.spectra.impacts import end_of_clipping, free_decays, release
from spanpulse.modal.spectra.lines import Lines, Singles, band_powers, pieces
from spanpulse.modal.spectra.projection import COMBINATIONS, ChannelProjection
from spanpulse.record import Record

FEWEST_CYCLES, FEWEST_CYCLES_OF_DECAY = 15, 3
HIGHEST_SHARE_OF_RATE = 0.48
TAPERED_SHARE = 0.01  # of the record, at each end
_TIME_STEPS = 512
_PROFILE_STEPS, _STEP_LINES = 400, 8  # at most so many steps, of at least so many lines


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The Fourier lines of the record's usable ``columns``, as channel × line, each divided by its scale.

    ``whole`` says, for even steps through the transform's length, which lie clear of gaps and ends.
    ``decays`` are the record's free decays, as channel × time and in the same units. They follow blows,
    unless the structure was ``driven`` into resonance and then let go. It is ``flattened`` if transients
    may hide its peaks. With a ``projection``, the lines are those of combinations of the channels.
    """

    lines: Lines
    spacing_hz: float
    columns: Integers
    scales: Floats
    whole: Mask
    left_out: dict[str, str]
    rate_hz: float
    fresh_rate_hz: float
    set_aside_s: float = 0.0
    decays: tuple[Floats, ...] = ()
    clipped_blow: bool = False
    driven: bool = False
    flattened: bool = False
    projection: ChannelProjection | None = None

    @property
    def reach_hz(self) -> tuple[float, float]:
        """The frequencies at which the record can show a mode."""
        cycles = FEWEST_CYCLES_OF_DECAY if self.decays else FEWEST_CYCLES
        return cycles * self.spacing_hz, HIGHEST_SHARE_OF_RATE * self.fresh_rate_hz

    def whole_at(self, count: int) -> Mask:
        """Which of ``count`` even steps lie clear of gaps and ends."""
        return self.whole[np.arange(count) * len(self.whole) // count]


def spectrum_of(record: Record, *, without_transients: bool = False) -> Spectrum:
    channels, rate_hz = usable_channels(record), record.rate_hz
    if without_transients:
        calm = _spectrum(channels, channels.gaps | channels.transients, rate_hz)
        return _reduced(replace(calm, set_aside_s=float(channels.transients.sum() / rate_hz)))
    signals = list(channels.signals.values())
    after_blows = free_decays(signals)
    decays = after_blows or release(signals)
    clipped = bool(after_blows) and any(map(end_of_clipping, signals))
    calm_profile = _calm_profile(channels) if channels.transients.any() else None
    whole = _spectrum(channels, channels.gaps, rate_hz)
    whole = replace(
        whole,
        decays=tuple(decays),
        clipped_blow=clipped,
        driven=bool(decays) and not after_blows,
        flattened=calm_profile is not None and _is_flattened(whole, *calm_profile),
    )
    return _reduced(whole)


def _reduced(spectrum: Spectrum) -> Spectrum:
    if len(spectrum.lines) <= COMBINATIONS:
        return spectrum
    projection = ChannelProjection.of(spectrum.lines)
    return replace(spectrum, lines=projection.combined(), projection=projection)


def _calm_profile(channels: Channels) -> tuple[Floats, Floats]:
    """The edges of bands, as shares of the rate, and the peaks' profile in them without the transients."""
    gaps = channels.gaps | channels.transients
    length = fft.next_fast_len(len(gaps[_recorded(gaps)]), real=True)
    steps = np.geomspace(1, (length // 2 + 1) / _STEP_LINES, _PROFILE_STEPS)
    edges = np.unique(steps.astype(int))[:-1] * _STEP_LINES
    powers = np.vstack([band_powers(lines, edges) for _, lines in _transforms(channels, gaps)])
    return edges / length, _peak_profile(powers, edges)


def _is_flattened(whole: Spectrum, shares: Floats, calm: Floats) -> bool:
    """Whether the transients leave the calm part's peaks less than half as high, in decibels.

    A load on the structure raises its peaks with the rest; a disturbance fills the valleys between them.
    """
    edges = np.rint(shares * whole.rate_hz / whole.spacing_hz).astype(int)
    return not calm @ _peak_profile(band_powers(whole.lines, edges), edges) > calm @ calm / 2


def _peak_profile(powers: Singles, edges: Integers) -> Floats:
    """The channels' mean log power between the edges, less its running mean."""
    profile = np.log(powers[:, :-1] / np.diff(edges) + 1e-30).mean(axis=0)
    window = np.ones(len(profile) // 10 + 1)
    return profile - np.convolve(profile, window, "same") / np.convolve(np.ones_like(profile), window, "same")


def _spectrum(channels: Channels, gaps: Mask, rate_hz: float) -> Spectrum:
    """The lines are written over the signals, so that a long record needs no third copy."""
    recorded_gaps = gaps[_recorded(gaps)]
    length = fft.next_fast_len(len(recorded_gaps), real=True)
    shape = len(channels.signals), length // 2 + 1
    lines = channels.storage.reshape(-1).view(np.complex64)[: math.prod(shape)].reshape(shape)
    for rows, transforms in _transforms(channels, gaps):
        lines[rows] = transforms
    return Spectrum(
        lines=lines,
        spacing_hz=rate_hz / length,
        columns=np.array(list(channels.signals)),
        scales=channels.scales,
        whole=_whole(recorded_gaps, length),
        left_out=channels.left_out,
        rate_hz=rate_hz,
        fresh_rate_hz=rate_hz * channels.fresh_share,
    )


def _recorded(gaps: Mask) -> slice:
    return slice(int(gaps.argmin()), len(gaps) - int(gaps[::-1].argmin()))


def _transforms(channels: Channels, gaps: Mask) -> Iterator[tuple[slice, Lines]]:
    """The rows and the lines of a few signals at a time, each less its straight trend and tapered."""
    signals, span = list(channels.signals.values()), _recorded(gaps)
    count = span.stop - span.start
    edge, length = max(8, round(TAPERED_SHARE * count)), fft.next_fast_len(count, real=True)
    ramp = np.linspace(-1, 1, count, dtype=np.float32)
    rise = np.sin(np.linspace(0, np.pi / 2, edge + 2)[1:-1]) ** 2
    for rows in pieces(len(signals), length):
        padded = np.zeros((len(signals[rows]), length), np.float32)
        for signal, copy in zip(signals[rows], padded[:, :count], strict=True):
            copy[:] = signal[span]
            if _bridge(copy, gaps[span]) or count < len(signal):
                copy -= copy.mean()
            copy -= ramp * (copy @ ramp * 3 / count)
        padded[:, :edge] *= rise
        padded[:, count - edge : count] *= rise[::-1]
        yield rows, fft.rfft(padded)


def _bridge(signal: Singles, gaps: Mask) -> bool:
    """Draw straight lines through any gaps, so that an offset or a drift leaves no steps."""
    missing = np.isnan(signal) | gaps
    if not missing.any() or missing.all():
        return False
    borders = np.flatnonzero(missing[1:] != missing[:-1])
    known = borders + missing[borders]
    signal[missing] = np.interp(np.flatnonzero(missing), known, signal[known])
    return True


def _whole(gaps: Mask, length: int) -> Mask:
    broken = np.ones(_TIME_STEPS, bool)
    broken[: len(gaps) * _TIME_STEPS // length] = False
    broken[np.flatnonzero(gaps) * _TIME_STEPS // length] = True
    broken[[0, -1]] = True
    return np.convolve(broken, np.ones(4 * round(TAPERED_SHARE * _TIME_STEPS) + 1), "same") == 0

"""From a record to its Fourier lines, on which all later steps work. Line k lies at k × the spacing."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.modal.spectra.channels import Channels, usable_channels
from spanpulse.modal.spectra.impacts import end_of_clipping, free_decays, release
from spanpulse.record import Record

Lines = NDArray[np.complex64]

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
    unless the structure was ``driven`` into resonance and then let go.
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

    @property
    def reach_hz(self) -> tuple[float, float]:
        """The frequencies at which the record can show a mode."""
        cycles = FEWEST_CYCLES_OF_DECAY if self.decays else FEWEST_CYCLES
        return cycles * self.spacing_hz, HIGHEST_SHARE_OF_RATE * self.fresh_rate_hz

    def whole_at(self, count: int) -> Mask:
        """Which of ``count`` even steps lie clear of gaps and ends."""
        return self.whole[np.arange(count) * len(self.whole) // count]


def spectra_of(record: Record) -> list[Spectrum]:
    """The whole record's spectrum and, if it has transients, the spectrum without them."""
    channels = usable_channels(record)
    signals = list(channels.signals.values())
    after_blows = free_decays(signals)
    decays = after_blows or release(signals)
    clipped = bool(after_blows) and any(map(end_of_clipping, signals))
    whole = _spectrum(channels, channels.gaps, record.rate_hz)
    scaled = tuple(decay / whole.scales[:, None] for decay in decays)
    whole = replace(whole, decays=scaled, clipped_blow=clipped, driven=bool(decays) and not after_blows)
    if not channels.transients.any():
        return [whole]
    calm = _spectrum(channels, channels.gaps | channels.transients, record.rate_hz)
    return [whole, replace(calm, set_aside_s=float(channels.transients.sum() / record.rate_hz))]


def flattened(whole: Spectrum, calm: Spectrum) -> bool:
    """Whether the transients leave the calm part's peaks less than half as high, in decibels.

    A load on the structure raises its peaks with the rest; a disturbance fills the valleys between them.
    """
    edges = (
        np.unique(np.geomspace(1, calm.lines.shape[1] / _STEP_LINES, _PROFILE_STEPS).astype(int))
        * _STEP_LINES
    )
    ours, theirs = (
        _peak_profile(calm.lines, edges),
        _peak_profile(whole.lines, edges * calm.spacing_hz / whole.spacing_hz),
    )
    return not ours @ theirs > ours @ ours / 2


def _peak_profile(lines: Lines, edges: Floats | Integers) -> Floats:
    """The channels' mean log power between the edges, less its running mean."""
    sums = np.add.reduceat(lines.real**2 + lines.imag**2, edges[:-1].astype(int), axis=1)[:, :-1]
    profile = np.log(sums / np.diff(edges[:-1].astype(int)) + 1e-30).mean(axis=0)
    window = np.ones(len(profile) // 10 + 1)
    return profile - np.convolve(profile, window, "same") / np.convolve(np.ones_like(profile), window, "same")


def _spectrum(channels: Channels, gaps: Mask, rate_hz: float) -> Spectrum:
    recorded = np.flatnonzero(~gaps)
    span = slice(recorded[0], recorded[-1] + 1)
    gaps = gaps[span]
    count, length = len(gaps), fft.next_fast_len(len(gaps), real=True)
    signals = np.zeros((len(channels.signals), length), np.float32)
    ramp = np.linspace(-1, 1, count, dtype=np.float32)
    scales = [
        _detrend(_bridged(signal[span], gaps), ramp, out=row[:count])
        for signal, row in zip(channels.signals.values(), signals, strict=True)
    ]
    edge = max(8, round(TAPERED_SHARE * count))
    rise = np.sin(np.linspace(0, np.pi / 2, edge + 2)[1:-1]) ** 2
    signals[:, :edge] *= rise
    signals[:, count - edge : count] *= rise[::-1]
    return Spectrum(
        lines=fft.rfft(signals),
        spacing_hz=rate_hz / length,
        columns=np.array(list(channels.signals)),
        scales=np.array(scales),
        whole=_whole(gaps, length),
        left_out=channels.left_out,
        rate_hz=rate_hz,
        fresh_rate_hz=rate_hz * channels.fresh_share,
    )


def _bridged(signal: Floats, gaps: Mask) -> Floats:
    """The signal with straight lines through its gaps, so that an offset or a drift leaves no steps."""
    missing = np.isnan(signal) | gaps
    if missing.any() and not missing.all():
        known = np.flatnonzero(~missing)
        signal[missing] = np.interp(np.flatnonzero(missing), known, signal[known])
    return signal


def _detrend(signal: Floats, ramp: NDArray[np.float32], out: NDArray[np.float32]) -> float:
    """Write the signal, less its straight trend, in units that suit single precision; return the unit."""
    lowest, highest = signal.min(), signal.max()
    scale = (highest - lowest) or 1.0
    signal -= signal.mean()
    np.multiply(signal, 1 / scale, out=out, casting="same_kind")
    out -= ramp * (out @ ramp * 3 / len(ramp))
    return float(scale)


def _whole(gaps: Mask, length: int) -> Mask:
    broken = np.ones(_TIME_STEPS, bool)
    broken[: len(gaps) * _TIME_STEPS // length] = False
    broken[np.flatnonzero(gaps) * _TIME_STEPS // length] = True
    broken[[0, -1]] = True
    return np.convolve(broken, np.ones(4 * round(TAPERED_SHARE * _TIME_STEPS) + 1), "same") == 0

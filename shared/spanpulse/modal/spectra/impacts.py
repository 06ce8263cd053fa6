"""Finding the free decays in a record of knocks, heel drops or releases."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from spanpulse.arrays import Floats
from spanpulse.modal.spectra.lines import Singles

BLOCKS, SHORTEST_BLOCK = 512, 8  # samples
MEMORY = 8  # blocks, so that a slow cycle or a beat is not taken for a new load
SUDDEN = 4  # times the amplitude before
GROWTH = 1.5  # times the amplitude before: more than this needs a load
LOUD = 0.25  # of the largest amplitude
FEWEST_SAMPLES = 64
RISE = 0.2, 0.5  # of the largest swing
MOST_SWINGS = 1.5  # through zero, during that rise
CLIPPED = 4  # samples at one extreme value
MOST_DECAYS = 16
SEGMENTS = 64  # of a record, in which a release is looked for
RELEASED = 0.7  # of the largest amplitude: by then, even an uneven drive has stopped
PURE = 0.8  # of a decay's power, within a tenth of an octave or two lines of its peak
_LONG_DECAY = 100_000  # samples


def free_decays(signals: Sequence[Singles]) -> list[Floats]:
    """Each decay as channel × time, from its first peak to the next load, a gap, or well into the noise.

    There are none unless every loud moment of the record belongs to one.
    """
    size = max(len(signals[0]) // BLOCKS, SHORTEST_BLOCK)
    if _is_slow(signals, size):
        size *= 3
    amplitudes = _amplitudes(signals, size)
    padded = np.concatenate([np.zeros(MEMORY + 1), amplitudes])
    recent = sliding_window_view(padded, MEMORY).max(axis=1)
    before, since = recent[: len(amplitudes)], recent[2:]
    loud = amplitudes > LOUD * amplitudes.max()
    floor = np.quantile(since, 0.1)
    rising = loud & (amplitudes - floor / 2 > SUDDEN * (before - floor / 2))  # noise widens every range
    onsets: list[int] = np.flatnonzero(rising & ~np.r_[False, rising[:-1]]).tolist()
    settling = np.zeros_like(loud)
    for onset in onsets:
        settling[onset : onset + 3] = True
    loaded = ~settling & (amplitudes > GROWTH * before) & (amplitudes > SUDDEN * floor)
    if not onsets or (loud & loaded).any():
        return []

    decays = []
    for onset, following in zip(onsets, [*(later - 1 for later in onsets[1:]), len(amplitudes)], strict=True):
        if loaded[onset:following].any():
            if onset == 0:  # no blow was seen, so this may be the end of any load
                continue
            following = onset + int(np.argmax(loaded[onset:following])) - 1
        envelope = since[onset:following]
        if len(envelope) > MEMORY and envelope[-1] < envelope[:MEMORY].max() / 2:
            quiet = np.flatnonzero(envelope < GROWTH * floor)
            stop = min(onset + 2 * int(quiet[0]), following) if len(quiet) else following
            part = np.array([signal[max(onset - 1, 0) * size : stop * size] for signal in signals], float)
            if (decay := _after_blow(part, 3 * size)) is None:
                return []
            decays.append(decay)
    return [decay for decay in decays if decay.shape[1] >= FEWEST_SAMPLES][:MOST_DECAYS]


def release(signals: Sequence[Singles]) -> list[Floats]:
    """The decay after the loudest moment, if that is one mode dying away, as when people or a shaker drive
    a bridge into resonance and then stop. The channel whose amplitude varies most decides."""
    size = len(signals[0]) // SEGMENTS
    segments = [signal[: size * SEGMENTS].reshape(SEGMENTS, size) for signal in signals]
    highs = sliding_window_view([np.fmax.reduce(each, axis=1) for each in segments], 3, axis=1)
    lows = sliding_window_view([np.fmin.reduce(each, axis=1) for each in segments], 3, axis=1)
    ranges = np.nan_to_num(highs.max(axis=2) - lows.min(axis=2)).astype(float)
    channel = int(np.argmax(ranges.max(axis=1) / (np.sort(ranges)[:, SEGMENTS // 10] + 1e-300)))
    envelope, loudest = ranges[channel], int(np.argmax(ranges[channel]))

    faded = loudest + int(np.argmax(envelope[loudest:] < envelope[loudest] / 3))
    if faded == loudest:
        return []
    first = int(np.flatnonzero(envelope[:faded] > RELEASED * envelope[loudest])[-1]) + 1
    lowest = np.minimum.accumulate(envelope[first:])
    over = np.flatnonzero((envelope[first:] > 2 * lowest) | (lowest <= GROWTH * lowest[-1]))
    last = max(first + int(over[0]), faded) + 2
    decay = [signal[first * size : last * size] for signal in signals]
    if len(decay[0]) < FEWEST_SAMPLES or not _is_one_mode(decay[channel]):
        return []
    return [np.array(decay, float)] if all(np.isfinite(each).all() for each in decay) else []


def _is_one_mode(decay: Singles) -> bool:
    """A long decay is padded to a length that transforms quickly."""
    size = fft.next_fast_len(len(decay), real=True) if len(decay) > _LONG_DECAY else len(decay)
    power = np.abs(fft.rfft(decay - decay.mean(), size)) ** 2
    top = int(np.argmax(power))
    reach = 2 + top // 14
    return bool(top > reach and power[top - reach : top + reach + 1].sum() > PURE * power.sum())


def end_of_clipping(signal: Floats | Singles) -> int:
    """The sample after the last at an extreme value that recurs, or 0."""
    at_limits = [
        np.flatnonzero(signal == limit) for limit in (np.fmin.reduce(signal), np.fmax.reduce(signal))
    ]
    return max((int(at[-1]) + 1 for at in at_limits if len(at) >= CLIPPED), default=0)


def _is_slow(signals: Sequence[Singles], size: int) -> bool:
    """Whether no block holds a third of the largest swing, so that a cycle outlasts ``MEMORY``."""
    starts = np.arange(0, len(signals[0]), size)
    for signal in signals:
        highs, lows = np.fmax.reduceat(signal, starts), np.fmin.reduceat(signal, starts)
        if np.fmax.reduce(highs - lows) > (np.fmax.reduce(highs) - np.fmin.reduce(lows)) / 3:
            return False
    return True


def _amplitudes(signals: Sequence[Singles], size: int) -> Floats:
    """Each block's range, which ignores offsets, as the channels' mean share of their largest."""
    starts = np.arange(0, len(signals[0]), size)
    ranges = np.nan_to_num([np.fmax.reduceat(s, starts) - np.fmin.reduceat(s, starts) for s in signals])
    return np.mean(ranges / (ranges.max(axis=1, keepdims=True) + 1e-30), axis=0, dtype=float)


def _after_blow(part: Floats, reach: int) -> Floats | None:
    """From the largest swing within ``reach`` samples, by which a blow is over, or from the end of clipping.

    None if the motion took several cycles to build up, as under a vehicle. A blow's highest modes swing
    as often, but within a few samples.
    """
    known = np.asarray(np.isfinite(part).all(axis=0))
    if not known.any():
        return part[:, :0]
    part = part - np.median(part[:, known], axis=1, keepdims=True)
    shares = np.nan_to_num(part[:, :reach]) / (np.abs(part[:, known]).max(axis=1, keepdims=True) + 1e-300)
    motion = np.abs(shares).mean(axis=0)
    begun, risen = (int(np.argmax(motion >= share * motion.max())) for share in RISE)
    crossings = np.count_nonzero(np.diff(shares[:, begun : risen + 1] > 0), axis=1).mean()
    if crossings > MOST_SWINGS and risen - begun > SHORTEST_BLOCK:
        return None
    clipped_until = [end for end in map(end_of_clipping, part) if end < part.shape[1] / 2]
    start = max([int(np.argmax(motion)), *clipped_until])
    gaps = np.flatnonzero(~known[start:])
    return part[:, start : start + gaps[0] if len(gaps) else None]

"""The modes of free decays, by least squares on their Fourier lines.

A free decay is a sum of terms a·exp(s·n), so its line at ω is exactly a sum of terms a′ / (1 − exp(s − iω)),
wherever the decay is cut off. The poles s are shared by all channels and decays, and are fitted by
Gauss–Newton steps with the amplitudes projected out (Golub and Pereyra's variable projection). Unlike a fit
to the power alone, this uses the phases, and its errors fall with the noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from spanpulse.arrays import Complexes, Floats
from spanpulse.modal.candidate import MOST_DAMPING, Candidate, PairwiseComparison
from spanpulse.modal.mode import Mode
from spanpulse.modal.peaks.estimates import on_all_channels
from spanpulse.modal.screening.tones import LEAST_DAMPING
from spanpulse.modal.spectra.spectrum import FEWEST_CYCLES_OF_DECAY, Spectrum

MOST_POLES = 24
MOST_LINES = 2000  # of each decay
REACH = 6  # half-widths to each side
NEEDED = 5  # times the unexplained power, at a pole's own lines: noise reaches that once in 150
EXPLAINED = 20  # the same, to be listed: no random load gives a decay so exactly
EXACT = 1000  # the same, to outrank an estimate from the whole record
_ROUNDS, _STEPS = 3, 8


@dataclass(frozen=True, eq=False)
class _Decay:
    """The lines (line × channel) of a decay, at ``angles`` in radians a sample."""

    angles: Floats
    lines: Complexes
    spacing: float


@dataclass(frozen=True, eq=False)
class _PoleFit:
    """By pole: the Gauss–Newton step, the deviation of either part of s, the shape, and the power at its top
    over what the fit leaves unexplained there."""

    poles: Complexes
    steps: Complexes
    deviations: Floats
    shapes: Complexes
    signal_to_noise: Floats


def decay_modes(starts: Sequence[Candidate], spectrum: Spectrum) -> list[Mode]:
    """The modes that the spectrum's decays ring with, the clearest first. So must the ``starts`` be.

    Where no blow was seen, a load may only have faded. So beside the driven mode, only exact ones count.
    """
    decays = [_transformed(samples) for samples in spectrum.decays]
    per_line = 2 * np.pi * spectrum.spacing_hz / spectrum.rate_hz
    distinct = [starts[n] for n in PairwiseComparison(starts).distinct()]
    poles = [complex(-start.half_width, start.frequency) * per_line for start in distinct]
    if not spectrum.driven:
        return _modes(_searched(poles, decays), spectrum)
    tallest = np.array(_tallest_peaks(decays[0])[:1])
    driven = _modes(_pruned(tallest, decays), spectrum) if len(tallest) else []
    if not driven or driven[0].signal_to_noise < EXACT:
        return driven
    return [m for m in _modes(_searched(poles, decays), spectrum) if m.signal_to_noise > EXACT] or driven


def _searched(untried: Sequence[complex], decays: Sequence[_Decay]) -> _PoleFit | None:
    """A weak mode shows only once the flanks of the strong ones are taken away, so we look twice."""
    strongest = max(decays, key=lambda decay: np.abs(decay.lines).max())
    poles, fit = np.zeros(0, complex), None
    for _ in range(2):
        rest = _without(poles, strongest)
        new = [pole for pole in untried if _is_apart(pole, poles, rest) and _shows(pole, rest)]
        untried = [pole for pole in untried if pole not in new]
        new += [pole for pole in _tallest_peaks(rest) if _is_apart(pole, np.r_[poles, new], rest)]
        if not new or len(poles) == MOST_POLES:
            break
        fit = _pruned(np.r_[poles, new][:MOST_POLES], decays)
        poles = fit.poles
    return fit


def _modes(fit: _PoleFit | None, spectrum: Spectrum) -> list[Mode]:
    if fit is None:
        return []
    longest_s = max(samples.shape[1] for samples in spectrum.decays) / spectrum.rate_hz
    entries = zip(fit.poles, fit.deviations, fit.shapes, fit.signal_to_noise, strict=True)
    modes = [_mode(*entry, spectrum) for entry in entries]
    return sorted((mode for mode in modes if _rings(mode, longest_s)), key=lambda mode: -mode.signal_to_noise)


def _pruned(poles: Complexes, decays: Sequence[_Decay]) -> _PoleFit:
    """The fit of those poles that are needed."""
    for _ in range(_ROUNDS):
        fit = _refined(poles, [_near(poles, decay) for decay in decays])
        needed = _needed(fit)
        fit = _PoleFit(*(values[needed] for values in vars(fit).values()))
        if needed.all() or not needed.any():
            break
        poles = fit.poles
    return fit


def _without(poles: Complexes, decay: _Decay) -> _Decay:
    if not len(poles):
        return decay
    near = _near(poles, decay)
    amplitudes = _least_squares(_basis(poles, near.angles), near.lines)[0][: len(poles)]
    rest = decay.lines.copy()
    rest[1:] -= _basis(poles, decay.angles[1:])[:, :-2] @ np.vstack([amplitudes, amplitudes.conj()])
    return _Decay(decay.angles, rest, decay.spacing)


def _tallest_peaks(decay: _Decay) -> list[complex]:
    """A pole for each octave's highest peak, the highest first. The SSI misses those of only a few cycles."""
    power, heights = np.sum(np.abs(decay.lines) ** 2, axis=1), {}
    for octave in range(FEWEST_CYCLES_OF_DECAY.bit_length(), len(power).bit_length() - 1):
        top = 2**octave + int(np.argmax(power[2**octave : 2 ** (octave + 1)]))
        around = power[top // 2 : 2 * top + 1]
        if power[top] == around.max() > NEEDED * max(around[0], around[-1]):
            pole = complex(-np.count_nonzero(around > power[top] / 2) / 2, top) * decay.spacing
            if power[top] > EXPLAINED * np.quantile(power[_around(pole, decay)], 0.3):
                heights[pole] = power[top]
    return sorted(heights, key=lambda pole: -heights[pole])


def _is_apart(pole: complex, others: Complexes, decay: _Decay) -> bool:
    return bool((np.abs(others.imag - pole.imag) > REACH * (decay.spacing - others.real)).all())


def _basis(poles: Complexes, angles: Floats) -> Complexes:
    """Each pole comes with its conjugate. A pole at 0 takes a drift, and a constant all that is far away."""
    return 1 / (1 - np.outer(np.exp(-1j * angles), np.r_[np.exp(poles), np.exp(poles.conj()), 1, 0]))


def _transformed(samples: Floats) -> _Decay:
    lines, spacing = fft.rfft(samples).T, 2 * np.pi / samples.shape[1]
    return _Decay(np.arange(len(lines)) * spacing, lines, spacing)


def _shows(pole: complex, decay: _Decay) -> bool:
    """Whether the decay holds a few cycles of a pole, and has a peak there in some channel."""
    centre, width = pole.imag / decay.spacing, 1 - pole.real / decay.spacing
    if centre < FEWEST_CYCLES_OF_DECAY:
        return False
    top = np.abs(decay.lines[max(round(centre - width), 1) : round(centre + width) + 1]) ** 2
    around = np.abs(decay.lines[_around(pole, decay)]) ** 2
    return bool((top.mean(axis=0) > NEEDED * np.quantile(around, 0.3, axis=0) + 1e-300).any())


def _around(pole: complex, decay: _Decay) -> slice:
    centre, reach = pole.imag / decay.spacing, REACH * (2 - pole.real / decay.spacing)
    return slice(max(int(centre - reach), 1), int(centre + reach) + 1)


def _near(poles: Complexes, decay: _Decay) -> _Decay:
    wanted = np.zeros(len(decay.lines), bool)
    for pole in poles:
        wanted[_around(pole, decay)] = True
    at = np.flatnonzero(wanted)
    at = at[:: len(at) // MOST_LINES + 1]
    return _Decay(decay.angles[at], decay.lines[at], decay.spacing)


def _refined(poles: Complexes, decays: Sequence[_Decay]) -> _PoleFit:
    finest = min(decay.spacing for decay in decays)
    for _ in range(_STEPS):
        fit = _fit(poles, decays)
        longest = (np.abs(poles.real) + finest / 2) / 2
        poles = poles + fit.steps * np.minimum(longest / (np.abs(fit.steps) + 1e-300), 1)
        poles = np.minimum(poles.real, -1e-6 * finest) + 1j * np.clip(poles.imag, finest, np.pi)
        if (np.abs(fit.steps) < fit.deviations / 3)[fit.signal_to_noise > NEEDED].all():
            break
    return replace(fit, poles=poles)


def _fit(poles: Complexes, decays: Sequence[_Decay]) -> _PoleFit:
    count = len(poles)
    normal, gradient = np.zeros((count, count), complex), np.zeros(count, complex)
    scatter, own, unexplained, amplitudes = np.zeros(count), np.zeros(count), np.zeros(count), []
    for decay in decays:
        basis = _basis(poles, decay.angles)
        bells = basis[:, :count]
        targets = np.hstack([decay.lines, bells * (bells - 1)])
        solved, leverage = _least_squares(basis, targets)
        residuals, slopes = np.hsplit(targets - basis @ solved, [decay.lines.shape[1]])
        amplitudes.append(rows := solved[:count, : decay.lines.shape[1]])

        along = residuals @ rows.conj().T
        normal += (slopes.conj().T @ slopes) * (rows.conj() @ rows.T)
        gradient += np.sum(slopes.conj() * along, axis=0)
        strengths, tops = np.sum(np.abs(rows) ** 2, axis=1), np.abs(bells) ** 2
        around = 1 / (1 + ((decay.angles[:, None] - poles.imag) / (3 * (decay.spacing - poles.real))) ** 4)
        noise = np.sum(around * np.abs(along) ** 2, axis=0) / np.maximum((1 - leverage) @ around - 1, 0.1)
        scatter += noise * np.sum(np.abs(slopes) ** 2, axis=0)
        own += strengths**2 * tops.max(axis=0)
        unexplained += noise
    scale = np.sqrt(normal.diagonal().real + 1e-300)
    inverse = np.linalg.inv(normal / np.outer(scale, scale) + 1e-6 * np.eye(count))
    return _PoleFit(
        poles=poles,
        steps=inverse @ (gradient / scale) / scale,
        deviations=np.sqrt(scatter * np.abs(inverse.diagonal())) / scale**2,
        shapes=np.linalg.svd(np.stack(amplitudes, axis=1), full_matrices=False)[2][:, 0],
        signal_to_noise=own / (unexplained + 1e-12 * own + 1e-300),
    )


def _least_squares(basis: Complexes, targets: Complexes) -> tuple[Complexes, Floats]:
    """The coefficients, and each line's leverage: the share of its own noise that the fit takes up."""
    sizes = np.linalg.norm(basis, axis=0)
    values, vectors = np.linalg.eigh(basis.conj().T @ basis / np.outer(sizes, sizes))
    kept = values > 1e-12 * values[-1]
    inverse = vectors[:, kept] / np.sqrt(values[kept]) / sizes[:, None]
    orthonormal = basis @ inverse
    return inverse @ (orthonormal.conj().T @ targets), np.vecdot(orthonormal, orthonormal).real


def _needed(fit: _PoleFit) -> np.ndarray:
    """Of two poles with one shape and one peak the clearer is kept: a decay that is not linear gives both."""
    poles = fit.poles
    order = [n for n in np.argsort(fit.deviations / -poles.real) if fit.signal_to_noise[n] > NEEDED]
    needed, levels, unit = np.zeros(len(poles), bool), np.ones(fit.shapes.shape[1]), poles.imag.min() / 1000
    fitted = [Candidate(poles[n].imag / unit, -poles[n].real / unit, fit.shapes[n], levels, 1) for n in order]
    needed[[order[n] for n in PairwiseComparison(fitted).distinct()]] = True
    return needed


def _mode(
    pole: complex, deviation: float, shape: Complexes, signal_to_noise: float, spectrum: Spectrum
) -> Mode:
    hertz = spectrum.rate_hz / (2 * np.pi)
    return Mode(
        frequency_hz=float(abs(pole) * hertz),
        frequency_std_hz=float(max(deviation, 1e-6 * abs(pole)) * hertz),
        damping_ratio=float(-pole.real / abs(pole)),
        damping_ratio_std=float(max(deviation / abs(pole), 1e-6)),
        shape=on_all_channels(shape, spectrum),
        signal_to_noise=float(signal_to_noise),
        significance=float(np.sqrt(2 * signal_to_noise)),
        stability=1.0,
    )


def _rings(mode: Mode, duration_s: float) -> bool:
    """A hum goes on through a decay, and fits as a pole without damping. A mode is as damped as a structure
    is, or at least halves within the decay."""
    halving = np.log(2) / (2 * np.pi * mode.frequency_hz * duration_s)
    least = max(min(LEAST_DAMPING, halving), 5 * mode.damping_ratio_std)
    return least < mode.damping_ratio < MOST_DAMPING and mode.signal_to_noise > EXPLAINED

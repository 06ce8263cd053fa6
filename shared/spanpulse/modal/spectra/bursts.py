"""Loads that come and go, such as traffic, gusts and footfall.

A spectrum is ruled by the loudest moments, so it holds less information than its length suggests, and it
shows the structure under its heaviest loads. Here a peak's signal is turned back into the load that drove it
(its innovations), and each moment is weighted by the inverse of that load's power, as the likelihood asks.
"""

import numpy as np
from scipy import fft

from spanpulse.arrays import Complexes, Floats
from spanpulse.modal.spectra.lines import Lines

QUIET = 0.5  # of the mean load: quieter moments show the sensors' noise, and gain no more weight
_STEPS = 8
_RESTRAINT = np.array(
    [0.0, 1.0, 4.0, 4.0]
)  # holds all but the centre when a lone knock leaves no load to weigh
_MOMENT = 9  # samples over which the load's power is taken


def burstiness(whitened: Lines, half_width: float) -> float:
    """By how much the load's unsteadiness raises the variance of spectral estimates; 1 for a steady load.

    This is the correlation of the whitened signal's power with itself, over the mode's decay time.
    """
    load = np.abs(fft.ifft(whitened)) ** 2
    swings = np.abs(fft.rfft(load)[1:] / (load.sum() + 1e-30)) ** 2 - 1 / len(load)
    memory = 1 / (1 + (np.arange(1, len(swings) + 1) / (2 * half_width)) ** 2)
    return float(1 + 2 * swings @ memory)


def weighted_deviance(signal: Lines, model: Floats, without: Floats) -> float:
    """Twice the log-likelihood by which ``model`` beats ``without``, when the load's power may vary."""
    loads = [_local_power(fft.ifft(_innovations(signal, spectrum))) for spectrum in (model, without)]
    quiet = QUIET * np.mean(loads[0]) + 1e-300
    gain = np.sum(np.log((loads[1] + quiet) / (loads[0] + quiet)))
    shares = loads[0] / (loads[0] + quiet)
    return max(2 * float(gain * shares.sum() / (shares @ shares + 1e-300)), 0.0)


def weighted_pole(
    signal: Lines, own: Floats, rest: Floats, centre: float, half_width: float
) -> tuple[Floats, Floats]:
    """The peak's centre, in lines from the signal's first, and its log half-width; and their deviations.

    Gauss–Newton steps on the weighted prediction errors; the deviations are sandwich estimates. The peak's
    height and the spectrum's slope are fitted too, since quiet moments see other ones than loud moments do.
    """
    numerator = own * ((np.arange(len(signal)) - centre) ** 2 + half_width**2)
    found, longest = np.array([centre, 0.0, 0.0, 0.0]), np.array([half_width / 3, 0.3, 1, 1])
    for _ in range(_STEPS):
        influences = _influences(signal, numerator, rest, half_width, found)
        step, stds = influences.sum(axis=1), _deviation_of_sum(influences[:2], half_width)
        if (np.abs(step[:2]) < 0.1 * stds).all():
            break
        found += np.clip(step, -longest, longest)
    # The weights follow the errors, which makes the steps too short, and the deviations with them.
    aside = found + np.array([2 * stds[0], 0, 0, 0])
    step_back = step[0] - _influences(signal, numerator, rest, half_width, aside)[0].sum()
    return found[:2] + np.array([0, np.log(half_width)]), stds / np.clip(
        step_back / (2 * stds[0] + 1e-300), 0.2, 1
    )


def _influences(signal: Lines, numerator: Floats, rest: Floats, half_width: float, trial: Floats) -> Floats:
    """What each moment adds to the next step in centre, log width, log height and slope."""
    centre, log_width, log_height, slope = trial
    offsets, across = np.arange(len(signal)) - centre, np.linspace(-1, 1, len(signal))
    width = half_width * np.exp(log_width)
    bell = 1 / (offsets**2 + width**2)
    peak = numerator * bell * np.exp(log_height)
    share = peak / (peak + rest)
    innovations = _innovations(signal, (peak + rest) * np.exp(slope * across))
    load = fft.ifft(innovations)
    slopes = np.array([2 * offsets * bell * share, -2 * width**2 * bell * share, share, across])
    changes = fft.ifft(innovations * _causal(slopes))
    power = _local_power(load)
    weights = 1 / (power + QUIET * power.mean() + 1e-30)
    information = ((changes * weights) @ changes.conj().T).real
    scores = weights * (load.conj() * changes).real - (_RESTRAINT * trial / len(load))[:, None]
    return np.linalg.pinv(information + np.diag(_RESTRAINT), hermitian=True) @ scores


def _deviation_of_sum(terms: Floats, half_width: float) -> Floats:
    """The standard deviation of each row's sum over time, whose terms stay related for a few decay times."""
    related = int(np.ceil(max(2 * half_width, 12)))
    return np.sqrt(np.mean(np.abs(fft.rfft(terms)[:, 1:related]) ** 2, axis=1))


def _innovations(signal: Lines, model: Floats) -> Complexes:
    """The lines of what a causal filter, built for the model's spectrum, cannot predict."""
    log_filter = _causal(np.log(model))
    phase = log_filter.imag
    return (
        signal * np.exp(-log_filter.real) * (np.cos(phase) - 1j * np.sin(phase))
    )  # far quicker than a complex exp


def _causal(spectrum: Floats) -> Complexes:
    """The part of a real function of frequency that belongs to positive lags."""
    lags = fft.ifft(spectrum.astype(np.float32))
    lags[..., 0] = lags[..., (lags.shape[-1] + 1) // 2 :] = 0
    return fft.fft(lags)


def _local_power(load: Complexes) -> Floats:
    return np.convolve(np.abs(load) ** 2, np.ones(_MOMENT) / _MOMENT, "same")

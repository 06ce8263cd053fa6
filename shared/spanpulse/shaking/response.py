"""The elastic response spectrum of a record: the peak response of a damped oscillator, by its period."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.errors import InputError
from spanpulse.record import Record
from spanpulse.shaking.motion import motion_of

USUAL_DAMPING = 0.05

_PERIODS_S = 10 ** (np.arange(-120, 41) / 40)  # from 1 ms to 10 s, in steps of 6 %
_SINC_REACH = 10  # samples
_FEWEST_SAMPLES_A_PERIOD = 2.5
_STEPS_A_PERIOD = 32  # a peak that falls between steps is then missed by 0.5 % at most


@dataclass(frozen=True, eq=False)
class ResponseSpectrum:
    """``accelerations`` are pseudo-accelerations ω² max|u|, as period × channel, in the levels' units."""

    damping_ratio: float
    periods_s: Floats
    accelerations: Floats


def response_spectrum(record: Record, damping_ratio: float = USUAL_DAMPING) -> ResponseSpectrum:
    """The ground is at rest in gaps and after the record's end."""
    if not 0 <= damping_ratio < 1:
        raise InputError(f"The damping must be from 0 to under 100 %, not {100 * damping_ratio:g} %.")
    periods_s = _PERIODS_S[_PERIODS_S * record.rate_hz >= _FEWEST_SAMPLES_A_PERIOD]
    if not len(periods_s):
        raise InputError(f"A rate of {record.rate_hz:g} Hz is too low for a response spectrum.")
    peaks = np.full((len(periods_s), len(record.channels)), np.nan)
    for column, (samples, unit) in enumerate(zip(record.samples.T, record.units, strict=True)):
        ground = motion_of(samples, record.rate_hz, unit).acceleration
        if np.isfinite(ground).any():
            peaks[:, column] = peak_responses(np.nan_to_num(ground), record.rate_hz, periods_s, damping_ratio)
    return ResponseSpectrum(damping_ratio, periods_s, peaks)


def peak_responses(ground: Floats, rate_hz: float, periods_s: Floats, damping_ratio: float) -> Floats:
    """ω² max|u| for ü + 2ζωu̇ + ω²u = −a(t).

    With the pole λ = ω(−ζ + i√(1 − ζ²)), u = −Im(q) / Im(λ), where q̇ = λq + a. That is solved exactly for an
    a that is linear between samples (as by Nigam and Jennings), after sinc interpolation.
    """
    from scipy.signal import lfilter, resample_poly

    ground = np.pad(
        ground, (_SINC_REACH, _SINC_REACH + math.ceil(periods_s.max() * rate_hz))
    )  # the peak may come in free vibration
    peaks, factor, fine = [], 1, ground
    for period_s in periods_s:
        wanted = 2 ** max(math.ceil(math.log2(_STEPS_A_PERIOD / (period_s * rate_hz))), 1)
        if wanted != factor:
            factor, fine = wanted, resample_poly(ground, wanted, 1)
        step_s, omega = 1 / (rate_hz * factor), 2 * math.pi / period_s
        pole = omega * complex(-damping_ratio, math.sqrt(1 - damping_ratio**2))
        decay = np.exp(pole * step_s)
        ramp = (decay - 1) / (pole**2 * step_s)
        gains = [ramp - 1 / pole, decay / pole - ramp]
        # Multiplied through by the conjugate pole's factor, the filter for Im(q) is real.
        numerator = np.convolve(gains, [1, -decay.conjugate()]).imag
        response = lfilter(numerator, [1, -2 * decay.real, abs(decay) ** 2], fine)
        peaks.append(omega**2 / pole.imag * np.abs(response).max())
    return np.array(peaks)

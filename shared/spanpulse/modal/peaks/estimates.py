"""From peaks, in lines and in the spectrum's units, to modes in hertz and in the record's."""

import math

import numpy as np

from spanpulse.arrays import Complexes
from spanpulse.modal.candidate import Candidate
from spanpulse.modal.mode import Mode
from spanpulse.modal.peaks.modal_filter import ModalResponse
from spanpulse.modal.peaks.peak import Peak, shape_of
from spanpulse.modal.shapes import normalised
from spanpulse.modal.spectra.spectrum import Spectrum


def fitted_mode(peak: Peak, spectrum: Spectrum) -> Mode:
    candidate = peak.candidate
    return Mode(
        frequency_hz=candidate.frequency * spectrum.spacing_hz,
        frequency_std_hz=_frequency_std(peak) * spectrum.spacing_hz,
        damping_ratio=candidate.damping_ratio,
        damping_ratio_std=float(candidate.damping_ratio * peak.log_damping_std),
        shape=_full_shape(shape_of(peak), candidate, peak.response, spectrum),
        signal_to_noise=peak.signal_to_noise,
        significance=float(peak.significance),
        stability=candidate.stability,
    )


def _frequency_std(peak: Peak) -> float:
    """The fit's error grows with the damping, which few loads give only roughly, and mostly too low.

    So it is raised by the RMS of a lognormal error, exp(s²), where s is that of the log damping.
    """
    return float(peak.frequency_std * math.exp(min(peak.log_damping_std, 1) ** 2))


def rough_mode(candidate: Candidate, response: ModalResponse, spectrum: Spectrum) -> Mode:
    """The SSI's own values for a peak that was not fitted. The frequency is taken to be known to a
    half-width, and the damping to its own size."""
    related_lines = min(candidate.unsteadiness, 1 + candidate.half_width)
    ground = np.sort(response.power)[len(response.power) // 4]
    return Mode(
        frequency_hz=candidate.frequency * spectrum.spacing_hz,
        frequency_std_hz=candidate.half_width * spectrum.spacing_hz,
        damping_ratio=candidate.damping_ratio,
        damping_ratio_std=candidate.damping_ratio,
        shape=_full_shape(candidate.shape, candidate, response, spectrum),
        signal_to_noise=float(response.power_near(candidate.frequency) / ground),
        significance=min(response.own_contrasts) / math.sqrt(related_lines),
        stability=candidate.stability,
    )


def _full_shape(shape: Complexes, at: Candidate, response: ModalResponse, spectrum: Spectrum) -> Complexes:
    if spectrum.projection:
        reach = 2 * at.half_width + 1
        start, stop = max(round(at.frequency - reach), 1), round(at.frequency + reach) + 1
        shape = spectrum.projection.on_channels(shape, response.signal_in(start, stop), start)
    return on_all_channels(shape, spectrum)


def on_all_channels(shape: Complexes, spectrum: Spectrum) -> Complexes:
    full = np.full(len(spectrum.columns) + len(spectrum.left_out), complex(np.nan, np.nan))
    full[spectrum.columns] = shape * spectrum.scales
    return normalised(full)

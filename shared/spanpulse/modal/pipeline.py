"""The steps from one spectrum to its modes, weak modes, tones and rejected candidates."""

from collections.abc import Mapping

from spanpulse.modal.analysis import Analysis, Span, within
from spanpulse.modal.candidate import Candidate, RejectionReason
from spanpulse.modal.decays import decay_modes
from spanpulse.modal.mode import Mode, WeakMode
from spanpulse.modal.peaks.estimates import fitted_mode, rough_mode
from spanpulse.modal.peaks.peak import FEW_LOADS, LEAST_SIGNIFICANCE, reweighted
from spanpulse.modal.peaks.pooling import pooled
from spanpulse.modal.results import Identification, Rejection
from spanpulse.modal.screening.dominance import Dominance, dominances
from spanpulse.modal.screening.edges import upper_edge
from spanpulse.modal.screening.harmonics import locked_harmonics
from spanpulse.modal.screening.selection import LEAST_CONTRAST, select
from spanpulse.modal.screening.tones import tones_among
from spanpulse.modal.screening.weak_modes import WeakReason, weak_after_fitting, weak_before_fitting
from spanpulse.modal.search.bands import octave_bands
from spanpulse.modal.search.candidates import candidates_in
from spanpulse.modal.spectra.spectrum import FEWEST_CYCLES, Spectrum

BEYOND_BAND = 1.1  # peaks just outside the band are fitted too, because their flanks reach into it


def analyse(spectrum: Spectrum, band_hz: Span, focus_hz: Span) -> Analysis:
    """The octaves are those of the whole band, so that a narrower focus changes no estimate within it."""
    low, high = _in_lines(focus_hz, spectrum)
    bands = octave_bands(spectrum.lines, *_in_lines(band_hz, spectrum), focus=(low, high))
    dominance = dominances(candidates_in(bands, spectrum.lines), spectrum.lines)
    strongest_first = sorted(dominance, key=lambda candidate: -dominance[candidate].power)
    in_decays = decay_modes(strongest_first, spectrum) if spectrum.decays else []
    modes, weak_modes, rejections = _classified(dominance, (low, high), spectrum)
    rejected = [Rejection(c.frequency * spectrum.spacing_hz, c.damping_ratio, why) for c, why in rejections]
    found = Identification(
        modes=within(focus_hz, modes),
        weak_modes=within(focus_hz, weak_modes),
        rejected=within(focus_hz, rejected),
        band_hz=focus_hz,
        left_out=spectrum.left_out,
        set_aside_s=spectrum.set_aside_s,
    )
    return Analysis(found, within(focus_hz, in_decays), spectrum.driven)


def _classified(
    dominance: Mapping[Candidate, Dominance], focus: Span, spectrum: Spectrum
) -> tuple[list[Mode], list[WeakMode], list[tuple[Candidate, RejectionReason]]]:
    unfitted_reasons = weak_before_fitting(dominance, upper_edge(spectrum))
    buried = {
        candidate: RejectionReason.BURIED
        for candidate in unfitted_reasons
        if dominance[candidate].over_second < 1
    }
    wanted = [c for c in dominance if c not in buried and focus[0] <= c.frequency <= focus[1]]
    selection = select(wanted, unfitted_reasons, spectrum)
    tones = tones_among(selection.peaks, spectrum)
    rejections = [*buried.items(), *selection.rejections, *((p.candidate, why) for p, why in tones.items())]

    resonances = [peak for peak in selection.peaks if peak not in tones]
    harmonics = {peak.start for peak in locked_harmonics(selection.peaks, tones)}
    peaks = [reweighted(peak) for peak in pooled(resonances)]
    fitted = {peak: fitted_mode(peak, spectrum) for peak in peaks}
    reasons = weak_after_fitting(fitted, dominance, spectrum.lines)
    reasons |= {peak: WeakReason.HARMONIC for peak in peaks if peak.start in harmonics}
    if spectrum.clipped_blow:
        reasons |= {p: WeakReason.CLIPPING for p in peaks if p.loads < FEW_LOADS}
    weak = [WeakMode(**vars(fitted[peak]), reason=reason) for peak, reason in reasons.items()]
    for candidate, response in selection.unfitted.items():
        mode = rough_mode(candidate, response, spectrum)
        if mode.significance > LEAST_CONTRAST and min(response.own_contrasts) > LEAST_SIGNIFICANCE:
            weak.append(WeakMode(**vars(mode), reason=unfitted_reasons[candidate]))
        else:
            rejections.append((candidate, RejectionReason.NO_PEAK))
    return [mode for peak, mode in fitted.items() if peak not in reasons], weak, rejections


def _in_lines(span_hz: Span, spectrum: Spectrum) -> Span:
    """A band may reach down to the few cycles of a decay, but the search of ambient vibration does not."""
    low = max(span_hz[0] / BEYOND_BAND / spectrum.spacing_hz, FEWEST_CYCLES)
    high = min(span_hz[1] * BEYOND_BAND, spectrum.reach_hz[1]) / spectrum.spacing_hz
    return low, max(high, low + 1)

"""The steps from one spectrum to its modes, weak modes, tones and rejected candidates."""

from collections.abc import Mapping

from spanpulse.modal.analysis import Analysis, Span, within
from spanpulse.modal.candidate import Candidate, RejectionReason
from spanpulse.modal.decays import decay_modes
from spanpulse.modal.findings import Identification, Rejection
from spanpulse.modal.mode import Mode, WeakMode
from spanpulse.modal.peaks.estimates import fitted_mode, rough_mode
from spanpulse.modal.peaks.harmonics import locked_harmonics
from spanpulse.modal.peaks.peak import FEW_LOADS, LEAST_SIGNIFICANCE, reweighted
from spanpulse.modal.peaks.pooling import pooled
from spanpulse.modal.screening.clarity import Clarity, clarities
from spanpulse.modal.screening.edges import upper_edge
from spanpulse.modal.screening.listing import Doubt, doubts_after_fitting, doubts_before_fitting
from spanpulse.modal.screening.selection import LEAST_CONTRAST, select
from spanpulse.modal.search.bands import octave_bands
from spanpulse.modal.search.candidates import candidates_in
from spanpulse.modal.search.tones import tones_among
from spanpulse.modal.spectra.spectrum import FEWEST_CYCLES, Spectrum

BEYOND_BAND = 1.1  # peaks just outside the band are fitted too, because their flanks reach into it


def analyse(spectrum: Spectrum, band_hz: Span, focus_hz: Span) -> Analysis:
    """The octaves are those of the whole band, so that a narrower focus changes no estimate within it."""
    low, high = _in_lines(focus_hz, spectrum)
    bands = octave_bands(spectrum.lines, *_in_lines(band_hz, spectrum), focus=(low, high))
    clarity = clarities(candidates_in(bands, spectrum.lines), spectrum.lines)
    strongest_first = sorted(clarity, key=lambda candidate: -clarity[candidate].power)
    ringing = decay_modes(strongest_first, spectrum) if spectrum.decays else []
    modes, weak_modes, rejections = _sorted_out(clarity, (low, high), spectrum)
    rejected = [Rejection(c.frequency * spectrum.spacing_hz, c.damping_ratio, why) for c, why in rejections]
    found = Identification(
        modes=within(focus_hz, modes),
        weak_modes=within(focus_hz, weak_modes),
        rejected=within(focus_hz, rejected),
        band_hz=focus_hz,
        left_out=spectrum.left_out,
        set_aside_s=spectrum.set_aside_s,
    )
    return Analysis(found, within(focus_hz, ringing), spectrum.driven)


def _sorted_out(
    clarity: Mapping[Candidate, Clarity], focus: Span, spectrum: Spectrum
) -> tuple[list[Mode], list[WeakMode], list[tuple[Candidate, RejectionReason]]]:
    unpromising = doubts_before_fitting(clarity, upper_edge(spectrum.lines, spectrum.scales))
    buried = {
        candidate: RejectionReason.BURIED for candidate in unpromising if clarity[candidate].over_second < 1
    }
    wanted = [c for c in clarity if c not in buried and focus[0] <= c.frequency <= focus[1]]
    selection = select(wanted, unpromising, spectrum)
    tones = tones_among(selection.peaks, spectrum)
    rejections = [*buried.items(), *selection.rejections, *((p.candidate, why) for p, why in tones.items())]

    resonances = [peak for peak in selection.peaks if peak not in tones]
    harmonics = {peak.start for peak in locked_harmonics(selection.peaks, tones)}
    peaks = [reweighted(peak) for peak in pooled(resonances)]
    fitted = {peak: fitted_mode(peak, spectrum) for peak in peaks}
    doubts = doubts_after_fitting(fitted, clarity, spectrum.lines)
    doubts |= {peak: Doubt.HARMONIC for peak in peaks if peak.start in harmonics}
    if spectrum.clipped_blow:
        doubts |= {p: Doubt.CLIPPING for p in peaks if p.loads < FEW_LOADS}
    weak = [WeakMode(**vars(fitted[peak]), reason=doubt) for peak, doubt in doubts.items()]
    for candidate, beam in selection.unfitted.items():
        mode = rough_mode(candidate, beam, spectrum)
        if mode.significance > LEAST_CONTRAST and min(beam.contrasts(candidate)) > LEAST_SIGNIFICANCE:
            weak.append(WeakMode(**vars(mode), reason=unpromising[candidate]))
        else:
            rejections.append((candidate, RejectionReason.NO_PEAK))
    return [mode for peak, mode in fitted.items() if peak not in doubts], weak, rejections


def _in_lines(span_hz: Span, spectrum: Spectrum) -> Span:
    """A band may reach down to the few cycles of a decay, but the search of ambient vibration does not."""
    low = max(span_hz[0] / BEYOND_BAND / spectrum.spacing_hz, FEWEST_CYCLES)
    high = min(span_hz[1] * BEYOND_BAND, spectrum.reach_hz[1]) / spectrum.spacing_hz
    return low, max(high, low + 1)

"""The steps from one spectrum to its modes, weak modes, tones and rejected candidates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from spanpulse.modal.bands import octave_bands
from spanpulse.modal.candidate import Candidate, Reason
from spanpulse.modal.clarity import Clarity, clarities
from spanpulse.modal.decays import decay_modes
from spanpulse.modal.edges import upper_edge
from spanpulse.modal.estimates import fitted_mode, rough_mode
from spanpulse.modal.findings import Identification, Rejection
from spanpulse.modal.listing import MOST_FREQUENCY_ERROR, Doubt, doubts_after_fitting, doubts_before_fitting
from spanpulse.modal.mode import Mode, WeakMode
from spanpulse.modal.peak import FEW_LOADS, LEAST_SIGNIFICANCE, reweighted
from spanpulse.modal.pooling import pooled
from spanpulse.modal.search import candidates_in
from spanpulse.modal.selection import LEAST_CONTRAST, select
from spanpulse.modal.spectrum import Spectrum
from spanpulse.modal.tones import tones_among

BEYOND_BAND = 1.1  # peaks just outside the band are fitted too, because their flanks reach into it
EXACT_DECAY = 1000  # times the unexplained power

Entry = TypeVar("Entry", Mode, WeakMode, Rejection)
Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Analysis:
    """What a spectrum shows as ambient vibration, and the modes of its free decays, if it has any."""

    ambient: Identification
    ringing: tuple[Mode, ...]

    @property
    def evidence(self) -> float:
        return sum(mode.significance for mode in self.ambient.modes)

    def combined(self) -> Identification:
        """A decay's mode takes the place of whatever else was made of its peak.

        But a decay that is not exact, as when someone stands on the floor, yields to a precise ambient mode.
        """
        found = self.ambient
        precise = [m for m in found.modes if m.frequency_std_hz < MOST_FREQUENCY_ERROR * m.frequency_hz]
        ringing = tuple(
            mode
            for mode in self.ringing
            if mode.signal_to_noise > EXACT_DECAY or not any(_on_peak(other, mode) for other in precise)
        )

        def others(entries: Iterable[Entry]) -> tuple[Entry, ...]:
            return tuple(entry for entry in entries if not any(_on_peak(entry, mode) for mode in ringing))

        modes = _within(found.band_hz, ringing + others(found.modes))
        rejected = others(found.rejected)
        tones_hz = tuple(r.frequency_hz for r in rejected if r.reason in (Reason.TONE, Reason.HARMONIC))
        return replace(
            found, modes=modes, weak_modes=others(found.weak_modes), rejected=rejected, tones_hz=tones_hz
        )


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
        modes=_within(focus_hz, modes),
        weak_modes=_within(focus_hz, weak_modes),
        rejected=_within(focus_hz, rejected),
        band_hz=focus_hz,
        left_out=spectrum.left_out,
        set_aside_s=spectrum.set_aside_s,
    )
    return Analysis(found, _within(focus_hz, ringing))


def _sorted_out(
    clarity: Mapping[Candidate, Clarity], focus: Span, spectrum: Spectrum
) -> tuple[list[Mode], list[WeakMode], list[tuple[Candidate, Reason]]]:
    unpromising = doubts_before_fitting(clarity, upper_edge(spectrum.lines, spectrum.scales))
    buried = {candidate: Reason.BURIED for candidate in unpromising if clarity[candidate].over_second < 1}
    wanted = [c for c in clarity if c not in buried and focus[0] <= c.frequency <= focus[1]]
    selection = select(wanted, unpromising, spectrum)
    tones = tones_among(selection.peaks, spectrum)
    rejections = [*buried.items(), *selection.rejections, *((p.candidate, why) for p, why in tones.items())]

    peaks = [reweighted(peak) for peak in pooled([peak for peak in selection.peaks if peak not in tones])]
    fitted = {peak: fitted_mode(peak, spectrum) for peak in peaks}
    doubts = doubts_after_fitting(fitted, clarity, spectrum.lines)
    if spectrum.clipped_blow:
        doubts |= {p: Doubt.CLIPPING for p in peaks if p.loads < FEW_LOADS}
    weak = [WeakMode(**vars(fitted[peak]), reason=doubt) for peak, doubt in doubts.items()]
    for candidate, beam in selection.unfitted.items():
        mode = rough_mode(candidate, beam, spectrum)
        if mode.significance > LEAST_CONTRAST and min(beam.contrasts(candidate)) > LEAST_SIGNIFICANCE:
            weak.append(WeakMode(**vars(mode), reason=unpromising[candidate]))
        else:
            rejections.append((candidate, Reason.NO_PEAK))
    return [mode for peak, mode in fitted.items() if peak not in doubts], weak, rejections


def _in_lines(span_hz: Span, spectrum: Spectrum) -> Span:
    lowest_hz, highest_hz = spectrum.reach_hz
    low_hz, high_hz = max(span_hz[0] / BEYOND_BAND, lowest_hz), min(span_hz[1] * BEYOND_BAND, highest_hz)
    return low_hz / spectrum.spacing_hz, high_hz / spectrum.spacing_hz


def _within(span_hz: Span, entries: Sequence[Entry]) -> tuple[Entry, ...]:
    inside = (entry for entry in entries if span_hz[0] <= entry.frequency_hz <= span_hz[1])
    return tuple(sorted(inside, key=lambda entry: entry.frequency_hz))


def _on_peak(entry: Mode | Rejection, mode: Mode) -> bool:
    return abs(entry.frequency_hz / mode.frequency_hz - 1) < mode.damping_ratio + entry.damping_ratio

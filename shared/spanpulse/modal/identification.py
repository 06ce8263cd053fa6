"""The analysis of a record: each of its runs alone, with or without its transients."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from spanpulse.errors import InputError
from spanpulse.modal.analysis import Analysis, Span
from spanpulse.modal.pipeline import analyse
from spanpulse.modal.results import Identification, Run
from spanpulse.modal.spectra.runs import separate_runs
from spanpulse.modal.spectra.spectrum import Spectrum, spectrum_of
from spanpulse.record import Record
from spanpulse.threads import one_thread

MOST_CHANNELS = 1024
CLEARER = 2  # times the evidence for modes


def identify(record: Record | Sequence[Record], band_hz: Span | None = None) -> Identification:
    """The modes in a record of vibration, at all frequencies that it resolves or within ``band_hz``.

    Several records, and the parts of one that long gaps divide, are separate runs.

    Raises:
        InputError: if the record is too short, has no usable channel, or does not reach the band.
    """
    records = [record] if isinstance(record, Record) else record
    parts = [part for each in records for part in separate_runs(each)]
    if not parts:
        raise InputError("There is no record to analyse.")
    if len(parts) == 1:
        return identify_run(parts[0], band_hz)
    runs = [_run(f"Run {number}", part, band_hz) for number, part in enumerate(parts, start=1)]
    return replace(runs[0].found, runs=tuple(runs))


def _run(name: str, record: Record, band_hz: Span | None) -> Run:
    try:
        return Run(name, record, identify_run(record, band_hz))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


@one_thread()
def identify_run(record: Record, band_hz: Span | None = None, focus_hz: Span | None = None) -> Identification:
    """The modes of a record taken as one run. With ``focus_hz``, only that part of the band is searched."""
    if len(record.channels) > MOST_CHANNELS:
        raise InputError(
            f"The record has {len(record.channels):,} channels, and the limit is {MOST_CHANNELS:,}. "
            "Samples must be time × channel."
        )
    spectrum = spectrum_of(record)
    analysis, flattened = _analysed(spectrum, band_hz, focus_hz), spectrum.flattened
    del spectrum  # it is as large as the record
    if flattened:  # only the modes tell loads from disturbances
        with suppress(InputError):  # the calm part may be too short for the band
            without = _analysed(spectrum_of(record, without_transients=True), band_hz, focus_hz)
            if without.evidence > CLEARER * analysis.evidence:
                analysis = without
    return analysis.combined()


def _analysed(spectrum: Spectrum, band_hz: Span | None, focus_hz: Span | None) -> Analysis:
    band_hz = _within(band_hz, spectrum.reach_hz) if band_hz else spectrum.reach_hz
    overlaps = focus_hz and focus_hz[0] < band_hz[1] and focus_hz[1] > band_hz[0]
    return analyse(spectrum, band_hz, _within(focus_hz, band_hz) if focus_hz and overlaps else band_hz)


def _within(band_hz: Span, reach_hz: Span) -> Span:
    low, high = band_hz
    if not 0 <= low < high:
        raise InputError(
            f"A band runs from a low frequency to a higher one, not from {low:g} to {high:g} Hz."
        )
    if high <= reach_hz[0]:
        raise InputError(
            f"The record is too short for modes below {high:g} Hz: it shows none below {reach_hz[0]:.3g} Hz."
        )
    if low >= reach_hz[1]:
        raise InputError(
            f"The rate is too low for modes above {low:g} Hz: it shows none above {reach_hz[1]:.3g} Hz."
        )
    return float(max(low, reach_hz[0])), float(min(high, reach_hz[1]))

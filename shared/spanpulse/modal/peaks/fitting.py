"""Fitting candidates, each on its own beam and beside the neighbours that show in it."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.modal.candidate import Candidate, Relations
from spanpulse.modal.peaks import whittle
from spanpulse.modal.peaks.beams import BINS, NARROW, WIDE, Beam, beam_of
from spanpulse.modal.peaks.peak import BEYOND_DOUBT, LEAST_SIGNIFICANCE, NOTABLE_MISFIT, TILT_PRIOR, Peak
from spanpulse.modal.spectra import bursts
from spanpulse.modal.spectra.spectrum import Lines

NARROWEST = 0.02  # lines
MISFIT_BY_CHANCE = 0.3
LEAST_SHARE = 0.1  # of a beam's power at a neighbour's frequency
CLEAR = 50  # times what lies under the peak: any ripple fits well over a narrow reach
MOST_GAIN = 2  # in significance from weighting: a peak must show in the plain spectrum too

_ENOUGH_LINES = 8192
_BATCH = 128  # fits at once, to bound the memory
# Each parameter's prior mean and deviation, its lowest and highest values, and its longest step.
_TILT = (*TILT_PRIOR, -np.inf, np.inf, 5)
_SKEW = (0, 1e-6, -1, 1, 0.2)  # held at 0 until the fit sees evidence for it
_GRADIENT = (0, 2, -np.inf, np.inf, 2)
_CURVATURE = (0, 1, -1, np.inf, 2)  # the background may not mimic a peak

Company = tuple[Candidate, ...]


class PeakFitter:
    """Fits candidates in the company of others, and repeats no work while the company stays the same."""

    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self._beams: dict[tuple[Candidate, Company, int], Beam] = {}
        self._peaks: dict[tuple[Beam, Company], Peak] = {}
        self._showing: dict[Beam, list[Candidate]] = {}
        self._tried: set[Candidate] = set()
        self._narrow: set[Candidate] = set()
        self.admit([], [])

    def admit(self, candidates: Sequence[Candidate], background: Sequence[Candidate]) -> None:
        """Name all that will be fitted, and the ``background`` ones that are only ever neighbours."""
        self._everyone, self._background = [*candidates, *background], set(background)
        self._rows = {candidate: row for row, candidate in enumerate(self._everyone)}
        self._relations = Relations(self._everyone)
        self._heights = np.array([self.beam(c).power_near(c.frequency) for c in self._everyone])

    def beam(self, candidate: Candidate, twins: Company = (), reach: int = WIDE) -> Beam:
        if (candidate, twins, reach) not in self._beams:
            self._beams[candidate, twins, reach] = beam_of(candidate, twins, self.lines, reach)
        return self._beams[candidate, twins, reach]

    def best_fit(self, others: Mapping[Candidate, Sequence[Candidate]]) -> dict[Candidate, Peak]:
        """The fits over a wide reach, or over a narrow one where the model holds only near the peak."""
        peaks = self._fit(others, narrow=self._narrow)
        poor = {c: others[c] for c, peak in peaks.items() if c not in self._tried and _may_fit_narrowly(peak)}
        self._tried |= set(poor)
        for c, narrow in self._fit(poor, narrow=poor).items():
            better = narrow.misfit < peaks[c].misfit / NOTABLE_MISFIT
            if better and narrow.signal_to_noise > CLEAR and not narrow.strayed:
                peaks[c] = narrow
                self._narrow.add(c)
        return peaks

    def _fit(
        self, others: Mapping[Candidate, Sequence[Candidate]], narrow: Container[Candidate]
    ) -> dict[Candidate, Peak]:
        """Fit each candidate beside those of its ``others`` that matter to it."""
        settings = {c: self._setting(c, set(others[c]), NARROW if c in narrow else WIDE) for c in others}
        unfitted = {c: setting for c, setting in settings.items() if setting not in self._peaks}
        for candidate, fits, row in _fitted(unfitted):
            self._peaks[settings[candidate]] = _peak(candidate, *settings[candidate], fits, row)
        return {c: self._peaks[settings[c]] for c in others}

    def deviances(self, others: Mapping[Candidate, Sequence[Candidate]]) -> dict[Candidate, float]:
        """Only what each candidate adds to the likelihood, beside its ``others``."""
        settings = {c: self._setting(c, set(others[c]), WIDE) for c in others}
        return {candidate: fits.deviance[row] for candidate, fits, row in _fitted(settings, may_skew=False)}

    def _setting(self, candidate: Candidate, others: set[Candidate], reach: int) -> tuple[Beam, Company]:
        """The beam that blocks the candidate's twins, and the neighbours that show most in it."""
        row = self._rows[candidate]
        twins = (self._everyone[n] for n in np.flatnonzero(self._relations.twins[row]))
        beam = self.beam(candidate, tuple(twin for twin in twins if twin in others), reach)
        if beam not in self._showing:
            self._showing[beam] = self._showing_in(beam, row)
        present = [other for other in self._showing[beam] if other in others or other in self._background]
        return beam, tuple(present[: whittle.PEAKS - 1])

    def _showing_in(self, beam: Beam, row: int) -> list[Candidate]:
        """The candidates that have a share in a beam's power, those that matter most first."""
        relations, distances = self._relations, self._relations.distance[row]
        nearest = np.minimum(np.maximum(relations.frequencies, beam.edges[0]), beam.edges[-1])
        outside = np.abs(relations.frequencies - nearest) / (relations.half_widths + 1)
        leaks = self._heights * np.abs(relations.shapes @ beam.weights) ** 2 / (1 + outside**2)
        merits = {}
        for n in np.flatnonzero(outside < 4).tolist():
            other, share = self._everyone[n], min(leaks[n] / beam.power_near(nearest[n]), 1)
            untested_on_top = other in self._background and distances[n] < 1  # it could take the peak itself
            if share > LEAST_SHARE and not untested_on_top:
                merits[other] = share / (3 + distances[n])
        return sorted(merits, key=lambda other: -merits[other])


def _may_fit_narrowly(peak: Peak) -> bool:
    return peak.misfit > NOTABLE_MISFIT and peak.start.stability == 1 and peak.signal_to_noise > CLEAR / 5


def _fitted(
    settings: Mapping[Candidate, tuple[Beam, Company]], may_skew: bool = True
) -> Iterator[tuple[Candidate, whittle.Fits, int]]:
    """Each candidate with the fits of its batch, and its row among them."""
    candidates = list(settings)
    for start in range(0, len(candidates), _BATCH):
        batch = candidates[start : start + _BATCH]
        rows = [_problem(candidate, *settings[candidate]) for candidate in batch]
        fits = whittle.fit(whittle.Periodograms(*map(np.array, zip(*rows, strict=True))), may_skew=may_skew)
        yield from ((candidate, fits, row) for row, candidate in enumerate(batch))


def _problem(candidate: Candidate, beam: Beam, neighbours: Company) -> tuple[np.ndarray, ...]:
    """One row of ``whittle.Periodograms``, padded with empty bins and absent peaks."""
    bins = len(beam.power)
    edges, counts, power = np.full(BINS + 1, beam.edges[-1] - 0.5), np.zeros(BINS), np.ones(BINS)
    edges[: bins + 1], counts[:bins], power[:bins] = beam.edges - 0.5, beam.counts, beam.power
    floor = float(np.sort(beam.power)[bins // 5])
    peaks = [_peak_parameters(peak, candidate, beam, floor) for peak in (candidate, *neighbours)]
    present = np.arange(whittle.PEAKS) < len(peaks)
    centres, widths, areas = zip(*peaks, *peaks[:1] * (whittle.PEAKS - len(peaks)), strict=True)
    level = (math.log(floor), 10, -np.inf, np.inf, 2)
    parameters = np.array([*centres, *widths, *areas, _TILT, _SKEW, level, _GRADIENT, _CURVATURE])
    return np.log(edges / candidate.frequency), counts, power, present, *parameters.T


def _peak_parameters(
    peak: Candidate, studied: Candidate, beam: Beam, floor: float
) -> list[tuple[float, ...]]:
    """Centre, log width and log area. A neighbour may take over a peak like its own, but no other."""
    line = 1 / studied.frequency
    centre, width = math.log(peak.frequency * line), peak.damping_ratio
    reach = width + line
    if peak is studied:
        freedom, farthest, narrowest, widest = 3, 4 * reach, 0.0, 1.0
    else:
        freedom, farthest, narrowest, widest = 1, 1.2 * reach, width / 2.5 - line, 2.5 * reach
    area = reach * max(beam.power_near(peak.frequency) - floor, 0.3 * floor)
    return [
        (centre, freedom * reach, centre - farthest, centre + farthest, reach),
        (math.log(width), freedom, math.log(max(narrowest, NARROWEST * line)), math.log(widest), 1),
        (math.log(area), 10, -np.inf, np.inf, 2),
    ]


def _peak(start: Candidate, beam: Beam, neighbours: Company, fits: whittle.Fits, row: int) -> Peak:
    bins, covariance = len(beam.power), fits.covariances[row]
    parameters = fits.parameters[row]
    centre, width, tilt = whittle.CENTRE.start, whittle.LOG_WIDTH.start, whittle.TILT
    frequency = start.frequency * math.exp(parameters[centre])
    half_width = frequency * math.exp(parameters[width])
    total = fits.total[row, :bins]
    burstiness = _burstiness(beam, total, frequency, half_width)
    dispersion = max(burstiness, fits.misfit[row] - MISFIT_BY_CHANCE)
    peak = Peak(
        start=start,
        company=beam.twins + neighbours,
        candidate=replace(start, frequency=frequency, half_width=half_width),
        beam=beam,
        own_centre=frequency,
        own=fits.peaks[row, 0, :bins],
        others=fits.peaks[row, 1:, :bins].sum(axis=0),
        total=total,
        frequency_std=frequency * math.sqrt(covariance[centre, centre] * dispersion),
        log_damping_std=math.sqrt(covariance[width, width] * dispersion),
        tilt=parameters[tilt],
        tilt_variance=covariance[tilt, tilt],
        shift_per_tilt=float(frequency * covariance[centre, tilt] / covariance[tilt, tilt]),
        deviance=fits.deviance[row],
        significance=math.sqrt(fits.deviance[row] / dispersion),
        burstiness=burstiness,
        misfit=dispersion / burstiness,
    )
    return _with_weighted_evidence(peak, fits.total_without[row, :bins])


def _with_weighted_evidence(peak: Peak, without: Floats) -> Peak:
    in_doubt = peak.deviance > LEAST_SIGNIFICANCE**2 and peak.significance < BEYOND_DOUBT
    if in_doubt and peak.rings_down():  # its spectrum has no scatter
        return replace(peak, significance=math.sqrt(peak.deviance / peak.misfit))
    if not (in_doubt and peak.bursty and peak.fits_well):
        return peak
    deviance = bursts.weighted_deviance(peak.beam.signal, *map(peak.beam.by_line, (peak.total, without)))
    return replace(peak, significance=min(math.sqrt(deviance / peak.misfit), MOST_GAIN * peak.significance))


def _burstiness(beam: Beam, total: Floats, frequency: float, half_width: float) -> float:
    start = max(min(round(frequency) - _ENOUGH_LINES // 2, beam.edges[-1] - _ENOUGH_LINES), beam.edges[0])
    edges = np.minimum(np.maximum(beam.edges, start), start + _ENOUGH_LINES)
    whitening = np.repeat((total**-0.5).astype(np.float32), edges[1:] - edges[:-1])
    return max(bursts.burstiness(beam.signal_in(edges[0], edges[-1]) * whitening, half_width), 1)

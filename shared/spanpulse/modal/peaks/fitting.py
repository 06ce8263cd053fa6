"""Fitting candidates, each on its modal response and beside the neighbours that show in it."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.modal.candidate import Candidate, PairwiseComparison
from spanpulse.modal.peaks import whittle
from spanpulse.modal.peaks.modal_filter import BINS, NARROW, WIDE, ModalResponse, modal_response
from spanpulse.modal.peaks.peak import HIGH_SIGNIFICANCE, LEAST_SIGNIFICANCE, NOTABLE_MISFIT, TILT_PRIOR, Peak
from spanpulse.modal.spectra import bursts
from spanpulse.modal.spectra.lines import Lines

NARROWEST = 0.02  # lines
MISFIT_BY_CHANCE = 0.3
LEAST_SHARE = 0.1  # of a response's power at a neighbour's frequency
CLEAR = 50  # times what lies under the peak: any ripple fits well over a narrow reach
MOST_GAIN = 2  # in significance from weighting: a peak must show in the plain spectrum too

_ENOUGH_LINES = 8192
_BATCH = 128  # fits at once, to bound the memory
# Each parameter's prior mean and deviation, its lowest and highest values, and its longest step.
_TILT = (*TILT_PRIOR, -np.inf, np.inf, 5)
_SKEW = (0, 1e-6, -1, 1, 0.2)  # held at 0 until the fit sees evidence for it
_GRADIENT = (0, 2, -np.inf, np.inf, 2)
_CURVATURE = (0, 1, -1, np.inf, 2)  # the background may not mimic a peak

Neighbours = tuple[Candidate, ...]


class PeakFitter:
    """Fits candidates beside their neighbours, and repeats no work while those stay the same."""

    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self._responses: dict[tuple[Candidate, Neighbours, int], ModalResponse] = {}
        self._peaks: dict[tuple[ModalResponse, Neighbours], Peak] = {}
        self._showing: dict[ModalResponse, list[Candidate]] = {}
        self._tried: set[Candidate] = set()
        self._narrow: set[Candidate] = set()
        self.admit([], [])

    def admit(self, candidates: Sequence[Candidate], background: Sequence[Candidate]) -> None:
        """Name all that will be fitted, and the ``background`` ones that are only ever neighbours."""
        self._candidates, self._background = [*candidates, *background], set(background)
        self._rows = {candidate: row for row, candidate in enumerate(self._candidates)}
        self._pairs = PairwiseComparison(self._candidates)
        self._heights = np.array([self.response(c).power_near(c.frequency) for c in self._candidates])

    def response(
        self, candidate: Candidate, close_modes: Neighbours = (), reach: int = WIDE
    ) -> ModalResponse:
        if (candidate, close_modes, reach) not in self._responses:
            self._responses[candidate, close_modes, reach] = modal_response(
                candidate, close_modes, self.lines, reach
            )
        return self._responses[candidate, close_modes, reach]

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

    def _setting(
        self, candidate: Candidate, others: set[Candidate], reach: int
    ) -> tuple[ModalResponse, Neighbours]:
        """The response in which close modes are blocked, and the neighbours that show most in it."""
        row = self._rows[candidate]
        close_modes = (self._candidates[n] for n in np.flatnonzero(self._pairs.close_modes[row]))
        response = self.response(
            candidate, tuple(close_mode for close_mode in close_modes if close_mode in others), reach
        )
        if response not in self._showing:
            self._showing[response] = self._showing_in(response, row)
        present = [other for other in self._showing[response] if other in others or other in self._background]
        return response, tuple(present[: whittle.PEAKS - 1])

    def _showing_in(self, response: ModalResponse, row: int) -> list[Candidate]:
        """The candidates that have a share in a response's power, those that matter most first."""
        pairs, distances = self._pairs, self._pairs.distance[row]
        nearest = np.minimum(np.maximum(pairs.frequencies, response.edges[0]), response.edges[-1])
        outside = np.abs(pairs.frequencies - nearest) / (pairs.half_widths + 1)
        leaks = self._heights * np.abs(pairs.shapes @ response.weights) ** 2 / (1 + outside**2)
        scores = {}
        for n in np.flatnonzero(outside < 4).tolist():
            other, share = self._candidates[n], min(leaks[n] / response.power_near(nearest[n]), 1)
            untested_on_top = other in self._background and distances[n] < 1  # it could take the peak itself
            if share > LEAST_SHARE and not untested_on_top:
                scores[other] = share / (3 + distances[n])
        return sorted(scores, key=lambda other: -scores[other])


def _may_fit_narrowly(peak: Peak) -> bool:
    return peak.misfit > NOTABLE_MISFIT and peak.start.stability == 1 and peak.signal_to_noise > CLEAR / 5


def _fitted(
    settings: Mapping[Candidate, tuple[ModalResponse, Neighbours]], may_skew: bool = True
) -> Iterator[tuple[Candidate, whittle.Fits, int]]:
    """Each candidate with the fits of its batch, and its row among them."""
    candidates = list(settings)
    for start in range(0, len(candidates), _BATCH):
        batch = candidates[start : start + _BATCH]
        rows = [_problem(candidate, *settings[candidate]) for candidate in batch]
        fits = whittle.fit(whittle.Periodograms(*map(np.array, zip(*rows, strict=True))), may_skew=may_skew)
        yield from ((candidate, fits, row) for row, candidate in enumerate(batch))


def _problem(candidate: Candidate, response: ModalResponse, neighbours: Neighbours) -> tuple[np.ndarray, ...]:
    """One row of ``whittle.Periodograms``, padded with empty bins and absent peaks."""
    bins = len(response.power)
    edges, counts, power = np.full(BINS + 1, response.edges[-1] - 0.5), np.zeros(BINS), np.ones(BINS)
    edges[: bins + 1], counts[:bins], power[:bins] = response.edges - 0.5, response.counts, response.power
    floor = float(np.sort(response.power)[bins // 5])
    peaks = [_peak_parameters(peak, candidate, response, floor) for peak in (candidate, *neighbours)]
    present = np.arange(whittle.PEAKS) < len(peaks)
    centres, widths, areas = zip(*peaks, *peaks[:1] * (whittle.PEAKS - len(peaks)), strict=True)
    level = (math.log(floor), 10, -np.inf, np.inf, 2)
    parameters = np.array([*centres, *widths, *areas, _TILT, _SKEW, level, _GRADIENT, _CURVATURE])
    return np.log(edges / candidate.frequency), counts, power, present, *parameters.T


def _peak_parameters(
    peak: Candidate, studied: Candidate, response: ModalResponse, floor: float
) -> list[tuple[float, ...]]:
    """Centre, log width and log area. A neighbour may take over a peak like its own, but no other."""
    line = 1 / studied.frequency
    centre, width = math.log(peak.frequency * line), peak.damping_ratio
    reach = width + line
    if peak is studied:
        freedom, farthest, narrowest, widest = 3, 4 * reach, 0.0, 1.0
    else:
        freedom, farthest, narrowest, widest = 1, 1.2 * reach, width / 2.5 - line, 2.5 * reach
    area = reach * max(response.power_near(peak.frequency) - floor, 0.3 * floor)
    return [
        (centre, freedom * reach, centre - farthest, centre + farthest, reach),
        (math.log(width), freedom, math.log(max(narrowest, NARROWEST * line)), math.log(widest), 1),
        (math.log(area), 10, -np.inf, np.inf, 2),
    ]


def _peak(
    start: Candidate, response: ModalResponse, neighbours: Neighbours, fits: whittle.Fits, row: int
) -> Peak:
    bins, covariance = len(response.power), fits.covariances[row]
    parameters = fits.parameters[row]
    centre, width, tilt = whittle.CENTRE.start, whittle.LOG_WIDTH.start, whittle.TILT
    frequency = start.frequency * math.exp(parameters[centre])
    half_width = frequency * math.exp(parameters[width])
    total = fits.total[row, :bins]
    burstiness = _burstiness(response, total, frequency, half_width)
    dispersion = max(burstiness, fits.misfit[row] - MISFIT_BY_CHANCE)
    peak = Peak(
        start=start,
        neighbours=response.close_modes + neighbours,
        candidate=replace(start, frequency=frequency, half_width=half_width),
        response=response,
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
    is_marginal = peak.deviance > LEAST_SIGNIFICANCE**2 and peak.significance < HIGH_SIGNIFICANCE
    if is_marginal and peak.rings_down():  # its spectrum has no scatter
        return replace(peak, significance=math.sqrt(peak.deviance / peak.misfit))
    if not (is_marginal and peak.bursty and peak.fits_well):
        return peak
    deviance = bursts.weighted_deviance(
        peak.response.signal, *map(peak.response.by_line, (peak.total, without))
    )
    return replace(peak, significance=min(math.sqrt(deviance / peak.misfit), MOST_GAIN * peak.significance))


def _burstiness(response: ModalResponse, total: Floats, frequency: float, half_width: float) -> float:
    start = max(
        min(round(frequency) - _ENOUGH_LINES // 2, response.edges[-1] - _ENOUGH_LINES), response.edges[0]
    )
    edges = np.minimum(np.maximum(response.edges, start), start + _ENOUGH_LINES)
    whitening = np.repeat((total**-0.5).astype(np.float32), edges[1:] - edges[:-1])
    return max(bursts.burstiness(response.signal_in(edges[0], edges[-1]) * whitening, half_width), 1)

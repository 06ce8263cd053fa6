"""Running the verdict's filter over the baseline."""

from collections.abc import Iterator

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import Bundle
from spanpulse.bundle.limits import LEVEL, WANDERS, Limits, UsualDetectable
from spanpulse.errors import InputError
from spanpulse.running import median, missing
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.table import Table
from spanpulse.times import YEAR_S, Period
from spanpulse.verdict.detection import Detector, Importance, Regressors, Rows, Sensitivity
from spanpulse.verdict.tuning import DRIFT_CHANGES, RAIN, RAIN_S
from spanpulse_models.limits.channels import without_faults
from spanpulse_models.limits.reference import ReferenceLevels, after_steps

_WEATHER_WANDER = WANDERS.start + 1  # the one that fades in two days


def with_estimate(
    bundle: Bundle, history: Table, time_s: Floats, alarms: AlarmSettings, reference: Period | None
) -> Limits:
    """The bundle's limits, with the filter's estimate after the history's rows at these times."""
    limits = limits_of(bundle)
    table = history.during(Period(limits.start_s - bundle.lookback_s, limits.end_s))
    if not (trained := np.isin(table.time_s, time_s)).all():
        table = table.with_numbers(
            {name: np.where(trained, table.column(name), np.nan) for name in limits.targets}
        )
    detector = Detector(limits, alarms.false_alarms_per_decade)
    detector.state = detector.prior_state(limits.start_s)
    run, levels = _FilterRun(bundle, detector), ReferenceLevels(limits, reference or Period(limits.start_s))
    for rows in _segments(bundle, table, limits.start_s):
        run.add(rows)
        levels.add(rows)
    run.leave_rain_to_wander()
    state = detector.state
    streams = [
        stream.model_copy(
            update={
                "mean": tuple(mean.tolist()),
                "covariance": tuple(map(tuple, covariance.tolist())),
                "noise_scales": tuple(scales.tolist()),
            }
        )
        for stream, mean, covariance, scales in zip(
            limits.streams, state.estimate.mean, state.estimate.covariance, state.scales.T, strict=True
        )
    ]
    targets = {
        name: one.model_copy(update={"passed": float(size)})
        for (name, one), size in zip(limits.targets.items(), run.passed, strict=True)
    }
    detectable = {
        name: UsualDetectable(day=day, month=month)
        for name, (day, month) in zip(limits.targets, run.usual_steps().T, strict=True)
    }
    limits = limits.model_copy(
        update={"streams": tuple(streams), "detectable": detectable, "targets": targets}
    )
    limits = levels.placed_in(limits)
    return limits if reference else after_steps(limits)


def anchored(bundle: Bundle, table: Table, reference: Period) -> Bundle:
    """The bundle, with drift counted from the table's rows in an approved period.

    A model retrained on later rows has learnt part of any slow decline. That shows on the old rows.
    """
    manifest, limits = bundle.manifest, limits_of(bundle)
    table = table.during(Period(reference.start_s - bundle.lookback_s, reference.end_s))
    levels = ReferenceLevels(limits, reference)
    for rows in _segments(
        bundle, without_faults(table, manifest.targets, manifest.drivers), reference.start_s
    ):
        levels.add(rows)
    return bundle.revised(limits=levels.placed_in(limits))


def detectable_steps(bundle: Bundle, table: Table, period: Period) -> Floats:
    """2 × targets: the usual detectable steps in these rows, as if they followed the baseline."""
    limits = limits_of(bundle)
    detector = Detector(limits, AlarmSettings().false_alarms_per_decade)
    table = table.during(Period(period.start_s - bundle.lookback_s, period.end_s))
    detector.state.time_s = period.start_s
    run = _FilterRun(bundle, detector)
    for rows in _segments(bundle, table, period.start_s):
        run.add(rows)
    return run.usual_steps()


def drift_limits(bundle: Bundle, alarms: AlarmSettings) -> Floats:
    """By target: the total at which a drift is an incident."""
    return _importance(bundle, alarms).drift_limits


def limits_of(bundle: Bundle) -> Limits:
    if bundle.manifest.limits is None:
        raise InputError(f"Bundle {bundle.manifest.version} has no alarm limits; train it again.")
    return bundle.manifest.limits


class _FilterRun:
    """The filter over healthy rows, in which each certain change is absorbed and none is reported.

    ``passed`` is, by target, the largest such change that was too small to be an incident.
    """

    def __init__(self, bundle: Bundle, detector: Detector) -> None:
        self._detector, self._sensitivity = detector, Sensitivity(detector.limits, detector.bank)
        self._least = _importance(bundle, AlarmSettings()).least
        self._too_large = DRIFT_CHANGES * detector.limits.by_target("least_change")
        self._steps = [missing(1, 2, len(self._least))]
        self.passed = np.zeros(len(self._least))
        self._late_changes = np.zeros(len(detector.limits.streams))

    def add(self, rows: Rows) -> None:
        detector, present = self._detector, np.isfinite(rows.residuals)
        if not (filled := present.any(axis=0)).all():
            rows, present = rows.part(np.flatnonzero(filled)), present[:, filled]
        (variances, noise), start = np.zeros((2, *present.shape)), 0
        while start < len(rows.time_s):
            scan = detector.scan(rows.part(slice(start, start + detector.rows_left_in_cycle())))
            crossed = np.flatnonzero(scan.squared_scores.max(axis=0).max(axis=1) >= 1)
            count = int(crossed[0]) + 1 if len(crossed) else len(scan.time_s)
            detector.advance(scan, count)
            done = slice(start, start := start + count)
            variances[:, done], noise[:, done] = scan.filtered.variances[:, :count], scan.noise[:, :count]
            if len(crossed):
                self._absorb(scan.squared_scores[:, count - 1] >= 1)
            if not detector.rows_left_in_cycle():
                detector.end_cycle()
        self._steps.append(self._sensitivity.steps(np.where(present, variances, np.nan), noise, self._least))

    def usual_steps(self) -> Floats:
        """2 × targets: the median of the rows' detectable steps."""
        by_target = ([steps[..., target] for steps in self._steps] for target in range(len(self._least)))
        return np.transpose([median(np.concatenate(parts).T) for parts in by_target])

    def leave_rain_to_wander(self) -> None:
        """A frequency's small change in the baseline's last days may be rain, and so is expected to fade.

        Its level hardly moves. If the change stayed in it, the drying would be a change that never goes.
        """
        estimate, late = self._detector.state.estimate, self._late_changes
        is_small = np.abs(late) < RAIN * self._detector.limits.by_stream("frequency")
        levels = estimate.mean[:, LEVEL]
        is_no_return = np.abs(levels - late) < np.abs(levels)
        rain = late * (is_small & is_no_return)
        estimate.mean[:, LEVEL] -= rain
        estimate.mean[:, _WEATHER_WANDER] += rain
        estimate.covariance[:, _WEATHER_WANDER, _WEATHER_WANDER] += rain**2

    def _absorb(self, certain: Mask) -> None:
        detector = self._detector
        before = detector.state.estimate.mean[:, LEVEL].copy()
        ages_s = np.zeros(len(before))
        for stream in np.flatnonzero(certain.any(axis=1)):
            ages_s[stream] = YEAR_S * detector.absorb_crosstalk(int(stream), certain[stream])
        changes = detector.state.estimate.mean[:, LEVEL] - before
        self._late_changes += changes * (detector.state.time_s - ages_s > detector.limits.end_s - RAIN_S)
        sizes = np.abs(changes).reshape(detector.shape)
        self.passed = np.maximum(self.passed, (sizes * (sizes < self._too_large)).max(axis=0))


def _importance(bundle: Bundle, alarms: AlarmSettings) -> Importance:
    importance = Importance(limits_of(bundle), alarms)
    importance.update_least_changes(bundle.manifest.descriptions)
    return importance


def _segments(bundle: Bundle, table: Table, start_s: float) -> Iterator[Rows]:
    """The rows from ``start_s``, a few at a time."""
    limits = limits_of(bundle)
    regressors = Regressors(bundle.manifest, limits)
    state, size = regressors.start(), regressors.rows_at_once
    for start in range(int(np.searchsorted(table.time_s, start_s)), len(table), size):
        part, past = table.rows(slice(start, start + size)), table.rows(slice(start))
        rows, state = regressors.rows(state, part, past, bundle.predict(part, past))
        yield rows

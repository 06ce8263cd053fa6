"""Running the verdict's filter over the baseline, and placing the approved reference."""

from collections.abc import Iterator

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import Bundle, priors
from spanpulse.bundle.limits import LEVEL, QUICK_ERROR, SENSITIVITIES, SLOPE, Limits, UsualDetectable, gather
from spanpulse.errors import InputError
from spanpulse.running import median
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.table import Table
from spanpulse.times import YEAR_S, Period
from spanpulse.verdict.detection import Detector, Importance, Regressors, Rows, Sensitivity
from spanpulse.verdict.tuning import DRIFT_CHANGES
from spanpulse_models.limits.channels import without_faults
from spanpulse_models.limits.noise import winsorised

_CELLS_AT_ONCE = 30_000


def learnt(
    bundle: Bundle, history: Table, time_s: Floats, alarms: AlarmSettings, reference: Period | None
) -> Limits:
    """The bundle's limits, with the estimate after the history's rows at these times."""
    limits = limits_of(bundle)
    table = history.during(Period(limits.start_s - bundle.lookback_s, limits.end_s))
    trained = np.isin(table.time_s, time_s)
    table = table.with_numbers(
        {name: np.where(trained, table.column(name), np.nan) for name in limits.targets}
    )
    detector = Detector(limits, alarms.false_alarms_per_decade)
    detector.state = detector.prior_state(limits.start_s)
    passes = [filtered(detector, rows) for rows in _segments(bundle, table, limits.start_s)]
    variances, noise, steps = (np.concatenate(parts, axis=1) for parts in zip(*passes, strict=True))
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
    sizes = np.abs(steps).reshape(*detector.shape, -1)
    small = sizes < DRIFT_CHANGES * limits.by_target("least_change")[:, None]
    passed = (sizes * small).max(axis=(0, 2))
    targets = {
        name: one.model_copy(update={"passed": float(size)})
        for (name, one), size in zip(limits.targets.items(), passed, strict=True)
    }
    usual = _usual_steps(bundle, detector, variances, noise)
    detectable = {
        name: UsualDetectable(day=day, month=month)
        for name, (day, month) in zip(limits.targets, usual.T, strict=True)
    }
    limits = limits.model_copy(
        update={"streams": tuple(streams), "detectable": detectable, "targets": targets}
    )
    limits = _with_reference(bundle.revised(limits=limits), table, reference or Period(limits.start_s))
    return limits if reference else _after_steps(limits)


def anchored(bundle: Bundle, table: Table, reference: Period) -> Bundle:
    """The bundle, with drift counted from the table's rows in an approved period.

    A model retrained on later rows has learnt part of any slow decline. That shows on the old rows.
    """
    manifest = bundle.manifest
    table = table.during(Period(reference.start_s - bundle.lookback_s, reference.end_s))
    return bundle.revised(
        limits=_with_reference(bundle, without_faults(table, manifest.targets, manifest.drivers), reference)
    )


def detectable_steps(bundle: Bundle, table: Table, period: Period) -> Floats:
    """2 × targets: the usual detectable steps in these rows, as if they followed the baseline."""
    limits = limits_of(bundle)
    detector = Detector(limits, AlarmSettings().false_alarms_per_decade)
    table = table.during(Period(period.start_s - bundle.lookback_s, period.end_s))
    detector.state.time_s = period.start_s
    passes = [filtered(detector, rows) for rows in _segments(bundle, table, period.start_s)]
    if not passes:
        return np.full((2, len(limits.targets)), np.nan)
    variances, noise, _ = (np.concatenate(parts, axis=1) for parts in zip(*passes, strict=True))
    return _usual_steps(bundle, detector, variances, noise)


def drift_limits(bundle: Bundle, alarms: AlarmSettings) -> Floats:
    """By target: the total at which a drift is an incident."""
    return _importance(bundle, alarms).drift_limits


def limits_of(bundle: Bundle) -> Limits:
    if bundle.manifest.limits is None:
        raise InputError(f"Bundle {bundle.manifest.version} has no alarm limits; train it again.")
    return bundle.manifest.limits


def filtered(detector: Detector, rows: Rows) -> tuple[Floats, Floats, Floats]:
    """Streams × rows: the innovations' variances, the noise in them, and the steps that were taken in."""
    variances, noise, steps = np.zeros((3, *rows.residuals.shape))
    filled, start = np.flatnonzero(np.isfinite(rows.residuals).any(axis=0)), 0
    while start < len(filled):
        scan = detector.scan(rows.part(filled[start : start + detector.rows_left_in_cycle()]))
        crossed = np.flatnonzero(scan.squared_scores.max(axis=(0, 2)) >= 1)
        count = int(crossed[0]) + 1 if len(crossed) else len(scan.time_s)
        detector.advance(scan, count)
        done = filled[start : (start := start + count)]
        variances[:, done], noise[:, done] = scan.filtered.variances[:, :count], scan.noise[:, :count]
        certain, before = (
            scan.squared_scores[:, count - 1] >= 1,
            detector.state.estimate.mean[:, LEVEL].copy(),
        )
        for stream in np.flatnonzero(certain.any(axis=1)):
            detector.absorb_crosstalk(int(stream), certain[stream])
        steps[:, done[-1]] = detector.state.estimate.mean[:, LEVEL] - before
        if not detector.rows_left_in_cycle():
            detector.end_cycle()
    return np.where(np.isfinite(rows.residuals), variances, np.nan), noise, steps


def _usual_steps(bundle: Bundle, detector: Detector, variances: Floats, noise: Floats) -> Floats:
    least = _importance(bundle, AlarmSettings()).least
    return median(
        Sensitivity(detector.limits, detector.bank).steps(variances, noise, least).transpose(1, 2, 0)
    )


def _importance(bundle: Bundle, alarms: AlarmSettings) -> Importance:
    importance = Importance(limits_of(bundle), alarms)
    importance.update_least_changes(bundle.manifest.descriptions)
    return importance


def _segments(bundle: Bundle, table: Table, start_s: float) -> Iterator[Rows]:
    """The rows from ``start_s``, a few at a time."""
    limits = limits_of(bundle)
    regressors, size = Regressors(bundle.manifest, limits), max(_CELLS_AT_ONCE // len(limits.streams), 1)
    state = regressors.start()
    for start in range(int(np.searchsorted(table.time_s, start_s)), len(table), size):
        part, past = table.rows(slice(start, start + size)), table.rows(slice(start))
        rows, state = regressors.rows(state, part, past, bundle.predict(part, past))
        yield rows


def _with_reference(bundle: Bundle, table: Table, reference: Period) -> Limits:
    """Each target's reference is its mean residual, less the weather that the filter has learnt."""
    limits, time_s = limits_of(bundle), table.time_s[table.time_s >= reference.start_s]
    inside = reference.contains(time_s)
    if not inside.any():
        raise InputError(f"The reference period {reference} has no rows.")
    sensitivities = Detector(limits, 1.0).state.estimate.mean[:, SENSITIVITIES]
    parts = [
        (
            rows.residuals - np.einsum("srk,sk->sr", rows.design[..., SENSITIVITIES], sensitivities),
            rows.design[..., QUICK_ERROR],
        )
        for rows in _segments(bundle, table, reference.start_s)
    ]
    residuals, errors = (np.concatenate(part, axis=1) for part in zip(*parts, strict=True))
    first_s, last_s = time_s[inside][[0, -1]].tolist()
    targets, approved_s = dict(limits.targets), (first_s, last_s)
    for stream, values, error in zip(limits.streams[: len(targets)], residuals, errors, strict=False):
        known = inside & np.isfinite(values)
        weights = 1 / (stream.white**2 + error[known] ** 2)
        level = np.average(winsorised(values[known]), weights=weights) if known.sum() > 2 else 0.0
        std = priors.mean_error(stream, np.array(limits.memories_s), last_s - first_s)
        targets[stream.target] = targets[stream.target].model_copy(
            update={"reference": float(level), "reference_std": std}
        )
    return limits.model_copy(
        update={"targets": targets, "reference_s": (first_s + last_s) / 2, "approved_s": approved_s}
    )


def _after_steps(limits: Limits) -> Limits:
    """A step within the baseline is healthy by definition, so drift counts from the level after it."""
    targets, years = dict(limits.targets), (limits.end_s - limits.reference_s) / YEAR_S
    for (name, target), mean in zip(limits.targets.items(), gather(limits.streams, "mean"), strict=False):
        if abs(mean[LEVEL] - target.reference) > target.least_change + abs(mean[SLOPE]) * years:
            targets[name] = target.model_copy(update={"reference": float(mean[LEVEL])})
    return limits.model_copy(update={"targets": targets, "approved_s": (limits.end_s, limits.end_s)})

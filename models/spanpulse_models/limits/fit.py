"""Fitting a bundle's limits: each stream's noise from held-out residuals, and then the filter's estimate."""

from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.bundle import ENVIRONMENT, Bundle, Manifest, ViewPredictions, priors
from spanpulse.bundle.limits import Limits, RegressorTerm, TargetLimits
from spanpulse.channels import LEAST_FREQUENCY_CHANGE
from spanpulse.features import Kind, features_at
from spanpulse.running import missing, streak
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, YEAR_S, Period
from spanpulse.verdict.detection import after_cold, frost_thermometers
from spanpulse.verdict.tuning import DRIFT_CHANGES
from spanpulse_models.limits import noise
from spanpulse_models.limits.channels import channel_limits
from spanpulse_models.limits.learning import with_estimate
from spanpulse_models.limits.shapes import shape_limits

_FALSE_RUN_S = 100 * YEAR_S
_NEVER = 1e-10
_RANGE = (0.025, 0.975)
_REGULAR_SHARE = 0.6
"""A mode is regular if this share of the rows with other modes have it."""
_VANISHED = (3, 10, 4 * HOUR_S)
"""It has vanished after this many times its longest absence, and at least these rows and this time."""
_CYCLES_TO_LEARN = 12
"""A feature's effect is known once the baseline is this many times its span."""


@dataclass(frozen=True)
class _StreamRows:
    """One stream's rows of the baseline, with the quick features."""

    time_s: Floats
    values: Floats
    expected: Floats
    quick: Floats


def fit_limits(
    bundle: Bundle,
    history: Table,
    baseline: Table,
    held_out: ViewPredictions,
    alarms: AlarmSettings,
    reference: Period | None = None,
) -> Limits:
    """``history`` has the rows before and between the baseline's too, for the drivers' running means.

    ``reference`` is the approved part of the baseline, from which drift adds up. Default: all.
    """
    limits = _prior_limits(bundle.manifest, history, baseline, held_out)
    return with_estimate(bundle.revised(limits=limits), history, baseline.time_s, alarms, reference)


def _prior_limits(manifest: Manifest, history: Table, baseline: Table, held_out: ViewPredictions) -> Limits:
    """All but what the filter estimates."""
    start_s, end_s = map(float, baseline.time_s[[0, -1]])
    icy = after_cold(missing(1), baseline.time_s, baseline.matrix(frost_thermometers(manifest)))[0]
    targets = _with_runs(_targets(manifest, baseline, held_out, icy), baseline, held_out, icy)
    step_s = float(np.median([one.step_s for one in targets.values()]))
    memories_s = priors.memories_s(step_s)
    terms, quick = _terms(manifest, history, baseline.time_s, step_s)
    measured = []
    for view in sorted(held_out.views, key=lambda view: view != ENVIRONMENT):
        for (name, target), expected in zip(targets.items(), held_out.views[view].expected.T, strict=True):
            rows = _unfrozen(baseline, name, target, expected, icy)
            series = _StreamRows(
                baseline.time_s[rows], baseline.column(name)[rows], expected[rows], quick[rows]
            )
            measured.append(_measured(series, view, name, target, memories_s))
    streams = priors.streams(measured, terms, memories_s, driven=bool(manifest.drivers))
    return Limits(
        start_s=start_s,
        end_s=end_s,
        reference_s=(start_s + end_s) / 2,
        approved_s=(end_s, end_s),
        step_s=manifest.step_s,
        memories_s=tuple(memories_s),
        channels=tuple(
            channel_limits(baseline, name, name in targets, manifest.channels.get(name))
            for name in (*manifest.targets, *manifest.drivers)
        ),
        targets=targets,
        terms=tuple(terms),
        streams=tuple(streams),
        shapes=shape_limits(baseline, manifest.targets),
    )


def _targets(
    manifest: Manifest, baseline: Table, held_out: ViewPredictions, icy: Mask
) -> dict[str, TargetLimits]:
    modes = [name for name in manifest.targets if manifest.descriptions[name].is_frequency]
    modes_found = np.isfinite(baseline.matrix(modes)).sum(axis=1)
    targets = {}
    for name, expected in zip(manifest.targets, held_out.main.expected.T, strict=True):
        targets[name] = target = _target(manifest, baseline, name, expected, icy)
        if target.frequency:
            rows = _vanished_rows(
                np.isfinite(baseline.column(name)), modes_found, len(modes), manifest.step_s
            )
            targets[name] = target.model_copy(update={"vanished_rows": rows})
    return targets


def _target(manifest: Manifest, baseline: Table, name: str, expected: Floats, icy: Mask) -> TargetLimits:
    channel, values = manifest.descriptions[name], baseline.column(name)
    known = np.isfinite(values)
    level, gaps_s = float(np.median(values[known])), np.diff(baseline.time_s[known])
    step_s = max(float(gaps_s[gaps_s <= 10 * np.median(gaps_s)].mean()), manifest.step_s)
    least = channel.default_least_change(level) or float(np.std(values[known]))
    ceiling = None
    if channel.may_be_frequency and level > 0:
        unfrozen = expected[~icy] if ENVIRONMENT in manifest.views else np.array([level])
        ceiling = np.quantile(unfrozen, _RANGE[1]) if len(unfrozen) else np.median(expected)
    is_frequency = channel.is_frequency and level > 0
    return TargetLimits(
        median=level,
        frequency=level if is_frequency else None,
        least_change=least,
        step_s=step_s,
        run=noise.FEWEST_RUN,
        ceiling=ceiling,
    )


def _with_runs(
    targets: dict[str, TargetLimits], baseline: Table, held_out: ViewPredictions, icy: Mask
) -> dict[str, TargetLimits]:
    """The modes come from one tracker, so their bursts are pooled. Errors in frost are no outliers.

    Another channel's small bursts have to outlast the sun anyway.
    """
    bursts = {}
    for (name, target), expected in zip(targets.items(), held_out.main.expected.T, strict=True):
        residuals = (baseline.column(name) - expected)[_unfrozen(baseline, name, target, expected, icy)]
        bursts[name] = noise.burst_lengths(
            residuals, target.least_change * (1 if target.frequency else DRIFT_CHANGES)
        )
    of_modes = np.concatenate(
        [np.empty(0, int), *(bursts[name] for name, one in targets.items() if one.frequency)]
    )
    baselines = _FALSE_RUN_S / max(float(np.ptp(baseline.time_s)), 1.0)
    mode_run = noise.outlier_run(of_modes, baselines, noise.FEWEST_RUN_OF_MODE)
    return {
        name: one.model_copy(
            update={
                "run": mode_run
                if one.frequency
                else noise.outlier_run(bursts[name], baselines, noise.FEWEST_RUN)
            }
        )
        for name, one in targets.items()
    }


def _unfrozen(baseline: Table, name: str, target: TargetLimits, expected: Floats, icy: Mask) -> Mask:
    """The rows with a value. Ice has an error of its own, so it is left out if enough rows remain."""
    values = baseline.column(name)
    rows = np.isfinite(values)
    if target.ceiling is None:
        return rows
    highest = np.fmax(noise.running_median(np.where(rows, values, expected)), expected)
    thawed = rows & ~(icy & (highest > target.ceiling + LEAST_FREQUENCY_CHANGE * target.median))
    return thawed if thawed.sum() > rows.sum() / 4 else rows


def _vanished_rows(found: Mask, modes_found: Integers, modes: int, step_s: float) -> int | None:
    """Only the rows in which half of the other modes were found count."""
    found = found[2 * (modes_found - found) >= modes - 1]
    if not found.any() or found.mean() < _REGULAR_SHARE:
        return None
    longest = streak(np.zeros(1), ~found[:, None], found[:, None]).max()
    times, rows, least_s = _VANISHED
    missed = np.count_nonzero(~found)
    share = min((missed + 3 * np.sqrt(missed + 1)) / len(found), 0.9)  # as high as the baseline allows
    by_chance = np.log(_NEVER) / np.log(share)
    fewest = max(rows if step_s < DAY_S else rows / 2, least_s / step_s)
    return int(max(times * longest, by_chance, fewest))


def _terms(
    manifest: Manifest, history: Table, time_s: Floats, step_s: float
) -> tuple[list[RegressorTerm], Floats]:
    """The drivers that the models gave running means are the leading ones.

    Also gives, at these times, the features that are quick enough for the baseline to show their effect.
    """
    leading = [one.channel for one in manifest.features if one.kind is Kind.MEAN] or manifest.drivers[:1]
    features = priors.planned_features({name: manifest.channels[name].step_s for name in leading}, step_s)
    values = features_at(features, manifest.channels, history, np.searchsorted(history.time_s, time_s)).values
    quantiles = [np.insert(np.nanquantile(column, _RANGE), 1, np.nanmean(column)) for column in values.T]
    stds = {
        one.channel: float(np.nanstd(column)) or 1.0
        for one, column in zip(features, values.T, strict=True)
        if one.kind is Kind.VALUE
    }
    quick = values[:, [max(one.span_s, step_s) * _CYCLES_TO_LEARN <= np.ptp(time_s) for one in features]]
    for column in quick.T:
        column[:] = np.nan_to_num(column - np.nanmean(column))
    return priors.scaled_terms(features, quantiles, stds), quick


def _measured(
    series: _StreamRows, view: str, name: str, target: TargetLimits, memories_s: Floats
) -> priors.BaselineNoise:
    """What the filter will learn, a trend and the quick terms, is no noise."""
    time_s, residuals = series.time_s, noise.winsorised(series.values - series.expected)
    quick = series.quick if len(time_s) >= _CYCLES_TO_LEARN * series.quick.shape[1] else series.quick[:, :0]
    design = np.column_stack([(time_s - time_s.mean()) / YEAR_S, np.ones(len(time_s)), quick])
    coefficients = np.linalg.lstsq(design, residuals)[0]
    residuals -= design @ coefficients
    white, *wanders, walk = np.sqrt(noise.variances(time_s, residuals, memories_s[:3]))
    swing = float(np.std(noise.winsorised(series.values) - coefficients[0] * design[:, 0]))
    return priors.BaselineNoise(
        view=view,
        target=name,
        frequency=target.frequency,
        span_s=max(float(np.ptp(time_s)), 1.0),
        white=max(white, 0.3 * noise.scatter(residuals), 1e-6 * swing, 1e-6 * target.least_change),
        wanders=np.array(wanders),
        walk=float(walk),
        trend_per_year=float(coefficients[0]),
        swing=swing,
        expected=(float(series.expected.mean()), float(series.expected.std())),
    )

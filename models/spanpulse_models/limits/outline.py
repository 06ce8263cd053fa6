"""The first outline of the limits: the range of each condition, and what each stream leans on."""

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import COHERENCE, ENVIRONMENT, Manifest, Prediction
from spanpulse.table import Table
from spanpulse.times import DAY_S
from spanpulse.verdict.charts import MEMORIES_S, TESTS
from spanpulse.verdict.conditions import HARDSHIPS, SPANS_S
from spanpulse.verdict.limits import ConditionLimits, StreamLimits
from spanpulse.verdict.outliers import LONGEST_RUN
from spanpulse.verdict.running import elapsed, running_means
from spanpulse_models.limits import noise, priors

_QUANTILES = (0.025, 0.5, 0.975)
_FROST_KNOWN_S = 5 * DAY_S


def outline(
    baseline: Table, held_out: Prediction, manifest: Manifest
) -> tuple[tuple[ConditionLimits, ...], tuple[StreamLimits, ...]]:
    names = (*manifest.drivers, *manifest.targets)
    values = baseline.matrix(names)
    levels = running_means({}, "", elapsed({}, baseline.time_s), values, SPANS_S)
    conditions = tuple(
        _condition(manifest, name, values[:, index], levels[:, :, index]) for index, name in enumerate(names)
    )
    frozen = [
        levels[:, 0, at] < one.freezing for at, one in enumerate(conditions) if one.freezing is not None
    ]
    frost_unseen = bool(frozen) and np.any(frozen, axis=0).sum() * manifest.step_s < _FROST_KNOWN_S
    streams = tuple(
        _stream(
            manifest, view, index, baseline, held_out.views[view].expected[:, index], levels, frost_unseen
        )
        for view in (ENVIRONMENT, COHERENCE)
        if view in held_out.views
        for index in range(len(manifest.targets))
    )
    return conditions, streams


def _condition(manifest: Manifest, name: str, values: Floats, levels: Floats) -> ConditionLimits:
    """A short baseline hardly moves the slow mean, so each side of a range is at least part of the widest.

    With no driver, only the targets can show that a season is new, so frost must not stretch their warm side.
    """
    low, middle, high = np.nanquantile(levels, _QUANTILES, axis=0)
    sides = high[0] - middle[0], middle[0] - low[0]
    side = np.array([np.mean(sides), np.mean(sides) if manifest.drivers else min(sides)])
    least = np.maximum(0.5 * side, max(0.2 * np.nanstd(values), 1e-12))
    reading = manifest.channels.get(name) if name in manifest.drivers else None
    return ConditionLimits(
        name=name,
        low=tuple(np.minimum(low, middle - least)),
        middle=tuple(middle),
        high=tuple(np.maximum(high, middle + least)),
        presence=np.isfinite(values).mean(),
        freezing=reading.freezing if reading else None,
        degree=reading.degree if reading else 1.0,
    )


def _stream(
    manifest: Manifest,
    view: str,
    index: int,
    baseline: Table,
    expected: Floats,
    levels: Floats,
    frost_unseen: bool,
) -> StreamLimits:
    target = manifest.targets[index]
    values = baseline.column(target)
    known = np.isfinite(values)
    residuals, level = (values - expected)[known], float(np.median(values[known]))
    frequency = level if level > 0 and manifest.descriptions[target].is_frequency else None
    scatter = max(noise.scatter(residuals), 1e-6 * float(np.std(values[known])), 1e-100)
    low, middle, high = np.quantile(expected, _QUANTILES)
    frost = priors.FROST * (frequency or 0) * (1 if view == ENVIRONMENT else 2 * frost_unseen)
    return StreamLimits(
        view=view,
        target=target,
        frequency=frequency,
        scatter=scatter,
        run=LONGEST_RUN,
        wander=(0.0,) * len(MEMORIES_S),
        tails=(1.0,) * len(TESTS),
        expected=(min(low, middle - scatter), middle, max(high, middle + scatter)),
        rough=(0.0,) * len(HARDSHIPS),
        leaning=tuple(_leaning(manifest, view, index, expected, levels)),
        driven=float(np.std(expected)) if view == ENVIRONMENT else 0.0,
        model_scatter=manifest.views[view].scatter[index],
        frost_rise=frost,
        frost_fall=0.0 if view == ENVIRONMENT else frost,
    )


def _leaning(manifest: Manifest, view: str, index: int, expected: Floats, levels: Floats) -> Floats:
    """A driver counts by its correlation with the expected value, and a little anyway.

    The coherence view leans on the other targets too. It knows no driver, but new weather tries it anew.
    """
    drivers, others = len(manifest.drivers), np.arange(len(manifest.targets)) != index
    centred = np.nan_to_num(levels[..., :drivers] - np.nanmean(levels[..., :drivers], axis=0))
    shared = np.einsum("r,rsd->sd", expected - expected.mean(), centred) / len(expected)
    weather = 0.02 + (shared**2 / (centred.var(axis=0) * expected.var() + 1e-300)).max(axis=0)
    return np.r_[weather / weather.sum(), others * (view == COHERENCE) / max(others.sum(), 1)]

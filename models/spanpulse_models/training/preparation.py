"""From a baseline to the problem that a view's models are set."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from spanpulse.arrays import Floats, Integers
from spanpulse.bundle import Distribution
from spanpulse.features import Feature, Features, InputChannel, Kind, features_at
from spanpulse.table import Table
from spanpulse_models.fitting.folds import Folds
from spanpulse_models.fitting.gaussian import draw_missing, fit_gaussian
from spanpulse_models.fitting.problem import Problem, Scaling, Thermometer
from spanpulse_models.fitting.robust import spikes
from spanpulse_models.options import ModelOptions
from spanpulse_models.training.baseline import Baseline
from spanpulse_models.training.feature_plan import (
    describe_channel,
    leading_drivers,
    plan_features,
    usual_step_s,
)
from spanpulse_models.training.sampling import sampled_rows, similar_targets

_THERMOMETER_SPIKE_C = 10.0
_LEAST_COVERAGE = 0.25
_WEATHER_FLOOR = 1e-3
_PEER_FLOOR = 1e-7
_UNSCALED = (Kind.TIME, Kind.SINE, Kind.COSINE, Kind.FROZEN_SHARE)
_CENTRED = (Kind.VALUE, Kind.MEAN, Kind.PEER, Kind.LEVEL)


@dataclass(frozen=True)
class Prepared:
    """The problem of a view's group of ``targets``, and the ``distributions`` that fill in its inputs.

    The problem has the ``sample`` of the baseline's rows. ``inputs`` gives, for any run of all its ``rows``,
    what a gateway would have had.
    """

    problem: Problem
    targets: Integers
    distributions: tuple[Distribution, ...]
    rows: int
    sample: Integers
    inputs: Callable[[slice], Features]


class Preparation:
    """A baseline without its spikes, and the problems of both views."""

    def __init__(self, baseline: Baseline, options: ModelOptions) -> None:
        self._baseline, self._rows = baseline, np.flatnonzero(baseline.rows)
        names, table = (*baseline.targets, *baseline.drivers), baseline.table
        self.channels = {
            name: describe_channel(baseline.history, table, name, is_driver=name in baseline.drivers)
            for name in names
        }
        cleaned = {name: self._cleaned(name, self.channels[name]) for name in names}
        self._history = baseline.history.only(cleaned)
        self.table = table = replace(baseline, history=self._history).table
        self._centres = {name: np.nanmean(table.column(name)) for name in names}
        self._scales = {name: np.nanstd(table.column(name)) + 1e-300 for name in names}
        self._sample = sampled_rows(len(table), (~np.isnan(table.column(name)) for name in baseline.targets))
        self._y = self._standardised(baseline.targets)
        self.environment = self._environment(options)

    def target_groups(self) -> list[Integers]:
        """The targets that are predicted from one another."""
        return similar_targets(self._y)

    def narrowed(self, targets: Integers) -> Problem:
        """The environment's inputs, for some of the targets and in all the rows that have them."""
        weather = self.environment.problem
        names = tuple(weather.targets[target] for target in targets)
        y, scaling = self._y[:, targets], self._scaling(names)
        return replace(weather, targets=names, y=y, y_scaling=scaling, frequencies=self._frequencies(names))

    def coherence(self, targets: Integers, peer_sets: Sequence[Sequence[Feature]]) -> Prepared:
        """The environment's inputs and then these. A set starts with the targets, and is filled in alone."""
        peers = tuple(feature for peer_set in peer_sets for feature in peer_set)
        weather, scaling = self.narrowed(targets), self._feature_scaling(peers)
        values = self._features(peers, self._history, self._sample).values
        peers, x = self._with_swings(peers, values), scaling.apply(values)
        distributions, start, rng = list(self.environment.distributions), 0, weather.rng()
        for peer_set in peer_sets:
            columns = np.arange(start, start := start + len(peer_set))
            centre, precision = fit_gaussian(x[:, columns], _PEER_FLOOR)
            x[:, columns] = draw_missing(x[:, columns], centre, precision, rng)
            stored = _distribution(columns, centre, precision, scaling, offset=len(weather.features))
            distributions.append(stored.model_copy(update={"own": tuple(range(len(targets)))}))
        features = weather.features + peers
        problem = replace(
            weather, features=features, x=np.hstack([weather.x, x]), x_scaling=self._feature_scaling(features)
        )

        def inputs(rows: slice) -> Features:
            known, raw = self.environment.inputs(rows), self._features(peers, self._baseline.history, rows)
            return Features(
                np.hstack([known.values, raw.values]), np.hstack([known.uncertainties, raw.uncertainties])
            )

        return Prepared(problem, targets, tuple(distributions), len(self._rows), self._sample, inputs)

    def _environment(self, options: ModelOptions) -> Prepared:
        targets, drivers, time_s = self._baseline.targets, self._baseline.drivers, self.table.time_s
        leading = leading_drivers(drivers, self._standardised(drivers), self._y)
        features, values = self._supported(plan_features(time_s, drivers, leading, self.channels))
        scaling = self._feature_scaling(features)
        columns = np.array([index for index, one in enumerate(features) if one.kind is not Kind.TIME], int)
        weather = _distribution(columns, *_weather(scaling.apply(values)[:, columns]), scaling)
        y = self._where_weather_is_known(features, values)
        problem = Problem(
            time_s=time_s[self._sample],
            step_s=usual_step_s(time_s),
            features=features,
            x=scaling.apply(weather.gaussian().filled(values)),
            x_scaling=scaling,
            targets=targets,
            y=y,
            y_scaling=self._scaling(targets),
            folds=Folds.of(time_s[self._sample], ~np.isnan(y.T)),
            leading=leading,
            thermometers=self._thermometers(),
            frequencies=self._frequencies(targets),
            options=options,
        )
        inputs = partial(self._features, features, self._history)
        return Prepared(problem, np.arange(len(targets)), (weather,), len(time_s), self._sample, inputs)

    def _frequencies(self, targets: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in targets if self._history.channels[name].is_frequency)

    def _thermometers(self) -> dict[str, Thermometer]:
        drivers = self._baseline.drivers
        scaling = self._scaling(drivers)
        return {
            name: Thermometer((freezing - centre) / scale, self.channels[name].degree / scale)
            for name, centre, scale in zip(drivers, scaling.centre, scaling.scale, strict=True)
            if (freezing := self.channels[name].freezing) is not None
        }

    def _cleaned(self, name: str, channel: InputChannel) -> Floats:
        """Without absurd values and spikes. Drivers such as rain are spiky by nature, and keep theirs."""
        values = self._baseline.history.column(name)
        values = np.where((values >= channel.low) & (values <= channel.high), values, np.nan)
        if name not in self._baseline.drivers:
            is_spike = spikes(values)
        elif channel.freezing is not None:
            is_spike = spikes(values, at_least=_THERMOMETER_SPIKE_C)
        else:
            return values
        cleaned = np.where(is_spike, np.nan, values)
        left = cleaned[self._baseline.rows & ~np.isnan(cleaned)]
        return cleaned if len(left) and np.ptp(left) else values

    def _where_weather_is_known(self, features: Sequence[Feature], values: Floats) -> Floats:
        """The targets, without the rows in which no driver has a reading, unless those are nearly all."""
        readings = values[:, [feature.kind is Kind.VALUE for feature in features]]
        blind = np.isnan(readings).all(axis=1, keepdims=True) & bool(readings.size)
        seen = ~np.isnan(self._y)
        enough = (seen & ~blind).sum(axis=0) >= seen.sum(axis=0) / 5
        return np.where(blind & enough, np.nan, self._y)

    def _supported(self, planned: Sequence[Feature]) -> tuple[tuple[Feature, ...], Floats]:
        """The features and their values, without the running means that the readings mostly fail to cover."""
        unit_swings = [feature.model_copy(update={"swing": 1.0}) for feature in planned]
        trial = self._features(unit_swings, self._history, self._sample)
        covered = np.mean(1 - trial.uncertainties, axis=0) >= _LEAST_COVERAGE
        return tuple(compress(self._with_swings(planned, trial.values), covered)), trial.values[:, covered]

    def _with_swings(self, features: Sequence[Feature], values: Floats) -> tuple[Feature, ...]:
        """With no past, a running mean is the current value."""
        completed = []
        for feature, column in zip(features, values.T, strict=True):
            swing = feature.swing
            if feature.kind in (Kind.MEAN, Kind.LEVEL):
                swing = float(np.nan_to_num(column - self.table.column(feature.channel)[self._sample]).std())
            completed.append(feature.model_copy(update={"swing": swing}))
        return tuple(completed)

    def _features(self, features: Sequence[Feature], history: Table, rows: Integers | slice) -> Features:
        """In some of the baseline's rows."""
        used = history.only({one.channel: history.column(one.channel) for one in features if one.channel})
        return features_at(features, self.channels, used, self._rows[rows])

    def _standardised(self, names: Sequence[str]) -> Floats:
        return self._scaling(names).apply(self.table.matrix(names)[self._sample])

    def _scaling(self, names: Sequence[str]) -> Scaling:
        centres, scales = ([of[name] for name in names] for of in (self._centres, self._scales))
        return Scaling(np.array(centres), np.array(scales))

    def _feature_scaling(self, features: Sequence[Feature]) -> Scaling:
        """All features of a channel share its scale, so that they can be blended."""
        centres = [self._centres[one.channel] if one.kind in _CENTRED else 0.0 for one in features]
        scales = [1.0 if one.kind in _UNSCALED else self._scales[one.channel] for one in features]
        return Scaling(np.array(centres), np.array(scales))


def _weather(x: Floats) -> tuple[Floats, Floats]:
    return fit_gaussian(x, _WEATHER_FLOOR) if x.size else (np.empty(0), np.empty((0, 0)))


def _distribution(
    columns: np.ndarray, centre: Floats, precision: Floats, scaling: Scaling, offset: int = 0
) -> Distribution:
    """In the inputs' own units."""
    scale = scaling.scale[columns]
    return Distribution(
        columns=tuple((columns + offset).tolist()),
        centre=tuple(centre * scale + scaling.centre[columns]),
        precision=(precision / np.outer(scale, scale)).tolist(),
    )

"""From a baseline to the problem that a view's models are set."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import Distribution
from spanpulse.features import Feature, Features, InputChannel, Kind, compute_features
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

_THERMOMETER_SPIKE_C = 10.0
_LEAST_COVERAGE = 0.25
_WEATHER_FLOOR = 1e-3
_PEER_FLOOR = 1e-7
_UNSCALED = (Kind.TIME, Kind.SINE, Kind.COSINE, Kind.SPELL)
_CENTRED = (Kind.VALUE, Kind.MEAN, Kind.PEER, Kind.LEVEL)


@dataclass(frozen=True)
class Prepared:
    """A view's problem, its ``inputs`` as a gateway would have had them, and how to fill those in."""

    problem: Problem
    inputs: Features
    distributions: tuple[Distribution, ...]


class Preparation:
    """A baseline without its spikes, and the problems of both views."""

    def __init__(self, baseline: Baseline, options: ModelOptions) -> None:
        self._baseline = baseline
        names, table = (*baseline.targets, *baseline.drivers), baseline.table
        self.channels = {
            name: describe_channel(baseline.history, table, name, is_driver=name in baseline.drivers)
            for name in names
        }
        cleaned = {name: self._cleaned(name, self.channels[name]) for name in names}
        self._history = baseline.history.only(cleaned)
        self.table = replace(baseline, history=self._history).table
        self._y = self._scaling(baseline.targets).apply(self.table.matrix(baseline.targets))
        self.environment = self._environment(options)

    def coherence(self, groups: Sequence[Sequence[Feature]]) -> Prepared:
        """The environment's inputs and then these. A group starts with the targets, and is filled alone."""
        peers = tuple(feature for group in groups for feature in group)
        weather, scaling = self.environment.problem, self._feature_scaling(peers)
        values = self._features(peers, self._history).values
        peers, x = self._with_swings(peers, values), scaling.apply(values)
        distributions, start, rng = list(self.environment.distributions), 0, weather.rng()
        for group in groups:
            columns = np.arange(start, start := start + len(group))
            centre, precision = fit_gaussian(x[:, columns], _PEER_FLOOR)
            x[:, columns] = draw_missing(x[:, columns], centre, precision, rng)
            own = tuple(range(len(weather.targets)))
            stored = _distribution(columns, centre, precision, scaling, offset=len(weather.features))
            distributions.append(stored.model_copy(update={"own": own}))
        features = weather.features + peers
        problem = replace(
            weather,
            features=features,
            x=np.hstack([weather.x, x]),
            x_scaling=self._feature_scaling(features),
            y=self._y,
        )
        raw, known = self._features(peers, self._baseline.history), self.environment.inputs
        inputs = Features(np.hstack([known.values, raw.values]), np.hstack([known.doubts, raw.doubts]))
        return Prepared(problem, inputs, tuple(distributions))

    def _environment(self, options: ModelOptions) -> Prepared:
        targets, drivers, time_s = self._baseline.targets, self._baseline.drivers, self.table.time_s
        leading = leading_drivers(drivers, self._scaling(drivers).apply(self.table.matrix(drivers)), self._y)
        features = self._supported(plan_features(time_s, drivers, leading, self.channels))
        inputs, scaling = self._features(features, self._history), self._feature_scaling(features)
        columns = np.array([index for index, one in enumerate(features) if one.kind is not Kind.TIME], int)
        weather = _distribution(columns, *_weather(scaling.apply(inputs.values)[:, columns]), scaling)
        y = self._where_weather_is_known(features, inputs.values)
        problem = Problem(
            time_s=time_s,
            step_s=usual_step_s(time_s),
            features=features,
            x=scaling.apply(weather.gaussian().filled(inputs.values)),
            x_scaling=scaling,
            targets=targets,
            y=y,
            y_scaling=self._scaling(targets),
            folds=Folds.of(time_s, ~np.isnan(y.T)),
            leading=leading,
            thermometers=self._thermometers(),
            frequencies=tuple(name for name in targets if self._baseline.history.channels[name].is_frequency),
            options=options,
        )
        return Prepared(problem, inputs, (weather,))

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
        if name in self._baseline.targets:
            wild = spikes(values)
        elif channel.freezing is not None:
            wild = spikes(values, at_least=_THERMOMETER_SPIKE_C)
        else:
            return values
        cleaned = np.where(wild, np.nan, values)
        return cleaned if len(np.unique(cleaned[self._baseline.rows & ~np.isnan(cleaned)])) > 1 else values

    def _where_weather_is_known(self, features: Sequence[Feature], values: Floats) -> Floats:
        """The targets, but for rows in which no driver has a reading: those can teach nothing of weather."""
        readings = values[:, [feature.kind is Kind.VALUE for feature in features]]
        blind = np.isnan(readings).all(axis=1, keepdims=True) & bool(readings.size)
        seen = ~np.isnan(self._y)
        enough = (seen & ~blind).sum(axis=0) >= seen.sum(axis=0) / 5
        return np.where(blind & enough, np.nan, self._y)

    def _supported(self, planned: Sequence[Feature]) -> tuple[Feature, ...]:
        """Without the running means that the readings mostly fail to cover, and with the others' swings."""
        trial = self._features(
            [feature.model_copy(update={"swing": 1.0}) for feature in planned], self._history
        )
        covered = np.mean(1 - trial.doubts, axis=0) >= _LEAST_COVERAGE
        return tuple(compress(self._with_swings(planned, trial.values), covered))

    def _with_swings(self, features: Sequence[Feature], values: Floats) -> tuple[Feature, ...]:
        """With no past, a running mean is the current value."""
        return tuple(
            one.model_copy(
                update={"swing": float(np.nan_to_num(column - self.table.column(one.channel)).std())}
            )
            if one.kind in (Kind.MEAN, Kind.LEVEL)
            else one
            for one, column in zip(features, values.T, strict=True)
        )

    def _features(self, features: Sequence[Feature], history: Table) -> Features:
        computed, rows = compute_features(features, self.channels, history), self._baseline.rows
        return Features(computed.values[rows], computed.doubts[rows])

    def _scaling(self, names: Sequence[str]) -> Scaling:
        values = self.table.matrix(names)
        return Scaling(np.nanmean(values, axis=0), np.nanstd(values, axis=0) + 1e-300)

    def _feature_scaling(self, features: Sequence[Feature]) -> Scaling:
        """All features of a channel share its scale, so that they can be blended."""
        names = list(self.channels)
        of_channel = self._scaling(names)
        centre, scale = np.zeros(len(features)), np.ones(len(features))
        for index, feature in enumerate(features):
            if feature.kind not in _UNSCALED:
                scale[index] = of_channel.scale[names.index(feature.channel)]
            if feature.kind in _CENTRED:
                centre[index] = of_channel.centre[names.index(feature.channel)]
        return Scaling(centre, scale)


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

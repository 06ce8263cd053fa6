"""What the filter observes of a table and its prediction: residuals, regressors and the model's error."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Integers, Mask
from spanpulse.bundle import COHERENCE, ENVIRONMENT, Manifest, Prediction
from spanpulse.bundle.limits import (
    GAIN,
    ICE,
    LEVEL,
    QUICK_ERROR,
    SLOW_ERROR,
    TERMS,
    WANDERS,
    Limits,
    gather,
)
from spanpulse.features import Kind, compute_features
from spanpulse.running import held, missing
from spanpulse.table import Table
from spanpulse.verdict import tuning
from spanpulse.verdict.detection.crosstalk import Crosstalk
from spanpulse.verdict.detection.frost import Frost, FrostState
from spanpulse.verdict.stored import Array

_CELLS_AT_ONCE = 60_000
"""Rows × streams in one segment, which keeps the memory flat."""
_FEWEST_AT_ONCE = 240
"""Rows in one segment, however many channels there are: each channel costs a fixed time in each segment."""


@dataclass(frozen=True)
class Rows:
    """Streams × rows, with the states after that in ``design``.

    ``noise`` is the variance that adds to the stream's white noise. ``offset_effects`` is what a
    thermometer's latest jump adds to the residuals, if it was an offset.
    """

    time_s: Floats
    icy: Mask
    expected: Floats
    residuals: Floats
    design: Floats
    noise: Floats
    offset_effects: Floats

    def part(self, rows: slice | Integers) -> Rows:
        by_stream = (self.expected, self.residuals, self.design, self.noise, self.offset_effects)
        return Rows(self.time_s[rows], self.icy[rows], *(array[:, rows] for array in by_stream))


@dataclass(frozen=True)
class RegressorState:
    """The latest value of each term, and the latest residual of each target in the main view."""

    terms: Array
    residuals: Array
    frost: FrostState


class Regressors:
    def __init__(self, manifest: Manifest, limits: Limits) -> None:
        self._manifest, self._limits, self._frost = manifest, limits, Frost(manifest, limits)
        streams, terms = limits.streams, limits.terms
        self._centres, self._scales, self._sides = (
            gather(terms, name) for name in ("centre", "scale", "side")
        )
        self._expected_centres = gather(streams, "expected_centre")[:, None]
        self._expected_scales = gather(streams, "expected_scale")[:, None]
        self._seasons = gather(streams, "seasons")[:, None]
        self._scatter = np.concatenate([manifest.views[view].scatter for view in limits.views])[:, None]
        self._is_coherence = np.array([stream.view == COHERENCE for stream in streams])[:, None]
        self._sensitivities = _squared_sensitivities(limits)
        self.rows_at_once = max(_CELLS_AT_ONCE // len(streams), _FEWEST_AT_ONCE)
        self.crosstalk = Crosstalk.of(manifest)

    def start(self) -> RegressorState:
        return RegressorState(
            missing(len(self._centres)), missing(len(self._limits.targets)), self._frost.start()
        )

    def rows(
        self, state: RegressorState, table: Table, past: Table | None, prediction: Prediction
    ) -> tuple[Rows, RegressorState]:
        """``past`` holds the rows before the table's. The state that is returned follows the table."""
        views = [prediction.views[name] for name in self._limits.views]
        expected, spread = (
            np.hstack([getattr(one, part) for one in views]).T for part in ("expected", "spread")
        )
        measured = table.matrix(list(self._limits.targets))
        residuals = np.tile(measured.T, (len(views), 1)) - expected
        terms, term_errors = self._terms(state, table, past)
        latest = held(state.residuals, measured - views[0].expected)
        weather = prediction.views[ENVIRONMENT].expected if ENVIRONMENT in prediction.views else None
        ice, frost_state = self._frost.ice(state.frost, table, measured, weather)

        # A peer that is missing has been filled in as if it had not changed.
        unseen = np.where(np.isnan(measured), np.nan_to_num(latest), 0).T
        peer_error = self._is_coherence * np.tile(self.crosstalk @ unseen, (len(views), 1))
        model_variance = np.fmax(spread**2 - self._scatter**2, 0) + self._sensitivities @ term_errors.T**2
        no_driver = np.isnan(prediction.features[:, self._value_features()]).any(axis=1)
        lacking = no_driver | (self._is_coherence & np.isnan(measured).any(axis=1))
        design = np.zeros((*expected.shape, TERMS.start + len(self._centres)))
        design[..., LEVEL] = design[..., WANDERS] = 1
        design[..., QUICK_ERROR] = np.sqrt(model_variance + ice.errors**2)
        design[..., SLOW_ERROR] = np.sqrt(model_variance + self._seasons**2)
        design[..., GAIN] = (expected - self._expected_centres) / self._expected_scales
        design[..., ICE], design[..., TERMS] = ice.shared, np.nan_to_num(terms)
        noise = tuning.WHITE_SHARE**2 * (lacking * model_variance + ice.errors**2) + peer_error**2
        rows = Rows(table.time_s, ice.icy, expected, residuals, design, noise, np.zeros_like(noise))
        return rows, RegressorState(terms[-1], latest[-1], frost_state)

    def _terms(self, state: RegressorState, table: Table, past: Table | None) -> tuple[Floats, Floats]:
        """Rows × terms: their values, of which a missing one is held, and how far off each may be."""
        wanted = [term.feature for term in self._limits.terms]
        features = compute_features(wanted, self._manifest.channels, table, past)
        values = (features.values - self._centres) / self._scales
        values = np.where(values * self._sides < 0, 0, values)
        uncertainties = np.where(np.isnan(values), 1, features.uncertainties) * (self._sides == 0)
        return held(state.terms, values), uncertainties

    def _value_features(self) -> list[bool]:
        return [feature.kind is Kind.VALUE for feature in self._manifest.features]


def _squared_sensitivities(limits: Limits) -> Floats:
    """Streams × terms: the mean square of each, as the baseline left it."""
    squares = [
        np.square(one.mean) + np.diag(one.covariance) if one.mean and one.covariance else np.square(one.prior)
        for one in limits.streams
    ]
    return np.array(squares)[:, TERMS]

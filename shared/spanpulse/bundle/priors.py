"""A stream's model, from the noise that a baseline showed and from what no baseline can show.

Training uses this, and so does the migration of a bundle of format 1. The results are stored, so a change
here reinterprets no bundle.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle import limits
from spanpulse.bundle.limits import RegressorTerm, StreamLimits
from spanpulse.bundle.prediction import ENVIRONMENT
from spanpulse.features import Feature, Kind
from spanpulse.times import DAY_S, HOUR_S, YEAR_S

MEMORIES_S = (6 * HOUR_S, 2 * DAY_S, 16 * DAY_S, 12 * HOUR_S, 90 * DAY_S)
"""Of the three wanders (sun, weather fronts, moisture), and of the model's quick and slow errors."""
MEMORY_ROWS = (1, 4, 12, 1, 12)
"""Sparse rows cannot show a short memory, so each is at least this many rows."""
LAGS_S = (12 * HOUR_S, 2 * DAY_S, 8 * DAY_S)
"""Spans of the leading driver's running means: a deck's skin, its slab and its piers."""
LAG_ROWS = (2, 5, 12)

LEAST_WANDER = 0.25
"""As a share of the white noise. A short baseline cannot show that there is no wander."""
USUAL_SCATTER = 0.004
"""Of a frequency's estimates, as a share of it. Noisier estimates do not make the structure wander more."""
SEASONS = 0.015
"""The spread of a frequency through the seasons, without frost, where no driver explains it."""
UNSHARED_WEATHER = 0.5
"""The share of such weather that the other targets do not show."""
AGEING = 0.001
"""The spread of a healthy frequency's trend, as a share of it a year. Its level walks half as far."""
SENSITIVITY = 0.5
"""The prior spread of each term's effect, as a share of the target's own spread."""
UNSEEN_SENSITIVITY = 4
"""Beyond the trained range, a gauge's is this many times as wide. Joints open, and bearings reach a stop."""
SENSITIVITY_WALK = {"frequency": 0.1, "other": 1.0}
"""How far a sensitivity moves in a year, as a share of its prior spread. Bearings stick and slip."""
SLOPE_WALK = 0.2
"""The same for the slope."""


@dataclass(frozen=True)
class BaselineNoise:
    """What a baseline of ``span_s`` showed of one stream. Spreads are standard deviations.

    ``walk`` is the random walk in a year, ``swing`` the spread of the target, and ``expected`` the mean and
    the spread of its expected value.
    """

    view: str
    target: str
    frequency: float | None
    span_s: float
    white: float
    wanders: Floats
    walk: float
    trend_per_year: float
    swing: float
    expected: tuple[float, float]


def memories_s(step_s: float) -> Floats:
    return np.maximum(MEMORIES_S, np.multiply(MEMORY_ROWS, step_s))


def planned_features(steps_s: Mapping[str, float], step_s: float) -> list[Feature]:
    """The features of the terms. ``steps_s`` has the leading drivers in order, with their usual steps.

    Sparse rows see the yearly cycle where dense ones see the daily one.
    """
    period_s = DAY_S if step_s < DAY_S / 3 else YEAR_S
    features = [Feature(kind=kind, span_s=period_s) for kind in (Kind.SINE, Kind.COSINE)]
    for rank, (name, own_step_s) in enumerate(steps_s.items()):
        spans_s = np.maximum(LAGS_S, np.multiply(LAG_ROWS, max(own_step_s, step_s)))
        features.append(Feature(kind=Kind.VALUE, channel=name))
        features += [
            Feature(kind=Kind.MEAN, channel=name, span_s=span_s, swing=1.0)
            for span_s in (spans_s[1:2] if rank else spans_s)
        ]
    return features


def scaled_terms(
    features: Sequence[Feature], quantiles: Sequence[Floats], stds: Mapping[str, float]
) -> list[RegressorTerm]:
    """``quantiles`` has each feature's low end, centre and high end in the baseline; ``stds`` is by driver.

    Beyond the leading driver's trained range the response may have another slope, which has to be learnt.
    """
    made: list[RegressorTerm] = []
    hinges: list[RegressorTerm] = []
    for feature, (low, centre, high) in zip(features, quantiles, strict=True):
        if not feature.channel:
            made.append(RegressorTerm(feature=feature))
            continue
        made.append(RegressorTerm(feature=feature, centre=centre, scale=stds[feature.channel]))
        if feature.kind is Kind.MEAN and not hinges:
            ends = ((low, -1), (high, 1))
            hinges = [made[-1].model_copy(update={"centre": float(end), "side": side}) for end, side in ends]
    return made + hinges


def streams(
    measured: Sequence[BaselineNoise], terms: Sequence[RegressorTerm], memories: Floats, *, driven: bool
) -> list[StreamLimits]:
    """A baseline holds few swings of a slow wander, so each mode's is at least that of all in its view."""
    made = []
    for one in measured:
        modes = [other for other in measured if other.frequency and other.view == one.view]
        shares = [_slow_wander(other, memories) / other.frequency for other in modes if other.frequency]
        pooled = one.frequency * float(np.sqrt(np.mean(np.square(shares)))) if one.frequency else 0.0
        made.append(_stream(one, terms, memories, pooled, driven=driven))
    return made


def _slow_wander(measured: BaselineNoise, memories: Floats) -> float:
    """A frequency returns to its level. What looks like a walk or a slight trend is wander over months."""
    walked = measured.walk * np.sqrt(memories[-1] / YEAR_S / 2)
    drifted = min(abs(measured.trend_per_year), 2 * AGEING * (measured.frequency or 0))
    drifted *= min(measured.span_s / YEAR_S, 1) / np.sqrt(12)
    return float(np.linalg.norm([measured.wanders[-1], walked, drifted]))


def _stream(
    measured: BaselineNoise, terms: Sequence[RegressorTerm], memories: Floats, pooled: float, *, driven: bool
) -> StreamLimits:
    """Wander too slow for the baseline to show is taken to be as large as all that it did show."""
    frequency, span_s = measured.frequency, measured.span_s
    least = LEAST_WANDER * min(measured.white, USUAL_SCATTER * (frequency or np.inf))
    seen = max(float(np.linalg.norm(measured.wanders[1:])), measured.wanders[0] / 2, least)
    unseen = seen * np.minimum(2 * memories / span_s, 1)
    wanders = np.maximum(measured.wanders, unseen[:3])
    seasons = max(unseen[-1], _slow_wander(measured, memories), pooled) if frequency else 0.0
    if not driven:
        weather = np.sqrt(max(1 - span_s / YEAR_S, 0)) * (SEASONS * (frequency or 0) or 3 * measured.swing)
        weather *= 1 if measured.view == ENVIRONMENT else UNSHARED_WEATHER
        wanders = np.maximum(wanders, weather * np.sqrt(memories[:3] / memories[-1]))
        seasons = max(seasons, weather)

    prior, walk = np.zeros((2, limits.TERMS.start + len(terms)))
    prior[limits.WANDERS], prior[limits.QUICK_ERROR], prior[limits.SLOW_ERROR] = wanders, 1.0, 1.0
    prior[limits.LEVEL] = seen
    if frequency:
        shown = abs(measured.trend_per_year) * min(span_s / YEAR_S, 1) ** 2
        prior[limits.SLOPE], walk[limits.LEVEL] = (
            max(AGEING * frequency, shown - AGEING * frequency),
            AGEING * frequency / 2,
        )
    else:
        walk[limits.LEVEL] = max(measured.walk, seen * np.sqrt(YEAR_S / span_s))
        prior[limits.SLOPE] = max(abs(measured.trend_per_year), seen * YEAR_S / span_s)
    walk[limits.SLOPE] = SLOPE_WALK * prior[limits.SLOPE]
    prior[limits.SENSITIVITIES] = SENSITIVITY * measured.swing
    prior[limits.GAIN], prior[limits.ICE] = SENSITIVITY * measured.expected[1], SENSITIVITY
    walk[limits.SENSITIVITIES] = (
        prior[limits.SENSITIVITIES] * SENSITIVITY_WALK["frequency" if frequency else "other"]
    )
    if memories[0] < DAY_S:  # dense rows would have shown in their residuals if the sensitivities moved more
        most = (
            2 * np.linalg.norm([measured.white, *wanders, measured.walk]) * np.sqrt(max(YEAR_S / span_s, 1))
        )
        walk[limits.GAIN], walk[limits.TERMS] = (
            min(walk[limits.GAIN], most),
            np.minimum(walk[limits.TERMS], most),
        )
    if not frequency:
        prior[limits.TERMS][[term.side != 0 for term in terms]] *= UNSEEN_SENSITIVITY
    return StreamLimits(
        view=measured.view,
        target=measured.target,
        white=measured.white,
        seasons=seasons,
        expected_centre=measured.expected[0],
        expected_scale=max(measured.expected[1], measured.white / 100),
        prior=tuple(prior),
        walk=tuple(walk),
    )


def mean_error(stream: StreamLimits, memories: Floats, span_s: float) -> float:
    """The spread of the wanders' mean over a span."""
    variances = np.square(stream.prior[limits.WANDERS])
    return float(np.sqrt(variances @ (1 / (1 + span_s / (2 * memories[:3])))))

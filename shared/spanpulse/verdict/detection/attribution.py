"""Which target a certain hypothesis belongs to.

What the environment view sees is the target's own. But one target's change also moves the coherence
residuals of all that are predicted from it. Only the likeliest source of such crosstalk is reported.
"""

from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import ENVIRONMENT
from spanpulse.bundle.limits import gather
from spanpulse.times import YEAR_S
from spanpulse.verdict import tuning
from spanpulse.verdict.detection.crosstalk import Crosstalk
from spanpulse.verdict.detection.detector import Detector

_RAMP_PENALTY = 0.85
"""On its z², since a change of days is likelier a step than a ramp, and one of weeks likelier a ramp."""
_GAP_STEPS = 2
"""Rows that are on average further apart than this many usual steps have gaps between them."""
_CROSSTALK_SHARE = 1 / 3
"""The peers' weights are averages, so crosstalk of this share of a change is taken to explain it."""


@dataclass(frozen=True)
class Finding:
    """A hypothesis of one target. ``z`` is by view, and positive where the view agrees with ``size``.

    ``unseen_s`` is how much of the time since the onset fell in gaps.
    """

    target: int
    hypothesis: int
    onset_s: float
    gradual: bool
    size: float
    z: Floats
    unseen_s: float


def attribute(detector: Detector, certain: Mask, crosstalk: Crosstalk, recent: Floats) -> list[Finding]:
    """``certain`` is views × targets × hypotheses. ``crosstalk`` (targets × targets) is how far each target's
    change moves each coherence residual, and ``recent`` how far each target has lately been seen to move."""
    z = detector.state.glr.z.reshape(certain.shape)
    ratios = np.square(z).sum(axis=0)
    ramps = detector.bank.ramps
    ratios[:, ramps] *= np.where(
        detector.state.glr.ages[:, ramps] * YEAR_S < tuning.RAIN_S, _RAMP_PENALTY, 1 / _RAMP_PENALTY
    )
    ratios[:, detector.bank.offset] = -np.inf
    is_certain = certain.sum(axis=(0, 2)) > 0
    rivals = certain.any(axis=0) | (np.abs(z).max(axis=0) >= tuning.SUDDEN_FALL_Z) | ~is_certain[:, None]
    best = np.where(rivals, ratios, -np.inf).argmax(axis=1)
    supported = np.abs(z[:, np.arange(len(best)), best]).min(axis=0) >= tuning.SUPPORT_Z
    findings = [
        _finding(detector, int(one), int(best[one])) for one in np.flatnonzero(is_certain | supported)
    ]
    has_environment = detector.limits.views[0] == ENVIRONMENT
    own = [one for one in findings if has_environment and certain[0, one.target].any()]
    moved = np.abs(recent)
    moved[[one.target for one in own]] += np.abs([one.size for one in own])
    explained, owners = abs(crosstalk) @ moved, {one.target for one in own}
    others = [
        one
        for one in findings
        if one.target not in owners
        and (not has_environment or _is_compatible(detector, one))
        and explained[one.target] < _CROSSTALK_SHARE * abs(one.size)
    ]
    if not any(is_certain[one.target] for one in others):
        return own
    # The z of a large change is capped, so its size in spreads of the noise breaks ties.
    white = gather(detector.limits.streams, "white")[-len(best) :]
    return [*own, max(others, key=lambda one: one.z @ one.z + abs(one.size) / white[one.target])]


def clearest_view(sizes: Floats, stds: Floats) -> int:
    """The main view, which no neighbour can disturb, unless the other one sees the same far better.

    The coherence view can be sharp and yet blind, as it is to a change that the neighbours share.
    """
    is_vague = stds[0] >= max(2 * stds[-1], abs(sizes[0]) / 10)
    return len(stds) - 1 if is_vague and _views_agree(sizes, stds) else 0


def _finding(detector: Detector, target: int, hypothesis: int) -> Finding:
    bank, state = detector.bank, detector.state
    sizes, stds = (array[:, target] for array in detector.sizes(hypothesis))
    size = float(sizes[clearest_view(sizes, stds)]) or float(sizes[-1])
    onset_s = bank.onset_s(state.glr.ages[target, hypothesis], state.time_s)
    step_s = detector.limits.targets[detector.limits.streams[target].target].step_s
    seen_s = state.glr.rows[target, hypothesis] * _GAP_STEPS * step_s
    unseen_s = max(state.time_s - onset_s - float(seen_s), 0)
    return Finding(
        target, hypothesis, onset_s, bank.is_ramp(hypothesis), size, np.sign(size) * sizes / stds, unseen_s
    )


def _is_compatible(detector: Detector, finding: Finding) -> bool:
    """The environment view must allow the change. Neighbours drift, so a slow one it must also see."""
    sizes, stds = (array[:, finding.target] for array in detector.sizes(finding.hypothesis))
    age_s = detector.state.glr.ages[finding.target, finding.hypothesis] * YEAR_S
    if finding.gradual and age_s > tuning.FEW_DAYS_S and finding.z[0] < tuning.WEAK_SUPPORT_Z:
        return False
    return _views_agree(sizes, stds)


def _views_agree(sizes: Floats, stds: Floats) -> bool:
    return bool(abs(sizes[0] - sizes[-1]) < tuning.SUPPORT_Z * np.hypot(stds[0], stds[-1]))

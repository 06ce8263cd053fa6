"""Real is not the same as important: which certain changes page someone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats
from spanpulse.bundle.limits import Limits
from spanpulse.channels import Channel
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.times import YEAR_S
from spanpulse.verdict import tuning


@dataclass
class Stage:
    """One stretch of movement of a target, which began when its change stood at ``before``.

    ``seen_s`` is when the latest of it became certain. ``z`` is its strongest evidence so far, by view.
    """

    onset_s: float
    seen_s: float
    gradual: bool
    before: float
    z: tuple[float, ...]
    unseen_s: float = 0.0
    waited: bool = False
    paged: bool = False

    @property
    def watched_from_s(self) -> float:
        """The onset, had there been no gaps. What came in an outage may have come at once."""
        return self.onset_s + self.unseen_s


@dataclass(frozen=True)
class Disturbances:
    """What may disturb the targets at ``now_s``: ice, each one's ``spreads`` about its level, and the
    largest change that has ``passed`` by itself in each."""

    now_s: float
    icy: bool
    spreads: Floats
    passed: Floats


class Importance:
    """``least`` is each target's least change. It follows the site's settings."""

    def __init__(self, limits: Limits, alarms: AlarmSettings) -> None:
        self.least, self.frequencies = limits.by_target("least_change"), limits.by_target("frequency")
        self.ageing_per_year = self.frequencies * alarms.ageing_percent_per_year / 100
        self.few_days_s = np.maximum(tuning.FEW_DAYS_S, limits.by_target("run") * limits.by_target("step_s"))
        weather_s = np.where(np.isfinite(self.frequencies), tuning.RAIN_S, tuning.SUN_S)
        self.transient_s = np.maximum(weather_s, limits.by_target("run") * limits.by_target("step_s"))
        self._targets = limits.targets
        self._ageing = self.frequencies * alarms.ageing_percent / 100
        self._stiffens = np.isfinite(limits.by_target("ceiling"))
        self._stiffest = tuning.STIFFEST * limits.by_target("median")

    def update_least_changes(self, channels: Mapping[str, Channel]) -> None:
        """Take the least changes that the site now states."""
        self.least = np.array(
            [channels[name].least_change or one.least_change for name, one in self._targets.items()]
        )

    @property
    def drift_limits(self) -> Floats:
        """The total at which a slow drift is an incident."""
        return np.where(np.isfinite(self._ageing), self._ageing, tuning.DRIFT_CHANGES * self.least)

    def pages(self, target: int, stage: Stage, moved: float, reviewed_s: float) -> bool:
        """Whether a stage in which the target has ``moved`` this far is large and quick enough to page.

        ``reviewed_s`` is the time of the review before this one.
        """
        took_s, few_days_s = max(stage.seen_s - stage.onset_s, 1), self.few_days_s[target]
        # A step takes some days to become certain, but one that takes weeks may as well be a drift.
        allowed_s = few_days_s * (1 if stage.gradual else tuning.STEP_PATIENCE)
        quick = (
            abs(moved) * min(allowed_s / max(stage.seen_s - stage.watched_from_s, 1), 1) >= self.least[target]
        )
        if np.isnan(self.frequencies[target]):
            # One that has waited is decided once, as the weather ends and before the next day's sun.
            passed_s = max(stage.seen_s, stage.watched_from_s + self.transient_s[target])
            in_time = reviewed_s < passed_s if stage.waited else reviewed_s - stage.seen_s <= few_days_s
            return bool(quick and in_time)
        outruns_ageing = -moved * YEAR_S / took_s > self.ageing_per_year[target]
        outruns_ageing &= abs(moved) >= tuning.GONE * self.least[target]
        return bool(quick or (stage.gradual and took_s > tuning.RAIN_S and outruns_ageing))

    def may_be_transient(self, target: int, stage: Stage, moved: float, disturbances: Disturbances) -> bool:
        """Whether rain, sun or ice could have done this, so that it has to outlast them to page."""
        size, least = abs(moved), self.least[target]
        if disturbances.icy and self._stiffens[target] and 0 < moved < self._stiffest[target]:
            return True
        if (
            disturbances.now_s - stage.watched_from_s >= self.transient_s[target]
            or size >= tuning.DRIFT_CHANGES * least
        ):
            return False
        if size < tuning.TRANSIENT_MARGIN * disturbances.passed[target]:
            return True
        if np.isnan(self.frequencies[target]):
            clear_step = not stage.gradual and size >= tuning.CLEAR_STEP * least
            return bool(size < tuning.SUN_SPREADS * disturbances.spreads[target] and not clear_step)
        sudden = not stage.gradual or stage.seen_s - stage.onset_s <= tuning.SUN_S
        clear_fall = moved < 0 and sudden and stage.z[0] >= tuning.SUDDEN_FALL_Z
        return bool(size < tuning.RAIN * self.frequencies[target] and not clear_fall)

    def level_walk(self, target: int, stage: Stage, size: float, since_s: float, now_s: float) -> float:
        """How far the level of a frequency in alarm may have walked since then, for a return to show."""
        if np.isnan(self.frequencies[target]):
            return 0.0
        may_be_rain = (
            abs(size) < tuning.RAIN * self.frequencies[target] and now_s - stage.onset_s < 2 * tuning.RAIN_S
        )
        share = np.clip((now_s - since_s) / (tuning.RAIN_S if may_be_rain else tuning.RETURN_S), 0, 1)
        return float(min(abs(size), 2 * self.least[target]) * np.sqrt(share))

    def has_returned(self, target: int, size: float, std: float, peak: float) -> bool:
        return abs(size) < min(max(tuning.GONE * self.least[target], 2 * std), abs(peak) / 2)

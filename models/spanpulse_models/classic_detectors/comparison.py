"""Running the papers' rules, by name, on the residuals of an assessment."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spanpulse.arrays import Floats, Mask
from spanpulse.bundle import Manifest
from spanpulse.columns import EXPECTED, RESIDUAL
from spanpulse.errors import InputError
from spanpulse.table import Table
from spanpulse.times import DAY_S
from spanpulse_models.classic_detectors import rules
from spanpulse_models.classic_detectors.rules import TargetResiduals

Rule = Callable[[TargetResiduals], Mask]

DETECTORS: Mapping[str, tuple[Rule, ...]] = {
    "3-sigma": (rules.three_sigma,),
    "z-score": (rules.z_score,),
    "isolation-forest": (rules.isolation_forest,),
    "lof": (rules.local_outlier_factor,),
    "union": (rules.z_score, rules.isolation_forest, rules.local_outlier_factor),
    "monthly": (rules.monthly,),
    "change-points": (rules.change_points,),
}
_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Detection:
    """``flags`` is rows × targets, unset in the baseline. ``judged`` marks the other rows with a value."""

    name: str
    time_s: Floats
    targets: tuple[str, ...]
    flags: Mask
    judged: Mask

    @property
    def share(self) -> float:
        """Of the judged rows, those with a flag on any target."""
        return float(self.flags.any(axis=1).sum() / max(self.judged.sum(), 1))

    @property
    def alarms_s(self) -> Floats:
        """When it would have paged: at each flag after a day without one."""
        flagged_s = self.time_s[self.flags.any(axis=1)]
        return flagged_s[np.diff(flagged_s, prepend=-np.inf) > DAY_S]


def detect(names: Sequence[str], judged: Table, manifest: Manifest) -> list[Detection]:
    """``judged`` is an assessment's table, which must include the baseline. ``all`` names every detector."""
    names = list(DETECTORS) if "all" in names else list(dict.fromkeys(names))
    if unknown := [name for name in names if name not in DETECTORS]:
        raise InputError(f"There is no detector {unknown[0]!r}; choose from {', '.join(DETECTORS)} or all.")
    known = np.isfinite(judged.matrix([target + RESIDUAL for target in manifest.targets]))
    later = known & ~manifest.baseline.contains(judged.time_s)[:, None]
    series = target_series(judged, manifest)
    if names and not series:
        raise InputError(
            f"The detectors learn from the baseline ({manifest.baseline}), which the table lacks."
        )
    flags = {rule: np.zeros(known.shape, bool) for name in names for rule in DETECTORS[name]}
    for index, target in enumerate(manifest.targets):
        for rule in flags if target in series else ():
            flags[rule][known[:, index], index] = rule(series[target])
    found = {name: later & np.any([flags[rule] for rule in DETECTORS[name]], axis=0) for name in names}
    return [
        Detection(name, judged.time_s, manifest.targets, found[name], later.sum(axis=1) > 0) for name in names
    ]


def target_series(judged: Table, manifest: Manifest) -> dict[str, TargetResiduals]:
    """For each target of which the table has enough of the baseline."""
    series = {}
    for target in manifest.targets:
        known = np.isfinite(judged.column_or_nan(target + RESIDUAL))
        time_s, residuals = judged.time_s[known], judged.column_or_nan(target + RESIDUAL)[known]
        baseline = manifest.baseline.contains(time_s)
        if baseline.sum() >= _FEWEST_ROWS and residuals[baseline].std() > 0:
            measured = residuals + judged.column_or_nan(target + EXPECTED)[known]
            series[target] = TargetResiduals(
                time_s, residuals, baseline, float(measured[baseline].std()) or 1.0
            )
    return series

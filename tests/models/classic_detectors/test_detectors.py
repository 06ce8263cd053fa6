import numpy as np
import pytest

from spanpulse.times import HOUR_S
from spanpulse_models.classic_detectors import rules
from spanpulse_models.classic_detectors.rules import TargetResiduals
from support.verdicts import day

TIME_S = day(0) + HOUR_S * np.arange(24 * 182)
BASELINE, DAMAGED = day(60) > TIME_S, day(121) <= TIME_S
HEALTHY = ~BASELINE & ~DAMAGED
SERIES = TargetResiduals(
    TIME_S, np.random.default_rng(0).normal(size=len(TIME_S)) + 8 * DAMAGED, BASELINE, 4.0
)


@pytest.mark.parametrize(
    ("rule", "false_share"),
    [
        (rules.three_sigma, (0.0005, 0.008)),
        (rules.z_score, (0.0005, 0.008)),
        (rules.isolation_forest, (0.03, 0.07)),
        (rules.local_outlier_factor, (0, 0.02)),
        (rules.monthly, (0, 0)),
        (rules.change_points, (0, 0)),
    ],
)
def test_each_rule_flags_a_large_step_and_its_own_share_of_healthy_rows(rule, false_share):
    flags = rule(SERIES)
    assert flags[DAMAGED].mean() > 0.99
    assert false_share[0] <= flags[HEALTHY].mean() <= false_share[1]


def test_monthly_errors_are_in_standard_deviations_of_the_target():
    months, errors = rules.monthly_errors(SERIES)
    assert str(months[-1]) == "2024-06"
    assert errors == pytest.approx([0.2] * 4 + [2] * 2, rel=0.1)

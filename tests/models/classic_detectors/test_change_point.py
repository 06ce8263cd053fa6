import numpy as np
import pytest

from spanpulse.times import DAY_S
from spanpulse_models.classic_detectors.change_point import find_change


@pytest.mark.parametrize("gradual", [False, True])
def test_a_change_point_is_found(gradual):
    time_s = DAY_S * np.arange(100.0)
    shape = np.maximum(time_s / DAY_S - 60, 0) / 39 if gradual else time_s >= 60 * DAY_S
    values = 3 - 8 * shape + np.random.default_rng(0).normal(0, 0.5, 100)
    point = find_change(time_s, values, np.full(100, 4.0))
    assert point.gradual == gradual
    assert point.onset_s / DAY_S == pytest.approx(60, abs=2)
    assert point.size == pytest.approx(-8, abs=0.5)

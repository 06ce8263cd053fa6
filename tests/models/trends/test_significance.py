import numpy as np
import pytest

from spanpulse_models.trends import find_trends
from spanpulse_models.trends.sensors import prepare
from spanpulse_models.trends.significance import LEVEL, DriftTest
from support.ageing import sensor_set
from support.drifting import ageing_bridge, creep, lagged_set


def p_values(table):
    return DriftTest(prepare(table, list(table.numbers), None)[1]).p_values()


def called(family, sets, **options):
    return sum(p_values(family(seed, 8, **options)).min() <= LEVEL for seed in range(sets))


both_families = pytest.mark.parametrize("family", [sensor_set, lagged_set])


@both_families
def test_driftless_sets_are_seldom_significant(family):
    assert sum(called(family, 10, memories_days=[days]) for days in (0.2, 5, 60, np.inf)) <= 2


def test_a_few_random_walks_among_quiet_sensors_are_seldom_significant():
    assert called(lagged_set, 60, memories_days=[np.inf, 3, 3, 3, 3]) <= 3


@both_families
def test_a_drift_hidden_under_weather_is_found(family):
    assert called(family, 10, drift=0.4) == 10


@both_families
def test_creep_that_slows_down_is_found(family):
    assert called(family, 4, drift=2, shape=creep) == 4


def test_a_drifting_sensor_lends_no_drift_to_its_neighbours():
    for seed in range(5):
        assert list(p_values(lagged_set(seed, 4, drift=2)) <= LEVEL) == [True, False, False, False]


@pytest.mark.parametrize("seed", [1, 7])
def test_a_loss_that_every_mode_shares_is_found(seed):
    assert p_values(ageing_bridge(seed, 0)).min() > LEVEL
    assert find_trends(ageing_bridge(seed, 0.025)).proxies[0].significant


def test_a_drifting_thermometer_is_not_taken_for_ageing():
    (proxy,) = [one for one in find_trends(ageing_bridge(0, 0, 6)).proxies if one.significant]
    assert "temperature" in proxy.sensors


def test_random_walks_look_monotonic_and_are_not_significant():
    best = find_trends(sensor_set(0, 20, memories_days=[np.inf], noise=0.5)).proxies[0]
    assert best.monotonicity > 0.9
    assert not best.significant


@pytest.mark.parametrize(("drifting", "words"), [(1, "check these sensors"), (4, "may be ageing")])
def test_one_drifting_sensor_is_not_taken_for_ageing(drifting, words):
    trends = find_trends(sensor_set(1, 10, drift=5, drifting=drifting))
    assert sum(proxy.significant for proxy in trends.proxies) == min(drifting, 3)
    assert words in trends.conclusion


def test_half_a_year_is_too_short():
    trends = find_trends(sensor_set(0, 4, years=0.5, drift=3))
    assert trends.too_short
    assert "too short to tell ageing from season" in trends.conclusion
    assert {proxy.p_value for proxy in trends.proxies} == {1}

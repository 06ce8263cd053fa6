import numpy as np
import pytest

from spanpulse.errors import InputError
from spanpulse.table import Table
from spanpulse_models.trends import find_trends
from spanpulse_models.trends.conditions import find_conditions
from support.ageing import sensor_set, slow_noise

INDEX = np.arange(32)
METADATA = {
    "x": INDEX // 2 % 8 * 1.0,
    "Sensor ID": np.array([f"S{index}" for index in INDEX], object),
    "side": np.array(["top", "Top "] * 8 + ["bottom"] * 16, object),
    "orientation": np.array(["along", "across"] * 16, object),
}


def test_the_drifting_group_is_described_and_its_median_is_a_proxy():
    trends = find_trends(sensor_set(0, 32, drift=5, drifting=8, gaps=True), metadata=METADATA)
    group = trends.groups[0]
    assert set(group.description.split(" and ")) == {"side = top", "x ≤ 3"}
    assert group.p_value < 0.02
    (median,) = (proxy for proxy in trends.proxies if proxy.formula.startswith("median"))
    assert median.sensors == tuple(f"s{index}" for index in range(8))
    assert median.significant


def test_one_drifting_sensor_does_not_make_its_group_significant():
    trends = find_trends(sensor_set(0, 32, drift=20), metadata=METADATA)
    assert [proxy.significant for proxy in trends.proxies if not proxy.expression] == [False]


def test_descriptions_of_other_sensors_are_refused():
    with pytest.raises(InputError, match="names the table's sensors"):
        find_trends(sensor_set(0, 4), metadata={"x": METADATA["x"]})


@pytest.fixture
def weather():
    random, time_s = np.random.default_rng(0), np.arange(730 * 24) * 3600.0
    return Table(
        time_s, {name: 10 * slow_noise(random, len(time_s), 3600, 4) for name in ("warmth", "damp", "wind")}
    )


def test_the_weather_that_ages_is_found(weather):
    harsh = (weather.numbers["warmth"] > 3) & (weather.numbers["damp"] < -3)
    proxy = np.cumsum(harsh) / 24 + 0.3 * weather.numbers["wind"]
    best = find_conditions(weather.time_s, proxy, weather)[0]
    assert {condition[:-1].rstrip("-.0123456789 ") for condition in best.description.split(" and ")} == {
        "warmth ≥",
        "damp ≤",
    }
    assert best.p_value <= 0.02
    assert best.rate_per_day > 5 * best.rate_otherwise_per_day


def test_following_the_weather_is_no_condition(weather):
    proxy = (
        weather.time_s / 1e6
        + weather.numbers["warmth"]
        + np.random.default_rng(1).standard_normal(len(weather))
    )
    assert find_conditions(weather.time_s, proxy, weather)[0].p_value > 0.05


def test_weather_of_other_years_is_refused(weather):
    with pytest.raises(InputError, match="share 0 days"):
        find_conditions(weather.time_s + 1e9, weather.time_s, weather)

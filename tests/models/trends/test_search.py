from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from spanpulse.errors import InputError
from spanpulse.readers import read_table
from spanpulse.table import Table
from spanpulse_models.trends import find_trends
from spanpulse_models.trends.monotonicity import monotonicity
from support.ageing import exhaustive_monotonicity, sensor_set, small_case


def test_monotonicity_is_spearmans_with_ties_and_gaps():
    values = np.round(np.random.default_rng(0).normal(np.linspace(2, 0, 500)))
    values[::7] = np.nan
    assert monotonicity(values) == pytest.approx(-spearmanr(values, np.arange(500), nan_policy="omit")[0])


@pytest.mark.parametrize(
    ("name", "limit", "published"), [("artificial", None, 0.976), ("climate", 0.8, 0.925)]
)
def test_the_authors_sets(data, name, limit, published):
    trends = find_trends(read_table(data / f"history/lmfd/{name}.txt"), max_monotonicity=limit)
    assert trends.proxies[0].monotonicity >= published


@pytest.mark.parametrize("seed", range(3))
def test_no_worse_than_an_exhaustive_search(seed):
    table = small_case(seed)
    assert find_trends(table, proxies=1).proxies[0].monotonicity >= exhaustive_monotonicity(table) - 1e-4


def test_the_printed_formula_gives_the_proxy():
    table = small_case(5)
    for proxy in find_trends(table).proxies:
        values = eval(proxy.formula, {"exp": np.exp}, dict(table.numbers))
        assert spearmanr(values, table.time_s)[0] == pytest.approx(proxy.monotonicity, abs=1e-4)


def test_a_third_term_cancels_a_second_kind_of_weather():
    random, time_s = np.random.default_rng(0), np.arange(1500) * 43200.0
    sun, rain, *others = random.standard_normal((12, 1500))
    numbers = {"a": sun + rain + 0.3 * np.linspace(0, 1, 1500), "b": sun - rain, "c": 3 * rain + 50}
    table = Table(time_s, numbers | {f"n{index}": noise for index, noise in enumerate(others)})
    assert find_trends(table, proxies=1).proxies[0].monotonicity < 0.3
    best = find_trends(table, terms=3, proxies=1).proxies[0]
    assert (set(best.sensors), round(best.monotonicity, 3)) == ({"a", "b", "c"}, 1)
    assert "exp" not in best.formula


def test_dead_stuck_and_wild_sensors_do_not_hide_a_drift_or_pass_for_one():
    table = sensor_set(3, 8, drift=0.8, gaps=True)
    row = np.arange(len(table))
    broken = {
        "s0": np.where(row % 97 == 0, -25800, table.numbers["s0"]),
        "s1": np.where(row > 1100, np.nanmax(table.numbers["s1"]), table.numbers["s1"]),
        "dead": np.full(len(table), np.nan),
        "flat": np.ones(len(table)),
        "brief": np.where(row < 200, row + row % 3, np.nan),
        "record": row + 5.0,
    }
    trends = find_trends(table.with_numbers(broken))
    assert {sensor.name for sensor in trends.sensors if sensor.set_aside} == {
        "dead",
        "flat",
        "brief",
        "record",
    }
    assert "s0" in trends.proxies[0].sensors
    assert [proxy.significant for proxy in trends.proxies] == [True, False, False]


def test_ties_are_not_taken_for_order():
    random = np.random.default_rng(0)
    table = Table(np.arange(900) * 86400.0, {name: random.integers(2, size=900) * 1.0 for name in "abc"})
    assert find_trends(table).proxies[0].monotonicity < 0.15


def test_a_sensor_read_weekly_among_hourly_ones_counts():
    table = sensor_set(0, 5, rows=17000, drift=2)
    weekly = np.where(np.arange(17000) % 168 == 0, table.numbers["s0"], np.nan)
    best = find_trends(table.with_numbers({"s0": weekly})).proxies[0]
    assert "s0" in best.sensors
    assert best.significant


def test_too_few_sensors_or_rows_are_refused():
    table = sensor_set(0, 2)
    for bad in (
        replace(table, numbers={"s0": table.numbers["s0"]}),
        table.with_numbers({"s1": np.zeros(len(table))}),
    ):
        with pytest.raises(InputError, match="at least two"):
            find_trends(bad)
    with pytest.raises(InputError, match="rows"):
        find_trends(table.rows(slice(5)))


def test_sensors_count_when_the_weather_has_a_longer_record():
    table = sensor_set(0, 5, rows=3000, years=8, drift=4)
    late = {name: np.where(np.arange(3000) > 1800, table.numbers[name], np.nan) for name in ("s0", "s1")}
    best = find_trends(table.with_numbers(late)).proxies[0]
    assert "s0" in best.sensors
    assert best.significant


def test_a_sensor_with_half_the_record_does_not_outrank_whole_ones(data):
    best = find_trends(read_table(data / "history/lmfd/climate.txt"), max_monotonicity=0.8).proxies[0]
    assert np.isfinite(best.values).all()
    assert best.monotonicity > 0.925

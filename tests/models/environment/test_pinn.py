"""Each physics term on a baseline that would mislead a plain network, and on one that refutes it."""

from functools import cache

import numpy as np
import pytest

from spanpulse.errors import InputError
from spanpulse.simulator.weather import wander
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse_models.training import train
from support.training import steady

TIME_S = 1.7e9 + 3600.0 * np.arange(24 * 30)
DAY = (TIME_S - TIME_S[0]) / DAY_S
NOISE = np.random.default_rng(0).normal(0, 0.002, (4, len(DAY)))


def slopes(bundle, temperatures):
    return np.diff(steady(bundle, temperatures), axis=0) / np.diff(temperatures)[:, None]


@cache
def after_settled_weather():
    """Every day is alike, so the rows cannot tell the temperature's effect from that of the hour."""
    air = 20 + 3 * np.sin(2 * np.pi * DAY)
    traffic = 0.009 * np.sin(2 * np.pi * DAY)
    targets = {
        "f1": 4 * (1 - 0.0015 * (air - 20)) + traffic + 6 * NOISE[0],
        "f2": 6 + 0.004 * air + traffic + 6 * NOISE[1],
    }
    table = Table(TIME_S, {**targets, "temperature": air})
    return train(table, Period(), model="pinn", slopes={"f2": 0.004}).bundle


@cache
def after_varied_weather():
    air = 15 + 6 * np.sin(DAY) + 3 * np.sin(2 * np.pi * DAY)
    targets = {
        "rising [Hz]": 5 + 0.002 * air + NOISE[0],
        "steel [Hz]": 5 - 0.001 * air + NOISE[1],
        "turning [Hz]": 5 + 0.0006 * (air - 17) ** 2 + NOISE[2],
    }
    return train(with_units(targets, air), Period(), model="pinn")


def with_units(targets, air):
    names = {header: header.rstrip("]").split(" [") for header in targets}
    numbers = {names[header][0]: values for header, values in targets.items()}
    return Table(TIME_S, {**numbers, "temperature": air}, units=dict(names.values()))


def test_where_the_baseline_cannot_tell_a_frequency_gets_the_slope_of_concrete():
    found = slopes(after_settled_weather(), [5, 17, 23, 35])[:, 0]
    assert found == pytest.approx([-0.0015 * 4] * 3, rel=0.15)


def test_a_stated_slope_holds_within_the_trained_range_and_beyond_it():
    assert slopes(after_settled_weather(), [5, 17, 23, 35])[:, 1] == pytest.approx([0.004] * 3, rel=0.15)


def test_wander_is_not_learnt_as_turns_in_the_response():
    """Each temperature is seen on few days, so a plain network takes their wander for its effect."""
    air, signs = 15 + 6 * np.sin(DAY / 2) + 0.5 * np.sin(2 * np.pi * DAY), np.tile([-1, 1], 4)
    cracks = {
        f"crack{number} [mm]": 1 + 0.002 * sign * air + 0.02 * wander(0, number, DAY_S / 2, TIME_S)
        for number, sign in enumerate(signs)
    }
    curves = steady(train(with_units(cracks, air), Period(), model="pinn").bundle, np.arange(9, 22)) * signs
    reversals = (np.maximum.accumulate(curves) - curves).max(axis=0)
    assert reversals.mean() < 0.003, reversals


def test_a_mode_that_is_unlike_concrete_keeps_its_own_slope_far_beyond_the_range():
    found = slopes(after_varied_weather().bundle, [-9, 6, 24, 39])[:, :2]
    np.testing.assert_allclose(found, [[0.002, -0.001]] * 3, rtol=0.15)


def test_a_response_that_truly_turns_is_left_to_the_data_by_one_of_the_papers_choices():
    scores = [score for score in after_varied_weather().comparison if score.target == "turning"]
    papers = {"pinn λ=0 μ=0.05", "pinn λ=0 μ=0"}
    assert papers <= {score.model for score in scores}
    (chosen,) = (score for score in scores if score.chosen)
    assert chosen.model in papers
    assert chosen.held_out_error < 0.0025


def test_a_slope_for_an_unknown_target_is_refused():
    table = with_units({"rising [Hz]": 5 + NOISE[0]}, 15 + np.sin(DAY))
    with pytest.raises(InputError, match="one of rising"):
        train(table, Period(), model="pinn", slopes={"falling": 0.01})

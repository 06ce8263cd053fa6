import numpy as np

from spanpulse.times import DAY_S
from spanpulse_models.fitting.folds import Folds
from spanpulse_models.fitting.selection import choose


def test_the_simpler_candidate_wins_a_tie_and_only_a_tie():
    block = np.arange(10)
    erratic = 1 + 0.1 * (-1.0) ** block - 0.01
    richer = np.column_stack([erratic, np.full(10, 0.99), np.r_[0.01, np.ones(9)], np.full(10, 1.1)])
    assert choose(np.array([np.ones((10, 4)), richer]), block).tolist() == [0, 1, 1, 0]


def test_separate_days_are_held_out_whole():
    time_s = np.concatenate([day * DAY_S + 3600 * np.arange(20) for day in (0, 17, 40, 41, 90)])
    assert Folds.of(time_s).fold.tolist() == np.repeat(range(5), 20).tolist()


def test_a_candidate_ties_within_its_own_tolerance():
    loss = np.array([np.tile([1.004, 1.006], (10, 1)), np.ones((10, 2))]) ** 2
    assert choose(loss, np.arange(10)).tolist() == [1, 1]
    assert choose(loss, np.arange(10), [0.005, 0]).tolist() == [0, 1]

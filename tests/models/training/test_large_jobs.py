from dataclasses import astuple

import numpy as np
import pytest

from spanpulse.bundle import Bundle
from spanpulse.errors import InputError
from spanpulse.features import Feature, InputChannel, Kind, computation, compute_features, features_at
from spanpulse.settings.alarms import AlarmSettings
from spanpulse.simulator import Damage
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S, Period
from spanpulse.verdict import Judge, assess, judge
from spanpulse_models.training import group_fit, sampling, train
from support.training import SUMMER_S, first_days, rms, scaled_residuals, small_bridge, with_gaps

STEP = Damage(SUMMER_S + 33 * DAY_S, tilts={40: 8e-4})
WIDE = with_gaps(
    small_bridge(tiltmeters=62, damage=(STEP,)).history(SUMMER_S, 36), ["tilt3", "tilt41", "tilt60"], 0.1
)


@pytest.fixture(scope="module")
def grouped():
    return Bundle.from_bytes(train(WIDE, first_days(WIDE, 30)).bundle.to_bytes())


def test_targets_that_move_alike_share_a_group_despite_gaps():
    rng = np.random.default_rng(0)
    family = rng.permutation(np.repeat(range(3), (60, 35, 50)))
    y = rng.normal(size=(400, 3))[:, family] * rng.choice([-1, 1], 145) + rng.normal(0, 0.5, (400, 145))
    y[rng.random(y.shape) < rng.uniform(0, 0.6, 145)] = np.nan
    found = {tuple(group) for group in sampling.similar_targets(y)}
    assert found == {tuple(np.flatnonzero(family == one)) for one in range(3)}


@pytest.mark.parametrize("targets", [65, 97, 300])
def test_unrelated_or_equal_targets_are_all_grouped_within_the_limits(targets):
    noise = np.random.default_rng(0).normal(size=(50, targets))
    for y in (noise, noise[:, [0] * targets]):
        groups = sampling.similar_targets(y)
        assert sorted(np.concatenate(groups)) == list(range(targets))
        assert all(32 <= len(group) <= 64 for group in groups)


def test_groups_predict_each_target_near_its_noise_and_state_their_spread(grouped):
    assert len(grouped.manifest.views["coherence"].groups) == 2
    grouped.verify()
    healthy = WIDE.during(Period(SUMMER_S + 30 * DAY_S, STEP.start_s - 1))
    residuals = (
        healthy.matrix(grouped.manifest.targets) - grouped.predict(healthy).views["coherence"].expected
    )
    assert np.median(rms(residuals)[4:]) < 1.2 * small_bridge().tilt_scatter
    assert rms(residuals)[4:].max() < 1.7 * small_bridge().tilt_scatter
    assert np.median(rms(scaled_residuals(grouped, healthy, "coherence"))) == pytest.approx(1, abs=0.15)


def test_a_step_among_grouped_targets_is_found_alike_row_by_row_and_in_parts(grouped, monkeypatch):
    table = WIDE.during(Period(STEP.start_s - 5 * HOUR_S, STEP.start_s + 12 * HOUR_S))
    whole = assess(table, grouped)
    assert [one.channels for one in whole.incidents] == [("tilt41",)]
    gateway = Judge(grouped, AlarmSettings())
    singly = Table.concatenate(
        [gateway.judge(table.rows(slice(row, row + 1))).table for row in range(len(table))]
    )
    monkeypatch.setattr(judge, "_VALUES_AT_ONCE", 0)
    monkeypatch.setattr(judge, "_FEWEST_ROWS_AT_ONCE", 5)
    in_parts = assess(table, grouped)
    assert [(row, astuple(one)[:5]) for row, one in in_parts.events] == [
        (row, astuple(one)[:5]) for row, one in whole.events
    ]
    for other in (singly, in_parts.table):
        assert list(other.text("state")) == list(whole.table.text("state"))
        for name, column in whole.table.numbers.items():
            np.testing.assert_allclose(other.column(name), column, rtol=1e-6, atol=1e-12, err_msg=name)


def test_a_fault_and_an_unlearnt_channel_in_an_early_part_are_kept(monkeypatch):
    time_s = SUMMER_S + HOUR_S * np.arange(12)
    early = np.arange(12) == 6
    table = Table(time_s, {"f1": np.where(early, 2.0, np.nan), "temperature": np.where(early, -258.0, 20.0)})
    monkeypatch.setattr(judge, "_VALUES_AT_ONCE", 0)
    monkeypatch.setattr(judge, "_FEWEST_ROWS_AT_ONCE", 4)
    found = Judge(None, AlarmSettings()).judge(table)
    assert list(found.table.text("temperature_fault")) == list(np.where(early, "impossible", ""))
    assert [one.channel for one in found.not_judged] == ["f1"]


def test_more_targets_than_the_limit_are_refused():
    table = Table(WIDE.time_s[:40], {f"tilt{number}": WIDE.column("tilt1")[:40] for number in range(1001)})
    with pytest.raises(InputError, match="1,001 targets, and the limit is 1,000; choose with --targets"):
        train(table, Period())


def test_the_sample_of_rows_keeps_a_sparse_target_whole_and_most_neighbours():
    rows = np.arange(500_000)
    by_hand = rows % 1440 == 7
    sample = sampling.sampled_rows(len(rows), [rows >= 0, by_hand])
    assert by_hand[sample].sum() == by_hand.sum()
    assert 40_000 <= len(sample) <= 40_000 + by_hand.sum()
    assert np.isin(sample - 6, sample).mean() > 0.6
    assert np.bincount(sample // 50_000) == pytest.approx(4000, rel=0.2)


def test_a_fit_on_a_sample_still_predicts_every_row_of_the_baseline(monkeypatch):
    table = small_bridge().history(SUMMER_S, 12, step_s=600)
    measured = table.matrix(["f1", "f2", "f3", "f4"])
    whole = train(table, Period())
    monkeypatch.setattr(sampling, "MOST_ROWS", 800)
    monkeypatch.setattr(group_fit, "_ROWS_AT_ONCE", 500)
    sampled = train(table, Period())
    assert sampled.bundle.manifest.rows == whole.bundle.manifest.rows == len(table)
    for name, view in whole.held_out.views.items():
        errors = rms(measured - sampled.held_out.views[name].expected)
        assert errors == pytest.approx(rms(measured - view.expected), rel=0.05)


def test_features_of_some_rows_equal_those_of_the_whole_table(monkeypatch):
    features = [
        Feature(kind=kind, channel="tilt3", span_s=2 * DAY_S, swing=1) for kind in (Kind.MEAN, Kind.LEVEL)
    ]
    channels, rows = {"tilt3": InputChannel(low=-1, high=1, step_s=HOUR_S)}, np.r_[3:130, 400:800:7]
    monkeypatch.setattr(computation, "_ROWS_AT_ONCE", 100)
    some, whole = features_at(features, channels, WIDE, rows), compute_features(features, channels, WIDE)
    np.testing.assert_allclose(some.values, whole.values[rows], rtol=1e-9)
    np.testing.assert_allclose(some.uncertainties, whole.uncertainties[rows], atol=1e-9)

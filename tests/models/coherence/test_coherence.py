import numpy as np
import pytest

from spanpulse.simulator import Damage
from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse_models.coherence.cointegration import johansen
from spanpulse_models.fitting.problem import TooLittleBaseline
from spanpulse_models.training import train
from support.training import SUMMER_S, first_days, rms, scaled_residuals, small_bridge

TIME_S = 1.7e9 + 3600.0 * np.arange(3000)


def shared_walks(channels, walks):
    rng = np.random.default_rng(1)
    trends = rng.normal(size=(3000, walks)).cumsum(axis=0)
    return trends @ rng.normal(size=(walks, channels)) + rng.normal(0, 0.5, (3000, channels))


@pytest.mark.parametrize(("channels", "walks"), [(4, 1), (5, 2), (15, 2), (16, 14)])
def test_johansen_finds_every_vector(channels, walks):
    assert johansen(shared_walks(channels, walks))[0].shape == (channels, channels - walks)


@pytest.mark.parametrize(("walks", "rows"), [(2, 500), (5, 100), (14, 600)])
def test_the_rank_test_holds_its_level_on_unrelated_walks(walks, rows):
    rng = np.random.default_rng(0)
    firsts = [johansen(rng.normal(size=(rows, walks)).cumsum(axis=0))[1][0] for _ in range(150)]
    assert np.mean([one.conclusion == "rejected" for one in firsts]) < 0.1


def test_cointegration_shows_a_step_in_any_channel_while_the_walk_goes_on():
    table = Table(TIME_S, dict(zip("abcd", shared_walks(4, 1).T, strict=True)))
    training = train(table, Period(end_s=TIME_S[1999]), model="cointegration")
    roots = [one.conclusion for one in training.findings if one.test.startswith("Augmented")]
    assert roots == ["unit root"] * 4 + ["stationary"] * 3
    for index, name in enumerate("abcd"):
        moved = table.with_numbers({name: table.column(name) + 5}).rows(slice(2000, None))
        residuals = moved.column(name) - training.bundle.predict(moved).main.expected[:, index]
        assert residuals.mean() == pytest.approx(5, abs=0.5)


def test_the_lagged_network_finds_a_delayed_curve():
    rng = np.random.default_rng(0)
    lead = rng.normal(size=3000)
    table = Table(TIME_S, {"lead": lead, "echo": np.abs(np.roll(lead, 3)) + rng.normal(0, 0.1, 3000)})
    bundle = train(table, Period(end_s=TIME_S[2499]), model="lagged-mlp").bundle
    assert "lags=1" not in bundle.manifest.views["coherence"].models[1]
    assert rms((table.column("echo") - bundle.predict(table).main.expected[:, 1])[2500:]) < 0.15


def test_leave_one_out_puts_the_largest_residual_on_the_pier_that_moved():
    moved = Damage(SUMMER_S + 60 * DAY_S, tilts={6: 4e-5})
    table = small_bridge(modes=(), tiltmeters=15, damage=(moved,)).history(SUMMER_S, 90)
    bundle = train(table, first_days(table, 59), model="leave-one-out").bundle
    last_month = np.abs(scaled_residuals(bundle, table, "coherence")[-720:]).mean(axis=0)
    assert last_month[6] > 2 * np.delete(last_month, 6).max()


def test_too_few_rows_for_cointegration_are_too_little_baseline():
    table = Table(TIME_S[:40], dict(zip("abcdefgh", shared_walks(8, 1)[:40].T, strict=True)))
    with pytest.raises(TooLittleBaseline, match="needs 48 rows"):
        train(table, Period(), model="cointegration")

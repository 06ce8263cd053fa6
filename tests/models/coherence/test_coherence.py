import numpy as np
import pytest

from spanpulse.table import Table
from spanpulse.times import DAY_S, Period
from spanpulse_models.coherence.cointegration import johansen
from spanpulse_models.fitting.problem import TooLittleBaseline
from spanpulse_models.training import train
from support.training import rms

TIME_S = 1.7e9 + 3600.0 * np.arange(3000)
STEP = 0.6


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


def curved_piers():
    """Eight tilts that follow two hidden causes, ``tilt3`` along a curve. It steps at row 2,500."""
    rng = np.random.default_rng(0)
    sun, warmth = rng.uniform(-1.5, 1.5, (2, 3000))
    angles = np.arange(8)[:, None]
    tilts = np.cos(angles) * sun + np.sin(angles) * warmth + rng.normal(0, 0.05, (8, 3000))
    tilts[2] += 2 * np.abs(sun) + STEP * (np.arange(3000) >= 2500)
    return Table(TIME_S, {f"tilt{number + 1}": column for number, column in enumerate(tilts)})


@pytest.mark.parametrize(("model", "least_share"), [("leave-one-out", 0.9), ("autoencoder", 0.6)])
def test_a_step_smaller_than_its_curve_stands_out_on_the_pier_that_moved(model, least_share):
    """The autoencoder sees the value that it rebuilds, and only its narrow layer keeps it from copying."""
    table = curved_piers()
    bundle = train(table, Period(end_s=TIME_S[1999]), model=model).bundle
    residuals = table.matrix(bundle.manifest.targets) - bundle.predict(table).main.expected
    healthy, moved = residuals[2000:2500], residuals[2500:]
    assert (rms(healthy) < STEP / 3).all(), rms(healthy)
    assert least_share < moved[:, 2].mean() / STEP < 1.1
    errors = np.abs(moved).mean(axis=0)
    assert errors[2] > 2 * np.delete(errors, 2).max(), errors


def test_cointegration_of_residuals_removes_the_weather_and_then_a_shared_walk():
    rng = np.random.default_rng(0)
    air, walk = 15 + 5 * np.sin(TIME_S / DAY_S), 0.05 * rng.normal(size=3000).cumsum()
    a, b = walk + 0.3 * air + rng.normal(0, 0.1, 3000), walk - 0.2 * air + rng.normal(0, 0.1, 3000)
    table = Table(TIME_S, {"a": a, "b": b, "temperature": air})
    bundle = train(table, Period(end_s=TIME_S[1999]), model="cointegration", cointegrate="residuals").bundle
    assert (rms((table.matrix(["a", "b"]) - bundle.predict(table).main.expected)[2000:]) < 0.16).all()


def test_too_few_rows_for_cointegration_are_too_little_baseline():
    table = Table(TIME_S[:40], dict(zip("abcdefgh", shared_walks(8, 1)[:40].T, strict=True)))
    with pytest.raises(TooLittleBaseline, match="needs 48 rows"):
        train(table, Period(), model="cointegration")

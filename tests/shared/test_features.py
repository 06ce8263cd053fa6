import numpy as np
import pytest

from spanpulse.features import Feature, InputChannel, Kind, compute_features, lookback_s
from spanpulse.table import Table
from spanpulse.times import DAY_S, HOUR_S

CHANNELS = {"air": InputChannel(low=-70, high=120, step_s=HOUR_S, freezing=0.0)}
EVERY_KIND = [
    Feature(kind=Kind.TIME),
    Feature(kind=Kind.SINE, span_s=DAY_S),
    Feature(kind=Kind.VALUE, channel="air"),
    Feature(kind=Kind.PEER, channel="air", span_s=2 * HOUR_S),
    *(Feature(kind=kind, channel="air", span_s=3 * HOUR_S) for kind in (Kind.MEAN, Kind.RATE, Kind.LEVEL)),
    *(
        Feature(kind=kind, channel="air", span_s=8 * DAY_S)
        for kind in (Kind.MEAN, Kind.FROZEN_SHARE, Kind.LEVEL)
    ),
]


def feature(kind, span_s, time_s, air, **texts):
    one = Feature(kind=kind, channel="air", span_s=span_s, swing=2.0)
    found = compute_features([one], CHANNELS, Table(time_s, {"air": air}, texts))
    return found.values[:, 0], found.uncertainties[:, 0]


def ragged_years():
    rng = np.random.default_rng(0)
    time_s = 1.7e9 + np.cumsum(
        rng.choice([0, 600, 3600, 3601.5, 4e5], 60_000, p=[0.01, 0.2, 0.7, 0.089, 0.001])
    )
    air = 5 * np.sin(time_s / 1e6) + rng.normal(size=len(time_s))
    air[rng.random(len(air)) < 0.3] = np.nan
    air[::997] = 1e30
    return Table(time_s, {"air": air})


def test_a_row_needs_only_its_lookback_and_nothing_later():
    table = ragged_years()
    whole = compute_features(EVERY_KIND, CHANNELS, table).values
    for row in range(1, len(table), 293):
        start = np.searchsorted(table.time_s, table.time_s[row] - lookback_s(EVERY_KIND, CHANNELS))
        alone = compute_features(
            EVERY_KIND, CHANNELS, table.rows(slice(row, row + 1)), table.rows(slice(start, row))
        )
        np.testing.assert_allclose(alone.values[0], whole[row], atol=1e-7)


@pytest.mark.parametrize("step_s", [60, 600, 3600])
def test_a_running_mean_lags_a_ramp_by_a_third_of_its_span_at_any_sampling(step_s):
    time_s = np.arange(0, 3 * DAY_S, step_s)
    mean, _ = feature(Kind.MEAN, DAY_S, time_s, time_s / HOUR_S)
    rate, _ = feature(Kind.RATE, DAY_S, time_s, time_s / HOUR_S)
    assert time_s[-1] / HOUR_S - mean[-1] == pytest.approx(8, abs=0.01)
    assert rate[-1] == pytest.approx(1, abs=0.002)


def test_a_burst_of_readings_counts_for_its_time_only():
    time_s = np.union1d(np.arange(0, 2 * DAY_S, HOUR_S), 40 * HOUR_S + np.arange(3600.0))
    mean, _ = feature(Kind.MEAN, DAY_S, time_s, 10.0 * (time_s // HOUR_S == 40))
    assert mean[-1] < 1


def test_absurd_and_faulty_readings_are_missing():
    time_s, air = np.arange(10) * HOUR_S, np.array([5, 5, 5, -258, 5, 30, np.inf, 5, 5, 5.0])
    faults = np.where(air == 30, "frozen", "").astype(object)
    assert np.isnan(feature(Kind.VALUE, 0, time_s, air, air_fault=faults)[0]).nonzero()[0].tolist() == [
        3,
        5,
        6,
    ]
    np.testing.assert_allclose(feature(Kind.MEAN, DAY_S, time_s, air, air_fault=faults)[0], 5)


def test_a_mean_is_uncertain_until_it_has_a_past_and_unknown_once_that_is_gone():
    time_s = np.arange(100) * HOUR_S
    mean, uncertainty = feature(Kind.MEAN, DAY_S, time_s, np.where(time_s < 50 * HOUR_S, 5.0, np.nan))
    assert uncertainty[0] > 1.8
    assert uncertainty[30] == pytest.approx(0, abs=1e-9)
    assert mean[60] == pytest.approx(5)
    assert np.isnan(mean[75:]).all()


def test_a_frozen_climbs_through_a_frost():
    time_s = np.arange(20 * 24) * HOUR_S
    frozen, _ = feature(Kind.FROZEN_SHARE, 8 * DAY_S, time_s, np.where(time_s < 10 * DAY_S, 5.0, -5.0))
    assert frozen[[9 * 24, 14 * 24, 19 * 24]] == pytest.approx([0, 0.75, 1], abs=0.01)

import numpy as np
import pytest

from spanpulse.observation import Fault
from spanpulse.simulator import START_S, random_bridge
from spanpulse_edge.acquisition import VibrationChecks
from spanpulse_edge.acquisition.checks import average
from spanpulse_edge.sensors.channel import SensorChannel, acceleration, temperature, tilt

UNKNOWN, CHIP = SensorChannel("a"), acceleration("a", 2.048, 25e-6)
SIGNAL = random_bridge(1, channels=1).record(duration_s=100).samples[:, 0]
WHITE = np.random.default_rng(0).standard_normal(len(SIGNAL))


def fault_of(values, channel=UNKNOWN):
    checks = VibrationChecks()
    checks.faults([channel], SIGNAL[:, None], 100)
    return checks.faults([channel], values[:, None], 100).get("a")


@pytest.mark.parametrize("channel", [UNKNOWN, CHIP])
@pytest.mark.parametrize(
    ("values", "fault"),
    [
        (SIGNAL + 9.8, None),
        (100 * SIGNAL, None),
        (WHITE * 1e-3, None),
        (0.012 * np.round(SIGNAL / 0.012), None),
        (np.where(np.arange(len(SIGNAL)) % 100, SIGNAL, np.nan), None),
        (SIGNAL * np.nan, Fault.DEAD),
        (SIGNAL * 0 + 9.8, Fault.FROZEN),
        (np.where(np.arange(len(SIGNAL)) < 6000, SIGNAL, 0.001), Fault.FROZEN),
        (np.clip(3000 * SIGNAL, -20.08, 20.08), Fault.CLIPPED),
        (SIGNAL + 0.2 * WHITE, Fault.NOISY),
        (SIGNAL + 5.0 * (WHITE > 3), Fault.NOISY),
    ],
)
def test_faults_are_told_from_strong_faint_and_coarse_vibration(values, fault, channel):
    assert fault_of(values, channel) == fault


def test_a_chip_cannot_feel_a_steady_five_g():
    assert fault_of(SIGNAL + 49, acceleration("a", 16, 4e-4)) == Fault.IMPOSSIBLE


def test_noise_stays_a_fault_for_as_long_as_it_lasts():
    checks = VibrationChecks()
    checks.faults([UNKNOWN], SIGNAL[:, None], 100)
    assert all(checks.faults([UNKNOWN], WHITE[:, None], 100) for _ in range(200))


@pytest.mark.parametrize("seed", range(5))
def test_healthy_structures_have_no_faults_by_day_or_night(seed):
    bridge, checks = random_bridge(seed), VibrationChecks()
    for hour in range(0, 24, 3):
        record = bridge.record(START_S + 3600 * hour, 60)
        assert checks.faults([SensorChannel(name) for name in record.channels], record.samples, 100) == {}


def test_slow_channels_are_averaged_without_their_glitches():
    channels = [temperature("broken"), temperature("flaky"), tilt("coarse"), tilt("absent")]
    readings = {
        "broken": np.full(5, -258.0),
        "flaky": np.array([20.0, 21.0, -258.0, np.nan]),
        "coarse": np.r_[np.zeros(297), np.full(3, 1e-4), 2.0],
    }
    means, faults = average(channels, readings)
    assert means == pytest.approx({"flaky": 20.5, "coarse": 0.0}, abs=1.1e-6)
    assert faults == {"broken": Fault.IMPOSSIBLE, "absent": Fault.DEAD}

import numpy as np
import pytest

import spanpulse
from spanpulse import Record
from spanpulse.channels import Role
from spanpulse.shaking import Shaking, is_event, vibration_levels
from spanpulse.shaking.response import peak_responses, response_spectrum
from support.campaigns import visit

RATE_HZ = 200.0
TIME_S = np.arange(round(120 * RATE_HZ)) / RATE_HZ


def level_of(samples, unit):
    return vibration_levels(Record(samples, RATE_HZ, units=[unit]))[0]


@pytest.mark.parametrize("hz", [0.47, 3.13, 41.3])
@pytest.mark.parametrize(("unit", "order", "scale"), [("g", 0, 9.80665), ("mm/s", 1, 1e-3), ("µm", 2, 1e-6)])
def test_a_sine_has_its_closed_form_levels_in_any_unit_and_despite_drift(hz, unit, order, scale):
    omega = 2 * np.pi * hz
    level = level_of(0.02 * np.sin(omega * TIME_S + 1) + 1 + 0.002 * TIME_S, unit)
    peak = 0.02 * scale * omega**order
    assert (level.peak, level.rms) == pytest.approx((peak, peak / np.sqrt(2)), rel=0.01)
    assert level.peak_velocity_m_s == pytest.approx(peak / omega, rel=0.01)


def test_gaps_and_dropped_samples_add_nothing():
    samples = 9.81 + np.sin(2 * np.pi * 2.1 * TIME_S)
    samples[5000:5317] = samples[::1001] = np.nan
    level = level_of(samples, "m/s2")
    assert (level.peak, level.peak_velocity_m_s) == pytest.approx((1, 1 / (2 * np.pi * 2.1)), rel=0.01)


def test_a_pulse_has_its_closed_form_peak_velocity():
    """The derivative of a Gaussian-windowed cosine, whose velocity peaks at 0.3 m/s."""
    time_s, omega = TIME_S - 40, 2 * np.pi * 1.5
    acceleration = (
        -0.3 * np.exp(-(time_s**2)) * (omega * np.sin(omega * time_s) + 2 * time_s * np.cos(omega * time_s))
    )
    level = level_of(acceleration, "m/s2")
    assert (level.peak, level.peak_velocity_m_s) == pytest.approx(
        (np.abs(acceleration).max(), 0.3), rel=0.002
    )


def test_an_unknown_unit_has_no_velocity_and_a_dead_channel_no_level():
    counts, dead = vibration_levels(
        Record(np.c_[5 * np.sin(20 * TIME_S), TIME_S * np.nan], RATE_HZ, units=["counts", "g"])
    )
    assert (counts.peak, counts.unit, counts.peak_velocity_m_s) == (
        pytest.approx(5, rel=0.01),
        "counts",
        None,
    )
    assert (dead.peak, dead.rms) == (None, None)


@pytest.mark.parametrize("damping", [0.02, 0.05])
def test_a_steady_sine_has_the_spectrum_of_the_transfer_function(damping):
    ground = (
        np.sin(2 * np.pi * 10 * TIME_S)
        * np.sin(np.pi / 2 * np.clip(np.minimum(TIME_S, 120 - TIME_S) / 20, 0, 1)) ** 2
    )
    spectrum = response_spectrum(Record(ground, RATE_HZ, units=["m/s2"]), damping)
    ratio = (10 * spectrum.periods_s)[near := spectrum.periods_s < 1]
    assert spectrum.accelerations[near, 0] == pytest.approx(
        1 / np.hypot(1 - ratio**2, 2 * damping * ratio), rel=0.01, abs=5e-4
    )
    assert spectrum.accelerations.max() == pytest.approx(1 / (2 * damping), rel=0.01)


def test_an_impulse_and_a_step_have_their_closed_form_spectra():
    periods_s, damping = np.array([0.5, 2.0, 10.0]), 0.05
    decay = damping / np.sqrt(1 - damping**2)
    impulse = peak_responses(np.array([RATE_HZ]), RATE_HZ, periods_s, damping)
    assert impulse == pytest.approx(2 * np.pi / periods_s * np.exp(-decay * np.arccos(damping)), rel=0.002)
    step = peak_responses(np.ones(len(TIME_S)), RATE_HZ, periods_s, damping)
    assert step == pytest.approx(1 + np.exp(-np.pi * decay), rel=0.002)


def test_an_event_is_told_from_steady_vibration():
    noise = np.random.default_rng(0).normal(size=len(TIME_S))
    burst = Record(noise * ((TIME_S > 30) & (TIME_S < 50)), RATE_HZ)
    assert is_event(burst) and not is_event(Record(noise, RATE_HZ))
    assert Shaking.of(burst).strong_s[0] == pytest.approx(0.9 * 20, rel=0.03)


def test_each_tracked_window_has_its_levels_which_are_judged_only_if_asked():
    sizes = np.random.default_rng(0).lognormal(0, 0.7, 40)
    windows = [
        visit(seed, -0.01 * np.log(size), duration_s=200).samples[:, :2] for seed, size in enumerate(sizes)
    ]
    windows = [size * samples for size, samples in zip(sizes, windows, strict=True)]
    table = spanpulse.track(Record(np.vstack(windows), 50, ["a", "b"], ["m/s2"] * 2, 1.7e9), window=200).table
    assert table.column("b_vibration_rms") == pytest.approx(
        [samples[:, 1].std() for samples in windows], rel=1e-3
    )
    assert {"a_vibration_peak", "a_vibration_ppv"} <= table.numbers.keys()
    assert not any("vibration" in name for role in (Role.TARGET, Role.DRIVER) for name in table.named(role))
    trained = spanpulse.train(table, "..", drivers=["b_vibration_rms"], model="linear")
    assert list(trained.bundle.manifest.drivers) == ["b_vibration_rms"]

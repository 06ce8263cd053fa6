import numpy as np
import pytest

from spanpulse.errors import InputError
from spanpulse.table import Table
from spanpulse_models.calibration import calibrate, natural_frequencies
from support.frames import SPRUNG, beam, exact_hz, noisy_history, storeys

EXACT = {"model_error_percent": 0.01, "modulus_error_percent": 0}
ENDS = {"A": {"y": "fixed", "rz": "left"}, "B": {"y": "fixed", "rz": "right"}}


def steady(hz, seed=0):
    return noisy_history(seed, lambda _: hz, warm=False)


def test_known_springs_lie_in_narrow_intervals_and_beat_clamped_and_hinged():
    result = calibrate(beam(SPRUNG, ["bearing", "abutment"]), steady(exact_hz(4, (3e9,) * 2, (6e9,) * 2)))
    for spring, true in zip(result.overall.springs, (3e9, 6e9), strict=True):
        assert spring.low < true < spring.high < 1.5 * spring.low
    clamped, hinged, sprung = result.supports
    assert sprung.rms_error_percent < 0.1 < 10 < min(clamped.rms_error_percent, hinged.rms_error_percent)
    assert clamped.frequencies_hz == pytest.approx(exact_hz(4, turn=(1e18,) * 2), rel=1e-3)
    assert hinged.frequencies_hz == pytest.approx(exact_hz(4), rel=1e-3)
    assert result.overall.fits
    assert not result.indistinguishable


def test_springs_that_tighten_with_warmth_outweigh_the_modulus():
    def hz(t):
        return exact_hz(3, (3e9,) * 2, (6e9 * np.exp(0.02 * (t - 10)),) * 2, stiffer=1 - 0.002 * (t - 20))

    model = beam(SPRUNG, ["bearing", "abutment"], {"modulus_percent_per_c": -0.2})
    result = calibrate(model, noisy_history(1, hz))
    for rate, true in zip(result.spring_rates, (0, 2), strict=True):
        assert abs(rate.percent_per_c - true) < 3 * rate.percent_per_c_std < 0.5
    for fit in result.by_temperature:
        assert fit.springs[1].low < 6e9 * np.exp(0.02 * (fit.temperature_c - 10)) < fit.springs[1].high
    assert result.slopes["f1"] == pytest.approx(hz(10.5)[0] - hz(9.5)[0], rel=0.05)
    assert result.sensitivities[0].modulus_alone_hz_per_c < 0 < result.slopes["f1"]


@pytest.mark.parametrize("turn", [(5e9, 5e9), (1e9, 2e10)])
def test_the_two_ends_of_a_symmetric_beam_cannot_be_told_apart(turn):
    result = calibrate(beam(ENDS, ["left", "right"]), steady(exact_hz(3, turn=turn)))
    assert result.indistinguishable == (("left", "right"),)
    assert "cannot tell left from right" in " ".join(result.notes)
    for spring in result.overall.springs:
        assert (spring.low or 0) < min(turn) <= max(turn) < (spring.high or np.inf)


def test_a_rigid_bearing_has_only_a_lower_bound():
    result = calibrate(beam(SPRUNG, ["bearing", "abutment"]), steady(exact_hz(3, turn=(6e9,) * 2)))
    assert result.overall.springs[0].high is None
    assert result.overall.springs[0].low > 1e10
    assert "rigid" in " ".join(result.notes)


def test_a_missed_mode_spoils_the_fit_until_the_modes_are_named():
    table = steady(exact_hz(4, (3e9,) * 2, (6e9,) * 2)[[0, 2, 3]])
    assert not calibrate(beam(SPRUNG, ["bearing", "abutment"]), table).overall.fits
    named = beam(SPRUNG, ["bearing", "abutment"], modes={"f1": 1, "f2": 3, "f3": 4}, **EXACT)
    assert [s.stiffness for s in calibrate(named, table).overall.springs] == pytest.approx(
        [3e9, 6e9], rel=0.01
    )


def test_one_row_will_do_and_a_hinged_cantilever_is_a_mechanism():
    table = Table(np.zeros(1), {"f1": exact_hz(1, (1e18, 0), (1e10, 0))})
    result = calibrate(beam({"A": {"y": "fixed", "rz": "foot"}}, ["foot"]), table)
    assert result.overall.springs[0].stiffness == pytest.approx(1e10, rel=0.01)
    assert result.supports[1].frequencies_hz is None


def test_fahrenheit_and_a_wild_thermometer_change_nothing():
    table = noisy_history(2, lambda t: exact_hz(2, stiffer=1 - 0.002 * (t - 20)))
    fahrenheit = np.where(np.arange(len(table)) % 50, table.numbers["temperature"] * 1.8 + 32, -999)
    table = Table(table.time_s, {**table.numbers, "temperature": fahrenheit}, units={"temperature": "°F"})
    result = calibrate(beam({"A": "hinged", "B": "hinged"}, section={"modulus_percent_per_c": -0.2}), table)
    first = result.sensitivities[0]
    assert result.overall.fits
    assert first.measured_hz_per_c == pytest.approx(first.hz_per_c, rel=0.05)


def test_a_table_without_frequencies_is_refused():
    with pytest.raises(InputError, match=r"\[modes\]"):
        calibrate(beam({"A": "clamped"}), Table(np.zeros(1), {"tilt": np.ones(1)}))


def test_close_modes_do_not_trap_the_fit():
    model, springs = storeys(20)
    result = calibrate(model, steady(natural_frequencies(model, 5, springs)))
    assert result.overall.fits
    assert all(spring.low < springs[spring.name] < spring.high for spring in result.overall.springs)

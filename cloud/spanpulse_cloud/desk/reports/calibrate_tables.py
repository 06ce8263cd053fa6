"""The tables of ``spanpulse calibrate``, for the terminal and the page alike."""

from collections.abc import Iterator

from spanpulse_cloud.pages.listing import Listing
from spanpulse_models.calibration import Calibration, SpringEstimate


def tables(calibration: Calibration) -> Iterator[Listing]:
    overall = calibration.overall
    if overall.springs:
        rates = {
            rate.name: f"{rate.percent_per_c:+.3f} ± {rate.percent_per_c_std:.3f}"
            for rate in calibration.spring_rates
        }
        rows = [
            (s.name, f"{s.stiffness:.3g} {s.unit}", _interval(s), rates.get(s.name, "–"))
            for s in overall.springs
        ]
        adjusted = f"with the modulus adjusted by {overall.modulus_change_percent:+z.1f} %"
        title = f"Springs at {overall.temperature_c:.1f} °C, {adjusted}"
        yield Listing(title, ("Spring", "Stiffness", "95 % interval", "% per °C"), rows)
    yield _supports(calibration)
    if overall.springs and calibration.by_temperature:
        headers = (
            "Temperature (°C)",
            "Rows",
            *(f"{spring.name} ({spring.unit})" for spring in overall.springs),
        )
        bands = [
            (
                f"{fit.temperature_c:.1f}",
                fit.rows,
                *(f"{s.stiffness:.3g} ({_interval(s)})" for s in fit.springs),
            )
            for fit in calibration.by_temperature
        ]
        yield Listing("Springs by temperature", headers, bands)
    sensitivities = [
        (
            one.column,
            *(
                _number(value, "+.3g")
                for value in (
                    one.hz_per_c,
                    one.percent_per_c,
                    one.modulus_alone_hz_per_c,
                    one.measured_hz_per_c,
                )
            ),
        )
        for one in calibration.sensitivities
    ]
    headers = ("Column", "Model (Hz/°C)", "Model (%/°C)", "Modulus alone (Hz/°C)", "Measured (Hz/°C)")
    yield Listing("Sensitivity to temperature", headers, sensitivities)


def _supports(calibration: Calibration) -> Listing:
    headers = (
        "Supports",
        *(f"{name}, mode {number} (Hz)" for name, number in calibration.modes.items()),
        "RMS error",
    )
    rows = [("measured", *(_number(hz, ".4g") for hz in calibration.overall.measured_hz), "")]
    for supports in calibration.supports:
        frequencies = supports.frequencies_hz or [None] * len(calibration.modes)
        error = "a mechanism" if supports.rms_error_percent is None else f"{supports.rms_error_percent:.2f} %"
        rows.append((supports.name, *(_number(hz, ".4g") for hz in frequencies), error))
    return Listing("Supports compared", headers, rows)


def _interval(spring: SpringEstimate) -> str:
    return f"{spring.low or 0:.3g} to {'rigid' if spring.high is None else format(spring.high, '.3g')}"


def _number(value: float | None, style: str) -> str:
    return "–" if value is None else format(value, style)

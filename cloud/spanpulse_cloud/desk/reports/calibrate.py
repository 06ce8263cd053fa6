"""The page of ``spanpulse calibrate``."""

import numpy as np
from plotly.graph_objects import Figure

from spanpulse_cloud.desk.reports.calibrate_tables import tables
from spanpulse_cloud.pages.figures import SYMBOLS, new_figure, plain, with_unit
from spanpulse_cloud.pages.page import Page
from spanpulse_models.calibration import Calibration

_TEMPERATURE_AXIS = "Temperature (°C)"


def calibration_page(calibration: Calibration, source: str) -> Page:
    page = Page("Calibration", source)
    detail = " ".join(calibration.notes)
    if calibration.overall.fits:
        page.verdict("normal", "The model reproduces the frequencies", detail)
    else:
        page.verdict("unverified", "The model does not fit", detail)
    for title, headers, rows in tables(calibration):
        page.heading(title)
        page.table(headers, rows)
    page.figure(
        _supports_figure(calibration),
        "How far the frequencies for each kind of support lie from the measured ones.",
    )
    if calibration.by_temperature:
        page.heading("By temperature")
        for index, spring in enumerate(calibration.overall.springs):
            caption = "95 % intervals, whose errors are largely shared between bands. An open end has no bar."
            page.figure(
                _spring_figure(calibration, index, with_unit(spring.name, spring.unit)), caption, half=True
            )
        for index, name in enumerate(calibration.modes):
            page.figure(_mode_figure(calibration, index, with_unit(name, "Hz")), half=True)
    return page


def _supports_figure(calibration: Calibration) -> Figure:
    figure = new_figure("Mode (number)", "Model less measured (%)")
    measured = np.array(calibration.overall.measured_hz, float)
    for supports, symbol in zip(calibration.supports, SYMBOLS, strict=False):
        if supports.frequencies_hz:
            errors = 100 * (np.array(supports.frequencies_hz) / measured - 1)
            marker = {"symbol": symbol, "size": 10}
            figure.add_scatter(
                x=list(calibration.modes.values()),
                y=errors,
                name=plain(supports.name),
                mode="markers",
                marker=marker,
            )
    return figure.update_xaxes(dtick=1)


def _spring_figure(calibration: Calibration, index: int, title: str) -> Figure:
    springs = [fit.springs[index] for fit in calibration.by_temperature]
    bars = {
        "array": [(spring.high or spring.stiffness) - spring.stiffness for spring in springs],
        "arrayminus": [spring.stiffness - (spring.low or spring.stiffness) for spring in springs],
    }
    temperatures = [fit.temperature_c for fit in calibration.by_temperature]
    figure = new_figure(_TEMPERATURE_AXIS, title).update_yaxes(type="log")
    return figure.add_scatter(
        x=temperatures, y=[spring.stiffness for spring in springs], error_y=bars, mode="markers"
    )


def _mode_figure(calibration: Calibration, index: int, title: str) -> Figure:
    fits = calibration.by_temperature
    figure, temperatures = new_figure(_TEMPERATURE_AXIS, title), [fit.temperature_c for fit in fits]
    figure.add_scatter(
        x=temperatures, y=[fit.measured_hz[index] for fit in fits], name="Measured", mode="markers"
    )
    return figure.add_scatter(
        x=temperatures, y=[fit.model_hz[index] for fit in fits], name="Model", mode="lines"
    )

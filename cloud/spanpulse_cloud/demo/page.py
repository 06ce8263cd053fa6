"""The page of ``spanpulse demo``: what the gateway said at the time, beside what truly happened."""

import numpy as np
from plotly.graph_objects import Figure

from spanpulse.arrays import Floats, Mask
from spanpulse.columns import BUNDLE_VERSION, EXPECTED, RESIDUAL, STATE, mode_name
from spanpulse.incidents import IncidentKind, State
from spanpulse.times import DAY_S, readable
from spanpulse_cloud.demo.loop import DAMAGED_MODE, DROP, Demonstration
from spanpulse_cloud.pages.figures import TIME_AXIS, dates, mark_time, new_figure, state_figure
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.palette import COLOURS, GREY, STATE_COLOURS

_HEALTHY = {"color": GREY, "size": 4}
_DAMAGED = {"color": STATE_COLOURS[State.ALARM], "size": 6, "symbol": "triangle-down"}


def outcome(run: Demonstration) -> tuple[State, str, str]:
    """The last state, a headline, and the detail."""
    history = run.history
    judged = history.time_s[np.isfinite(history.column(BUNDLE_VERSION))]
    early = sum(incident.raised_s < run.damage_s for incident in run.incidents)
    days = (run.damage_s - judged[0]) / DAY_S
    quiet = f"In the {days:.0f} healthy days before, it raised {early or 'no'} false alarms."
    caught = [
        one for one in run.incidents if one.kind == IncidentKind.STRUCTURE and one.raised_s >= run.damage_s
    ]
    state = State(history.text(STATE)[-1])
    if not caught:
        return state, "The damage raised no alarm.", quiet
    windows = np.sum((history.time_s >= run.damage_s) & (history.time_s <= caught[0].raised_s))
    return state, f"Alarm in {caught[0].channels[0]}, {windows} windows after the damage.", quiet


def demo_page(run: Demonstration) -> Page:
    history, damaged = run.history, mode_name(DAMAGED_MODE)
    page = Page(
        "Demonstration on a simulated bridge", "No real structure was measured. Every sample is simulated."
    )
    page.verdict(*outcome(run))
    page.facts(
        {
            "True damage": f"{100 * DROP:g} % off {damaged}, {readable(run.damage_s)}",
            "Weather moved it by": f"{100 * _healthy_range(run, damaged):.0f} %",
            "Ten-minute windows": len(history),
            "Signed models installed": int(np.nanmax(history.column(BUNDLE_VERSION))),
        }
    )
    for incident in run.incidents:
        page.text(f"{readable(incident.raised_s)}: {incident.evidence}")
    page.heading("Weather hides the damage, and the model uncovers it")
    page.figure(
        _expected(run, damaged),
        f"{damaged}, measured and expected. The peaks are frost, which stiffens the asphalt.",
    )
    page.figure(
        _residuals(run, damaged, 260),
        "Measured less expected. Each was computed at the time, from the past alone.",
    )
    page.figure(mark_time(state_figure(history), run.damage_s, "damage"), "The state of each window.")
    page.heading("Every mode")
    page.text("Each frequency against the air's temperature, and then what the model leaves of it.")
    for mode in (name.removesuffix(EXPECTED) for name in history.numbers if name.endswith(EXPECTED)):
        if mode in history.numbers:
            page.figure(_against_temperature(run, mode), half=True)
            page.figure(_residuals(run, mode, 240), half=True)
    return page


def _healthy_range(run: Demonstration, mode: str) -> float:
    healthy = run.history.column(mode)[run.history.time_s < run.damage_s]
    return float((np.nanmax(healthy) - np.nanmin(healthy)) / np.nanmedian(healthy))


def _expected(run: Demonstration, mode: str) -> Figure:
    figure, times = new_figure(TIME_AXIS, f"{mode} (Hz)"), dates(run.history.time_s)
    figure.add_scatter(x=times, y=run.history.column(mode), mode="markers", marker=_HEALTHY, name="Measured")
    figure.add_scatter(
        x=times,
        y=run.history.column(mode + EXPECTED),
        line={"color": COLOURS[0], "width": 1},
        name="Expected",
    )
    return mark_time(_over_whole_run(figure, run), run.damage_s, "damage")


def _residuals(run: Demonstration, mode: str, height: int) -> Figure:
    history, figure = run.history, new_figure(TIME_AXIS, f"{mode} residual (%)", height)
    percent = 100 * history.column(mode + RESIDUAL) / history.column(mode + EXPECTED)
    _points(figure, dates(history.time_s), percent, history.text(STATE) == State.ALARM, "No alarm", "Alarm")
    return mark_time(_over_whole_run(figure, run), run.damage_s, "damage")


def _against_temperature(run: Demonstration, mode: str) -> Figure:
    history, figure = run.history, new_figure("Air temperature (°C)", f"{mode} (Hz)", 240)
    temperature = history.column(history.thermometers()[0])
    _points(
        figure,
        temperature,
        history.column(mode),
        history.time_s >= run.damage_s,
        "Before the damage",
        "After",
    )
    return figure


def _points(figure: Figure, x: np.ndarray, y: Floats, marked: Mask, *names: str) -> None:
    for rows, marker, name in zip((~marked, marked), (_HEALTHY, _DAMAGED), names, strict=True):
        figure.add_scatter(x=x[rows], y=y[rows], mode="markers", marker=marker, name=name)


def _over_whole_run(figure: Figure, run: Demonstration) -> Figure:
    return figure.update_xaxes(range=dates(run.history.time_s[[0, -1]] + np.array([-5, 5]) * DAY_S))

"""The report of ``spanpulse train``."""

import numpy as np
from plotly.graph_objects import Figure
from scipy.special import ndtr, ndtri

from spanpulse.arrays import Floats
from spanpulse.bundle import ENVIRONMENT
from spanpulse.times import readable
from spanpulse_cloud.desk.reports import train_tables
from spanpulse_cloud.pages import figures
from spanpulse_cloud.pages.figures import DASHES, SYMBOLS, new_figure, plain, with_unit
from spanpulse_cloud.pages.page import Page
from spanpulse_cloud.pages.palette import BAND, COLOURS, GREY, INK
from spanpulse_models.fitting.robust import thinned
from spanpulse_models.training import Training, autocorrelation

_MOST_DRAWN = 16
_MOST_POINTS = 800
_VIEWS = {
    "environment": "Each target is predicted from the drivers, such as the temperature, and from the time.",
    "coherence": "Each target is predicted from the other targets.",
}


def training_page(training: Training, source: str) -> Page:
    manifest = training.bundle.manifest
    page = Page(f"Healthy behaviour of {manifest.structure or source}", f"Model: {manifest.model}")
    page.facts(
        {
            "From": readable(manifest.baseline.start_s),
            "To": readable(manifest.baseline.end_s),
            "Rows": f"{manifest.rows:,}",
            "Drivers": ", ".join(_trained_range(training, name) for name in manifest.drivers) or "none",
        }
    )
    for note in training.notes:
        page.text(note)
    for view in training.views:
        _add_view(page, training, view)
    for table in (train_tables.detectable(training), train_tables.tests(training)):
        if table.rows:
            page.heading(table.title)
            page.table(table.headers, table.rows)
    for index in range(min(len(manifest.targets), _MOST_DRAWN)):
        _add_target(page, training, index)
    if len(manifest.targets) > _MOST_DRAWN:
        page.text(f"Only the first {_MOST_DRAWN} targets are drawn; name others with --targets.")
    return page


def _trained_range(training: Training, name: str) -> str:
    manifest = training.bundle.manifest
    low, high = manifest.ranges[name]
    return f"{name} {low:.4g} to {high:.4g} {manifest.units.get(name, '')}".strip()


def _add_view(page: Page, training: Training, view: str) -> None:
    chosen, everything = (train_tables.comparison(training, view, chosen_only=only) for only in (True, False))
    page.heading(chosen.title)
    page.text(f"{_VIEWS[view]} Errors are measured on blocks of time that the model did not train on.")
    page.table(chosen.headers, chosen.rows)
    if len(everything.rows) > len(chosen.rows):
        page.figure(_comparison(training, view), "Lower is better. In a tie the simpler model is kept.")
        page.table(everything.headers, everything.rows, folded="All candidates")


def _add_target(page: Page, training: Training, index: int) -> None:
    page.heading(training.bundle.manifest.targets[index])
    if ENVIRONMENT in training.views and training.views[ENVIRONMENT].responses:
        caption = (
            "What each model expects if the driver stays at a value. Outside the shading it extrapolates."
        )
        page.figure(_extrapolation(training, index), caption, half=True)
    else:
        page.figure(
            _agreement(training, index),
            "Predictions for readings that were kept out of training. Exact ones lie on the line.",
            half=True,
        )
    page.figure(
        _residuals(training, index),
        "Errors on readings that were kept out of training, with lines at three times their spread.",
        half=True,
    )
    page.figure(
        _tails(training, index),
        "If the errors follow a normal distribution of the stated spread, the points lie on the line.",
        half=True,
    )
    page.figure(
        _memory(training, index),
        "How long an error persists. The longer it does, the harder a small change is to detect.",
        half=True,
    )


def _comparison(training: Training, view: str) -> Figure:
    scores = training.views[view].scores
    kept = {score.target: score.held_out_error or 1.0 for score in scores if score.chosen}
    figure = new_figure("Target", "Error ÷ the chosen one's")
    for number, model in enumerate(dict.fromkeys(score.model for score in scores)):
        mine = [score for score in scores if score.model == model]
        figure.add_scatter(
            x=[plain(score.target) for score in mine],
            y=[score.held_out_error / kept[score.target] for score in mine],
            name=model,
            mode="markers",
            marker={"symbol": SYMBOLS[number % len(SYMBOLS)], "size": 9},
        )
    return figure.update_xaxes(type="category").update_layout(scattermode="group", scattergap=0.5)


def _extrapolation(training: Training, index: int) -> Figure:
    manifest, fitted = training.bundle.manifest, training.views[ENVIRONMENT]
    target, driver = manifest.targets[index], next(iter(fitted.responses.values())).driver
    figure = new_figure(_label(training, driver), _label(training, target))
    _add_points(figure, training.baseline.column(driver), training.baseline.column(target), "measured")
    rivals = iter(DASHES[1:] * len(fitted.responses))
    for model, curve in fitted.responses.items():
        is_chosen = model == fitted.view.models[index]
        line = {"color": INK, "width": 3} if is_chosen else {"dash": next(rivals), "width": 1.5}
        figure.add_scatter(
            x=curve.level, y=curve.expected[:, index], name=model + " ✓" * is_chosen, line=line
        )
    low, high = manifest.ranges[driver]
    shade = {"x0": low, "x1": high, "y0": 0, "y1": 1, "yref": "paper", "layer": "below", "line": {"width": 0}}
    figure.update_layout(shapes=[{"type": "rect", "fillcolor": BAND, **shade}])
    return figure.update_xaxes(range=[curve.level[0], curve.level[-1]])


def _agreement(training: Training, index: int) -> Figure:
    target, expected = training.bundle.manifest.targets[index], training.held_out.main.expected[:, index]
    figure = new_figure(f"Expected {_label(training, target)}", f"Measured {_label(training, target)}")
    _add_points(figure, expected, training.baseline.column(target), "measured")
    _add_diagonal(figure, expected)
    return figure.update_layout(showlegend=False)


def _residuals(training: Training, index: int) -> Figure:
    target, time_s = training.bundle.manifest.targets[index], training.baseline.time_s
    spread = training.held_out.main.spread[:, index]
    residuals = training.baseline.column(target) - training.held_out.main.expected[:, index]
    figure = new_figure(
        figures.TIME_AXIS, with_unit("Residual", training.bundle.manifest.units.get(target, ""))
    )
    rows = figures.thin(residuals, _MOST_POINTS)
    marker, line = {"size": 3, "color": COLOURS[0]}, {"color": INK, "width": 1}
    figure.add_scatter(x=figures.dates(time_s[rows]), y=residuals[rows], mode="markers", marker=marker)
    stretches = np.array_split(np.arange(len(time_s)), min(len(time_s), _MOST_POINTS // 8))
    middles = figures.dates(time_s[[stretch[len(stretch) // 2] for stretch in stretches]])
    usual = np.array([np.median(spread[stretch]) for stretch in stretches])
    for side in (-3, 3):
        figure.add_scatter(x=middles, y=side * usual, mode="lines", line=line)
    return figure.update_layout(showlegend=False)


def _tails(training: Training, index: int) -> Figure:
    figure = new_figure("Normal quantile (σ)", "Residual ÷ spread (σ)")
    normal = np.linspace(-1, 1, 41) * -ndtri(max(1 / len(training.baseline), 1e-3))
    for number, (view, scaled) in enumerate(_scaled(training, index).items()):
        quantiles = np.nanquantile(scaled, ndtr(normal))
        figure.add_scatter(
            x=normal, y=quantiles, name=view, mode="markers", marker={"symbol": SYMBOLS[number]}
        )
    _add_diagonal(figure, normal)
    return figure


def _memory(training: Training, index: int) -> Figure:
    figure = new_figure("Lag (days)", "Autocorrelation (−1 to 1)")
    for number, (view, scaled) in enumerate(_scaled(training, index).items()):
        lags, correlations = autocorrelation(training.baseline.time_s, scaled)
        style = {"marker": {"symbol": SYMBOLS[number]}, "line": {"dash": DASHES[number]}}
        figure.add_scatter(x=lags, y=correlations, name=view, mode="lines+markers", **style)
    return figure.update_xaxes(type="log", dtick=1).update_yaxes(range=[-0.5, 1])


def _scaled(training: Training, index: int) -> dict[str, Floats]:
    measured = training.baseline.column(training.bundle.manifest.targets[index])
    views = training.held_out.views.items()
    return {name: (measured - view.expected[:, index]) / view.spread[:, index] for name, view in views}


def _add_points(figure: Figure, x: Floats, y: Floats, name: str) -> None:
    rows = thinned(np.flatnonzero(np.isfinite(x + y)), _MOST_POINTS)
    figure.add_scatter(x=x[rows], y=y[rows], name=name, mode="markers", marker={"size": 3, "color": GREY})


def _add_diagonal(figure: Figure, values: Floats) -> None:
    ends = [values.min(), values.max()]
    figure.add_scatter(x=ends, y=ends, mode="lines", line={"color": INK, "width": 1}, showlegend=False)


def _label(training: Training, name: str) -> str:
    return with_unit(name, training.bundle.manifest.units.get(name, ""))

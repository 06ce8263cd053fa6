"""Draws the figure of ``docs/methods/verdict.md``, and prints the numbers of its worked example.

python benchmarks/verdict_figure.py
"""

import os
from pathlib import Path

import numpy as np
from matplotlib import rcParams
from matplotlib.figure import Figure

import spanpulse
from spanpulse.times import DAY_S, HOUR_S, Period

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("SPANPULSE_DATA", ROOT.parent / "shared" / "data"))
CHANNELS = {"tilt_01DQJ1y": "Tilt, °", "strain_01LYB1": "Strain, µm/m"}


def draw(axes, assessment, name):
    table = assessment.table
    days = (table.time_s - table.time_s[0]) / DAY_S
    gaps = np.diff(days, append=days[-1]) > 0.5
    residual, level = (
        np.where(gaps, np.nan, table.column(name + end)) for end in ("_residual", "_total_change")
    )
    axes.axvspan(0, 7, color="0.92", label="Baseline")
    axes.plot(days, residual, color="0.6", linewidth=0.6, label="Residual")
    axes.plot(days, level, color="#1f5fa8", label="Level")
    for incident in assessment.incidents:
        if name in incident.channels:
            axes.axvline(
                (incident.raised_s - table.time_s[0]) / DAY_S,
                color="#c62828",
                linewidth=0.8,
                label="Incident",
            )
    axes.set_ylabel(CHANNELS[name])
    axes.spines[["top", "right"]].set_visible(False)


if __name__ == "__main__":
    history = spanpulse.read_table(DATA / "field" / "bridge-lh.csv")
    bundle = spanpulse.train(history, Period(end_s=history.time_s[0] + 7 * DAY_S - 1)).bundle
    assessment = spanpulse.assess(history, bundle)
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "path.simplify_threshold": 0.8})
    figure = Figure((8, 4), layout="constrained")
    panels = figure.subplots(len(CHANNELS), sharex=True)
    for axes, name in zip(panels, CHANNELS, strict=True):
        draw(axes, assessment, name)
    panels[0].legend(frameon=False, ncols=2, loc="lower right")
    panels[-1].set_xlabel("Days from 10 January 2026")
    figure.savefig(ROOT / "docs" / "methods" / "verdict.svg", metadata={"Date": None})
    for row, incident in assessment.events:
        if incident.kind == "structure":
            print(assessment.table.time_s[row] - incident.onset_s, incident)
    onset_s = assessment.incidents[0].onset_s
    rows = assessment.table.during(Period(onset_s - 2 * HOUR_S, onset_s + 4 * HOUR_S))
    for column in ("score", "tilt_01DQJ1y_residual", "tilt_01DQJ1y_spread", "tilt_01DQJ1y_detectable"):
        print(column, rows.column(column).round(4))

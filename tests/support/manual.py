"""The files that pages of the manual expect their reader to have."""

import re
import tomllib
from pathlib import Path

import numpy as np

from spanpulse import Period, Table
from spanpulse.settings.geometry import unit_vector
from spanpulse.simulator import Bridge
from spanpulse.writers import write_record, write_rows, write_table
from spanpulse_cloud.frame_file import read_frame_model
from spanpulse_models.calibration import natural_frequencies
from spanpulse_models.training import train
from support.campaigns import FREQUENCIES_HZ, LINES, NODES, simulate, true_shapes, visit

DOCS = Path(__file__).parents[2] / "docs"


def write_beam(folder, history):
    """The manual's beam.toml, and its modes.csv at the times and temperatures of a history."""
    (folder / "beam.toml").write_text(
        re.search(r"```toml\n(.*?)```", (DOCS / "calibrate.md").read_text(), re.S)[1]
    )
    hz = natural_frequencies(read_frame_model(folder / "beam.toml"), 4, {"bearing": 2e9, "abutment": 5e9})
    temperature = history.column("temperature")
    hz = np.outer(1 - 0.0008 * (temperature - 20), hz) * np.random.default_rng(0).normal(
        1, 0.003, (len(history), 4)
    )
    numbers = {f"f{number + 1}": hz[:, number] for number in range(4)}
    write_table(Table(history.time_s, numbers | {"temperature": temperature}), folder / "modes.csv")


def write_scenarios(folder, count):
    days = np.arange("1981-01-01", "2100-01-01", dtype="datetime64[D]")
    usual = 10 - 9 * np.cos(2 * np.pi * np.arange(len(days)) / 365.25) + np.linspace(0, 4, len(days))
    for number in range(count):
        values = np.random.default_rng(number).normal(usual, 3)
        lines = "".join(f"{day};{value:.2f}\n" for day, value in zip(days, values, strict=True))
        (folder / f"CH2018_tas_R{number}_G_EUR11_RCP85_QMstations_1981-2099_ABC.csv").write_text(
            f"DATE;VALUE\n{lines}"
        )


def write_campaign(folder):
    """The manual's campaign.toml, and the files that it names."""
    text = re.search(r"```toml\n(.*?)```", (DOCS / "campaign.md").read_text(), re.S)[1]
    (folder / "campaign.toml").write_text(text)
    write_rows(folder / "nodes.csv", ["node", *"xyz"], [(name, *point) for name, point in NODES.items()])
    (folder / "lines.csv").write_text("".join(",".join(line) + "\n" for line in LINES))
    for seed, setup in enumerate(tomllib.loads(text)["setups"]):
        shapes = true_shapes([(one["node"], unit_vector(one["direction"])) for one in setup["channels"]])
        lasers = [one["unit"] == "mm/s" for one in setup["channels"]]
        np.save(
            folder / setup["files"][0],
            simulate(shapes, FREQUENCIES_HZ, np.random.default_rng(seed), velocity=lasers),
        )


def write_readers_files(page, folder):
    if page.stem == "campaign":
        write_campaign(folder)
    if page.stem == "compare":
        write_record(visit(0), folder / "before.npz")
        write_record(visit(1, -0.02), folder / "after.npz")
    history = Bridge().history(days=740, step_s=5 * 3600)
    if page.stem in ("trends", "climate", "bundle", "alarms", "models"):
        write_table(history, folder / "history.csv")
    if page.stem == "trends":
        (folder / "sensors.csv").write_text(
            "name,type\n" + "".join(f"f{n},{'ab'[n % 2]}\n" for n in range(1, 9))
        )
        write_table(
            Table(history.time_s, {"temperature": history.column("temperature")}), folder / "weather.csv"
        )
    if page.stem == "climate":
        train(history, Period(), model="linear").bundle.save(folder / "bridge.bundle")
        write_scenarios(folder, 2)
    if page.stem == "calibrate":
        write_beam(folder, history.rows(slice(1000)))

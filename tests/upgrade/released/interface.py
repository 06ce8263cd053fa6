"""Runs under version 0.1.0: its commands' options, and what it makes of two site files."""

# isort: skip_file
import json
import shutil
from pathlib import Path

import typer

from spanpulse.settings.site import load_site
from spanpulse_cloud import cli
from spanpulse_cloud.commands.init import init
from spanpulse_edge import cli as edge_cli
from spanpulse_edge.sensors.registry import BUILT_IN, find_driver

options = {}


def note_options(group):
    for name, command in typer.main.get_command(group).commands.items():
        words = [word for one in command.params for word in (*one.opts, *one.secondary_opts)]
        options[f"{program} {name}"] = [word for word in words if word.startswith("-")]


def settings(path):
    site = load_site(path)
    drivers = [find_driver(one.driver).Settings.model_validate(one.driver_settings) for one in site.sensors]
    return [site.id, site.model_dump(mode="json"), [one.model_dump(mode="json") for one in drivers]]


typer.Typer.__call__ = note_options
for program, main in (("spanpulse", cli.main), ("spanpulse-edge", edge_cli.main)):  # noqa: B007
    main()

init(Path("simulated"), simulated=True)
site = load_site(shutil.copy(Path(__file__).with_name("site.toml"), "full.toml"))
assert {sensor.driver for sensor in site.sensors} == set(BUILT_IN)
assert site.model_fields_set == set(type(site).model_fields)
for section in (one for _, one in site if hasattr(one, "model_fields_set")):
    assert section.model_fields_set >= set(type(section).model_fields) - {"password"}, section
sites = {name: settings(name) for name in ("full.toml", "simulated/site.toml")}
Path("found.json").write_text(json.dumps({"options": options, "sites": sites}))

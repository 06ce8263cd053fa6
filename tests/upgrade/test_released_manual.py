"""What the manual of version 0.1.0 shows still works: examples, Python names, options, and keys."""

import inspect
import json
import re
import runpy
import sys
import tomllib
from itertools import filterfalse
from pkgutil import resolve_name

import pytest
import typer

import spanpulse
from spanpulse.settings.site import load_site
from spanpulse.simulator import Bridge, Damage, random_bridge
from spanpulse.times import parse_time
from spanpulse.writers import write_record, write_table
from spanpulse_cloud import cli
from spanpulse_cloud.frame_file import read_frame_model
from spanpulse_edge.sensors import registry
from support.following import follow
from support.gateway import write_site
from support.released import PROJECT, losses
from support.sensors import bench_with, site_with, windows_of

NAMED_WITHOUT_THEIR_MODULE = {
    "spanpulse.simulator": ["random_bridge", "Bridge.frequencies"],
    "spanpulse.simulator.mishaps": ["stuck", "noisy", "with_wrong_clock", "disorder"],
    "spanpulse.times": ["iso", "readable"],
    "spanpulse.tracking.tracker": ["Tracker.track"],
    "spanpulse_edge.emulators.bench": ["Bench"],
    "spanpulse_edge.sensors.sensor": ["SensorError", "Glitch", "Burst"],
}


def blocks(page, languages="sh|python|toml"):
    return re.findall(rf"^```({languages})\b[^\n]*\n(.*?)^```", page.read_text(), re.M | re.S)


def pages(project):
    return [project / "README.md", *sorted(project.glob("docs/**/*.md"))]


def is_still_shown(page):
    """Whether one page of today's manual, which is run anyway, has all its blocks in their order."""
    todays = (iter(blocks(today)) for today in pages(PROJECT))
    return any(all(block in later for block in blocks(page)) for later in todays)


@pytest.fixture(scope="module")
def old(released, tmp_path_factory):
    folder = tmp_path_factory.mktemp("interface")
    return released.run("interface.py", folder) | {"folder": folder}


@pytest.fixture(scope="module")
def manual(released):
    return "\n".join(page.read_text() for page in pages(released.folder) if page.stem != "architecture")


def test_examples_run(released, tmp_path):
    with_examples = [page for page in pages(released.folder) if blocks(page, "sh|python")]
    write_readers_files = runpy.run_path(str(released.folder / "tests/support/manual.py"))[
        "write_readers_files"
    ]
    assert len(with_examples) == 11
    for page in filterfalse(is_still_shown, with_examples):
        (folder := tmp_path / page.stem).mkdir()
        write_readers_files(page, folder)
        list(follow(page, folder))


def test_the_example_of_a_driver_gives_readings(released, tmp_path, monkeypatch):
    [(_, code)] = blocks(released.folder / "docs/reference/drivers.md", "python")
    (tmp_path / "my_sensors.py").write_text(code)
    (tmp_path / "reading").write_text("12500\n")
    driver = runpy.run_path(str(tmp_path / "my_sensors.py"))["Ds18b20"]
    monkeypatch.setattr(registry, "find_driver", lambda _: driver)
    site = site_with({"driver": "ds18b20", "file": str(tmp_path / "reading")})
    assert [window.means for window in windows_of(site, bench_with(), 1)] == [{"s_temperature": 12.5}]
    assert registry.ENTRY_POINT_GROUP == "spanpulse.drivers"


def test_the_examples_of_settings_are_taken(released, tmp_path):
    [(_, alarms)] = blocks(released.folder / "docs/alarms.md", "toml")
    assert write_site(tmp_path, **tomllib.loads(alarms)).alarms.limits[0].change_per_day == 0.0005
    for _, model in blocks(released.folder / "docs/calibrate.md", "toml"):
        (tmp_path / "model.toml").write_text(model)
        read_frame_model(tmp_path / "model.toml")


def test_each_python_name_takes_the_arguments_that_were_shown(manual):
    shown = re.findall(r"`(spanpulse\w*(?:\.\w+)+)(\(.*?\))?", manual)
    assert len(shown) > 20
    for name, call in shown:
        found = resolve_name(name)
        if call:
            arguments = re.findall(r"(\w+)(=?)[^,)]*", call)
            keywords = {word: None for word, equals in arguments if equals}
            inspect.signature(found).bind(*[None] * (len(arguments) - len(keywords)), **keywords)
    for module, names in NAMED_WITHOUT_THEIR_MODULE.items():
        assert all(resolve_name(f"{module}:{name}") for name in names)


def test_results_have_the_attributes_that_were_shown(tmp_path):
    def lacking(result, names):
        return [name for name in names.split() if not hasattr(result, name)]

    write_record(random_bridge(1).record(duration_s=120), tmp_path / "record.npz")
    write_table(Bridge(1).history(days=20), tmp_path / "history.csv")
    record = spanpulse.read_record([tmp_path / "record.npz"], rate_hz=None, channels=None)
    found = spanpulse.identify(record, band_hz=None)
    table = spanpulse.read_table(tmp_path / "history.csv", timezone="UTC")
    train = resolve_name("spanpulse_models.training.train")
    training = train(table, spanpulse.Period(), targets=["f1", "f2"], drivers=["temperature"], model="linear")
    assert lacking(record, "samples rate_hz channels units start_s") == []
    assert lacking(found, "modes tones_hz rejected") == lacking(table, "time_s numbers texts units") == []
    assert lacking(training, "bundle comparison") == lacking(training.bundle, "lookback_s manifest") == []
    assert lacking(training.bundle.predict(table, table).main, "expected spread") == []
    assert isinstance(
        resolve_name("spanpulse.tracking.tracker.Tracker")().track(found.modes, record.channels), dict
    )
    assert issubclass(spanpulse.InputError, ValueError)


@pytest.mark.parametrize(("program", "package"), [("spanpulse", "cloud"), ("spanpulse-edge", "edge")])
def test_every_command_has_the_options_that_it_had(old, monkeypatch, program, package):
    commands = {}
    monkeypatch.setattr(sys, "argv", [program])
    monkeypatch.setattr(
        typer.Typer, "__call__", lambda it: commands.update(typer.main.get_command(it).commands)
    )
    resolve_name(f"spanpulse_{package}.cli.main")()
    today = {
        f"{program} {name} {word}"
        for name, command in commands.items()
        for one in command.params
        for word in ("", *one.opts, *one.secondary_opts)
    }
    own = {name: words for name, words in old["options"].items() if name.startswith(f"{program} ")}
    before = {f"{name} {word}" for name, words in own.items() for word in ("", *words)}
    assert len(before) > 8 and before - today == set()


def test_a_site_file_with_every_key_means_what_it_did(old):
    for name, before in old["sites"].items():
        site = load_site(old["folder"] / name)
        drivers = (registry.find_driver(one.driver).Settings(**one.driver_settings) for one in site.sensors)
        today = [site.id, site.model_dump(mode="json"), [one.model_dump(mode="json") for one in drivers]]
        assert losses(before, today) == []


def test_json_has_the_keys_that_were_shown(manual, tmp_path, monkeypatch, capsys):
    def keys(document):
        if isinstance(document, dict):
            return {*document, *keys(list(document.values()))}
        return set().union(*map(keys, document)) if isinstance(document, list) else set()

    bridge = Bridge(damage=(Damage(parse_time("2025-03-01"), drops={1: 0.05}),))
    write_record(bridge.record(duration_s=1800), tmp_path / "record.npz")
    write_table(bridge.history(days=480, step_s=12 * 3600), tmp_path / "history.csv")
    commands = {
        "identify": ["record.npz"],
        "track": ["record.npz", "--window", "3min", "-o", "modes.csv"],
        "assess": ["history.csv", "--baseline", "..2024-12-31", "--model", "linear"],
        "trends": ["history.csv", "--channels", "f1,f2,temperature"],
    }
    monkeypatch.chdir(tmp_path)
    table = manual[manual.index("| Command | Main keys |") :]
    for command, arguments in commands.items():
        shown = re.search(rf"^\| `{command}` \|(.*)", table, re.M)[1]
        shown += re.search(r"`--json` has (`state`.*)", manual)[1] if command == "assess" else ""
        wanted = set(re.findall(r"`(\w+)`", re.sub(r"\(.*?\)", "", shown)))
        monkeypatch.setattr(sys, "argv", ["spanpulse", command, *arguments, "--json"])
        with pytest.raises(SystemExit, match="0"):
            cli.main()
        found = keys(json.loads(capsys.readouterr().out))
        assert len(wanted) > 5 and wanted - found == set(), command

"""A consultant's job, through the commands: a campaign, its exports, a comparison, an event."""

import json

import numpy as np
import pytest
import tomli_w

from spanpulse import Record, Table
from spanpulse.settings.site import load_site
from spanpulse.writers import write_record, write_table
from spanpulse_cloud.pages.structure import where_to_look
from support.browser import moves_on_screen_only
from support.campaigns import FREQUENCIES_HZ, LINES, NODES, Footbridge, true_shapes, visit
from support.commands import refusal, run
from support.manual import write_beam

HOSTILE = "</svg><script>throw 1</script>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    Footbridge().write(folder)
    write_record(visit(0), folder / "before.npz")
    write_record(visit(1, -0.08, gains=np.array([1, 1, 1.3, 1, 1, 1, 1])), folder / "after.npz")
    channels = [{"name": name, "node": name, "direction": "z"} for name in visit(0).channels]
    geometry = {"nodes": NODES | {HOSTILE: (0, 0, -3)}, "lines": LINES, "channels": channels}
    (folder / "geometry.toml").write_text(tomli_w.dumps(geometry))
    (folder / "site.toml").write_text(
        tomli_w.dumps({"structure": {"name": "Footbridge"}, "geometry": geometry})
    )
    return folder


def test_a_campaign_gives_a_report_to_sign_and_files_for_others(folder, inspect_page):
    review = [
        "--drop",
        "6",
        "--label",
        "1=First bending",
        "--author",
        "The checker",
        "--client",
        "The county",
    ]
    outputs = ["-o", "modes.json", "-o", "modes.uff", "--report", "campaign.html", "--title", "Load test"]
    result = json.loads(
        run("spanpulse", "identify", "campaign.toml", *review, *outputs, "--json", cwd=folder).stdout
    )
    assert result == json.loads((folder / "modes.json").read_text())
    assert [mode["frequency_hz"] for mode in result["modes"]] == pytest.approx(FREQUENCIES_HZ[:5], rel=0.01)
    assert result["dofs"][2] == {"node": "L3", "direction": [0, -1, 0]}
    assert len(result["dofs"]) == len(result["modes"][0]["shape_real"])
    text = inspect_page(folder / "campaign.html")
    for part in (
        "Load test",
        "The county",
        "The checker dropped the mode at 12.",
        "Hz: First bending",
        "setup_5.npy",
    ):
        assert part in text
    assert moves_on_screen_only(folder / "campaign.html")
    pairs = json.loads(
        run("spanpulse", "compare", "modes.json", "campaign.toml", "--json", cwd=folder).stdout
    )
    assert [(pair["change"], round(pair["mac"], 6)) for pair in pairs["pairs"]] == [(0, 1)] * 5
    assert [mode["frequency_hz"] for mode in pairs["new"]] == pytest.approx([12.1], rel=0.01)


def test_an_output_may_not_replace_a_file_that_the_campaign_names(folder):
    assert "is an input" in refusal(
        "spanpulse", "identify", "campaign.toml", "--report", "setup_2.npy", cwd=folder
    )


def test_a_record_takes_a_geometry_or_a_site(folder, inspect_page):
    run(
        "spanpulse",
        "identify",
        "before.npz",
        "--geometry",
        "geometry.toml",
        "--report",
        "record.html",
        cwd=folder,
    )
    text = inspect_page(folder / "record.html")
    assert "drag one to turn them" in text and "Peak velocity" in text and HOSTILE[:20] in text
    result = json.loads(
        run("spanpulse", "identify", "before.npz", "--site", ".", "--json", cwd=folder).stdout
    )
    assert [dof["node"] for dof in result["dofs"]] == result["channels"] == list(visit(0).channels)


def test_a_comparison_marks_where_the_shapes_changed(folder, inspect_page):
    arguments = ["before.npz", "after.npz", "--geometry", "geometry.toml", "--temperatures", "-4", "-3"]
    printed = run("spanpulse", "compare", *arguments, "--report", "compare.html", cwd=folder).stdout
    text = inspect_page(folder / "compare.html")
    for part in (
        "6 of 6 frequencies changed",
        "The shapes changed most at L5.",
        "points to a change of stiffness",
    ):
        assert part in text and part in printed


def test_a_site_marks_where_to_look(folder, tmp_path):
    picture = where_to_look(load_site(folder), ["f2", "L5"])
    assert picture.count("<circle") == 1 and "marked at L5" in picture and "<script" not in picture
    assert where_to_look(load_site(folder), ["f2"]) is None
    sensors = [
        {"name": name, "driver": "scl3300", "position_m": [x, 0, 0]} for name, x in (("p1", 0), ("p1_top", 9))
    ]
    (tmp_path / "site.toml").write_text(tomli_w.dumps({"structure": {"name": "x"}, "sensors": sensors}))
    assert where_to_look(load_site(tmp_path), ["p1_x", "p1_y", "p1_top_x"]).count("<circle") == 2


def test_a_frequencys_incident_marks_where_the_shapes_changed(folder, tmp_path):
    rng, rows, names = np.random.default_rng(0), np.arange(24 * 60), visit(0).channels
    late, temperature = rows >= 24 * 50, 10 + 5 * np.sin(rows * np.pi / 12) + rng.normal(size=len(rows))
    columns = {"temperature": temperature}
    for number, shape in enumerate(true_shapes([(name, (0, 0, 1)) for name in names])[[0, 4]], start=1):
        columns[f"f{number}"] = (
            2 * number * (1 - 0.001 * temperature - 0.03 * late + rng.normal(0, 0.002, len(rows)))
        )
        for name, entry in zip(names, shape, strict=True):
            columns[f"f{number}_shape_{name}"] = entry * (1 + 0.3 * late * (name == "L5")) + rng.normal(
                0, 0.02, len(rows)
            )
    write_table(Table(1.7e9 + 3600.0 * rows, columns), tmp_path / "history.csv")
    options = [
        "--baseline",
        "..2023-12-28",
        "--model",
        "linear",
        "--site",
        str(folder),
        "--report",
        "page.html",
    ]
    run("spanpulse", "assess", "history.csv", *options, cwd=tmp_path)
    assert 'aria-label="The structure, marked at L5' in (tmp_path / "page.html").read_text()


def test_saved_modes_seed_a_site(folder):
    run("spanpulse", "identify", "before.npz", "-o", "seeds.json", cwd=folder)
    run("spanpulse", "init", "bridge", "--modes", "seeds.json", cwd=folder)
    modes = load_site(folder / "bridge").modes
    assert [mode.frequency_hz for mode in modes] == pytest.approx(FREQUENCIES_HZ, rel=0.01)
    assert modes[0].shape["L5"] == pytest.approx(1, abs=0.02)


def test_calibrate_takes_saved_modes_and_a_row_with_no_time(tmp_path):
    write_beam(tmp_path, Table(np.zeros(1), {"temperature": np.array([20.0])}))
    hz = np.loadtxt(tmp_path / "modes.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3, 4)).tolist()
    (tmp_path / "row.csv").write_text("f1,f2,f3,f4\n" + ",".join(map(str, hz)))
    (tmp_path / "modes.json").write_text(json.dumps({"modes": [{"frequency_hz": one} for one in hz]}))
    for file in ("row.csv", "modes.json"):
        result = json.loads(run("spanpulse", "calibrate", "beam.toml", file, "--json", cwd=tmp_path).stdout)
        assert result["overall"]["measured_hz"] == pytest.approx(hz)
        assert result["overall"]["springs"][0]["low"] < 2e9 < result["overall"]["springs"][0]["high"]


def test_an_event_gives_its_peaks_traces_and_spectrum(tmp_path, inspect_page):
    time_s = np.arange(6000) / 100
    pulse = np.exp(-(((time_s - 20) / 3) ** 2)) * np.cos(2 * np.pi * 2 * time_s)
    record = Record(np.c_[0.1 * pulse, 1 + 0.05 * pulse], 100, ["base", "<b>roof"], ["g", "g"], 1.7e9)
    write_record(record, tmp_path / "event.npz")
    outputs = ["-o", "spectrum.csv", "--report", "event.html", "--json"]
    result = json.loads(run("spanpulse", "event", "event.npz", *outputs, cwd=tmp_path).stdout)
    assert [level["peak"] for level in result["levels"]] == pytest.approx([0.981, 0.490], abs=0.002)
    periods_s, base, _ = np.loadtxt(tmp_path / "spectrum.csv", delimiter=",", skiprows=1).T
    assert (periods_s[base.argmax()], base[0]) == pytest.approx((0.5, 0.981), rel=0.02)
    text = inspect_page(tmp_path / "event.html")
    assert "<b>roof: peak 0.49 m/s²" in text and "response spectrum, with 5 % damping" in text


def test_an_incident_is_marked_on_the_sites_geometry(folder):
    rng, hours = np.random.default_rng(0), np.arange(24 * 60)
    columns = {
        name: rng.normal(0, 0.01, len(hours)) + (name == "L5") * (hours > 1200) for name in ("L3", "L5", "R6")
    }
    write_table(Table(3600.0 * hours, columns), folder / "history.csv")
    options = [
        "--baseline",
        "..1970-02-10",
        "--model",
        "linear",
        "--site",
        "site.toml",
        "--report",
        "assess.html",
    ]
    run("spanpulse", "assess", "history.csv", *options, cwd=folder)
    assert "The structure, marked at L5" in (folder / "assess.html").read_text()

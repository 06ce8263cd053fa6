import csv
import tomllib

import numpy as np
import pytest
import pyuff

from spanpulse import InputError, Mode
from spanpulse.geometry import Dof, Geometry
from spanpulse.modal import WeakMode, mac
from spanpulse.modesets import ModeSet, Review, read_saved, reviewed, write_modes
from spanpulse.settings.analysis import ModeSettings
from spanpulse.settings.geometry import unit_vector

LABEL = '=SUM(A1), "first" bending; é'
MODES = (
    Mode(2.5, 0.01, 0.012, 0.002, np.array([0.5, 1, -0.25], complex)),
    Mode(7.25, 0.02, 0.008, 0.001, np.array([1, np.nan, 0.5], complex)),
)
WEAK = WeakMode(4.1, 0.05, 0.03, 0.01, np.array([1, 0, 0], complex), reason="too faint")
PLAIN = ModeSet("deck", MODES, ("a", "b, c", "Acc [z]"), weak_modes=(WEAK,), labels={MODES[0]: LABEL})
DOFS = (Dof("10", unit_vector("-z")), Dof("20", unit_vector([1, 1, 0])), Dof("20", unit_vector([1, -1, 0])))
GEOMETRY = Geometry({"10": (0, 0, 0), "20": (5, 0, 1), "30": (9, 2, 0)}, (("10", "20"), ("20", "30")))
PLACED = ModeSet("deck", MODES, tuple(dof.name for dof in DOFS), dofs=DOFS, geometry=GEOMETRY)


@pytest.mark.parametrize("modeset", [PLAIN, PLACED])
@pytest.mark.parametrize("suffix", [".json", ".csv", ".uff"])
def test_saved_modes_read_back(tmp_path, modeset, suffix):
    write_modes(modeset, tmp_path / f"modes{suffix}")
    [saved] = read_saved(tmp_path / f"modes{suffix}")
    for mode, original in zip(saved.modes, MODES, strict=True):
        for name in ("frequency_hz", "frequency_std_hz", "damping_ratio", "damping_ratio_std"):
            assert getattr(mode, name) == pytest.approx(getattr(original, name))
        if suffix != ".uff" or modeset is PLAIN:
            assert mac(mode.shape, original.shape) == pytest.approx(1)
    if suffix != ".uff":
        assert saved.channels == modeset.channels
        assert list(saved.labels.values()) == list(modeset.labels.values())
    if suffix != ".csv" and modeset is PLACED:
        assert saved.geometry == GEOMETRY


def test_uff_has_nodes_lines_and_modes_in_global_directions(tmp_path):
    write_modes(PLACED, tmp_path / "modes.uff")
    nodes, lines, first, _ = pyuff.UFF(str(tmp_path / "modes.uff")).read_sets()
    assert (nodes["node_nums"], nodes["x"], list(lines["nodes"])) == (
        [10, 20, 30],
        [0, 5, 9],
        [10, 20, 0, 20, 30],
    )
    assert (first["freq"], first["modal_damp_vis"], list(first["node_nums"])) == (2.5, 0.012, [10, 20])
    expected = [[0, 0.75 / 2**0.5], [0, 1.25 / 2**0.5], [-0.5, 0]]
    assert np.array([first["r1"], first["r2"], first["r3"]]) == pytest.approx(np.array(expected), abs=1e-5)


def test_a_label_is_no_formula_in_a_spreadsheet(tmp_path):
    write_modes(PLAIN, tmp_path / "modes.csv")
    with (tmp_path / "modes.csv").open(encoding="utf-8") as stream:
        assert next(csv.DictReader(stream))["label"] == "'" + LABEL


def test_modes_seed_a_site_and_never_replace_one(tmp_path):
    write_modes(PLAIN, tmp_path / "modes.toml")
    seeds = [ModeSettings(**mode) for mode in tomllib.loads((tmp_path / "modes.toml").read_text())["modes"]]
    assert (seeds[1].name, seeds[1].frequency_hz, seeds[1].shape) == ("f2", 7.25, {"a": 1, "Acc [z]": 0.5})
    (tmp_path / "site.toml").write_text('[structure]\nname = "x"\n')
    with pytest.raises(InputError, match="holds other settings"):
        write_modes(PLAIN, tmp_path / "site.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"modes": [', "not valid JSON"),
        ('{"modes": [{"frequency_hz": -1}]}', "frequency_hz"),
        ('{"modes": [{"frequency_hz": 1, "shape_real": [1]}]}', "an entry for each"),
        ('{"format_version": 9, "modes": []}', "upgrade"),
    ],
)
def test_damaged_saved_modes_are_refused(tmp_path, text, cause):
    (tmp_path / "modes.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_saved(tmp_path / "modes.json")


def test_a_review_changes_the_list_and_says_who_did():
    after = reviewed(PLAIN, Review(["1"], ["4.1"], {"2": "torsion", "4.1 Hz": "sway"}, by="The checker"))
    assert [(type(mode), after.title(mode)) for mode in after.modes] == [
        (Mode, "Mode 1, 4.1 Hz: sway"),
        (Mode, "Mode 2, 7.25 Hz: torsion"),
    ]
    assert after.weak_modes == () and len(after.decisions) == 4
    assert after.decisions[0] == "The checker dropped the mode at 2.5 Hz."


@pytest.mark.parametrize(
    ("review", "cause"),
    [(Review(["3"]), "no mode number 3"), (Review(promote=["5"]), "at 4.1 Hz"), (Review(["x"]), "neither")],
)
def test_a_review_of_a_mode_that_is_not_there_is_refused(review, cause):
    with pytest.raises(InputError, match=cause):
        reviewed(PLAIN, review)

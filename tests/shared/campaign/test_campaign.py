from itertools import pairwise

import numpy as np
import pytest

import spanpulse
from spanpulse.campaign.joining import joined_shape, pooled_mean
from spanpulse.campaign.smoothness import reversed_group
from spanpulse.geometry import Dof, Geometry
from spanpulse.modal import mac
from spanpulse.settings.geometry import unit_vector
from support.campaigns import FREQUENCIES_HZ, REFERENCES, WEIMAR_HZ, Footbridge, true_shapes, write_weimar


def macs(campaign):
    assert [mode.frequency_hz for mode in campaign.modes] == pytest.approx(FREQUENCIES_HZ, rel=0.006)
    truth = true_shapes([(dof.node, dof.direction) for dof in campaign.dofs])
    return np.array([mac(mode.shape, shape) for mode, shape in zip(campaign.modes, truth, strict=True)])


def test_five_setups_with_skewed_lasers_give_the_true_shapes(tmp_path):
    campaign = spanpulse.identify(Footbridge().write(tmp_path))
    assert macs(campaign).min() >= 0.99
    assert all(np.isfinite(mode.shape).all() for mode in campaign.modes)
    assert campaign.warnings == ()
    assert min(setup.reference_mac for setup in campaign.setups) > 0.99
    assert len(campaign.to_pandas()) == 6


def test_a_mode_that_one_setup_lacks_has_no_entries_from_there(tmp_path):
    campaign = spanpulse.identify(Footbridge(1, unexcited={2: 4}).write(tmp_path))
    assert macs(campaign).min() >= 0.99
    unknown = {
        dof.node for dof, entry in zip(campaign.dofs, campaign.modes[4].shape, strict=True) if np.isnan(entry)
    }
    assert unknown == {"L5", "L6", "R5", "R6"}
    assert "was not found in Set-up 3" in campaign.notes[0]


@pytest.mark.parametrize(("references", "setup", "column"), [(3, 0, 0), (3, 2, 1), (2, 3, 0), (2, 3, 1)])
def test_a_reversed_reference_is_named_and_put_right(tmp_path, references, setup, column):
    bridge = Footbridge(2, REFERENCES[:references], reversed={setup: [column]})
    campaign = spanpulse.identify(bridge.write(tmp_path))
    assert [fit.reversed for fit in campaign.setups] == [
        (f"ch{column + 1}",) * (n == setup) for n in range(5)
    ]
    assert macs(campaign).min() >= 0.97


def test_a_reversed_rover_is_named(tmp_path):
    campaign = spanpulse.identify(Footbridge(4, reversed={2: [3]}).write(tmp_path))
    [warning] = campaign.warnings
    assert "Set-up 3, channel ch4 at L5 z looks reversed" in warning


@pytest.mark.parametrize(("references", "setup"), [(3, 3), (1, 1)])
def test_a_setup_whose_references_were_all_reversed_does_not_fit(tmp_path, references, setup):
    bridge = Footbridge(4, REFERENCES[:references], reversed={setup: list(range(references))})
    campaign = spanpulse.identify(bridge.write(tmp_path))
    assert [n for n, fit in enumerate(campaign.setups) if fit.misfits] == [setup]
    assert "as if its references were reversed" in campaign.warnings[0]


@pytest.mark.parametrize("points", [1, 2, 3, 5, 8])
def test_spans_that_move_against_each_other_do_not_look_reversed(points):
    x = np.add.outer(np.arange(3), np.arange(1, points + 1) / (points + 1)).ravel()
    beam = Geometry({str(n): (at, 0, 0) for n, at in enumerate(x)})
    modes = [spanpulse.Mode(waves, 0, 0.01, 0, np.sin(waves * np.pi * x) + 0j) for waves in (1, 2, 3)]
    dofs, spans = [Dof(node, (0, 0, 1)) for node in beam.nodes], np.split(np.arange(len(x)), 3)
    assert reversed_group(modes[:points], dofs, beam, spans) is None


def test_a_setup_with_other_frequencies_does_not_fit_and_does_not_move_the_result(tmp_path):
    campaign = spanpulse.identify(Footbridge(5, shifts={1: 0.05}).write(tmp_path))
    assert [bool(setup.misfits) for setup in campaign.setups] == [False, True, False, False, False]
    assert campaign.setups[1].frequency_offset == pytest.approx(0.05, abs=0.01)
    assert macs(campaign).min() >= 0.99


def test_a_setup_whose_references_were_swapped_does_not_fit(tmp_path):
    path = Footbridge(6).write(tmp_path)
    samples = np.load(tmp_path / "setup_4.npy")
    samples[:, [0, 2]] = samples[:, [2, 0]]
    np.save(tmp_path / "setup_4.npy", samples)
    assert [n for n, fit in enumerate(spanpulse.identify(path).setups) if fit.misfits] == [3]


def test_the_weimar_frame_has_its_eleven_modes_each_once(data, tmp_path):
    campaign = spanpulse.identify(write_weimar(data, tmp_path))
    assert [mode.frequency_hz for mode in campaign.modes] == pytest.approx(WEIMAR_HZ, rel=0.002)
    assert campaign.warnings == ()
    assert (len(campaign.modeset.geometry.nodes), len(campaign.modeset.geometry.lines)) == (24, 40)


def test_shapes_join_along_a_chain_of_references():
    truth = np.exp(0.1j * np.arange(9)) * np.arange(1, 10)
    parts = [np.where((np.arange(9) >= n) & (np.arange(9) <= n + 2), truth, np.nan) for n in (4, 0, 6, 2)]
    modes = [
        spanpulse.Mode(1, 0, 0.01, 0, part * scale)
        for part, scale in zip(parts, (1, -3, 0.2j, 7), strict=True)
    ]
    assert mac(joined_shape(modes), truth) == pytest.approx(1)
    assert np.isfinite(joined_shape(modes)).all()


def test_setups_that_scatter_widen_the_error_bar():
    stds = np.full(4, 0.01)
    assert pooled_mean(np.full(4, 2.0), stds) == pytest.approx((2, 0.005))
    values = np.array([1.9, 2.0, 2.0, 2.1])
    assert pooled_mean(values, stds) == pytest.approx((2, values.std(ddof=1) / 2))


def test_skewed_directions_give_the_motion_of_their_node():
    dofs = [Dof("a", unit_vector(vector)) for vector in ([1, 1, 0], [1, -2, 0.5], [0, 1, 3])]
    shape = np.array([dof.direction for dof in dofs]) @ [0.3, -1, 2j]
    motions = Geometry({"a": (0, 0, 0), "b": (1, 0, 0)}).motions(dofs, shape)
    assert motions[0] == pytest.approx([0.3, -1, 2j])
    assert np.isnan(motions[1]).all()


def test_unmeasured_nodes_follow_a_straight_line_and_its_ends_stay_still():
    names = "abcde"
    beam = Geometry(
        {name: (x, 0, 0) for name, x in zip(names, (0, 1, 2, 5, 6), strict=True)}, tuple(pairwise(names))
    )
    motions = beam.motions([Dof("b", (0, 0, 1)), Dof("d", (0, 0, 1))], np.array([1, 5], complex))
    assert beam.interpolated(motions)[:, 2] == pytest.approx([0, 1, 2, 5, 0])

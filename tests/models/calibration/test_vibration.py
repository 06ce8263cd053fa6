import numpy as np
import pytest
from scipy.linalg import eigh

from spanpulse.errors import InputError
from spanpulse.settings.validation import validated
from spanpulse_models.calibration import FrameModel, natural_frequencies
from spanpulse_models.calibration.assembly import assemble
from support.frames import DECK, LENGTH_M, MASS_KG_M, RIGIDITY, SPRUNG, TEXTBOOK, beam, exact_hz, hertz

COLUMN = {"modulus_gpa": 210, "density_kg_m3": 7850, "area_m2": 0.01, "inertia_m4": 4e-5}
SPACE = COLUMN | {"lateral_inertia_m4": 1e-5, "torsion_m4": 2e-7}


@pytest.mark.parametrize("case", TEXTBOOK)
def test_textbook_beams(case):
    supports, roots = TEXTBOOK[case]
    assert natural_frequencies(beam(supports), 5) == pytest.approx(hertz(roots), rel=1e-3)


def test_two_equal_spans():
    model = beam(dict.fromkeys("ABC", "roller"), spans_m=[LENGTH_M] * 2)
    assert natural_frequencies(model, 3) == pytest.approx(hertz([np.pi, 3.9266023, 2 * np.pi]), rel=1e-3)


@pytest.mark.parametrize(("bearing", "abutment"), [(1e7, 1e7), (2e9, 5e9), (1e13, 1e13), (1e12, 1e5)])
def test_a_beam_on_springs_matches_its_frequency_equation(bearing, abutment):
    found = natural_frequencies(
        beam(SPRUNG, ["bearing", "abutment"]), 4, {"bearing": bearing, "abutment": abutment}
    )
    assert found == pytest.approx(exact_hz(4, (bearing,) * 2, (abutment,) * 2), rel=1e-3)


def test_temperature_and_added_mass():
    model = beam(TEXTBOOK["hinged"][0], section={"modulus_percent_per_c": -0.3, "added_mass_kg_m": MASS_KG_M})
    assert natural_frequencies(model, 1, temperature_c=40) == pytest.approx(
        hertz([np.pi], 0.94 / 2), rel=1e-4
    )


def test_a_heavy_mass_on_a_light_cantilever():
    model = beam({"A": "clamped"}, section={"density_kg_m3": 0.01}, masses_kg={"B": 1e5})
    assert natural_frequencies(model, 1)[0] == pytest.approx(
        np.sqrt(3 * RIGIDITY / LENGTH_M**3 / 1e5) / (2 * np.pi), rel=1e-3
    )


def test_a_leaning_cantilever_in_space_bends_both_ways_and_twists():
    model = FrameModel(
        sections={"s": SPACE},
        nodes={"A": (0, 0, 0), "B": (2, 3, 6)},
        members={"s": [["A", "B"]]},
        supports={"A": "clamped"},
    )
    bending = [
        root**2 / (2 * np.pi * 49) * np.sqrt(210e9 * inertia / 78.5)
        for root in (1.8751041, 4.6940911)
        for inertia in (1e-5, 4e-5)
    ]
    twisting = np.sqrt(210e9 / 2.6 * 2e-7 / (7850 * 5e-5)) / (4 * 7)
    assert natural_frequencies(model, 6) == pytest.approx(
        sorted([*bending, twisting, 3 * twisting]), rel=1e-3
    )


def test_the_reduced_model_equals_the_whole_for_a_frame_of_two_materials():
    model = FrameModel(
        sections={
            "post": COLUMN,
            "deck": DECK | {"area_m2": 0.2, "inertia_m4": 1e-3, "modulus_percent_per_c": -0.5},
        },
        nodes={"A": (0, 0), "B": (0, 4), "C": (9, 4), "D": (9, 0)},
        members={"post": [["A", "B"], ["D", "C"]], "deck": [["B", "C"]]},
        supports={"A": {"x": "fixed", "y": "soil", "rz": "foot"}, "D": {"x": 5e7, "y": "soil", "rz": "foot"}},
        fit=["soil", "foot"],
    )
    springs, matrices = {"soil": 3e8, "foot": 4e7}, assemble(model, 4)
    stiffness = (matrices.members - 30 * matrices.per_c + matrices.known_springs).toarray()
    for spring in matrices.springs:
        stiffness[spring.freedoms, spring.freedoms] += springs[spring.name]
    whole = eigh(matrices.mass.toarray(), stiffness, eigvals_only=True)[::-1][:4] ** -0.5 / (2 * np.pi)
    assert natural_frequencies(model, 4, springs, temperature_c=-10) == pytest.approx(whole, rel=1e-4)


@pytest.mark.parametrize(
    "supports", [{}, {"A": "hinged"}, {"A": {"rz": "fixed"}}, {"A": "hinged", "B": {"y": 0}}]
)
def test_a_mechanism_is_refused(supports):
    with pytest.raises(InputError, match="mechanism"):
        natural_frequencies(beam(supports), 1)


def test_a_beam_in_space_that_can_spin_is_a_mechanism():
    supports = {"A": "hinged", "B": "hinged"}
    model = FrameModel(
        sections={"s": SPACE},
        nodes={"A": (0, 0, 0), "B": (2, 3, 6)},
        members={"s": [["A", "B"]]},
        supports=supports,
    )
    with pytest.raises(InputError, match="mechanism"):
        natural_frequencies(model, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"supports": {"A": {"y": "fxed"}}}, "fxed"),
        ({"supports": {"A": {"z": "fixed"}}}, "y up"),
        ({"supports": {"Z": "hinged"}}, "no node 'Z'"),
        ({"supports": {"A": "pinned"}}, "hinged"),
        ({"supports": {"A": {"y": -1.0}}}, "stiffness"),
        ({"fit": ["unused"]}, "unused"),
        ({"fit": ["k"], "supports": {"A": {"y": "k", "rz": "k"}}}, "either"),
        ({"spans_m": []}, "spans_m"),
        ({"modes": {"a": 1, "b": 1}}, "same mode"),
        ({"sections": {"deck": DECK | {"modulus_gpa": 35e9}}}, "modulus_gpa"),
    ],
)
def test_a_mistake_in_the_model_is_named(change, message):
    with pytest.raises(InputError, match=message):
        validated(FrameModel, {"spans_m": [30], "sections": {"deck": DECK}} | change)
